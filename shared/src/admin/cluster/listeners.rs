//! Where clients can connect, from the brokers' own configs.

use std::collections::BTreeMap;

use crate::{
    admin::configs::{self, Config},
    client::{Broker, Client, Error},
    schema::ConfigResource,
};

/// One listener, over all the live brokers that have it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Listener {
    pub name: String,
    /// Such as `SASL_SSL`.
    pub protocol: String,
    /// Each as `host:port`.
    pub addresses: Vec<String>,
}

/// By name, without those of controllers. It takes DescribeConfigs on the cluster.
pub async fn listeners(client: &Client) -> Result<Vec<Listener>, Error> {
    let brokers = client.metadata(Some(&[])).await?.brokers;
    let resource = |broker: &Broker| (ConfigResource::BROKER, broker.id.to_string());
    let keys = ["advertised.listeners", "listeners", "listener.security.protocol.map", "controller.listener.names"];
    let found = configs::of_many(client, brokers.iter().map(resource).collect(), Some(&keys)).await;
    let mut all = BTreeMap::<String, Listener>::new();
    for broker in &brokers {
        let Some(Ok(configs)) = found.get(&resource(broker)) else { continue };
        for Listener { name, protocol, addresses } in of_broker(broker, configs) {
            let first = Listener { name: name.clone(), protocol, addresses: Vec::new() };
            all.entry(name).or_insert(first).addresses.extend(addresses);
        }
    }
    match found.into_values().find_map(Result::err) {
        Some(error) if all.is_empty() => Err(error),
        _ => Ok(all.into_values().collect()),
    }
}

fn of_broker(broker: &Broker, configs: &[Config]) -> Vec<Listener> {
    let list = |key: &str| -> Vec<&str> {
        let value = configs.iter().find(|it| it.name == key).and_then(|it| it.value.as_deref());
        value.unwrap_or("").split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    };
    let protocols = list("listener.security.protocol.map");
    let listener = |entry: &str| {
        let (name, address) = entry.split_once("://")?;
        let mapped = protocols.iter().filter_map(|it| it.split_once(':')).find(|it| it.0.eq_ignore_ascii_case(name));
        let host = if address.starts_with(':') { broker.host.as_str() } else { "" };
        let protocol = mapped.map_or(name, |it| it.1).to_uppercase();
        Some(Listener { name: name.into(), protocol, addresses: vec![format!("{host}{address}")] })
    };
    let entries = Some(list("advertised.listeners")).filter(|it| !it.is_empty()).unwrap_or_else(|| list("listeners"));
    let of_controllers = list("controller.listener.names");
    entries.into_iter().filter_map(listener).filter(|it| !of_controllers.contains(&it.name.as_str())).collect()
}
