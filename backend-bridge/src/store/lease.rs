//! Of the bridges that share a store, one at a time watches each cluster.

use super::{Db, StoreError, Stored, db::params};

/// So long after its last renewal, another bridge may take it.
const LASTS_MS: i64 = 25_000;

/// Each taking has a new term, so that a write which was begun under an earlier one cannot land late.
#[derive(Clone, Debug)]
pub struct Lease {
    pub cluster: String,
    term: i64,
}

impl Lease {
    /// `None` while another bridge holds it.
    pub fn take(db: &mut Db, cluster: &str, bridge: &str) -> Stored<Option<Self>> {
        let now_ms = db.now_ms()?;
        let term = db.number(
            "INSERT INTO kwire_leases VALUES ($1, $2, 1, $3) ON CONFLICT (cluster) DO UPDATE
             SET bridge = $2, term = kwire_leases.term + 1, until_ms = $3
             WHERE kwire_leases.bridge = $2 OR kwire_leases.until_ms <= $4 RETURNING term",
            params![cluster, bridge, now_ms + LASTS_MS, now_ms],
        )?;
        Ok(term.map(|term| Self { cluster: cluster.into(), term }))
    }

    /// Begins each write of the watcher: until that is committed, nobody else can take the lease.
    pub fn renew(&self, db: &mut Db) -> Stored {
        let until_ms = db.now_ms()? + LASTS_MS;
        self.last_until(db, until_ms)
    }

    /// Lets another bridge take it at once.
    pub fn give_up(&self, db: &mut Db) -> Stored {
        self.last_until(db, 0)
    }

    fn last_until(&self, db: &mut Db, until_ms: i64) -> Stored {
        let sql = "UPDATE kwire_leases SET until_ms = $3 WHERE cluster = $1 AND term = $2 RETURNING term";
        db.number(sql, params![&*self.cluster, self.term, until_ms])?.map(drop).ok_or(StoreError::LeaseLost)
    }
}
