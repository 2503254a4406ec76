//! Delegation tokens (KIP-48).

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use kafka_protocol::messages::{
    CreateDelegationTokenRequest, DescribeDelegationTokenRequest, ExpireDelegationTokenRequest,
    RenewDelegationTokenRequest, create_delegation_token_request::CreatableRenewers,
    describe_delegation_token_response::DescribedDelegationToken,
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{Client, Error, Route, Sending, Use, sasl::Secret, text},
    schema::{ApiKey, OPEN},
    units::{duration, instant},
};

/// The version from which a token can be made for somebody else (KIP-373).
const WITH_OWNER: i16 = 3;
const OWN: &str = "to be its owner or a renewer";
pub(super) const DESCRIBE: Use<DescribeDelegationTokenRequest> = Use::new("Describe on the token");
pub(super) const CREATE: Use<CreateDelegationTokenRequest> = Use::new("CreateTokens on the owner");
pub(super) const RENEW: Use<RenewDelegationTokenRequest> = Use::new(OWN);
pub(super) const EXPIRE: Use<ExpireDelegationTokenRequest> = Use::new(OWN);

/// A delegation token.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub id: String,
    pub owner: String,
    pub renewers: Vec<String>,
    pub issued_ms: i64,
    pub expires_ms: i64,
    /// It cannot be renewed past this.
    pub latest_ms: i64,
    /// The password that goes with the id, in base64.
    pub hmac: Secret,
}

/// Those that the principal owns, may renew or may describe.
pub async fn tokens(client: &Client) -> Result<Vec<Token>, Error> {
    let request = |_| DescribeDelegationTokenRequest::default().with_owners(None);
    let described = client.one(DESCRIBE, Route::Any, request, |it| Error::check_code(it.error_code).and(Ok(it.tokens)));
    let token = |it: DescribedDelegationToken| Token {
        id: it.token_id.to_string(),
        owner: format!("{}:{}", it.principal_type, it.principal_name),
        renewers: it.renewers.iter().map(|it| format!("{}:{}", it.principal_type, it.principal_name)).collect(),
        issued_ms: it.issue_timestamp,
        expires_ms: it.expiry_timestamp,
        latest_ms: it.max_timestamp,
        hmac: Secret::new(BASE64_STANDARD.encode(it.hmac)),
    };
    let mut tokens = Vec::from_iter(described.await?.into_iter().map(token));
    tokens.sort_by_key(|token| token.issued_ms);
    Ok(tokens)
}

fn command(verb: &str) -> Command {
    Command::new("kafka-delegation-tokens").word("--command-config \"$CLIENT_PROPERTIES\"").flag(verb)
}

/// The change that creates a delegation token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreateToken {
    owner: Option<String>,
    renewers: Vec<String>,
    lifetime_ms: Option<i64>,
    known: Vec<String>,
}

impl CreateToken {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::CreateDelegationToken)
    }

    /// With no owner, it is for whoever asks. With no lifetime, it gets the brokers' longest.
    pub fn new(owner: Option<String>, renewers: Vec<String>, lifetime_ms: Option<i64>) -> Self {
        Self { owner, renewers, lifetime_ms, known: Vec::new() }
    }
}

impl Operation for CreateToken {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if let Some(odd) =
            self.owner.iter().chain(&self.renewers).find(|it| it.strip_prefix("User:").is_none_or(str::is_empty))
        {
            return invalid(format!("a token's principals are written as User:alice, and {odd:?} is not"));
        }
        if self.lifetime_ms.is_some_and(|ms| ms <= 0) {
            return invalid("a lifetime is above 0");
        }
        self.known = tokens(client).await?.into_iter().map(|token| token.id).collect();
        let mut command = command("create").option("max-life-time-period", self.lifetime_ms.unwrap_or(-1));
        command = self.owner.iter().fold(command, |command, owner| command.option("owner-principal", owner));
        command = self.renewers.iter().fold(command, |command, renewer| command.option("renewer-principal", renewer));
        let life = self.lifetime_ms.map_or("the longest time allowed".into(), duration);
        Ok(Draft {
            title: "Create a delegation token".into(),
            steps: vec![Step::new(
                self.owner.as_deref().unwrap_or("The principal of this connection"),
                "",
                format!("a new token, renewable for {life}"),
            )],
            warnings: vec!["Whoever has the token can act as its owner.".into()],
            command: command.to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let name = |principal: &String| text(principal.strip_prefix("User:").unwrap_or(principal));
        let renewer = |it| CreatableRenewers::default().with_principal_type(text("User")).with_principal_name(name(it));
        let request = |sending: Sending| {
            let request = CreateDelegationTokenRequest::default()
                .with_renewers(self.renewers.iter().map(renewer).collect())
                .with_max_lifetime_ms(self.lifetime_ms.unwrap_or(-1));
            match sending.version {
                ..WITH_OWNER => request,
                _ => request
                    .with_owner_principal_type(self.owner.as_ref().map(|_| text("User")))
                    .with_owner_principal_name(self.owner.as_ref().map(name)),
            }
        };
        let api = if self.owner.is_some() { CREATE.versions(WITH_OWNER, OPEN) } else { CREATE };
        vec![client.one(api, Route::Any, request, |reply| Error::check_code(reply.error_code)).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![tokens(client).await?.iter().any(|token| !self.known.contains(&token.id))])
    }

    fn is_provable(&self) -> bool {
        false
    }
}

/// The change that renews or expires a delegation token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeToken {
    id: String,
    is_renewal: bool,
    expires_ms: i64,
    #[serde(skip)]
    hmac: Option<Secret>,
}

impl ChangeToken {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::ExpireDelegationToken)
    }

    /// For the brokers' usual period.
    pub fn renew(id: impl Into<String>) -> Self {
        Self { is_renewal: true, ..Self::expire(id) }
    }

    /// At once.
    pub fn expire(id: impl Into<String>) -> Self {
        Self { id: id.into(), is_renewal: false, expires_ms: 0, hmac: None }
    }

    async fn find(&self, client: &Client) -> Result<Option<Token>, Error> {
        Ok(tokens(client).await?.into_iter().find(|token| token.id == self.id))
    }
}

impl Operation for ChangeToken {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let Some(token) = self.find(client).await? else { return Ok(Draft::nothing("there is no such token")) };
        if self.is_renewal && token.expires_ms >= token.latest_ms {
            return invalid("the token already lasts as long as it ever can");
        }
        (self.expires_ms, self.hmac) = (token.expires_ms, Some(token.hmac));
        let (verb, after, command) = match self.is_renewal {
            true => ("Renew", "expires later", command("renew").option("renew-time-period", -1)),
            false => ("Expire", "expired", command("expire").option("expiry-time-period", -1)),
        };
        Ok(Draft {
            title: format!("{verb} a token of {}", token.owner),
            steps: vec![Step::new(
                &self.id,
                format!("expires {}", instant(token.expires_ms).unwrap_or_default()),
                after,
            )],
            command: command.word("--hmac \"$HMAC\"").to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let hmac = self.hmac.as_ref().and_then(|it| BASE64_STANDARD.decode(it.reveal()).ok());
        let hmac = Bytes::from(hmac.unwrap_or_default());
        let renew = |_| RenewDelegationTokenRequest::default().with_hmac(hmac.clone()).with_renew_period_ms(-1);
        let expire = |_| ExpireDelegationTokenRequest::default().with_hmac(hmac.clone()).with_expiry_time_period_ms(-1);
        vec![match self.is_renewal {
            true => client.one(RENEW, Route::Any, renew, |reply| Error::check_code(reply.error_code)).await,
            false => client.one(EXPIRE, Route::Any, expire, |reply| Error::check_code(reply.error_code)).await,
        }]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![
            self.find(client)
                .await?
                .map_or(!self.is_renewal, |token| self.is_renewal && token.expires_ms > self.expires_ms),
        ])
    }
}
