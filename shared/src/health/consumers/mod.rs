//! Why is a group behind? Each partition is judged from its own commits and ends, with no threshold to set.
//!
//! A [`History`] follows each group from sample to sample, and [`judge`] makes a [`Verdict`] of what it holds.

mod case;
mod causes;
mod history;
mod members;
mod pace;
mod rhythm;
#[cfg(test)]
mod simulation;
mod status;
#[cfg(test)]
mod tests;
mod trail;
mod troubles;
mod verdict;

pub(super) use case::Churn;
pub(super) use history::History;
pub(super) use pace::WINDOW_MS;
pub(super) use rhythm::{LEAST_PATIENCE_MS, Rhythm};
pub use status::Status;
pub(super) use verdict::judge;
pub use verdict::{PartitionVerdict, Trouble, Verdict};
