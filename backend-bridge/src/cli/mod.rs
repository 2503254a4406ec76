//! The command line.

mod acls;
mod audit;
mod change;
mod connection;
mod consume;
mod decode;
mod doctor;
mod explain;
mod groups;
mod health;
mod history;
mod layout;
mod log;
mod mcp;
mod output;
mod printer;
mod serve;
mod tap;
mod target;
mod topics;
mod transfer;
mod values;

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use kwire_shared::client::{Cause, Error};

/// An Apache Kafka admin console in which the browser is the Kafka client. With no subcommand, it serves the console.
#[derive(Parser)]
#[command(name = "kwire", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exit status: 0 fine, 1 findings or bad data, 2 bad usage or configuration.")]
struct Arguments {
    #[command(flatten)]
    serve: serve::Serve,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List, describe, create, alter and delete topics
    #[command(subcommand)]
    Topics(topics::Topics),
    /// List and describe consumer groups, and move their offsets
    #[command(subcommand)]
    Groups(groups::Groups),
    /// List, add and remove ACLs
    #[command(subcommand)]
    Acls(acls::Acls),
    /// List brokers, and show their configs
    #[command(subcommand)]
    Brokers(topics::Brokers),
    /// Print a topic's records as JSON Lines
    #[command(after_help = "Examples:
  kwire consume orders --from 2h --jq '.value.total > 100'
  kwire consume orders --from newest --follow --decode | jq .decoded.value")]
    Consume(consume::Consume),
    /// Write records from a file to a topic
    #[command(
        after_help = "Example:\n  echo '{\"key\": \"k\", \"value\": {\"total\": 5}}' | kwire produce orders - --yes"
    )]
    Produce(transfer::Produce),
    /// Copy records to another topic, on this cluster or another
    #[command(
        after_help = "Example:\n  kwire copy orders orders --config kwire.toml --cluster prod --to-cluster staging --from 1d"
    )]
    Copy(transfer::Copy),
    /// Print the cluster's topics, overrides, ACLs and quotas as YAML
    #[command(after_help = "Example:\n  kwire export --match 'payments.*' > payments.yaml")]
    Export(layout::Export),
    /// Show what a cluster file would change. It exits with 1 if anything would, and with 2 if it cannot tell
    #[command(after_help = "Example:\n  kwire plan -f cluster.yaml --prune 'payments.*' --out plan.json")]
    Plan(layout::Preview),
    /// Make the cluster as a cluster file says, or carry out a saved plan
    #[command(after_help = "Example:\n  kwire apply -f plan.json --yes --via https://ops.example.com/kafka/")]
    Apply(layout::Apply),
    /// Compare two clusters. It exits with 1 if they differ, and with 2 if it cannot tell
    #[command(after_help = "Example:\n  kwire diff --config kwire.toml --cluster staging --with prod --only topics")]
    Diff(layout::Diff),
    /// List the plans that were applied from this machine, and with --via the team's latest
    #[command(after_help = "Example:\n  kwire history --bootstrap localhost:9092")]
    History(target::Reading),
    /// Take a plan back, unless somebody has changed its values since
    #[command(after_help = "Example:\n  kwire undo --bootstrap localhost:9092")]
    Undo(history::Undo),
    /// Let an assistant read the cluster and propose changes, by the Model Context Protocol on standard input and output
    #[command(after_help = "Example:\n  KWIRE_TOKEN=… kwire mcp --via https://ops.example.com/kafka/")]
    Mcp(mcp::Mcp),
    /// Check that a broker really speaks each version that it advertises
    Audit(audit::Audit),
    /// Show what a frame, a packet capture or a saved session holds
    Decode(decode::Decode),
    /// Turn a frame's JSON form into hex
    Encode(decode::Encode),
    /// Stand between somebody else's client and a cluster, and show what they say
    Tap(tap::Tap),
    /// Find the first thing that keeps kwire from a cluster, and its fix
    Doctor(doctor::Doctor),
    /// Say what is wrong with a cluster, and exit with 1 if it is critical
    Health(health::Health),
    /// Read a password, and print its hash for a local user
    HashPassword,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Why a command ends with a status other than 0.
#[derive(Debug, thiserror::Error)]
enum Stop {
    /// They have been printed.
    #[error("there are findings")]
    Findings,
    #[error("{0}")]
    Data(String),
    #[error("{0}")]
    Usage(String),
    /// Whoever read the output, such as `head`, has had enough.
    #[error("the output was closed")]
    Unread,
}

type Finished = Result<(), Stop>;

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::Unread } else { Self::Data(error.to_string()) }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Data(explained(&error))
    }
}

impl Stop {
    /// For an error that does not name its subject.
    fn about(name: &str) -> impl Fn(Error) -> Self + use<> {
        let name = name.to_owned();
        move |error| Self::Data(format!("{name}: {}", explained(&error)))
    }

    /// For a command whose status 1 says that something differs.
    fn unanswered(self) -> Self {
        if let Self::Data(message) = self { Self::Usage(message) } else { self }
    }
}

/// With what to do about it.
fn explained(error: &Error) -> String {
    let is_on_the_way = error.cause().is_some_and(|cause| cause != Cause::Bridge);
    match error.advice().or(is_on_the_way.then_some("kwire doctor names the fix.")) {
        Some(advice) => format!("{}. {advice}", error.to_string().trim_end_matches('.')),
        None => error.to_string(),
    }
}

/// Runs the command that the process's arguments name, and gives its exit status.
pub fn main() -> ExitCode {
    let Arguments { serve, command } = Arguments::parse();
    if !matches!(command, None | Some(Command::Tap(_))) {
        log::start_brief();
    }
    let finished = match command {
        None => on_runtime(serve.run()),
        Some(Command::Topics(topics)) => on_one_thread(topics.run()),
        Some(Command::Groups(groups)) => on_one_thread(groups.run()),
        Some(Command::Acls(acls)) => on_one_thread(acls.run()),
        Some(Command::Brokers(brokers)) => on_one_thread(brokers.run()),
        Some(Command::Consume(consume)) => on_one_thread(consume.run()),
        Some(Command::Produce(produce)) => on_one_thread(produce.run()),
        Some(Command::Copy(copy)) => on_one_thread(copy.run()),
        Some(Command::Export(export)) => on_one_thread(export.run()),
        Some(Command::Plan(plan)) => on_one_thread(plan.run()),
        Some(Command::Apply(apply)) => on_one_thread(apply.run()),
        Some(Command::Diff(diff)) => on_one_thread(diff.run()),
        Some(Command::History(reading)) => on_one_thread(history::list(reading)),
        Some(Command::Undo(undo)) => on_one_thread(undo.run()),
        Some(Command::Mcp(mcp)) => on_runtime(mcp.run()),
        Some(Command::Audit(audit)) => on_runtime(audit.run()),
        Some(Command::Decode(decode)) => decode.run(),
        Some(Command::Encode(encode)) => encode.run(),
        Some(Command::Tap(tap)) => on_runtime(tap.run()),
        Some(Command::Doctor(doctor)) => on_runtime(doctor.run()),
        Some(Command::Health(health)) => on_runtime(health.run()),
        Some(Command::HashPassword) => hash_password(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "kwire", &mut script);
            io::stdout().write_all(&script).map_err(Stop::from)
        }
    };
    let (status, message) = match finished {
        Ok(()) | Err(Stop::Unread) => return ExitCode::SUCCESS,
        Err(Stop::Findings) => return ExitCode::from(1),
        Err(Stop::Data(message)) => (1, message),
        Err(Stop::Usage(message)) => (2, message),
    };
    note(&format!("kwire: {}", kwire_shared::units::printable(&message)));
    ExitCode::from(status)
}

/// A line for the person at the terminal. Unlike `eprintln!`, it does not panic when nobody is there.
fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn hash_password() -> Finished {
    let password = match io::stdin().is_terminal() {
        true => rpassword::prompt_password("Password: ")?,
        false => io::stdin().lines().next().transpose()?.unwrap_or_default(),
    };
    if password.is_empty() {
        return Err(Stop::Usage("the password is empty".into()));
    }
    Ok(writeln!(io::stdout(), "{}", crate::auth::local::hash(&password)?)?)
}

fn print_json(report: &impl serde::Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(report)?)
}

fn on_runtime(work: impl Future<Output = Finished>) -> Finished {
    run_on(tokio::runtime::Runtime::new()?, work)
}

/// The client keeps to one thread, and a second would only hand it its sockets' events.
fn on_one_thread(work: impl Future<Output = Finished>) -> Finished {
    run_on(tokio::runtime::Builder::new_current_thread().enable_all().build()?, work)
}

fn run_on(runtime: tokio::runtime::Runtime, work: impl Future<Output = Finished>) -> Finished {
    let finished = tokio::task::LocalSet::new().block_on(&runtime, Box::pin(work));
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    finished
}
