//! What the brokers and the console speak.

mod audit;

use kwire_shared::{
    audit::{
        capabilities::{self, Capability},
        releases::{self, Match},
    },
    client::Negotiated,
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        select, sentence,
        table::{Column, Row, Table},
        tabs,
    },
    features::{
        conversation,
        matrix::{Advertised, advertised, judged, table},
    },
    platform::router,
    state::cluster::Cluster,
};

const NO_CAP: &str = "The newest versions";

pub fn page(cluster: Cluster) -> AnyView {
    let views = ["matrix", "capabilities", "handshakes", "audit"];
    let shown = Memo::new(move |_| views.iter().position(|view| *view == router::param("view")).unwrap_or(0));
    let brokers = advertised(cluster);
    let content = move || {
        let shown = shown.get();
        untrack(|| match shown {
            0 => (matched(brokers), table(brokers, false)).into_any(),
            1 => abilities(brokers),
            2 => handshakes(cluster),
            _ => audit::view(cluster),
        })
    };
    let caps = [NO_CAP.to_owned()].into_iter().chain(releases::caps().into_iter().map(|(name, _)| name)).collect();
    let cap = move |name: String| {
        let (name, ceiling) = releases::caps().into_iter().find(|cap| cap.0 == name).unwrap_or_default();
        cluster.begin("Cap versions").set_ceiling(ceiling);
        cluster.cap.set(name);
        cluster.refresh.notify();
    };
    let chosen =
        Signal::derive(move || Some(cluster.cap.get()).filter(|cap| !cap.is_empty()).unwrap_or_else(|| NO_CAP.into()));
    let labels = ["Matrix", "Capabilities", "Handshakes", "Audit"].map(String::from).to_vec();
    view! {
        <Heading title="Versions">
            <label class="tick">"The console speaks" {select("Cap versions", caps, chosen, cap)}</label>
        </Heading>
        {tabs(labels, shown.into(), move |index| router::set_param("view", views[index]))}
        {content}
    }
    .into_any()
}

fn matched(brokers: Advertised) -> AnyView {
    let content = move || {
        let mut groups = Vec::<(Match, Vec<i32>)>::new();
        for (id, found) in brokers.read().iter().map(|(&id, broker)| (id, releases::identify(broker))) {
            match groups.iter_mut().find(|(other, _)| *other == found) {
                Some((_, ids)) => ids.push(id),
                None => groups.push((found, vec![id])),
            }
        }
        let card = |(Match { releases, is_exact, evidence }, ids): (Match, Vec<i32>)| {
            let likeness = if is_exact {
                "the versions of Apache Kafka"
            } else {
                "no release exactly. The closest is Apache Kafka"
            };
            view! {
                <details class="panel release">
                    <summary>{format!("Broker {}: {likeness} ", some_of(ids))} <b>{releases.join(" or ")}</b></summary>
                    <ul>{evidence.into_iter().map(|line| view! { <li>{sentence(line)}</li> }).collect_view()}</ul>
                </details>
            }
        };
        groups.into_iter().map(card).collect_view()
    };
    content.into_any()
}

fn abilities(brokers: Advertised) -> AnyView {
    let row = |capability: Capability| {
        let badge = match (capability.is_available, capability.is_known()) {
            (true, _) => Cell::badge("Yes", "good"),
            (_, true) => Cell::badge("No", ""),
            (_, false) => Cell::badge("Not known", "warn"),
        };
        let Capability { name, why, .. } = capability;
        Row::new(name, vec![Cell::text(name).class("strong"), badge, Cell::text(why)])
    };
    let rows = Signal::derive(move || Some(judged(brokers, capabilities::of).into_iter().map(row).collect()));
    let levels = Signal::derive(move || {
        let brokers = brokers.read();
        let features = brokers.iter().flat_map(|(id, broker)| {
            broker.features.iter().map(move |(name, range)| {
                let level = Cell::count(broker.finalized.get(name).copied().unwrap_or(0));
                Row::new(
                    format!("{name} {id}"),
                    vec![Cell::mono(name), Cell::id(*id), Cell::text(format!("{} to {}", range.min, range.max)), level],
                )
            })
        });
        Some(features.collect())
    });
    let feature_columns = vec![
        Column::wide("Feature"),
        Column::text("Broker", 6),
        Column::text("Can run", 8),
        Column::number("Level", 6),
    ];
    view! {
        <Table
            noun="check"
            columns=vec![Column::text("Capability", 21), Column::text("Available", 7), Column::wide("Why")]
            rows
            empty="No broker has answered."
        />
        <h2>"Feature levels, as each connection was told them"</h2>
        <Table
            noun="level"
            prefix="feature-"
            columns=feature_columns
            rows=levels
            empty="No feature levels were told. That takes ApiVersions v3, of the broker and under the cap."
        />
    }
    .into_any()
}

fn handshakes(cluster: Cluster) -> AnyView {
    // Drawn again only for a new connection, so that what is unfolded stays so.
    fn first_id(handshake: &Negotiated) -> Option<u64> {
        handshake.exchanges.first().map(|exchange| exchange.id)
    }
    let all = Memo::new_with_compare(
        move |_| {
            Vec::from_iter(cluster.vitals.get().iter().flat_map(|vitals| vitals.handshakes.values().flatten().cloned()))
        },
        move |old: Option<&Vec<_>>, new| {
            !old.into_iter().flatten().map(first_id).eq(new.into_iter().flatten().map(first_id))
        },
    );
    let one = |Negotiated { broker, exchanges, .. }| {
        let asked = Vec::from_iter(
            exchanges.iter().filter(|it| it.kind.api.name == "ApiVersions").map(|it| format!("v{}", it.kind.version)),
        );
        let story = match asked.split_last() {
            Some((last, [])) => format!("It took ApiVersions {last} at once."),
            _ => {
                format!("It refused with UNSUPPORTED_VERSION, and the console stepped down: {}.", asked.join(", then "))
            }
        };
        view! {
            <section class="panel handshake">
                <h2>"Broker " {broker.to_string()}</h2>
                <p>{story}</p>
                {conversation::exchanges(exchanges)}
            </section>
        }
    };
    (move || all.get().into_iter().map(one).collect_view()).into_any()
}
