//! The events themselves: how they are written, sealed, found, repaired and erased.
//!
//! A commit goes through `writer` and `tail` into the `journal`. `maintenance` seals full journal files into
//! `pack`s, and `compact` rewrites those without what was deleted. `recovery` opens the log, whatever state a
//! crash or damage left it in.

mod appender;
pub(super) mod block;
pub(super) mod cache;
mod compact;
mod convert;
pub mod damage;
pub(super) mod disk;
pub(super) mod envelope;
pub(super) mod expiry;
pub(super) mod format1;
pub(super) mod frame;
pub(super) mod journal;
mod loss;
mod maintenance;
pub(super) mod manifest;
pub(super) mod migrate;
pub(super) mod mirror;
pub(super) mod name;
pub(super) mod pack;
pub(super) mod parity;
pub(super) mod recovery;
mod salvage;
pub mod scan;
pub(super) mod segments;
pub(super) mod tail;
pub(super) mod writer;

use std::path::{Path, PathBuf};

pub use migrate::is_format_1;

/// The log's folder within a data folder.
pub fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("log")
}
