//! The headers that frameworks put on a record that they gave up on.

use super::{Header, files::header_text};
use crate::units;

/// The names of one framework's headers.
struct Convention {
    by: &'static str,
    /// Before `topic`, `partition`, `offset` and `timestamp`.
    origin: &'static str,
    exception: &'static str,
    message: &'static str,
}

#[rustfmt::skip]
const CONVENTIONS: [Convention; 5] = [
    Convention { by: "Spring Kafka", origin: "kafka_dlt-original-", exception: "kafka_dlt-exception-fqcn", message: "kafka_dlt-exception-message" },
    // Its retry topics.
    Convention { by: "Spring Kafka", origin: "kafka_original-", exception: "kafka_exception-fqcn", message: "kafka_exception-message" },
    Convention { by: "Spring Cloud Stream", origin: "x-original-", exception: "x-exception-fqcn", message: "x-exception-message" },
    Convention { by: "Kafka Connect", origin: "__connect.errors.", exception: "__connect.errors.exception.class.name", message: "__connect.errors.exception.message" },
    Convention { by: "Kafka Streams", origin: "__streams.errors.", exception: "__streams.errors.exception", message: "__streams.errors.message" },
];

/// Where a dead letter came from, and why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The framework whose headers it has.
    pub by: &'static str,
    pub topic: String,
    /// The partition and the offset.
    pub place: Option<(i32, i64)>,
    /// The exception's class and message.
    pub cause: Option<String>,
}

impl DeadLetter {
    /// Spring adds the origin again at each hop, so the first is where it began, and the last exception the latest.
    pub fn of(headers: &[Header]) -> Option<Self> {
        CONVENTIONS.iter().find_map(|convention| {
            let origin = |part: &str| values(headers, format!("{}{part}", convention.origin)).next();
            let topic = str::from_utf8(origin("topic")?).ok()?.to_owned();
            let partition = origin("partition").and_then(number).and_then(|it| it.try_into().ok());
            let parts = [convention.exception, convention.message].map(|name| values(headers, name.into()).last());
            let cause = Vec::from_iter(parts.into_iter().flatten().map(header_text)).join(": ");
            let place = partition.zip(origin("offset").and_then(number));
            Some(Self { by: convention.by, topic, place, cause: Some(cause).filter(|it| !it.is_empty()) })
        })
    }
}

/// Whether a framework added this header when it gave up on the record.
pub fn is_added(header: &Header) -> bool {
    const PREFIXES: [&str; 8] = [
        "kafka_dlt-",
        "kafka_original-",
        "kafka_exception-",
        "retry_topic-",
        "x-original-",
        "x-exception-",
        "__connect.errors.",
        "__streams.errors.",
    ];
    PREFIXES.iter().any(|prefix| header.key.0.starts_with(prefix.as_bytes()))
}

fn values(headers: &[Header], name: String) -> impl Iterator<Item = &[u8]> {
    headers.iter().filter(move |it| it.key.0 == name).filter_map(|it| Some(&it.value.as_ref()?.0[..]))
}

/// Spring writes big-endian integers, and Connect digits. No real partition or offset has only digits for bytes.
fn number(bytes: &[u8]) -> Option<i64> {
    let number = match (bytes.iter().all(u8::is_ascii_digit), bytes.try_into(), bytes.try_into()) {
        (true, ..) => str::from_utf8(bytes).ok()?.parse().ok()?,
        (_, Ok(four), _) => i32::from_be_bytes(four).into(),
        (_, _, Ok(eight)) => i64::from_be_bytes(eight),
        _ => return None,
    };
    (number >= 0).then_some(number)
}

/// The value of a header that is known to hold a number or a time.
pub fn meaning(header: &Header) -> Option<String> {
    let (name, value) = (str::from_utf8(&header.key.0).ok()?, &header.value.as_ref()?.0);
    match CONVENTIONS.iter().find_map(|it| name.strip_prefix(it.origin)).unwrap_or(name) {
        part if part == name && !["kafka_deliveryAttempt", "retry_topic-attempts"].contains(&name) => None,
        "timestamp" => units::instant(number(value)?),
        part if part == name || ["partition", "offset"].contains(&part) => Some(number(value)?.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(name: &str, value: &[u8]) -> Header {
        Header { key: name.as_bytes().into(), value: Some(value.into()) }
    }

    #[test]
    fn spring_writes_integers_and_connect_digits() {
        let spring = [
            header("kafka_dlt-original-topic", b"orders"),
            header("kafka_dlt-original-partition", &10i32.to_be_bytes()),
            header("kafka_dlt-original-offset", &42i64.to_be_bytes()),
            header("kafka_dlt-original-timestamp", &1_800_000_000_000i64.to_be_bytes()),
            header("kafka_dlt-original-topic", b"orders-retry"),
            header("kafka_dlt-exception-message", b"no stock"),
        ];
        let (topic, cause) = ("orders".into(), Some("no stock".into()));
        assert_eq!(
            DeadLetter::of(&spring),
            Some(DeadLetter { by: "Spring Kafka", topic, place: Some((10, 42)), cause })
        );
        assert_eq!(Vec::from_iter(spring.iter().filter_map(meaning)), ["10", "42", "2027-01-15T08:00:00.000Z"]);

        let connect = [("topic", "t"), ("partition", "1234"), ("offset", "12345678")];
        let connect = connect.map(|(name, value)| header(&format!("__connect.errors.{name}"), value.as_bytes()));
        assert_eq!(DeadLetter::of(&connect).unwrap().place, Some((1234, 12_345_678)));
        assert_eq!(meaning(&header("offset", &[0; 8])), None);
    }
}
