//! What one reply shows of a broker.

use serde::{Deserialize, Serialize};

use crate::{
    schema::{ApiKey, ErrorCode},
    wire::{self, Kind, Problem, frame},
};

/// What a probe showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Conforms,
    NotProbed,
    RejectsAdvertisedVersion,
    ClosesConnection,
    NoAnswer,
    WrongHeaderVersion,
    Malformed,
    TrailingBytes,
    AnswersUnadvertisedVersion,
    /// In a round trip, a sound reply that refuses the write or does not give it back.
    WrongResult,
}

impl Verdict {
    /// Whether it is a fault of the broker's.
    pub fn is_finding(self) -> bool {
        !matches!(self, Self::Conforms | Self::NotProbed)
    }

    /// For people.
    pub fn words(self) -> &'static str {
        match self {
            Self::Conforms => "conforms",
            Self::NotProbed => "not probed",
            Self::RejectsAdvertisedVersion => "rejects an advertised version",
            Self::ClosesConnection => "closes the connection",
            Self::NoAnswer => "no answer",
            Self::WrongHeaderVersion => "wrong header version",
            Self::Malformed => "malformed",
            Self::TrailingBytes => "trailing bytes",
            Self::AnswersUnadvertisedVersion => "answers a version that it does not advertise",
            Self::WrongResult => "wrong result",
        }
    }
}

/// The reply to a version that is advertised.
pub(super) fn of_advertised(reply: &[u8], request: Kind) -> (Verdict, String) {
    let kind = request.answered_by(reply);
    let fault = match wire::check(reply, kind) {
        Ok(()) if refuses(reply, kind) => {
            return (Verdict::RejectsAdvertisedVersion, "The reply says UNSUPPORTED_VERSION".into());
        }
        Ok(()) => return (Verdict::Conforms, String::new()),
        Err(fault) => fault,
    };
    let others = kind.api.versions.iter().filter(|&other| wire::check(reply, Kind::response(kind.api, other)).is_ok());
    let others = Vec::from_iter(others.map(|version| format!("v{version}"))).join(" or ");
    let also = if others.is_empty() { others } else { format!(". It parses as {others}") };
    // The two response headers differ by one empty tag buffer.
    let with_other_header = match (kind.header_version(), reply.get(4..).and_then(|rest| rest.split_at_checked(4))) {
        (0, Some((id, [0, body @ ..]))) => Some([id, body].concat()),
        (1, Some((id, body))) => Some([id, &[0], body].concat()),
        _ => None,
    };
    if also.is_empty() && with_other_header.is_some_and(|payload| wire::check(&frame::prefixed(&payload), kind).is_ok())
    {
        let due = kind.header_version();
        return (
            Verdict::WrongHeaderVersion,
            format!("The body is sound, after header v{} where v{due} is due", 1 - due),
        );
    }
    match fault.problem {
        Problem::Trailing(count) if fault.path.is_empty() => (
            Verdict::TrailingBytes,
            format!("{} after the body, from offset {}{also}", crate::units::plural(count, "byte"), fault.offset),
        ),
        _ => (Verdict::Malformed, format!("It fails {fault}{also}")),
    }
}

/// The reply to the version above the range, which should be a refusal if there is one at all.
pub(super) fn of_unadvertised(reply: &[u8], request: Kind) -> (Verdict, String) {
    let is_refusal = match request.api.is(ApiKey::ApiVersions) {
        true => refuses(reply, Kind::response(request.api, 0)),
        false => request.api.versions.iter().any(|version| refuses(reply, Kind::response(request.api, version))),
    };
    // Some brokers answer with the bare code, after either header.
    let is_bare_refusal = matches!(reply.get(8..), Some([0, 35, ..] | [0, 0, 35, ..]));
    match (is_refusal, is_bare_refusal) {
        (true, _) => (Verdict::Conforms, "Not advertised, and refused with UNSUPPORTED_VERSION".into()),
        (false, true) if request.api.is(ApiKey::ApiVersions) => (
            Verdict::Malformed,
            "It refuses the version, but not in the v0 layout that a client needs to step down".into(),
        ),
        (false, true) => (Verdict::Conforms, "Not advertised, and refused with a bare UNSUPPORTED_VERSION".into()),
        (false, false) => (Verdict::AnswersUnadvertisedVersion, "The reply is not a refusal".into()),
    }
}

/// Every error code in a sound reply that is not 0.
pub(super) fn errors(reply: &[u8], kind: Kind) -> Vec<ErrorCode> {
    let mut codes = Vec::new();
    let walked = wire::visit(reply, kind, |item| {
        codes.extend((item.name() == "errorCode" && item.number != 0).then_some(ErrorCode(item.number as i16)));
    });
    walked.map_or(Vec::new(), |()| codes)
}

fn refuses(reply: &[u8], kind: Kind) -> bool {
    errors(reply, kind).contains(&ErrorCode::UNSUPPORTED_VERSION)
}
