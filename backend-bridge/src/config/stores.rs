//! Certificates and keys from PEM, PKCS#12 and JKS, told apart by their contents.

use kwire_shared::client::sasl::Secret;
use p12_keystore::{KeyStore, KeyStoreEntry, Pkcs12ImportPolicy};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::error::StoreError;

#[derive(Default)]
pub struct Store {
    /// With a key, its chain comes first.
    pub certificates: Vec<CertificateDer<'static>>,
    pub key: Option<PrivateKeyDer<'static>>,
}

impl Store {
    /// The key's password is the store's, unless it is given.
    pub fn read(bytes: &[u8], password: Option<&Secret>, key_password: Option<&Secret>) -> Result<Self, StoreError> {
        let key_password = key_password.or(password).map(Secret::reveal);
        let password = password.map(Secret::reveal);
        match bytes {
            [0xfe, 0xed, 0xfe, 0xed, ..] => Self::jks(bytes, password, key_password),
            [0xce, 0xce, 0xce, 0xce, ..] => Err(StoreError::Jceks),
            // A certificate opens with two sequences, and PKCS#12 with a sequence and its version.
            [0x30, 0x82, _, _, 0x30, ..] => Ok(Self { certificates: vec![bytes.to_vec().into()], key: None }),
            [0x30, 0x80..=0x84, ..] => Self::pkcs12(bytes, password.or(key_password).unwrap_or("")),
            _ => Self::pem(&kwire_shared::text::decode(bytes), key_password),
        }
    }

    /// A certificate and a key that are kept apart.
    pub fn with(mut self, other: Self) -> Self {
        if self.certificates.is_empty() {
            self.certificates = other.certificates;
        }
        Self { key: self.key.or(other.key), ..self }
    }

    fn pem(text: &str, password: Option<&str>) -> Result<Self, StoreError> {
        let blocks = pem::parse_many(text).map_err(|_| StoreError::DamagedPem)?;
        if blocks.is_empty() {
            return Err(StoreError::UnknownFormat);
        }
        let mut store = Self::default();
        for block in blocks {
            match block.tag() {
                "CERTIFICATE" => store.certificates.push(block.into_contents().into()),
                "ENCRYPTED PRIVATE KEY" => {
                    let password = password.ok_or(StoreError::NoKeyPassword)?;
                    let key = pkcs8::EncryptedPrivateKeyInfoRef::try_from(block.contents())
                        .and_then(|it| it.decrypt(password));
                    let key = key.map_err(|_| StoreError::PemPassword)?;
                    store.key = Some(private_key(key.as_bytes())?);
                }
                _ if block.headers().get("DEK-Info").is_some() => {
                    return Err(StoreError::OldEncryption);
                }
                tag if tag.ends_with("PRIVATE KEY") => store.key = Some(private_key(block.contents())?),
                _ => {}
            }
        }
        Ok(store)
    }

    fn pkcs12(bytes: &[u8], password: &str) -> Result<Self, StoreError> {
        let open = |policy| {
            KeyStore::from_pkcs12(bytes, password, policy).map_err(|error| StoreError::Pkcs12(error.to_string()))
        };
        let mut store = Self::default();
        if let Some((_, own)) = open(Pkcs12ImportPolicy::Strict)?.private_key_chain() {
            store.key = Some(private_key(own.key().as_der())?);
            store.add(own.certs().iter().map(|certificate| certificate.as_der().to_vec()));
        }
        store.add(open(Pkcs12ImportPolicy::Raw)?.entries().filter_map(|(_, entry)| match entry {
            KeyStoreEntry::Certificate(certificate) => Some(certificate.as_der().to_vec()),
            _ => None,
        }));
        Ok(store)
    }

    fn jks(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Self, StoreError> {
        // The library widens each byte to one of Java's characters.
        let latin1 = |text: Option<&str>| text.unwrap_or("").chars().map(|it| it as u8).collect::<Vec<_>>();
        let mut jks = jks::KeyStore::new();
        // As in Java, a trust store opens without its password, which only guards against tampering.
        if jks.load(bytes, &latin1(password)).is_err() && (password.is_some() || jks.is_empty()) {
            return Err(StoreError::JksPassword);
        }
        let mut aliases = jks.aliases();
        aliases.sort();
        let mut store = Self::default();
        if let Some(alias) = aliases.iter().find(|alias| jks.is_private_key_entry(alias)) {
            store.add(jks.get_private_key_entry_certificate_chain(alias).into_iter().flatten().map(|it| it.content));
            if key_password.is_some() {
                let own =
                    jks.get_private_key_entry(alias, &latin1(key_password)).map_err(|_| StoreError::JksKeyPassword)?;
                store.key = Some(private_key(&own.private_key)?);
            }
        }
        store
            .add(aliases.iter().filter_map(|it| Some(jks.get_trusted_certificate_entry(it).ok()?.certificate.content)));
        Ok(store)
    }

    fn add(&mut self, certificates: impl Iterator<Item = Vec<u8>>) {
        for certificate in certificates.map(CertificateDer::from) {
            if !self.certificates.contains(&certificate) {
                self.certificates.push(certificate);
            }
        }
    }
}

fn private_key(der: &[u8]) -> Result<PrivateKeyDer<'static>, StoreError> {
    PrivateKeyDer::try_from(der.to_vec()).map_err(|_| StoreError::UnknownKey)
}
