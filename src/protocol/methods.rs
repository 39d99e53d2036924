//! The method table: each method's name, sort, scope, parameters and result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    admin::*, browser::*, bulk::*, chat::*, command::*, files::*, git::*, inspect::*, log::*, phone::*,
    ports::*, pull_request::*, push::*, schedule::*, sign_in::*, terminal::*, transcript::*, turns::*,
};
use crate::events::{
    AskId, AttachmentId, CommandId, ConversationId, Data, DeviceId, Digest, HoldId, InvitationId, MessageId,
    Revision, ScheduleId, TerminalId, Time, TransferId, WorkspaceId,
    access::{Grant, Scope},
    conversation::{Attachment, Order, Part},
    terminal::Size,
};

/// A method, identified by the type of its parameters.
pub trait Method: Clone + Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    const SORT: Sort;
    /// `None` if every paired device may call it.
    const SCOPE: Option<Scope>;
    type Output: Serialize + DeserializeOwned + Send + Sync;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// Has one reply, and changes nothing.
    Query,
    /// Has one reply. It carries an id, and runs to completion even if the caller disconnects.
    Change,
    /// Has any number of replies.
    Feed,
    /// Has any number of replies, with raw bytes between them. The controller may also send messages and
    /// bytes.
    Duplex,
}

macro_rules! methods {
    (@scope anyone) => { None };
    (@scope $scope:ident) => { Some(Scope::$scope) };
    ($(
        $(#[$doc:meta])*
        $name:literal: $sort:ident, $scope:ident,
        $params:ident { $($(#[$attr:meta])* $field:ident: $type:ty),* $(,)? } -> $output:ty;
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Serialize, Deserialize)]
            #[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
            #[serde(deny_unknown_fields)]
            pub struct $params { $($(#[$attr])* pub $field: $type),* }

            impl Method for $params {
                const NAME: &str = $name;
                const SORT: Sort = Sort::$sort;
                const SCOPE: Option<Scope> = methods!(@scope $scope);
                type Output = $output;
            }
        )*

        pub const NAMES: &[&str] = &[$($name),*];

        /// Passes each method's sort and parameter type to a macro, so that a missing handler fails to
        /// compile.
        macro_rules! each_method {
            ($callback:ident) => { $callback! { $($sort $params,)* } };
        }
        pub(crate) use each_method;

        #[cfg(test)]
        pub(super) fn describe(to: &mut super::typescript::Module) {
            $(to.method::<$params>();)*
        }
    };
}

methods! {
    "host.status": Query, anyone, HostStatus {} -> HostInfo;
    /// Stops the host, which interrupts turns and ends terminals. With `restart`, only turns over SSH end.
    "host.stop": Change, Admin, HostStop {
        restart: Option<bool>,
        /// Fail with `busy` rather than interrupt a turn.
        if_idle: Option<bool>,
    } -> ();
    /// The turns that a stop would interrupt.
    "host.turns": Feed, Admin, HostTurns {} -> Vec<RunningTurn>;
    /// Lists the folders in an absolute path (by default the home folder), on the host or over a connection.
    "host.browse": Query, Admin, HostBrowse { path: Option<String>, connection: Option<String> } -> HostFolder;
    /// The names of the machines that the host knows how to reach over SSH.
    "connection.list": Query, Admin, ConnectionList {} -> Vec<String>;
    /// Checks that a workspace could be used over the connection now, and fails with the reason if not.
    "connection.check": Query, Admin, ConnectionCheck { connection: String } -> ();

    /// Creates an invitation, whose id is the id of this change.
    "invitation.create": Change, Admin, InvitationCreate {
        grant: Grant,
        /// Link to the host's own address, even if it has a hub.
        direct: Option<bool>,
    } -> Invitation;
    "invitation.revoke": Change, Admin, InvitationRevoke { invitation: InvitationId } -> ();
    "device.watch": Feed, Admin, DeviceWatch {} -> Devices;
    "device.grant": Change, Admin, DeviceGrant { device: DeviceId, grant: Grant } -> ();
    "device.revoke": Change, Admin, DeviceRevoke { device: DeviceId } -> ();
    /// Approves a request for access.
    "device.approve": Change, Admin, DeviceApprove { device: DeviceId, grant: Grant } -> ();
    "device.deny": Change, Admin, DeviceDeny { device: DeviceId } -> ();

    /// Makes the host reachable from a phone, and creates an invitation whose id is the id of this change.
    /// Fails with `not_found` if `via` is null and there is no way.
    "phone.set_up": Change, Admin, PhoneSetUp {
        grant: Grant,
        /// The default is the first that the host has of `hub`, `public_url` and `tailscale`.
        via: Option<PhoneWay>,
        /// Use Tailscale's Funnel. Otherwise a Tailscale address becomes private.
        public: Option<bool>,
        /// False skips the check that the address answers as this host.
        check: Option<bool>,
    } -> PhoneInvitation;
    /// Undoes what `phone.set_up` has set up, and returns what that was.
    "phone.off": Change, Admin, PhoneOff {} -> PhoneState;
    "phone.watch": Feed, Admin, PhoneWatch {} -> PhoneState;

    /// Null while the host is not enrolled.
    "hub.watch": Feed, anyone, HubWatch {} -> Option<HubStatus>;
    /// Reads the enrollment in the data folder again.
    "hub.refresh": Change, Admin, HubRefresh {} -> ();

    /// Returns the host's push key and this device's subscription.
    "push.status": Query, Read, PushStatus {} -> PushState;
    /// Replaces this device's subscription. The keys are in base64url, and `page` is the web client's
    /// address.
    "push.subscribe": Change, Read, PushSubscribe { endpoint: String, p256dh: String, auth: String, page: String } -> ();
    "push.unsubscribe": Change, anyone, PushUnsubscribe {} -> ();
    /// Sends this device a test notification, and returns once the push service has accepted it.
    "push.test": Change, Read, PushTest {} -> ();
    /// Reports that the user is active in a conversation, which suppresses its notifications for a minute.
    /// Without `conversation`, reports that the user has left.
    "push.attend": Query, Read, PushAttend { conversation: Option<ConversationId> } -> ();

    /// The workspaces that the device's grant covers.
    "workspace.watch": Feed, anyone, WorkspaceWatch {} -> Vec<Workspace>;
    /// The path is absolute, or begins with `~`.
    "workspace.add": Change, Admin, WorkspaceAdd { path: String, connection: Option<String> } -> Workspace;
    /// Fails while the workspace has worktrees.
    "workspace.remove": Change, Admin, WorkspaceRemove { workspace: WorkspaceId } -> ();
    /// Finds up to 50 files whose paths contain the query. Paths are relative to the workspace.
    "workspace.find": Query, Read, WorkspaceFind { workspace: WorkspaceId, query: String } -> Vec<String>;
    /// Lists the agents on the host, or on the machine of `workspace`.
    "agent.list": Query, anyone, AgentList { workspace: Option<WorkspaceId> } -> Vec<Agent>;
    /// What the agent offered in a recent conversation, and what was last chosen in the workspace. It starts no agent.
    "agent.offers": Query, Agent, AgentOffers { workspace: WorkspaceId, agent: String } -> LastOffers;
    /// Starts the agent, to ask how it can sign in.
    "sign_in.methods": Query, Terminal, SignInMethods { workspace: WorkspaceId, agent: String } -> Vec<SignInOption>;
    /// Signs the agent in on the workspace's machine. Messages that were waiting for the sign-in then run.
    "sign_in.start": Change, Terminal, SignInStart { workspace: WorkspaceId, agent: String, method: String, size: Size } -> ();
    /// Null while there is no attempt.
    "sign_in.watch": Feed, Terminal, SignInWatch { workspace: WorkspaceId, agent: String } -> Option<SignInAttempt>;
    /// Ends the attempt. Set `signed_in` if the sign-in worked but its program keeps running.
    "sign_in.end": Change, Terminal, SignInEnd { workspace: WorkspaceId, agent: String, signed_in: bool } -> ();

    /// Sends what has changed `after` the cursor of an earlier update, or else the whole list.
    "chat.list": Feed, Read, ChatList {
        #[serde(skip_serializing_if = "Option::is_none")]
        after: Option<String>,
    } -> ListUpdate;
    /// Creates a conversation, whose id is the id of this change. With `model` or `mode`, it starts the agent,
    /// and fails unless the agent takes them. `choices` maps settings to values, and is remembered like `chat.choose`.
    "chat.new": Change, Agent, ChatNew {
        workspace: WorkspaceId,
        agent: String,
        model: Option<String>,
        mode: Option<String>,
        choices: Option<std::collections::BTreeMap<String, String>>,
    } -> Created;
    /// Fails with `not_found` when the conversation is deleted.
    "chat.watch": Feed, Read, ChatWatch { conversation: ConversationId } -> ChatState;
    /// Starts the agent if it is not running, so that it offers its settings and commands.
    "chat.wake": Change, Agent, ChatWake { conversation: ConversationId } -> ();
    "chat.offers": Query, Read, ChatOffers { conversation: ConversationId } -> Offers;
    "chat.choose": Change, Agent, ChatChoose { conversation: ConversationId, setting: String, value: String } -> ();
    /// Sends a message, whose id is the id of this change. `now` also does `chat.send_now`, atomically.
    "chat.send": Change, Agent, ChatSend {
        conversation: ConversationId,
        text: String,
        attachments: Option<Vec<AttachmentId>>,
        mentions: Option<Vec<String>>,
        now: Option<bool>,
        /// Keeps the message in the queue until a time: RFC 3339, or a delay such as `+1h30m`.
        at: Option<String>,
    } -> Sent;
    /// Gives a queued message a time, or another time. `at` is as in `chat.send`.
    "chat.postpone": Change, Agent, ChatPostpone { conversation: ConversationId, message: MessageId, at: String } -> Sent;
    /// Returns the delivery state of a message.
    "chat.message": Query, Read, ChatMessage { conversation: ConversationId, message: MessageId } -> Message;
    /// Edits a queued message. It keeps the mentions that are still in the text as `@path`, and gains
    /// `mentions`.
    "chat.edit": Change, Agent, ChatEdit {
        conversation: ConversationId, message: MessageId, text: String, mentions: Option<Vec<String>>,
    } -> ();
    "chat.unqueue": Change, Agent, ChatUnqueue { conversation: ConversationId, message: MessageId } -> ();
    /// Cancels a message whose `chat.send` went unanswered, whether or not it has arrived yet. Returns
    /// `started` if it is too late.
    "chat.withdraw": Change, Agent, ChatWithdraw { conversation: ConversationId, message: MessageId } -> Delivery;
    /// Steers the running turn if the agent supports that, and otherwise ends the turn after its tool call.
    /// With `stop`, ends the turn at once.
    "chat.send_now": Change, Agent, ChatSendNow {
        conversation: ConversationId,
        message: MessageId,
        stop: Option<bool>,
    } -> ();
    /// Unblocks the queue, except for the messages of revoked devices.
    "chat.resume": Change, Agent, ChatResume { conversation: ConversationId } -> ();
    /// Queues a message that continues a `rate_limited` conversation and then unblocks its queue. The message's
    /// id is the id of this change.
    "chat.continue": Change, Agent, ChatContinue {
        conversation: ConversationId,
        /// `reset` for when the limit resets, or a time as in `chat.send`.
        at: String,
        text: Option<String>,
    } -> Sent;
    /// Abandons a session that the agent could not resume. The queue runs in a new session, which gets a
    /// recap.
    "chat.start_afresh": Change, Agent, ChatStartAfresh { conversation: ConversationId } -> ();
    "chat.cancel": Change, Agent, ChatCancel { conversation: ConversationId } -> ();
    "chat.rename": Change, Agent, ChatRename { conversation: ConversationId, title: String } -> ();
    "chat.archive": Change, Agent, ChatArchive { conversation: ConversationId, archived: bool } -> ();
    /// Marks the records up to `through` as read on every device, by default all of them. Reading the last
    /// one clears `unread`.
    "chat.see": Change, Read, ChatSee { conversation: ConversationId, through: Option<Order> } -> ();
    /// Returns the order of the first record that no device has shown, as the list has it now.
    "chat.first_unread": Query, Read, ChatFirstUnread { conversation: ConversationId } -> Option<Order>;
    /// Lists the conversations that have unread work or an open ask from after a time, latest first.
    "chat.digest": Query, Read, ChatDigest { since: Time } -> Vec<ConversationDigest>;
    "chat.delete": Change, Agent, ChatDelete { conversation: ConversationId } -> ();
    /// Lets the agent start conversations of its own, from its next turn. Disabling takes effect before the
    /// reply.
    "chat.delegate": Change, Agent, ChatDelegate { conversation: ConversationId, enabled: bool } -> ();
    /// Creates a conversation with the history up to the end of a turn. Its id is the id of this change.
    "chat.fork": Change, Agent, ChatFork {
        conversation: ConversationId,
        turn: u64,
        /// Leave that turn out too.
        before: Option<bool>,
        agent: Option<String>,
        /// The branch of a new worktree, which gets the files as they were then. This needs the `write` scope.
        worktree: Option<String>,
        /// The fork's first message. Its attachments are ones that were sent in the source.
        text: Option<String>,
        attachments: Option<Vec<AttachmentId>>,
        mentions: Option<Vec<String>>,
    } -> Forked;
    "chat.sessions": Query, Agent, ChatSessions { workspace: WorkspaceId, agent: String } -> Vec<Session>;
    "chat.import": Change, Agent, ChatImport { workspace: WorkspaceId, agent: String, session: String } -> Imported;

    /// Lists the schedules that the device's grant covers. Sends the list again after each change.
    "schedule.watch": Feed, Read, ScheduleWatch {} -> Vec<ScheduleInfo>;
    /// Returns the next three times of a cron expression in an IANA time zone.
    "schedule.preview": Query, anyone, SchedulePreview { cron: String, zone: String } -> Vec<Time>;
    /// Creates a schedule, whose id is the id of this change. It acts under this device's grant.
    "schedule.add": Change, Agent, ScheduleAdd {
        workspace: WorkspaceId,
        agent: String,
        prompt: String,
        model: Option<String>,
        mode: Option<String>,
        /// Give each run a new worktree. This needs the `write` scope.
        worktree: Option<bool>,
        cron: String,
        zone: String,
    } -> ScheduleInfo;
    /// A run in progress goes on.
    "schedule.pause": Change, Agent, SchedulePause { schedule: ScheduleId } -> ScheduleInfo;
    /// From now on, the schedule acts under this device's grant.
    "schedule.resume": Change, Agent, ScheduleResume { schedule: ScheduleId } -> ScheduleInfo;
    /// Erases the schedule. The conversations and worktrees of its runs stay.
    "schedule.remove": Change, Agent, ScheduleRemove { schedule: ScheduleId } -> ();
    /// Starts a run under this device's grant, and returns its conversation. Fails with `busy` during a run.
    "schedule.run": Change, Agent, ScheduleRun { schedule: ScheduleId } -> Created;

    /// Stores an attachment, whose id is the id of this change. It expires unless a message is sent with it.
    "attachment.put": Change, Agent, AttachmentPut {
        conversation: ConversationId,
        name: String,
        mime: String,
        /// The content. Give either this or `spooled`, which can resume.
        data: Option<Data>,
        spooled: Option<Spooled>,
    } -> Attachment;
    /// Removes an attachment that has not been sent, and whatever has arrived of `spooled`.
    "attachment.discard": Change, Agent, AttachmentDiscard {
        conversation: ConversationId,
        attachment: AttachmentId,
        spooled: Option<Spooled>,
    } -> ();
    "attachment.get": Query, Read, AttachmentGet {
        conversation: ConversationId,
        attachment: AttachmentId,
    } -> AttachedFile;

    /// Lists all open asks, or those of one conversation, oldest first. Sends the list again after each
    /// change.
    "ask.watch": Feed, Read, AskWatch { conversation: Option<ConversationId> } -> Vec<PendingAsk>;
    "ask.get": Query, Read, AskGet { conversation: ConversationId, ask: AskId } -> PendingAsk;
    /// Answers an ask. A `note` or an `edit` reaches the agent as a message, whose id is the id of this
    /// change. An `edit` always rejects the ask.
    "ask.answer": Change, Agent, AskAnswer {
        conversation: ConversationId,
        ask: AskId,
        option: Option<String>,
        note: Option<String>,
        edit: Option<String>,
        /// Each field's value as text, such as `["true"]`. Only `any_of` takes several.
        fields: Option<BTreeMap<String, Vec<String>>>,
    } -> ();

    /// Returns the last records, the records just `before` an order, or the records just `after` one.
    "transcript.page": Query, Read, TranscriptPage {
        conversation: ConversationId,
        before: Option<Order>,
        after: Option<Order>,
        limit: Option<usize>,
        /// Reads the transcript as it was at this revision. The default is the latest.
        revision: Option<Revision>,
    } -> Page;
    /// Lists the files that the diffs of completed tool calls name, in a range of records.
    "transcript.edits": Query, Read, TranscriptEdits { conversation: ConversationId, after: Order, through: Order } -> Vec<EditedFile>;
    /// Sends every update after a cursor. The first reply comes at once, even if it has no updates.
    "transcript.watch": Feed, Read, TranscriptWatch {
        conversation: ConversationId,
        after: Revision,
    } -> TranscriptEvent;
    /// Returns up to 512 KiB of a record's text as it was at `revision`.
    "transcript.text": Query, Read, TranscriptText {
        conversation: ConversationId,
        order: Order,
        revision: Revision,
        part: Part,
        offset: u64,
    } -> Slice;
    /// Deletes a record. If the title was made from it, a new title is made from the first remaining prompt.
    "transcript.delete": Change, Agent, TranscriptDelete { conversation: ConversationId, order: Order } -> ();
    /// For each of up to 1,000 cursors, reports the last deletion of a record after it. Then reports each new
    /// deletion in any conversation. A copy of a transcript from before such a revision contains deleted
    /// text.
    "transcript.deletions": Feed, Read, TranscriptDeletions { after: Vec<TranscriptCursor> } -> TranscriptCursor;
    /// Finds the records that have every word of the query, newest first. A word may be part of a longer one,
    /// and case, accents and Markdown marks make no difference.
    "transcript.search": Feed, Read, TranscriptSearch {
        query: String,
        workspace: Option<WorkspaceId>,
        /// The most hits to send: 100 by default, and at most 1,000.
        limit: Option<usize>,
        /// The `cursor` of the previous page's last hit.
        before: Option<u64>,
        /// Search only what is indexed so far, instead of waiting until the index is up to date.
        partial: Option<bool>,
    } -> Hit;
    /// Brings the search index up to date, and then ends. If there is much to index, it sends the percentage
    /// that is done.
    "transcript.index": Feed, Read, TranscriptIndex {} -> u8;
    /// The transcript as Markdown, in pieces.
    "transcript.export": Feed, Read, TranscriptExport { conversation: ConversationId } -> String;

    /// Lists up to 500 turns, oldest first: those `after` a number, or the one that has the record `order`.
    "turn.list": Query, Read, TurnList {
        conversation: ConversationId,
        after: Option<u64>,
        order: Option<Order>,
        limit: Option<usize>,
    } -> TurnPage;
    /// Lists the files that some turns changed. It fails for a single turn that has no snapshots.
    "turn.files": Query, Read, TurnFileList { conversation: ConversationId, turns: TurnRange } -> TurnFiles;
    /// Returns the diff of one file. For a renamed file, `from` is its former path.
    "turn.diff": Query, Read, TurnDiff { conversation: ConversationId, turns: TurnRange, path: String, from: Option<String> } -> Patch;
    /// Sends the exact bytes of a patch that `git apply` takes, in pieces.
    "turn.patch": Feed, Read, TurnPatch { conversation: ConversationId, turns: TurnRange } -> Data;
    /// Finds the turn that added or removed a line of any diff. Null if none of `turns` did. For a removed line of
    /// a renamed file, `path` is the former path.
    "turn.origin": Query, Read, TurnOrigin { conversation: ConversationId, turns: TurnRange, path: String, line: DiffLine } -> Option<TurnInfo>;
    /// Takes one hunk of `turn.diff` out of the file as it is now. Fails with `changed` if its lines are not there.
    "turn.revert_hunk": Change, Write, TurnRevertHunk {
        conversation: ConversationId,
        turns: TurnRange,
        path: String,
        from: Option<String>,
        /// From its `@@` line to its last line break.
        hunk: String,
    } -> ();
    /// Says what an undo would change. Fails with `busy` while a turn runs in the folder.
    "turn.undo_preview": Query, Read, TurnUndoPreview { conversation: ConversationId, target: UndoTarget } -> UndoPreview;
    /// Returns what the latest preview would do to one file. For a conflict, that is what restoring it would do.
    "turn.undo_diff": Query, Read, TurnUndoDiff { conversation: ConversationId, target: UndoTarget, path: String } -> Patch;
    /// Reverses changes to files, and keeps later edits.
    "turn.undo": Change, Write, TurnUndo {
        conversation: ConversationId,
        target: UndoTarget,
        /// The preview's version. Fails with `changed` if the preview would differ now.
        version: String,
        /// A choice for each conflict, by path. Fails with `needs_confirmation` if one has none. The path ""
        /// stands for all the others.
        choices: Option<BTreeMap<String, UndoChoice>>,
    } -> Undone;

    /// Lists the terminals that have not been closed, oldest first. Sends the list again after each change.
    "terminal.list": Feed, Terminal, TerminalList {} -> Vec<Terminal>;
    /// Runs a command, by default the login shell. The terminal's id is the id of this change.
    "terminal.open": Change, Terminal, TerminalOpen { workspace: WorkspaceId, command: Option<Vec<String>>, size: Size } -> Terminal;
    /// Sends output from the cursor `after`, by default from the current screen. Accepts `TerminalInput`.
    "terminal.attach": Duplex, Terminal, TerminalAttach {
        terminal: TerminalId,
        after: Option<u64>,
        /// Use the same id on each reconnect, so that the host can report which keystrokes it received.
        writer: uuid::Uuid,
        size: Option<Size>,
    } -> TerminalEvent;
    /// Ends the terminal's processes and removes its output.
    "terminal.close": Change, Terminal, TerminalClose { terminal: TerminalId } -> ();
    /// Runs a command with pipes instead of a terminal. Accepts `CommandInput`. Closing the channel ends
    /// the command.
    "command.run": Duplex, Terminal, CommandRun { workspace: WorkspaceId, command: Vec<String> } -> CommandEvent;

    /// Lists the ports on loopback that the workspace's terminals and agents listen on, lowest first.
    "port.list": Query, Browser, PortList { workspace: WorkspaceId } -> Vec<ListeningPort>;
    /// Returns the port on the host's loopback at which the workspace's browser reaches `port`. The two
    /// differ only for a workspace over SSH.
    "port.preview": Change, Browser, PortPreview { workspace: WorkspaceId, port: u16 } -> u16;
    /// Replies once if `port.connect` may reach the port, without connecting. Fails when the workspace is
    /// removed.
    "port.forward": Feed, Terminal, PortForward { workspace: WorkspaceId, port: u16 } -> ();
    /// Makes one TCP connection to a port on the workspace's loopback. Accepts bytes and a `PortMessage`.
    "port.connect": Duplex, Terminal, PortConnect { workspace: WorkspaceId, port: u16 } -> PortMessage;

    "file.list": Query, Read, FileList { workspace: WorkspaceId, path: String, after: Option<String> } -> FolderPage;
    "file.stat": Query, Read, FileStat { workspace: WorkspaceId, path: String } -> FileEntry;
    "file.read": Query, Read, FileRead { workspace: WorkspaceId, path: String } -> FileContent;
    /// `sha256` comes from `file.read`. Fails with `changed` if the file differs now, or `not_found` if it
    /// is gone.
    "file.save": Change, Write, FileSave { workspace: WorkspaceId, path: String, text: String, sha256: Digest } -> Saved;
    /// Creates a file or a folder, and any missing parent folders.
    "file.create": Change, Write, FileCreate {
        workspace: WorkspaceId,
        path: String,
        folder: Option<bool>,
        /// The file's content. The default is empty.
        text: Option<String>,
        /// The path of a file whose line endings and byte order mark the new file should use.
        like: Option<String>,
    } -> ();
    /// Creates any missing parent folders of `to`.
    "file.rename": Change, Write, FileRename { workspace: WorkspaceId, from: String, to: String } -> ();
    /// A folder that is not empty needs `recursive`.
    "file.delete": Change, Write, FileDelete { workspace: WorkspaceId, path: String, recursive: Option<bool> } -> ();

    /// Accepts bytes for a later change, from the first `stored` offset on. It needs a scope besides `read`.
    "spool.write": Duplex, anyone, SpoolWrite { spooled: Spooled } -> UploadEvent;

    /// Begins an upload, or finds the open one with the same parameters.
    "transfer.upload": Change, Write, TransferUpload {
        workspace: WorkspaceId,
        path: String,
        size: u64,
        /// Any text that identifies this version of this file, such as its name and modification time.
        source: String,
        overwrite: Option<bool>,
        /// The permission bits of a new file. An overwritten file keeps its own.
        mode: Option<u32>,
    } -> Upload;
    /// Accepts an upload's bytes and then an `UploadInput`. Ends any earlier write of the same upload.
    "transfer.write": Duplex, Write, TransferWrite { transfer: TransferId } -> UploadEvent;
    "transfer.cancel": Change, Write, TransferCancel { transfer: TransferId } -> ();
    /// To resume, pass the `offset` reached and the first attempt's `version`. Closing the channel cancels
    /// it.
    "transfer.download": Duplex, Read, TransferDownload {
        workspace: WorkspaceId,
        path: String,
        offset: Option<u64>,
        version: Option<String>,
    } -> DownloadEvent;

    /// Null if the workspace is not in a repository.
    "git.status": Query, Read, GitStatus { workspace: WorkspaceId } -> Option<Repository>;
    "git.files": Query, Read, GitFiles { workspace: WorkspaceId, compare: Comparison } -> ChangedFiles;
    /// Returns the diff of one file. For a renamed file, `from` is its former path.
    "git.diff": Query, Read, GitDiff { workspace: WorkspaceId, compare: Comparison, path: String, from: Option<String> } -> Patch;
    /// Up to 50 commits, newest first.
    "git.log": Query, Read, GitLog { workspace: WorkspaceId, skip: Option<u32> } -> Vec<Commit>;
    "git.branches": Query, Read, GitBranches { workspace: WorkspaceId } -> Vec<Branch>;
    /// The path "" stands for everything. Staging a conflicted file marks it resolved.
    "git.stage": Change, Write, GitStage {
        workspace: WorkspaceId,
        paths: Vec<String>,
        /// Mark a file resolved although it still has conflict markers.
        allow_markers: Option<bool>,
    } -> ();
    "git.unstage": Change, Write, GitUnstage { workspace: WorkspaceId, paths: Vec<String> } -> ();
    /// Discards the unstaged changes of these files, and removes the untracked ones.
    "git.discard": Change, Write, GitDiscard {
        workspace: WorkspaceId,
        paths: Vec<String>,
        /// Maps paths to versions. If any file is at another version, fails with `changed` and discards
        /// nothing.
        versions: Option<Versions>,
    } -> ();
    /// Stages, unstages or reverts one hunk. Fails with `changed` if the file's diff no longer has it.
    "git.hunk": Change, Write, GitHunk {
        workspace: WorkspaceId,
        path: String,
        /// The hunk as `git.diff` gave it, from its `@@` line to its last line break.
        hunk: String,
        action: HunkAction,
    } -> ();
    "git.commit": Change, Write, GitCommit {
        workspace: WorkspaceId,
        message: String,
        /// The files that are expected to be staged. Fails with `changed` if any other file is staged.
        paths: Option<Vec<String>>,
        /// Commit even if the commit adds conflict markers.
        allow_markers: Option<bool>,
    } -> GitOutput;
    "git.switch": Change, Write, GitSwitch { workspace: WorkspaceId, branch: String, create: Option<bool> } -> GitOutput;
    /// Pushes the current branch, and sets its upstream if it has none.
    "git.push": Change, Write, GitPush { workspace: WorkspaceId } -> Pushed;
    /// Merges, unless git is configured otherwise. On a conflict the call fails and `git.status` shows it.
    "git.pull": Change, Write, GitPull { workspace: WorkspaceId } -> GitOutput;
    /// Aborts the operation that git has started and not finished.
    "git.abort": Change, Write, GitAbort { workspace: WorkspaceId } -> GitOutput;
    /// Creates a branch in a new workspace, from the local branch `base` or else the current one. Returns after the
    /// set-up command has run.
    "worktree.create": Change, Write, WorktreeCreate { workspace: WorkspaceId, branch: String, base: Option<String> } -> NewWorktree;
    /// Merges the worktree's commits into the base branch, in the parent workspace. On a conflict the call
    /// fails and leaves the parent unchanged.
    "worktree.merge": Change, Write, WorktreeMerge {
        workspace: WorkspaceId,
        /// Fails with `changed` unless the worktree is on this branch. The default is its original branch.
        branch: Option<String>,
    } -> Merged;
    /// Reports what removing the worktree would destroy or end. Fails if it cannot be removed at all.
    "worktree.losses": Query, Write, WorktreeLosses { workspace: WorkspaceId } -> Losses;
    /// Needs `force` if anything would be lost. The branch is kept, unless it has been merged into its base.
    "worktree.remove": Change, Write, WorktreeRemove {
        workspace: WorkspaceId,
        force: Option<bool>,
        /// The version from `worktree.losses`. Fails with `changed` if the losses differ now.
        version: Option<String>,
    } -> GitOutput;

    /// Asks the user's `gh` for the pull request of the current branch.
    "pr.status": Query, Read, PrStatus { workspace: WorkspaceId } -> PullRequestStatus;
    "pr.comments": Query, Read, PrComments { workspace: WorkspaceId } -> PullRequestComments;
    /// Drafts a title and a body. The default `base` is a worktree's base, or the repository's default branch.
    "pr.draft": Query, Write, PrDraft { workspace: WorkspaceId, base: Option<String> } -> PullRequestDraft;
    /// Pushes the current branch under its own name, and creates its pull request unless it has one.
    "pr.create": Change, Write, PrCreate {
        workspace: WorkspaceId,
        /// Fails with `changed` unless this is the current branch.
        branch: String,
        base: String,
        title: String,
        body: String,
        draft: Option<bool>,
    } -> NewPullRequest;
    /// Sends a message with a failed check's log, or with comments. The message's id is the id of this change.
    /// Fails with `changed` if the check has run again or a comment has been edited.
    "pr.send": Change, Agent, PrSend {
        conversation: ConversationId,
        check: Option<String>,
        comments: Option<Vec<String>>,
    } -> Sent;

    /// Reports what is open in a workspace's browser and who controls it, and again after each change.
    "browser.status": Feed, Browser, BrowserStatus { workspace: WorkspaceId } -> BrowserState;
    /// Sends frames of a conversation's current tab. Without `conversation`, shows the tabs that have no
    /// conversation. Accepts `WatchInput`.
    "browser.watch": Duplex, Browser, BrowserWatch { workspace: WorkspaceId, conversation: Option<ConversationId> } -> WatchEvent;
    /// Takes control of the browser. This tunnel must be watching the same tabs, and the hold ends with that
    /// watch. The hold's id is the id of this change.
    "browser.take": Change, Browser, BrowserTake {
        workspace: WorkspaceId,
        conversation: Option<ConversationId>,
        /// The hold that this controller had on a tunnel that it lost. The new hold replaces it.
        resume: Option<HoldId>,
    } -> ();
    /// Accepts `BrowserInput` from the holder, and fails with `not_holder` when the hold ends.
    "browser.input": Duplex, Browser, BrowserDrive { workspace: WorkspaceId } -> Handled;
    /// Tells the holder where the current tab shows text fields, so that a tap on one can raise a keyboard.
    "browser.fields": Query, Browser, BrowserFields { workspace: WorkspaceId } -> Vec<Area>;
    /// Answers a file chooser for the holder. Accepts the bytes of the files, one file after another.
    "browser.upload": Duplex, Browser, BrowserUpload {
        workspace: WorkspaceId,
        chooser: uuid::Uuid,
        files: Vec<ChosenFile>,
        /// Takes those bytes from these pieces in the spool instead, so that sending them can resume.
        spooled: Option<Vec<Spooled>>,
    } -> BrowserUploadEvent;
    /// Ends the hold. With `done`, also answers the agent's request for help.
    "browser.release": Change, Browser, BrowserRelease { workspace: WorkspaceId, done: Option<bool> } -> ();
    /// Agents must ask again before they visit this site.
    "browser.forget": Change, Browser, BrowserForget { workspace: WorkspaceId, site: String } -> ();

    /// Sends the events that match every filter, in batches. If a stream cannot be read, the feed fails at
    /// the end.
    #[derive(Default)]
    "log.replay": Feed, Admin, LogReplay {
        stream: Option<String>,
        /// `from` and `to` are the first and last revision of `stream`. Without `stream` they are log
        /// positions.
        from: Option<u64>,
        to: Option<u64>,
        /// The first and last position.
        positions: Option<(u64, u64)>,
        kinds: Option<Vec<String>>,
        types: Option<Vec<String>>,
        since: Option<Time>,
        until: Option<Time>,
        device: Option<DeviceId>,
        /// The id of a change. Selects the events that it wrote and all that they caused, in any stream.
        cause: Option<CommandId>,
        /// Ends after this many events.
        limit: Option<u64>,
        /// Truncates each text in an event's data to this many characters, and marks the cut with `…`.
        cut: Option<usize>,
        /// Keeps sending as the log grows. An empty batch means that the feed has caught up.
        follow: Option<bool>,
    } -> Vec<LoggedEvent>;
    /// Lists up to 100 streams whose last event is `before` a position, or only the named `stream`.
    "log.streams": Query, Admin, LogStreams { stream: Option<String>, kind: Option<String>, before: Option<u64> } -> StreamPage;
    /// Returns a stream's state. `fresh` ignores snapshots and folds from the first event.
    "log.state": Query, Admin, LogState { stream: String, to: Option<Revision>, fresh: Option<bool> } -> StreamState;
    "log.diff": Query, Admin, LogDiff { stream: String, from: Revision, to: Option<Revision> } -> Vec<StateChange>;
    /// Finds the first event, from revision `from` on, after which `field` of the state equals `value`.
    "log.find": Query, Admin, LogFind { stream: String, field: String, value: Value, from: Option<Revision> } -> Option<LoggedEvent>;
    /// Returns the last records, or the records `before` an order, as they were at `revision`.
    "log.transcript": Query, Admin, LogTranscript { conversation: ConversationId, revision: Revision, before: Option<Order> } -> Page;
    /// Returns output from a cursor, by default from the first byte kept. Fails with `not_found` if none is
    /// kept.
    "log.output": Query, Admin, LogOutput { terminal: TerminalId, from: Option<u64> } -> StoredOutput;
    "log.verify": Feed, Admin, LogVerify {} -> LogWork;
    /// Erases everything that has been deleted from the log's files, and shrinks them.
    "log.compact": Feed, Admin, LogCompact {} -> Compaction;
    /// Sends the export file as raw bytes. `key` includes the host's key, but only for the host's own
    /// command line.
    "log.export": Duplex, Admin, LogExport {
        redact: Option<bool>,
        key: Option<bool>,
        /// A new UUID makes the export resumable. To resume, repeat it with the `offset` reached.
        export: Option<uuid::Uuid>,
        offset: Option<u64>,
    } -> LogWork;

    /// Lists the actors in memory. Naming an actor that is not in memory loads it.
    "actor.list": Query, Admin, ActorList { actor: Option<String> } -> Vec<ActorInfo>;
    /// Sends `actor.list` twice a second. The list is empty while a named actor is not in memory.
    "actor.watch": Feed, Admin, ActorWatch { actor: Option<String> } -> Vec<ActorInfo>;
    /// Replies once. The actor takes no new message until this feed or its tunnel closes, or it is resumed.
    "actor.pause": Feed, Admin, ActorPause { actor: String } -> ();
    /// Lets a paused actor handle its next message, and returns the outcome.
    "actor.step": Change, Admin, ActorStep { actor: String } -> Handling;
    /// Ends the pause, whichever controller began it.
    "actor.resume": Change, Admin, ActorResume { actor: String } -> ();
}

impl TranscriptRecord {
    /// Returns the call that fetches the next piece of a truncated record, or `None` if the record is whole.
    pub fn missing(&self, conversation: ConversationId) -> Option<TranscriptText> {
        let (part, held) = match &self.body {
            Body::Tool { input, input_length, .. } if (input.len() as u64) < *input_length => {
                (Part::Input, input)
            }
            _ if (self.text.len() as u64) < self.length => (Part::Text, &self.text),
            _ => return None,
        };
        Some(TranscriptText {
            conversation,
            order: self.order,
            revision: self.revision,
            part,
            offset: held.len() as u64,
        })
    }
}
