//! The plan that adds partitions to a topic.

use kafka_protocol::messages::{
    CreatePartitionsRequest, CreatePartitionsResponse, create_partitions_request::CreatePartitionsTopic,
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Item, Operation},
    },
    client::{Answers, Call, Client, Error, Route, Target, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::plural,
};

/// The change that adds partitions to a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddPartitions {
    topic: String,
    total: i32,
    #[serde(skip)]
    validate_only: bool,
}

impl AddPartitions {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::CreatePartitions).with_acl(Acl::ALTER, ResourceType::TOPIC)
    }

    /// `total` is the number of partitions afterwards.
    pub fn new(topic: impl Into<String>, total: i32) -> Self {
        Self { topic: topic.into(), total, validate_only: false }
    }
}

/// The controller of KRaft 3.0 and 3.1 adds the partitions all the same. DescribeLogDirs v3 came with 3.2.
async fn heeds_validate_only(client: &Client) -> Result<bool, Error> {
    let broker = client.negotiated(Target::Any).await?.supported;
    const LEADER_AND_ISR: i16 = 4;
    let has_zookeeper = broker.apis.contains_key(&LEADER_AND_ISR);
    Ok(has_zookeeper || broker.range(ApiKey::DescribeLogDirs as i16).max >= 3)
}

impl Operation for AddPartitions {
    fn items(&self) -> Vec<Item> {
        vec![Item::topic(&self.topic)]
    }
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let topic = client.topic(&self.topic).await?;
        let now = topic.partitions.len() as i32;
        if self.total <= now {
            let has = plural(now, "partition");
            return Err(Error::Invalid(format!("{} has {has}, and the number can only grow", self.topic)));
        }
        if super::can_validate(client).await? && heeds_validate_only(client).await? {
            client.run_one(&Self { validate_only: true, ..self.clone() }, ()).await?;
        }
        let mut warnings =
            vec!["Keys will hash to other partitions, and partitions cannot be removed again.".to_owned()];
        if topic.is_internal {
            warnings.push(
                "This topic is Kafka's own. With more partitions, coordinators lose track of their state.".into(),
            );
        }
        let command = Command::new("kafka-topics").flag("alter").exactly_topic(&self.topic);
        Ok(Draft {
            title: format!("Add {} to {}", plural(self.total - now, "partition"), self.topic),
            steps: vec![Step::new(&self.topic, plural(now, "partition"), plural(self.total, "partition"))],
            warnings,
            confirmation: topic.is_internal.then(|| self.topic.clone()),
            command: command.option("partitions", self.total).to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![client.run_one(self, ()).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![client.topic(&self.topic).await?.partition(self.total - 1).is_some_and(|last| last.leader.is_some())])
    }
}

impl Call for AddPartitions {
    type Key = ();
    type Output = ();
    type Request = CreatePartitionsRequest;
    const NEEDS: &'static str = "Alter on the topic";

    fn route(&self, (): &()) -> Route {
        Route::Controller
    }

    fn request(&self, _: &[()], _: i16, client: &Client) -> CreatePartitionsRequest {
        let topic = CreatePartitionsTopic::default().with_name(text(&self.topic)).with_count(self.total);
        let request = CreatePartitionsRequest::default().with_topics(vec![topic.with_assignments(None)]);
        request.with_timeout_ms(client.timeout_ms()).with_validate_only(self.validate_only)
    }

    fn read(&self, _: &[()], reply: CreatePartitionsResponse, _: i16) -> Result<Answers<(), ()>, Error> {
        Ok(reply.results.iter().map(|it| ((), Error::check(it.error_code, it.error_message.as_deref()))).collect())
    }
}
