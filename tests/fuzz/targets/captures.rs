//! pcap and pcapng files, and all that is said about the conversation in one.
#![no_main]

use kwire_shared::lab::{capture, conversation::Conversation};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(session) = capture::read(input) {
        session.write();
        let conversation = Conversation::new(session.entries);
        conversation.latencies();
        conversation.lines(None, true).into_iter().for_each(|line| drop(conversation.words(line)));
    }
});
