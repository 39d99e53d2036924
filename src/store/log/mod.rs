//! The event log itself: how events are written, found and erased.

pub(super) mod blobs;
pub(super) mod disk;
pub(super) mod envelope;
pub(super) mod expiry;
pub mod scan;
pub(super) mod sweep;
pub(super) mod writer;
