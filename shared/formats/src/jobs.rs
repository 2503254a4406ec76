//! Counting, exporting, copying and profiling, one chunk at a time.

use std::collections::BTreeSet;

use kwire_shared::records::{
    Chunk, Found, Raw, Scanned, Status, files,
    framing::Side,
    job::{Done, Job, Output, Taken, pack},
};

use crate::{Engine, MAX_ANSWER_BYTES, apart, error::Error, filter::jq::Jq, formats::Shown, registry::Get};

const SHOWN_EDITS: usize = 3;

impl Engine {
    /// As [`Self::answer`], under the same setup. Gives the answer, and the bytes of its output.
    pub async fn work(&mut self, job: Job, records: &[u8], get: &impl Get) -> Result<(Done, Vec<u8>), String> {
        if let Job::ReadSettings(text) = &job {
            return crate::settings::read(text).map(|(settings, notes)| (Done::Settings(settings, notes), Vec::new()));
        }
        apart(self.carry_out(job, records, get)).await.map_err(|error| error.to_string())
    }

    async fn carry_out(&mut self, job: Job, records: &[u8], get: &impl Get) -> Result<(Done, Vec<u8>), Error> {
        let done = match job {
            Job::Search(conditions) => self.search(&conditions).map(|()| Done::Sieve(self.filter.sieve()))?,
            Job::Edit(code) => {
                self.edit = (!code.is_empty()).then(|| Jq::new(&code)).transpose()?;
                Done::Ready
            }
            Job::Scan { chunks, limit } => {
                Done::Scanned(self.with_schemas(|it| it.scan_each(records, &chunks, limit), get).await)
            }
            Job::Summary => {
                let show = |engine: &Self, key: &[u8]| engine.part(Side::Key, Some(key), None, Shown::Meant).text;
                Done::Profile(Box::new(self.with_schemas(|it| it.profiler.summary(|key| show(it, key)), get).await))
            }
            Job::Take { chunk, output: Output::Profile } => Done::Taken(self.profiler.add(records, &chunk)),
            Job::Take { chunk, output } => {
                let (taken, bytes) = match output {
                    Output::Records { only } if self.edit.is_some() => self.edited(records, &chunk, &only, get).await?,
                    output => self.with_schemas(|it| it.written(records, &chunk, &output), get).await,
                };
                return Ok((Done::Taken(taken), bytes));
            }
            _ => return Err(crate::questions::unknown()),
        };
        Ok((done, Vec::new()))
    }

    fn scan_each(&self, mut records: &[u8], chunks: &[(Chunk, usize)], limit: usize) -> Vec<Scanned> {
        let (mut all, mut count, mut weight) = (Vec::new(), 0, 0);
        for (chunk, length) in chunks {
            let scanned = self.scan(records.split_off(..*length).unwrap_or_default(), chunk, limit - count);
            count += scanned.found.len();
            weight += scanned.found.iter().map(Found::weight).sum::<usize>();
            all.push(scanned);
            if count >= limit || weight > MAX_ANSWER_BYTES / 8 {
                break;
            }
        }
        all
    }

    fn written(&self, records: &[u8], chunk: &Chunk, output: &Output) -> (Taken, Vec<u8>) {
        let (mut out, mut too_large) = (Vec::new(), Vec::new());
        let mut taken = self.each_match(records, chunk, |raw, found| {
            let record = || raw.to_record(chunk.partition);
            match output {
                Output::JsonLines => files::write_json_line(&mut out, &self.setup.topic, &record()),
                Output::Csv => match found.unwrap_or_else(|| self.decode(raw, chunk.partition)) {
                    found if found.is_cut() => too_large.push(raw.offset),
                    found => out.extend(files::csv_row(&found).bytes()),
                },
                Output::Decoded => match found.unwrap_or_else(|| self.decode(raw, chunk.partition)) {
                    found if found.is_cut() => too_large.push(raw.offset),
                    found => files::write_decoded_line(&mut out, &self.setup.topic, &found),
                },
                Output::Records { only } if is_copied(raw, chunk, only) => pack(&mut out, &record()),
                _ => {}
            }
            out.len() <= MAX_ANSWER_BYTES
        });
        taken.matched -= too_large.len() as u64;
        taken.problems.extend(too_large.into_iter().map(|offset| {
            format!(
                "offset {offset} of partition {} is too large to decode, and only JSON Lines can hold it",
                chunk.partition
            )
        }));
        (taken, out)
    }

    async fn edited(
        &mut self,
        records: &[u8],
        chunk: &Chunk,
        only: &Option<BTreeSet<(i32, i64)>>,
        get: &impl Get,
    ) -> Result<(Taken, Vec<u8>), Error> {
        let gather = |engine: &Self| {
            let (mut all, mut weight) = (Vec::<Found>::new(), 0);
            let taken = engine.each_match(records, chunk, |raw, found| {
                if is_copied(raw, chunk, only) {
                    all.push(found.unwrap_or_else(|| engine.decode(raw, chunk.partition)));
                    weight += all.last().map_or(0, Found::weight);
                }
                weight <= MAX_ANSWER_BYTES
            });
            (taken, all)
        };
        let ((mut taken, all), mut out) = (self.with_schemas(gather, get).await, Vec::new());
        for found in all {
            let place = format!("the edit fails on offset {} of partition {}", found.record.offset, chunk.partition);
            match self.edit_one(&found, get).await.map_err(|error| error.within(place))? {
                Some(edited) => {
                    pack(&mut out, &edited.record);
                    taken.edits.extend(edited.change.filter(|_| taken.edits.len() < SHOWN_EDITS));
                }
                None if taken.remarks.iter().any(|it| it == LEFT_OUT) => {}
                None => taken.remarks.push(LEFT_OUT.into()),
            }
        }
        Ok((taken, out))
    }
}

const LEFT_OUT: &str = "the edit gives nothing for some records, and those are left out";

fn is_copied(raw: &Raw, chunk: &Chunk, only: &Option<BTreeSet<(i32, i64)>>) -> bool {
    raw.status == Status::Data && only.as_ref().is_none_or(|only| only.contains(&(chunk.partition, raw.offset)))
}
