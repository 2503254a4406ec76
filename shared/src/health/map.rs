//! Lays out every replica as a square in its broker's band, the worst or the largest first. Squares of one shade are
//! drawn as at most three rectangles, so the drawing is as cheap for 60,000 replicas as for 60.

use std::collections::BTreeMap;

use super::Snapshot;
use crate::{admin::partitions::states, client::Partition, units};

/// In the units of the drawing.
pub const WIDTH: f64 = 1000.0;
const BAND_HEIGHT: f64 = 110.0;
const MAX_SQUARE: f64 = 18.0;

/// What the shades of the map stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Colouring {
    Health,
    Size,
    Traffic,
}

/// Each broker's replicas as squares.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    pub square: f64,
    /// Squares fill each column from the top.
    pub rows: usize,
    /// By broker.
    pub bands: BTreeMap<i32, Vec<Square>>,
    /// What each shade stands for. It is empty for a shade that no amount can have.
    pub legend: [String; 5],
}

/// One replica on the map.
#[derive(Clone, Debug, PartialEq)]
pub struct Square {
    pub partition: Partition,
    /// From 0 to 4.
    pub shade: usize,
    pub amount: Option<i64>,
}

impl Map {
    /// `rates` are records a second, for colouring by traffic.
    pub fn new(snapshot: &Snapshot, rates: &BTreeMap<Partition, f64>, colouring: Colouring) -> Self {
        let mut bands = BTreeMap::from_iter(snapshot.metadata.brokers.iter().map(|broker| (broker.id, Vec::new())));
        for (key, state) in states(&snapshot.metadata) {
            for &id in &state.replicas {
                let shade = match state.leader {
                    None => 4,
                    _ if !state.isr.contains(&id) => 3,
                    _ if state.isr.len() < state.replicas.len() => 2,
                    Some(leader) => usize::from(leader == id),
                };
                let amount = match colouring {
                    Colouring::Health => None,
                    Colouring::Size => snapshot.size(id, &key),
                    Colouring::Traffic => rates.get(&key).map(|rate| rate.ceil() as i64),
                };
                bands.entry(id).or_default().push(Square { partition: key.clone(), shade, amount });
            }
        }
        // Each shade is a quarter of the next, since a few partitions usually dwarf the rest.
        let most = bands.values().flatten().filter_map(|it| it.amount).max().unwrap_or(0);
        let limits = [0, most / 64, most / 16, most / 4, most];
        for squares in bands.values_mut() {
            if colouring != Colouring::Health {
                squares.iter_mut().for_each(|it| {
                    it.shade = limits.iter().position(|&limit| it.amount.unwrap_or(0) <= limit).unwrap_or(4)
                });
            }
            squares.sort_by_key(|it| std::cmp::Reverse((it.shade, it.amount)));
        }
        let longest = bands.values().map(Vec::len).max().unwrap_or(0).max(1);
        let rows =
            (longest as f64 * (WIDTH * BAND_HEIGHT / longest as f64).sqrt().min(MAX_SQUARE) / WIDTH).ceil() as usize;
        let legend = match colouring {
            Colouring::Health => {
                ["Follower", "Leader", "Under-replicated", "Out of sync", "No leader"].map(String::from)
            }
            _ => colouring.legend(limits, bands.values().flatten().any(|it| it.amount.is_none())),
        };
        Self { square: (WIDTH / longest.div_ceil(rows) as f64).min(MAX_SQUARE), rows, bands, legend }
    }

    /// The SVG path of one shade's squares, in units of one square.
    #[deprecated = "draw `blocks`"]
    pub fn path(&self, squares: &[Square], shade: usize) -> String {
        let outline = |[column, row, wide, tall]: [usize; 4]| format!("M{column} {row}h{wide}v{tall}h-{wide}z");
        self.blocks(squares, shade).into_iter().map(outline).collect()
    }

    /// The rectangles that one shade fills: the column, row, width and height of each, in squares.
    pub fn blocks(&self, squares: &[Square], shade: usize) -> Vec<[usize; 4]> {
        let (mut at, end) =
            (squares.partition_point(|it| it.shade > shade), squares.partition_point(|it| it.shade >= shade));
        let mut blocks = Vec::new();
        while at < end {
            let (column, row) = (at / self.rows, at % self.rows);
            let (wide, tall) = if row == 0 && end - at >= self.rows {
                ((end - at) / self.rows, self.rows)
            } else {
                (1, (self.rows - row).min(end - at))
            };
            blocks.push([column, row, wide, tall]);
            at += wide * tall;
        }
        blocks
    }

    /// `x` and `y` are parts of the band's width and height, from 0 to 1.
    pub fn at(&self, broker: i32, x: f64, y: f64) -> Option<&Square> {
        let row = ((y * self.rows as f64) as usize).min(self.rows - 1);
        self.bands.get(&broker)?.get((x * WIDTH / self.square) as usize * self.rows + row)
    }
}

impl Colouring {
    fn legend(self, limits: [i64; 5], has_unknown: bool) -> [String; 5] {
        let nothing = if self == Self::Size { "Empty" } else { "Idle" };
        std::array::from_fn(|shade| match shade {
            0 if has_unknown => format!("{nothing}, or not measured"),
            0 => nothing.into(),
            _ if limits[shade] == limits[shade - 1] => String::new(),
            _ => format!("≤ {}", self.amount(limits[shade])),
        })
    }

    /// A square's amount, with its unit.
    pub fn amount(self, amount: i64) -> String {
        if self == Self::Size { units::size(amount) } else { format!("{}/s", units::count(amount)) }
    }
}
