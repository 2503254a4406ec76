//! `kwire history` and `kwire undo`.

use clap::Args;
use kwire_shared::{admin::history::Entry, report::Read, units::instant};
use serde_json::{Value, json};

use super::{
    Finished, Stop,
    change::Changing,
    output::{BAD, cell, known, out, report, table},
    target::Reading,
};

#[derive(Args)]
pub struct Undo {
    /// The plan's id, as `kwire history` lists it. Without one, the last plan from this machine
    id: Option<i64>,
    #[command(flatten)]
    changing: Changing,
}

impl Undo {
    pub async fn run(self) -> Finished {
        let session = self.changing.target.open().await?;
        let id = match self.id {
            Some(id) => id,
            None => (session.runner().await?.entries().first().map(|entry| entry.unix_ms))
                .ok_or_else(|| Stop::Data("nothing has been changed on this cluster from this machine".into()))?,
        };
        let entry = session.history().await?.into_iter().map(|(entry, _)| entry).find(|entry| entry.unix_ms == id);
        let Entry { title, undo, .. } = entry.ok_or_else(|| Stop::Data(format!("kwire history has no plan {id}")))?;
        let undo = undo.ok_or_else(|| Stop::Data(format!("\"{title}\" cannot be undone, or has been already")))?;
        self.changing.carry_out(&session, undo, Some(id), None).await
    }
}

pub async fn list(reading: Reading) -> Finished {
    let history = reading.target.open().await?.history().await?;
    let as_json = |(entry, person): &(Entry, Option<String>)| -> Value {
        let Entry { unix_ms, title, total, done, problem, is_running, undo, .. } = entry;
        json!({
            "id": unix_ms, "time": instant(*unix_ms), "title": title, "person": person, "steps": total, "done": done,
            "problem": problem, "isRunning": is_running, "canUndo": undo.is_some(),
        })
    };
    let row = |(entry, person): &(Entry, Option<String>)| {
        let outcome = match &entry.problem {
            _ if entry.is_running => cell("not known"),
            Some(_) => cell(format!("{} of {} done", entry.done, entry.total)).styled_if(true, BAD),
            None => cell("done"),
        };
        let undo = cell(if entry.undo.is_some() { "yes" } else { "no" });
        [cell(entry.unix_ms), known(instant(entry.unix_ms)), known(person.as_ref()), outcome, undo, cell(&entry.title)]
    };
    let print = |_| table(&mut out(), ["ID", "WHEN", "WHO", "OUTCOME", "UNDO", "PLAN"], history.iter().map(row));
    report(Read::whole(Vec::from_iter(history.iter().map(as_json))), reading.json, "plans", print)
}
