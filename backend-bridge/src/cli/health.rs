//! `kwire health`.

use std::{
    io::{self, Write},
    time::Duration,
};

use clap::{Args, ValueEnum};
use kwire_shared::{
    health::{Diagnosis, Report, Severity, Trouble},
    units::{self, printable},
};

use super::{Finished, Stop, print_json, target::Target, values};

#[derive(Args)]
pub struct Health {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Watch for this long first. A stuck consumer takes 40s to 100s to tell, and a slow one 100s or more
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = values::duration)]
    window: Duration,
    /// Exit with 1 for findings that are at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "critical")]
    fail_on: FailOn,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Critical,
    Warning,
}

impl Health {
    pub async fn run(self) -> Finished {
        let diagnosis = self.target.open().await?.health(self.window).await;
        let has_failed = diagnosis.report.fails_on(match self.fail_on {
            FailOn::Critical => Severity::Critical,
            FailOn::Warning => Severity::Warning,
        });
        let printed = if self.json { print_json(&as_json(&diagnosis, has_failed)) } else { print(&diagnosis.report) };
        if has_failed { Err(Stop::Findings) } else { Ok(printed?) }
    }
}

pub fn as_json(diagnosis: &Diagnosis, has_failed: bool) -> serde_json::Value {
    let groups = diagnosis.verdicts.iter().map(|(id, it)| {
        let Trouble { status, verdict, evidence, .. } = &it.main;
        serde_json::json!({ "id": id, "status": status, "verdict": verdict, "evidence": evidence })
    });
    let mut json = serde_json::json!(diagnosis.report);
    (json["version"], json["ok"], json["groups"]) = (1.into(), (!has_failed).into(), groups.collect());
    json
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
