//! Each test runs on SQLite, and on the real PostgreSQL that `scripts/test` starts.

mod teams;

use kwire_shared::{
    admin::{Step, history::Entry},
    effect::{Access, Role},
    health::{Metric, Severity},
    watch::{
        Author, Event, EventKind, LineKey, Subject,
        api::{Asked, Chart, DeliveryState, Mute, Paged},
    },
};
use serde_json::json;
use teams::*;

use super::{
    deliveries::{Attempt, Message},
    kept::Kept,
    lease::Lease,
    lines::{LineIds, Wanted},
    plans::Scope,
    *,
};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const START: i64 = 20_000 * DAY;
const AWKWARD: &str = "a'b\"; DROP TABLE kwire_lines; --\0$1 %_é";

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::run(super::StorePlace::Folder(folder.path().into()), super::$test).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "it needs PostgreSQL, so scripts/test runs it"]
            async fn $test() {
                super::run(super::database(stringify!($test)), super::$test).await;
            }
        )*}
    };
}

on_both!(
    a_newer_store_is_refused,
    one_bridge_at_a_time_has_a_lease,
    a_month_is_thinned_and_keeps_its_peak_and_its_gap,
    what_is_older_than_keep_is_pruned,
    a_topic_that_is_made_again_has_a_line_of_its_own,
    repeats_are_folded_and_changes_are_not,
    events_are_found_by_subject_kind_and_words,
    messages_go_in_order_and_one_bridge_claims_each,
    a_follow_up_that_is_done_stays_done,
    awkward_names_stay_text,
    the_audit_log_joins_an_outcome_to_its_intent,
    an_applied_proposal_names_its_author_in_the_history,
    an_owner_is_replaced_and_removed,
    a_token_is_found_by_its_secret_which_is_not_stored,
    grants_find_their_own_behind_many_that_are_hidden,
    a_store_of_version_1_keeps_its_plans,
);

fn database(name: &str) -> StorePlace {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres");
    let made = std::process::Command::new(script).args(["create", name]).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let url = String::from_utf8(made.stdout).unwrap();
    StorePlace::Postgres(Box::new(url.trim().parse().unwrap()), None)
}

async fn run(place: StorePlace, test: fn(&mut Db) -> Stored) {
    Store::open(place).await.unwrap().write(test).await.unwrap();
}

fn a_newer_store_is_refused(db: &mut Db) -> Stored {
    assert_eq!(schema::check(db)?, schema::VERSION);
    db.script("INSERT INTO kwire_versions VALUES (99)")?;
    let refusal = schema::check(db).unwrap_err().to_string();
    assert!(refusal.starts_with("it is in version 99, from a later kwire"), "{refusal}");
    Ok(())
}

fn one_bridge_at_a_time_has_a_lease(db: &mut Db) -> Stored {
    let first = Lease::take(db, "c", "one")?.unwrap();
    assert!(Lease::take(db, "c", "two")?.is_none());
    assert!(Lease::take(db, "other", "two")?.is_some());
    let again = Lease::take(db, "c", "one")?.unwrap();
    assert!(matches!(first.renew(db), Err(StoreError::LeaseLost)));
    again.renew(db).and(again.give_up(db))?;
    assert!(Lease::take(db, "c", "two")?.is_some());
    assert!(matches!(again.renew(db), Err(StoreError::LeaseLost)));
    Ok(())
}

fn record(db: &mut Db, ids: &mut LineIds, span_ms: (i64, i64), values: &[(LineKey, i64)]) -> Stored {
    let numbered = ids.number(db, "c", values, span_ms.1)?;
    lines::record(db, "c", span_ms, &numbered)?;
    lines::thin(db, "c", span_ms.1)
}

fn chart(db: &mut Db, metric: Metric, name: Option<&str>, (from_ms, to_ms): (i64, i64), now_ms: i64) -> Stored<Chart> {
    lines::chart(
        db,
        "c",
        &Wanted { metric, name: name.map(String::from), from_ms, to_ms, now_ms, patience_ms: HOUR },
        &all(),
    )
}

fn count(db: &mut Db, table: &str) -> Stored<i64> {
    Ok(db.number(&format!("SELECT COUNT(*) FROM {table}"), &[])?.unwrap())
}

fn a_month_is_thinned_and_keeps_its_peak_and_its_gap(db: &mut Db) -> Stored {
    const STEP: i64 = 20 * MINUTE;
    let (now_ms, peak_ms, gap) =
        (START + 30 * DAY, START + DAY + STEP, (START + 2 * DAY + STEP, START + 2 * DAY + 2 * STEP));
    let mut ids = LineIds::default();
    // These push the others into a second shard.
    let fillers = Vec::from_iter((0..200).map(|it| (LineKey::new(Metric::Lag, format!("gone-{it}"), 0), 0)));
    ids.number(db, "c", &fillers, START)?;
    for ms in (START + STEP..=now_ms).step_by(STEP as usize) {
        let steady = (0..10).map(|it| (LineKey::new(Metric::Lag, format!("steady-{it}"), 0), 100 + it));
        let spiky = (LineKey::new(Metric::Lag, "spiky", 0), if ms == peak_ms { 9_000_000_001 } else { 1 });
        record(db, &mut ids, (if ms == gap.1 { ms } else { ms - STEP }, ms), &Vec::from_iter(steady.chain([spiky])))?;
    }
    let month = chart(db, Metric::Lag, None, (START, now_ms), now_ms)?;
    let names = Vec::from_iter(month.lines.iter().map(|line| line.name.as_str()));
    assert_eq!(names, ["spiky", "steady-6", "steady-7", "steady-8", "steady-9"]);
    assert_eq!((month.step_ms, &month.gaps[..]), (HOUR, &[gap][..]));
    let [before, after] = &month.lines[0].stretches[..] else { panic!("{:?}", month.lines[0].stretches.len()) };
    assert_eq!(
        (before[0].0, before.last().unwrap().0, after[0].0, after.last().unwrap().0),
        (START, gap.0, gap.1, now_ms)
    );
    let spikes = Vec::from_iter(before.iter().filter(|point| point.2 > 1.0).map(|point| (point.1, point.2)));
    assert_eq!(spikes, [(3_000_000_001.0, 9_000_000_001.0)]);

    let oldest =
        |db: &mut Db, tier: i64| db.number(&format!("SELECT MIN(to_ms) FROM kwire_frames WHERE tier = {tier}"), &[]);
    assert_eq!((oldest(db, 0)?, oldest(db, 1)?), (Some(now_ms - 26 * HOUR), Some(now_ms - 8 * DAY)));
    let zoomed = chart(db, Metric::Lag, Some("spiky"), (peak_ms - MINUTE, peak_ms + MINUTE), now_ms)?;
    assert_eq!(zoomed.lines[0].stretches[0].iter().map(|point| point.2).collect::<Vec<_>>(), [9_000_000_001.0; 2]);
    let recent = chart(db, Metric::Lag, Some("steady-0"), (now_ms - HOUR, now_ms), now_ms)?;
    assert_eq!((recent.step_ms, recent.lines[0].stretches[0].len(), recent.gaps.len()), (0, 4, 0));
    let silent = chart(db, Metric::Lag, None, (now_ms - HOUR, now_ms + 2 * HOUR), now_ms + 2 * HOUR)?;
    assert_eq!(silent.gaps, [(now_ms, now_ms + 2 * HOUR)]);
    Ok(())
}

fn what_is_older_than_keep_is_pruned(db: &mut Db) -> Stored {
    Lease::take(db, "c", "one")?;
    for (name, ms) in [("old", START), ("new", START + 10 * DAY)] {
        record(db, &mut LineIds::default(), (ms, ms), &[(LineKey::new(Metric::Lag, name, 0), 1)])?;
        events::add(db, "c", &Event::new(EventKind::Topic, ms, ms, name))?;
        audit::add(db, name, ms, &json!({"event": "signedIn"}))?;
        plans::put(db, &scope(), None, &entry(ms), false, ms)?;
        team::sign_out(db, name, ms + HOUR)?;
    }
    prune(db, START + 9 * DAY, START + 10 * DAY)?;
    for table in ["lines", "events", "event_subjects", "audit", "plans", "sign_outs"] {
        assert_eq!(count(db, &format!("kwire_{table}"))?, 1, "{table}");
    }
    assert_eq!(db.number("SELECT MIN(to_ms) FROM kwire_frames", &[])?, Some(START + 10 * DAY));
    Ok(())
}

fn a_topic_that_is_made_again_has_a_line_of_its_own(db: &mut Db) -> Stored {
    for (minute, born_ms, rate) in [(1, 1, 5000), (2, 1, 5000), (3, 2, 250)] {
        let span_ms = (START + (minute - 1) * MINUTE, START + minute * MINUTE);
        record(db, &mut LineIds::default(), span_ms, &[(LineKey::new(Metric::Written, "t", born_ms), rate)])?;
    }
    let found = chart(db, Metric::Written, Some("t"), (START, START + HOUR), START + HOUR)?;
    let lines =
        Vec::from_iter(found.lines.iter().map(|it| (it.is_former, it.stretches[0].len(), it.stretches[0][0].1)));
    assert_eq!(lines, [(false, 2, 0.25), (true, 3, 5.0)]);
    Ok(())
}

fn titles(db: &mut Db, edit: impl FnOnce(&mut Asked)) -> Stored<Vec<(String, i64)>> {
    let mut asked = Asked::default();
    edit(&mut asked);
    Ok(events::list(db, "c", &asked, &all())?.items.into_iter().map(|it| (it.event.title, it.count)).collect())
}

fn change(ms: i64, after: &str) -> Event {
    let step = Step { subject: "retention.ms".into(), before: "default".into(), after: after.into() };
    Event::new(EventKind::Config, ms, ms, "config").about([Subject::Topic("t".into())]).changing([step])
}

fn repeats_are_folded_and_changes_are_not(db: &mut Db) -> Stored {
    let rebalance = |minute: i64| Event::new(EventKind::Rebalance, 0, START + minute * MINUTE, "rebalance");
    for event in [rebalance(0), change(START + MINUTE, "1"), change(START + MINUTE, "2"), rebalance(2), rebalance(30)] {
        events::add(db, "c", &event)?;
    }
    let expected = [("rebalance", 1), ("rebalance", 2), ("config", 1), ("config", 1)];
    assert_eq!(titles(db, |_| ())?, expected.map(|(title, count)| (title.into(), count)));
    assert_eq!(count(db, "kwire_event_subjects")?, 6);
    Ok(())
}

fn events_are_found_by_subject_kind_and_words(db: &mut Db) -> Stored {
    for number in 0..150 {
        events::add(db, "c", &Event::new(EventKind::Acl, 0, START + number, format!("acl {number}")))?;
    }
    let mut own = change(START + HOUR, "100%");
    (own.author, own.severity) = (Some(Author::new(Some("Åsa".into()))), Some(Severity::Warning));
    events::add(db, "c", &own).and(events::add(db, "other", &own))?;
    let only = [("config".to_owned(), 1)];
    assert_eq!(titles(db, |it| it.subject = Subject::Topic("t".into()))?, only);
    assert_eq!(titles(db, |it| it.kind = Some(EventKind::Config))?, only);
    assert_eq!(titles(db, |it| it.q = "åSA  0%".into())?, only);
    assert_eq!(titles(db, |it| it.from = Some(START + MINUTE))?, only);
    assert_eq!(titles(db, |it| it.q = "ac_".into())?, []);

    let mut asked = Asked::default();
    let first = events::list(db, "c", &asked, &all())?;
    asked.before = first.items.last().map(|it| it.id);
    let second = events::list(db, "c", &asked, &all())?;
    assert_eq!((first.items.len(), first.has_more, second.items.len(), second.has_more), (100, true, 51, false));
    (asked.from, asked.to) = (Some(START), Some(START + 2 * HOUR));
    let marks = Vec::from_iter(events::marks(db, "c", &asked, &all())?.into_iter().map(|it| (it.count, it.severity)));
    assert_eq!(marks, [(150, None), (1, Some(Severity::Warning))]);
    Ok(())
}

fn messages_go_in_order_and_one_bridge_claims_each(db: &mut Db) -> Stored {
    let message = |body: &str, is_reminder| Message {
        receiver: "r".into(),
        summary: body.into(),
        body: body.into(),
        is_reminder,
    };
    let attempt = |state, pause_ms| Attempt { state, outcome: "so".into(), pause_ms };
    let firing = deliveries::add(db, "c", &message("firing", false), START)?.unwrap();
    let resolved = deliveries::add(db, "c", &message("resolved", false), START)?.unwrap();
    assert_eq!(deliveries::add(db, "c", &message("again", true), START)?, None);

    assert_eq!(deliveries::due(db, "r")?, Some(firing));
    assert_eq!(deliveries::claim(db, firing)?.unwrap().body, "firing");
    assert!(deliveries::claim(db, firing)?.is_none());
    deliveries::settle(db, firing, &attempt(DeliveryState::Waiting, MINUTE))?;
    assert_eq!(deliveries::due(db, "r")?, None);
    deliveries::settle(db, firing, &attempt(DeliveryState::Delivered, 0))?;
    assert_eq!(deliveries::due(db, "r")?, Some(resolved));

    prune(db, 0, START + DAY + 1)?;
    let states = Vec::from_iter(deliveries::list(db, "c")?.items.into_iter().map(|it| (it.state, it.attempts)));
    assert_eq!(states, [(DeliveryState::Failed, 0), (DeliveryState::Delivered, 1)]);
    Ok(())
}

fn all() -> Access {
    Access::whole(Role::Viewer)
}

fn scope() -> Scope {
    Scope { cluster: "c".into(), cluster_id: "id".into() }
}

fn entry(unix_ms: i64) -> Entry {
    let lifting = kwire_shared::admin::partitions::ClearThrottles::everywhere();
    let (undo, unfinished) = (Some(lifting.clone().into()), Some(lifting.into()));
    Entry {
        unix_ms,
        title: "move".into(),
        steps: vec![],
        total: 1,
        done: 1,
        problem: None,
        is_running: false,
        undo,
        unfinished,
    }
}

fn a_follow_up_that_is_done_stays_done(db: &mut Db) -> Stored {
    plans::put(db, &scope(), Some("ann"), &entry(1), true, START)?;
    plans::put(db, &scope(), Some("bob"), &entry(2), false, START)?;
    assert!(plans::followed(db, &Scope { cluster_id: "another".into(), ..scope() })?.is_empty());
    let [(followed, _)] = &plans::followed(db, &scope())?[..] else { panic!() };
    plans::edit(db, followed.id, |entry| entry.unfinished = None)?;
    plans::put(db, &scope(), Some("ann"), &entry(1), true, START)?;
    assert!(plans::followed(db, &scope())?.is_empty());

    plans::note_undone(db, &scope(), 2)?;
    let listed = plans::list(db, &scope(), None, |_, _| true)?.items.into_iter();
    let listed =
        Vec::from_iter(listed.map(|it| (it.person.unwrap(), it.entry.undo.is_some(), it.entry.unfinished.is_some())));
    assert_eq!(listed, [("bob".into(), false, true), ("ann".into(), true, false)]);
    Ok(())
}

fn awkward_names_stay_text(db: &mut Db) -> Stored {
    // Noise, which PostgreSQL cannot compress to fit an index.
    let long = String::from_iter(
        (0..8000u32).map(|it| char::from_u32(0x4e00 + it.wrapping_mul(2_654_435_761) % 20_000).unwrap()),
    );
    for (value, name) in [AWKWARD.to_owned(), format!("{long}a"), format!("{long}b")].into_iter().enumerate() {
        let span_ms = (START + value as i64, START + value as i64);
        record(db, &mut LineIds::default(), span_ms, &[(LineKey::new(Metric::Lag, &name, 0), value as i64)])?;
        let found = chart(db, Metric::Lag, Some(&name), (START - 1, START + HOUR), START + HOUR)?;
        assert_eq!(found.lines[0].stretches, [[(span_ms.0, value as f64, value as f64)]]);

        events::add(db, "c", &Event::new(EventKind::Rebalance, 0, START, &name).about([Subject::Group(name.clone())]))?;
        assert_eq!(titles(db, |it| it.subject = Subject::Group(name.clone()))?, [(name.clone(), 1)]);
        Kept::Formats(&name).put(db, "c", name.clone().into())?;
        assert_eq!(Kept::Formats(&name).bytes(db, "c")?, Some(name.clone().into()));

        let mut mute = Mute::default();
        (mute.subject, mute.until_ms) = (name, START + value as i64);
        team::mute(db, "c", &mute)?;
        assert_eq!(team::mutes(db, "c", mute.until_ms - 1)?, [mute]);
    }
    assert_eq!(titles(db, |it| it.q = AWKWARD.into())?, [(AWKWARD.into(), 1)]);
    Ok(())
}

fn the_audit_log_joins_an_outcome_to_its_intent(db: &mut Db) -> Stored {
    let intent =
        json!({"event": "intent", "id": "x", "cluster": "c", "api": "DeleteTopics", "resources": ["topic:Orders"]});
    audit::add(db, "1", START, &intent).and(audit::add(db, "1", START, &intent))?;
    audit::add(
        db,
        "2",
        START,
        &json!({"event": "outcome", "id": "x", "outcome": "failed", "errors": ["POLICY_VIOLATION"]}),
    )?;
    audit::add(db, "3", START, &json!({"event": "signedIn", "user": "ann", "cluster": null}))?;
    audit::add(db, "4", START, &json!({"event": "refused", "cluster": "other"}))?;
    let mut asked = Asked::default();
    assert_eq!(
        [audit::search(db, "c", false, &asked)?.items.len(), audit::search(db, "c", true, &asked)?.items.len()],
        [1, 2]
    );
    asked.q = "orders policy_violation".into();
    assert_eq!(audit::search(db, "c", true, &asked)?.items[0]["outcome"], "failed");
    assert_eq!(audit::requests(db, "c", "DeleteTopics", START)?.len(), 1);
    Ok(())
}
