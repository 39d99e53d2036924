//! Removes temporary copies of the log at Ctrl-C, when no destructor runs. They are private and large.

use std::{fs, path::Path};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

/// From now on, a signal that ends this process removes this file or folder first.
pub fn remove_at_signal(path: &Path) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let path = path.to_owned();
    let wait = move || {
        let signal = signals.forever().next().unwrap_or(SIGTERM);
        // Rename first, so that no new file can be created in the folder while it is being removed.
        let aside = path.with_added_extension("gone");
        let _ = fs::rename(&path, &aside)
            .and_then(|()| fs::remove_dir_all(&aside).or_else(|_| fs::remove_file(&aside)));
        emulate_default_handler(signal)
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}
