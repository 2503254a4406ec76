//! `kwire decode --explain`.

use std::io::{self, Write};

use kwire_shared::{
    lab::{
        Session,
        conversation::{Conversation, Finding, Latency},
    },
    units::{self, plural, printable},
};
use serde_json::json;

use super::{
    Finished, Stop,
    output::{self, HEADING, WARN, cell, known},
};

pub fn explain(session: Session, json: bool) -> Finished {
    let conversation = Conversation::new(session.entries);
    let (findings, latencies) = (conversation.findings(), conversation.latencies());
    if json {
        let exchanges = conversation.entries().len();
        output::versioned(
            json!({"exchanges": exchanges, "findings": findings, "latencies": latencies, "notes": session.notes}),
        )?;
    } else {
        print(&conversation, &latencies, &mut output::out())?;
    }
    session.notes.iter().for_each(|text| output::remark(text));
    if findings.is_empty() { Ok(()) } else { Err(Stop::Findings) }
}

fn print(conversation: &Conversation, latencies: &[Latency], out: &mut impl Write) -> io::Result<()> {
    let exchanges = plural(conversation.entries().len(), "exchange");
    let clients = plural(conversation.clients().len(), "client");
    let brokers = plural(conversation.brokers().len(), "broker");
    let findings = plural(conversation.findings().len(), "finding");
    writeln!(out, "{HEADING}{exchanges} between {clients} and {brokers}, with {findings}{HEADING:#}\n")?;
    for finding in conversation.findings() {
        print_finding(conversation, finding, out)?;
    }
    let ms = |us: Option<i64>| known(us.map(|us| format!("{:.1} ms", us as f64 / 1000.0)));
    let row = |it: &Latency| {
        [cell(it.api), cell(it.requests), cell(it.replies), ms(it.median_us), ms(it.p99_us), ms(it.slowest_us)]
    };
    output::table(out, ["API", ">REQUESTS", ">REPLIES", ">MEDIAN", ">P99", ">SLOWEST"], latencies.iter().map(row))?;
    out.flush()
}

fn print_finding(conversation: &Conversation, finding: &Finding, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{WARN}{}{WARN:#}", printable(&finding.title))?;
    writeln!(out, "  {}\n  {}", printable(&finding.detail), finding.advice)?;
    for &place in &finding.evidence {
        let entry = &conversation.entries()[place];
        let time = units::instant(entry.time_us / 1000).unwrap_or_default();
        writeln!(out, "    {time}  {}  {}", entry.kind.api.name, printable(&conversation.told(place)))?;
    }
    writeln!(out, "  Lesson: /learn/{}\n", finding.lesson)
}
