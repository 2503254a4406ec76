//! Whom to trust, and who to be, on a TLS connection.

use std::{fmt, sync::Arc};

use rustls::{
    ClientConfig, RootCertStore, SupportedCipherSuite, SupportedProtocolVersion,
    crypto::CryptoProvider,
    pki_types::CertificateDer,
    sign::{CertifiedKey, SingleCertAndKey},
};

use super::{
    stores::Store,
    verifier::{self, Verifier},
};

/// Whom to trust, and who to be, on a TLS connection to a broker.
#[derive(Clone)]
pub struct Tls {
    pub client: Arc<ClientConfig>,
    /// The authorities that were configured. Empty when the system's are used.
    pub authorities: Vec<CertificateDer<'static>>,
}

/// What a file may narrow or relax.
pub struct TlsOptions {
    pub versions: Vec<&'static SupportedProtocolVersion>,
    pub suites: Vec<SupportedCipherSuite>,
    pub checks_name: bool,
}

impl Default for TlsOptions {
    fn default() -> Self {
        Self { versions: rustls::DEFAULT_VERSIONS.into(), suites: provider().cipher_suites, checks_name: true }
    }
}

impl Tls {
    pub fn new(
        trusted: Option<Store>,
        own: Option<Store>,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Result<Self, String> {
        Self::with(trusted, own, TlsOptions { versions: versions.into(), ..TlsOptions::default() })
    }

    pub(super) fn with(trusted: Option<Store>, own: Option<Store>, options: TlsOptions) -> Result<Self, String> {
        let authorities = match trusted {
            Some(store) if store.certificates.is_empty() => {
                return Err("the CA file or trust store has no certificate".into());
            }
            trusted => trusted.unwrap_or_default().certificates,
        };
        let trusted = match authorities.as_slice() {
            [] => rustls_native_certs::load_native_certs().certs,
            configured => configured.to_vec(),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        if roots.is_empty() {
            return Err("no usable CA certificate was found: give a CA file, or install the system's".into());
        }
        let provider = Arc::new(CryptoProvider { cipher_suites: options.suites, ..provider() });
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Arc::new(Verifier { roots, trusted, checks_name: options.checks_name, algorithms });
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&options.versions);
        let builder =
            builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
        let client = match own {
            None => builder.with_no_client_auth(),
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity(own, &provider)?))),
        };
        Ok(Self { client: Arc::new(client), authorities })
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds wherever Rust does")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// rustls would pair the two itself, but not for X.509 v1.
fn identity(Store { certificates, key }: Store, provider: &CryptoProvider) -> Result<CertifiedKey, String> {
    let unusable = |why: &dyn fmt::Display| format!("the client certificate and its key cannot be used: {why}");
    let key = key.ok_or("the client certificate has no private key with it")?;
    let own = certificates.first().ok_or("the private key has no certificate with it")?;
    let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(&error))?;
    let own = verifier::parse(own).map_err(|error| unusable(&error))?;
    if key.public_key().is_some_and(|public| public != verifier::public_key(&own)) {
        return Err(unusable(&"the key is not the certificate's"));
    }
    Ok(CertifiedKey::new(certificates.clone(), key))
}
