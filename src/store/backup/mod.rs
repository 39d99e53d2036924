//! Exports and backups of the log, and filling a new log from one.

pub mod export;
pub(super) mod import;
pub(super) mod redact;
pub mod restore;
