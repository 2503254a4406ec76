//! What the tests of changes share.

use std::process::{Child, Command, Stdio};

use kwire_shared::{
    admin::{
        Change, Outcome, Plan,
        history::{Entry, History},
        topics::CreateTopic,
    },
    client::{Client, Error},
};

use crate::{KAFKA, bootstrap, kcat, output, tool};

/// Runs a plan's own command, with Kafka's tools standing in for their launchers.
pub fn run_command(plan: &Plan) {
    shell(&plan.command);
}

pub fn shell(script: &str) -> String {
    let tools = [
        ("topics", "TopicCommand"),
        ("acls", "AclCommand"),
        ("delete-records", "DeleteRecordsCommand"),
        ("configs", "ConfigCommand"),
        ("reassign-partitions", "reassign.ReassignPartitionsCommand"),
        ("leader-election", "LeaderElectionCommand"),
        ("log-dirs", "LogDirsCommand"),
        ("consumer-groups", "consumer.group.ConsumerGroupCommand"),
        ("share-groups", "consumer.group.ShareGroupCommand"),
        ("streams-groups", "streams.StreamsGroupCommand"),
        ("transactions", "TransactionsCommand"),
        ("features", "FeatureCommand"),
        ("delegation-tokens", "DelegationTokenCommand"),
    ];
    let launchers = tools.map(|(name, class)| {
        format!("kafka-{name}.sh() {{ '{KAFKA}' java 4.4.0 org.apache.kafka.tools.{class} \"$@\"; }}\n")
    });
    let folder = tempfile::tempdir().unwrap();
    output(
        Command::new("bash")
            .args(["-ec", &(launchers.concat() + script)])
            .env("BOOTSTRAP", bootstrap())
            .current_dir(&folder),
        "",
    )
}

/// What one of Kafka's tools prints, with runs of spaces made one.
pub fn apache(name: &str, args: &str) -> String {
    let printed = shell(&format!("kafka-{name}.sh --bootstrap-server $BOOTSTRAP {args}"));
    Vec::from_iter(printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "))).join("\n")
}

pub async fn plan(client: &Client, change: impl Into<Change>) -> Plan {
    Plan::new(&client.begin("Preview"), change).await.unwrap()
}

pub async fn refusal(client: &Client, change: impl Into<Change>) -> String {
    Plan::new(&client.begin("Preview"), change).await.map(|plan| plan.title).unwrap_err().to_string()
}

pub async fn lacks(client: &Client, change: impl Into<Change>, needed: &str) {
    let error = Plan::new(&client.begin("Preview"), change).await.unwrap_err();
    assert!(matches!(error, Error::Unsupported { api, .. } if api == needed), "{error}");
}

/// Applies a change, and gives its undo as it comes back out of storage.
pub async fn done(client: &Client, change: impl Into<Change>) -> (Plan, Option<Change>) {
    let plan = plan(client, change).await;
    let outcomes = plan.apply(&client.begin("Apply")).await;
    assert_eq!(outcomes, vec![Outcome::Done { read_back: true }; plan.steps.len()], "{}", plan.title);
    let stored = History { entries: vec![Entry::new(0, &plan, &outcomes)] }.write();
    (plan, History::read(&stored).unwrap().entries.remove(0).undo)
}

/// A topic on these brokers, with ten records in partition 0.
pub async fn topic(client: &Client, name: &str, assignment: &str) {
    done(client, CreateTopic::new(name, None, None).with_assignment(assignment).unwrap()).await;
    kcat(&["-P", "-t", name, "-p", "0"], &"record\n".repeat(10));
}

pub struct Consumer(pub Child);

impl Drop for Consumer {
    fn drop(&mut self) {
        // A signal that lets it leave its group.
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

pub fn consumer(topic: &str, group: &str, protocol: &str) -> Consumer {
    let protocol = format!("group.protocol={protocol}");
    let args = ["--topic", topic, "--group", group, "--from-beginning", "--command-property", &protocol];
    let mut command = tool("consumer.ConsoleConsumer", &args);
    command.args(["--command-property", "auto.commit.interval.ms=200"]);
    Consumer(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}
