//! What the wire lab and `kwire decode` know: how to take bytes in, open them up and explain them.

pub mod capture;
pub mod compare;
pub mod conversation;
pub mod explain;
pub mod framing;
pub mod input;
pub mod lesson;
mod meanings;
pub mod names;
pub mod nested;
mod outline;
pub mod session;
pub mod share;

pub use meanings::meaning;
pub use outline::{Outline, Role, Row};
pub use session::{Entry, Session};

use crate::text;

/// What a file or a paste turned out to hold.
#[derive(Debug)]
pub enum Opened {
    Bytes(Vec<u8>),
    Session(Session),
}

/// Takes a packet capture, a saved session, or bytes in any form that [`input::read`] knows.
pub fn open(contents: &[u8]) -> Result<Opened, String> {
    if capture::is_capture(contents) {
        capture::read(contents).map(Opened::Session)
    } else if contents.starts_with(&[0x1f, 0x8b]) {
        Err("this file is compressed: unpack it with gunzip first".into())
    } else if encoding_rs::UTF_8.decode(&contents[..contents.len().min(200)]).0.contains(session::FORMAT) {
        Session::read(&text::read(contents).map_err(|error| error.to_string())?).map(Opened::Session)
    } else {
        input::read(contents).map(Opened::Bytes)
    }
}
