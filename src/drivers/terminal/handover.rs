//! The host's side of a terminal's keeper: starting it, and receiving the PTY from it.

use std::{
    fs::{self, File},
    io::{self, IoSliceMut},
    mem::MaybeUninit,
    os::unix::net::UnixStream,
    path::Path,
    process::Stdio,
};

use rustix::{
    net::{self, RecvAncillaryMessage},
    process::Pid,
};

use super::keeper::{ADDRESS, EXIT, HANDOVER_TIMEOUT, SPOOL};
use crate::{
    drivers::{binary, workspace::Program},
    events::{TerminalId, terminal::Size},
    store::create_private,
};

pub struct Handover {
    pub pty: File,
    /// The socket to the keeper, which closes when the child has exited.
    pub keeper: UnixStream,
    pub pid: Option<Pid>,
}

/// Starts a keeper, and waits until it listens. A program that cannot start gets exit code 127.
pub fn launch(
    id: TerminalId,
    dir: &Path,
    program: io::Result<Program>,
    Size { cols, rows }: Size,
    spool: u64,
) -> io::Result<()> {
    create_private(dir)?;
    let start = |program: Program| {
        let mut command = binary::command();
        command
            .args(["keep-terminal", "--"])
            .arg(std::path::absolute(dir)?)
            .args([cols.into(), rows.into(), spool].map(|n: u64| n.to_string()));
        let program = program.with([("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]);
        let program = program.for_terminal(id).map_err(io::Error::other)?;
        command.args(program.argv).envs(program.env).current_dir(program.dir);
        let mut keeper = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        match keeper.stderr.take().map(io::read_to_string).transpose()?.unwrap_or_default().trim() {
            "" => Ok(()),
            message => keeper.wait().and(Err(io::Error::other(message))),
        }
    };
    program.and_then(start).or_else(|error| {
        fs::write(dir.join(SPOOL), format!("{error}\n").replace('\n', "\r\n"))?;
        fs::write(dir.join(EXIT), "127")
    })
}

/// Connects to a terminal's keeper. If it cannot be reached, this deletes its address file, which makes it
/// exit, so that no shell keeps running behind a terminal that is shown as ended.
pub fn adopt(dir: &Path) -> Option<Handover> {
    let handover = receive(dir);
    if let Err(error) = &handover
        && fs::remove_file(dir.join(ADDRESS)).is_ok()
    {
        tracing::info!("the keeper of {} is gone: {error}", dir.display());
    }
    handover.ok()
}

fn receive(dir: &Path) -> io::Result<Handover> {
    let keeper = UnixStream::connect(fs::read_to_string(dir.join(ADDRESS))?)?;
    keeper.set_read_timeout(Some(HANDOVER_TIMEOUT))?;
    let mut pid = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = net::RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = net::RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = net::RecvFlags::empty();
    rustix::io::retry_on_intr(|| {
        net::recvmsg(&keeper, &mut [IoSliceMut::new(&mut pid)], &mut rights, flags)
    })?;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = rights.drain().next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    // Cloning sets close-on-exec on every platform.
    let pty = descriptors.next().ok_or(io::ErrorKind::UnexpectedEof)?.try_clone()?.into();
    Ok(Handover { pty, keeper, pid: Pid::from_raw(i32::from_be_bytes(pid)) })
}

pub fn exit_code(dir: &Path) -> Option<u8> {
    fs::read_to_string(dir.join(EXIT)).ok()?.parse().ok()
}
