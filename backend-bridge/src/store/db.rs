//! One connection to either database. Its calls block.

use std::{collections::HashMap, time::Duration};

use rusqlite::types::{Assign, ValueRef};
use serde::de::DeserializeOwned;
use tokio::{runtime::Handle, time::timeout};
use tokio_postgres::{
    Client, NoTls, Statement,
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{PATIENCE, StoreError, Stored};
use crate::config::StorePlace;

const STATEMENT_PATIENCE: Duration = Duration::from_secs(10);

pub enum Db {
    Sqlite(rusqlite::Connection),
    Postgres(Box<Postgres>),
}

pub struct Postgres {
    client: Client,
    runtime: Handle,
    prepared: HashMap<String, Statement>,
    /// Ends the connection's task, which would otherwise wait for a server that hangs.
    _connection: tokio_util::task::AbortOnDropHandle<()>,
}

/// A parameter, or a column of a row. No parameter is null, so that each has a type.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub struct Row(Vec<Value>);

/// The parameters `$1`, `$2` and so on.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::db::Value::from($value)),*] };
}
pub(super) use params;

impl Db {
    pub(super) fn connect(place: &StorePlace, runtime: &Handle) -> Stored<Self> {
        let (config, tls) = match place {
            StorePlace::Postgres(config, tls) => (config, tls),
            StorePlace::Folder(folder) => {
                let path = folder.join("kwire.sqlite");
                let connection = rusqlite::Connection::open(&path)?;
                // SQLite gives its other files the same rights.
                #[cfg(unix)]
                let _ = std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600));
                connection.busy_timeout(PATIENCE)?;
                connection.set_prepared_statement_cache_capacity(64);
                connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216")?;
                return Ok(Self::Sqlite(connection));
            }
        };
        let connecting = async {
            let (client, task) = match tls {
                None => {
                    config.connect(NoTls).await.map(|(client, it)| (client, tokio::spawn(async { _ = it.await })))?
                }
                Some(tls) => {
                    let (client, it) = config.connect(MakeRustlsConnect::new((*tls.client).clone())).await?;
                    (client, tokio::spawn(async { _ = it.await }))
                }
            };
            let connection = tokio_util::task::AbortOnDropHandle::new(task);
            // A bridge that freezes must not keep the lock on its lease from the one that takes over.
            client.batch_execute("SET idle_in_transaction_session_timeout = '20s'").await?;
            Ok(Postgres { client, runtime: runtime.clone(), prepared: HashMap::new(), _connection: connection })
        };
        Ok(Self::Postgres(Box::new(wait(runtime, PATIENCE, connecting)?)))
    }

    pub(super) fn is_open(&self) -> bool {
        !matches!(self, Self::Postgres(postgres) if postgres.client.is_closed())
    }

    /// After an error the transaction is still open, and the connection has to be dropped.
    pub(super) fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Stored<T>) -> Stored<T> {
        // SQLite waits for the write lock only if it is asked for at the beginning.
        self.script(if matches!(self, Self::Sqlite(_)) { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        let done = work(self)?;
        self.script("COMMIT").and(Ok(done))
    }

    /// Several statements, with no parameters.
    pub(super) fn script(&mut self, sql: &str) -> Stored {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Self::Postgres(it) => wait(&it.runtime, STATEMENT_PATIENCE, it.client.batch_execute(sql)),
        }
    }

    pub(super) fn run(&mut self, sql: &str, params: &[Value]) -> Stored {
        self.rows(sql, params).map(drop)
    }

    pub(super) fn first(&mut self, sql: &str, params: &[Value]) -> Stored<Option<Row>> {
        Ok(self.rows(sql, params)?.into_iter().next())
    }

    /// The first column of the first row, unless there is none or it is null.
    pub(super) fn number(&mut self, sql: &str, params: &[Value]) -> Stored<Option<i64>> {
        Ok(self.first(sql, params)?.and_then(|row| if let Value::Int(number) = row.0[0] { Some(number) } else { None }))
    }

    pub(super) fn rows(&mut self, sql: &str, params: &[Value]) -> Stored<Vec<Row>> {
        match self {
            Self::Sqlite(connection) => {
                // To SQLite, `$2` is a name, and only `?2` is the second parameter.
                let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
                let columns = statement.column_count();
                let row = |row: &rusqlite::Row| (0..columns).map(|at| Ok(row.get_ref(at)?.into())).collect();
                let rows = statement.query_map(rusqlite::params_from_iter(params), row)?;
                rows.map(|values| Ok(Row(values?))).collect()
            }
            Self::Postgres(postgres) => postgres.rows(sql, params),
        }
    }

    /// The database's own clock, on which bridges that share it agree.
    pub(super) fn now_ms(&mut self) -> Stored<i64> {
        let sql = match self {
            Self::Sqlite(_) => "SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Self::Postgres(_) => "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
        };
        Ok(self.number(sql, &[])?.unwrap_or(0))
    }
}

fn wait<T>(
    runtime: &Handle,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Stored<T> {
    Ok(runtime.block_on(async { timeout(patience, work).await }).map_err(|_| StoreError::Slow)??)
}

impl Postgres {
    fn rows(&mut self, sql: &str, params: &[Value]) -> Stored<Vec<Row>> {
        let (types, values): (Vec<_>, Vec<_>) = params.iter().map(Value::for_postgres).unzip();
        if !self.prepared.contains_key(sql) {
            let statement = wait(&self.runtime, STATEMENT_PATIENCE, self.client.prepare_typed(sql, &types))?;
            self.prepared.insert(sql.into(), statement);
        }
        let rows = wait(&self.runtime, STATEMENT_PATIENCE, self.client.query(&self.prepared[sql], &values))?;
        let value = |row: &tokio_postgres::Row, at: usize| {
            let value = match *row.columns()[at].type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(at)?.map(Value::Int),
                Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.map(Value::Bytes),
                _ => row.try_get::<_, Option<String>>(at)?.map(Value::Text),
            };
            Ok(value.unwrap_or(Value::Null))
        };
        rows.iter().map(|row| (0..row.len()).map(|at| value(row, at)).collect::<Stored<_>>().map(Row)).collect()
    }
}

impl Value {
    fn for_postgres(&self) -> (Type, &(dyn ToSql + Sync)) {
        match self {
            Self::Null => (Type::TEXT, &None::<&str>),
            Self::Int(number) => (Type::INT8, number),
            Self::Text(text) => (Type::TEXT, text),
            Self::Bytes(bytes) => (Type::BYTEA, bytes),
        }
    }
}

impl Row {
    pub fn int(&self, at: usize) -> i64 {
        if let Value::Int(number) = self.0[at] { number } else { 0 }
    }

    pub fn text(&self, at: usize) -> &str {
        if let Value::Text(text) = &self.0[at] { text } else { "" }
    }

    pub fn bytes(&self, at: usize) -> &[u8] {
        if let Value::Bytes(bytes) = &self.0[at] { bytes } else { &[] }
    }

    pub fn json<T: DeserializeOwned>(&self, at: usize) -> Stored<T> {
        Ok(serde_json::from_str(self.text(at))?)
    }
}

/// The conditions that a column has each of some words, whatever their case. It adds their parameters.
pub(super) fn having_words(column: &str, words: &str, params: &mut Vec<Value>) -> String {
    let condition = |word: &str| {
        let literal = word.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        params.push(format!("%{literal}%").into());
        format!(" AND {column} LIKE ${} ESCAPE '!'", params.len())
    };
    words.split_whitespace().map(condition).collect()
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Value {
    /// PostgreSQL's text cannot hold a NUL. JSON has none, since it escapes them.
    fn from(text: &str) -> Self {
        Self::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null | ValueRef::Real(_) => Self::Null,
            ValueRef::Integer(number) => Self::Int(number),
            ValueRef::Text(text) => Self::Text(String::from_utf8_lossy(text).into()),
            ValueRef::Blob(bytes) => Self::Bytes(bytes.into()),
        }
    }
}

impl rusqlite::ToSql for Value {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        rusqlite::ToSql::to_sql(&value, place)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Database(match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(refusal), _) => refusal.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}
