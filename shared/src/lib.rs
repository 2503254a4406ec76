//! Kafka's wire protocol and an admin client. It has no sockets, clock or DOM, and builds for native and wasm32.
//!
//! Imports run one way: `schema ← wire ← client ← admin`.

pub mod admin;
pub mod bridge;
pub mod client;
pub mod schema;
pub mod units;
pub mod wire;
