//! The bridge's way into one service beside Kafka: a schema registry, or a Connect cluster.

use std::time::Duration;

use kwire_shared::{
    client::{HttpReply, NOT_IN_REGISTRY},
    effect::registry::Method,
};
use reqwest::StatusCode;
use serde_json::Value;

use super::login::{Kept, Token, oauth};
use crate::{
    config::{Registry, RegistryAccess, TokenRequest},
    http::{self, Reply, Unreachable},
};

/// How a kind of service is spoken to.
pub struct Manner {
    pub content_type: &'static str,
    pub patience: Duration,
    pub max_bytes: usize,
    /// Whether no later request may use the same connection.
    pub hangs_up: bool,
}

pub struct ServiceLink {
    registry: Registry,
    pub access: RegistryAccess,
    /// With a certificate of its own, it shares no connections.
    own_client: Option<reqwest::Client>,
    token: Kept<Token>,
}

impl ServiceLink {
    pub fn new(registry: Registry, access: RegistryAccess) -> Result<Self, Unreachable> {
        let own_client = access.tls.as_ref().map(|tls| http::client_with(&tls.client)).transpose()?;
        Ok(Self { registry, access, own_client, token: Kept::default() })
    }

    /// As [`Self::send_as`], to a schema registry.
    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, String> {
        let content_type = "application/vnd.schemaregistry.v1+json";
        let manner =
            Manner { content_type, patience: http::PATIENCE, max_bytes: http::MAX_BODY_BYTES, hangs_up: false };
        self.send_as(&manner, method, path, body).await
    }

    /// `path` has to come from a table of endpoints. An error follows the service's name.
    pub async fn send_as(
        &self,
        manner: &Manner,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply, String> {
        let failed = |error: Unreachable| match error.is_late {
            true => format!("did not answer within {} s", manner.patience.as_secs()),
            false => format!("cannot be reached: {error}"),
        };
        let client =
            self.own_client.clone().map_or_else(|| http::client(&self.registry.authorities), Ok).map_err(failed)?;
        let mut request =
            client.request(method.name().parse().unwrap_or_default(), format!("{}/{path}", self.registry.url));
        let headers = [
            ("authorization", self.authorization().await?),
            ("connection", manner.hangs_up.then(|| "close".into())),
            ("target-sr-cluster", self.access.logical_cluster.clone()),
            ("confluent-identity-pool-id", self.access.identity_pool_id.clone()),
        ];
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        if let Some(body) = body {
            request = request.header("content-type", manner.content_type).body(body.to_string());
        }
        let reply = http::send_within(request.timeout(manner.patience), manner.max_bytes).await.map_err(failed)?;
        if reply.status == StatusCode::UNAUTHORIZED {
            self.token.forget().await;
        }
        Ok(reply)
    }

    async fn authorization(&self) -> Result<Option<String>, String> {
        let Some(client) = &self.access.oauth else {
            return Ok(self.registry.authorization.as_ref().map(|it| it.reveal().to_owned()));
        };
        let token = self.token.get(oauth::fetch(&TokenRequest::of(client, &self.registry.authorities))).await;
        let token = token.map_err(|failure| format!("was not asked, since {}", failure.message))?;
        Ok(Some(format!("Bearer {}", token.text.reveal())))
    }
}

/// The registry's JSON, or else a sentence. No page of its own is ever passed on.
pub fn registry_answer(method: Method, Reply { status, json }: Reply) -> HttpReply {
    let code = json.as_ref().and_then(|it| it["error_code"].as_i64());
    let said = json.as_ref().and_then(|it| it["message"].as_str()).map_or(String::new(), |it| format!(": {it:.2000}"));
    let (own_status, why) = match (status, json) {
        (StatusCode::NO_CONTENT, _) => return HttpReply::new(200, None, "null".into()),
        (StatusCode::OK, Some(json)) => return HttpReply::new(200, None, json.to_string()),
        (StatusCode::NOT_FOUND, Some(_)) => return HttpReply::new(404, code, format!("{NOT_IN_REGISTRY}\n")),
        (StatusCode::OK, None) => {
            (StatusCode::BAD_GATEWAY, "did not answer with JSON of at most 10 MiB. Check its URL".into())
        }
        (StatusCode::NOT_FOUND, None) => (status, format!("answered {status}, and not in JSON. Check its URL")),
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            let own = if method == Method::Get { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN };
            (own, format!("answered {status}. Check the bridge's credentials for it"))
        }
        _ if status.is_client_error() && method != Method::Get => (status, format!("answered {status}{said}")),
        _ => (StatusCode::BAD_GATEWAY, format!("answered {status}{said}")),
    };
    HttpReply::new(own_status.as_u16(), code, format!("the schema registry {why}\n"))
}
