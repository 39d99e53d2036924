//! The time at which something is to happen, as a request gives it.

use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDateTime, SecondsFormat, TimeDelta};
use jiff::{Span, SpanRelativeTo};

use super::{Time, label};

/// RFC 3339 has four digits for the year.
const LAST_YEAR: i32 = 9999;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    At(Time),
    /// Counted on the host's clock, so that a device whose clock is wrong still gets the delay that it asked for.
    After(TimeDelta),
}

/// Why a time cannot be used, as a sentence.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadTime(pub String);

impl When {
    /// The time that is meant, which must be after `now`.
    pub fn resolve(self, now: Time) -> Result<Time, BadTime> {
        let at = match self {
            Self::At(at) => Some(at),
            Self::After(delay) => now.checked_add_signed(delay),
        };
        let too_far = || BadTime(format!("That time is after the year {LAST_YEAR}."));
        let at = at.filter(|at| at.year() <= LAST_YEAR).ok_or_else(too_far)?;
        if at <= now {
            let [at, now] = [at, now].map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true));
            return Err(BadTime(format!("{at} is in the past. The host's clock says {now}.")));
        }
        Ok(at)
    }
}

/// Parses RFC 3339, or a delay such as `+90s` or `+1h30m`.
impl FromStr for When {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        let text = text.trim();
        let bad = |why: &str| BadTime(format!("`{}` {why}.", label(text, 100)));
        if let Ok(at) = DateTime::parse_from_rfc3339(text) {
            return Ok(Self::At(at.to_utc()));
        }
        if text.parse::<NaiveDateTime>().is_ok() {
            return Err(bad("is ambiguous, because it has no offset. Add Z, or one such as +02:00"));
        }
        if !text.starts_with(['+', '-']) {
            return Err(bad(
                "is not a time. Write a delay such as +30m, or a time such as 2030-01-31T07:30:00Z",
            ));
        }
        if text.parse::<i64>().is_ok() {
            return Err(bad("is ambiguous, because it has no unit. Add s, m, h or d"));
        }
        match parse_delay(text) {
            Some(delay) if delay > TimeDelta::zero() => Ok(Self::After(delay)),
            Some(_) => Err(bad("is now or in the past. Write a delay such as +30m")),
            None => Err(bad("is not a delay. Write numbers with the units s, m, h or d, such as +1h30m")),
        }
    }
}

fn parse_delay(text: &str) -> Option<TimeDelta> {
    let delay = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    TimeDelta::try_milliseconds(delay.as_millis().try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(text: &str) -> Result<String, BadTime> {
        let now = "2030-01-01T12:00:00Z".parse().unwrap();
        Ok(text.parse::<When>()?.resolve(now)?.to_rfc3339())
    }

    #[test]
    fn delays_and_times_with_an_offset_are_understood() {
        for (text, at) in [
            ("+6s", "2030-01-01T12:00:06+00:00"),
            ("+1h30m", "2030-01-01T13:30:00+00:00"),
            ("+2d", "2030-01-03T12:00:00+00:00"),
            (" 2030-01-01T09:30:00-03:00", "2030-01-01T12:30:00+00:00"),
        ] {
            assert_eq!(resolve(text).unwrap(), at);
        }
    }

    #[test]
    fn a_bad_time_is_refused_with_its_cause() {
        for (text, cause) in [
            ("2030-01-01T12:00:00Z", "in the past"),
            ("-5m", "in the past"),
            ("+0s", "in the past"),
            ("2030-01-02T12:00:00", "no offset"),
            ("+6", "no unit"),
            ("+6 parsecs", "not a delay"),
            ("+", "not a delay"),
            ("+7000000d", "after the year 9999"),
            ("2030-02-30T12:00:00Z", "not a time"),
            ("", "not a time"),
        ] {
            let BadTime(why) = resolve(text).unwrap_err();
            assert!(why.contains(cause), "{text}: {why}");
        }
    }
}
