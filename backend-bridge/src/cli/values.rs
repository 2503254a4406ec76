//! What people type as the values of flags, and the files that they name.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use kwire_shared::{admin::browse::Start, pattern::Pattern, text, units};

use super::Stop;
use crate::native::unix_ms;

const MAX_TEXT_BYTES: u64 = 64 << 20;

pub fn duration(text: &str) -> Result<Duration, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let ms = u64::try_from(units::parse_duration(text)?).ok().filter(|_| has_unit);
    ms.map(Duration::from_millis).ok_or_else(|| "give it a unit, as in 30s".into())
}

/// `2026-01-31 12:00Z`, or `2h` for that long ago.
pub fn time(text: &str) -> Result<i64, String> {
    let zone_minutes = jiff::Zoned::now().offset().seconds() / 60;
    let ago = || duration(text.trim_start_matches('-').trim_end_matches("ago").trim_end());
    units::parse_instant_in(text, zone_minutes)
        .or_else(|problem| ago().map(|it| unix_ms() - it.as_millis() as i64).or(Err(problem)))
}

/// A number alone is an offset.
pub fn start(text: &str) -> Result<Start, String> {
    match (text, text.parse::<i64>()) {
        ("oldest" | "earliest", _) => Ok(Start::Oldest),
        ("newest" | "latest", _) => Ok(Start::Newest),
        (_, Ok(offset @ 0..units::EARLIEST_LIKELY_MS)) => Ok(Start::Offset(offset)),
        (_, Ok(_)) => {
            Err("it could be an offset or a time: write offset:NUMBER, or a time such as 2026-01-31T12:00Z".into())
        }
        _ if let Some(offset) = text.strip_prefix("offset:") => offset
            .parse()
            .ok()
            .filter(|&it| it >= 0)
            .map(Start::Offset)
            .ok_or_else(|| "an offset is a number from 0".into()),
        _ => time(text)
            .map(Start::Time)
            .map_err(|problem| format!("{problem}. It may also be oldest, newest, an offset or 2h")),
    }
}

pub fn setting(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.trim().into()))
        .ok_or_else(|| "expected KEY=VALUE".into())
}

pub fn pattern(text: &str) -> Result<Pattern, String> {
    if text.is_empty() { Err("it is empty. For everything, write '*'".into()) } else { Ok(text.to_owned().into()) }
}

/// Of a file, or of the standard input for `-`.
pub fn text_of(path: &Path) -> Result<String, Stop> {
    let too_long = || Stop::Usage(format!("{} is over the limit of {} MiB", path.display(), MAX_TEXT_BYTES >> 20));
    let bytes = bytes_of(path, MAX_TEXT_BYTES).map_err(|error| unreadable(path, &error))?.ok_or_else(too_long)?;
    text::read(&bytes).map_err(|error| Stop::Usage(format!("{}: {error}", path.display())))
}

/// As [`text_of`]. `None` if there are more bytes than `limit`.
pub fn bytes_of(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let (source, size): (Box<dyn Read>, u64) = match path == Path::new("-") {
        true => (Box::new(io::stdin()), 0),
        false => (Box::new(File::open(path)?), path.metadata()?.len()),
    };
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
}

pub fn unreadable(path: &Path, error: &io::Error) -> Stop {
    Stop::Usage(format!("cannot read {}: {error}", path.display()))
}
