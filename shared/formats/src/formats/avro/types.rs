//! What a schema says about bytes.

use std::collections::HashMap;

use super::time::Clock;
use crate::{error::Error, formats::json::Json};

#[derive(Clone)]
pub enum Type {
    Null,
    Boolean,
    Int(Option<Clock>),
    Long(Option<Clock>),
    Float,
    Double,
    String,
    /// Of this length, or with its length before it.
    Bytes(Option<usize>, Meaning),
    /// Its symbols, and whether it has a default for those that it lacks.
    Enum(Vec<String>, bool),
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
    Decimal {
        precision: usize,
        scale: usize,
    },
    /// A decimal's bytes and then its scale, both in Avro.
    BigDecimal,
    Duration,
}

impl Meaning {
    /// As Avro writes the least such value, with its length.
    pub fn zero(self) -> Vec<u8> {
        match self {
            Self::Decimal { .. } => vec![2, 0],
            Self::BigDecimal => vec![6, 2, 0, 0],
            Self::Uuid => [&[32][..], &[0; 16]].concat(),
            Self::Plain | Self::Duration => vec![0],
        }
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub kind: Type,
    pub default: Option<Json>,
}

/// The named types, by their full names.
#[derive(Default)]
pub struct Names {
    pub types: HashMap<String, Type>,
    pub aliases: HashMap<String, Vec<String>>,
}

impl Names {
    pub fn resolve<'a>(&'a self, kind: &'a Type) -> Result<&'a Type, Error> {
        let Type::Named(name) = kind else { return Ok(kind) };
        self.types.get(name).ok_or_else(|| Error::Schema(format!("the schema does not define {name}")))
    }

    /// Whether a value that is shown as this JSON could be of this type, going by its shape alone.
    pub fn could_show(&self, kind: &Type, json: &str) -> bool {
        let is_number = json.starts_with(|it: char| it == '-' || it.is_ascii_digit());
        match self.resolve(kind).unwrap_or(&Type::Null) {
            Type::Null => json == "null",
            Type::Boolean => json.starts_with(['t', 'f']),
            // A number that is no time is shown as it is.
            Type::Int(Some(_)) | Type::Long(Some(_)) => is_number || json.starts_with('"'),
            Type::Int(None) | Type::Long(None) | Type::Bytes(_, Meaning::Decimal { .. } | Meaning::BigDecimal) => {
                is_number
            }
            Type::Float | Type::Double => is_number || ["\"NaN\"", "\"Infinity\"", "\"-Infinity\""].contains(&json),
            Type::String | Type::Enum(..) | Type::Bytes(_, Meaning::Uuid | Meaning::Duration) => json.starts_with('"'),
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
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes(..) => "bytes",
            Self::Enum(..) => "enum",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Record(_) => "record",
            Self::Named(name) => name,
        }
    }
}
