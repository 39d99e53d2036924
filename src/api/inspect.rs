//! Handlers for inspecting live actors. They never wait for an actor that is in memory, so they answer even
//! while one is stuck.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;

use super::{Answer, Call, Feed, Replies, Result, bad, failures::internal};
use crate::{
    actors::Registries,
    events::{Kind, StreamId, access::Access},
    protocol::{Code, inspect::*, methods::*},
    runtime::{Actors, no_such_actor},
    store::Store,
};

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

pub struct InspectService {
    pub actors: Registries,
    pub store: Store,
    pub access: watch::Receiver<Access>,
}

/// Whether pausing an actor would lock the inspector out. Admitting and revoking devices need the access
/// actor, and a pause ends when the caller's tunnel does.
fn is_essential(call: &Call, actor: &str) -> bool {
    let tunnel = StreamId { kind: Kind::Tunnel, id: call.tunnel };
    [StreamId::ACCESS, tunnel].iter().any(|it| it.to_string() == actor)
}

impl InspectService {
    /// Finds an actor by its name, whose id may be a prefix. An actor that is not in memory is loaded.
    async fn actor(&self, name: &str) -> Result<(StreamId, Arc<dyn Actors>)> {
        let (first, _) = StreamId::beginning_with(name).map_err(bad)?;
        let actors = self.actors.of_kind(first.kind).ok_or_else(|| no_such_actor(first))?;
        let live: Vec<_> = actors.list().into_iter().filter(|it| it.actor.starts_with(name)).collect();
        if let [one] = &live[..] {
            return Ok((one.actor.parse().map_err(internal)?, actors));
        }
        let stream = self.store.existing(name).await?;
        if stream.kind == Kind::Tunnel {
            return Err(no_such_actor(stream));
        }
        actors.clone().load(stream).await.map_err(internal)?;
        Ok((stream, actors))
    }

    fn describe(&self, call: &Call, named: Option<&(StreamId, Arc<dyn Actors>)>) -> Vec<ActorInfo> {
        let kinds =
            <Kind as strum::VariantArray>::VARIANTS.iter().filter_map(|&kind| self.actors.of_kind(kind));
        let mut found: Vec<_> = match named {
            Some((actor, actors)) => actors.examine(*actor).into_iter().collect(),
            None => kinds.flat_map(|actors| actors.list()).collect(),
        };
        found.sort_by(|a, b| a.actor.cmp(&b.actor));
        let access = self.access.borrow();
        for it in &mut found {
            it.pausable = !is_essential(call, &it.actor);
            // A tunnel's caption is its device's key, so it is replaced with the device's name.
            if it.kind == Kind::Tunnel.to_string()
                && let Some((_, device)) =
                    access.devices.iter().find(|(id, _)| format!("{id:.12}") == it.caption)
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

impl Answer<InspectService> for ActorList {
    async fn answer(self, call: &Call, service: &InspectService) -> Result<Vec<ActorInfo>> {
        Ok(service.describe(call, service.named(self.actor).await?.as_ref()))
    }
}

impl Feed<InspectService> for ActorWatch {
    async fn feed(
        self,
        call: &Call,
        service: &InspectService,
        mut replies: Replies<'_, Vec<ActorInfo>>,
    ) -> Result {
        let named = service.named(self.actor).await?;
        loop {
            replies.send(&service.describe(call, named.as_ref())).await?;
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }
}

impl Feed<InspectService> for ActorPause {
    async fn feed(self, call: &Call, service: &InspectService, mut replies: Replies<'_, ()>) -> Result {
        let (actor, actors) = service.actor(&self.actor).await?;
        if is_essential(call, &actor.to_string()) {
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

impl Answer<InspectService> for ActorStep {
    async fn answer(self, _: &Call, service: &InspectService) -> Result<Handling> {
        let (actor, actors) = service.actor(&self.actor).await?;
        actors
            .step(actor)?
            .await
            .map_err(|_| Code::Cancelled.because(format!("{actor} was resumed before it took the step.")))
    }
}

impl Answer<InspectService> for ActorResume {
    async fn answer(self, _: &Call, service: &InspectService) -> Result {
        service.actor(&self.actor).await.map(|(actor, actors)| actors.resume(actor, None))
    }
}
