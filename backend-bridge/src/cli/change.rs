//! What every command that changes a cluster does: preview, ask, apply, read back.

use std::{
    cell::Cell,
    fs::{self, File},
    io::{self, BufRead, BufReader, IsTerminal, Write},
    ops::ControlFlow,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use clap::Args;
use kwire_shared::{
    admin::{Change, Outcome, Plan, Step, layout::Wish},
    client::Error,
    plans::{Runner, SavedPlan},
    units::{plural, printable},
};
use serde_json::json;

use super::{
    Finished, Stop, explained, note,
    output::{BAD, GOOD, HEADING, Progress, WARN, cell, out, remark, table, versioned},
    target::Target,
};
use crate::session::Session;

/// The flags of a command that changes a cluster.
#[derive(Args)]
pub struct Changing {
    /// Apply it without asking. With no terminal, nothing is changed without this
    #[arg(long, short)]
    yes: bool,
    /// Change nothing, and save the plan in this file for `kwire apply`
    #[arg(long, value_name = "PLAN", conflicts_with = "yes")]
    out: Option<PathBuf>,
    /// Print the plan and its outcome as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub target: Target,
}

impl Changing {
    /// For a change that can be made up without looking at the cluster.
    pub async fn run(&self, change: impl Into<Change>) -> Finished {
        self.carry_out(&self.target.open().await?, change.into(), None, None).await
    }

    /// `undoes` is an entry of the history, and `wish` the cluster file that the change comes from.
    pub async fn carry_out(
        &self,
        session: &Session,
        change: Change,
        undoes: Option<i64>,
        wish: Option<Wish>,
    ) -> Finished {
        let plan = session.preview(change).await?;
        if let Some(path) = &self.out {
            show(session, &plan, self.json)?;
            return save(session, &plan, wish, path).await;
        }
        if !self.json || !self.yes {
            show(session, &plan, self.json).map_err(unshown)?;
        }
        session.check_writable()?;
        if let Some(lack) = session.lack(&plan) {
            return Err(Stop::Data(format!("nothing was changed, since it takes {lack}")));
        }
        agree(self.yes, plan.confirmation.as_deref())?;
        let (runner, mut progress, is_interrupted) = (session.runner().await?, Progress::new(true), interruption());
        let mut watch = |so_far: &[Outcome]| {
            progress.show(|| format!("{} of {}", so_far.len(), plural(plan.steps.len(), "step")));
            if is_interrupted.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let applied = session.apply(&runner, &plan, undoes, &mut watch).await;
        drop(progress);
        let can_undo = applied.unstored.is_none() && plan.undo(&applied.outcomes).is_some();
        // The exit status says how the change went, whether or not anybody is still reading.
        let _ = match self.json {
            true => versioned(as_json(session, &plan, Some((applied.id, &applied.outcomes)))),
            false => show_outcomes(&plan, &applied.outcomes, can_undo.then_some(applied.id)),
        };
        applied.unstored.iter().for_each(|why| remark(&format!("it is not in the history, and so has no undo: {why}")));
        see_through(session, &runner, applied.id, &is_interrupted).await?;
        let is_whole = applied.outcomes.iter().all(Outcome::is_done) && plan.left_out.is_empty();
        if is_whole { Ok(()) } else { Err(Stop::Findings) }
    }
}

/// A closed pipe is no success where a change was asked for.
pub fn unshown(error: io::Error) -> Stop {
    Stop::Data(format!("nothing was changed, since the preview could not be printed: {error}"))
}

pub async fn save(session: &Session, plan: &Plan, wish: Option<Wish>, path: &Path) -> Finished {
    let saved = SavedPlan::of(&session.reader(), plan, wish).await?;
    fs::write(path, saved.write()).map_err(|error| Stop::Usage(format!("cannot write {}: {error}", path.display())))?;
    note(&format!("Nothing was changed. To apply it: kwire apply -f {}", path.display()));
    Ok(())
}

pub fn show(session: &Session, plan: &Plan, json: bool) -> io::Result<()> {
    if json {
        return versioned(as_json(session, plan, None));
    }
    let left_out = plan.left_out.iter().map(|(name, error)| format!("Left out: {name}: {}", explained(error)));
    preview(session, &plan.title, &plan.steps, plan.warnings.iter().cloned().chain(left_out))
}

pub fn preview(
    session: &Session,
    title: &str,
    steps: &[Step],
    warnings: impl Iterator<Item = String>,
) -> io::Result<()> {
    let mut out = out();
    writeln!(out, "{HEADING}{}{HEADING:#}, on {}\n", printable(title), printable(&session.name))?;
    table(
        &mut out,
        ["WHAT", "BEFORE", "AFTER"],
        steps.iter().map(|it| [&it.subject, &it.before, &it.after].map(cell)),
    )?;
    writeln!(out)?;
    for warning in warnings {
        writeln!(out, "{WARN}!{WARN:#} {}", printable(&warning))?;
    }
    out.flush()
}

/// Asks at the terminal, which is there even when the standard input is a pipe.
pub fn agree(yes: bool, confirmation: Option<&str>) -> Finished {
    if yes {
        return Ok(());
    }
    let terminal: Option<Box<dyn BufRead>> = match (io::stderr().is_terminal(), io::stdin().is_terminal()) {
        (true, true) => Some(Box::new(io::stdin().lock())),
        (true, false) => File::open("/dev/tty").ok().map(|tty| Box::new(BufReader::new(tty)) as _),
        (false, _) => None,
    };
    let terminal = terminal
        .ok_or_else(|| Stop::Usage("nothing was changed: there is no terminal to ask at, so add --yes".into()))?;
    let question = confirmation.map_or("Apply it? [y/N] ".into(), |text| format!("Type \"{text}\" to apply it: "));
    write!(io::stderr(), "{question}")?;
    let answer = terminal.lines().next().transpose()?.unwrap_or_default();
    let agrees = match confirmation {
        Some(text) => answer.trim() == text.trim(),
        None => ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
    };
    if agrees { Ok(()) } else { Err(Stop::Data("nothing was changed".into())) }
}

/// Is set by the first Ctrl-C, so that work can stop between two steps and say where. The second does not wait.
pub fn interruption() -> Rc<Cell<bool>> {
    let is_interrupted = Rc::new(Cell::new(false));
    let flag = is_interrupted.clone();
    tokio::task::spawn_local(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            if flag.replace(true) {
                std::process::exit(130);
            }
        }
    });
    is_interrupted
}

fn told(outcome: &Outcome) -> (&'static str, Option<String>) {
    match outcome {
        Outcome::Done { read_back: true } => ("done", None),
        Outcome::Done { .. } => ("accepted", Some("a read has not shown it yet".into())),
        Outcome::Refused(error) => ("refused", Some(explained(error))),
        Outcome::Unknown(error) => ("unknown", Some(format!("it may still happen: {}", explained(error)))),
    }
}

fn as_json(session: &Session, plan: &Plan, applied: Option<(i64, &[Outcome])>) -> serde_json::Value {
    let step = |(place, step): (usize, &Step)| {
        let mut json = json!(step);
        if let Some((outcome, why)) = applied.and_then(|(_, outcomes)| outcomes.get(place)).map(told) {
            (json["outcome"], json["why"]) = (outcome.into(), why.into());
        }
        json
    };
    let left_out =
        plan.left_out.iter().map(|(name, error): &(String, Error)| json!({ "name": name, "why": error.to_string() }));
    json!({
        "cluster": session.name,
        "title": plan.title,
        "steps": Vec::from_iter(plan.steps.iter().enumerate().map(step)),
        "warnings": plan.warnings,
        "leftOut": Vec::from_iter(left_out),
        "id": applied.map(|(id, _)| id),
    })
}

fn show_outcomes(plan: &Plan, outcomes: &[Outcome], undo: Option<i64>) -> io::Result<()> {
    let mut out = out();
    for (step, (outcome, why)) in plan.steps.iter().zip(outcomes.iter().map(told)) {
        if let Some(why) = why {
            let style = if outcome == "accepted" { WARN } else { BAD };
            writeln!(out, "{style}{outcome}{style:#}: {}: {}", printable(&step.subject), printable(&why))?;
        }
    }
    let (done, steps) = (outcomes.iter().filter(|it| it.is_done()).count(), plural(outcomes.len(), "step"));
    if done < outcomes.len() {
        writeln!(out, "{BAD}Only {done} of {steps} went through.{BAD:#}")?;
    } else if plan.goes_on() {
        writeln!(out, "Begun. The brokers are still working on it.")?;
    } else if outcomes.iter().all(|it| *it == Outcome::Done { read_back: true }) {
        writeln!(out, "{GOOD}Done{GOOD:#}, and read back: {steps}.")?;
    }
    undo.iter().try_for_each(|id| writeln!(out, "To take it back: kwire undo {id}"))?;
    out.flush()
}

/// Stays for what has to follow the work, such as the lifting of a throttle.
async fn see_through(session: &Session, runner: &Runner, id: i64, is_interrupted: &Cell<bool>) -> Finished {
    let is_due = || {
        let own = runner.entries().into_iter().find(|entry| entry.unix_ms == id);
        own.filter(|entry| matches!(entry.unfinished, Some(Change::FollowUp(_))) && entry.has_more_to_send())
    };
    if is_due().is_none() {
        return Ok(());
    }
    note("Waiting for the brokers, to lift the throttle after them.");
    let mut trouble = None;
    while is_due().is_some() {
        if is_interrupted.get() {
            return Err(Stop::Data("the throttle is still on: lift it on the Partitions page".into()));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        let now = runner.advance(&session.writer()).await.trouble;
        now.iter().filter(|_| now != trouble).for_each(|error| remark(&format!("it is tried again: {error}")));
        trouble = now;
    }
    let Some(entry) = runner.entries().into_iter().find(|entry| entry.unix_ms == id) else { return Ok(()) };
    session.share(&entry).await;
    match entry.problem {
        Some(problem) => Err(Stop::Data(problem)),
        None => Ok(writeln!(io::stderr(), "The brokers have finished, and the throttle is lifted.")?),
    }
}
