//! `kwire produce` and `kwire copy`.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    num::NonZeroU32,
    ops::{ControlFlow, Range},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use clap::Args;
use futures::future::{LocalBoxFuture, ready};
use kwire_shared::{
    admin::transfer::{Course, Destination, Ends, Options, Pieces, Selection, Source, Transfer},
    client::Error,
    records::{Codec, files},
    units::{count, plural, some_of},
};

use super::{
    Finished, Stop,
    change::{agree, interruption, preview, unshown},
    consume::{Choice, remark_on_hidden},
    output::{GOOD, Progress, out, remark},
    target::Target,
    values,
};
use crate::{
    native::unix_ms,
    session::{Engines, Session},
};

/// How records are written.
#[derive(Args)]
pub struct Writing {
    /// Apply it without asking. With no terminal, nothing is changed without this
    #[arg(long, short)]
    yes: bool,
    /// Choose each record's partition by its key, as a producer does, and not keep the one that it has
    #[arg(long)]
    by_key: bool,
    /// Give the records the present time, and not keep their own
    #[arg(long)]
    new_times: bool,
    /// none, gzip, snappy, lz4 or zstd
    #[arg(long, default_value = "none", value_parser = codec)]
    codec: Codec,
    /// At most this many records a second
    #[arg(long, value_name = "COUNT")]
    rate: Option<NonZeroU32>,
}

#[derive(Args)]
pub struct Produce {
    topic: String,
    /// JSON Lines, as `kwire consume` and `kcat -J` print them. "-" is standard input
    file: PathBuf,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub struct Copy {
    /// The topic that is read
    #[arg(value_name = "FROM")]
    source: String,
    /// The topic that is written
    #[arg(value_name = "TO")]
    destination: String,
    /// Where TO is: a name in the same config file or bridge, or the HOST:PORT of a plaintext cluster
    #[arg(long, value_name = "CLUSTER")]
    to_cluster: Option<String>,
    /// Change each record on the way, as in '.value.retries = 0'
    #[arg(long, value_name = "JQ")]
    edit: Option<String>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    target: Target,
}

fn codec(name: &str) -> Result<Codec, String> {
    Codec::ALL
        .into_iter()
        .find(|it| it.name().eq_ignore_ascii_case(name))
        .ok_or_else(|| "expected none, gzip, snappy, lz4 or zstd".into())
}

/// A file that can be read twice: for the preview, and to be written.
struct Lines {
    file: RefCell<File>,
    size: u64,
}

impl Lines {
    fn open(path: &Path) -> io::Result<Self> {
        let file = match path == Path::new("-") {
            true => spooled(io::stdin().lock())?,
            false if path.is_file() => File::open(path)?,
            false => spooled(File::open(path)?)?,
        };
        Ok(Self { size: file.metadata()?.len(), file: file.into() })
    }

    /// One JSON list has no lines to go by, and is rewritten as lines.
    fn unlisted(self) -> Result<Self, Error> {
        let is_list = self.bytes(0..self.size.min(1024))?.iter().find(|byte| b"[{".contains(byte)) == Some(&b'[');
        if !is_list {
            return Ok(self);
        }
        let lines =
            files::list_as_lines(&self.bytes(0..self.size.min(files::MAX_LIST_BYTES + 1))?).map_err(Error::Invalid)?;
        let file = spooled(lines.as_bytes()).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { size: lines.len() as u64, file: file.into() })
    }

    fn bytes(&self, range: Range<u64>) -> Result<Bytes, Error> {
        let (mut file, mut bytes) = (self.file.borrow_mut(), vec![0; (range.end - range.start) as usize]);
        let read = file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes.into()).map_err(|error| Error::Invalid(format!("the file cannot be read: {error}")))
    }
}

/// Into a file that has no name, and so is gone with the process.
fn spooled(mut source: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut source, &mut file).map(|_| file)
}

impl Pieces for Lines {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> LocalBoxFuture<'_, Result<Bytes, Error>> {
        Box::pin(ready(self.bytes(range)))
    }
}

impl Produce {
    pub async fn run(self) -> Finished {
        let session = self.target.open().await?;
        // Before the input is waited for.
        session.reader().topic(&self.topic).await.map_err(Stop::about(&self.topic))?;
        let lines = Lines::open(&self.file).map_err(|error| values::unreadable(&self.file, &error))?.unlisted()?;
        let name =
            if self.file == Path::new("-") { "the standard input".into() } else { self.file.display().to_string() };
        let (destination, engines) =
            (Destination::Topic(self.topic.clone()), session.engines(&self.topic, &<_>::default()).await?);
        let transfer =
            Transfer::new(Source::File(name), [(0, 1..i64::MAX)].into(), destination, self.writing.options());
        self.writing
            .carry_out(transfer, &session, &Ends::new(session.reader(), session.writer(), &engines, Some(&lines)))
            .await
    }
}

impl Copy {
    pub async fn run(self) -> Finished {
        let (from, stretch) = (self.target.open().await?, self.choice.stretch(&self.source));
        let other = match &self.to_cluster {
            Some(name) => Some(self.target.open_other(name).await?),
            None => None,
        };
        let (to, client) = (other.as_ref().unwrap_or(&from), from.reader());
        let bounds = stretch.bounds(&client).await.map_err(Stop::about(&self.source))?;
        if !bounds.left_out.is_empty() {
            return Err(Stop::Data(format!(
                "nothing was copied. Choose others with --partitions, since {}",
                some_of(bounds.left_out)
            )));
        }
        remark_on_hidden(&bounds);
        let mut selection = Selection::new(&*client.topic(&self.source).await?);
        (selection.isolation, selection.conditions, selection.edit) =
            (stretch.isolation, stretch.conditions, self.edit);
        let engines = from.engines(&self.source, &self.choice.formats()).await?;
        let (source, destination) = (Source::Topic(Box::new(selection)), Destination::Topic(self.destination));
        let transfer = Transfer::new(source, bounds.ranges, destination, self.writing.options());
        self.writing.carry_out(transfer, to, &Ends::new(client, to.writer(), &engines, None)).await
    }
}

impl Writing {
    fn options(&self) -> Options {
        let mut options = Options::new(!self.by_key, !self.new_times, self.codec);
        options.records_per_second = self.rate;
        options
    }

    async fn carry_out(&self, transfer: Transfer, to: &Session, ends: &Ends<'_, Engines>) -> Finished {
        let mut progress = Progress::new(true);
        let plan = transfer
            .preview(ends, |tally| progress.show(|| format!("Looking: {:.0}%", tally.fraction() * 100.0)))
            .await;
        progress.clear();
        let plan =
            plan.map_err(|error| Stop::Data(super::explained(&error).replace("Choose By key", "Add --by-key")))?;
        let edits = plan.edits.iter().map(|[before, after]| format!("The edit turns {before:.500} into {after:.500}"));
        preview(to, &transfer.title(), &plan.steps, plan.warnings.iter().chain(&plan.notes).cloned().chain(edits))
            .map_err(unshown)?;
        to.check_writable()?;
        agree(self.yes, None)?;

        let (runner, began, is_interrupted) = (to.runner().await?, unix_ms(), interruption());
        let _ = runner.record(plan.entry(began, None));
        let watch = |course: &Course| {
            let copied =
                || format!("{:.0}%: {} records", course.fraction * 100.0, count(course.transfer.copied as i64));
            progress.show(|| course.trouble.clone().unwrap_or_else(copied));
            if is_interrupted.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let ending = plan.apply(ends, watch).await;
        progress.clear();
        let entry = plan.entry(began, Some(&ending));
        to.share(&entry).await;
        runner.record(entry.clone()).unwrap_or_else(|why| remark(&format!("it is not in the history: {why}")));
        match entry.problem {
            Some(problem) => {
                say_where_to_go_on(&ending.transfer);
                Err(Stop::Data(problem))
            }
            None if ending.is_read_back => {
                Ok(writeln!(out(), "{GOOD}Done{GOOD:#}, and read back: {}.", plural(ending.transfer.copied, "record"))?)
            }
            None => Ok(writeln!(
                out(),
                "The brokers took {}. A read has not shown them yet.",
                plural(ending.transfer.copied, "record")
            )?),
        }
    }
}

fn say_where_to_go_on(transfer: &Transfer) {
    for (partition, range) in transfer.remaining.iter().filter(|_| matches!(transfer.source, Source::Topic(_))) {
        remark(&format!("still to copy: --partitions {partition} --from offset:{}", range.start));
    }
}
