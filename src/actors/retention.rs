//! What the host lets go of as time passes: uploads that were left, and finished streams.

use std::{collections::BTreeMap, mem::take, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use futures_util::TryStreamExt;
use tokio::time::sleep;

use crate::{
    events::{
        Key, Kind, Machine, StreamId, Time, TransferId, hold,
        retention::{Command, MAX_NAMED, Retention},
        terminal::{self, Terminal},
        transfer::{self, Transfer},
        tunnel::Tunnel,
    },
    host::Host,
    runtime::{Behaviour, Handle, Priority, Silent},
    store::Fold,
};

const UPLOAD_CHECK: Duration = Duration::from_secs(600);
/// Looking for streams reads the end of each, which is no work for a host that is starting.
const FIRST_STREAM_CHECK: Duration = Duration::from_secs(60);
const STREAM_CHECK: Duration = Duration::from_secs(3600);

/// It has no effect: the log erases what a tombstone names as it stores it.
pub struct RetentionActor;

impl Behaviour for RetentionActor {
    type Machine = Retention;
    type Env = ();
    type Signal = Silent;

    fn new((): &(), _: Handle<Self>) -> Self {
        Self
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }
}

impl Host {
    pub async fn expire_uploads(self: Arc<Self>) {
        let life = self.config.upload_expiry_seconds;
        loop {
            for (id, _) in
                self.store.read(|view| view.listed::<Key>(Kind::Transfer)).await.unwrap_or_default()
            {
                let expire = transfer::Command::Expire { before: Utc::now() - life };
                let _ = self.transfers.get(TransferId(id)).call_as_host(expire).await;
            }
            sleep(life.min(UPLOAD_CHECK)).await;
        }
    }

    pub async fn expire_streams(self: Arc<Self>) {
        let life = self.config.stream_expiry_seconds;
        sleep(life.min(FIRST_STREAM_CHECK)).await;
        loop {
            let before = Utc::now() - life;
            let outcomes = [
                self.expire(before, |it| matches!(it, Tunnel::Closed { .. })).await,
                self.expire(before, |it: &Transfer| matches!(it.phase, transfer::Phase::Ended(_))).await,
                self.expire(before, |it: &Terminal| it.phase == terminal::Phase::Closed).await,
                self.close_ended_terminals(before).await,
                self.expire_holds(before).await,
            ];
            for error in outcomes.into_iter().filter_map(Result::err) {
                tracing::error!("cannot expire streams for now: {error}");
            }
            sleep(life.min(STREAM_CHECK)).await;
        }
    }

    /// `is_over` must hold only for a state that no command changes.
    async fn expire<M: Machine>(&self, before: Time, is_over: fn(&M) -> bool) -> Result<()> {
        let mut idle = self.store.idle(M::KIND, before);
        let mut through = BTreeMap::new();
        let bury = |through| {
            self.retention.get(StreamId::RETENTION).call_as_host(Command::Expire { kind: M::KIND, through })
        };
        while let Some((stream, head)) = idle.try_next().await? {
            if self.intact(stream).await.as_ref().is_some_and(is_over) {
                through.insert(stream.id, head);
            }
            if through.len() == MAX_NAMED {
                bury(take(&mut through)).await?;
            }
        }
        if !through.is_empty() {
            bury(through).await?;
        }
        Ok(())
    }

    /// That removes their output, and their streams expire in their turn.
    async fn close_ended_terminals(&self, before: Time) -> Result<()> {
        let mut idle = self.store.idle(Kind::Terminal, before);
        while let Some((stream, _)) = idle.try_next().await? {
            if let Some(Terminal { phase: terminal::Phase::Ended(_), .. }) = self.intact(stream).await {
                self.terminals.get(stream).call_as_host(terminal::Command::Close).await?;
            }
        }
        Ok(())
    }

    /// A workspace's hold can be taken again at any moment, so its own actor decides, and its stream stays.
    async fn expire_holds(&self, before: Time) -> Result<()> {
        let mut idle = self.store.idle(Kind::Hold, before);
        while let Some((stream, through)) = idle.try_next().await? {
            if self.intact::<hold::Hold>(stream).await.is_some() {
                self.holds.get(stream).call_as_host(hold::Command::Expire { through }).await?;
            }
        }
        Ok(())
    }

    /// A stream's state, from its first event. One that cannot be read is left as it is.
    async fn intact<M: Machine>(&self, stream: StreamId) -> Option<M> {
        let mut fold = Fold::<M>::new(stream);
        let read = fold.catch_up(&self.store).await;
        read.inspect_err(|error| tracing::error!("cannot expire {stream}: {error}")).ok().map(|()| fold.state)
    }
}
