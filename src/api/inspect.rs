//! Handlers for the live actors. They wait for no actor that is in memory, so they answer while one is stuck.

use std::{sync::Arc, time::Duration};

use super::{Answer, Call, Feed, Replies, Result, bad, failures::internal};
use crate::{
    events::{Kind, StreamId},
    protocol::{Code, inspect::*, methods::*},
    runtime::{Actors, absent},
};

const WATCH_EVERY: Duration = Duration::from_millis(500);

impl Call {
    /// An actor by its name, in which the beginning of an id will do. One that has left memory is brought back.
    async fn actor(&self, name: &str) -> Result<(StreamId, Arc<dyn Actors>)> {
        let (first, _) = StreamId::beginning_with(name).map_err(bad)?;
        let actors = self.host.actors.of_kind(first.kind).ok_or_else(|| absent(first))?;
        let live: Vec<_> = actors.list().into_iter().filter(|it| it.actor.starts_with(name)).collect();
        if let [one] = &live[..] {
            return Ok((one.actor.parse().map_err(internal)?, actors));
        }
        let stream = self.host.store.existing(name).await?;
        if stream.kind == Kind::Tunnel {
            return Err(absent(stream));
        }
        actors.clone().load(stream).await.map_err(internal)?;
        Ok((stream, actors))
    }

    /// Admitting and revoking go through access, and this tunnel's end is what ends a pause.
    fn needs(&self, actor: &str) -> bool {
        [StreamId::ACCESS, StreamId { kind: Kind::Tunnel, id: self.tunnel }]
            .iter()
            .any(|it| it.to_string() == actor)
    }

    fn survey(&self, named: Option<&(StreamId, Arc<dyn Actors>)>) -> Vec<ActorInfo> {
        let kinds =
            <Kind as strum::VariantArray>::VARIANTS.iter().filter_map(|&kind| self.host.actors.of_kind(kind));
        let mut found: Vec<_> = match named {
            Some((actor, actors)) => actors.examine(*actor).into_iter().collect(),
            None => kinds.flat_map(|actors| actors.list()).collect(),
        };
        found.sort_by(|a, b| a.actor.cmp(&b.actor));
        let access = self.host.access.borrow();
        for it in &mut found {
            it.pausable = !self.needs(&it.actor);
            // A tunnel knows its device only by the key.
            if let Some((_, device)) = (it.kind == Kind::Tunnel.to_string())
                .then(|| access.devices.iter().find(|(id, _)| format!("{id:.12}") == it.caption))
                .flatten()
            {
                it.caption = device.name.clone();
            }
        }
        found
    }

    async fn named(&self, name: Option<String>) -> Result<Option<(StreamId, Arc<dyn Actors>)>> {
        let Some(name) = name else { return Ok(None) };
        self.actor(&name).await.map(Some)
    }
}

impl Answer for ActorList {
    async fn answer(self, call: &Call) -> Result<Vec<ActorInfo>> {
        Ok(call.survey(call.named(self.actor).await?.as_ref()))
    }
}

impl Feed for ActorWatch {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Vec<ActorInfo>>) -> Result {
        let named = call.named(self.actor).await?;
        loop {
            replies.send(&call.survey(named.as_ref())).await?;
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }
}

impl Feed for ActorPause {
    async fn feed(self, call: &Call, mut replies: Replies<'_, ()>) -> Result {
        let (actor, actors) = call.actor(&self.actor).await?;
        if call.needs(&actor.to_string()) {
            return Err(
                Code::Forbidden.because(format!("{actor} cannot be paused: the inspector itself needs it."))
            );
        }
        let pause = scopeguard::guard(actors.pause(actor)?, |pause| actors.resume(actor, Some(&pause)));
        replies.send(&()).await?;
        pause.cancelled().await;
        Ok(())
    }
}

impl Answer for ActorStep {
    async fn answer(self, call: &Call) -> Result<Handling> {
        let (actor, actors) = call.actor(&self.actor).await?;
        actors
            .step(actor)?
            .await
            .map_err(|_| Code::Cancelled.because(format!("{actor} was resumed before it took the step.")))
    }
}

impl Answer for ActorResume {
    async fn answer(self, call: &Call) -> Result {
        call.actor(&self.actor).await.map(|(actor, actors)| actors.resume(actor, None))
    }
}
