//! The audit log's entries, where they can be searched. An intent has its outcome in it here.

use kwire_shared::watch::api::{Asked, Paged};
use serde_json::Value;

use super::{
    Db, Stored,
    db::{Row, having_words, params},
};

const PAGE: usize = 200;
const PRUNED_AT_ONCE_MS: i64 = 6 * 3_600_000;
/// The most requests of one API that the events of one sample are matched with.
const MAX_CAUSES: i64 = 2000;

/// `entry` is a line of the audit log. Adding one twice under the same `id` keeps one.
pub fn add(db: &mut Db, id: &str, at_ms: i64, entry: &Value) -> Stored {
    if entry["event"] == "outcome" {
        return settle(db, entry);
    }
    let text = |name: &str| entry[name].as_str().unwrap_or("");
    let id = entry["id"].as_str().unwrap_or(id);
    db.run(
        "INSERT INTO kwire_audit (cluster, at_ms, entry, api, words, body) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT DO NOTHING",
        params![text("cluster"), at_ms, id, text("api"), words(entry), entry.to_string()],
    )
}

fn settle(db: &mut Db, outcome: &Value) -> Stored {
    let id = outcome["id"].as_str().unwrap_or("");
    let Some(row) = db.first("SELECT body FROM kwire_audit WHERE entry = $1", params![id])? else { return Ok(()) };
    let mut intent: Value = row.json(0)?;
    (intent["outcome"], intent["errors"]) = (outcome["outcome"].clone(), outcome["errors"].clone());
    let sql = "UPDATE kwire_audit SET words = $2, body = $3 WHERE entry = $1";
    db.run(sql, params![id, words(&intent), intent.to_string()])
}

/// Its values without their keys, which every entry has, and the page's word for a dry run.
fn words(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) => String::new(),
        Value::String(text) => text.to_lowercase(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => Vec::from_iter(items.iter().map(words)).join(" "),
        Value::Object(fields) if value["validateOnly"] == true => {
            Vec::from_iter(fields.values().map(words).chain(["preview".into()])).join(" ")
        }
        Value::Object(fields) => Vec::from_iter(fields.values().map(words)).join(" "),
    }
}

/// Newest first, each with its `row`. Signing in and out belongs to no cluster, and comes only if it is asked for.
pub fn search(db: &mut Db, cluster: &str, with_sign_ins: bool, asked: &Asked) -> Stored<Paged<Value>> {
    let (other, before) = (if with_sign_ins { "" } else { cluster }, asked.before.unwrap_or(i64::MAX));
    let mut values = params![cluster, other, asked.from.unwrap_or(0), asked.to.unwrap_or(i64::MAX), before].to_vec();
    let words = having_words("words", &asked.q, &mut values);
    let sql = format!(
        "SELECT id, body FROM kwire_audit WHERE cluster IN ($1, $2) AND at_ms BETWEEN $3 AND $4 AND id < $5{words}
         ORDER BY id DESC LIMIT {}",
        PAGE + 1
    );
    Ok(Paged::of(db.rows(&sql, &values)?.iter().map(with_row).collect::<Stored<_>>()?, PAGE))
}

/// The requests of one API since a time, each with its `row`.
pub fn requests(db: &mut Db, cluster: &str, api: &str, since_ms: i64) -> Stored<Vec<Value>> {
    let sql =
        "SELECT id, body FROM kwire_audit WHERE at_ms >= $3 AND cluster = $1 AND api = $2 ORDER BY at_ms DESC LIMIT $4";
    db.rows(sql, params![cluster, api, since_ms, MAX_CAUSES])?.iter().map(with_row).collect()
}

fn with_row(row: &Row) -> Stored<Value> {
    let mut entry: Value = row.json(1)?;
    entry["row"] = row.int(0).into();
    Ok(entry)
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64) -> Stored {
    let Some(first_ms) = db.number("SELECT MIN(at_ms) FROM kwire_audit", &[])? else { return Ok(()) };
    db.run("DELETE FROM kwire_audit WHERE at_ms < $1", params![oldest_ms.min(first_ms + PRUNED_AT_ONCE_MS)])
}
