//! The one broker config that an operator may change: the rate of a reassignment's throttle.

use crate::{
    schema::{ApiKey, ConfigResource},
    wire::{self, Kind},
};

pub(crate) const RATES: [&str; 2] = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"];

/// Whether all that it changes beyond topics and groups is those rates, on brokers that it names by id. The older
/// AlterConfigs never qualifies, since it resets whatever it leaves out.
pub(super) fn is_all_it_changes(request: &[u8], kind: Kind) -> bool {
    if !kind.api.is(ApiKey::IncrementalAlterConfigs) {
        return false;
    }
    let (mut resource, mut has_rate, mut has_other) = (ConfigResource::TOPIC, false, false);
    let _ = wire::visit(request, kind, |item| match (item.name(), resource) {
        ("resourceType", _) => {
            resource = ConfigResource(item.number as i8);
            has_other |= ![ConfigResource::TOPIC, ConfigResource::GROUP, ConfigResource::BROKER].contains(&resource);
        }
        // An empty name is the default of every broker.
        ("resourceName", ConfigResource::BROKER) => has_other |= item.contents().is_empty(),
        ("name", ConfigResource::BROKER) => match RATES.map(str::as_bytes).contains(&&request[item.contents()]) {
            true => has_rate = true,
            false => has_other = true,
        },
        _ => {}
    });
    has_rate && !has_other
}
