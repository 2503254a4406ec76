//! Tokens from an OAuth token endpoint (RFC 6749), for OAUTHBEARER and for a schema registry.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use kwire_shared::client::{Cause, sasl::Secret};
use serde_json::Value;

use super::{Token, now_seconds, refused};
use crate::{
    config::{ClientProof, Grant, TokenRequest},
    http,
    upstream::{Failure, Step},
};

/// For a token that does not say how long it lasts. One that a broker rejects is dropped sooner.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(120);

pub async fn fetch(request: &TokenRequest) -> Result<Token, Failure> {
    let unreachable = |error| {
        Failure::new(Step::Sasl, Cause::Network, format!("the token endpoint cannot be reached: {error}"))
            .fix("Check its URL, and HTTPS_PROXY if it is beyond a proxy.")
    };
    let client = match &request.tls {
        Some(tls) => http::client_with(&tls.client),
        None => http::client(&request.authorities),
    };
    let mut post = client.map_err(unreachable)?.post(&request.url).header("accept", "application/json");
    if let (Some(id), Some(ClientProof::Secret(secret))) = (&request.client_id, &request.proof) {
        post = post.header("authorization", http::basic(id, secret).reveal());
    }
    let form =
        form(request).map_err(|problem| refused(problem, "Check that file, and whatever keeps it up to date."))?;
    let http::Reply { status, json } = http::send(post.form(&form)).await.map_err(unreachable)?;
    let body = json.unwrap_or_default();
    let Some(token) = body["access_token"].as_str().filter(|_| status.is_success()) else {
        // Only a code of the standard's kind is repeated: free text might echo what was sent.
        let code = body["error"].as_str().filter(|code| code.starts_with("invalid_") || code.starts_with("un"));
        let message = format!("the token endpoint gave no token: {} {:.40}", status, code.unwrap_or(""));
        let cause = if status.is_server_error() { Cause::Network } else { Cause::Authentication };
        return Err(Failure::new(Step::Sasl, cause, message.trim_end()).fix(match request.proof {
            Some(ClientProof::Assertion(_)) => {
                "Check the client id, the assertion's key and claims, and this machine's clock."
            }
            _ => "Check the client id, its secret and the scope.",
        }));
    };
    // Entra's first version of the endpoint sends the number as text.
    let stated = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
    let claimed = || Some((claims(token)?["exp"].as_f64()? as i64).saturating_sub(now_seconds()).max(0) as u64);
    let lifetime = stated.or_else(claimed).map_or(ASSUMED_LIFETIME, Duration::from_secs);
    Ok(Token { text: Secret::new(token), who: request.client_id.clone().unwrap_or_else(|| subject(token)), lifetime })
}

/// Whom a token is for, as far as it says.
pub fn subject(token: &str) -> String {
    claims(token).and_then(|claims| Some(claims["sub"].as_str()?.into())).unwrap_or("the token's owner".into())
}

/// Those of a JWT, unverified.
pub fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

fn form(request: &TokenRequest) -> Result<Vec<(&'static str, String)>, Box<dyn std::error::Error>> {
    let (grant, mut form) = match &request.grant {
        Grant::ClientCredentials => ("client_credentials", Vec::new()),
        Grant::RefreshToken(token) => ("refresh_token", vec![("refresh_token", token.read()?.reveal().into())]),
        Grant::Password { user, password } => {
            ("password", vec![("username", user.clone()), ("password", password.reveal().into())])
        }
        Grant::JwtBearer(assertion) => {
            let assertion = assertion.text(now_seconds())?.reveal().into();
            ("urn:ietf:params:oauth:grant-type:jwt-bearer", vec![("assertion", assertion)])
        }
    };
    form.insert(0, ("grant_type", grant.into()));
    if let Some(ClientProof::Assertion(assertion)) = &request.proof {
        form.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into()));
        form.push(("client_assertion", assertion.text(now_seconds())?.reveal().into()));
    }
    if !matches!(request.proof, Some(ClientProof::Secret(_))) {
        form.extend(request.client_id.clone().map(|id| ("client_id", id)));
    }
    form.extend(request.parameters.clone());
    Ok(form)
}
