//! Numbers as people read them.

/// `1,234,567`
pub fn count(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 topic`, `2 topics`
pub fn plural(number: impl TryInto<i64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(i64::MAX);
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `1.2 GiB`
pub fn size(bytes: i64) -> String {
    let power = bytes.unsigned_abs().checked_ilog(1024).unwrap_or(0);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
    format!("{} {unit}", one_decimal(bytes as f64 / 1024f64.powi(power as i32)))
}

/// `7 days`
pub fn duration(ms: i64) -> String {
    let units =
        [(31_536_000_000, "year"), (86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second")];
    let Some((length, unit)) = units.into_iter().find(|&(length, _)| ms >= length) else { return format!("{ms} ms") };
    let amount = one_decimal(ms as f64 / length as f64);
    format!("{amount} {unit}{}", if amount == "1" { "" } else { "s" })
}

/// `3 seconds ago`, of something that is this old. A clock that is a little ahead makes no future.
pub fn ago(age_ms: i64) -> String {
    match age_ms {
        ..-60_000 => format!("{} from now", duration(age_ms.saturating_neg())),
        -60_000..1000 => "just now".into(),
        1000..60_000 => format!("{} ago", duration(age_ms - age_ms % 1000)),
        60_000..3_600_000 => format!("{} ago", duration(age_ms - age_ms % 60_000)),
        _ => format!("{} ago", duration(age_ms)),
    }
}

/// `2026-01-31T12:00:00.000Z`, where the number can be a time at all.
pub fn instant(unix_ms: i64) -> Option<String> {
    jiff::Timestamp::from_millisecond(unix_ms).ok().map(|time| format!("{time:.3}"))
}

/// A smaller number of milliseconds since 1970 is before 1973, and far more likely a count of seconds or a date.
pub const EARLIEST_LIKELY_MS: i64 = 100_000_000_000;
/// A larger one is after the year 5000, and so in microseconds.
const LATEST_LIKELY_MS: i64 = 1000 * EARLIEST_LIKELY_MS;

/// Reads milliseconds since 1970, or a date with or without a time. Without an offset, that is UTC.
pub fn parse_instant(text: &str) -> Result<i64, String> {
    parse_instant_in(text, 0)
}

/// As [`parse_instant`], for somebody whose clock is this many minutes ahead of UTC. Unless that is none, a time that
/// names no zone could mean two things, and is refused.
pub fn parse_instant_in(text: &str, zone_minutes: i32) -> Result<i64, String> {
    let text = text.trim();
    match text.parse::<i64>() {
        Ok(ms @ (0 | EARLIEST_LIKELY_MS..LATEST_LIKELY_MS)) => return Ok(ms),
        Ok(_) => {
            return Err(format!(
                "{text:?} could be a date, seconds or milliseconds: write 2026-01-31 12:00Z, or all 13 digits of the \
                 milliseconds since 1970"
            ));
        }
        Err(_) => {}
    }
    // Times are shown with a space before their zone.
    let joined = text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    if let Ok(time) = joined.parse::<jiff::Timestamp>() {
        return Ok(time.as_millisecond());
    }
    let civil = text.parse::<jiff::civil::DateTime>().and_then(|it| it.to_zoned(jiff::tz::TimeZone::UTC));
    let civil =
        civil.map_err(|_| format!("{text:?} is not a time: write 2026-01-31 12:00Z, or milliseconds since 1970"))?;
    if zone_minutes != 0 {
        let clock = civil.strftime("%F %T");
        let own = zone(zone_minutes);
        return Err(format!("{text:?} names no zone: write {clock} {own} for your own time, or {clock} UTC"));
    }
    Ok(civil.timestamp().as_millisecond())
}

/// `UTC`, or `+09:00`.
pub fn zone(minutes: i32) -> String {
    match minutes {
        0 => "UTC".into(),
        _ => format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60),
    }
}

/// Reads `7d`, `1.5 h` or `500ms` as milliseconds. A bare number is milliseconds.
pub fn parse_duration(text: &str) -> Result<i64, String> {
    let units = [
        ("ms millisecond", 1),
        ("s sec second", 1000),
        ("m min minute", 60_000),
        ("h hr hour", 3_600_000),
        ("d day", 86_400_000),
        ("w week", 604_800_000),
        ("y year", 31_536_000_000),
    ];
    if text.trim_end().strip_suffix('M').is_some_and(|number| !number.ends_with(char::is_alphabetic)) {
        return Err(format!("{text:?} could be minutes, months or millions: write 1min, 30d or 1000000"));
    }
    amount(text, &units).ok_or_else(|| format!("{text:?} is not a duration: write 500ms, 30s, 15m, 12h or 7d"))
}

/// Reads `1 GiB` or `500 MB` as bytes. A bare number is bytes.
pub fn parse_size(text: &str) -> Result<i64, String> {
    let units = [
        ("b byte", 1),
        ("kb", 1000),
        ("mb", 1_000_000),
        ("gb", 1_000_000_000),
        ("tb", 1_000_000_000_000),
        ("kib", 1 << 10),
        ("mib", 1 << 20),
        ("gib", 1 << 30),
        ("tib", 1 << 40),
    ];
    amount(text, &units).ok_or_else(|| format!("{text:?} is not a size: write 4096, 500 MB or 1 GiB"))
}

/// In whole numbers throughout, since a double would round large ones.
fn amount(text: &str, units: &[(&str, i64)]) -> Option<i64> {
    let text = text.trim().to_lowercase();
    let Some(split) = text.find(char::is_alphabetic) else { return text.parse().ok() };
    let (number, unit) = text.split_at(split);
    let named = |unit: &str| units.iter().find(|(names, _)| names.split(' ').any(|name| name == unit));
    let (_, scale) = named(unit).or_else(|| named(unit.strip_suffix('s')?))?;
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let digits = i128::from(format!("{whole}{fraction}").parse::<u64>().ok()?);
    (digits * i128::from(*scale) / 10i128.checked_pow(fraction.len() as u32)?).try_into().ok()
}

/// The first few of a list, and how many more there are.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Text from a broker or a file, made safe for a terminal or a log line.
pub fn printable(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}

fn one_decimal(number: f64) -> String {
    format!("{number:.1}").trim_end_matches(".0").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_exactly_or_refused() {
        let durations = ["7d", "1.5 Hours", "500ms", "-1", "9223372036854775807"].map(|it| parse_duration(it).unwrap());
        assert_eq!(durations, [604_800_000, 5_400_000, 500, -1, i64::MAX]);
        assert_eq!(["1 GiB", "2kB"].map(|it| parse_size(it).unwrap()), [1 << 30, 2000]);
        assert!(["", "d", "-1d", "1 GiB", "1.5", "99999999999999y"].iter().all(|it| parse_duration(it).is_err()));
    }

    #[test]
    fn a_time_that_could_mean_two_things_is_refused() {
        assert!(["20261226", "1798254000", "30", "1798254000000000"].iter().all(|it| parse_instant(it).is_err()));
        assert!(parse_duration("1M").unwrap_err().contains("months") && parse_duration("1m") == Ok(60_000));
        assert!(parse_instant_in("2026-12-26 12:00", 540).unwrap_err().contains("2026-12-26 12:00:00 +09:00"));
        for typed in ["2026-12-26 12:00:00 +09:00", "2026-12-26 03:00 UTC", "2026-12-25 22:00 -05:00", "1798254000000"]
        {
            assert_eq!(parse_instant_in(typed, 540), Ok(1_798_254_000_000), "{typed}");
        }
        assert_eq!(parse_instant("2026-12-26 03:00"), Ok(1_798_254_000_000));
    }

    #[test]
    fn numbers_read_well_at_their_extremes() {
        assert_eq!(count(i64::MIN), "-9,223,372,036,854,775,808");
        assert_eq!([size(0), size(1023), size(1_288_490_189), size(i64::MAX)], ["0 B", "1023 B", "1.2 GiB", "8 EiB"]);
        assert_eq!([duration(-1), duration(60_000), duration(604_800_000)], ["-1 ms", "1 minute", "7 days"]);
        assert_eq!((instant(1).as_deref(), instant(i64::MAX)), (Some("1970-01-01T00:00:00.001Z"), None));
        assert_eq!(printable("a\u{1b}[2J\n"), "a\\u{1b}[2J\\n");
    }
}
