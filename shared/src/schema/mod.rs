//! Every API, version, field and error code of Kafka 4.4, and the versions that 4.0 removed, as static tables.

mod enums;
mod error_code;
#[rustfmt::skip]
#[path = "generated/messages.rs"]
mod messages;

use std::fmt;

pub use enums::{ConfigResource, ConfigSource, Operation, PatternType, Permission, ResourceType, Rights};
pub use error_code::ErrorCode;
pub use kafka_protocol::messages::ApiKey;
pub use messages::{APIS, ASSIGNMENT, CONSUMER_OFFSETS, SUBSCRIPTION, TRANSACTION_STATE};
use serde::{Deserialize, Serialize};

/// The upper end of a range that has none yet.
pub const OPEN: i16 = i16::MAX;

/// One API: its versions, and the fields of its request and its response.
#[derive(Debug)]
pub struct Api {
    pub key: i16,
    pub name: &'static str,
    /// Every version that these tables describe.
    pub versions: Versions,
    /// The versions that the newest Kafka still has.
    pub current: Versions,
    pub flexible_from: Option<i16>,
    pub request: &'static [Field],
    pub response: &'static [Field],
}

impl Api {
    /// `None` for a key that is newer than the tables.
    pub fn by_key(key: i16) -> Option<&'static Api> {
        APIS.get(usize::try_from(key).ok()?)
    }

    /// Takes a key, or a name in any of its spellings: `CreateAcls`, `createacls`, `CREATE_ACLS`.
    pub fn by_name(name: &str) -> Option<&'static Api> {
        match name.parse() {
            Ok(key) => Self::by_key(key),
            Err(_) => {
                let name = name.replace(['_', '-'], "");
                APIS.iter().find(|api| api.name.eq_ignore_ascii_case(&name))
            }
        }
    }

    /// By its key.
    pub fn of(key: ApiKey) -> &'static Api {
        &APIS[key as usize]
    }

    /// Whether it has this key.
    pub fn is(&self, key: ApiKey) -> bool {
        self.key == key as i16
    }

    /// Whether a version has compact lengths and tagged fields (KIP-482).
    pub fn is_flexible(&self, version: i16) -> bool {
        self.flexible_from.is_some_and(|first| version >= first)
    }

    /// Those of all versions.
    pub fn fields(&self, direction: Direction) -> &'static [Field] {
        match direction {
            Direction::Request => self.request,
            Direction::Response => self.response,
        }
    }

    /// Which header comes before a body of this version.
    pub fn header_version(&self, direction: Direction, version: i16) -> i16 {
        let flexible = i16::from(self.is_flexible(version));
        match direction {
            Direction::Request if self.name == "ControlledShutdown" && version == 0 => 0,
            Direction::Request => 1 + flexible,
            // A client must be able to read this reply before it knows any version (KIP-511).
            Direction::Response if self.is(ApiKey::ApiVersions) => 0,
            Direction::Response => flexible,
        }
    }
}

/// A kind of record in one of Kafka's own topics.
#[derive(Debug)]
pub struct Stored {
    /// What its key begins with.
    pub id: i16,
    pub name: &'static str,
    /// The versions of its value that are flexible.
    pub flexible: Versions,
    pub key: &'static [Field],
    pub value: &'static [Field],
}

impl PartialEq for Api {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// Whether a frame goes to a broker or comes from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Request,
    Response,
}

impl Direction {
    /// `request` or `response`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Response => "response",
        }
    }

    /// The fields of its header, in all versions.
    pub fn header(self) -> &'static [Field] {
        static REQUEST: [Field; 4] = [
            field("requestApiKey", 0, OPEN, Type::Int16),
            field("requestApiVersion", 0, OPEN, Type::Int16),
            field("correlationId", 0, OPEN, Type::Int32),
            Field { never_compact: true, ..field("clientId", 1, OPEN, Type::String).nullable(1, OPEN) },
        ];
        match self {
            Self::Request => &REQUEST,
            Self::Response => &REQUEST[2..3],
        }
    }
}

/// An inclusive range, empty when `min > max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Versions {
    pub min: i16,
    pub max: i16,
}

impl Versions {
    /// No version.
    pub const NONE: Self = Self::new(0, -1);
    /// Every version, also those still to come.
    pub const ALL: Self = Self::new(0, OPEN);

    /// Both ends are included.
    pub const fn new(min: i16, max: i16) -> Self {
        Self { min, max }
    }

    /// This version and all later ones.
    pub const fn since(min: i16) -> Self {
        Self::new(min, OPEN)
    }

    /// Whether the version is one of these.
    pub fn contains(self, version: i16) -> bool {
        self.min <= version && version <= self.max
    }

    /// Whether there is none.
    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    /// Those that both have.
    pub fn within(self, other: Self) -> Self {
        Self::new(self.min.max(other.min), self.max.min(other.max))
    }

    /// `None` if there is none.
    pub fn highest(self) -> Option<i16> {
        (!self.is_empty()).then_some(self.max)
    }

    /// From the lowest.
    pub fn iter(self) -> std::ops::RangeInclusive<i16> {
        self.min..=self.max
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            range if range.is_empty() => f.write_str("none"),
            Self { min, max: OPEN } => write!(f, "v{min}+"),
            Self { min, max } if min == max => write!(f, "v{min}"),
            Self { min, max } => write!(f, "v{min}–{max}"),
        }
    }
}

/// One field of a request, a response or a struct in those.
#[derive(Debug)]
pub struct Field {
    /// As in Kafka's request log: `throttleTimeMs`.
    pub name: &'static str,
    /// The type of the value, or of each item of an array.
    pub ty: Type,
    pub is_array: bool,
    pub versions: Versions,
    pub nullable: Versions,
    pub tag: Option<u32>,
    pub default: Initial,
    pub entity: Option<Entity>,
    /// Only the header's client id: a broker reads it before it knows whether the request is flexible.
    pub never_compact: bool,
}

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    Bool,
    Int8,
    Int16,
    Uint16,
    Int32,
    Int64,
    Float64,
    Uuid,
    String,
    Bytes,
    Records,
    Struct(&'static str, &'static [Field]),
}

/// What a field holds when nobody set it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Initial {
    /// Zero, false or empty.
    Blank,
    Null,
    Number(i64),
}

/// The kind of thing that a field names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entity {
    Topic,
    Group,
    Broker,
    Transaction,
}

const fn field(name: &'static str, min: i16, max: i16, ty: Type) -> Field {
    Field {
        name,
        ty,
        is_array: false,
        versions: Versions::new(min, max),
        nullable: Versions::NONE,
        tag: None,
        default: Initial::Blank,
        entity: None,
        never_compact: false,
    }
}

impl Field {
    /// The fields of a struct, or of an array's structs.
    pub fn children(&self) -> &'static [Field] {
        match self.ty {
            Type::Struct(_, fields) => fields,
            _ => &[],
        }
    }

    /// Its type, for people.
    pub fn type_name(&self) -> String {
        let item = match self.ty {
            Type::Struct(name, _) => name.to_owned(),
            primitive => format!("{primitive:?}").to_lowercase(),
        };
        if self.is_array { format!("[]{item}") } else { item }
    }

    const fn array(self) -> Self {
        Self { is_array: true, ..self }
    }

    const fn nullable(self, min: i16, max: i16) -> Self {
        Self { nullable: Versions::new(min, max), ..self }
    }

    const fn tagged(self, tag: u32) -> Self {
        Self { tag: Some(tag), ..self }
    }

    const fn by_default(self, number: i64) -> Self {
        Self { default: Initial::Number(number), ..self }
    }

    const fn null_by_default(self) -> Self {
        Self { default: Initial::Null, ..self }
    }

    const fn names(self, entity: Entity) -> Self {
        Self { entity: Some(entity), ..self }
    }
}
