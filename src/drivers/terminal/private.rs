//! A terminal for secrets, such as an agent's sign-in. Its output never reaches the disk, the log does not
//! record it, and it ends when it is dropped or when the host does.

use std::{io, path::Path, sync::Arc};

use uuid::Uuid;

use super::{Session, handover, keeper, output::Output, storage::Storage};
use crate::{
    drivers::workspace::Program,
    events::{TerminalId, terminal::Size},
};

/// Bytes of output kept in memory.
const WINDOW: u64 = 4 << 20;

pub struct PrivateTerminal {
    pub id: TerminalId,
    pub session: Arc<Session>,
    /// Holds only the keeper's address, the counts of typed bytes and the exit code.
    _folder: tempfile::TempDir,
}

impl PrivateTerminal {
    /// Blocks until the program has started.
    pub fn start(program: Program, size: Size, scratch: &Path) -> io::Result<Self> {
        let id = TerminalId(Uuid::now_v7());
        let folder = tempfile::tempdir_in(scratch)?;
        handover::launch(id, folder.path(), Ok(program), size, keeper::NO_SPOOL)?;
        let output = Output::with_storage(Storage::Memory(Arc::default()), WINDOW, Some(size));
        let session = Session::start(output, folder.path().into(), false);
        Ok(Self { id, session, _folder: folder })
    }
}

impl Drop for PrivateTerminal {
    fn drop(&mut self) {
        self.session.end();
    }
}
