//! A stream's state at any revision, as JSON: shown, compared and searched. A field is named by its
//! path, such as `queue.0.blocked`.

use serde_json::Value;

use super::replay::{describe, json};
use crate::{
    events::{Inspect, Revision, StreamId, conversation::Deleted, with_machine},
    protocol::{Code, Failure, log::*, methods::*},
    store::{Fold, Log, Result, Store, View, projections::deleted::Concealer},
};

/// Events that one read folds. A caller that gives up stops the work between reads.
const FOLD_STEP: usize = 65_536;

/// A state as JSON, with its derived status.
pub fn present(state: &impl Inspect) -> Result<Value> {
    let mut value = json(state)?;
    if let Some((fields, status)) = value.as_object_mut().zip(state.derived_status()) {
        fields.insert("status".into(), json(&status)?);
    }
    Ok(value)
}

fn present_past<M: Inspect>(fold: &Fold<M>, deleted: &Deleted) -> Result<Value> {
    if !deleted.affects(fold.revision) {
        return present(&fold.state);
    }
    let mut state = fold.state.clone();
    state.hide(deleted);
    present(&state)
}

impl Store {
    pub async fn state(&self, LogState { stream, to, fresh }: LogState) -> Result<StreamState, Failure> {
        let stream = self.existing(&stream).await?;
        let to = to.unwrap_or(Revision::MAX);
        let erased = self.read(move |view| view.erased(stream)).await?;
        if (1..=erased).contains(&to) {
            return Err(Code::NotFound.because(format!("Revisions 1 to {erased} of {stream} were erased.")));
        }
        with_machine!(stream.kind, M => {
            let first = if fresh == Some(true) { Fold::<M>::new(stream) } else { self.last_snapshot(stream, to).await? };
            let fold = self.advance(first, to).await?;
            let deleted = self.deleted(stream).await?;
            Ok(StreamState { stream: stream.to_string(), revision: fold.revision, state: present_past(&fold, &deleted)? })
        })
    }

    pub async fn diff(&self, LogDiff { stream, from, to }: LogDiff) -> Result<Vec<StateChange>, Failure> {
        let at = |to| self.state(LogState { stream: stream.clone(), to, fresh: None });
        let before = at(Some(from)).await?;
        let mut changes = Vec::new();
        if before.revision < from {
            return Err(
                Code::NotFound.because(format!("{} ends at revision {}.", before.stream, before.revision))
            );
        }
        compare(String::new(), &before.state, &at(to).await?.state, &mut changes);
        Ok(changes)
    }

    pub async fn find(&self, find: LogFind) -> Result<Option<LoggedEvent>, Failure> {
        let stream = self.existing(&find.stream).await?;
        with_machine!(stream.kind, M => self.find_in::<M>(stream, find).await)
    }

    async fn find_in<M: Inspect>(
        &self,
        stream: StreamId,
        find: LogFind,
    ) -> Result<Option<LoggedEvent>, Failure> {
        let before = find.from.unwrap_or(0).saturating_sub(1);
        let head = self.read(move |view| view.head(stream)).await?;
        let mut fold = self.advance(self.last_snapshot::<M>(stream, before).await?, before).await?;
        let deleted = self.deleted(stream).await?;
        let mut state = present_past(&fold, &deleted)?;
        let top = find.field.split('.').next().unwrap_or_default();
        // A state that is an enum has other fields at each revision.
        if let Some(fields) = state.as_object().filter(|fields| fields.len() > 1 && !fields.contains_key(top))
        {
            let known = fields.keys().cloned().collect::<Vec<_>>().join(", ");
            return Err(Code::BadRequest
                .because(format!("The state of {stream} has no field `{top:.100}`. It has {known}.")));
        }
        let pointer: String = find.field.split_terminator('.').flat_map(|name| ["/", name]).collect();
        while fold.revision < head
            && let batch @ [_, ..] = &self.events(stream, fold.revision).await?[..]
        {
            for recorded in batch {
                fold.apply(recorded)?;
                state = present_past(&fold, &deleted)?;
                if is_match(state.pointer(&pointer).unwrap_or(&Value::Null), &find.value) {
                    let shown = Concealer::default().conceal(self, recorded.clone()).await?;
                    return Ok(Some(describe(&shown)?));
                }
            }
        }
        Ok(None)
    }

    /// Applies the events up to revision `to`, or as many as there are. Each is applied on the thread that
    /// reads it, since handing batches to another thread costs more than folding them.
    async fn advance<M: Inspect>(&self, mut fold: Fold<M>, to: Revision) -> Result<Fold<M>> {
        loop {
            let before = fold.revision;
            let step = move |view: &View| {
                for recorded in view.stream_events(fold.stream, before)?.take(FOLD_STEP) {
                    let recorded = recorded?;
                    if recorded.revision > to {
                        break;
                    }
                    fold.apply(&recorded)?;
                }
                Ok(fold)
            };
            fold = self.read(step).await?;
            if fold.revision == before || fold.revision == to {
                return Ok(fold);
            }
        }
    }

    /// The last snapshot at or before a revision.
    async fn last_snapshot<M: Inspect>(&self, stream: StreamId, revision: Revision) -> Result<Fold<M>> {
        Ok(Fold::restore(stream, self.read(move |view| view.snapshot(stream, revision)).await?))
    }
}

/// An enum matches the name of its variant, and a text matches the number or boolean that it spells.
fn is_match(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(variant), Value::String(name)) => variant.len() == 1 && variant.contains_key(name),
        (Value::String(text), Value::Number(_) | Value::Bool(_)) => {
            text.parse::<Value>().is_ok_and(|it| it == *wanted)
        }
        _ => found == wanted,
    }
}

fn compare(field: String, before: &Value, after: &Value, changes: &mut Vec<StateChange>) {
    let within = |name: &dyn std::fmt::Display| {
        if field.is_empty() { name.to_string() } else { format!("{field}.{name}") }
    };
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                compare(within(name), &before[name], &after[name], changes);
            }
        }
        (Value::Array(old), Value::Array(new)) => (0..old.len().max(new.len()))
            .for_each(|index| compare(within(&index), &before[index], &after[index], changes)),
        _ => changes.push(StateChange { field, before: before.clone(), after: after.clone() }),
    }
}
