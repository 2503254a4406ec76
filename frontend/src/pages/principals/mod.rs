//! Everybody that the cluster knows of, and a page for each.

mod onboard;
mod one;

use std::collections::BTreeMap;

use kwire_shared::{
    admin::{
        acls::{self, CreateAcls, Filter},
        cluster,
        users::{self, Credential},
    },
    client::Error,
    schema::{ErrorCode, Permission},
    units::some_of,
};
use leptos::prelude::*;

pub use self::one::page;
use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote,
        table::{Column, Row, Rows, Table},
    },
    features::{acls::Bindings, buttons::ChangeButton, quotas::Quotas, trouble::gap},
    state::{
        cluster::Cluster,
        query::{Query, State},
        route::Page,
    },
};

/// The three lists in which a principal can appear.
#[derive(Clone, Copy)]
struct Lists {
    bindings: Bindings,
    credentials: Query<Vec<Credential>>,
    quotas: Quotas,
}

/// What they have of one principal.
#[derive(Default)]
struct Known {
    allows: usize,
    denies: usize,
    mechanisms: Vec<&'static str>,
    quotas: usize,
}

impl Lists {
    fn read(cluster: Cluster) -> Self {
        Self {
            bindings: Query::new(cluster, "List ACLs", async |client| acls::list(&client, &Filter::ALL).await),
            credentials: Query::new(cluster, "List credentials", async |client| users::credentials(&client).await),
            quotas: Query::new(cluster, "List quotas", async |client| users::quotas(&client).await),
        }
    }

    fn states(self) -> [State; 3] {
        [self.bindings.state, self.credentials.state, self.quotas.state]
    }

    /// Whether each has come, or has failed.
    fn are_in(self) -> bool {
        self.states().iter().all(|it| it.action.read().is_some() || it.error.read().is_some())
    }

    fn has_authorizer(self) -> bool {
        self.bindings.state.error.read().as_ref().and_then(Error::code) != Some(ErrorCode::SECURITY_DISABLED)
    }

    fn known(self) -> BTreeMap<String, Known> {
        let mut all = BTreeMap::<String, Known>::new();
        for binding in self.bindings.get().unwrap_or_default().iter() {
            let known = all.entry(binding.principal.clone()).or_default();
            *(if binding.permission == Permission::ALLOW { &mut known.allows } else { &mut known.denies }) += 1;
        }
        for credential in self.credentials.get().unwrap_or_default().iter() {
            all.entry(format!("User:{}", credential.user)).or_default().mechanisms.push(credential.mechanism.name());
        }
        for (entity, limits) in self.quotas.get().unwrap_or_default().iter() {
            entity
                .user_name()
                .into_iter()
                .for_each(|user| all.entry(format!("User:{user}")).or_default().quotas += limits.len());
        }
        all
    }
}

pub fn list(cluster: Cluster) -> AnyView {
    let lists = Lists::read(cluster);
    let rows = Signal::derive(move || {
        let [has_acls, has_passwords, has_quotas] = lists.states().map(|it| it.error.read().is_none());
        let or_unknown = |is_known: bool, cell: Cell| if is_known { cell } else { Cell::none() };
        let row = move |(name, known): &(String, Known)| {
            let cells = vec![
                Cell::link(name, cluster.href(Page::Principal(name.clone()))),
                or_unknown(has_passwords, Cell::text(some_of(&known.mechanisms))),
                or_unknown(has_acls, Cell::count(known.allows)),
                or_unknown(has_acls, Cell::count(known.denies)),
                or_unknown(has_quotas, Cell::count(known.quotas)),
            ];
            Row::new(name, cells)
        };
        lists.are_in().then(|| Rows::of(lists.known(), row))
    });
    let columns = vec![
        Column::wide("Principal").vital(),
        Column::text("Password", 16),
        Column::number("Allows", 6).vital(),
        Column::number("Denies", 6),
        Column::number("Quotas", 6).vital(),
    ];
    let listeners = Query::new(cluster, "Find the listeners", async |client| {
        Ok((cluster::listeners(&client).await.unwrap_or_default(), client.metadata(Some(&[])).await?.brokers.len()))
    });
    let is_waiting = move || listeners.data.read().is_none() || !lists.are_in();
    let obstacle = Signal::derive(move || cluster.obstacle(CreateAcls::needs()).or(is_waiting().then(String::new)));
    let form = move || {
        let (listeners, brokers) = (*listeners.get().unwrap_or_default()).clone();
        onboard::form(listeners, brokers, lists.has_authorizer())
    };
    let missing = |what, state: State| gap(what, move || state.error.get().filter(|error| error.cause().is_none()));
    view! {
        <Heading title="Principals">
            <ChangeButton cluster label="Onboard a service" class="primary" obstacle form />
        </Heading>
        {missing("ACLs are missing.", lists.bindings.state)}
        {missing("Passwords are missing.", lists.credentials.state)}
        {missing("Quotas are missing.", lists.quotas.state)}
        <Table noun="principal" columns rows empty="No principal was seen." from=lists.states().to_vec() />
        {footnote(
            "Kafka keeps no list of principals. These are the ones that have an ACL, a SCRAM password or a quota.",
        )}
    }
    .into_any()
}
