//! Each line has a number, which is all that a row of values has of it.

use std::collections::BTreeMap;

use kwire_shared::{health::Metric, watch::LineKey};

use super::{DAY_MS, metric_of};
use crate::store::{Db, StoreError, Stored, db::params, key};

/// One statement numbers so many, since a large cluster has tens of thousands and the database may be far away.
const AT_ONCE: usize = 100;

/// The numbers of a cluster's lines. After a write that failed, they have to be forgotten.
#[derive(Default)]
pub struct LineIds {
    /// With when the store was last told that each is in use, which keeps it from being pruned.
    known: BTreeMap<LineKey, (i64, i64)>,
}

/// A line, ready to be written.
#[derive(Clone, Copy)]
pub struct Line {
    pub(super) id: i64,
    /// The shard of its metric's highest lines, if it may be among those.
    pub(super) rivals: Option<i64>,
}

impl LineIds {
    /// Finds or makes the line of each value.
    pub fn number(
        &mut self,
        db: &mut Db,
        cluster: &str,
        values: &[(LineKey, i64)],
        now_ms: i64,
    ) -> Stored<Vec<(Line, i64)>> {
        self.known.retain(|_, (_, seen_ms)| now_ms - *seen_ms < DAY_MS);
        let unknown = Vec::from_iter(values.iter().map(|(line, _)| line).filter(|line| !self.known.contains_key(line)));
        unknown.chunks(AT_ONCE).try_for_each(|some| self.learn(db, cluster, some, now_ms))?;
        let numbered = |(line, value): &(LineKey, i64)| {
            let is_rival = line.metric != Metric::Written || !(line.name.is_empty() || line.name.starts_with("__"));
            let rivals = metric_of(line.metric).filter(|_| is_rival).map(|(_, highest)| highest);
            (Line { id: self.known[line].0, rivals }, *value)
        };
        Ok(values.iter().map(numbered).collect())
    }

    fn learn(&mut self, db: &mut Db, cluster: &str, lines: &[&LineKey], now_ms: i64) -> Stored {
        let last = db.number("SELECT MAX(id) FROM kwire_lines WHERE cluster = $1", params![cluster])?;
        let columns = |line: &LineKey| (metric_of(line.metric).unwrap_or_default().0, key(&line.name), line.born_ms);
        let (mut values, mut rows) = (params![cluster, now_ms].to_vec(), Vec::new());
        for (id, line) in (last.map_or(0, |id| id + 1)..).zip(lines) {
            let ((metric, name, born_ms), at) = (columns(line), values.len());
            values.extend_from_slice(params![id, metric, name, born_ms]);
            rows.push(format!("($1, ${}, ${}, ${}, ${}, $2)", at + 1, at + 2, at + 3, at + 4));
        }
        let sql = format!(
            "INSERT INTO kwire_lines VALUES {} ON CONFLICT (cluster, metric, name, born_ms) DO UPDATE SET seen_ms = $2
             RETURNING metric, name, born_ms, id",
            rows.join(", ")
        );
        let rows = db.rows(&sql, &values)?;
        let ids =
            BTreeMap::from_iter(rows.iter().map(|it| ((it.text(0), it.text(1).to_owned(), it.int(2)), it.int(3))));
        for &line in lines {
            let id = ids.get(&columns(line)).ok_or_else(|| StoreError::Unreadable("a line's name".into()))?;
            self.known.insert(line.clone(), (*id, now_ms));
        }
        Ok(())
    }
}
