//! The log in PostgreSQL, which all nodes write to.

use std::time::SystemTime;

use async_trait::async_trait;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio_postgres::Row;
use uuid::Uuid;

use super::database::Database;
use crate::{
    config::hub::ClusterConfig,
    drivers::net::Net,
    events::{CommandId, Kind, Revision, StreamId, Time},
    hub::hub_log::{Head, HubLog, PAGE},
    store::{Cause, Commit, Error, Log, Receipt, Recorded, Result, Snapshot, codec},
};

const CONNECTIONS: usize = 8;

/// Appends atomically. Every step depends on `head`, which has a row only if the stream was at the expected
/// revision.
const APPEND: &str = "
    with head as (
        insert into daymark.streams as old (stream, revision, snapshot, holder)
        select $1::text, $2::bigint + cardinality($3::bytea[]), $6::bytea, $7::uuid
        where $2 = 0 or exists (select from daymark.streams where stream = $1)
        on conflict (stream) do update
        set revision = excluded.revision, snapshot = coalesce(excluded.snapshot, old.snapshot),
            holder = excluded.holder, written = excluded.written
        where old.revision = $2
        returning stream
    ), added as (
        insert into daymark.events (stream, revision, time, cause, payload)
        select stream, $2 + step, $5::timestamptz, cause, payload
        from head, unnest($3, $4::bytea[]) with ordinality as event (payload, cause, step) order by step
    ), receipt as (
        insert into daymark.receipts select stream, $8::uuid, $9::bytea from head where $8 is not null
    ), erased as (
        delete from daymark.events where stream = $1 and revision <= $10::bigint and exists (select from head)
    ), forgotten as (
        delete from daymark.receipts where stream = $1 and $10 is not null and exists (select from head)
    )
    select from head";

/// One page of the streams between two names, and whether each is idle.
const IDLE: &str = "
    select stream, revision, time < $3 as idle
    from (select stream, revision from daymark.streams where stream > $1 and stream < $2 order by stream limit 1024) page
        join daymark.events using (stream, revision)
    order by stream";

/// Several nodes may erase the same streams at once. Each skips the rows that another has locked.
const ERASE: &str = "
    with gone as (
        delete from daymark.streams where stream in (
            select stream from daymark.streams
            where (stream, revision) in (select * from unnest($1::text[], $2::bigint[]))
            for update skip locked)
        returning stream
    ), forgotten as (
        delete from daymark.receipts where stream in (select stream from gone)
    )
    delete from daymark.events where stream in (select stream from gone)";

pub struct Postgres {
    pub database: Database,
    /// This node's id, which is new each time the process starts.
    pub node: Uuid,
}

impl Postgres {
    pub async fn open(config: &ClusterConfig, net: &Net) -> anyhow::Result<Self> {
        let database = Database::new(&config.postgres, net, CONNECTIONS)?;
        database.prepare().await?;
        Ok(Self { database, node: Uuid::new_v4() })
    }
}

#[async_trait]
impl Log for Postgres {
    async fn snapshot(&self, stream: StreamId) -> Result<Option<Snapshot>> {
        let sql = "select snapshot from daymark.streams where stream = $1 and snapshot is not null";
        let rows = self.database.query(sql, &[&stream.to_string()]).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?.and_then(Snapshot::from_bytes))
    }

    async fn events(&self, stream: StreamId, after: Revision) -> Result<Vec<Recorded>> {
        let sql =
            "select * from daymark.events where stream = $1 and revision > $2 order by revision limit 256";
        self.database.query(sql, &[&stream.to_string(), &signed(after)]).await?.iter().map(recorded).collect()
    }

    async fn receipt(&self, stream: StreamId, command: CommandId) -> Result<Option<Receipt>> {
        let sql = "select receipt from daymark.receipts where stream = $1 and command = $2";
        let rows = self.database.query(sql, &[&stream.to_string(), &command.0]).await?;
        rows.first().map(|row| Ok(codec::decode(row.try_get(0)?)?)).transpose()
    }

    async fn append(&self, commit: Commit) -> Result<()> {
        let Commit { stream, expected, time, cause, events, origins, snapshot, unfinished, erases, .. } =
            commit;
        let causes = origins.into_iter().map(|origin| codec::encode(&Cause { origin, ..cause }));
        let causes = causes.collect::<Result<Vec<_>, _>>()?;
        let through = expected + events.len() as u64;
        let receipt = cause.command.map(|(_, digest)| Receipt { digest, after: expected, through });
        let receipt = receipt.as_ref().map(codec::encode).transpose()?;
        let snapshot = snapshot.as_ref().map(Snapshot::to_bytes).transpose()?;
        let params: [&(dyn tokio_postgres::types::ToSql + Sync); _] = [
            &stream.to_string(),
            &signed(expected),
            &events,
            &causes,
            &SystemTime::from(time),
            &snapshot,
            &unfinished.then_some(self.node),
            &cause.id().map(|id| id.0),
            &receipt,
            &erases.map(signed),
        ];
        let stored = self.database.query(APPEND, &params).await?;
        if stored.is_empty() { Err(Error::Conflict { stream, expected }) } else { Ok(()) }
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn is_held(&self, stream: StreamId) -> Result<bool> {
        let sql = "select from daymark.streams join daymark.nodes on node = holder where stream = $1 and node <> $2";
        Ok(!self.database.query(sql, &[&stream.to_string(), &self.node]).await?.is_empty())
    }
}

#[async_trait]
impl HubLog for Postgres {
    async fn has(&self, stream: StreamId) -> Result<bool> {
        let sql = "select from daymark.streams where stream = $1";
        Ok(!self.database.query(sql, &[&stream.to_string()]).await?.is_empty())
    }

    async fn abandoned(&self) -> Result<Vec<StreamId>> {
        let sql = "select stream from daymark.streams
            where holder is not null and holder <> $1 and holder not in (select node from daymark.nodes)";
        self.database.query(sql, &[&self.node]).await?.iter().map(stream_of).collect()
    }

    /// Appends may commit out of position order, so a page can miss an append that is still in progress.
    async fn page(&self, after: u64) -> Result<(Vec<Recorded>, Option<u64>)> {
        let sql = "select * from daymark.events where position > $1 order by position limit $2";
        let rows = self.database.query(sql, &[&signed(after), &signed(PAGE)]).await?;
        let events = rows.iter().map(recorded).collect::<Result<Vec<_>>>()?;
        let next = events.last().map(|last| last.position);
        Ok((events, next))
    }

    /// A tunnel's id begins with the time at which it was made, so only the start of the table is read.
    fn idle_relays(&self, before: Time) -> BoxStream<'_, Result<Head>> {
        let millis = before.timestamp_millis().max(0).cast_unsigned();
        let end = StreamId { kind: Kind::Relay, id: Uuid::from_u128(u128::from(millis) << 80) };
        let page = move |after: String| async move {
            let rows =
                self.database.query(IDLE, &[&after, &end.to_string(), &SystemTime::from(before)]).await?;
            let mut idle = Vec::new();
            for row in &rows {
                if row.try_get::<_, bool>("idle")? {
                    idle.push(Ok((stream_of(row)?, row.try_get::<_, i64>("revision")?.cast_unsigned())));
                }
            }
            let Some(last) = rows.last() else { return Result::<_>::Ok(None) };
            Ok(Some((stream::iter(idle), last.try_get::<_, String>("stream")?)))
        };
        stream::try_unfold(format!("{}/", Kind::Relay), page).try_flatten().boxed()
    }

    /// It writes no tombstone, because nothing replays or exports a cluster's log.
    async fn erase_relays(&self, streams: Vec<Head>) -> Result<()> {
        let (names, revisions): (Vec<_>, Vec<_>) =
            streams.into_iter().map(|(stream, revision)| (stream.to_string(), signed(revision))).unzip();
        self.database.query(ERASE, &[&names, &revisions]).await.map(drop)
    }
}

pub fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub fn stream_of(row: &Row) -> Result<StreamId> {
    row.try_get::<_, &str>("stream")?.parse().map_err(|error| Error::Damaged(format!("{error}")))
}

fn recorded(row: &Row) -> Result<Recorded> {
    Ok(Recorded {
        position: row.try_get::<_, i64>("position")?.cast_unsigned(),
        stream: stream_of(row)?,
        revision: row.try_get::<_, i64>("revision")?.cast_unsigned(),
        time: row.try_get::<_, SystemTime>("time")?.into(),
        cause: codec::decode(row.try_get("cause")?)?,
        payload: row.try_get("payload")?,
    })
}
