//! Formats actors and their messages as text for `daymark inspect`.

use std::{collections::HashMap, fmt::Write as _};

use crate::{
    cli::output::table,
    events::{DeviceId, label},
    protocol::inspect::*,
};

/// How many queued messages the text output shows. `--json` has all of them.
const SHOWN: usize = 20;

/// A table of the actors, each indented under the one that started it.
pub fn tree(actors: &[ActorInfo]) -> String {
    let is_root = |it: &&ActorInfo| !actors.iter().any(|other| it.parent.as_ref() == Some(&other.actor));
    let mut pending: Vec<_> = actors.iter().filter(is_root).map(|it| (it, 0usize)).rev().collect();
    let mut rows = Vec::new();
    while let Some((it, depth)) = pending.pop() {
        let name = format!(
            "{}{}{}",
            "  ".repeat(depth.saturating_sub(1)),
            if depth > 0 { "└ " } else { "" },
            it.actor
        );
        rows.push([
            name,
            it.revision.to_string(),
            it.depth.to_string(),
            it.high_water.to_string(),
            it.handled.to_string(),
            activity(it),
            label(&it.caption, 40),
        ]);
        pending.extend(
            actors
                .iter()
                .rev()
                .filter(|child| child.parent.as_ref() == Some(&it.actor))
                .map(|child| (child, depth + 1)),
        );
    }
    table(["ACTOR", "REVISION", "DEPTH", "PEAK", "HANDLED", "NOW", "ABOUT"], rows)
}

/// A table with stuck, paused and busy actors first. Its means cover the time since the `last` reading.
pub fn top(actors: &[ActorInfo], last: &HashMap<String, ActorInfo>) -> String {
    let since = |it: &ActorInfo, total: fn(&ActorInfo) -> u64| {
        total(it).saturating_sub(last.get(&it.actor).map_or(0, total))
    };
    let mut actors: Vec<_> = actors.iter().collect();
    actors.sort_by_key(|it| std::cmp::Reverse((it.stuck, it.paused, it.depth, since(it, |it| it.ran_us))));
    let rows = actors.iter().map(|it| {
        let handled = since(it, |it| it.handled);
        let mean = |total| since(it, total).checked_div(handled).map_or("-".into(), format_micros);
        let name = it.actor.split_once('/').map_or(it.actor.clone(), |(kind, id)| format!("{kind}/{id:.13}"));
        [
            name,
            it.depth.to_string(),
            handled.to_string(),
            mean(|it| it.waited_us),
            mean(|it| it.ran_us),
            activity(it),
            label(&it.caption, 40),
        ]
    });
    let count = |which: fn(&ActorInfo) -> bool| actors.iter().filter(|it| which(it)).count();
    let stuck = count(|it| it.stuck);
    let saturated = count(|it| it.saturated);
    let paused = count(|it| it.paused);
    let rows = table(["ACTOR", "DEPTH", "NEW", "WAIT", "RUN", "NOW", "ABOUT"], rows);
    format!("{} actors: {stuck} stuck, {saturated} saturated, {paused} paused\n\n{rows}", actors.len())
}

pub fn detail(it: &ActorInfo, with_state: bool) -> String {
    let ActorInfo {
        actor,
        caption,
        revision,
        depth,
        capacity,
        high_water,
        handled,
        rejected,
        dead_letters,
        restarts,
        ..
    } = it;
    let mut page = format!(
        "{}\nNow: {}, at revision {revision}\nMailbox: {depth} of {capacity}, at most {high_water} so far\n\
         Handled {handled}, rejected {rejected}, dead letters {dead_letters}, restarts {restarts}\n",
        format!("{actor}  {caption}").trim_end(),
        activity(it)
    );
    if !it.queued.is_empty() {
        let rows = it.queued.iter().take(SHOWN).map(|it| {
            [it.r#type.clone(), sender(it.sender), format_micros(it.age_ms * 1000), it.summary.clone()]
        });
        let _ = write!(page, "\n{}", table(["QUEUED", "FROM", "AGE", "SUMMARY"], rows));
        if *depth > SHOWN {
            let _ = writeln!(page, "and {} more", depth - SHOWN);
        }
    }
    if !it.recent.is_empty() {
        let rows = it.recent.iter().rev().map(|it| {
            [
                it.r#type.clone(),
                sender(it.sender),
                format_micros(it.waited_us),
                format_micros(it.ran_us),
                result(it),
            ]
        });
        let _ = write!(page, "\n{}", table(["LATEST FIRST", "FROM", "WAITED", "RAN", "RESULT"], rows));
    }
    if let Some(state) = it.state.as_ref().filter(|_| with_state) {
        let _ = writeln!(page, "\n{state:#}");
    }
    page
}

fn activity(it: &ActorInfo) -> String {
    let flags = [(it.stuck, "STUCK"), (it.saturated, "SATURATED"), (it.paused, "paused")];
    let flags = flags.into_iter().filter(|(raised, _)| *raised).map(|(_, flag)| flag.to_owned());
    let in_hand = it
        .in_hand
        .as_ref()
        .map(|message| format!("{} for {}", message.r#type, format_micros(message.age_ms * 1000)));
    flags.chain(in_hand).reduce(|all, one| format!("{all}, {one}")).unwrap_or("idle".into())
}

pub fn result(it: &Handling) -> String {
    match it.result {
        HandlingResult::Done if it.events.is_empty() => "no event".into(),
        HandlingResult::Done => {
            let (earlier, last) = it.events.split_at(it.events.len().saturating_sub(3));
            format!("{}{} @{}", if earlier.is_empty() { "" } else { "…, " }, last.join(", "), it.revision)
        }
        HandlingResult::Repeated => "repeated".into(),
        other => format!("{other}: {}", it.detail),
    }
}

pub fn sender(device: Option<DeviceId>) -> String {
    device.map_or("host".into(), |device| format!("{device:.12}"))
}

pub fn format_micros(micros: u64) -> String {
    format!("{:.*?}", usize::from(micros >= 1000), std::time::Duration::from_micros(micros))
}
