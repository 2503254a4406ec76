//! pcap and pcapng files.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(session) = kwire_shared::lab::capture::read(input) {
        session.write();
    }
});
