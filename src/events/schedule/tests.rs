use chrono::TimeDelta;

use super::*;
use crate::events::{
    PublicKey,
    testing::{Scenario, given},
};

const PHONE: DeviceId = PublicKey([1; 32]);
const LAPTOP: DeviceId = PublicKey([2; 32]);

fn create(cron: &str, prompt: &str) -> Command {
    let plan = Plan { cron: cron.into(), zone: "UTC".into(), ..Plan::default() };
    Command::Create { plan, prompt: prompt.into(), by: PHONE }
}

fn hourly() -> Scenario<Schedule> {
    given([create("0 * * * *", "Tidy up")])
}

fn hour(hours: i64) -> Time {
    Time::default() + TimeDelta::hours(hours)
}

impl Scenario<Schedule> {
    fn ends(self, outcome: Outcome) -> Self {
        let run = self.state.running().unwrap().id;
        self.and(Command::EndRun { run, outcome, detail: String::new() })
    }

    fn runs(self, outcome: Outcome) -> Self {
        self.after(TimeDelta::hours(1)).and(Command::RunDue).ends(outcome)
    }

    #[track_caller]
    fn then_waits_for(self, at: Option<Time>) -> Self {
        assert_eq!(self.state.deadline(Lifetimes::UNLIMITED).map(|deadline| deadline.at), at);
        self
    }
}

#[test]
fn a_week_of_missed_runs_is_one_run() {
    hourly()
        .then_waits_for(Some(hour(1)))
        .after(TimeDelta::days(7))
        .and(Command::RunDue)
        .ends(Outcome::Completed)
        .then_waits_for(Some(hour(7 * 24 + 1)));
}

#[test]
fn a_run_that_outlasts_the_next_times_is_followed_by_one_run() {
    hourly()
        .after(TimeDelta::hours(1))
        .and(Command::RunDue)
        .then_waits_for(None)
        .when(Command::RunNow { by: PHONE })
        .then_rejected(Rejection::Running)
        .restart()
        .then([])
        .after(TimeDelta::hours(5))
        .ends(Outcome::Completed)
        .then_waits_for(Some(hour(2)))
        .when(Command::RunDue)
        .then([Event::RunStarted { by: None, next: Some(hour(7)) }]);
}

#[test]
fn three_failures_in_a_row_pause_it_and_resuming_makes_up_nothing() {
    let twice = hourly()
        .runs(Outcome::Failed)
        .runs(Outcome::Completed)
        .runs(Outcome::Failed)
        .runs(Outcome::RateLimited);
    assert_eq!(twice.state.paused, None);
    let paused = twice.runs(Outcome::Stopped).runs(Outcome::Failed).then_waits_for(None);
    assert_eq!(paused.state.paused, Some(PauseReason::Failing));
    let resumed = paused
        .after(TimeDelta::hours(10))
        .and(Command::Resume { by: LAPTOP })
        .then_waits_for(Some(hour(17)))
        .runs(Outcome::Failed);
    assert_eq!((resumed.state.paused, resumed.state.runs[0].sponsor.device), (None, LAPTOP));
}

#[test]
fn a_run_by_hand_acts_for_its_caller_and_leaves_a_pause_in_place() {
    let ran = hourly().and(Command::Pause(PauseReason::Revoked)).and(Command::RunNow { by: LAPTOP });
    assert_eq!(ran.state.running().unwrap().sponsor.device, LAPTOP);
    ran.ends(Outcome::Completed).then_waits_for(None);
}

#[test]
fn a_restore_pauses_it_and_ends_its_run() {
    let restored = hourly().and(Command::RunNow { by: PHONE }).and(Command::Restore).then_waits_for(None);
    assert!(restored.state.paused == Some(PauseReason::Restored) && restored.state.recovery().is_none());
}

#[test]
fn damage_to_its_stream_pauses_it() {
    let events = crate::events::loss::schedule(&hourly().state, Stamp::default());
    assert_eq!(events, [Event::SchedulePaused { reason: PauseReason::Damaged }]);
}

#[test]
fn a_removed_schedule_ignores_its_run_and_keeps_its_id() {
    hourly()
        .and(Command::RunNow { by: PHONE })
        .and(Command::Remove)
        .when(Command::EndRun { run: 2, outcome: Outcome::Completed, detail: String::new() })
        .then([])
        .when(create("@daily", "Again"))
        .then_rejected(Rejection::AlreadyExists);
}

#[test]
fn limits_hold_at_their_edge() {
    let prompt = "x".repeat(MAX_PROMPT + 1);
    let created = given::<Schedule>([])
        .when(create("@daily", &prompt))
        .then_rejected(Rejection::PromptTooLarge(MAX_PROMPT + 1))
        .and(create("@daily", &prompt[1..]));
    assert_eq!((0..11).fold(created, |it, _| it.runs(Outcome::Completed)).state.runs.len(), 10);
    assert!(Timing::parse(&format!("{:500}", "0 7 * * *"), "UTC").is_ok());
    assert!(Timing::parse(&format!("{:501}", "0 7 * * *"), "UTC").is_err());
}

#[test]
fn a_bad_timing_is_refused_with_its_cause() {
    for (cron, zone, cause) in [
        ("0 7 * *", "UTC", "needs 5 fields, and has 4"),
        ("61 7 * * *", "UTC", "not a cron expression"),
        ("@reboot", "UTC", "not a cron expression"),
        ("0 7 30 2 *", "UTC", "never run"),
        ("0 7 * * *", "IST", "not a time zone"),
        ("0 7 * * *", "Etc/Unknown", "not a time zone"),
    ] {
        let BadTime(why) = Timing::parse(cron, zone).and_then(|it| it.first_after(hour(0))).unwrap_err();
        assert!(why.contains(cause), "{cron} {zone}: {why}");
    }
}

/// In 2027 New York skips 02:00 to 03:00 on 14 March, and repeats 01:00 to 02:00 on 7 November.
#[test]
fn a_change_of_the_clocks_neither_skips_nor_doubles_a_run() {
    let spring = "2027-03-14T05:10:00Z";
    let autumn = "2027-11-07T04:10:00Z";
    for (cron, start, expected) in [
        ("30 2 * * *", spring, ["14 03:00 EDT", "15 02:30 EDT", "16 02:30 EDT"]),
        ("0 */2 * * *", spring, ["14 03:00 EDT", "14 04:00 EDT", "14 06:00 EDT"]),
        ("0 2,3 * * *", spring, ["14 03:00 EDT", "15 02:00 EDT", "15 03:00 EDT"]),
        ("0 * * * *", spring, ["14 01:00 EST", "14 03:00 EDT", "14 04:00 EDT"]),
        ("30 1 * * *", autumn, ["07 01:30 EDT", "08 01:30 EST", "09 01:30 EST"]),
        ("30 1,13 * * *", autumn, ["07 01:30 EDT", "07 13:30 EST", "08 01:30 EST"]),
        ("30 1 * * *", "2027-11-07T06:10:00Z", ["08 01:30 EST", "09 01:30 EST", "10 01:30 EST"]),
        ("@hourly", autumn, ["07 01:00 EDT", "07 01:00 EST", "07 02:00 EST"]),
    ] {
        let timing = Timing::parse(cron, "America/New_York").unwrap();
        let show = |time| timing.local(time).unwrap().strftime("%d %H:%M %Z").to_string();
        let times: Vec<_> = timing.after(start.parse().unwrap()).take(3).map(show).collect();
        assert_eq!(times, expected, "{cron}");
    }
}
