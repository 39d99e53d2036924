//! The machines that the config names, for workspaces over SSH.

use std::{num::NonZeroU16, path::PathBuf};

use serde::Deserialize;

/// What is left out is as OpenSSH's own config has it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct SshConfig {
    /// The connection's name, unless it is given.
    pub host: Option<String>,
    pub user: Option<String>,
    pub port: Option<NonZeroU16>,
    #[serde(deserialize_with = "super::some_path")]
    pub identity_file: Option<PathBuf>,
}

/// Whether a connection can have this name, which must not read as an option, a pattern or a path.
pub fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && !name.starts_with(['-', '.'])
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-+@".contains(letter))
}
