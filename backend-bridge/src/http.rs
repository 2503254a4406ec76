//! The bridge's own HTTP requests: to an OIDC provider, a token endpoint or a service beside Kafka, at configured URLs.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use kwire_shared::client::sasl::Secret;
use reqwest::{Certificate, Client, ClientBuilder, RequestBuilder, StatusCode, redirect::Policy};
use rustls::pki_types::CertificateDer;
use serde_json::Value;

pub const MAX_BODY_BYTES: usize = 10 << 20;
pub const PATIENCE: Duration = Duration::from_secs(6);

/// Why there is no reply. It never has the URL, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("{why}")]
pub struct Unreachable {
    why: String,
    pub is_late: bool,
}

impl From<reqwest::Error> for Unreachable {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self { why: causes.last().map(ToString::to_string).unwrap_or_default(), is_late: error.is_timeout() }
    }
}

pub struct Reply {
    pub status: StatusCode,
    /// `None` if the body is not JSON, or is over the limit.
    pub json: Option<Value>,
}

/// Trusts the system's roots besides these. All who trust the same share one pool of connections.
pub fn client(authorities: &[CertificateDer<'static>]) -> Result<Client, Unreachable> {
    static CLIENTS: LazyLock<Mutex<HashMap<Vec<CertificateDer>, Client>>> = LazyLock::new(Mutex::default);
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(authorities) {
        return Ok(client.clone());
    }
    let mut builder = builder();
    for root in rustls_native_certs::load_native_certs().certs.iter().chain(authorities) {
        // Systems keep old roots that cannot be parsed, and one of those must not spoil the rest.
        if rustls::RootCertStore::empty().add(root.clone()).is_ok() {
            builder = builder.add_root_certificate(Certificate::from_der(root)?);
        }
    }
    Ok(clients.entry(authorities.into()).or_insert(builder.build()?).clone())
}

pub fn client_with(tls: &rustls::ClientConfig) -> Result<Client, Unreachable> {
    Ok(builder().use_preconfigured_tls(tls.clone()).build()?)
}

fn builder() -> ClientBuilder {
    // A redirect would take the secret to a host that nobody configured.
    Client::builder().redirect(Policy::none()).timeout(PATIENCE)
}

pub async fn send(request: RequestBuilder) -> Result<Reply, Unreachable> {
    send_within(request, MAX_BODY_BYTES).await
}

pub async fn send_within(request: RequestBuilder, max_bytes: usize) -> Result<Reply, Unreachable> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > max_bytes {
            return Ok(Reply { status: response.status(), json: None });
        }
    }
    Ok(Reply { status: response.status(), json: serde_json::from_slice(&body).ok() })
}

pub fn basic(user: &str, password: &Secret) -> Secret {
    Secret::new(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.reveal()))))
}
