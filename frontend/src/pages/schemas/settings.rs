//! The compatibility level and the mode, of the registry or of one subject.

use kwire_shared::admin::schemas::{self, InForce, SetSetting, Setting};
use leptos::prelude::*;

use crate::{
    components::{cell::Cell, facts},
    features::buttons::ChangeButton,
    state::{cluster::Cluster, field::Choice, form::Form, query::Query},
};

#[derive(Clone, Copy)]
pub struct Settings {
    subject: StoredValue<Option<String>>,
    compatibility: Query<Option<InForce>>,
    mode: Query<Option<InForce>>,
    pub is_full_featured: Query<bool>,
}

impl Settings {
    pub fn read(cluster: Cluster, subject: Option<String>) -> Self {
        let query = |label, setting: Setting| {
            let subject = subject.clone();
            Query::new(cluster, label, async move |client| setting.read(&client, subject.as_deref()).await)
        };
        Self {
            compatibility: query("Read the compatibility", Setting::Compatibility),
            mode: query("Read the mode", Setting::Mode),
            is_full_featured: Query::new(cluster, "See what the registry offers", async |client| {
                schemas::is_full_featured(&client).await
            }),
            subject: StoredValue::new(subject),
        }
    }

    /// After those that are given.
    pub fn facts(self, others: Signal<Vec<(&'static str, Cell)>>) -> AnyView {
        let cell = |query: Query<Option<InForce>>| match (query.get().as_deref(), query.state.error.get()) {
            (_, Some(error)) => Cell::failed(&error),
            (Some(Some(it)), _) => Cell::text(format!("{}{}", it.value, if it.is_own { "" } else { ", inherited" })),
            (Some(None), _) => Cell::text("not offered").class("muted"),
            (None, _) => Cell::loading(),
        };
        let all = Memo::new(move |_| {
            [others.get(), vec![("Compatibility", cell(self.compatibility)), ("Mode", cell(self.mode))]].concat()
        });
        (move || facts(all.get())).into_any()
    }

    pub fn buttons(self) -> [AnyView; 2] {
        [
            self.button("Set compatibility", Setting::Compatibility, self.compatibility),
            self.button("Set mode", Setting::Mode, self.mode),
        ]
    }

    fn button(self, label: &'static str, setting: Setting, query: Query<Option<InForce>>) -> AnyView {
        let cluster = query.state.cluster;
        let obstacle = Signal::derive(move || {
            let lacking = || {
                query.get().map_or(Some(String::new()), |it| {
                    it.is_none().then(|| format!("This registry has no {}", setting.name()))
                })
            };
            cluster.role_obstacle(setting.role(self.subject.read_value().as_deref())).or_else(lacking)
        });
        let form = move || self.form(label, setting, query.get().and_then(|it| (*it).clone()));
        view! { <ChangeButton cluster label obstacle form /> }.into_any()
    }

    fn form(self, title: &'static str, setting: Setting, now: Option<InForce>) -> Form {
        let subject = self.subject.get_value();
        let can_inherit = subject.is_some() && self.is_full_featured.get().is_some_and(|it| *it);
        let values = setting.values().iter().map(|&(value, _)| (value, Some(value.to_owned())));
        let label = if setting == Setting::Mode { "Mode" } else { "Level" };
        let choice = Choice::one_of(label, values.chain(can_inherit.then_some(("Inherited", None))))
            .initial(now.filter(|it| it.is_own).map(|it| it.value))
            .hint("The preview says what it means.");
        Form::new(title, choice, move |choice| Ok(SetSetting::new(setting, subject.clone(), choice.chosen())))
    }
}
