//! The times at which a schedule runs: a cron expression in a named time zone.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Year},
};
use jiff::{
    Timestamp, ZonedDateTime,
    tz::{TimeZone, TimeZoneDatabase},
};

use crate::events::{BadTime, Time, label};

/// The most bytes in a cron expression.
const MAX_CRON: usize = 500;

pub struct Timing {
    cron: Cron,
    zone: TimeZone,
}

impl Timing {
    /// The zone's rules come from the database in this binary, so a decision reads no file.
    pub fn parse(cron: &str, zone: &str) -> Result<Self, BadTime> {
        if cron.len() > MAX_CRON {
            return Err(BadTime(format!("A cron expression may have at most {MAX_CRON} bytes.")));
        }
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(clock_change_rule(cron));
        let not_cron = |why: String| {
            BadTime(format!(
                "`{}` is not a cron expression ({}). Give the minute, hour, day, month and weekday, as in `30 7 * * 1-5`.",
                label(cron, 100),
                label(why.trim_end_matches('.'), 200)
            ))
        };
        let fields = cron.split_whitespace().count();
        if !cron.trim_start().starts_with('@') && !(5..=6).contains(&fields) {
            return Err(not_cron(format!("it needs 5 fields, and has {fields}")));
        }
        let not_zone = || {
            BadTime(format!(
                "`{}` is not a time zone. Give a name such as Europe/Lisbon or UTC.",
                label(zone, 100)
            ))
        };
        let zone = TimeZoneDatabase::bundled().get(zone).ok().filter(|it| it.iana_name().is_some());
        Ok(Self {
            cron: parser.build().parse(cron).map_err(|error| not_cron(error.to_string()))?,
            zone: zone.ok_or_else(not_zone)?,
        })
    }

    /// The first time after `now`. Fails if the expression matches no date.
    pub fn first_after(&self, now: Time) -> Result<Time, BadTime> {
        let never =
            || BadTime("That cron expression matches no date, so the schedule would never run.".into());
        self.after(now).next().ok_or_else(never)
    }

    /// The times after `start`, in order.
    pub fn after(&self, start: Time) -> impl Iterator<Item = Time> {
        let next = |time: &Time| {
            let found = self.cron.find_next_occurrence(&self.local(*time)?, false).ok()?;
            Time::from_timestamp(found.timestamp().as_second(), 0)
        };
        std::iter::successors(next(&start), next)
    }

    /// What the zone's clocks show at `time`, to the second.
    pub fn local(&self, time: Time) -> Option<ZonedDateTime> {
        Some(Timestamp::from_second(time.timestamp()).ok()?.to_zoned_datetime(self.zone.clone()))
    }
}

/// Chooses what happens when the clocks change. An expression for every hour keeps its pace through the change.
/// One that names its hours runs once for each: right after a skipped hour, and on the first pass of a repeated one.
fn clock_change_rule(cron: &str) -> FixedTimeRule {
    let hours = cron.split_whitespace().nth_back(3);
    let is_hourly = hours == Some("*") || cron.trim().eq_ignore_ascii_case("@hourly");
    if is_hourly { FixedTimeRule::NoWildcard } else { FixedTimeRule::All }
}
