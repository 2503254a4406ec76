//! The configs of topics, brokers, loggers, groups and subscriptions.

mod alter;
mod edit;
mod risks;
mod set;
pub(super) mod values;

use std::collections::BTreeMap;

pub use edit::Edit;
use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeConfigsResponse, describe_configs_request::DescribeConfigsResource,
};
use kafka_protocol::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};
pub(super) use risks::min_isr_warning;
pub use set::SetConfigs;
pub use values::parse_lines;

use crate::{
    client::{Answers, Call, Client, Error, Route, Sending, Speaks, Target, Use, text},
    schema::{ConfigResource, ConfigSource},
    units,
};

/// One setting, with where its value comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub name: String,
    /// Null for a sensitive setting too.
    pub value: Option<String>,
    pub source: ConfigSource,
    pub is_sensitive: bool,
}

impl Config {
    /// An override that a copy of the topic would have too. A throttle is none: it names the replicas of one move.
    pub(crate) fn is_topics_own(&self) -> bool {
        self.source == ConfigSource::TOPIC && !self.name.ends_with("throttled.replicas")
    }

    /// A duration or a size in its unit, where that is easier to read than the number.
    pub fn readable(&self) -> Option<String> {
        let number: i64 = self.value.as_ref()?.parse().ok()?;
        let in_unit: fn(i64) -> String = match self.name.rsplit('.').next()? {
            "ms" => units::duration,
            "bytes" => units::size,
            _ => return None,
        };
        let is_unlimited = number == i64::MAX || (number == -1 && self.name.contains("retention"));
        if is_unlimited { Some("unlimited".into()) } else { (number >= 1000).then(|| in_unit(number)) }
    }
}

/// A setting's value in words: the exact number, and beside it the same in its unit.
pub(super) fn shown(config: &Config) -> String {
    match (&config.value, config.readable()) {
        _ if config.is_sensitive => "hidden".into(),
        (Some(exact), Some(readable)) => format!("{exact} ({readable})"),
        (value, _) => value.clone().unwrap_or_else(|| "none".into()),
    }
}

/// A setting, with what the broker says about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Detailed {
    pub config: Config,
    pub is_read_only: bool,
    /// Every value that it could take, the one in force first. They may go by other names.
    pub synonyms: Vec<Config>,
    pub documentation: Option<String>,
}

/// What has configs: its kind and its name.
pub type Resource = (ConfigResource, String);

/// The source of the values that were set on this very resource. A broker with no id is the cluster's default.
pub fn own_source(kind: ConfigResource, name: &str) -> ConfigSource {
    match kind {
        ConfigResource::BROKER if name.is_empty() => ConfigSource::CLUSTER,
        ConfigResource::BROKER => ConfigSource::BROKER,
        ConfigResource::BROKER_LOGGER => ConfigSource::LOGGER,
        ConfigResource::CLIENT_METRICS => ConfigSource::CLIENT_METRICS,
        ConfigResource::GROUP => ConfigSource::GROUP,
        _ => ConfigSource::TOPIC,
    }
}

/// Every setting of a resource, by name.
pub async fn describe(client: &Client, kind: ConfigResource, name: &str) -> Result<Vec<Config>, Error> {
    let found = client.run_one(&Describe::default(), (kind, name.to_owned())).await?;
    Ok(found.into_iter().map(|it| it.config).collect())
}

/// As [`describe`], with synonyms and documentation.
pub async fn detailed(client: &Client, kind: ConfigResource, name: &str) -> Result<Vec<Detailed>, Error> {
    check_offered(client, kind).await?;
    client.run_one(&Describe { is_detailed: true, only: None }, (kind, name.to_owned())).await
}

/// Some settings, or all, of many resources.
pub async fn of_many(
    client: &Client,
    resources: Vec<Resource>,
    only: Option<&[&str]>,
) -> Answers<Resource, Vec<Config>> {
    let found = client.run(&Describe { is_detailed: false, only }, resources).await.into_iter();
    found.map(|(key, it)| (key, it.map(|all| all.into_iter().map(|it| it.config).collect()))).collect()
}

/// Some of a topic's settings. It is empty where they may not be read, and then the broker has the last word.
pub(super) async fn of_topic(client: &Client, topic: &str, keys: &[&str]) -> Result<BTreeMap<String, String>, Error> {
    let resource = (ConfigResource::TOPIC, topic.to_owned());
    match client.run_one(&Describe { is_detailed: false, only: Some(keys) }, resource).await {
        Ok(found) => Ok(found.into_iter().filter_map(|it| Some((it.config.name, it.config.value?))).collect()),
        Err(Error::Kafka { .. } | Error::Unsupported { .. } | Error::Missing) => Ok(BTreeMap::new()),
        Err(error) => Err(error),
    }
}

/// The names of the client-metrics subscriptions.
pub async fn subscriptions(client: &Client) -> Result<Vec<String>, Error> {
    let request = |sending: Sending| match sending.version {
        // It listed nothing else then.
        0 => ListConfigResourcesRequest::default(),
        _ => ListConfigResourcesRequest::default().with_resource_types(vec![ConfigResource::CLIENT_METRICS.0]),
    };
    let read = |reply: ListConfigResourcesResponse| {
        Error::check_code(reply.error_code)?;
        Ok(reply.config_resources.iter().map(|it| it.resource_name.to_string()).collect())
    };
    client.one(LIST, Route::Any, request, read).await
}

/// A broker that does not know a kind of resource may drop the connection, so it is judged by an API of the same age.
async fn check_offered(client: &Client, kind: ConfigResource) -> Result<(), Error> {
    let sign = match kind {
        ConfigResource::BROKER_LOGGER => alter::INCREMENTAL.speaks(),
        ConfigResource::CLIENT_METRICS => LIST.speaks(),
        ConfigResource::GROUP => Speaks::call::<super::groups::DescribeConsumer>().since(1),
        _ => return Ok(()),
    };
    client.negotiated(Target::Any).await?.supported.choose(sign).map(drop)
}

fn route((kind, name): &Resource) -> Route {
    match (*kind, name.parse()) {
        (ConfigResource::BROKER | ConfigResource::BROKER_LOGGER, Ok(id)) => Route::Node(id),
        _ => Route::Any,
    }
}

const LIST: Use<ListConfigResourcesRequest> = Use::new("DescribeConfigs on the cluster");

pub(super) fn spoken() -> Vec<Speaks> {
    vec![LIST.speaks(), alter::INCREMENTAL.speaks(), alter::WHOLE.speaks()]
}

#[derive(Default)]
pub(super) struct Describe<'a> {
    is_detailed: bool,
    only: Option<&'a [&'a str]>,
}

impl Call for Describe<'_> {
    type Key = Resource;
    type Output = Vec<Detailed>;
    type Request = DescribeConfigsRequest;
    const NEEDS: &'static str = "DescribeConfigs on the topic or group, or else on the cluster";

    fn route(&self, resource: &Resource) -> Route {
        route(resource)
    }

    fn request(&self, keys: &[Resource], version: i16, _: &Client) -> DescribeConfigsRequest {
        let resources = keys.iter().map(|(kind, name)| {
            let resource = DescribeConfigsResource::default().with_resource_type(kind.0).with_resource_name(text(name));
            resource.with_configuration_keys(self.only.map(|names| names.iter().map(|name| text(name)).collect()))
        });
        let request = DescribeConfigsRequest::default().with_resources(resources.collect());
        request.with_include_synonyms(self.is_detailed).with_include_documentation(self.is_detailed && version >= 3)
    }

    fn read(
        &self,
        _: &[Resource],
        reply: DescribeConfigsResponse,
        _: i16,
    ) -> Result<Answers<Resource, Vec<Detailed>>, Error> {
        let results = reply.results.into_iter().map(|result| {
            let configs = result.configs.into_iter().map(|it| {
                let config = |name: &str, value: Option<&str>, source: i8| Config {
                    name: name.into(),
                    value: value.map(String::from),
                    source: ConfigSource(source),
                    is_sensitive: it.is_sensitive,
                };
                Detailed {
                    config: config(&it.name, it.value.as_deref(), it.config_source),
                    is_read_only: it.read_only,
                    synonyms: it.synonyms.iter().map(|it| config(&it.name, it.value.as_deref(), it.source)).collect(),
                    documentation: it
                        .documentation
                        .as_deref()
                        .filter(|text| !text.is_empty())
                        .map(crate::text::without_tags),
                }
            });
            let mut configs: Vec<_> = configs.collect();
            configs.sort_by(|a, b| a.config.name.cmp(&b.config.name));
            let key = (ConfigResource(result.resource_type), result.resource_name.to_string());
            (key, Error::check(result.error_code, result.error_message.as_deref()).map(|()| configs))
        });
        Ok(results.collect())
    }
}
