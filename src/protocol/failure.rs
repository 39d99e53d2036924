//! Why a call failed or a tunnel closed: a stable code for programs and a sentence for people.

use super::wire;

wire! {
    #[derive(thiserror::Error)]
    #[error("{message}")]
    pub struct Failure {
        pub code: Code,
        pub message: String,
    }

    #[derive(Copy, strum::Display, strum::EnumString)]
    #[strum(serialize_all = "snake_case")]
    #[allow(clippy::enum_variant_names, reason = "a wrong code is one that a person types")]
    pub enum Code {
        BadRequest,
        UnknownMethod,
        Forbidden,
        NotFound,
        /// The id was used before, with other content.
        Conflict,
        TooLarge,
        /// A limit on how many was reached. Nothing was done.
        Overloaded,
        /// The conversation is running, and this needs it at rest.
        Busy,
        /// The message has left the queue.
        NotInQueue,
        AskClosed,
        AgentUnavailable,
        DiskFull,
        /// Something is there already, and overwriting was not asked for.
        Exists,
        /// The file is no longer as it was read.
        Changed,
        WrongDigest,
        /// The transfer was cancelled or has expired, or another channel has taken it over.
        Cancelled,
        /// It would destroy work, and needs the method's flag for that.
        NeedsConfirmation,
        /// The message holds git's own words.
        GitFailed,
        /// It is not installed, would not start, or has stopped answering.
        BrowserFailed,
        /// Someone else has the browser. The message says who.
        Held,
        NotWatching,
        NotHolder,
        /// The change may or may not have been made. Repeat it under the same id.
        OutcomeUnknown,
        Internal,
        /// The push service refused a notification, or could not be reached.
        PushFailed,
        /// The workspace's connection is unknown, was refused or was lost. A later call tries it again.
        SshFailed,

        // These come from a hub.
        /// The token is unknown, expired or revoked. Only this comes with status 401.
        SignedOut,
        RateLimited,
        SignUpClosed,
        /// The passkey, GitHub or the mail server did not bear the sign-in out.
        SignInFailed,
        /// Passkeys work only at the hub's configured host name.
        NeedsHostName,
        /// The code is not right, and may be tried again.
        WrongCode,
        /// The flow or link is used, expired or unknown. Begin again.
        Expired,
        MachineOffline,
        MachineDisabled,
        MachineRevoked,
        /// The account has no such machine, or the hub does not know a host's credential.
        MachineUnknown,
        TicketInvalid,
        HubStopping,

        // The rest close a tunnel.
        NotPaired,
        InvitationUsed,
        InvitationExpired,
        /// Withdrawn, or never made by this host.
        InvitationInvalid,
        /// The owner refused a request for access.
        RequestDenied,
        Revoked,
        /// Connect again, to go on under the new grant.
        GrantChanged,
        /// The host has another key than the one expected, or speaks another version.
        HandshakeFailed,
        Malformed,
        TimedOut,
        ShuttingDown,
        Disconnected,
        /// From a newer host.
        #[serde(other)]
        Other,
    }
}

impl Code {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { code: self, message: message.to_string() }
    }
}
