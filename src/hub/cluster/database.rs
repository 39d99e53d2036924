//! The pool of connections to PostgreSQL, and the creation of its tables.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use deadpool_postgres::{Manager, Object, Pool, PoolError, Runtime, Timeouts};
use tokio_postgres::{Config, Row, config::SslMode, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    drivers::net::Net,
    store::{Error, Result},
};

const FORMAT: i32 = 1;
/// Timeout for getting a connection, and separately for a query.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Database(Pool);

impl Database {
    /// Creates the pool, which connects lazily.
    pub fn new(address: &str, net: &Net, connections: usize) -> anyhow::Result<Self> {
        // Drop the parser's error, which can quote part of the password.
        let config: Config = address.parse().map_err(|_| {
            anyhow!("hub.cluster.postgres should read like postgres://NAME:PASSWORD@db.example/daymark?sslmode=require")
        })?;
        let tls =
            MakeRustlsConnect::new((*net.tls_config(config.get_ssl_mode() != SslMode::Disable)?).clone());
        let timeouts = Timeouts { wait: Some(TIMEOUT), create: Some(TIMEOUT), recycle: None };
        let pool = Pool::builder(Manager::new(config, tls)).max_size(connections).timeouts(timeouts);
        Ok(Self(pool.runtime(Runtime::Tokio1).build()?))
    }

    /// Creates the tables if they do not exist, and checks their format.
    pub async fn prepare(&self) -> anyhow::Result<()> {
        let prepare = async {
            let mut client = self.0.get().await.map_err(|error| anyhow!(explain_pool_error(error)))?;
            let setup = client.transaction().await?;
            // Take a lock, because several nodes may start at once.
            setup.batch_execute("select pg_advisory_xact_lock(hashtext('daymark'))").await?;
            let exists = "select from pg_tables where schemaname = 'daymark' and tablename = 'format'";
            if setup.query_opt(exists, &[]).await?.is_none() {
                setup.batch_execute(include_str!("schema.sql")).await?;
            }
            let format: i32 = setup.query_one("select version from daymark.format", &[]).await?.try_get(0)?;
            ensure!(format == FORMAT, "it has format {format}, which needs a later version of Daymark");
            Ok(setup.commit().await?)
        };
        prepare.await.context("Cannot use the database of hub.cluster.postgres")
    }

    pub async fn client(&self) -> Result<Object> {
        self.0.get().await.map_err(|error| Error::Io(explain_pool_error(error)))
    }

    /// Runs one statement in a transaction of its own.
    pub async fn query(&self, sql: &str, params: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        let client = self.client().await?;
        let work = async { client.query(&client.prepare_cached(sql).await?, params).await };
        let Ok(rows) = tokio::time::timeout(TIMEOUT, work).await else {
            // Remove the connection from the pool, or its next user would wait behind this statement.
            drop(Object::take(client));
            return Err(Error::Io("PostgreSQL did not answer within 10 seconds".into()));
        };
        Ok(rows?)
    }
}

fn explain_pool_error(error: PoolError) -> String {
    match error {
        PoolError::Backend(error) => explain(error),
        _ => "PostgreSQL gave no connection within 10 seconds".into(),
    }
}

/// Formats an error and its causes on one line.
fn explain(error: tokio_postgres::Error) -> String {
    match error.as_db_error() {
        Some(refusal) => format!("PostgreSQL says: {}", refusal.message()),
        None => format!("PostgreSQL: {:#}", anyhow!(error)),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Io(explain(error))
    }
}
