//! Google's managed Kafka, which takes an access token of application default credentials inside a JWT's shape.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use hyper::Request;
use kwire_shared::client::sasl::Secret;
use reqsign_core::{Error, ProvideCredential, ProvideCredentialChain};
use reqsign_google::{
    Credential, EnvCredentialProvider, ServiceAccountTokenCredentialProvider, VmMetadataCredentialProvider,
    WellKnownCredentialProvider,
};
use serde_json::{Value, json};

use super::{Token, cloud, now_seconds, refused, until};
use crate::{config::jwt_start, upstream::Failure};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const SIGN_IN: &str = "Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS.";
/// Google's own helpers take it too, for credentials that have no email.
const PRINCIPAL: &str = "GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL";

pub async fn token(principal: Option<&str>) -> Result<Token, Failure> {
    let none = || refused("no application default credentials were found", SIGN_IN);
    let (credential, is_from_machine) = cloud::explained("Google", SIGN_IN, find()).await?.ok_or_else(none)?;
    let token = credential.token().ok_or_else(none)?;
    let named = principal.map(str::to_owned).or(std::env::var(PRINCIPAL).ok());
    let who = match named.or(credential.signer_email().map(str::to_owned)) {
        Some(who) => Some(who),
        None if is_from_machine => cloud::explained("Google", SIGN_IN, machines_email()).await?,
        None => cloud::explained("Google", SIGN_IN, users_email(token.access_token())).await?,
    };
    let fix = format!("Name it in {PRINCIPAL}, or as principal in the sasl table of kwire.toml.");
    let who = who.ok_or_else(|| refused("Google does not say whose credentials these are", fix))?;
    let end = token.expires_at().map_or(now_seconds() + 3600, |end| end.as_second());
    let claims = json!({ "exp": end, "iat": now_seconds(), "scope": "kafka", "sub": who });
    let start = jwt_start(json!({ "typ": "JWT", "alg": "GOOG_OAUTH2_TOKEN" }), claims);
    let text = Secret::new(format!("{start}.{}", BASE64_URL_SAFE_NO_PAD.encode(token.access_token())));
    Ok(Token { text, who, lifetime: until(end) })
}

/// With whether they are the machine's own.
async fn find() -> Result<Option<(Credential, bool)>, Error> {
    let (named, gclouds) =
        (EnvCredentialProvider::new().with_scope(SCOPE), WellKnownCredentialProvider::new().with_scope(SCOPE));
    let Some(found) = cloud::first_found(&[&named, &gclouds]).await? else {
        // In a chain, a metadata server that is not there is no error.
        let machine = ProvideCredentialChain::new().push(VmMetadataCredentialProvider::new().with_scope(SCOPE));
        return Ok(cloud::first_found(&[&machine]).await?.map(|found| (found, true)));
    };
    let Some(account) = found.service_account() else { return Ok(Some((found, false))) };
    let mut exchange = ServiceAccountTokenCredentialProvider::new(account.clone()).with_scope(SCOPE);
    if let Some(url) = account.token_uri() {
        exchange = exchange.with_token_uri(url)?;
    }
    Ok(exchange.provide_credential(&cloud::context()).await?.map(|found| (found, false)))
}

async fn machines_email() -> Result<Option<String>, Error> {
    let host = std::env::var("GCE_METADATA_HOST").unwrap_or("metadata.google.internal".into());
    let request = Request::get(format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/email"));
    let reply =
        cloud::context().http_send_as_string(request.header("metadata-flavor", "Google").body(Bytes::new())?).await?;
    Ok(reply.status().is_success().then(|| reply.body().trim().into()))
}

async fn users_email(token: &str) -> Result<Option<String>, Error> {
    let request =
        Request::get("https://oauth2.googleapis.com/tokeninfo").header("authorization", format!("Bearer {token}"));
    let reply = cloud::context().http_send(request.body(Bytes::new())?).await?;
    Ok(serde_json::from_slice::<Value>(reply.body()).unwrap_or_default()["email"].as_str().map(str::to_owned))
}
