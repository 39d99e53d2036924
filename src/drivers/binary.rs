//! Where this program's own binary is.
//!
//! Homebrew, Nix and mise keep each version in a folder of its own, and upgrade by repointing a link and
//! removing the old folder. So the file that is running and the path that leads to the installed version differ.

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
/// What version managers call the link, beside the versions' folders, to the one in use.
const VERSION_LINKS: [&str; 2] = ["latest", "current"];

static LOCATION: LazyLock<Location> = LazyLock::new(Location::find);

struct Location {
    /// The running file, with every link resolved.
    file: PathBuf,
    identity: Option<(u64, u64)>,
    /// The path to it that an upgrade is most likely to keep.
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
        // A path that is not itself a link may only be another spelling of the versioned one, through `..` or a
        // linked home folder. It still comes before the file, because its folder may be the link that is repointed.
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

/// For `tool/1.0/bin/daymark`, such paths as `tool/latest/bin/daymark`. mise runs the versioned path itself.
fn through_version_links(file: &Path) -> impl Iterator<Item = PathBuf> {
    let with_link = move |version: &Path, link: &str| {
        Some(version.parent()?.join(link).join(file.strip_prefix(version).ok()?))
    };
    let folders = file.ancestors().skip(1).take(3);
    folders.flat_map(move |folder| VERSION_LINKS.into_iter().filter_map(move |link| with_link(folder, link)))
}

/// Looks now, because an upgrade changes the answer.
pub fn locate() {
    LazyLock::force(&LOCATION);
}

/// The path of whichever version is installed: for a service file, and for starting a host.
pub fn installed() -> PathBuf {
    let known = &LOCATION.installed;
    if known.exists() { known.clone() } else { which::which(NAME).unwrap_or(known.clone()) }
}

/// A path of the version that is running, which a host's keepers should have too. Once an upgrade has
/// removed the file, only Linux can still run it. Elsewhere this is then the installed version.
pub fn running() -> PathBuf {
    if identity(&LOCATION.file) == LOCATION.identity {
        return LOCATION.file.clone();
    }
    let open = fs::canonicalize("/proc/self").map(|process| process.join("exe"));
    open.ok().filter(|path| path.exists()).unwrap_or_else(installed)
}

/// A command that runs the version that is running, under its usual name.
pub fn command() -> Command {
    let mut command = Command::new(running());
    command.arg0(&LOCATION.installed);
    command
}

/// Fails unless the installed version can be run. It blocks.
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
