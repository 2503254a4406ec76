//! A cluster that is reached through a bridge, as a page reaches it, so that its roles, masks and audit log apply.

mod transport;

use std::{fmt, rc::Rc, time::Duration};

use kwire_shared::{
    client::{Cause, Client, ERROR_CODE_HEADER, Error, HttpReply, sasl::Secret},
    text::path_segment,
    units::printable,
    watch::api::Greeting,
};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::{Serialize, de::DeserializeOwned};

use crate::http;

/// The watcher's samples of 100,000 partitions are well below this.
const MAX_REPLY_BYTES: usize = 256 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

/// A running bridge, and the token to show it.
#[derive(Clone)]
pub struct Bridge {
    /// It ends with a slash.
    url: Url,
    token: Option<Secret>,
    http: reqwest::Client,
}

/// One cluster of a bridge.
#[derive(Clone)]
pub struct Remote {
    pub bridge: Bridge,
    pub cluster: String,
}

impl Bridge {
    pub fn new(mut url: Url, token: Option<Secret>) -> Result<Self, Error> {
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Self { url, token, http: http::client(&[]).map_err(unreachable)? })
    }

    pub async fn greeting(&self) -> Result<Greeting, Error> {
        parsed(&self.send(self.request(Method::GET, "api/clusters")).await?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url)).timeout(PATIENCE);
        self.token.iter().fold(request, |request, token| request.bearer_auth(token.reveal()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        let (reply, body) = http::send_raw(request, MAX_REPLY_BYTES).await.map_err(unreachable)?;
        match reply.status() {
            status if status.is_success() => body.ok_or_else(|| unreachable("its reply is too long")),
            status => Err(self.refusal(status, &body.unwrap_or_default())),
        }
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Error {
        let why = match (status, &self.token) {
            (StatusCode::UNAUTHORIZED, None) => {
                "it has a sign-in: set KWIRE_TOKEN to a token from its page My access".into()
            }
            (StatusCode::UNAUTHORIZED, _) => {
                "it does not take KWIRE_TOKEN, which may have expired or been revoked".into()
            }
            _ if status.is_redirection() || body.starts_with(b"<") => format!("it answered {status}. Check the URL"),
            _ => printable(&format!("{:.500}", String::from_utf8_lossy(body).trim())),
        };
        if status.is_server_error() { unreachable(format!("{status}: {why}")) } else { Error::Refused(why) }
    }
}

impl Remote {
    /// It has to run in a `tokio::task::LocalSet`.
    pub fn client(&self, connect_names: Vec<String>) -> Client {
        Client::new(Rc::new(transport::Sockets::new(self.clone(), connect_names)))
    }

    /// Where people find one of the cluster's pages.
    pub fn page(&self, path: &str) -> String {
        format!("{}c/{}/{path}", self.bridge.url, path_segment(&self.cluster))
    }

    /// `route` is under the cluster's own routes.
    pub async fn bytes(&self, route: &str, query: &[(&str, String)]) -> Result<Vec<u8>, Error> {
        self.bridge.send(self.request(Method::GET, route).query(query)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, String)]) -> Result<T, Error> {
        parsed(&self.bytes(route, query).await?)
    }

    /// What the team shares is kept under the id of the Kafka cluster.
    pub async fn store(&self, method: Method, route: &str, id: &str, body: &impl Serialize) -> Result<(), Error> {
        let request = with_json(self.request(method, route).query(&[("id", id)]), body);
        self.bridge.send(request).await.map(drop)
    }

    /// Whatever the status, as a page gets it.
    async fn pass_on(&self, request: RequestBuilder) -> Result<HttpReply, Error> {
        let lost = |error| Error::Lost(format!("the connection to the bridge was lost: {error}"));
        let (reply, body) = http::send_raw(request, MAX_REPLY_BYTES).await.map_err(lost)?;
        let code = reply.headers().get(ERROR_CODE_HEADER).and_then(|code| code.to_str().ok()?.parse().ok());
        Ok(HttpReply::new(reply.status().as_u16(), code, String::from_utf8_lossy(&body.unwrap_or_default()).into()))
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.bridge.request(method, &format!("api/clusters/{}/{route}", path_segment(&self.cluster)))
    }
}

fn with_json(request: RequestBuilder, body: &impl Serialize) -> RequestBuilder {
    request.header("content-type", "application/json").body(serde_json::to_vec(body).unwrap_or_default())
}

fn parsed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body)
        .map_err(|_| Error::Invalid("what answers at that URL is not a kwire of this version".into()))
}

fn unreachable(why: impl fmt::Display) -> Error {
    Error::unreachable(Cause::Bridge, format!("the bridge cannot be reached: {why}"))
}
