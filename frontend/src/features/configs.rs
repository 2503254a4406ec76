//! The configs of any one resource.

use kwire_shared::{
    admin::configs::{self, Config, Detailed, Edit, SetConfigs, own_source, parse_lines},
    client::Error,
    schema::{ConfigResource, Rights},
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Table},
    },
    features::{buttons::ChangeButton, trouble::problem},
    state::{
        cluster::Cluster,
        field::Field,
        form::{Fields, Form},
        query::Query,
    },
};

/// `rights` are the principal's on a topic. Other kinds go by the cluster's.
pub fn config_table(cluster: Cluster, kind: ConfigResource, name: String, rights: Signal<Option<Rights>>) -> AnyView {
    let (own, name) = (own_source(kind, &name), StoredValue::new(name));
    let configs = Query::new(cluster, "Read configs", async move |client| {
        configs::detailed(&client, kind, &name.try_get_value().unwrap_or_default()).await
    });
    let obstacle = Memo::new(move |_| match configs.state.error.get() {
        Some(error @ Error::Unsupported { .. }) => Some(format!("This {error}")),
        _ => cluster.obstacle_on(SetConfigs::needs(kind), rights.get().unwrap_or_default()),
    });
    let row = move |Detailed { config, is_read_only, .. }: &Detailed| {
        let (key, initial, is_secret, resource) =
            (config.name.clone(), config.value.clone().unwrap_or_default(), config.is_sensitive, name.get_value());
        let remove = Cell::change("Remove", SetConfigs::new([Edit::new(kind, &resource, &key, None)]));
        let edit = Cell::form("Edit", initial.clone(), move || {
            let hint = "A duration can be 7d or 12h, and a size 1 GiB.";
            let (key, resource) = (key.clone(), resource.clone());
            let value =
                if is_secret { Field::secret("Value") } else { Field::line("Value").initial(&initial).hint(hint) };
            Form::new(format!("Edit {key}"), value, move |value| {
                Ok(SetConfigs::new([Edit::new(kind, &resource, &key, Some(value.text()))]))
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
        Form::new("Edit configs", ConfigEdits::new(), move |form| {
            Ok(SetConfigs::new(form.edits(kind, &name.read_value())?))
        })
    };
    view! {
        {problem(configs.state)}
        {move || about.get().map(documented)}
        <Table
            noun="config"
            prefix="config-"
            columns
            rows
            empty="Nothing is set here."
            from=vec![configs.state]
            pick=move |key| picked.set(Some(key))
            picked
        >
            <ChangeButton cluster label="Edit configs" class="small" obstacle form />
        </Table>
    }
    .into_any()
}

/// The form that sets some overrides and removes others.
pub struct ConfigEdits {
    set: Field,
    remove: Field,
}

impl ConfigEdits {
    pub fn new() -> Self {
        Self {
            set: Field::lines("Set").hint("A key=value on each line, such as retention.ms=7d."),
            remove: Field::line("Remove").hint("The keys whose overrides go."),
        }
    }

    pub fn edits(&self, kind: ConfigResource, name: &str) -> Result<Vec<Edit>, Error> {
        let set = parse_lines(&self.set.verbatim())?.into_iter().map(|(key, value)| (key, Some(value)));
        let removed = self.remove.words().into_iter().map(|key| (key, None));
        Ok(set.chain(removed).map(|(key, value)| Edit::new(kind, name, key, value)).collect())
    }
}

impl Fields for ConfigEdits {
    fn all(&self) -> Vec<Field> {
        vec![self.set.clone(), self.remove.clone()]
    }
}

fn value(config: &Config) -> Cell {
    match (&config.value, config.readable()) {
        (Some(exact), Some(readable)) => Cell::mono(format!("{exact} ({readable})")),
        (Some(value), None) => Cell::mono(value),
        (None, _) if config.is_sensitive => Cell::text("hidden by the broker").class("muted"),
        (None, _) => Cell::none(),
    }
}

fn documented(Detailed { config, synonyms, documentation, .. }: Detailed) -> AnyView {
    let synonym = |it: &Config| {
        view! {
            <li>
                <code>{it.name.clone()}</code>
                " = "
                {value(it).view()}
                " "
                <span class="badge">{it.source.to_string()}</span>
            </li>
        }
    };
    view! {
        <section class="panel padded about" aria-label="About the config">
            <b class="mono">{config.name}</b>
            <p>
                {documentation
                    .unwrap_or_else(|| "The broker has no documentation for it. That needs DescribeConfigs v3.".into())}
            </p>
            <ol aria-label="Values, the one in force first">{synonyms.iter().map(synonym).collect_view()}</ol>
        </section>
    }
    .into_any()
}
