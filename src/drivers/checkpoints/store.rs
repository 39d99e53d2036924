//! A git directory of Daymark's own, on the machine that has the workspace. `store.sh` has its commands.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::manifest::{EMPTY_TREE, Entry, Manifest};
use crate::{
    drivers::{
        git::names,
        workspace::{Finished, Result, Workspace},
    },
    events::label,
    protocol::{Code, Failure},
};

/// The size limit of a list of files.
const MAX_OUTPUT: usize = 64 << 20;

/// How one path differs between two snapshots. `None` means that it does not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Paths are encoded as in the protocol.
pub type Changes = BTreeMap<String, Change>;
pub type Files = BTreeMap<String, Entry>;

#[derive(Clone)]
pub struct Store {
    /// Where the commands run.
    pub workspace: Arc<dyn Workspace>,
    pub path: PathBuf,
}

impl Store {
    pub fn new(workspace: Arc<dyn Workspace>, path: impl AsRef<Path>) -> Self {
        Self { workspace, path: path.as_ref().into() }
    }

    /// Runs a function of `store.sh`. Its output is cut at `limit`, and any other failure is an error.
    pub async fn run_to_limit(&self, words: &[&str], input: Option<&[u8]>, limit: usize) -> Result<Finished> {
        let mut argv = Vec::from(["sh", "-c", include_str!("store.sh"), "sh"].map(OsString::from));
        argv.push(self.path.clone().into());
        argv.extend(words.iter().map(OsString::from));
        let program = self.workspace.program(argv).await?;
        let finished = match input {
            Some(input) => program.finish_with_input(input, limit).await?,
            None => program.finish(limit).await?,
        };
        if finished.cut || finished.code == Some(0) {
            return Ok(finished);
        }
        Err(Code::GitFailed.because(match label(&finished.stderr, 500) {
            said if said.is_empty() => "git was ended before it finished.".into(),
            said => format!("{}.", said.trim_end_matches('.')),
        }))
    }

    /// Returns the whole output, with names encoded as in the protocol.
    pub async fn run(&self, words: &[&str], input: Option<&[u8]>) -> Result<String> {
        let finished = self.run_to_limit(words, input, MAX_OUTPUT).await?;
        if finished.cut {
            return Err(Code::TooLarge.because("The list of files is over the limit of 64 MiB."));
        }
        Ok(names::encode(&finished.stdout))
    }

    /// Every file of a snapshot.
    pub async fn list(&self, manifest: &Manifest) -> Result<Files> {
        let printed = self.run(&["list", &manifest.tree], None).await?;
        let file = |record: &str| {
            let (facts, path) = record.split_once('\t')?;
            let (mode, id) = facts.split_once(" blob ")?;
            Some((path.to_owned(), manifest.entry(path, mode, id)?))
        };
        printed.split_terminator('\0').map(|record| file(record).ok_or_else(unexpected_output)).collect()
    }
}

/// Decodes the names in `records`, and ends each record with a NUL.
pub fn nul_terminated(records: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for record in records {
        bytes.extend(names::decode(record.as_ref()).into_vec());
        bytes.push(0);
    }
    bytes
}

/// The arguments for `with_entries` that put the old entries in a folder `a` and the new ones in `b`: the
/// sides that are not empty, and the input.
pub fn sides(changes: &Changes) -> (String, Vec<u8>) {
    let mut names = String::new();
    let mut records = Vec::new();
    for side in ['a', 'b'] {
        let known = records.len();
        for (path, Change { old, new }) in changes {
            let entry = if side == 'a' { old } else { new };
            records.extend(entry.as_ref().map(|entry| entry.index_info(&format!("{side}/{path}"))));
        }
        names.extend((records.len() > known).then_some(side));
    }
    (names, nul_terminated(records))
}

pub fn is_object_id(text: &str) -> bool {
    text.len() == EMPTY_TREE.len() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn unexpected_output() -> Failure {
    Code::GitFailed.because("git printed something unexpected.")
}
