//! Many changes to one frame, made in one pass.

use std::ops::Range;

use super::{Item, edit::write_prefix};

/// They must not overlap, nor lie within a tagged field, whose size would then be wrong.
#[derive(Default)]
pub struct Splices(Vec<(Range<usize>, Vec<u8>)>);

impl Splices {
    /// Puts other bytes in the place of these, and forgets the latest changes if those lay among them.
    pub fn replace(&mut self, range: Range<usize>, bytes: Vec<u8>) {
        while self.0.pop_if(|(inner, _)| range.contains(&inner.start)).is_some() {}
        self.0.push((range, bytes));
    }

    /// Of a string, or of bytes.
    pub fn set_contents(&mut self, item: &Item, contents: &[u8]) {
        self.replace(item.span(), [&prefix(item, contents.len()), contents].concat());
    }

    /// Of an array.
    pub fn set_count(&mut self, array: &Item, count: usize) {
        self.0.push((array.start as usize..array.body as usize, prefix(array, count)));
    }

    /// The bytes, with all changes made.
    pub fn apply(mut self, bytes: &[u8]) -> Vec<u8> {
        self.0.sort_by_key(|(range, _)| range.start);
        let (mut out, mut end) = (Vec::new(), 0);
        for (range, other) in self.0 {
            out.extend(&bytes[end..range.start]);
            out.extend(other);
            end = range.end;
        }
        out.extend(&bytes[end..]);
        out
    }

    /// As [`Self::apply`], with the frame's size corrected. `None` if nothing is changed.
    pub fn apply_to_frame(self, frame: &[u8]) -> Option<Vec<u8>> {
        let mut out = Some(self).filter(|it| !it.0.is_empty())?.apply(frame);
        let size = out.len() as u32 - 4;
        out[..4].copy_from_slice(&size.to_be_bytes());
        Some(out)
    }
}

fn prefix(item: &Item, number: usize) -> Vec<u8> {
    let mut out = Vec::new();
    // Only a string of over 32 kB would not fit, and none is made that long.
    let _ = write_prefix(&mut out, item.prefix, number as i64, 1);
    out
}
