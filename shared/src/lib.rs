//! Kafka's wire protocol and an admin client. It has no sockets, clock or DOM, and builds for native and wasm32.
//!
//! Imports run one way: `schema ← wire ← records, effect ← client ← admin ← plans`, with `health`, `report`, `watch`, `lab` and
//! `audit` on top.

pub mod admin;
pub mod audit;
pub mod bridge;
pub mod client;
pub mod effect;
pub mod health;
mod in_order;
pub mod lab;
pub mod pattern;
pub mod plans;
pub mod records;
pub mod report;
pub mod schema;
pub mod sheet;
pub mod text;
pub mod units;
pub mod watch;
pub mod wire;
