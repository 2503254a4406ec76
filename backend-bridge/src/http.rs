//! The bridge's own HTTP requests: to a token endpoint and to a schema registry, each at a configured URL.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use kwire_shared::client::sasl::Secret;
use rustls::pki_types::CertificateDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// It blocks, and trusts the system's roots besides these.
pub fn agent(authorities: Vec<CertificateDer<'static>>) -> ureq::Agent {
    let all = rustls_native_certs::load_native_certs().certs.into_iter().chain(authorities);
    let roots = RootCerts::new_with_certs(&Vec::from_iter(all.map(|it| Certificate::from_der(&it).to_owned())));
    ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        .timeout_global(Some(Duration::from_secs(6)))
        .http_status_as_error(false)
        // A redirect would take the secret to a host that nobody configured.
        .max_redirects(0)
        .build()
        .new_agent()
}

pub fn basic(user: &str, password: &Secret) -> Secret {
    Secret::new(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.reveal()))))
}
