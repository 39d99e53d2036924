//! Locates Daymark's own binary.
//!
//! Homebrew, Nix and mise keep each version in a folder of its own, and upgrade by repointing a link and
//! removing the old folder. The running file and the path to the installed version can therefore differ.

use std::{
    env, fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use anyhow::{Context, Result, ensure};

use crate::events::label;

const NAME: &str = "daymark";
/// The names that version managers give to the symlink that points to the current version's folder.
const VERSION_LINKS: [&str; 2] = ["latest", "current"];

static LOCATION: LazyLock<Location> = LazyLock::new(Location::find);

struct Location {
    /// The running file, with every link resolved.
    file: PathBuf,
    identity: Option<(u64, u64)>,
    /// The path to the binary that is most likely to survive an upgrade.
    installed: PathBuf,
}

impl Location {
    fn find() -> Self {
        let file = env::current_exe().and_then(fs::canonicalize).unwrap_or(NAME.into());
        let own = identity(&file);
        let invoked = env::args_os().next().and_then(|name| which::which(name).ok());
        let on_path = which::which_all(NAME).into_iter().flatten();
        let (links, others): (Vec<_>, Vec<_>) =
            invoked.into_iter().chain(on_path).partition(|path| path.is_symlink());
        // A path that is not a symlink may be just another spelling of the versioned path, through `..` or
        // a linked home folder. It is still preferred to `file`, because an upgrade may repoint its folder.
        let candidates = links.into_iter().chain(through_version_links(&file)).chain(others);
        let installed = candidates
            .filter_map(|path| std::path::absolute(path).ok())
            .find(|path| *path != file && identity(path) == own)
            .unwrap_or(file.clone());
        Self { file, identity: own, installed }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Maps `tool/1.0/bin/daymark` to candidates such as `tool/latest/bin/daymark`. This is needed because
/// mise runs the versioned path directly.
fn through_version_links(file: &Path) -> impl Iterator<Item = PathBuf> {
    let with_link = move |version: &Path, link: &str| {
        Some(version.parent()?.join(link).join(file.strip_prefix(version).ok()?))
    };
    let folders = file.ancestors().skip(1).take(3);
    folders.flat_map(move |folder| VERSION_LINKS.into_iter().filter_map(move |link| with_link(folder, link)))
}

/// Resolves and caches the location now, before an upgrade can change it.
pub fn locate() {
    LazyLock::force(&LOCATION);
}

/// The path of the installed version, for use in service files and for starting a host.
pub fn installed() -> PathBuf {
    let known = &LOCATION.installed;
    if known.exists() { known.clone() } else { which::which(NAME).unwrap_or(known.clone()) }
}

/// A path to the running version, so that keepers match their host. If an upgrade has removed the file,
/// only Linux can still run it, and other systems fall back to the installed version.
pub fn running() -> PathBuf {
    if identity(&LOCATION.file) == LOCATION.identity {
        return LOCATION.file.clone();
    }
    let open = fs::canonicalize("/proc/self").map(|process| process.join("exe"));
    open.ok().filter(|path| path.exists()).unwrap_or_else(installed)
}

/// Builds a command for the running version, with the installed path as `argv[0]`.
pub fn command() -> Command {
    let mut command = Command::new(running());
    command.arg0(&LOCATION.installed);
    command
}

/// Checks that the installed version can be run. This call blocks.
pub fn check_installed() -> Result<()> {
    let path = installed();
    let remedy = "Install Daymark again, or run `daymark stop` and then `daymark start`";
    let output = Command::new(&path).arg("--version").stdin(Stdio::null()).output();
    let output =
        output.with_context(|| format!("Its program, {}, cannot be run. {remedy}", path.display()))?;
    ensure!(
        output.status.success(),
        "Its program, {}, fails ({}). {remedy}. {}",
        path.display(),
        output.status,
        label(&String::from_utf8_lossy(&output.stderr), 300)
    );
    Ok(())
}
