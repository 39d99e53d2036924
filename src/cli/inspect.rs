//! `daymark inspect`

use anyhow::Result;

use super::Context;
use crate::protocol::{admin::Letter, methods::ActorList};

#[derive(clap::Args)]
pub struct Inspect {
    /// Such as conversation/ID, to list its waiting messages too
    actor: Option<String>,
}

impl Inspect {
    pub async fn run(self, context: &Context) -> Result<()> {
        let single = self.actor.is_some();
        let actors = context.connect().await?.ask(ActorList { actor: self.actor }).await?;
        let letter = |letter: &Letter| format!("{} for {} ms", letter.r#type, letter.age_ms);
        context.out.table(
            &actors,
            "",
            ["ACTOR", "REVISION", "DEPTH", "PEAK", "HANDLED", "RESTARTS", "IN HAND"],
            |it| {
                let (depth, in_hand) =
                    (format!("{}/{}", it.depth, it.capacity), it.in_hand.as_ref().map_or("-".into(), letter));
                [
                    it.actor.clone(),
                    it.revision.to_string(),
                    depth,
                    it.high_water.to_string(),
                    it.handled.to_string(),
                    it.restarts.to_string(),
                    in_hand,
                ]
            },
        )?;
        let mut waiting = actors.iter().filter(|_| single).flat_map(|actor| &actor.queued);
        waiting.try_for_each(|waiting| context.out.text(&format!("  waiting: {}\n", letter(waiting))))
    }
}
