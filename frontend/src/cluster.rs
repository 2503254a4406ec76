use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use kwire_shared::{
    admin::{self, history::Entry, partitions::Moving},
    bridge::{Auth, ClusterInfo, Role},
    client::{Action, Answers, Client, Error, Exchange, Negotiated, Partition, Speaks},
    effect,
    health::{Finding, Series},
    schema::{Api, ApiKey, ConfigResource, Operation, Rights},
};
use leptos::prelude::*;

use crate::{components::form::Form, router, sampler::Watch, storage::Slot, transport::Bridge};

/// One cluster, for as long as the page is open. Credentials live in its client, and nowhere else.
#[derive(Clone, Copy)]
pub struct Cluster {
    pub info: StoredValue<ClusterInfo>,
    pub role: Role,
    client: StoredValue<Client, LocalStorage>,
    /// Who signed in from this page.
    pub user: RwSignal<Option<String>>,
    /// Who signed in to the bridge.
    pub person: StoredValue<Option<String>>,
    /// What tells `user` from others. A token has no user name.
    pub principal: RwSignal<Option<String>>,
    /// The entries of the history that the browser had no room for.
    pub unstored: RwSignal<Vec<Entry>>,
    /// The reassignments that are running, where those may be listed.
    pub moving: RwSignal<BTreeMap<Partition, Moving>>,
    /// Makes everything on the page read again.
    pub refresh: Trigger,
    /// The cluster's own id, once a broker has told it.
    pub id: RwSignal<Option<String>>,
    pub history_changed: Trigger,
    /// The entries of the history that this page is seeing through.
    pub attended: RwSignal<Vec<i64>>,
    pub watch: RwSignal<Option<Arc<Watch>>>,
    pub series: RwSignal<Series>,
    /// The findings that are not to be shown, one key on each line.
    pub muted: RwSignal<String>,
    pub is_searching: RwSignal<bool>,
    pub vitals: RwSignal<Option<Arc<Vitals>>>,
    pub is_connected: RwSignal<bool>,
    /// The latest action of each query on the page, which keeps the bytes behind what is shown.
    pub sources: RwSignal<Vec<ArcRwSignal<Option<Arc<Action>>>>>,
    /// The actions of the latest changes.
    pub changes: RwSignal<Vec<Arc<Action>>>,
    /// The name of the cap on versions, or empty.
    pub cap: RwSignal<String>,
    pub dialog: RwSignal<Option<Form>>,
    /// The exchange that is open in the drawer.
    pub inspected: RwSignal<Option<Arc<Exchange>>>,
}

/// What every page of a cluster needs to know.
pub struct Vitals {
    pub id: Option<String>,
    pub handshakes: Answers<i32, Negotiated>,
    pub rights: Rights,
}

impl Vitals {
    pub async fn read(client: Client) -> Result<Self, Error> {
        let metadata = client.metadata(Some(&[])).await?;
        let (handshakes, rights) =
            futures::join!(admin::cluster::handshakes(&client, &metadata), admin::cluster::rights(&client));
        Ok(Self { id: metadata.cluster_id, handshakes, rights })
    }
}

impl Cluster {
    pub fn new(info: ClusterInfo, role: Role, person: Option<String>) -> Self {
        Self {
            role,
            person: StoredValue::new(person),
            principal: RwSignal::default(),
            unstored: RwSignal::default(),
            moving: RwSignal::default(),
            client: StoredValue::new_local(Client::new(Rc::new(Bridge { cluster: info.name.clone() }))),
            muted: RwSignal::default(),
            watch: RwSignal::default(),
            series: RwSignal::default(),
            info: StoredValue::new(info),
            user: RwSignal::default(),
            refresh: Trigger::new(),
            id: RwSignal::default(),
            history_changed: Trigger::new(),
            attended: RwSignal::default(),
            is_searching: RwSignal::default(),
            vitals: RwSignal::default(),
            is_connected: RwSignal::new(true),
            sources: RwSignal::default(),
            changes: RwSignal::default(),
            cap: RwSignal::default(),
            dialog: RwSignal::default(),
            inspected: RwSignal::default(),
        }
    }

    pub fn name(self) -> String {
        self.info.with_value(|info| info.name.clone())
    }

    /// For what sends nothing, such as reading the log.
    pub fn client(self) -> Client {
        self.client.get_value()
    }

    pub fn begin(self, label: &str) -> Client {
        self.client.with_value(|client| client.begin(label))
    }

    /// A place in the drawer for an action, for as long as the current part of the page is there.
    pub fn source(self) -> RwSignal<Option<Arc<Action>>> {
        let source = ArcRwSignal::new(None);
        self.sources.update(|sources| sources.push(source.clone()));
        let own = source.clone();
        on_cleanup(move || _ = self.sources.try_update(|sources| sources.retain(|other| *other != own)));
        source.into()
    }

    fn muted_slot(self) -> Slot {
        Slot::new(self, "kwire.muted.v1", &self.name())
    }

    /// For once it is known who is looking.
    pub fn load_muted(self) {
        self.muted.set(self.muted_slot().read().unwrap_or_default());
    }

    pub fn is_muted(self, finding: &Finding) -> bool {
        let key = finding_key(finding);
        self.muted.read().lines().any(|line| line == key)
    }

    /// It holds for this page even if it cannot be stored.
    pub fn toggle_muted(self, finding: &Finding) -> Result<(), String> {
        let (key, muted) = (finding_key(finding), self.muted.get_untracked());
        let others = muted.lines().filter(|line| *line != key);
        let all = Vec::from_iter(others.chain((!muted.lines().any(|line| line == key)).then_some(&*key))).join("\n");
        self.muted.set(all.clone());
        self.muted_slot().write(&all)
    }

    pub fn missing_role(self, needed: Role) -> Option<String> {
        (self.role < needed).then(|| format!("Needs the role {}", needed.name()))
    }

    pub fn needs_sign_in(self) -> bool {
        self.info.with_value(|info| info.auth == Auth::Personal) && self.user.with(Option::is_none)
    }

    pub fn href(self, page: &[&str]) -> String {
        router::href(&[&["c", &self.name()], page].concat())
    }

    /// A group's id is free text, and no path can hold these three.
    pub fn group_href(self, id: &str) -> String {
        match id {
            "" | "." | ".." => router::with_param(self.href(&["groups", "-"]), "id", &format!("={id}")),
            _ => self.href(&["groups", id]),
        }
    }

    /// Why a change cannot be made here, where that is known beforehand. The bridge and the broker have the last word.
    pub fn obstacle(self, api: ApiKey, missing_acl: Option<String>) -> Option<String> {
        if self.info.with_value(|info| info.read_only) {
            return Some("This cluster is read-only here".into());
        }
        if let Some(missing) = self.missing_role(effect::least_role(Api::of(api))) {
            return Some(missing);
        }
        let speaks: Option<Speaks> = admin::spoken().into_iter().find(|speaks| speaks.api.is(api));
        let lacking = self
            .vitals
            .with(|vitals| vitals.as_ref()?.handshakes.values().flatten().next()?.supported.choose(speaks?).err());
        lacking.map(|error| format!("This {error}")).or(missing_acl)
    }

    pub fn config_obstacle(self, kind: ConfigResource, missing_acl: Option<String>) -> Option<String> {
        let needed =
            if matches!(kind, ConfigResource::TOPIC | ConfigResource::GROUP) { Role::Operator } else { Role::Admin };
        let missing_acl = self.missing_role(needed).or(missing_acl);
        // Plans fall back on the older API.
        self.obstacle(ApiKey::AlterConfigs, missing_acl.clone())
            .and(self.obstacle(ApiKey::IncrementalAlterConfigs, missing_acl))
    }

    pub fn missing_acl(self, operation: Operation) -> Option<String> {
        self.vitals.with(|vitals| vitals.as_ref()?.rights.missing(operation, "the cluster"))
    }
}

/// With its severity, so that muting a warning does not hide it once it is critical.
fn finding_key(finding: &Finding) -> String {
    format!("{} {} {:?}", finding.rule, finding.severity.name(), finding.subject)
}
