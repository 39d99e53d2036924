//! Folders anywhere on the host, for choosing workspaces among them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};

use crate::protocol::files::HostFolder;

const MAX_FOLDERS: usize = 2000;

/// The one true path of a folder, with `~` and links resolved.
pub fn resolve_folder(path: &Path) -> Result<String> {
    let path = path.to_str().map_or(path.into(), |text| PathBuf::from(&*shellexpand::tilde(text)));
    let real = path.canonicalize().with_context(|| format!("Cannot use the folder {}", path.display()))?;
    ensure!(real.is_dir(), "{} is a file, and a workspace must be a folder", path.display());
    real.into_os_string().into_string().map_err(|_| anyhow!("The name of {} is not UTF-8", path.display()))
}

pub fn browse(path: &Path) -> Result<HostFolder> {
    let (path, mut names, mut more) = (resolve_folder(path)?, BTreeSet::new(), false);
    for entry in std::fs::read_dir(&path).with_context(|| format!("Cannot read the folder {path}"))?.flatten()
    {
        if let Some(name) = entry.file_name().into_string().ok().filter(|_| entry.path().is_dir()) {
            names.insert((name.to_lowercase(), name));
            more |= names.len() > MAX_FOLDERS && names.pop_last().is_some();
        }
    }
    let parent = Path::new(&path).parent().map(|parent| parent.display().to_string());
    Ok(HostFolder { path, parent, folders: names.into_iter().map(|(_, name)| name).collect(), more })
}
