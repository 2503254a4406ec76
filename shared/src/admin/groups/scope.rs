//! How people name partitions.

use crate::{
    admin::{browse::parse_partitions, plan::invalid},
    client::{Client, Error, Partition},
};

/// Reads `orders payments:0,2-4`.
pub(super) async fn partitions(client: &Client, scope: &str) -> Result<Vec<Partition>, Error> {
    let mut partitions = Vec::new();
    for word in scope.split_whitespace() {
        let (name, indexes) = word.trim_end_matches(',').split_once(':').unwrap_or((word.trim_end_matches(','), ""));
        let topic = client.topic(name).await.or_else(|error| invalid(format!("{name}: {error}")))?;
        partitions.extend(
            parse_partitions(indexes, topic.partitions.len())?.into_iter().map(|index| Partition::new(name, index)),
        );
    }
    partitions.sort();
    partitions.dedup();
    Ok(partitions)
}
