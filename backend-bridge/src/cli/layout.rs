//! The cluster as a file: `kwire export`, `plan`, `apply` and `diff`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::{Args, ValueEnum};
use kwire_shared::{
    admin::{
        Change, Step,
        layout::{Layout, Scope, Wish},
    },
    pattern::Pattern,
    plans::SavedPlan,
};
use serde_json::json;

use super::{
    Finished, Stop,
    change::{self, Changing},
    output::{cell, out, remark, table, versioned},
    target::{Reading, Target},
    values,
};
use crate::session::Session;

#[derive(Args)]
pub struct Parts {
    /// Only these parts
    #[arg(long, value_name = "PARTS", value_delimiter = ',')]
    only: Vec<Part>,
    /// Only the topics, and the ACLs and quotas, whose names match. May be repeated
    #[arg(long = "match", value_name = "PATTERN", value_parser = values::pattern)]
    patterns: Vec<Pattern>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Topics,
    Acls,
    Quotas,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub struct Diff {
    /// The other cluster: its name in the same config file or bridge, or the HOST:PORT of a plaintext one
    #[arg(long, value_name = "CLUSTER")]
    with: String,
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
pub struct Source {
    /// A cluster file, or a saved plan. "-" is standard input
    #[arg(long, short, value_name = "FILE")]
    file: PathBuf,
    /// Also delete the topics, overrides, ACLs and quotas whose names match, and that the file lacks. May be repeated
    #[arg(long, value_name = "PATTERN", value_parser = values::pattern)]
    prune: Vec<Pattern>,
}

#[derive(Args)]
pub struct Preview {
    #[command(flatten)]
    source: Source,
    /// Save the plan in this file, for `kwire apply`
    #[arg(long, value_name = "PLAN")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    changing: Changing,
}

enum Opened {
    File(Wish),
    Plan(Box<SavedPlan>),
}

impl Parts {
    fn scope(&self) -> Scope {
        let mut scope = Scope::ALL;
        let has = |part: Part| self.only.is_empty() || self.only.contains(&part);
        (scope.has_topics, scope.has_acls, scope.has_quotas) = (has(Part::Topics), has(Part::Acls), has(Part::Quotas));
        scope.patterns = self.patterns.clone();
        scope
    }
}

const NARROW: &str = "it is not whole. Narrow it with --only or --match, or use more rights";

impl Export {
    pub async fn run(self) -> Finished {
        let layout = Layout::read(&self.target.open().await?.reader(), &self.parts.scope()).await?;
        io::stdout().write_all(layout.to_yaml().map_err(Stop::Data)?.as_bytes())?;
        layout.gaps.iter().for_each(|gap| remark(gap));
        if layout.gaps.is_empty() { Ok(()) } else { Err(Stop::Data(NARROW.into())) }
    }
}

impl Diff {
    pub async fn run(self) -> Finished {
        let (target, scope) = (&self.reading.target, self.parts.scope());
        let (own, other) =
            futures::try_join!(target.open(), target.open_other(&self.with)).map_err(Stop::unanswered)?;
        let read = async |it: &Session| Layout::read(&it.reader(), &scope).await.map_err(Stop::about(&it.name));
        let (ours, theirs) = futures::try_join!(read(&own), read(&other)).map_err(Stop::unanswered)?;
        let named = |session: &Session, layout: &Layout| {
            Vec::from_iter(layout.gaps.iter().map(|gap| format!("{}: {gap}", session.name)))
        };
        let (steps, gaps) = (ours.differences(&theirs), [named(&own, &ours), named(&other, &theirs)].concat());
        let printed = match steps.as_slice() {
            _ if self.reading.json => {
                let difference = |it: &Step| json!({ "subject": it.subject, "this": it.before, "other": it.after });
                let differences = Vec::from_iter(steps.iter().map(difference));
                versioned(json!({ "this": own.name, "other": other.name, "differences": differences, "gaps": gaps }))
            }
            [] if gaps.is_empty() => writeln!(io::stdout(), "The two are the same."),
            _ => table(
                &mut out(),
                ["WHAT", &own.name, &other.name],
                steps.iter().map(|it| [&it.subject, &it.before, &it.after].map(cell)),
            ),
        };
        gaps.iter().for_each(|gap| remark(gap));
        match (gaps.is_empty(), steps.is_empty()) {
            (false, _) => Err(Stop::Usage(NARROW.into())),
            (true, false) => Err(Stop::Findings),
            (true, true) => Ok(printed?),
        }
    }
}

impl Source {
    /// Before any broker is dialled, so that a slip in the file is told at once.
    fn open(&self) -> Result<Opened, Stop> {
        let (text, bad) =
            (values::text_of(&self.file)?, |problem| Stop::Usage(format!("{}: {problem}", self.file.display())));
        match SavedPlan::read(&text) {
            Some(_) if !self.prune.is_empty() => {
                Err(bad("it is a saved plan, to which --prune cannot be added".into()))
            }
            Some(saved) => Ok(Opened::Plan(Box::new(saved.map_err(bad)?))),
            None => {
                Layout::parse(&text)
                    .map_err(bad)?
                    .gaps
                    .iter()
                    .for_each(|gap| remark(&format!("the file is not whole: {gap}")));
                Ok(Opened::File(Wish::new(text, self.prune.clone())))
            }
        }
    }
}

impl Opened {
    /// `None` if the cluster is like that already.
    async fn change(self, session: &Session) -> Result<Option<(Change, Option<Wish>)>, Stop> {
        Ok(match self {
            Self::File(wish) => wish.change(&session.reader()).await?.map(|change| (change, Some(wish))),
            Self::Plan(saved) => Some((saved.change(&session.reader()).await?, saved.wish().cloned())),
        })
    }
}

fn nothing_to_do(session: &Session, json: bool) -> Finished {
    const SAME: &str = "The cluster is as the file says.";
    let plan =
        json!({ "cluster": session.name, "title": SAME, "steps": [], "warnings": [], "leftOut": [], "id": null });
    Ok(if json { versioned(plan) } else { writeln!(io::stdout(), "{SAME}") }?)
}

impl Preview {
    pub async fn run(self) -> Finished {
        self.show().await.map_err(Stop::unanswered)
    }

    async fn show(&self) -> Finished {
        let (opened, session) = (self.source.open()?, self.reading.target.open().await?);
        let Some((change, wish)) = opened.change(&session).await? else {
            if self.out.is_some() {
                remark("no plan is saved, since there is nothing to do");
            }
            return nothing_to_do(&session, self.reading.json);
        };
        let plan = session.preview(change).await?;
        // The exit status says that something differs, whether or not anybody is still reading.
        let _ = change::show(&session, &plan, self.reading.json);
        if let Some(path) = &self.out {
            change::save(&session, &plan, wish, path).await?;
        }
        Err(Stop::Findings)
    }
}

impl Apply {
    pub async fn run(self) -> Finished {
        let (opened, session) = (self.source.open()?, self.changing.target.open().await?);
        match opened.change(&session).await? {
            Some((change, wish)) => self.changing.carry_out(&session, change, None, wish).await,
            None => nothing_to_do(&session, self.changing.json),
        }
    }
}
