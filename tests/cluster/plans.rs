//! What the tests of changes share.

use std::process::{Child, Command, Stdio};

use kwire_shared::{
    admin::{
        Change, Outcome, Plan,
        history::{Entry, History},
        topics::CreateTopic,
    },
    client::{Client, Error, Exchange},
    wire::Form,
};

use crate::{KAFKA, bootstrap, eventually, kcat, output, tool};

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

/// Holds that a plan whose cluster has changed says so, and sends nothing. Gives what it said.
pub async fn is_stale(client: &Client, shown: &Plan) -> String {
    let mut told = String::new();
    eventually(async || {
        told = match shown.look_again(&client.begin("Look again")).await {
            Ok((_, differences)) => Vec::from_iter(differences.iter().map(ToString::to_string)).join("\n"),
            Err(error) => error.to_string(),
        };
        !told.is_empty()
    })
    .await;
    let applying = client.begin("Apply");
    let outcomes = shown.apply(&applying).await;
    assert!(outcomes.iter().all(|it| matches!(it, Outcome::Refused(_))), "{}: {outcomes:?}", shown.title);
    let is_real = |it: &Exchange| {
        let is_change = it.kind.api == shown.requests[0].kind.api;
        is_change && Form::decode(&it.request, it.kind).unwrap().body["validateOnly"] != true
    };
    assert!(!applying.action().exchanges().iter().any(|it| is_real(it)), "{}", shown.title);
    told
}

/// Held by a test that reassigns or throttles, since both are the whole cluster's affair.
pub async fn only_mover() -> tokio::sync::MutexGuard<'static, ()> {
    static MOVER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    MOVER.lock().await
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
