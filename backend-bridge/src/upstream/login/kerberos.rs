//! Kerberos as SASL's GSSAPI (RFC 4752), with tickets from a keytab or a ticket cache. No system library is used.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use krb5::{
    AsyncKdcClient, CacheName, ClientError, Credentials, InitiatorContext, Keytab, Krb5Conf, Principal,
    initiator::{GSS_C_INTEG_FLAG, GSS_C_MUTUAL_FLAG},
};
use kwire_shared::{
    client::{
        Cause,
        sasl::{Answer, Steps},
    },
    units::some_of,
};
use tokio::{net::lookup_host, sync::Mutex, task::spawn_blocking, time::sleep};

use super::{Attempt, now_seconds, refused, until};
use crate::{
    config::{GSSAPI, Kerberos, TicketCache},
    upstream::{Failure, Route, Step},
};

const KDC_TIMEOUT: Duration = Duration::from_secs(2);
const UNKNOWN_SERVICE: i32 = 7;
const KINIT: &str = "Run kinit, or give a keytab.";

pub struct Tickets {
    settings: Kerberos,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// The ticket that others are got with.
    granting: Option<Credentials>,
    by_host: HashMap<String, Credentials>,
}

impl Tickets {
    /// A ticket from a cache can be renewed only while it lasts, so that is done even while nobody connects.
    pub fn kept_fresh(settings: Kerberos) -> Arc<Self> {
        let tickets = Arc::new(Self { settings, held: Mutex::default() });
        if let (Some(_), Ok(runtime)) = (&tickets.settings.cache, tokio::runtime::Handle::try_current()) {
            runtime.spawn(keep_renewing(Arc::downgrade(&tickets)));
        }
        tickets
    }

    pub async fn attempt(&self, route: &Route) -> Result<Attempt, Failure> {
        let ticket = self.ticket_for(route).await?;
        let started = InitiatorContext::new(&ticket, GSS_C_MUTUAL_FLAG | GSS_C_INTEG_FLAG);
        let (mut context, first) =
            started.map_err(|error| refused(format!("the ticket cannot be used: {error}"), KINIT))?;
        let mut has_chosen = false;
        let steps = Steps::new(GSSAPI, first, move |challenge| answer(&mut context, &mut has_chosen, challenge));
        let advice = format!(
            "Check that the broker's keytab has the current key of {}, that its clock is within 5 minutes of this machine's, and its sasl.kerberos.principal.to.local.rules.",
            ticket.server
        );
        Ok(Attempt { steps, who: format!("{}, to {}", ticket.client, ticket.server), advice: Some(advice) })
    }

    pub async fn forget(&self) {
        self.held.lock().await.by_host.clear();
    }

    async fn ticket_for(&self, route: &Route) -> Result<Credentials, Failure> {
        let (conf, host) = (self.conf()?, route.name.name());
        let mut held = self.held.lock().await;
        let granting = self.granting(&conf, &mut held).await?;
        if let Some(ticket) = held.by_host.get(host).filter(|it| it.client == granting.client && !is_half_gone(it)) {
            return Ok(ticket.clone());
        }
        let kdc = kdc(&conf, &granting.client.realm).await?;
        let service = |host: &str| {
            let realm = conf.host_realm(host).unwrap_or(&granting.client.realm);
            Principal::new(krb5::client::NT_SRV_HST, [self.settings.service.as_str(), host], realm)
        };
        let mut got = kdc.service_ticket(&granting, &service(host)).await;
        if got.as_ref().is_err_and(|error| error.kdc_code() == Some(UNKNOWN_SERVICE))
            && let Some(canonical) = canonical_name(&conf, route).await
        {
            got = kdc.service_ticket(&granting, &service(&canonical)).await;
        }
        let ticket = got.map_err(|error| failure(&error, &service(host)))?;
        held.by_host.insert(host.into(), ticket.clone());
        Ok(ticket)
    }

    async fn granting(&self, conf: &Krb5Conf, held: &mut Held) -> Result<Credentials, Failure> {
        let cached = match &self.settings.cache {
            Some(cache) => self.read_cache(conf, cache, held.granting.as_ref()).await,
            None => Err(refused("there is no ticket cache", KINIT)),
        };
        let ticket = match (cached, &self.settings.keytab) {
            (Err(_), Some(keytab)) => self.log_in(conf, keytab, held.granting.as_ref()).await?,
            (cached, _) => cached?,
        };
        Ok(held.granting.insert(ticket).clone())
    }

    /// The cache is read each time, so that `kinit` and `kdestroy` count at once. It is never written: a renewed
    /// ticket is kept in memory.
    async fn read_cache(
        &self,
        conf: &Krb5Conf,
        cache: &TicketCache,
        renewed: Option<&Credentials>,
    ) -> Result<Credentials, Failure> {
        let name = match cache {
            TicketCache::Usual => CacheName::default(conf),
            TicketCache::Named(name) => CacheName::parse_with(name, conf),
        };
        let fix = "Run kinit with KRB5CCNAME=FILE:PATH, and give kwire the same.";
        let name = name.map_err(|error| refused(format!("the ticket cache cannot be used: {error}"), fix))?;
        let cache = name.read().map_err(|error| refused(format!("the ticket cache cannot be read: {error}"), KINIT))?;
        if let Some(wanted) = self.principal(conf)?.filter(|wanted| wanted.to_string() != cache.principal.to_string()) {
            let message = format!("the ticket cache {name} is {}'s, and not {wanted}'s", cache.principal);
            return Err(refused(message, format!("Run kinit {wanted}.")));
        }
        let now = now_seconds();
        let renewed = renewed.filter(|it| it.client.to_string() == cache.principal.to_string() && it.endtime > now);
        let ticket = cache.tgt(now).into_iter().chain(renewed.cloned()).max_by_key(|it| it.endtime);
        let ticket =
            ticket.ok_or_else(|| refused(format!("the ticket of {} in {name} has expired", cache.principal), KINIT))?;
        if !is_half_gone(&ticket) || !ticket.can_renew_at(now) {
            return Ok(ticket);
        }
        // While the KDC is away, the old one still serves.
        let renewing = async { kdc(conf, &ticket.client.realm).await.ok()?.renew(&ticket).await.ok() };
        Ok(renewing.await.unwrap_or(ticket))
    }

    async fn log_in(&self, conf: &Krb5Conf, path: &Path, last: Option<&Credentials>) -> Result<Credentials, Failure> {
        if let Some(ticket) = last.filter(|ticket| !is_half_gone(ticket)) {
            return Ok(ticket.clone());
        }
        let fix = format!("List it with klist -kte {}. kwire uses its AES keys.", path.display());
        let keytab = Keytab::load(path).map_err(|error| refused(format!("{}: {error}", path.display()), &fix))?;
        let mut owners = Vec::from_iter(keytab.keys().iter().map(|key| format!("{}@{}", key.principal, key.realm)));
        owners.dedup();
        // As kinit does, the keytab's first is taken if none is named.
        let principal = self.principal(conf)?.or_else(|| Principal::parse(owners.first()?).ok());
        let principal = principal.ok_or_else(|| refused(format!("{} has no AES key", path.display()), &fix))?;
        if !owners.contains(&principal.to_string()) {
            let message = format!("{} has no key for {principal}, but for {}", path.display(), some_of(&owners));
            return Err(refused(message, fix));
        }
        let got = kdc(conf, &principal.realm).await?.login_with_keytab(&principal, &keytab).await;
        match (got, last.filter(|ticket| ticket.endtime > now_seconds())) {
            (Err(ClientError::Unreachable { .. }), Some(last)) => Ok(last.clone()),
            (got, _) => got.map_err(|error| failure(&error, &principal)),
        }
    }

    fn principal(&self, conf: &Krb5Conf) -> Result<Option<Principal>, Failure> {
        let parse = |name: &String| match conf.default_realm().filter(|_| !name.contains('@')) {
            Some(realm) => Principal::parse_in_realm(name, realm),
            None => Principal::parse(name),
        };
        let parsed = self.settings.principal.as_ref().map(parse).transpose();
        parsed.map_err(|error| refused(format!("the principal cannot be read: {error}"), "Write it as NAME@REALM."))
    }

    fn conf(&self) -> Result<Krb5Conf, Failure> {
        let conf = self.settings.krb5_conf.as_ref().map_or_else(Krb5Conf::load_default, |path| Krb5Conf::load([path]));
        conf.map_err(|error| {
            refused(format!("krb5.conf cannot be used: {error}"), "Mend it, or name another in KRB5_CONFIG.")
        })
    }
}

async fn keep_renewing(tickets: Weak<Tickets>) {
    const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
    while let Some(tickets) = tickets.upgrade() {
        // A failure is told to whoever next connects.
        let renewing = async { tickets.granting(&tickets.conf().ok()?, &mut *tickets.held.lock().await).await.ok() };
        let pause = renewing.await.map_or(PAUSES.1, |ticket| until(ticket.endtime) / 4);
        drop(tickets);
        sleep(pause.clamp(PAUSES.0, PAUSES.1)).await;
    }
}

/// The broker first proves who it is, and then offers layers of protection. Kafka's clients choose none.
fn answer(context: &mut InitiatorContext, has_chosen: &mut bool, challenge: &[u8]) -> Answer {
    const NO_LAYER: [u8; 4] = [1, 0, 0, 0];
    let unproven = |error: &dyn std::fmt::Display| format!("the broker could not prove who it is: {error}");
    if !context.is_established() {
        return context.step(challenge).map(|()| Some(Vec::new())).map_err(|error| unproven(&error));
    }
    if std::mem::replace(has_chosen, true) {
        return Ok(None);
    }
    let tokens = context.per_message_tokens().map_err(|error| unproven(&error))?;
    let offer = tokens.verify_wrap_unsealed(challenge).map_err(|error| unproven(&error))?;
    if offer.message.first().is_none_or(|layers| layers & NO_LAYER[0] == 0) {
        return Err("the broker insists on a GSSAPI security layer, which Kafka's protocol does not have".into());
    }
    tokens.emit_wrap_unsealed(context.send_seq(), &NO_LAYER, 0).map(Some).map_err(|error| error.to_string())
}

fn is_half_gone(ticket: &Credentials) -> bool {
    now_seconds() >= ticket.starttime.unwrap_or(ticket.authtime).midpoint(ticket.endtime)
}

async fn kdc(conf: &Krb5Conf, realm: &str) -> Result<AsyncKdcClient, Failure> {
    let fix = "Name its KDC under [realms] in /etc/krb5.conf, or in the file that KRB5_CONFIG names.";
    let found = AsyncKdcClient::from_config(conf, realm).await.map_err(|error| refused(error, fix))?;
    Ok(found.into_client().with_timeout(KDC_TIMEOUT).into())
}

/// The name that an alias or an IP address stands for, by reverse DNS, as Java and MIT's library find it.
async fn canonical_name(conf: &Krb5Conf, route: &Route) -> Option<String> {
    let is_off = |setting: &&str| conf.get(&["libdefaults", setting]).is_some_and(|it| ["false", "no"].contains(&it));
    if route.name != route.local || ["rdns", "dns_canonicalize_hostname"].iter().any(is_off) {
        return None;
    }
    let address = lookup_host((route.name.host.as_str(), 0)).await.ok()?.next()?;
    let name = spawn_blocking(move || dns_lookup::lookup_addr(&address.ip())).await.ok()?.ok()?;
    Some(name.to_lowercase())
}

/// The codes are those of RFC 4120, section 7.5.9.
fn failure(error: &ClientError, principal: &Principal) -> Failure {
    match (error, error.kdc_code()) {
        (ClientError::Unreachable { .. }, _) => Failure::new(Step::Sasl, Cause::Network, error)
            .fix("Check the realm's kdc in krb5.conf, and that its port is open to this machine."),
        (_, Some(6)) => refused(format!("the KDC does not know {principal}"), "Check its name and its realm."),
        (_, Some(UNKNOWN_SERVICE)) => refused(
            format!("the KDC does not know the service principal {principal}"),
            "Check the service name, and use the host name that is in the broker's own principal.",
        ),
        (_, Some(18 | 23)) => {
            refused(format!("{principal} is locked, or its key has expired"), "Ask the realm's administrator.")
        }
        (ClientError::Crypto(_), _) | (_, Some(24 | 31)) => refused(
            format!("the keytab's key is not the one that the KDC has for {principal}"),
            "Export the keytab again.",
        ),
        (_, Some(32)) => {
            refused("the KDC says that the ticket has expired", "Run kinit, or check this machine's clock.")
        }
        (_, Some(33 | 37)) => refused(
            "this machine's clock is too far from the KDC's",
            "Set both by NTP. Kerberos allows 5 minutes between them.",
        ),
        _ => refused(format!("Kerberos failed for {principal}: {error}"), "Try the same with kinit and kvno."),
    }
}
