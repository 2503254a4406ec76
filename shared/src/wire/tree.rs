//! A frame's values as a tree.

use std::iter::successors;

use bytes::Bytes;

use super::{Encoding, Fault, Item, Kind, Label, Scan, Scanner, Visitor, walk};

/// Reads a frame as far as it makes sense.
pub fn dissect(frame: Bytes, kind: Kind) -> Tree {
    let mut builder = Builder { nodes: Vec::new(), open: Vec::new() };
    let fault = walk(&frame, kind, &mut builder).err().map(|fault| *fault);
    Tree { bytes: frame, nodes: builder.nodes, fault }
}

/// Bytes, with every item in them and its span. It always has a root.
#[derive(Clone, Debug)]
pub struct Tree {
    pub bytes: Bytes,
    /// The first fault. The tree holds everything before it.
    pub fault: Option<Fault>,
    nodes: Vec<Node>,
}

/// A node of a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

/// Links are indexes, with 0 for none: the root is nobody's child or sibling.
#[derive(Clone, Debug)]
struct Node {
    item: Item,
    parent: u32,
    first_child: u32,
    next: u32,
}

impl Tree {
    /// The whole frame.
    pub const ROOT: NodeId = NodeId(0);

    /// A tree of bytes that are not a frame, such as decompressed records.
    pub fn of(bytes: Bytes, label: Label, read: impl FnOnce(&mut Scanner<Builder>) -> Scan) -> Self {
        let mut builder = Builder { nodes: Vec::new(), open: Vec::new() };
        let read = Scanner::new(&bytes, 0..bytes.len(), &mut builder).section(label, read);
        Self { bytes, nodes: builder.nodes, fault: read.err().map(|fault| *fault) }
    }

    /// Gives children to a leaf whose bytes have a structure of their own.
    pub fn graft(&mut self, leaf: NodeId, read: impl FnOnce(&mut Scanner<Builder>) -> Scan) {
        let contents = self.item(leaf).contents();
        let mut builder = Builder { nodes: std::mem::take(&mut self.nodes), open: vec![(leaf.0, 0)] };
        let read = read(&mut Scanner::new(&self.bytes, contents, &mut builder));
        self.nodes = builder.nodes;
        if let (Err(fault), None) = (read, &self.fault) {
            let path = format!("{}.{}", self.path(leaf), fault.path).trim_end_matches('.').to_owned();
            self.fault = Some(Fault { path, ..*fault });
        }
    }

    /// The value at a node.
    pub fn item(&self, id: NodeId) -> &Item {
        &self.nodes[id.0 as usize].item
    }

    /// A node's bytes after any length.
    pub fn contents(&self, id: NodeId) -> &[u8] {
        &self.bytes[self.item(id).contents()]
    }

    /// A node's value, as text.
    pub fn text(&self, id: NodeId) -> String {
        self.item(id).text(&self.bytes)
    }

    /// Every node.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// `None` for the root.
    pub fn parent(&self, id: NodeId) -> Option<NodeId> {
        (id != Self::ROOT).then(|| NodeId(self.nodes[id.0 as usize].parent))
    }

    /// From the node itself up to the root.
    pub fn ancestry(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        successors(Some(id), |&id| self.parent(id))
    }

    /// In order.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let link = |index: u32| (index != 0).then_some(NodeId(index));
        successors(link(self.nodes[id.0 as usize].first_child), move |id| link(self.nodes[id.0 as usize].next))
    }

    /// The child with this name, looking into the tag buffer too.
    pub fn child(&self, id: NodeId, name: &str) -> Option<NodeId> {
        self.children(id).find_map(|child| match self.item(child) {
            item if item.name() == name => Some(child),
            item if item.encoding == Encoding::Tags => self.children(child).find_map(|tag| self.child(tag, name)),
            _ => None,
        })
    }

    /// `body.topics[2].name`
    pub fn path(&self, id: NodeId) -> String {
        self.ancestry(id).fold(String::new(), |path, id| self.item(id).label.join(&path))
    }

    /// By a path such as `body.topics[0].name`.
    pub fn find(&self, path: &str) -> Option<NodeId> {
        let holds = |own: &str| path.strip_prefix(own).is_some_and(|rest| rest.starts_with(['.', '[']));
        let mut candidates = vec![Self::ROOT];
        while let Some(id) = candidates.pop() {
            let (own, item) = (self.path(id), self.item(id));
            if own == path {
                return Some(id);
            }
            // The root, tag buffers and tags are left out of the paths of what they hold.
            if id == Self::ROOT || item.encoding == Encoding::Tags || matches!(item.label, Label::Tag(_)) || holds(&own)
            {
                candidates.extend(self.children(id));
            }
        }
        None
    }

    /// The innermost node that covers a byte.
    pub fn at(&self, offset: usize) -> Option<NodeId> {
        let covers = |id: &NodeId| self.item(*id).span().contains(&offset);
        successors(Some(Self::ROOT).filter(covers), |&id| self.children(id).find(covers)).last()
    }
}

pub struct Builder {
    nodes: Vec<Node>,
    /// Each unfinished node, with its last child so far.
    open: Vec<(u32, u32)>,
}

impl Visitor for Builder {
    fn leaf(&mut self, item: Item) {
        let id = self.nodes.len() as u32;
        let mut parent = 0;
        if let Some((open, last_child)) = self.open.last_mut() {
            parent = *open;
            match std::mem::replace(last_child, id) {
                0 => self.nodes[parent as usize].first_child = id,
                sibling => self.nodes[sibling as usize].next = id,
            }
        }
        self.nodes.push(Node { item, parent, first_child: 0, next: 0 });
    }

    fn enter(&mut self, item: Item) {
        self.leaf(item);
        self.open.push((self.nodes.len() as u32 - 1, 0));
    }

    fn leave(&mut self, end: usize) {
        if let Some((id, _)) = self.open.pop() {
            self.nodes[id as usize].item.end = end as u32;
        }
    }
}
