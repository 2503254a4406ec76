//! The plans that were applied: by the team where the cluster is watched, and from this browser.

use std::cmp::Reverse;

use kwire_shared::{
    admin::history::Entry,
    bridge::Role,
    units::plural,
    watch::api::{Paged, SharedPlan},
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, notice, sentence,
        table::{Column, Row, Table},
    },
    features::{keeping, plan::steps},
    platform::router,
    state::{
        cluster::Cluster,
        form::Form,
        stored::{self, PERIOD, Polled},
        team,
    },
};

const NONE_HERE: &str = "Nothing has been changed from this browser.";
const NONE_BY_TEAM: &str = "Nothing has been changed through kwire.";
const ABOUT_BROWSER: &str = "The last 200 plans are kept in this browser, without secrets or records. Undo first checks \
    that nobody has changed the values since.";
const ABOUT_TEAM: &str = "Plans are kept without secrets or records. Undo runs with your own rights, and first checks \
    that nobody has changed the values since.";

/// An entry, and whose it is in words.
type Listed = (Entry, String);

/// Newest first. Of this browser's own, those that the store lacks and that belong on this page of it.
fn merged(cluster: Cluster, team: Option<&Paged<SharedPlan>>) -> Vec<Listed> {
    let shared = team.map_or(&[][..], |page| &page.items);
    let times = || shared.iter().map(|plan| plan.entry.unix_ms);
    let oldest_ms = times().min().filter(|_| team.is_some_and(|page| page.has_more)).unwrap_or(i64::MIN);
    let newest_ms = times().max().filter(|_| !router::param("before").is_empty()).unwrap_or(i64::MAX);
    let is_missing = |it: &Entry| (oldest_ms..=newest_ms).contains(&it.unix_ms) && times().all(|ms| ms != it.unix_ms);
    let whose = if team.is_some() { "Only in this browser" } else { "This browser" };
    let own = cluster.plans().entries().into_iter().filter(is_missing).map(|entry| (entry, whose.to_owned()));
    let theirs = shared.iter().map(|plan| (plan.entry.clone(), whose_is(plan)));
    let mut all = Vec::from_iter(theirs.chain(own));
    all.sort_by_key(|(entry, _)| Reverse(entry.unix_ms));
    all
}

fn whose_is(plan: &SharedPlan) -> String {
    let person = plan.person.as_deref().unwrap_or("Not signed in");
    plan.proposed_by.as_ref().map_or(person.into(), |author| format!("{person}, proposed by {author}"))
}

pub fn page(cluster: Cluster) -> AnyView {
    let before = Memo::new(|_| router::param("before"));
    let ask = move || team::plans_url(cluster, "plans", before.get()).map(stored::get::<Paged<SharedPlan>>);
    let shared = Polled::new(cluster, || PERIOD, ask);
    let entries = Memo::new(move |_| merged(cluster, shared.get().as_deref()));
    let trouble = move || match cluster.plans().unreadable() {
        Ok(0) => None,
        Ok(count) => {
            Some(format!("{} cannot be read by this kwire, and is left as it is.", plural(count, "stored plan")))
        }
        Err(problem) => Some(format!("{} It is left as it is.", sentence(problem))),
    };
    let unstored = move || {
        let count = Some(cluster.plans().unstored()).filter(|&count| count > 0)?;
        Some(format!("{} could not be stored, and will be gone once this page is closed.", plural(count, "plan")))
    };
    let row = move |(entry, whose): &Listed| {
        let outcome = match entry.problem.as_ref() {
            _ if entry.is_running => {
                Cell::badge("Not known", "warn").title("It is running, or its page was closed before it ended.")
            }
            _ if entry.is_under_way() => Cell::badge("Under way", "warn").title("The brokers are still copying."),
            Some(problem) if entry.done == 0 && problem.starts_with("cancelled") => {
                Cell::badge("Cancelled", "bad").title(sentence(problem))
            }
            Some(problem) => {
                Cell::badge(format!("{} of {} done", entry.done, entry.total), "bad").title(sentence(problem))
            }
            None => Cell::badge("Done", "good"),
        };
        let id = entry.unix_ms;
        let undo = entry
            .undo
            .clone()
            .map(|undo| Cell::form("Undo", entry.done.to_string(), move || Form::of(undo.clone()).settling(id)));
        let mut cells = vec![Cell::time(id), Cell::text(&entry.title), outcome];
        cells.extend(cluster.is_watched().then(|| Cell::text(whose)));
        cells.push(
            undo.unwrap_or_default().unless(cluster.missing_role(Role::Operator).filter(|_| cluster.is_watched())),
        );
        Row::new(id, cells)
    };
    let is_asking = move || cluster.is_watched() && shared.data.read().is_none() && shared.failure.read().is_none();
    let rows = Signal::derive(move || (!is_asking()).then(|| entries.read().iter().map(row).collect()));
    let detail = move |key: String| {
        let entry =
            Memo::new(move |_| entries.read().iter().find(|it| it.0.unix_ms.to_string() == key).map(|it| it.0.clone()));
        let shown =
            |it: Entry| (it.problem.map(|it| notice("warn", sentence(it))), steps(&it.steps, &[], &Default::default()));
        (move || entry.get().map(shown)).into_any()
    };
    let mut columns = vec![Column::text("When", 11), Column::wide("Plan").vital(), Column::text("Outcome", 9).vital()];
    columns.extend(cluster.is_watched().then(|| Column::text("Who", 16)));
    columns.push(Column::aside("Action", 6).vital());
    let (empty, about) = if cluster.is_watched() { (NONE_BY_TEAM, ABOUT_TEAM) } else { (NONE_HERE, ABOUT_BROWSER) };
    view! {
        <Heading title="History" />
        {move || trouble().into_iter().chain(unstored()).map(|text| notice("bad", text)).collect_view()}
        {keeping::failure("The team's plans cannot be read, so these are only this browser's.", shared.failure)}
        <Table noun="plan" columns rows empty detail />
        {keeping::pager(move || Some(shared.get().filter(|page| page.has_more)?.items.last()?.id))}
        {footnote(about)}
        {keeping::footnote(cluster, "share this history with the team, and lift a throttle with no page open")}
    }
    .into_any()
}
