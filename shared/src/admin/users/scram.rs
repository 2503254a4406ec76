use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Sha256, Sha512};

use crate::{
    admin::{
        Step,
        command::{Command, quoted},
        plan::{Draft, Operation, invalid},
    },
    client::{
        Client, Error, Route,
        dynamic::{Fields, Use},
        sasl::{Mechanism, Secret},
    },
};

pub(super) const DESCRIBE: Use = Use::read("DescribeUserScramCredentials", "Describe on the cluster");
pub(super) const ALTER: Use = Use::change("AlterUserScramCredentials", "Alter on the cluster").by(&[("results", "")]);

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub user: String,
    pub mechanism: Mechanism,
    pub iterations: i32,
}

pub async fn credentials(client: &Client) -> Result<Vec<Credential>, Error> {
    // Null means all users too, but a broker that refuses that request never answers it.
    let reply = client.one(DESCRIBE, Route::Any, json!({"users": []})).await?;
    let all = reply.list("results").iter().flat_map(|user| {
        user.list("credentialInfos").iter().map(|it| Credential {
            user: user.text("user"),
            mechanism: mechanism(it["mechanism"] == 2),
            iterations: it.id("iterations"),
        })
    });
    let mut all: Vec<_> = all.collect();
    all.sort_by(|a, b| (&a.user, a.mechanism.name()).cmp(&(&b.user, b.mechanism.name())));
    Ok(all)
}

fn mechanism(is_512: bool) -> Mechanism {
    if is_512 { Mechanism::ScramSha512 } else { Mechanism::ScramSha256 }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Slot {
    user: String,
    is_512: bool,
}

impl Slot {
    async fn iterations(&self, client: &Client) -> Result<Option<i32>, Error> {
        let mut all = credentials(client).await?.into_iter();
        Ok(all.find(|it| it.user == self.user && it.mechanism == mechanism(self.is_512)).map(|it| it.iterations))
    }

    fn step(&self, before: &str, after: &str) -> Vec<Step> {
        vec![Step::new(format!("{}, {}", self.user, mechanism(self.is_512).name()), before, after)]
    }

    fn command(&self) -> Command {
        Command::new("kafka-configs").flag("alter").option("entity-type", "users").option("entity-name", &self.user)
    }

    async fn alter(&self, client: &Client, list: &str, mut entry: Value) -> Vec<Result<(), Error>> {
        (entry["name"], entry["mechanism"]) = (self.user.as_str().into(), (1 + i8::from(self.is_512)).into());
        vec![client.one(ALTER, Route::Controller, json!({list: [entry]})).await.map(drop)]
    }
}

/// Creates or rotates a credential. The password is hashed where this runs, and is never sent or stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetPassword {
    slot: Slot,
    iterations: u32,
    #[serde(skip)]
    password: Option<Secret>,
    /// The salt and the salted password, in hex.
    #[serde(skip)]
    salted: Option<(String, Secret)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeletePassword {
    slot: Slot,
}

impl SetPassword {
    /// Any mechanism but SCRAM-SHA-256 is taken for SCRAM-SHA-512.
    pub fn new(user: impl Into<String>, mechanism: Mechanism, iterations: u32, password: Secret) -> Self {
        Self { slot: DeletePassword::new(user, mechanism).slot, iterations, password: Some(password), salted: None }
    }
}

impl DeletePassword {
    pub fn new(user: impl Into<String>, mechanism: Mechanism) -> Self {
        Self { slot: Slot { user: user.into(), is_512: mechanism != Mechanism::ScramSha256 } }
    }
}

impl Operation for SetPassword {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let password = self.password.as_ref().map_or("", Secret::reveal).as_bytes();
        if self.slot.user.is_empty() || password.is_empty() {
            return invalid("a credential needs a user and a password");
        }
        if !(4096..=16384).contains(&self.iterations) {
            return invalid("brokers take from 4096 to 16384 iterations");
        }
        let exists = self.slot.iterations(client).await?.is_some();
        let (mut salt, mut salted) = ([0; 32], vec![0; if self.slot.is_512 { 64 } else { 32 }]);
        getrandom::fill(&mut salt).or_else(|error| invalid(format!("there is no secure random source: {error}")))?;
        let derive =
            if self.slot.is_512 { pbkdf2::pbkdf2::<hmac::Hmac<Sha512>> } else { pbkdf2::pbkdf2::<hmac::Hmac<Sha256>> };
        derive(password, &salt, self.iterations, &mut salted).or_else(|error| invalid(error.to_string()))?;
        self.salted = Some((hex::encode(salt), Secret::new(hex::encode(salted))));
        let setting =
            quoted(&format!("{}=[iterations={},password=", mechanism(self.slot.is_512).name(), self.iterations));
        Ok(Draft {
            title: format!("{} the password of {}", if exists { "Rotate" } else { "Set" }, self.slot.user),
            steps: self.slot.step(
                if exists { "the old password" } else { "no password" },
                &format!("a new password, {} iterations", self.iterations),
            ),
            warnings: Vec::from_iter(exists.then(|| {
                "Clients with the old password fail at their next sign-in. There is no way back to it.".into()
            })),
            command: self.slot.command().flag("add-config").word(&format!("{setting}\"$PASSWORD]\"")).to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let Some((salt, salted)) = &self.salted else {
            return vec![invalid("the password is not kept: type it again")];
        };
        self.slot
            .alter(
                client,
                "upsertions",
                json!({"iterations": self.iterations, "salt": salt, "saltedPassword": salted.reveal()}),
            )
            .await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.slot.iterations(client).await? == Some(self.iterations as i32)])
    }

    /// A listing does not tell one password from another.
    fn is_provable(&self) -> bool {
        false
    }

    fn is_private(&self) -> bool {
        true
    }
}

impl Operation for DeletePassword {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if self.slot.iterations(client).await?.is_none() {
            return Ok(Draft::nothing("there is no such credential"));
        }
        Ok(Draft {
            title: format!("Delete the password of {}", self.slot.user),
            steps: self.slot.step("a password", "no password"),
            warnings: vec!["Its ACLs and quotas stay, and connections that are open stay signed in.".into()],
            confirmation: Some(self.slot.user.clone()),
            command: self.slot.command().option("delete-config", mechanism(self.slot.is_512).name()).to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        self.slot.alter(client, "deletions", json!({})).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.slot.iterations(client).await?.is_none()])
    }
}
