//! Folders and files on the host.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};

const MAX_FOUND: usize = 50;
/// A search gives what it has by then, since someone is typing.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// The one true path of a folder, with `~` and links resolved.
pub fn resolve_folder(path: &Path) -> Result<String> {
    let path = path.to_str().map_or(path.into(), |text| PathBuf::from(&*shellexpand::tilde(text)));
    let real = path.canonicalize().with_context(|| format!("Cannot use the folder {}", path.display()))?;
    ensure!(real.is_dir(), "{} is a file, and a workspace must be a folder", path.display());
    real.into_os_string().into_string().map_err(|_| anyhow!("The name of {} is not UTF-8", path.display()))
}

/// Files under `root` whose paths hold `query` in any case, best first. Skips what git ignores.
pub fn find(root: &Path, query: &str) -> Vec<String> {
    let (query, began) = (query.to_lowercase(), Instant::now());
    let rank = |path: &String| {
        (!path.rsplit('/').next().unwrap_or(path).to_lowercase().contains(&query), path.len())
    };
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();

    let mut found: Vec<String> = Vec::new();
    for entry in walk.take_while(|_| began.elapsed() < SEARCH_TIME).flatten() {
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && let Some(path) = path.filter(|path| path.to_lowercase().contains(&query)).map(String::from)
        {
            found.insert(found.partition_point(|other| rank(other) <= rank(&path)), path);
            found.truncate(MAX_FOUND);
        }
    }
    found
}
