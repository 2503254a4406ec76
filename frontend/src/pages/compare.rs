//! How this cluster differs from another, or one topic from another.

use kwire_shared::{
    admin::{
        Step,
        layout::{Layout, Scope, compare_topics},
    },
    client::Error,
};
use leptos::{ev::SubmitEvent, prelude::*};

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote,
        input::input,
        notice, sections, select, sentence,
        table::{Column, Row, Table},
    },
    features::{pickers, trouble::explained},
    platform::router,
    state::{cluster::Cluster, site::Site, task::Task},
};

/// The differences, and what could not be compared.
type Found = (Vec<Step>, Vec<String>);

pub fn page(cluster: Cluster) -> AnyView {
    let show = move |label| if label == "Clusters" { clusters(cluster) } else { topics(cluster) };
    view! {
        <Heading title="Compare" />
        {sections(&["Topics", "Clusters"], show)}
    }
    .into_any()
}

/// The one of `choices` that the URL names, or else the first, and the box that chooses it.
fn chooser(choices: Vec<Cluster>) -> (Memo<usize>, AnyView) {
    let names = Vec::from_iter(choices.iter().map(|it| it.name()));
    let (listed, own) = (names.clone(), names.clone());
    let place = Memo::new(move |_| listed.iter().position(|name| *name == router::param("with")).unwrap_or(0));
    let chosen = Signal::derive(move || own[place.get()].clone());
    (place, select("Other cluster", names, chosen, |name| router::set_param("with", &name)))
}

fn others(cluster: Cluster) -> Vec<Cluster> {
    expect_context::<Site>().clusters.into_iter().filter(|it| it.name() != cluster.name()).collect()
}

fn clusters(cluster: Cluster) -> AnyView {
    let others = others(cluster);
    if others.is_empty() {
        return notice("info", "This kwire has one cluster. List another in kwire.toml to compare the two.");
    }
    let ((place, choice), again) = (chooser(others.clone()), Trigger::new());
    let compared = move || {
        again.track();
        let pair = [cluster, others[place.get()]];
        let comparing = async move {
            let read = async |it: Cluster| {
                let layout = Layout::read(&it.begin("Compare clusters"), &Scope::ALL).await;
                layout.map_err(|error| Error::Invalid(format!("{} cannot be read: {error}", it.name())))
            };
            let layouts: [Layout; 2] = futures::try_join!(read(pair[0]), read(pair[1]))?.into();
            let gaps = pair
                .iter()
                .zip(&layouts)
                .flat_map(|(it, layout)| layout.gaps.iter().map(|gap| format!("On {}, {gap}", it.name())));
            Ok((layouts[0].differences(&layouts[1]), gaps.collect()))
        };
        untrack(|| differences(pair.map(Cluster::name), comparing))
    };
    view! {
        <div class="actions comparing">
            <span>"Compare " <b>{cluster.name()}</b> " with"</span>
            {choice}
            <button on:click=move |_| again.notify()>"Compare again"</button>
        </div>
        {compared}
        {footnote("Topics, their overrides, ACLs and quotas are compared. Kafka's own topics are left out.")}
    }
    .into_any()
}

fn topics(cluster: Cluster) -> AnyView {
    let all = [vec![cluster], others(cluster)].concat();
    let (has_several, (place, choice), all) = (all.len() > 1, chooser(all.clone()), StoredValue::new(all));
    let (other_cluster, again) = (move || all.read_value()[place.get()], Trigger::new());
    let [first, second] = ["topic", "other"].map(|name| RwSignal::new(router::param(name)));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        router::set_params(&[("topic", first.get_untracked().trim()), ("other", second.get_untracked().trim())]);
        again.notify();
    };
    let asked = Memo::new(|_| ["topic", "other"].map(router::param));
    let compared = move || {
        again.track();
        let ([ours, theirs], other) = (asked.get(), other_cluster());
        let theirs = if theirs.is_empty() && place.get() > 0 { ours.clone() } else { theirs };
        if ours.is_empty() || theirs.is_empty() {
            return notice("info", "Choose two topics to see how their partitions, replicas and configs differ.");
        }
        let heading =
            |it: Cluster, topic: &str| if place.get() > 0 { format!("{topic} on {}", it.name()) } else { topic.into() };
        let headings = [heading(cluster, &ours), heading(other, &theirs)];
        let comparing = async move {
            let clients = [cluster, other].map(|it| it.begin("Compare topics"));
            Ok((compare_topics([(&clients[0], &ours), (&clients[1], &theirs)]).await?, Vec::new()))
        };
        untrack(|| differences(headings, comparing))
    };
    let second_box = move || {
        let other = other_cluster();
        untrack(|| input(&pickers::topic_in(other, "Other topic").bound_to(second)))
    };
    view! {
        <form class="actions comparing" on:submit=submit>
            {input(&pickers::topic("Topic").bound_to(first))}
            {second_box}
            {has_several.then_some(choice)}
            <button class="primary">"Compare"</button>
        </form>
        {compared}
        {footnote("Every config in force is compared, whether it is an override or a default.")}
    }
    .into_any()
}

fn differences(
    [first, second]: [String; 2],
    comparing: impl Future<Output = Result<Found, Error>> + 'static,
) -> AnyView {
    let found = RwSignal::new(None);
    Task::new().run(async move { found.set(Some(comparing.await)) });
    let row = |Step { subject, before, after }: &Step| {
        Row::new(subject, vec![Cell::text(subject).title(subject), Cell::mono(before), Cell::mono(after)])
    };
    let shown = move || match found.get() {
        None => view! { <p class="muted">"Comparing…"</p> }.into_any(),
        Some(Err(error)) => notice("bad", explained(&error)),
        Some(Ok((steps, gaps))) => {
            let columns =
                vec![Column::wide("What").vital(), Column::wide(&first).vital(), Column::wide(&second).vital()];
            let empty =
                if gaps.is_empty() { "The two are the same." } else { "What could be read of the two is the same." };
            let rows = Signal::derive(move || Some(steps.iter().map(row).collect()));
            view! {
                {gaps.iter().map(|gap| notice("warn", sentence(gap))).collect_view()}
                <Table noun="difference" columns rows empty />
            }
            .into_any()
        }
    };
    shown.into_any()
}
