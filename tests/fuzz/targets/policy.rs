#![no_main]
//! What the policy lets pass has to be a frame that reads, and that it judges the same once written again.

use kwire_shared::{
    effect::{self, Effect},
    schema::ApiKey,
    wire::{self, Form, Kind},
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let frame = wire::frame::prefixed(input.get(4..).unwrap_or_default());
    let Ok(kind) = Kind::of_request(&frame) else { return };
    let (effect, role) = effect::judge(&frame, kind);
    if !matches!(effect, Effect::Forbidden(_)) && !kind.api.is(ApiKey::ApiVersions) {
        let again = wire::encode(&Form::decode(&frame, kind).unwrap()).unwrap();
        assert_eq!(effect::judge(&again, kind), (effect, role));
        assert!(role >= effect::least_role(kind.api));
    }
});
