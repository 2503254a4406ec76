//! The ways to sign in to a broker for which something has to be fetched first: a ticket, a signature or a token.

use std::{collections::BTreeMap, path::PathBuf};

use kwire_shared::client::sasl::{Mechanism, Secret};
use rustls::pki_types::CertificateDer;
use serde_json::{Map, Value};

use super::{OAuth, Sasl, Tls, assertion::Assertion, check_extensions, check_url, error::ValueError, read_text};

pub const GSSAPI: &str = "GSSAPI";
pub const AWS_MSK_IAM: &str = "AWS_MSK_IAM";

/// What is set for a cluster's connections beyond the fields of [`super::ClusterConfig`], which are released and fixed.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    /// In place of its `sasl`.
    pub login: Option<Login>,
    /// The setting that turns off the check of the brokers' host names.
    pub names_unchecked_by: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Login {
    Kerberos(Kerberos),
    AwsIam(Aws),
    /// The same signature as a token for OAUTHBEARER.
    AwsBearer(Aws),
    Bearer {
        source: TokenSource,
        extensions: BTreeMap<String, String>,
    },
}

/// What a file says about signing in, in the form that can hold it.
pub enum Held {
    Sasl(Sasl),
    Login(Login),
}

/// A mechanism's name in a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Common(Mechanism),
    Kerberos,
    AwsIam,
}

/// With both a ticket cache and a keytab, the cache is tried first, as in Java.
#[derive(Clone, Debug)]
pub struct Kerberos {
    /// The first part of the brokers' principals.
    pub service: String,
    pub principal: Option<String>,
    pub keytab: Option<PathBuf>,
    pub cache: Option<TicketCache>,
    /// In place of `KRB5_CONFIG` or `/etc/krb5.conf`.
    pub krb5_conf: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub enum TicketCache {
    /// The one that `kinit` fills.
    Usual,
    Named(String),
}

/// What narrows AWS's usual chain of credentials, or builds on it.
#[derive(Clone, Debug, Default)]
pub struct Aws {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub role: Option<AwsRole>,
}

#[derive(Clone, Debug, Default)]
pub struct AwsRole {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
    pub sts_region: Option<String>,
    /// Who assumes it, if not whoever the chain finds.
    pub keys: Option<reqsign_aws_v4::Credential>,
}

/// Where OAUTHBEARER's token comes from.
#[derive(Clone, Debug)]
pub enum TokenSource {
    Endpoint(Box<TokenRequest>),
    Given(Given),
    /// The claims of a token with no signature, which only a broker for development takes.
    Unsigned {
        claims: Map<String, Value>,
        seconds: i64,
    },
    Google {
        principal: Option<String>,
    },
    Azure {
        scope: Option<String>,
    },
}

/// A request to an OAuth token endpoint.
#[derive(Clone, Debug)]
pub struct TokenRequest {
    pub url: String,
    pub client_id: Option<String>,
    pub proof: Option<ClientProof>,
    pub grant: Grant,
    /// Such as `scope` and `audience`.
    pub parameters: Vec<(&'static str, String)>,
    /// In place of the system's roots and the cluster's CA.
    pub tls: Option<Tls>,
    pub authorities: Vec<CertificateDer<'static>>,
}

/// How a client shows who it is.
#[derive(Clone, Debug)]
pub enum ClientProof {
    Secret(Secret),
    /// RFC 7523, section 2.2.
    Assertion(Assertion),
}

#[derive(Clone, Debug)]
pub enum Grant {
    ClientCredentials,
    RefreshToken(Given),
    Password {
        user: String,
        password: Secret,
    },
    /// RFC 7523, section 2.1.
    JwtBearer(Assertion),
}

/// A token that somebody else supplies.
#[derive(Clone, Debug)]
pub enum Given {
    Text(Secret),
    /// Read each time, since whatever writes it also renews it.
    File(PathBuf),
}

impl Extras {
    /// What stands on every page of the cluster, and in the log.
    pub fn warning(&self) -> Option<String> {
        let setting = self.names_unchecked_by.as_ref()?;
        Some(format!(
            "The brokers' host names are not checked, because of {setting}. Anybody with a certificate from the same CA can pose as a broker."
        ))
    }
}

impl Named {
    pub fn parse(name: &str) -> Result<Self, String> {
        match name.to_uppercase().as_str() {
            GSSAPI => Ok(Self::Kerberos),
            AWS_MSK_IAM => Ok(Self::AwsIam),
            _ => name.parse().map(Self::Common).map_err(|known| format!("{known}, {GSSAPI} and {AWS_MSK_IAM}")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Common(mechanism) => mechanism.name(),
            Self::Kerberos => GSSAPI,
            Self::AwsIam => AWS_MSK_IAM,
        }
    }

    /// For the sign-in form.
    pub fn personal(self) -> Result<Mechanism, String> {
        match self {
            Self::Common(mechanism) => Ok(mechanism),
            _ => Err(format!("a page cannot sign in with {}: let the bridge hold the credentials", self.name())),
        }
    }
}

impl Held {
    /// OAUTHBEARER, as [`Sasl::OAuth`] wherever that can say it.
    pub fn bearer(source: TokenSource, extensions: BTreeMap<String, String>) -> Result<Self, ValueError> {
        check_extensions(&extensions)?;
        if let TokenSource::Endpoint(request) = &source {
            check_url(&request.url)?;
            if let Some(oauth) = request.as_plain_grant() {
                return Ok(Self::Sasl(Sasl::OAuth(OAuth { extensions, ..oauth })));
            }
        }
        Ok(Self::Login(Login::Bearer { source, extensions }))
    }

    pub fn split(self) -> (Option<Sasl>, Option<Login>) {
        match self {
            Self::Sasl(sasl) => (Some(sasl), None),
            Self::Login(login) => (None, Some(login)),
        }
    }
}

impl TokenRequest {
    /// By the client credentials grant.
    pub fn new(url: String, client_id: Option<String>, proof: Option<ClientProof>, scope: Option<String>) -> Self {
        let parameters = Vec::from_iter(scope.map(|scope| ("scope", scope)));
        Self { url, client_id, proof, grant: Grant::ClientCredentials, parameters, tls: None, authorities: Vec::new() }
    }

    pub fn of(oauth: &OAuth, authorities: &[CertificateDer<'static>]) -> Self {
        let OAuth { token_url, client_id, client_secret, scope, .. } = oauth.clone();
        let request = Self::new(token_url, Some(client_id), Some(ClientProof::Secret(client_secret)), scope);
        Self { authorities: authorities.into(), ..request }
    }

    fn as_plain_grant(&self) -> Option<OAuth> {
        let (Grant::ClientCredentials, Some(ClientProof::Secret(secret)), None) = (&self.grant, &self.proof, &self.tls)
        else {
            return None;
        };
        let scope = match self.parameters.as_slice() {
            [] => None,
            [("scope", scope)] => Some(scope.clone()),
            _ => return None,
        };
        let (token_url, client_id) = (self.url.clone(), self.client_id.clone()?);
        Some(OAuth { token_url, client_id, client_secret: secret.clone(), scope, extensions: BTreeMap::new() })
    }
}

impl Given {
    pub fn read(&self) -> Result<Secret, ValueError> {
        match self {
            Self::Text(token) => Ok(token.clone()),
            Self::File(path) => Ok(Secret::new(read_text(path)?.trim())),
        }
    }
}
