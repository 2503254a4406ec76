//! The tools, and those of them that only look something up. The comment on a type is what the assistant is told.

use std::time::Duration;

use kwire_shared::{
    admin::acls::{self, Filter},
    lab::framing,
    pattern::Pattern,
    report::{self, Acl, Read},
    schema::ConfigResource,
};
use rmcp::{
    model::{Tool, ToolAnnotations},
    schemars::{self, JsonSchema},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{bound::MAX_BYTES, proposing::Propose, records::ReadRecords};
use crate::{
    cli::{Stop, decode, health, values},
    session::Session,
};

pub type Reply = Result<Value, Stop>;

const LONGEST_WATCH: Duration = Duration::from_secs(180);

macro_rules! tools {
    ($($name:literal => $arguments:ty),* $(,)?) => {
        pub fn all() -> Vec<Tool> {
            vec![$(described::<$arguments>($name)),*]
        }

        pub async fn call(session: &Session, name: &str, arguments: Value) -> Reply {
            let unfit = |error| Stop::Usage(format!("the arguments do not fit: {error}"));
            match name {
                $($name => Box::pin(serde_json::from_value::<$arguments>(arguments).map_err(unfit)?.run(session)).await,)*
                _ => Err(Stop::Usage(format!("there is no tool {name}"))),
            }
        }
    };
}

tools! {
    "health" => Health,
    "list_topics" => ListTopics,
    "describe_topic" => DescribeTopic,
    "list_groups" => ListGroups,
    "describe_group" => DescribeGroup,
    "list_brokers" => ListBrokers,
    "list_acls" => ListAcls,
    "configs" => Configs,
    "timeline" => Timeline,
    "read_records" => ReadRecords,
    "explain_frame" => ExplainFrame,
    "propose" => Propose,
}

fn described<Arguments: JsonSchema + 'static>(name: &'static str) -> Tool {
    let about = schemars::schema_for!(Arguments)
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default()
        .replace('\n', " ");
    let annotations = ToolAnnotations::new().read_only(name != "propose").destructive(false).open_world(false);
    Tool::new(name, about, serde_json::Map::new()).with_input_schema::<Arguments>().with_annotations(annotations)
}

macro_rules! arguments {
    ($($item:item)*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(crate = "rmcp::schemars")]
        $item
    )*};
}
pub(super) use arguments;

arguments! {
    /// What is wrong with the cluster, worst first, with the evidence, and the verdict on each consumer group.
    struct Health {
        /// Watch for up to 180 seconds first. Unless a bridge has kept watch, a stuck consumer takes 40 to 100 to tell.
        #[serde(default)]
        watch_seconds: u64,
    }

    /// Topics, with their partitions that are under-replicated or offline.
    struct ListTopics {
        /// Only names that match, where * is any text.
        pattern: Option<String>,
    }

    /// One topic's partitions, offsets and configs, and the groups that read it.
    struct DescribeTopic {
        name: String,
    }

    /// Consumer groups, with their state and lag.
    struct ListGroups {
        /// Only ids that match, where * is any text.
        pattern: Option<String>,
    }

    /// Why one consumer group is behind: its verdict with the evidence, its offsets and its members.
    struct DescribeGroup {
        id: String,
        /// As for health.
        #[serde(default)]
        watch_seconds: u64,
    }

    /// Brokers, with their leaders, replicas and size.
    struct ListBrokers {}

    /// ACLs.
    struct ListAcls {
        /// Such as User:alice.
        principal: Option<String>,
    }

    /// The configs of a topic or a broker, with where each value comes from. Secrets are left out.
    struct Configs {
        of: Owner,
        /// The topic's name, or the broker's id.
        name: String,
        /// Only keys that match, where * is any text.
        pattern: Option<String>,
    }

    #[serde(rename_all = "lowercase")]
    enum Owner {
        Topic,
        Broker,
    }

    /// What happened to the cluster, newest first: findings, brokers, leaders, rebalances, and changes with their
    /// authors. It needs a bridge that keeps watch.
    struct Timeline {
        /// A time with its zone, or a duration ago such as 12h.
        from: Option<String>,
        /// As from.
        to: Option<String>,
        /// Such as topic:orders, group:billing or broker:1.
        subject: Option<String>,
        /// Words that an event has.
        words: Option<String>,
        /// The id of the last event of the page before.
        before: Option<i64>,
    }

    /// Every field of a frame of Kafka's wire protocol, with its offset and length.
    struct ExplainFrame {
        /// Hex, a hex dump or base64.
        frame: String,
        /// For a response, its API and version, such as Metadata:12.
        response: Option<String>,
    }
}

fn told<T: Serialize>(key: &str, Read { found, gaps, notes, .. }: Read<T>) -> Reply {
    Ok(json!({ key: found, "gaps": gaps, "notes": notes }))
}

fn matcher(pattern: Option<String>) -> Pattern {
    pattern.unwrap_or("*".into()).into()
}

fn window(seconds: u64) -> Result<Duration, Stop> {
    let too_long = || Stop::Usage(format!("watch_seconds is at most {}", LONGEST_WATCH.as_secs()));
    Some(Duration::from_secs(seconds)).filter(|it| *it <= LONGEST_WATCH).ok_or_else(too_long)
}

impl Health {
    async fn run(self, session: &Session) -> Reply {
        let diagnosis = session.health(window(self.watch_seconds)?).await;
        Ok(health::as_json(&diagnosis, diagnosis.report.is_critical()))
    }
}

impl ListTopics {
    async fn run(self, session: &Session) -> Reply {
        let (mut read, pattern) = (report::list_topics(&session.reader()).await?, matcher(self.pattern));
        read.found.retain(|topic| pattern.matches(&topic.name));
        told("topics", read)
    }
}

impl DescribeTopic {
    async fn run(self, session: &Session) -> Reply {
        told("topic", report::describe_topic(&session.reader(), &self.name).await?)
    }
}

impl ListGroups {
    async fn run(self, session: &Session) -> Reply {
        let (mut read, pattern) = (report::list_groups(&session.reader(), true).await?, matcher(self.pattern));
        read.found.retain(|group| pattern.matches(&group.id));
        told("groups", read)
    }
}

impl DescribeGroup {
    async fn run(self, session: &Session) -> Reply {
        told("group", session.describe_group(&self.id, window(self.watch_seconds)?).await?)
    }
}

impl ListBrokers {
    async fn run(self, session: &Session) -> Reply {
        told("brokers", report::list_brokers(&session.reader()).await?)
    }
}

impl ListAcls {
    async fn run(self, session: &Session) -> Reply {
        let found = acls::list(&session.reader(), &Filter { principal: self.principal, ..Filter::ALL }).await?;
        told("acls", Read::whole(Vec::from_iter(found.into_iter().map(Acl::from))))
    }
}

impl Configs {
    async fn run(self, session: &Session) -> Reply {
        let kind = match self.of {
            Owner::Topic => ConfigResource::TOPIC,
            Owner::Broker => ConfigResource::BROKER,
        };
        let (mut all, pattern) = (report::settings(&session.reader(), kind, &self.name).await?, matcher(self.pattern));
        all.retain(|setting| pattern.matches(&setting.name));
        told("configs", Read::whole(all))
    }
}

impl Timeline {
    async fn run(self, session: &Session) -> Reply {
        let no_store = || Stop::Usage("only a bridge with a store has a timeline: start kwire mcp with --via".into());
        let time = |text: Option<String>| {
            text.map(|it| values::time(&it).map(|ms| ms.to_string())).transpose().map_err(Stop::Usage)
        };
        let before = self.before.map(|id| id.to_string());
        let query = [
            ("from", time(self.from)?),
            ("to", time(self.to)?),
            ("subject", self.subject),
            ("q", self.words),
            ("before", before),
        ];
        let query = Vec::from_iter(query.into_iter().filter_map(|(name, value)| Some((name, value?))));
        Ok(session.team().ok_or_else(no_store)?.get("timeline", &query).await?)
    }
}

impl ExplainFrame {
    async fn run(self, _: &Session) -> Reply {
        let response = self.response.as_deref().map(framing::parse_response_kind).transpose().map_err(Stop::Usage)?;
        let decode::Told { text, faults, is_cut } = decode::tell(self.frame.as_bytes(), response, MAX_BYTES / 2)?;
        let cut = is_cut.then_some("The frame has more fields than these.");
        Ok(json!({ "lines": Vec::from_iter(text.lines()), "faults": faults, "cut": cut }))
    }
}
