//! `kwire health`.

use std::{
    io::{self, Write},
    time::Duration,
};

use clap::{Args, ValueEnum};
use kwire_shared::{
    health::{Diagnosis, Report, Sample, Series, Severity, Trouble, diagnose},
    units::{self, printable},
};

use super::{Finished, Stop, connection::Connection, print_json};
use crate::{native::Reach, upstream::ConnectLink};

const PERIOD: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Health {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Watch for this long first. A stuck consumer takes 40s to 100s to tell, and a slow one 100s or more
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = window)]
    window: Duration,
    /// Exit with 1 for findings that are at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "critical")]
    fail_on: FailOn,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Critical,
    Warning,
}

fn window(text: &str) -> Result<Duration, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let ms = u64::try_from(units::parse_duration(text)?).ok().filter(|_| has_unit);
    ms.map(Duration::from_millis).ok_or_else(|| "give it a unit, as in 30s".into())
}

impl Health {
    pub async fn run(self) -> Finished {
        let (cluster, mut services) = self.connection.one_with_services()?;
        let connect = ConnectLink::all(services.connect.remove(&cluster.config.name).unwrap_or_default())
            .map_err(io::Error::other)?;
        let (client, mut series, mut since) =
            (Reach { cluster: cluster.into(), connect }.client(), Series::default(), None);
        let Diagnosis { report, verdicts, .. } = loop {
            let reader = client.begin("Check").retrying_for(Duration::from_secs(2));
            let sample = Sample::read(&reader, series.suspects()).await;
            sample.iter().for_each(|sample| series.add(sample, PERIOD.as_millis() as i64));
            let snapshot = sample.as_ref().map(|sample| &sample.snapshot);
            let now = client.now();
            let watched = now - *since.get_or_insert(now);
            if watched >= self.window || snapshot.is_err() {
                break diagnose(snapshot, &series);
            }
            client.sleep(PERIOD.min(self.window - watched)).await;
        };
        let has_failed = report.fails_on(match self.fail_on {
            FailOn::Critical => Severity::Critical,
            FailOn::Warning => Severity::Warning,
        });
        let groups = verdicts.iter().map(|(id, it)| {
            let Trouble { status, verdict, evidence, .. } = &it.main;
            serde_json::json!({ "id": id, "status": status, "verdict": verdict, "evidence": evidence })
        });
        let mut json = serde_json::json!(report);
        (json["version"], json["ok"], json["groups"]) = (1.into(), (!has_failed).into(), groups.collect());
        let printed = if self.json { print_json(&json) } else { print(&report) };
        if has_failed { Err(Stop::Findings) } else { Ok(printed?) }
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
