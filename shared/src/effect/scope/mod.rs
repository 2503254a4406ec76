//! Grants on frames: what a request asks of its sender, and what is left of a reply.
//!
//! The model is Kafka's own authorizer. Nobody is shown more than a broker shows a principal with the matching ACLs.

mod replies;
mod requests;
#[cfg(test)]
mod tests;

pub use replies::{cut, ids_in_reply, is_cut, is_masked};
pub use requests::{Request, has_rule};

/// The names of topics, by their ids.
pub type TopicNames = std::collections::BTreeMap<[u8; 16], std::sync::Arc<str>>;

/// `None` for the id that is all zeros, which stands for no topic.
fn topic_id(frame: &[u8], item: &crate::wire::Item) -> Option<[u8; 16]> {
    let id = Some(item).filter(|it| it.name() == "topicId").and_then(|it| frame[it.contents()].try_into().ok());
    id.filter(|id| *id != [0; 16])
}
