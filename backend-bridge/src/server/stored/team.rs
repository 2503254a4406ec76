//! What the team shares: plans, mutes, formats, alerts and the audit log.

use axum::{Json, extract::Path, http::StatusCode};
use kwire_shared::{
    admin::{history::Entry, partitions::ClearThrottles},
    effect::{Demand, Role, Thing},
    records::work::Format,
    units,
    watch::api::{Alerts, Mute, Paged, Receiver, SharedPlan},
};
use serde_json::{Value, json};

use super::{Refusal, Visit, bad, scope, unavailable};
use crate::{
    config::{Alert, Globs, Matter},
    native::unix_ms,
    store::{audit, deliveries, kept::Kept, plans, team},
    watch,
};

const LONGEST_MUTE_MS: i64 = 366 * 86_400_000;
const MAX_REASON_CHARS: usize = 500;

/// Any role on anything, since the entry tells of what was sent under the grants.
fn operating() -> Demand {
    Demand::on(Role::Operator, Thing::Topic, None::<&str>)
}

pub async fn plans(visit: Visit) -> Result<Json<Paged<SharedPlan>>, Refusal> {
    let (access, own) = (visit.access(), visit.person());
    let is_shown = move |person: Option<&str>, demand: Option<Demand>| {
        !access.is_scoped() || person == own.as_deref() || demand.is_some_and(|it| access.sees_all_of(&it))
    };
    visit.read(|db, cluster, asked| plans::list(db, &scope(cluster, asked), asked.before, is_shown)).await.map(Json)
}

/// Its author says what a plan was about, and so shows it to those who have grants on that.
pub async fn put_audience(
    visit: Visit,
    Path((_, began_ms)): Path<(String, i64)>,
    Json(demand): Json<Demand>,
) -> Result<StatusCode, Refusal> {
    visit.guest.allow(&operating().and(demand.clone()))?;
    let person = visit.person();
    visit.write(move |db, cluster, _| plans::set_audience(db, cluster, person.as_deref(), began_ms, &demand)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The entry is the page's own account. Who it is from is the bridge's, and the audit log has what was really sent.
pub async fn put_plan(visit: Visit, Json(entry): Json<Entry>) -> Result<StatusCode, Refusal> {
    visit.guest.allow(&operating())?;
    if entry.is_private() {
        return Err(bad("the store takes no secrets and no records"));
    }
    // The watcher does for somebody only what they could do themselves.
    let is_writable = !visit.guest.cluster.config.read_only;
    let may_follow = visit.guest.access.role
        >= Some(if entry.has_more_to_send() { ClearThrottles::needs().role() } else { Role::Operator });
    let is_followed = is_writable && may_follow && entry.only_lifts_throttles();
    let person = visit.person();
    let putting = visit.write(move |db, cluster, asked| {
        plans::put(db, &scope(cluster, asked), person.as_deref(), &entry, is_followed, unix_ms())
    });
    putting.await.and(Ok(StatusCode::NO_CONTENT))
}

/// Takes away the Undo of somebody's plan, once it has been used.
pub async fn undone(visit: Visit, Path((_, began_ms)): Path<(String, i64)>) -> Result<StatusCode, Refusal> {
    let demand = visit.read(move |db, cluster, _| plans::audience(db, cluster, began_ms)).await?;
    visit.guest.allow(&operating().and(demand.unwrap_or(Demand::whole(Role::Operator))))?;
    visit.write(move |db, cluster, asked| plans::note_undone(db, &scope(cluster, asked), began_ms)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn put_mute(visit: Visit, Json(mut mute): Json<Mute>) -> Result<StatusCode, Refusal> {
    visit.needs(Role::Operator)?;
    let is_ending = mute.until_ms <= unix_ms();
    let problem = match mute.reason.trim().chars().count() {
        _ if kwire_shared::health::rules().all(|rule| rule != mute.rule) => Some("there is no such rule"),
        _ if !["critical", "warning", "info"].contains(&&*mute.severity) => Some("there is no such severity"),
        _ if mute.until_ms > unix_ms() + LONGEST_MUTE_MS => Some("a mute lasts at most a year"),
        0 if !is_ending => Some("a mute needs a reason"),
        length if length > MAX_REASON_CHARS => Some("the reason is over 500 characters"),
        _ => None,
    };
    problem.map_or(Ok(()), |problem| Err(bad(problem)))?;
    mute.person = visit.person();
    let until = units::instant(mute.until_ms).filter(|_| !is_ending);
    let details = json!({"rule": mute.rule, "subject": mute.subject, "reason": mute.reason, "until": until});
    visit.write(move |db, cluster, _| team::mute(db, cluster, &mute)).await?;
    visit.note(if is_ending { "unmuted" } else { "muted" }, details);
    Ok(StatusCode::NO_CONTENT)
}

pub async fn formats(visit: Visit, Path((_, topic)): Path<(String, String)>) -> Result<Json<[Format; 2]>, Refusal> {
    visit.guest.allow_on_topic(Role::Reader, &topic)?;
    visit.read(move |db, cluster, _| Kept::Formats(&topic).json(db, cluster)).await.map(Json)
}

/// The formats also decide how records are written, so it takes the role that may produce.
pub async fn put_formats(
    visit: Visit,
    Path((_, topic)): Path<(String, String)>,
    Json(formats): Json<[Format; 2]>,
) -> Result<StatusCode, Refusal> {
    visit.guest.allow_on_topic(Role::Operator, &topic)?;
    let details = json!({"resources": [format!("topic:{topic}")], "key": formats[0].name, "value": formats[1].name});
    visit.write(move |db, cluster, _| Kept::Formats(&topic).put(db, cluster, serde_json::to_vec(&formats)?)).await?;
    visit.note("formatsSet", details);
    Ok(StatusCode::NO_CONTENT)
}

pub async fn alerts(visit: Visit) -> Result<Json<Alerts>, Refusal> {
    visit.needs(Role::Viewer)?;
    let mut alerts = Alerts::default();
    alerts.deliveries = visit.read(|db, cluster, _| deliveries::list(db, cluster)).await?;
    alerts.receivers = visit.receivers().map(receiver).collect();
    Ok(Json(alerts))
}

fn receiver(alert: &Alert) -> Receiver {
    let only = |what: &str, Globs(globs): &Globs| {
        let list = Vec::from_iter(globs.iter().map(ToString::to_string)).join(", ");
        if globs.is_empty() { list } else { format!(", {what} {list}") }
    };
    let when =
        if alert.after_ms == 0 { "at once".into() } else { format!("after {}", units::duration(alert.after_ms)) };
    let (rules, subjects) = (only("of the rules", &alert.rules), only("about", &alert.subjects));
    let mut receiver = Receiver::default();
    (receiver.id, receiver.name, receiver.format) = (alert.id.clone(), alert.name.clone(), alert.format.name().into());
    let words = |matter: &Matter| match matter {
        Matter::Findings => format!("Findings from {} up{rules}{subjects}, {when}", alert.severity.name()),
        Matter::Proposals => "New proposals".into(),
    };
    receiver.sends = Vec::from_iter(alert.send.iter().map(words)).join(". ");
    receiver
}

pub async fn test_alert(visit: Visit, Path((_, id)): Path<(String, String)>) -> Result<StatusCode, Refusal> {
    visit.needs(Role::Operator).and(visit.needs_watching())?;
    let unknown = (StatusCode::NOT_FOUND, "this cluster has no such receiver\n".to_owned());
    let alert = visit.receivers().find(|alert| alert.id == id).ok_or(unknown)?;
    visit.note("alertTested", json!({"receiver": alert.name}));
    watch::send_test(&visit.watch, alert, &visit.cluster, visit.caller.name()).await.map_err(unavailable)?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn audit(visit: Visit) -> Result<Json<Paged<Value>>, Refusal> {
    visit.needs(Role::Admin)?;
    // Signing in belongs to the bridge, and so is for the admins of its own roles, and not those of one cluster.
    let with_sign_ins = visit.caller.is_admin(&visit.bridge.hosting.roles);
    let Visit { watch, cluster, asked, .. } = visit;
    watch.store.read(move |db| audit::search(db, &cluster, with_sign_ins, &asked)).await.map(Json).map_err(unavailable)
}

impl Visit {
    fn receivers(&self) -> impl Iterator<Item = &Alert> {
        self.watch.settings.alerts.iter().filter(|alert| alert.clusters.admit(&self.cluster))
    }
}
