//! How people name partitions and offsets.

use crate::{
    admin::{browse::parse_partitions, lag::Commits, plan::invalid, topics::check_name},
    client::{Client, Error, Partition},
    sheet,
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

/// The CSV of `kafka-consumer-groups`. A topic's name needs no quotes.
pub fn write_offsets<'a>(offsets: impl IntoIterator<Item = (&'a Partition, i64)>) -> String {
    offsets.into_iter().map(|(key, offset)| format!("{},{},{offset}\n", key.topic, key.index)).collect()
}

/// Reads `topic,partition,offset`, or the same after a group's id, and then takes only that group's rows.
pub fn read_offsets(text: &str, group: &str) -> Result<Vec<(Partition, i64)>, Error> {
    let mut offsets = Commits::new();
    for (place, (line, cells)) in sheet::read(text).or_else(invalid)?.iter().enumerate() {
        if place == 0 && cells.iter().any(|cell| cell.eq_ignore_ascii_case("partition")) {
            continue;
        }
        let (topic, index, offset) = match &cells[..] {
            [other, _, _, _] if other != group => continue,
            [topic, index, offset] | [_, topic, index, offset] => (topic, index, offset),
            _ => return invalid(format!("line {line} is not topic,partition,offset")),
        };
        check_name(topic).or_else(|error| invalid(format!("line {line}: {error}")))?;
        let (Ok(index @ 0..), Ok(offset @ 0..)) = (index.parse::<i32>(), offset.parse::<i64>()) else {
            return invalid(format!(
                "line {line} has {index:?} and {offset:?}, where a partition and an offset are whole numbers from 0"
            ));
        };
        if offsets.insert(Partition::new(topic.as_str(), index), offset).is_some() {
            return invalid(format!("line {line} names {topic}-{index} again"));
        }
    }
    if offsets.is_empty() {
        invalid(format!("the file has no offsets for {group}"))
    } else {
        Ok(offsets.into_iter().collect())
    }
}
