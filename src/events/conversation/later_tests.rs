//! Tests timed messages, and continuing after a usage limit.

use chrono::TimeDelta;
use uuid::Uuid;

use super::{tests::*, *};

fn minute(minutes: i64) -> Time {
    Time::default() + TimeDelta::minutes(minutes)
}

fn send_at(id: MessageId, minutes: i64) -> Command {
    Command::SendLater {
        id,
        by: PHONE,
        text: "Later".into(),
        extras: Extras::default(),
        when: When::At(minute(minutes)),
    }
}

fn continue_at(when: Option<When>) -> Command {
    Command::ContinueLater { id: C, by: PHONE, text: CONTINUE.into(), when }
}

/// A's turn has met a limit that resets after an hour, and B is blocked behind it.
fn limited() -> Chat {
    running().meets_limit(60)
}

impl Chat {
    fn meets_limit(self, resets: i64) -> Self {
        self.reports(Report::Output(vec![Output::LimitResets(Some(minute(resets)))]))
            .finishes(Outcome::RateLimited)
    }

    fn next_deadline(&self) -> Option<Time> {
        self.state.deadline(Lifetimes::UNLIMITED).map(|deadline| deadline.at)
    }

    fn reaches_deadline(self) -> Self {
        let Deadline { at, command } = self.state.deadline(Lifetimes::UNLIMITED).unwrap();
        let wait = at - self.now();
        self.after(wait).and(command)
    }
}

#[test]
fn a_timed_message_holds_up_nothing_and_runs_at_its_time() {
    let rested = created().and(send_at(C, 5)).then_is(Status::Idle).and(send(A)).ready().and(send(B));
    let rested = rested
        .then_runs(Some(A), &[(B, None), (C, None)])
        .finishes(Outcome::Completed)
        .finishes(Outcome::Completed);
    assert_eq!(rested.next_deadline(), Some(minute(5)));
    assert_eq!(rested.then_is(Status::Idle).reaches_deadline().then_runs(Some(C), &[]).next_deadline(), None);
}

#[test]
fn a_stop_a_failure_or_a_crash_does_not_block_a_timed_message() {
    let timed = || running().and(send_at(C, 5));
    timed().and(Command::Cancel).then_runs(Some(A), &[(C, None), (B, Some(Block::Stopped))]);
    timed().finishes(Outcome::Failed).then_runs(None, &[(C, None), (B, Some(Block::Failed))]);
    timed().and(Command::Dismiss).then_runs(None, &[(C, None), (B, Some(Block::Stopped))]);
}

#[test]
fn a_revocation_or_a_restore_blocks_a_timed_message() {
    for command in [Command::Disown { device: PHONE }, Command::Restore] {
        assert_eq!(created().and(send_at(A, 5)).and(command).next_deadline(), None);
    }
}

#[test]
fn an_agent_that_fails_to_start_ahead_is_left_until_the_time() {
    let waiting = created().after(TimeDelta::minutes(1)).and(send_at(A, 5));
    assert_eq!(waiting.next_deadline(), Some(minute(5) - TimeDelta::seconds(30)));
    let failed = waiting
        .reaches_deadline()
        .then([Event::AgentLaunched])
        .reports(Report::Exited { detail: String::new() });
    assert_eq!(failed.next_deadline(), Some(minute(5)));
    failed.reaches_deadline().ready().then_runs(Some(A), &[]);
}

#[test]
fn an_agent_that_was_started_ahead_is_started_again_after_a_restart() {
    let restarted = created().and(send_at(A, 5)).reaches_deadline().ready().restart();
    assert_eq!(restarted.next_deadline(), Some(minute(5) - TimeDelta::seconds(28)));
    restarted
        .reaches_deadline()
        .then([Event::AgentLaunched])
        .ready()
        .reaches_deadline()
        .then_runs(Some(A), &[]);
}

#[test]
fn a_continuation_that_was_slept_through_gets_a_new_time_of_its_own() {
    limited()
        .and(continue_at(Some(When::At(minute(61)))))
        .after(TimeDelta::minutes(300))
        .when(Command::Release { id: C })
        .then([Event::MessagePostponed { id: C, until: minute(300) + TimeDelta::seconds(13) }])
        .reaches_deadline()
        .then_runs(Some(C), &[(B, None)]);
}

#[test]
fn a_continuation_does_not_get_in_the_way_of_send_now() {
    let urgent = limited()
        .and(continue_at(Some(When::At(minute(61)))))
        .and(send(A))
        .and(send(NOTE))
        .and(Command::SendNow { id: NOTE, stop: false });
    urgent.reaches_deadline().then_runs(Some(A), &[(NOTE, None), (C, None), (B, None)]);
}

#[test]
fn a_timed_message_can_be_moved_or_sent_now() {
    running()
        .and(send_at(C, 5))
        .and(Command::Postpone { id: B, when: When::At(minute(9)) })
        .finishes(Outcome::Completed)
        .then_runs(None, &[(C, None), (B, None)])
        .and(Command::SendNow { id: B, stop: false })
        .then_runs(Some(B), &[(C, None)]);
}

#[test]
fn a_timed_message_waits_out_a_usage_limit_and_does_not_displace_the_refused_one() {
    let due = |chat: Chat, minutes| {
        chat.and(send_at(NOTE, minutes)).after(TimeDelta::minutes(minutes)).and(Command::Release { id: NOTE })
    };
    let blocked = Some(Block::RateLimited);
    let waiting = due(limited().and(continue_at(Some(When::At(minute(61))))), 5);
    assert_eq!(waiting.state.limits.refused.as_ref().map(|message| message.id), Some(A));
    waiting
        .then_runs(None, &[(C, None), (NOTE, blocked), (B, blocked)])
        .reaches_deadline()
        .then_runs(Some(C), &[(NOTE, None), (B, None)]);
    due(limited(), 5).then_runs(None, &[(NOTE, blocked), (B, blocked)]);
    due(limited(), 65).then_runs(Some(NOTE), &[(B, blocked)]);
}

#[test]
fn a_continuation_runs_first_and_unblocks_the_queue() {
    running().when(continue_at(None)).then_rejected(Rejection::NotLimited);
    let planned = || {
        limited()
            .when(continue_at(None))
            .then_rejected(Rejection::NoResetTime)
            .and(continue_at(Some(When::At(minute(61)))))
    };
    planned().then_is(Status::RateLimited).reaches_deadline().then_runs(Some(C), &[(B, None)]);
    planned().and(Command::SendNow { id: C, stop: false }).then_runs(Some(C), &[(B, None)]);
}

#[test]
fn a_continuation_is_dropped_once_a_person_stops_it_or_gets_past_the_limit() {
    let planned = || limited().and(continue_at(Some(When::At(minute(61)))));
    let blocked = [(B, Some(Block::RateLimited))];
    for command in [Command::Cancel, Command::Unqueue { id: C }, Command::Archive { archived: true }] {
        assert!(!planned().and(command).then_runs(None, &blocked).state.limits.undecided);
    }
    let retried = planned().and(send(NOTE)).meets_limit(60);
    assert!(retried.state.continuation().is_some() && !retried.state.limits.undecided);
    retried.and(send(A)).finishes(Outcome::Completed).then_runs(None, &blocked);
}

#[test]
fn the_host_tries_three_times_ever_more_slowly_and_then_gives_up() {
    let decide = |chat: Chat| {
        let id = MessageId(Uuid::from_u128(100 + chat.state.limits.tries as u128));
        let at = chat.state.next_try(chat.now());
        chat.and(Command::DecideContinuation { id, at })
    };
    let mut chat = limited();
    for expected in [60, 61, 71] {
        chat = decide(chat);
        assert_eq!(chat.next_deadline(), Some(minute(expected)));
        chat = chat.reaches_deadline().meets_limit(60);
    }
    let abandoned =
        decide(chat).then_has(Event::ContinuationAbandoned).then_runs(None, &[(B, Some(Block::RateLimited))]);
    decide(abandoned).then([]);
}

#[test]
fn eight_allowances_are_kept_and_a_repeat_is_not_stored() {
    let report = |window: u8, percent| {
        Report::Output(vec![Output::Allowance(Allowance {
            window: window.to_string(),
            percent,
            resets: None,
        })])
    };
    let full = (0..8).fold(running(), |chat, window| chat.reports(report(window, 1)));
    let updated = full.reports(report(8, 1)).then([]).reports(report(7, 1)).then([]).reports(report(7, 2));
    assert_eq!(
        updated.state.limits.allowances.iter().map(|it| it.percent).collect::<Vec<_>>(),
        [1, 1, 1, 1, 1, 1, 1, 2]
    );
}
