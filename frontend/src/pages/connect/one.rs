//! One connector.

use kwire_shared::{
    admin::connect::{Connector, ConnectorId, Control, Kind, Mirror, State, Unit, root_cause},
    health::flow::Node,
    units::some_of,
};
use leptos::prelude::*;

use super::{control_button, delete_button, editor, editor_button, is_editing, mirror, offsets, progress, sharing};
use crate::{
    components::{
        Heading,
        cell::Cell,
        facts, footnote, menu, notice, sections,
        table::{Column, Row, Rows},
    },
    features::{connectors::badge, flow, listing::listing, status, trouble::problem},
    state::{cluster::Cluster, query::Query, route::Page},
};

const EDIT: &str = "Edit";
const TABS: [&str; 6] = ["Mirror", "Tasks", "Topics", "Config", "Offsets", "Flow"];

pub fn page(cluster: Cluster, id: ConnectorId) -> AnyView {
    let own = id.clone();
    let connector =
        Query::new(cluster, "Describe the connector", async move |client| Connector::look_up(&client, &own).await);
    let is_editing = is_editing(cluster, EDIT);
    // Once it is open, the editor stays through whatever becomes of the workers.
    let shows_editor =
        Memo::new(move |was: Option<&bool>| is_editing.get() && (was == Some(&true) || connector.get().is_some()));
    let content = move || {
        let edited = shows_editor.get().then(|| connector.data.get_untracked()).flatten();
        untrack(|| edited.map_or_else(|| overview(connector, id.clone()), |it| editor::edit(cluster, &it)))
    };
    content.into_any()
}

fn overview(connector: Query<Connector>, id: ConnectorId) -> AnyView {
    let (cluster, ids) = (connector.state.cluster, Signal::stored(vec![id.clone()]));
    let sharing = sharing(cluster);
    let figures = move || {
        let it = connector.get()?;
        let mut all = vec![
            ("State", badge(it.state())),
            ("Plugin", Cell::text(it.plugin())),
            ("Type", Cell::text(it.kind.name())),
        ];
        all.extend(Mirror::of(&it).map(|mirror| ("Mirrors", Cell::text(format!("{} to {}", mirror.from, mirror.to)))));
        all.push(("Connect", Cell::text(&it.id.connect)));
        if let Some(group) = it.group() {
            let [lag, _] = progress(cluster, sharing, &it);
            all.extend([("Lag", lag), ("Group", Cell::link(&group, cluster.href(Page::Group(group.clone()))))]);
        }
        Some(all)
    };
    let figures = Memo::new(move |_| figures());
    let verdict = Memo::new(move |_| {
        let it =
            connector.get().filter(|it| sharing.get().is_some_and(|all| all.get(&it.id.connect) == Some(&Ok(true))))?;
        Some(cluster.watch.get()?.verdicts.get(&it.group()?)?.main.clone()).filter(|_| it.state() == State::Running)
    });
    let verdict = move || {
        let it = verdict.get()?;
        let tone = Some(status::tone(it.status)).filter(|it| !it.is_empty()).unwrap_or("info");
        Some(notice(tone, format!("{} {}", it.verdict, it.evidence)))
    };
    let next = Memo::new(move |_| match connector.get().map(|it| it.state()) {
        Some(State::Failed) => Control::RestartFailed,
        Some(State::Paused | State::Stopped) => Control::Resume,
        _ => Control::Pause,
    });
    let buttons = move || {
        let controls = [Control::Pause, Control::Resume, Control::Stop, Control::Restart, Control::RestartFailed];
        let others = controls.into_iter().filter(|&it| it != next.get()).map(|it| control_button(cluster, "", it, ids));
        let delete = delete_button(cluster, "danger", ids, Some(cluster.href(Page::Connect)));
        (
            control_button(cluster, "", next.get(), ids),
            menu("More", "", Vec::from_iter(others.chain([delete])).into_any()),
        )
    };
    let is_mirror = Memo::new(move |_| connector.get().map(|it| Mirror::of(&it).is_some_and(|it| it.copies_records)));
    let tabs = move || {
        let labels = if is_mirror.get()? { &TABS[..] } else { &TABS[1..] };
        Some(untrack(|| sections(labels, move |tab| section(connector, tab))))
    };
    view! {
        <Heading title=id.name under=("Connect".into(), cluster.href(Page::Connect))>
            {editor_button(cluster, EDIT, "primary")}
            {buttons}
        </Heading>
        {problem(connector.state)}
        {failures(connector)}
        {move || figures.get().map(facts)}
        {verdict}
        {tabs}
    }
    .into_any()
}

/// Tasks that failed for one reason share a notice.
fn failures(connector: Query<Connector>) -> AnyView {
    let all = Memo::new(move |_| {
        let mut all = Vec::<(String, String, Vec<String>)>::new();
        for unit in connector.get().iter().flat_map(|it| it.failures()) {
            let trace = unit.trace.as_deref().unwrap_or("Its worker gives no reason.");
            match all.iter_mut().find(|(cause, ..)| cause == root_cause(trace)) {
                Some((.., units)) => units.push(unit.name()),
                None => all.push((root_cause(trace).into(), trace.into(), vec![unit.name()])),
            }
        }
        all
    });
    let failure = |(cause, trace, units): (String, String, Vec<String>)| {
        view! {
            <section class="notice bad" role="alert">
                <strong class="cause">{format!("{cause:.2000}")}</strong>
                <p>{format!("This stopped {}.", some_of(units))}</p>
                <details>
                    <summary>"The whole trace"</summary>
                    <pre class="trace" tabindex="0">
                        {trace}
                    </pre>
                </details>
            </section>
        }
    };
    (move || all.get().into_iter().map(failure).collect_view()).into_any()
}

fn section(connector: Query<Connector>, tab: &str) -> AnyView {
    let cluster = connector.state.cluster;
    match (tab, connector.data.get_untracked()) {
        (_, None) => ().into_any(),
        ("Mirror", _) => mirror::view(connector),
        ("Tasks", _) => tasks(connector),
        ("Topics", _) => topics(connector),
        ("Config", _) => config(connector),
        ("Offsets", _) => offsets::view(connector),
        (_, Some(it)) if it.kind == Kind::Sink => flow::map(cluster, Node::Sink(it.id.clone())),
        (_, Some(it)) => flow::map(cluster, Node::Source(it.id.clone())),
    }
}

fn tasks(connector: Query<Connector>) -> AnyView {
    let row = |task: &Unit| {
        let cause = task.trace.as_deref().map(|trace| Cell::long(root_cause(trace).to_owned()).class(""));
        let worker = task.worker_id.as_ref().map_or_else(Cell::none, Cell::text);
        Row::new(
            task.name(),
            vec![task.id.map_or_else(Cell::none, Cell::id), badge(task.state), worker, cause.unwrap_or_default()],
        )
    };
    let columns =
        vec![Column::number("Task", 4), Column::text("State", 8), Column::text("Worker", 13), Column::wide("Cause")];
    listing(connector, "task", "It has no tasks.", columns, move |it| Rows::of(it.tasks.clone(), row))
}

fn topics(connector: Query<Connector>) -> AnyView {
    let cluster = connector.state.cluster;
    let used = connector.then("List its topics", async |client, it| it.id.active_topics(&client).await);
    let row = move |name: &String| Row::new(name, vec![Cell::link(name, cluster.href(Page::topic(name)))]);
    let columns = vec![Column::wide("Topic")];
    let table =
        listing(used, "topic", "It has not read or written any yet.", columns, move |it| Rows::of(it.clone(), row));
    (table, footnote("These are all that it has used since it was created.")).into_any()
}

fn config(connector: Query<Connector>) -> AnyView {
    let row = |(key, value): &(String, String)| Row::new(key, vec![Cell::mono(key), Cell::long(value.clone())]);
    let columns = vec![Column::wide("Setting"), Column::wide("Value")];
    let table = listing(connector, "setting", "It has none.", columns, move |it| Rows::of(it.config.clone(), row));
    (
        table,
        footnote("The bridge hides secrets, and all but the common settings of a plugin that the workers do not have."),
    )
        .into_any()
}
