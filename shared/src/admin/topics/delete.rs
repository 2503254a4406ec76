//! The plan that deletes a topic.

use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse, delete_topics_request::DeleteTopicState};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step, acls,
        command::Command,
        offsets,
        plan::{Draft, Fact, Item, Operation, invalid},
    },
    client::{Answers, Call, Client, Error, Route, text},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::{plural, some_of},
};

/// The change that deletes a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteTopic {
    name: String,
    /// The topic that was previewed. Deleting by id spares one that has been made again under the same name.
    id: Option<[u8; 16]>,
}

impl DeleteTopic {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::DeleteTopics).with_acl(Acl::DELETE, ResourceType::TOPIC)
    }

    /// The preview finds its id, so that a later topic of the same name is spared.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), id: None }
    }
}

impl Operation for DeleteTopic {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let topic = client.topic(&self.name).await?;
        // The rest of a batch that was cut short knows which topic it was about.
        if self.id.is_some_and(|id| Some(id) != topic.id) {
            return invalid("it was deleted already, and this is another topic of its name");
        }
        self.id = topic.id;
        // A partition without a leader must not hold up the preview.
        let glance = client.retrying_for(std::time::Duration::from_secs(2));
        let (extents, readers) =
            futures::join!(offsets::extents(&glance, topic.keys()), super::Readers::read(&glance, &self.name));
        let records = match offsets::records_in(&topic, &extents) {
            offsets::Total { sum: Some(sum), error: None } => format!("up to {}", plural(sum, "record")),
            _ => "an unknown number of records".into(),
        };
        let facts = vec![
            Fact::new(&self.name, plural(topic.partitions.len(), "partition")),
            Fact::drifting(format!("the content of {}", self.name), &records),
            readers.fact(&self.name),
        ];
        let written = super::writes::sentence(&glance, &topic, &extents).await;
        let mut warnings = vec!["Its records are deleted for good.".into(), written, readers.sentence()];
        let bindings = acls::covering(&glance, ResourceType::TOPIC, &self.name).await.unwrap_or_default();
        if !bindings.is_empty() {
            warnings
                .push(format!("These ACLs stay, and will hold for a new topic of this name: {}.", some_of(bindings)));
        }
        if topic.is_internal {
            warnings.push("This topic is Kafka's own, and the cluster's groups or transactions depend on it.".into());
        }
        let before = format!("{}, {records}", plural(topic.partitions.len(), "partition"));
        Ok(Draft {
            title: format!("Delete {}", self.name),
            steps: vec![Step::new(&self.name, before, "deleted")],
            warnings,
            facts: Some(facts),
            confirmation: Some(self.name.clone()),
            command: Command::new("kafka-topics").flag("delete").exactly_topic(&self.name).to_string(),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::topic(&self.name)]
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![client.run_one(self, ()).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        match client.topic(&self.name).await {
            Ok(topic) => Ok(vec![topic.id != self.id]),
            Err(error) if error.code() == Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) => Ok(vec![true]),
            Err(error) => Err(error),
        }
    }
}

impl Call for DeleteTopic {
    type Key = ();
    type Output = ();
    type Request = DeleteTopicsRequest;
    const NEEDS: &'static str = "Delete on the topic";

    fn route(&self, (): &()) -> Route {
        Route::Controller
    }

    fn request(&self, _: &[()], version: i16, client: &Client) -> DeleteTopicsRequest {
        let request = DeleteTopicsRequest::default().with_timeout_ms(client.timeout_ms());
        let topic = DeleteTopicState::default();
        match (version, self.id) {
            (..6, _) => request.with_topic_names(vec![text(&self.name)]),
            (_, None) => request.with_topics(vec![topic.with_name(Some(text(&self.name)))]),
            (_, Some(id)) => request.with_topics(vec![topic.with_topic_id(uuid::Uuid::from_bytes(id))]),
        }
    }

    fn read(&self, _: &[()], reply: DeleteTopicsResponse, _: i16) -> Result<Answers<(), ()>, Error> {
        Ok(reply.responses.iter().map(|it| ((), Error::check(it.error_code, it.error_message.as_deref()))).collect())
    }
}
