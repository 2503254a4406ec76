//! What a schema says about bytes.

use std::collections::HashMap;

use apache_avro::{
    Schema,
    schema::{FixedSchema, InnerDecimalSchema, Name, UuidSchema},
};

use crate::{error::Error, formats::json::Json};

pub enum Type {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    /// Of this length, or with its length before it.
    Bytes(Option<usize>, Meaning),
    Enum(Vec<String>),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    Record(Vec<Field>),
    /// A record, an enum or a fixed, by its full name.
    Named(String),
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Plain,
    Uuid,
    Decimal { precision: usize, scale: usize },
}

pub struct Field {
    pub name: String,
    pub kind: Type,
    pub default: Option<Json>,
}

#[derive(Default)]
pub struct Names(HashMap<String, Type>);

impl Names {
    /// Takes in the types that a schema names.
    pub fn add(&mut self, schema: &Schema) -> Type {
        match schema {
            Schema::Null => Type::Null,
            Schema::Boolean => Type::Boolean,
            Schema::Int | Schema::Date | Schema::TimeMillis => Type::Int,
            Schema::Long
            | Schema::TimeMicros
            | Schema::TimestampMillis
            | Schema::TimestampMicros
            | Schema::TimestampNanos
            | Schema::LocalTimestampMillis
            | Schema::LocalTimestampMicros
            | Schema::LocalTimestampNanos => Type::Long,
            Schema::Float => Type::Float,
            Schema::Double => Type::Double,
            Schema::String | Schema::Uuid(UuidSchema::String) => Type::String,
            Schema::Bytes | Schema::BigDecimal => Type::Bytes(None, Meaning::Plain),
            Schema::Uuid(UuidSchema::Bytes) => Type::Bytes(None, Meaning::Uuid),
            Schema::Uuid(UuidSchema::Fixed(fixed)) => self.fixed(fixed, Meaning::Uuid),
            Schema::Fixed(fixed) | Schema::Duration(fixed) => self.fixed(fixed, Meaning::Plain),
            Schema::Decimal(decimal) => {
                let meaning = Meaning::Decimal { precision: decimal.precision.get(), scale: decimal.scale };
                match &decimal.inner {
                    InnerDecimalSchema::Bytes => Type::Bytes(None, meaning),
                    InnerDecimalSchema::Fixed(fixed) => self.fixed(fixed, meaning),
                }
            }
            Schema::Enum(it) => self.define(&it.name, Type::Enum(it.symbols.clone())),
            Schema::Array(array) => Type::Array(Box::new(self.add(&array.items))),
            Schema::Map(map) => Type::Map(Box::new(self.add(&map.types))),
            Schema::Union(union) => Type::Union(union.variants().iter().map(|branch| self.add(branch)).collect()),
            Schema::Record(record) => {
                let fields = record.fields.iter().map(|field| Field {
                    name: field.name.clone(),
                    kind: self.add(&field.schema),
                    default: field.default.as_ref().and_then(|value| Json::parse(&value.to_string()).ok()),
                });
                let fields = fields.collect();
                self.define(&record.name, Type::Record(fields))
            }
            Schema::Ref { name } => Type::Named(name.fullname(None)),
        }
    }

    fn fixed(&mut self, fixed: &FixedSchema, meaning: Meaning) -> Type {
        self.define(&fixed.name, Type::Bytes(Some(fixed.size), meaning))
    }

    fn define(&mut self, name: &Name, kind: Type) -> Type {
        self.0.insert(name.fullname(None), kind);
        Type::Named(name.fullname(None))
    }

    pub fn resolve<'a>(&'a self, kind: &'a Type) -> Result<&'a Type, Error> {
        let Type::Named(name) = kind else { return Ok(kind) };
        self.0.get(name).ok_or_else(|| Error::Schema(format!("the schema does not define {name}")))
    }

    /// Whether a value that is shown as this JSON could be of this type, going by its shape alone.
    pub fn could_show(&self, kind: &Type, json: &str) -> bool {
        let is_number = json.starts_with(|it: char| it == '-' || it.is_ascii_digit());
        match self.resolve(kind).unwrap_or(&Type::Null) {
            Type::Null => json == "null",
            Type::Boolean => json.starts_with(['t', 'f']),
            Type::Int | Type::Long | Type::Bytes(_, Meaning::Decimal { .. }) => is_number,
            Type::Float | Type::Double => is_number || ["\"NaN\"", "\"Infinity\"", "\"-Infinity\""].contains(&json),
            Type::String | Type::Enum(_) | Type::Bytes(_, Meaning::Uuid) => json.starts_with('"'),
            Type::Array(_) | Type::Bytes(_, Meaning::Plain) => json.starts_with('['),
            Type::Map(_) | Type::Record(_) | Type::Union(_) | Type::Named(_) => json.starts_with('{'),
        }
    }

    /// Whether a value of one branch has to be shown under that branch's name. It has wherever another branch has the
    /// same shape, and so has the object that the name makes of it.
    pub fn needs_name(&self, branches: &[Type], own: usize, json: &str) -> bool {
        let is_shared = |shape: &str| branches.iter().filter(|branch| self.could_show(branch, shape)).count() > 1;
        let others = || branches.iter().enumerate().filter(|(place, _)| *place != own);
        let names_others = ["0", "\"NaN\"", "[]"].into_iter().any(is_shared);
        others().any(|(_, other)| self.could_show(other, json)) || (json.starts_with('{') && names_others)
    }
}

impl Type {
    /// What a union calls it.
    pub fn name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes(..) => "bytes",
            Self::Enum(_) => "enum",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Record(_) => "record",
            Self::Named(name) => name,
        }
    }
}
