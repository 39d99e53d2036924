//! The method table: each method's name, sort, scope, parameters and result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    admin::*, browser::*, chat::*, command::*, files::*, git::*, inspect::*, log::*, push::*, sign_in::*,
    terminal::*, transcript::*,
};
use crate::events::{
    AskId, AttachmentId, CommandId, ConversationId, Data, DeviceId, HoldId, InvitationId, Key, MessageId,
    Revision, TerminalId, Time, TransferId, WorkspaceId,
    access::{Grant, Scope},
    conversation::{Attachment, Order, Part},
    terminal::Size,
};

/// The parameters of a method, which stand for the method itself.
pub trait Method: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    const SORT: Sort;
    /// `None` if every paired device may call it.
    const SCOPE: Option<Scope>;
    type Output: Serialize + DeserializeOwned + Send + Sync;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// One reply, and no change.
    Query,
    /// One reply. Carries an id, and runs to its end even if the caller leaves.
    Change,
    /// Any number of replies.
    Feed,
    /// Any number of replies, with raw bytes between them. The controller may go on sending both too.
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

        /// Calls a macro with each method's sort and parameters, so that none can be left without a handler.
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
    /// Interrupts running turns. Terminals end too, unless the host is to `restart`.
    "host.stop": Change, Admin, HostStop {
        restart: Option<bool>,
        /// Fail with `busy` rather than interrupt a turn.
        if_idle: Option<bool>,
    } -> ();
    /// The turns that a stop would interrupt.
    "host.turns": Feed, Admin, HostTurns {} -> Vec<RunningTurn>;
    /// The folders in an absolute path, or in the home folder, on the host or behind a connection.
    "host.browse": Query, Admin, HostBrowse { path: Option<String>, connection: Option<String> } -> HostFolder;
    /// The names of the machines that the host knows how to reach over SSH.
    "connection.list": Query, Admin, ConnectionList {} -> Vec<String>;
    /// Fails, with the reason, unless a workspace could be used there now.
    "connection.check": Query, Admin, ConnectionCheck { connection: String } -> ();

    /// The invitation's id is the change's.
    "invitation.create": Change, Admin, InvitationCreate {
        grant: Grant,
        /// Link to the host's own address, even if it has a hub.
        direct: Option<bool>,
    } -> Invitation;
    "invitation.revoke": Change, Admin, InvitationRevoke { invitation: InvitationId } -> ();
    "device.watch": Feed, Admin, DeviceWatch {} -> Devices;
    "device.grant": Change, Admin, DeviceGrant { device: DeviceId, grant: Grant } -> ();
    "device.revoke": Change, Admin, DeviceRevoke { device: DeviceId } -> ();
    /// Answer a request for access.
    "device.approve": Change, Admin, DeviceApprove { device: DeviceId, grant: Grant } -> ();
    "device.deny": Change, Admin, DeviceDeny { device: DeviceId } -> ();

    /// Null while the host is not enrolled.
    "hub.watch": Feed, anyone, HubWatch {} -> Option<HubStanding>;
    /// Reads the enrollment in the data folder again.
    "hub.refresh": Change, Admin, HubRefresh {} -> ();

    "push.status": Query, Read, PushStatus {} -> PushState;
    /// Replaces this device's subscription. The keys are in base64url, and `page` is the web client's address.
    "push.subscribe": Change, Read, PushSubscribe { endpoint: String, p256dh: String, auth: String, page: String } -> ();
    "push.unsubscribe": Change, anyone, PushUnsubscribe {} -> ();
    /// Returns once the push service has taken a notification for this device.
    "push.test": Change, Read, PushTest {} -> ();
    /// Someone has just used this conversation here, so for a minute it needs no notification. With none, they have left.
    "push.attend": Query, Read, PushAttend { conversation: Option<ConversationId> } -> ();

    /// Those that the device's grant reaches.
    "workspace.watch": Feed, anyone, WorkspaceWatch {} -> Vec<Workspace>;
    /// The path is absolute, or begins with `~`.
    "workspace.add": Change, Admin, WorkspaceAdd { path: String, connection: Option<String> } -> Workspace;
    /// Fails while it has worktrees.
    "workspace.remove": Change, Admin, WorkspaceRemove { workspace: WorkspaceId } -> ();
    /// Up to 50 files whose paths hold the query, relative to the workspace.
    "workspace.find": Query, Read, WorkspaceFind { workspace: WorkspaceId, query: String } -> Vec<String>;
    /// Those on the host, or on the machine that has a workspace.
    "agent.list": Query, anyone, AgentList { workspace: Option<WorkspaceId> } -> Vec<Agent>;
    /// Starts the agent, to ask how it can sign in.
    "sign_in.methods": Query, Terminal, SignInMethods { workspace: WorkspaceId, agent: String } -> Vec<SignInOption>;
    /// Signs the agent in on the workspace's machine. Afterwards, the messages that waited for that run.
    "sign_in.start": Change, Terminal, SignInStart { workspace: WorkspaceId, agent: String, method: String, size: Size } -> ();
    /// Null while there is no attempt.
    "sign_in.watch": Feed, Terminal, SignInWatch { workspace: WorkspaceId, agent: String } -> Option<SignInAttempt>;
    /// Ends the attempt. `signed_in` says that it worked, for a program that goes on running afterwards.
    "sign_in.end": Change, Terminal, SignInEnd { workspace: WorkspaceId, agent: String, signed_in: bool } -> ();

    "chat.list": Feed, Read, ChatList {} -> ListUpdate;
    /// The conversation's id is the change's.
    "chat.new": Change, Agent, ChatNew { workspace: WorkspaceId, agent: String } -> Created;
    /// Fails with `not_found` when the conversation is deleted.
    "chat.watch": Feed, Read, ChatWatch { conversation: ConversationId } -> ChatState;
    /// Starts the agent, unless it runs, so that it offers its settings and commands.
    "chat.wake": Change, Agent, ChatWake { conversation: ConversationId } -> ();
    "chat.offers": Query, Read, ChatOffers { conversation: ConversationId } -> Offers;
    "chat.choose": Change, Agent, ChatChoose { conversation: ConversationId, setting: String, value: String } -> ();
    /// The message's id is the change's. `now` does `chat.send_now` in the same step.
    "chat.send": Change, Agent, ChatSend {
        conversation: ConversationId,
        text: String,
        attachments: Option<Vec<AttachmentId>>,
        mentions: Option<Vec<String>>,
        now: Option<bool>,
    } -> Sent;
    /// What became of a message.
    "chat.message": Query, Read, ChatMessage { conversation: ConversationId, message: MessageId } -> Message;
    /// The message keeps the mentions that its new text still has as `@path`, and gains `mentions`.
    "chat.edit": Change, Agent, ChatEdit {
        conversation: ConversationId, message: MessageId, text: String, mentions: Option<Vec<String>>,
    } -> ();
    "chat.unqueue": Change, Agent, ChatUnqueue { conversation: ConversationId, message: MessageId } -> ();
    /// Steers the running turn if its agent can, or else ends it after its tool call. With `stop`, it ends it at once.
    "chat.send_now": Change, Agent, ChatSendNow {
        conversation: ConversationId,
        message: MessageId,
        stop: Option<bool>,
    } -> ();
    /// Unblocks the queue, except for the messages of revoked devices.
    "chat.resume": Change, Agent, ChatResume { conversation: ConversationId } -> ();
    /// Gives up a session that the agent could not resume. The queue runs in a new one, which is given a recap.
    "chat.start_afresh": Change, Agent, ChatStartAfresh { conversation: ConversationId } -> ();
    "chat.cancel": Change, Agent, ChatCancel { conversation: ConversationId } -> ();
    "chat.rename": Change, Agent, ChatRename { conversation: ConversationId, title: String } -> ();
    "chat.archive": Change, Agent, ChatArchive { conversation: ConversationId, archived: bool } -> ();
    /// Clears `unread`, on every device.
    "chat.see": Change, Read, ChatSee { conversation: ConversationId } -> ();
    "chat.delete": Change, Agent, ChatDelete { conversation: ConversationId } -> ();
    /// Lets the agent start conversations of its own, from its next turn. Once the reply to disabling has come, it no longer can.
    "chat.delegate": Change, Agent, ChatDelegate { conversation: ConversationId, enabled: bool } -> ();
    "chat.sessions": Query, Agent, ChatSessions { workspace: WorkspaceId, agent: String } -> Vec<Session>;
    "chat.import": Change, Agent, ChatImport { workspace: WorkspaceId, agent: String, session: String } -> Imported;

    /// The attachment's id is the change's.
    "attachment.put": Change, Agent, AttachmentPut {
        conversation: ConversationId,
        name: String,
        mime: String,
        data: Data,
    } -> Attachment;
    "attachment.get": Query, Read, AttachmentGet {
        conversation: ConversationId,
        attachment: AttachmentId,
    } -> AttachedFile;

    /// Every open ask, or those of one conversation, oldest first, and again after each change.
    "ask.watch": Feed, Read, AskWatch { conversation: Option<ConversationId> } -> Vec<PendingAsk>;
    "ask.get": Query, Read, AskGet { conversation: ConversationId, ask: AskId } -> PendingAsk;
    /// A note or an edit reaches the agent as a message, whose id is the change's. An edit always rejects.
    "ask.answer": Change, Agent, AskAnswer {
        conversation: ConversationId,
        ask: AskId,
        option: Option<String>,
        note: Option<String>,
        edit: Option<String>,
        /// Each field's value as text, such as `["true"]`. Only `any_of` takes several.
        fields: Option<BTreeMap<String, Vec<String>>>,
    } -> ();

    /// The last records, those just `before` an order, or those just `after` one.
    "transcript.page": Query, Read, TranscriptPage {
        conversation: ConversationId,
        before: Option<Order>,
        after: Option<Order>,
        limit: Option<usize>,
        /// Reads the transcript as it stood then, rather than now.
        revision: Option<Revision>,
    } -> Page;
    /// Everything after a cursor. The first reply comes at once, even if it holds no updates.
    "transcript.watch": Feed, Read, TranscriptWatch {
        conversation: ConversationId,
        after: Revision,
    } -> TranscriptEvent;
    /// Up to 512 KiB of a record's text as it stood at `revision`.
    "transcript.text": Query, Read, TranscriptText {
        conversation: ConversationId,
        order: Order,
        revision: Revision,
        part: Part,
        offset: u64,
    } -> Slice;
    /// A title that was made from the record is replaced by one from the first prompt that remains.
    "transcript.delete": Change, Agent, TranscriptDelete { conversation: ConversationId, order: Order } -> ();
    /// The last deletion of a record after each of up to 1,000 cursors, and then each new one in any conversation.
    /// A copy of a transcript from before such a revision holds deleted text.
    "transcript.deletions": Feed, Read, TranscriptDeletions { after: Vec<TranscriptCursor> } -> TranscriptCursor;
    /// Up to 100 records that hold the query, in any case, from the latest conversation on.
    "transcript.search": Feed, Read, TranscriptSearch { query: String } -> Hit;
    /// The transcript as Markdown, in pieces.
    "transcript.export": Feed, Read, TranscriptExport { conversation: ConversationId } -> String;

    /// Every terminal that has not been closed, oldest first, and again after each change.
    "terminal.list": Feed, Terminal, TerminalList {} -> Vec<Terminal>;
    /// Runs a command, or else the login shell. The terminal's id is the change's.
    "terminal.open": Change, Terminal, TerminalOpen { workspace: WorkspaceId, command: Option<Vec<String>>, size: Size } -> Terminal;
    /// Output from the cursor `after`, or else from the current screen. Takes `TerminalInput`.
    "terminal.attach": Duplex, Terminal, TerminalAttach {
        terminal: TerminalId,
        after: Option<u64>,
        /// The same on each reconnect, so that the host can say which keystrokes it got.
        writer: uuid::Uuid,
        size: Option<Size>,
    } -> TerminalEvent;
    /// Ends its processes and removes its output.
    "terminal.close": Change, Terminal, TerminalClose { terminal: TerminalId } -> ();
    /// Runs a command with pipes, and no terminal. Takes `CommandInput`. Closing the channel ends the command.
    "command.run": Duplex, Terminal, CommandRun { workspace: WorkspaceId, command: Vec<String> } -> CommandEvent;

    "file.list": Query, Read, FileList { workspace: WorkspaceId, path: String, after: Option<String> } -> FolderPage;
    "file.stat": Query, Read, FileStat { workspace: WorkspaceId, path: String } -> FileEntry;
    "file.read": Query, Read, FileRead { workspace: WorkspaceId, path: String } -> FileContent;
    /// `sha256` is from the read. Fails with `changed` if the file is now another, and with `not_found` if it is gone.
    "file.save": Change, Write, FileSave { workspace: WorkspaceId, path: String, text: String, sha256: Key } -> Saved;
    /// A file or a folder, and any folder that is missing above it.
    "file.create": Change, Write, FileCreate {
        workspace: WorkspaceId,
        path: String,
        folder: Option<bool>,
        /// Without it, a file is empty.
        text: Option<String>,
        /// The path of a file whose line ends and byte order mark the text takes.
        like: Option<String>,
    } -> ();
    /// Makes any folder that is missing above `to`.
    "file.rename": Change, Write, FileRename { workspace: WorkspaceId, from: String, to: String } -> ();
    /// A folder with anything in it needs `recursive`.
    "file.delete": Change, Write, FileDelete { workspace: WorkspaceId, path: String, recursive: Option<bool> } -> ();

    /// Begins an upload, or finds the open one with the same parameters.
    "transfer.upload": Change, Write, TransferUpload {
        workspace: WorkspaceId,
        path: String,
        size: u64,
        /// Anything that tells this file from others and from its own later versions, such as its name and time.
        source: String,
        overwrite: Option<bool>,
        /// The permission bits, if the file is new. One that is overwritten keeps its own.
        mode: Option<u32>,
    } -> Upload;
    /// Takes an upload's bytes and then an `UploadInput`. It ends any earlier write of the same upload.
    "transfer.write": Duplex, Write, TransferWrite { transfer: TransferId } -> UploadEvent;
    "transfer.cancel": Change, Write, TransferCancel { transfer: TransferId } -> ();
    /// To resume, give the `offset` and the `version` from the first time. Closing the channel cancels it.
    "transfer.download": Duplex, Read, TransferDownload {
        workspace: WorkspaceId,
        path: String,
        offset: Option<u64>,
        version: Option<String>,
    } -> DownloadEvent;

    /// Null if the workspace is in no repository.
    "git.status": Query, Read, GitStatus { workspace: WorkspaceId } -> Option<Repository>;
    "git.files": Query, Read, GitFiles { workspace: WorkspaceId, compare: Comparison } -> ChangedFiles;
    /// Of one file, and the path that it was renamed `from`.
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
    /// Throws away the unstaged changes of these files, and removes those that are untracked.
    "git.discard": Change, Write, GitDiscard {
        workspace: WorkspaceId,
        paths: Vec<String>,
        /// By path. Fails with `changed`, and discards nothing, unless every file is at the version given here.
        versions: Option<Versions>,
    } -> ();
    "git.commit": Change, Write, GitCommit {
        workspace: WorkspaceId,
        message: String,
        /// Fails with `changed` if any other file is staged.
        paths: Option<Vec<String>>,
        /// Commit although that adds conflict markers.
        allow_markers: Option<bool>,
    } -> Said;
    "git.switch": Change, Write, GitSwitch { workspace: WorkspaceId, branch: String, create: Option<bool> } -> Said;
    /// A branch with no upstream gets one.
    "git.push": Change, Write, GitPush { workspace: WorkspaceId } -> Said;
    /// Merges, unless git is configured otherwise. A conflict fails, and shows in the status.
    "git.pull": Change, Write, GitPull { workspace: WorkspaceId } -> Said;
    /// Gives up the operation that git has stopped in.
    "git.abort": Change, Write, GitAbort { workspace: WorkspaceId } -> Said;
    /// A new branch from the current one, in a new workspace. Returns after the set-up command.
    "worktree.create": Change, Write, WorktreeCreate { workspace: WorkspaceId, branch: String } -> NewWorktree;
    /// Merges its commits into the base branch, in its parent. A conflict fails, and leaves the parent as it was.
    "worktree.merge": Change, Write, WorktreeMerge {
        workspace: WorkspaceId,
        /// Fails with `changed` unless the worktree is on this branch. The default is the one that it was made with.
        branch: Option<String>,
    } -> Merged;
    /// What removing it would destroy or end. Fails if it cannot be removed at all.
    "worktree.losses": Query, Write, WorktreeLosses { workspace: WorkspaceId } -> Losses;
    /// Any loss needs `force`. Its branch stays, unless it has been merged into its base.
    "worktree.remove": Change, Write, WorktreeRemove {
        workspace: WorkspaceId,
        force: Option<bool>,
        /// From `worktree.losses`. Fails with `changed` if other things would be lost by now.
        version: Option<String>,
    } -> Said;

    /// What is open in a workspace's browser and who has it, and again after each change.
    "browser.status": Feed, Browser, BrowserStatus { workspace: WorkspaceId } -> BrowserState;
    /// Frames of a conversation's current tab or, with none, of the tabs that belong to none. Takes `WatchInput`.
    "browser.watch": Duplex, Browser, BrowserWatch { workspace: WorkspaceId, conversation: Option<ConversationId> } -> WatchEvent;
    /// Needs this tunnel's watch of the same tabs, and lasts no longer. The hold's id is the change's.
    "browser.take": Change, Browser, BrowserTake {
        workspace: WorkspaceId,
        conversation: Option<ConversationId>,
        /// A hold that this controller had on a tunnel that it has lost, which this one replaces.
        resume: Option<HoldId>,
    } -> ();
    /// Takes `BrowserInput` from the holder, and fails with `not_holder` when the hold ends.
    "browser.input": Duplex, Browser, BrowserDrive { workspace: WorkspaceId } -> Handled;
    /// Answers a file chooser, for the holder. Takes the bytes of the files, one file after another.
    "browser.upload": Duplex, Browser, BrowserUpload { workspace: WorkspaceId, chooser: uuid::Uuid, files: Vec<ChosenFile> } -> BrowserUploadEvent;
    /// Only with `done` does it answer the agent's ask for a hand.
    "browser.release": Change, Browser, BrowserRelease { workspace: WorkspaceId, done: Option<bool> } -> ();
    /// Agents must ask again before they visit this site.
    "browser.forget": Change, Browser, BrowserForget { workspace: WorkspaceId, site: String } -> ();

    /// The events that pass every filter given, in batches. If a stream cannot be read, it fails at the end.
    #[derive(Default)]
    "log.replay": Feed, Admin, LogReplay {
        stream: Option<String>,
        /// The first and last revision of the stream or, with no stream, position of the log.
        from: Option<u64>,
        to: Option<u64>,
        /// The first and last position.
        positions: Option<(u64, u64)>,
        kinds: Option<Vec<String>>,
        types: Option<Vec<String>>,
        since: Option<Time>,
        until: Option<Time>,
        device: Option<DeviceId>,
        /// A change's id: what it wrote, and all that followed from that in any stream.
        cause: Option<CommandId>,
        /// Ends after this many events.
        limit: Option<u64>,
        /// Cuts each text in an event's data to this many characters, and marks the cut with `…`.
        cut: Option<usize>,
        /// Goes on as the log grows. An empty batch says that it has caught up.
        follow: Option<bool>,
    } -> Vec<LoggedEvent>;
    /// Up to 100 streams whose last event is before a position, or just the one named.
    "log.streams": Query, Admin, LogStreams { stream: Option<String>, kind: Option<String>, before: Option<u64> } -> StreamPage;
    /// `fresh` folds from the first event, and trusts no snapshot.
    "log.state": Query, Admin, LogState { stream: String, to: Option<Revision>, fresh: Option<bool> } -> StreamState;
    "log.diff": Query, Admin, LogDiff { stream: String, from: Revision, to: Option<Revision> } -> Vec<StateChange>;
    /// The first event, from revision `from` on, after which a field of the state has a value.
    "log.find": Query, Admin, LogFind { stream: String, field: String, value: Value, from: Option<Revision> } -> Option<LoggedEvent>;
    /// The last records, or those before one, as they stood at a revision.
    "log.transcript": Query, Admin, LogTranscript { conversation: ConversationId, revision: Revision, before: Option<Order> } -> Page;
    /// From a cursor, or from the first byte that is kept. Fails with `not_found` if none is.
    "log.output": Query, Admin, LogOutput { terminal: TerminalId, from: Option<u64> } -> KeptOutput;
    "log.verify": Feed, Admin, LogVerify {} -> LogWork;
    /// Its raw bytes are the file. Only the host's own command line gets the host's `key` by asking.
    "log.export": Duplex, Admin, LogExport { redact: Option<bool>, key: Option<bool> } -> LogWork;

    /// The actors in memory. Naming one that has left it brings it back.
    "actor.list": Query, Admin, ActorList { actor: Option<String> } -> Vec<ActorInfo>;
    /// The same, twice a second. The list is empty while a named actor is out of memory.
    "actor.watch": Feed, Admin, ActorWatch { actor: Option<String> } -> Vec<ActorInfo>;
    /// Replies once. The actor takes no new message until this feed or its tunnel closes, or it is resumed.
    "actor.pause": Feed, Admin, ActorPause { actor: String } -> ();
    /// Lets a paused actor handle its next message, and says what came of it.
    "actor.step": Change, Admin, ActorStep { actor: String } -> Handling;
    /// Ends the pause, whoever began it.
    "actor.resume": Change, Admin, ActorResume { actor: String } -> ();
}
