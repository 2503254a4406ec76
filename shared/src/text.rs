//! Text as editors save it, and as people look for it.

/// Reads UTF-8, UTF-16 with its mark, or else Latin-1, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    };
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// The number of the line that holds a byte, from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Text as one segment of a URL's path.
pub fn path_segment(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if text.bytes().all(is_plain) {
        return text.into();
    }
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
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
