//! OpenID Connect's code flow, with PKCE.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{
    DecodingKey, Validation,
    jwk::{AlgorithmParameters, Jwk},
};
use kwire_shared::{client::sasl::Secret, text::path_segment};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{config::Oidc, http, native::unix_ms};

pub const ATTEMPT_MS: i64 = 10 * 60_000;
const DISCOVERY_KEPT: Duration = Duration::from_secs(300);

/// What the browser keeps, sealed, while it is at the provider.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    expires_ms: i64,
    pub to: String,
}

pub struct Provider {
    config: Oidc,
    redirect_uri: String,

    discovered: Mutex<Option<(Instant, Endpoints)>>,
}

#[derive(Clone, Deserialize)]
struct Endpoints {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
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
    #[error("the provider gave no ID token")]
    NoToken,
    #[error("the provider does not publish the key of its ID token")]
    NoKey,
    #[error("the ID token is not valid: {0}")]
    InvalidToken(#[from] jsonwebtoken::errors::Error),
    #[error("the ID token is for another sign-in")]
    OtherSignIn,
    #[error("the provider's user info is about somebody else")]
    OtherSubject,
    #[error("the provider has not verified this email address")]
    Unverified,
    #[error("the provider gave no claim {0}: check scope and user_claim")]
    NoClaim(String),
    #[error(transparent)]
    NoRandomness(#[from] super::NoRandomness),
}

impl Provider {
    pub fn new(config: Oidc, redirect_uri: String) -> Self {
        Self { config, redirect_uri, discovered: Mutex::default() }
    }

    /// Gives the URL to send the browser to.
    pub async fn begin(&self, to: String) -> Result<(String, Attempt), Refusal> {
        let attempt = Attempt {
            state: super::random()?,
            nonce: super::random()?,
            verifier: super::random()?,
            expires_ms: unix_ms() + ATTEMPT_MS,
            to,
        };
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&attempt.verifier));
        let pairs = [
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", &self.config.scope),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        let endpoint = self.endpoints().await?.authorization_endpoint;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        Ok((format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }), attempt))
    }

    /// Gives the user's name and groups.
    pub async fn finish(&self, attempt: &Attempt, code: &str) -> Result<(String, Vec<String>), Refusal> {
        if attempt.expires_ms < unix_ms() {
            return Err(Refusal::TooLate);
        }
        let Oidc { client_id, user_claim, groups_claim, .. } = &self.config;
        let endpoints = self.endpoints().await?;
        let tokens = self.redeem(code, attempt, &endpoints).await?;
        let mut claims = self.verified(tokens["id_token"].as_str().ok_or(Refusal::NoToken)?, &endpoints).await?;
        if claims["nonce"] != attempt.nonce || claims.get("azp").is_some_and(|party| party != client_id) {
            return Err(Refusal::OtherSignIn);
        }
        if (claim(&claims, user_claim).is_null() || claim(&claims, groups_claim).is_null())
            && let (Some(url), Some(token)) = (&endpoints.userinfo_endpoint, tokens["access_token"].as_str())
        {
            fill_in(&mut claims, &json(self.client()?.get(url).bearer_auth(token)).await?)?;
        }
        if user_claim == "email" && (claims["email_verified"] == false || claims["email_verified"] == "false") {
            return Err(Refusal::Unverified);
        }
        let user = claim(&claims, user_claim).as_str().filter(|user| !user.is_empty());
        let user = user.ok_or_else(|| Refusal::NoClaim(user_claim.clone()))?;
        let groups = claim(&claims, groups_claim);
        let groups =
            groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice).iter().filter_map(Value::as_str);
        Ok((user.into(), groups.map(String::from).collect()))
    }

    fn client(&self) -> Result<reqwest::Client, http::Unreachable> {
        http::client(&self.config.authorities)
    }

    /// Trades the code for tokens.
    async fn redeem(&self, code: &str, attempt: &Attempt, endpoints: &Endpoints) -> Result<Value, Refusal> {
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        let mut request = self.client()?.post(&endpoints.token_endpoint);
        match &self.config.client_secret {
            Some(secret) => {
                // Both are escaped first (RFC 6749, section 2.3.1).
                let basic =
                    http::basic(&path_segment(&self.config.client_id), &Secret::new(path_segment(secret.reveal())));
                request = request.header("authorization", basic.reveal());
            }
            None => form.push(("client_id", &self.config.client_id)),
        }
        json(request.form(&form)).await
    }

    /// The keys are fetched each time, so that a rotation is never missed.
    async fn verified(&self, token: &str, endpoints: &Endpoints) -> Result<Value, Refusal> {
        let header = jsonwebtoken::decode_header(token)?;
        let keys = json(self.client()?.get(&endpoints.jwks_uri)).await?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&endpoints.issuer]);
        validation.set_audience(&[&self.config.client_id]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        let keys = keys["keys"].as_array().into_iter().flatten().filter_map(|key| Jwk::deserialize(key).ok());
        // A published key that is symmetric would let anybody sign.
        let fitting = keys.filter(|key| {
            !matches!(key.algorithm, AlgorithmParameters::OctetKey(_))
                && (header.kid.is_none() || key.common.key_id == header.kid)
        });
        let tried = fitting
            .map(|key| jsonwebtoken::decode::<Value>(token, &DecodingKey::from_jwk(&key)?, &validation))
            .reduce(Result::or);
        Ok(tried.ok_or(Refusal::NoKey)??.claims)
    }

    async fn endpoints(&self) -> Result<Endpoints, Refusal> {
        let kept = || self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, endpoints)) = kept().clone().filter(|(at, _)| at.elapsed() < DISCOVERY_KEPT) {
            return Ok(endpoints);
        }
        let issuer = self.config.issuer.trim_end_matches('/');
        let found = json(self.client()?.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        let endpoints = Endpoints::deserialize(found)?;
        if endpoints.issuer.trim_end_matches('/') != issuer {
            return Err(Refusal::OtherIssuer { said: endpoints.issuer, expected: issuer.into() });
        }
        *kept() = Some((Instant::now(), endpoints.clone()));
        Ok(endpoints)
    }
}

/// By its whole name, or else by a path with dots, as in `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, part| &value[part]))
}

/// Adds what the user info has and the token lacks.
fn fill_in(claims: &mut Value, user_info: &Value) -> Result<(), Refusal> {
    if user_info["sub"] != claims["sub"] {
        return Err(Refusal::OtherSubject);
    }
    for (name, value) in user_info.as_object().into_iter().flatten() {
        if claims[name].is_null() {
            claims[name] = value.clone();
        }
    }
    Ok(())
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
