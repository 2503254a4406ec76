//! `kwire groups`.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use clap::{ArgGroup, Subcommand};
use kwire_shared::{
    admin::{
        browse::Start,
        groups::{DeleteGroups, ResetOffsets, ResetTo, SkipRecords, import_offsets},
    },
    client::Partition,
    pattern::Pattern,
    report::{self, GroupDetail, GroupSummary},
    units::{plural, printable},
};

use super::{
    Finished, Stop,
    change::Changing,
    output::{BAD, HEADING, cell, known, out, remark, report, table},
    target::Reading,
    values,
};

#[derive(Subcommand)]
pub enum Groups {
    /// List groups
    #[command(after_help = "Example:\n  kwire groups list --lag --bootstrap localhost:9092")]
    List {
        /// Only those whose ids match, where * is any text
        #[arg(value_parser = values::pattern)]
        pattern: Option<Pattern>,
        /// Also read each group's lag
        #[arg(long)]
        lag: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Say how a group is doing, and show its offsets and members
    #[command(after_help = "Example:\n  kwire groups describe billing --window 2m")]
    Describe {
        id: String,
        /// Watch for this long first. It takes 40s to 100s to tell that it is stuck, unless a bridge has kept watch
        #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = values::duration)]
        window: Duration,
        #[command(flatten)]
        reading: Reading,
    },
    /// Move the offsets of a group that has no members
    #[command(
        after_help = "Examples:\n  kwire groups reset billing --to 2h\n  kwire groups reset billing --topic orders:0,2-4 --by -100"
    )]
    #[command(group = ArgGroup::new("where").required(true))]
    Reset {
        id: String,
        /// oldest, newest, an offset, a time, or a duration ago
        #[arg(long, value_name = "PLACE", value_parser = values::start, group = "where")]
        to: Option<Start>,
        /// Forwards by this many offsets, or back if it is negative
        #[arg(long, value_name = "COUNT", allow_negative_numbers = true, group = "where")]
        by: Option<i64>,
        /// To where this other group is
        #[arg(long, value_name = "GROUP", group = "where")]
        like: Option<String>,
        /// To the offsets in a CSV file of topic, partition and offset
        #[arg(long, short, value_name = "FILE", group = "where", conflicts_with = "topic")]
        file: Option<PathBuf>,
        /// Only this topic, or some of its partitions. May be repeated
        #[arg(long, value_name = "TOPIC[:PARTITIONS]")]
        topic: Vec<String>,
        #[command(flatten)]
        changing: Changing,
    },
    /// Move a group that has no members past the record that it is stuck on
    #[command(after_help = "Example:\n  kwire groups skip billing orders 3")]
    Skip {
        id: String,
        topic: String,
        partition: i32,
        /// How many records
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
        count: u32,
        #[command(flatten)]
        changing: Changing,
    },
    /// Delete groups that have no members, with their offsets
    #[command(after_help = "Example:\n  kwire groups delete old-billing")]
    Delete {
        #[arg(required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        changing: Changing,
    },
}

impl Groups {
    pub async fn run(self) -> Finished {
        match self {
            Self::List { pattern, lag, reading } => {
                let mut read = report::list_groups(&reading.target.open().await?.reader(), lag).await?;
                read.found.retain(|it| pattern.as_ref().is_none_or(|only| only.matches(&it.id)));
                report(read, reading.json, "groups", |groups| print_groups(&groups, lag))
            }
            Self::Describe { id, window, reading } => {
                let read = reading.target.open().await?.describe_group(&id, window).await;
                report(read.map_err(Stop::about(&id))?, reading.json, "group", print_group)
            }
            Self::Reset { id, to, by, like, file, topic, changing } => {
                let listed = |path: PathBuf| {
                    let offsets =
                        import_offsets(&values::text_of(&path)?, &id).map_err(Stop::about(&path.to_string_lossy()))?;
                    offsets.notes.iter().for_each(|note| remark(note));
                    Ok::<_, Stop>(ResetTo::Exactly(offsets.value))
                };
                let to = to.map(ResetTo::from).or(by.map(ResetTo::Shift)).or(like.map(ResetTo::Group));
                let to = to
                    .or(file.map(listed).transpose()?)
                    .ok_or_else(|| Stop::Usage("say where to, as with --to".into()))?;
                changing.run(ResetOffsets::new(id, topic.join(" "), to)).await
            }
            Self::Skip { id, topic, partition, count, changing } => {
                let session = changing.target.open().await?;
                let skip =
                    SkipRecords::next(&session.reader(), &id, Partition::new(topic, partition), count as usize).await?;
                changing.carry_out(&session, skip.into(), None, None).await
            }
            Self::Delete { ids, changing } => changing.run(DeleteGroups::new(ids)).await,
        }
    }
}

fn print_groups(groups: &[GroupSummary], with_lag: bool) -> io::Result<()> {
    let row = |it: &GroupSummary| {
        [cell(&it.id), cell(&it.kind), known(it.state.as_ref()), if with_lag { cell(&it.lag) } else { cell("") }]
    };
    table(&mut out(), ["ID", "PROTOCOL", "STATE", if with_lag { ">LAG" } else { "" }], groups.iter().map(row))
}

fn print_group(group: GroupDetail) -> io::Result<()> {
    let mut out = out();
    let style = if group.status.is_alarm() { BAD } else { HEADING };
    let [id, kind, state, verdict, evidence] =
        [&group.id, &group.kind, &group.state, &group.verdict, &group.evidence].map(|it| printable(it));
    writeln!(out, "{HEADING}{id}{HEADING:#}: {kind}, {state}, {}", plural(group.members.len(), "member"))?;
    writeln!(out, "{style}{}{style:#}: {verdict}\n{evidence}\n", group.status.label())?;
    let rows = group.partitions.iter().map(|it| {
        let status =
            known(it.status.map(|status| status.label())).styled_if(it.status.is_some_and(|it| it.is_alarm()), BAD);
        [
            cell(&it.topic),
            cell(it.partition),
            known(it.committed),
            known(it.end),
            known(it.lag),
            status,
            known(it.member.as_ref()),
        ]
    });
    table(&mut out, ["TOPIC", ">PARTITION", ">COMMITTED", ">END", ">LAG", "STATUS", "MEMBER"], rows)?;
    if !group.members.is_empty() {
        writeln!(out)?;
        let rows =
            group.members.iter().map(|it| [cell(&it.id), cell(&it.client_id), cell(&it.host), cell(it.partitions)]);
        table(&mut out, ["MEMBER", "CLIENT", "HOST", ">PARTITIONS"], rows)?;
    }
    Ok(())
}
