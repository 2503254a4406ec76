//! `kwire health`.

use std::{
    io::{self, Write},
    time::Duration,
};

use clap::Args;
use kwire_shared::{
    health::{Report, Series, Snapshot, assess},
    units::{self, printable},
};

use super::{Finished, Stop, connection::Connection, print_json};
use crate::native;

const PERIOD: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Health {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Watch for this long first. Stalled and rebalancing groups take 30s to tell
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = window)]
    window: Duration,
    #[command(flatten)]
    connection: Connection,
}

fn window(text: &str) -> Result<Duration, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let ms = u64::try_from(units::parse_duration(text)?).ok().filter(|_| has_unit);
    ms.map(Duration::from_millis).ok_or_else(|| "give it a unit, as in 30s".into())
}

impl Health {
    pub async fn run(self) -> Finished {
        let (client, mut series, mut since) = (native::client(self.connection.one()?), Series::default(), None);
        let report = loop {
            let snapshot = Snapshot::read(&client.begin("Check").retrying_for(Duration::from_secs(2))).await;
            snapshot.iter().for_each(|snapshot| series.record(snapshot, PERIOD.as_millis() as i64));
            let now = client.now();
            let watched = now - *since.get_or_insert(now);
            if watched >= self.window || snapshot.is_err() {
                break assess(snapshot.as_ref(), &series);
            }
            client.sleep(PERIOD.min(self.window - watched)).await;
        };
        let mut json = serde_json::json!(report);
        (json["version"], json["ok"]) = (1.into(), (!report.is_critical()).into());
        let printed = if self.json { print_json(&json) } else { print(&report) };
        if report.is_critical() { Err(Stop::Findings) } else { Ok(printed?) }
    }
}

fn print(report: &Report) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for finding in &report.findings {
        writeln!(
            out,
            "{:<10}{}\n{:<10}{}",
            finding.severity.name(),
            printable(&finding.title),
            "",
            printable(&finding.evidence)
        )?;
    }
    for (check, gap) in report.checks.iter().filter_map(|check| Some((check, check.gap.as_ref()?))) {
        writeln!(out, "{:<10}{}: {}", "unchecked", check.about, printable(gap))?;
    }
    let complete = report.checks.iter().filter(|check| check.gap.is_none()).count();
    writeln!(
        out,
        "{}. {complete} of {} checks ran in full.",
        units::plural(report.findings.len(), "finding"),
        report.checks.len()
    )
}
