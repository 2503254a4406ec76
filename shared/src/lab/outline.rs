//! A frame's tree as rows that fold.

use std::{collections::HashSet, ops::Range};

use super::nested;
use crate::wire::{Encoding, Item, Label, NodeId, Tree};

/// How many rows a new outline unfolds by itself.
const UNFOLDED_ROWS: usize = 400;

/// A tree as rows, with some of its nodes unfolded.
#[derive(Clone, Debug)]
pub struct Outline {
    tree: Tree,
    unfolded: HashSet<NodeId>,
    rows: Vec<Row>,
}

/// One line of an outline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub id: NodeId,
    pub depth: u32,
}

/// What a byte is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A length, a count or a size.
    Prefix,
    Value,
    /// The count, a tag or a size in a tag buffer, or a tagged value that the schema lacks.
    Tag,
    /// After a fault.
    Unread,
}

impl Role {
    /// The roles of an item's prefix and of its contents.
    pub fn of(item: &Item, parent: &Item) -> (Self, Self) {
        match item.encoding {
            Encoding::Tags => (Self::Tag, Self::Tag),
            _ if matches!(parent.label, Label::Tag(_)) && item.field().is_none() => (Self::Tag, Self::Tag),
            _ => (Self::Prefix, Self::Value),
        }
    }
}

impl Outline {
    /// Takes the tree over, since unfolding can add to it.
    pub fn new(tree: Tree) -> Self {
        let mut outline = Self { tree, unfolded: HashSet::new(), rows: Vec::new() };
        let (mut pending, mut rows) = (vec![Tree::ROOT], 0);
        while let Some(id) = pending.pop().filter(|_| rows < UNFOLDED_ROWS) {
            let item = outline.tree.item(id);
            if item.encoding == Encoding::Bytes && item.contents().len() > 64 << 10 {
                continue;
            }
            outline.unfold(id);
            let children: Vec<_> = outline.tree.children(id).take(UNFOLDED_ROWS).collect();
            rows += children.len();
            pending.extend(children.into_iter().rev());
        }
        if let Some(fault) = &outline.tree.fault {
            outline.descend(fault.offset.min(outline.tree.item(Tree::ROOT).span().end.saturating_sub(1)));
        }
        outline.lay_out();
        outline
    }

    /// An outline of edited bytes, unfolded as this one is.
    pub fn following(&self, tree: Tree) -> Self {
        let mut next = Self::new(tree);
        let mut pairs = vec![(Tree::ROOT, Tree::ROOT)];
        while let Some((old, new)) = pairs.pop() {
            next.unfold(new);
            let children = self.tree.children(old).zip(next.tree.children(new));
            pairs.extend(children.filter(|(old, _)| self.is_unfolded(*old)));
        }
        next.lay_out();
        next
    }

    /// With all that has been opened so far.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Those that are not folded away.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// `None` if it is folded away.
    pub fn row_of(&self, id: NodeId) -> Option<usize> {
        // Rows are in the order of their bytes.
        let first = self.rows.partition_point(|row| self.tree.item(row.id).start < self.tree.item(id).start);
        self.rows[first..].iter().position(|row| row.id == id).map(|place| first + place)
    }

    /// Whether its children have rows.
    pub fn is_unfolded(&self, id: NodeId) -> bool {
        self.unfolded.contains(&id)
    }

    /// The role of each byte in a range, and whether an item begins there.
    pub fn roles(&self, range: Range<usize>) -> Vec<(Role, bool)> {
        let mut roles = vec![(Role::Unread, false); range.len()];
        let mut pending = vec![Tree::ROOT];
        while let Some(parent) = pending.pop() {
            let children = self.tree.children(parent).skip_while(|&id| self.tree.item(id).span().end <= range.start);
            for id in children.take_while(|&id| self.tree.item(id).span().start < range.end) {
                let item = self.tree.item(id);
                let (prefix, contents) = Role::of(item, self.tree.item(parent));
                for at in item.span().start.max(range.start)..item.span().end.min(range.end) {
                    roles[at - range.start] =
                        (if at < item.contents().start { prefix } else { contents }, at == item.span().start);
                }
                pending.push(id);
            }
        }
        roles
    }

    /// Folds or unfolds a node.
    pub fn toggle(&mut self, id: NodeId) {
        if !self.unfolded.remove(&id) {
            self.unfold(id);
        }
        self.lay_out();
    }

    /// Unfolds down to the innermost node that covers a byte.
    pub fn reveal(&mut self, offset: usize) -> Option<NodeId> {
        let before = self.unfolded.len();
        let found = self.descend(offset);
        if self.unfolded.len() != before {
            self.lay_out();
        }
        found
    }

    fn descend(&mut self, offset: usize) -> Option<NodeId> {
        let mut found = self.tree.at(offset)?;
        while self.tree.item(found).contents().contains(&offset) && self.tree.children(found).next().is_none() {
            nested::open(&mut self.tree, found);
            if self.tree.children(found).next().is_none() {
                break;
            }
            found = self.tree.at(offset)?;
        }
        self.unfolded.extend(self.tree.ancestry(found).skip(1));
        Some(found)
    }

    fn unfold(&mut self, id: NodeId) {
        nested::open(&mut self.tree, id);
        if self.tree.children(id).next().is_some() {
            self.unfolded.insert(id);
        }
    }

    fn lay_out(&mut self) {
        fn add(outline: &Outline, parent: NodeId, depth: u32, rows: &mut Vec<Row>) {
            for id in outline.tree.children(parent) {
                rows.push(Row { id, depth });
                if outline.is_unfolded(id) {
                    add(outline, id, depth + 1, rows);
                }
            }
        }
        let mut rows = Vec::new();
        add(self, Tree::ROOT, 0, &mut rows);
        self.rows = rows;
    }
}
