//! The command line.

mod audit;
mod connection;
mod decode;
mod doctor;
mod health;
mod log;
mod printer;
mod serve;
mod tap;

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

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
enum Stop {
    /// They have been printed.
    Findings,
    Data(String),
    Usage(String),
    /// Whoever read the output, such as `head`, has had enough.
    Unread,
}

type Finished = Result<(), Stop>;

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::Unread } else { Self::Data(error.to_string()) }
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
    let runtime = tokio::runtime::Runtime::new()?;
    let finished = tokio::task::LocalSet::new().block_on(&runtime, work);
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    finished
}
