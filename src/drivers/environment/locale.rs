//! Gives programs a UTF-8 locale. Terminals are always UTF-8, and without one a shell edits text byte
//! by byte.

use std::ffi::OsString;

/// The first of these that is set decides the character set.
const VARIABLES: [&str; 3] = ["LC_ALL", "LC_CTYPE", "LANG"];
/// In order of preference. Older versions of macOS have only the second.
const UTF8: [&str; 2] = ["C.UTF-8", "en_US.UTF-8"];

/// Returns the variable to set if the locale is missing, not installed, or a service manager's default `C`.
/// Any other locale is the user's choice. `installed` is the output of `locale -a`, or empty if unknown.
pub fn correction(get: impl Fn(&str) -> Option<OsString>, installed: &str) -> Option<(String, OsString)> {
    // glibc lists `en_US.UTF-8` as `en_US.utf8`.
    let plain = |name: &str| name.to_lowercase().replace('-', "");
    let is_installed = |name: &str| installed.lines().any(|line| plain(line) == plain(name));

    let set = |name| get(name).filter(|value| !value.is_empty()).map(|value| (name, value));
    let (name, value) = VARIABLES.into_iter().find_map(set).unwrap_or(("LANG", "C".into()));
    let wrong = match &*value.to_string_lossy() {
        "C" | "POSIX" => name == "LANG",
        value => !installed.is_empty() && !is_installed(value),
    };
    let utf8 = UTF8.into_iter().find(|name| is_installed(name)).unwrap_or(UTF8[0]);
    wrong.then(|| (name.into(), utf8.into()))
}

#[test]
fn only_a_locale_that_no_one_chose_or_that_cannot_work_is_replaced() {
    const LINUX: &str = "C\nC.utf8\nes_ES.utf8\nPOSIX\n";
    for (set, installed, expected) in [
        ("", LINUX, "LANG=C.UTF-8"),
        ("", "", "LANG=C.UTF-8"),
        ("", "C\nen_US.UTF-8\n", "LANG=en_US.UTF-8"),
        ("LANG=C", LINUX, "LANG=C.UTF-8"),
        ("LANG=pt_BR.UTF-8", LINUX, "LANG=C.UTF-8"),
        ("LC_CTYPE=UTF-8", LINUX, "LC_CTYPE=C.UTF-8"),
        ("LANG=pt_BR.UTF-8", "", ""),
        ("LANG=es_ES.UTF-8", LINUX, ""),
        ("LC_ALL=C", LINUX, ""),
    ] {
        let get = |name: &str| set.strip_prefix(name)?.strip_prefix('=').map(Into::into);
        let found = correction(get, installed).map(|(name, value)| format!("{name}={}", value.display()));
        assert_eq!(found.unwrap_or_default(), expected, "{set}");
    }
}
