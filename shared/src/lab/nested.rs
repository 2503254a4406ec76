//! Bytes inside bytes: record batches, and consumers' subscriptions and assignments.

use crate::{
    records::{self, Codec},
    schema::{ASSIGNMENT, Field, SUBSCRIPTION},
    wire::{self, Encoding, Label, NodeId, Scanner, Tree},
};

enum Inner {
    Batches,
    Records(i64),
    Consumer(&'static [Field]),
}

/// Whether a node has children, or bytes that can be read as more.
pub fn can_open(tree: &Tree, id: NodeId) -> bool {
    tree.children(id).next().is_some() || inner(tree, id).is_some()
}

/// Gives a leaf the children that its bytes hold, if it has any. It is done on demand: most are never looked at.
pub fn open(tree: &mut Tree, id: NodeId) {
    match inner(tree, id).filter(|_| tree.children(id).next().is_none()) {
        Some(Inner::Batches) => tree.graft(id, records::batches),
        Some(Inner::Records(count)) => tree.graft(id, |scanner| records::records(scanner, count)),
        Some(Inner::Consumer(fields)) => tree.graft(id, |scanner| wire::versioned(scanner, fields)),
        None => {}
    }
}

/// Reads all that is nested in a frame's bytes.
pub fn open_all(tree: &mut Tree) {
    let mut done = 0;
    loop {
        let added: Vec<_> = tree.ids().skip(done).collect();
        if added.is_empty() {
            return;
        }
        done += added.len();
        added.into_iter().for_each(|id| open(tree, id));
    }
}

/// The codec, if the node holds compressed records.
pub fn codec(tree: &Tree, id: NodeId) -> Option<Result<Codec, String>> {
    let is_compressed = matches!(tree.item(id).label, Label::Part("compressedRecords" | "compressedMessages"));
    Some(Codec::of(sibling(tree, id, "attributes").filter(|_| is_compressed)?))
}

/// A tree of the decompressed bytes, if the node holds compressed records.
pub fn inflate(tree: &Tree, id: NodeId) -> Option<Result<Tree, String>> {
    let inflated = codec(tree, id)?.and_then(|codec| codec.inflate(tree.contents(id)));
    Some(inflated.map(|bytes| match sibling(tree, id, "recordCount") {
        Some(count) => Tree::of(bytes.into(), Label::Part("decompressed"), |scanner| records::records(scanner, count)),
        None => Tree::of(bytes.into(), Label::Part("decompressed"), records::batches),
    }))
}

/// The node of the record at an offset in a Fetch reply. If its batch is compressed, that is the compressed node, and
/// the tree of the decompressed bytes comes with the record's node in it.
pub fn locate(tree: &mut Tree, offset: i64) -> Option<(NodeId, Option<(Tree, NodeId)>)> {
    let records = tree.ids().find(|&id| tree.item(id).encoding == Encoding::Records)?;
    open(tree, records);
    let number = |tree: &Tree, id, name| tree.child(id, name).map(|child| tree.item(child).number);
    // A batch begins with its first offset, and a message set's wrapper with its last.
    let last = |id| {
        number(tree, id, "offset")
            .or_else(|| number(tree, id, "baseOffset")?.checked_add(number(tree, id, "lastOffsetDelta")?))
    };
    let batch = tree.children(records).find(|&id| last(id) >= Some(offset))?;
    let (contents, base, last) = (tree.children(batch).last()?, number(tree, batch, "baseOffset"), last(batch)?);
    let within = |tree: &Tree, parent| {
        let (name, wanted) = match base {
            Some(base) => ("offsetDelta", offset.checked_sub(base)?),
            None => (
                "offset",
                number(tree, tree.children(parent).last()?, "offset")?.checked_sub(last.checked_sub(offset)?)?,
            ),
        };
        tree.children(parent).find(|&id| number(tree, id, name) == Some(wanted))
    };
    open(tree, contents);
    Some(match inflate(tree, contents) {
        Some(inner) => (
            contents,
            inner.ok().and_then(|inner| Some((within(&inner, Tree::ROOT)?, inner))).map(|(id, inner)| (inner, id)),
        ),
        None => (within(tree, contents).unwrap_or(batch), None),
    })
}

/// What the CRC should be, if the node is a batch's.
pub fn due_crc(tree: &Tree, id: NodeId) -> Option<u32> {
    let batch = tree.parent(id).filter(|_| matches!(tree.item(id).label, Label::Part("crc")))?;
    records::checksum(tree.contents(batch)).map(|(crc, _)| crc)
}

/// What is wrong with each batch whose checksum does not match, whether or not it has been opened.
pub fn bad_checksums(tree: &Tree) -> Vec<String> {
    let holds_batches = |&id: &NodeId| matches!(inner(tree, id), Some(Inner::Batches));
    let mut problems = Vec::new();
    for id in tree.ids().filter(holds_batches) {
        let damaged = records::damaged(tree.contents(id));
        problems.extend(damaged.map(|place| format!("batch {place} of {}", tree.path(id))));
    }
    problems
}

/// As [`Tree::with_value`], and the CRC of the batch around the value follows too.
pub fn with_value(tree: &Tree, id: NodeId, text: Option<&str>) -> Result<Vec<u8>, String> {
    let mut bytes = tree.with_value(id, text)?;
    let batch = tree.ancestry(id).find(|&id| matches!(tree.item(id).label, Label::Numbered("batch" | "message", _)));
    if let Some(batch) = batch.filter(|_| due_crc(tree, id).is_none()) {
        // Only prefixes before the batch can have moved it, and all that follows it is as it was.
        let end = bytes.len() - (tree.bytes.len() - tree.item(batch).span().end);
        let starts = tree.item(batch).span().start.saturating_sub(4)..tree.item(batch).span().start + 5;
        let fits = |&start: &usize| {
            wire::frame::int32(&bytes, start + 8).is_some_and(|it| (start + 12) as i64 + i64::from(it) == end as i64)
        };
        if let Some((start, (crc, at))) =
            starts.filter(fits).find_map(|start| Some((start, records::checksum(bytes.get(start..end)?)?)))
        {
            bytes[start + at..][..4].copy_from_slice(&crc.to_be_bytes());
        }
    }
    Ok(bytes)
}

fn sibling(tree: &Tree, id: NodeId, name: &str) -> Option<i64> {
    // The fields of a batch are few, but an array's items are not.
    let found = tree.children(tree.parent(id)?).take(16).find(|&other| tree.item(other).name() == name)?;
    Some(tree.item(found).number)
}

fn inner(tree: &Tree, id: NodeId) -> Option<Inner> {
    let item = tree.item(id);
    match (item.encoding, item.label) {
        _ if item.contents().is_empty() => None,
        // FetchSnapshot's may begin in the middle of a batch.
        (Encoding::Records, _) if item.name() != "unalignedRecords" => Some(Inner::Batches),
        (Encoding::Bytes, Label::Part("records")) => sibling(tree, id, "recordCount").map(Inner::Records),
        (Encoding::Bytes, Label::Field(field)) => {
            let fields = match field.name {
                "metadata" | "memberMetadata" => SUBSCRIPTION,
                "assignment" | "memberAssignment" => ASSIGNMENT,
                _ => return None,
            };
            let structs = tree.ancestry(id).filter(|&outer| tree.item(outer).encoding == Encoding::Struct);
            let protocol =
                structs.filter_map(|outer| tree.child(outer, "protocolType")).find(|&it| !tree.item(it).is_null());
            // Older versions do not name the protocol, and then only a clean reading speaks for it.
            let is_consumer = match protocol {
                Some(protocol) => tree.contents(protocol) == b"consumer",
                None => wire::versioned(&mut Scanner::new(&tree.bytes, item.contents(), &mut ()), fields).is_ok(),
            };
            is_consumer.then_some(Inner::Consumer(fields))
        }
        _ => None,
    }
}
