//! What the browser offers: the URL, storage, files, sockets and workers.

pub mod browser;
pub mod files;
pub mod router;
pub mod transport;
pub mod worker;
