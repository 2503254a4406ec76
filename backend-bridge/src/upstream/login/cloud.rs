//! What the clouds' chains of credentials run on: this process's files and variables, and kwire's own HTTP client.

use std::cell::Cell;

use bytes::Bytes;
use hyper::{Request, Response, Uri};
use kwire_shared::client::Cause;
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::{Context, Error, HttpSend, OsEnv, ProvideCredentialDyn};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqsign_file_read_tokio::TokioFileRead;

use crate::{
    http,
    upstream::{Failure, Step},
};

pub const RENEW: &str = "Renew them by signing in to the cloud again, or check this machine's clock.";

tokio::task_local! {
    /// What went wrong with the last request, if anything.
    static TROUBLE: Cell<Option<String>>;
}

/// Commands come only from the cloud's own set-up on this machine: a profile's `credential_process`, or `az`.
pub fn context() -> Context {
    let context =
        Context::new().with_env(OsEnv).with_file_read(TokioFileRead).with_command_execute(TokioCommandExecute);
    context.with_http_send(Http).with_crypto(RustCryptoProvider::new())
}

/// The first that has credentials. Unlike in the library's chain, one that is set up and fails ends the search, so
/// that its cause is told and nobody else's identity is used.
pub async fn first_found<C>(sources: &[&dyn ProvideCredentialDyn<Credential = C>]) -> Result<Option<C>, Error>
where
    C: Send + Sync + Unpin + 'static,
{
    let context = context();
    for source in sources {
        if let Some(found) = source.provide_credential_dyn(&context).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Runs a search for credentials. The library's errors often leave out what the last request met, so that is added.
pub async fn explained<T>(
    cloud: &str,
    fix: &str,
    search: impl Future<Output = Result<T, Error>>,
) -> Result<T, Failure> {
    let (found, trouble) = TROUBLE.scope(Cell::default(), async { (search.await, TROUBLE.with(Cell::take)) }).await;
    found.map_err(|error| {
        let cause = if error.is_retryable() { Cause::Network } else { Cause::Authentication };
        let met = trouble.map_or(String::new(), |trouble| format!(" ({trouble})"));
        let message = format!("{cloud} gave no credentials: {:.300}{met}", error.to_string());
        let fix = if message.to_lowercase().contains("expired") { RENEW } else { fix };
        Failure::new(Step::Sasl, cause, message).fix(fix)
    })
}

#[derive(Debug)]
struct Http;

impl HttpSend for Http {
    async fn http_send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        if let Some(url) = at_own_sts(request.uri()) {
            *request.uri_mut() = url.parse()?;
        }
        let host = request.uri().host().unwrap_or_default().to_owned();
        let reply = http::exchange(request).await;
        let trouble = match &reply {
            Ok(reply) if reply.status().is_success() => None,
            Ok(reply) => Some(format!("{host} answered {}", reply.status())),
            Err(error) => Some(format!("{host} cannot be reached: {error}")),
        };
        let _ = TROUBLE.try_with(|last| last.set(trouble));
        reply.map_err(|_| Error::unexpected("a request failed").set_retryable(true))
    }
}

/// For a role in a profile, the library passes over the variables that name a private endpoint of AWS's STS.
fn at_own_sts(url: &Uri) -> Option<String> {
    let is_sts = url.host().is_some_and(|host| host.starts_with("sts.") && host.contains(".amazonaws.com"));
    let own = ["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"].iter().find_map(|name| std::env::var(name).ok());
    let is_ignored =
        std::env::var("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS").is_ok_and(|it| it.eq_ignore_ascii_case("true"));
    let own = own.filter(|own| is_sts && !is_ignored && !own.is_empty())?;
    Some(format!("{}{}", own.trim_end_matches('/'), url.path_and_query()?))
}
