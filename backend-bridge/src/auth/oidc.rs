//! OpenID Connect's code flow, with PKCE. Its requests block.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{
    DecodingKey, Validation,
    jwk::{AlgorithmParameters, Jwk},
};
use kwire_shared::client::sasl::Secret;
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
    agent: ureq::Agent,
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

impl Provider {
    pub fn new(config: Oidc, redirect_uri: String) -> Self {
        Self { agent: http::agent(config.authorities.clone()), config, redirect_uri, discovered: Mutex::default() }
    }

    /// Gives the URL to send the browser to.
    pub fn begin(&self, to: String) -> Result<(String, Attempt), String> {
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
        let (endpoint, query) = (
            self.endpoints()?.authorization_endpoint,
            form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish(),
        );
        Ok((format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }), attempt))
    }

    /// Gives the user's name and groups.
    pub fn finish(&self, attempt: &Attempt, code: &str) -> Result<(String, Vec<String>), String> {
        if attempt.expires_ms < unix_ms() {
            return Err("it took over ten minutes".into());
        }
        let (endpoints, Oidc { client_id, client_secret, user_claim, groups_claim, .. }) =
            (self.endpoints()?, &self.config);
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        let (mut request, encoded) = (self.agent.post(&endpoints.token_endpoint), kwire_shared::text::path_segment);
        match client_secret {
            Some(secret) => {
                request = request.header(
                    "authorization",
                    http::basic(&encoded(client_id), &Secret::new(encoded(secret.reveal()))).reveal(),
                )
            }
            None => form.push(("client_id", client_id)),
        }
        let tokens = json(request.send_form(form))?;
        let mut claims =
            self.verified(tokens["id_token"].as_str().ok_or("the provider gave no ID token")?, &endpoints)?;
        if claims["nonce"] != attempt.nonce || claims.get("azp").is_some_and(|party| party != client_id) {
            return Err("the ID token is for another sign-in".into());
        }
        if let (Some(url), Some(token), true) = (
            &endpoints.userinfo_endpoint,
            tokens["access_token"].as_str(),
            claim(&claims, user_claim).is_null() || claim(&claims, groups_claim).is_null(),
        ) {
            let more = json(self.agent.get(url).header("authorization", format!("Bearer {token}")).call())?;
            if more["sub"] != claims["sub"] {
                return Err("the provider's user info is about somebody else".into());
            }
            more.as_object().into_iter().flatten().for_each(|(name, value)| {
                if claims[name].is_null() {
                    claims[name] = value.clone()
                }
            });
        }
        if user_claim == "email" && (claims["email_verified"] == false || claims["email_verified"] == "false") {
            return Err("the provider has not verified this email address".into());
        }
        let user = claim(&claims, user_claim)
            .as_str()
            .filter(|user| !user.is_empty())
            .ok_or(format!("the provider gave no claim {user_claim}: check scope and user_claim"))?;
        let groups = claim(&claims, groups_claim);
        let groups =
            groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice).iter().filter_map(Value::as_str);
        Ok((user.into(), groups.map(String::from).collect()))
    }

    /// The keys are fetched each time, so that a rotation is never missed.
    fn verified(&self, token: &str, endpoints: &Endpoints) -> Result<Value, String> {
        let refused = |error| format!("the ID token is not valid: {error}");
        let (header, keys) =
            (jsonwebtoken::decode_header(token).map_err(refused)?, json(self.agent.get(&endpoints.jwks_uri).call())?);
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
        Ok(tried.ok_or("the provider does not publish the key of its ID token")?.map_err(refused)?.claims)
    }

    fn endpoints(&self) -> Result<Endpoints, String> {
        let kept = || self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, endpoints)) = kept().clone().filter(|(at, _)| at.elapsed() < DISCOVERY_KEPT) {
            return Ok(endpoints);
        }
        let issuer = self.config.issuer.trim_end_matches('/');
        let found = json(self.agent.get(format!("{issuer}/.well-known/openid-configuration")).call())?;
        let endpoints = Endpoints::deserialize(found)
            .map_err(|error| format!("the provider's configuration cannot be read: {error}"))?;
        if endpoints.issuer.trim_end_matches('/') != issuer {
            return Err(format!("the provider calls itself {}, and not {issuer}", endpoints.issuer));
        }
        *kept() = Some((Instant::now(), endpoints.clone()));
        Ok(endpoints)
    }
}

/// By its whole name, or else by a path with dots, as in `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, part| &value[part]))
}

fn json(reply: Result<hyper::Response<ureq::Body>, ureq::Error>) -> Result<Value, String> {
    let mut reply = reply.map_err(|error| format!("the provider cannot be reached: {error}"))?;
    let body = reply.body_mut().read_to_vec().ok().and_then(|body| serde_json::from_slice::<Value>(&body).ok());
    match body.filter(Value::is_object) {
        Some(body) if reply.status().is_success() => Ok(body),
        body => Err(format!(
            "the provider answered {} {:.100}",
            reply.status(),
            body.as_ref().and_then(|it| it["error"].as_str()).unwrap_or("without JSON")
        )),
    }
}
