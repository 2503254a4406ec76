//! One interpreter over [`crate::schema`]: bytes to a tree with spans or to JSON, and back, byte for byte.
//!
//! Nothing here panics on its input or allocates from a length that the input claims.

mod edit;
mod encode;
mod fault;
pub mod frame;
mod item;
pub mod json;
mod mask;
mod scanner;
mod splice;
mod tree;
pub mod varint;
mod walk;

pub use edit::{parse_hex, parse_uuid};
pub use encode::{EncodeError, default_value, encode};
pub use fault::{Fault, Problem};
pub use frame::{Kind, MAX_FRAME_BYTES};
pub use item::{Encoding, Item, Label, Prefix, uuid_text};
pub use json::Form;
pub use mask::{is_secret_config, mask};
pub use scanner::{Scan, Scanner, Visitor};
pub use splice::Splices;
pub use tree::{NodeId, Tree, dissect};
pub use walk::{Layout, check, versioned, visit, walk};
