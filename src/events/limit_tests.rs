//! Tests each machine at the limits of `docs/limits.md`, and one past them.

use crate::events::{Digest, PublicKey};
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

/// Applies commands. Unlike `given`, it skips the codec, which would be slow for a thousand commands.
fn after<M: Machine>(mut state: M, commands: impl IntoIterator<Item = M::Command>) -> M {
    for command in commands {
        for event in decide(&state, command, Stamp::default()).unwrap() {
            state.evolve(&event, Stamp::default());
        }
    }
    state
}

/// Asserts that `command(limit)` is accepted and `command(limit + 1)` is rejected.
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

/// Asserts that `limit` commands are accepted and the next is rejected.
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

fn key(number: usize) -> PublicKey {
    PublicKey(digest(number).0)
}

fn digest(number: usize) -> Digest {
    Digest::of(&[&number.to_be_bytes()])
}

fn send(extras: Extras) -> Command {
    Command::Send { id: MessageId::default(), by: key(0), text: "Go".into(), extras, now: false }
}

fn report(report: Report) -> Command {
    Command::Report { launch: 0, report }
}

/// A conversation with a running turn.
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
    let chat = conversation();
    let (id, name, mime) = <(AttachmentId, String, String)>::default();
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
fn prompts_and_the_text_of_a_form() {
    let queued = MessageId(uuid(1));
    let by = key(0);
    let too_large = || Rejection::PromptTooLarge((1 << 20) + 1);
    let prompt = |bytes| Command::Send {
        id: queued,
        by,
        text: "x".repeat(bytes),
        extras: Extras::default(),
        now: false,
    };
    size(&conversation(), 1 << 20, prompt, too_large());
    let edit = |bytes| Command::Edit { id: queued, by, text: "x".repeat(bytes), mentions: Vec::new() };
    size(&after(conversation(), [prompt(1)]), 1 << 20, edit, too_large());

    let (title, description, choices) = Default::default();
    let field =
        Field { key: "key".into(), title, description, kind: FieldKind::Text, required: true, choices };
    let options = vec![AskOption { id: "yes".into(), name: String::new(), effect: Effect::AllowOnce }];
    let ask = Ask { kind: AskKind::Question, options, fields: vec![field], ..Ask::site(AskId(uuid(0)), "") };
    let asking = after(conversation(), [report(Report::Asked { ask, detail: String::new(), mark: None })]);
    let fill = |bytes| Command::Answer {
        ask: AskId(uuid(0)),
        answer: Answer { fields: [("key".into(), vec!["x".repeat(bytes)])].into(), ..Answer::default() },
    };
    size(&asking, 1 << 20, fill, Rejection::BadAnswer("The field `key` takes at most 1 MiB.".into()));
}

/// Asserts that `name` returns a text of `limit` bytes whole, and truncates a longer one.
#[track_caller]
fn cut(limit: usize, name: impl Fn(String) -> String) {
    let names = [limit, limit + 1].map(|bytes| name("x".repeat(bytes)));
    assert_eq!(names, ["x".repeat(limit), "x".repeat(limit - 3) + "…"]);
}

#[test]
fn a_first_title_a_site_and_an_attachments_name_are_cut() {
    cut(300, |site| Ask::site(AskId(uuid(0)), &site).title);
    cut(80, |text| {
        let (workspace, agent, choices, parent) = Default::default();
        let (id, by, extras, now) = Default::default();
        let commands = [
            Command::Create { workspace, agent, choices, parent },
            Command::Send { id, by, text, extras, now },
        ];
        after(Conversation::default(), commands).title
    });
    let attached = |name, mime| {
        let attach = Command::Attach { id: AttachmentId::default(), name, mime, data: Data(vec![0].into()) };
        match decide(&conversation(), attach, Stamp::default()).unwrap().remove(0) {
            Event::AttachmentAdded { attachment, .. } => attachment,
            other => panic!("{other:?}"),
        }
    };
    cut(200, |name| attached(name, String::new()).name);
    cut(100, |mime| attached(String::new(), mime).mime);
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
        let kind = ToolKind::Execute;
        let status = ToolStatus::Running;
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
    let day = std::time::Duration::from_secs(24 * 3600);
    let deadline = upload.deadline(super::Lifetimes { upload: day }).unwrap();
    assert_eq!(deadline.at, Time::default() + day);
    assert!(after(upload, [deadline.command]).deadline(super::Lifetimes::UNLIMITED).is_none());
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
        digest: digest(number),
        grant: Default::default(),
        by: key(0),
    };
    let redeem = |number, name: usize| Redeem {
        digest: digest(number),
        device: PublicKey::default(),
        name: "x".repeat(name),
        replace_grant: false,
    };
    let refusal = |access: &Access, number| decide(access, redeem(number, 1), Stamp::default()).err();

    let full = after(count(Access::default(), 1000, approve, TooManyDevices), [invite(0)]);
    assert_eq!(refusal(&full, 0), Some(TooManyDevices));
    let invited = after(Access::default(), (0..257).map(invite));
    assert_eq!((refusal(&invited, 1), refusal(&invited, 0)), (None, Some(NoSuchInvitation)));
    for (bytes, name) in [(100, "x".repeat(100)), (101, "x".repeat(97) + "…")] {
        assert_eq!(after(invited.clone(), [redeem(1, bytes)]).devices[&PublicKey::default()].name, name);
    }
}

#[test]
fn an_account() {
    use account::{Command::*, Rejection::*};
    let new = || after(Account::default(), [Create { method: account::Method::Email, name: "Owner".into() }]);
    let passkey = |number| AddPasskey {
        link: None,
        id: digest(number),
        device: String::new(),
        credential: String::new(),
    };
    count(new(), 64, passkey, TooManyPasskeys);

    let linked = after(new(), (0..17).map(|number| MakeLink { digest: digest(number), by: None }));
    assert_eq!(
        [1, 0].map(|number| linked.check_link(digest(number), Time::default())),
        [Ok(()), Err(LinkInvalid)]
    );

    let enroll = |number| Enroll { host: key(number), name: String::new(), digest: digest(number) };
    let revoke = |number| Revoke { host: key(number) };
    for times in [100, 101] {
        let again =
            |number| [Enroll { host: key(0), name: String::new(), digest: digest(number) }, revoke(0)];
        assert_eq!(after(new(), (0..times).flat_map(again)).revocations(key(0)).len(), 100);
    }
    let emptied = after(count(new(), 1000, enroll, TooManyMachines), (0..1000).map(revoke));
    assert_eq!(emptied.check_machine(key(0)), Err(Revoked));
    assert_eq!(after(emptied, [enroll(1000), revoke(1000)]).check_machine(key(0)), Err(NoSuchMachine));
}

#[test]
fn an_accounts_sign_ins_links_and_names() {
    use account::{Command::*, Method::Email, Rejection::*};
    let named = |name| after(Account::default(), [Create { method: Email, name }]);
    let new = || named("Owner".into());
    let sign_in = |number, device| SignIn {
        id: SessionId(uuid(number)),
        digest: digest(number),
        device,
        method: Email,
    };
    for (count, kept) in [(256, true), (257, false)] {
        let account = after(new(), (0..count).map(|number| sign_in(number, String::new())));
        assert_eq!(
            (account.sessions.len(), account.session(digest(0), Time::default()).is_some()),
            (256, kept)
        );
    }

    let linked = after(new(), [MakeLink { digest: digest(0), by: None }]);
    let check = |millis| linked.check_link(digest(0), Time::default() + TimeDelta::milliseconds(millis));
    assert_eq!([599_999, 600_000].map(check), [Ok(()), Err(LinkInvalid)]);

    let id = digest(0);
    let credential = String::new;
    cut(254, |name| named(name).name);
    cut(100, |device| after(new(), [sign_in(0, device)]).sessions[0].device.clone());
    cut(100, |name| after(new(), [Enroll { host: key(0), name, digest: id }]).machines[&key(0)].name.clone());
    cut(100, |device| {
        after(new(), [AddPasskey { link: None, id, device, credential: credential() }]).passkeys[&id]
            .device
            .clone()
    });
}
