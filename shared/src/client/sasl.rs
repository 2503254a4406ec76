//! The client's side of PLAIN (RFC 4616), SCRAM (RFC 5802) and OAUTHBEARER (RFC 7628).
//!
//! General SASL libraries put passwords through SASLprep, and Kafka does not, so they would lock out some of its users.

use std::{collections::BTreeMap, fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, Mac, digest::KeyInit};
use sha2::{Digest, Sha256, Sha512};

/// A SASL mechanism.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mechanism {
    Plain,
    ScramSha256,
    ScramSha512,
    OAuthBearer,
}

impl Mechanism {
    /// In the order in which a form offers them.
    pub const ALL: [Self; 4] = [Self::ScramSha512, Self::ScramSha256, Self::Plain, Self::OAuthBearer];

    /// As Kafka spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
            Self::OAuthBearer => "OAUTHBEARER",
        }
    }
}

impl FromStr for Mechanism {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|mechanism| mechanism.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| format!("{name:?} is not supported: kwire has {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// Text that must not be printed. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

impl Secret {
    /// From its text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Its text, for the one place that has to send it.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// What a client signs in with.
#[derive(Clone, Debug, PartialEq)]
pub struct Credentials {
    mechanism: Mechanism,
    user: String,
    secret: Secret,
    extensions: BTreeMap<String, String>,
}

impl Credentials {
    /// With OAUTHBEARER the secret is the token, and the user is not sent.
    pub fn new(mechanism: Mechanism, user: impl Into<String>, secret: Secret) -> Self {
        Self { mechanism, user: user.into(), secret, extensions: BTreeMap::new() }
    }

    /// OAUTHBEARER's extensions (KIP-342), or SCRAM's `tokenauth` (KIP-48).
    pub fn with_extensions(self, extensions: BTreeMap<String, String>) -> Self {
        Self { extensions, ..self }
    }

    /// How it signs in.
    pub fn mechanism(&self) -> Mechanism {
        self.mechanism
    }

    /// As it was given.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// What tells one person from another, and is no secret: the user, a JWT's subject, or else a digest of the token.
    pub fn owner(&self) -> String {
        let subject = || {
            let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(self.secret.0.split('.').nth(1)?).ok()?;
            Some(serde_json::from_slice::<serde_json::Value>(&claims).ok()?["sub"].as_str()?.to_owned())
        };
        match self.mechanism {
            Mechanism::OAuthBearer => subject().unwrap_or_else(|| hex::encode(&Sha256::digest(&self.secret.0)[..8])),
            _ => self.user.clone(),
        }
    }
}

/// The client's side of one sign-in.
pub struct Steps {
    pub(super) mechanism: &'static str,
    pub(super) first: Vec<u8>,
    pub(super) answer: Answering,
}

type Answering = Box<dyn FnMut(&[u8]) -> Answer + Send>;

/// What to send for a broker's challenge, or `None` once signed in.
pub type Answer = Result<Option<Vec<u8>>, String>;

impl Steps {
    /// For a mechanism that only a host can speak, such as GSSAPI.
    pub fn new(mechanism: &'static str, first: Vec<u8>, answer: impl FnMut(&[u8]) -> Answer + Send + 'static) -> Self {
        Self { mechanism, first, answer: Box::new(answer) }
    }

    /// For PLAIN, SCRAM and OAUTHBEARER.
    pub fn of(who: &Credentials) -> Result<Self, String> {
        let (mut conversation, first) = Conversation::start(who)?;
        Ok(Self::new(who.mechanism.name(), first, move |challenge| conversation.answer(challenge)))
    }

    /// As Kafka spells it.
    pub fn mechanism(&self) -> &'static str {
        self.mechanism
    }
}

struct Conversation {
    who: Credentials,
    stage: Stage,
}

enum Stage {
    Sent,
    ScramFirst { nonce: String, first: String },
    ScramFinal { server_signature: Vec<u8> },
}

/// Kafka stores credentials with 4,096 to 16,384 iterations. Fewer would weaken the proof, and far more would hang us.
const ITERATIONS: std::ops::RangeInclusive<u32> = 4096..=1_000_000;

impl Conversation {
    /// Gives the first message to send.
    fn start(who: &Credentials) -> Result<(Self, Vec<u8>), String> {
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|error| format!("there is no secure random source: {error}"))?;
        Ok(Self::with_nonce(who, hex::encode(random)))
    }

    fn with_nonce(who: &Credentials, nonce: String) -> (Self, Vec<u8>) {
        let extensions = |separator: char| -> String {
            who.extensions.iter().map(|(key, value)| format!("{separator}{key}={value}")).collect()
        };
        let (stage, token) = match who.mechanism {
            Mechanism::Plain => (Stage::Sent, format!("\0{}\0{}", who.user, who.secret.0)),
            Mechanism::OAuthBearer => {
                (Stage::Sent, format!("n,,\x01auth=Bearer {}{}\x01\x01", who.secret.0, extensions('\x01')))
            }
            Mechanism::ScramSha256 | Mechanism::ScramSha512 => {
                let user = who.user.replace('=', "=3D").replace(',', "=2C");
                let first = format!("n={user},r={nonce}{}", extensions(','));
                let token = format!("n,,{first}");
                (Stage::ScramFirst { nonce, first }, token)
            }
        };
        (Self { who: who.clone(), stage }, token.into_bytes())
    }

    fn answer(&mut self, challenge: &[u8]) -> Answer {
        let challenge = String::from_utf8_lossy(challenge);
        let attribute = |name: &str| challenge.split(',').find_map(|part| part.strip_prefix(name));
        let decoded = |name: &str| attribute(name).and_then(|text| BASE64_STANDARD.decode(text).ok());
        match &self.stage {
            Stage::Sent if challenge.is_empty() => Ok(None),
            Stage::Sent => Err(format!("the broker rejected the token: {challenge:.200}")),
            Stage::ScramFirst { nonce, first } => {
                let joint = attribute("r=").filter(|joint| joint.starts_with(nonce) && joint.len() > nonce.len());
                let joint = joint.ok_or("the broker's SCRAM nonce does not extend ours")?;
                let salt = decoded("s=").ok_or("the broker's SCRAM challenge has no salt")?;
                let rounds = attribute("i=").and_then(|text| text.parse().ok()).filter(|it| ITERATIONS.contains(it));
                let rounds = rounds.ok_or(format!("the broker's SCRAM iteration count is outside {ITERATIONS:?}"))?;
                let unproven = format!("c=biws,r={joint}");
                let transcript = format!("{first},{challenge},{unproven}");
                let prove = match self.who.mechanism {
                    Mechanism::ScramSha256 => prove::<Sha256, Hmac<Sha256>>,
                    _ => prove::<Sha512, Hmac<Sha512>>,
                };
                let (proof, server_signature) =
                    prove(&self.who.secret, &salt, rounds, &transcript).map_err(|error| error.to_string())?;
                self.stage = Stage::ScramFinal { server_signature };
                Ok(Some(format!("{unproven},p={}", BASE64_STANDARD.encode(proof)).into_bytes()))
            }
            Stage::ScramFinal { server_signature } if decoded("v=").as_ref() == Some(server_signature) => Ok(None),
            Stage::ScramFinal { .. } => Err("the broker could not prove that it knows the password".into()),
        }
    }
}

/// Our proof, and the signature that the broker owes us.
fn prove<H: Digest, M: Mac + KeyInit + hmac::digest::Update + hmac::digest::FixedOutput + Clone + Sync>(
    password: &Secret,
    salt: &[u8],
    rounds: u32,
    transcript: &str,
) -> Result<(Vec<u8>, Vec<u8>), hmac::digest::InvalidLength> {
    let sign = |key: &[u8], text: &str| {
        let mac = <M as KeyInit>::new_from_slice(key);
        mac.map(|mac| Mac::chain_update(mac, text).finalize().into_bytes().to_vec())
    };
    let mut salted = vec![0; <H as Digest>::output_size()];
    pbkdf2::pbkdf2::<M>(password.0.as_bytes(), salt, rounds, &mut salted)?;
    let client_key = sign(&salted, "Client Key")?;
    let signature = sign(&H::digest(&client_key), transcript)?;
    let proof = client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
    Ok((proof, sign(&sign(&salted, "Server Key")?, transcript)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The example of RFC 7677.
    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
    const CHALLENGE: &str = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";

    fn user(name: &str) -> Credentials {
        Credentials::new(Mechanism::ScramSha256, name, Secret::new("pencil"))
    }

    #[test]
    fn scram_proves_the_password_and_checks_the_brokers_signature() {
        let who = user("user");
        let (mut talk, _) = Conversation::with_nonce(&who, NONCE.into());
        let last = talk.answer(CHALLENGE.as_bytes()).unwrap().unwrap();
        assert!(last.ends_with(b",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert!(talk.answer(b"v=AAAA").unwrap_err().contains("could not prove"));
        assert_eq!(talk.answer(b"v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="), Ok(None));
    }

    #[test]
    fn scram_refuses_a_foreign_nonce_and_a_weak_hash() {
        let who = user("user");
        for (challenge, reason) in
            [(CHALLENGE.replace("r=rO", "r=xx"), "nonce"), (CHALLENGE.replace("4096", "1"), "iteration")]
        {
            let (mut talk, _) = Conversation::with_nonce(&who, NONCE.into());
            assert!(talk.answer(challenge.as_bytes()).unwrap_err().contains(reason));
        }
    }

    #[test]
    fn scram_escapes_names_and_never_repeats_a_nonce() {
        let who = user("a=b,c");
        let [first, second] = [(); 2].map(|()| Conversation::start(&who).unwrap().1);
        assert!(first.starts_with(b"n,,n=a=3Db=2Cc,r=") && first != second);
        assert!(!format!("{who:?}").contains("pencil"));
    }
}
