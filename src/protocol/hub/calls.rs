//! A hub's calls. Each is a `POST` of JSON to `api/NAME`, with a bearer token: a sign-in's for a `member`,
//! and the one in the hub's data folder for its `shell`.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::*;

/// The parameters of a call, which stand for the call itself.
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

        /// Calls a macro with who may make each call and its parameters, so that none can be left without a handler.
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

// `device` names the browser that signs in, for the account's list.
calls! {
    "hub.info": anyone, HubDescribe {} -> HubInfo;

    /// Begins to add a passkey: to the account of a `link`, or to a new account with this `name`.
    "passkey.offer": anyone, PasskeyOffer { link: Option<Token>, name: Option<String> } -> Ceremony;
    "passkey.add": anyone, PasskeyAdd { flow: Key, credential: Value, device: String } -> SignIn;
    "passkey.challenge": anyone, PasskeyChallenge {} -> Ceremony;
    "passkey.prove": anyone, PasskeyProve { flow: Key, credential: Value, device: String } -> SignIn;
    "github.begin": anyone, GithubBegin {} -> Redirect;
    "github.finish": anyone, GithubFinish { flow: Key, state: String, code: String, device: String } -> SignIn;
    /// Sends a code of 8 digits, which is good for 10 minutes and 5 tries.
    "email.begin": anyone, EmailBegin { address: String } -> CodeSent;
    "email.finish": anyone, EmailFinish { flow: Key, code: String, device: String } -> SignIn;

    "account.show": member, AccountShow {} -> AccountInfo;
    /// The caller's own, unless it names another. Its tunnels close.
    "session.end": member, SessionEnd { session: Option<SessionId> } -> ();
    /// Works once, for 10 minutes.
    "passkey.link": member, PasskeyInvite {} -> PasskeyLink;
    "passkey.remove": member, PasskeyRemove { passkey: Key } -> ();

    /// Asks to enroll a `host`, or with none to sign a command line in.
    "approval.begin": anyone, ApprovalBegin { name: String, host: Option<Key> } -> ApprovalCode;
    /// Waits up to 20 seconds for the answer, and gives null if there is none yet.
    "approval.claim": anyone, ApprovalClaim { flow: Key } -> Option<Approved>;
    "approval.show": member, ApprovalShow { code: String } -> Approval;
    "approval.answer": member, ApprovalAnswer { code: String, approve: bool } -> ();

    "machine.list": member, MachineList {} -> Vec<MachineInfo>;
    "machine.enable": member, MachineEnable { host: Key, enabled: bool } -> ();
    "machine.revoke": member, MachineRevoke { host: Key } -> ();
    "ticket.create": member, TicketCreate { host: Key } -> Ticket;

    "shell.recover": shell, ShellRecover {} -> PasskeyLink;
    "shell.audit": shell, ShellAudit { after: u64 } -> AuditPage;
    /// The next piece of an `export`, or with none the first piece of a new one.
    "shell.export": shell, ShellExport { export: Option<Key> } -> ExportPiece;
}
