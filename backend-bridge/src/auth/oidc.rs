//! OpenID Connect's code flow, with PKCE.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use futures::future::BoxFuture;
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata, CoreTokenResponse},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Person,
    claims::{Claims, Nameless, payload},
};
use crate::{
    config::{Oidc, USUAL_SCOPE},
    http,
    native::unix_ms,
};

pub const ATTEMPT_MS: i64 = 10 * 60_000;
const DISCOVERY_KEPT: Duration = Duration::from_secs(300);
/// How far the provider's clock may be behind.
const LEEWAY: Duration = Duration::from_secs(60);
/// Dex gives groups only under this scope.
const GROUPS: &str = "groups";

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the browser keeps, sealed, while it is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    expires_ms: i64,
    pub to: String,
    /// Whether it asks for a scope that the config file does not name.
    #[serde(default)]
    pub adds_scope: bool,
}

pub struct Provider {
    config: Oidc,
    redirect_uri: RedirectUrl,
    discovered: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

/// Why a sign-in through the provider failed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the provider cannot be reached: {0}")]
    Unreachable(#[from] http::Unreachable),
    #[error("the provider answered {0} {1:.100}")]
    Answered(reqwest::StatusCode, String),
    #[error("the provider's configuration cannot be read: {0}")]
    Undiscoverable(#[from] serde_json::Error),
    #[error("the provider calls itself {said}, and not {expected}")]
    OtherIssuer { said: String, expected: String },
    #[error("the provider said {0:.100}")]
    Declined(String),
    #[error("it took over ten minutes")]
    TooLate,
    #[error("the provider gave no ID token that can be read")]
    NoToken,
    #[error("the ID token is not valid: {0}")]
    InvalidToken(#[from] ClaimsVerificationError),
    #[error("the ID token is for another application")]
    OtherParty,
    #[error("the provider's user info is about somebody else")]
    OtherSubject,
    #[error(transparent)]
    Nameless(#[from] Nameless),
    #[error("{0}. Its user info could not be read, since {1}")]
    Uninformed(Nameless, Box<Refusal>),
}

impl Provider {
    pub fn new(config: Oidc, redirect_uri: String) -> std::io::Result<Self> {
        let redirect_uri = RedirectUrl::new(redirect_uri).map_err(std::io::Error::other)?;
        Ok(Self { config, redirect_uri, discovered: Mutex::default() })
    }

    /// Gives the URL to send the browser to. A provider can list a scope that it does not let this client have, and is
    /// then asked again without `may_add_scope`.
    pub async fn begin(&self, to: String, may_add_scope: bool) -> Result<(String, Attempt), Refusal> {
        let metadata = self.metadata().await?;
        let offers_groups = metadata.scopes_supported().is_some_and(|all| all.iter().any(|it| it.as_str() == GROUPS));
        let adds_scope = may_add_scope && offers_groups && self.config.scope == USUAL_SCOPE;
        // The library asks for `openid` itself.
        let scopes =
            self.config.scope.split_whitespace().filter(|it| *it != "openid").chain(adds_scope.then_some(GROUPS));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = self
            .client(metadata)
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(challenge)
            .url();
        let (state, nonce, verifier) = (state.into_secret(), nonce.secret().clone(), verifier.into_secret());
        Ok((url.into(), Attempt { state, nonce, verifier, expires_ms: unix_ms() + ATTEMPT_MS, to, adds_scope }))
    }

    pub async fn finish(&self, attempt: &Attempt, code: &str) -> Result<Person, Refusal> {
        if attempt.expires_ms < unix_ms() {
            return Err(Refusal::TooLate);
        }
        let metadata = self.metadata().await?;
        let tokens = self.redeem(code, attempt, &metadata).await?;
        let access_token = tokens.access_token().secret();
        let mut claims =
            Claims::new(&self.config, self.verified(&tokens, attempt, &metadata).await?, payload(access_token));
        let Some(url) = metadata.userinfo_endpoint().filter(|_| !claims.are_whole()) else {
            return Ok(claims.person()?);
        };
        match json(self.http()?.get(url.as_str()).bearer_auth(access_token)).await {
            Ok(user_info) => Ok(claims.add(user_info).then(|| claims.person()).ok_or(Refusal::OtherSubject)??),
            // Some providers refuse their own access token there, and the ID token has said who it is.
            Err(failure) => match claims.person() {
                Ok(person) => {
                    let why = format!("the tokens have no {}, and for user info {failure}", self.config.groups_claim);
                    Ok(Person { groups_unknown: person.groups_unknown.or(Some(why)), ..person })
                }
                Err(nameless) => Err(Refusal::Uninformed(nameless, failure.into())),
            },
        }
    }

    fn http(&self) -> Result<reqwest::Client, http::Unreachable> {
        http::client(&self.config.authorities)
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Client {
        let secret = self.config.client_secret.as_ref().map(|secret| ClientSecret::new(secret.reveal().into()));
        CoreClient::from_provider_metadata(metadata, ClientId::new(self.config.client_id.clone()), secret)
            .set_redirect_uri(self.redirect_uri.clone())
    }

    /// Trades the code for tokens. A provider lists the ways to send the secret, but not which this client is held to.
    async fn redeem(
        &self,
        code: &str,
        attempt: &Attempt,
        metadata: &CoreProviderMetadata,
    ) -> Result<CoreTokenResponse, Refusal> {
        let listed = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = listed.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let (sender, mut refusal) = (Sender(self.http()?), Refusal::NoToken);
        for way in takes_basic.then_some(AuthType::BasicAuth).into_iter().chain([AuthType::RequestBody]) {
            let client = self.client(metadata.clone()).set_auth_type(way);
            let request = client.exchange_code(AuthorizationCode::new(code.into())).map_err(|_| Refusal::NoToken)?;
            let said = match request
                .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
                .request_async(&sender)
                .await
            {
                Ok(tokens) => return Ok(tokens),
                Err(RequestTokenError::ServerResponse(reply)) => reply.error().to_string(),
                Err(RequestTokenError::Request(unreachable)) => return Err(unreachable.into()),
                Err(_) => return Err(Refusal::NoToken),
            };
            let is_about_the_secret = ["invalid_client", "unauthorized_client", "invalid_request"].contains(&&*said);
            refusal = Refusal::Declined(said);
            if !is_about_the_secret {
                break;
            }
        }
        Err(refusal)
    }

    /// The ID token's claims. The keys are fetched each time, so that a rotation is never missed.
    async fn verified(
        &self,
        tokens: &CoreTokenResponse,
        attempt: &Attempt,
        metadata: &CoreProviderMetadata,
    ) -> Result<Value, Refusal> {
        let token = tokens.id_token().ok_or(Refusal::NoToken)?;
        let keys = serde_json::from_value(json(self.http()?.get(metadata.jwks_uri().as_str())).await?)?;
        let client = self.client(metadata.clone().set_jwks(keys));
        let verifier = client
            .id_token_verifier()
            .set_other_audience_verifier_fn(|_| true)
            .set_time_fn(|| (SystemTime::now() - LEEWAY).into());
        match token.claims(&verifier, &Nonce::new(attempt.nonce.clone()))?.authorized_party() {
            Some(party) if **party != self.config.client_id => Err(Refusal::OtherParty),
            _ => Ok(payload(&token.to_string())),
        }
    }

    /// Not by the library's own discovery, which fails an issuer that was typed with or without its last slash.
    async fn metadata(&self) -> Result<CoreProviderMetadata, Refusal> {
        let kept = || self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, metadata)) = kept().clone().filter(|(at, _)| at.elapsed() < DISCOVERY_KEPT) {
            return Ok(metadata);
        }
        let issuer = self.config.issuer.trim_end_matches('/');
        let found = json(self.http()?.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        let metadata: CoreProviderMetadata = serde_json::from_value(found)?;
        if metadata.issuer().trim_end_matches('/') != issuer {
            return Err(Refusal::OtherIssuer { said: metadata.issuer().to_string(), expected: issuer.into() });
        }
        *kept() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }
}

/// Sends the library's requests as the bridge sends all its own.
struct Sender(reqwest::Client);

impl<'a> AsyncHttpClient<'a> for Sender {
    type Error = http::Unreachable;
    type Future = BoxFuture<'a, Result<HttpResponse, Self::Error>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let reply = http::send(reqwest::RequestBuilder::from_parts(self.0.clone(), request.try_into()?)).await?;
            let mut response = HttpResponse::new(reply.json.unwrap_or_default().to_string().into_bytes());
            *response.status_mut() = reply.status;
            Ok(response)
        })
    }
}

async fn json(request: reqwest::RequestBuilder) -> Result<Value, Refusal> {
    let http::Reply { status, json } = http::send(request).await?;
    match json.filter(Value::is_object) {
        Some(body) if status.is_success() => Ok(body),
        body => {
            let code = body.as_ref().and_then(|body| body["error"].as_str());
            Err(Refusal::Answered(status, code.unwrap_or("without JSON").into()))
        }
    }
}
