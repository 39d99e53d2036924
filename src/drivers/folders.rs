//! Browses folders anywhere on the host, so that the user can pick one as a workspace.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};

use crate::protocol::files::HostFolder;

const MAX_FOLDERS: usize = 2000;

/// Returns the canonical path of a folder, with `~` and symlinks resolved.
pub fn resolve_folder(path: &Path) -> Result<String> {
    let path = path.to_str().map_or(path.into(), |text| PathBuf::from(&*shellexpand::tilde(text)));
    let real = path.canonicalize().with_context(|| format!("Cannot use the folder {}", path.display()))?;
    ensure!(real.is_dir(), "{} is a file, and a workspace must be a folder", path.display());
    real.into_os_string().into_string().map_err(|_| anyhow!("The name of {} is not UTF-8", path.display()))
}

pub fn browse(path: &Path) -> Result<HostFolder> {
    let path = resolve_folder(path)?;
    let mut collector = FolderCollector::default();
    for entry in std::fs::read_dir(&path).with_context(|| format!("Cannot read the folder {path}"))?.flatten()
    {
        if let Some(name) = entry.file_name().into_string().ok().filter(|_| entry.path().is_dir()) {
            collector.offer(name);
        }
    }
    Ok(collector.finish(path))
}

/// Collects the names of subfolders, and keeps the first `MAX_FOLDERS` in alphabetical order.
#[derive(Default)]
pub struct FolderCollector {
    names: BTreeSet<(String, String)>,
    more: bool,
}

impl FolderCollector {
    pub fn offer(&mut self, name: String) {
        self.names.insert((name.to_lowercase(), name));
        if self.names.len() > MAX_FOLDERS {
            self.names.pop_last();
            self.more = true;
        }
    }

    pub fn finish(self, path: String) -> HostFolder {
        let parent = Path::new(&path).parent().map(|parent| parent.display().to_string());
        let folders = self.names.into_iter().map(|(_, name)| name).collect();
        HostFolder { path, parent, folders, more: self.more }
    }
}
