//! The JWT by which an OAuth client proves who it is without a shared secret (RFC 7523, KIP-1139 and KIP-1258).

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use kwire_shared::client::sasl::Secret;
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Map, Value};

use super::{error::ValueError, login::Given, read_store};

#[derive(Clone, Debug)]
pub enum Assertion {
    Given(Given),
    Signed(Box<Signing>),
}

/// How to make a fresh assertion for each request. The key's kind decides between RS256 and ES256.
#[derive(Clone, Debug)]
pub struct Signing {
    /// Read each time, so that a key can be replaced.
    pub key_file: PathBuf,
    pub passphrase: Option<Secret>,
    pub header: Map<String, Value>,
    pub claims: Map<String, Value>,
    pub lasts_seconds: i64,
    /// How far back `nbf` is set, for a provider whose clock is behind.
    pub early_seconds: i64,
    pub has_id: bool,
}

enum Key {
    Rsa(RsaKeyPair),
    Ecdsa(EcdsaKeyPair),
}

impl Assertion {
    pub fn text(&self, now_seconds: i64) -> Result<Secret, ValueError> {
        match self {
            Self::Given(given) => given.read(),
            Self::Signed(signing) => signing.sign(now_seconds),
        }
    }
}

impl Signing {
    /// With Kafka's defaults.
    pub fn new(key_file: PathBuf, passphrase: Option<Secret>) -> Result<Self, ValueError> {
        let (header, claims) = (Map::new(), Map::new());
        let signing =
            Self { key_file, passphrase, header, claims, lasts_seconds: 300, early_seconds: 60, has_id: false };
        signing.key().map(|_| signing)
    }

    pub fn algorithm(&self) -> Result<&'static str, ValueError> {
        self.key().map(|key| key.algorithm())
    }

    fn sign(&self, now: i64) -> Result<Secret, ValueError> {
        let (key, mut header, mut claims) = (self.key()?, self.header.clone(), self.claims.clone());
        header.extend([("alg".into(), key.algorithm().into()), ("typ".into(), "JWT".into())]);
        let times = [("iat", now), ("exp", now + self.lasts_seconds), ("nbf", now - self.early_seconds)];
        claims.extend(times.map(|(name, time)| (name.into(), time.into())));
        if self.has_id {
            let random = ring::rand::generate(&SystemRandom::new()).map_err(|_| ValueError::SigningKey)?;
            let id = uuid::Builder::from_random_bytes(random.expose()).into_uuid();
            claims.insert("jti".into(), id.to_string().into());
        }
        let signed = jwt_start(header.into(), claims.into());
        let signature = key.sign(signed.as_bytes()).map_err(|_| ValueError::SigningKey)?;
        Ok(Secret::new(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))))
    }

    fn key(&self) -> Result<Key, ValueError> {
        let ecdsa = |der| EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der, &SystemRandom::new());
        let key = match &read_store(&self.key_file, self.passphrase.as_ref())?.key {
            Some(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).map(Key::Rsa),
            Some(PrivateKeyDer::Pkcs8(key)) => {
                let der = key.secret_pkcs8_der();
                RsaKeyPair::from_pkcs8(der).map(Key::Rsa).or_else(|_| ecdsa(der).map(Key::Ecdsa))
            }
            _ => return Err(ValueError::SigningKey),
        };
        key.map_err(|_| ValueError::SigningKey)
    }
}

impl Key {
    fn algorithm(&self) -> &'static str {
        match self {
            Self::Rsa(_) => "RS256",
            Self::Ecdsa(_) => "ES256",
        }
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, ring::error::Unspecified> {
        match self {
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public().modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).map(|()| signature)
            }
            Self::Ecdsa(key) => Ok(key.sign(&SystemRandom::new(), message)?.as_ref().into()),
        }
    }
}

/// The first two of a JWT's three parts.
pub fn jwt_start(header: Value, claims: Value) -> String {
    [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}
