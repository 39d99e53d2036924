//! One upload or download. An upload's offset advances only once the bytes are on the host's disk.

use serde::{Deserialize, Serialize};

use super::{
    CommandId, Deadline, Digest, Draft, Inspect, Kind, Lifetimes, Machine, Stamp, StreamId, Time,
    WorkspaceId, inspect::counted,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub phase: Phase,
    pub file: File,
    pub offset: u64,
    /// The time of the last event.
    pub active: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub workspace: WorkspaceId,
    pub path: String,
    pub size: u64,
    /// The permission bits of a new file.
    pub mode: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Unbegun,
    /// `source` is a digest that identifies the controller's file, so that sending it again resumes this
    /// upload.
    Uploading {
        overwrite: bool,
        source: Digest,
    },
    /// The upload is complete and verified. It is about to be renamed into place, or just has been.
    Placing {
        overwrite: bool,
        sha256: Digest,
    },
    Downloading,
    /// The upload has failed, and its partial file has yet to be removed.
    Discarding(Ending),
    Ended(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(strum::VariantArray))]
pub enum Ending {
    Completed,
    Cancelled,
    Expired,
    WrongDigest,
    /// A download's file changed, or a file appeared where an upload was to go.
    Changed,
    Interrupted,
    Failed,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Upload {
        file: File,
        overwrite: bool,
        source: Digest,
    },
    Download {
        file: File,
        offset: u64,
    },
    Store {
        offset: u64,
    },
    Verify {
        expected: Digest,
        actual: Digest,
    },
    End(Ending),
    /// Ends an upload that has been idle for too long. The runtime sends it at the deadline.
    Expire,
    ConfirmDiscarded,
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    UploadBegan { file: File, overwrite: bool, source: Digest },
    DownloadBegan { file: File, offset: u64 },
    ChunkStored { offset: u64 },
    UploadVerified { sha256: Digest },
    UploadAbandoned { ending: Ending },
    TransferEnded { ending: Ending },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("No such upload exists on this host.")]
    NoSuchUpload,
    #[error("A transfer with that id already exists.")]
    AlreadyExists,
    #[error("The upload was to be {size} bytes, and {sent} were sent.")]
    WrongSize { size: u64, sent: u64 },
    #[error("{}", match .0 {
        Ending::Completed => "The upload is already complete.",
        Ending::Cancelled | Ending::Interrupted => "The upload was cancelled.",
        Ending::Failed => "The upload's part or its folder is gone, or could not be renamed. The target is untouched.",
        Ending::Expired => "The upload was left for too long, and has expired. Begin it again.",
        Ending::WrongDigest => "What arrived does not have the SHA-256 that was given, so the target is untouched. \
            If the file changed while it was sent, upload it again.",
        Ending::Changed => "A file appeared at the target meanwhile, and is untouched. Upload again to overwrite it.",
    })]
    Ended(Ending),
}

impl Transfer {
    /// Fails, with the reason, if the upload accepts no more data.
    fn check_accepts_data(&self) -> Result<(), Rejection> {
        match self.phase {
            Phase::Uploading { .. } | Phase::Placing { .. } => Ok(()),
            Phase::Discarding(ending) | Phase::Ended(ending) => Err(Rejection::Ended(ending)),
            Phase::Unbegun | Phase::Downloading => Err(Rejection::NoSuchUpload),
        }
    }
}

impl Machine for Transfer {
    const KIND: Kind = Kind::Transfer;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(transfer: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        use Phase::*;
        let size = transfer.file.size;
        let sent = transfer.offset;
        let event = match (transfer.phase, command) {
            (Unbegun, Command::Upload { file, overwrite, source }) => {
                Event::UploadBegan { file, overwrite, source }
            }
            (Unbegun, Command::Download { file, offset }) => Event::DownloadBegan { file, offset },
            (_, Command::Upload { .. } | Command::Download { .. }) => return Err(Rejection::AlreadyExists),

            (Uploading { .. }, Command::Store { offset }) if offset > size => {
                return Err(Rejection::WrongSize { size, sent: offset });
            }
            (Uploading { .. }, Command::Store { offset }) if offset > sent => Event::ChunkStored { offset },
            (Uploading { .. }, Command::Verify { .. }) if sent != size => {
                return Err(Rejection::WrongSize { size, sent });
            }
            (Uploading { .. }, Command::Verify { expected, actual }) if expected == actual => {
                Event::UploadVerified { sha256: actual }
            }
            (Uploading { .. }, Command::Verify { .. }) => {
                Event::UploadAbandoned { ending: Ending::WrongDigest }
            }
            (_, Command::Store { .. } | Command::Verify { .. }) => return transfer.check_accepts_data(),

            (Placing { .. }, Command::End(ending @ Ending::Completed))
            | (Downloading, Command::End(ending)) => Event::TransferEnded { ending },
            // The rename may have happened, so it is too late to say that it was cancelled.
            (Placing { .. } | Ended(Ending::Completed), Command::End(Ending::Cancelled)) => {
                return Err(Rejection::Ended(Ending::Completed));
            }
            (Uploading { .. } | Placing { .. }, Command::End(ending)) => Event::UploadAbandoned { ending },
            (Uploading { .. }, Command::Expire) => Event::UploadAbandoned { ending: Ending::Expired },
            (Discarding(ending), Command::ConfirmDiscarded) => Event::TransferEnded { ending },
            (Discarding(ending), Command::Recover) => Event::UploadAbandoned { ending },
            (Placing { sha256, .. }, Command::Recover) => Event::UploadVerified { sha256 },
            (Downloading, Command::Recover) => Event::TransferEnded { ending: Ending::Interrupted },
            _ => return Ok(()),
        };
        transfer.emit(event);
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: Stamp) {
        self.active = stamp.time;
        match event.clone() {
            Event::UploadBegan { file, overwrite, source } => {
                self.phase = Phase::Uploading { overwrite, source };
                self.file = file;
            }
            Event::DownloadBegan { file, offset } => {
                self.phase = Phase::Downloading;
                self.file = file;
                self.offset = offset;
            }
            Event::ChunkStored { offset } => self.offset = offset,
            Event::UploadVerified { sha256 } => {
                self.phase = Phase::Placing {
                    overwrite: matches!(
                        self.phase,
                        Phase::Uploading { overwrite: true, .. } | Phase::Placing { overwrite: true, .. }
                    ),
                    sha256,
                };
            }
            Event::UploadAbandoned { ending } => self.phase = Phase::Discarding(ending),
            Event::TransferEnded { ending } => self.phase = Phase::Ended(ending),
        }
    }

    /// The stream's id is the id of the command that began the upload.
    fn active_command(&self, stream: StreamId) -> Option<CommandId> {
        Some(CommandId(stream.id))
    }

    /// An upload that is still receiving needs no recovery. It waits on disk for its controller.
    fn recovery(&self) -> Option<Command> {
        matches!(self.phase, Phase::Downloading | Phase::Placing { .. } | Phase::Discarding(_))
            .then_some(Command::Recover)
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, lifetimes: Lifetimes) -> Option<Deadline<Command>> {
        matches!(self.phase, Phase::Uploading { .. })
            .then(|| Deadline::after(self.active, lifetimes.upload, Command::Expire))
    }
}

impl Inspect for Transfer {
    fn caption(&self) -> String {
        self.file.path.clone()
    }

    fn summary(command: &Command) -> String {
        use Command::*;
        match command {
            Upload { file, .. } | Download { file, .. } => counted(file.size, "byte"),
            Store { offset } => format!("offset {offset}"),
            End(ending) => format!("{ending:?}"),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::Digest;
    use crate::events::testing::{Scenario, given};

    const DIGEST: Digest = Digest([1; 32]);
    const VERIFY: Command = Command::Verify { expected: DIGEST, actual: DIGEST };

    fn stored(offset: u64) -> Scenario<Transfer> {
        given([
            Command::Upload { file: File { size: 10, ..File::default() }, overwrite: true, source: DIGEST },
            Command::Store { offset },
        ])
    }

    #[test]
    fn the_offset_never_goes_back_or_past_the_end() {
        stored(6)
            .when(Command::Store { offset: 4 })
            .then([])
            .when(Command::Store { offset: 11 })
            .then_rejected(Rejection::WrongSize { size: 10, sent: 11 });
    }

    #[test]
    fn a_crash_before_the_rename_is_finished_and_cannot_be_cancelled() {
        let placing = stored(10).and(VERIFY).restart().then([Event::UploadVerified { sha256: DIGEST }]);
        assert_eq!(placing.state.phase, Phase::Placing { overwrite: true, sha256: DIGEST });
        placing.when(Command::End(Ending::Cancelled)).then_rejected(Rejection::Ended(Ending::Completed));
    }

    #[test]
    fn a_cancelled_upload_takes_no_more() {
        stored(10)
            .and(Command::End(Ending::Cancelled))
            .when(VERIFY)
            .then_rejected(Rejection::Ended(Ending::Cancelled));
    }
}
