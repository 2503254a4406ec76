//! A frame, read as the kind that its first three bytes choose. What decodes has to encode to the same bytes.
#![no_main]

use kwire_shared::{
    lab::nested,
    schema::APIS,
    wire::{self, Form, Kind, frame},
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [key, version, direction, payload @ ..] = input else { return };
    let (api, version) = (&APIS[usize::from(*key) % APIS.len()], i16::from(*version));
    let kind = if direction & 1 == 0 { Kind::request(api, version) } else { Kind::response(api, version) };
    let bytes = frame::prefixed(payload);
    nested::open_all(&mut wire::dissect(bytes.clone().into(), kind));
    assert_eq!(wire::mask(&bytes.clone().into(), kind).len(), bytes.len());
    if let Some(again) = Form::decode(&bytes, kind).ok().and_then(|form| wire::encode(&form).ok()) {
        assert_eq!(again, bytes);
    }
});
