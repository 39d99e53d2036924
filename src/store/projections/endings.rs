//! The end of each turn: its outcome, its duration and its cost.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::keys::{Row, Table};
use crate::{
    events::{ConversationId, Revision, StreamId, conversation::*},
    protocol::transcript::TurnEnding,
    store::{Result, View, commit::row},
};

/// The row for the turn that has ended, as `state` has it at `revision`.
pub(super) fn project(state: &Conversation, stream: StreamId, revision: Revision) -> Result<Vec<Row>> {
    let tally = &state.tally;
    let Some(TurnEnd { after, outcome, time }) = tally.end.filter(|_| tally.turn > 0) else {
        return Ok(Vec::new());
    };
    let ending = TurnEnding {
        turn: tally.turn,
        after,
        revision,
        outcome,
        time,
        milliseconds: (outcome != Outcome::Interrupted).then_some(tally.milliseconds),
        cost: tally.cost.clone(),
    };
    Ok(vec![row(Table::Endings.at(stream).number(after).number(revision), &ending)?])
}

impl View<'_> {
    /// The endings that follow records in a range, as of revision `at`.
    pub(super) fn endings_among(
        &self,
        id: ConversationId,
        orders: RangeInclusive<Order>,
        at: Revision,
    ) -> Result<Vec<TurnEnding>> {
        let table = Table::Endings.at(id.into());
        let rows = self.scan(table.clone().number(*orders.start())..table.number(*orders.end()).end());
        newest_of_each_turn(rows.map(|row| Ok(row?.1)), at)
    }

    /// The endings that came after one revision, up to and including another.
    pub(super) fn endings_between(
        &self,
        id: ConversationId,
        after: Revision,
        through: Revision,
    ) -> Result<Vec<TurnEnding>> {
        let is_earlier = |row: &Result<TurnEnding>| row.as_ref().is_ok_and(|it| it.revision <= after);
        newest_of_each_turn(self.latest_endings(id).take_while(|row| !is_earlier(row)), through)
    }

    /// All endings, newest first. A turn has several if it was reopened, or if its cost came late.
    pub fn latest_endings(&self, id: ConversationId) -> impl Iterator<Item = Result<TurnEnding>> {
        self.scan(Table::Endings.at(id.into()).all()).rev().map(|row| Ok(row?.1))
    }
}

fn newest_of_each_turn(
    rows: impl Iterator<Item = Result<TurnEnding>>,
    at: Revision,
) -> Result<Vec<TurnEnding>> {
    let mut turns = BTreeMap::<Order, TurnEnding>::new();
    for row in rows {
        let ending = row?;
        if ending.revision <= at && turns.get(&ending.turn).is_none_or(|it| it.revision < ending.revision) {
            turns.insert(ending.turn, ending);
        }
    }
    Ok(turns.into_values().collect())
}
