//! Builds the PATH for programs from the login shell's, the inherited one and the usual install folders.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

/// Where installers put agents. They are searched last.
pub const USUAL_FOLDERS: [&str; 9] = [
    "~/.local/bin",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "~/.opencode/bin",
    "$NPM_CONFIG_PREFIX/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
];

/// The default folders of a service manager or `/etc/profile`.
const SYSTEM_FOLDERS: [&str; 9] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
    "/usr/local/games",
    "/usr/games",
    "/snap/bin",
];

/// The login shell's folders in its order, then the inherited ones that it lacks, then the usual ones.
///
/// Debian's `/etc/profile` discards the inherited PATH. A folder that someone had put at its front, such as a
/// virtual environment's, goes back ahead of the system's folders, where other systems leave it.
pub fn merge(login: &[PathBuf], inherited: &[PathBuf], usual: &[PathBuf]) -> IndexSet<PathBuf> {
    let is_system = |folder: &PathBuf| SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system));
    let system_tail = login.iter().rev().take_while(|folder| is_system(folder)).count();
    let (own, system) = login.split_at(login.len() - system_tail);
    let chosen = inherited.iter().take_while(|folder| !is_system(folder));
    let all = own.iter().chain(chosen).chain(system).chain(inherited).chain(usual);
    all.filter(|folder| folder.is_absolute()).cloned().collect()
}

#[test]
fn the_login_shells_order_wins() {
    let split = |path: &str| Vec::from_iter(std::env::split_paths(path));
    for (login, inherited, merged) in [
        ("/new:/usr/bin:/bin", "/usr/bin:/bin", "/new:/usr/bin:/bin:/usual"),
        ("/new:/usr/bin", "/old:/bin:/last", "/new:/old:/usr/bin:/bin:/last:/usual"),
        ("/usr/bin:/new", "/old:/new", "/usr/bin:/new:/old:/usual"),
        ("", "/old:.:bin:/usr/bin", "/old:/usr/bin:/usual"),
    ] {
        assert_eq!(Vec::from_iter(merge(&split(login), &split(inherited), &split("/usual"))), split(merged));
    }
}
