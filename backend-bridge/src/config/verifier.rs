//! Checks a server's certificate. It takes what `webpki` takes, and three older kinds that Java and OpenSSL take too:
//! X.509 v1, a name that is only in the CN, and a certificate that is itself in the trust store.

use std::time::Duration;

use rustls::{
    CertificateError, DigitallySignedStruct, Error, PeerMisbehaved, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime},
    server::ParsedCertificate,
};
use x509_parser::prelude::{GeneralName, ParsedExtension, X509Certificate, X509Version};

/// Bounds the signatures that a server can make us check.
const MAX_INTERMEDIATES: usize = 8;

#[derive(Debug)]
pub struct Verifier {
    pub roots: RootCertStore,
    /// What `roots` was made from.
    pub trusted: Vec<CertificateDer<'static>>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let leaf = parse(own)?;
        let is_v1 = leaf.version() == X509Version::V1;
        // As in Java, an IP address is never looked for in the CN.
        let is_named_by_cn = self.checks_name && matches!(name, ServerName::DnsName(_)) && !has_dns_name(&leaf);
        if self.trusted.contains(own) {
            check_dates(&leaf, now)?;
        } else {
            if !is_v1 {
                let parsed = ParsedCertificate::try_from(own)?;
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &self.roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            if is_v1 || is_named_by_cn {
                self.check_plain_chain(&leaf, intermediates, now)?;
            }
        }
        match (self.checks_name, is_named_by_cn) {
            (false, _) => {}
            (true, true) if common_name(&leaf).is_some_and(|pattern| is_match(pattern, &name.to_str())) => {}
            (true, false) if !is_v1 => verify_server_name(&ParsedCertificate::try_from(own)?, name)?,
            _ => return Err(wrong_name(&leaf, name).into()),
        }
        Ok(ServerCertVerified::assertion())
    }

    // rustls's own two functions read the key with `webpki`, which refuses X.509 v1.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let offered = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let (_, algorithms) = offered.ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
        match has_signed(&parse(certificate)?, algorithms, message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(&parse(certificate)?), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Follows signatures up to a trusted certificate. A CA with name constraints is refused here, since they are not
    /// applied to a CN.
    fn check_plain_chain(
        &self,
        leaf: &X509Certificate,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), CertificateError> {
        let roots = Vec::from_iter(self.trusted.iter().filter_map(|der| parse(der).ok()));
        let sent = Vec::from_iter(intermediates.iter().take(MAX_INTERMEDIATES).filter_map(|der| parse(der).ok()));
        let mut current = leaf;
        for cas_below in 0..=sent.len() {
            check_dates(current, now)?;
            let has_issued = |issuer: &&X509Certificate| {
                let (signed, signature) = (current.tbs_certificate.as_ref(), &current.signature_value.data);
                issuer.subject().as_raw() == current.issuer().as_raw()
                    && issuer.name_constraints().is_ok_and(|constraints| constraints.is_none())
                    && has_signed(issuer, self.algorithms.all, signed, signature)
            };
            if roots.iter().any(|root| has_issued(&root)) {
                return Ok(());
            }
            let issuer = sent.iter().filter(|it| may_issue(it, cas_below)).find(has_issued);
            current = issuer.ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }
}

pub fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, CertificateError> {
    x509_parser::parse_x509_certificate(der).map(|(_, parsed)| parsed).map_err(|_| CertificateError::BadEncoding)
}

pub fn public_key<'a>(certificate: &X509Certificate<'a>) -> SubjectPublicKeyInfoDer<'a> {
    certificate.tbs_certificate.subject_pki.raw.into()
}

fn has_signed(
    signer: &X509Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = public_key(signer);
    let Ok(key) = webpki::RawPublicKeyEntity::try_from(&key) else { return false };
    algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
}

/// Whether an intermediate is a CA for servers, with room for this many CAs under it.
fn may_issue(certificate: &X509Certificate, cas_below: usize) -> bool {
    certificate.is_ca()
        && certificate.extensions().iter().all(|extension| match extension.parsed_extension() {
            ParsedExtension::BasicConstraints(it) => {
                it.path_len_constraint.is_none_or(|most| cas_below <= most as usize)
            }
            ParsedExtension::KeyUsage(usage) => usage.key_cert_sign(),
            ParsedExtension::ExtendedKeyUsage(usage) => usage.server_auth || usage.any,
            _ => !extension.critical,
        })
}

fn check_dates(certificate: &X509Certificate, time: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.validity();
    let [not_before, not_after] = [validity.not_before, validity.not_after]
        .map(|it| UnixTime::since_unix_epoch(Duration::from_secs(it.timestamp().max(0) as u64)));
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before });
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after });
    }
    Ok(())
}

/// A list of names that cannot be read counts, so that it does not open the way to the CN.
fn has_dns_name(certificate: &X509Certificate) -> bool {
    let Ok(names) = certificate.subject_alternative_name() else { return true };
    let mut names = names.iter().flat_map(|it| &it.value.general_names);
    names.any(|name| matches!(name, GeneralName::DNSName(_) | GeneralName::Invalid(..)))
}

/// The most specific one.
fn common_name<'a>(certificate: &'a X509Certificate) -> Option<&'a str> {
    certificate.subject().iter_common_name().last()?.as_str().ok()
}

fn is_match(pattern: &str, host: &str) -> bool {
    match pattern.strip_prefix("*.") {
        Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain)),
        None => pattern.eq_ignore_ascii_case(host),
    }
}

fn wrong_name(certificate: &X509Certificate, name: &ServerName) -> CertificateError {
    let presented = Vec::from_iter(common_name(certificate).map(|it| format!("CN={it}")));
    CertificateError::NotValidForNameContext { expected: name.to_owned(), presented }
}
