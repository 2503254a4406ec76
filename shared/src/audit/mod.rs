//! What a cluster says that it speaks, and what it really does.

pub mod capabilities;
pub mod matrix;
mod probes;
pub mod releases;
mod report;
mod round_trip;
mod run;
mod verdict;

pub use report::{Probe, Report};
pub use run::{Options, Progress, WARNING, run};
pub use verdict::Verdict;
