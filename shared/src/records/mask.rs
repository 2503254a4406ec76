//! Masks: a bridge rewrites the records of a Fetch reply, so that some values never reach the browser.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Codec, Header, MAX_INFLATED_BYTES, Raw, Status,
    framing::Side,
    read::{self, HEADER_BYTES},
    write::{write_record, write_under},
};
use crate::pattern::Pattern;

/// Stands in the place of what is masked.
pub const MASKED: &str = "[masked]";
/// Stands in the place of a key or a value that could not be decoded, and so not be masked.
pub const WITHHELD: &str = "[withheld]";
/// Each record that was rewritten has this header. It lists the parts that were: `key`, `value` and `headers`.
pub const MARK: &str = "kwire.masked";
/// This header says why a part is withheld.
pub const REASON: &str = "kwire.withheld";

/// What is kept from view in some topics.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Mask {
    /// Its place in the config file, from 1.
    pub number: usize,
    pub topics: Vec<Pattern>,
    /// Paths in the value, such as `card.number`. They lead through arrays.
    pub fields: Vec<String>,
    pub key_fields: Vec<String>,
    pub headers: Vec<String>,
    /// All of the key.
    pub key: bool,
}

/// What the headers of a record that was rewritten say.
#[derive(Clone, Copy)]
pub struct Marked<'a> {
    parts: &'a [u8],
    reason: Option<&'a [u8]>,
}

impl Mask {
    /// Whether it is for this topic.
    pub fn covers(&self, topic: &str) -> bool {
        self.topics.iter().any(|pattern| pattern.matches(topic))
    }

    /// Its paths in the key or the value.
    pub fn fields_of(&self, side: Side) -> &[String] {
        if side == Side::Key { &self.key_fields } else { &self.fields }
    }
}

impl<'a> Marked<'a> {
    /// `None` for a record that is as it was written.
    pub fn of(headers: &[(&'a [u8], Option<&'a [u8]>)]) -> Option<Self> {
        let last = |name: &str| headers.iter().rfind(|it| it.0 == name.as_bytes()).map(|it| it.1.unwrap_or_default());
        Some(Self { parts: last(MARK)?, reason: last(REASON) })
    }

    /// Whether that part was rewritten, and so is JSON or text, whatever the topic's format.
    pub fn has(self, side: Side) -> bool {
        self.parts.split(|&byte| byte == b' ').any(|part| part == side.name().as_bytes())
    }

    /// Why a part is withheld, if one is.
    pub fn reason(self) -> Option<String> {
        self.reason.map(|reason| String::from_utf8_lossy(reason).into())
    }
}

/// Whether these are the headers of a record that is not whole, and so must not be written anywhere.
pub fn is_marked(headers: &[Header]) -> bool {
    headers.iter().any(|header| header.key.0 == MARK)
}

/// The whole batches. A part of one at the end cannot be masked, and so has to be left out.
pub fn batches(records: &[u8]) -> impl Iterator<Item = &[u8]> {
    read::whole(records)
}

/// Takes the records of a batch as they are to be.
#[derive(Default)]
pub struct Rewriter {
    body: Vec<u8>,
    count: i32,
    /// Of the header. An old message set has none, and gets its first record's.
    base: Option<(i64, i64)>,
    last_offset: i64,
}

impl Rewriter {
    /// Adds the next record.
    pub fn push(&mut self, raw: &Raw) {
        let (offset, time) = *self.base.get_or_insert((raw.offset, raw.timestamp.unwrap_or(-1)));
        write_record(&mut self.body, raw, offset, time);
        (self.count, self.last_offset) = (self.count + 1, raw.offset);
    }

    /// For what had the magic 0 or 1, which has no room for the mark.
    fn new_header(&self) -> Vec<u8> {
        let (mut header, (offset, time)) = (vec![0xff; HEADER_BYTES], self.base.unwrap_or_default());
        header[..8].copy_from_slice(&offset.to_be_bytes());
        (header[16], header[21], header[22]) = (2, 0, 0);
        header[23..27].copy_from_slice(&(self.last_offset.wrapping_sub(offset) as i32).to_be_bytes());
        header[27..35].copy_from_slice(&time.to_be_bytes());
        header
    }
}

/// The batch with each record as `mask` pushes it, at the same offsets and in the same codec. Markers stay. Of a batch
/// that cannot be read, one withheld record is left.
pub fn rewrite(batch: &[u8], mut mask: impl FnMut(&Raw, &mut Rewriter)) -> Vec<u8> {
    let (is_current, is_damaged) = (read::is_current(batch), read::is_damaged(batch));
    if read::is_control(batch) && !is_damaged {
        return batch.into();
    }
    let int64 = |at: usize| batch[at..].first_chunk().map_or(0, |bytes| i64::from_be_bytes(*bytes));
    let fresh = || Rewriter { base: is_current.then(|| (int64(0), int64(27))), ..Rewriter::default() };
    let mut out = fresh();
    let mut see = |raw: &Raw| {
        // Decoding can make much of little.
        if out.body.len() <= MAX_INFLATED_BYTES {
            mask(raw, &mut out);
        }
    };
    let is_read = match is_current {
        _ if is_damaged => false,
        true => read::current(batch, &mut BTreeSet::new(), MAX_INFLATED_BYTES, &mut |raw, _| see(raw)).is_ok(),
        false => read::legacy(batch, &mut see).is_ok(),
    };
    if !is_read || out.body.len() > MAX_INFLATED_BYTES {
        let (first, last) = read::span(batch).unwrap_or((int64(0), int64(0)));
        let reason = format!("the batch of the offsets {first} to {last} is damaged or too large");
        let headers = vec![(MARK.as_bytes(), Some(&b"key value"[..])), (REASON.as_bytes(), Some(reason.as_bytes()))];
        let part = Some(WITHHELD.as_bytes());
        out = fresh();
        out.push(&Raw { offset: last, timestamp: None, key: part, value: part, headers, status: Status::Data });
    }
    let header = if is_current { batch[..HEADER_BYTES].into() } else { out.new_header() };
    let compressed = Codec::of(header[22].into()).ok().and_then(|codec| Some((codec, codec.compress(&out.body).ok()?)));
    let ((codec, body), mut rewritten) = (compressed.unwrap_or((Codec::None, out.body)), Vec::new());
    write_under(&mut rewritten, &header, out.count, codec, &body);
    rewritten
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;
    use crate::records::{Chunk, NewRecord, read, write_batch};

    /// The offset and the value of each record, once each value is masked.
    fn masked(batch: &[u8]) -> Vec<(i64, String)> {
        let rewritten = rewrite(batch, |raw, out| out.push(&Raw { value: Some(MASKED.as_bytes()), ..raw.clone() }));
        let (chunk, mut found) = (Chunk { partition: 0, offsets: 0..i64::MAX, aborted: Vec::new() }, Vec::new());
        let problems = read(&rewritten, &chunk, |raw| {
            found.push((raw.offset, String::from_utf8_lossy(raw.value.unwrap()).into()));
            ControlFlow::Continue(())
        });
        assert!(problems.is_empty() && !String::from_utf8_lossy(&rewritten).contains("hush"));
        found
    }

    #[test]
    fn a_message_of_magic_1_is_masked_at_its_offset() {
        let message = [&[1, 0][..], &7i64.to_be_bytes(), &(-1i32).to_be_bytes(), &4i32.to_be_bytes(), b"hush"].concat();
        let checked = [&crc32fast::hash(&message).to_be_bytes()[..], &message].concat();
        let set = [&41i64.to_be_bytes()[..], &crate::wire::frame::prefixed(&checked)].concat();
        assert_eq!(masked(&set), [(41, MASKED.into())]);
    }

    #[test]
    fn a_damaged_batch_is_withheld_even_if_it_now_looks_like_a_marker() {
        let record = NewRecord { value: Some(b"hush"[..].into()), ..NewRecord::default() };
        let mut batch = write_batch(&[record.clone(), record], Codec::None).unwrap();
        assert_eq!(masked(&batch), [(0, MASKED.into()), (1, MASKED.into())]);
        batch[22] |= 0x20;
        assert_eq!(masked(&batch), [(1, WITHHELD.into())]);
    }
}
