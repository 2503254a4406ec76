//! Merges rows into coarser ones as they age. Each keeps the mean and the peak.

use super::{
    TIERS, Tier,
    frame::{Frame, first_after},
};
use crate::store::{Db, Stored, db::params};

/// One call merges or deletes no more than so many steps, so that it holds the store only briefly.
const MAX_STEPS: i64 = 12;

/// Is called with each sample.
pub fn thin(db: &mut Db, cluster: &str, now_ms: i64) -> Stored {
    for [fine, coarse] in TIERS.array_windows() {
        // A coarser step must not be closed while finer rows of it are still to come.
        if !merge_due(db, cluster, fine, coarse, now_ms)? {
            break;
        }
        delete_before(db, cluster, fine, now_ms - fine.lasts_ms)?;
    }
    Ok(())
}

/// Gives whether all steps that are over have been merged.
fn merge_due(db: &mut Db, cluster: &str, fine: &Tier, coarse: &Tier, now_ms: i64) -> Stored<bool> {
    for _ in 0..MAX_STEPS {
        let sql = "SELECT MAX(to_ms) FROM kwire_frames WHERE cluster = $1 AND tier = $2";
        let merged_ms = db.number(sql, params![cluster, coarse.number])?.unwrap_or(i64::MIN);
        let first_ms = first_after(db, cluster, fine.number, merged_ms)?;
        let end_of = |ms: i64| (ms / coarse.step_ms + 1) * coarse.step_ms;
        let Some(first_ms) = first_ms.filter(|&ms| end_of(ms) <= now_ms) else { return Ok(true) };
        let mut rows = db.rows(
            "SELECT shard, from_ms, to_ms, data FROM kwire_frames
             WHERE cluster = $1 AND tier = $2 AND to_ms >= $3 AND to_ms < $4 ORDER BY to_ms",
            params![cluster, fine.number, first_ms, end_of(first_ms)],
        )?;
        // Sorted here, since a database that is asked for this order may scan the whole tier by the other index.
        rows.sort_by_key(|row| row.int(0));
        for shard in rows.chunk_by(|a, b| a.int(0) == b.int(0)) {
            let frames = shard.iter().map(Frame::read).collect::<Stored<Vec<_>>>()?;
            for frame in Frame::merged(&frames, coarse.step_ms) {
                frame.put(db, cluster, coarse.number, shard[0].int(0))?;
            }
        }
    }
    Ok(false)
}

pub(super) fn delete_before(db: &mut Db, cluster: &str, tier: &Tier, oldest_ms: i64) -> Stored {
    let Some(first_ms) = first_after(db, cluster, tier.number, i64::MIN)?.filter(|&ms| ms < oldest_ms) else {
        return Ok(());
    };
    let slice_ms = MAX_STEPS * tier.step_ms.max(TIERS[1].step_ms);
    let sql = "DELETE FROM kwire_frames WHERE cluster = $1 AND tier = $2 AND to_ms < $3";
    db.run(sql, params![cluster, tier.number, oldest_ms.min(first_ms + slice_ms)])
}
