//! The subjects of the cluster's schema registry, and a page for each.

mod register;
mod settings;
mod subject;
mod topics;

use kwire_shared::{
    admin::schemas::{self, Listed, RegisterSchema},
    bridge::Role,
    records::{
        files,
        schema::{Schema, SchemaType},
    },
};
use leptos::prelude::*;

use self::settings::Settings;
use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, notice,
        table::{Column, Row, Rows, Table},
    },
    features::{buttons::ChangeButton, trouble::problem},
    state::{cluster::Cluster, query::Query, route::Page},
};

/// Without a subject, it is the list.
pub fn page(cluster: Cluster, subject: Option<String>) -> AnyView {
    let why_not = match cluster.info.read_value().registry {
        true if cluster.missing_role(Role::Reader).is_none() => {
            return subject.map_or_else(|| list(cluster), |it| subject::page(cluster, it));
        }
        true => "Schemas need the role reader.",
        false => {
            "This cluster has no schema registry. Give its registry a url in kwire.toml, or put schema.registry.url in its client file."
        }
    };
    view! {
        <Heading title="Schemas" />
        {notice("info", why_not)}
    }
    .into_any()
}

fn list(cluster: Cluster) -> AnyView {
    let subjects = Query::new(cluster, "List subjects", async |client| schemas::subjects(&client).await);
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    let settings = Settings::read(cluster, None);
    let rows = Signal::derive(move || {
        let (all, metadata) = (subjects.get()?, metadata.get());
        let count = all.len();
        let row = move |place: usize| {
            let Listed { name, is_soft_deleted, .. } = &all[place];
            let topic = metadata.as_ref().and_then(|metadata| schemas::topic_named_by(name, metadata));
            let cells = vec![
                Cell::link(name, cluster.href(Page::Subject(name.clone()))),
                topic.map_or_else(Cell::none, |topic| Cell::link(&topic, cluster.href(Page::topic(&topic)))),
                if *is_soft_deleted { Cell::badge("soft-deleted", "warn") } else { Cell::default() },
            ];
            Row::new(name, cells)
        };
        Some(Rows::counted(count, row))
    });
    let columns =
        vec![Column::wide("Subject").vital(), Column::wide("Topic").minor(), Column::text("State", 8).vital()];
    let obstacle = Signal::derive(move || cluster.role_obstacle(RegisterSchema::ROLE));
    view! {
        <Heading title="Schemas">
            <ChangeButton
                cluster
                label="Register a schema"
                class="primary"
                obstacle
                form=move || register::form(cluster, "", None)
            />
            {crate::components::menu("More", "", settings.buttons().into_any())}
        </Heading>
        {problem(subjects.state)}
        {settings.facts(Signal::default())}
        <Table noun="subject" columns rows empty="The registry has no subjects." from=vec![subjects.state] />
        {footnote(
            "A topic is named here when the subject is called after it. A subject's page can look at records too.",
        )}
    }
    .into_any()
}

/// Registries keep JSON on one line.
fn laid_out(schema: &Schema) -> String {
    let is_json = schema.schema_type != SchemaType::Protobuf
        && serde_json::from_str::<serde::de::IgnoredAny>(&schema.schema).is_ok();
    if is_json { files::indented(&schema.schema) } else { schema.schema.clone() }
}
