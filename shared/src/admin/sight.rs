//! Whether a listing is the whole. Kafka leaves out what the principal may not describe, without a word.
//!
//! It does refuse a name that is asked for, whether or not that exists. So these ask about a name that nothing has,
//! which takes a wildcard, and about one name under each ACL, which could be denied or be given to others alone.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{
    acls::{self, Filter},
    transactions,
};
use crate::{
    client::{Client, Error, Metadata},
    schema::{ErrorCode, PatternType, ResourceType},
};

const NOBODY: &str = "kwire-probe";

/// Fails unless no topic is seen to be hidden. Without the right to list ACLs, a Deny under a wildcard is not seen.
pub async fn all_topics(client: &Client) -> Result<(), Error> {
    all_topics_but(client, |_| false).await
}

/// As [`all_topics`], and quicker, since a topic that is listed needs no asking about.
pub(crate) async fn lists_all_topics(client: &Client, listed: &Metadata) -> Result<(), Error> {
    all_topics_but(client, |name| listed.topics.contains_key(name)).await
}

async fn all_topics_but(client: &Client, is_seen: impl Fn(&str) -> bool) -> Result<(), Error> {
    describes(client, [NOBODY.into()].into()).await?;
    let mut names = guarded(client, ResourceType::TOPIC).await.unwrap_or_default();
    names.retain(|name| !is_seen(name));
    if names.is_empty() { Ok(()) } else { describes(client, names).await }
}

/// The topics, and what [`lists_all_topics`] says of them, in one round trip fewer.
pub(crate) async fn listing(client: &Client) -> Result<(Metadata, Result<(), Error>), Error> {
    let (metadata, guarded) = futures::join!(client.metadata(None), guarded(client, ResourceType::TOPIC));
    let metadata = metadata?;
    let unlisted = guarded.into_iter().flatten().filter(|name| !metadata.topics.contains_key(name.as_str()));
    let sight = describes(client, unlisted.chain([NOBODY.into()]).collect()).await;
    Ok((metadata, sight))
}

async fn describes(client: &Client, names: BTreeSet<String>) -> Result<(), Error> {
    let names = Vec::from_iter(names.into_iter().map(Arc::from));
    let answers = client.metadata(Some(&names)).await?.topics.into_values();
    match answers.filter_map(Result::err).any(|error| error.is_denied()) {
        true => Err(hidden(ErrorCode::TOPIC_AUTHORIZATION_FAILED, "Describe on every topic")),
        false => Ok(()),
    }
}

/// Fails unless it is proven that no transactional id is hidden.
pub async fn all_transactions(client: &Client) -> Result<(), Error> {
    let mut names = guarded(client, ResourceType::TRANSACTIONAL_ID).await?;
    names.insert(NOBODY.into());
    // Any broker checks the ACL before it says that it is not the coordinator.
    for error in transactions::describe_failures(&client.retrying_for(Duration::ZERO), names).await {
        if error.is_denied() {
            return Err(hidden(ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED, "Describe on every transactional id"));
        }
        if error.code().is_none() {
            return Err(error);
        }
    }
    Ok(())
}

fn hidden(code: ErrorCode, needs: &'static str) -> Error {
    Error::Kafka { code, message: None, needs: Some(needs) }
}

/// One name for each pattern that ACLs have.
async fn guarded(client: &Client, resource_type: ResourceType) -> Result<BTreeSet<String>, Error> {
    let bindings = acls::in_force(client, &Filter { resource_type, ..Filter::ALL }).await?;
    let name = |binding: acls::Binding| match binding.pattern_type {
        PatternType::PREFIXED => Some(binding.resource_name + NOBODY),
        _ => Some(binding.resource_name).filter(|name| name != "*"),
    };
    Ok(bindings.into_iter().filter_map(name).collect())
}
