//! Taking a service on and off a cluster, each as one plan.

use super::{DeletePassword, Entity, QUOTA_KEYS, SetPassword, SetQuotas};
use crate::{
    admin::{
        Batch, Change,
        acls::{Binding, CreateAcls, DeleteAcls, Filter},
        plan::invalid,
        topics::CreateTopic,
    },
    client::{
        Error,
        sasl::{Mechanism, Secret},
    },
    schema::Permission,
};

const ITERATIONS: u32 = 8192;

/// All that a new service is given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Onboarding {
    /// Without `User:`.
    pub user: String,
    /// `None` for a service that signs in some other way.
    pub password: Option<(Mechanism, Secret)>,
    pub topic: Option<CreateTopic>,
    pub bindings: Vec<Binding>,
    /// By the key of each.
    pub quotas: Vec<(String, f64)>,
}

impl Onboarding {
    /// The password comes last, so that nobody can sign in before their quota holds. One that is there is refused.
    pub fn change(self) -> Change {
        let mut parts = Vec::from_iter(self.topic.map(Change::from));
        parts.extend((!self.bindings.is_empty()).then(|| CreateAcls::typed(self.bindings).into()));
        let quotas = self.quotas.iter().map(|(key, value)| (key.clone(), Some(*value)));
        parts.extend((!self.quotas.is_empty()).then(|| SetQuotas::new(Entity::user(&self.user), quotas).into()));
        let first = |(mechanism, password)| SetPassword::new(&self.user, mechanism, ITERATIONS, password).first();
        parts.extend(self.password.map(first).map(Change::from));
        Batch::all_or_nothing(format!("Onboard User:{}", self.user), parts).into()
    }
}

/// 128 random bits, in characters that no config file has to escape.
pub fn new_password() -> Result<Secret, Error> {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits).or_else(|error| invalid(format!("there is no secure random source: {error}")))?;
    Ok(Secret::new(hex::encode(bits)))
}

/// Takes away a principal's passwords, what ACLs allow it, and its quotas, with those of `quota_holders` that name it.
/// Its denials stay: without them it could do more than before.
pub fn offboarding(principal: &str, quota_holders: impl IntoIterator<Item = Entity>, has_authorizer: bool) -> Change {
    let allowed = Filter { principal: Some(principal.into()), permission: Permission::ALLOW, ..Filter::ALL };
    let mut parts = Vec::from_iter(has_authorizer.then(|| Change::from(DeleteAcls::matching(allowed))));
    if let Some(user) = principal.strip_prefix("User:") {
        let mechanisms = [Mechanism::ScramSha256, Mechanism::ScramSha512];
        parts.splice(..0, mechanisms.map(|it| DeletePassword::new(user, it).into()));
        let with_clients = quota_holders.into_iter().filter(|it| it.user_name() == Some(user) && it.0.len() > 1);
        let removal = |entity| SetQuotas::new(entity, QUOTA_KEYS.map(|key| (key.to_owned(), None))).into();
        parts.extend([Entity::user(user)].into_iter().chain(with_clients).map(removal));
    }
    Batch::new(format!("Offboard {principal}"), parts).into()
}
