//! Plans that wait for somebody to apply or decline them.

use kwire_shared::{
    effect::Demand,
    watch::api::{Decision, Paged, Proposal},
};

use super::{
    Db, Stored,
    db::{Row, params},
    key,
    plans::{Scope, person},
};

/// Of those that are settled, so many are listed.
const PAGE: usize = 100;
const COLUMNS: &str = "id, decider, decision, body";
const IS_UNSETTLED: &str = "state IN ('open', 'applying')";

fn proposal(row: &Row) -> Stored<Proposal> {
    let mut it: Proposal = row.json(3)?;
    (it.id, it.decider, it.decision) = (row.int(0), person(row.text(1)), row.json(2)?);
    Ok(it)
}

/// Gives its id.
pub fn add(db: &mut Db, scope: &Scope, it: &Proposal) -> Stored<i64> {
    let (demand, body) = (serde_json::to_string(&it.plan.demand)?, serde_json::to_string(it)?);
    let id = db.number(
        "INSERT INTO kwire_proposals (cluster, cluster_id, person, changed_ms, state, decider, began_ms, decision, demand, body)
         VALUES ($1, $2, $3, $4, 'open', '', 0, '{}', $5, $6) RETURNING id",
        params![&*scope.cluster, key(&scope.cluster_id), key(it.person.as_deref().unwrap_or("")), it.unix_ms, demand, body],
    )?;
    Ok(id.unwrap_or(0))
}

/// It stays locked until the transaction ends, so that two people cannot both take it.
pub fn lock(db: &mut Db, scope: &Scope, id: i64) -> Stored<Option<Proposal>> {
    let sql = format!(
        "UPDATE kwire_proposals SET state = state WHERE id = $1 AND cluster = $2 AND cluster_id = $3 RETURNING {COLUMNS}"
    );
    db.first(&sql, params![id, &*scope.cluster, key(&scope.cluster_id)])?.as_ref().map(proposal).transpose()
}

pub fn decide(db: &mut Db, id: i64, decider: Option<&str>, decision: &Decision, now_ms: i64) -> Stored {
    let (began_ms, json) = (decision.began_ms.unwrap_or(0), serde_json::to_string(decision)?);
    db.run(
        "UPDATE kwire_proposals SET state = $2, decider = $3, began_ms = $4, decision = $5, changed_ms = $6 WHERE id = $1",
        params![id, decision.state.name(), key(decider.unwrap_or("")), began_ms, json, now_ms],
    )
}

/// Whose each open one is, and what it takes.
pub fn open(db: &mut Db, cluster: &str) -> Stored<Vec<(Option<String>, Demand)>> {
    let rows =
        db.rows("SELECT person, demand FROM kwire_proposals WHERE cluster = $1 AND state = 'open'", params![cluster])?;
    rows.iter().map(|row| Ok((person(row.text(0)), row.json(1)?))).collect()
}

/// All that are not settled, and then the latest of the others.
pub fn list(db: &mut Db, scope: &Scope, is_shown: impl Fn(Option<&str>, &Demand) -> bool) -> Stored<Paged<Proposal>> {
    let (mut ids, mut settled) = (Vec::new(), 0);
    let sql = format!(
        "SELECT id, person, demand, CASE WHEN {IS_UNSETTLED} THEN '' ELSE 'settled' END FROM kwire_proposals
         WHERE cluster = $1 AND cluster_id = $2 ORDER BY 4, id DESC"
    );
    for row in db.rows(&sql, params![&*scope.cluster, key(&scope.cluster_id)])? {
        if settled <= PAGE && is_shown(person(row.text(1)).as_deref(), &row.json(2)?) {
            settled += usize::from(!row.text(3).is_empty());
            ids.push(row.int(0));
        }
    }
    let (sql, mut all) = (format!("SELECT {COLUMNS} FROM kwire_proposals WHERE id = $1"), Vec::new());
    for &id in &ids {
        all.extend(db.first(&sql, params![id])?.as_ref().map(proposal).transpose()?);
    }
    Ok(Paged::of(all, ids.len() - settled + PAGE))
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64) -> Stored {
    db.run(&format!("DELETE FROM kwire_proposals WHERE changed_ms < $1 AND NOT {IS_UNSETTLED}"), params![oldest_ms])
}
