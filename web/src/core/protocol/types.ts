// Generated from src/protocol by `UPDATE=1 cargo test --lib typescript`. Do not edit.

export interface ChangeMethods {
  "host.stop": { scope: "admin", params: HostStop, output: null },
  "invitation.create": { scope: "admin", params: InvitationCreate, output: Invitation },
  "invitation.revoke": { scope: "admin", params: InvitationRevoke, output: null },
  "device.grant": { scope: "admin", params: DeviceGrant, output: null },
  "device.revoke": { scope: "admin", params: DeviceRevoke, output: null },
  "device.approve": { scope: "admin", params: DeviceApprove, output: null },
  "device.deny": { scope: "admin", params: DeviceDeny, output: null },
  "hub.refresh": { scope: "admin", params: HubRefresh, output: null },
  "push.subscribe": { scope: "read", params: PushSubscribe, output: null },
  "push.unsubscribe": { scope: null, params: PushUnsubscribe, output: null },
  "push.test": { scope: "read", params: PushTest, output: null },
  "workspace.add": { scope: "admin", params: WorkspaceAdd, output: Workspace },
  "workspace.remove": { scope: "admin", params: WorkspaceRemove, output: null },
  "sign_in.start": { scope: "terminal", params: SignInStart, output: null },
  "sign_in.end": { scope: "terminal", params: SignInEnd, output: null },
  "chat.new": { scope: "agent", params: ChatNew, output: Created },
  "chat.wake": { scope: "agent", params: ChatWake, output: null },
  "chat.choose": { scope: "agent", params: ChatChoose, output: null },
  "chat.send": { scope: "agent", params: ChatSend, output: Sent },
  "chat.edit": { scope: "agent", params: ChatEdit, output: null },
  "chat.unqueue": { scope: "agent", params: ChatUnqueue, output: null },
  "chat.send_now": { scope: "agent", params: ChatSendNow, output: null },
  "chat.resume": { scope: "agent", params: ChatResume, output: null },
  "chat.start_afresh": { scope: "agent", params: ChatStartAfresh, output: null },
  "chat.cancel": { scope: "agent", params: ChatCancel, output: null },
  "chat.rename": { scope: "agent", params: ChatRename, output: null },
  "chat.archive": { scope: "agent", params: ChatArchive, output: null },
  "chat.see": { scope: "read", params: ChatSee, output: null },
  "chat.delete": { scope: "agent", params: ChatDelete, output: null },
  "chat.delegate": { scope: "agent", params: ChatDelegate, output: null },
  "chat.import": { scope: "agent", params: ChatImport, output: Imported },
  "attachment.put": { scope: "agent", params: AttachmentPut, output: Attachment },
  "ask.answer": { scope: "agent", params: AskAnswer, output: null },
  "transcript.delete": { scope: "agent", params: TranscriptDelete, output: null },
  "terminal.open": { scope: "terminal", params: TerminalOpen, output: Terminal },
  "terminal.close": { scope: "terminal", params: TerminalClose, output: null },
  "file.save": { scope: "write", params: FileSave, output: Saved },
  "file.create": { scope: "write", params: FileCreate, output: null },
  "file.rename": { scope: "write", params: FileRename, output: null },
  "file.delete": { scope: "write", params: FileDelete, output: null },
  "transfer.upload": { scope: "write", params: TransferUpload, output: Upload },
  "transfer.cancel": { scope: "write", params: TransferCancel, output: null },
  "git.stage": { scope: "write", params: GitStage, output: null },
  "git.unstage": { scope: "write", params: GitUnstage, output: null },
  "git.discard": { scope: "write", params: GitDiscard, output: null },
  "git.commit": { scope: "write", params: GitCommit, output: GitOutput },
  "git.switch": { scope: "write", params: GitSwitch, output: GitOutput },
  "git.push": { scope: "write", params: GitPush, output: GitOutput },
  "git.pull": { scope: "write", params: GitPull, output: GitOutput },
  "git.abort": { scope: "write", params: GitAbort, output: GitOutput },
  "worktree.create": { scope: "write", params: WorktreeCreate, output: NewWorktree },
  "worktree.merge": { scope: "write", params: WorktreeMerge, output: Merged },
  "worktree.remove": { scope: "write", params: WorktreeRemove, output: GitOutput },
  "browser.take": { scope: "browser", params: BrowserTake, output: null },
  "browser.release": { scope: "browser", params: BrowserRelease, output: null },
  "browser.forget": { scope: "browser", params: BrowserForget, output: null },
  "actor.step": { scope: "admin", params: ActorStep, output: Handling },
  "actor.resume": { scope: "admin", params: ActorResume, output: null },
}

export interface DuplexMethods {
  "terminal.attach": { scope: "terminal", params: TerminalAttach, output: TerminalEvent },
  "command.run": { scope: "terminal", params: CommandRun, output: CommandEvent },
  "transfer.write": { scope: "write", params: TransferWrite, output: UploadEvent },
  "transfer.download": { scope: "read", params: TransferDownload, output: DownloadEvent },
  "browser.watch": { scope: "browser", params: BrowserWatch, output: WatchEvent },
  "browser.input": { scope: "browser", params: BrowserDrive, output: Handled },
  "browser.upload": { scope: "browser", params: BrowserUpload, output: BrowserUploadEvent },
  "log.export": { scope: "admin", params: LogExport, output: LogWork },
}

export interface FeedMethods {
  "host.turns": { scope: "admin", params: HostTurns, output: Array<RunningTurn> },
  "device.watch": { scope: "admin", params: DeviceWatch, output: Devices },
  "hub.watch": { scope: null, params: HubWatch, output: HubStatus | null },
  "workspace.watch": { scope: null, params: WorkspaceWatch, output: Array<Workspace> },
  "sign_in.watch": { scope: "terminal", params: SignInWatch, output: SignInAttempt | null },
  "chat.list": { scope: "read", params: ChatList, output: ListUpdate },
  "chat.watch": { scope: "read", params: ChatWatch, output: ChatState },
  "ask.watch": { scope: "read", params: AskWatch, output: Array<PendingAsk> },
  "transcript.watch": { scope: "read", params: TranscriptWatch, output: TranscriptEvent },
  "transcript.deletions": { scope: "read", params: TranscriptDeletions, output: TranscriptCursor },
  "transcript.search": { scope: "read", params: TranscriptSearch, output: Hit },
  "transcript.export": { scope: "read", params: TranscriptExport, output: string },
  "terminal.list": { scope: "terminal", params: TerminalList, output: Array<Terminal> },
  "browser.status": { scope: "browser", params: BrowserStatus, output: BrowserState },
  "log.replay": { scope: "admin", params: LogReplay, output: Array<LoggedEvent> },
  "log.verify": { scope: "admin", params: LogVerify, output: LogWork },
  "actor.watch": { scope: "admin", params: ActorWatch, output: Array<ActorInfo> },
  "actor.pause": { scope: "admin", params: ActorPause, output: null },
}

export interface HubCalls {
  "hub.info": { params: HubDescribe, output: HubInfo },
  "passkey.offer": { params: PasskeyOffer, output: Ceremony },
  "passkey.add": { params: PasskeyAdd, output: SignIn },
  "passkey.challenge": { params: PasskeyChallenge, output: Ceremony },
  "passkey.prove": { params: PasskeyProve, output: SignIn },
  "github.begin": { params: GithubBegin, output: Redirect },
  "github.finish": { params: GithubFinish, output: SignIn },
  "email.begin": { params: EmailBegin, output: CodeSent },
  "email.finish": { params: EmailFinish, output: SignIn },
  "account.show": { params: AccountShow, output: AccountInfo },
  "session.end": { params: SessionEnd, output: null },
  "passkey.link": { params: PasskeyInvite, output: PasskeyLink },
  "passkey.remove": { params: PasskeyRemove, output: null },
  "approval.begin": { params: ApprovalBegin, output: ApprovalCode },
  "approval.claim": { params: ApprovalClaim, output: Approved | null },
  "approval.show": { params: ApprovalShow, output: Approval },
  "approval.answer": { params: ApprovalAnswer, output: null },
  "machine.list": { params: MachineList, output: Array<MachineInfo> },
  "machine.enable": { params: MachineEnable, output: null },
  "machine.revoke": { params: MachineRevoke, output: null },
  "ticket.create": { params: TicketCreate, output: Ticket },
  "shell.recover": { params: ShellRecover, output: PasskeyLink },
  "shell.audit": { params: ShellAudit, output: AuditPage },
  "shell.export": { params: ShellExport, output: ExportPiece },
}

export interface QueryMethods {
  "host.status": { scope: null, params: HostStatus, output: HostInfo },
  "host.browse": { scope: "admin", params: HostBrowse, output: HostFolder },
  "connection.list": { scope: "admin", params: ConnectionList, output: Array<string> },
  "connection.check": { scope: "admin", params: ConnectionCheck, output: null },
  "push.status": { scope: "read", params: PushStatus, output: PushState },
  "push.attend": { scope: "read", params: PushAttend, output: null },
  "workspace.find": { scope: "read", params: WorkspaceFind, output: Array<string> },
  "agent.list": { scope: null, params: AgentList, output: Array<Agent> },
  "sign_in.methods": { scope: "terminal", params: SignInMethods, output: Array<SignInOption> },
  "chat.offers": { scope: "read", params: ChatOffers, output: Offers },
  "chat.message": { scope: "read", params: ChatMessage, output: Message },
  "chat.sessions": { scope: "agent", params: ChatSessions, output: Array<Session> },
  "attachment.get": { scope: "read", params: AttachmentGet, output: AttachedFile },
  "ask.get": { scope: "read", params: AskGet, output: PendingAsk },
  "transcript.page": { scope: "read", params: TranscriptPage, output: Page },
  "transcript.text": { scope: "read", params: TranscriptText, output: Slice },
  "file.list": { scope: "read", params: FileList, output: FolderPage },
  "file.stat": { scope: "read", params: FileStat, output: FileEntry },
  "file.read": { scope: "read", params: FileRead, output: FileContent },
  "git.status": { scope: "read", params: GitStatus, output: Repository | null },
  "git.files": { scope: "read", params: GitFiles, output: ChangedFiles },
  "git.diff": { scope: "read", params: GitDiff, output: Patch },
  "git.log": { scope: "read", params: GitLog, output: Array<Commit> },
  "git.branches": { scope: "read", params: GitBranches, output: Array<Branch> },
  "worktree.losses": { scope: "write", params: WorktreeLosses, output: Losses },
  "log.streams": { scope: "admin", params: LogStreams, output: StreamPage },
  "log.state": { scope: "admin", params: LogState, output: StreamState },
  "log.diff": { scope: "admin", params: LogDiff, output: Array<StateChange> },
  "log.find": { scope: "admin", params: LogFind, output: LoggedEvent | null },
  "log.transcript": { scope: "admin", params: LogTranscript, output: Page },
  "log.output": { scope: "admin", params: LogOutput, output: KeptOutput },
  "actor.list": { scope: "admin", params: ActorList, output: Array<ActorInfo> },
}

/**
 * A device that has asked for access.
 */
export type AccessRequest = { id: Key, name: string, 
/**
 * The words that the device shows too, unless someone stands between them.
 */
fingerprint: string, };

export type AccountId = string;

export type AccountInfo = { id: AccountId, name: string, method: SignInMethod, sessions: Array<SessionInfo>, passkeys: Array<PasskeyInfo>, };

export type AccountShow = Record<symbol, never>;

export type ActorInfo = { actor: string, kind: string, 
/**
 * Such as a conversation's title or a tunnel's device. It may be empty.
 */
caption: string, 
/**
 * The actor that it was started by, which may have left memory.
 */
parent: string | null, revision: number, 
/**
 * Messages waiting, not counting the one in hand.
 */
depth: number, capacity: number, high_water: number, handled: number, 
/**
 * Commands that its rules refused.
 */
rejected: number, 
/**
 * Messages that it never dealt with: there was no room, or it failed on them.
 */
dead_letters: number, restarts: number, 
/**
 * Totals over all that it has handled. Two readings give the mean between them.
 */
waited_us: number, ran_us: number, paused: boolean, 
/**
 * False for the actors that the inspector itself needs.
 */
pausable: boolean, 
/**
 * One message has been in hand for 5 seconds.
 */
stuck: boolean, 
/**
 * Its mailbox is three quarters full.
 */
saturated: boolean, in_hand: MailboxMessage | null, 
/**
 * The next first. This and `recent` are given only for an actor that was asked for by name.
 */
queued: Array<MailboxMessage>, 
/**
 * The last 32, the oldest first.
 */
recent: Array<Handling>, 
/**
 * As the actor has it in memory. Also given only by name.
 */
state: JsonValue | null, };

/**
 * The actors in memory. Naming one that has left it brings it back.
 */
export type ActorList = { actor?: string | null, };

/**
 * Replies once. The actor takes no new message until this feed or its tunnel closes, or it is resumed.
 */
export type ActorPause = { actor: string, };

/**
 * Ends the pause, whoever began it.
 */
export type ActorResume = { actor: string, };

/**
 * Lets a paused actor handle its next message, and says what came of it.
 */
export type ActorStep = { actor: string, };

/**
 * The same, twice a second. The list is empty while a named actor is out of memory.
 */
export type ActorWatch = { actor?: string | null, };

export type Agent = { name: string, title: string, available: boolean, 
/**
 * Where it was found.
 */
path: string | null, 
/**
 * The command that installs a built-in agent.
 */
install: string | null, };

/**
 * Those on the host, or on the machine that has a workspace.
 */
export type AgentList = { workspace?: WorkspaceId | null, };

export type AgentProcess = "off" | "starting" | "ready";

export type Approval = { name: string, 
/**
 * The key of a host that wants to enroll. Without one, a command line wants to sign in.
 */
host: Key | null, };

export type ApprovalAnswer = { code: string, approve: boolean, };

/**
 * Asks to enroll a `host`, or with none to sign a command line in.
 */
export type ApprovalBegin = { name: string, host?: Key | null, };

/**
 * Waits up to 20 seconds for the answer, and gives null if there is none yet.
 */
export type ApprovalClaim = { flow: Key, };

/**
 * `url` is the hub's page with `#approve=CODE`.
 */
export type ApprovalCode = { flow: Key, code: string, url: string, expires: string, };

export type ApprovalShow = { code: string, };

export type Approved = { token: Token, 
/**
 * The account's name.
 */
account: string, };

/**
 * A note or an edit reaches the agent as a message, whose id is the change's. An edit always rejects.
 */
export type AskAnswer = { conversation: ConversationId, ask: AskId, option?: string | null, note?: string | null, edit?: string | null, 
/**
 * Each field's value as text, such as `["true"]`. Only `any_of` takes several.
 */
fields?: { [key in string]: Array<string> } | null, };

export type AskGet = { conversation: ConversationId, ask: AskId, };

export type AskId = string;

export type AskKind = "permission" | "question" | "hand" | "site";

export type AskOption = { id: string, name: string, effect: Effect, };

/**
 * Every open ask, or those of one conversation, oldest first, and again after each change.
 */
export type AskWatch = { conversation?: ConversationId | null, };

export type AttachedFile = { attachment: Attachment, data: Data, };

export type Attachment = { id: AttachmentId, name: string, mime: string, size: number, };

export type AttachmentGet = { conversation: ConversationId, attachment: AttachmentId, };

export type AttachmentId = string;

/**
 * The attachment's id is the change's.
 */
export type AttachmentPut = { conversation: ConversationId, name: string, mime: string, data: Data, };

export type AuditEntry = { position: number, time: string, account: AccountId, } & ({ "type": "account_created", method: SignInMethod, name: string, } | { "type": "account_renamed", name: string, } | { "type": "signed_in", session: SessionId, device: string, method: SignInMethod, } | { "type": "signed_out", session: SessionId, } | { "type": "passkey_link_made", session: SessionId | null, } | { "type": "passkey_added", device: string, } | { "type": "passkey_removed" } | { "type": "enrolled", host: Key, name: string, } | { "type": "enabled", host: Key, } | { "type": "disabled", host: Key, } | { "type": "revoked", host: Key, } | { "type": "tunnel_opened", tunnel: string, host: Key, session: SessionId, } | { "type": "tunnel_closed", tunnel: string, host: Key, by: Party, code: string, reason: string, });

export type AuditPage = { entries: Array<AuditEntry>, 
/**
 * The position to go on after.
 */
next: number | null, };

/**
 * Why a queued message waits for a person.
 */
export type Block = "stopped" | "failed" | "rate_limited" | "interrupted" | "revoked" | "restored" | "signed_out";

export type Branch = { name: string, current: boolean, 
/**
 * Switching to it makes a local branch that tracks it.
 */
remote: boolean, };

export type BrowserDownload = { id: string, name: string, state: DownloadState, };

/**
 * Takes `BrowserInput` from the holder, and fails with `not_holder` when the hold ends.
 */
export type BrowserDrive = { workspace: WorkspaceId, };

/**
 * Agents must ask again before they visit this site.
 */
export type BrowserForget = { workspace: WorkspaceId, site: string, };

/**
 * What a holder does. Points are in page pixels. `key` and `code` are as in a DOM keyboard event.
 */
export type BrowserInput = { "type": "move", x: number, y: number, modifiers?: Array<Modifier> | null, } | { "type": "down", x: number, y: number, button?: Button | null, clicks?: number | null, modifiers?: Array<Modifier> | null, } | { "type": "up", x: number, y: number, button?: Button | null, clicks?: number | null, modifiers?: Array<Modifier> | null, } | { "type": "wheel", x: number, y: number, dx: number, dy: number, } | { "type": "key_down", key: string, code?: string | null, modifiers?: Array<Modifier> | null, } | { "type": "key_up", key: string, code?: string | null, modifiers?: Array<Modifier> | null, } | { "type": "text", text: string, } | { "type": "open", url: string, new_tab?: boolean | null, } | { "type": "back" } | { "type": "forward" } | { "type": "reload" } | { "type": "tab", tab: number, } | { "type": "close_tab", tab: number, } | { "type": "dialog", accept: boolean, text?: string | null, } | { "type": "sign_in", id: string, username: string, password: string, } | { "type": "dismiss", id: string, } | { "type": "resize", width: number, height: number, };

export type BrowserPhase = "off" | "starting" | "running";

export type BrowserProblem = { id: string, failure: Failure, };

/**
 * Only with `done` does it answer the agent's ask for a hand.
 */
export type BrowserRelease = { workspace: WorkspaceId, done?: boolean | null, };

export type BrowserState = { phase: BrowserPhase, holder: Holder | null, 
/**
 * Each conversation that has tabs or is waiting, and the tabs that belong to none.
 */
desks: Array<Desk>, 
/**
 * The sites that agents in this workspace visit without asking.
 */
sites: Array<string>, };

/**
 * What is open in a workspace's browser and who has it, and again after each change.
 */
export type BrowserStatus = { workspace: WorkspaceId, };

export type BrowserTab = { id: number, url: string, title: string, loading: boolean, };

/**
 * Needs this tunnel's watch of the same tabs, and lasts no longer. The hold's id is the change's.
 */
export type BrowserTake = { workspace: WorkspaceId, conversation?: ConversationId | null, 
/**
 * A hold that this controller had on a tunnel that it has lost, which this one replaces.
 */
resume?: HoldId | null, };

/**
 * Answers a file chooser, for the holder. Takes the bytes of the files, one file after another.
 */
export type BrowserUpload = { workspace: WorkspaceId, chooser: string, files: Array<ChosenFile>, };

export type BrowserUploadEvent = { "type": "done" };

/**
 * Frames of a conversation's current tab or, with none, of the tabs that belong to none. Takes `WatchInput`.
 */
export type BrowserWatch = { workspace: WorkspaceId, conversation?: ConversationId | null, };

export type Button = "left" | "middle" | "right";

/**
 * `options` are for `navigator.credentials`, as its `publicKey` in JSON form.
 */
export type Ceremony = { flow: Key, options: JsonValue, };

export type ChangedFile = { path: string, change: FileChange, 
/**
 * The former path of a renamed file. Give both to stage, unstage or diff it.
 */
from: string | null, 
/**
 * Changes whenever the file or its staged copy does. Only the unstaged files of `git.status` have one.
 */
version?: string, 
/**
 * Set for an unstaged change that is a whole repository rather than a file.
 */
nested?: Nested, };

export type ChangedFiles = { files: Array<ChangedFile>, more: boolean, };

export type ChatArchive = { conversation: ConversationId, archived: boolean, };

export type ChatCancel = { conversation: ConversationId, };

export type ChatChoose = { conversation: ConversationId, setting: string, value: string, };

/**
 * Lets the agent start conversations of its own, from its next turn. Once the reply to disabling has come, it no longer can.
 */
export type ChatDelegate = { conversation: ConversationId, enabled: boolean, };

export type ChatDelete = { conversation: ConversationId, };

/**
 * The message keeps the mentions that its new text still has as `@path`, and gains `mentions`.
 */
export type ChatEdit = { conversation: ConversationId, message: MessageId, text: string, mentions?: Array<string> | null, };

export type ChatImport = { workspace: WorkspaceId, agent: string, session: string, };

export type ChatList = Record<symbol, never>;

/**
 * What became of a message.
 */
export type ChatMessage = { conversation: ConversationId, message: MessageId, };

/**
 * The conversation's id is the change's.
 */
export type ChatNew = { workspace: WorkspaceId, agent: string, };

export type ChatOffers = { conversation: ConversationId, };

export type ChatRename = { conversation: ConversationId, title: string, };

/**
 * Unblocks the queue, except for the messages of revoked devices.
 */
export type ChatResume = { conversation: ConversationId, };

/**
 * Clears `unread`, on every device.
 */
export type ChatSee = { conversation: ConversationId, };

/**
 * The message's id is the change's. `now` does `chat.send_now` in the same step.
 */
export type ChatSend = { conversation: ConversationId, text: string, attachments?: Array<AttachmentId> | null, mentions?: Array<string> | null, now?: boolean | null, };

/**
 * Steers the running turn if its agent can, or else ends it after its tool call. With `stop`, it ends it at once.
 */
export type ChatSendNow = { conversation: ConversationId, message: MessageId, stop?: boolean | null, };

export type ChatSessions = { workspace: WorkspaceId, agent: string, };

/**
 * Gives up a session that the agent could not resume. The queue runs in a new one, which is given a recap.
 */
export type ChatStartAfresh = { conversation: ConversationId, };

/**
 * All of a conversation but its transcript and its asks.
 */
export type ChatState = { revision: number, process: AgentProcess, 
/**
 * The message whose turn is running.
 */
running: MessageId | null, 
/**
 * The running turn has been told to stop.
 */
stopping: boolean, 
/**
 * The reason for the last failure, in the agent's words.
 */
detail: string | null, 
/**
 * That failure was because the agent is not signed in.
 */
needs_sign_in: boolean, 
/**
 * The agent could not resume its session. `chat.resume` tries again, and `chat.start_afresh` gives it up.
 */
resume_failed: boolean, 
/**
 * When the usage limit resets, if the state is `rate_limited` and the agent has said.
 */
limit_resets: string | null, 
/**
 * Since when the running turn has shown no progress, once that is longer than `agent_silence_seconds`.
 */
silent_since: string | null, 
/**
 * In the order of running, with blocked messages last.
 */
queue: Array<QueuedMessage>, choices: { [key in string]: string }, 
/**
 * Changes whenever `chat.offers` would answer differently. 0 while there is nothing.
 */
offers: number, usage: Usage | null, delegation: boolean, 
/**
 * Those that its agent has started. Some may have been deleted since.
 */
children: Array<ConversationId>, id: ConversationId, workspace: WorkspaceId, agent: string, 
/**
 * Empty until the first prompt.
 */
title: string, state: Status, queued: number, blocked: number, unread: boolean, archived: boolean, 
/**
 * When a message last came, or work last ended or stopped to ask.
 */
active: string, 
/**
 * The conversation whose agent started this one.
 */
parent: ConversationId | null, };

export type ChatUnqueue = { conversation: ConversationId, message: MessageId, };

/**
 * Starts the agent, unless it runs, so that it offers its settings and commands.
 */
export type ChatWake = { conversation: ConversationId, };

/**
 * Fails with `not_found` when the conversation is deleted.
 */
export type ChatWatch = { conversation: ConversationId, };

export type Choice = { value: string, name: string, description: string, };

export type ChosenFile = { 
/**
 * For a chooser of a folder, its path, which begins with that folder's name.
 */
name: string, size: number, };

export type Code = "bad_request" | "unknown_method" | "forbidden" | "not_found" | "conflict" | "too_large" | "overloaded" | "busy" | "not_in_queue" | "ask_closed" | "agent_unavailable" | "disk_full" | "exists" | "changed" | "wrong_digest" | "cancelled" | "needs_confirmation" | "git_failed" | "browser_failed" | "held" | "not_watching" | "not_holder" | "outcome_unknown" | "internal" | "push_failed" | "ssh_failed" | "signed_out" | "rate_limited" | "sign_up_closed" | "sign_in_failed" | "needs_host_name" | "wrong_code" | "expired" | "machine_offline" | "machine_disabled" | "machine_revoked" | "machine_unknown" | "ticket_invalid" | "hub_stopping" | "not_paired" | "invitation_used" | "invitation_expired" | "invitation_invalid" | "request_denied" | "revoked" | "grant_changed" | "handshake_failed" | "malformed" | "timed_out" | "shutting_down" | "disconnected" | "other";

export type CodeSent = { flow: Key, };

/**
 * Between these, bytes from the host are the command's output: at first its standard output.
 */
export type CommandEvent = { "type": "stdout" } | { "type": "stderr" } | { "type": "ended", code: number, };

/**
 * Chosen by the controller for each change, so that a repeat can be told from a new one.
 */
export type CommandId = string;

/**
 * Before this, bytes from the controller are the command's standard input.
 */
export type CommandInput = { "type": "end" };

/**
 * Runs a command with pipes, and no terminal. Takes `CommandInput`. Closing the channel ends the command.
 */
export type CommandRun = { workspace: WorkspaceId, command: Array<string>, };

export type Commit = { id: string, subject: string, author: string, time: string, };

/**
 * Which two states of the files to compare.
 */
export type Comparison = { "type": "unstaged" } | { "type": "staged" } | { "type": "base" } | { "type": "commit", commit: string, };

/**
 * Fails, with the reason, unless a workspace could be used there now.
 */
export type ConnectionCheck = { connection: string, };

/**
 * The names of the machines that the host knows how to reach over SSH.
 */
export type ConnectionList = Record<symbol, never>;

export type ConversationId = string;

export type Cost = { amount: number, currency: string, };

export type Created = { id: ConversationId, };

/**
 * The content of a file. Base64 in text.
 */
export type Data = string;

export type Delivery = "unknown" | "queued" | "blocked" | "started" | "removed";

/**
 * The tabs of one conversation.
 */
export type Desk = { conversation: ConversationId | null, tabs: Array<BrowserTab>, 
/**
 * The tab that is shown and driven.
 */
current: number | null, 
/**
 * The dialog that blocks the current tab. Frames never show it.
 */
dialog: Dialog | null, 
/**
 * The HTTP authentication that the current tab waits for.
 */
sign_in: SignInPrompt | null, 
/**
 * The file chooser that a holder has opened in the current tab.
 */
chooser: FileChooser | null, 
/**
 * The last downloads that a person began, oldest first.
 */
downloads: Array<BrowserDownload>, 
/**
 * Why something that the holder did in a page had no effect.
 */
problem: BrowserProblem | null, 
/**
 * What the agent has asked a hand with.
 */
hand: Hand | null, 
/**
 * The agent has a call waiting for a person.
 */
parked: boolean, };

export type Device = { id: Key, name: string, paired: string, 
/**
 * Whether it has a tunnel open.
 */
online: boolean, 
/**
 * The host's own command line, whose grant cannot be changed.
 */
owner: boolean, scopes: Array<Scope>, 
/**
 * Null means every workspace, later ones too.
 */
workspaces: Array<WorkspaceId> | null, };

/**
 * Answer a request for access.
 */
export type DeviceApprove = { device: Key, grant: Grant, };

export type DeviceDeny = { device: Key, };

export type DeviceGrant = { device: Key, grant: Grant, };

export type DeviceRevoke = { device: Key, };

export type DeviceWatch = Record<symbol, never>;

export type Devices = { devices: Array<Device>, 
/**
 * Those that could still be used when this was sent.
 */
invitations: Array<OpenInvitation>, requests: Array<AccessRequest>, };

export type Dialog = { kind: DialogKind, message: string, 
/**
 * What a prompt suggests.
 */
suggestion: string, };

export type DialogKind = "alert" | "confirm" | "prompt";

/**
 * Between these, bytes from the host are the file from the offset that was asked for.
 */
export type DownloadEvent = { "type": "began", size: number, version: string, mode: number, } | { "type": "done" };

export type DownloadState = { "type": "running", received: number, size: number | null, } | { "type": "saved", path: string, } | { "type": "failed", failure: Failure, };

/**
 * What choosing an option of an ask means, whatever the agent calls it.
 */
export type Effect = "allow_once" | "allow_always" | "reject_once" | "reject_always";

/**
 * Sends a code of 8 digits, which is good for 10 minutes and 5 tries.
 */
export type EmailBegin = { address: string, };

export type EmailFinish = { flow: Key, code: string, device: string, };

export type ExportPiece = { 
/**
 * Asks for the next piece.
 */
export: Key, lines: string, 
/**
 * Comes with the last piece.
 */
report: LogReport | null, };

export type Failure = { code: Code, message: string, };

export type Fault = { position: number, 
/**
 * Null if not even that can be told.
 */
stream: string | null, message: string, };

/**
 * One input of a question's form.
 */
export type Field = { key: string, title: string, description: string, kind: FieldKind, required: boolean, 
/**
 * What `one_of` and `any_of` choose from.
 */
choices: Array<Choice>, };

export type FieldKind = "text" | "number" | "integer" | "boolean" | "one_of" | "any_of";

export type FileChange = "added" | "modified" | "deleted" | "renamed" | "untracked" | "conflicted";

export type FileChooser = { id: string, multiple: boolean, 
/**
 * It asks for one folder, with all the files in it.
 */
folder: boolean, 
/**
 * The kinds of file that the page wants, as in an HTML input.
 */
accept: string, };

export type FileContent = { "kind": "text", text: string, sha256: Key, } | { "kind": "binary", size: number, } | { "kind": "large", size: number, };

/**
 * A file or a folder, and any folder that is missing above it.
 */
export type FileCreate = { workspace: WorkspaceId, path: string, folder?: boolean | null, 
/**
 * Without it, a file is empty.
 */
text?: string | null, 
/**
 * The path of a file whose line ends and byte order mark the text takes.
 */
like?: string | null, };

/**
 * A folder with anything in it needs `recursive`.
 */
export type FileDelete = { workspace: WorkspaceId, path: string, recursive?: boolean | null, };

export type FileEntry = { name: string, kind: FileKind, 
/**
 * Whether it is a symbolic link. The rest then describes its target.
 */
link: boolean, size: number, modified: string | null, 
/**
 * Changes whenever a file does, and whenever a folder gains or loses an entry.
 */
version: string | null, };

export type FileKind = "folder" | "file" | "other";

export type FileList = { workspace: WorkspaceId, path: string, after?: string | null, };

export type FileRead = { workspace: WorkspaceId, path: string, };

/**
 * Makes any folder that is missing above `to`.
 */
export type FileRename = { workspace: WorkspaceId, from: string, to: string, };

/**
 * `sha256` is from the read. Fails with `changed` if the file is now another, and with `not_found` if it is gone.
 */
export type FileSave = { workspace: WorkspaceId, path: string, text: string, sha256: Key, };

export type FileStat = { workspace: WorkspaceId, path: string, };

/**
 * Up to 500 entries of a folder: folders first, and then by name.
 */
export type FolderPage = { entries: Array<FileEntry>, 
/**
 * Gives the next page as `after`.
 */
next: string | null, total: number, };

/**
 * Gives up the operation that git has stopped in.
 */
export type GitAbort = { workspace: WorkspaceId, };

export type GitBranches = { workspace: WorkspaceId, };

export type GitCommit = { workspace: WorkspaceId, message: string, 
/**
 * Fails with `changed` if any other file is staged.
 */
paths?: Array<string> | null, 
/**
 * Commit although that adds conflict markers.
 */
allow_markers?: boolean | null, };

/**
 * Of one file, and the path that it was renamed `from`.
 */
export type GitDiff = { workspace: WorkspaceId, compare: Comparison, path: string, from?: string | null, };

/**
 * Throws away the unstaged changes of these files, and removes those that are untracked.
 */
export type GitDiscard = { workspace: WorkspaceId, paths: Array<string>, 
/**
 * By path. Fails with `changed`, and discards nothing, unless every file is at the version given here.
 */
versions?: { [key in string]: string } | null, };

export type GitFiles = { workspace: WorkspaceId, compare: Comparison, };

/**
 * Up to 50 commits, newest first.
 */
export type GitLog = { workspace: WorkspaceId, skip?: number | null, };

/**
 * Merges, unless git is configured otherwise. A conflict fails, and shows in the status.
 */
export type GitPull = { workspace: WorkspaceId, };

/**
 * A branch with no upstream gets one.
 */
export type GitPush = { workspace: WorkspaceId, };

/**
 * The path "" stands for everything. Staging a conflicted file marks it resolved.
 */
export type GitStage = { workspace: WorkspaceId, paths: Array<string>, 
/**
 * Mark a file resolved although it still has conflict markers.
 */
allow_markers?: boolean | null, };

/**
 * Null if the workspace is in no repository.
 */
export type GitStatus = { workspace: WorkspaceId, };

export type GitSwitch = { workspace: WorkspaceId, branch: string, create?: boolean | null, };

export type GitUnstage = { workspace: WorkspaceId, paths: Array<string>, };

export type GithubBegin = Record<symbol, never>;

export type GithubFinish = { flow: Key, state: string, code: string, device: string, };

/**
 * What a device may do, and where.
 */
export type Grant = { scopes: Array<Scope>, 
/**
 * Null means every workspace, later ones too.
 */
workspaces: Array<WorkspaceId> | null, };

export type Hand = { ask: AskId, task: string, };

/**
 * Says that the first `count` inputs on the channel have been dealt with.
 */
export type Handled = { count: number, 
/**
 * Why the last of them was not applied. The channel goes on.
 */
refused: Failure | null, };

/**
 * What became of a message.
 */
export type Handling = { type: string, sender: Key | null, command: CommandId | null, ended: string, waited_us: number, ran_us: number, result: HandlingResult, 
/**
 * Why it was rejected or is dead.
 */
detail: string, 
/**
 * The actor's revision afterwards.
 */
revision: number, 
/**
 * The types of the last 16 events that it wrote, which end at `revision`.
 */
events: Array<string>, };

export type HandlingResult = "done" | "repeated" | "rejected" | "dead";

/**
 * A controller's first transport message.
 */
export type Hello = { 
/**
 * What to call this device, should it pair now.
 */
name: string, 
/**
 * The secret from an invitation link.
 */
invitation: Key | null, 
/**
 * If the host does not know this device: ask its owner for access, and wait.
 */
request?: boolean | null, 
/**
 * If this device is paired, and its grant cannot be combined with the invitation's: take the invitation's.
 */
replace_grant?: boolean | null, };

export type Hit = { conversation: ConversationId, order: number, 
/**
 * The match and what is around it.
 */
excerpt: string, };

export type HoldId = string;

export type Holder = { hold: HoldId, 
/**
 * The device's name.
 */
name: string, 
/**
 * Whose tabs are being driven.
 */
conversation: ConversationId | null, 
/**
 * Whether the hold is this tunnel's.
 */
yours: boolean, };

/**
 * The folders in an absolute path, or in the home folder, on the host or behind a connection.
 */
export type HostBrowse = { path?: string | null, connection?: string | null, };

/**
 * A folder anywhere on the host, for choosing a workspace.
 */
export type HostFolder = { path: string, parent: string | null, 
/**
 * The names of the first 2,000 folders in it.
 */
folders: Array<string>, more: boolean, };

export type HostInfo = { pid: number, url: string, name: string, version: string, epoch: string, hub: HubStatus | null, };

export type HostStatus = Record<symbol, never>;

/**
 * Interrupts running turns. Terminals end too, unless the host is to `restart`.
 */
export type HostStop = { restart?: boolean | null, 
/**
 * Fail with `busy` rather than interrupt a turn.
 */
if_idle?: boolean | null, };

/**
 * The turns that a stop would interrupt.
 */
export type HostTurns = Record<symbol, never>;

export type HubDescribe = Record<symbol, never>;

/**
 * The ways to sign in that a hub offers.
 */
export type HubInfo = { 
/**
 * The address at which browsers use it.
 */
url: string, version: string, 
/**
 * False if that address has no host name.
 */
passkeys: boolean, passkey_sign_up: boolean, github: boolean, email: boolean, };

/**
 * Reads the enrollment in the data folder again.
 */
export type HubRefresh = Record<symbol, never>;

/**
 * How an enrolled host stands with its hub.
 */
export type HubStatus = { state: HubState, 
/**
 * The address at which browsers use the hub, once the hub has told it.
 */
url: string | null, 
/**
 * Why it is not online.
 */
detail: string, };

export type HubState = "connecting" | "online" | "offline" | "disabled" | "revoked";

/**
 * Null while the host is not enrolled.
 */
export type HubWatch = Record<symbol, never>;

export type Imported = { id: ConversationId, 
/**
 * How many records were new.
 */
added: number, };

export type Invitation = { id: InvitationId, 
/**
 * Through the hub, if the host has one.
 */
url: string, expires: string, 
/**
 * Whether the link's address means anything to another machine.
 */
reachable: boolean, };

/**
 * The invitation's id is the change's.
 */
export type InvitationCreate = { grant: Grant, 
/**
 * Link to the host's own address, even if it has a hub.
 */
direct?: boolean | null, };

export type InvitationId = string;

export type InvitationRevoke = { invitation: InvitationId, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

/**
 * Up to 256 KiB of a terminal's output, with its queries to the terminal muted.
 */
export type KeptOutput = { 
/**
 * The cursors between which output is still kept.
 */
start: number, end: number, 
/**
 * The last size that was recorded.
 */
size: Size, 
/**
 * Of the first byte of `data`.
 */
cursor: number, data: Data, };

/**
 * 256 bits: a key, a secret or a digest. Hexadecimal in text, so that it never begins with a dash.
 */
export type Key = string;

/**
 * A message in a mailbox.
 */
export type MailboxMessage = { type: string, 
/**
 * Null for the host itself.
 */
sender: Key | null, 
/**
 * How long it has been queued, or in hand.
 */
age_ms: number, 
/**
 * Ids and sizes, never anyone's text. Empty once it is in hand.
 */
summary: string, };

/**
 * The list arrives in parts, from a `reset` until `synced`, and then as changes.
 */
export type ListUpdate = { reset: boolean, put: Array<Summary>, removed: Array<ConversationId>, synced: boolean, };

export type LogDiff = { stream: string, from: number, to?: number | null, };

/**
 * Its raw bytes are the file. Only the host's own command line gets the host's `key` by asking.
 */
export type LogExport = { redact?: boolean | null, key?: boolean | null, };

/**
 * The first event, from revision `from` on, after which a field of the state has a value.
 */
export type LogFind = { stream: string, field: string, value: JsonValue, from?: number | null, };

/**
 * From a cursor, or from the first byte that is kept. Fails with `not_found` if none is.
 */
export type LogOutput = { terminal: TerminalId, from?: number | null, };

/**
 * The events that pass every filter given, in batches. If a stream cannot be read, it fails at the end.
 */
export type LogReplay = { stream?: string | null, 
/**
 * The first and last revision of the stream or, with no stream, position of the log.
 */
from?: number | null, to?: number | null, 
/**
 * The first and last position.
 */
positions?: [number, number] | null, kinds?: Array<string> | null, types?: Array<string> | null, since?: string | null, until?: string | null, device?: Key | null, 
/**
 * A change's id: what it wrote, and all that followed from that in any stream.
 */
cause?: CommandId | null, 
/**
 * Ends after this many events.
 */
limit?: number | null, 
/**
 * Cuts each text in an event's data to this many characters, and marks the cut with `…`.
 */
cut?: number | null, 
/**
 * Goes on as the log grows. An empty batch says that it has caught up.
 */
follow?: boolean | null, };

export type LogReport = { events: number, streams: number, 
/**
 * The first of each stream that has one, in the order of the log. At most 100.
 */
faults: Array<Fault>, 
/**
 * Whether an export holds it.
 */
host_key: boolean, };

/**
 * `fresh` folds from the first event, and trusts no snapshot.
 */
export type LogState = { stream: string, to?: number | null, fresh?: boolean | null, };

/**
 * Up to 100 streams whose last event is before a position, or just the one named.
 */
export type LogStreams = { stream?: string | null, kind?: string | null, before?: number | null, };

/**
 * The last records, or those before one, as they stood at a revision.
 */
export type LogTranscript = { conversation: ConversationId, revision: number, before?: number | null, };

export type LogVerify = Record<symbol, never>;

/**
 * The feed of a long operation ends with its report.
 */
export type LogWork = { "type": "progress" } & Progress | { "type": "report" } & LogReport;

export type LoggedEvent = { position: number, stream: string, revision: number, time: string, 
/**
 * The id of the change that wrote it.
 */
command: CommandId | null, 
/**
 * The id of the earlier change that it follows from.
 */
origin: CommandId | null, device: Key | null, 
/**
 * It was asked for through a hub.
 */
relayed: boolean, type: string, data: JsonValue, };

/**
 * What removing a worktree would destroy or end. Paths are relative to the top of the worktree.
 */
export type Losses = { uncommitted: Paths, 
/**
 * A folder ends with a slash.
 */
ignored: Paths, 
/**
 * Submodules with commits or a stash that no remote has.
 */
unpushed: Paths, 
/**
 * It is on no branch, so its commits may be on none.
 */
detached: boolean, agent: boolean, terminal: boolean, 
/**
 * git no longer knows the folder as a worktree, so removing only takes it off the list.
 */
folder_stays: boolean, 
/**
 * Changes whenever the paths do, or `detached`, `agent` or `terminal`.
 */
version: string, };

export type MachineEnable = { host: Key, enabled: boolean, };

export type MachineInfo = { host: Key, name: string, enabled: boolean, 
/**
 * It is connected, and its heartbeat is heard.
 */
online: boolean, enrolled: string, };

export type MachineList = Record<symbol, never>;

export type MachineRevoke = { host: Key, };

export type Merged = { output: string, 
/**
 * How many commits the base branch lacked. With 0, nothing was merged.
 */
commits: number, };

export type Message = { id: MessageId, state: Delivery, 
/**
 * The whole text, while it is in the queue.
 */
text: string | null, };

export type MessageId = string;

/**
 * `meta` is Cmd, and does what it does on a Mac whatever the host is. With `alt_graph`, as for
 * AltGr and a Mac's Option, a key types its character and is no shortcut.
 */
export type Modifier = "alt" | "control" | "meta" | "shift" | "alt_graph";

export type Nested = "repository" | "moved" | "dirty" | "moved_and_dirty";

export type NewWorktree = { workspace: Workspace, 
/**
 * The end of the output of a hook, a submodule's checkout or the set-up command, if one failed.
 * The worktree is there all the same.
 */
setup_failure: string | null, };

export type PushEvent = { "type": "asked", title: string, } | { "type": "ended", outcome: Outcome, } | { "type": "test" };

/**
 * What a notice in the transcript is about.
 */
export type Notice = "stopped" | "superseded" | "failed" | "rate_limited" | "interrupted" | "context_lost" | "garbled" | "warning" | "hub_revoked" | "context_cleared" | "info";

export type Offers = { settings: Array<Setting>, commands: Array<SlashCommand>, };

export type OpenInvitation = { id: InvitationId, expires: string, scopes: Array<Scope>, 
/**
 * Null means every workspace, later ones too.
 */
workspaces: Array<WorkspaceId> | null, };

export type Operation = "merge" | "rebase" | "cherry_pick" | "revert";

/**
 * How a turn ended.
 */
export type Outcome = "completed" | "stopped" | "superseded" | "denied" | "failed" | "rate_limited" | "interrupted";

/**
 * Records with consecutive orders, oldest first, each as it stood at `revision`.
 */
export type Page = { records: Array<TranscriptRecord>, revision: number, 
/**
 * The order of the transcript's last record.
 */
last: number, };

/**
 * One of the two texts that a record may have. Only a tool call has an input.
 */
export type Part = "text" | "input";

export type Party = "device" | "host" | "hub";

export type PasskeyAdd = { flow: Key, credential: JsonValue, device: string, };

export type PasskeyChallenge = Record<symbol, never>;

export type PasskeyInfo = { id: Key, device: string, added: string, };

/**
 * Works once, for 10 minutes.
 */
export type PasskeyInvite = Record<symbol, never>;

/**
 * `url` is the hub's page with `#passkey=LINK`.
 */
export type PasskeyLink = { link: Token, url: string, expires: string, };

/**
 * Begins to add a passkey: to the account of a `link`, or to a new account with this `name`.
 */
export type PasskeyOffer = { link?: Token | null, name?: string | null, };

export type PasskeyProve = { flow: Key, credential: JsonValue, device: string, };

export type PasskeyRemove = { passkey: Key, };

/**
 * A unified diff as git prints it, cut at 2 MiB.
 */
export type Patch = { text: string, cut: boolean, 
/**
 * For an unstaged change, the version of the file that this shows.
 */
version: string | null, };

export type Paths = { 
/**
 * Up to 100, those nearest the top first.
 */
first: Array<string>, total: number, };

export type PendingAsk = { id: AskId, conversation: ConversationId, kind: AskKind, title: string, 
/**
 * The command or diff. When `cut`, only the beginning: `ask.get` has the whole.
 */
detail: string, cut: boolean, 
/**
 * Whether `detail` is a unified diff.
 */
diff: boolean, 
/**
 * Whether `detail` is a plan, in Markdown.
 */
plan: boolean, 
/**
 * A question has two: one that submits its form and one that declines it.
 */
options: Array<AskOption>, fields: Array<Field>, opened: string, };

/**
 * How far a long operation has come, in units of its own.
 */
export type Progress = { done: number, total: number, };

/**
 * Someone has just used this conversation here, so for a minute it needs no notification. With none, they have left.
 */
export type PushAttend = { conversation?: ConversationId | null, };

/**
 * What a push message decrypts to.
 */
export type PushMessage = { host: Key, host_name: string, conversation: ConversationId | null, 
/**
 * The conversation's.
 */
title: string, news: PushEvent, };

export type PushState = { 
/**
 * The host's VAPID key in base64url, to subscribe with.
 */
key: string, 
/**
 * Of this device's subscription, if the host has one.
 */
endpoint: string | null, };

export type PushStatus = Record<symbol, never>;

/**
 * Replaces this device's subscription. The keys are in base64url, and `page` is the web client's address.
 */
export type PushSubscribe = { endpoint: string, p256dh: string, auth: string, page: string, };

/**
 * Returns once the push service has taken a notification for this device.
 */
export type PushTest = Record<symbol, never>;

export type PushUnsubscribe = Record<symbol, never>;

export type QueuedMessage = { id: MessageId, state: Delivery, reason: Block | null, 
/**
 * Sent with Send now, and waiting for the running turn to give way.
 */
urgent: boolean, 
/**
 * When `cut`, only the beginning: `chat.message` has the whole.
 */
text: string, cut: boolean, attachments: Array<Attachment>, };

/**
 * Keep `flow`, and go to `url`. GitHub sends the browser back to the hub's page with `code` and `state`.
 */
export type Redirect = { flow: Key, url: string, };

export type Repository = { 
/**
 * Null while HEAD is detached.
 */
branch: string | null, 
/**
 * Null before the first commit.
 */
head: string | null, upstream: string | null, ahead: number, behind: number, 
/**
 * What git has stopped in the middle of.
 */
operation: Operation | null, staged: Array<ChangedFile>, 
/**
 * Untracked and conflicted files too.
 */
unstaged: Array<ChangedFile>, 
/**
 * Whether changes past the first 5,000 were left out.
 */
more: boolean, };

/**
 * A turn that is starting, running or waiting for an answer.
 */
export type RunningTurn = { conversation: ConversationId, title: string, state: Status, };

/**
 * What git said of something that worked.
 */
export type GitOutput = { output: string, };

export type Saved = { sha256: Key, };

export type Scope = "read" | "write" | "terminal" | "agent" | "browser" | "admin";

export type Sent = { id: MessageId, 
/**
 * As it stood on acceptance.
 */
state: Delivery, };

/**
 * A conversation begun in the agent's own command line.
 */
export type Session = { session: string, title: string, updated: string | null, 
/**
 * The conversation that already continues it.
 */
conversation: ConversationId | null, };

/**
 * The caller's own, unless it names another. Its tunnels close.
 */
export type SessionEnd = { session?: SessionId | null, };

export type SessionId = string;

export type SessionInfo = { id: SessionId, device: string, since: string, 
/**
 * Whether it is the caller's.
 */
current: boolean, };

/**
 * Something an agent lets people choose, such as its model.
 */
export type Setting = { id: string, name: string, kind: SettingKind, choices: Array<Choice>, };

export type SettingKind = "model" | "mode" | "other";

export type ShellAudit = { after: number, };

/**
 * The next piece of an `export`, or with none the first piece of a new one.
 */
export type ShellExport = { export?: Key | null, };

export type ShellRecover = Record<symbol, never>;

export type SignIn = { token: Token, expires: string, };

/**
 * An attempt to sign in one agent on one machine.
 */
export type SignInAttempt = { state: SignInState, 
/**
 * The terminal that shows the agent's own sign-in, for `terminal.attach`.
 */
terminal: TerminalId | null, link: SignInLink | null, 
/**
 * Why it failed.
 */
detail: string | null, };

/**
 * Ends the attempt. `signed_in` says that it worked, for a program that goes on running afterwards.
 */
export type SignInEnd = { workspace: WorkspaceId, agent: string, signed_in: boolean, };

export type SignInLink = { url: string, 
/**
 * The agent's instructions, with the device code if there is one.
 */
message: string, };

export type SignInMethod = "passkey" | "github" | "email" | "approval";

/**
 * Starts the agent, to ask how it can sign in.
 */
export type SignInMethods = { workspace: WorkspaceId, agent: string, };

export type SignInOption = { id: string, 
/**
 * In the agent's words. Null for its usual sign-in command, which `description` then holds.
 */
name: string | null, description: string, };

export type SignInPrompt = { id: string, 
/**
 * Who gets the credentials.
 */
origin: string, 
/**
 * The server's name for what they open.
 */
realm: string, proxy: boolean, 
/**
 * The last credentials were not accepted.
 */
refused: boolean, };

/**
 * Signs the agent in on the workspace's machine. Afterwards, the messages that waited for that run.
 */
export type SignInStart = { workspace: WorkspaceId, agent: string, method: string, size: Size, };

export type SignInState = "running" | "done" | "failed";

/**
 * Null while there is no attempt.
 */
export type SignInWatch = { workspace: WorkspaceId, agent: string, };

/**
 * In characters.
 */
export type Size = { cols: number, rows: number, };

/**
 * A prompt that begins with `/name`.
 */
export type SlashCommand = { name: string, description: string, hint: string, };

/**
 * A slice of one of a record's texts.
 */
export type Slice = { text: string, 
/**
 * Of the whole text.
 */
length: number, };

/**
 * A field that is there at only one of the two revisions is null at the other.
 */
export type StateChange = { 
/**
 * Such as `queue.0.blocked`.
 */
field: string, before: JsonValue, after: JsonValue, };

/**
 * What a conversation is doing or, at rest, how its last work ended.
 */
export type Status = "idle" | "starting" | "running" | "asking" | "stopped" | "failed" | "rate_limited" | "interrupted";

/**
 * One entry of an agent's plan.
 */
export type Step = { text: string, status: StepStatus, };

export type StepStatus = "pending" | "running" | "completed";

export type StreamInfo = { stream: string, kind: string, 
/**
 * Such as a conversation's title or a transfer's path. It may be empty.
 */
caption: string, 
/**
 * The first revision that has not been erased.
 */
first: number, revision: number, 
/**
 * Of its last event.
 */
position: number, 
/**
 * Null if its last event cannot be read.
 */
time: string | null, 
/**
 * Why its state cannot be worked out.
 */
fault: string | null, };

/**
 * Streams, the most recently written first.
 */
export type StreamPage = { 
/**
 * Of the log's last event.
 */
position: number, streams: Array<StreamInfo>, 
/**
 * The `before` of the next page.
 */
next: number | null, };

/**
 * The shape of `state` is for reading, and may change between versions.
 */
export type StreamState = { stream: string, revision: number, state: JsonValue, };

/**
 * One row of the list of conversations.
 */
export type Summary = { id: ConversationId, workspace: WorkspaceId, agent: string, 
/**
 * Empty until the first prompt.
 */
title: string, state: Status, queued: number, blocked: number, unread: boolean, archived: boolean, 
/**
 * When a message last came, or work last ended or stopped to ask.
 */
active: string, 
/**
 * The conversation whose agent started this one.
 */
parent: ConversationId | null, };

export type Terminal = { id: TerminalId, workspace: WorkspaceId, 
/**
 * The command line, or nothing for the login shell.
 */
title: string, state: TerminalState, 
/**
 * The exit code, if it has ended and its end was seen.
 */
code: number | null, opened: string, };

/**
 * Output from the cursor `after`, or else from the current screen. Takes `TerminalInput`.
 */
export type TerminalAttach = { terminal: TerminalId, after?: number | null, 
/**
 * The same on each reconnect, so that the host can say which keystrokes it got.
 */
writer: string, size?: Size | null, };

/**
 * Ends its processes and removes its output.
 */
export type TerminalClose = { terminal: TerminalId, };

/**
 * Between these, bytes from the host are output, and each moves the cursor by one.
 */
export type TerminalEvent = { "type": "attached", typed: number | null, } | { "type": "typed", typed: number, } | { "type": "screen", size: Size, screen: string, cursor: number, } | { "type": "resized", size: Size, } | { "type": "ended", code: number | null, };

export type TerminalId = string;

/**
 * Between these, bytes from the controller are keystrokes.
 */
export type TerminalInput = { "type": "resize", size: Size, };

/**
 * Every terminal that has not been closed, oldest first, and again after each change.
 */
export type TerminalList = Record<symbol, never>;

/**
 * Runs a command, or else the login shell. The terminal's id is the change's.
 */
export type TerminalOpen = { workspace: WorkspaceId, command?: Array<string> | null, size: Size, };

export type TerminalState = "running" | "ended";

/**
 * Good for one `tunnel?ticket=TICKET`.
 */
export type Ticket = { ticket: Token, expires: string, };

export type TicketCreate = { host: Key, };

/**
 * A secret, and the id of the stream that holds its digest. In text, `ID.SECRET`.
 */
export type Token = string;

export type ToolKind = "read" | "edit" | "delete" | "move" | "search" | "execute" | "think" | "fetch" | "other";

export type ToolStatus = "pending" | "running" | "completed" | "failed" | "cancelled";

/**
 * A revision of one conversation's transcript.
 */
export type TranscriptCursor = { conversation: ConversationId, revision: number, };

/**
 * A title that was made from the record is replaced by one from the first prompt that remains.
 */
export type TranscriptDelete = { conversation: ConversationId, order: number, };

/**
 * The last deletion of a record after each of up to 1,000 cursors, and then each new one in any conversation.
 * A copy of a transcript from before such a revision holds deleted text.
 */
export type TranscriptDeletions = { after: Array<TranscriptCursor>, };

export type TranscriptEvent = { "type": "updates", after: number, revision: number, updates: Array<Update>, live: boolean, } | { "type": "reset" };

/**
 * The transcript as Markdown, in pieces.
 */
export type TranscriptExport = { conversation: ConversationId, };

/**
 * The last records, those just `before` an order, or those just `after` one.
 */
export type TranscriptPage = { conversation: ConversationId, before?: number | null, after?: number | null, limit?: number | null, 
/**
 * Reads the transcript as it stood then, rather than now.
 */
revision?: number | null, };

export type TranscriptRecord = { 
/**
 * Never changes. A user record's id is its message's.
 */
id: string, 
/**
 * Its fixed place, by which updates and methods name it. Orders run from 1 without gaps.
 */
order: number, 
/**
 * The conversation's revision when the record last changed.
 */
revision: number, 
/**
 * The order of the user record that began its turn, or 0 before the first.
 */
turn: number, time: string, text: string, length: number, 
/**
 * The agent's id for the message that it belongs to, if the agent gave one.
 */
agent_message?: string, } & ({ "kind": "user", message: MessageId, attachments: Array<Attachment>, mentions: Array<string>, } | { "kind": "agent" } | { "kind": "thought" } | { "kind": "tool", title: string, tool: ToolKind, status: ToolStatus, input: string, input_length: number, diff: boolean, } | { "kind": "plan", steps: Array<Step>, } | { "kind": "answer", title: string, verdict: Verdict, } | { "kind": "notice", reason: Notice, } | { "kind": "file", attachment: Attachment, } | { "kind": "deleted" });

/**
 * Up to 100 records that hold the query, in any case, from the latest conversation on.
 */
export type TranscriptSearch = { query: string, };

/**
 * Up to 512 KiB of a record's text as it stood at `revision`.
 */
export type TranscriptText = { conversation: ConversationId, order: number, revision: number, part: Part, offset: number, };

/**
 * Everything after a cursor. The first reply comes at once, even if it holds no updates.
 */
export type TranscriptWatch = { conversation: ConversationId, after: number, };

export type TransferCancel = { transfer: TransferId, };

/**
 * To resume, give the `offset` and the `version` from the first time. Closing the channel cancels it.
 */
export type TransferDownload = { workspace: WorkspaceId, path: string, offset?: number | null, version?: string | null, };

export type TransferId = string;

/**
 * Begins an upload, or finds the open one with the same parameters.
 */
export type TransferUpload = { workspace: WorkspaceId, path: string, size: number, 
/**
 * Anything that tells this file from others and from its own later versions, such as its name and time.
 */
source: string, overwrite?: boolean | null, 
/**
 * The permission bits, if the file is new. One that is overwritten keeps its own.
 */
mode?: number | null, };

/**
 * Takes an upload's bytes and then an `UploadInput`. It ends any earlier write of the same upload.
 */
export type TransferWrite = { transfer: TransferId, };

/**
 * The invitation in a paired device's hello, if it offers something that the device has not gained.
 */
export type UnusedInvitation = { grant: Grant, 
/**
 * If so, `replace_grant` takes it. If not, it is used, expired or withdrawn.
 */
open: boolean, };

export type Update = { "type": "put", record: TranscriptRecord, } | { "type": "append", order: number, follows: number, revision: number, offset: number, text: string, length: number, } | { "type": "delete", order: number, revision: number, };

/**
 * An upload that has begun and not ended.
 */
export type Upload = { id: TransferId, workspace: WorkspaceId, path: string, size: number, 
/**
 * How much the host has stored.
 */
offset: number, };

export type UploadEvent = { "type": "stored", offset: number, } | { "type": "done" };

/**
 * Before this, bytes from the controller are the file from the first offset on.
 */
export type UploadInput = { "type": "finish", sha256: Key, };

/**
 * How full the agent's context is, in tokens, and what the conversation has cost.
 */
export type Usage = { used: number, size: number, cost: Cost | null, };

/**
 * What became of an ask.
 */
export type Verdict = "allowed" | "denied" | "edited" | "answered" | "declined" | "cancelled";

/**
 * Comes every 25 seconds, ahead of the welcome, while a request for access has no answer.
 */
export type Waiting = { 
/**
 * The machine's name.
 */
waiting: string, };

export type WatchEvent = { "type": "watching" } | { "type": "frame", tab: number, width: number, height: number, size: number, };

export type WatchInput = { "type": "seen" };

/**
 * The host's answer to a hello.
 */
export type Welcome = { device: Key, grant: Grant, 
/**
 * The name that the host was enrolled under, or else its machine's.
 */
host: string, version: string, 
/**
 * Changes when the log is replaced, which voids every cursor and cached record.
 */
epoch: string, 
/**
 * The methods that this host has.
 */
capabilities: Array<string>, 
/**
 * When this device was paired. It changes only if the device is revoked and paired again.
 */
paired?: string | null, unused_invitation?: UnusedInvitation | null, };

export type Workspace = { id: WorkspaceId, 
/**
 * The SSH connection behind which the folder is, unless it is on the host.
 */
connection: string | null, path: string, name: string, worktree: Worktree | null, };

/**
 * The path is absolute, or begins with `~`.
 */
export type WorkspaceAdd = { path: string, connection?: string | null, };

/**
 * Up to 50 files whose paths hold the query, relative to the workspace.
 */
export type WorkspaceFind = { workspace: WorkspaceId, query: string, };

export type WorkspaceId = string;

/**
 * Fails while it has worktrees.
 */
export type WorkspaceRemove = { workspace: WorkspaceId, };

/**
 * Those that the device's grant reaches.
 */
export type WorkspaceWatch = Record<symbol, never>;

/**
 * A workspace that is a git worktree of another, whose grants reach it too.
 */
export type Worktree = { parent: WorkspaceId, branch: string, 
/**
 * The branch that it began from, and is merged into.
 */
base: string, };

/**
 * A new branch from the current one, in a new workspace. Returns after the set-up command.
 */
export type WorktreeCreate = { workspace: WorkspaceId, branch: string, };

/**
 * What removing it would destroy or end. Fails if it cannot be removed at all.
 */
export type WorktreeLosses = { workspace: WorkspaceId, };

/**
 * Merges its commits into the base branch, in its parent. A conflict fails, and leaves the parent as it was.
 */
export type WorktreeMerge = { workspace: WorkspaceId, 
/**
 * Fails with `changed` unless the worktree is on this branch. The default is the one that it was made with.
 */
branch?: string | null, };

/**
 * Any loss needs `force`. Its branch stays, unless it has been merged into its base.
 */
export type WorktreeRemove = { workspace: WorkspaceId, force?: boolean | null, 
/**
 * From `worktree.losses`. Fails with `changed` if other things would be lost by now.
 */
version?: string | null, };
