//! A cluster's `sasl` table in `kwire.toml`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use kwire_shared::client::sasl::{Credentials, Mechanism, Secret};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{
    Address, Aws, ClientProof, Kerberos, Login, Sasl, TicketCache, TokenRequest, TokenSource,
    assertion::{Assertion, Signing},
    file::{Mistake, at, text},
    login::{AwsRole, Given, Held, Named},
};

/// Which keys it may have depends on its mechanism.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct SaslTable(BTreeMap<String, Spanned<Value>>);

/// Takes each key out as it is used, so that what is left at the end is a mistake.
struct Keys<'a> {
    left: BTreeMap<String, Spanned<Value>>,
    folder: &'a Path,
    /// What a key that is missing is blamed on.
    mechanism: Spanned<String>,
}

impl SaslTable {
    pub fn is_personal(&self) -> Result<bool, Mistake> {
        let Some(mode) = self.0.get("mode") else { return Ok(false) };
        match mode.get_ref().as_str() {
            Some("held") => Ok(false),
            Some("personal") => Ok(true),
            _ => Err(at(mode)("expected \"held\" or \"personal\"")),
        }
    }

    /// The Kafka endpoint of the namespace in a connection string.
    pub fn event_hubs(&self, folder: &Path) -> Result<Option<Address>, Mistake> {
        let Some(source) = self.0.get("connection_string") else { return Ok(None) };
        let whole = text(source, folder)?;
        let host = whole.split(';').find_map(|part| part.trim().strip_prefix("Endpoint=sb://"));
        let address = host.and_then(|host| format!("{}:9093", host.trim_end_matches('/')).parse().ok());
        address.map(Some).ok_or_else(|| at(source)("expected Endpoint=sb://NAMESPACE.servicebus.windows.net/;…"))
    }

    pub fn resolve(self, cluster: &Spanned<String>, folder: &Path) -> Result<Held, Mistake> {
        let is_personal = self.is_personal()?;
        let mut keys = Keys { left: self.0, folder, mechanism: cluster.clone() };
        keys.left.remove("mode");
        let named = keys.named()?;
        let (held, unused) = if is_personal {
            let offered = named.map(Named::personal).transpose().map_err(at(&keys.mechanism))?;
            (Held::Sasl(Sasl::Personal(offered)), "with personal sign-in, where the bridge holds nothing".into())
        } else if let Some(whole) = keys.text("connection_string")? {
            let credentials = Credentials::new(Mechanism::Plain, "$ConnectionString", Secret::new(whole));
            (Held::Sasl(Sasl::Password(credentials)), "with a connection string".into())
        } else {
            let named = named.ok_or_else(|| at(cluster)("sasl needs a mechanism, or mode = \"personal\""))?;
            (keys.held(named)?, format!("with {} and these other keys", named.name()))
        };
        match keys.left.values().min_by_key(|value| value.span().start) {
            Some(left) => Err(at(left)(format!("it is not used {unused}"))),
            None => Ok(held),
        }
    }
}

impl Keys<'_> {
    fn text(&mut self, key: &str) -> Result<Option<String>, Mistake> {
        self.left.remove(key).map(|source| text(&source, self.folder)).transpose()
    }

    fn needed(&mut self, key: &str) -> Result<String, Mistake> {
        self.text(key)?.ok_or_else(|| at(&self.mechanism)(format!("{} needs {key}", self.mechanism.get_ref())))
    }

    fn path(&mut self, key: &str) -> Result<Option<PathBuf>, Mistake> {
        Ok(self.text(key)?.map(|path| self.folder.join(path)))
    }

    fn take_if(&mut self, key: &str, value: &str) -> bool {
        self.left.get(key).is_some_and(|it| it.get_ref().as_str() == Some(value)) && self.left.remove(key).is_some()
    }

    fn named(&mut self) -> Result<Option<Named>, Mistake> {
        let Some(source) = self.left.remove("mechanism") else { return Ok(None) };
        let named = Named::parse(&text(&source, self.folder)?).map_err(at(&source))?;
        self.mechanism = Spanned::new(source.span(), named.name().into());
        Ok(Some(named))
    }

    fn held(&mut self, named: Named) -> Result<Held, Mistake> {
        Ok(match named {
            Named::Kerberos => Held::Login(Login::Kerberos(self.kerberos()?)),
            Named::AwsIam => Held::Login(Login::AwsIam(self.aws()?)),
            Named::Common(Mechanism::OAuthBearer) if self.take_if("provider", "aws") => {
                Held::Login(Login::AwsBearer(self.aws()?))
            }
            Named::Common(Mechanism::OAuthBearer) => {
                Held::bearer(self.token_source()?, self.extensions()?).map_err(at(&self.mechanism))?
            }
            Named::Common(mechanism) => {
                let (user, password) = (self.needed("username")?, Secret::new(self.needed("password")?));
                Held::Sasl(Sasl::Password(
                    Credentials::new(mechanism, user, password).with_extensions(self.extensions()?),
                ))
            }
        })
    }

    fn extensions(&mut self) -> Result<BTreeMap<String, String>, Mistake> {
        let Some(table) = self.left.remove("extensions") else { return Ok(BTreeMap::new()) };
        table.get_ref().clone().try_into().map_err(|_| at(&table)("expected a table of texts"))
    }

    fn kerberos(&mut self) -> Result<Kerberos, Mistake> {
        let (keytab, cache) = (self.path("keytab")?, self.text("ticket_cache")?.map(TicketCache::Named));
        Ok(Kerberos {
            service: self.text("service_name")?.unwrap_or("kafka".into()),
            principal: self.text("principal")?,
            cache: cache.or(keytab.is_none().then_some(TicketCache::Usual)),
            keytab,
            krb5_conf: self.path("krb5_conf")?,
        })
    }

    fn aws(&mut self) -> Result<Aws, Mistake> {
        let role = match self.text("role_arn")? {
            Some(arn) => Some(AwsRole { arn, external_id: self.text("external_id")?, ..AwsRole::default() }),
            None => None,
        };
        Ok(Aws { region: self.text("region")?, profile: self.text("profile")?, role })
    }

    fn token_source(&mut self) -> Result<TokenSource, Mistake> {
        if let Some(path) = self.path("token_file")? {
            return Ok(TokenSource::Given(Given::File(path)));
        }
        let Some(provider) = self.left.remove("provider") else { return self.endpoint() };
        match provider.get_ref().as_str() {
            Some("google") => Ok(TokenSource::Google { principal: self.text("principal")? }),
            Some("azure") => Ok(TokenSource::Azure { scope: self.text("scope")? }),
            _ => Err(at(&provider)("expected \"aws\", \"google\" or \"azure\"")),
        }
    }

    fn endpoint(&mut self) -> Result<TokenSource, Mistake> {
        let (url, client_id) = (self.needed("token_url")?, self.needed("client_id")?);
        let proof = if let Some(path) = self.path("assertion_file")? {
            ClientProof::Assertion(Assertion::Given(Given::File(path)))
        } else if let Some(key) = self.left.get("key_file").cloned() {
            let (path, passphrase) = (self.folder.join(self.needed("key_file")?), self.text("key_password")?);
            let mut signing = Signing::new(path, passphrase.map(Secret::new)).map_err(at(&key))?;
            // What OpenID Connect's private_key_jwt asks for.
            let claims = [("iss", &client_id), ("sub", &client_id), ("aud", &url)];
            signing.claims.extend(claims.map(|(name, value)| (name.into(), value.as_str().into())));
            signing.header.extend(self.text("key_id")?.map(|id| ("kid".into(), id.into())));
            signing.has_id = true;
            ClientProof::Assertion(Assertion::Signed(Box::new(signing)))
        } else {
            ClientProof::Secret(Secret::new(self.needed("client_secret")?))
        };
        Ok(TokenSource::Endpoint(Box::new(TokenRequest::new(url, Some(client_id), Some(proof), self.text("scope")?))))
    }
}
