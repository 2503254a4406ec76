//! Tokens for OAUTHBEARER and for a schema registry, by the client credentials grant (RFC 6749, section 4.4).

use std::time::Duration;

use kwire_shared::client::{
    Cause,
    sasl::{Credentials, Mechanism, Secret},
};
use rustls::pki_types::CertificateDer;
use tokio::{sync::Mutex, time::Instant};

use super::{Failure, Step};
use crate::{
    config::{OAuth, Tls},
    http,
};

/// The token in use, and when to get another. The lock lets one request serve all who wait.
#[derive(Default)]
pub struct Tokens(Mutex<Option<(Secret, Instant)>>);

impl Tokens {
    pub async fn credentials(&self, oauth: &OAuth, tls: Option<&Tls>) -> Result<Credentials, Failure> {
        let token = self.token(oauth, tls.map_or(&[], |tls| &tls.authorities)).await?;
        Ok(Credentials::new(Mechanism::OAuthBearer, &oauth.client_id, token).with_extensions(oauth.extensions.clone()))
    }

    pub async fn token(&self, oauth: &OAuth, authorities: &[CertificateDer<'static>]) -> Result<Secret, Failure> {
        let mut held = self.0.lock().await;
        Ok(match &*held {
            Some((token, renewal)) if Instant::now() < *renewal => token.clone(),
            _ => {
                let (token, lifetime) = fetch(oauth, authorities).await?;
                *held = Some((token.clone(), Instant::now() + lifetime / 2));
                token
            }
        })
    }

    pub async fn forget(&self) {
        self.0.lock().await.take();
    }
}

async fn fetch(oauth: &OAuth, authorities: &[CertificateDer<'static>]) -> Result<(Secret, Duration), Failure> {
    let unreachable = |error| {
        Failure::new(Step::Sasl, Cause::Network, format!("the token endpoint cannot be reached: {error}"))
            .fix("Check its URL.")
    };
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend(oauth.scope.as_deref().map(|scope| ("scope", scope)));
    let request = http::client(authorities)
        .map_err(unreachable)?
        .post(&oauth.token_url)
        .header("authorization", http::basic(&oauth.client_id, &oauth.client_secret).reveal())
        .header("accept", "application/json")
        .form(&form);
    let http::Reply { status, json } = http::send(request).await.map_err(unreachable)?;
    let body = json.unwrap_or_default();
    match body["access_token"].as_str().filter(|_| status.is_success()) {
        Some(token) => {
            Ok((Secret::new(token), Duration::from_secs(body["expires_in"].as_u64().unwrap_or(0).min(86_400))))
        }
        None => {
            // Only a code of the standard's kind is repeated: free text might echo what was sent.
            let code = body["error"].as_str().filter(|code| code.starts_with("invalid_") || code.starts_with("un"));
            let message = format!("the token endpoint gave no token: {} {:.40}", status, code.unwrap_or(""));
            let cause = if status.is_server_error() { Cause::Network } else { Cause::Authentication };
            Err(Failure::new(Step::Sasl, cause, message.trim_end())
                .fix("Check the client id, its secret and the scope."))
        }
    }
}
