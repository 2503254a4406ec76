//! What Kafka itself writes: transaction markers, `__consumer_offsets` and `__transaction_state`.

use kwire_shared::{
    records::{Decoded, Raw, Status},
    schema::{CONSUMER_OFFSETS, Field, TRANSACTION_STATE},
    wire::{Layout, frame, json::write_struct},
};

use super::undecoded;

/// The key and the value, or `None` for anybody else's record.
pub fn decode(topic: &str, raw: &Raw) -> Option<(Decoded, Decoded)> {
    let own = |text: String| Decoded {
        format: "Kafka's own".into(),
        evidence: "Brokers write it".into(),
        text,
        is_json: true,
        ..<_>::default()
    };
    let marker = |kind: &str| {
        let epoch = raw.value.and_then(|value| frame::int32(value, 2)).unwrap_or(-1);
        Some((own(format!(r#"{{"type":"{kind}"}}"#)), own(format!(r#"{{"coordinatorEpoch":{epoch}}}"#))))
    };
    let kinds = match (raw.status, topic) {
        (Status::CommitMarker, _) => return marker("commit"),
        (Status::AbortMarker, _) => return marker("abort"),
        (Status::Data | Status::Aborted, "__consumer_offsets") => CONSUMER_OFFSETS,
        (Status::Data | Status::Aborted, "__transaction_state") => TRANSACTION_STATE,
        _ => return None,
    };
    let key = raw.key?;
    let kind = kinds.iter().find(|kind| Some(kind.id) == frame::int16(key, 0))?;
    let read = |bytes: &[u8], opening: String, layout: Layout, fields: &'static [Field]| {
        let mut json = opening.into_bytes();
        match write_struct(&mut json, &bytes[2..], layout, fields) {
            Ok(()) => own(String::from_utf8_lossy(&json).into_owned() + "}"),
            Err(fault) => undecoded(bytes, format!("it is not a {} {fault}", kind.name)),
        }
    };
    let value = match raw.value {
        None => own("null".into()),
        Some(value) => {
            let version = frame::int16(value, 0)?;
            read(
                value,
                format!(r#"{{"version":{version}"#),
                Layout { version, flexible: kind.flexible.contains(version) },
                kind.value,
            )
        }
    };
    Some((read(key, format!(r#"{{"type":"{}""#, kind.name), Layout { version: 0, flexible: false }, kind.key), value))
}
