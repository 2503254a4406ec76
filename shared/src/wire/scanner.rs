//! Reading Kafka's primitive types, one after another.

use std::ops::Range;

use super::{Encoding, Fault, Item, Label, Prefix, Problem, varint};

/// What reading a frame comes to.
pub type Scan<T = ()> = Result<T, Box<Fault>>;

/// Is told of each item, in wire order. `()` is the visitor that only checks.
pub trait Visitor {
    fn leaf(&mut self, _item: Item) {}
    /// The item's `end` is not known yet.
    fn enter(&mut self, _item: Item) {}
    /// Called after a fault too, so that every `enter` has its `leave`.
    fn leave(&mut self, _end: usize) {}
}

impl Visitor for () {}

/// A bounded reader that reports what it reads. Offsets count from the start of the buffer.
pub struct Scanner<'a, V> {
    /// Cut off where the current part ends, so that no read can overrun.
    bytes: &'a [u8],
    at: usize,
    visitor: &'a mut V,
}

impl<'a, V: Visitor> Scanner<'a, V> {
    pub fn new(bytes: &'a [u8], range: Range<usize>, visitor: &'a mut V) -> Self {
        let bytes = &bytes[..range.end.min(bytes.len())];
        Self { bytes, at: range.start.min(bytes.len()), visitor }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Reads an integer, a boolean or the bits of a float.
    #[inline]
    pub fn number(&mut self, label: Label, encoding: Encoding) -> Scan<i64> {
        let start = self.at;
        let number = self.read_number(encoding).map_err(|fault| fault.within(label))?;
        self.visitor.leaf(self.item(label, encoding, Prefix::None, start, start, number));
        Ok(number)
    }

    /// Reads a length and that many bytes. `None` is null.
    #[inline]
    pub fn sized(
        &mut self,
        label: Label,
        encoding: Encoding,
        prefix: Prefix,
        nullable: bool,
    ) -> Scan<Option<&'a [u8]>> {
        let start = self.at;
        let length = self.read_prefix(prefix, nullable).map_err(|fault| fault.within(label))?;
        let body = self.at;
        let contents = self.take(length.max(0) as u64, encoding.described()).map_err(|fault| fault.within(label))?;
        self.visitor.leaf(self.item(label, encoding, prefix, start, body, length));
        Ok((length >= 0).then_some(contents))
    }

    /// Reads bytes whose length is known from elsewhere.
    pub fn raw(&mut self, label: Label, encoding: Encoding, length: usize) -> Scan<&'a [u8]> {
        let start = self.at;
        let contents = self.take(length as u64, encoding.described()).map_err(|fault| fault.within(label))?;
        self.visitor.leaf(self.item(label, encoding, Prefix::None, start, start, length as i64));
        Ok(contents)
    }

    /// Reads a prefix and, unless it says null, lets `contents` read what it announces.
    #[inline]
    pub fn group(
        &mut self,
        label: Label,
        encoding: Encoding,
        prefix: Prefix,
        nullable: bool,
        contents: impl FnOnce(&mut Self, i64) -> Scan,
    ) -> Scan {
        let start = self.at;
        let number = self.read_prefix(prefix, nullable).map_err(|fault| fault.within(label))?;
        self.visitor.enter(self.item(label, encoding, prefix, start, self.at, number));
        let read = if number < 0 { Ok(()) } else { contents(self, number) };
        self.visitor.leave(self.at);
        read.map_err(|fault| fault.within(label))
    }

    pub fn section(&mut self, label: Label, contents: impl FnOnce(&mut Self) -> Scan) -> Scan {
        self.group(label, Encoding::Struct, Prefix::None, false, |scanner, _| contents(scanner))
    }

    /// Reads a size, and holds `contents` to exactly that many bytes. If fewer are left it still reads them, so that
    /// the fault names the field that was cut.
    pub fn bounded(&mut self, label: Label, prefix: Prefix, contents: impl FnOnce(&mut Self) -> Scan) -> Scan {
        let start = self.at;
        let claimed = self.read_prefix(prefix, false).map_err(|fault| fault.within(label))?;
        self.visitor.leaf(self.item(label, Encoding::Size, prefix, start, self.at, claimed));
        let (whole, actual) = (self.bytes, self.rest().len());
        self.bytes = &whole[..self.at + claimed.min(actual as i64) as usize];
        let read = contents(self).and_then(|()| self.finish());
        self.bytes = whole;
        read?;
        if claimed > actual as i64 {
            return Err(Fault::at(start, Problem::Size { claimed, actual }).within(label));
        }
        Ok(())
    }

    pub fn finish(&self) -> Scan {
        match self.rest().len() {
            0 => Ok(()),
            more => Err(Fault::at(self.at, Problem::Trailing(more))),
        }
    }

    #[inline]
    fn item(&self, label: Label, encoding: Encoding, prefix: Prefix, start: usize, body: usize, number: i64) -> Item {
        Item { label, encoding, prefix, start: start as u32, body: body as u32, end: self.at as u32, number }
    }

    #[inline]
    fn take(&mut self, needed: u64, expected: &'static str) -> Scan<&'a [u8]> {
        let rest = self.rest();
        if needed > rest.len() as u64 {
            return Err(Fault::at(self.at, Problem::Short { expected, needed, left: rest.len() }));
        }
        self.at += needed as usize;
        Ok(&rest[..needed as usize])
    }

    #[inline]
    fn read_varint(&mut self, bits: u32) -> Scan<u64> {
        let (value, width) = varint::read(self.rest(), bits).map_err(|problem| Fault::at(self.at, problem))?;
        self.at += width;
        Ok(value)
    }

    #[inline]
    fn read_number(&mut self, encoding: Encoding) -> Scan<i64> {
        match encoding.fixed() {
            Some((width, min, _)) => {
                let bytes = self.take(width as u64, encoding.described())?;
                let sign = if min < 0 && bytes[0] >= 0x80 { -1 } else { 0 };
                Ok(bytes.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte)))
            }
            None if encoding == Encoding::Varint => self.read_varint(64).map(varint::unzigzag),
            None => Ok(self.read_varint(32)? as i64),
        }
    }

    #[inline]
    fn read_prefix(&mut self, prefix: Prefix, nullable: bool) -> Scan<i64> {
        let start = self.at;
        let number = match prefix {
            Prefix::None => 0,
            Prefix::Int16 => self.read_number(Encoding::Int16)?,
            Prefix::Int32 => self.read_number(Encoding::Int32)?,
            Prefix::Compact => self.read_varint(32)? as i64 - 1,
            Prefix::UnsignedVarint => self.read_varint(32)? as i64,
            Prefix::Varint => varint::unzigzag(self.read_varint(32)?),
            Prefix::Presence => match self.read_number(Encoding::Int8)? {
                lead @ (1 | -1) => lead,
                lead => return Err(Fault::at(start, Problem::Presence(lead))),
            },
        };
        match number {
            -1 if !nullable => Err(Fault::at(start, Problem::Null)),
            ..-1 => Err(Fault::at(start, Problem::NegativeLength(number))),
            _ => Ok(number),
        }
    }
}
