//! Proposals, owners, tokens, and what somebody with grants alone is shown.

use kwire_shared::{
    effect::{Demand, Grant, Thing},
    watch::api::{Decision, Owner, Proposal, ProposalState, Token},
};

use super::*;
use crate::auth::Session;

fn on_topic(name: &str) -> Demand {
    Demand::on(Role::Operator, Thing::Topic, [name])
}

fn proposal(topic: &str) -> Stored<Proposal> {
    let plan = json!({
        "title": "move", "steps": [], "total": 1, "demand": on_topic(topic), "change": entry(0).undo,
        "facts": [], "isUnchecked": false,
    });
    Ok(serde_json::from_value(json!({"reason": AWKWARD, "person": "ann", "unixMs": START, "plan": plan}))?)
}

pub fn an_applied_proposal_names_its_author_in_the_history(db: &mut Db) -> Stored {
    let applied = proposals::add(db, &scope(), &proposal("own")?)?;
    let waiting = proposals::add(db, &scope(), &proposal("other")?)?;
    assert!(proposals::lock(db, &Scope { cluster_id: "another".into(), ..scope() }, applied)?.is_none());
    assert_eq!(proposals::lock(db, &scope(), applied)?.unwrap().reason, AWKWARD);

    let mut decision = Decision::default();
    (decision.state, decision.began_ms) = (ProposalState::Applied, Some(START + 1));
    proposals::decide(db, applied, Some("bob"), &decision, START + 1)?;
    plans::put(db, &scope(), Some("bob"), &entry(START + 1), false, START + 1)?;
    plans::set_audience(db, "c", Some("bob"), START + 1, &on_topic("own"))?;
    assert_eq!(plans::audience(db, "c", START + 1)?, Some(on_topic("own")));
    let history = plans::list(db, &scope(), None, |_, demand| demand == Some(on_topic("own")))?.items;
    assert_eq!((history[0].person.as_deref(), history[0].proposed_by.as_deref()), (Some("bob"), Some("ann")));

    let ids = |page: Paged<Proposal>| Vec::from_iter(page.items.iter().map(|it| it.id));
    assert_eq!(ids(proposals::list(db, &scope(), |_, _| true)?), [waiting, applied]);
    assert_eq!(ids(proposals::list(db, &scope(), |_, demand| *demand == on_topic("own"))?), [applied]);
    assert_eq!(proposals::open(db, "c")?, [(Some("ann".into()), on_topic("other"))]);
    prune(db, START + DAY, START + DAY)?;
    assert_eq!(ids(proposals::list(db, &scope(), |_, _| true)?), [waiting]);
    Ok(())
}

pub fn an_owner_is_replaced_and_removed(db: &mut Db) -> Stored {
    let mut owner = Owner::default();
    for name in ["first", AWKWARD] {
        owner.team = name.into();
        team::set_owner(db, "c", "t", &owner)?;
    }
    assert_eq!(team::owners(db, "c")?, [("t".into(), owner)].into());
    team::set_owner(db, "c", "t", &Owner::default())?;
    assert!(team::owners(db, "c")?.is_empty());
    Ok(())
}

pub fn a_token_is_found_by_its_secret_which_is_not_stored(db: &mut Db) -> Stored {
    let mut token = Token::default();
    (token.person, token.expires_ms) = ("ann".into(), START + DAY);
    let session = json!({"id": "1", "user": "ann", "groups": ["old"], "expires_ms": START + DAY, "origin": ""});
    let kept = tokens::Kept { token, cluster: "c".into(), session: serde_json::from_value::<Session>(session)? };
    let (revoked, _) = (tokens::add(db, "first secret", &kept)?, tokens::add(db, "second secret", &kept)?);
    let clear = "SELECT COUNT(*) FROM kwire_tokens WHERE hash || session || body LIKE '% secret%'";
    assert_eq!(db.number(clear, &[])?, Some(0));

    tokens::set_groups(db, "ann", &["new".into()])?;
    assert_eq!(tokens::find(db, "first secret")?.unwrap().session.groups, ["new"]);
    tokens::remove(db, revoked)?;
    assert!(tokens::find(db, "first secret")?.is_none());
    assert_eq!([tokens::list(db, "c", START)?.len(), tokens::list(db, "c", START + DAY)?.len()], [1, 0]);
    Ok(())
}

pub fn grants_find_their_own_behind_many_that_are_hidden(db: &mut Db) -> Stored {
    let mut access = Access::default();
    let patterns = serde_json::from_value(json!(["own"]))?;
    access.grants.push(Grant::new(1, "user:ann".into(), Role::Viewer, [(Thing::Group, patterns)].into()));
    let names = Vec::from_iter(["own".into()].into_iter().chain((0..1200).map(|it| format!("hidden-{it}"))));
    for name in &names {
        events::add(db, "c", &Event::new(EventKind::Rebalance, 0, START, name).about([Subject::Group(name.clone())]))?;
    }
    let lags = Vec::from_iter(names.iter().zip(1..).map(|(name, lag)| (LineKey::new(Metric::Lag, name, 0), lag)));
    record(db, &mut LineIds::default(), (START, START + MINUTE), &lags)?;

    let mut asked = Asked::default();
    (asked.from, asked.to) = (Some(START - HOUR), Some(START + HOUR));
    let events = events::list(db, "c", &asked, &access)?.items;
    assert_eq!(Vec::from_iter(events.iter().map(|it| &it.event.title)), ["own"]);
    assert_eq!(Vec::from_iter(events::marks(db, "c", &asked, &access)?.iter().map(|it| it.count)), [1]);
    let (from_ms, to_ms) = (START, START + HOUR);
    let wanted = Wanted { metric: Metric::Lag, name: None, from_ms, to_ms, now_ms: to_ms, patience_ms: HOUR };
    assert_eq!(Vec::from_iter(lines::chart(db, "c", &wanted, &access)?.lines.iter().map(|it| &it.name)), ["own"]);
    Ok(())
}

pub fn a_store_of_version_1_keeps_its_plans(db: &mut Db) -> Stored {
    plans::put(db, &scope(), Some("ann"), &entry(START), false, START)?;
    // The second migration only adds these.
    for table in ["plan_audiences", "proposals", "owners", "tokens"] {
        db.script(&format!("DROP TABLE kwire_{table}"))?;
    }
    db.script("DELETE FROM kwire_versions WHERE version > 1")?;
    // Each test runs in a transaction, and a migration begins its own.
    db.script("COMMIT")?;
    schema::migrate(db)?;
    db.script("BEGIN")?;
    assert_eq!(schema::check(db)?, schema::VERSION);
    assert_eq!(plans::list(db, &scope(), None, |_, demand| demand.is_none())?.items[0].entry, entry(START));
    Ok(())
}
