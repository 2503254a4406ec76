//! A cluster's `registry` table, or one of its `connect` tables, in `kwire.toml`.

use std::path::{Path, PathBuf};

use kwire_shared::client::sasl::Secret;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{
    OAuth, Registry, Tls, check_url,
    file::{Mistake, at, text},
    read_store,
    stores::Store,
};
use crate::http::basic;

/// How a [`Registry`] is used, beyond its address and a fixed header.
#[derive(Debug, Default)]
pub struct RegistryAccess {
    pub tls: Option<Tls>,
    pub oauth: Option<OAuth>,
    /// Confluent Cloud wants these two beside an OAuth token.
    pub logical_cluster: Option<String>,
    pub identity_pool_id: Option<String>,
    pub read_only: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a url")]
pub(super) struct RegistryTable {
    url: Spanned<String>,
    username: Option<Spanned<Value>>,
    password: Option<Spanned<Value>>,
    token: Option<Spanned<Value>>,
    oauth: Option<OAuthTable>,
    ca_file: Option<Spanned<PathBuf>>,
    cert_file: Option<Spanned<PathBuf>>,
    key_file: Option<Spanned<PathBuf>>,
    key_password: Option<Spanned<Value>>,
    #[serde(default)]
    read_only: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a token_url, a client_id and a client_secret")]
struct OAuthTable {
    token_url: Spanned<Value>,
    client_id: Spanned<Value>,
    client_secret: Spanned<Value>,
    scope: Option<Spanned<Value>>,
    logical_cluster: Option<String>,
    identity_pool_id: Option<String>,
}

impl RegistryTable {
    pub fn resolve(self, folder: &Path) -> Result<(Registry, RegistryAccess), Mistake> {
        check_url(self.url.get_ref()).map_err(at(&self.url))?;
        let authorization = match (&self.username, &self.password, &self.token, &self.oauth) {
            (None, None, None, _) => None,
            (None, None, Some(token), None) => Some(Secret::new(format!("Bearer {}", text(token, folder)?))),
            (Some(user), Some(password), None, None) => {
                Some(basic(&text(user, folder)?, &Secret::new(text(password, folder)?)))
            }
            _ => return Err(at(&self.url)("give it a username and a password, or a token, or oauth")),
        };
        let key_password = self.key_password.as_ref().map(|it| text(it, folder).map(Secret::new)).transpose()?;
        let store = |file: &Option<Spanned<PathBuf>>, password: Option<&Secret>| {
            file.as_ref().map(|file| read_store(&folder.join(file.get_ref()), password).map_err(at(file))).transpose()
        };
        let trusted = store(&self.ca_file, None)?;
        let authorities = trusted.as_ref().map(|it| it.certificates.clone()).unwrap_or_default();
        let own = [store(&self.cert_file, key_password.as_ref())?, store(&self.key_file, key_password.as_ref())?];
        let own = own.into_iter().flatten().reduce(Store::with);
        let tls =
            own.map(|own| Tls::new(trusted, Some(own), rustls::DEFAULT_VERSIONS)).transpose().map_err(at(&self.url))?;
        let access = self.oauth.map(|table| table.resolve(folder)).transpose()?.unwrap_or_default();
        let registry = Registry { url: self.url.get_ref().trim_end_matches('/').into(), authorization, authorities };
        Ok((registry, RegistryAccess { tls, read_only: self.read_only, ..access }))
    }
}

impl OAuthTable {
    fn resolve(self, folder: &Path) -> Result<RegistryAccess, Mistake> {
        let oauth = OAuth {
            token_url: text(&self.token_url, folder)?,
            client_id: text(&self.client_id, folder)?,
            client_secret: Secret::new(text(&self.client_secret, folder)?),
            scope: self.scope.as_ref().map(|scope| text(scope, folder)).transpose()?,
            extensions: <_>::default(),
        };
        Ok(RegistryAccess {
            oauth: Some(oauth.checked().map_err(at(&self.token_url))?),
            logical_cluster: self.logical_cluster,
            identity_pool_id: self.identity_pool_id,
            ..RegistryAccess::default()
        })
    }
}
