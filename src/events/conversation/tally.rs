//! How long the latest turn took, and what it cost.

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The order of the prompt that began the turn, or 0 before the first turn.
    pub turn: Order,
    /// When the turn began, or was last reopened.
    began: Time,
    /// The time worked so far. A turn that is reopened adds to it.
    pub milliseconds: u64,
    pub cost: Option<Cost>,
    /// `None` while the turn runs.
    pub end: Option<TurnEnd>,
    /// The session's cost as last reported. Agents report a running total, so a turn costs the increase.
    total: Option<Cost>,
    /// The session was imported or forked, so its first total includes turns that ran elsewhere.
    has_earlier_costs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    /// The order of the last record at that time.
    pub after: Order,
    pub outcome: Outcome,
    pub time: Time,
}

impl Conversation {
    pub(super) fn apply_to_tally(&mut self, event: &Event, time: Time) {
        let tally = &mut self.tally;
        match event {
            Event::TurnStarted { order, .. } => {
                tally.turn = *order;
                tally.began = time;
                tally.milliseconds = 0;
                tally.cost = None;
                tally.end = None;
            }
            Event::TurnReopened => {
                tally.began = time;
                tally.end = None;
            }
            Event::TurnEnded { outcome, .. } if self.turn.is_some() => {
                // The clock may have been set back.
                let elapsed = u64::try_from((time - tally.began).num_milliseconds()).unwrap_or(0);
                tally.milliseconds = tally.milliseconds.saturating_add(elapsed);
                tally.end = Some(TurnEnd { after: self.records, outcome: *outcome, time });
            }
            // Claude reports a total of zero when it crashes, and the true total again afterwards.
            Event::UsageReported { usage: Usage { cost: Some(total), .. } } if total.amount > 0.0 => {
                tally.add(total)
            }
            Event::SessionAdopted { .. } | Event::ForkFinished { session: Some(_) } => {
                tally.has_earlier_costs = true
            }
            Event::SessionAbandoned | Event::SessionMoved { .. } => {
                tally.total = None;
                tally.has_earlier_costs = false;
            }
            _ => {}
        }
    }
}

impl Tally {
    fn add(&mut self, total: &Cost) {
        // A total that has fallen was started again from zero.
        let continues = |earlier: &Cost| earlier.currency == total.currency && earlier.amount <= total.amount;
        let earlier = self.total.replace(total.clone()).filter(continues).map_or(0.0, |it| it.amount);
        if std::mem::take(&mut self.has_earlier_costs) {
            return;
        }
        let spent = self.cost.take().filter(|it| it.currency == total.currency).map_or(0.0, |it| it.amount);
        let amount = (spent + (total.amount - earlier)).min(f64::MAX);
        self.cost = (amount > 0.0).then(|| Cost { amount, currency: total.currency.clone() });
    }
}
