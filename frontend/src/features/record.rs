//! How a topic's records are decoded, and what one of them holds.

use std::sync::Arc;

use kwire_shared::{
    bridge::Role,
    records::{
        Data, Decoded, Found, Header,
        dead_letter::{self, DeadLetter},
        files,
        framing::Side,
        mask::is_marked,
        schema::{Question, Reply},
        work::{Format, REGISTRY, Setup},
    },
    text::path_segment,
    units,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{
        cell::Cell,
        copy_button,
        json::{self, Tools},
        notice, sentence,
    },
    platform::{
        browser::{self, Failure},
        router,
        worker::Worker,
    },
    state::{cluster::Cluster, route::Page, storage::Slot, stored},
};

/// A page lays out no more text than this in good time. Copying takes all of it.
const MAX_SHOWN_CHARS: usize = 200_000;
const MAX_SHOWN_HEADERS: usize = 500;

/// Where the browser remembers the formats that were chosen for a topic.
fn formats_slot(cluster: Cluster, topic: &str) -> Slot {
    cluster.viewer.slot("kwire.formats.v1", &format!("{}/{topic}", cluster.name()))
}

fn formats_url(cluster: Cluster, topic: &str) -> String {
    stored::url(cluster, &format!("formats/{}", path_segment(topic)), &[])
}

/// A topic's formats, each of the key and of the value.
#[derive(Clone, Default)]
pub struct Formats {
    /// In this browser, or else by the team.
    pub chosen: [Format; 2],
    /// By `kwire.toml`.
    pub configured: [Format; 2],
}

impl Formats {
    /// With why a part of them could not be read, if so.
    pub async fn read(cluster: Cluster, topic: &str) -> (Self, Option<Failure>) {
        let chosen = async {
            match formats_slot(cluster, topic).read().and_then(|json| serde_json::from_str(&json).ok()) {
                None if cluster.is_watched() => stored::briefly(stored::get(formats_url(cluster, topic))).await,
                own => Ok(own.unwrap_or_default()),
            }
        };
        let url = router::bridge(&format!("api/clusters/{}/file-formats/{}", cluster.name(), path_segment(topic)));
        let (chosen, configured) = futures::join!(chosen, browser::fetch_json::<[Format; 2]>(&url));
        let failure = chosen.as_ref().err().or(configured.as_ref().err()).cloned();
        (Self { chosen: chosen.unwrap_or_default(), configured: configured.unwrap_or_default() }, failure)
    }

    pub fn in_force(&self) -> [Format; 2] {
        Format::in_force(&self.chosen, &self.configured)
    }
}

/// Whether a choice of formats holds for the team, and not for this browser alone.
pub fn shares_formats(cluster: Cluster) -> bool {
    cluster.is_watched() && cluster.missing_role(Role::Operator).is_none()
}

pub async fn store_formats(cluster: Cluster, topic: &str, formats: &[Format; 2]) -> Result<(), Failure> {
    let slot = formats_slot(cluster, topic);
    if !shares_formats(cluster) {
        return slot.write(&serde_json::to_string(formats).unwrap_or_default());
    }
    stored::put(formats_url(cluster, topic), formats).await.inspect(|()| slot.forget())
}

/// What a worker needs to decode a topic.
pub fn setup(cluster: Cluster, topic: String, [key, value]: [Format; 2]) -> Setup {
    let registry = cluster.info.read_value().registry;
    let registry_url = registry.then(|| router::bridge(&format!("api/clusters/{}/registry", cluster.name())));
    Setup { topic, registry_url, key, value, ..Setup::default() }
}

/// With a mark where it is cut.
pub fn beginning(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The text of a record's key or value, without a copy of it.
struct Text(Arc<Found>, Side);

impl Text {
    fn decoded(&self) -> &Decoded {
        if self.1 == Side::Key { &self.0.key } else { &self.0.value }
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.decoded().text
    }
}

/// A key or a value in a row of a table.
pub fn brief(found: &Arc<Found>, side: Side) -> Cell {
    let text = Text(found.clone(), side);
    match &text.decoded().problem {
        _ if side.of(&found.record).is_none() && !found.is_cut() => Cell::text("null").class("muted"),
        Some(problem) => Cell::text(sentence(problem)).class("missing"),
        None => Cell::long(text),
    }
}

/// A key or a value as it is laid out for reading.
pub fn laid_out(decoded: &Decoded) -> String {
    let text = beginning(&decoded.text, MAX_SHOWN_CHARS);
    if decoded.is_json { files::indented(&text) } else { text }
}

/// The key and the value with no logical type applied. They come a moment after a record is opened.
pub type AsStored = Signal<Option<[String; 2]>>;

pub fn as_stored(setup: Setup, Found { record, key, value }: &Found) -> AsStored {
    let has_schema = |it: &Decoded| {
        it.is_json && it.text.len() <= MAX_SHOWN_CHARS && ["Avro", "Protobuf", REGISTRY].contains(&it.format.as_str())
    };
    let found = RwSignal::new(None);
    if has_schema(key) || has_schema(value) {
        let question = Question::Stored(record.clone());
        spawn_local(async move {
            if let Ok(Reply::Stored(both)) = async { Worker::start(setup).await?.question(&question).await }.await {
                found.try_set(Some(both));
            }
        });
    }
    found.into()
}

const MASKED: &str = "This record is masked. It is not as it was written, so it cannot be resent or copied.";

/// The key, the value and the headers. `tools` are for the fields of the value.
pub fn contents(cluster: Cluster, Found { record, key, value }: &Found, stored: AsStored, tools: Tools) -> AnyView {
    let stored = |side: usize| Signal::derive(move || stored.read().as_ref().map(|both| both[side].clone()));
    view! {
        {is_marked(&record.headers).then(|| notice("warn", MASKED))}
        {DeadLetter::of(&record.headers).map(|letter| dead_letter(cluster, letter))}
        {part("Key", record.key.as_ref(), key, stored(0), None)}
        {part("Value", record.value.as_ref(), value, stored(1), tools)}
        {(!record.headers.is_empty()).then(|| headers(&record.headers))}
    }
    .into_any()
}

fn dead_letter(cluster: Cluster, DeadLetter { by, topic, place, cause, .. }: DeadLetter) -> AnyView {
    let (words, page) = match place {
        Some((partition, offset)) => {
            (format!("{topic}, partition {partition}, offset {offset}"), Page::Record(topic, partition, offset))
        }
        None => (topic.clone(), Page::Records(topic)),
    };
    view! {
        <div class="notice warn" role="note">
            <p>
                "By its headers, " {by} " gave up on the record in "
                <a href=cluster.href(page)>{beginning(&words, 400)}</a> "."
            </p>
            <p class="mono cause">{cause.map(|cause| beginning(&cause, 1000))}</p>
        </div>
    }
    .into_any()
}

fn headers(headers: &[Header]) -> AnyView {
    // Enough for a stack trace, and together no more than a value may have.
    let room = (MAX_SHOWN_CHARS / headers.len().min(MAX_SHOWN_HEADERS)).max(2000);
    let row = |header: &Header| {
        let text = dead_letter::meaning(header).or_else(|| Some(files::header_text(&header.value.as_ref()?.0)));
        view! {
            <tr>
                <th scope="row" class="mono">
                    {beginning(&files::header_text(&header.key.0), 2000)}
                </th>
                <td class="mono">
                    {text.map_or_else(|| view! { <i>"null"</i> }.into_any(), |text| beginning(&text, room).into_any())}
                </td>
            </tr>
        }
    };
    let more = headers.len().checked_sub(MAX_SHOWN_HEADERS + 1);
    view! {
        <h3>"Headers"</h3>
        <div class="steps" tabindex="0">
            <table aria-label="Headers">
                <tbody>{headers.iter().take(MAX_SHOWN_HEADERS).map(row).collect_view()}</tbody>
            </table>
        </div>
        {more.map(|more| notice("info", format!("And {} more, which an export has.", more + 1)))}
    }
    .into_any()
}

fn part(
    title: &'static str,
    data: Option<&Data>,
    decoded: &Decoded,
    stored: Signal<Option<String>>,
    tools: Tools,
) -> AnyView {
    let Decoded { format, evidence, text, problem, is_json, .. } = decoded.clone();
    let Some(data) = data else { return view! { <h3>{title} " is null"</h3> }.into_any() };
    let (meant, shows_stored) = (StoredValue::new(text.clone()), RwSignal::new(false));
    // Where the schema could not be had a second time, the answer is the bytes as a string.
    let has_failed = move |it: &String| it.starts_with('"') && !meant.read_value().starts_with('"');
    let is_other_form = move |it: &String| is_json && *it != *meant.read_value() && !has_failed(it);
    let stored = Memo::new(move |_| stored.get().filter(is_other_form).map(Arc::<str>::from));
    let tree = move || match (stored.get(), shows_stored.get()) {
        (Some(stored), true) => untrack(|| json::tree(&stored, None, None)),
        (stored, _) => untrack(|| json::tree(&meant.read_value(), stored, tools)),
    };
    let shown = match is_json {
        true => tree.into_any(),
        false => view! { <pre tabindex="0">{laid_out(decoded)}</pre> }.into_any(),
    };
    view! {
        <h3>
            {title} <span class="badge">{format}</span> {format!("{}. {evidence}.", units::size(data.0.len() as i64))}
            {copy_button("Copy", move || Ok(text.clone()))}
            <button
                class="small quiet"
                hidden=move || stored.read().is_none()
                aria-pressed=move || shows_stored.get().to_string()
                on:click=move |_| shows_stored.update(|it| *it = !*it)
            >
                "As stored"
            </button>
        </h3>
        {problem.map(|problem| notice("warn", sentence(problem)))}
        {shown}
    }
    .into_any()
}
