//! Builds scripts for the remote `sh`, quoting every word that comes from outside.

use std::{ffi::OsStr, fmt, os::unix::ffi::OsStrExt};

use super::Result;
use crate::{drivers::environment::Environment, protocol::Code};

pub(super) const KEEPER: &str = include_str!("keeper.sh");

/// A script for `sh`, made of Daymark's own static text and of commands in which every word is quoted.
#[derive(Default)]
pub struct Script(String);

impl Script {
    /// Adds a command.
    pub fn call<'a>(mut self, words: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        self.0 += &quote(words)?;
        self.0.push('\n');
        Ok(self)
    }

    /// Adds a command whose words need not be UTF-8, such as names of files.
    pub fn call_os<'a>(mut self, words: impl IntoIterator<Item = &'a OsStr>) -> Result<Self> {
        for word in words {
            self.0 += "''";
            for chunk in word.as_bytes().utf8_chunks() {
                self.0 += &quote([chunk.valid()])?;
                self.0.extend(chunk.invalid().iter().map(|byte| format!(r#""$(printf '\{byte:o}')""#)));
            }
            self.0.push(' ');
        }
        self.0.push('\n');
        Ok(self)
    }

    pub(super) fn then(self, own: &'static str) -> Self {
        Self(self.0 + own + "\n")
    }
}

impl From<&'static str> for Script {
    fn from(own: &'static str) -> Self {
        Self::default().then(own)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(&self.0)
    }
}

pub(super) fn quote<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    shlex::try_join(words).map_err(|_| Code::BadRequest.because("A path or a command cannot hold a NUL."))
}

pub(super) fn text(word: &OsStr) -> Result<&str> {
    word.to_str()
        .ok_or_else(|| Code::BadRequest.because("Over SSH, a command and its environment must be UTF-8."))
}

pub(super) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Adds the function `variables`, which exports `env`.
pub(super) fn with_variables(script: Script, env: &Environment) -> Result<Script> {
    let mut script = script.then("variables() { :");
    for (name, value) in env {
        if !is_variable(name) {
            return Err(Code::BadRequest.because(format!(
                "Over SSH, a variable's name has only letters, digits and underscores, which {name:?} does not."
            )));
        }
        script = script.call(["command", "export", &format!("{name}={}", text(value)?)])?;
    }
    Ok(script.then("}"))
}
