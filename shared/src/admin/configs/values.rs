//! What people type as a config's value.

use std::collections::BTreeMap;

use crate::{admin::plan::invalid, client::Error, units};

/// Reads a `key=value` on each line. Blank lines and `#` comments are passed over.
pub fn parse_lines(lines: &str) -> Result<BTreeMap<String, String>, Error> {
    let mut configs = BTreeMap::new();
    for (number, line) in
        (1..).zip(lines.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        let at_fault = |problem: &str| Error::Invalid(format!("line {number} of the configs {problem}"));
        let (key, value) = line.split_once('=').ok_or_else(|| at_fault("is not key=value"))?;
        if configs.insert(key.trim().to_owned(), plain(key.trim(), value.trim())?).is_some() {
            return Err(at_fault("sets a key again"));
        }
    }
    Ok(configs)
}

/// Turns `7d` or `1 GiB` into the number that a broker takes, where the key is of that kind.
pub(in crate::admin) fn plain(key: &str, value: &str) -> Result<String, Error> {
    let has_unit = value.starts_with(|it: char| it.is_ascii_digit()) && value.ends_with(char::is_alphabetic);
    let parsed = match key.rsplit('.').next() {
        Some("ms") if has_unit => units::parse_duration(value),
        Some("bytes" | "size") if has_unit => units::parse_size(value),
        _ if has_unit && key.ends_with("throttled.rate") => units::parse_size(value),
        _ => return Ok(value.to_owned()),
    };
    parsed.map(|number| number.to_string()).or_else(|reason| invalid(format!("{key}: {reason}")))
}

/// The other way round, where a unit says the number exactly.
pub(in crate::admin) fn with_unit(key: &str, value: &str) -> String {
    let units: &[(&str, i64)] = match key.rsplit('.').next() {
        Some("ms") => &[("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000)],
        Some("bytes") => &[("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)],
        _ => &[],
    };
    let number = value.parse::<i64>().ok().filter(|&number| number > 0);
    let fitting =
        number.and_then(|number| units.iter().find(|(_, size)| number % size == 0).map(|unit| (number, unit)));
    fitting.map_or(value.into(), |(number, (unit, size))| format!("{}{unit}", number / size))
}

/// Brokers tidy a value before they show it again.
pub(in crate::admin) fn same(a: &str, b: &str) -> bool {
    let tidy = |text: &str| text.replace(' ', "").to_lowercase();
    let as_fraction = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.abs() < 1e15);
    tidy(a) == tidy(b) || as_fraction(a).is_some_and(|a| Some(a) == as_fraction(b))
}
