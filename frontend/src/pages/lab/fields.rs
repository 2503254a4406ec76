//! A form for any request, made from the schema.

use kwire_shared::{
    lab::{compare, meaning, names},
    schema::{Direction, Field, Type},
    wire::{Form, Kind, json::UNKNOWN_TAGS},
};
use leptos::prelude::*;
use serde_json::{Value, json};

/// A place in the draft, as a JSON pointer under its header or its body.
#[derive(Clone)]
struct Slot {
    draft: RwSignal<Form>,
    kind: Kind,
    in_header: bool,
    pointer: String,
}

/// What decides which controls a value has. Typing does not change it, so an input keeps its focus.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Absent,
    Null,
    Items(usize),
    One,
}

pub fn view(draft: RwSignal<Form>, kind: Kind) -> AnyView {
    let root = |in_header| Slot { draft, kind, in_header, pointer: String::new() };
    let header = Direction::Request.header()[2..].iter().filter(|field| field.versions.contains(kind.header_version()));
    view! {
        <h3>"Header"</h3>
        {header
            .map(|it| field(root(true).at(it.name), it, "header", it.nullable.contains(kind.header_version())))
            .collect_view()}
        {(kind.header_version() == 2).then(|| unknown_tags(root(true).at(UNKNOWN_TAGS)))}
        <h3>"Body"</h3>
        {fields(&root(false), kind.api.request, "body")}
    }
    .into_any()
}

impl Slot {
    fn at(&self, step: impl std::fmt::Display) -> Self {
        Self { pointer: format!("{}/{step}", self.pointer), ..self.clone() }
    }

    /// `topics.0.name`
    fn label(&self) -> String {
        self.pointer[1..].replace('/', ".")
    }

    fn read<T>(&self, of: impl FnOnce(Option<&Value>) -> T) -> T {
        self.draft.with(|draft| of(if self.in_header { &draft.header } else { &draft.body }.pointer(&self.pointer)))
    }

    fn shape(&self) -> Memo<Shape> {
        let slot = self.clone();
        Memo::new(move |_| {
            slot.read(|value| match value {
                None => Shape::Absent,
                Some(Value::Null) => Shape::Null,
                Some(Value::Array(items)) => Shape::Items(items.len()),
                Some(_) => Shape::One,
            })
        })
    }

    /// `None` removes it. An index just past an array's end adds to it.
    fn write(&self, value: Option<Value>) {
        let Some((parent, step)) = self.pointer.rsplit_once('/') else { return };
        self.draft.update(|draft| {
            let root = if self.in_header { &mut draft.header } else { &mut draft.body };
            match (root.pointer_mut(parent), step.parse::<usize>(), value) {
                (Some(Value::Array(items)), Ok(index), value) if index <= items.len() => {
                    items.splice(index..items.len().min(index + 1), value);
                }
                (Some(Value::Object(object)), _, Some(value)) => drop(object.insert(step.into(), value)),
                (Some(Value::Object(object)), _, None) => drop(object.shift_remove(step)),
                _ => {}
            }
        });
    }

    fn button(&self, text: &'static str, label: String, value: Option<Value>) -> AnyView {
        let slot = self.clone();
        view! {
            <button class="small" aria-label=label on:click=move |_| slot.write(value.clone())>
                {text}
            </button>
        }
        .into_any()
    }

    fn input(&self, hint: String, parse: impl Fn(&str) -> Value + 'static) -> AnyView {
        let text =
            untrack(|| self.read(|value| value.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned))));
        let slot = self.clone();
        let write = move |event| slot.write(Some(parse(&event_target_value(&event))));
        view! {
            <input
                class="mono"
                aria-label=self.label()
                placeholder=hint
                spellcheck="false"
                prop:value=text
                on:input=write
            />
        }
        .into_any()
    }
}

fn fields(slot: &Slot, fields: &'static [Field], parent: &'static str) -> AnyView {
    let Kind { version, .. } = slot.kind;
    let present = fields.iter().filter(|field| field.versions.contains(version));
    let rows = present.map(|it| field(slot.at(it.name), it, parent, it.nullable.contains(version))).collect_view();
    (rows, slot.kind.is_flexible().then(|| unknown_tags(slot.at(UNKNOWN_TAGS)))).into_any()
}

fn field(slot: Slot, field: &'static Field, parent: &'static str, is_nullable: bool) -> AnyView {
    let (shape, kind) = (slot.shape(), slot.kind);
    let content = move || {
        let (shape, name) = (shape.get(), slot.label());
        let is_set = !matches!(shape, Shape::Absent | Shape::Null);
        let is_nested = field.is_array || !field.children().is_empty();
        let items = |count: usize| {
            let item = |index: usize| {
                let item = slot.at(index);
                view! {
                    <div class="item">
                        <div>{value(&item, field)}</div>
                        {item.button("×", format!("Remove {}", item.label()), None)}
                    </div>
                }
            };
            (0..count).map(item).collect_view().into_any()
        };
        let (inline, nested) = match shape {
            Shape::Absent | Shape::Null => (
                view! { <i class="muted">{if shape == Shape::Null { "null" } else { "left out" }}</i> }.into_any(),
                None,
            ),
            Shape::Items(count) => (
                slot.at(count).button("Add", format!("Add to {name}"), Some(compare::blank(field, true, kind))),
                Some(items(count)),
            ),
            Shape::One if is_nested => (().into_any(), Some(value(&slot, field))),
            Shape::One => (value(&slot, field), None),
        };
        view! {
            <div class="field">
                <span class="mono" title=meaning(kind.api, parent, field.name)>
                    {field.name}
                    {field.tag.map(|tag| format!(" (tag {tag})"))}
                </span>
                {inline}
                {(!is_set).then(|| slot.button("Set", format!("Set {name}"), Some(compare::blank(field, false, kind))))}
                {(is_set && is_nullable).then(|| slot.button("Null", format!("Make {name} null"), Some(Value::Null)))}
                {(shape != Shape::Absent && field.tag.is_some())
                    .then(|| slot.button("Leave out", format!("Leave out {name}"), None))}
            </div>
            {nested.map(|nested| view! { <div class="nested">{nested}</div> })}
        }
    };
    content.into_any()
}

fn value(slot: &Slot, field: &'static Field) -> AnyView {
    match field.ty {
        Type::Struct(_, children) => fields(slot, children, field.name),
        Type::Bool => {
            let (is_true, slot) = (untrack(|| slot.read(|value| value == Some(&Value::Bool(true)))), slot.clone());
            view! {
                <input
                    type="checkbox"
                    aria-label=slot.label()
                    prop:checked=is_true
                    on:change=move |event| slot.write(Some(event_target_checked(&event).into()))
                />
            }
            .into_any()
        }
        Type::Bytes | Type::Records => slot.input("hex".into(), |text| text.into()),
        // A text can share its name with a number, as SaslHandshake's mechanism does.
        Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64
            if let codes @ [_, ..] = names::codes(slot.kind.api, field.name) =>
        {
            coded(slot, field, codes)
        }
        _ => slot.input(field.type_name().replace("[]", ""), |text| compare::typed(field, text)),
    }
}

/// A number that can also be typed by its name, with the names listed under it.
fn coded(slot: &Slot, field: &'static Field, codes: &'static [(i8, &'static str)]) -> AnyView {
    let by_name =
        move |text: &str| codes.iter().find(|it| it.1.eq_ignore_ascii_case(text.trim())).map(|it| it.0.into());
    let legend = Vec::from_iter(codes.iter().map(|(code, name)| format!("{code}\u{a0}{name}"))).join(", ");
    view! {
        {slot
            .input(
                "a number or its name".into(),
                move |text| by_name(text).unwrap_or_else(|| compare::typed(field, text)),
            )}
        <small class="muted codes">{legend}</small>
    }
    .into_any()
}

fn unknown_tags(slot: Slot) -> AnyView {
    let shape = slot.shape();
    let content = move || {
        let count = if let Shape::Items(count) = shape.get() { Some(count) } else { None };
        let entry = json!({"tag": 100 + count.unwrap_or(0), "data": "01"});
        let label = format!("Add an unknown tag to {}", slot.label());
        let add = match count {
            Some(count) => slot.at(count).button("Add an unknown tag", label, Some(entry)),
            None => slot.button("Add an unknown tag", label, Some(json!([entry]))),
        };
        let row = |item: Slot| {
            let tag = item
                .at("tag")
                .input("tag".into(), |text| text.trim().parse::<u32>().map_or_else(|_| text.into(), Value::from));
            view! {
                <div class="field">
                    {tag} {item.at("data").input("hex".into(), |text| text.into())}
                    {item.button("×", format!("Remove {}", item.label()), None)}
                </div>
            }
        };
        view! {
            {(0..count.unwrap_or(0)).map(|index| row(slot.at(index))).collect_view()}
            <div class="field add-tag">{add}</div>
        }
    };
    content.into_any()
}
