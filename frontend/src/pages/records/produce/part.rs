//! The key or the value of a new record: its text, its format and its schema.

use std::{rc::Rc, time::Duration};

use futures::{
    FutureExt,
    future::{LocalBoxFuture, Shared},
};
use kwire_shared::{
    client::Error,
    records::{
        Data, Decoded, Found, files,
        framing::Side,
        schema::{Choice, Question, Reply},
        work::{FORMATS, Format, REGISTRY, Task},
    },
};
use leptos::{prelude::*, task::spawn_local};

use super::encoding::Encoding;
use crate::{
    components::{input::input, select, sentence},
    features::pickers,
    pages::records::Place,
    platform::worker::Worker,
    state::field::{Field, Suggestion},
};

/// What is typed is checked once it has stood for this long.
const PAUSE: Duration = Duration::from_millis(250);

/// The worker that checks what is typed. It starts when it is first needed.
pub type Checker = StoredValue<Shared<LocalBoxFuture<'static, Result<Rc<Worker>, Error>>>, LocalStorage>;

pub fn checker(place: Place) -> Checker {
    StoredValue::new_local(Worker::start(place.setup()).map(|it| it.map(Rc::new)).boxed_local().shared())
}

/// What is being resent. Whatever of it is left alone keeps its bytes.
#[derive(Clone)]
struct Original {
    data: Data,
    decoded: Decoded,
    /// From the header that names its schema, or empty.
    framing: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Part {
    side: Side,
    place: Place,
    text: RwSignal<String>,
    format: RwSignal<String>,
    is_null: RwSignal<bool>,
    /// Empty keeps the schema of a record that is resent.
    subject: RwSignal<String>,
    version: RwSignal<String>,
    message: RwSignal<String>,
    in_header: RwSignal<bool>,
    original: StoredValue<Option<Original>>,
}

impl Part {
    pub fn new(place: Place, side: Side, resent: Option<&Found>) -> Self {
        let original = resent.and_then(|found| {
            let decoded = if side == Side::Key { &found.key } else { &found.value };
            let framing = side.framing_header(&found.record).filter(|_| decoded.format == REGISTRY).unwrap_or_default();
            Some(Original { data: side.of(&found.record)?.clone(), decoded: decoded.clone(), framing: framing.into() })
        });
        let chosen = untrack(|| place.format(side));
        let (format, text) = original
            .as_ref()
            .map_or((chosen.name, String::new()), |it| (it.decoded.format.clone(), it.decoded.text.clone()));
        let has_own_schema = original.is_some() && format == REGISTRY;
        Self {
            side,
            place,
            text: RwSignal::new(text),
            format: RwSignal::new(if FORMATS[1..].contains(&format.as_str()) { format } else { "Text".into() }),
            is_null: RwSignal::new(if resent.is_some() { original.is_none() } else { side == Side::Key }),
            subject: RwSignal::new(if has_own_schema {
                String::new()
            } else {
                side.subject(&place.topic.read_value())
            }),
            version: RwSignal::default(),
            message: RwSignal::new(chosen.message),
            in_header: RwSignal::default(),
            original: StoredValue::new(original),
        }
    }

    fn label(self, of_key: &'static str, of_value: &'static str) -> &'static str {
        if self.side == Side::Key { of_key } else { of_value }
    }

    pub fn is_edited(self) -> bool {
        let shown = (!self.is_null.get()).then(|| self.text.get());
        shown != self.original.read_value().as_ref().map(|it| it.decoded.text.clone())
    }

    /// Follows the topic's format, unless it holds a record that was read in another.
    pub fn follow(self) {
        let chosen = self.place.format(self.side);
        if FORMATS[1..].contains(&chosen.name.as_str()) && self.original.read_value().is_none() {
            self.format.set(chosen.name);
        }
    }

    /// The schema that is picked. `None` where the format needs none, or the record keeps its own.
    fn choice(self) -> Result<Option<Choice>, Error> {
        let (name, subject, version) = (self.format.get(), self.subject.get(), self.version.get());
        let number = |text: &str| {
            text.parse().ok().filter(|&it| it > 0).ok_or_else(|| Error::Invalid(format!("{text:?} is no version")))
        };
        Ok(match name.as_str() {
            REGISTRY if subject.trim().is_empty() => None,
            REGISTRY => {
                let version = Some(version.trim()).filter(|it| !it.is_empty()).map(number).transpose()?;
                Some(Choice::Registered { subject: subject.trim().into(), version, message: self.message.get() })
            }
            "Avro" | "Protobuf" => Some(Choice::Given(Format { name, ..self.place.format(self.side) })),
            _ => None,
        })
    }

    pub fn encoding(self) -> Result<Encoding, Error> {
        let (text, name) = (self.text.get(), self.format.get());
        let is_same_format =
            |was: &Original| was.decoded.format == name || !FORMATS.contains(&was.decoded.format.as_str());
        if self.is_null.get() {
            return Ok(Encoding::Known(None));
        }
        Ok(match (self.choice()?, self.original.get_value().filter(is_same_format)) {
            (Some(choice @ Choice::Registered { .. }), _) => {
                Encoding::Picked(Question::Encode { choice, text, in_header: self.in_header.get() })
            }
            (_, Some(was)) if was.decoded.text == text => Encoding::Known(Some(was.data)),
            (_, was) => {
                let (format, subject) = (
                    Format { name, ..self.place.format(self.side) },
                    self.side.subject(&self.place.topic.read_value()),
                );
                let task = Task::Encode { format, text, subject, schema_id: None };
                let (original, framing) = was.map(|it| (it.data, it.framing)).unwrap_or_default();
                Encoding::Edited { task: Box::new(task), original, framing }
            }
        })
    }

    pub fn view(self, checker: Checker) -> impl IntoView {
        // The form opens above a record that may be far down the page.
        let area = NodeRef::<leptos::html::Textarea>::new();
        area.on_load(|area| drop(area.focus()));
        let (title, formats) = (self.label("Key", "Value"), FORMATS[1..].iter().map(|&name| name.to_owned()).collect());
        let (described, fit) = (self.described(checker), self.fit(checker));
        let example = Memo::new(move |_| Some(described.get()?.ok()?.1));
        let take_example = move |_| {
            self.text.set(files::indented(&example.get().unwrap_or_default()));
            self.is_null.set(false);
        };
        let problem = Memo::new(move |_| described.get().and_then(Result::err).or(fit.get().and_then(Result::err)));
        let verdict =
            move || problem.get().map(sentence).or(fit.get().and(example.get()).map(|_| "It fits the schema.".into()));
        let is_registry = Memo::new(move |_| *self.format.read() == REGISTRY);
        view! {
            <div class="inputs">
                <span class="actions">
                    <b>{title}</b>
                    {select(
                        self.label("Key format", "Value format"),
                        formats,
                        self.format.into(),
                        move |it| self.format.set(it),
                    )}
                    <label class="tick">
                        <input type="checkbox" bind:checked=self.is_null />
                        {self.label("No key", "Tombstone")}
                    </label>
                    <button
                        type="button"
                        class="small"
                        hidden=move || example.read().is_none() || !self.text.read().trim().is_empty()
                        on:click=take_example
                    >
                        {self.label("Example key", "Example value")}
                    </button>
                </span>
                {move || is_registry.get().then(|| untrack(|| self.schema_pickers(described)))}
                <textarea
                    aria-label=title
                    aria-invalid=move || problem.read().is_some().to_string()
                    node_ref=area
                    class="mono"
                    rows=move || self.text.read().lines().count().clamp(4, 16)
                    spellcheck="false"
                    bind:value=self.text
                    on:input=move |_| self.is_null.set(false)
                ></textarea>
                <small class:problem=move || problem.read().is_some() role="status">
                    {verdict}
                </small>
            </div>
        }
    }

    fn schema_pickers(self, described: Described) -> impl IntoView {
        // A name that is half typed is an error, and still needs its suggestions.
        let messages = Memo::new(move |earlier: Option<&Vec<String>>| match described.get() {
            Some(Ok((messages, _))) => messages,
            _ => earlier.cloned().unwrap_or_default(),
        });
        let suggested =
            move || Signal::derive(move || Some(messages.read().iter().map(|it| Suggestion::new(it, "")).collect()));
        let is_picked = move || !self.subject.read().trim().is_empty();
        let subject = pickers::subject_for(self.label("Key subject", "Value subject"), self.place.topic.get_value());
        let hint = if untrack(is_picked) { "" } else { "Empty keeps the record's own schema." };
        let version = pickers::version_of(self.label("Key version", "Value version"), self.subject.into());
        let message = Field::line(self.label("Key message type", "Value message type")).suggesting(suggested);
        let fields = [
            subject.bound_to(self.subject).hint(hint),
            version.bound_to(self.version).hint("Empty is the latest.").when(is_picked),
            message
                .bound_to(self.message)
                .hint("Empty is the first.")
                .when(move || messages.read().len() > 1 || !self.message.read().is_empty()),
        ];
        view! {
            <div class="question">{fields.iter().map(input).collect_view()}</div>
            <label class="tick" hidden=move || !is_picked()>
                <input type="checkbox" bind:checked=self.in_header />
                {self.label("Name the key's schema in a header", "Name the value's schema in a header")}
            </label>
        }
    }

    fn described(self, checker: Checker) -> Described {
        asked(
            checker,
            move || self.choice().transpose(),
            async |worker, choice| match worker.question(&Question::Describe(choice)).await? {
                Reply::Described { messages, example } => Ok((messages, example)),
                _ => Err(Error::Missing),
            },
        )
    }

    fn fit(self, checker: Checker) -> Answered<()> {
        let is_checked =
            move || *self.format.read() != "Text" && !self.is_null.get() && !self.text.read().trim().is_empty();
        asked(
            checker,
            move || is_checked().then(|| self.encoding()),
            async |worker, encoding| encoding.bytes(worker).await.map(drop),
        )
    }
}

/// `None` while there is nothing to ask, or no answer yet.
type Answered<T> = RwSignal<Option<Result<T, Error>>>;
/// A schema's messages, and an example.
type Described = Answered<(Vec<String>, String)>;

/// Asks the worker anew whenever what `wanted` reads has changed.
fn asked<Q: 'static, T: Send + Sync + 'static>(
    checker: Checker,
    wanted: impl Fn() -> Option<Result<Q, Error>> + 'static,
    ask: impl AsyncFn(&Worker, Q) -> Result<T, Error> + Copy + 'static,
) -> Answered<T> {
    let (answer, turn) = (RwSignal::new(None), StoredValue::new(0));
    Effect::new(move || {
        *turn.write_value() += 1;
        let (own_turn, starting) = (turn.get_value(), checker.get_value());
        let is_latest = move || turn.try_get_value() == Some(own_turn);
        answer.set(None);
        let Some(question) = wanted() else { return };
        // A question is never dropped half-way, since its answer would be taken for the next one's.
        spawn_local(async move {
            gloo_timers::future::sleep(PAUSE).await;
            if is_latest() {
                let found = async { ask(&*starting.await?, question?).await }.await;
                is_latest().then(|| answer.set(Some(found)));
            }
        });
    });
    answer
}
