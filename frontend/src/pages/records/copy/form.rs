//! What is asked before a copy, and the transfer that the answers make.

use std::num::NonZeroU32;

use kwire_shared::{
    admin::{
        fetch::Ranges,
        transfer::{Destination, Options, Selection, Source, Transfer},
    },
    client::{Client, Error},
    records::Codec,
    units::plural,
};
use leptos::prelude::*;

use super::{Copying, Places, Subject};
use crate::{
    features::{pickers, search::Search},
    state::{
        cluster::Cluster,
        field::{Choice, Field},
        form::Fields,
    },
};

/// Whether records keep their partitions and their timestamps, and how they are compressed.
#[derive(Clone)]
pub struct Kept {
    partitions: Choice<bool>,
    times: Choice<bool>,
    codec: Choice<Codec>,
}

impl Kept {
    pub fn new(partitions: bool, times: bool, hint: &'static str) -> Self {
        let choice = |label, other| Choice::one_of(label, [(other, false), ("As they are", true)]);
        Self {
            partitions: choice("Partitions", "By key").initial(partitions).hint(hint),
            times: choice("Timestamps", "Now")
                .initial(times)
                .hint("Records with old timestamps may be deleted by retention at once."),
            codec: Choice::one_of("Codec", Codec::ALL.map(|it| (it.name(), it))),
        }
    }

    pub fn options(&self) -> Options {
        Options::new(self.partitions.chosen(), self.times.chosen(), self.codec.chosen())
    }
}

impl Fields for Kept {
    fn all(&self) -> Vec<Field> {
        [self.partitions.all(), self.times.all(), self.codec.all()].concat()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Which {
    Ticked,
    All,
    Shown,
}

#[derive(Clone)]
pub struct Questions {
    which: Choice<Which>,
    /// By its place among the clusters.
    cluster: Choice<usize>,
    goes_back: Choice<bool>,
    /// One for each cluster.
    topics: Vec<Field>,
    keeps_headers: Choice<bool>,
    kept: Kept,
    rate: Field,
    edit: Field,
}

impl Questions {
    pub fn new(copying: Copying, subject: &Subject) -> Self {
        let mut options = vec![("All".to_owned(), Which::All)];
        if let Subject::Records { wanted, ticked, shown, .. } = subject {
            let some = |places: &Places, words: &str, which: Which| {
                (!places.is_empty()).then(|| (format!("The {} {words}", plural(places.len(), "record")), which))
            };
            let all = Some((format!("All {}", wanted.reach()), Which::All));
            options = [some(ticked, "ticked", Which::Ticked), all, some(shown, "on this page", Which::Shown)]
                .into_iter()
                .flatten()
                .collect();
        }
        let (has_records, clusters) = (matches!(subject, Subject::Records { .. }), copying.clusters.get_value());
        let has_others = clusters.iter().any(|it| it.name() != copying.place.cluster.name());
        let cluster = Choice::one_of("To the cluster", clusters.iter().map(|it| it.name()).zip(0..));
        let places = [("A topic", false), ("The topic that each dead letter failed in", true)];
        let goes_back = Choice::one_of("To", places).when(move || has_records);
        let topic = |(place, own): (usize, Cluster)| {
            let cluster = cluster.clone();
            let field =
                pickers::topic_in(own, "Topic").when(goes_back.is(|it| !it)).when(move || cluster.chosen() == place);
            field.hint("Keys, values and headers go byte for byte. Aborted records and markers are left out.")
        };
        let edit = Field::line("Edit with jq").hint("Such as .value.retries = 0. The preview shows what it changes.");
        let partitions = "“As they are” keeps each partition's order, and “By key” each key's.";
        Self {
            which: Choice::one_of("Records", options).when(move || has_records),
            topics: clusters.into_iter().enumerate().map(topic).collect(),
            cluster: cluster.when(move || has_records && has_others),
            keeps_headers: Choice::one_of("Dead-letter headers", [("Take them off", false), ("Keep them", true)])
                .when(goes_back.is(|it| it)),
            goes_back,
            kept: Kept::new(!has_records, !has_records, partitions),
            rate: Field::whole_number("At most", 1..=u32::MAX.into())
                .unit("records a second")
                .hint("Empty is no limit."),
            edit: edit.when(move || has_records),
        }
    }

    pub fn cluster(&self, copying: Copying) -> Cluster {
        copying.clusters.read_value()[self.cluster.chosen()]
    }

    fn options(&self) -> Result<Options, Error> {
        if let Some((label, problem)) = self.all().iter().find_map(|it| Some((it.label, it.problem()?))) {
            return Err(Error::Invalid(format!("{label}: {problem}")));
        }
        let mut options = self.kept.options();
        options.records_per_second = self.rate.number::<NonZeroU32>()?;
        Ok(options)
    }

    /// With notes on what its ranges leave out.
    pub async fn transfer(
        &self,
        copying: Copying,
        subject: &Subject,
        client: &Client,
    ) -> Result<(Transfer, Vec<String>), Error> {
        let (place, options) = (copying.place, self.options()?);
        let Subject::Records { wanted, topic, ticked, shown } = subject else {
            let name = copying.file.read_value().as_ref().ok_or(Error::Missing)?.name();
            let destination = Destination::Topic(place.topic.get_value());
            return Ok((
                Transfer::new(Source::File(name), [(0, 1..i64::MAX)].into(), destination, options),
                Vec::new(),
            ));
        };
        let destination = match self.goes_back.chosen() {
            true => Destination::Origin { keeps_headers: self.keeps_headers.chosen() },
            false => Destination::Topic(self.topics[self.cluster.chosen()].needed()?),
        };
        let asked = wanted.asked()?;
        let only = match self.which.chosen() {
            Which::Ticked => Some(ticked),
            Which::Shown => Some(shown),
            Which::All => None,
        };
        let (topic, ranges, notes) = match only {
            Some(places) => (topic.clone().ok_or(Error::Missing)?, ranges_around(places), Vec::new()),
            None => {
                let search = Search::open(client, &place.setup(), &asked).await?;
                if let Some(why) = search.left_out.first() {
                    return Err(Error::Invalid(format!("{why}. Try again, or choose only the other partitions")));
                }
                (search.topic.clone(), search.ranges(), search.view.notes)
            }
        };
        let mut selection = Selection::new(&topic);
        selection.isolation = asked.isolation;
        selection.formats = place.formats.read_untracked().in_force();
        selection.conditions = asked.conditions;
        selection.only = only.cloned();
        selection.edit = self.edit.given();
        Ok((Transfer::new(Source::Topic(Box::new(selection)), ranges, destination, options), notes))
    }
}

impl Fields for Questions {
    fn all(&self) -> Vec<Field> {
        let Self { which, cluster, goes_back, topics, keeps_headers, kept, rate, edit } = self;
        [
            which.all(),
            cluster.all(),
            goes_back.all(),
            topics.clone(),
            keeps_headers.all(),
            kept.all(),
            rate.all(),
            edit.all(),
        ]
        .concat()
    }
}

fn ranges_around(places: &Places) -> Ranges {
    let mut ranges = Ranges::new();
    for &(partition, offset) in places {
        ranges.entry(partition).or_insert(offset..offset).end = offset + 1;
    }
    ranges
}
