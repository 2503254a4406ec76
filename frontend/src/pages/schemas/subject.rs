//! One subject: its versions and how they differ, its references both ways, and the topics that use it.

use kwire_shared::{
    admin::schemas::{self, DeleteSchema, Listed, Referrers, RegisterSchema},
    records::schema::{Reference, Registered},
};
use leptos::prelude::*;

use super::{laid_out, register, settings::Settings, topics};
use crate::{
    components::{Heading, cell::Cell, copy_button, diff::diff, menu, notice, select},
    features::{buttons::ChangeButton, pickers, record::beginning, trouble::problem},
    platform::router,
    state::{
        cluster::Cluster,
        field::Choice,
        form::{Form, fields},
        query::Query,
        route::Page,
    },
};

const MAX_SHOWN_CHARS: usize = 500_000;

#[derive(Clone, Copy)]
struct Subject {
    cluster: Cluster,
    name: StoredValue<String>,
    versions: Memo<Option<Vec<Listed<i32>>>>,
    /// The version that is shown: the one in the URL, or else the latest.
    number: Memo<Option<i32>>,
    /// That version, once it has come.
    shown: RwSignal<Option<Registered>>,
    settings: Settings,
}

pub fn page(cluster: Cluster, name: String) -> AnyView {
    let own = name.clone();
    let listing = Query::new(cluster, "List versions", async move |client| schemas::versions(&client, &own).await);
    let versions = Memo::new(move |_| listing.get().map(|all| all.to_vec()));
    let number = Memo::new(move |_| {
        let all = versions.get().filter(|all| !all.is_empty())?;
        router::param("version").parse().ok().or(all
            .iter()
            .rfind(|it| !it.is_soft_deleted)
            .or(all.last())
            .map(|it| it.name))
    });
    let settings = Settings::read(cluster, Some(name.clone()));
    let subject = Subject {
        cluster,
        name: StoredValue::new(name.clone()),
        versions,
        number,
        shown: RwSignal::default(),
        settings,
    };
    let to_register = Signal::derive(move || {
        let is_loading = versions.read().is_none() || number.read().is_some() && subject.shown.read().is_none();
        cluster.role_obstacle(RegisterSchema::ROLE).or(is_loading.then(String::new))
    });
    let next = move || register::form(cluster, &subject.name.read_value(), subject.shown.get().map(|it| it.schema));
    let rare = (settings.buttons(), subject.delete_button(false), subject.delete_button(true));
    let is_absent = move || versions.read().as_ref().is_some_and(Vec::is_empty);
    let exists = Memo::new(move |_| number.read().is_some());
    view! {
        <Heading title=name under=("Schemas".into(), cluster.href(Page::Schemas))>
            <ChangeButton cluster label="New version" class="primary" obstacle=to_register form=next />
            {menu("More", "", rare.into_any())}
        </Heading>
        {problem(listing.state)}
        {move || is_absent().then(|| notice("info", "The registry has no such subject."))}
        {move || exists.get().then(|| untrack(|| subject.overview()))}
    }
    .into_any()
}

impl Subject {
    fn overview(self) -> impl IntoView {
        let own = Signal::derive(move || {
            let shown = self.shown.get();
            let count = self.versions.read().iter().flatten().filter(|it| !it.is_soft_deleted).count();
            vec![
                ("Type", shown.as_ref().map_or_else(Cell::none, |it| Cell::text(it.schema.schema_type.name()))),
                ("Id", shown.and_then(|it| it.id).map_or_else(Cell::none, Cell::id)),
                ("Versions", Cell::count(count)),
            ]
        });
        let links = move || self.number.get().map(|number| untrack(|| self.references(number)));
        view! {
            {self.settings.facts(own)}
            <div class="sides">{links} {topics::view(self.cluster, self.name)}</div>
            {move || self.number.get().map(|number| untrack(|| self.version(number)))}
        }
    }

    fn read(self, number: i32) -> Query<Registered> {
        let name = self.name.get_value();
        Query::new(self.cluster, "Read a version", async move |client| {
            schemas::version(&client, &name, Some(number)).await
        })
    }

    /// A list of the versions that sets a parameter of the URL.
    fn picker(self, label: &'static str, param: &'static str, chosen: Signal<Option<i32>>) -> impl IntoView {
        const NONE: &str = "nothing";
        let word = |it: &Listed<i32>| format!("{}{}", it.name, if it.is_soft_deleted { ", soft-deleted" } else { "" });
        let pick = move |word: String| router::set_param(param, word.split(',').next().unwrap_or(""));
        move || {
            let all = self.versions.get().unwrap_or_default();
            let options =
                (param == "against").then(|| NONE.to_owned()).into_iter().chain(all.iter().rev().map(word)).collect();
            let value =
                Signal::derive(move || all.iter().find(|it| Some(it.name) == chosen.get()).map_or(NONE.into(), word));
            view! { <label class="tick">{label} {select(label, options, value, pick)}</label> }
        }
    }

    fn version(self, number: i32) -> AnyView {
        let query = self.read(number);
        let found = Memo::new(move |_| query.get().map(|it| (*it).clone()));
        Effect::new(move || self.shown.set(found.get()));
        let text = Memo::new(move |_| found.read().as_ref().map(|it| laid_out(&it.schema)));
        let against = Memo::new(move |_| match router::param("against").as_str() {
            "" => self.versions.read().iter().flatten().map(|it| it.name).rfind(|&other| other < number),
            given => given.parse().ok(),
        });
        let changes = move |other: i32| {
            let earlier = self.read(other);
            let before = Memo::new(move |_| earlier.get().map(|it| laid_out(&it.schema)));
            view! {
                <h3>{format!("From version {other} to version {number}")}</h3>
                {problem(earlier.state)}
                {move || Some(diff(&before.get()?, &text.get()?))}
            }
        };
        view! {
            <section class="panel padded" aria-label="Schema">
                <div class="actions">
                    {self.picker("Version", "version", self.number.into())}
                    {self.picker("Compare with", "against", against.into())}
                    {copy_button(
                        "Copy the schema",
                        move || text.get_untracked().ok_or_else(|| "it has not come".to_owned()),
                    )}
                </div>
                {problem(query.state)}
                {move || against.get().map(|other| untrack(|| changes(other)))}
                <h3>{format!("Version {number}")}</h3>
                <pre class="mono" tabindex="0">
                    {move || text.get().map(|text| beginning(&text, MAX_SHOWN_CHARS))}
                </pre>
            </section>
        }
        .into_any()
    }

    fn link(self, subject: String, version: i32) -> impl IntoView {
        let (words, number) = if version > 0 {
            (format!("version {version}"), version.to_string())
        } else {
            ("the latest".into(), String::new())
        };
        let href = router::with_param(self.cluster.href(Page::Subject(subject.clone())), "version", &number);
        view! { <a href=href>{subject} ", " {words}</a> }
    }

    fn references(self, number: i32) -> AnyView {
        let name = self.name.get_value();
        let query = Query::new(self.cluster, "Find who refers to it", async move |client| {
            schemas::referrers(&client, &name, number).await
        });
        let referrers = Memo::new(move |_| query.get());
        let outward = move || {
            let all = self.shown.get()?.schema.references;
            let item = |it: &Reference| {
                view! {
                    <li>
                        {self.link(it.subject_from(&self.name.read_value()), it.version)}
                        <span class="muted">" as " {it.name.clone()}</span>
                    </li>
                }
            };
            Some(view! {
                <ul>{all.iter().map(item).collect_view()}</ul>
                <p class="muted">{all.is_empty().then_some("No other schema.")}</p>
            })
        };
        let inward = move || {
            let Referrers { places, more, .. } = (*referrers.get()?).clone();
            let rest = if more > 0 {
                Some(format!("And {more} more."))
            } else {
                places.is_empty().then(|| "No other schema.".into())
            };
            let items = places.into_iter().map(|it| view! { <li>{self.link(it.subject, it.version)}</li> });
            Some(view! {
                <ul>{items.collect_view()}</ul>
                <p class="muted">{rest}</p>
            })
        };
        view! {
            <section class="panel padded usage" aria-label="References">
                <h2>"It refers to"</h2>
                {outward}
                <h2>"It is referred to by"</h2>
                {problem(query.state)}
                {inward}
            </section>
        }
        .into_any()
    }

    fn delete_button(self, is_for_good: bool) -> AnyView {
        let (cluster, label) = (self.cluster, if is_for_good { "Delete for good" } else { "Soft-delete" });
        let obstacle = Signal::derive(move || {
            let lacking = || match self.settings.is_full_featured.get().as_deref() {
                Some(false) if !is_for_good => Some("This registry keeps no deleted versions".to_owned()),
                known => (known.is_none() || self.number.read().is_none()).then(String::new),
            };
            cluster.role_obstacle(DeleteSchema::ROLE).or_else(lacking)
        });
        let form = move || {
            let (name, number) = (self.name.get_value(), self.number.get());
            let fields = fields! {
                what: Choice::one_of("What", [(format!("Version {}", number.unwrap_or(0)), number), ("All versions".into(), None)]),
                topics: pickers::topics("Also look in").hint("The preview looks for its records in the topic that it is called after, and in these."),
            };
            let form = Form::new(format!("{label}: {name}"), fields, move |form| {
                Ok(DeleteSchema::new(&name, form.what.chosen(), is_for_good).sampling(form.topics.words()))
            });
            form.then(cluster.href(Page::Subject(self.name.get_value())))
        };
        view! { <ChangeButton cluster label class="danger" obstacle form /> }.into_any()
    }
}
