//! The alerts that are to be sent, and those that were. A message is stored with what caused it, and sent from here.

use kwire_shared::watch::api::{Delivery, DeliveryState, Paged};

use super::{
    Db, Stored,
    db::{Row, params},
};

const PAGE: usize = 200;
/// So long after it was made, a message is given up.
const GIVE_UP_MS: i64 = 24 * 3_600_000;
/// Longer than an attempt can take. If its bridge dies meanwhile, the message is due again after this.
const CLAIM_MS: i64 = 20_000;

#[derive(Clone, Debug)]
pub struct Message {
    pub receiver: String,
    pub summary: String,
    pub body: String,
    /// A repeat for Alertmanager, which forgets. It is tried once, and is not listed.
    pub is_reminder: bool,
}

/// A message that this bridge, and no other, is to send now.
#[derive(Clone)]
pub struct Claim {
    pub id: i64,
    pub created_ms: i64,
    pub body: String,
    /// With this one.
    pub attempts: i64,
}

/// What an attempt came to.
#[derive(Clone)]
pub struct Attempt {
    pub state: DeliveryState,
    pub outcome: String,
    /// For one that is still waiting.
    pub pause_ms: i64,
}

fn state_name(state: DeliveryState) -> &'static str {
    match state {
        DeliveryState::Delivered => "delivered",
        DeliveryState::Failed => "failed",
        _ => "waiting",
    }
}

/// A reminder is left out while the receiver has anything else of this cluster waiting.
pub fn add(db: &mut Db, cluster: &str, message: &Message, now_ms: i64) -> Stored<Option<i64>> {
    let Message { receiver, summary, body, is_reminder } = message;
    let waiting = "SELECT MIN(id) FROM kwire_deliveries WHERE state = 'waiting' AND receiver = $1 AND cluster = $2";
    if *is_reminder && db.number(waiting, params![&**receiver, cluster])?.is_some() {
        return Ok(None);
    }
    db.number(
        "INSERT INTO kwire_deliveries
         (cluster, receiver, created_ms, is_reminder, summary, body, state, attempts, next_ms, outcome)
         VALUES ($1, $2, $3, $4, $5, $6, 'waiting', 0, 0, '') RETURNING id",
        params![cluster, &**receiver, now_ms, i64::from(*is_reminder), &**summary, &**body],
    )
}

/// The receiver's oldest message, if that is due. Later ones wait behind it, so "resolved" never overtakes "firing".
pub fn due(db: &mut Db, receiver: &str) -> Stored<Option<i64>> {
    let sql = "SELECT id, next_ms FROM kwire_deliveries WHERE state = 'waiting' AND receiver = $1 ORDER BY id LIMIT 1";
    let Some(oldest) = db.first(sql, params![receiver])? else { return Ok(None) };
    Ok((oldest.int(1) <= db.now_ms()?).then(|| oldest.int(0)))
}

/// `None` if another bridge was quicker.
pub fn claim(db: &mut Db, id: i64) -> Stored<Option<Claim>> {
    let now_ms = db.now_ms()?;
    let row = db.first(
        "UPDATE kwire_deliveries SET attempts = attempts + 1, next_ms = $3
         WHERE id = $1 AND state = 'waiting' AND next_ms <= $2 RETURNING created_ms, body, attempts",
        params![id, now_ms, now_ms + CLAIM_MS],
    )?;
    Ok(row.map(|row| Claim { id, created_ms: row.int(0), body: row.text(1).into(), attempts: row.int(2) }))
}

pub fn settle(db: &mut Db, id: i64, attempt: &Attempt) -> Stored {
    let next_ms = db.now_ms()? + attempt.pause_ms;
    db.run("DELETE FROM kwire_deliveries WHERE id = $1 AND is_reminder = 1", params![id])?;
    let sql = "UPDATE kwire_deliveries SET state = $2, outcome = $3, next_ms = $4 WHERE id = $1";
    db.run(sql, params![id, state_name(attempt.state), &*attempt.outcome, next_ms])
}

/// Newest first.
pub fn list(db: &mut Db, cluster: &str) -> Stored<Paged<Delivery>> {
    let rows = db.rows(
        "SELECT id, created_ms, receiver, summary, state, attempts, next_ms, outcome FROM kwire_deliveries
         WHERE cluster = $1 AND is_reminder = 0 ORDER BY id DESC LIMIT $2",
        params![cluster, PAGE as i64 + 1],
    )?;
    let delivery = |row: &Row| {
        let mut it = Delivery::default();
        (it.id, it.unix_ms, it.receiver, it.summary) = (row.int(0), row.int(1), row.text(2).into(), row.text(3).into());
        let ended = [DeliveryState::Delivered, DeliveryState::Failed];
        it.state = ended.into_iter().find(|&state| state_name(state) == row.text(4)).unwrap_or_default();
        (it.attempts, it.next_ms, it.outcome) = (row.int(5), row.int(6), row.text(7).into());
        it
    };
    Ok(Paged::of(rows.iter().map(delivery).collect(), PAGE))
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64, now_ms: i64) -> Stored {
    db.run(
        "UPDATE kwire_deliveries SET state = 'failed', outcome = 'given up after a day. ' || outcome
         WHERE state = 'waiting' AND created_ms < $1",
        params![now_ms - GIVE_UP_MS],
    )?;
    db.run("DELETE FROM kwire_deliveries WHERE state <> 'waiting' AND created_ms < $1", params![oldest_ms])
}
