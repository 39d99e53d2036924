//! The options that select which events to replay, and their parsers.

use anyhow::Result;
use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

use crate::{
    cli::context::by_prefix,
    client::Controller,
    events::{CommandId, Time},
    protocol::methods::LogReplay,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Which events")]
pub struct Filter {
    /// Only these kinds of stream, such as conversation,terminal
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    kind: Option<Vec<String>>,
    /// Only these types of event, such as TurnStarted,TurnEnded
    #[arg(long = "type", value_name = "A,B", value_delimiter = ',')]
    types: Option<Vec<String>>,
    /// From this time on: 10m (ago), 14:30, 2026-03-01, "2026-03-01 14:30" or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Time>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Time>,
    /// Only these positions of the log. Either end may be omitted
    #[arg(long, value_name = "A..B", value_parser = range)]
    position: Option<(u64, u64)>,
    /// Only events that this device caused
    #[arg(long, value_name = "ID")]
    device: Option<String>,
    /// Only events that this change wrote or led to, in any stream. A message's id is also the id of its
    /// change
    #[arg(long, value_name = "ID")]
    cause: Option<CommandId>,
    /// Stop after this many events
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Keep printing as the host writes more events
    #[arg(long, short)]
    follow: bool,
}

impl Filter {
    pub async fn resolve(self, log: &Controller) -> Result<LogReplay> {
        let Self { kind: kinds, types, since, until, position: positions, device, cause, limit, follow } =
            self;
        let device = match device {
            Some(prefix) => Some(by_prefix(devices(log).await?, &prefix, "device", "replay access")?),
            None => None,
        };
        Ok(LogReplay {
            kinds,
            types,
            since,
            until,
            positions,
            device,
            cause,
            limit,
            follow: Some(follow),
            ..Default::default()
        })
    }
}

/// Returns every device that the access stream mentions, including revoked ones.
async fn devices(log: &Controller) -> Result<std::collections::BTreeSet<crate::events::DeviceId>> {
    let mut feed = log.follow(LogReplay { stream: Some("access".into()), ..Default::default() }).await?;
    let mut devices = std::collections::BTreeSet::new();
    while let Some(batch) = feed.next().await? {
        devices.extend(
            batch
                .iter()
                .filter_map(|event| event.data["device"].as_str()?.parse::<crate::events::DeviceId>().ok()),
        );
    }
    Ok(devices)
}

pub fn range(text: &str) -> Result<(u64, u64), &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open| if text.is_empty() { Ok(open) } else { text.trim().parse() };
    end(first, 0).ok().zip(end(last, u64::MAX).ok()).ok_or("give a number, or two such as 40..55")
}

/// Parses an absolute or relative time. A time without a zone is local.
fn time(text: &str) -> Result<Time, &'static str> {
    let text = text.trim();
    let ago = || {
        let (count, unit) = text.split_at_checked(text.find(|c: char| !c.is_ascii_digit())?)?;
        let seconds =
            [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)].into_iter().find(|it| it.0 == unit)?.1;
        Utc::now()
            .checked_sub_signed(TimeDelta::try_seconds(count.parse::<i64>().ok()?.checked_mul(seconds)?)?)
    };
    let local = || {
        let clock = |text: &str| text.parse::<NaiveTime>().ok();
        let moment = match text.split_once([' ', 'T']) {
            Some((day, time)) => NaiveDateTime::new(day.parse().ok()?, clock(time)?),
            None => text
                .parse::<NaiveDate>()
                .ok()
                .map(Into::into)
                .or_else(|| Some(Local::now().date_naive().and_time(clock(text)?)))?,
        };
        moment.and_local_timezone(Local).earliest().map(|time| time.to_utc())
    };
    let exact = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
    exact
        .or_else(ago)
        .or_else(local)
        .ok_or("give a time such as 10m, 14:30, 2026-03-01 or 2026-03-01T14:30:00Z")
}
