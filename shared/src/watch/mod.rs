//! What a host that never sleeps makes of a cluster's samples: events, how long each finding lasts, lines and forecasts.
//!
//! Nothing here stores or sends. The bridge's watcher does, and the page reads what it kept by the types of [`api`].

pub mod api;
mod episodes;
mod event;
mod forecast;
mod groups;
mod inventory;
mod readings;
mod settings;
#[cfg(test)]
mod tests;

pub use episodes::{Episode, Episodes, KeptFinding, KeptFix, Turn};
pub use event::{Author, Event, EventKind, Subject, summarised};
pub use forecast::{Forecast, Forecaster};
pub use groups::GroupWatch;
pub use inventory::Inventory;
pub use readings::{LineKey, Readings};
pub use settings::Settings;
