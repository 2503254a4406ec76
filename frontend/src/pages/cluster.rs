//! The quorum, features, default configs and client metrics.

use kwire_shared::{
    admin::{
        cluster::{self, AddVoter, Feature, RemoveVoter, Replica, SetFeature},
        configs::{self, SetConfigs},
    },
    schema::ConfigResource,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        facts, footnote, notice, sections,
        table::{Column, Row},
        toolbar,
    },
    features::{
        buttons::change_button,
        configs::{config_table, settings},
        listing::listing,
        pickers,
    },
    platform::router,
    state::{
        cluster::Cluster,
        field::{Field, Suggestion},
        form::{Form, fields},
        query::Query,
        route::Page,
    },
};

pub fn page(cluster: Cluster) -> AnyView {
    let show = move |tab| match tab {
        "Quorum" => quorum(cluster),
        "Features" => features(cluster),
        "Default configs" => view! {
            {config_table(cluster, ConfigResource::BROKER, String::new(), Signal::default())}
            {footnote("These hold for every broker that has no override of its own, and outrank the brokers' files.")}
        }
        .into_any(),
        _ => subscriptions(cluster),
    };
    view! {
        <Heading title="Cluster" />
        {sections(&["Quorum", "Features", "Default configs", "Client metrics"], show)}
    }
    .into_any()
}

fn quorum(cluster: Cluster) -> AnyView {
    let quorum = Query::new(cluster, "Describe the quorum", async |client| cluster::quorum(&client).await);
    let figures = move || {
        quorum.get().map(|it| {
            facts(vec![
                ("Leader", Cell::id(it.leader)),
                ("Epoch", Cell::count(it.epoch)),
                ("High watermark", Cell::count(it.high_watermark)),
            ])
        })
    };
    let columns = vec![
        Column::text("Node", 6),
        Column::wide("Role"),
        Column::number("End offset", 9),
        Column::number("Lag", 8),
        Column::number("Behind by", 9),
        Column::aside("Action", 8),
    ];
    let nodes = listing(quorum, "node", "The quorum lists no nodes.", columns, move |quorum| {
        let row = |it: &Replica| {
            Row::new(
                format!("{} {}", it.id, it.is_voter),
                vec![
                    Cell::id(it.id),
                    if it.id == quorum.leader {
                        Cell::badge("Leader", "good")
                    } else {
                        Cell::badge(if it.is_voter { "Voter" } else { "Observer" }, "")
                    },
                    it.end_offset.map_or_else(Cell::none, Cell::count),
                    it.lag.map_or_else(Cell::none, Cell::count),
                    it.behind_ms.map_or_else(Cell::none, Cell::duration),
                    match it.is_voter {
                        true => Cell::change("Remove", RemoveVoter::new(it.id))
                            .unless(cluster.obstacle(RemoveVoter::needs())),
                        false => Cell::default(),
                    },
                ],
            )
        };
        quorum.replicas.iter().map(row).collect()
    });
    view! {
        {toolbar(vec![change_button(cluster, "Add a voter", "", AddVoter::needs(), add_voter)])}
        {figures}
        {nodes}
    }
    .into_any()
}

fn add_voter() -> Form {
    let observers = || {
        pickers::asked("Describe the quorum", async |client| {
            let observers = cluster::quorum(&client).await?.replicas.into_iter().filter(|it| !it.is_voter);
            Ok(observers.map(|it| Suggestion::new(it.id, "observer")).collect())
        })
    };
    let node = Field::whole_number("Node", 0..=i32::MAX.into()).suggesting(observers).existing("observer");
    let fields = fields! {
        node: node.hint("A controller that runs, and has caught up as an observer."),
        host: Field::line("Host").hint("Of its controller listener, as the other controllers reach it."),
        port: Field::whole_number("Port", 1..=u16::MAX.into()),
    };
    Form::new("Add a voter", fields, |form| {
        Ok(AddVoter::new(form.node.needed()?, form.host.needed::<String>()?, form.port.needed()?))
    })
}

fn features(cluster: Cluster) -> AnyView {
    const PROTOCOL: &str = "inter.broker.protocol.version";
    let features = Query::new(cluster, "Read features", async |client| cluster::features(&client).await);
    let protocol = Query::new(cluster, "Read the protocol version", async |client| {
        let metadata = client.metadata(Some(&[])).await?;
        let cluster::Controller::ZooKeeper(id) = cluster::controller(&client, &metadata).await? else {
            return Ok(None);
        };
        Ok(configs::describe(&client, ConfigResource::BROKER, &id.to_string())
            .await?
            .into_iter()
            .find(|it| it.name == PROTOCOL)
            .and_then(|it| it.value))
    });
    let warning = move || {
        (*protocol.get()?).clone().map(|version| notice("warn", format!(
"This cluster runs on ZooKeeper, with {PROTOCOL}={version}. That is raised in each broker's file, with a rolling restart. There is no way back from it to an older release."
)))
    };
    let columns = vec![
        Column::wide("Feature"),
        Column::number("Level", 6),
        Column::number("Lowest", 7),
        Column::number("Highest", 7),
        Column::aside("Action", 8),
    ];
    let row = move |Feature { name, level, supported }: &Feature| {
        let (own, highest) = (name.clone(), supported.max);
        let action = Cell::form("Set level", highest.to_string(), move || {
            let name = own.clone();
            let level =
                Field::whole_number("Level", 0..=highest.into()).initial(highest).hint("0 turns a feature off.");
            Form::new(format!("Set the level of {name}"), level, move |level| {
                Ok(SetFeature::new(&name, level.needed()?))
            })
        });
        let action = action.unless(cluster.obstacle(SetFeature::needs()));
        Row::new(
            name,
            vec![Cell::mono(name), Cell::id(*level), Cell::id(supported.min), Cell::id(supported.max), action],
        )
    };
    let unchangeable = move || {
        let obstacle = cluster.obstacle(SetFeature::needs())?;
        Some(notice("info", format!("Levels cannot be set from here. {obstacle}.")))
    };
    view! {
        {warning}
        {unchangeable}
        {listing(
            features,
            "feature",
            "The brokers have no features.",
            columns,
            move |all| all.iter().map(row).collect(),
        )}
    }
    .into_any()
}

fn subscriptions(cluster: Cluster) -> AnyView {
    const KIND: ConfigResource = ConfigResource::CLIENT_METRICS;
    let names = Query::new(cluster, "List subscriptions", async |client| configs::subscriptions(&client).await);
    let add = || {
        let fields = fields! {
            name: Field::line("Name"),
            set: settings("Set", KIND, None).suggesting_these(&["metrics", "interval.ms", "match"]),
        };
        Form::new("Add a subscription", fields, |form| {
            let edit = |(key, value)| configs::Edit::new(KIND, form.name.text(), key, Some(value));
            Ok(SetConfigs::new(configs::parse_lines(&form.set.verbatim())?.into_iter().map(edit)))
        })
    };
    let here = router::with_param(cluster.href(Page::Cluster), "tab", "client-metrics");
    let row =
        move |name: &String| Row::new(name, vec![Cell::link(name, router::with_param(here.clone(), "name", name))]);
    let open = Memo::new(|_| router::param("name"));
    let configs = move || {
        Some(open.get()).filter(|name| !name.is_empty()).map(|name| {
            untrack(|| {
                view! {
                    <h2>{name.clone()}</h2>
                    {config_table(cluster, KIND, name, Signal::default())}
                }
            })
        })
    };
    view! {
        {toolbar(vec![change_button(cluster, "Add subscription", "primary", SetConfigs::needs(KIND), add)])}
        {listing(
            names,
            "subscription",
            "Clients are not asked for any metrics.",
            vec![Column::wide("Name")],
            move |names| names.iter().map(&row).collect(),
        )}
        {configs}
    }
    .into_any()
}
