//! What is to be read.

use kwire_shared::{admin::browse::Start, client::Error, records::work::SEARCHES, units};

use crate::platform::{browser, router};

pub const STARTS: [&str; 5] = ["Newest", "Oldest", "Offset", "Time", "Live"];

/// The controls, as the URL holds them.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub from: String,
    pub at: String,
    pub partitions: String,
    pub by: String,
    pub find: String,
    pub uncommitted: bool,
    pub hidden: bool,
    pub direct: bool,
}

impl Wanted {
    pub fn from_url() -> Self {
        let one_of = |name, options: &[&str]| {
            options.iter().find(|it| it.eq_ignore_ascii_case(&router::param(name))).unwrap_or(&options[0]).to_string()
        };
        let [at, partitions, find] = ["at-position", "partitions", "find"].map(router::param);
        let [uncommitted, hidden, direct] =
            ["uncommitted", "aborted", "direct"].map(|name| !router::param(name).is_empty());
        Self {
            from: one_of("from", &STARTS),
            at,
            partitions,
            by: one_of("by", &SEARCHES),
            find,
            uncommitted,
            hidden,
            direct,
        }
    }

    pub fn to_url(&self) {
        let texts = [
            ("from", &self.from),
            ("at-position", &self.at),
            ("partitions", &self.partitions),
            ("by", &self.by),
            ("find", &self.find),
        ];
        let flags = [("uncommitted", self.uncommitted), ("aborted", self.hidden), ("direct", self.direct)];
        texts.into_iter().for_each(|(name, text)| router::set_param(name, text));
        flags.into_iter().for_each(|(name, is_set)| router::set_param(name, if is_set { "1" } else { "" }));
    }

    pub fn start(&self) -> Result<Start, Error> {
        Ok(match self.from.as_str() {
            "Offset" => Start::Offset(
                self.at.trim().parse().map_err(|_| Error::Invalid(format!("{:?} is not an offset", self.at)))?,
            ),
            // A link's time is UTC unless it says otherwise.
            "Time" => Start::Time(
                browser::time_ago(&self.at)
                    .map_or_else(|| units::parse_instant(&self.at), Ok)
                    .map_err(Error::Invalid)?,
            ),
            "Live" | "Newest" => Start::Newest,
            _ => Start::Oldest,
        })
    }
}
