//! Where a client file gets OAUTHBEARER's token from.

use std::collections::BTreeMap;

use kwire_shared::client::sasl::Secret;
use serde_json::{Map, Value};

use super::{PropertiesError, Setting, Settings, jaas_options::JaasOptions, settings::without_scheme, strimzi, tls};
use crate::config::{
    Aws, ClientProof, Grant, Login, Tls, TokenRequest, TokenSource,
    assertion::{Assertion, Signing},
    check_url,
    login::{AwsRole, Given, Held},
    read_text,
};

pub const NO_CLASS: &str = "kwire loads no class, and has nothing built in for this one";
const URL: &str = "sasl.oauthbearer.token.endpoint.url";

pub fn read(settings: &mut Settings, jaas: &mut JaasOptions) -> Result<Held, PropertiesError> {
    let mut extensions = extensions(settings, jaas)?;
    // Amazon's files name their class twice.
    let is_amazons = |class: &str| class.ends_with(".iamoauthbearerlogincallbackhandler");
    settings.only("sasl.client.callback.handler.class", is_amazons, NO_CLASS)?;
    let source = match settings.take(&["sasl.login.callback.handler.class"]) {
        None if settings.entries.contains_key(URL) => apache(settings, jaas)?,
        None => unsigned(settings, jaas, &mut extensions)?,
        Some(handler) => match handler.class() {
            "OAuthBearerLoginCallbackHandler" => apache(settings, jaas)?,
            "OAuthBearerUnsecuredLoginCallbackHandler" => unsigned(settings, jaas, &mut extensions)?,
            "JaasClientOauthLoginCallbackHandler" => {
                extensions.extend(jaas.take_all("oauth.sasl.extension."));
                strimzi::read(settings, jaas)?
            }
            "IAMOAuthBearerLoginCallbackHandler" => return Ok(Held::Login(Login::AwsBearer(aws(jaas)?))),
            "GcpLoginCallbackHandler" => TokenSource::Google { principal: None },
            // Spring Cloud Azure's, Kafbat's and Conduktor's.
            "KafkaOAuth2AuthenticateCallbackHandler"
            | "AzureEntraLoginCallbackHandler"
            | "AzureManagedIdentityCallbackHandler" => TokenSource::Azure { scope: jaas.take("scope") },
            _ => return Err(handler.error(NO_CLASS)),
        },
    };
    Held::bearer(source, extensions).map_err(|problem| jaas.error(problem))
}

/// The options of Amazon's login module.
pub fn aws(jaas: &mut JaasOptions) -> Result<Aws, PropertiesError> {
    let (profile, sts_region) = (jaas.take("awsProfileName"), jaas.take("awsStsRegion"));
    let Some(arn) = jaas.take("awsRoleArn") else { return Ok(Aws { profile, ..Aws::default() }) };
    let keys = match (jaas.take("awsRoleAccessKeyId"), jaas.take("awsRoleSecretAccessKey")) {
        (None, None) => None,
        (Some(access_key_id), Some(secret_access_key)) => {
            let session_token = jaas.take("awsRoleSessionToken");
            Some(reqsign_aws_v4::Credential { access_key_id, secret_access_key, session_token, expires_in: None })
        }
        _ => return Err(jaas.error("give both awsRoleAccessKeyId and awsRoleSecretAccessKey, or neither")),
    };
    let (session_name, external_id) = (jaas.take("awsRoleSessionName"), jaas.take("awsRoleExternalId"));
    Ok(Aws { region: None, profile, role: Some(AwsRole { arn, session_name, external_id, sts_region, keys }) })
}

/// The token endpoint's own TLS settings, which are options that start with `prefix` and then `ssl.`.
pub fn endpoint_tls(settings: &Settings, jaas: &mut JaasOptions, prefix: &str) -> Result<Option<Tls>, PropertiesError> {
    let entry = |(end, value): (String, String)| (format!("ssl.{end}"), Setting { key: end, value, line: 0 });
    let entries = BTreeMap::from_iter(jaas.take_all(&format!("{prefix}ssl.")).into_iter().map(entry));
    if entries.is_empty() {
        return Ok(None);
    }
    let mut own = Settings { entries, path: settings.path };
    let tls = tls::read_for("The token endpoint", &mut own).map_err(|error| match error {
        PropertiesError::Setting { key, problem, .. } => jaas.error(format!("{prefix}ssl.{key}: {problem}")),
        other => other,
    })?;
    match own.entries.keys().find(|key| !super::HARMLESS.contains(&key.as_str())) {
        Some(left) => Err(jaas.error(format!("kwire cannot honour its option {prefix}{left}"))),
        None => Ok(Some(tls)),
    }
}

fn extensions(settings: &mut Settings, jaas: &mut JaasOptions) -> Result<BTreeMap<String, String>, PropertiesError> {
    let mut extensions = jaas.take_all("extension_");
    if let Some(list) = settings.take(&["sasl.oauthbearer.extensions"]) {
        for pair in list.value.split(',') {
            let (key, value) = pair.split_once('=').ok_or_else(|| list.error("expected key=value,key=value"))?;
            extensions.insert(key.trim().into(), value.trim().into());
        }
    }
    Ok(extensions)
}

/// Kafka's own login handler, and librdkafka's `oidc` method (KIP-768).
fn apache(settings: &mut Settings, jaas: &mut JaasOptions) -> Result<TokenSource, PropertiesError> {
    settings.only("sasl.oauthbearer.method", |value| value == "oidc", "expected oidc, since a token URL is given")?;
    let is_kafkas = |class: &str| class.starts_with("org.apache.kafka.");
    settings.only("sasl.oauthbearer.jwt.validator.class", is_kafkas, NO_CLASS)?;
    let is_jwt_bearer = is_jwt_bearer(settings)?;
    let url = settings.take(&[URL]).ok_or_else(|| jaas.error(format!("OAUTHBEARER needs {URL}")))?;
    if url.value.starts_with("file:") {
        return Ok(TokenSource::Given(Given::File(settings.locate(without_scheme(&url.value)))));
    }
    check_url(&url.value).map_err(|problem| url.error(problem))?;
    let is_encoded = settings.parsed("sasl.oauthbearer.header.urlencode")? == Some(true);
    let mut client = |option: &str, part: &str| {
        let keys = ["client", "client.credentials.client"].map(|it| format!("sasl.oauthbearer.{it}.{part}"));
        jaas.either(option, settings, &[&keys[0], &keys[1]])
    };
    let (id, secret) = (client("clientId", "id"), client("clientSecret", "secret"));
    let scope = jaas.either("scope", settings, &["sasl.oauthbearer.scope"]);
    let encoded =
        |text: String| if is_encoded { form_urlencoded::byte_serialize(text.as_bytes()).collect() } else { text };
    let request = match (assertion(settings)?, is_jwt_bearer, id, secret) {
        (Some(assertion), true, ..) => {
            TokenRequest { grant: Grant::JwtBearer(assertion), ..TokenRequest::new(url.value, None, None, scope) }
        }
        (Some(assertion), false, id, _) => {
            TokenRequest::new(url.value, id, Some(ClientProof::Assertion(assertion)), scope)
        }
        (None, true, ..) => return Err(url.error("the jwt-bearer grant needs an assertion file or a private key")),
        (None, false, Some(id), Some(secret)) => {
            let proof = ClientProof::Secret(Secret::new(encoded(secret)));
            TokenRequest::new(url.value, Some(encoded(id)), Some(proof), scope)
        }
        (None, false, id, _) => {
            let (option, key) = if id.is_none() { ("clientId", "id") } else { ("clientSecret", "secret") };
            return Err(
                jaas.error(format!("OAUTHBEARER needs {option} in the JAAS line, or sasl.oauthbearer.client.{key}"))
            );
        }
    };
    let own_ca = settings.take(&["https.ca.location"]).map(|file| {
        let store =
            crate::config::read_store(&settings.locate(&file.value), None).map_err(|error| file.error(error))?;
        Tls::new(Some(store), None, rustls::DEFAULT_VERSIONS).map_err(|error| file.error(error))
    });
    let tls = endpoint_tls(settings, jaas, "")?.or(own_ca.transpose()?);
    Ok(TokenSource::Endpoint(Box::new(TokenRequest { tls, ..request })))
}

fn is_jwt_bearer(settings: &mut Settings) -> Result<bool, PropertiesError> {
    let Some(choice) = settings.take(&["sasl.oauthbearer.jwt.retriever.class", "sasl.oauthbearer.grant.type"]) else {
        return Ok(false);
    };
    match choice.class() {
        "JwtBearerJwtRetriever" | "urn:ietf:params:oauth:grant-type:jwt-bearer" => Ok(true),
        "DefaultJwtRetriever" | "ClientCredentialsJwtRetriever" | "FileJwtRetriever" | "client_credentials" => {
            Ok(false)
        }
        _ => Err(choice.error(NO_CLASS)),
    }
}

fn assertion(settings: &mut Settings) -> Result<Option<Assertion>, PropertiesError> {
    let key = |end: &str| format!("sasl.oauthbearer.assertion.{end}");
    if let Some(file) = settings.text(&[&key("file")]) {
        // As in Kafka, a ready assertion leaves the rest of these unused.
        settings.entries.retain(|name, _| !name.starts_with(&key("")));
        return Ok(Some(Assertion::Given(Given::File(settings.locate(&file)))));
    }
    let Some(file) = settings.take(&[&key("private.key.file")]) else { return Ok(None) };
    let passphrase = settings.secret(&[&key("private.key.passphrase")]);
    let mut signing = Signing::new(settings.locate(&file.value), passphrase).map_err(|error| file.error(error))?;
    let algorithm = signing.algorithm().map_err(|error| file.error(error))?;
    let is_the_keys = |named: &str| named.eq_ignore_ascii_case(algorithm);
    settings.only(&key("algorithm"), is_the_keys, &format!("the key is one for {algorithm}"))?;
    for claim in ["iss", "sub", "aud"] {
        let value = settings.text(&[&key(&format!("claim.{claim}"))]);
        signing.claims.extend(value.map(|value| (claim.into(), value.into())));
    }
    if let Some(template) = settings.take(&[&key("template.file"), &key("jwt.template.file")]) {
        #[derive(serde::Deserialize, Default)]
        #[serde(default)]
        struct Template {
            header: Map<String, Value>,
            payload: Map<String, Value>,
        }
        let text = read_text(&settings.locate(&template.value)).map_err(|error| template.error(error))?;
        let Template { header, payload } = serde_json::from_str(&text).map_err(|error| template.error(error))?;
        signing.header = header;
        signing.claims.extend(payload);
    }
    signing.lasts_seconds = settings.parsed::<u32>(&key("claim.exp.seconds"))?.map_or(signing.lasts_seconds, i64::from);
    signing.early_seconds = settings.parsed::<u32>(&key("claim.nbf.seconds"))?.map_or(signing.early_seconds, i64::from);
    signing.has_id = settings.parsed(&key("claim.jti.include"))?.unwrap_or(false);
    Ok(Some(Assertion::Signed(Box::new(signing))))
}

/// What both clients do with no token URL (KIP-255).
fn unsigned(
    settings: &mut Settings,
    jaas: &mut JaasOptions,
    extensions: &mut BTreeMap<String, String>,
) -> Result<TokenSource, PropertiesError> {
    settings.only("sasl.oauthbearer.method", |value| value == "default", &format!("it needs {URL}"))?;
    settings.take(&["enable.sasl.oauthbearer.unsecure.jwt"]);
    extensions.extend(jaas.take_all("unsecuredLoginExtension_"));
    let strings = jaas.take_all("unsecuredLoginStringClaim_");
    let mut claims = Map::from_iter(strings.into_iter().map(|(name, value)| (name, value.into())));
    for (name, list) in jaas.take_all("unsecuredLoginListClaim_") {
        // Its first character is its separator.
        let mut rest = list.chars();
        let items = rest.next().map(|separator| Vec::from_iter(rest.as_str().split(separator)));
        claims.insert(name, items.unwrap_or_default().into());
    }
    let mut seconds = jaas.take("unsecuredLoginLifetimeSeconds");
    if let Some(config) = settings.take(&["sasl.oauthbearer.config"]) {
        for pair in config.value.split_whitespace() {
            match pair.split_once('=').unwrap_or((pair, "")) {
                ("principal", name) => drop(claims.insert("sub".into(), name.into())),
                ("scope", list) => drop(claims.insert("scope".into(), list.split(',').collect())),
                ("lifeSeconds", text) => seconds = Some(text.into()),
                (key, value) => match key.strip_prefix("extension_") {
                    Some(name) => drop(extensions.insert(name.into(), value.into())),
                    None => return Err(config.error("kwire takes principal, scope, lifeSeconds and extensions here")),
                },
            }
        }
    }
    if claims.is_empty() {
        return Err(jaas.error(format!("OAUTHBEARER needs {URL}")));
    }
    let seconds = seconds.map_or(Ok(3600), |text| text.parse::<u32>());
    let seconds = seconds.map_err(|_| jaas.error("the token's lifetime is not a number of seconds"))?;
    Ok(TokenSource::Unsigned { claims, seconds: seconds.into() })
}
