//! Muting a finding: for the whole team where the cluster is watched, and otherwise in this browser.

use kwire_shared::{bridge::Role, health::Finding, watch::api::Mute};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use crate::{
    components::{notice, select, sentence},
    platform::browser,
    state::{cluster::Cluster, team},
};

const HOUR_MS: i64 = 3_600_000;
const LENGTHS: [(&str, i64); 5] = [
    ("1 hour", HOUR_MS),
    ("8 hours", 8 * HOUR_MS),
    ("1 day", 24 * HOUR_MS),
    ("7 days", 168 * HOUR_MS),
    ("30 days", 720 * HOUR_MS),
];

/// Who muted it for the team, why and until when.
pub fn account(mute: &Mute) -> String {
    let by = mute.person.as_ref().map_or(String::new(), |name| format!(" by {name}"));
    format!("Muted{by} until {:.16}: {}", browser::date_time(mute.until_ms), mute.reason)
}

/// The button of one finding, and under it the form that the button opens.
pub fn control(cluster: Cluster, finding: Memo<Finding>) -> AnyView {
    let (is_open, problem) = (RwSignal::new(false), RwSignal::new(None::<String>));
    let send = move |reason: String, until_ms: i64| {
        let (Finding { rule, severity, subject, .. }, mut mute) = (finding.get_untracked(), Mute::default());
        (mute.rule, mute.severity, mute.subject) = (rule.into(), severity.name().into(), subject);
        (mute.reason, mute.until_ms) = (reason, until_ms);
        spawn_local(async move {
            let failure = team::put_mute(cluster, mute).await.err();
            problem.try_set(failure.map(|why| format!("Nothing was changed. {}", sentence(why))));
        });
    };
    let speaks_for_team = cluster.is_watched() && cluster.has_whole(Role::Operator);
    let is_teams = move || cluster.team_mute(&finding.read()).is_some();
    let press = move |_| {
        if is_teams() {
            send(String::new(), 0);
        } else if speaks_for_team && !cluster.is_muted(&finding.read()) {
            is_open.update(|it| *it = !*it);
        } else {
            let failure = cluster.toggle_muted(&finding.get_untracked()).err();
            cluster.unstored_mute.set(failure);
        }
    };
    let label = move || match cluster.is_muted(&finding.read()) {
        true => "Unmute",
        false if cluster.is_watched() && !speaks_for_team => "Hide for me",
        false => "Mute",
    };
    view! {
        <button class="small quiet" hidden=move || is_teams() && !speaks_for_team on:click=press>
            {label}
        </button>
        {move || is_open.get().then(|| form(cluster, is_open, send))}
        {move || problem.get().map(|text| notice("bad", text))}
    }
    .into_any()
}

fn form(cluster: Cluster, is_open: RwSignal<bool>, send: impl Fn(String, i64) + 'static) -> AnyView {
    let (reason, length) = (RwSignal::new(String::new()), RwSignal::new(LENGTHS[2].0.to_owned()));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let ms = LENGTHS.iter().find(|(label, _)| *label == length.get_untracked()).map_or(HOUR_MS, |it| it.1);
        send(reason.get_untracked(), cluster.now_ms() + ms);
    };
    view! {
        <form class="actions mute" on:submit=submit>
            <input aria-label="Reason" placeholder="Reason" required maxlength="500" bind:value=reason />
            {select("For", LENGTHS.iter().map(|it| it.0.into()).collect(), length.into(), move |it| length.set(it))}
            <button class="primary">"Mute for the team"</button>
            <button type="button" on:click=move |_| is_open.set(false)>
                "Cancel"
            </button>
            <small>"Until then it is hidden from everybody, and sends no new alert."</small>
        </form>
    }
    .into_any()
}
