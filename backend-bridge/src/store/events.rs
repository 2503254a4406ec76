//! The timeline.

use kwire_shared::{
    effect::Access,
    health::Severity,
    watch::{
        Event, Subject,
        api::{Asked, Folded, Mark, Paged},
    },
};
use sha2::{Digest, Sha256};

use super::{
    Db, Stored,
    db::{Row, Value, having_words, params},
    key,
};

const PAGE: usize = 100;
/// An event repeats one that was last seen no longer ago than this.
const REPEAT_MS: i64 = 10 * 60_000;
/// What goes on and on has a new line, and so a new mark, this often.
const LONGEST_FOLD_MS: i64 = 3_600_000;
const MARKS: i64 = 60;
/// By their place in this list, so that the least is the worst.
const SEVERITIES: [Option<Severity>; 4] =
    [Some(Severity::Critical), Some(Severity::Warning), Some(Severity::Info), None];
const PRUNED_AT_ONCE_MS: i64 = 6 * 3_600_000;

pub fn add(db: &mut Db, cluster: &str, event: &Event) -> Stored {
    let likeness = hex::encode(&Sha256::digest(event.repeat_text())[..12]);
    let now_ms = event.unix_ms;
    // A repeat takes the place of the earlier row under a new id, so that it is listed as of its latest time.
    let earlier = db.first(
        "DELETE FROM kwire_events WHERE cluster = $1 AND likeness = $2 AND first_ms >= $3 AND last_ms >= $4
         RETURNING id, first_ms, repeats",
        params![cluster, &*likeness, now_ms - LONGEST_FOLD_MS, now_ms - REPEAT_MS],
    )?;
    let (first_ms, repeats) = earlier.as_ref().map_or((now_ms, 1), |row| (row.int(1), row.int(2) + 1));
    if let Some(row) = earlier {
        db.run("DELETE FROM kwire_event_subjects WHERE first_ms = $1 AND event = $2", params![first_ms, row.int(0)])?;
    }
    let severity = SEVERITIES.iter().position(|it| *it == event.severity).unwrap_or(0) as i64;
    let (kind, body) = (event.kind.name(), serde_json::to_string(event)?);
    let id = db.number(
        "INSERT INTO kwire_events (cluster, kind, severity, first_ms, last_ms, repeats, likeness, title, words, body)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id",
        params![cluster, kind, severity, first_ms, now_ms, repeats, likeness, &*event.title, words(event), body],
    )?;
    event.subjects.iter().try_for_each(|subject| {
        let sql = "INSERT INTO kwire_event_subjects VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        db.run(sql, params![cluster, key(&subject.to_string()), first_ms, id.unwrap_or(0)])
    })
}

/// All that a person can read of it, for a search.
fn words(event: &Event) -> String {
    let changes = event.changes.iter().flat_map(|it| [&it.subject, &it.before, &it.after]);
    let person = event.author.iter().flat_map(|author| &author.person);
    let all = [&event.title, &event.detail].into_iter().chain(changes).chain(person);
    Vec::from_iter(all.map(String::as_str)).join(" ").to_lowercase()
}

/// The `FROM` and `WHERE` of what is asked for, with its parameters.
fn matching(cluster: &str, asked: &Asked, access: &Access) -> (String, Vec<Value>) {
    let (from_ms, to_ms) = (asked.from.unwrap_or(0), asked.to.unwrap_or(i64::MAX));
    let mut values = params![cluster, from_ms.saturating_sub(LONGEST_FOLD_MS), to_ms, from_ms].to_vec();
    // A search of the cluster also finds the events that its timeline has only a summary of. So do grants, which hide that.
    let mut sql = if asked.subject == Subject::Cluster && (access.is_scoped() || !asked.q.trim().is_empty()) {
        "FROM kwire_events e WHERE e.cluster = $1 AND e.first_ms BETWEEN $2 AND $3 AND e.last_ms >= $4".to_owned()
    } else {
        values.push(key(&asked.subject.to_string()).into());
        "FROM kwire_event_subjects s JOIN kwire_events e ON e.id = s.event
         WHERE s.cluster = $1 AND s.subject = $5 AND s.first_ms BETWEEN $2 AND $3 AND e.last_ms >= $4"
            .to_owned()
    };
    if let Some(kind) = asked.kind {
        values.push(kind.name().into());
        sql += &format!(" AND e.kind = ${}", values.len());
    }
    sql += &having_words("e.words", &asked.q, &mut values);
    (sql, values)
}

/// Newest first.
pub fn list(db: &mut Db, cluster: &str, asked: &Asked, access: &Access) -> Stored<Paged<Folded>> {
    Ok(Paged::of(newest(db, cluster, asked, access, PAGE + 1)?, PAGE))
}

/// At least so many of those that may be seen, if there are.
fn newest(db: &mut Db, cluster: &str, asked: &Asked, access: &Access, count: usize) -> Stored<Vec<Folded>> {
    let (matching, values) = matching(cluster, asked, access);
    let at_once = if access.is_scoped() { 10 * PAGE } else { count };
    let sql = format!(
        "SELECT e.id, e.first_ms, e.repeats, e.body {matching} AND e.id < ${} ORDER BY e.id DESC LIMIT {at_once}",
        values.len() + 1,
    );
    let (mut found, mut before) = (Vec::new(), asked.before.unwrap_or(i64::MAX));
    while found.len() < count {
        let rows = db.rows(&sql, &[&values[..], &[before.into()]].concat())?;
        for row in &rows {
            let folded = Folded::new(row.int(0), row.int(1), row.int(2), row.json(3)?);
            found.extend(Some(folded).filter(|it| it.event.is_for(access)));
        }
        let Some(last) = rows.get(at_once - 1) else { break };
        before = last.int(0);
    }
    Ok(found)
}

/// Every event of a range that may be seen is in one of these. `asked` has both its times.
pub fn marks(db: &mut Db, cluster: &str, asked: &Asked, access: &Access) -> Stored<Vec<Mark>> {
    let slice_ms = ((asked.to.unwrap_or(0) - asked.from.unwrap_or(0)) / MARKS).max(1);
    if access.is_scoped() {
        let mut events = newest(db, cluster, asked, access, usize::MAX)?;
        events.sort_by_key(|it| it.first_ms);
        return Ok(events
            .chunk_by(|one, other| one.first_ms / slice_ms == other.first_ms / slice_ms)
            .map(mark_of)
            .collect());
    }
    let (matching, mut values) = matching(cluster, asked, access);
    values.push(slice_ms.into());
    let sql = format!(
        "SELECT MIN(e.first_ms), MAX(e.first_ms), COUNT(*), MIN(e.title), MIN(e.severity) {matching}
         GROUP BY e.first_ms / ${} ORDER BY 1",
        values.len()
    );
    let mark = |row: &Row| {
        let mut mark = Mark::default();
        (mark.from_ms, mark.to_ms, mark.count, mark.title) = (row.int(0), row.int(1), row.int(2), row.text(3).into());
        mark.severity = SEVERITIES.get(row.int(4) as usize).copied().flatten();
        mark
    };
    Ok(db.rows(&sql, &values)?.iter().map(mark).collect())
}

fn mark_of(events: &[Folded]) -> Mark {
    let mut mark = Mark::default();
    (mark.from_ms, mark.to_ms, mark.count) =
        (events[0].first_ms, events[events.len() - 1].first_ms, events.len() as i64);
    (mark.title, mark.severity) =
        (events[0].event.title.clone(), events.iter().filter_map(|it| it.event.severity).min());
    mark
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64) -> Stored {
    let Some(first_ms) = db.number("SELECT MIN(first_ms) FROM kwire_events", &[])? else { return Ok(()) };
    let before_ms = oldest_ms.min(first_ms + PRUNED_AT_ONCE_MS);
    db.run("DELETE FROM kwire_event_subjects WHERE first_ms < $1", params![before_ms])?;
    db.run("DELETE FROM kwire_events WHERE first_ms < $1", params![before_ms])
}
