//! How a browser is set up: its arguments, and the preferences in its profile.

use std::{io, path::Path};

use serde_json::{Value, json};

use crate::{
    config::BrowserConfig,
    store::{create_private, write_durably},
};

const ARGUMENTS: [&str; 15] = [
    // Remote debugging sets `navigator.webdriver`, which makes sign-in pages reject the owner.
    "--disable-blink-features=AutomationControlled",
    // The system's keyring may ask to be unlocked on a screen that nobody sees. Drivers pass these two
    // as well, so a profile's cookies can be read with or without one.
    "--password-store=basic",
    "--use-mock-keychain",
    // The browser's own prompts do not appear in the screencast, so nobody could answer them.
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    // The browser must make no requests of its own.
    "--disable-background-networking",
    "--disable-client-side-phishing-detection",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-sync",
    // Each tab has a window, which must keep drawing behind the others.
    "--disable-backgrounding-occluded-windows",
    // Each window would load its address bar's suggestions as pages of their own.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",
];

/// Builds the command line. `folder` is this browser's folder, inside the data folder.
pub fn arguments(config: &BrowserConfig, folder: &Path) -> Vec<String> {
    let mut arguments = vec![format!("--user-data-dir={}", folder.join("profile").display())];
    arguments.extend(ARGUMENTS.map(String::from));
    arguments.extend(config.headless.then(|| "--headless=new".into()));
    // Chromium's sandbox refuses to start as root.
    arguments.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
    arguments.extend(config.args.iter().cloned());
    arguments
}

/// Preferences that stop the browser from saving typed text, and from fetching or reporting pages before
/// the owner has consented.
pub fn preferences() -> [(&'static str, Value); 8] {
    [
        ("credentials_enable_service", json!(false)),
        ("autofill.profile_enabled", json!(false)),
        ("autofill.credit_card_enabled", json!(false)),
        ("net.network_prediction_options", json!(2)),
        ("alternate_error_pages.enabled", json!(false)),
        ("safebrowsing.enabled", json!(false)),
        ("search.suggest_enabled", json!(false)),
        ("translate.enabled", json!(false)),
    ]
}

/// Merges [`preferences`] into the profile's existing ones. Blocks.
pub fn write_preferences(folder: &Path) -> io::Result<()> {
    let profile = folder.join("profile/Default");
    let file = profile.join("Preferences");
    // Start from empty preferences if the file is unreadable, as the browser itself does.
    let stored = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut all: Value = stored.unwrap_or_default();
    for (path, value) in preferences() {
        let place = path.split('.').fold(&mut all, |parent, name| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[name]
        });
        *place = value;
    }
    create_private(&profile)?;
    write_durably(&file, all.to_string().as_bytes())
}
