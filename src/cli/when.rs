//! The times that `--at` takes, and how times are printed.

use anyhow::{Result, bail};
use chrono::{Local, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeZone};

use crate::events::{Time, When, label};

const LOCAL_FORMATS: [&str; 4] = ["%F %R", "%F %T", "%FT%R", "%FT%T"];

/// Converts `--at` to the form that the host takes. A time without an offset is in this machine's zone. A delay
/// stays a delay, so that repeating the command with the same message id repeats the same request.
pub fn for_host(text: &str) -> Result<String> {
    let text = text.trim();
    let clock = ["%R", "%T"].iter().find_map(|format| NaiveTime::parse_from_str(text, format).ok());
    let local = LOCAL_FORMATS.iter().find_map(|format| NaiveDateTime::parse_from_str(text, format).ok());
    match (clock, local) {
        (Some(_), _) if text.find(':') == Some(1) && !text.starts_with('0') => {
            bail!(
                "`{text}` is ambiguous: it could be morning or evening. Use two digits of the 24-hour clock, as in 07:30 or 19:30."
            )
        }
        (Some(clock), _) => with_offset(next_at(clock)),
        (_, Some(local)) => with_offset(local),
        _ if text.parse::<NaiveDate>().is_ok() => {
            bail!("`{text}` is ambiguous, because it has no time of day. Write `{text} 07:30`, for example.")
        }
        _ => match text.parse::<When>() {
            Ok(_) => Ok(text.into()),
            Err(error) if text.starts_with(['+', '-']) => Err(error.into()),
            Err(_) => bail!(
                "`{}` is not a valid time. Write a delay (+30m), a time of day (07:30), or a date and time (2030-01-31T07:30:00Z).",
                label(text, 100)
            ),
        },
    }
}

/// Today's `clock` time if that is still to come, and otherwise tomorrow's.
fn next_at(clock: NaiveTime) -> NaiveDateTime {
    let now = Local::now().naive_local();
    let today = now.date().and_time(clock);
    if today > now { today } else { today + chrono::Days::new(1) }
}

fn with_offset(local: NaiveDateTime) -> Result<String> {
    let show = |time: chrono::DateTime<Local>| time.to_rfc3339_opts(SecondsFormat::Secs, true);
    match Local.from_local_datetime(&local) {
        MappedLocalTime::Single(time) => Ok(show(time)),
        MappedLocalTime::Ambiguous(one, other) => bail!(
            "{local} is ambiguous: the clocks go back, so it happens twice. Write {} or {}.",
            show(one),
            show(other)
        ),
        MappedLocalTime::None => bail!("{local} does not exist here, because the clocks go forward past it."),
    }
}

/// A time in this machine's zone.
pub fn show(time: Time) -> String {
    time.with_timezone(&Local).format("%F %T").to_string()
}
