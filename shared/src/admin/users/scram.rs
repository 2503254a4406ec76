//! SCRAM credentials (KIP-554).

use kafka_protocol::messages::{
    AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse, DescribeUserScramCredentialsRequest,
    DescribeUserScramCredentialsResponse,
    alter_user_scram_credentials_request::{ScramCredentialDeletion, ScramCredentialUpsertion},
};
use serde::{Deserialize, Serialize};
use sha2::{Sha256, Sha512};

use crate::{
    admin::{
        Needs, Step,
        command::{Command, quoted},
        plan::{Draft, Operation, invalid},
    },
    client::{
        Client, Error, Route, Use,
        sasl::{Mechanism, Secret},
        text,
    },
    schema::{ApiKey, Operation as Acl, ResourceType},
};

pub(super) const DESCRIBE: Use<DescribeUserScramCredentialsRequest> = Use::new("Describe on the cluster");
pub(super) const ALTER: Use<AlterUserScramCredentialsRequest> = Use::new("Alter on the cluster");
const SHA_256: i8 = 1;
const SHA_512: i8 = 2;

/// What a broker tells of a SCRAM password.
#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub user: String,
    pub mechanism: Mechanism,
    pub iterations: i32,
}

/// Every user's, by name and mechanism.
pub async fn credentials(client: &Client) -> Result<Vec<Credential>, Error> {
    // Null means all users too, but a broker that refuses that request never answers it.
    let request = |_| DescribeUserScramCredentialsRequest::default().with_users(Some(Vec::new()));
    let read = |reply: DescribeUserScramCredentialsResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref()).and(Ok(reply.results))
    };
    let mut all = Vec::new();
    for user in client.one(DESCRIBE, Route::Any, request, read).await? {
        all.extend(user.credential_infos.iter().map(|it| Credential {
            user: user.user.to_string(),
            mechanism: mechanism(it.mechanism == SHA_512),
            iterations: it.iterations,
        }));
    }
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

    fn mechanism_code(&self) -> i8 {
        if self.is_512 { SHA_512 } else { SHA_256 }
    }
}

async fn alter(client: &Client, request: AlterUserScramCredentialsRequest) -> Result<(), Error> {
    let read = |reply: AlterUserScramCredentialsResponse| {
        let result = reply.results.into_iter().next().ok_or(Error::Missing)?;
        Error::check(result.error_code, result.error_message.as_deref())
    };
    client.one(ALTER, Route::Controller, |_| request.clone(), read).await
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
    #[serde(skip)]
    is_first: bool,
}

/// The change that deletes a SCRAM credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeletePassword {
    slot: Slot,
}

impl SetPassword {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterUserScramCredentials).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// Any mechanism but SCRAM-SHA-256 is taken for SCRAM-SHA-512.
    pub fn new(user: impl Into<String>, mechanism: Mechanism, iterations: u32, password: Secret) -> Self {
        Self {
            slot: DeletePassword::new(user, mechanism).slot,
            iterations,
            password: Some(password),
            salted: None,
            is_first: false,
        }
    }

    /// Refuses to replace a password, which would lock out whoever has it.
    pub(super) fn first(self) -> Self {
        Self { is_first: true, ..self }
    }
}

impl DeletePassword {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterUserScramCredentials).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// Any mechanism but SCRAM-SHA-256 is taken for SCRAM-SHA-512.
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
        if exists && self.is_first {
            let user = &self.slot.user;
            return invalid(format!(
                "{user} has a password already. Choose another name, or let it keep its own sign-in"
            ));
        }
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
        let bytes = |digits: &str| hex::decode(digits).unwrap_or_default().into();
        let upsertion = ScramCredentialUpsertion::default()
            .with_name(text(&self.slot.user))
            .with_mechanism(self.slot.mechanism_code())
            .with_iterations(self.iterations as i32)
            .with_salt(bytes(salt))
            .with_salted_password(bytes(salted.reveal()));
        vec![alter(client, AlterUserScramCredentialsRequest::default().with_upsertions(vec![upsertion])).await]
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
        let deletion = ScramCredentialDeletion::default()
            .with_name(text(&self.slot.user))
            .with_mechanism(self.slot.mechanism_code());
        vec![alter(client, AlterUserScramCredentialsRequest::default().with_deletions(vec![deletion])).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.slot.iterations(client).await?.is_none()])
    }
}
