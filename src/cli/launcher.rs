//! Opens a secret link in the user's browser. Every user of a machine can read a program's arguments, so the
//! browser is given a private file that redirects to the link.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, anyhow};
use url::Url;

use crate::store::folder::DataDir;

/// The name of the redirect file. The next `open` replaces it. Its link works only once, and expires.
const PAGE: &str = "daymark-open.html";

pub fn open(data: &DataDir, link: &str) -> Result<()> {
    let folder = snap_folder().unwrap_or_else(|| data.0.clone());
    let page = folder.join(PAGE);
    // A temporary file is owner-only from the start.
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(redirect(link).as_bytes())?;
    file.persist(&page)?;
    let address = Url::from_file_path(&page).map_err(|()| anyhow!("{} is not absolute", page.display()))?;
    Ok(webbrowser::open(address.as_str())?)
}

fn redirect(link: &str) -> String {
    let link = link.replace('&', "&amp;").replace('"', "&quot;");
    format!(
        r#"<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={link}">
<title>Daymark</title>
<a href="{link}">Daymark</a>
"#
    )
}

/// Returns the browser's own folder if the browser is a snap, as on Ubuntu. A snap cannot read hidden folders
/// such as the data folder.
fn snap_folder() -> Option<PathBuf> {
    let snaps = dirs::home_dir().map(|home| home.join("snap")).filter(|snaps| snaps.is_dir())?;
    let browser = std::env::var("BROWSER").ok().filter(|it| !it.is_empty()).or_else(default_browser)?;
    // This is a command such as `/snap/bin/firefox %s`, or a desktop entry such as `firefox_firefox.desktop`.
    let program = Path::new(browser.split([':', ' ', '\n']).next()?).file_name()?.to_str()?;
    let snap = program.split(['_', '.']).next()?;
    Some(snaps.join(snap).join("common")).filter(|folder| folder.is_dir())
}

fn default_browser() -> Option<String> {
    let mut command = Command::new("xdg-settings");
    command.args(["get", "default-web-browser"]).stdin(Stdio::null());
    String::from_utf8(command.output().ok()?.stdout).ok()
}
