//! Whatever is pasted into the lab: hex dumps, arrays, base64, JSON forms and saved sessions.
#![no_main]

use kwire_shared::lab::{self, Opened, framing};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(Opened::Bytes(bytes)) = lab::open(input) {
        let _ = framing::frame(&bytes, None);
        framing::several(&bytes);
    }
});
