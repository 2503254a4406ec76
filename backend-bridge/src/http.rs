//! The bridge's own HTTP requests: to an OIDC provider, a token endpoint or a service beside Kafka, at configured URLs.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use kwire_shared::client::sasl::Secret;
use reqwest::{
    Certificate, Client, ClientBuilder, Proxy, Request, RequestBuilder, Response, StatusCode, redirect::Policy,
};
use rustls::pki_types::CertificateDer;
use serde_json::Value;

use crate::proxy;

pub const MAX_BODY_BYTES: usize = 10 << 20;
pub const PATIENCE: Duration = Duration::from_secs(6);
/// Off a cloud nothing answers there, and that should not take long to learn.
const METADATA_PATIENCE: Duration = Duration::from_secs(2);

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
    Client::builder().redirect(Policy::none()).timeout(PATIENCE).proxy(Proxy::custom(proxy::for_url))
}

pub async fn send(request: RequestBuilder) -> Result<Reply, Unreachable> {
    send_within(request, MAX_BODY_BYTES).await
}

pub async fn send_within(request: RequestBuilder, max_bytes: usize) -> Result<Reply, Unreachable> {
    let (reply, body) = send_raw(request, max_bytes).await?;
    Ok(Reply { status: reply.status(), json: body.and_then(|body| serde_json::from_slice(&body).ok()) })
}

/// The body is `None` if it is over the limit.
pub async fn send_raw(request: RequestBuilder, max_bytes: usize) -> Result<(Response, Option<Vec<u8>>), Unreachable> {
    let (client, request) = request.build_split();
    execute(&client, request?, max_bytes).await
}

/// For a library that builds its own requests.
pub async fn exchange(request: hyper::Request<Bytes>) -> Result<hyper::Response<Bytes>, Unreachable> {
    let mut request = Request::try_from(request)?;
    if proxy::is_metadata_service(request.url()) {
        *request.timeout_mut() = Some(METADATA_PATIENCE);
    }
    let (reply, body) = execute(&client(&[])?, request, MAX_BODY_BYTES).await?;
    Ok(hyper::Response::from(reply).map(|_| body.unwrap_or_default().into()))
}

async fn execute(
    client: &Client,
    request: Request,
    max_bytes: usize,
) -> Result<(Response, Option<Vec<u8>>), Unreachable> {
    proxy::note_request(request.url());
    let (mut reply, mut body) = (client.execute(request).await?, Vec::new());
    while let Some(chunk) = reply.chunk().await? {
        body.extend(chunk);
        if body.len() > max_bytes {
            return Ok((reply, None));
        }
    }
    Ok((reply, Some(body)))
}

pub fn basic(user: &str, password: &Secret) -> Secret {
    Secret::new(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", password.reveal()))))
}
