//! Copies an embedded hub's log into an empty database, in one transaction.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use futures_util::pin_mut;
use tokio_postgres::{binary_copy::BinaryCopyInWriter, types::Type};

use super::log::{Postgres, signed};
use crate::{
    config::hub::ClusterConfig,
    drivers::net::Net,
    hub::HubLog,
    store::{Recorded, Store, codec, log::scan::Scan},
};

const COPY: &str = "copy daymark.events (stream, revision, position, time, cause, payload) from stdin binary";
const COLUMNS: [Type; 6] = [Type::TEXT, Type::INT8, Type::INT8, Type::TIMESTAMPTZ, Type::BYTEA, Type::BYTEA];
/// Fills the table of streams. Snapshots are not copied: they are made again as the streams grow.
const DERIVE: &str = "
    insert into daymark.streams (stream, revision) select stream, max(revision) from daymark.events group by stream;
    select setval(pg_get_serial_sequence('daymark.events', 'position'), max(position)) from daymark.events";
/// Gives open tunnels a holder that is no node, so the first node to start records them as closed.
const ABANDON: &str = "update daymark.streams set holder = gen_random_uuid() where stream = any($1)";

/// Returns the number of events that were copied.
pub async fn migrate(store: &Store, config: &ClusterConfig, net: &Net) -> Result<u64> {
    let log = Postgres::open(config, net).await?;
    let mut client = log.database.client().await?;
    let copy = client.transaction().await?;
    copy.batch_execute("lock daymark.streams, daymark.events in exclusive mode").await?;
    ensure!(
        copy.query_opt("select from daymark.streams limit 1", &[]).await?.is_none(),
        "The database already holds a hub, and is unchanged. Migrate into an empty one, before any node starts."
    );

    let rows = BinaryCopyInWriter::new(copy.copy_in(COPY).await?, &COLUMNS);
    let mut scan = Scan::whole(store).await?;
    pin_mut!(rows);
    while let Some(Recorded { position, stream, revision, time, cause, payload }) = scan.next().await? {
        let stream = stream.to_string();
        let time = SystemTime::from(time);
        let cause = codec::encode(&cause)?;
        rows.as_mut()
            .write(&[&stream, &signed(revision), &signed(position), &time, &cause, &payload])
            .await?;
    }
    let events = rows.finish().await?;
    scan.faults.report(0, 0).check()?;

    copy.batch_execute(DERIVE).await?;
    let open: Vec<_> = store.abandoned().await?.iter().map(ToString::to_string).collect();
    copy.execute(ABANDON, &[&open]).await?;
    copy.commit().await?;
    Ok(events)
}
