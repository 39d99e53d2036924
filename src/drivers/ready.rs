//! Waiting for a terminal's descriptor to be ready, without a thread.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};

use tokio::io::{Interest, unix::AsyncFd};

pub fn watch(descriptor: impl AsFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    let own = descriptor.as_fd().try_clone_to_owned()?;
    // SAFETY: the `AsyncFd` owns the descriptor, which so stays open and the same until it is dropped.
    Ok(unsafe { AsyncFd::register_with_interest(own, interest) }?)
}
