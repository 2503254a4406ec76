//! Which record is being looked at or skipped. It is in the URL, so that it outlasts a reload and can be sent on.

use kwire_shared::client::Partition;
use leptos::prelude::*;

use super::subject::Subject;
use crate::{platform::router, state::route::Page};

const PARTITION: &str = "at";
const OFFSET: &str = "offset";
const SKIPPING: &str = "skip";

fn written(partition: &Partition) -> String {
    format!("{}:{}", partition.topic, partition.index)
}

pub fn href(subject: Subject, partition: &Partition) -> String {
    router::with_param(subject.cluster.href(Page::Group(subject.id.get_value())), PARTITION, &written(partition))
}

pub fn partition() -> Option<Partition> {
    let text = router::param(PARTITION);
    let (topic, index) = text.split_once(':')?;
    Some(Partition::new(topic, index.parse().ok()?))
}

pub fn offset() -> Option<i64> {
    router::param(OFFSET).parse().ok()
}

pub fn is_skipping() -> bool {
    !router::param(SKIPPING).is_empty()
}

pub fn choose(partition: &Partition, offset: i64) {
    router::set_param(PARTITION, &written(partition));
    router::set_param(OFFSET, &offset.to_string());
}

pub fn set_skipping(is_skipping: bool) {
    router::set_param(SKIPPING, if is_skipping { "yes" } else { "" });
}

pub fn clear() {
    [SKIPPING, OFFSET, PARTITION].into_iter().for_each(|name| router::set_param(name, ""));
}
