//! Finds, in the words of an agent's error, when its usage limit resets.

use chrono::{DateTime, Local, NaiveDate, NaiveTime, TimeDelta, TimeZone, Utc};
use regex::Regex;

use super::errors::resets_in;
use crate::events::Time;

/// A time with an offset, as providers write it: "will reset at 2030-01-31 07:30:00 UTC".
const INSTANT: &str = r"(?i)(?:resets?|again|access)(?: at| on| after)? ([0-9-]{10})(?:T| | at )([0-9]{2}:[0-9]{2})(:[0-9.]{2,12})? ?(Z|UTC|[+-][0-9]{2}:[0-9]{2})";
/// Codex's local time, with the date unless that is today: "try again at Jan 2nd, 2030 3:45 PM".
const CLOCK: &str =
    r"(?i)try again at (?:([a-z]{3} [0-9]{1,2})[a-z]{2}, ([0-9]{4}) )?([0-9]{1,2}:[0-9]{2} [AP]M)";

/// `is_local` says that the agent runs on the host. Another machine's time zone is unknown, so its clock times
/// are not used.
pub fn reset_time(reason: &str, is_local: bool) -> Option<Time> {
    let delayed = resets_in(reason).and_then(|wait| Utc::now().checked_add_signed(wait));
    delayed.or_else(|| instant(reason)).or_else(|| clock_time(reason, Local::now()).filter(|_| is_local))
}

fn instant(reason: &str) -> Option<Time> {
    let found = Regex::new(INSTANT).ok()?.captures(reason)?;
    let seconds = found.get(3).map_or(":00", |it| it.as_str());
    let offset = found[4].to_uppercase().replace("UTC", "Z");
    let text = format!("{}T{}{seconds}{offset}", &found[1], &found[2]);
    Some(DateTime::parse_from_rfc3339(&text).ok()?.to_utc())
}

fn clock_time<Zone: TimeZone>(reason: &str, now: DateTime<Zone>) -> Option<Time> {
    let found = Regex::new(CLOCK).ok()?.captures(reason)?;
    let date = match found.get(1) {
        Some(day) => {
            NaiveDate::parse_from_str(&format!("{} {}", day.as_str(), &found[2]), "%b %d %Y").ok()?
        }
        None => now.date_naive(),
    };
    let time = NaiveTime::parse_from_str(&found[3], "%I:%M %p").ok()?;
    // The seconds are left out, so the limit may last until the end of that minute.
    Some(now.timezone().from_local_datetime(&date.and_time(time)).latest()?.to_utc() + TimeDelta::minutes(1))
}

#[test]
fn reset_times_are_read_from_the_words_of_an_error() {
    let now = DateTime::parse_from_rfc3339("2030-01-01T09:00:00-03:00").unwrap();
    for (reason, expected) in [
        ("You've hit your usage limit. Try again at 3:45 PM.", Some("2030-01-01T18:46:00Z")),
        ("Upgrade to Pro, or try again at Jan 2nd, 2030 12:05 AM.", Some("2030-01-02T03:06:00Z")),
        ("Your quota will reset at 2030-01-31 07:30:00 UTC.", Some("2030-01-31T07:30:00Z")),
        ("You will regain access on 2030-02-01 at 00:00 UTC.", Some("2030-02-01T00:00:00Z")),
        ("The limit resets at 2030-01-31T07:30:00.5+02:00", Some("2030-01-31T05:30:00.5Z")),
        ("Your quota will reset at 2030-01-31 07:30:00", None),
        ("Try again at 25:61 PM, or try again later.", None),
    ] {
        let found = instant(reason).or_else(|| clock_time(reason, now));
        assert_eq!(found, expected.map(|time| time.parse().unwrap()), "{reason}");
    }
}
