//! What the page knows, apart from how it is shown.

pub mod cluster;
pub mod field;
pub mod form;
pub mod lab;
pub mod period;
pub mod query;
mod rights;
pub mod route;
pub mod sampler;
pub mod site;
pub mod storage;
pub mod stored;
pub mod task;
pub mod team;
