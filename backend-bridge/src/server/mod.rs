//! The bridge's HTTP routes.

mod access;
mod connect;
mod guard;
mod listen;
mod metrics;
mod registry;
mod sign_in;
mod site;
mod sockets;
mod stored;
mod subjects;

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    http::StatusCode,
    middleware::from_fn_with_state,
    routing::{any, get, post},
};
pub use guard::{Guard, Origin};
use kwire_shared::{
    bridge::{Clusters, Diagnosis, User, Welcome},
    effect::Thing,
    watch::api::{Greeting, Offer},
};
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    audit_log::{AuditLog, AuditWriter},
    auth::Caller,
    config::{FileFormats, Hosting, Method, Services, Sharing},
    doctor,
    http::Unreachable,
    masks::Masking,
    native::Reach,
    tap::Tap,
    upstream::{Cluster, ConnectLink, ConnectLinks, ServiceLink},
    watch::Watch,
};

type Shared = State<Arc<Bridge>>;
type Refusal = (StatusCode, String);

struct Bridge {
    clusters: Vec<Arc<Cluster>>,
    /// By cluster.
    registries: BTreeMap<String, Arc<ServiceLink>>,
    /// By cluster.
    connects: BTreeMap<String, ConnectLinks>,
    file_formats: Arc<FileFormats>,
    sharing: Sharing,
    /// By cluster.
    maskings: BTreeMap<String, Arc<Masking>>,
    hosting: Hosting,
    guard: Guard,
    tap: Option<Arc<Tap>>,
    /// `None` without a store.
    watch: Option<Arc<Watch>>,
    audit_log: AuditLog,
    door: sign_in::Door,
    sockets: sockets::Sockets,
    collectors: Vec<metrics::Collector>,
    stopping: CancellationToken,
    /// The relays and the writes to the audit log, which a stop waits for.
    tasks: TaskTracker,
}

/// Serves until the process is asked to stop.
pub async fn serve(
    listener: TcpListener,
    clusters: Vec<Arc<Cluster>>,
    services: Services,
    hosting: Hosting,
    guard: Guard,
    tap: Option<Arc<Tap>>,
    watch: Option<Watch>,
) -> std::io::Result<()> {
    let (tasks, store) = (TaskTracker::new(), watch.as_ref().map(|watch| watch.store.clone()));
    let connects = services.connect.into_iter().map(|(cluster, configs)| Ok((cluster, ConnectLink::all(configs)?)));
    let connects = connects.collect::<Result<BTreeMap<_, _>, Unreachable>>().map_err(std::io::Error::other)?;
    let reach = |cluster: &Arc<Cluster>| Reach {
        connect: connects.get(&cluster.config.name).cloned().unwrap_or_default(),
        ..Reach::of(cluster)
    };
    let reaches = Vec::from_iter(clusters.iter().map(reach));
    let registries = registry::links(&clusters, services.access).map_err(std::io::Error::other)?;
    let file_formats = Arc::new(services.formats);
    let masking =
        |name: &String| Arc::new(Masking::new(name.clone(), file_formats.clone(), registries.get(name).cloned()));
    let bridge = Arc::new(Bridge {
        maskings: clusters.iter().map(|it| (it.config.name.clone(), masking(&it.config.name))).collect(),
        audit_log: AuditLog::new(hosting.audit_log.clone(), store, tasks.clone()),
        watch: watch.map(Arc::new),
        door: sign_in::Door::new(&hosting).map_err(std::io::Error::other)?,
        sockets: sockets::Sockets::new(hosting.limits),
        collectors: reaches
            .iter()
            .filter(|it| it.cluster.config.metrics)
            .map(|it| metrics::Collector::start(it.clone()))
            .collect::<Result<_, _>>()?,
        sharing: services.sharing,
        registries,
        file_formats,
        stopping: CancellationToken::new(),
        connects,
        tasks,
        clusters,
        hosting,
        guard,
        tap,
    });
    if let Some(watch) = &bridge.watch {
        watch.start(reaches, &bridge.audit_log, &bridge.stopping, &bridge.tasks)?;
        // Before the first request, so that a restart lets nobody back in.
        let _ = stored::share_sign_outs(&bridge).await;
        tokio::spawn(stored::keep_sharing_sign_outs(bridge.clone()));
    }
    tokio::spawn(access::warn_of_masks(bridge.clone()));
    // Each layer covers the routes above it.
    let routes = Router::new()
        .route("/api/clusters", get(welcome))
        .route("/api/tap", get(sockets::tap))
        .route("/api/clusters/{cluster}/diagnosis", get(diagnosis))
        .route("/api/clusters/{cluster}/masks", get(access::masks))
        .route(
            "/api/clusters/{cluster}/registry/{*path}",
            any(registry::pass_on).layer(DefaultBodyLimit::max(registry::MAX_BODY_BYTES)),
        )
        .route(
            "/api/clusters/{cluster}/connect/{*path}",
            any(connect::pass_on).layer(DefaultBodyLimit::max(registry::MAX_BODY_BYTES)),
        )
        .route("/api/clusters/{cluster}/file-formats/{topic}", get(registry::file_formats))
        .nest("/api/clusters/{cluster}", stored::routes())
        .route("/ws/{cluster}/{node}", get(sockets::broker))
        .fallback(get(site::index))
        .layer(from_fn_with_state(bridge.clone(), sign_in::require))
        .route("/auth/sign-in", get(sign_in::begin).post(sign_in::by_password))
        .route("/auth/callback", get(sign_in::by_provider))
        .route("/auth/sign-out", post(sign_in::end))
        .route("/auth/signed-out", get(sign_in::ended))
        .route("/static/{build}/{*name}", get(site::file))
        .layer(DefaultBodyLimit::max(16 << 10))
        .layer(from_fn_with_state(bridge.clone(), guard::check))
        .route("/metrics", get(metrics::scrape))
        .route("/healthz", get("ok\n"))
        .with_state(bridge.clone());
    let stopped = listen::until_stopped(listener, routes, bridge.clone()).await;
    bridge.audit_log.flush().await;
    stopped
}

impl Bridge {
    fn audit(&self, caller: &Caller, cluster: Option<&str>) -> AuditWriter {
        self.audit_log.of(caller, cluster)
    }
}

async fn welcome(State(bridge): Shared, Extension(caller): Extension<Caller>) -> Json<Greeting> {
    let open = Vec::from_iter(bridge.clusters.iter().filter_map(|it| Some((it.info(), bridge.access(it, &caller)?))));
    let can_sign_out = bridge.hosting.sign_in.as_ref().is_some_and(|it| !matches!(it.method, Method::Proxy(_)));
    let roles = BTreeMap::from_iter(open.iter().filter_map(|(info, access)| Some((info.name.clone(), access.role?))));
    let mut access =
        BTreeMap::from_iter(open.iter().map(|(info, it)| (info.name.clone(), access::as_shown(it.clone()))));
    let shown = bridge.clusters.iter().filter(|it| access.contains_key(&it.config.name));
    let warnings = shown.filter_map(|it| Some((it.config.name.clone(), vec![it.warning()?.into()]))).collect();
    let listing = Clusters {
        clusters: open.into_iter().map(|(info, _)| info).collect(),
        tap: bridge.tap.as_ref().map(|tap| tap.address.to_string()),
    };
    let offer = bridge.watch.as_ref().map(|watch| {
        let mut offer = Offer::default();
        offer.watched = watch.watched().filter(|name| access.contains_key(*name)).cloned().collect();
        offer
    });
    let has_connectors =
        |cluster: &String| access.get(cluster).is_some_and(|it| it.highest_on(Thing::Connector).is_some());
    let connect = bridge.connects.iter().filter(|(cluster, links)| has_connectors(cluster) && !links.is_empty());
    let connect = connect.map(|(cluster, links)| (cluster.clone(), links.keys().cloned().collect())).collect();
    let user = caller.name().map(|name| User { name: name.into(), roles, can_sign_out });
    let mut greeting = Greeting::new(Welcome { listing, user }, offer);
    access.retain(|_, it| caller.session.is_some() || !it.masks.is_empty());
    (greeting.connect, greeting.access) = (connect, access);
    greeting.warnings = warnings;
    greeting.groups_unknown = caller.session.and_then(|session| session.groups_unknown);
    Json(greeting)
}

async fn diagnosis(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Result<Json<Diagnosis>, Refusal> {
    Ok(Json(doctor::diagnose(&bridge.enter(&name, &caller)?.cluster).await))
}
