//! What went wrong on the way to a broker, in words that lead to the fix.

use std::{fmt, io};

use kwire_shared::{
    bridge::Auth,
    client::{Cause, Error},
    units::printable,
    wire::frame::NotAFrame,
};
use rustls::{AlertDescription, CertificateError};

/// The steps of connecting to a broker, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Dns,
    Tcp,
    Tls,
    ApiVersions,
    Sasl,
    Metadata,
}

impl Step {
    /// As `kwire doctor` prints it.
    pub fn name(self) -> &'static str {
        ["DNS", "TCP", "TLS", "ApiVersions", "SASL", "Metadata"][self as usize]
    }
}

/// Why a broker could not be connected to.
#[derive(Clone, Debug)]
pub struct Failure {
    pub step: Step,
    pub cause: Cause,
    pub message: String,
    pub fix: Option<String>,
}

const USE_TLS: &str =
    "Turn TLS on: security.protocol=SSL or SASL_SSL in --command-config, or a tls table in kwire.toml.";
const DROP_TLS: &str =
    "Turn TLS off (security.protocol=PLAINTEXT or SASL_PLAINTEXT), or use the port of a TLS listener.";
const KAFKA_PORT: &str =
    "Use the port of a Kafka listener, often 9092. A REST proxy, a registry or a console is not one.";

impl Failure {
    /// The message is made safe for a terminal.
    pub fn new(step: Step, cause: Cause, message: impl fmt::Display) -> Self {
        Self { step, cause, message: printable(&message.to_string()), fix: None }
    }

    /// With what to do about it.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub(super) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    pub(super) fn unknown_node(id: i32) -> Self {
        Self::new(Step::Metadata, Cause::UnknownNode, format!("the cluster has no live broker {id}"))
    }

    /// For a broker that belongs to another cluster.
    pub fn wrong_cluster(ours: &str, found: &str) -> Self {
        Self::new(Step::Metadata, Cause::WrongCluster, format!("this is cluster {found}, and not {ours}"))
    }

    pub(super) fn of_tls(error: &io::Error, name: &str) -> Self {
        let failure = |message: &str| Self::new(Step::Tls, Cause::Tls, message);
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(problem)) => match problem {
                CertificateError::UnknownIssuer | CertificateError::BadSignature => failure(
                    "the broker's certificate is not signed by a CA that is trusted here",
                )
                .fix("Give the cluster's CA: ssl.truststore.location, ssl.ca.location, or ca_file in kwire.toml."),
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
                    failure(&format!("the broker's certificate is not for the host name {name}: {problem}"))
                        .fix("Use a name that the certificate has, with --map NAME:PORT=ADDRESS if it is elsewhere.")
                }
                CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. } => {
                    failure(&format!("the broker's certificate is out of date: {problem}"))
                        .fix("Renew it, or check this machine's clock.")
                }
                _ => failure(&format!("the broker's certificate is not acceptable: {problem}"))
                    .fix("It must be signed with SHA-256 or better, and be in the trust store if it is itself a CA."),
            },
            Some(rustls::Error::AlertReceived(
                alert @ (AlertDescription::BadCertificate
                | AlertDescription::CertificateRequired
                | AlertDescription::CertificateUnknown
                | AlertDescription::CertificateExpired
                | AlertDescription::UnknownCA),
            )) => failure(&format!("the broker wants a client certificate that it trusts ({alert:?})"))
                .fix("Give one: ssl.keystore.location, ssl.certificate.location, or cert_file in kwire.toml."),
            Some(rustls::Error::InvalidMessage(_)) => {
                failure("the peer answered TLS with something else").fix(DROP_TLS)
            }
            Some(other) => failure(&format!("the TLS handshake failed: {other}")),
            None => failure("the peer hung up on the TLS handshake, as a plaintext listener does").fix(DROP_TLS),
        }
    }

    /// `advice` is for credentials that the broker rejects without saying why.
    pub(super) fn of_sign_in(error: Error, broken: Option<io::Error>, advice: Option<String>) -> Self {
        let failure = Self::of_request(Step::Sasl, error, broken, Auth::Held);
        let says = |words: &[&str]| words.iter().any(|word| failure.message.to_lowercase().contains(word));
        let fix = if !says(&["rejected"]) {
            None
        } else if says(&["signature expired", "not yet current", "clock skew"]) {
            Some("Set this machine's clock by NTP: it is too far from the broker's.".into())
        } else if says(&["is expired", "expiredtoken"]) {
            Some("The credentials have expired: renew them.".into())
        } else {
            advice
        };
        Self { fix: fix.or(failure.fix.clone()), ..failure }
    }

    /// `broken` is what the socket said, if it broke.
    pub(super) fn of_request(step: Step, error: Error, broken: Option<io::Error>, auth: Auth) -> Self {
        let inner = broken.as_ref().and_then(io::Error::get_ref);
        match (inner.and_then(|inner| inner.downcast_ref::<NotAFrame>()), &broken, step) {
            (Some(peer @ NotAFrame::Tls), ..) => Self::new(step, Cause::Tls, peer).fix(USE_TLS),
            (Some(peer @ NotAFrame::Http), ..) => Self::new(step, Cause::Protocol, peer).fix(KAFKA_PORT),
            (Some(_), ..) => Self::new(step, Cause::Protocol, "the peer does not speak Kafka's protocol").fix(KAFKA_PORT),
            (_, Some(alert), _) if inner.is_some_and(|inner| inner.is::<rustls::Error>()) => Self::of_tls(alert, ""),
            (_, Some(_), Step::Metadata) if auth == Auth::None => {
                Self::new(Step::Sasl, Cause::Authentication, "the broker hung up after ApiVersions, as a SASL listener does")
                    .fix("Give credentials with --command-config or in kwire.toml, or let people sign in with --personal.")
            }
            (_, Some(_), _) => Self::new(step, Cause::Network, format!("the peer hung up on {}", step.name())).fix(
                "The broker may be starting, a port-forward may lead nowhere, or the listener may want TLS or a certificate.",
            ),
            (.., Step::Sasl) => {
                let text = error.to_string();
                Self::new(step, Cause::Authentication, &text).fix(match () {
                    () if text.contains("is not enabled") => "Set the mechanism to one of those.",
                    () if text.contains("does not use SASL") => "Turn SASL off, or use the port of a SASL listener.",
                    () => "Check the credentials, and that they were made for this mechanism.",
                })
            }
            (.., Step::Metadata) if matches!(error, Error::Unsupported { .. }) => {
                Self::new(step, Cause::Protocol, error).fix("This may be a KRaft controller's port: use a broker's.")
            }
            _ => Self::new(step, Cause::Protocol, error).fix(KAFKA_PORT),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::unreachable(failure.cause, failure.message)
    }
}
