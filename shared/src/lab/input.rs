//! Bytes, in the forms in which people have them.

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};

use crate::{text, wire::MAX_FRAME_BYTES};

type Read = Result<Vec<u8>, String>;

/// Takes raw bytes, hex (plain, spaced, arrays, `\x` strings, dumps of xxd, hexdump and Wireshark) or base64.
pub fn read(input: &[u8]) -> Read {
    // Every frame has a zero in its first bytes: in its size, or else in its API key or correlation id.
    let is_utf16 = matches!(input, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if !is_utf16 && input.iter().take(64).any(|&byte| byte < 9) {
        return Ok(input.to_vec());
    }
    let text = text::read(input).map_err(|error| error.to_string())?;
    // Empty lines at the start are kept, so that lines have the numbers that the reader sees.
    let text = text.trim_end_matches(|it: char| it.is_whitespace() || it == '\u{1a}');
    let bytes = match dump(text) {
        Some(bytes) => bytes?,
        None if text.trim_start().starts_with('{') && text.contains("\"api\"") => {
            return Err("this is a frame's JSON form: encode it to get its bytes".into());
        }
        None if text.lines().any(has_escape) => escaped(text)?,
        None => listed(&without_comments(text))?,
    };
    if bytes.is_empty() { Err("there are no bytes in it".into()) } else { Ok(bytes) }
}

/// Lines of an offset, bytes and maybe their text. `None` if that is not what this is.
fn dump(text: &str) -> Option<Read> {
    let split = |line| -> Option<(usize, bool, &str)> {
        let (first, rest) = str::split_once(line, char::is_whitespace).unwrap_or((line, ""));
        let digits = first.trim_start_matches("0x").trim_end_matches(':');
        Some((
            usize::from_str_radix(digits, 16).ok().filter(|_| digits.len() >= 4)?,
            first.ends_with(':'),
            rest.trim_start(),
        ))
    };
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.collect();
    let (base, is_xxd, first) = split(lines.first()?.1)?;
    let second = lines.get(1).and_then(|(_, line)| split(line)).map(|(offset, ..)| offset);
    let group = first.split_whitespace().next()?.len();
    if base == 0 && group == 4 && lines[0].1.find(' ') == Some(7) {
        return Some(Err("hexdump and od swap each pair of bytes: use hexdump -C or xxd".into()));
    }
    if !is_xxd && (group != 2 || (base != 0 && second != base.checked_add(16))) {
        return None;
    }
    let (mut bytes, mut width, mut repeats) = (Vec::new(), 16, false);
    let read = lines.iter().try_for_each(|&(number, line)| {
        if line == "*" {
            repeats = true;
            return Ok(());
        }
        let (offset, _, rest) =
            split(line).ok_or(format!("line {number} of the dump does not begin with an offset"))?;
        let due = offset.checked_sub(base).filter(|&due| due <= MAX_FRAME_BYTES + 4).unwrap_or(usize::MAX);
        while std::mem::take(&mut repeats)
            && due != usize::MAX
            && bytes.len() < due
            && (1..=bytes.len()).contains(&width)
        {
            bytes.extend_from_within(bytes.len() - width..);
            repeats = bytes.len() < due;
        }
        if due != bytes.len() {
            return Err(format!(
                "line {number} is at offset {offset:#x}, and the lines before it end at {:#x}",
                base + bytes.len()
            ));
        }
        let columns = rest.split(['|', '>']).next().and_then(|it| it.split(if is_xxd { "  " } else { "   " }).next());
        let groups = columns.unwrap_or("").split_whitespace().take(if is_xxd { usize::MAX } else { 16 });
        let row = digits(&groups.collect::<String>()).map_err(|problem| format!("line {number}: {problem}"))?;
        width = row.len();
        bytes.extend(row);
        Ok(())
    });
    Some(read.map(|()| bytes))
}

/// A `#` begins a comment, unless a quote before it has opened a string.
fn has_escape(line: &str) -> bool {
    let code = line.split_once('#').map(|it| it.0).filter(|code| !code.contains(['"', '\''])).unwrap_or(line);
    code.contains("\\x") || code.contains("\\0")
}

/// A string literal of Python, Go, Rust or C, in which other characters stand for themselves.
fn escaped(text: &str) -> Read {
    let mut bytes = Vec::new();
    for line in text.lines() {
        let line = line.trim().trim_end_matches([';', ',', '+', ')', ' ']);
        let line = line.strip_suffix('\\').unwrap_or(line).trim_end();
        let opening = line
            .find(['"', '\''])
            .filter(|&at| line.len() > at + 1 && line.ends_with(&line[at..=at]) && !line[..at].contains('\\'));
        let mut rest = opening.map_or(line, |at| &line[at + 1..line.len() - 1]).as_bytes();
        while let [first, after @ ..] = rest {
            let number = |digits: &[u8], radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
            let (byte, taken) = match (first, after) {
                (b'\\', [b'x', digits @ ..]) => (digits.get(..2).and_then(|it| number(it, 16)), 3),
                (b'\\', [b'0'..=b'7', ..]) => {
                    let count = after.iter().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
                    (number(&after[..count], 8), count)
                }
                (b'\\', [letter, ..]) => {
                    (b"abfnrtv\\'\"".iter().position(|it| it == letter).map(|at| b"\x07\x08\x0c\n\r\t\x0b\\'\""[at]), 1)
                }
                _ => (Some(*first), 0),
            };
            bytes
                .push(byte.ok_or_else(|| format!("{:.4} is not an escape for a byte", String::from_utf8_lossy(rest)))?);
            rest = &after[taken..];
        }
    }
    Ok(bytes)
}

fn without_comments(text: &str) -> String {
    let mut parts = text.split("/*");
    let code: String =
        parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1))).collect();
    // Base64 has slashes, but no spaces.
    let lines = code
        .lines()
        .filter_map(|line| line.split('#').next()?.split(" //").next())
        .map(|line| if line.starts_with("// ") { "" } else { line });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn listed(text: &str) -> Read {
    let bracketed = text.rfind([']', '}']).and_then(|end| Some(&text[text[..end].rfind(['[', '{'])? + 1..end]));
    let inner = bracketed.unwrap_or(text).replace("(byte)", " ");
    let tokens = inner.split(|it: char| it.is_whitespace() || ",;:\"'".contains(it)).filter(|token| !token.is_empty());
    let tokens: Vec<_> = tokens.collect();
    let is_padded = |token: &&str| token.len() == 2 && (token.starts_with('0') || token.parse::<i8>().is_err());
    let is_decimal =
        bracketed.is_some() || text.contains(',') || tokens.iter().any(|token| *token == "0" || token.starts_with('-'));
    if is_decimal && !tokens.iter().any(is_padded) {
        let byte = |token: &&str| {
            let number = unprefixed(token).map_or_else(|| token.parse(), |digits| i16::from_str_radix(digits, 16));
            number
                .ok()
                .filter(|it| (-128..=255).contains(it))
                .map(|it| it as u8)
                .ok_or(format!("{token:.20} is not a byte"))
        };
        return tokens.iter().map(byte).collect();
    }
    let padded = |token: &&str| unprefixed(token).map_or(token.to_string(), |digits| format!("{digits:0>2}"));
    let joined: String = tokens.iter().map(padded).collect();
    // A frame begins with zero bytes, so in hex it begins with "0", and in base64 with "A".
    if joined.starts_with('0') || joined.bytes().all(|it| it.is_ascii_hexdigit()) {
        return digits(&joined.replace('-', "")).map_err(|problem| match faulty_line(text) {
            Some(number) => format!("line {number}: {problem}"),
            None => problem,
        });
    }
    let engine = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let decoded = engine.decode(tokens.concat().replace('-', "+").replace('_', "/"));
    decoded
        .ok()
        .filter(|_| !text.trim().contains(' '))
        .ok_or_else(|| format!("{:.20?} is neither hex nor base64", tokens[0]))
}

/// Of several lines of hex, the first that is not whole bytes.
fn faulty_line(text: &str) -> Option<usize> {
    let is_bytes = |word: &str| unprefixed(word).is_some() || digits(word).is_ok();
    let place = text.lines().position(|line| !line.split_whitespace().all(is_bytes))?;
    text.trim().contains('\n').then_some(place + 1)
}

fn unprefixed(token: &str) -> Option<&str> {
    token.strip_prefix("0x").or_else(|| token.strip_prefix("0X"))
}

fn digits(text: &str) -> Read {
    match text.chars().enumerate().find(|(_, it)| !it.is_ascii_hexdigit()) {
        Some((index, other)) => Err(format!("{other:?}, in byte {}, is not a hex digit", index / 2)),
        None => hex::decode(text).map_err(|_| format!("there are {} hex digits, and each byte takes two", text.len())),
    }
}
