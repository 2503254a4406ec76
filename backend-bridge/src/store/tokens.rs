//! Tokens for scripts. The store has only a hash of each secret.

use kwire_shared::watch::api::Token;
use sha2::{Digest, Sha256};

use super::{
    Db, Stored,
    db::{Row, params},
    key,
};
use crate::auth::Session;

const COLUMNS: &str = "id, cluster, session, body";

pub struct Kept {
    pub token: Token,
    pub cluster: String,
    /// Its maker's, as they last signed in, under an id and an expiry of its own.
    pub session: Session,
}

/// A secret is 256 random bits, so a slow hash would add nothing.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

fn kept(row: &Row) -> Stored<Kept> {
    let mut token: Token = row.json(3)?;
    token.id = row.int(0);
    Ok(Kept { token, cluster: row.text(1).into(), session: row.json(2)? })
}

/// Gives its id.
pub fn add(db: &mut Db, secret: &str, Kept { token, cluster, session }: &Kept) -> Stored<i64> {
    let (session, body) = (serde_json::to_string(session)?, serde_json::to_string(token)?);
    let id = db.number(
        "INSERT INTO kwire_tokens (hash, cluster, person, expires_ms, session, body) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id",
        params![hash(secret), &**cluster, key(&token.person), token.expires_ms, session, body],
    )?;
    Ok(id.unwrap_or(0))
}

pub fn find(db: &mut Db, secret: &str) -> Stored<Option<Kept>> {
    let sql = format!("SELECT {COLUMNS} FROM kwire_tokens WHERE hash = $1");
    db.first(&sql, params![hash(secret)])?.as_ref().map(kept).transpose()
}

/// Those that have not expired, newest first.
pub fn list(db: &mut Db, cluster: &str, now_ms: i64) -> Stored<Vec<Kept>> {
    let sql = format!("SELECT {COLUMNS} FROM kwire_tokens WHERE cluster = $1 AND expires_ms > $2 ORDER BY id DESC");
    db.rows(&sql, params![cluster, now_ms])?.iter().map(kept).collect()
}

pub fn remove(db: &mut Db, id: i64) -> Stored {
    db.run("DELETE FROM kwire_tokens WHERE id = $1", params![id])
}

/// Gives all of a person's tokens the groups that the person has now.
pub fn set_groups(db: &mut Db, person: &str, groups: &[String]) -> Stored {
    for row in db.rows(&format!("SELECT {COLUMNS} FROM kwire_tokens WHERE person = $1"), params![key(person)])? {
        let session = serde_json::to_string(&Session { groups: groups.into(), ..kept(&row)?.session })?;
        db.run("UPDATE kwire_tokens SET session = $2 WHERE id = $1", params![row.int(0), session])?;
    }
    Ok(())
}

pub(super) fn prune(db: &mut Db, now_ms: i64) -> Stored {
    db.run("DELETE FROM kwire_tokens WHERE expires_ms < $1", params![now_ms])
}
