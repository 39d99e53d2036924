//! The `[ssh]` tables of the config file, which name machines for workspaces over SSH.

use std::{num::NonZeroU16, path::PathBuf};

use serde::Deserialize;

/// A setting that is left out comes from OpenSSH's own config.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct SshConfig {
    /// The machine to connect to. The default is the connection's name.
    pub host: Option<String>,
    pub user: Option<String>,
    pub port: Option<NonZeroU16>,
    #[serde(deserialize_with = "super::some_path")]
    pub identity_file: Option<PathBuf>,
}

/// Whether `name` is valid for a connection. It must not look like an option, a pattern or a path.
pub fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && !name.starts_with(['-', '.'])
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-+@".contains(letter))
}
