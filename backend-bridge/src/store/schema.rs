//! The store's version, and the migrations that lead to it.

use super::{Db, StoreError, Stored, db::params};

/// A released migration is never edited. A change is a new file at the end.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
pub const VERSION: i64 = MIGRATIONS.len() as i64;
/// Any number, so long as every kwire uses the same.
const MIGRATION_LOCK: i64 = 0x006b_7769_7265;

/// Gives the store's version, unless it is a later one.
pub fn check(db: &mut Db) -> Stored<i64> {
    match db.number("SELECT MAX(version) FROM kwire_versions", &[])?.unwrap_or(0) {
        newer if newer > VERSION => Err(StoreError::Newer(newer)),
        version => Ok(version),
    }
}

pub fn migrate(db: &mut Db) -> Stored {
    // With nothing to do, nothing is written, so a store on a full disk can still be read.
    if check(db).is_ok_and(|version| version == VERSION) {
        return Ok(());
    }
    db.transaction(|db| {
        let serial = match db {
            Db::Sqlite(_) => "INTEGER PRIMARY KEY AUTOINCREMENT",
            Db::Postgres(_) => {
                db.script(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))?;
                "BIGSERIAL PRIMARY KEY"
            }
        };
        db.script("CREATE TABLE IF NOT EXISTS kwire_versions (version BIGINT PRIMARY KEY)")?;
        let present = check(db)?;
        for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > present) {
            db.script(&sql.replace("SERIAL KEY", serial))?;
            db.run("INSERT INTO kwire_versions VALUES ($1)", params![version])?;
        }
        Ok(())
    })
}
