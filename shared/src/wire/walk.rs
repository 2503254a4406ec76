//! Following a frame through the schema's tables.

use super::{Encoding, Fault, Item, Kind, Label, Prefix, Problem, Scan, Scanner, Visitor};
use crate::schema::{Direction, Field, Type};

/// Checks a whole frame without allocating.
pub fn check(frame: &[u8], kind: Kind) -> Scan {
    walk(frame, kind, &mut ())
}

/// Shows each value of a frame to `see`, and not the structs and arrays around them.
pub fn visit(frame: &[u8], kind: Kind, see: impl FnMut(Item)) -> Scan {
    struct Leaves<F>(F);
    impl<F: FnMut(Item)> Visitor for Leaves<F> {
        fn leaf(&mut self, item: Item) {
            (self.0)(item);
        }
    }
    walk(frame, kind, &mut Leaves(see))
}

pub fn walk<V: Visitor>(frame: &[u8], kind: Kind, visitor: &mut V) -> Scan {
    let mut scanner = Scanner::new(frame, 0..frame.len(), visitor);
    scanner.section(Label::Part("frame"), |scanner| {
        scanner.bounded(Label::Part("size"), Prefix::Int32, |scanner| {
            let Kind { api, version, direction } = kind;
            scanner
                .section(Label::Part("header"), |scanner| Layout::header(kind).fields(scanner, direction.header()))?;
            scanner.section(Label::Part("body"), |scanner| {
                if !api.versions.contains(version) {
                    let unknown = Problem::UnknownVersion { api: api.name, version, known: api.versions };
                    return Err(Fault::at(scanner.offset(), unknown));
                }
                Layout::body(kind).fields(scanner, api.fields(direction))
            })
        })
    })?;
    scanner.finish()
}

/// Reads a consumer's subscription or assignment, which begin with their own version.
pub fn versioned<V: Visitor>(scanner: &mut Scanner<V>, fields: &'static [Field]) -> Scan {
    let version = scanner.number(Label::Part("version"), Encoding::Int16)? as i16;
    Layout { version: version.max(0), flexible: false }.fields(scanner, fields)?;
    // A newer version only adds fields at the end.
    match scanner.rest().len() {
        0 => Ok(()),
        more => scanner.raw(Label::Part("newerFields"), Encoding::Bytes, more).map(drop),
    }
}

/// How the fields of one version are laid out.
#[derive(Clone, Copy)]
pub struct Layout {
    pub version: i16,
    pub flexible: bool,
}

impl Layout {
    pub fn header(kind: Kind) -> Self {
        let version = kind.header_version();
        Self { version, flexible: version == if kind.direction == Direction::Request { 2 } else { 1 } }
    }

    pub fn body(kind: Kind) -> Self {
        Self { version: kind.version, flexible: kind.is_flexible() }
    }

    /// Reads one struct.
    pub fn fields<V: Visitor>(self, scanner: &mut Scanner<V>, fields: &'static [Field]) -> Scan {
        for field in fields {
            if field.tag.is_none() && field.versions.contains(self.version) {
                self.field(scanner, field)?;
            }
        }
        if self.flexible { self.tags(scanner, fields) } else { Ok(()) }
    }

    pub(super) fn array_prefix(self) -> Prefix {
        if self.flexible { Prefix::Compact } else { Prefix::Int32 }
    }

    /// How one value of a field's type is written.
    pub(super) fn shape(self, field: &Field, nullable: bool) -> (Encoding, Prefix) {
        match field.ty {
            Type::Bool => (Encoding::Bool, Prefix::None),
            Type::Int8 => (Encoding::Int8, Prefix::None),
            Type::Int16 => (Encoding::Int16, Prefix::None),
            Type::Uint16 => (Encoding::Uint16, Prefix::None),
            Type::Int32 => (Encoding::Int32, Prefix::None),
            Type::Int64 => (Encoding::Int64, Prefix::None),
            Type::Float64 => (Encoding::Float64, Prefix::None),
            Type::Uuid => (Encoding::Uuid, Prefix::None),
            Type::String if self.flexible && !field.never_compact => (Encoding::String, Prefix::Compact),
            Type::String => (Encoding::String, Prefix::Int16),
            Type::Bytes => (Encoding::Bytes, self.array_prefix()),
            Type::Records => (Encoding::Records, self.array_prefix()),
            // As a tagged field, its lead byte is 0 for null and 1 otherwise.
            Type::Struct(..) if nullable && field.tag.is_some() => (Encoding::Struct, Prefix::Compact),
            Type::Struct(..) => (Encoding::Struct, if nullable { Prefix::Presence } else { Prefix::None }),
        }
    }

    fn field<V: Visitor>(self, scanner: &mut Scanner<V>, field: &'static Field) -> Scan {
        let nullable = field.nullable.contains(self.version);
        if !field.is_array {
            return self.value(scanner, Label::Field(field), field, nullable);
        }
        scanner.group(Label::Field(field), Encoding::Array, self.array_prefix(), nullable, |scanner, count| {
            // Each item takes at least a byte (a test holds the schema to that), so a false count soon runs out.
            (0..count).try_for_each(|index| self.value(scanner, Label::Element(field, index as u32), field, false))
        })
    }

    fn value<V: Visitor>(self, scanner: &mut Scanner<V>, label: Label, field: &'static Field, nullable: bool) -> Scan {
        match self.shape(field, nullable) {
            (Encoding::Struct, prefix) => scanner
                .group(label, Encoding::Struct, prefix, nullable, |inner, _| self.fields(inner, field.children())),
            (Encoding::Uuid, _) => scanner.raw(label, Encoding::Uuid, 16).map(drop),
            (encoding, Prefix::None) => scanner.number(label, encoding).map(drop),
            (encoding, prefix) => scanner.sized(label, encoding, prefix, nullable).map(drop),
        }
    }

    fn tags<V: Visitor>(self, scanner: &mut Scanner<V>, fields: &'static [Field]) -> Scan {
        scanner.group(Label::Part("tags"), Encoding::Tags, Prefix::UnsignedVarint, false, |scanner, count| {
            let mut previous = -1;
            for _ in 0..count {
                let start = scanner.offset();
                let ahead = super::varint::read(scanner.rest(), 32).map_or(0, |(tag, _)| tag as u32);
                scanner.section(Label::Tag(ahead), |scanner| {
                    let tag = scanner.number(Label::Part("tag"), Encoding::UnsignedVarint)?;
                    if tag <= previous {
                        return Err(Fault::at(start, Problem::TagOrder { tag, previous }));
                    }
                    previous = tag;
                    let known = fields.iter().find(|it| it.tag == Some(ahead) && it.versions.contains(self.version));
                    scanner.bounded(Label::Part("size"), Prefix::UnsignedVarint, |scanner| match known {
                        Some(field) => self.field(scanner, field),
                        None => scanner.raw(Label::Part("data"), Encoding::Bytes, scanner.rest().len()).map(drop),
                    })
                })?;
            }
            Ok(())
        })
    }
}
