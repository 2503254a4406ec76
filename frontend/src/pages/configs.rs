//! The configs of any one resource.

use kwire_shared::{
    admin::configs::{self, Config, Detailed, Edit, SetConfigs, own_source, parse_lines},
    client::Error,
    schema::ConfigResource,
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        ChangeButton,
        cell::Cell,
        form::{Form, Input, Values},
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
};

pub fn section(
    cluster: Cluster,
    kind: ConfigResource,
    name: String,
    missing_acl: impl Fn() -> Option<String> + Send + Sync + 'static,
) -> AnyView {
    let (own, name) = (own_source(kind, &name), StoredValue::new(name));
    let configs = Query::new(cluster, "Read configs", async move |client| {
        configs::detailed(&client, kind, &name.try_get_value().unwrap_or_default()).await
    });
    let obstacle = Memo::new(move |_| match configs.state.error.get() {
        Some(error @ Error::Unsupported { .. }) => Some(format!("This {error}")),
        _ => cluster.config_obstacle(kind, missing_acl()),
    });
    let row = move |Detailed { config, is_read_only, .. }: &Detailed| {
        let (key, initial, is_secret, resource) =
            (config.name.clone(), config.value.clone().unwrap_or_default(), config.is_sensitive, name.get_value());
        let remove = Cell::change("Remove", SetConfigs::new([Edit::new(kind, &resource, &key, None)]));
        let edit = Cell::form("Edit", initial.clone(), move || {
            let hint = "A duration can be 7d or 12h, and a size 1 GiB.";
            let (key, resource) = (key.clone(), resource.clone());
            let input = if is_secret { Input::secret("Value", "") } else { Input::line("Value", &initial, hint) };
            Form::new(format!("Edit {key}"), vec![input], move |values| {
                Ok(SetConfigs::new([Edit::new(kind, &resource, &key, Some(values.text("Value")))]))
            })
        });
        let source = if config.source == own { Cell::badge(own, "") } else { Cell::text(config.source).class("muted") };
        Row::new(
            &config.name,
            vec![
                Cell::mono(&config.name),
                value(config),
                source,
                if *is_read_only { Cell::text("static").class("muted") } else { edit.unless(obstacle.get()) },
                if config.source == own { remove.unless(obstacle.get()) } else { Cell::default() },
            ],
        )
    };
    let rows = Signal::derive(move || {
        let configs = configs.get()?;
        let (set, inherited): (Vec<_>, Vec<_>) = configs.iter().partition(|it| it.config.source == own);
        Some(set.into_iter().chain(inherited).map(row).collect())
    });
    let picked = RwSignal::new(None::<String>);
    let about =
        Memo::new(move |_| configs.get()?.iter().find(|it| Some(&it.config.name) == picked.read().as_ref()).cloned());
    let columns = vec![
        Column::wide("Name"),
        Column::wide("Value"),
        Column::text("Source", 11),
        Column::aside("Edit", 5),
        Column::aside("Override", 7),
    ];
    let form = move || {
        Form::new("Edit configs", inputs(), move |values| Ok(SetConfigs::new(edits(kind, &name.read_value(), values)?)))
    };
    view! {
        {problem(configs.state)}
        {move || about.get().map(explained)}
        <Table noun="config" prefix="config-" columns rows empty="Nothing is set here." from=vec![configs.state] pick=move |key| picked.set(Some(key)) picked>
            <ChangeButton cluster label="Edit configs" class="small" obstacle form />
        </Table>
    }.into_any()
}

pub fn inputs() -> Vec<Input> {
    vec![
        Input::lines("Set", "A key=value on each line, such as retention.ms=7d."),
        Input::line("Remove", "", "The keys whose overrides go."),
    ]
}

pub fn edits(kind: ConfigResource, name: &str, values: &Values) -> Result<Vec<Edit>, Error> {
    let set = parse_lines(&values.verbatim("Set"))?.into_iter().map(|(key, value)| (key, Some(value)));
    Ok(set
        .chain(values.words("Remove").into_iter().map(|key| (key, None)))
        .map(|(key, value)| Edit::new(kind, name, key, value))
        .collect())
}

fn value(config: &Config) -> Cell {
    match (&config.value, config.readable()) {
        (Some(exact), Some(readable)) => Cell::mono(format!("{exact} ({readable})")),
        (Some(value), None) => Cell::mono(value),
        (None, _) if config.is_sensitive => Cell::text("hidden by the broker").class("muted"),
        (None, _) => Cell::none(),
    }
}

fn explained(Detailed { config, synonyms, documentation, .. }: Detailed) -> AnyView {
    let synonym = |it: &Config| view! { <li><code>{it.name.clone()}</code> " = " {value(it).view()} " " <span class="badge">{it.source.to_string()}</span></li> };
    view! {
        <section class="panel padded about" aria-label="About the config">
            <b class="mono">{config.name}</b>
            <p>{documentation.unwrap_or_else(|| "The broker has no documentation for it. That needs DescribeConfigs v3.".into())}</p>
            <ol aria-label="Values, the one in force first">{synonyms.iter().map(synonym).collect_view()}</ol>
        </section>
    }.into_any()
}
