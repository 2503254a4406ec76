//! The plan that creates many topics by one request.

use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};
use serde::{Deserialize, Serialize};

use super::CreateTopic;
use crate::{
    admin::{
        Change, command,
        plan::{Draft, Item, Operation, sent},
    },
    client::{Answers, Call, Client, Error, METADATA_RECORDS, Route, Speaks},
    units::plural,
};

/// The change that creates several topics. Each succeeds or fails on its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CreateTopics {
    topics: Vec<CreateTopic>,
    #[serde(skip)]
    validate_only: bool,
}

impl CreateTopics {
    /// In as many changes as it takes, since a controller writes only so much for one request.
    pub(in crate::admin) fn in_lots(topics: Vec<CreateTopic>) -> Vec<Self> {
        let (mut lots, mut room) = (Vec::new(), 0);
        for topic in topics {
            if topic.metadata_records() > room {
                lots.push(Self::of(Vec::new()));
                room = METADATA_RECORDS;
            }
            room = room.saturating_sub(topic.metadata_records());
            lots.last_mut().into_iter().for_each(|lot: &mut Self| lot.topics.push(topic.clone()));
        }
        lots
    }

    fn of(topics: Vec<CreateTopic>) -> Self {
        Self { topics, validate_only: false }
    }

    async fn run(&self, client: &Client) -> Answers<usize, (i32, i16)> {
        client.run(self, 0..self.topics.len()).await
    }
}

impl Operation for CreateTopics {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let mut checked = match super::can_validate(client).await? {
            true => Self { validate_only: true, ..self.clone() }.run(client).await,
            false => Answers::new(),
        };
        let brokers = client.metadata(Some(&[])).await?.brokers.len();
        let (mut whole, mut commands) = (Draft::default(), Vec::new());
        for (place, topic) in std::mem::take(&mut self.topics).into_iter().enumerate() {
            match topic.check().and_then(|()| topic.told(checked.remove(&place), brokers)) {
                Ok(Draft { steps, warnings, command, .. }) => {
                    whole.steps.extend(steps);
                    warnings.into_iter().for_each(|warning| whole.warn(warning));
                    commands.push(command);
                    self.topics.push(topic);
                }
                Err(error) => whole.left_out.push((topic.name().into(), error)),
            }
        }
        let title = format!("Create {}", plural(self.topics.len(), "topic"));
        Ok(Draft { title, command: command::lines(commands), ..whole })
    }

    fn items(&self) -> Vec<Item> {
        self.topics.iter().flat_map(Operation::items).collect()
    }

    fn only(&self, keep: &dyn Fn(&Item) -> bool) -> Option<Change> {
        Some(Self::of(self.topics.iter().filter(|it| it.items().iter().all(keep)).cloned().collect()).into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let answers = self.run(client).await.into_iter().map(|(place, answer)| (place, answer.map(drop))).collect();
        sent(&answers, &Vec::from_iter(0..self.topics.len()))
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let metadata = client.metadata(Some(&Vec::from_iter(self.topics.iter().map(|it| it.name().into())))).await?;
        let is_there =
            |wanted: &CreateTopic| matches!(metadata.topics.get(wanted.name()), Some(Ok(it)) if wanted.is_made(it));
        Ok(self.topics.iter().map(is_there).collect())
    }
}

impl Call for CreateTopics {
    /// A topic's place in the list.
    type Key = usize;
    type Output = <CreateTopic as Call>::Output;
    type Request = CreateTopicsRequest;
    const NEEDS: &'static str = CreateTopic::NEEDS;

    fn speaks(&self) -> Speaks {
        self.topics.iter().map(Call::speaks).max_by_key(|it| it.versions.min).unwrap_or(Speaks::call::<Self>())
    }

    fn route(&self, _: &usize) -> Route {
        Route::Controller
    }

    fn request(&self, places: &[usize], _: i16, client: &Client) -> CreateTopicsRequest {
        let request =
            CreateTopicsRequest::default().with_topics(places.iter().map(|&it| self.topics[it].creatable()).collect());
        request.with_timeout_ms(client.timeout_ms()).with_validate_only(self.validate_only)
    }

    fn read(
        &self,
        places: &[usize],
        reply: CreateTopicsResponse,
        _: i16,
    ) -> Result<Answers<usize, Self::Output>, Error> {
        let by_name =
            std::collections::HashMap::<&str, _>::from_iter(reply.topics.iter().map(|it| (it.name.as_str(), it)));
        let answer = |&place: &usize| Some((place, super::create::settled(by_name.get(self.topics[place].name())?)));
        Ok(places.iter().filter_map(answer).collect())
    }
}
