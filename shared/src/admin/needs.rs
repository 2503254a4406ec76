//! What a kind of change needs, so that a host can say beforehand why it would be refused.

use crate::{
    client::Supported,
    effect::{self, Role},
    schema::{Api, ApiKey, Operation, ResourceType, Rights},
};

/// A role, an API and an ACL. The bridge and the broker still have the last word.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    role: Role,
    api: ApiKey,
    /// What will do where the brokers lack `api`.
    older_api: Option<ApiKey>,
    acl: Option<(Operation, ResourceType)>,
}

impl Needs {
    /// The API, and the role that [`effect`] gives it.
    pub(super) fn api(api: ApiKey) -> Self {
        Self { role: effect::least_role(Api::of(api)), api, older_api: None, acl: None }
    }

    pub(super) fn or_older(self, api: ApiKey) -> Self {
        Self { older_api: Some(api), ..self }
    }

    pub(super) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub(super) fn with_acl(self, operation: Operation, on: ResourceType) -> Self {
        Self { acl: Some((operation, on)), ..self }
    }

    /// The least role on a bridge.
    pub fn role(self) -> Role {
        self.role
    }

    /// Whether a grant on a topic or a group can give it.
    pub fn is_grantable(self) -> bool {
        effect::scope::has_rule(Api::of(self.api)) && self.acl.is_none_or(|(_, on)| on != ResourceType::CLUSTER)
    }

    /// Whether somebody who lacks it can preview such a change, and store it for another to apply.
    pub fn can_be_proposed(self) -> bool {
        use ApiKey::{AlterUserScramCredentials, Produce, UpdateFeatures};
        !matches!(self.api, Produce | AlterUserScramCredentials | UpdateFeatures)
            && !Api::of(self.api).name.contains("Token")
    }

    /// Says which API and version a broker lacks, if it does.
    pub fn missing_api(self, broker: &Supported) -> Option<String> {
        let spoken = super::spoken();
        let lack = |api| broker.choose(*spoken.iter().find(|speaks| speaks.api.is(api))?).err();
        let has_older = self.older_api.is_some_and(|api| lack(api).is_none());
        lack(self.api).filter(|_| !has_older).map(|error| format!("This {error}"))
    }

    /// Says which ACL is missing, given the rights on the cluster, and on the topic or group that it is about.
    pub fn missing_acl(self, on_cluster: Rights, on_subject: Rights) -> Option<String> {
        match self.acl? {
            (operation, ResourceType::CLUSTER) => on_cluster.missing(operation, "the cluster"),
            (operation, ResourceType::GROUP) => on_subject.missing(operation, "this group"),
            (operation, _) => on_subject.missing(operation, "this topic"),
        }
    }
}
