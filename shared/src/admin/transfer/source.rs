//! Reading what is to be copied, from a topic or from a file.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Source, Transfer};
use crate::{
    admin::{
        browse::{Pass, Processor, Tally, sieve_of, span},
        fetch::Ranges,
        plan::invalid,
    },
    client::{Client, Error},
    records::{
        NewRecord, Record,
        files::LineReader,
        job::{self, Job, Output},
    },
};

const FILE_PIECE_BYTES: u64 = 2 << 20;

/// A file that is read piece by piece.
pub trait Pieces {
    /// In bytes.
    fn size(&self) -> u64;
    /// The bytes in this range, which lies within the file.
    fn read(&self, range: std::ops::Range<u64>) -> futures::future::LocalBoxFuture<'_, Result<Bytes, Error>>;
}

/// What a host gives a transfer.
#[non_exhaustive]
pub struct Ends<'a, P> {
    pub from: Client,
    pub to: Client,
    /// It has to be set up for the topic that is read, with the selection's formats.
    pub processor: &'a P,
    /// Where the source is a file.
    pub file: Option<&'a dyn Pieces>,
}

impl<'a, P> Ends<'a, P> {
    /// The two clients may be of one cluster.
    pub fn new(from: Client, to: Client, processor: &'a P, file: Option<&'a dyn Pieces>) -> Self {
        Self { from, to, processor, file }
    }
}

/// The next records of one partition, each with its offset.
pub(super) struct Lot {
    pub partition: i32,
    pub records: Vec<(i64, NewRecord)>,
    /// Where the partition's next lot begins.
    pub end: i64,
}

pub(super) enum Reader<'a, P> {
    Topic(Box<Pass>, &'a P),
    File { file: &'a dyn Pieces, lines: Box<LineReader>, first_line: i64, tally: Box<Tally> },
}

impl<'a, P: Processor> Reader<'a, P> {
    pub async fn open(transfer: &Transfer, ranges: Ranges, ends: &Ends<'a, P>) -> Result<Self, Error> {
        let selection = match (&transfer.source, ends.file) {
            (Source::Topic(selection), _) => selection,
            (Source::File(name), None) => return invalid(format!("open {name} again to go on")),
            (Source::File(_), Some(file)) => {
                let first_line = ranges.get(&0).map_or(i64::MAX, |lines| lines.start);
                let size = file.size() as i64;
                let tally = Box::new(Tally { total: size, remaining: size, ..Tally::default() });
                return Ok(Self::File { file, lines: Box::default(), first_line, tally });
            }
        };
        if ends.from.renewed().topic(&selection.topic).await?.id != selection.topic_id {
            return invalid(format!(
                "{} was deleted and made again, so its offsets mean other records",
                selection.topic
            ));
        }
        let client = ends.from.sieved_by(sieve_of(ends.processor, &selection.conditions).await?);
        ends.processor.work(Job::Edit(selection.edit.clone().unwrap_or_default()), Bytes::new()).await?;
        let output = Output::Records { only: selection.only.clone() };
        let pass = Pass::new(&client, &selection.topic, ranges, selection.isolation, output);
        Ok(Self::Topic(Box::new(pass), ends.processor))
    }

    /// For a file, its total and what remains are bytes.
    pub fn tally(&self) -> &Tally {
        match self {
            Self::Topic(pass, _) => pass.tally(),
            Self::File { tally, .. } => tally,
        }
    }

    /// Of `ranges`, those that had to be given up.
    pub fn unread(&self, ranges: &Ranges) -> Ranges {
        let Self::Topic(pass, _) = self else { return Ranges::new() };
        BTreeMap::from_iter(pass.abandoned().filter_map(|it| Some((it, ranges.get(&it)?.clone()))))
    }

    /// `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Lot>>, Error> {
        match self {
            Self::Topic(pass, processor) => {
                let Some(pieces) = pass.next(*processor).await? else { return Ok(None) };
                let lots = pieces.into_iter().map(|piece| {
                    let records = job::unpack(&piece.bytes, piece.partition).ok_or(Error::Missing)?;
                    let records = records.into_iter().map(numbered).collect();
                    Ok(Lot { partition: piece.partition, records, end: piece.end })
                });
                lots.collect::<Result<_, _>>().map(Some)
            }
            Self::File { tally, .. } if tally.remaining == 0 => Ok(None),
            Self::File { file, lines, first_line, tally } => {
                let start = (tally.total - tally.remaining) as u64;
                let bytes = file.read(start..file.size().min(start + FILE_PIECE_BYTES)).await?;
                tally.remaining = (tally.remaining - FILE_PIECE_BYTES as i64).max(0);
                let read = lines.feed(&bytes, tally.remaining == 0).map_err(Error::Invalid)?;
                let numbered = read.into_iter().map(|(line, record)| (line as i64, record));
                let records = Vec::from_iter(numbered.filter(|(line, _)| line >= first_line));
                tally.seen += records.len() as u64;
                tally.remarks = lines.notes().into_iter().collect();
                let end = records.last().map(|(line, _)| line + 1);
                Ok(Some(Vec::from_iter(end.map(|end| Lot { partition: 0, records, end }))))
            }
        }
    }
}

fn numbered(Record { partition, offset, timestamp, key, value, headers, .. }: Record) -> (i64, NewRecord) {
    (offset, NewRecord { partition: Some(partition), timestamp, key, value, headers })
}

/// The first and the last offsets of each range, about `count` in all. They are given apart, and do not overlap.
pub(super) fn both_ends(ranges: &Ranges, count: i64) -> [Ranges; 2] {
    let part = (count as f64 / span(ranges).max(1) as f64).min(1.0) / 2.0;
    let [mut first, mut last] = [Ranges::new(), Ranges::new()];
    for (&partition, range) in ranges {
        let each = ((range.end - range.start) as f64 * part).ceil() as i64;
        first.insert(partition, range.start..range.start + each);
        last.insert(partition, (range.end - each).max(range.start + each)..range.end);
    }
    [first, last]
}
