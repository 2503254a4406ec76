//! Text as editors save it, and as people look for it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Where a file stops being text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line} is not UTF-8. Save the file as UTF-8, and open it again")]
#[non_exhaustive]
pub struct NotText {
    pub line: usize,
}

/// Reads UTF-8, or what a byte order mark names, and ends every line with `\n`.
pub fn read(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let text = with_line_feeds(text.into_owned());
    match text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_damaged) {
        Some(offset) => Err(NotText { line: line_of(&text, offset) }),
        None => Ok(text),
    }
}

fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// As [`read`], and what is not UTF-8 is Latin-1. That is Java's rule for properties, and a guess for any other file.
pub fn decode(bytes: &[u8]) -> String {
    read(bytes).unwrap_or_else(|_| with_line_feeds(encoding_rs::mem::decode_latin1(bytes).into_owned()))
}

/// What was read from a file, and what its reader has to be told of how: a column that is not used, rows passed over.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Imported<T> {
    pub value: T,
    pub notes: Vec<String>,
}

/// The number of the line that holds a byte, from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Text as one segment of a URL's path.
pub fn path_segment(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Brokers write their documentation in HTML, and it is shown as text.
pub fn without_tags(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut text = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        match piece.split_once('>').filter(|(tag, _)| tag.starts_with(|it: char| it == '/' || it.is_ascii_alphabetic()))
        {
            Some(("p" | "li" | "br" | "br/", rest)) => text.extend([" ", rest]),
            Some((_, rest)) => text.push_str(rest),
            None => text.extend(["<", piece]),
        }
    }
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

/// Whether `text` has `word` in any case. `word` is in lower case.
pub fn has_word(text: &str, word: &str) -> bool {
    match word.as_bytes() {
        [] => true,
        // A filter runs this over every cell of a table, and nearly all words are ASCII, which needs no copy.
        bytes @ [first, ..] if bytes.is_ascii() => (text.as_bytes().windows(bytes.len()))
            .any(|part| part[0].to_ascii_lowercase() == *first && part.eq_ignore_ascii_case(bytes)),
        _ => text.to_lowercase().contains(word),
    }
}

/// The order of two texts, whatever the case of their ASCII letters.
pub fn compare(a: &str, b: &str) -> std::cmp::Ordering {
    let difference = a.bytes().zip(b.bytes()).find(|(a, b)| a != b && !a.eq_ignore_ascii_case(b));
    difference.map_or(a.len().cmp(&b.len()), |(a, b)| a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_and_sorts_ignore_case() {
        assert!(has_word("Über-ORDERS", "orders") && has_word("Über-ORDERS", "über") && has_word("", ""));
        assert!(!has_word("order", "orders"));
        let mut names = ["b", "Ab", "a", "C"];
        names.sort_by(|a, b| compare(a, b));
        assert_eq!(names, ["a", "Ab", "b", "C"]);
    }
}
