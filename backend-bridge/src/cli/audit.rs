//! `kwire audit`.

use std::{
    io::{self, Write},
    ops::ControlFlow,
    path::PathBuf,
    time::Duration,
};

use clap::Args;
use kwire_shared::{
    audit::{self, Options, Progress, Report},
    bridge::Auth,
    client::Target,
    text,
};

use super::{Finished, Stop, connection::Connection, output, print_json};
use crate::native::Reach;

#[derive(Args)]
#[command(after_help = audit::WARNING)]
pub struct Audit {
    /// The broker to audit [default: the first that answers]
    #[arg(long, value_name = "ID")]
    broker: Option<i32>,
    /// Add round trips on a scratch topic and group, and remove them
    #[arg(long)]
    write: bool,
    /// Report only what differs from this earlier output of --json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How long to wait for each reply
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=600))]
    timeout: u64,
    /// Print the report as JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print the report as Markdown
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Audit {
    pub async fn run(self) -> Finished {
        let cluster = self.connection.one()?;
        if cluster.auth() == Auth::Personal {
            return Err(Stop::Usage(
                "this cluster has personal sign-in: give credentials, or audit it from the page".into(),
            ));
        }
        if self.write && cluster.config.read_only {
            return Err(Stop::Usage("--write changes the cluster, which is configured as read-only".into()));
        }
        let read = |path: &PathBuf| {
            let report = std::fs::read(path)
                .map_err(|error| error.to_string())
                .and_then(|it| Report::read(&text::read(&it).map_err(|error| error.to_string())?));
            report.map_err(|problem| Stop::Usage(format!("the baseline {} cannot be used: {problem}", path.display())))
        };
        let baseline = self.baseline.as_ref().map(read).transpose()?;

        // The first Ctrl-C lets the scratch topic be removed.
        let interrupted = super::change::interruption();
        let mut status = output::Progress::new(true);
        let watch = |Progress { done, total, last }: Progress| {
            status.show(|| format!("{done}/{total} {} v{}", last.api, last.version));
            if interrupted.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let broker = self.broker.map_or(Target::Any, Target::Node);
        let options = Options { broker, write: self.write, patience: Duration::from_secs(self.timeout) };
        let report = audit::run(&Reach::of(&cluster).client(), options, watch).await;
        status.clear();
        let report =
            report.map_err(|error| Stop::Data(format!("{error}. kwire doctor, with the same flags, says more")))?;
        let report = baseline.iter().fold(report, Report::since);
        let printed = match (self.json, self.markdown) {
            (true, _) => print_json(&report),
            (_, true) => writeln!(io::stdout(), "{}", report.markdown()),
            _ => writeln!(io::stdout(), "{}", report.table()),
        };
        if report.is_clean() { Ok(printed?) } else { Err(Stop::Findings) }
    }
}
