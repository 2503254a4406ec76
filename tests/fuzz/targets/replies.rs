//! The bridge's reply stage: a reply is cut down to a grant, and its records are masked.
#![no_main]

use futures::executor::block_on;
use kwire_formats::Masker;
use kwire_shared::{
    effect::{Access, Grant, Role, Thing, scope},
    records::mask::Mask,
    schema::APIS,
    wire::{self, Encoding, Kind, frame},
};

/// What is left has to be a sound reply, with nothing more to cut.
fn cut(reply: &[u8], request: Kind) {
    let patterns = [Thing::Topic, Thing::Group].map(|thing| (thing, vec!["a*".to_owned().into()]));
    let mut access = Access::default();
    access.grants.push(Grant::new(1, "*".into(), Role::Operator, patterns.into()));
    let name = |id: [u8; 16]| (id, if id[0] % 2 == 0 { "allowed" } else { "hidden" }.into());
    let names = scope::ids_in_reply(reply, request).into_iter().map(name).collect();
    if let Ok(Some(left)) = scope::cut(reply, request, &access, &names) {
        wire::check(&left, request.answered_by(&left)).unwrap();
        assert!(scope::cut(&left, request, &access, &names).unwrap().is_none_or(|again| again == left));
    }
}

fn mask(records: &[u8]) {
    let mut mask = Mask::default();
    (mask.fields, mask.key_fields, mask.headers) = (vec!["a.b".into()], vec!["k".into()], vec!["h".into()]);
    let mut masker = Masker::new("allowed", &[&mask], &Default::default(), None);
    block_on(masker.mask(records, 1 << 20, &async |_| Err("no registry".into())));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [key, version, _, payload @ ..] = input else { return };
    let request = Kind::request(&APIS[usize::from(*key) % APIS.len()], i16::from(*version));
    let reply = frame::prefixed(payload);
    cut(&reply, request);
    let _ = wire::visit(&reply, request.answered_by(&reply), |item| {
        if item.encoding == Encoding::Records {
            // A batch with a wrong checksum is not opened, and few mutations keep it right.
            let mut records = reply[item.contents()].to_vec();
            if let Some((crc, at)) = kwire_shared::records::checksum(&records) {
                records[at..at + 4].copy_from_slice(&crc.to_be_bytes());
            }
            mask(&records);
        }
    });
});
