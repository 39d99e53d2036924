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
        /// The id was already used with different content.
        Conflict,
        TooLarge,
        /// A limit on the number of something was reached. Nothing was done.
        Overloaded,
        /// The conversation is running, and the call needs it to be idle.
        Busy,
        /// The message has left the queue.
        NotInQueue,
        AskClosed,
        AgentUnavailable,
        DiskFull,
        /// The path already exists, and the caller did not ask to overwrite it.
        Exists,
        /// The file has changed since it was read.
        Changed,
        WrongDigest,
        /// The spool lacks the bytes that the call names. Send them with `spool.write`, and call again.
        NotSpooled,
        /// The result has changed, or is no longer kept, so it cannot be resumed. Start again.
        StaleCursor,
        /// The transfer was cancelled or has expired, or another channel has taken it over.
        Cancelled,
        /// The call would destroy work, so it needs the method's confirmation flag.
        NeedsConfirmation,
        /// The message contains git's output.
        GitFailed,
        /// The browser is not installed, would not start, or has stopped answering.
        BrowserFailed,
        /// Someone else controls the browser. The message says who.
        Held,
        NotWatching,
        NotHolder,
        /// The change may or may not have been made. Retry it with the same id.
        OutcomeUnknown,
        Internal,
        /// The push service refused a notification, or could not be reached.
        PushFailed,
        /// The workspace's SSH connection is unknown, was refused or was lost. A later call reconnects.
        SshFailed,
        /// A way for a phone to reach the host could not be set up, or does not lead to this host.
        PhoneFailed,

        // A hub returns the following codes.
        /// The token is unknown, expired or revoked. No other code comes with HTTP status 401.
        SignedOut,
        RateLimited,
        SignUpClosed,
        /// The passkey, GitHub or the mail server did not confirm the sign-in.
        SignInFailed,
        /// Passkeys work only at the hub's configured host name.
        NeedsHostName,
        /// The code is wrong. The user may try again.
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

        // The remaining codes are reasons for closing a tunnel.
        NotPaired,
        InvitationUsed,
        InvitationExpired,
        /// The invitation was withdrawn, or this host never made it.
        InvitationInvalid,
        /// The owner refused a request for access.
        RequestDenied,
        Revoked,
        /// The device's grant has changed. Reconnect to continue under the new one.
        GrantChanged,
        /// The host's key is not the expected one, or the host uses another protocol version.
        HandshakeFailed,
        Malformed,
        TimedOut,
        ShuttingDown,
        Disconnected,
        /// A code from a newer host, which this version does not know.
        #[serde(other)]
        Other,
    }
}

impl Code {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { code: self, message: message.to_string() }
    }
}
