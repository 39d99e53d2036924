// Generated from src/protocol by `UPDATE=1 cargo test --lib typescript`. Do not edit.

export interface ChangeMethods {
  "host.stop": { scope: "admin", params: HostStop, output: null },
  "invitation.create": { scope: "admin", params: InvitationCreate, output: Invitation },
  "invitation.revoke": { scope: "admin", params: InvitationRevoke, output: null },
  "device.grant": { scope: "admin", params: DeviceGrant, output: null },
  "device.revoke": { scope: "admin", params: DeviceRevoke, output: null },
  "device.approve": { scope: "admin", params: DeviceApprove, output: null },
  "device.deny": { scope: "admin", params: DeviceDeny, output: null },
  "phone.set_up": { scope: "admin", params: PhoneSetUp, output: PhoneInvitation },
  "phone.off": { scope: "admin", params: PhoneOff, output: PhoneState },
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
  "chat.postpone": { scope: "agent", params: ChatPostpone, output: Sent },
  "chat.edit": { scope: "agent", params: ChatEdit, output: null },
  "chat.unqueue": { scope: "agent", params: ChatUnqueue, output: null },
  "chat.withdraw": { scope: "agent", params: ChatWithdraw, output: Delivery },
  "chat.send_now": { scope: "agent", params: ChatSendNow, output: null },
  "chat.resume": { scope: "agent", params: ChatResume, output: null },
  "chat.continue": { scope: "agent", params: ChatContinue, output: Sent },
  "chat.start_afresh": { scope: "agent", params: ChatStartAfresh, output: null },
  "chat.cancel": { scope: "agent", params: ChatCancel, output: null },
  "chat.rename": { scope: "agent", params: ChatRename, output: null },
  "chat.archive": { scope: "agent", params: ChatArchive, output: null },
  "chat.see": { scope: "read", params: ChatSee, output: null },
  "chat.delete": { scope: "agent", params: ChatDelete, output: null },
  "chat.delegate": { scope: "agent", params: ChatDelegate, output: null },
  "chat.fork": { scope: "agent", params: ChatFork, output: Forked },
  "chat.import": { scope: "agent", params: ChatImport, output: Imported },
  "schedule.add": { scope: "agent", params: ScheduleAdd, output: ScheduleInfo },
  "schedule.pause": { scope: "agent", params: SchedulePause, output: ScheduleInfo },
  "schedule.resume": { scope: "agent", params: ScheduleResume, output: ScheduleInfo },
  "schedule.remove": { scope: "agent", params: ScheduleRemove, output: null },
  "schedule.run": { scope: "agent", params: ScheduleRun, output: Created },
  "attachment.put": { scope: "agent", params: AttachmentPut, output: Attachment },
  "attachment.discard": { scope: "agent", params: AttachmentDiscard, output: null },
  "ask.answer": { scope: "agent", params: AskAnswer, output: null },
  "transcript.delete": { scope: "agent", params: TranscriptDelete, output: null },
  "turn.revert_hunk": { scope: "write", params: TurnRevertHunk, output: null },
  "turn.undo": { scope: "write", params: TurnUndo, output: Undone },
  "terminal.open": { scope: "terminal", params: TerminalOpen, output: Terminal },
  "terminal.close": { scope: "terminal", params: TerminalClose, output: null },
  "port.preview": { scope: "browser", params: PortPreview, output: number },
  "file.save": { scope: "write", params: FileSave, output: Saved },
  "file.create": { scope: "write", params: FileCreate, output: null },
  "file.rename": { scope: "write", params: FileRename, output: null },
  "file.delete": { scope: "write", params: FileDelete, output: null },
  "transfer.upload": { scope: "write", params: TransferUpload, output: Upload },
  "transfer.cancel": { scope: "write", params: TransferCancel, output: null },
  "git.stage": { scope: "write", params: GitStage, output: null },
  "git.unstage": { scope: "write", params: GitUnstage, output: null },
  "git.discard": { scope: "write", params: GitDiscard, output: null },
  "git.hunk": { scope: "write", params: GitHunk, output: null },
  "git.commit": { scope: "write", params: GitCommit, output: GitOutput },
  "git.switch": { scope: "write", params: GitSwitch, output: GitOutput },
  "git.push": { scope: "write", params: GitPush, output: Pushed },
  "git.pull": { scope: "write", params: GitPull, output: GitOutput },
  "git.abort": { scope: "write", params: GitAbort, output: GitOutput },
  "worktree.create": { scope: "write", params: WorktreeCreate, output: NewWorktree },
  "worktree.merge": { scope: "write", params: WorktreeMerge, output: Merged },
  "worktree.remove": { scope: "write", params: WorktreeRemove, output: GitOutput },
  "pr.create": { scope: "write", params: PrCreate, output: NewPullRequest },
  "pr.send": { scope: "agent", params: PrSend, output: Sent },
  "browser.take": { scope: "browser", params: BrowserTake, output: null },
  "browser.release": { scope: "browser", params: BrowserRelease, output: null },
  "browser.forget": { scope: "browser", params: BrowserForget, output: null },
  "actor.step": { scope: "admin", params: ActorStep, output: Handling },
  "actor.resume": { scope: "admin", params: ActorResume, output: null },
}

export interface DuplexMethods {
  "terminal.attach": { scope: "terminal", params: TerminalAttach, output: TerminalEvent },
  "command.run": { scope: "terminal", params: CommandRun, output: CommandEvent },
  "port.connect": { scope: "terminal", params: PortConnect, output: PortMessage },
  "spool.write": { scope: null, params: SpoolWrite, output: UploadEvent },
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
  "phone.watch": { scope: "admin", params: PhoneWatch, output: PhoneState },
  "hub.watch": { scope: null, params: HubWatch, output: HubStatus | null },
  "workspace.watch": { scope: null, params: WorkspaceWatch, output: Array<Workspace> },
  "sign_in.watch": { scope: "terminal", params: SignInWatch, output: SignInAttempt | null },
  "chat.list": { scope: "read", params: ChatList, output: ListUpdate },
  "chat.watch": { scope: "read", params: ChatWatch, output: ChatState },
  "schedule.watch": { scope: "read", params: ScheduleWatch, output: Array<ScheduleInfo> },
  "ask.watch": { scope: "read", params: AskWatch, output: Array<PendingAsk> },
  "transcript.watch": { scope: "read", params: TranscriptWatch, output: TranscriptEvent },
  "transcript.deletions": { scope: "read", params: TranscriptDeletions, output: TranscriptCursor },
  "transcript.search": { scope: "read", params: TranscriptSearch, output: Hit },
  "transcript.index": { scope: "read", params: TranscriptIndex, output: number },
  "transcript.export": { scope: "read", params: TranscriptExport, output: string },
  "turn.patch": { scope: "read", params: TurnPatch, output: Data },
  "terminal.list": { scope: "terminal", params: TerminalList, output: Array<Terminal> },
  "port.forward": { scope: "terminal", params: PortForward, output: null },
  "browser.status": { scope: "browser", params: BrowserStatus, output: BrowserState },
  "log.replay": { scope: "admin", params: LogReplay, output: Array<LoggedEvent> },
  "log.verify": { scope: "admin", params: LogVerify, output: LogWork },
  "log.compact": { scope: "admin", params: LogCompact, output: Compaction },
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
  "agent.offers": { scope: "agent", params: AgentOffers, output: LastOffers },
  "sign_in.methods": { scope: "terminal", params: SignInMethods, output: Array<SignInOption> },
  "chat.offers": { scope: "read", params: ChatOffers, output: Offers },
  "chat.message": { scope: "read", params: ChatMessage, output: Message },
  "chat.first_unread": { scope: "read", params: ChatFirstUnread, output: number | null },
  "chat.digest": { scope: "read", params: ChatDigest, output: Array<ConversationDigest> },
  "chat.sessions": { scope: "agent", params: ChatSessions, output: Array<Session> },
  "schedule.preview": { scope: null, params: SchedulePreview, output: Array<string> },
  "attachment.get": { scope: "read", params: AttachmentGet, output: AttachedFile },
  "ask.get": { scope: "read", params: AskGet, output: PendingAsk },
  "transcript.page": { scope: "read", params: TranscriptPage, output: Page },
  "transcript.edits": { scope: "read", params: TranscriptEdits, output: Array<EditedFile> },
  "transcript.text": { scope: "read", params: TranscriptText, output: Slice },
  "turn.list": { scope: "read", params: TurnList, output: TurnPage },
  "turn.files": { scope: "read", params: TurnFileList, output: TurnFiles },
  "turn.diff": { scope: "read", params: TurnDiff, output: Patch },
  "turn.origin": { scope: "read", params: TurnOrigin, output: TurnInfo | null },
  "turn.undo_preview": { scope: "read", params: TurnUndoPreview, output: UndoPreview },
  "turn.undo_diff": { scope: "read", params: TurnUndoDiff, output: Patch },
  "port.list": { scope: "browser", params: PortList, output: Array<ListeningPort> },
  "file.list": { scope: "read", params: FileList, output: FolderPage },
  "file.stat": { scope: "read", params: FileStat, output: FileEntry },
  "file.read": { scope: "read", params: FileRead, output: FileContent },
  "git.status": { scope: "read", params: GitStatus, output: Repository | null },
  "git.files": { scope: "read", params: GitFiles, output: ChangedFiles },
  "git.diff": { scope: "read", params: GitDiff, output: Patch },
  "git.log": { scope: "read", params: GitLog, output: Array<Commit> },
  "git.branches": { scope: "read", params: GitBranches, output: Array<Branch> },
  "worktree.losses": { scope: "write", params: WorktreeLosses, output: Losses },
  "pr.status": { scope: "read", params: PrStatus, output: PullRequestStatus },
  "pr.comments": { scope: "read", params: PrComments, output: PullRequestComments },
  "pr.draft": { scope: "write", params: PrDraft, output: PullRequestDraft },
  "browser.fields": { scope: "browser", params: BrowserFields, output: Array<Area> },
  "log.streams": { scope: "admin", params: LogStreams, output: StreamPage },
  "log.state": { scope: "admin", params: LogState, output: StreamState },
  "log.diff": { scope: "admin", params: LogDiff, output: Array<StateChange> },
  "log.find": { scope: "admin", params: LogFind, output: LoggedEvent | null },
  "log.transcript": { scope: "admin", params: LogTranscript, output: Page },
  "log.output": { scope: "admin", params: LogOutput, output: StoredOutput },
  "actor.list": { scope: "admin", params: ActorList, output: Array<ActorInfo> },
}

/**
 * A device that has asked for access.
 */
export type AccessRequest = { id: Key, name: string, 
/**
 * The device shows the same words, unless someone is intercepting the connection.
 */
fingerprint: string, };

export type AccountId = string;

export type AccountInfo = { id: AccountId, name: string, method: SignInMethod, sessions: Array<SessionInfo>, passkeys: Array<PasskeyInfo>, };

export type AccountShow = Record<symbol, never>;

export type ActorInfo = { actor: string, kind: string, 
/**
 * A label such as a conversation's title or a tunnel's device. It may be empty.
 */
caption: string, 
/**
 * The actor that started this one. The parent may no longer be in memory.
 */
parent: string | null, revision: number, 
/**
 * The number of waiting messages, not counting the one being handled.
 */
depth: number, capacity: number, high_water: number, handled: number, 
/**
 * The number of commands that the actor's state machine rejected.
 */
rejected: number, 
/**
 * The number of messages that were lost because the mailbox was full or the actor failed on them.
 */
dead_letters: number, restarts: number, 
/**
 * This and `ran_us` are totals over all handled messages. Subtract two readings to get a recent
 * mean.
 */
waited_us: number, ran_us: number, paused: boolean, 
/**
 * False for the actors that the inspector itself needs.
 */
pausable: boolean, 
/**
 * Whether the actor has been handling one message for 5 seconds.
 */
stuck: boolean, 
/**
 * Whether the mailbox is three quarters full.
 */
saturated: boolean, 
/**
 * The message being handled.
 */
in_hand: MailboxMessage | null, 
/**
 * The waiting messages, next first. This and `recent` are filled only for an actor requested by
 * name.
 */
queued: Array<MailboxMessage>, 
/**
 * The last 32 handled messages, oldest first.
 */
recent: Array<Handling>, 
/**
 * The actor's state in memory. Set only for an actor requested by name.
 */
state: JsonValue | null, };

/**
 * Lists the actors in memory. Naming an actor that is not in memory loads it.
 */
export type ActorList = { actor?: string | null, };

/**
 * Replies once. The actor takes no new message until this feed or its tunnel closes, or it is resumed.
 */
export type ActorPause = { actor: string, };

/**
 * Ends the pause, whichever controller began it.
 */
export type ActorResume = { actor: string, };

/**
 * Lets a paused actor handle its next message, and returns the outcome.
 */
export type ActorStep = { actor: string, };

/**
 * Sends `actor.list` twice a second. The list is empty while a named actor is not in memory.
 */
export type ActorWatch = { actor?: string | null, };

export type Agent = { name: string, title: string, available: boolean, 
/**
 * The path at which the agent's program was found.
 */
path: string | null, 
/**
 * The command that installs a built-in agent.
 */
install: string | null, };

/**
 * Lists the agents on the host, or on the machine of `workspace`.
 */
export type AgentList = { workspace?: WorkspaceId | null, };

/**
 * What the agent offered in a recent conversation, and what was last chosen in the workspace. It starts no agent.
 */
export type AgentOffers = { workspace: WorkspaceId, agent: string, };

export type AgentProcess = "off" | "starting" | "ready";

/**
 * How much of one of the limits of the agent's plan is used.
 */
export type Allowance = { 
/**
 * The agent's name for the limit, such as `five_hour` or `seven_day`.
 */
window: string, percent: number, resets: string | null, };

export type Approval = { name: string, 
/**
 * The key of the host that wants to enroll. Null if a command line wants to sign in.
 */
host: Key | null, };

export type ApprovalAnswer = { code: string, approve: boolean, };

/**
 * Asks to enroll `host`. Without `host`, asks to sign in a command line.
 */
export type ApprovalBegin = { name: string, host?: Key | null, };

/**
 * Waits up to 20 seconds for the answer, and returns null if there is none yet.
 */
export type ApprovalClaim = { flow: Secret, };

/**
 * `url` is the hub's page with `#approve=CODE`.
 */
export type ApprovalCode = { flow: Secret, code: string, url: string, expires: string, };

export type ApprovalShow = { code: string, };

export type Approved = { token: Token, 
/**
 * The account's name.
 */
account: string, };

/**
 * A rectangle, in page pixels.
 */
export type Area = { x: number, y: number, width: number, height: number, };

/**
 * Answers an ask. A `note` or an `edit` reaches the agent as a message, whose id is the id of this
 * change. An `edit` always rejects the ask.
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
 * Lists all open asks, or those of one conversation, oldest first. Sends the list again after each
 * change.
 */
export type AskWatch = { conversation?: ConversationId | null, };

export type AttachedFile = { attachment: Attachment, data: Data, };

export type Attachment = { id: AttachmentId, name: string, mime: string, size: number, };

/**
 * Removes an attachment that has not been sent, and whatever has arrived of `spooled`.
 */
export type AttachmentDiscard = { conversation: ConversationId, attachment: AttachmentId, spooled?: Spooled | null, };

export type AttachmentGet = { conversation: ConversationId, attachment: AttachmentId, };

export type AttachmentId = string;

/**
 * Stores an attachment, whose id is the id of this change. It expires unless a message is sent with it.
 */
export type AttachmentPut = { conversation: ConversationId, name: string, mime: string, 
/**
 * The content. Give either this or `spooled`, which can resume.
 */
data?: Data | null, spooled?: Spooled | null, };

export type AuditEntry = { position: number, time: string, account: AccountId, } & ({ "type": "account_created", method: SignInMethod, name: string, } | { "type": "account_renamed", name: string, } | { "type": "signed_in", session: SessionId, device: string, method: SignInMethod, } | { "type": "signed_out", session: SessionId, } | { "type": "passkey_link_made", session: SessionId | null, } | { "type": "passkey_added", device: string, } | { "type": "passkey_removed" } | { "type": "enrolled", host: Key, name: string, } | { "type": "enabled", host: Key, } | { "type": "disabled", host: Key, } | { "type": "revoked", host: Key, } | { "type": "tunnel_opened", tunnel: string, host: Key, session: SessionId, } | { "type": "tunnel_closed", tunnel: string, host: Key, by: Party, code: string, reason: string, });

export type AuditPage = { entries: Array<AuditEntry>, 
/**
 * Pass this as `after` to get the next page.
 */
next: number | null, };

/**
 * Why a queued message waits for a person.
 */
export type Block = "stopped" | "failed" | "rate_limited" | "interrupted" | "revoked" | "restored" | "signed_out";

export type Branch = { name: string, current: boolean, 
/**
 * Whether this is a remote branch. Switching to one creates a local branch that tracks it.
 */
remote: boolean, };

export type BrowserDownload = { id: string, name: string, state: DownloadState, };

/**
 * Accepts `BrowserInput` from the holder, and fails with `not_holder` when the hold ends.
 */
export type BrowserDrive = { workspace: WorkspaceId, };

/**
 * Tells the holder where the current tab shows text fields, so that a tap on one can raise a keyboard.
 */
export type BrowserFields = { workspace: WorkspaceId, };

/**
 * Agents must ask again before they visit this site.
 */
export type BrowserForget = { workspace: WorkspaceId, site: string, };

/**
 * Input from the holder. Coordinates are in page pixels. `key` and `code` are as in a DOM keyboard event.
 */
export type BrowserInput = { "type": "move", x: number, y: number, modifiers?: Array<Modifier> | null, } | { "type": "down", x: number, y: number, button?: Button | null, clicks?: number | null, modifiers?: Array<Modifier> | null, } | { "type": "up", x: number, y: number, button?: Button | null, clicks?: number | null, modifiers?: Array<Modifier> | null, } | { "type": "wheel", x: number, y: number, dx: number, dy: number, } | { "type": "key_down", key: string, code?: string | null, modifiers?: Array<Modifier> | null, } | { "type": "key_up", key: string, code?: string | null, modifiers?: Array<Modifier> | null, } | { "type": "text", text: string, } | { "type": "open", url: string, new_tab?: boolean | null, } | { "type": "back" } | { "type": "forward" } | { "type": "reload" } | { "type": "tab", tab: number, } | { "type": "close_tab", tab: number, } | { "type": "dialog", accept: boolean, text?: string | null, } | { "type": "sign_in", id: string, username: string, password: string, } | { "type": "dismiss", id: string, } | { "type": "resize", width: number, height: number, };

export type BrowserPhase = "off" | "starting" | "running";

export type BrowserProblem = { id: string, failure: Failure, };

/**
 * Ends the hold. With `done`, also answers the agent's request for help.
 */
export type BrowserRelease = { workspace: WorkspaceId, done?: boolean | null, };

export type BrowserState = { phase: BrowserPhase, holder: Holder | null, 
/**
 * One entry for each conversation that has tabs or is waiting, and one for tabs without a
 * conversation.
 */
desks: Array<Desk>, 
/**
 * The sites that agents in this workspace visit without asking.
 */
sites: Array<string>, };

/**
 * Reports what is open in a workspace's browser and who controls it, and again after each change.
 */
export type BrowserStatus = { workspace: WorkspaceId, };

export type BrowserTab = { id: number, url: string, title: string, loading: boolean, };

/**
 * Takes control of the browser. This tunnel must be watching the same tabs, and the hold ends with that
 * watch. The hold's id is the id of this change.
 */
export type BrowserTake = { workspace: WorkspaceId, conversation?: ConversationId | null, 
/**
 * The hold that this controller had on a tunnel that it lost. The new hold replaces it.
 */
resume?: HoldId | null, };

/**
 * Answers a file chooser for the holder. Accepts the bytes of the files, one file after another.
 */
export type BrowserUpload = { workspace: WorkspaceId, chooser: string, files: Array<ChosenFile>, 
/**
 * Takes those bytes from these pieces in the spool instead, so that sending them can resume.
 */
spooled?: Array<Spooled> | null, };

export type BrowserUploadEvent = { "type": "done" };

/**
 * Sends frames of a conversation's current tab. Without `conversation`, shows the tabs that have no
 * conversation. Accepts `WatchInput`.
 */
export type BrowserWatch = { workspace: WorkspaceId, conversation?: ConversationId | null, };

export type Button = "left" | "middle" | "right";

/**
 * A WebAuthn ceremony. `options` is the `publicKey` argument of `navigator.credentials`, in JSON form.
 */
export type Ceremony = { flow: Secret, options: JsonValue, };

export type ChangedFile = { path: string, change: FileChange, 
/**
 * The former path of a renamed file. Pass both paths to stage, unstage or diff it.
 */
from: string | null, 
/**
 * Changes whenever the file or its staged copy changes. Set only for the unstaged files of
 * `git.status`, and in `git.files` against the base branch, where it ignores the staged copy.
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
 * Queues a message that continues a `rate_limited` conversation and then unblocks its queue. The message's
 * id is the id of this change.
 */
export type ChatContinue = { conversation: ConversationId, 
/**
 * `reset` for when the limit resets, or a time as in `chat.send`.
 */
at: string, text?: string | null, };

/**
 * Lets the agent start conversations of its own, from its next turn. Disabling takes effect before the
 * reply.
 */
export type ChatDelegate = { conversation: ConversationId, enabled: boolean, };

export type ChatDelete = { conversation: ConversationId, };

/**
 * Lists the conversations that have unread work or an open ask from after a time, latest first.
 */
export type ChatDigest = { since: string, };

/**
 * Edits a queued message. It keeps the mentions that are still in the text as `@path`, and gains
 * `mentions`.
 */
export type ChatEdit = { conversation: ConversationId, message: MessageId, text: string, mentions?: Array<string> | null, };

/**
 * Returns the order of the first record that no device has shown, as the list has it now.
 */
export type ChatFirstUnread = { conversation: ConversationId, };

/**
 * Creates a conversation with the history up to the end of a turn. Its id is the id of this change.
 */
export type ChatFork = { conversation: ConversationId, turn: number, 
/**
 * Leave that turn out too.
 */
before?: boolean | null, agent?: string | null, 
/**
 * The branch of a new worktree, which gets the files as they were then. This needs the `write` scope.
 */
worktree?: string | null, 
/**
 * The fork's first message. Its attachments are ones that were sent in the source.
 */
text?: string | null, attachments?: Array<AttachmentId> | null, mentions?: Array<string> | null, };

export type ChatImport = { workspace: WorkspaceId, agent: string, session: string, };

/**
 * Sends what has changed `after` the cursor of an earlier update, or else the whole list.
 */
export type ChatList = { after?: string | null, };

/**
 * Returns the delivery state of a message.
 */
export type ChatMessage = { conversation: ConversationId, message: MessageId, };

/**
 * Creates a conversation, whose id is the id of this change. With `model` or `mode`, it starts the agent,
 * and fails unless the agent takes them. `choices` maps settings to values, and is remembered like `chat.choose`.
 */
export type ChatNew = { workspace: WorkspaceId, agent: string, model?: string | null, mode?: string | null, choices?: { [key in string]: string } | null, };

export type ChatOffers = { conversation: ConversationId, };

/**
 * Gives a queued message a time, or another time. `at` is as in `chat.send`.
 */
export type ChatPostpone = { conversation: ConversationId, message: MessageId, at: string, };

export type ChatRename = { conversation: ConversationId, title: string, };

/**
 * Unblocks the queue, except for the messages of revoked devices.
 */
export type ChatResume = { conversation: ConversationId, };

/**
 * Marks the records up to `through` as read on every device, by default all of them. Reading the last
 * one clears `unread`.
 */
export type ChatSee = { conversation: ConversationId, through?: number | null, };

/**
 * Sends a message, whose id is the id of this change. `now` also does `chat.send_now`, atomically.
 */
export type ChatSend = { conversation: ConversationId, text: string, attachments?: Array<AttachmentId> | null, mentions?: Array<string> | null, now?: boolean | null, 
/**
 * Keeps the message in the queue until a time: RFC 3339, or a delay such as `+1h30m`.
 */
at?: string | null, };

/**
 * Steers the running turn if the agent supports that, and otherwise ends the turn after its tool call.
 * With `stop`, ends the turn at once.
 */
export type ChatSendNow = { conversation: ConversationId, message: MessageId, stop?: boolean | null, };

export type ChatSessions = { workspace: WorkspaceId, agent: string, };

/**
 * Abandons a session that the agent could not resume. The queue runs in a new session, which gets a
 * recap.
 */
export type ChatStartAfresh = { conversation: ConversationId, };

/**
 * The state of a conversation, without its transcript and its asks.
 */
export type ChatState = { revision: number, process: AgentProcess, 
/**
 * The message whose turn is running.
 */
running: MessageId | null, 
/**
 * Whether the running turn has been told to stop.
 */
stopping: boolean, 
/**
 * How the last turn ended. Null while a turn runs.
 */
outcome: Outcome | null, 
/**
 * The reason for the last failure, in the agent's words.
 */
detail: string | null, 
/**
 * Whether the last failure happened because the agent is not signed in.
 */
needs_sign_in: boolean, 
/**
 * The agent could not resume its session. `chat.resume` retries, and `chat.start_afresh` abandons
 * it.
 */
resume_failed: boolean, 
/**
 * When the usage limit resets, if the state is `rate_limited` and the agent reported a time.
 */
limit_resets: string | null, 
/**
 * Whether the host will continue by itself after a usage limit.
 */
continuing: boolean, 
/**
 * How much of each limit of its plan the agent last said was used.
 */
allowances: Array<Allowance>, 
/**
 * When the running turn last showed progress. Set only after `agent_silence_seconds` without any.
 */
silent_since: string | null, 
/**
 * The queued messages in the order in which they will run. Timed, then blocked messages come last.
 */
queue: Array<QueuedMessage>, choices: { [key in string]: string }, 
/**
 * Changes whenever the result of `chat.offers` changes. It is 0 while the agent offers nothing.
 */
offers: number, usage: Usage | null, 
/**
 * The plan of the running turn.
 */
plan?: Array<Step>, delegation: boolean, 
/**
 * The conversations that this one's agent has started. Some may have been deleted since.
 */
children: Array<ConversationId>, 
/**
 * The conversation that this one is a fork of. It may have been deleted since.
 */
forked_from?: ConversationId, id: ConversationId, workspace: WorkspaceId, agent: string, 
/**
 * Empty until the first prompt.
 */
title: string, state: Status, queued: number, blocked: number, unread: boolean, archived: boolean, 
/**
 * When a message last arrived, or a turn last ended or stopped to ask something.
 */
active: string, 
/**
 * The conversation whose agent started this one.
 */
parent: ConversationId | null, 
/**
 * The first record that no device has shown.
 */
first_unread?: number, 
/**
 * What the agent is doing, or how its answer begins.
 */
preview?: RowPreview, };

export type ChatUnqueue = { conversation: ConversationId, message: MessageId, };

/**
 * Starts the agent if it is not running, so that it offers its settings and commands.
 */
export type ChatWake = { conversation: ConversationId, };

/**
 * Fails with `not_found` when the conversation is deleted.
 */
export type ChatWatch = { conversation: ConversationId, };

/**
 * Cancels a message whose `chat.send` went unanswered, whether or not it has arrived yet. Returns
 * `started` if it is too late.
 */
export type ChatWithdraw = { conversation: ConversationId, message: MessageId, };

export type Check = { 
/**
 * Changes when the check runs again.
 */
id: string, name: string, state: CheckState, url: string | null, };

export type CheckState = "failed" | "pending" | "cancelled" | "passed" | "skipped";

export type Choice = { value: string, name: string, description: string, };

export type ChosenFile = { 
/**
 * The file's name. When a folder is chosen, the file's path, starting with that folder's name.
 */
name: string, size: number, };

export type Code = "bad_request" | "unknown_method" | "forbidden" | "not_found" | "conflict" | "too_large" | "overloaded" | "busy" | "not_in_queue" | "ask_closed" | "agent_unavailable" | "disk_full" | "exists" | "changed" | "wrong_digest" | "not_spooled" | "stale_cursor" | "cancelled" | "needs_confirmation" | "git_failed" | "browser_failed" | "held" | "not_watching" | "not_holder" | "outcome_unknown" | "internal" | "push_failed" | "ssh_failed" | "phone_failed" | "signed_out" | "rate_limited" | "sign_up_closed" | "sign_in_failed" | "needs_host_name" | "wrong_code" | "expired" | "machine_offline" | "machine_disabled" | "machine_revoked" | "machine_unknown" | "ticket_invalid" | "hub_stopping" | "not_paired" | "invitation_used" | "invitation_expired" | "invitation_invalid" | "request_denied" | "revoked" | "grant_changed" | "handshake_failed" | "malformed" | "timed_out" | "shutting_down" | "disconnected" | "other";

export type CodeSent = { flow: Secret, };

/**
 * Raw bytes between these events are the command's output. They are standard output until an event
 * says otherwise.
 */
export type CommandEvent = { "type": "stdout" } | { "type": "stderr" } | { "type": "ended", code: number, };

/**
 * Chosen by the controller for each change, so that the host can tell a retry from a new change.
 */
export type CommandId = string;

/**
 * Raw bytes that the controller sends before this message are the command's standard input.
 */
export type CommandInput = { "type": "end" };

/**
 * Runs a command with pipes instead of a terminal. Accepts `CommandInput`. Closing the channel ends
 * the command.
 */
export type CommandRun = { workspace: WorkspaceId, command: Array<string>, };

export type Commit = { id: string, subject: string, author: string, time: string, };

/**
 * The feed of a compaction ends with the size of the log in bytes, before and after.
 */
export type Compaction = { "type": "progress" } & Progress | { "type": "done", before: number, after: number, };

/**
 * Which two states of the files to compare.
 */
export type Comparison = { "type": "unstaged" } | { "type": "staged" } | { "type": "base" } | { "type": "commit", commit: string, };

/**
 * Checks that a workspace could be used over the connection now, and fails with the reason if not.
 */
export type ConnectionCheck = { connection: string, };

/**
 * The names of the machines that the host knows how to reach over SSH.
 */
export type ConnectionList = Record<symbol, never>;

/**
 * What is new in one conversation. It has no turn if the agent only asked something, or could not start.
 */
export type ConversationDigest = { conversation: ConversationId, 
/**
 * The latest of the turns that ended, oldest first.
 */
turns: Array<EndedTurn>, 
/**
 * How many ended in all, and the order of the prompt of the first.
 */
count: number, first_turn: number | null, };

export type ConversationId = string;

export type Cost = { amount: number, currency: string, };

export type Created = { id: ConversationId, };

/**
 * The content of a file. Base64 in text.
 */
export type Data = string;

export type Delivery = "unknown" | "queued" | "blocked" | "started" | "removed";

/**
 * Joining the parts gives the JSON text of a reply.
 */
export type Delta = { 
/**
 * Identifies that text.
 */
cursor: string, parts: Array<DeltaPart>, 
/**
 * The text is only the beginning of a reply, and the next delta continues it.
 */
partial?: boolean, };

export type DeltaPart = [number, number] | string;

/**
 * The tabs of one conversation, with their pending prompts and downloads.
 */
export type Desk = { conversation: ConversationId | null, tabs: Array<BrowserTab>, 
/**
 * The tab that is shown and receives input.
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
 * The latest downloads that a person started, oldest first.
 */
downloads: Array<BrowserDownload>, 
/**
 * Why something that the holder did in a page had no effect.
 */
problem: BrowserProblem | null, 
/**
 * The agent's open request for a person's help.
 */
hand: Hand | null, 
/**
 * Whether one of the agent's tool calls is waiting for a person.
 */
parked: boolean, };

export type Device = { id: Key, name: string, paired: string, 
/**
 * Whether the device has a tunnel open.
 */
online: boolean, 
/**
 * Whether the device is the host's own command line, whose grant cannot be changed.
 */
owner: boolean, scopes: Array<Scope>, 
/**
 * Null means every workspace, later ones too.
 */
workspaces: Array<WorkspaceId> | null, };

/**
 * Approves a request for access.
 */
export type DeviceApprove = { device: Key, grant: Grant, };

export type DeviceDeny = { device: Key, };

export type DeviceGrant = { device: Key, grant: Grant, };

export type DeviceRevoke = { device: Key, };

export type DeviceWatch = Record<symbol, never>;

export type Devices = { devices: Array<Device>, 
/**
 * The invitations that were still usable when this reply was sent.
 */
invitations: Array<OpenInvitation>, requests: Array<AccessRequest>, };

export type Dialog = { kind: DialogKind, message: string, 
/**
 * The default text of a `prompt` dialog.
 */
suggestion: string, };

export type DialogKind = "alert" | "confirm" | "prompt";

/**
 * A line that a diff adds or removes, without its sign and line ending.
 */
export type DiffLine = { removed: boolean, 
/**
 * From 1: in the old file for a removed line, and otherwise in the new file.
 */
number: number, text: string, 
/**
 * The lines just before it in that file, in order. The nearest three are used.
 */
before: Array<string>, after: Array<string>, };

/**
 * A SHA-256 digest, in hexadecimal.
 */
export type Digest = string;

/**
 * Raw bytes between these events are the file, starting at the requested offset.
 */
export type DownloadEvent = { "type": "began", size: number, version: string, mode: number, } | { "type": "done" };

export type DownloadState = { "type": "running", received: number, size: number | null, } | { "type": "saved", path: string, } | { "type": "failed", failure: Failure, };

export type EditedFile = { 
/**
 * As the agent named it, which is usually an absolute path.
 */
path: string, 
/**
 * The last tool call that edited it.
 */
order: number, };

/**
 * What choosing an option of an ask means, whatever the agent calls it.
 */
export type Effect = "allow_once" | "allow_always" | "reject_once" | "reject_always";

/**
 * Sends an 8-digit code, which is valid for 10 minutes and 5 attempts.
 */
export type EmailBegin = { address: string, };

export type EmailFinish = { flow: Secret, code: string, device: string, };

export type EndedTurn = { 
/**
 * The start of its prompt, on one line. Empty if the prompt was deleted.
 */
prompt: string, 
/**
 * The order of the prompt that began the turn.
 */
turn: number, 
/**
 * The order of the last record when the turn ended.
 */
after: number, revision: number, outcome: Outcome, time: string, 
/**
 * How long the turn ran. Null if it was interrupted, since nothing saw when its work stopped.
 */
milliseconds: number | null, 
/**
 * Null if the agent reported none.
 */
cost: Cost | null, };

export type ExportPiece = { 
/**
 * Pass this to get the next piece.
 */
export: Secret, lines: string, 
/**
 * Set in the last piece only.
 */
report: LogReport | null, };

export type Failure = { code: Code, message: string, };

export type Fault = { position: number, 
/**
 * Null if the damage hides which stream the event belongs to.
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
 * Whether the page asks for one folder, with all the files in it.
 */
folder: boolean, 
/**
 * The file types that the page accepts, as in the `accept` attribute of an HTML input.
 */
accept: string, };

export type FileContent = { "kind": "text", text: string, sha256: Digest, } | { "kind": "binary", size: number, } | { "kind": "large", size: number, };

/**
 * Creates a file or a folder, and any missing parent folders.
 */
export type FileCreate = { workspace: WorkspaceId, path: string, folder?: boolean | null, 
/**
 * The file's content. The default is empty.
 */
text?: string | null, 
/**
 * The path of a file whose line endings and byte order mark the new file should use.
 */
like?: string | null, };

/**
 * A folder that is not empty needs `recursive`.
 */
export type FileDelete = { workspace: WorkspaceId, path: string, recursive?: boolean | null, };

export type FileEntry = { name: string, kind: FileKind, 
/**
 * Whether the entry is a symbolic link. If so, the other fields describe its target.
 */
link: boolean, size: number, modified: string | null, 
/**
 * Changes whenever a file changes, and whenever a folder gains or loses an entry.
 */
version: string | null, };

export type FileKind = "folder" | "file" | "other";

export type FileList = { workspace: WorkspaceId, path: string, after?: string | null, };

export type FileRead = { workspace: WorkspaceId, path: string, };

/**
 * Creates any missing parent folders of `to`.
 */
export type FileRename = { workspace: WorkspaceId, from: string, to: string, };

/**
 * `sha256` comes from `file.read`. Fails with `changed` if the file differs now, or `not_found` if it
 * is gone.
 */
export type FileSave = { workspace: WorkspaceId, path: string, text: string, sha256: Digest, };

export type FileStat = { workspace: WorkspaceId, path: string, };

/**
 * Up to 500 entries of a folder: folders first, and then by name.
 */
export type FolderPage = { entries: Array<FileEntry>, 
/**
 * Pass this as `after` to get the next page.
 */
next: string | null, total: number, };

/**
 * Asks for the replies of a query or a feed as deltas.
 */
export type Follow = { 
/**
 * The cursor of a reply that the controller still has.
 */
after?: string | null, 
/**
 * For a query: run it again after this many seconds, and reply whenever the result has changed.
 */
every?: number | null, };

/**
 * How the agent of a fork gets the history.
 */
export type ForkContext = "native" | "recap" | "empty";

export type Forked = { id: ConversationId, 
/**
 * The new worktree, if one was asked for.
 */
workspace: WorkspaceId, context: ForkContext, 
/**
 * What went wrong without stopping the fork, such as a worktree's set-up.
 */
warnings: Array<string>, };

/**
 * Aborts the operation that git has started and not finished.
 */
export type GitAbort = { workspace: WorkspaceId, };

export type GitBranches = { workspace: WorkspaceId, };

export type GitCommit = { workspace: WorkspaceId, message: string, 
/**
 * The files that are expected to be staged. Fails with `changed` if any other file is staged.
 */
paths?: Array<string> | null, 
/**
 * Commit even if the commit adds conflict markers.
 */
allow_markers?: boolean | null, };

/**
 * Returns the diff of one file. For a renamed file, `from` is its former path.
 */
export type GitDiff = { workspace: WorkspaceId, compare: Comparison, path: string, from?: string | null, };

/**
 * Discards the unstaged changes of these files, and removes the untracked ones.
 */
export type GitDiscard = { workspace: WorkspaceId, paths: Array<string>, 
/**
 * Maps paths to versions. If any file is at another version, fails with `changed` and discards
 * nothing.
 */
versions?: { [key in string]: string } | null, };

export type GitFiles = { workspace: WorkspaceId, compare: Comparison, };

/**
 * Stages, unstages or reverts one hunk. Fails with `changed` if the file's diff no longer has it.
 */
export type GitHunk = { workspace: WorkspaceId, path: string, 
/**
 * The hunk as `git.diff` gave it, from its `@@` line to its last line break.
 */
hunk: string, action: HunkAction, };

/**
 * Up to 50 commits, newest first.
 */
export type GitLog = { workspace: WorkspaceId, skip?: number | null, };

/**
 * The output of a git command that succeeded.
 */
export type GitOutput = { output: string, };

/**
 * Merges, unless git is configured otherwise. On a conflict the call fails and `git.status` shows it.
 */
export type GitPull = { workspace: WorkspaceId, };

/**
 * Pushes the current branch, and sets its upstream if it has none.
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
 * Null if the workspace is not in a repository.
 */
export type GitStatus = { workspace: WorkspaceId, };

export type GitSwitch = { workspace: WorkspaceId, branch: string, create?: boolean | null, };

export type GitUnstage = { workspace: WorkspaceId, paths: Array<string>, };

export type GithubBegin = Record<symbol, never>;

export type GithubFinish = { flow: Secret, state: string, code: string, device: string, };

/**
 * What a device may do, and where.
 */
export type Grant = { scopes: Array<Scope>, 
/**
 * Null means every workspace, later ones too.
 */
workspaces: Array<WorkspaceId> | null, };

/**
 * An agent's request that a person do something in the browser.
 */
export type Hand = { ask: AskId, task: string, };

/**
 * Acknowledges the first `count` inputs on the channel.
 */
export type Handled = { count: number, 
/**
 * Why the last of those inputs was not applied. The channel stays open.
 */
refused: Failure | null, };

/**
 * The outcome of one message.
 */
export type Handling = { type: string, sender: Key | null, command: CommandId | null, ended: string, waited_us: number, ran_us: number, result: HandlingResult, 
/**
 * Why the message was rejected or became a dead letter.
 */
detail: string, 
/**
 * The actor's revision afterwards.
 */
revision: number, 
/**
 * The types of the last 16 events that the message produced. The last one is at `revision`.
 */
events: Array<string>, };

export type HandlingResult = "done" | "repeated" | "rejected" | "dead";

/**
 * A controller's first transport message.
 */
export type Hello = { 
/**
 * The name that this device gets if it pairs now.
 */
name: string, 
/**
 * The secret from an invitation link.
 */
invitation: Secret | null, 
/**
 * If the host does not know this device, ask the host's owner for access and wait for the answer.
 */
request?: boolean | null, 
/**
 * If this device is paired and its grant cannot be combined with the invitation's, use the
 * invitation's.
 */
replace_grant?: boolean | null, 
/**
 * The controller can read compressed messages.
 */
compress?: boolean | null, 
/**
 * The controller answers pings at once, so the host can use them to keep the network's buffers short.
 */
pace?: boolean | null, 
/**
 * Ask only for the host's status. The host puts it in the welcome and closes, and logs no tunnel.
 */
status_only?: boolean | null, };

export type Hit = { conversation: ConversationId, order: number, 
/**
 * The match with its surrounding text.
 */
excerpt: string, time: string, 
/**
 * Pass this as `before` for the hits that follow.
 */
cursor: number, 
/**
 * How many hits follow this one, on this page and later ones.
 */
remaining: number, 
/**
 * How many records match, on all pages.
 */
total: number, };

export type HoldId = string;

/**
 * The device that has taken control of the browser.
 */
export type Holder = { hold: HoldId, 
/**
 * The device's name.
 */
name: string, 
/**
 * The conversation whose tabs the holder controls.
 */
conversation: ConversationId | null, 
/**
 * Whether the hold belongs to the tunnel that received this state.
 */
yours: boolean, };

/**
 * Lists the folders in an absolute path (by default the home folder), on the host or over a connection.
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
 * Stops the host, which interrupts turns and ends terminals. With `restart`, only turns over SSH end.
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
 * The hub's address for browsers.
 */
url: string, version: string, 
/**
 * Whether passkeys work. They do not if `url` has no host name.
 */
passkeys: boolean, passkey_sign_up: boolean, github: boolean, email: boolean, };

/**
 * Reads the enrollment in the data folder again.
 */
export type HubRefresh = Record<symbol, never>;

export type HubState = "connecting" | "online" | "offline" | "disabled" | "revoked";

/**
 * The state of an enrolled host's connection to its hub.
 */
export type HubStatus = { state: HubState, 
/**
 * The hub's address for browsers. Null until the hub has reported it.
 */
url: string | null, 
/**
 * Why the host is not online.
 */
detail: string, };

/**
 * Null while the host is not enrolled.
 */
export type HubWatch = Record<symbol, never>;

export type HunkAction = "stage" | "unstage" | "revert";

export type Imported = { id: ConversationId, 
/**
 * How many records were new.
 */
added: number, };

export type Invitation = { id: InvitationId, 
/**
 * The invitation link. It goes through the hub, if the host has one.
 */
url: string, expires: string, 
/**
 * Whether the link's address can be used from another machine.
 */
reachable: boolean, };

/**
 * Creates an invitation, whose id is the id of this change.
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
 * The public key of a host or a device, in hexadecimal.
 */
export type Key = string;

export type LastOffers = { 
/**
 * Empty if the agent has not run yet.
 */
offers: Offers, 
/**
 * The values that a new conversation starts with. The agent decides the other settings.
 */
choices: { [key in string]: string }, };

export type LeftOut = { 
/**
 * The path of a folder ends with a slash.
 */
path: string, reason: Omission, };

/**
 * The list first arrives in parts, from an update with `reset` to one with `synced`, with the most
 * recently active rows first. Later updates are changes.
 */
export type ListUpdate = { reset: boolean, put: Array<Summary>, removed: Array<ConversationId>, synced: boolean, 
/**
 * Pass this as `after` to continue from this update, even in the middle of the list.
 */
cursor: string, };

export type ListeningPort = { port: number, 
/**
 * The name of the process that listens.
 */
program: string, };

/**
 * Erases everything that has been deleted from the log's files, and shrinks them.
 */
export type LogCompact = Record<symbol, never>;

export type LogDiff = { stream: string, from: number, to?: number | null, };

/**
 * Sends the export file as raw bytes. `key` includes the host's key, but only for the host's own
 * command line.
 */
export type LogExport = { redact?: boolean | null, key?: boolean | null, 
/**
 * A new UUID makes the export resumable. To resume, repeat it with the `offset` reached.
 */
export?: string | null, offset?: number | null, };

/**
 * Finds the first event, from revision `from` on, after which `field` of the state equals `value`.
 */
export type LogFind = { stream: string, field: string, value: JsonValue, from?: number | null, };

/**
 * Returns output from a cursor, by default from the first byte kept. Fails with `not_found` if none is
 * kept.
 */
export type LogOutput = { terminal: TerminalId, from?: number | null, };

/**
 * Sends the events that match every filter, in batches. If a stream cannot be read, the feed fails at
 * the end.
 */
export type LogReplay = { stream?: string | null, 
/**
 * `from` and `to` are the first and last revision of `stream`. Without `stream` they are log
 * positions.
 */
from?: number | null, to?: number | null, 
/**
 * The first and last position.
 */
positions?: [number, number] | null, kinds?: Array<string> | null, types?: Array<string> | null, since?: string | null, until?: string | null, device?: Key | null, 
/**
 * The id of a change. Selects the events that it wrote and all that they caused, in any stream.
 */
cause?: CommandId | null, 
/**
 * Ends after this many events.
 */
limit?: number | null, 
/**
 * Truncates each text in an event's data to this many characters, and marks the cut with `…`.
 */
cut?: number | null, 
/**
 * Keeps sending as the log grows. An empty batch means that the feed has caught up.
 */
follow?: boolean | null, };

export type LogReport = { events: number, streams: number, 
/**
 * The first fault of each damaged stream, in log order. At most 100 are listed.
 */
faults: Array<Fault>, 
/**
 * Damage that was repaired with nothing lost. Only verifying and rebuilding report it.
 */
repaired: Array<string>, 
/**
 * Whether the export contains the host's key.
 */
host_key: boolean, };

/**
 * Returns a stream's state. `fresh` ignores snapshots and folds from the first event.
 */
export type LogState = { stream: string, to?: number | null, fresh?: boolean | null, };

/**
 * Lists up to 100 streams whose last event is `before` a position, or only the named `stream`.
 */
export type LogStreams = { stream?: string | null, kind?: string | null, before?: number | null, };

/**
 * Returns the last records, or the records `before` an order, as they were at `revision`.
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
 * The id of the earlier change that caused this one.
 */
origin: CommandId | null, device: Key | null, 
/**
 * Whether the change was requested through a hub.
 */
relayed: boolean, type: string, data: JsonValue, };

/**
 * What removing a worktree would destroy or end. Paths are relative to the top of the worktree.
 */
export type Losses = { uncommitted: Paths, 
/**
 * The path of a folder ends with a slash.
 */
ignored: Paths, 
/**
 * Submodules with commits or a stash that no remote has.
 */
unpushed: Paths, 
/**
 * HEAD is detached, so the worktree's commits may not be on any branch.
 */
detached: boolean, agent: boolean, terminal: boolean, 
/**
 * git no longer knows the folder as a worktree, so removing it only takes it off the list of
 * workspaces.
 */
folder_stays: boolean, 
/**
 * Changes whenever the paths, `detached`, `agent` or `terminal` change.
 */
version: string, };

export type MachineEnable = { host: Key, enabled: boolean, };

export type MachineInfo = { host: Key, name: string, enabled: boolean, 
/**
 * Whether the host is connected and its heartbeats are arriving.
 */
online: boolean, enrolled: string, };

export type MachineList = Record<symbol, never>;

export type MachineRevoke = { host: Key, };

/**
 * A message in a mailbox.
 */
export type MailboxMessage = { type: string, 
/**
 * Null for the host itself.
 */
sender: Key | null, 
/**
 * How long the message has been queued, or how long the actor has been handling it.
 */
age_ms: number, 
/**
 * Ids and sizes, never a user's or an agent's text. Empty once the message is being handled.
 */
summary: string, };

export type Merged = { output: string, 
/**
 * How many commits were merged into the base branch. If 0, there was nothing to merge.
 */
commits: number, };

export type Message = { id: MessageId, state: Delivery, 
/**
 * The whole text, while the message is in the queue.
 */
text: string | null, };

export type MessageId = string;

/**
 * `meta` is Cmd, and behaves as on a Mac on every host. `alt_graph` is AltGr or a Mac's Option: with
 * it, a key types its character instead of acting as a shortcut.
 */
export type Modifier = "alt" | "control" | "meta" | "shift" | "alt_graph";

export type Nested = "repository" | "moved" | "dirty" | "moved_and_dirty";

export type NewPullRequest = { url: string, 
/**
 * The branch already had an open pull request, whose title and body are unchanged.
 */
existed: boolean, };

export type NewWorktree = { workspace: Workspace, 
/**
 * If a hook, a submodule's checkout or the set-up command failed, the end of its output.
 * The worktree exists regardless.
 */
setup_failure: string | null, };

/**
 * What a notice in the transcript is about.
 */
export type Notice = "stopped" | "superseded" | "failed" | "rate_limited" | "interrupted" | "context_lost" | "garbled" | "warning" | "hub_revoked" | "context_cleared" | "info" | "gave_up" | "undone" | "forked" | "forked_with_recap";

export type Offers = { settings: Array<Setting>, commands: Array<SlashCommand>, };

export type Omission = "too_large" | "repository" | "unreadable" | "ignored" | "gone";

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
 * Records with consecutive orders, oldest first, each as it was at `revision`.
 */
export type Page = { records: Array<TranscriptRecord>, 
/**
 * The turns that ended after one of these records.
 */
endings?: Array<TurnEnding>, revision: number, 
/**
 * The order of the transcript's last record.
 */
last: number, };

/**
 * One of the two texts that a record may have. Only a tool call has an input.
 */
export type Part = "text" | "input";

export type Party = "device" | "host" | "hub";

export type PasskeyAdd = { flow: Secret, credential: JsonValue, device: string, };

export type PasskeyChallenge = Record<symbol, never>;

export type PasskeyInfo = { id: Digest, device: string, added: string, };

/**
 * Creates a link that adds a passkey. The link works once, within 10 minutes.
 */
export type PasskeyInvite = Record<symbol, never>;

/**
 * `url` is the hub's page with `#passkey=LINK`.
 */
export type PasskeyLink = { link: Token, url: string, expires: string, };

/**
 * Starts adding a passkey, either to the account that made `link` or to a new account called `name`.
 */
export type PasskeyOffer = { link?: Token | null, name?: string | null, };

export type PasskeyProve = { flow: Secret, credential: JsonValue, device: string, };

export type PasskeyRemove = { passkey: Digest, };

/**
 * A unified diff as git prints it, truncated at 2 MiB.
 */
export type Patch = { text: string, cut: boolean, 
/**
 * For an unstaged change, the version of the file that the diff shows.
 */
version: string | null, };

export type Paths = { 
/**
 * Up to 100 paths, the shallowest first.
 */
first: Array<string>, total: number, };

/**
 * Why a schedule does not run by itself.
 */
export type PauseReason = "requested" | "failing" | "revoked" | "restored" | "damaged";

export type PendingAsk = { id: AskId, conversation: ConversationId, kind: AskKind, title: string, 
/**
 * The command or diff. Truncated if `cut` is true. `ask.get` returns the whole text.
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
 * A question has two options: one submits its form and one declines it.
 */
options: Array<AskOption>, fields: Array<Field>, opened: string, };

export type PhoneInvitation = { via: PhoneWay, 
/**
 * The web client's address for the phone.
 */
address: string, 
/**
 * Whether Funnel opens that address to the internet.
 */
public: boolean, invitation: Invitation, };

/**
 * Undoes what `phone.set_up` has set up, and returns what that was.
 */
export type PhoneOff = Record<symbol, never>;

/**
 * Makes the host reachable from a phone, and creates an invitation whose id is the id of this change.
 * Fails with `not_found` if `via` is null and there is no way.
 */
export type PhoneSetUp = { grant: Grant, 
/**
 * The default is the first that the host has of `hub`, `public_url` and `tailscale`.
 */
via?: PhoneWay | null, 
/**
 * Use Tailscale's Funnel. Otherwise a Tailscale address becomes private.
 */
public?: boolean | null, 
/**
 * False skips the check that the address answers as this host.
 */
check?: boolean | null, };

/**
 * What `phone.set_up` has set up, and `phone.off` would undo.
 */
export type PhoneState = { 
/**
 * The address at which Tailscale serves the host.
 */
tailscale: string | null, 
/**
 * Whether that address is open to the internet, through Funnel.
 */
public: boolean, 
/**
 * The plain HTTP address on the local network.
 */
lan: string | null, };

export type PhoneWatch = Record<symbol, never>;

/**
 * A way for a phone to reach the host.
 */
export type PhoneWay = "hub" | "public_url" | "tailscale" | "lan";

/**
 * Makes one TCP connection to a port on the workspace's loopback. Accepts bytes and a `PortMessage`.
 */
export type PortConnect = { workspace: WorkspaceId, port: number, };

/**
 * Replies once if `port.connect` may reach the port, without connecting. Fails when the workspace is
 * removed.
 */
export type PortForward = { workspace: WorkspaceId, port: number, };

/**
 * Lists the ports on loopback that the workspace's terminals and agents listen on, lowest first.
 */
export type PortList = { workspace: WorkspaceId, };

/**
 * Both sides of a forwarded connection send its data as raw bytes, and then this message.
 */
export type PortMessage = { "type": "end" };

/**
 * Returns the port on the host's loopback at which the workspace's browser reaches `port`. The two
 * differ only for a workspace over SSH.
 */
export type PortPreview = { workspace: WorkspaceId, port: number, };

export type PrComments = { workspace: WorkspaceId, };

/**
 * Pushes the current branch under its own name, and creates its pull request unless it has one.
 */
export type PrCreate = { workspace: WorkspaceId, 
/**
 * Fails with `changed` unless this is the current branch.
 */
branch: string, base: string, title: string, body: string, draft?: boolean | null, };

/**
 * Drafts a title and a body. The default `base` is a worktree's base, or the repository's default branch.
 */
export type PrDraft = { workspace: WorkspaceId, base?: string | null, };

/**
 * Sends a message with a failed check's log, or with comments. The message's id is the id of this change.
 * Fails with `changed` if the check has run again or a comment has been edited.
 */
export type PrSend = { conversation: ConversationId, check?: string | null, comments?: Array<string> | null, };

/**
 * Asks the user's `gh` for the pull request of the current branch.
 */
export type PrStatus = { workspace: WorkspaceId, };

export type PreviewKind = "working" | "tool" | "reply" | "failure";

/**
 * The progress of a long operation. The unit depends on the operation.
 */
export type Progress = { done: number, total: number, };

export type PullRequest = { number: number, title: string, url: string, state: PullRequestState, base: string, review: ReviewDecision | null, 
/**
 * The latest run of each check, the failed ones first.
 */
checks: Array<Check>, 
/**
 * Whether checks past the first 200 were left out.
 */
more_checks: boolean, };

export type PullRequestComment = { 
/**
 * Changes when the comment is edited.
 */
id: string, author: string, 
/**
 * The file and line that it is about, such as `src/main.rs:12`.
 */
place: string | null, 
/**
 * The first 8 KiB, which is also all that an agent is sent.
 */
text: string, };

/**
 * Reviews, comments, and the threads on lines that are not resolved, oldest first.
 */
export type PullRequestComments = { comments: Array<PullRequestComment>, 
/**
 * Whether older comments were left out.
 */
more: boolean, };

/**
 * A proposal for a new pull request, made from the branch's commits.
 */
export type PullRequestDraft = { branch: string, base: string, title: string, body: string, 
/**
 * Whether there are uncommitted changes, which the pull request will not have.
 */
uncommitted: boolean, };

export type PullRequestState = "open" | "draft" | "merged" | "closed";

/**
 * The pull request of a workspace's current branch, or the reason that there is none.
 */
export type PullRequestStatus = { "type": "unavailable" } | { "type": "no_gh" } | { "type": "signed_out" } | { "type": "none" } | { "type": "found", pull_request: PullRequest, };

/**
 * Reports that the user is active in a conversation, which suppresses its notifications for a minute.
 * Without `conversation`, reports that the user has left.
 */
export type PushAttend = { conversation?: ConversationId | null, };

export type PushEvent = { "type": "asked", title: string, } | { "type": "ended", outcome: Outcome, } | { "type": "continued" } | { "type": "gave_up" } | { "type": "schedule_paused", schedule: ScheduleId, } | { "type": "run_failed", schedule: ScheduleId, } | { "type": "test" };

/**
 * The decrypted content of a push message.
 */
export type PushMessage = { host: Key, host_name: string, conversation: ConversationId | null, 
/**
 * The title of the conversation or the schedule.
 */
title: string, news: PushEvent, };

export type PushState = { 
/**
 * The host's VAPID key in base64url, to subscribe with.
 */
key: string, 
/**
 * The endpoint of this device's subscription, if the host has one.
 */
endpoint: string | null, };

/**
 * Returns the host's push key and this device's subscription.
 */
export type PushStatus = Record<symbol, never>;

/**
 * Replaces this device's subscription. The keys are in base64url, and `page` is the web client's
 * address.
 */
export type PushSubscribe = { endpoint: string, p256dh: string, auth: string, page: string, };

/**
 * Sends this device a test notification, and returns once the push service has accepted it.
 */
export type PushTest = Record<symbol, never>;

export type PushUnsubscribe = Record<symbol, never>;

export type Pushed = { output: string, 
/**
 * Up to 4 HTTP or HTTPS links that the remote printed, such as one that creates a pull request.
 */
links: Array<string>, };

export type QueuedMessage = { id: MessageId, state: Delivery, reason: Block | null, 
/**
 * The message was sent with Send now, and is waiting for the running turn to yield.
 */
urgent: boolean, 
/**
 * The time that the message waits for.
 */
at?: string | null, 
/**
 * True for the message that continues the work after a usage limit.
 */
continuation?: boolean | null, 
/**
 * Truncated if `cut` is true. `chat.message` returns the whole text.
 */
text: string, cut: boolean, attachments: Array<Attachment>, };

/**
 * Keep `flow`, and go to `url`. GitHub sends the browser back to the hub's page with `code` and `state`.
 */
export type Redirect = { flow: Secret, url: string, };

/**
 * A piece of the JSON of one result.
 */
export type ReplyPart = { text: string, 
/**
 * How many bytes of this result follow. At 0, the texts so far are its whole JSON.
 */
left: number, 
/**
 * Pass this as the request's `resume` to continue after this part.
 */
cursor: string, };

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
 * The operation that git has started and not finished.
 */
operation: Operation | null, staged: Array<ChangedFile>, 
/**
 * Includes untracked and conflicted files.
 */
unstaged: Array<ChangedFile>, 
/**
 * Whether changes past the first 5,000 were left out.
 */
more: boolean, };

export type ReviewDecision = "approved" | "changes_requested" | "required";

export type RowPreview = { kind: PreviewKind, 
/**
 * A tool call's title, a plan's step, or the start of a reply's Markdown or of a failure's reason.
 */
text: string, };

/**
 * A turn that is starting, running or waiting for an answer.
 */
export type RunningTurn = { conversation: ConversationId, title: string, state: Status, 
/**
 * False for a turn over SSH, and for every turn of a host from the first release.
 */
survives_restart: boolean, };

export type Saved = { sha256: Digest, };

/**
 * Creates a schedule, whose id is the id of this change. It acts under this device's grant.
 */
export type ScheduleAdd = { workspace: WorkspaceId, agent: string, prompt: string, model?: string | null, mode?: string | null, 
/**
 * Give each run a new worktree. This needs the `write` scope.
 */
worktree?: boolean | null, cron: string, zone: string, };

export type ScheduleId = string;

export type ScheduleInfo = { id: ScheduleId, 
/**
 * Truncated if `cut` is true. Each run's conversation has the whole text.
 */
prompt: string, cut: boolean, workspace: WorkspaceId, agent: string, model: string | null, mode: string | null, 
/**
 * Whether each run gets a new worktree.
 */
worktree: boolean, cron: string, zone: string, 
/**
 * The device under whose grant the schedule acts.
 */
device: Key, paused: PauseReason | null, 
/**
 * The times of the next three runs. Empty while the schedule is paused.
 */
next: Array<string>, 
/**
 * The latest runs, newest first.
 */
runs: Array<ScheduledRun>, };

/**
 * A run in progress goes on.
 */
export type SchedulePause = { schedule: ScheduleId, };

/**
 * Returns the next three times of a cron expression in an IANA time zone.
 */
export type SchedulePreview = { cron: string, zone: string, };

/**
 * Erases the schedule. The conversations and worktrees of its runs stay.
 */
export type ScheduleRemove = { schedule: ScheduleId, };

/**
 * From now on, the schedule acts under this device's grant.
 */
export type ScheduleResume = { schedule: ScheduleId, };

/**
 * Starts a run under this device's grant, and returns its conversation. Fails with `busy` during a run.
 */
export type ScheduleRun = { schedule: ScheduleId, };

/**
 * Lists the schedules that the device's grant covers. Sends the list again after each change.
 */
export type ScheduleWatch = Record<symbol, never>;

export type ScheduledRun = { 
/**
 * Null until the conversation has the prompt, and for a run that could not start.
 */
conversation: ConversationId | null, started: string, 
/**
 * Null while the run is in progress.
 */
outcome: Outcome | null, 
/**
 * Why the run could not start.
 */
detail: string | null, };

export type Scope = "read" | "write" | "terminal" | "agent" | "browser" | "admin";

/**
 * A private key or a random token, in hexadecimal.
 */
export type Secret = string;

export type Sent = { id: MessageId, 
/**
 * The message's state when the host accepted it.
 */
state: Delivery, 
/**
 * The time that the message waits for, if it was given one.
 */
at?: string, };

/**
 * A conversation that was started in the agent's own command line.
 */
export type Session = { session: string, title: string, updated: string | null, 
/**
 * The conversation that already continues this session.
 */
conversation: ConversationId | null, };

/**
 * Ends a sign-in, by default the caller's own, and closes its tunnels.
 */
export type SessionEnd = { session?: SessionId | null, };

export type SessionId = string;

export type SessionInfo = { id: SessionId, device: string, since: string, 
/**
 * Whether this is the caller's own sign-in.
 */
current: boolean, };

/**
 * Something an agent lets people choose, such as its model.
 */
export type Setting = { id: string, name: string, kind: SettingKind, choices: Array<Choice>, };

export type SettingKind = "model" | "mode" | "other";

export type ShellAudit = { after: number, };

/**
 * Returns the next piece of `export`. Without `export`, starts a new export and returns its first piece.
 */
export type ShellExport = { export?: Secret | null, };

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
 * Why the attempt failed.
 */
detail: string | null, };

/**
 * Ends the attempt. Set `signed_in` if the sign-in worked but its program keeps running.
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
 * The agent's name for the option. Null for its usual sign-in command, which is then in
 * `description`.
 */
name: string | null, description: string, };

export type SignInPrompt = { id: string, 
/**
 * The origin that will receive the credentials.
 */
origin: string, 
/**
 * The server's name for the protected area.
 */
realm: string, proxy: boolean, 
/**
 * Whether the last credentials were rejected.
 */
refused: boolean, };

/**
 * Signs the agent in on the workspace's machine. Messages that were waiting for the sign-in then run.
 */
export type SignInStart = { workspace: WorkspaceId, agent: string, method: string, size: Size, };

export type SignInState = "running" | "done" | "failed";

/**
 * Null while there is no attempt.
 */
export type SignInWatch = { workspace: WorkspaceId, agent: string, };

/**
 * A terminal's size in characters.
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
 * The length of the whole text.
 */
length: number, };

/**
 * Accepts bytes for a later change, from the first `stored` offset on. It needs a scope besides `read`.
 */
export type SpoolWrite = { spooled: Spooled, };

/**
 * Identifies bytes in the spool.
 */
export type Spooled = { sha256: Digest, size: number, };

/**
 * A field that differs between two revisions. If it exists at only one of them, it is null at the other.
 */
export type StateChange = { 
/**
 * The field's path, such as `queue.0.blocked`.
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

/**
 * Up to 256 KiB of a terminal's output. Escape sequences that query the terminal are disabled.
 */
export type StoredOutput = { 
/**
 * The cursors between which output is still kept.
 */
start: number, end: number, 
/**
 * The last size that was recorded.
 */
size: Size, 
/**
 * The cursor of the first byte of `data`.
 */
cursor: number, data: Data, };

export type StreamInfo = { stream: string, kind: string, 
/**
 * A label such as a conversation's title or a transfer's path. It may be empty.
 */
caption: string, 
/**
 * The first revision that has not been erased.
 */
first: number, revision: number, 
/**
 * The position of the stream's last event.
 */
position: number, 
/**
 * The time of the stream's last event. Null if that event cannot be read.
 */
time: string | null, 
/**
 * Why the stream's state cannot be computed.
 */
fault: string | null, };

/**
 * Streams, the most recently written first.
 */
export type StreamPage = { 
/**
 * The position of the log's last event.
 */
position: number, streams: Array<StreamInfo>, 
/**
 * Pass this as `before` to get the next page.
 */
next: number | null, };

/**
 * `state` is meant for people to read. Its shape may change between versions.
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
 * When a message last arrived, or a turn last ended or stopped to ask something.
 */
active: string, 
/**
 * The conversation whose agent started this one.
 */
parent: ConversationId | null, 
/**
 * The first record that no device has shown.
 */
first_unread?: number, 
/**
 * What the agent is doing, or how its answer begins.
 */
preview?: RowPreview, };

export type Terminal = { id: TerminalId, workspace: WorkspaceId, 
/**
 * The command line. Empty for the login shell.
 */
title: string, state: TerminalState, 
/**
 * The exit code, if the program has ended and the host saw it end.
 */
code: number | null, opened: string, };

/**
 * Sends output from the cursor `after`, by default from the current screen. Accepts `TerminalInput`.
 */
export type TerminalAttach = { terminal: TerminalId, after?: number | null, 
/**
 * Use the same id on each reconnect, so that the host can report which keystrokes it received.
 */
writer: string, size?: Size | null, };

/**
 * Ends the terminal's processes and removes its output.
 */
export type TerminalClose = { terminal: TerminalId, };

/**
 * Raw bytes between these events are output. Each byte advances the cursor by one.
 */
export type TerminalEvent = { "type": "attached", typed: number | null, } | { "type": "typed", typed: number, } | { "type": "screen", size: Size, screen: string, cursor: number, } | { "type": "resized", size: Size, } | { "type": "ended", code: number | null, };

export type TerminalId = string;

/**
 * Raw bytes that the controller sends between these messages are keystrokes.
 */
export type TerminalInput = { "type": "resize", size: Size, };

/**
 * Lists the terminals that have not been closed, oldest first. Sends the list again after each change.
 */
export type TerminalList = Record<symbol, never>;

/**
 * Runs a command, by default the login shell. The terminal's id is the id of this change.
 */
export type TerminalOpen = { workspace: WorkspaceId, command?: Array<string> | null, size: Size, };

export type TerminalState = "running" | "ended";

/**
 * A ticket opens one tunnel, at `tunnel?ticket=TICKET`.
 */
export type Ticket = { ticket: Token, expires: string, };

export type TicketCreate = { host: Key, };

/**
 * A secret, with the id of the stream that stores its digest. Its text form is `ID.SECRET`.
 */
export type Token = string;

export type ToolKind = "read" | "edit" | "delete" | "move" | "search" | "execute" | "think" | "fetch" | "other";

export type ToolStatus = "pending" | "running" | "completed" | "failed" | "cancelled";

/**
 * A revision of one conversation's transcript.
 */
export type TranscriptCursor = { conversation: ConversationId, revision: number, };

/**
 * Deletes a record. If the title was made from it, a new title is made from the first remaining prompt.
 */
export type TranscriptDelete = { conversation: ConversationId, order: number, };

/**
 * For each of up to 1,000 cursors, reports the last deletion of a record after it. Then reports each new
 * deletion in any conversation. A copy of a transcript from before such a revision contains deleted
 * text.
 */
export type TranscriptDeletions = { after: Array<TranscriptCursor>, };

/**
 * Lists the files that the diffs of completed tool calls name, in a range of records.
 */
export type TranscriptEdits = { conversation: ConversationId, after: number, through: number, };

export type TranscriptEvent = { "type": "updates", after: number, revision: number, updates: Array<Update>, endings?: Array<TurnEnding>, live: boolean, } | { "type": "reset" };

/**
 * The transcript as Markdown, in pieces.
 */
export type TranscriptExport = { conversation: ConversationId, };

/**
 * Brings the search index up to date, and then ends. If there is much to index, it sends the percentage
 * that is done.
 */
export type TranscriptIndex = Record<symbol, never>;

/**
 * Returns the last records, the records just `before` an order, or the records just `after` one.
 */
export type TranscriptPage = { conversation: ConversationId, before?: number | null, after?: number | null, limit?: number | null, 
/**
 * Reads the transcript as it was at this revision. The default is the latest.
 */
revision?: number | null, };

export type TranscriptRecord = { 
/**
 * Never changes. A user record has the id of its message.
 */
id: string, 
/**
 * The record's fixed position, which identifies it in updates and methods. Orders run from 1
 * without gaps.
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
 * The agent's id for the message that the record belongs to, if the agent gave one.
 */
agent_message?: string, 
/**
 * For a subagent's tool call, the order of the call that started the subagent.
 */
parent?: number, } & ({ "kind": "user", message: MessageId, attachments: Array<Attachment>, mentions: Array<string>, 
/**
 * The number of its turn, from 1. A message that steers a turn has that turn's number.
 */
number?: number, 
/**
 * Set on a finished turn's last user record, if the turn changed files or a snapshot is missing.
 */
changes?: TurnChanges, } | { "kind": "agent" } | { "kind": "thought" } | { "kind": "tool", title: string, tool: ToolKind, status: ToolStatus, input: string, input_length: number, diff: boolean, } | { "kind": "plan", steps: Array<Step>, } | { "kind": "answer", title: string, verdict: Verdict, } | { "kind": "notice", reason: Notice, } | { "kind": "file", attachment: Attachment, } | { "kind": "deleted" });

/**
 * Finds the records that have every word of the query, newest first. A word may be part of a longer one,
 * and case, accents and Markdown marks make no difference.
 */
export type TranscriptSearch = { query: string, workspace?: WorkspaceId | null, 
/**
 * The most hits to send: 100 by default, and at most 1,000.
 */
limit?: number | null, 
/**
 * The `cursor` of the previous page's last hit.
 */
before?: number | null, 
/**
 * Search only what is indexed so far, instead of waiting until the index is up to date.
 */
partial?: boolean | null, };

/**
 * Returns up to 512 KiB of a record's text as it was at `revision`.
 */
export type TranscriptText = { conversation: ConversationId, order: number, revision: number, part: Part, offset: number, };

/**
 * Sends every update after a cursor. The first reply comes at once, even if it has no updates.
 */
export type TranscriptWatch = { conversation: ConversationId, after: number, };

export type TransferCancel = { transfer: TransferId, };

/**
 * To resume, pass the `offset` reached and the first attempt's `version`. Closing the channel cancels
 * it.
 */
export type TransferDownload = { workspace: WorkspaceId, path: string, offset?: number | null, version?: string | null, };

export type TransferId = string;

/**
 * Begins an upload, or finds the open one with the same parameters.
 */
export type TransferUpload = { workspace: WorkspaceId, path: string, size: number, 
/**
 * Any text that identifies this version of this file, such as its name and modification time.
 */
source: string, overwrite?: boolean | null, 
/**
 * The permission bits of a new file. An overwritten file keeps its own.
 */
mode?: number | null, };

/**
 * Accepts an upload's bytes and then an `UploadInput`. Ends any earlier write of the same upload.
 */
export type TransferWrite = { transfer: TransferId, };

/**
 * What a finished turn did to the workspace's files.
 */
export type TurnChanges = { files: number, 
/**
 * Counts of lines.
 */
added: number, removed: number, 
/**
 * Another conversation ran in the folder at the same time, so the changes may include its work.
 */
shared: boolean, 
/**
 * The last snapshot was taken after an interruption, so the changes may include later edits.
 */
late: boolean, 
/**
 * Why a snapshot is missing. The turn then has no diff, and cannot be undone.
 */
missing: string | null, 
/**
 * The number of the undo that took the turn back.
 */
undone: number | null, };

/**
 * Returns the diff of one file. For a renamed file, `from` is its former path.
 */
export type TurnDiff = { conversation: ConversationId, turns: TurnRange, path: string, from?: string | null, };

/**
 * How a turn ended. Of two endings with the same `turn`, keep the one with the higher `revision`.
 */
export type TurnEnding = { 
/**
 * The order of the prompt that began the turn.
 */
turn: number, 
/**
 * The order of the last record when the turn ended.
 */
after: number, revision: number, outcome: Outcome, time: string, 
/**
 * How long the turn ran. Null if it was interrupted, since nothing saw when its work stopped.
 */
milliseconds: number | null, 
/**
 * Null if the agent reported none.
 */
cost: Cost | null, };

export type TurnFile = { path: string, 
/**
 * The former path of a renamed file.
 */
from: string | null, change: FileChange, added: number, removed: number, binary: boolean, 
/**
 * Changes whenever the file's diff does.
 */
version: string, 
/**
 * Whether this conversation's tool calls named the file. Set only if the range is `shared`.
 */
named: boolean | null, };

/**
 * Lists the files that some turns changed. It fails for a single turn that has no snapshots.
 */
export type TurnFileList = { conversation: ConversationId, turns: TurnRange, };

export type TurnFiles = { files: Array<TurnFile>, 
/**
 * Whether files past the first 5,000 were left out of the list.
 */
more: boolean, added: number, removed: number, 
/**
 * Whether any of the turns is `shared`, or `late`.
 */
shared: boolean, late: boolean, 
/**
 * The last finished turn of the range, or the turn before the range if it has none.
 */
through: number, 
/**
 * The finished turns whose snapshots are missing or have expired.
 */
skipped: Array<number>, 
/**
 * Up to 100 paths that the snapshots do not have.
 */
left_out: Array<LeftOut>, };

export type TurnInfo = { number: number, 
/**
 * The orders of its prompt and of its last record.
 */
first: number, last: number, 
/**
 * The start of the prompt, as one line.
 */
prompt: string, started: string, 
/**
 * Null while it runs, and for an imported turn.
 */
outcome: Outcome | null, 
/**
 * Null while it runs, and for a turn without checkpoints.
 */
changes: TurnChanges | null, 
/**
 * Its snapshots have been erased, and only its figures remain.
 */
expired: boolean, };

/**
 * Lists up to 500 turns, oldest first: those `after` a number, or the one that has the record `order`.
 */
export type TurnList = { conversation: ConversationId, after?: number | null, order?: number | null, limit?: number | null, };

/**
 * Finds the turn that added or removed a line of any diff. Null if none of `turns` did. For a removed line of
 * a renamed file, `path` is the former path.
 */
export type TurnOrigin = { conversation: ConversationId, turns: TurnRange, path: string, line: DiffLine, };

export type TurnPage = { turns: Array<TurnInfo>, 
/**
 * How many turns the conversation has.
 */
total: number, };

/**
 * Sends the exact bytes of a patch that `git apply` takes, in pieces.
 */
export type TurnPatch = { conversation: ConversationId, turns: TurnRange, };

/**
 * Consecutive turns. Their diff has only the files that they changed.
 */
export type TurnRange = { 
/**
 * The default is 1.
 */
first?: number | null, 
/**
 * Without it the range goes up to now, and includes undos.
 */
last?: number | null, };

/**
 * Takes one hunk of `turn.diff` out of the file as it is now. Fails with `changed` if its lines are not there.
 */
export type TurnRevertHunk = { conversation: ConversationId, turns: TurnRange, path: string, from?: string | null, 
/**
 * From its `@@` line to its last line break.
 */
hunk: string, };

/**
 * Reverses changes to files, and keeps later edits.
 */
export type TurnUndo = { conversation: ConversationId, target: UndoTarget, 
/**
 * The preview's version. Fails with `changed` if the preview would differ now.
 */
version: string, 
/**
 * A choice for each conflict, by path. Fails with `needs_confirmation` if one has none. The path ""
 * stands for all the others.
 */
choices?: { [key in string]: UndoChoice } | null, };

/**
 * Returns what the latest preview would do to one file. For a conflict, that is what restoring it would do.
 */
export type TurnUndoDiff = { conversation: ConversationId, target: UndoTarget, path: string, };

/**
 * Says what an undo would change. Fails with `busy` while a turn runs in the folder.
 */
export type TurnUndoPreview = { conversation: ConversationId, target: UndoTarget, };

export type UndoChoice = "keep" | "restore";

export type UndoConflict = "edited" | "blocked";

export type UndoFile = { path: string, 
/**
 * What the undo does to the file. For a conflict, what restoring it does.
 */
change: FileChange, 
/**
 * The file has later edits, which stay.
 */
merged: boolean, conflict: UndoConflict | null, };

export type UndoPreview = { 
/**
 * Pass this to `turn.undo`.
 */
version: string, 
/**
 * Conflicts come first. If it is empty, there is nothing to undo.
 */
files: Array<UndoFile>, 
/**
 * Whether files past the first 5,000 were left out of the list.
 */
more: boolean, 
/**
 * Up to 100 paths that the undo cannot reverse.
 */
left_out: Array<LeftOut>, shared: boolean, late: boolean, };

export type UndoTarget = { "type": "turn", turn: number, } | { "type": "onward", turn: number, } | { "type": "undo", undo: number, };

export type Undone = { 
/**
 * The undo's number, or null if there was nothing to change.
 */
undo: number | null, files: number, };

/**
 * Describes the invitation in a paired device's hello, if it offers access that the device did not gain.
 */
export type UnusedInvitation = { grant: Grant, 
/**
 * If true, `replace_grant` accepts the invitation. If false, it is used, expired or withdrawn.
 */
open: boolean, };

export type Update = { "type": "put", record: TranscriptRecord, } | { "type": "append", order: number, follows: number, revision: number, offset: number, text: string, length: number, } | { "type": "delete", order: number, revision: number, };

/**
 * An upload in progress.
 */
export type Upload = { id: TransferId, workspace: WorkspaceId, path: string, size: number, 
/**
 * How many bytes the host has stored.
 */
offset: number, };

export type UploadEvent = { "type": "stored", offset: number, } | { "type": "done" };

/**
 * Before this message, the controller sends the file as raw bytes, starting at the first `stored`
 * offset.
 */
export type UploadInput = { "type": "finish", sha256: Digest, };

/**
 * How full the agent's context is, in tokens, and what the conversation has cost.
 */
export type Usage = { used: number, size: number, cost: Cost | null, };

/**
 * What became of an ask.
 */
export type Verdict = "allowed" | "denied" | "edited" | "answered" | "declined" | "cancelled";

/**
 * The host sends this every 25 seconds, before the welcome, while a request for access is unanswered.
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
 * The name that the host was enrolled under, or else the name of its machine.
 */
host: string, version: string, 
/**
 * Changes when the log is replaced, which invalidates every cursor and cached record.
 */
epoch: string, 
/**
 * The methods that this host has.
 */
capabilities: Array<string>, 
/**
 * When this device was paired. It changes only if the device is revoked and paired again.
 */
paired?: string | null, unused_invitation?: UnusedInvitation | null, 
/**
 * Whether the host agreed to the hello's `compress`. If so, the controller may compress too.
 */
compress?: boolean | null, 
/**
 * The answer to `status_only`.
 */
status?: HostInfo, };

export type Workspace = { id: WorkspaceId, 
/**
 * The SSH connection that reaches the folder. Null if the folder is on the host.
 */
connection: string | null, path: string, name: string, worktree: Worktree | null, };

/**
 * The path is absolute, or begins with `~`.
 */
export type WorkspaceAdd = { path: string, connection?: string | null, };

/**
 * Finds up to 50 files whose paths contain the query. Paths are relative to the workspace.
 */
export type WorkspaceFind = { workspace: WorkspaceId, query: string, };

export type WorkspaceId = string;

/**
 * Fails while the workspace has worktrees.
 */
export type WorkspaceRemove = { workspace: WorkspaceId, };

/**
 * The workspaces that the device's grant covers.
 */
export type WorkspaceWatch = Record<symbol, never>;

/**
 * Marks a workspace as a git worktree of another. Grants for the parent also cover the worktree.
 */
export type Worktree = { parent: WorkspaceId, branch: string, 
/**
 * The branch that the worktree started from and is merged into.
 */
base: string, };

/**
 * Creates a branch in a new workspace, from the local branch `base` or else the current one. Returns after the
 * set-up command has run.
 */
export type WorktreeCreate = { workspace: WorkspaceId, branch: string, base?: string | null, };

/**
 * Reports what removing the worktree would destroy or end. Fails if it cannot be removed at all.
 */
export type WorktreeLosses = { workspace: WorkspaceId, };

/**
 * Merges the worktree's commits into the base branch, in the parent workspace. On a conflict the call
 * fails and leaves the parent unchanged.
 */
export type WorktreeMerge = { workspace: WorkspaceId, 
/**
 * Fails with `changed` unless the worktree is on this branch. The default is its original branch.
 */
branch?: string | null, };

/**
 * Needs `force` if anything would be lost. The branch is kept, unless it has been merged into its base.
 */
export type WorktreeRemove = { workspace: WorkspaceId, force?: boolean | null, 
/**
 * The version from `worktree.losses`. Fails with `changed` if the losses differ now.
 */
version?: string | null, };
