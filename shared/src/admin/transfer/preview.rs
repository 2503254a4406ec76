//! The preview of a transfer: it reads the records, writes nothing, and says where they would go.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Destination, Ends, Source, Target, Transfer, schema_ids,
    source::{Reader, both_ends},
};
use crate::{
    admin::{
        Step,
        browse::{Processor, Tally, span},
        plan::invalid,
        produce::{Intake, Produce, Round},
    },
    client::{Client, Error},
    records::{
        NewRecord,
        framing::{SchemaId, Side},
    },
    schema::Rights,
    units::{count, duration, plural, size, some_of},
};

/// A plain copy of more offsets than this is previewed on this many, half from each end.
const SURVEYED: i64 = 100_000;
/// Headers are anybody's text, and each topic that they name is a row of the preview.
const MAX_TARGETS: usize = 100;

/// A transfer, as it is shown before it is applied.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    pub transfer: Transfer,
    /// One for each topic that is written to.
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// The first few records that the edit changes, as JSON before and after.
    pub edits: Vec<[String; 2]>,
}

/// What would go to one topic.
struct Load {
    target: Target,
    intake: Intake,
    records: u64,
    bytes: u64,
}

/// What has been learnt of the records so far.
#[derive(Default)]
struct Survey {
    loads: BTreeMap<String, Load>,
    schemas: BTreeSet<(Side, SchemaId)>,
    /// Dead letters whose headers name no topic.
    homeless: u64,
    problems: Vec<String>,
    notes: BTreeSet<String>,
    edits: Vec<[String; 2]>,
}

impl Transfer {
    /// Changes nothing. `watch` is told how far the reading is.
    pub async fn preview(
        &self,
        ends: &Ends<'_, impl Processor>,
        mut watch: impl FnMut(&Tally),
    ) -> Result<Preview, Error> {
        let mut survey = Survey::default();
        Round::check_codec(&ends.to.renewed(), self.options.codec).await?;
        if let Destination::Topic(topic) = &self.destination {
            survey.load(&ends.to, topic).await?;
        }
        let is_sample = self.is_plain() && span(&self.remaining) > SURVEYED;
        let parts = if is_sample { both_ends(&self.remaining, SURVEYED).into() } else { vec![self.remaining.clone()] };
        for ranges in parts {
            let mut reader = Reader::open(self, ranges, ends).await?;
            while let Some(lots) = reader.next().await? {
                for lot in lots {
                    for (offset, record) in lot.records {
                        survey.add(self, &ends.to, record, || self.name_of(lot.partition, offset)).await?;
                    }
                }
                watch(reader.tally());
            }
            let tally = reader.tally().clone();
            survey.problems.extend(tally.problems().cloned());
            survey.notes.extend(tally.remarks);
            survey.edits.extend(tally.edits);
        }
        let mut warnings = self.warnings(&survey);
        warnings.extend(self.warnings_between(ends, &survey).await?);
        self.summed_up(survey, warnings, is_sample)
    }

    /// Whether every record goes, unchanged, to one topic.
    fn is_plain(&self) -> bool {
        let Source::Topic(it) = &self.source else { return false };
        matches!(self.destination, Destination::Topic(_))
            && it.conditions.is_empty()
            && it.only.is_none()
            && it.edit.is_none()
    }

    fn warnings(&self, survey: &Survey) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.doubts().map(|place| {
            format!(
                "Records from {place} were being written when it was interrupted. Those that got there will repeat."
            )
        }));
        if !survey.problems.is_empty() {
            warnings.push(format!("Not everything could be read: {}.", some_of(&survey.problems)));
        }
        if survey.homeless > 0 {
            warnings.push(format!("Left out, since no header names a topic: {}.", plural(survey.homeless, "record")));
        }
        for (name, load) in &survey.loads {
            let is_one = survey.loads.len() == 1;
            warnings
                .extend(load.intake.warnings().into_iter().map(|it| if is_one { it } else { format!("{name}: {it}") }));
            match self.targets.get(name) {
                Some(earlier) if earlier.id != load.target.id => {
                    warnings.push(format!("{name} was made again, and no longer has what was copied before."));
                }
                Some(earlier) if earlier.partitions != load.target.partitions && !self.options.keeps_partitions => {
                    warnings.push(format!("{name} has more partitions than before, so a key may now go to another."));
                }
                _ => {}
            }
        }
        if matches!(&self.source, Source::Topic(it) if it.isolation == crate::records::Isolation::Uncommitted) {
            warnings.push("Under read_uncommitted, records of aborted and open transactions are copied too.".into());
        }
        warnings
    }

    async fn warnings_between<P>(&self, ends: &Ends<'_, P>, survey: &Survey) -> Result<Vec<String>, Error> {
        let Source::Topic(selection) = &self.source else { return Ok(Vec::new()) };
        let id_of = async |client: &Client| Ok::<_, Error>(client.renewed().metadata(Some(&[])).await?.cluster_id);
        let (from, to) = futures::try_join!(id_of(&ends.from), id_of(&ends.to))?;
        if from == to {
            let own = survey.loads.contains_key(&selection.topic).then(|| {
                format!("{} is the topic that is read, so its consumers will get these records again.", selection.topic)
            });
            return Ok(own.into_iter().collect());
        }
        let target = survey.loads.keys().next().unwrap_or(&selection.topic);
        Ok(schema_ids::warnings([(&ends.from, &selection.topic), (&ends.to, target)], &survey.schemas).await)
    }

    fn summed_up(&self, survey: Survey, warnings: Vec<String>, is_sample: bool) -> Result<Preview, Error> {
        let surveyed: u64 = survey.loads.values().map(|load| load.records).sum();
        if surveyed == 0 && !is_sample {
            let why =
                if survey.homeless > 0 { ": none has a header that names the topic in which it failed" } else { "" };
            let problems = survey.problems.first().map_or(String::new(), |problem| format!(", and {problem}"));
            return invalid(format!("there is no record to copy{why}{problems}"));
        }
        let total = if is_sample { span(&self.remaining) as u64 } else { surveyed };
        let step = |(name, load): (&String, &Load)| {
            let more = match is_sample {
                true => format!("up to {} more", plural(total, "record")),
                false => format!("{} more, {}", plural(load.records, "record"), size(load.bytes as i64)),
            };
            Step::new(name, plural(load.target.partitions, "partition"), more)
        };
        let mut notes = Vec::from_iter(survey.notes);
        if is_sample {
            notes.push(format!(
                "These checks, and their counts, are of the first and the last records: {} in all. If the topic refuses \
                 another, the copy stops there.",
                count(surveyed as i64)
            ));
        }
        if let Some(rate) = self.options.records_per_second {
            let takes = duration((total * 1000 / u64::from(rate.get())) as i64);
            notes.push(format!("At {} a second, it takes about {takes}.", plural(rate.get(), "record")));
        }
        let targets = survey.loads.iter().map(|(name, load)| (name.clone(), load.target)).collect();
        Ok(Preview {
            transfer: Self { targets, ..self.clone() },
            steps: survey.loads.iter().map(step).collect(),
            warnings,
            notes,
            edits: survey.edits,
        })
    }
}

impl Survey {
    async fn load(&mut self, client: &Client, name: &str) -> Result<(), Error> {
        if self.loads.len() == MAX_TARGETS {
            return invalid(format!("the records name more than {MAX_TARGETS} topics. Narrow the search"));
        }
        let client = client.renewed();
        let topic =
            client.topic(name).await.map_err(|error| Error::Invalid(format!("the topic {name:.300}: {error}")))?;
        if let Some(missing) = Produce::needs().missing_acl(Rights::default(), topic.rights) {
            return invalid(format!("{name}: {missing}"));
        }
        if topic.is_internal {
            return invalid(format!("{name} is one of Kafka's own topics, which only brokers write"));
        }
        let intake = Intake::read(&client, name).await?;
        let target = Target { id: topic.id, partitions: topic.partitions.len(), batch_weight: intake.batch_weight() };
        self.loads.insert(name.into(), Load { target, intake, records: 0, bytes: 0 });
        Ok(())
    }

    async fn add(
        &mut self,
        transfer: &Transfer,
        client: &Client,
        record: NewRecord,
        name: impl Fn() -> String,
    ) -> Result<(), Error> {
        let Some((topic, record)) = transfer.addressed(record) else {
            self.homeless += 1;
            return Ok(());
        };
        if !self.loads.contains_key(&topic) {
            Box::pin(self.load(client, &topic))
                .await
                .or_else(|error| invalid(format!("{} cannot go back: {error}", name())))?;
        }
        let Some(load) = self.loads.get_mut(&topic) else { return Err(Error::Missing) };
        load.intake.admit(&record, transfer.options.codec).or_else(|why| invalid(format!("{} {why}", name())))?;
        let partition = transfer.partition_of(&record, &load.target);
        if !(0..load.target.partitions as i32).contains(&partition) {
            return invalid(format!(
                "{} is for partition {partition}, which {topic} does not have. Choose By key",
                name()
            ));
        }
        let parts = [&record.key, &record.value].into_iter().flatten();
        (load.records, load.bytes) = (load.records + 1, load.bytes + parts.map(|it| it.0.len() as u64).sum::<u64>());
        if self.schemas.len() <= schema_ids::MAX_COMPARED {
            self.schemas.extend(schema_ids::named_by(&record));
        }
        Ok(())
    }
}
