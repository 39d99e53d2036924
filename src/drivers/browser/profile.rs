//! How a browser is set up: its arguments, and the preferences in its profile.

use std::{io, path::Path};

use serde_json::{Value, json};

use crate::{
    config::BrowserConfig,
    store::{create_private, write_durably},
};

const ARGUMENTS: [&str; 15] = [
    // Remote debugging of any kind sets `navigator.webdriver`, for which sign-in pages refuse the owner.
    "--disable-blink-features=AutomationControlled",
    // The system's keyring may ask to be unlocked on a screen that nobody sees. Drivers pass these two
    // as well, so a profile's cookies can be read with or without one.
    "--password-store=basic",
    "--use-mock-keychain",
    // The browser's own prompts show in no frame, so nobody could answer them.
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    // It makes no requests of its own.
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

/// `folder` is the browser's own, in the data folder.
pub fn arguments(config: &BrowserConfig, folder: &Path) -> Vec<String> {
    let mut arguments = vec![format!("--user-data-dir={}", folder.join("profile").display())];
    arguments.extend(ARGUMENTS.map(String::from));
    arguments.extend(config.headless.then(|| "--headless=new".into()));
    // Its sandbox refuses to start as root.
    arguments.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
    arguments.extend(config.args.iter().cloned());
    arguments
}

/// Nothing that is typed is remembered, and no page is fetched or reported ahead of the owner's consent.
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

/// Adds [`preferences`] to those that the profile has. Blocks.
pub fn write_preferences(folder: &Path) -> io::Result<()> {
    let profile = folder.join("profile/Default");
    let file = profile.join("Preferences");
    // The browser also starts afresh from a file that it cannot read.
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
