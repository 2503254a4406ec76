//! Text that is not quite UTF-8, and edits of it that leave the rest as it was.

use std::borrow::Cow;

/// The text, with each byte that is not UTF-8 marked as in `Jos‹0xe9›`.
pub fn marked(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("‹{byte:#04x}›")));
    }
    text.into()
}

/// One that text does not have.
pub fn is_control(char: char) -> bool {
    char.is_control() && !matches!(char, '\t' | '\r' | '\n')
}

pub fn odd_bytes(bytes: &[u8]) -> usize {
    bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum()
}

/// The bytes of `text`, which was edited from `original`. Where that had odd bytes, their marks stand for them again.
pub fn unmarked(text: &str, original: &[u8]) -> Vec<u8> {
    if str::from_utf8(original).is_ok() {
        return text.into();
    }
    let mut pieces = text.split("‹0x");
    let mut bytes = Vec::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        let mark = piece.split_once('›').and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)));
        match mark {
            Some((byte, rest)) => bytes.extend([byte].iter().chain(rest.as_bytes())),
            None => bytes.extend(["‹0x", piece].concat().bytes()),
        }
    }
    bytes
}

/// As [`unmarked`]. A browser's text box turns every line ending into `\n`, so each line gets its own back.
pub fn edited(text: &str, original: &[u8]) -> Vec<u8> {
    let shown = marked(original);
    if text.contains('\r') || !shown.contains('\r') {
        return unmarked(text, original);
    }
    let (old, new) = (lines(&shown), Vec::from_iter(text.split('\n')));
    let kept_at_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old.0 == **new).count();
    let mut restored = String::new();
    for (place, line) in new.iter().enumerate() {
        restored.push_str(line);
        let from_end = new.len() - place;
        let origin = if from_end <= kept_at_end { old.len() - from_end } else { place };
        // The last line has no ending, so a line that is added there takes the one before.
        restored.push_str(if from_end == 1 { "" } else { old[origin.min(old.len() - 2)].1 });
    }
    unmarked(&restored, original)
}

/// Each line, and what ends it.
fn lines(mut text: &str) -> Vec<(&str, &str)> {
    let mut lines = Vec::new();
    while let Some(end) = text.find(['\r', '\n']) {
        let width = if text[end..].starts_with("\r\n") { 2 } else { 1 };
        lines.push((&text[..end], &text[end..end + width]));
        text = &text[end + width..];
    }
    lines.push((text, ""));
    lines
}
