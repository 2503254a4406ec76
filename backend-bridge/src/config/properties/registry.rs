//! The schema registry of a Confluent client file.

use kwire_shared::client::sasl::Secret;

use super::{HARMLESS, PropertiesError, Setting, Settings};
use crate::{
    config::{OAuth, Registry, RegistryAccess, Tls, check_url},
    http::basic,
};

const PREFIX: &str = "schema.registry.";

/// `None` if the file names none.
pub fn read(all: &Settings) -> Result<Option<(Registry, RegistryAccess)>, PropertiesError> {
    // Its credentials may be written with the prefix, or without.
    let own = |(key, setting): (&String, &Setting)| {
        let bare = ["basic.auth.", "bearer.auth."].iter().any(|start| key.starts_with(start)).then_some(key.as_str());
        Some((key.strip_prefix(PREFIX).or(bare)?.to_owned(), setting.clone()))
    };
    let mut settings = Settings { entries: all.entries.iter().filter_map(own).collect(), path: all.path };
    let is_unfilled = |it: &&Setting| it.value.contains("{{") || it.value.contains("${");
    if let Some(setting) = settings.entries.values().filter(is_unfilled).min_by_key(|it| it.line) {
        return Err(setting.error("it still has a placeholder"));
    }
    let Some(urls) = settings.take(&["url"]) else { return Ok(None) };
    let url = urls.value.split(',').next().unwrap_or_default().trim().trim_end_matches('/').to_owned();
    check_url(&url).map_err(|problem| urls.error(problem))?;
    let tls = tls(&mut settings)?;
    let (authorization, oauth) = (authorization(&mut settings)?, oauth(&mut settings)?);
    let mut text = |key: &str| settings.take(&[key]).map(|it| it.value);
    let (logical_cluster, identity_pool_id) =
        (text("bearer.auth.logical.cluster"), text("bearer.auth.identity.pool.id"));
    let authorities = tls.as_ref().map(|tls| tls.authorities.clone()).unwrap_or_default();
    let access = RegistryAccess { tls, oauth, logical_cluster, identity_pool_id, read_only: false };
    Ok(Some((Registry { url, authorization, authorities }, access)))
}

fn tls(settings: &mut Settings) -> Result<Option<Tls>, PropertiesError> {
    let is_set = settings.first_of(&["ssl."]).is_some();
    let tls = is_set.then(|| super::tls::read_for("The schema registry", settings)).transpose()?;
    let is_left = |key: &str| key.starts_with("ssl.") && !HARMLESS.contains(&key);
    match settings.entries.iter().find(|(key, it)| is_left(key) && !it.value.is_empty()) {
        Some((_, left)) => Err(left.error("kwire cannot honour this security setting")),
        None => Ok(tls),
    }
}

fn authorization(settings: &mut Settings) -> Result<Option<Secret>, PropertiesError> {
    settings.only("basic.auth.credentials.source", |it| it == "user_info", "only USER_INFO is supported")?;
    let is_supported = |it: &str| ["static_token", "oauthbearer"].contains(&it);
    settings.only("bearer.auth.credentials.source", is_supported, "only STATIC_TOKEN and OAUTHBEARER are supported")?;
    if let Some(info) = settings.take(&["basic.auth.user.info"]) {
        let (user, password) = info.value.split_once(':').ok_or_else(|| info.error("expected USER:PASSWORD"))?;
        return Ok(Some(basic(user, &Secret::new(password))));
    }
    Ok(settings.take(&["bearer.auth.token"]).map(|token| Secret::new(format!("Bearer {}", token.value))))
}

fn oauth(settings: &mut Settings) -> Result<Option<OAuth>, PropertiesError> {
    let Some(url) = settings.take(&["bearer.auth.issuer.endpoint.url"]) else { return Ok(None) };
    let mut needed =
        |key: &str| settings.take(&[key]).map(|it| it.value).ok_or_else(|| url.error(format!("it needs {key}")));
    let oauth = OAuth {
        token_url: url.value.clone(),
        client_id: needed("bearer.auth.client.id")?,
        client_secret: Secret::new(needed("bearer.auth.client.secret")?),
        scope: needed("bearer.auth.scope").ok(),
        extensions: <_>::default(),
    };
    oauth.checked().map(Some).map_err(|problem| url.error(problem))
}
