//! A frame's fields by name, whatever its version and however deep they are.

use bytes::Bytes;

use crate::{
    records::{self, Codec},
    schema::{Entity, ErrorCode},
    wire::{self, Encoding, Item, Kind, Scanner, Visitor},
};

/// The fields of a broken frame are those before its fault.
#[derive(Default)]
pub struct Fields {
    frame: Bytes,
    items: Items,
}

#[derive(Default)]
struct Items(Vec<Item>);

impl Visitor for Items {
    fn leaf(&mut self, item: Item) {
        self.0.push(item);
    }

    fn enter(&mut self, item: Item) {
        // Sections and the elements of arrays say nothing themselves.
        if item.prefix != wire::Prefix::None {
            self.0.push(item);
        }
    }
}

/// What a batch's header says. A message of the old formats is a batch whose count is not known.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub bytes: usize,
    pub records: Option<i64>,
    pub crc: i64,
    pub attributes: i64,
}

impl Batch {
    pub fn codec(self) -> Option<Codec> {
        Codec::of(self.attributes).ok()
    }

    /// Whether it holds a transaction's marker.
    pub fn is_control(self) -> bool {
        self.attributes & 0x20 != 0
    }
}

struct Batches(Vec<Batch>);

impl Visitor for Batches {
    fn leaf(&mut self, item: Item) {
        match (item.name(), self.0.last_mut()) {
            ("batchLength" | "messageSize", _) => {
                self.0.push(Batch { bytes: item.number as usize + 12, ..Batch::default() })
            }
            ("crc", Some(batch)) => batch.crc = item.number,
            ("attributes", Some(batch)) => batch.attributes = item.number,
            ("recordCount", Some(batch)) => batch.records = Some(item.number.max(0)),
            _ => {}
        }
    }
}

impl Fields {
    pub fn of(frame: Option<(Bytes, Kind)>) -> Self {
        let mut fields = Self::default();
        fields.read(frame);
        fields
    }

    /// Keeps its memory from one frame to the next.
    pub fn read(&mut self, frame: Option<(Bytes, Kind)>) {
        self.items.0.clear();
        if let Some((frame, kind)) = frame {
            let _ = wire::walk(&frame, kind, &mut self.items);
            self.frame = frame;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items.0.is_empty()
    }

    /// In the frame's order. An array comes before its elements, and has their name.
    pub fn items(&self) -> &[Item] {
        &self.items.0
    }

    fn named(&self, name: &'static str) -> impl Iterator<Item = &Item> {
        self.items().iter().filter(move |item| item.name() == name && !item.is_null())
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &Item> {
        self.named(name).filter(|item| item.encoding != Encoding::Array)
    }

    /// Whether it is there, and not null.
    pub fn has(&self, name: &'static str) -> bool {
        self.named(name).next().is_some()
    }

    pub fn numbers(&self, name: &'static str) -> impl Iterator<Item = i64> {
        self.values(name).map(|item| item.number)
    }

    pub fn number(&self, name: &'static str) -> Option<i64> {
        self.numbers(name).next()
    }

    /// How many elements the arrays of this name have in all.
    pub fn count(&self, name: &'static str) -> i64 {
        self.named(name).filter(|item| item.encoding == Encoding::Array).map(|item| item.number).sum()
    }

    pub fn bytes(&self, item: &Item) -> &[u8] {
        &self.frame[item.contents()]
    }

    pub fn string(&self, item: &Item) -> &str {
        str::from_utf8(self.bytes(item)).unwrap_or("\u{fffd}")
    }

    /// Empty if it is null or not there.
    pub fn text(&self, name: &'static str) -> &str {
        self.values(name).next().map_or("", |item| self.string(item))
    }

    /// The topics, groups or transactions that it names.
    pub fn names(&self, entity: Entity) -> impl Iterator<Item = &str> {
        let is_name = move |item: &&Item| {
            item.encoding == Encoding::String && item.field().and_then(|it| it.entity) == Some(entity)
        };
        self.items().iter().filter(is_name).map(|item| self.string(item)).filter(|name| !name.is_empty())
    }

    /// Of the whole reply and of its parts.
    pub fn errors(&self) -> impl Iterator<Item = ErrorCode> {
        let is_error =
            |item: &&Item| item.encoding == Encoding::Int16 && item.number != 0 && item.name().ends_with("rrorCode");
        self.items().iter().filter(is_error).map(|item| ErrorCode(item.number as i16))
    }

    pub fn batches(&self) -> Vec<Batch> {
        let mut batches = Batches(Vec::new());
        for item in self.items().iter().filter(|item| item.encoding == Encoding::Records) {
            let _ = records::batches(&mut Scanner::new(&self.frame, item.contents(), &mut batches));
        }
        batches.0
    }
}
