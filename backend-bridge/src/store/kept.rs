//! Things of which a cluster has one each, and that are replaced whole.

use serde::de::DeserializeOwned;

use super::{Db, Stored, db::params, key};

#[derive(Clone, Copy)]
pub enum Kept<'a> {
    /// How far the watcher has come.
    Progress,
    Episodes,
    Inventory,
    /// The samples that the rules look at, packed and gzipped.
    Window,
    Forecaster,
    Forecasts,
    /// Of a topic.
    Formats(&'a str),
}

impl Kept<'_> {
    fn name(self) -> String {
        match self {
            Self::Progress => "progress".into(),
            Self::Episodes => "episodes".into(),
            Self::Inventory => "inventory".into(),
            Self::Window => "window".into(),
            Self::Forecaster => "forecaster".into(),
            Self::Forecasts => "forecasts".into(),
            Self::Formats(topic) => format!("formats/{}", key(topic)),
        }
    }

    pub fn bytes(self, db: &mut Db, cluster: &str) -> Stored<Option<Vec<u8>>> {
        let row =
            db.first("SELECT data FROM kwire_kept WHERE cluster = $1 AND name = $2", params![cluster, self.name()])?;
        Ok(row.map(|row| row.bytes(0).into()))
    }

    pub fn json<T: DeserializeOwned + Default>(self, db: &mut Db, cluster: &str) -> Stored<T> {
        self.bytes(db, cluster)?.map_or(Ok(T::default()), |bytes| Ok(serde_json::from_slice(&bytes)?))
    }

    pub fn put(self, db: &mut Db, cluster: &str, data: Vec<u8>) -> Stored {
        let sql = "INSERT INTO kwire_kept VALUES ($1, $2, $3) ON CONFLICT (cluster, name) DO UPDATE SET data = $3";
        db.run(sql, params![cluster, self.name(), data])
    }
}
