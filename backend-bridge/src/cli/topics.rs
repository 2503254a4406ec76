//! `kwire topics` and `kwire brokers`.

use std::io::{self, Write};

use clap::Subcommand;
use kwire_shared::{
    admin::{
        Batch, Change,
        configs::{Edit, SetConfigs},
        topics::{AddPartitions, CreateTopic, DeleteTopic},
    },
    pattern::Pattern,
    report::{self, BrokerSummary, Read, Setting, TopicDetail, TopicSummary},
    schema::ConfigResource,
    units::{plural, size},
};

use super::{
    Finished, Stop,
    change::Changing,
    output::{BAD, HEADING, WARN, cell, known, out, report, table},
    target::Reading,
    values,
};

#[derive(Subcommand)]
pub enum Topics {
    /// List topics, with the partitions that are under-replicated or offline
    #[command(after_help = "Example:\n  kwire topics list 'payments.*' --bootstrap localhost:9092")]
    List {
        /// Only those whose names match, where * is any text
        #[arg(value_parser = values::pattern)]
        pattern: Option<Pattern>,
        /// Also Kafka's own
        #[arg(long)]
        internal: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show a topic's partitions, offsets, overrides and readers. --json has every config
    #[command(after_help = "Example:\n  kwire topics describe orders --json | jq .topic.partitionStates")]
    Describe {
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Create a topic
    #[command(after_help = "Example:\n  kwire topics create orders --partitions 6 --set retention.ms=7d")]
    Create {
        name: String,
        /// The cluster's default if it is left out
        #[arg(long, value_name = "COUNT")]
        partitions: Option<i32>,
        /// The cluster's default if it is left out
        #[arg(long, value_name = "COUNT")]
        replication_factor: Option<i16>,
        /// An override, such as retention.ms=7d. May be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = values::setting)]
        set: Vec<(String, String)>,
        /// Take what is not given from this topic
        #[arg(long, value_name = "TOPIC")]
        like: Option<String>,
        #[command(flatten)]
        changing: Changing,
    },
    /// Add partitions to a topic, or change its overrides
    #[command(after_help = "Example:\n  kwire topics alter orders --set retention.bytes=10GiB --unset retention.ms")]
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
    Alter {
        name: String,
        /// How many it has afterwards
        #[arg(long, value_name = "COUNT", group = "what")]
        partitions: Option<i32>,
        /// Set an override. May be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = values::setting, group = "what")]
        set: Vec<(String, String)>,
        /// Remove an override. May be repeated
        #[arg(long, value_name = "KEY", group = "what")]
        unset: Vec<String>,
        #[command(flatten)]
        changing: Changing,
    },
    /// Delete topics, with their records
    #[command(after_help = "Example:\n  kwire topics delete scratch-1 scratch-2")]
    Delete {
        #[arg(required = true)]
        names: Vec<String>,
        #[command(flatten)]
        changing: Changing,
    },
}

#[derive(Subcommand)]
pub enum Brokers {
    /// List brokers, with their leaders, replicas and size
    #[command(after_help = "Example:\n  kwire brokers list --bootstrap localhost:9092")]
    List(Reading),
    /// Show the configs of a broker that are not Kafka's defaults. --json has all
    #[command(after_help = "Example:\n  kwire brokers describe 1")]
    Describe {
        id: u32,
        #[command(flatten)]
        reading: Reading,
    },
}

impl Topics {
    pub async fn run(self) -> Finished {
        match self {
            Self::List { pattern, internal, reading } => {
                let mut read = report::list_topics(&reading.target.open().await?.reader()).await?;
                read.found.retain(|it| {
                    (internal || !it.is_internal) && pattern.as_ref().is_none_or(|only| only.matches(&it.name))
                });
                report(read, reading.json, "topics", print_topics)
            }
            Self::Describe { name, reading } => {
                let read = report::describe_topic(&reading.target.open().await?.reader(), &name).await;
                report(read.map_err(Stop::about(&name))?, reading.json, "topic", print_topic)
            }
            Self::Create { name, partitions, replication_factor, set, like, changing } => {
                let lines: String = set.iter().map(|(key, value)| format!("{key}={value}\n")).collect();
                let topic = CreateTopic::new(name, partitions, replication_factor).with_configs(&lines)?;
                changing.run(like.into_iter().fold(topic, CreateTopic::like)).await
            }
            Self::Alter { name, partitions, set, unset, changing } => {
                let values = set
                    .into_iter()
                    .map(|(key, value)| (key, Some(value)))
                    .chain(unset.into_iter().map(|key| (key, None)));
                let edits =
                    Vec::from_iter(values.map(|(key, value)| Edit::new(ConfigResource::TOPIC, &name, key, value)));
                let grown = partitions.map(|total| Change::from(AddPartitions::new(&name, total)));
                let parts = grown.into_iter().chain((!edits.is_empty()).then(|| SetConfigs::new(edits).into()));
                changing.run(together(format!("Change {name}"), parts.collect())).await
            }
            Self::Delete { names, changing } => {
                let names = std::collections::BTreeSet::from_iter(names);
                let title = format!("Delete {}", plural(names.len(), "topic"));
                changing
                    .run(together(title, names.into_iter().map(|name| DeleteTopic::new(name).into()).collect()))
                    .await
            }
        }
    }
}

/// One change keeps its own title.
fn together(title: String, changes: Vec<Change>) -> Change {
    match <[_; 1]>::try_from(changes) {
        Ok([only]) => only,
        Err(several) => Batch::all_or_nothing(title, several).into(),
    }
}

impl Brokers {
    pub async fn run(self) -> Finished {
        match self {
            Self::List(reading) => report(
                report::list_brokers(&reading.target.open().await?.reader()).await?,
                reading.json,
                "brokers",
                print_brokers,
            ),
            Self::Describe { id, reading } => {
                let configs =
                    report::settings(&reading.target.open().await?.reader(), ConfigResource::BROKER, &id.to_string())
                        .await?;
                report(Read::whole(configs), reading.json, "configs", |all| {
                    print_settings(&mut out(), all.iter().filter(|it| it.source != "Default"))
                })
            }
        }
    }
}

fn print_topics(topics: Vec<TopicSummary>) -> io::Result<()> {
    let row = |it: &TopicSummary| {
        let lacking = cell(it.under_replicated).styled_if(it.under_replicated > 0, WARN);
        [
            cell(&it.name),
            cell(it.partitions),
            cell(it.replication_factor),
            lacking,
            cell(it.offline).styled_if(it.offline > 0, BAD),
        ]
    };
    table(&mut out(), ["NAME", ">PARTITIONS", ">REPLICAS", ">UNDER-REPLICATED", ">OFFLINE"], topics.iter().map(row))
}

fn print_topic(topic: TopicDetail) -> io::Result<()> {
    let (mut out, TopicDetail { summary, partition_states, configs, groups, .. }) = (out(), topic);
    let counts = [plural(summary.partitions, "partition"), plural(summary.replication_factor, "replica")];
    writeln!(out, "{HEADING}{}{HEADING:#}: {}\n", kwire_shared::units::printable(&summary.name), counts.join(", "))?;
    let ids = |ids: &[i32]| cell(Vec::from_iter(ids.iter().map(i32::to_string)).join(","));
    let rows = partition_states.iter().map(|it| {
        let (leader, in_sync) = (known(it.leader).styled_if(it.leader.is_none(), BAD), ids(&it.in_sync));
        let in_sync = in_sync.styled_if(it.in_sync.len() < it.replicas.len(), WARN);
        [cell(it.partition), leader, ids(&it.replicas), in_sync, known(it.start), known(it.end)]
    });
    table(&mut out, [">PARTITION", ">LEADER", "REPLICAS", "IN-SYNC", ">START", ">END"], rows)?;
    if configs.iter().any(|it| it.is_override) {
        writeln!(out)?;
        print_settings(&mut out, configs.iter().filter(|it| it.is_override))?;
    }
    if !groups.is_empty() {
        writeln!(out)?;
        table(
            &mut out,
            ["GROUP", ">MEMBERS", ">LAG"],
            groups.iter().map(|it| [cell(&it.id), known(it.members), cell(&it.lag)]),
        )?;
    }
    Ok(())
}

fn print_settings<'a>(out: &mut impl Write, settings: impl Iterator<Item = &'a Setting>) -> io::Result<()> {
    table(
        out,
        ["CONFIG", "SOURCE", "VALUE"],
        settings.map(|it| [cell(&it.name), cell(&it.source), known(it.value.as_ref())]),
    )
}

fn print_brokers(brokers: Vec<BrokerSummary>) -> io::Result<()> {
    let row = |it: &BrokerSummary| {
        let address = cell(it.address.as_deref().unwrap_or("down")).styled_if(it.address.is_none(), BAD);
        let role = cell(if it.is_controller { "controller" } else { "" });
        [
            cell(it.id),
            address,
            known(it.rack.as_ref()),
            cell(it.leaders),
            cell(it.replicas),
            known(it.bytes.map(size)),
            role,
        ]
    };
    table(&mut out(), [">ID", "ADDRESS", "RACK", ">LEADERS", ">REPLICAS", ">SIZE", ""], brokers.iter().map(row))
}
