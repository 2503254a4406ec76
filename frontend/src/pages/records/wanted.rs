//! What is to be read.

use kwire_shared::{
    admin::browse::Start,
    client::Error,
    records::{
        Isolation,
        search::{By, Condition},
    },
};

use crate::{
    features::search::{Asked, linked_time},
    platform::router,
};

pub const STARTS: [&str; 5] = ["Newest", "Oldest", "Offset", "Time", "Live"];

/// The controls, as the URL holds them.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub from: String,
    pub at: String,
    pub until: String,
    pub partitions: String,
    /// Its text may be empty, and it is then no condition.
    pub first: Condition,
    /// The other conditions, as JSON.
    pub and: String,
    pub ignores_case: bool,
    pub newest_first: bool,
    pub uncommitted: bool,
    pub hidden: bool,
    pub direct: bool,
    pub unsieved: bool,
}

impl Wanted {
    pub fn from_url() -> Self {
        let flag = |name| !router::param(name).is_empty();
        let from = STARTS.into_iter().find(|it| it.eq_ignore_ascii_case(&router::param("from")));
        let mut first = Condition::new(By::named(&router::param("by")).unwrap_or(By::Text), router::param("find"));
        first.is_negated = flag("not");
        Self {
            from: from.unwrap_or(STARTS[0]).into(),
            at: router::param("at-position"),
            until: router::param("until"),
            partitions: router::param("partitions"),
            first,
            and: router::param("and"),
            ignores_case: flag("any-case"),
            newest_first: flag("newest-first"),
            uncommitted: flag("uncommitted"),
            hidden: flag("aborted"),
            direct: flag("direct"),
            unsieved: flag("unsieved"),
        }
    }

    pub fn to_url(&self) {
        let texts = [
            ("from", &*self.from),
            ("at-position", &self.at),
            ("until", &self.until),
            ("partitions", &self.partitions),
            ("by", self.first.by.name()),
            ("find", &self.first.text),
            ("and", &self.and),
        ];
        let flags = [
            ("not", self.first.is_negated),
            ("any-case", self.ignores_case),
            ("newest-first", self.newest_first),
            ("uncommitted", self.uncommitted),
            ("aborted", self.hidden),
            ("direct", self.direct),
            ("unsieved", self.unsieved),
        ];
        let flags = flags.map(|(name, is_set)| (name, if is_set { "1" } else { "" }));
        router::set_params(&[texts, flags].concat());
    }

    pub fn is_live(&self) -> bool {
        self.from == "Live"
    }

    pub fn is_search(&self) -> bool {
        !self.first.text.is_empty() || !self.and.is_empty()
    }

    /// What an export or a copy of all of it has, to follow "all".
    pub fn reach(&self) -> &'static str {
        let is_whole =
            self.until.is_empty() && self.partitions.is_empty() && !["Offset", "Time"].contains(&&*self.from);
        match (self.is_search(), is_whole) {
            (true, _) => "that this search finds",
            (false, true) => "of the topic",
            (false, false) => "of this range",
        }
    }

    pub fn others(&self) -> Result<Vec<Condition>, Error> {
        let damaged = |error| Error::Invalid(format!("the further conditions in this link cannot be read: {error}"));
        if self.and.is_empty() { Ok(Vec::new()) } else { serde_json::from_str(&self.and).map_err(damaged) }
    }

    pub fn asked(&self) -> Result<Asked, Error> {
        let mut conditions = [vec![self.first.clone()], self.others()?].concat();
        conditions.retain(|it| !it.text.is_empty());
        conditions.iter_mut().for_each(|it| it.ignores_case |= self.ignores_case);
        Ok(Asked {
            conditions,
            partitions: self.partitions.clone(),
            start: self.start()?,
            until: linked_time(&self.until)?.filter(|_| !self.is_live()),
            is_newest_first: self.newest_first,
            isolation: if self.uncommitted { Isolation::Uncommitted } else { Isolation::Committed },
            is_direct: self.direct && !self.first.text.is_empty(),
            is_sieved: !self.unsieved,
        })
    }

    fn start(&self) -> Result<Start, Error> {
        Ok(match self.from.as_str() {
            "Offset" => Start::Offset(
                self.at.trim().parse().map_err(|_| Error::Invalid(format!("{:?} is not an offset", self.at)))?,
            ),
            "Time" => Start::Time(linked_time(&self.at)?.ok_or(Error::Invalid("give the time to begin at".into()))?),
            "Live" | "Newest" => Start::Newest,
            _ => Start::Oldest,
        })
    }
}
