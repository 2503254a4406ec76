//! Sending edits of configs, by whichever of the two APIs the brokers have.

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    AlterConfigsRequest, AlterConfigsResponse, IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse,
    alter_configs_request as whole, incremental_alter_configs_request as incremental,
};

use super::{Edit, Resource, route};
use crate::{
    admin::plan::invalid,
    client::{Answers, Client, Error, Target, Use, text},
    schema::ConfigResource,
};

const NEEDS: &str = "AlterConfigs on the topic or group, or else on the cluster";
pub(super) const INCREMENTAL: Use<IncrementalAlterConfigsRequest> = Use::new(NEEDS);
/// Resets every override that it leaves out.
pub(super) const WHOLE: Use<AlterConfigsRequest> = Use::new(NEEDS);
const SET: i8 = 0;
const DELETE: i8 = 1;

/// Gives an answer for each edit. A resource's edits succeed or fail together.
pub(super) async fn alter(
    client: &Client,
    edits: &[Edit],
    validate_only: bool,
) -> Result<Vec<Result<(), Error>>, Error> {
    let mut by_resource = BTreeMap::<Resource, Vec<&Edit>>::new();
    for edit in edits {
        by_resource.entry(edit.resource()).or_default().push(edit);
    }
    let answers = match client.negotiated(Target::Any).await?.supported.choose(INCREMENTAL.speaks()) {
        Ok(_) => incrementally(client, &by_resource, validate_only).await,
        Err(_) => wholly(client, &by_resource, validate_only).await?,
    };
    Ok(edits.iter().map(|edit| answers.get(&edit.resource()).cloned().unwrap_or(Err(Error::Missing))).collect())
}

async fn incrementally(
    client: &Client,
    edits: &BTreeMap<Resource, Vec<&Edit>>,
    validate_only: bool,
) -> Answers<Resource, ()> {
    let config = |edit: &&Edit| {
        incremental::AlterableConfig::default()
            .with_name(text(&edit.key))
            .with_config_operation(if edit.value.is_some() { SET } else { DELETE })
            .with_value(edit.value.as_deref().map(text))
    };
    let resource = |resource @ (kind, name): &Resource| {
        incremental::AlterConfigsResource::default()
            .with_resource_type(kind.0)
            .with_resource_name(text(name))
            .with_configs(edits[resource].iter().map(config).collect())
    };
    let request = |resources: &[Resource], _| {
        IncrementalAlterConfigsRequest::default()
            .with_resources(resources.iter().map(resource).collect())
            .with_validate_only(validate_only)
    };
    let read = |_: &[Resource], reply: IncrementalAlterConfigsResponse| {
        let answers = reply.responses.into_iter().map(|it| {
            let resource = (ConfigResource(it.resource_type), it.resource_name.to_string());
            (resource, Error::check(it.error_code, it.error_message.as_deref()))
        });
        Ok(answers.collect())
    };
    let most_edits = edits.values().map(Vec::len).max().unwrap_or(1);
    client.each(INCREMENTAL.writing(most_edits), edits.keys().cloned(), route, request, read).await
}

async fn wholly(
    client: &Client,
    edits: &BTreeMap<Resource, Vec<&Edit>>,
    validate_only: bool,
) -> Result<Answers<Resource, ()>, Error> {
    let mut overrides = BTreeMap::new();
    for (resource, edits) in edits {
        overrides.insert(resource, overrides_afterwards(client, edits).await?);
    }
    let resource = |resource @ (kind, name): &Resource| {
        whole::AlterConfigsResource::default()
            .with_resource_type(kind.0)
            .with_resource_name(text(name))
            .with_configs(overrides[resource].clone())
    };
    let request = |resources: &[Resource], _| {
        AlterConfigsRequest::default()
            .with_resources(resources.iter().map(resource).collect())
            .with_validate_only(validate_only)
    };
    let read = |_: &[Resource], reply: AlterConfigsResponse| {
        let answers = reply.responses.into_iter().map(|it| {
            let resource = (ConfigResource(it.resource_type), it.resource_name.to_string());
            (resource, Error::check(it.error_code, it.error_message.as_deref()))
        });
        Ok(answers.collect())
    };
    Ok(client.each(WHOLE, edits.keys().cloned(), route, request, read).await)
}

/// All the overrides that one resource should have after these edits.
async fn overrides_afterwards(client: &Client, edits: &[&Edit]) -> Result<Vec<whole::AlterableConfig>, Error> {
    let config =
        |key: &str, value: &str| whole::AlterableConfig::default().with_name(text(key)).with_value(Some(text(value)));
    let mut overrides = Vec::new();
    for present in super::describe(client, edits[0].kind, &edits[0].name).await? {
        if !edits[0].is_own(&present) || edits.iter().any(|edit| edit.key == present.name) {
            continue;
        }
        let Some(value) = &present.value else {
            return invalid(format!(
                "this would erase {}, which cannot be read back. Keeping it needs IncrementalAlterConfigs v0+, \
                 which is not on offer",
                present.name
            ));
        };
        overrides.push(config(&present.name, value));
    }
    overrides.extend(edits.iter().filter_map(|edit| Some(config(&edit.key, edit.value.as_ref()?))));
    Ok(overrides)
}
