//! What the bridge signs in to a broker with. Tickets, keys and tokens are fetched here, and replaced before they end.

mod aws;
mod azure;
mod cloud;
mod google;
mod kerberos;
pub mod oauth;

use std::{collections::BTreeMap, fmt::Display, sync::Arc, time::Duration};

use kwire_shared::client::{
    Cause,
    sasl::{Credentials, Mechanism, Secret, Steps},
};
use serde_json::json;
use tokio::{sync::Mutex, time::Instant};

use self::{aws::Iam, kerberos::Tickets};
use super::{Failure, Route, Step};
use crate::config::{ClusterConfig, Login, Sasl, TokenRequest, TokenSource, jwt_start};

/// One for each cluster whose credentials the bridge holds.
pub enum Signer {
    Password(Credentials),
    Kerberos(Arc<Tickets>),
    AwsIam(Iam),
    AwsBearer(Iam),
    Bearer { source: TokenSource, extensions: BTreeMap<String, String>, kept: Kept<Token> },
}

/// One sign-in that is ready to be sent.
pub struct Attempt {
    pub steps: Steps,
    pub who: String,
    /// What to do if the broker rejects it, where more is known than that.
    pub advice: Option<String>,
}

#[derive(Clone)]
pub struct Token {
    pub text: Secret,
    who: String,
    lifetime: Duration,
}

/// Something that expires, and when to get another. The lock lets one request serve all who wait.
pub struct Kept<T>(Mutex<Option<(T, Instant)>>);

pub trait Expiring: Clone {
    /// From now, as it has just been fetched.
    fn lifetime(&self) -> Duration;
}

impl Signer {
    /// `None` if nobody signs in, or each person does.
    pub fn new(config: &ClusterConfig, login: Option<Login>) -> Option<Self> {
        let authorities = config.tls.as_ref().map_or(&[][..], |tls| &tls.authorities);
        let (mut source, extensions) = match (login, &config.sasl) {
            (Some(Login::Kerberos(kerberos)), _) => return Some(Self::Kerberos(Tickets::kept_fresh(kerberos))),
            (Some(Login::AwsIam(aws)), _) => return Some(Self::AwsIam(Iam::new(aws))),
            (Some(Login::AwsBearer(aws)), _) => return Some(Self::AwsBearer(Iam::new(aws))),
            (Some(Login::Bearer { source, extensions }), _) => (source, extensions),
            (None, Some(Sasl::Password(credentials))) => return Some(Self::Password(credentials.clone())),
            (None, Some(Sasl::OAuth(oauth))) => {
                (TokenSource::Endpoint(Box::new(TokenRequest::of(oauth, &[]))), oauth.extensions.clone())
            }
            (None, None | Some(Sasl::Personal(_))) => return None,
        };
        match &mut source {
            TokenSource::Endpoint(request) => request.authorities = authorities.into(),
            TokenSource::Azure { scope: scope @ None } => *scope = config.bootstrap.first().map(azure::scope_of),
            _ => {}
        }
        Some(Self::Bearer { source, extensions, kept: Kept::default() })
    }

    pub async fn prepare(&self, route: &Route) -> Result<Attempt, Failure> {
        let bearer = |token: Token, extensions: &BTreeMap<String, String>| {
            Credentials::new(Mechanism::OAuthBearer, token.who, token.text).with_extensions(extensions.clone())
        };
        let (credentials, advice) = match self {
            Self::Kerberos(tickets) => return tickets.attempt(route).await,
            Self::AwsIam(iam) => return iam.attempt(route.name.name()).await,
            Self::Password(credentials) => (credentials.clone(), None),
            Self::AwsBearer(iam) => {
                let (token, advice) = iam.token(route.name.name()).await?;
                (bearer(token, &BTreeMap::new()), Some(advice))
            }
            Self::Bearer { source, extensions, kept } => {
                let token = kept.get(fetch(source)).await?;
                let advice = untimely(token.text.reveal()).or_else(|| advice_for(source).map(str::to_owned));
                (bearer(token, extensions), advice)
            }
        };
        let steps =
            Steps::of(&credentials).map_err(|problem| Failure::new(Step::Sasl, Cause::Authentication, problem))?;
        Ok(Attempt { steps, who: credentials.user().into(), advice })
    }

    /// Drops what a broker has rejected, so that the next attempt starts afresh.
    pub async fn forget(&self) {
        match self {
            Self::Password(_) => {}
            Self::Kerberos(tickets) => tickets.forget().await,
            Self::AwsIam(iam) | Self::AwsBearer(iam) => iam.forget().await,
            Self::Bearer { kept, .. } => kept.forget().await,
        }
    }
}

async fn fetch(source: &TokenSource) -> Result<Token, Failure> {
    // What costs nothing to get is got for each connection.
    let at_hand = |text: Secret| Token { who: oauth::subject(text.reveal()), text, lifetime: Duration::ZERO };
    match source {
        TokenSource::Endpoint(request) => oauth::fetch(request).await,
        TokenSource::Google { principal } => google::token(principal.as_deref()).await,
        TokenSource::Azure { scope } => azure::token(scope.as_deref().unwrap_or_default()).await,
        TokenSource::Given(given) => {
            given.read().map(at_hand).map_err(|problem| refused(problem, "Check whatever writes the token there."))
        }
        TokenSource::Unsigned { claims, seconds } => {
            let mut claims = json!(claims);
            (claims["iat"], claims["exp"]) = (now_seconds().into(), (now_seconds() + seconds).into());
            Ok(at_hand(Secret::new(jwt_start(json!({ "alg": "none" }), claims) + ".")))
        }
    }
}

/// What a JWT's own times say is wrong with it.
fn untimely(token: &str) -> Option<String> {
    const TOLERANCE_SECONDS: i64 = 30;
    let claims = oauth::claims(token)?;
    let from_now = |claim: &str| Some((claims[claim].as_f64()? as i64).saturating_sub(now_seconds()));
    let span = |seconds: i64| kwire_shared::units::duration(seconds.saturating_abs().saturating_mul(1000));
    if let Some(past) = from_now("exp").filter(|&seconds| seconds < 0) {
        return Some(format!(
            "The token expired {} ago. Renew it, or check the clocks here and at its issuer.",
            span(past)
        ));
    }
    let ahead = from_now("iat").filter(|&seconds| seconds > TOLERANCE_SECONDS)?;
    Some(format!("The token is dated {} ahead. Check the clocks here and at its issuer.", span(ahead)))
}

fn advice_for(source: &TokenSource) -> Option<&'static str> {
    match source {
        TokenSource::Google { .. } => Some("Give this principal the role roles/managedkafka.client on the project."),
        TokenSource::Azure { .. } => Some("Give this identity an Azure Event Hubs Data role on the namespace."),
        _ => None,
    }
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Expiring> Kept<T> {
    /// The one in use, or a new one once half of its life has gone.
    pub async fn get(&self, fetch: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        const LONGEST: Duration = Duration::from_secs(86_400);
        let mut kept = self.0.lock().await;
        if let Some((value, _)) = kept.as_ref().filter(|(_, renewal)| Instant::now() < *renewal) {
            return Ok(value.clone());
        }
        let value = Box::pin(fetch).await?;
        *kept = Some((value.clone(), Instant::now() + value.lifetime().min(LONGEST) / 2));
        Ok(value)
    }

    pub async fn forget(&self) {
        self.0.lock().await.take();
    }
}

impl Expiring for Token {
    fn lifetime(&self) -> Duration {
        self.lifetime
    }
}

fn now_seconds() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}

/// Zero for a time that has passed.
fn until(unix_seconds: i64) -> Duration {
    Duration::from_secs(unix_seconds.saturating_sub(now_seconds()).max(0) as u64)
}

/// Credentials that could not be had, and would not be by trying again.
fn refused(message: impl Display, fix: impl Into<String>) -> Failure {
    Failure::new(Step::Sasl, Cause::Authentication, message).fix(fix)
}
