//! The pieces of Kafka UI that several pages share.

pub mod acls;
pub mod brokers;
pub mod buttons;
pub mod cells;
pub mod chart;
pub mod configs;
pub mod conversation;
pub mod drawer;
pub mod findings;
pub mod inspector;
pub mod listing;
pub mod map;
pub mod matrix;
pub mod offsets;
pub mod palette;
pub mod plan;
pub mod producers;
pub mod reassign;
pub mod record;
pub mod session;
pub mod sign_in;
pub mod status;
pub mod trouble;
pub mod unfinished;
