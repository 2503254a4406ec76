//! A change's form, as data: a struct of fields, and how to make the change from it.

use std::sync::Arc;

use kwire_shared::{admin::Change, client::Error, watch::api::Proposal};
use leptos::prelude::AnyView;

use crate::state::field::{Choice, Field};

/// Makes a struct with these fields, which are shown in this order.
macro_rules! fields {
    ($($name:ident: $field:expr),+ $(,)?) => {{
        // Each field's type is inferred, by a parameter of the field's own name.
        #[allow(non_camel_case_types)]
        struct Struct<$($name),+> {
            $($name: $name),+
        }
        #[allow(non_camel_case_types)]
        impl<$($name: $crate::state::form::Fields),+> $crate::state::form::Fields for Struct<$($name),+> {
            fn all(&self) -> Vec<$crate::state::field::Field> {
                [$(self.$name.all()),+].concat()
            }
        }
        Struct { $($name: $field),+ }
    }};
}
pub(crate) use fields;

/// Any number of fields, in order.
pub trait Fields {
    fn all(&self) -> Vec<Field>;
}

impl Fields for Field {
    fn all(&self) -> Vec<Field> {
        vec![self.clone()]
    }
}

impl<T> Fields for Choice<T> {
    fn all(&self) -> Vec<Field> {
        self.field.all()
    }
}

impl<F: Fields> Fields for Option<F> {
    fn all(&self) -> Vec<Field> {
        self.iter().flat_map(F::all).collect()
    }
}

impl<F: Fields, const N: usize> Fields for [F; N] {
    fn all(&self) -> Vec<Field> {
        self.iter().flat_map(F::all).collect()
    }
}

impl<F: Fields> Fields for Arc<F> {
    fn all(&self) -> Vec<Field> {
        F::all(self)
    }
}

/// A file to copy or to save.
#[derive(Clone)]
pub struct Handout {
    /// What it is for.
    pub label: &'static str,
    pub name: &'static str,
    pub text: String,
}

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub fields: Vec<Field>,
    build: Arc<dyn Fn() -> Result<Change, Error> + Send + Sync>,
    /// Where to go once it is done, when the change removes what the page shows.
    pub then: Option<String>,
    /// The entry of the history that this undoes or finishes.
    pub settles: Option<i64>,
    /// The proposal that this applies.
    pub proposal: Option<Arc<Proposal>>,
    /// Whether the fields have good answers already, so that the dialog can open on the preview.
    pub is_ready: bool,
    /// For the preview: how something that is not in a field was understood.
    pub notes: Vec<String>,
    /// Texts to show in the preview, each under its heading.
    pub exhibits: Vec<(String, String)>,
    /// For the preview: what takes longer to find out than the plan does.
    pub study: Option<Arc<dyn Fn() -> AnyView + Send + Sync>>,
    /// Gives the files that the person takes away, once the change is made.
    pub handouts: Option<Arc<dyn Fn() -> Vec<Handout> + Send + Sync>>,
}

impl Form {
    pub fn new<F: Fields + Send + Sync + 'static, C: Into<Change>>(
        title: impl Into<String>,
        fields: F,
        build: impl Fn(&F) -> Result<C, Error> + Send + Sync + 'static,
    ) -> Self {
        let all = fields.all();
        Self {
            title: title.into(),
            is_ready: all.is_empty(),
            fields: all,
            build: Arc::new(move || build(&fields).map(Into::into)),
            then: None,
            settles: None,
            proposal: None,
            notes: Vec::new(),
            exhibits: Vec::new(),
            study: None,
            handouts: None,
        }
    }

    /// A change that needs nothing typed.
    pub fn of(change: impl Into<Change>) -> Self {
        let change = change.into();
        Self::new("Preview", None::<Field>, move |_| Ok(change.clone()))
    }

    pub fn of_proposal(proposal: Arc<Proposal>) -> Self {
        let form = Self::of(proposal.plan.change.clone());
        Self { proposal: Some(proposal), ..form }
    }

    /// The change, and notes on how the fields were understood. Something typed that it has no use for is refused.
    pub fn read(&self) -> Result<(Change, Vec<String>), Error> {
        if let Some((label, problem)) = self.fields.iter().find_map(|it| Some((it.label, it.problem()?))) {
            return Err(Error::Invalid(format!("{label}: {problem}")));
        }
        self.fields.iter().for_each(|field| drop(field.take_reading()));
        let change = (self.build)();
        let readings = Vec::from_iter(self.fields.iter().map(Field::take_reading));
        let change = change?;
        let mut notes = self.notes.clone();
        for (field, reading) in self.fields.iter().zip(readings) {
            if field.is_typed() && !reading.is_used {
                return Err(Error::Invalid(format!(
                    "{} is filled in, and would not be used with the other choices. Change those, or empty it",
                    field.label
                )));
            }
            notes.extend(reading.notes);
        }
        Ok((change, notes))
    }

    pub fn then(self, href: String) -> Self {
        Self { then: Some(href), ..self }
    }

    pub fn settling(self, entry: i64) -> Self {
        Self { settles: Some(entry), ..self }
    }
}
