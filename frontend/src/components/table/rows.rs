//! A table's rows, and which of them are shown in which order.

use std::{cmp::Ordering, collections::BTreeSet, sync::Arc};

use crate::{components::cell::Cell, platform::browser::Pace};

#[derive(PartialEq)]
pub struct Row {
    /// Stays the same across refreshes, so that the row keeps its elements and their focus.
    pub(super) key: String,
    pub(super) cells: Vec<Cell>,
}

impl Row {
    pub fn new(key: impl ToString, cells: Vec<Cell>) -> Arc<Self> {
        Arc::new(Self { key: key.to_string(), cells })
    }

    fn matches(&self, words: &[String]) -> bool {
        words.iter().all(|word| self.cells.iter().any(|cell| cell.has_word(word)))
    }
}

/// A row is made when it is asked for, so a refresh costs as much as there is in view.
#[derive(Clone)]
pub struct Rows {
    count: usize,
    row: Arc<dyn Fn(usize) -> Arc<Row> + Send + Sync>,
}

impl Rows {
    /// `row` is given a place below `count`. It may be called later, and outside of any effect.
    pub fn counted(count: usize, row: impl Fn(usize) -> Arc<Row> + Send + Sync + 'static) -> Self {
        Self { count, row: Arc::new(row) }
    }

    /// One for each item.
    pub fn of<T: Send + Sync + 'static>(
        items: impl IntoIterator<Item = T>,
        row: impl Fn(&T) -> Arc<Row> + Send + Sync + 'static,
    ) -> Self {
        let items = Vec::from_iter(items);
        Self::counted(items.len(), move |place| row(&items[place]))
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    pub(super) fn at(&self, place: usize) -> Arc<Row> {
        (self.row)(place)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Arc<Row>> {
        (0..self.count).map(|place| self.at(place))
    }

    /// Those that have every word, in order. It has to make every row, and lets the page answer input meanwhile.
    pub(super) async fn arranged(self, words: Vec<String>, order: Option<Order>) -> Self {
        if words.is_empty() && order.is_none() {
            return self;
        }
        let (mut pace, mut places, mut sorted) = (Pace::new(), Vec::new(), BTreeSet::new());
        for (place, row) in self.all().enumerate() {
            match order {
                _ if !row.matches(&words) => {}
                Some(Order { column, is_descending }) => {
                    _ = sorted.insert(Ranked { cell: row.cells[column].rank(), is_descending, place });
                }
                None => places.push(place),
            }
            pace.step().await;
        }
        for ranked in sorted {
            places.push(ranked.place);
            pace.step().await;
        }
        Self::of(places, move |&place| self.at(place))
    }
}

/// For a table that is never long.
impl FromIterator<Arc<Row>> for Rows {
    fn from_iter<I: IntoIterator<Item = Arc<Row>>>(rows: I) -> Self {
        Self::of(rows, Arc::clone)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Order {
    pub column: usize,
    pub is_descending: bool,
}

/// Rows that are equal keep their order in either direction.
#[derive(PartialEq, Eq)]
struct Ranked {
    cell: (Option<i64>, String),
    is_descending: bool,
    place: usize,
}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        let ascending = self.cell.cmp(&other.cell);
        (if self.is_descending { ascending.reverse() } else { ascending }).then(self.place.cmp(&other.place))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
