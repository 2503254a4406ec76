//! `kwire consume`, and the flags that choose records.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use clap::Args;
use kwire_shared::{
    admin::browse::{Bounds, Pass, Start, Stretch},
    records::{
        Isolation, files,
        job::Output,
        search::{By, Condition},
        work::{FORMATS, Format},
    },
    units::{count, some_of},
};

use super::{
    Finished, Stop,
    output::{Progress, remark},
    target::Target,
    values,
};
use crate::session::Engines;

/// Which records of a topic. All the conditions have to hold.
#[derive(Args)]
#[command(next_help_heading = "Which records")]
pub struct Choice {
    /// oldest, newest, an offset, a time, or a duration ago
    #[arg(long, value_name = "PLACE", default_value = "oldest", value_parser = values::start)]
    from: Start,
    /// Stop before this time, or this duration ago
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    until: Option<i64>,
    /// Only the last offsets of each partition
    #[arg(long, value_name = "COUNT", conflicts_with = "from")]
    last: Option<u32>,
    /// Such as 0,2-4
    #[arg(long, alias = "partition", value_name = "LIST", default_value = "", hide_default_value = true)]
    partitions: String,
    /// The key, the value or a header has this text
    #[arg(long, allow_hyphen_values = true)]
    text: Vec<String>,
    /// The key, the value or a header matches this
    #[arg(long, allow_hyphen_values = true)]
    regex: Vec<String>,
    /// The key is this
    #[arg(long, allow_hyphen_values = true)]
    key: Option<String>,
    /// It has this header
    #[arg(long, value_name = "NAME[=VALUE]")]
    header: Vec<String>,
    /// This is true of it, as in '.value.total > 100'
    #[arg(long, value_name = "EXPRESSION")]
    jq: Vec<String>,
    /// Case does not count
    #[arg(long, short)]
    ignore_case: bool,
    /// Also the records of transactions that are open, or were aborted
    #[arg(long)]
    uncommitted: bool,
    /// How keys are decoded: a format such as Int64, or an .avsc or .proto file. It is detected by default
    #[arg(long, value_name = "FORMAT|FILE[:MESSAGE]", value_parser = format)]
    key_format: Option<Format>,
    /// The same for values
    #[arg(long, value_name = "FORMAT|FILE[:MESSAGE]", value_parser = format)]
    value_format: Option<Format>,
}

#[derive(Args)]
pub struct Consume {
    topic: String,
    /// Go on with what is written from now on
    #[arg(long, conflicts_with = "until")]
    follow: bool,
    /// Stop after this many records
    #[arg(long, short = 'n', value_name = "COUNT", conflicts_with = "csv")]
    limit: Option<usize>,
    /// Add each key and value as it is shown, under "decoded"
    #[arg(long, conflicts_with = "csv")]
    decode: bool,
    /// Print the decoded text as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    target: Target,
}

fn format(text: &str) -> Result<Format, String> {
    if let Some(name) = FORMATS.iter().find(|name| name.replace("Schema ", "").eq_ignore_ascii_case(text)) {
        return Ok(Format { name: name.to_string(), ..Format::default() });
    }
    let (path, message) =
        text.split_once(".proto:").map_or((text.into(), ""), |(stem, it)| (format!("{stem}.proto"), it));
    let path = PathBuf::from(path);
    let name = match path.extension().and_then(|it| it.to_str()) {
        Some("avsc") => "Avro",
        Some("proto") => "Protobuf",
        _ => {
            return Err(format!(
                "expected an .avsc or .proto file, or one of {}",
                FORMATS.join(", ").replace("Schema r", "R")
            ));
        }
    };
    let schema = values::text_of(&path).map_err(|stop| stop.to_string())?;
    Ok(Format { name: name.into(), schema, message: message.into() })
}

impl Choice {
    pub fn stretch(&self, topic: &str) -> Stretch {
        let texts = [
            (By::Text, &*self.text),
            (By::Regex, &self.regex),
            (By::Key, self.key.as_slice()),
            (By::Header, &self.header),
            (By::Jq, &self.jq),
        ];
        let condition = |by: By, text: &String| {
            let mut condition = Condition::new(by, text);
            condition.ignores_case = self.ignore_case;
            condition
        };
        let mut stretch = Stretch::of(topic);
        stretch.conditions =
            texts.into_iter().flat_map(|(by, all)| all.iter().map(move |text| condition(by, text))).collect();
        (stretch.start, stretch.until, stretch.last) = (self.from, self.until, self.last.map(i64::from));
        stretch.partitions = self.partitions.clone();
        stretch.isolation = if self.uncommitted { Isolation::Uncommitted } else { Isolation::Committed };
        stretch
    }

    pub fn formats(&self) -> [Format; 2] {
        [&self.key_format, &self.value_format].map(|format| format.clone().unwrap_or_default())
    }
}

impl Consume {
    pub async fn run(self) -> Finished {
        let (session, stretch) = (self.target.open().await?, self.choice.stretch(&self.topic));
        let (client, formats) = (session.reader(), self.choice.formats());
        let (bounds, engines) = futures::join!(stretch.bounds(&client), session.engines(&self.topic, &formats));
        let (bounds, engines) = (bounds.map_err(Stop::about(&self.topic))?, engines?);
        if !self.follow {
            remark_on_hidden(&bounds);
        }
        let output = match (self.csv, self.decode) {
            (true, _) => Output::Csv,
            (_, true) => Output::Decoded,
            _ => Output::JsonLines,
        };
        let mut pass = stretch.pass(&client, &engines, bounds.ranges, output, self.follow).await?;
        if self.csv {
            io::stdout().write_all(files::CSV_HEADING.trim_start_matches('\u{feff}').as_bytes())?;
        }
        // A tail has no end at which to say it.
        bounds.left_out.iter().filter(|_| self.follow).for_each(|note| remark(note));
        let failure = self.print(&mut pass, &engines).await?;
        pass.tally().remarks.iter().for_each(|note| remark(note));
        let reasons = Vec::from_iter(failure.iter().chain(&bounds.left_out).chain(pass.tally().problems()));
        if reasons.is_empty() {
            return Ok(());
        }
        let why = some_of(reasons);
        io::stdout()
            .write_all(if self.csv { files::cut_csv_row(&why) } else { files::cut_json_line(&why) }.as_bytes())?;
        Err(Stop::Data(format!("these are not all the records: {why}")))
    }

    /// Gives why it stopped early, if it failed.
    async fn print(&self, pass: &mut Pass, engines: &Engines) -> io::Result<Option<String>> {
        let mut progress = Progress::new(!io::stdout().is_terminal());
        let (mut room, mut told, mut trouble) = (self.limit, 0, None);
        while room != Some(0) {
            let pieces = match pass.next(engines).await {
                Ok(Some(pieces)) => pieces,
                Ok(None) => break,
                Err(error) => return Ok(Some(error.to_string())),
            };
            let mut out = io::stdout().lock();
            for piece in pieces {
                out.write_all(room.as_mut().map_or(&piece.bytes, |room| first_lines(&piece.bytes, room)))?;
            }
            let tally = pass.tally();
            let news = tally.problems().skip(told).filter(|_| self.follow);
            for line in news.chain(tally.trouble.iter().filter(|_| tally.trouble != trouble)) {
                progress.clear();
                remark(line);
            }
            (told, trouble) = (tally.problems().count(), tally.trouble.clone());
            let part = if self.follow { String::new() } else { format!("{:.0}%: ", tally.fraction() * 100.0) };
            progress.show(|| format!("{part}{} of {} records", count(tally.matched as i64), count(tally.seen as i64)));
        }
        Ok(None)
    }
}

pub fn remark_on_hidden(bounds: &Bounds) {
    if let Some(hidden) = &bounds.held_back {
        remark(&format!("{hidden}. Add --uncommitted to see them"));
    }
}

/// Takes from `room` as many lines as it gives.
fn first_lines<'a>(lines: &'a [u8], room: &mut usize) -> &'a [u8] {
    let lengths = Vec::from_iter(lines.split_inclusive(|&byte| byte == b'\n').take(*room).map(<[u8]>::len));
    *room -= lengths.len();
    &lines[..lengths.iter().sum()]
}
