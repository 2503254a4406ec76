//! Tokens for OAUTHBEARER, by the client credentials grant (RFC 6749, section 4.4).

use std::time::Duration;

use kwire_shared::client::{
    Cause,
    sasl::{Credentials, Mechanism, Secret},
};
use serde_json::Value;
use tokio::{sync::Mutex, task::spawn_blocking, time::Instant};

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
        let mut held = self.0.lock().await;
        let token = match &*held {
            Some((token, renewal)) if Instant::now() < *renewal => token.clone(),
            _ => {
                let (oauth, tls) = (oauth.clone(), tls.cloned());
                let fetched = spawn_blocking(move || fetch(&oauth, tls)).await;
                let (token, lifetime) = fetched.map_err(|error| Failure::new(Step::Sasl, Cause::Network, error))??;
                *held = Some((token.clone(), Instant::now() + lifetime / 2));
                token
            }
        };
        Ok(Credentials::new(Mechanism::OAuthBearer, &oauth.client_id, token).with_extensions(oauth.extensions.clone()))
    }

    pub async fn forget(&self) {
        self.0.lock().await.take();
    }
}

fn fetch(oauth: &OAuth, tls: Option<Tls>) -> Result<(Secret, Duration), Failure> {
    let agent = http::agent(tls.map(|tls| tls.authorities).unwrap_or_default());
    let basic = http::basic(&oauth.client_id, &oauth.client_secret);
    let form =
        [("grant_type", "client_credentials")].into_iter().chain(oauth.scope.as_deref().map(|scope| ("scope", scope)));
    let request = agent.post(&oauth.token_url).header("authorization", basic.reveal());
    let mut reply = request.header("accept", "application/json").send_form(form).map_err(|error| {
        Failure::new(Step::Sasl, Cause::Network, format!("the token endpoint cannot be reached: {error}"))
            .fix("Check its URL.")
    })?;
    let body: Value =
        reply.body_mut().read_to_vec().ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    match body["access_token"].as_str().filter(|_| reply.status().is_success()) {
        Some(token) => {
            Ok((Secret::new(token), Duration::from_secs(body["expires_in"].as_u64().unwrap_or(0).min(86_400))))
        }
        None => {
            // Only a code of the standard's kind is repeated: free text might echo what was sent.
            let code = body["error"].as_str().filter(|code| code.starts_with("invalid_") || code.starts_with("un"));
            let message = format!("the token endpoint gave no token: {} {:.40}", reply.status(), code.unwrap_or(""));
            let cause = if reply.status().is_server_error() { Cause::Network } else { Cause::Authentication };
            Err(Failure::new(Step::Sasl, cause, message.trim_end())
                .fix("Check the client id, its secret and the scope."))
        }
    }
}
