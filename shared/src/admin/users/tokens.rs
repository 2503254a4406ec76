//! Delegation tokens (KIP-48).

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    admin::{
        Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{
        Client, Error, Route,
        dynamic::{Fields, Use},
        sasl::Secret,
    },
    schema::OPEN,
    units::{duration, instant},
};

pub(super) const DESCRIBE: Use = Use::read("DescribeDelegationToken", "Describe on the token");
pub(super) const CREATE: Use = Use::change("CreateDelegationToken", "CreateTokens on the owner")
    .extras(&["ownerPrincipalType", "ownerPrincipalName"]);
pub(super) const RENEW: Use = Use::change("RenewDelegationToken", "to be its owner or a renewer");
pub(super) const EXPIRE: Use = Use::change("ExpireDelegationToken", "to be its owner or a renewer");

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
    let reply = client.one(DESCRIBE, Route::Any, json!({"owners": null})).await?;
    let principal = |it: &Value| format!("{}:{}", it.text("principalType"), it.text("principalName"));
    let token = |it: &Value| Token {
        id: it.text("tokenId"),
        owner: principal(it),
        renewers: it.list("renewers").iter().map(principal).collect(),
        issued_ms: it.int("issueTimestamp"),
        expires_ms: it.int("expiryTimestamp"),
        latest_ms: it.int("maxTimestamp"),
        hmac: Secret::new(BASE64_STANDARD.encode(hex::decode(it.text("hmac")).unwrap_or_default())),
    };
    let mut tokens = Vec::from_iter(reply.list("tokens").iter().map(token));
    tokens.sort_by_key(|token| token.issued_ms);
    Ok(tokens)
}

fn command(verb: &str) -> Command {
    Command::new("kafka-delegation-tokens").word("--command-config \"$CLIENT_PROPERTIES\"").flag(verb)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreateToken {
    owner: Option<String>,
    renewers: Vec<String>,
    lifetime_ms: Option<i64>,
    known: Vec<String>,
}

impl CreateToken {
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
        let name = |principal: &String| principal.strip_prefix("User:").map(String::from);
        let renewers =
            Vec::from_iter(self.renewers.iter().map(|it| json!({"principalType": "User", "principalName": name(it)})));
        let owner = self.owner.as_ref().and_then(name);
        let body = json!({"ownerPrincipalType": owner.as_ref().map(|_| "User"), "ownerPrincipalName": owner, "renewers": renewers, "maxLifetimeMs": self.lifetime_ms.unwrap_or(-1)});
        vec![client.one(CREATE.versions(if owner.is_some() { 3 } else { 0 }, OPEN), Route::Any, body).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![tokens(client).await?.iter().any(|token| !self.known.contains(&token.id))])
    }

    fn is_provable(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeToken {
    id: String,
    is_renewal: bool,
    expires_ms: i64,
    #[serde(skip)]
    hmac: Option<Secret>,
}

impl ChangeToken {
    /// For the brokers' usual period.
    pub fn renew(id: impl Into<String>) -> Self {
        Self { is_renewal: true, ..Self::expire(id) }
    }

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
        let hmac =
            hex::encode(self.hmac.as_ref().and_then(|it| BASE64_STANDARD.decode(it.reveal()).ok()).unwrap_or_default());
        let (api, period) = if self.is_renewal { (RENEW, "renewPeriodMs") } else { (EXPIRE, "expiryTimePeriodMs") };
        vec![client.one(api, Route::Any, json!({"hmac": hmac, period: -1})).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![
            self.find(client)
                .await?
                .map_or(!self.is_renewal, |token| self.is_renewal && token.expires_ms > self.expires_ms),
        ])
    }
}
