use std::cmp::Ordering;

use kwire_shared::{
    admin::{Change, offsets::Total},
    client::Error,
    units,
};
use leptos::prelude::*;

use super::{form::Form, sentence, trouble::explained};
use crate::cluster::Cluster;

/// One value of a table or a row of facts.
#[derive(Clone, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    /// What it sorts by, if it is a number.
    order: Option<i64>,
    class: &'static str,
    title: Option<String>,
    href: Option<String>,
    change: Option<Box<Change>>,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn mono(text: impl ToString) -> Self {
        Self::text(text).class("mono")
    }

    pub fn link(text: impl ToString, href: String) -> Self {
        Self { href: Some(href), ..Self::text(text) }
    }

    /// A button that previews a change.
    pub fn change(label: &str, change: impl Into<Change>) -> Self {
        Self { change: Some(Box::new(change.into())), ..Self::text(label) }
    }

    pub fn count(number: impl TryInto<i64>) -> Self {
        let number = number.try_into().unwrap_or(i64::MAX);
        Self::text(units::count(number)).order(number)
    }

    /// An id or an index, which takes no separators.
    pub fn id(number: impl Into<i64> + Copy) -> Self {
        Self::text(number.into()).order(number.into())
    }

    pub fn size(bytes: i64) -> Self {
        Self::text(units::size(bytes)).order(bytes).title(units::plural(bytes, "byte"))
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

    pub fn failed(error: &Error) -> Self {
        Self::text(error.brief()).class("missing").title(explained(error))
    }

    /// `None` is a sum that is still on its way.
    pub fn total(total: Option<Total>, show: fn(i64) -> Self) -> Self {
        match total {
            None => Self::loading(),
            Some(Total { sum: None, error }) => error.as_ref().map_or_else(Self::none, Self::failed),
            Some(Total { sum: Some(sum), error: None }) => show(sum),
            Some(Total { sum: Some(sum), error: Some(error) }) => {
                let known = show(sum);
                Self { text: format!("≥ {}", known.text), ..known }
                    .title(sentence(format!("a part is missing: {error}")))
            }
        }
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

    pub fn is_searchable(&self) -> bool {
        self.change.is_none()
    }

    /// Whatever is not a number comes before all numbers.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order).then_with(|| {
            self.text
                .bytes()
                .map(|it| it.to_ascii_lowercase())
                .cmp(other.text.bytes().map(|it| it.to_ascii_lowercase()))
        })
    }

    pub fn view(self, cluster: Option<Cluster>) -> AnyView {
        // Long text is cut off by its column, and then the tip has all of it.
        let title = self.title.or_else(|| (self.text.len() > 20).then(|| self.text.clone()));
        match (self.href, self.change.zip(cluster)) {
            (Some(href), _) => view! { <a class=self.class href=href title=title>{self.text}</a> }.into_any(),
            (_, Some((change, cluster))) => {
                let open = move |_| cluster.dialog.set(Some(Form::of((*change).clone())));
                view! { <button class="small danger" on:click=open>{self.text}</button> }.into_any()
            }
            _ => view! { <span class=self.class title=title>{self.text}</span> }.into_any(),
        }
    }
}
