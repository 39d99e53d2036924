//! Maps each rejection and runtime error to its stable error code.

use crate::{
    events::{BadTime, access, catalogue, conversation, hold, schedule, terminal, transfer},
    protocol::{Code, Failure},
    runtime::Error,
};

impl<R: Into<Failure> + std::error::Error> From<Error<R>> for Failure {
    fn from(error: Error<R>) -> Self {
        match error {
            Error::Rejected(rejection) => rejection.into(),
            Error::Store(error) => error.into(),
            Error::Reused => Code::Conflict.because(error),
            Error::AccessLost => Code::Forbidden.because(error),
            Error::Stopping => Code::ShuttingDown.because(error),
            Error::Full(_) => Code::Overloaded.because(error),
            Error::Crashed => Code::OutcomeUnknown.because(error),
        }
    }
}

impl From<access::Rejection> for Failure {
    fn from(rejection: access::Rejection) -> Self {
        use access::Rejection::*;
        let code = match rejection {
            InvitationUsed => Code::InvitationUsed,
            InvitationExpired => Code::InvitationExpired,
            InvitationVoided | NoSuchInvitation => Code::InvitationInvalid,
            NoSuchDevice => Code::NotFound,
            IsOwner => Code::Forbidden,
            TooManyDevices => Code::Overloaded,
        };
        code.because(rejection)
    }
}

impl From<catalogue::Rejection> for Failure {
    fn from(rejection: catalogue::Rejection) -> Self {
        match rejection {
            catalogue::Rejection::NoSuchWorkspace => Code::NotFound.because(rejection),
            catalogue::Rejection::TooManyWorkspaces => Code::Overloaded.because(rejection),
        }
    }
}

impl From<conversation::Rejection> for Failure {
    fn from(rejection: conversation::Rejection) -> Self {
        use conversation::Rejection::*;
        let code = match rejection {
            NoSuchConversation | NoSuchRecord => Code::NotFound,
            AlreadyExists | ResumeNotFailed | NotLimited => Code::Conflict,
            Busy => Code::Busy,
            Empty | BadMention | BadAnswer(_) | BadTime(_) | NoResetTime => Code::BadRequest,
            PromptTooLarge(_) | AttachmentTooLarge(_) | TooManyExtras => Code::TooLarge,
            QueueFull | TooManyChildren => Code::Overloaded,
            NoTurn | IsChild | NotDelegating => Code::Forbidden,
            AlreadyStarted | NotInQueue => Code::NotInQueue,
            AskClosed => Code::AskClosed,
        };
        code.because(rejection)
    }
}

impl From<hold::Rejection> for Failure {
    fn from(rejection: hold::Rejection) -> Self {
        Code::Held.because(rejection)
    }
}

impl From<schedule::Rejection> for Failure {
    fn from(rejection: schedule::Rejection) -> Self {
        use schedule::Rejection::*;
        let code = match rejection {
            NoSuchSchedule => Code::NotFound,
            AlreadyExists => Code::Conflict,
            Empty | BadTime(_) => Code::BadRequest,
            PromptTooLarge(_) => Code::TooLarge,
            Running => Code::Busy,
        };
        code.because(rejection)
    }
}

impl From<BadTime> for Failure {
    fn from(error: BadTime) -> Self {
        Code::BadRequest.because(error)
    }
}

impl From<terminal::Rejection> for Failure {
    fn from(rejection: terminal::Rejection) -> Self {
        use terminal::Rejection::*;
        let code = match rejection {
            NoSuchTerminal => Code::NotFound,
            AlreadyExists => Code::Conflict,
            BadSize | BadCommand => Code::BadRequest,
        };
        code.because(rejection)
    }
}

impl From<transfer::Rejection> for Failure {
    fn from(rejection: transfer::Rejection) -> Self {
        use transfer::{Ending, Rejection::*};
        let code = match rejection {
            NoSuchUpload | Ended(Ending::Failed) => Code::NotFound,
            AlreadyExists => Code::Conflict,
            WrongSize { .. } => Code::BadRequest,
            Ended(Ending::WrongDigest) => Code::WrongDigest,
            Ended(Ending::Changed | Ending::Completed) => Code::Exists,
            Ended(Ending::Cancelled | Ending::Expired | Ending::Interrupted) => Code::Cancelled,
        };
        code.because(rejection)
    }
}

pub fn unavailable(error: anyhow::Error) -> Failure {
    Code::AgentUnavailable.because(format!("{error:#}"))
}

pub fn internal(error: impl std::fmt::Display) -> Failure {
    Code::Internal.because(error)
}
