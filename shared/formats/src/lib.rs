//! Decodes, filters and encodes records, for any host. It has no sockets: the host fetches schemas for it.

mod edit;
mod error;
pub mod files;
mod filter;
mod formats;
mod jobs;
mod mask;
mod questions;
mod reader;
mod registry;
pub mod settings;

use std::{ops::ControlFlow, pin::Pin};

use kwire_shared::records::{
    self, Chunk, Data, Decoded, Found, MAX_RECORD_BYTES, Raw, Scanned, Status,
    framing::{SchemaId, Side},
    job::Taken,
    mask::Marked,
    profile::Profiler,
    schema::{Choice, Reply},
    search::{By, Condition},
    work::{Answer, Format, Setup, Task},
};

use self::{
    error::Error,
    filter::{Filter, jq::Jq},
    formats::Shown,
    reader::{Context, Reader},
    registry::Registry,
};
pub use self::{filter::Mesh, mask::Masker};

/// A scan hands over what it has once that weighs this much.
const MAX_ANSWER_BYTES: usize = 8 << 20;
/// How much is kept of each part of a record that is too large.
const BEGINNING_BYTES: usize = 4096;

/// Keeps the work's code out of its caller. All inlined, a worker's loop is one function of 100 kB, which a browser takes
/// a third of a second to optimise, in the middle of a search.
fn apart<'a, T>(work: impl Future<Output = T> + 'a) -> Pin<Box<dyn Future<Output = T> + 'a>> {
    std::hint::black_box(Box::pin(work))
}

/// `original` is what the text was edited from, or empty.
#[inline(never)]
fn encode(format: &Format, text: &str, original: &[u8]) -> Result<Data, Error> {
    Ok(Data(Reader::new(format)?.encode(text, Some(original).filter(|it| !it.is_empty()))?.into()))
}

/// Carries out [`Task`]s one after another, under the latest setup that it was given.
#[derive(Default)]
pub struct Engine {
    setup: Setup,
    key: Reader,
    value: Reader,
    filter: Filter,
    edit: Option<Jq>,
    profiler: Profiler,
    registry: Registry,
    /// Of the key, and of the value.
    subjects: [String; 2],
}

impl Engine {
    /// `records` are the batches to scan. For an encoding, they are the bytes that its text was edited from, or empty.
    /// `get` fetches a URL's text.
    pub async fn answer(
        &mut self,
        task: Task,
        records: &[u8],
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Answer {
        let answer = match task {
            Task::Configure(setup) => self.configure(*setup).map(|()| Answer::Ready),
            Task::Scan { chunk, limit } => {
                Ok(Answer::Scanned(self.with_schemas(|it| it.scan(records, &chunk, limit), get).await))
            }
            Task::Encode { format, text, subject, schema_id } if format.name == records::work::REGISTRY => {
                apart(self.encode_framed(subject, &text, format.message, schema_id, records, get))
                    .await
                    .map(Answer::Encoded)
            }
            Task::Encode { format, text, .. } => encode(&format, &text, records).map(Answer::Encoded),
        };
        answer.unwrap_or_else(|error| Answer::Failed(error.to_string()))
    }

    /// With the schema of `id`, or else the one that `original` names, or else the subject's latest.
    async fn encode_framed(
        &mut self,
        subject: String,
        text: &str,
        message: String,
        id: Option<u32>,
        original: &[u8],
        get: &impl AsyncFn(String) -> Result<String, String>,
    ) -> Result<Data, Error> {
        let own = SchemaId::split(original).filter(|(own, _)| id.is_none_or(|id| *own == SchemaId::Number(id)));
        if let Some(framed) = own.map(|_| original.to_vec()).or(id.map(|id| SchemaId::Number(id).bytes())) {
            return self.encode_again(&subject, text, &message, &framed, get).await;
        }
        match self.encode_new(Choice::Registered { subject, version: None, message }, text, false, get).await? {
            Reply::Encoded { bytes, .. } => Ok(bytes),
            _ => Err(Error::unwritable("it was not encoded")),
        }
    }

    fn part(&self, side: Side, bytes: Option<&[u8]>, header: Option<&[u8]>, shown: Shown) -> Decoded {
        let (reader, subject) =
            if side == Side::Key { (&self.key, &self.subjects[0]) } else { (&self.value, &self.subjects[1]) };
        reader.decode(bytes, Context { registry: &self.registry, subject, header, shown })
    }

    #[inline(never)]
    fn configure(&mut self, setup: Setup) -> Result<(), Error> {
        self.key = Reader::new(&setup.key).map_err(|why| why.within("the key's format"))?;
        self.value = Reader::new(&setup.value).map_err(|why| why.within("the value's format"))?;
        let condition = |(by, text): &(String, String)| match By::named(by) {
            Some(by) => Ok(Condition::new(by, text)),
            None => Err(Error::Search(format!("there is no search by {by:?}"))),
        };
        self.search(setup.search.as_ref().map(condition).transpose()?.as_slice())?;
        (self.edit, self.profiler) = (None, Profiler::default());
        self.registry = Registry::new(setup.registry_url.clone());
        self.subjects = Side::BOTH.map(|side| side.subject(&setup.topic));
        self.setup = setup;
        Ok(())
    }

    fn search(&mut self, conditions: &[Condition]) -> Result<(), Error> {
        self.filter = Filter::new(conditions, [self.key.is_coded(), self.value.is_coded()])?;
        Ok(())
    }

    #[inline(never)]
    fn scan(&self, records: &[u8], chunk: &Chunk, limit: usize) -> Scanned {
        let (mut found, mut weight) = (Vec::new(), 0);
        let keep = |raw: &Raw, decoded: Option<Found>| {
            found.push(decoded.unwrap_or_else(|| self.decode(raw, chunk.partition)));
            weight += found.last().map_or(0, Found::weight);
            found.len() < limit && weight <= MAX_ANSWER_BYTES
        };
        let Taken { seen, stopped_at, problems, remarks, .. } = self.each_match(records, chunk, keep);
        Scanned { found, seen, stopped_at, problems: [problems, remarks].concat() }
    }

    /// Shows each match to `keep`, decoded if the search had to do that. `keep` gives whether it has room for more.
    fn each_match(&self, records: &[u8], chunk: &Chunk, mut keep: impl FnMut(&Raw, Option<Found>) -> bool) -> Taken {
        let (mut taken, mut has_room) = (Taken::default(), true);
        let (mut tried, mut failures, mut failure) = (0, 0, String::new());
        let mut problems = records::read(records, chunk, |raw| {
            if !has_room {
                taken.stopped_at = Some(raw.offset);
                return ControlFlow::Break(());
            }
            taken.seen += u64::from(matches!(raw.status, Status::Data | Status::Aborted));
            if (raw.status != Status::Data && !self.setup.shows_hidden) || !self.filter.may_match(raw) {
                return ControlFlow::Continue(());
            }
            let found = (!self.filter.matches_all()).then(|| self.decode(raw, chunk.partition));
            tried += 1;
            match found.as_ref().map_or(Ok(true), |it| self.filter.matches(raw, it, || self.stored(&it.record))) {
                Ok(true) => (taken.matched, has_room) = (taken.matched + 1, keep(raw, found)),
                Ok(false) if found.is_some_and(|it| it.is_cut()) => taken.remarks.push(format!(
                    "offset {} of partition {} is too large to decode, so only its bytes were searched",
                    raw.offset, chunk.partition
                )),
                Ok(false) => {}
                Err(why) => (failures, failure) = (failures + 1, why.to_string()),
            }
            ControlFlow::Continue(())
        });
        taken.problems.append(&mut problems);
        if failures > 0 && failures == tried {
            taken
                .remarks
                .push(format!("the jq expression fails on some records, which count as no match: {failure:.200}"));
        }
        taken
    }

    fn decode(&self, raw: &Raw, partition: i32) -> Found {
        let length: usize = raw.parts().map(<[u8]>::len).sum();
        if length > MAX_RECORD_BYTES {
            let [key, value] = [raw.key, raw.value].map(|part| part.map(|it| &it[..it.len().min(BEGINNING_BYTES)]));
            return Found {
                record: Raw { key, value, headers: Vec::new(), ..*raw }.to_record(partition),
                key: self.part(Side::Key, key, None, Shown::Meant),
                value: Decoded::cut(value.unwrap_or_default(), length),
            };
        }
        let own =
            formats::internal::decode(&self.setup.topic, raw).filter(|_| self.key.detects() && self.value.detects());
        let part = |side: Side, bytes| match (Marked::of(&raw.headers).filter(|it| it.has(side)), bytes) {
            (Some(marked), Some(bytes)) => mask::decode(bytes, marked),
            _ => self.part(side, bytes, side.in_headers(raw.headers.iter().copied()), Shown::Meant),
        };
        let (key, value) = own.unwrap_or_else(|| (part(Side::Key, raw.key), part(Side::Value, raw.value)));
        Found { record: raw.to_record(partition), key, value }
    }
}
