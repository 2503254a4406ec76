//! The `sasl.` settings of a client file. The names of known classes select what is built in, and nothing is loaded.

use kwire_shared::client::sasl::{Credentials, Mechanism, Secret};

use super::{PropertiesError, Setting, Settings, jaas_options::JaasOptions, oauth, settings::without_scheme};
use crate::config::{
    Kerberos, Login, Sasl, TicketCache,
    login::{Held, Named},
};

const MODULES: &[&str] =
    &["PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "Krb5LoginModule", "IAMLoginModule"];

/// For personal sign-in, where the credentials are left unread.
pub fn offered_first(settings: &mut Settings) -> Result<Option<Mechanism>, PropertiesError> {
    mechanism(settings)?.map(|(named, setting)| named.personal().map_err(|problem| setting.error(problem))).transpose()
}

pub fn read(settings: &mut Settings) -> Result<Held, PropertiesError> {
    let (named, setting) = mechanism(settings)?.unzip();
    let mut jaas = JaasOptions::take_from(settings, setting)?;
    if jaas.module.as_ref().is_some_and(|module| !MODULES.contains(&module.as_str())) {
        return Err(
            jaas.error("only Kafka's own login modules, Java's for Kerberos and Amazon's for MSK are supported")
        );
    }
    let has_password = settings.entries.contains_key("sasl.username");
    let held = match named {
        None if has_password || jaas.module.as_ref().is_some_and(|module| module != "Krb5LoginModule") => {
            return Err(jaas.error("sasl.mechanism is not set, so it is GSSAPI, which these credentials are not for"));
        }
        None | Some(Named::Kerberos) => Held::Login(Login::Kerberos(kerberos(settings, &mut jaas)?)),
        Some(Named::AwsIam) => {
            let is_amazons = |class: &str| class.ends_with(".iamclientcallbackhandler");
            settings.only("sasl.client.callback.handler.class", is_amazons, oauth::NO_CLASS)?;
            Held::Login(Login::AwsIam(oauth::aws(&mut jaas)?))
        }
        Some(Named::Common(Mechanism::OAuthBearer)) => oauth::read(settings, &mut jaas)?,
        Some(Named::Common(mechanism)) => Held::Sasl(password(mechanism, settings, &mut jaas)?),
    };
    jaas.finish().map(|()| held)
}

fn mechanism(settings: &mut Settings) -> Result<Option<(Named, Setting)>, PropertiesError> {
    let setting = settings.take(&["sasl.mechanism", "sasl.mechanisms"]);
    setting.map(|it| Ok((Named::parse(&it.value).map_err(|problem| it.error(problem))?, it))).transpose()
}

fn password(mechanism: Mechanism, settings: &mut Settings, jaas: &mut JaasOptions) -> Result<Sasl, PropertiesError> {
    let mut needed = |option: &str, key: &str| {
        let found = jaas.either(option, settings, &[key]);
        found.ok_or_else(|| jaas.error(format!("{} needs {option} in the JAAS line, or {key}", mechanism.name())))
    };
    let (user, password) = (needed("username", "sasl.username")?, needed("password", "sasl.password")?);
    let token = jaas.take("tokenauth").map(|value| ("tokenauth".into(), value)).into_iter().collect();
    Ok(Sasl::Password(Credentials::new(mechanism, user, Secret::new(password)).with_extensions(token)))
}

fn kerberos(settings: &mut Settings, jaas: &mut JaasOptions) -> Result<Kerberos, PropertiesError> {
    let service = jaas.either("serviceName", settings, &["sasl.kerberos.service.name"]).unwrap_or("kafka".into());
    let krb5_conf = settings.system_file("java.security.krb5.conf");
    let (principal, keytab, cache) = match &jaas.module {
        Some(_) => {
            let (keytab, cache) = (jaas.take("keyTab"), jaas.take("ticketCache"));
            let keytab = jaas.is_on("useKeyTab").then(|| keytab.unwrap_or("/etc/krb5.keytab".into()));
            let cache = jaas.is_on("useTicketCache").then(|| cache.map_or(TicketCache::Usual, TicketCache::Named));
            (jaas.take("principal"), keytab, cache)
        }
        // librdkafka uses its principal only to run kinit with the keytab.
        None => match settings.text(&["sasl.kerberos.keytab"]) {
            Some(keytab) => (settings.text(&["sasl.kerberos.principal"]), Some(keytab), None),
            None => (None, None, Some(TicketCache::Usual)),
        },
    };
    if keytab.is_none() && cache.is_none() {
        return Err(
            jaas.error("Kerberos needs useKeyTab=true or useTicketCache=true, since kwire asks for no password")
        );
    }
    let keytab = keytab.map(|path| settings.locate(without_scheme(&path)));
    Ok(Kerberos { service, principal, keytab, cache, krb5_conf })
}
