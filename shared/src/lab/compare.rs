//! The same message in another version.

use serde_json::{Map, Value};

use crate::{
    schema::{Api, Direction, Field, Type},
    wire::{self, Encoding, Form, Kind, Prefix, Tree, default_value, json::UNKNOWN_TAGS},
};

/// The message as `version` would say it: what that lacks is dropped, and what it adds has its default.
pub fn project(form: &Form, api: &'static Api, version: i16) -> Form {
    let kind = Kind { api, version, direction: form.direction };
    let mut projected = Form::new(kind, 0, fill(api.fields(form.direction), &form.body, kind));
    for (name, value) in projected.header.as_object_mut().into_iter().flatten() {
        if let Some(given) = form.header.get(name) {
            value.clone_from(given);
        }
    }
    projected
}

/// As [`project`], and what `version` lacks is kept beside the rest, for when the draft returns to a version that has it.
pub fn slide(form: &Form, api: &'static Api, version: i16) -> Form {
    fn keep(old: &Value, new: &mut Value) {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                old.iter().for_each(|(name, value)| keep(value, new.entry(name).or_insert_with(|| value.clone())));
            }
            (Value::Array(old), Value::Array(new)) => old.iter().zip(new).for_each(|(old, new)| keep(old, new)),
            _ => {}
        }
    }
    let mut slid = project(form, api, version);
    keep(&form.body, &mut slid.body);
    keep(&form.header, &mut slid.header);
    slid
}

/// A draft without what [`slide`] kept, as it is sent. Also gives the fields that are set and that it cannot say.
pub fn as_sent(form: &Form, api: &'static Api) -> (Form, Vec<String>) {
    fn strip(value: &mut Value, fields: &[Field], layout: wire::Layout, path: &str, lost: &mut Vec<String>) {
        let Value::Object(object) = value else {
            let items = value.as_array_mut().into_iter().flatten();
            return items.for_each(|item| strip(item, fields, layout, path, lost));
        };
        if !layout.flexible && object.shift_remove(UNKNOWN_TAGS).is_some() {
            lost.push(format!("{path}{UNKNOWN_TAGS}"));
        }
        for field in fields {
            let path = format!("{path}{}", field.name);
            if field.versions.contains(layout.version) {
                let inner = object.get_mut(field.name).into_iter();
                inner.for_each(|value| strip(value, field.children(), layout, &format!("{path}."), lost));
            } else if object.shift_remove(field.name).is_some_and(|it| it != default_value(field, field.versions.min)) {
                lost.push(path);
            }
        }
    }
    let kind = Kind { api, version: form.version, direction: form.direction };
    let (mut sent, mut lost) = (form.clone(), Vec::new());
    strip(&mut sent.header, form.direction.header(), wire::Layout::header(kind), "header.", &mut lost);
    strip(&mut sent.body, api.fields(form.direction), wire::Layout::body(kind), "", &mut lost);
    lost.sort();
    lost.dedup();
    (sent, lost)
}

/// A struct with every field that is not tagged, taken from `given` where that has it.
pub fn fill(fields: &[Field], given: &Value, kind: Kind) -> Value {
    let mut object = Map::new();
    for field in fields.iter().filter(|field| field.versions.contains(kind.version)) {
        let own = given.get(field.name).filter(|value| !value.is_null() || field.nullable.contains(kind.version));
        if own.is_some() || field.tag.is_none() {
            let value = match (own.cloned().unwrap_or_else(|| default_value(field, kind.version)), field.ty) {
                (Value::Array(items), Type::Struct(_, fields)) => {
                    items.iter().map(|it| fill(fields, it, kind)).collect()
                }
                (value @ Value::Object(_), Type::Struct(_, fields)) => fill(fields, &value, kind),
                (value, _) => value,
            };
            object.insert(field.name.into(), value);
        }
    }
    object
        .extend(given.get(UNKNOWN_TAGS).filter(|_| kind.is_flexible()).map(|tags| (UNKNOWN_TAGS.into(), tags.clone())));
    Value::Object(object)
}

/// A value for a field that is not null, or for one item of an array.
pub fn blank(field: &Field, as_item: bool, kind: Kind) -> Value {
    match (field.ty, field.is_array && !as_item) {
        (_, true) => Value::Array(Vec::new()),
        (Type::Struct(_, fields), _) => fill(fields, &Value::Null, kind),
        _ => default_value(&Field { is_array: false, nullable: crate::schema::Versions::NONE, ..*field }, kind.version),
    }
}

/// Reads what was typed for one value. The encoder checks its range.
pub fn typed(field: &Field, text: &str) -> Value {
    let number = match field.ty {
        Type::String | Type::Bytes | Type::Records | Type::Uuid => None,
        Type::Float64 => text.trim().parse::<f64>().ok().map(Value::from),
        _ => text.trim().parse::<i64>().ok().map(Value::from),
    };
    number.unwrap_or_else(|| text.into())
}

/// The paths of the fields that version `has` has and version `lacks` does not.
pub fn only_in(api: &Api, direction: Direction, has: i16, lacks: i16) -> Vec<String> {
    fn within(fields: &[Field], has: i16, lacks: i16) -> Vec<String> {
        let paths = |field: &Field| match field.versions.contains(lacks) {
            true => {
                within(field.children(), has, lacks).into_iter().map(|path| format!("{}.{path}", field.name)).collect()
            }
            false => vec![field.name.to_owned()],
        };
        fields.iter().filter(|field| field.versions.contains(has)).flat_map(paths).collect()
    }
    within(api.fields(direction), has, lacks)
}

/// What the flexible encoding does to a frame's size.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flexibility {
    /// By varint lengths, against the 2 bytes of a classic string and the 4 of a classic array.
    pub saved: i64,
    /// On the counts, tags and sizes of tag buffers.
    pub spent: i64,
}

/// What flexible encoding saves and costs in a frame.
pub fn flexibility(tree: &Tree) -> Flexibility {
    tree.ids().map(|id| tree.item(id)).fold(Flexibility::default(), |Flexibility { saved, spent }, item| {
        let prefix = i64::from(item.body - item.start);
        match (item.prefix, item.encoding) {
            (Prefix::Compact, Encoding::String) => Flexibility { saved: saved + 2 - prefix, spent },
            (Prefix::Compact, _) => Flexibility { saved: saved + 4 - prefix, spent },
            (Prefix::UnsignedVarint, _) => Flexibility { saved, spent: spent + prefix },
            (_, Encoding::UnsignedVarint) => Flexibility { saved, spent: spent + item.span().len() as i64 },
            _ => Flexibility { saved, spent },
        }
    })
}

/// A request or a reply as another version would have it.
pub fn at_version(form: &Form, api: &'static Api, version: i16) -> Result<Tree, wire::EncodeError> {
    let frame = wire::encode(&project(form, api, version))?;
    Ok(wire::dissect(frame.into(), Kind { api, version, direction: form.direction }))
}
