//! The stored bytes of everything that a release has written. A line of `tests/golden/events.txt`
//! never changes: if one does, logs on people's disks no longer open.

use crate::events::{Digest, PublicKey};
use std::fmt::Debug;

use strum::{VariantArray, VariantNames};
use uuid::Uuid;

use crate::{
    events::{conversation::*, testing::assert_golden, *},
    store::{
        codec,
        log::{envelope::*, format1::Payload},
        projections::keys::LAYOUT,
        projections::{keys::Table, *},
        *,
    },
};

const UUID: Uuid = Uuid::from_u128(0x0102_0304_0506_0708_090a_0b0c_0d0e_0f10);
const KEY: PublicKey = PublicKey([0xab; 32]);
const DIGEST: Digest = Digest([0xab; 32]);

fn time() -> Time {
    Time::from_timestamp_millis(1_800_000_000_123).unwrap()
}

fn line<T: Stored + Debug>(value: &T) -> String {
    let bytes = codec::encode(value).unwrap();
    assert_eq!(codec::decode::<T>(&bytes).unwrap(), *value);
    format!("{} {value:?}\n", hex::encode(bytes))
}

/// Fails if a variant has no example.
fn events<E: Stored + Debug + VariantNames>(examples: &[E]) -> String {
    let named =
        |name: &str| examples.iter().any(|example| format!("{example:?}").split(' ').next() == Some(name));
    assert_eq!(E::VARIANTS.iter().find(|name| !named(name)), None, "this event needs an example");
    for example in examples {
        let json = serde_json::to_string(example).unwrap();
        assert_eq!(serde_json::from_str::<E>(&json).unwrap(), *example, "an export must give it back");
        let redacted = crate::store::backup::redact::Redactor::new().event(example).unwrap();
        let texts =
            |event| format!("{event:?}").split('"').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
        assert!(
            texts(&redacted)
                .iter()
                .all(|text| text.len() < 4 || !texts(example).contains(text) || text == "revoked"),
            "{redacted:?}"
        );
    }
    examples.iter().map(line).collect()
}

fn variants<T: Stored + Debug + VariantArray>() -> String {
    T::VARIANTS.iter().map(line).collect()
}

fn access() -> Vec<access::Event> {
    use access::Event::*;
    let grant = || access::Grant {
        scopes: [access::Scope::Read].into(),
        workspaces: Some([WorkspaceId(UUID)].into()),
    };
    let id = InvitationId(UUID);
    let device = KEY;
    let name = || "name".to_owned();
    vec![
        OwnerAdmitted { device, name: name() },
        InvitationMade { id, digest: Digest([1; 32]), grant: grant(), by: device, expires: time() },
        InvitationVoided { id },
        DevicePaired { device, name: name(), grant: grant(), invitation: id },
        GrantChanged { device, grant: grant() },
        DeviceDeparted { device },
        DeviceRevoked { device: PublicKey([2; 32]) },
        DeviceApproved { device: PublicKey([3; 32]), name: name(), grant: grant() },
        EnrollmentRevoked { enrollment: DIGEST },
        HubObserved { enrollment: DIGEST, url: "url".into() },
        InvitationUsed { id, device },
    ]
}

fn account() -> Vec<account::Event> {
    use account::{Event::*, Method};
    let id = SessionId(UUID);
    let digest = Digest([1; 32]);
    let text = || "text".to_owned();
    vec![
        AccountCreated { method: Method::Email, name: text() },
        SignedOut { id },
        SignedIn { id, digest, device: text(), method: Method::Github, expires: time() },
        PasskeyRemoved { id: DIGEST },
        PasskeyAdded { link: Some(digest), id: DIGEST, device: text(), credential: text() },
        PasskeyUpdated { id: DIGEST, credential: text() },
        LinkMade { digest, by: Some(id), expires: time() },
        MachineEnrolled { host: KEY, name: text(), digest },
        MachineRevoked { host: KEY },
        MachineEnrolled { host: PublicKey(digest.0), name: text(), digest: DIGEST },
        MachineEnabled { host: PublicKey(digest.0) },
        MachineDisabled { host: PublicKey(digest.0) },
        AccountRenamed { name: text() },
    ]
}

fn relay() -> Vec<relay::Event> {
    use relay::Event::*;
    let route = relay::Route { account: AccountId(UUID), session: SessionId(UUID), host: KEY };
    vec![
        RelayClosed { route, by: relay::Party::Hub, code: "code".into(), reason: "reason".into() },
        RelayOpened { route },
        TicketIssued { route, digest: DIGEST, expires: time() },
    ]
}

fn catalogue() -> Vec<catalogue::Event> {
    use catalogue::Event::*;
    let id = WorkspaceId(UUID);
    vec![
        WorkspaceRemoved { id },
        WorkspaceAdded {
            id,
            connection: Some("connection".into()),
            path: "/path".into(),
            worktree: Some(catalogue::Worktree {
                parent: WorkspaceId::default(),
                branch: "branch".into(),
                base: "base".into(),
            }),
        },
        ChoiceRemembered { id, agent: "agent".into(), setting: "model".into(), value: "large".into() },
        SiteForgotten { id, site: "site".into() },
        SiteAllowed { id, site: "site".into() },
    ]
}

fn hold() -> Vec<hold::Event> {
    use hold::{Event::*, Reason::*};
    let holder = hold::Holder {
        id: HoldId(UUID),
        device: KEY,
        name: "name".into(),
        conversation: Some(ConversationId(UUID)),
    };
    let releases = [HandedBack, Unwatched, Resumed, BrowserEnded, HostEnded]
        .map(|reason| HoldReleased { id: holder.id, reason });
    releases.into_iter().chain([HoldsExpired { through: 300 }, HoldTaken { holder }]).collect()
}

fn retention() -> Vec<retention::Event> {
    vec![retention::Event::StreamsExpired { kind: Kind::Tunnel, through: [(UUID, 300)].into() }]
}

fn schedule() -> Vec<schedule::Event> {
    use schedule::{Event::*, PauseReason, Plan};
    let plan = Plan {
        workspace: WorkspaceId(UUID),
        agent: "agent".into(),
        model: Some("large".into()),
        mode: Some("auto".into()),
        worktree: true,
        cron: "30 7 * * *".into(),
        zone: "Europe/Lisbon".into(),
    };
    vec![
        ScheduleRemoved { through: 300 },
        ScheduleCreated { plan, prompt: "prompt".into(), by: KEY, next: time() },
        ScheduleResumed { by: KEY, next: time() },
        SchedulePaused { reason: PauseReason::Failing },
        RunStarted { by: Some(KEY), next: Some(time()) },
        RunLaunched,
        RunEnded { outcome: Outcome::Failed, detail: "detail".into() },
    ]
}

fn tunnel() -> Vec<tunnel::Event> {
    vec![
        tunnel::Event::TunnelOpened { device: KEY },
        tunnel::Event::TunnelClosed { reason: "revoked".into() },
    ]
}

fn terminal() -> Vec<terminal::Event> {
    use terminal::Event::*;
    vec![
        TerminalClosing,
        TerminalClosed,
        TerminalOpened {
            workspace: WorkspaceId(UUID),
            command: vec!["sh".into()],
            size: terminal::Size { cols: 300, rows: 24 },
        },
        TerminalSought,
        OutputCheckpointed { cursor: 300 },
        TerminalStopping,
        TerminalEnded { code: Some(3), cursor: 301 },
    ]
}

fn transfer() -> Vec<transfer::Event> {
    use transfer::{Ending, Event::*};
    let file =
        || transfer::File { workspace: WorkspaceId(UUID), path: "path".into(), size: 300, mode: Some(0o600) };
    vec![
        DownloadBegan { file: file(), offset: 1 },
        UploadVerified { sha256: DIGEST },
        UploadAbandoned { ending: Ending::Expired },
        TransferEnded { ending: Ending::Changed },
        UploadBegan { file: file(), overwrite: true, source: DIGEST },
        ChunkStored { offset: 2 },
    ]
}

/// In an order that leaves something in every part of the state.
fn conversation() -> Vec<Event> {
    use Event::*;
    let id = MessageId(UUID);
    let text = || "text".to_owned();
    let choices = || Choices::from([("model".into(), "large".into())]);
    let attachment =
        || Attachment { id: AttachmentId(UUID), name: "name".into(), mime: "mime".into(), size: 300 };
    let extras = || Extras { attachments: vec![attachment()], mentions: vec!["path".into()] };
    let offered = || vec![Choice { value: "value".into(), name: "name".into(), description: "about".into() }];
    let field = Field {
        key: "key".into(),
        title: "title".into(),
        description: "about".into(),
        kind: FieldKind::OneOf,
        required: true,
        choices: offered(),
    };
    let options = vec![AskOption { id: "id".into(), name: "name".into(), effect: Effect::RejectOnce }];
    let values = [
        Value::Text(text()),
        Value::Number(0.5),
        Value::Integer(-3),
        Value::Boolean(true),
        Value::List(vec![text()]),
    ];
    let tool = Tool {
        call: "call".into(),
        title: "title".into(),
        kind: ToolKind::Execute,
        status: ToolStatus::Running,
        diff: true,
    };
    let mut events = vec![
        ConversationDeleted { through: 300 },
        ConversationCreated { workspace: WorkspaceId(UUID), agent: "agent".into(), choices: choices() },
        ConversationRenamed { title: "title".into() },
        ConversationArchived { archived: true },
        ConversationSeen,
        SessionAdopted { session: "session".into() },
        AttachmentAdded { attachment: attachment(), data: Data(vec![0, 255].into()) },
        MessageUnqueued { id },
        AgentEnded,
        AgentLaunched,
        AgentReady { session: "session".into() },
        LaunchAbandoned { outcome: Outcome::Failed, detail: text() },
        TurnEnded { outcome: Outcome::RateLimited, detail: text() },
        TurnStarted { message: id, order: 1, text: Quote { revision: 2, length: 4 }, extras: extras() },
        TurnStopping { outcome: Outcome::Superseded },
        MessageAccepted { id, by: KEY, text: text(), extras: extras() },
        MessageEdited { id, by: KEY, text: text() },
        ResumeFailed,
        SettingAnswered { setting: "model".into() },
        MessagePromoted { id },
        QueueResumed,
        MessagesBlocked { ids: vec![id], reason: Block::Interrupted },
        SettingsOffered {
            settings: vec![Setting {
                id: "id".into(),
                name: "name".into(),
                kind: SettingKind::Mode,
                choices: offered(),
            }],
        },
        SettingChosen { setting: "model".into(), value: "large".into() },
        SettingsReported { choices: choices() },
        CommandsOffered {
            commands: vec![SlashCommand {
                name: "name".into(),
                description: "about".into(),
                hint: "hint".into(),
            }],
        },
        UsageReported {
            usage: Usage { used: 1, size: 2, cost: Some(Cost { amount: 0.25, currency: "USD".into() }) },
        },
        AskClosed {
            id: AskId(UUID),
            verdict: Verdict::Answered,
            option: Some("id".into()),
            values: ('a'..).map(String::from).zip(values).collect(),
        },
        AskOpened {
            ask: Ask {
                id: AskId(UUID),
                kind: AskKind::Question,
                title: "title".into(),
                diff: false,
                options,
                fields: vec![field],
            },
            detail: text(),
        },
        RecordRevised { order: 2, head: Head::Agent },
        TextWritten { order: 2, part: Part::Input, offset: 300, text: text() },
        RecordDeleted { order: 2 },
    ];
    let heads = [
        Head::User { message: id, extras: extras() },
        Head::Thought,
        Head::Tool(tool),
        Head::Plan { steps: vec![Step { text: text(), status: StepStatus::Running }] },
        Head::Answer { title: "title".into(), verdict: Verdict::Denied },
        Head::Notice(Notice::ContextLost),
    ];
    events.extend(heads.into_iter().zip(3..).map(|(head, order)| RecordOpened { order, head }));
    let child = ConversationId(UUID);
    events.extend([
        DelegationEnded,
        DelegationEnabled { by: KEY },
        ChildDropped { child },
        ChildStarted { child },
        ParentNamed { parent: child },
    ]);
    events
}

/// Kept apart from `conversation`, whose projections are pinned as they were released.
fn later_conversation() -> Vec<Event> {
    use Event::*;
    let message = MessageId(UUID);
    let file = Attachment { id: AttachmentId(UUID), name: "name".into(), mime: "mime".into(), size: 300 };
    vec![
        MentionsEdited { id: message, paths: vec!["path".into()] },
        AgentSignedOut,
        AgentSignedIn,
        SessionMoved { session: "moved".into() },
        RecapGiven,
        SessionAbandoned,
        RecordOpened { order: 9, head: Head::File(file) },
        RecordIdentified { order: 9, id: "message".into() },
        TurnReopened,
        AskMarked { id: AskId(UUID), mark: AskMark::Lasting },
        LimitReported { resets: Some(time()) },
        TitleSuggested { title: "title".into() },
        SteeringOffered,
        SteeringRefused,
        TurnSteered { message, order: 10, text: Quote { revision: 2, length: 4 }, extras: Extras::default() },
        SteeringBegan { message },
        AgentKept { credentials: Credentials { browser: DIGEST, delegation: Some(DIGEST) } },
        AgentFound,
        AgentCheckpointed { checkpoint: Checkpoint { step: 1, offset: 300, instructed: 2 } },
        AgentSought,
        MessageReleased { id: message },
        MessagePostponed { id: message, until: time() },
        ForkBegan { source: ConversationId(UUID) },
        ForkFinished { session: Some("forked".into()) },
        SteeringCopied,
        ContinuationBegan,
        ContinuationAbandoned,
        ContinuationPlanned { message, tries: 2 },
        AllowanceReported {
            allowance: Allowance { window: "five_hour".into(), percent: 42, resets: Some(time()) },
        },
        StartSnapshotTaken { snapshot: TurnSnapshot::Missing("reason".into()) },
        TurnOverlapped,
        EndSnapshotTaken {
            prompt: Some(10),
            end: EndSnapshot {
                snapshot: TurnSnapshot::Taken(DIGEST),
                figures: Figures { files: 3, added: 300, removed: 12 },
                late: true,
            },
            shared: false,
        },
        UndoEnded { applied: true },
        TurnMarked { prompt: 10, undone: Some(1) },
        UndoBegan {
            undo: Undo {
                id: CommandId(UUID),
                number: 2,
                span: SnapshotSpan { before: DIGEST, after: Digest([1; 32]) },
                files: 3,
                turns: (1, 2),
                prompts: vec![1, 10],
                redo: true,
            },
        },
        UndosMentioned,
        RecordsSeen { through: 9 },
        RecordNested { order: 9, parent: 5 },
    ]
}

fn state<M: Machine>(events: &[M::Event]) -> M {
    let mut state = M::default();
    events
        .iter()
        .zip(1..)
        .for_each(|(event, revision)| state.evolve(event, Stamp { revision, time: time(), relayed: true }));
    state
}

#[test]
fn events_keep_their_bytes() {
    let stream = StreamId { kind: Kind::Conversation, id: UUID };
    let sealed = |payload| {
        let cause = Cause {
            device: Some(KEY),
            command: Some((CommandId(UUID), Digest([1; 32]))),
            origin: Some(CommandId(UUID)),
            relayed: true,
        };
        let envelope = Envelope { position: 70_000, stream, revision: 300, time: time(), cause, payload };
        assert_eq!(Envelope::unseal(&envelope.seal().unwrap()).unwrap(), envelope);
        format!("{} {envelope:?}\n", hex::encode(envelope.seal().unwrap()))
    };
    let parts = [
        format!("{} the key of an event\n", hex::encode(Table::Events.at(stream).number(300))),
        sealed(Payload::Inline(vec![1, 2])),
        sealed(Payload::Blob { digest: DIGEST, length: 5000 }),
        events(&access()),
        events(&catalogue()),
        events(&tunnel()),
        events(&[conversation(), later_conversation()].concat()),
        events(&terminal()),
        events(&transfer()),
        events(&hold()),
        events(&account()),
        events(&relay()),
        events(&retention()),
        events(&schedule()),
        variants::<schedule::PauseReason>(),
        variants::<account::Method>(),
        variants::<relay::Party>(),
        variants::<transfer::Ending>(),
        variants::<Kind>(),
        variants::<access::Scope>(),
        variants::<Outcome>(),
        variants::<Block>(),
        variants::<Status>(),
        variants::<ToolKind>(),
        variants::<ToolStatus>(),
        variants::<Part>(),
        variants::<StepStatus>(),
        variants::<Notice>(),
        variants::<ForkContext>(),
        variants::<AskKind>(),
        variants::<AskMark>(),
        variants::<Effect>(),
        variants::<Verdict>(),
        variants::<FieldKind>(),
        variants::<SettingKind>(),
    ];
    assert_golden("tests/golden/events.txt", &parts.concat());
}

/// The files of format 2. A change here is a new format, which needs a migration.
#[test]
fn frames_packs_and_the_manifest_keep_their_bytes() {
    use log::{block::Framer, frame, manifest, name::Name, pack};

    let stream = StreamId { kind: Kind::Conversation, id: UUID };
    let events =
        [(70_000, 300, None), (70_005, 301, Some(CommandId(UUID)))].map(|(position, revision, origin)| {
            let cause = Cause { origin, ..Cause::default() };
            Recorded { position, stream, revision, time: time(), cause, payload: vec![1, 2] }
        });
    let mut framer = Framer::for_journal();
    events.iter().for_each(|event| framer.push(event).unwrap());
    let frame::Frame { header, body } = framer.finish().unwrap().remove(0);
    let mut framed = Vec::new();
    frame::write(&mut framed, frame::Header { group: (69_999, 70_006), ..header }, &body, 7).unwrap();

    let dir = testing::scratch();
    let name = Name { first: 1, last: Some(70_005), generation: 2, salt: 7 };
    log::recovery::create_folders(dir.path()).unwrap();
    pack::write_events(dir.path(), name, events.into()).unwrap();
    let packed = std::fs::read(name.path(dir.path())).unwrap();

    let heads = [(stream, 300)].into();
    let loss = manifest::Loss {
        cause: "cause".into(),
        first: 1,
        last: 2,
        heads,
        is_unattributed: true,
        may_be_vital: false,
    };
    let manifest =
        manifest::Manifest { epoch: UUID, erased_through: 300, lost: vec![(1, 2)], unhandled: vec![loss] };
    let lines = [
        format!("{} a frame\n", hex::encode(framed)),
        format!("{} the SHA-256 of {name}\n", Digest::of(&[&packed])),
        format!("{} a manifest\n", hex::encode(codec::encode_checked(&manifest).unwrap())),
    ];
    assert_golden("tests/golden/files.txt", &lines.concat());
}

/// When this fails, raise the table's `Table::layout`, so that the next start rebuilds it.
#[test]
fn projections_keep_their_bytes() {
    let cause = Cause { device: None, command: Some((CommandId(UUID), DIGEST)), ..Cause::default() };
    let (commit, _) = Fold::<Conversation>::new(ConversationId(UUID).into())
        .commit(&conversation(), time(), cause)
        .unwrap();
    let rows = commit.rows.iter().map(|(key, value)| {
        format!("{} {}\n", hex::encode(key), value.as_ref().map_or("-".into(), hex::encode))
    });
    assert_golden(
        "tests/golden/projections.txt",
        &[
            rows.collect(),
            line(&Listing::of(&state(&conversation()))),
            line(&state::<terminal::Terminal>(&terminal()).listing().unwrap()),
            line(&state::<transfer::Transfer>(&transfer()).listing().unwrap()),
            line(&state::<schedule::Schedule>(&schedule()).listing().unwrap()),
        ]
        .concat(),
    );
}

/// When this fails, raise `LAYOUT` and rename the file, and old snapshots are ignored.
#[test]
fn states_keep_their_bytes_within_a_layout() {
    let lines = [
        line(&state::<access::Access>(&access())),
        line(&state::<catalogue::Catalogue>(&catalogue())),
        line(&state::<tunnel::Tunnel>(&tunnel())),
        line(&state::<Conversation>(&[conversation(), later_conversation()].concat())),
        line(&state::<terminal::Terminal>(&terminal())),
        line(&state::<transfer::Transfer>(&transfer())),
        line(&state::<hold::Hold>(&hold())),
        line(&state::<account::Account>(&account())),
        line(&state::<relay::Relay>(&relay())),
        line(&state::<retention::Retention>(&retention())),
        line(&state::<schedule::Schedule>(&schedule())),
    ];
    assert_golden(&format!("tests/golden/states-{LAYOUT}.txt"), &lines.concat());
}
