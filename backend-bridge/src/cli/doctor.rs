//! `kwire doctor`.

use std::io::{self, Write};

use clap::Args;
use kwire_shared::bridge::{Diagnosis, Status};

use super::{Finished, Stop, connection::Connection, print_json};
use crate::doctor::diagnose;

#[derive(Args)]
pub struct Doctor {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Doctor {
    pub async fn run(self) -> Finished {
        let diagnosis = diagnose(&self.connection.one()?).await;
        let printed = if self.json { print_json(&diagnosis) } else { print(&diagnosis) };
        if diagnosis.ok { Ok(printed?) } else { Err(Stop::Findings) }
    }
}

fn print(diagnosis: &Diagnosis) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for checks in diagnosis.checks.chunk_by(|a, b| a.target == b.target) {
        writeln!(out, "{}", checks[0].target)?;
        for check in checks {
            let status = match check.status {
                Status::Ok => "ok",
                Status::Failed => "FAILED",
                Status::Skipped => "skipped",
            };
            writeln!(out, "  {status:<8}{:<13}{}", check.step, check.detail)?;
            if let Some(fix) = &check.fix {
                writeln!(out, "  {:<8}{:<13}{fix}", "", "Fix")?;
            }
        }
    }
    if diagnosis.ok { writeln!(out, "\nNothing is wrong.") } else { Ok(()) }
}
