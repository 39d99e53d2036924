//! Each machine at the limits of `docs/limits.md`, and one past them.

use std::fmt::Debug;

use chrono::TimeDelta;
use uuid::Uuid;

use super::{
    access::{self, Access},
    account::{self, Account},
    catalogue::{self, Catalogue},
    conversation::*,
    terminal::{self, Size, Terminal},
    *,
};

/// Unlike `given`, it does not put each state through the codec, which a thousand commands would make slow.
fn after<M: Machine>(mut state: M, commands: impl IntoIterator<Item = M::Command>) -> M {
    for command in commands {
        for event in decide(&state, command, Stamp::default()).unwrap() {
            state.evolve(&event, Stamp::default());
        }
    }
    state
}

/// `command(limit)` is taken, and `command(limit + 1)` is not.
#[track_caller]
fn size<M: Machine<Event: Debug, Rejection: PartialEq>>(
    state: &M,
    limit: usize,
    command: impl Fn(usize) -> M::Command,
    rejection: M::Rejection,
) {
    let [at, over] = [limit, limit + 1].map(|size| decide(state, command(size), Stamp::default()).err());
    assert_eq!((at, over), (None, Some(rejection)));
}

/// So many commands are taken, and the next is not.
#[track_caller]
fn count<M: Machine<Rejection: PartialEq>>(
    state: M,
    limit: usize,
    command: impl Fn(usize) -> M::Command,
    rejection: M::Rejection,
) -> M {
    let full = after(state, (0..limit).map(&command));
    assert_eq!(decide(&full, command(limit), Stamp::default()).err(), Some(rejection));
    full
}

fn uuid(number: usize) -> Uuid {
    Uuid::from_u128(number as u128)
}

fn key(number: usize) -> Key {
    Key::digest(&[&number.to_be_bytes()])
}

fn send(extras: Extras) -> Command {
    Command::Send { id: MessageId::default(), by: key(0), text: "Go".into(), extras, now: false }
}

fn report(report: Report) -> Command {
    Command::Report { launch: 0, report }
}

/// A turn is running.
fn conversation() -> Conversation {
    let (workspace, agent, choices, parent) = Default::default();
    let ready = report(Report::Ready { session: "session".into(), resumed: true });
    after(
        Conversation::default(),
        [Command::Create { workspace, agent, choices, parent }, send(Extras::default()), ready],
    )
}

#[test]
fn attachments_and_mentions() {
    let (chat, (id, name, mime)) = (conversation(), <(AttachmentId, String, String)>::default());
    let attach = |size| Command::Attach {
        id,
        name: name.clone(),
        mime: mime.clone(),
        data: Data(vec![0; size].into()),
    };
    size(&chat, 10 << 20, attach, Rejection::AttachmentTooLarge((10 << 20) + 1));
    let attachment = Attachment { id, name, mime, size: 1 };
    let attached =
        |count| send(Extras { attachments: vec![attachment.clone(); count], mentions: Vec::new() });
    size(&chat, 16, attached, Rejection::TooManyExtras);
    let mention = |mentions| send(Extras { attachments: Vec::new(), mentions });
    size(&chat, 32, |count| mention(vec!["file".into(); count]), Rejection::TooManyExtras);
    size(&chat, 512, |bytes| mention(vec!["x".repeat(bytes)]), Rejection::BadMention);
}

#[test]
fn titles_and_reasons_are_cut() {
    for (over, title) in [(0, "x".repeat(200)), (1, "x".repeat(197) + "…")] {
        let failed =
            Report::Finished { outcome: Outcome::Failed, detail: "x".repeat(2000 + over), exited: false };
        let chat = after(conversation(), [Command::Rename { title: "x".repeat(200 + over) }, report(failed)]);
        assert_eq!((chat.title, chat.ending), (title, Some((Outcome::Failed, "x".repeat(2000)))));
    }
}

#[test]
fn open_asks_and_their_notes() {
    let raise =
        |number| Command::Raise { ask: Ask::site(AskId(uuid(number)), "site"), detail: String::new() };
    let chat = after(conversation(), (0..33).map(raise));
    assert!(chat.asks.iter().map(|open| open.ask.id.0).eq((0..32).map(uuid)));
    let note = |bytes| Command::Answer {
        ask: AskId(uuid(0)),
        answer: Answer { note: Some("x".repeat(bytes)), ..Answer::default() },
    };
    size(&chat, 1 << 20, note, Rejection::PromptTooLarge((1 << 20) + 1));
}

#[test]
fn open_tool_calls() {
    let call = |number: usize| {
        let (kind, status) = (ToolKind::Execute, ToolStatus::Running);
        let tool = Tool { call: number.to_string(), title: String::new(), kind, status, diff: false };
        report(Report::Output(vec![Output::Tool { tool, new: true, input: None, output: None }]))
    };
    let closes = |chat: &Conversation, number| {
        let events = decide(chat, call(number), Stamp::default()).unwrap();
        events.iter().any(|event| matches!(event, Event::RecordRevised { order: 2, .. }))
    };
    let chat = after(conversation(), (0..255).map(call));
    assert!(!closes(&chat, 255) && closes(&after(chat, [call(255)]), 256));
}

#[test]
fn terminals() {
    let open = |bytes, cols, rows| terminal::Command::Open {
        workspace: WorkspaceId::default(),
        command: vec!["x".repeat(bytes)],
        size: Size { cols: cols as u16, rows: rows as u16 },
    };
    size(
        &Terminal::default(),
        128 << 10,
        |bytes: usize| open(bytes, 1_usize, 1_usize),
        terminal::Rejection::BadCommand,
    );
    size(&Terminal::default(), 1000, |cols| open(1, cols, 1), terminal::Rejection::BadSize);
    size(&Terminal::default(), 500, |rows| open(1, 1, rows), terminal::Rejection::BadSize);
}

#[test]
fn an_upload_expires_only_after_its_time() {
    let (file, overwrite, source) = Default::default();
    let upload =
        after(transfer::Transfer::default(), [transfer::Command::Upload { file, overwrite, source }]);
    for late in [0, 1] {
        let before = Time::default() + TimeDelta::milliseconds(late);
        assert_eq!(
            decide(&upload, transfer::Command::Expire { before }, Stamp::default()).unwrap().len(),
            late as usize
        );
    }
}

#[test]
fn workspaces_and_their_sites() {
    let add =
        |number| catalogue::Command::Add { connection: None, path: format!("/{number}"), worktree: None };
    count(Catalogue::default(), 1000, add, catalogue::Rejection::TooManyWorkspaces);
    let id = Catalogue::id_of(None, "/0");
    let sites = (0..1001).map(|number: usize| catalogue::Command::AllowSite { id, site: number.to_string() });
    let sites = &after(after(Catalogue::default(), [add(0)]), sites).workspaces[&id].sites;
    assert!(sites.len() == 1000 && !sites.contains("1000"));
}

#[test]
fn devices_and_invitations() {
    use access::{Command::*, Rejection::*};
    let approve = |number| Approve { device: key(number), name: String::new(), grant: Default::default() };
    let invite = |number| Invite {
        id: InvitationId(uuid(number)),
        digest: key(number),
        grant: Default::default(),
        by: key(0),
    };
    let redeem =
        |number, name: usize| Redeem { digest: key(number), device: Key::default(), name: "x".repeat(name) };
    let refusal = |access: &Access, number| decide(access, redeem(number, 1), Stamp::default()).err();

    let full = after(count(Access::default(), 1000, approve, TooManyDevices), [invite(0)]);
    assert_eq!(refusal(&full, 0), Some(TooManyDevices));
    let invited = after(Access::default(), (0..257).map(invite));
    assert_eq!((refusal(&invited, 1), refusal(&invited, 0)), (None, Some(NoSuchInvitation)));
    for (bytes, name) in [(100, "x".repeat(100)), (101, "x".repeat(97) + "…")] {
        assert_eq!(after(invited.clone(), [redeem(1, bytes)]).devices[&Key::default()].name, name);
    }
}

#[test]
fn an_account() {
    use account::{Command::*, Rejection::*};
    let new = || after(Account::default(), [Create { method: account::Method::Email, name: "Owner".into() }]);
    let passkey =
        |number| AddPasskey { link: None, id: key(number), device: String::new(), credential: String::new() };
    count(new(), 64, passkey, TooManyPasskeys);

    let linked = after(new(), (0..17).map(|number| MakeLink { digest: key(number), by: None }));
    assert_eq!(
        [1, 0].map(|number| linked.check_link(key(number), Time::default())),
        [Ok(()), Err(LinkInvalid)]
    );

    let enroll = |number| Enroll { host: key(number), name: String::new(), digest: key(number) };
    let revoke = |number| Revoke { host: key(number) };
    let emptied = after(count(new(), 1000, enroll, TooManyMachines), (0..1000).map(revoke));
    assert_eq!(emptied.check_machine(key(0)), Err(Revoked));
    assert_eq!(after(emptied, [enroll(1000), revoke(1000)]).check_machine(key(0)), Err(NoSuchMachine));
}
