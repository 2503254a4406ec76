//! The `oauth.` options of Strimzi's login handler.

use kwire_shared::client::sasl::Secret;

use super::{PropertiesError, Settings, jaas_options::JaasOptions, oauth::endpoint_tls};
use crate::config::{ClientProof, Grant, TokenRequest, TokenSource, assertion::Assertion, login::Given};

pub fn read(settings: &Settings, jaas: &mut JaasOptions) -> Result<TokenSource, PropertiesError> {
    let tls = endpoint_tls(settings, jaas, "oauth.")?;
    let mut given = |name: &str| {
        let text = option(jaas, name).map(|text| Given::Text(Secret::new(text)));
        option(jaas, &format!("{name}.location")).map(|path| Given::File(settings.locate(&path))).or(text)
    };
    let (access_token, refresh_token) = (given("access.token"), given("refresh.token"));
    let assertion = given("client.assertion").map(|given| ClientProof::Assertion(Assertion::Given(given)));
    let [url, client_id, secret, scope, audience, user, password] = [
        "token.endpoint.uri",
        "client.id",
        "client.secret",
        "scope",
        "audience",
        "password.grant.username",
        "password.grant.password",
    ]
    .map(|name| option(jaas, name));
    if option(jaas, "client.assertion.type").is_some_and(|kind| !kind.ends_with(":jwt-bearer")) {
        return Err(jaas.error("oauth.client.assertion.type: kwire sends only jwt-bearer assertions"));
    }
    // What is given first here wins, as in Strimzi.
    if let Some(token) = access_token {
        return Ok(TokenSource::Given(token));
    }
    let proof = secret.map(|secret| ClientProof::Secret(Secret::new(secret))).or(assertion);
    let grant = match (refresh_token, user.zip(password)) {
        (Some(token), _) => Grant::RefreshToken(token),
        (None, Some((user, password))) => Grant::Password { user, password: Secret::new(password) },
        (None, None) if proof.is_some() => Grant::ClientCredentials,
        (None, None) => return Err(jaas.error("it needs oauth.client.secret, an assertion, a token or a password")),
    };
    let url = url.ok_or_else(|| jaas.error("it needs oauth.token.endpoint.uri"))?;
    let client_id = client_id.ok_or_else(|| jaas.error("it needs oauth.client.id"))?;
    let mut request = TokenRequest { grant, tls, ..TokenRequest::new(url, Some(client_id), proof, scope) };
    request.parameters.extend(audience.map(|audience| ("audience", audience)));
    Ok(TokenSource::Endpoint(Box::new(request)))
}

/// Strimzi also takes each from a variable, such as `OAUTH_CLIENT_SECRET`.
fn option(jaas: &mut JaasOptions, name: &str) -> Option<String> {
    let name = format!("oauth.{name}");
    jaas.take(&name).or_else(|| std::env::var(name.to_uppercase().replace('.', "_")).ok())
}
