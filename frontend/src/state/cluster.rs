//! All that the page knows of one cluster.

use std::{collections::BTreeMap, rc::Rc, sync::Arc, time::Duration};

use kwire_shared::{
    admin::{self, partitions::Moving},
    bridge::{Auth, ClusterInfo, Role},
    client::{Action, Answers, Client, Error, Exchange, Negotiated, Partition},
    effect::Access,
    health::{Finding, Report, Series, Snapshot, Verdict},
    plans::Runner,
    schema::Rights,
    watch::api::{Mute, WatchState},
};
use leptos::prelude::*;

use crate::{
    platform::{browser, transport::Bridge},
    state::{
        form::Form,
        route::Page,
        storage::{Slot, StoredPlans, Viewer},
    },
};

/// How many changes keep their exchanges in the drawer.
const KEPT_CHANGES: usize = 20;

/// One cluster, for as long as the page is open. Credentials live in its client, and nowhere else.
#[derive(Clone, Copy)]
pub struct Cluster {
    pub info: StoredValue<ClusterInfo>,
    pub access: StoredValue<Access>,
    /// The highest on anything.
    pub role: Role,
    client: StoredValue<Client, LocalStorage>,
    /// Who signed in from this page.
    pub user: RwSignal<Option<String>>,
    pub viewer: Viewer,
    runner: StoredValue<Rc<Runner>, LocalStorage>,
    /// The reassignments that are running, where those may be listed.
    pub moving: RwSignal<BTreeMap<Partition, Moving>>,
    /// Makes everything on the page read again.
    pub refresh: Trigger,
    /// The cluster's own id, once a broker has told it.
    pub id: RwSignal<Option<String>>,
    history_changed: Trigger,
    pub watch: RwSignal<Option<Arc<Watch>>>,
    pub series: RwSignal<Series>,
    /// The findings that are not to be shown, one key on each line.
    pub muted: RwSignal<String>,
    /// Why the last of those could not be stored.
    pub unstored_mute: RwSignal<Option<browser::Failure>>,
    pub keeping: Keeping,
    /// The last word of the bridge's watcher.
    pub watcher: RwSignal<Option<Result<Arc<WatchState>, browser::Failure>>>,
    /// How far the bridge's clock is ahead of this one.
    pub skew_ms: StoredValue<Option<i64>>,
    pub team_mutes: RwSignal<Vec<Mute>>,
    /// Makes everything that is read from the store read again.
    pub stored_changed: Trigger,
    /// This person's plans whose throttle the watcher lifts. `None` until the store has been asked.
    pub followed: RwSignal<Option<Vec<i64>>>,
    /// Why a plan is not in the team's history yet.
    pub unshared: RwSignal<Option<browser::Failure>>,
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

/// What the bridge keeps of a cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeping {
    /// It has no store.
    Nothing,
    /// With personal sign-in, it cannot watch.
    AuditLog,
    Everything,
}

/// The latest sample of a cluster, and what the health rules made of it.
pub struct Watch {
    /// The last that could be read.
    pub snapshot: Option<Arc<Snapshot>>,
    pub rates: BTreeMap<Partition, f64>,
    pub report: Report,
    /// By group. There are none while the cluster cannot be read.
    pub verdicts: BTreeMap<String, Verdict>,
    /// How long it took to add the sample to the history and to run the rules.
    pub judging: Duration,
    pub action: Arc<Action>,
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
    pub fn new(
        info: ClusterInfo,
        access: Access,
        person: Option<String>,
        keeping: Keeping,
        connect_names: Vec<String>,
    ) -> Self {
        let viewer = Viewer { person: StoredValue::new(person), principal: RwSignal::default() };
        let (id, history_changed) = (RwSignal::default(), Trigger::new());
        let runner = Runner::new(StoredPlans { viewer, cluster_id: id, changed: history_changed });
        let role = access.highest().unwrap_or(Role::Viewer);
        Self {
            role,
            access: StoredValue::new(access),
            viewer,
            id,
            history_changed,
            runner: StoredValue::new_local(Rc::new(runner)),
            moving: RwSignal::default(),
            client: StoredValue::new_local(Client::new(Rc::new(Bridge { cluster: info.name.clone(), connect_names }))),
            muted: RwSignal::default(),
            watch: RwSignal::default(),
            series: RwSignal::default(),
            info: StoredValue::new(info),
            user: RwSignal::default(),
            refresh: Trigger::new(),
            unstored_mute: RwSignal::default(),
            keeping,
            watcher: RwSignal::default(),
            skew_ms: StoredValue::default(),
            team_mutes: RwSignal::default(),
            stored_changed: Trigger::new(),
            followed: RwSignal::new((keeping != Keeping::Everything || role < Role::Operator).then(Vec::new)),
            unshared: RwSignal::default(),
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

    /// The names of its Kafka Connect clusters.
    pub fn connect_names(self) -> Vec<String> {
        self.client.with_value(|client| client.transport().connect_names())
    }

    pub fn is_watched(self) -> bool {
        self.keeping == Keeping::Everything
    }

    /// By the bridge's clock, once that is known, since stored times are by that.
    pub fn now_ms(self) -> i64 {
        browser::unix_ms() + self.skew_ms.get_value().unwrap_or(0)
    }

    /// For what sends nothing, such as reading the log.
    pub fn client(self) -> Client {
        self.client.get_value()
    }

    pub fn begin(self, label: &str) -> Client {
        self.client.with_value(|client| client.begin(label))
    }

    /// A view that calls this is drawn again when the history changes.
    pub fn plans(self) -> Rc<Runner> {
        self.id.track();
        self.history_changed.track();
        self.runner.get_value()
    }

    /// For once something has been applied. Everything on the page reads again.
    pub fn note_change(self, action: &Arc<Action>) {
        self.changes.update(|changes| {
            changes.insert(0, action.clone());
            changes.truncate(KEPT_CHANGES);
        });
        self.refresh.notify();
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
        self.viewer.slot("kwire.muted.v1", &self.name())
    }

    /// For once it is known who is looking.
    pub fn load_muted(self) {
        self.muted.set(self.muted_slot().read().unwrap_or_default());
    }

    pub fn is_muted(self, finding: &Finding) -> bool {
        let key = finding_key(finding);
        self.muted.read().lines().any(|line| line == key) || self.team_mute(finding).is_some()
    }

    pub fn team_mute(self, finding: &Finding) -> Option<Mute> {
        self.team_mutes
            .read()
            .iter()
            .find(|mute| mute.covers(finding.rule, finding.severity, &finding.subject))
            .cloned()
    }

    /// It holds for this page even if it cannot be stored.
    pub fn toggle_muted(self, finding: &Finding) -> Result<(), browser::Failure> {
        let (key, muted) = (finding_key(finding), self.muted.get_untracked());
        let others = muted.lines().filter(|line| *line != key);
        let all = Vec::from_iter(others.chain((!muted.lines().any(|line| line == key)).then_some(&*key))).join("\n");
        self.muted.set(all.clone());
        self.muted_slot().write(&all)
    }

    pub fn needs_sign_in(self) -> bool {
        self.info.with_value(|info| info.auth == Auth::Personal) && self.user.with(Option::is_none)
    }

    pub fn href(self, page: Page) -> String {
        self.info.with_value(|info| page.href(&info.name))
    }

    /// The principal's rights on the cluster resource.
    pub fn rights(self) -> Rights {
        self.vitals.with(|vitals| vitals.as_ref().map(|vitals| vitals.rights).unwrap_or_default())
    }
}

/// With its severity, so that muting a warning does not hide it once it is critical.
fn finding_key(finding: &Finding) -> String {
    format!("{} {} {:?}", finding.rule, finding.severity.name(), finding.subject)
}
