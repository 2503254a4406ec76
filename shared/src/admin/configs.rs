use kafka_protocol::messages::{
    DescribeConfigsRequest, DescribeConfigsResponse, describe_configs_request::DescribeConfigsResource,
};

use crate::{
    client::{Answers, Call, Client, Error, Route, text},
    schema::{ConfigResource, ConfigSource},
    units,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub name: String,
    /// Null for a sensitive setting too.
    pub value: Option<String>,
    pub source: ConfigSource,
    pub is_sensitive: bool,
}

impl Config {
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

/// Every setting of a topic or broker, by name.
pub async fn describe(client: &Client, kind: ConfigResource, name: &str) -> Result<Vec<Config>, Error> {
    client.run_one(&Describe, (kind, name.to_owned())).await
}

pub(super) struct Describe;

impl Call for Describe {
    type Key = (ConfigResource, String);
    type Output = Vec<Config>;
    type Request = DescribeConfigsRequest;
    const NEEDS: &'static str = "DescribeConfigs on the topic, or on the cluster for a broker";

    fn route(&self, (kind, name): &Self::Key) -> Route {
        match (*kind, name.parse()) {
            (ConfigResource::BROKER | ConfigResource::BROKER_LOGGER, Ok(id)) => Route::Node(id),
            _ => Route::Any,
        }
    }

    fn request(&self, keys: &[Self::Key], _: i16, _: &Client) -> DescribeConfigsRequest {
        let resources = keys.iter().map(|(kind, name)| {
            let resource = DescribeConfigsResource::default().with_resource_type(kind.0);
            resource.with_resource_name(text(name)).with_configuration_keys(None)
        });
        DescribeConfigsRequest::default().with_resources(resources.collect())
    }

    fn read(
        &self,
        _: &[Self::Key],
        reply: DescribeConfigsResponse,
        _: i16,
    ) -> Result<Answers<Self::Key, Vec<Config>>, Error> {
        let results = reply.results.into_iter().map(|result| {
            let configs = result.configs.into_iter().map(|config| Config {
                name: config.name.to_string(),
                value: config.value.map(|value| value.to_string()),
                source: ConfigSource(config.config_source),
                is_sensitive: config.is_sensitive,
            });
            let mut configs: Vec<_> = configs.collect();
            configs.sort_by(|a, b| a.name.cmp(&b.name));
            let key = (ConfigResource(result.resource_type), result.resource_name.to_string());
            (key, Error::check(result.error_code, result.error_message.as_deref()).map(|()| configs))
        });
        Ok(results.collect())
    }
}
