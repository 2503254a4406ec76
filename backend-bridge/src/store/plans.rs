//! The plans that the team has applied.

use kwire_shared::{
    admin::history::Entry,
    effect::Demand,
    watch::api::{Paged, SharedPlan},
};

use super::{
    Db, Stored,
    db::{Row, params},
    key,
};

const PAGE: usize = 200;
const COLUMNS: &str = "id, person, follow_up, body";

/// Whose plans. A name can come to mean another cluster, on which no undo or follow-up must run.
#[derive(Clone)]
pub struct Scope {
    pub cluster: String,
    pub cluster_id: String,
}

/// Adds a person's entry, or replaces theirs of the same time.
pub fn put(db: &mut Db, scope: &Scope, person: Option<&str>, entry: &Entry, is_followed: bool, now_ms: i64) -> Stored {
    // A browser that was closed meanwhile still has the follow-up, which must not be done a second time.
    let seen_through = db.number(
        "SELECT id FROM kwire_plans WHERE cluster = $1 AND cluster_id = $2 AND person = $3 AND began_ms = $4
         AND follow_up = 'done'",
        params![&*scope.cluster, key(&scope.cluster_id), key(person.unwrap_or("")), entry.unix_ms],
    )?;
    if let Some(id) = seen_through {
        return edit(db, id, |stored| _ = stored.undo.take_if(|_| entry.undo.is_none()));
    }
    db.run(
        "INSERT INTO kwire_plans (cluster, cluster_id, person, began_ms, changed_ms, follow_up, body)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (cluster, cluster_id, person, began_ms)
         DO UPDATE SET changed_ms = $5, follow_up = $6, body = $7",
        params![
            &*scope.cluster,
            key(&scope.cluster_id),
            key(person.unwrap_or("")),
            entry.unix_ms,
            now_ms,
            if is_followed { "yes" } else { "no" },
            serde_json::to_string(entry)?
        ],
    )
}

/// Changes an entry as it is now.
pub fn edit(db: &mut Db, id: i64, change: impl FnOnce(&mut Entry)) -> Stored {
    // An update, so that the row is locked until the transaction ends.
    let Some(row) = db.first("UPDATE kwire_plans SET body = body WHERE id = $1 RETURNING body", params![id])? else {
        return Ok(());
    };
    let mut entry: Entry = row.json(0)?;
    change(&mut entry);
    if entry.unfinished.is_none() {
        db.run("UPDATE kwire_plans SET follow_up = 'done' WHERE id = $1 AND follow_up = 'yes'", params![id])?;
    }
    db.run("UPDATE kwire_plans SET body = $2 WHERE id = $1", params![id, serde_json::to_string(&entry)?])
}

/// Takes away the undo of the plan that began at this time, whoever's it is.
pub fn note_undone(db: &mut Db, scope: &Scope, began_ms: i64) -> Stored {
    let sql = "SELECT id FROM kwire_plans WHERE cluster = $1 AND cluster_id = $2 AND began_ms = $3";
    let id = db.number(sql, params![&*scope.cluster, key(&scope.cluster_id), began_ms])?;
    id.map_or(Ok(()), |id| edit(db, id, |entry| entry.undo = None))
}

/// Says what a person's plan took, and so who may read of it.
pub fn set_audience(db: &mut Db, cluster: &str, person: Option<&str>, began_ms: i64, demand: &Demand) -> Stored {
    db.run(
        "INSERT INTO kwire_plan_audiences VALUES ($1, $2, $3, $4) ON CONFLICT (cluster, person, began_ms) DO UPDATE SET demand = $4",
        params![cluster, key(person.unwrap_or("")), began_ms, serde_json::to_string(demand)?],
    )
}

/// What the plan that began at this time took, if that is known.
pub fn audience(db: &mut Db, cluster: &str, began_ms: i64) -> Stored<Option<Demand>> {
    let sql = "SELECT demand FROM kwire_plan_audiences WHERE cluster = $1 AND began_ms = $2";
    db.first(sql, params![cluster, began_ms])?.map(|row| row.json(0)).transpose()
}

/// Newest first. `is_shown` is given whose each is, and what it took.
pub fn list(
    db: &mut Db,
    scope: &Scope,
    before: Option<i64>,
    is_shown: impl Fn(Option<&str>, Option<Demand>) -> bool,
) -> Stored<Paged<SharedPlan>> {
    let sql = format!(
        "SELECT {COLUMNS},
            (SELECT demand FROM kwire_plan_audiences a WHERE a.cluster = p.cluster AND a.person = p.person AND a.began_ms = p.began_ms),
            (SELECT MIN(person) FROM kwire_proposals o
             WHERE o.cluster = p.cluster AND o.state = 'applied' AND o.decider = p.person AND o.began_ms = p.began_ms)
         FROM kwire_plans p WHERE cluster = $1 AND cluster_id = $2 AND id < $3 ORDER BY id DESC LIMIT $4"
    );
    let (mut found, mut before) = (Vec::new(), before.unwrap_or(i64::MAX));
    while found.len() <= PAGE {
        let rows = db.rows(&sql, params![&*scope.cluster, key(&scope.cluster_id), before, PAGE as i64 + 1])?;
        for row in rows.iter().filter(|row| is_shown(person(row.text(1)).as_deref(), row.json(4).ok())) {
            let mut plan = shared(row)?;
            plan.proposed_by = person(row.text(5));
            found.push(plan);
        }
        let Some(last) = rows.get(PAGE) else { break };
        before = last.int(0);
    }
    Ok(Paged::of(found, PAGE))
}

/// It is stored as empty where the bridge has no sign-in.
pub(super) fn person(stored: &str) -> Option<String> {
    Some(stored.to_owned()).filter(|name| !name.is_empty())
}

/// Those that the watcher is to see through, with when a page last wrote each.
pub fn followed(db: &mut Db, scope: &Scope) -> Stored<Vec<(SharedPlan, i64)>> {
    let sql = format!(
        "SELECT {COLUMNS}, changed_ms FROM kwire_plans WHERE cluster = $1 AND cluster_id = $2 AND follow_up = 'yes' ORDER BY id DESC"
    );
    let rows = db.rows(&sql, params![&*scope.cluster, key(&scope.cluster_id)])?;
    rows.iter().map(|row| Ok((shared(row)?, row.int(4)))).collect()
}

fn shared(row: &Row) -> Stored<SharedPlan> {
    Ok(SharedPlan::new(row.int(0), person(row.text(1)), row.text(2) == "yes", row.json(3)?))
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64) -> Stored {
    db.run("DELETE FROM kwire_plan_audiences WHERE began_ms < $1", params![oldest_ms])?;
    db.run("DELETE FROM kwire_plans WHERE changed_ms < $1 AND follow_up <> 'yes'", params![oldest_ms])
}
