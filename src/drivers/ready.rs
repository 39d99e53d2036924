//! Waits asynchronously for a terminal's file descriptor to become ready.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};

use tokio::io::{Interest, unix::AsyncFd};

pub fn watch(descriptor: impl AsFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    let own = descriptor.as_fd().try_clone_to_owned()?;
    // SAFETY: the `AsyncFd` owns the descriptor, so it stays open and unchanged until that is dropped.
    Ok(unsafe { AsyncFd::register_with_interest(own, interest) }?)
}
