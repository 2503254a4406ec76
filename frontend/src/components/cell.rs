//! One value, as a table shows, sorts, filters and exports it.

use std::sync::Arc;

use kwire_shared::{text, units};
use leptos::prelude::*;

use crate::platform::browser;

/// Longer text may be cut off by its column, and then the tip has all of it.
const UNCUT: usize = 12;

/// One value of a table or a row of facts.
#[derive(Clone, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    /// What it sorts by, if it is a number.
    order: Option<i64>,
    class: &'static str,
    title: Option<String>,
    href: Option<String>,
    widget: Option<Widget>,
    /// Whether `order` is the value itself, which is then what is exported.
    is_exact: bool,
    /// All of the text, where `text` is only its beginning.
    whole: Option<Whole>,
    /// In percent.
    share: Option<u8>,
}

#[derive(Clone)]
struct Whole(Arc<dyn AsRef<str> + Send + Sync>);

impl PartialEq for Whole {
    fn eq(&self, other: &Self) -> bool {
        (*self.0).as_ref() == (*other.0).as_ref()
    }
}

/// A button or a picture, in place of the text.
#[derive(Clone)]
struct Widget {
    /// Differs whenever the view would, for the same text.
    key: String,
    view: Arc<dyn Fn(String) -> Option<AnyView> + Send + Sync>,
}

impl PartialEq for Widget {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn mono(text: impl ToString) -> Self {
        Self::text(text).class("mono")
    }

    /// Draws only the beginning of a long text. Filters and exports take all of it.
    pub fn long(whole: impl AsRef<str> + Send + Sync + 'static) -> Self {
        match whole.as_ref().char_indices().nth(300) {
            Some((end, _)) => {
                let beginning = Self::mono(format!("{}…", &whole.as_ref()[..end]));
                Self { whole: Some(Whole(Arc::new(whole))), ..beginning }
            }
            None => Self::mono(whole.as_ref()),
        }
    }

    fn full_text(&self) -> &str {
        self.whole.as_ref().map_or(&self.text, |whole| (*whole.0).as_ref())
    }

    pub fn link(text: impl ToString, href: String) -> Self {
        Self { href: Some(href), ..Self::text(text) }
    }

    /// `view` is given the page's context of its type, and the text. `key` has to differ whenever the view would.
    pub fn widget<Context: Clone + 'static>(
        text: impl ToString,
        key: String,
        view: impl Fn(Context, String) -> AnyView + Send + Sync + 'static,
    ) -> Self {
        let view = Arc::new(move |text| Some(view(use_context()?, text)));
        Self { widget: Some(Widget { key, view }), ..Self::text(text) }
    }

    /// Leaves the button out where it could not work.
    pub fn unless(self, obstacle: Option<String>) -> Self {
        if obstacle.is_some() { Self::default() } else { self }
    }

    pub fn time(unix_ms: i64) -> Self {
        Self::text(browser::date_time(unix_ms)).order(unix_ms).title(units::instant(unix_ms).unwrap_or_default())
    }

    /// To the millisecond in UTC, on two lines.
    pub fn stamp(unix_ms: i64) -> Self {
        let Some(instant) = units::instant(unix_ms) else { return Self::none() };
        let shown = Self::text(instant.replace('T', " ")).order(unix_ms).class("stamp");
        Self { whole: Some(Whole(Arc::new(instant))), ..shown }.title(browser::date_time(unix_ms))
    }

    /// How long ago, and exported as the time itself.
    pub fn ago(unix_ms: i64) -> Self {
        Self::text(units::ago(browser::unix_ms().saturating_sub(unix_ms)))
            .exactly(unix_ms)
            .title(browser::date_time(unix_ms))
    }

    /// Puts a bar behind it, as long as its part of the whole.
    pub fn share(self, part: f64, whole: Option<f64>) -> Self {
        let Some(percent) = whole.filter(|&whole| whole > 0.0).map(|whole| (100.0 * part / whole).round() as u8) else {
            return self;
        };
        let title = self.title.iter().fold(format!("{percent}% of all"), |share, title| format!("{title}, {share}"));
        Self { share: Some(percent), class: "share", title: Some(title), ..self }
    }

    /// Sorts by a number that need not be whole.
    pub fn by_number(self, number: f64) -> Self {
        // The bits of a double are in the order of its values, once those of the negative ones are turned round.
        let bits = number.to_bits() as i64;
        self.order(if bits < 0 { bits ^ i64::MAX } else { bits })
    }

    pub fn duration(ms: i64) -> Self {
        Self::text(units::duration(ms)).exactly(ms)
    }

    fn exactly(self, number: i64) -> Self {
        Self { is_exact: true, ..self.order(number) }
    }

    /// Sizes in bytes, durations in milliseconds, and null for what is not known.
    pub fn exported(&self) -> serde_json::Value {
        match self.order.filter(|_| self.is_exact) {
            Some(number) => number.into(),
            None if matches!((self.class, self.text.as_str()), ("muted", "–" | "…")) => serde_json::Value::Null,
            None => self.full_text().into(),
        }
    }

    pub fn count(number: impl TryInto<i64>) -> Self {
        let number = number.try_into().unwrap_or(i64::MAX);
        Self::text(units::count(number)).exactly(number)
    }

    /// An id or an index, which takes no separators.
    pub fn id(number: impl Into<i64> + Copy) -> Self {
        Self::text(number.into()).exactly(number.into())
    }

    pub fn size(bytes: i64) -> Self {
        Self::text(units::size(bytes)).exactly(bytes).title(units::plural(bytes, "byte"))
    }

    pub fn ids(ids: &[i32]) -> Self {
        Self::text(Vec::from_iter(ids.iter().map(i32::to_string)).join(", "))
    }

    pub fn none() -> Self {
        Self::text("–").class("muted")
    }

    pub fn loading() -> Self {
        Self::text("…").class("muted")
    }

    /// Marks a number as a lower bound.
    pub fn or_more(self) -> Self {
        Self { text: format!("≥ {}", self.text), is_exact: false, ..self }
    }

    /// `tone` is `good`, `warn`, `bad` or empty.
    pub fn badge(text: impl ToString, tone: &str) -> Self {
        let tones = ["badge good", "badge warn", "badge bad", "badge"];
        Self::text(text)
            .class(tones.into_iter().find(|class| class.ends_with(tone) && !tone.is_empty()).unwrap_or("badge"))
    }

    pub fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    pub fn order(self, order: i64) -> Self {
        Self { order: Some(order), ..self }
    }

    pub fn title(self, title: impl ToString) -> Self {
        Self { title: Some(title.to_string()), ..self }
    }

    /// `word` is in lower case.
    pub fn has_word(&self, word: &str) -> bool {
        self.widget.is_none() && text::has_word(self.full_text(), word)
    }

    /// The class that it needs, if it is nothing but text.
    pub fn plain_class(&self) -> Option<&'static str> {
        let is_text = self.href.is_none() && self.widget.is_none() && self.title.is_none();
        (is_text && self.text.len() <= UNCUT && ["", "muted"].contains(&self.class)).then_some(self.class)
    }

    /// What it sorts by. Whatever is not a number comes before all numbers.
    pub fn rank(&self) -> (Option<i64>, String) {
        (self.order, self.text.to_ascii_lowercase())
    }

    /// Whether its column has to make room for all of it.
    pub fn is_name(&self) -> bool {
        self.href.is_some() || self.class == "strong"
    }

    pub fn view(self) -> AnyView {
        if let Some(view) = self.widget.and_then(|widget| (widget.view)(self.text.clone())) {
            return view;
        }
        let title = self.title.or_else(|| (self.text.len() > UNCUT).then(|| self.text.clone()));
        match self.href {
            Some(href) => view! {
                <a class=self.class href=href title=title>
                    {self.text}
                </a>
            }
            .into_any(),
            None => view! {
                <span class=self.class title=title style:--share=self.share.map(|percent| format!("{percent}%"))>
                    {self.text}
                </span>
            }
            .into_any(),
        }
    }
}
