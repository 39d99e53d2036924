//! The table of a hub's calls. Each is a `POST` of JSON to `api/NAME`. A `member` call needs a sign-in's
//! bearer token, and a `shell` call needs the token in the hub's data folder.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::*;

/// A hub call, identified by the type of its parameters.
pub trait HubCall: Serialize + DeserializeOwned + 'static {
    const NAME: &str;
    type Output: Serialize + DeserializeOwned;
}

macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        $name:literal: $who:ident, $params:ident { $($(#[$attr:meta])* $field:ident: $type:ty),* $(,)? } -> $output:ty;
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Serialize, Deserialize)]
            #[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
            #[serde(deny_unknown_fields)]
            pub struct $params { $($(#[$attr])* pub $field: $type),* }

            impl HubCall for $params {
                const NAME: &str = $name;
                type Output = $output;
            }
        )*

        /// Passes each call's caller and parameter type to a macro, so that a missing handler fails to
        /// compile.
        macro_rules! each_call {
            ($callback:ident) => { $callback! { $($who $params,)* } };
        }
        pub(crate) use each_call;

        #[cfg(test)]
        pub(in crate::protocol) fn describe(to: &mut crate::protocol::typescript::Module) {
            $(to.hub_call::<$params>();)*
        }
    };
}

// `device` is the name of the browser that signs in, as shown in the account's list of sign-ins.
calls! {
    "hub.info": anyone, HubDescribe {} -> HubInfo;

    /// Starts adding a passkey, either to the account that made `link` or to a new account called `name`.
    "passkey.offer": anyone, PasskeyOffer { link: Option<Token>, name: Option<String> } -> Ceremony;
    "passkey.add": anyone, PasskeyAdd { flow: Secret, credential: Value, device: String } -> SignIn;
    "passkey.challenge": anyone, PasskeyChallenge {} -> Ceremony;
    "passkey.prove": anyone, PasskeyProve { flow: Secret, credential: Value, device: String } -> SignIn;
    "github.begin": anyone, GithubBegin {} -> Redirect;
    "github.finish": anyone, GithubFinish { flow: Secret, state: String, code: String, device: String } -> SignIn;
    /// Sends an 8-digit code, which is valid for 10 minutes and 5 attempts.
    "email.begin": anyone, EmailBegin { address: String } -> CodeSent;
    "email.finish": anyone, EmailFinish { flow: Secret, code: String, device: String } -> SignIn;

    "account.show": member, AccountShow {} -> AccountInfo;
    /// Ends a sign-in, by default the caller's own, and closes its tunnels.
    "session.end": member, SessionEnd { session: Option<SessionId> } -> ();
    /// Creates a link that adds a passkey. The link works once, within 10 minutes.
    "passkey.link": member, PasskeyInvite {} -> PasskeyLink;
    "passkey.remove": member, PasskeyRemove { passkey: Digest } -> ();

    /// Asks to enroll `host`. Without `host`, asks to sign in a command line.
    "approval.begin": anyone, ApprovalBegin { name: String, host: Option<PublicKey> } -> ApprovalCode;
    /// Waits up to 20 seconds for the answer, and returns null if there is none yet.
    "approval.claim": anyone, ApprovalClaim { flow: Secret } -> Option<Approved>;
    "approval.show": member, ApprovalShow { code: String } -> Approval;
    "approval.answer": member, ApprovalAnswer { code: String, approve: bool } -> ();

    "machine.list": member, MachineList {} -> Vec<MachineInfo>;
    "machine.enable": member, MachineEnable { host: PublicKey, enabled: bool } -> ();
    "machine.revoke": member, MachineRevoke { host: PublicKey } -> ();
    "ticket.create": member, TicketCreate { host: PublicKey } -> Ticket;

    "shell.recover": shell, ShellRecover {} -> PasskeyLink;
    "shell.audit": shell, ShellAudit { after: u64 } -> AuditPage;
    /// Returns the next piece of `export`. Without `export`, starts a new export and returns its first piece.
    "shell.export": shell, ShellExport { export: Option<Secret> } -> ExportPiece;
}
