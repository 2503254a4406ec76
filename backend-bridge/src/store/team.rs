//! Mutes, owners and sign-outs, which hold for everybody and on every bridge.

use std::collections::BTreeMap;

use kwire_shared::watch::api::{Mute, Owner};

use super::{Db, Stored, db::params, key};

pub fn mutes(db: &mut Db, cluster: &str, now_ms: i64) -> Stored<Vec<Mute>> {
    let sql = "SELECT body FROM kwire_mutes WHERE cluster = $1 AND until_ms > $2 ORDER BY until_ms";
    db.rows(sql, params![cluster, now_ms])?.iter().map(|row| row.json(0)).collect()
}

/// Replaces any other of the same finding.
pub fn mute(db: &mut Db, cluster: &str, mute: &Mute) -> Stored {
    let finding = key(&format!("{} {} {}", mute.rule, mute.severity, mute.subject));
    db.run(
        "INSERT INTO kwire_mutes VALUES ($1, $2, $3, $4) ON CONFLICT (cluster, finding) DO UPDATE SET until_ms = $3, body = $4",
        params![cluster, finding, mute.until_ms, serde_json::to_string(mute)?],
    )
}

/// By topic.
pub fn owners(db: &mut Db, cluster: &str) -> Stored<BTreeMap<String, Owner>> {
    let rows = db.rows("SELECT topic, body FROM kwire_owners WHERE cluster = $1", params![cluster])?;
    rows.iter().map(|row| Ok((row.text(0).into(), row.json(1)?))).collect()
}

/// An empty one removes it.
pub fn set_owner(db: &mut Db, cluster: &str, topic: &str, owner: &Owner) -> Stored {
    if *owner == Owner::default() {
        return db.run("DELETE FROM kwire_owners WHERE cluster = $1 AND topic = $2", params![cluster, key(topic)]);
    }
    let sql = "INSERT INTO kwire_owners VALUES ($1, $2, $3) ON CONFLICT (cluster, topic) DO UPDATE SET body = $3";
    db.run(sql, params![cluster, key(topic), serde_json::to_string(owner)?])
}

/// The ids of the sessions that were signed out, with when each would have expired. An id opens nothing.
pub fn sign_outs(db: &mut Db) -> Stored<Vec<(String, i64)>> {
    let rows = db.rows("SELECT session, until_ms FROM kwire_sign_outs", &[])?;
    Ok(rows.iter().map(|row| (row.text(0).into(), row.int(1))).collect())
}

pub fn sign_out(db: &mut Db, session: &str, until_ms: i64) -> Stored {
    db.run("INSERT INTO kwire_sign_outs VALUES ($1, $2) ON CONFLICT DO NOTHING", params![session, until_ms])
}

pub(super) fn prune(db: &mut Db, now_ms: i64) -> Stored {
    db.run("DELETE FROM kwire_mutes WHERE until_ms < $1", params![now_ms])?;
    db.run("DELETE FROM kwire_sign_outs WHERE until_ms < $1", params![now_ms])
}
