use crate::events::PublicKey;
use uuid::Uuid;

use super::*;
use crate::events::{
    AskId,
    testing::{Scenario, given},
};

pub(super) const A: MessageId = MessageId(Uuid::from_u128(0xa));
pub(super) const B: MessageId = MessageId(Uuid::from_u128(0xb));
pub(super) const C: MessageId = MessageId(Uuid::from_u128(0xc));
pub(super) const NOTE: MessageId = MessageId(Uuid::from_u128(0xd));
const ASK: AskId = AskId(Uuid::from_u128(1));
pub(super) const PHONE: DeviceId = PublicKey([2; 32]);

pub(super) type Chat = Scenario<Conversation>;

pub(super) fn send(id: MessageId) -> Command {
    Command::Send { id, by: PHONE, text: "Fix it".into(), extras: Extras::default(), now: false }
}

fn answer(answer: Answer) -> Command {
    Command::Answer { ask: ASK, answer: Answer { message: NOTE, ..answer } }
}

fn choose(option: &str) -> Command {
    answer(Answer { option: Some(option.into()), ..Answer::default() })
}

fn tool(status: ToolStatus) -> Report {
    let tool = Tool { call: "1".into(), title: "make".into(), kind: ToolKind::Execute, status, diff: false };
    Report::Output(vec![Output::Tool {
        tool,
        new: status != ToolStatus::Completed,
        input: None,
        output: None,
    }])
}

fn ask(kind: AskKind, fields: Vec<Field>) -> Report {
    let option = |id: &str, effect| AskOption { id: id.into(), name: id.into(), effect };
    let options = vec![option("yes", Effect::AllowOnce), option("no", Effect::RejectOnce)];
    Report::Asked {
        ask: Ask { id: ASK, kind, title: "make".into(), diff: false, options, fields },
        detail: "make".into(),
        mark: None,
    }
}

pub(super) fn created() -> Chat {
    given([Command::Create {
        parent: None,
        workspace: WorkspaceId::default(),
        agent: "agent".into(),
        choices: Choices::new(),
    }])
}

/// A's turn is running, and B waits behind it.
pub(super) fn running() -> Chat {
    created().and(send(A)).ready().and(send(B))
}

fn asking() -> Chat {
    running().reports(tool(ToolStatus::Pending)).reports(ask(AskKind::Permission, Vec::new()))
}

impl Chat {
    pub(super) fn reports(self, report: Report) -> Self {
        let launch = self.state.driver().unwrap();
        self.and(Command::Report { launch, report })
    }

    pub(super) fn ready(self) -> Self {
        self.reports(Report::Ready { session: "session".into(), resumed: true })
    }

    pub(super) fn finishes(self, outcome: Outcome) -> Self {
        self.reports(Report::Finished { outcome, detail: String::new(), exited: false })
    }

    #[track_caller]
    pub(super) fn then_runs(self, turn: Option<MessageId>, queue: &[(MessageId, Option<Block>)]) -> Self {
        let waiting: Vec<_> = self.state.queue.iter().map(|message| (message.id, message.blocked)).collect();
        assert_eq!((self.state.turn.as_ref().map(|turn| turn.message), &waiting[..]), (turn, queue));
        self
    }

    #[track_caller]
    pub(super) fn then_is(self, status: Status) -> Self {
        assert_eq!(self.state.status(), status);
        self
    }

    #[track_caller]
    pub(super) fn then_has(self, event: Event) -> Self {
        assert!(self.events().contains(&event), "{event:?} is not among {:?}", self.events());
        self
    }
}

#[test]
fn messages_run_one_at_a_time_in_order() {
    running()
        .and(send(C))
        .then_runs(Some(A), &[(B, None), (C, None)])
        .finishes(Outcome::Completed)
        .then_runs(Some(B), &[(C, None)])
        .finishes(Outcome::Completed)
        .finishes(Outcome::Completed)
        .then_is(Status::Idle);
}

#[test]
fn a_message_waits_for_an_agent_that_is_launched_once() {
    created()
        .when(Command::Wake)
        .then([Event::AgentLaunched])
        .when(Command::Wake)
        .then([])
        .and(send(A))
        .then_is(Status::Starting)
        .ready()
        .then_runs(Some(A), &[]);
}

#[test]
fn a_failed_launch_loses_no_message() {
    created()
        .and(send(A))
        .reports(Report::Exited { detail: "not signed in".into() })
        .then_is(Status::Failed)
        .then_runs(None, &[(A, Some(Block::Failed))])
        .and(Command::Resume)
        .ready()
        .then_runs(Some(A), &[]);
}

#[test]
fn a_restart_interrupts_the_turn_and_blocks_the_rest() {
    let restarted =
        asking().restart().then_is(Status::Interrupted).then_runs(None, &[(B, Some(Block::Interrupted))]);
    assert!(restarted.state.recovery().is_none() && restarted.state.asks.is_empty());
}

/// The agent is ready under a keeper, and A's turn is running.
fn kept() -> Chat {
    let credentials = Credentials { browser: Default::default(), delegation: None };
    let ready = Report::Ready { session: "session".into(), resumed: false };
    created().and(send(A)).reports(batch(vec![Report::Kept(credentials), ready]))
}

fn batch(reports: Vec<Report>) -> Report {
    Report::Batch { reports, checkpoint: Some(Checkpoint::default()) }
}

#[test]
fn a_restart_seeks_a_kept_agent_and_ignores_its_last_driver() {
    let before = kept().and(send(B)).reports(ask(AskKind::Permission, Vec::new()));
    let launch = before.state.launch().unwrap();
    let stale = Command::Report { launch, report: batch(vec![tool(ToolStatus::Running)]) };
    let sought = before.restart().then([Event::AgentSought]).then_is(Status::Asking).when(stale).then([]);
    sought
        .reports(Report::NotFound { detail: String::new() })
        .then_is(Status::Interrupted)
        .then_runs(None, &[(B, Some(Block::Interrupted))]);
}

#[test]
fn no_turn_starts_until_a_sought_agent_is_found_or_replaced() {
    let sought = || kept().finishes(Outcome::Completed).restart().and(send(B)).then_runs(None, &[(B, None)]);
    sought().reports(Report::Found).then_runs(Some(B), &[]);
    sought()
        .reports(Report::NotFound { detail: String::new() })
        .then([Event::AgentEnded, Event::AgentLaunched]);
}

#[test]
fn an_instruction_is_remembered_until_a_checkpoint_has_passed_it() {
    let stopping = kept().and(Command::Cancel);
    let [prompt, cancel] = stopping.state.instructions[..] else { panic!("{:?}", stopping.state) };
    let checkpoint = Some(Checkpoint { instructed: prompt, ..Checkpoint::default() });
    assert_eq!(
        stopping.reports(Report::Batch { reports: Vec::new(), checkpoint }).state.instructions,
        [cancel]
    );
}

#[test]
fn a_restart_at_rest_interrupts_nothing() {
    created()
        .and(send(A))
        .ready()
        .finishes(Outcome::Completed)
        .restart()
        .then([Event::AgentEnded])
        .then_is(Status::Idle);
}

#[test]
fn a_bad_ending_blocks_the_queue_with_its_reason() {
    for (outcome, reason) in [
        (Outcome::Failed, Block::Failed),
        (Outcome::RateLimited, Block::RateLimited),
        (Outcome::Stopped, Block::Stopped),
    ] {
        running().finishes(outcome).then_runs(None, &[(B, Some(reason))]);
    }
}

#[test]
fn a_new_message_runs_ahead_of_blocked_ones() {
    running()
        .finishes(Outcome::Failed)
        .and(send(C))
        .then_runs(Some(C), &[(B, Some(Block::Failed))])
        .finishes(Outcome::Completed)
        .then_is(Status::Idle);
}

#[test]
fn a_message_sent_after_stop_is_not_blocked_by_it() {
    running()
        .and(Command::Cancel)
        .and(send(C))
        .finishes(Outcome::Stopped)
        .then_runs(Some(C), &[(B, Some(Block::Stopped))]);
}

#[test]
fn editing_and_unqueueing_lose_the_race_with_dispatch() {
    running()
        .when(Command::Unqueue { id: A })
        .then_rejected(Rejection::AlreadyStarted)
        .when(Command::Edit { id: A, by: PHONE, text: "Other".into(), mentions: Vec::new() })
        .then_rejected(Rejection::AlreadyStarted)
        .when(Command::Unqueue { id: B })
        .then([Event::MessageUnqueued { id: B }])
        .then_runs(Some(A), &[]);
}

#[test]
fn send_now_waits_for_the_tool_call_and_blocks_nothing() {
    running()
        .and(send(C))
        .reports(tool(ToolStatus::Running))
        .when(Command::SendNow { id: C, stop: false })
        .then([Event::MessagePromoted { id: C }])
        .reports(tool(ToolStatus::Completed))
        .then_has(Event::TurnStopping { outcome: Outcome::Superseded })
        .finishes(Outcome::Stopped)
        .then_runs(Some(C), &[(B, None)]);
}

#[test]
fn stop_and_send_does_not_wait() {
    running()
        .reports(tool(ToolStatus::Running))
        .and(Command::SendNow { id: B, stop: true })
        .then_has(Event::TurnStopping { outcome: Outcome::Superseded });
}

#[test]
fn send_now_cancels_an_open_ask() {
    let cancelled =
        Event::AskClosed { id: ASK, verdict: Verdict::Cancelled, option: None, values: Values::new() };
    asking().and(Command::SendNow { id: B, stop: false }).then_has(cancelled);
}

#[test]
fn an_agent_that_dies_while_giving_way_is_started_again() {
    running()
        .and(Command::SendNow { id: B, stop: true })
        .reports(Report::Exited { detail: "killed".into() })
        .ready()
        .then_runs(Some(B), &[]);
}

#[test]
fn the_first_answer_wins() {
    asking()
        .and(choose("allow_once"))
        .then_is(Status::Running)
        .when(choose("no"))
        .then_rejected(Rejection::AskClosed);
}

#[test]
fn a_denial_blocks_nothing_even_when_the_agent_calls_it_a_cancel() {
    asking().and(choose("no")).finishes(Outcome::Stopped).then_runs(Some(B), &[]);
}

#[test]
fn an_edit_rejects_the_original_whatever_option_came_with_it() {
    asking()
        .and(answer(Answer {
            option: Some("yes".into()),
            edit: Some("make test".into()),
            ..Answer::default()
        }))
        .then_has(Event::AskClosed {
            id: ASK,
            verdict: Verdict::Edited,
            option: Some("no".into()),
            values: Values::new(),
        })
        .finishes(Outcome::Stopped)
        .then_runs(Some(NOTE), &[(B, None)]);
}

#[test]
fn a_form_is_checked_before_it_is_taken() {
    let field = Field {
        key: "coats".into(),
        title: "Coats".into(),
        description: String::new(),
        kind: FieldKind::Integer,
        required: true,
        choices: Vec::new(),
    };
    let fill = |key: &str, value: &str| {
        answer(Answer { fields: [(key.into(), vec![value.into()])].into(), ..Answer::default() })
    };
    let bad = |why: &str| Rejection::BadAnswer(why.into());
    running()
        .reports(ask(AskKind::Question, vec![field]))
        .when(choose("yes"))
        .then_rejected(bad("The field `coats` is required."))
        .when(fill("coats", "two"))
        .then_rejected(bad("The field `coats` takes a whole number."))
        .when(fill("cots", "2"))
        .then_rejected(bad("This form has no field `cots`. It has: coats."))
        .and(fill("coats", " 2"))
        .then_has(Event::AskClosed {
            id: ASK,
            verdict: Verdict::Answered,
            option: Some("yes".into()),
            values: [("coats".into(), Value::Integer(2))].into(),
        });
}

#[test]
fn a_revoked_devices_messages_survive_resume_blocked() {
    running()
        .and(Command::Disown { device: PHONE })
        .finishes(Outcome::Completed)
        .when(Command::Resume)
        .then([])
        .then_runs(None, &[(B, Some(Block::Revoked))]);
}

#[test]
fn reports_from_an_ended_process_are_ignored() {
    let launch = running().state.launch().unwrap();
    let late = Command::Report {
        launch,
        report: Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false },
    };
    running().restart().and(send(C)).ready().when(late).then([]);
}

#[test]
fn an_idle_agent_is_kept_while_it_asks() {
    let rested = || created().and(send(A)).ready().finishes(Outcome::Completed);
    rested().reports(ask(AskKind::Question, Vec::new())).reports(Report::Idle).then([]);
    rested().reports(Report::Idle).then([Event::AgentEnded]);
}

#[test]
fn limits_hold_just_under_and_just_over() {
    let sized = |size| Command::Send {
        id: A,
        by: PHONE,
        text: "x".repeat(size),
        extras: Extras::default(),
        now: false,
    };
    created()
        .and(sized(MAX_PROMPT))
        .when(sized(MAX_PROMPT + 1))
        .then_rejected(Rejection::PromptTooLarge(MAX_PROMPT + 1));
    let full = (0..1000).fold(created(), |chat, id| chat.and(send(MessageId(Uuid::from_u128(id)))));
    full.when(send(A)).then_rejected(Rejection::QueueFull);
}

#[test]
fn an_edit_adds_mentions_and_drops_those_that_its_text_no_longer_names() {
    let mentions = ["a.ts", "tide table.rs", "b", ".env"].map(String::from).into();
    let extras = Extras { attachments: Vec::new(), mentions };
    let chat = created().and(Command::Send { id: A, by: PHONE, text: "See".into(), extras, now: false }).and(
        Command::Edit {
            id: A,
            by: PHONE,
            text: "See @a.tsx (@tide table.rs), me@b".into(),
            mentions: vec!["a.tsx".into()],
        },
    );
    assert_eq!(chat.state.queue[0].extras.mentions, ["tide table.rs", "a.tsx"]);
}

#[test]
fn a_mention_stays_inside_the_workspace() {
    for path in ["../secret", "/etc/passwd", "src/../../secret"] {
        let extras = Extras { attachments: Vec::new(), mentions: vec![path.into()] };
        created()
            .when(Command::Send { id: A, by: PHONE, text: "See".into(), extras, now: false })
            .then_rejected(Rejection::BadMention);
    }
}

#[test]
fn one_send_now_does_not_cut_another_short() {
    let now = |id| Command::SendNow { id, stop: false };
    let second = running()
        .and(send(C))
        .and(now(B))
        .and(now(C))
        .finishes(Outcome::Stopped)
        .then_runs(Some(B), &[(C, None)]);
    assert_eq!(second.state.turn.unwrap().stopping, None);
}

#[test]
fn the_next_message_is_not_given_to_an_agent_that_exited_with_its_answer() {
    running()
        .reports(Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: true })
        .then_has(Event::AgentLaunched)
        .then_runs(None, &[(B, None)]);
}

#[test]
fn a_late_tool_update_opens_no_record_in_the_next_turn() {
    running()
        .reports(tool(ToolStatus::Running))
        .finishes(Outcome::Completed)
        .reports(tool(ToolStatus::Completed))
        .then([]);
}

#[test]
fn editing_transfers_ownership_of_a_message() {
    let editor = PublicKey([9; 32]);
    running()
        .and(Command::Edit { id: B, by: editor, text: "Mine".into(), mentions: Vec::new() })
        .and(Command::Disown { device: editor })
        .then_runs(Some(A), &[(B, Some(Block::Revoked))]);
}

#[test]
fn a_session_that_cannot_be_resumed_is_kept_until_a_person_gives_it_up() {
    let fail = |chat: Chat| {
        chat.and(Command::Resume)
            .reports(Report::ResumeFailed)
            .reports(Report::Exited { detail: String::new() })
    };
    let failed = fail(fail(fail(running().restart()))).then_runs(None, &[(B, Some(Block::Failed))]);
    assert!(failed.state.resumable().is_some() && failed.state.resume_failed());
    let afresh = failed.and(Command::StartAfresh);
    assert!(afresh.state.resumable().is_none() && afresh.state.recap_due);
    afresh
        .ready()
        .then_runs(Some(B), &[])
        .when(Command::StartAfresh)
        .then_rejected(Rejection::ResumeNotFailed);
}

#[test]
fn unprompted_work_holds_the_lease() {
    let rested = Report::Rested { outcome: Outcome::Completed, detail: String::new() };
    created()
        .and(send(A))
        .ready()
        .finishes(Outcome::Completed)
        .reports(Report::Reopened)
        .and(send(B))
        .then_runs(Some(A), &[(B, None)])
        .reports(rested)
        .then_runs(Some(B), &[]);
}

#[test]
fn unprompted_work_that_lost_the_race_with_a_message_does_not_end_its_turn() {
    let rested = Report::Rested { outcome: Outcome::Completed, detail: String::new() };
    running().reports(Report::Reopened).then([]).reports(rested).then([]);
}

/// B has been offered to A's turn.
fn steering() -> Chat {
    created()
        .and(send(A))
        .reports(Report::Steerable)
        .ready()
        .and(send(B))
        .and(Command::SendNow { id: B, stop: false })
        .then_has(Event::SteeringBegan { message: B })
}

#[test]
fn a_message_that_steers_leaves_the_queue_once_it_is_taken() {
    steering()
        .when(Command::Unqueue { id: B })
        .then_rejected(Rejection::AlreadyStarted)
        .reports(Report::Steered { taken: true })
        .then_runs(Some(B), &[]);
}

#[test]
fn a_turn_that_will_not_be_steered_gives_way() {
    steering()
        .reports(Report::Steered { taken: false })
        .then_has(Event::TurnStopping { outcome: Outcome::Superseded });
}

#[test]
fn a_message_that_may_have_steered_is_not_run_again_unasked() {
    steering().restart().then_runs(None, &[(B, Some(Block::Interrupted))]);
    steering()
        .finishes(Outcome::Completed)
        .then_runs(None, &[(B, None)])
        .reports(Report::Steered { taken: false })
        .then_runs(Some(B), &[]);
}
