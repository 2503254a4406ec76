//! Chooses brokers for replicas. It spreads each partition over racks first, and evens out the brokers second.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::client::Broker;

/// Brokers that differ by less than this part of the mean count as even.
const EVEN_WITHIN: i64 = 20;
const BYTE_PASSES: usize = 3;

pub struct Placed {
    pub replicas: Vec<i32>,
    pub isr: Vec<i32>,
    pub bytes: i64,
}

pub struct Placer<'a> {
    /// The live ones.
    brokers: &'a [Broker],
    /// How many replicas each holds.
    load: BTreeMap<i32, i64>,
}

impl<'a> Placer<'a> {
    pub fn new(brokers: &'a [Broker], held: impl Iterator<Item = i32>) -> Self {
        let mut load = BTreeMap::from_iter(brokers.iter().map(|broker| (broker.id, 0)));
        held.for_each(|id| _ = load.entry(id).and_modify(|count| *count += 1));
        Self { brokers, load }
    }

    /// `None` if there are too few brokers.
    pub fn resize(&mut self, partition: &mut Placed, factor: usize) -> Option<()> {
        while partition.replicas.len() < factor {
            partition.replicas.push(self.take(&partition.replicas, None)?);
        }
        while partition.replicas.len() > factor {
            let ids = &partition.replicas;
            let spare = |&(place, id): &(usize, &i32)| {
                (!partition.isr.contains(id), place > 0, self.rack_mates(ids, *id), self.load.get(id))
            };
            let (place, _) = ids.iter().enumerate().max_by_key(spare)?;
            self.shift(partition.replicas.remove(place), -1);
        }
        Some(())
    }

    /// `None` if every other broker has the partition already.
    pub fn drain(&mut self, partition: &mut Placed, broker: i32) -> Option<()> {
        if let Some(place) = partition.replicas.iter().position(|&id| id == broker) {
            partition.replicas[place] = self.take(&super::without(&partition.replicas, &[broker]), Some(broker))?;
        }
        Some(())
    }

    /// Parts replicas that share a rack needlessly, evens out their number with the smallest partitions, and then evens
    /// out preferred leaders, which copies nothing.
    pub fn balance(&mut self, partitions: &mut [&mut Placed]) {
        partitions.sort_by_key(|partition| partition.bytes);
        for ids in partitions.iter_mut().map(|partition| &mut partition.replicas) {
            for place in (1..ids.len()).rev() {
                let others = super::without(ids, &ids[place..=place]);
                let crowding = self.rack_mates(&others, ids[place]);
                if self.load.keys().any(|&id| !others.contains(&id) && self.rack_mates(&others, id) < crowding) {
                    self.shift(ids[place], -1);
                    ids[place] = self.take(&others, None).unwrap_or(ids[place]);
                }
            }
        }
        let mut load = self.load.clone();
        level(&mut load, partitions, |ids, from, to| {
            let Some(place) = ids.iter().position(|&id| id == from).filter(|_| !ids.contains(&to)) else {
                return false;
            };
            let others = super::without(ids, &[from]);
            let keeps_spread = self.rack_mates(&others, to) <= self.rack_mates(&others, from);
            if keeps_spread {
                ids[place] = to;
            }
            keeps_spread
        });
        let mut leaders = Self::new(self.brokers, partitions.iter().filter_map(|it| it.replicas.first().copied())).load;
        level(&mut leaders, partitions, |ids, from, to| {
            let place = ids.iter().position(|&id| id == to).filter(|_| ids[0] == from);
            place.map(|place| ids.swap(0, place)).is_some()
        });
    }

    /// Evens out the bytes that these partitions put on each broker, largest first. No move makes the receiver fuller
    /// than the giver, so nothing is copied for a difference that a smaller partition would settle.
    pub fn balance_bytes(&self, partitions: &mut [&mut Placed]) {
        let mut held = BTreeMap::from_iter(self.brokers.iter().map(|broker| (broker.id, 0i64)));
        for partition in partitions.iter() {
            for &id in &partition.replicas {
                held.entry(id).and_modify(|bytes| *bytes = bytes.saturating_add(partition.bytes));
            }
        }
        let mean = held.values().fold(0i64, |sum, bytes| sum.saturating_add(*bytes)) / held.len().max(1) as i64;
        partitions.sort_by_key(|partition| Reverse(partition.bytes));
        // A move can make room for a partition that was passed over.
        for _ in 0..BYTE_PASSES {
            for partition in partitions.iter_mut().filter(|partition| partition.bytes > 0) {
                self.lighten(partition, &mut held, mean / EVEN_WITHIN);
            }
        }
    }

    fn lighten(&self, Placed { replicas, bytes, .. }: &mut Placed, held: &mut BTreeMap<i32, i64>, slack: i64) {
        for place in 0..replicas.len() {
            let (from, others) = (replicas[place], super::without(replicas, &replicas[place..=place]));
            let Some(&giver) = held.get(&from) else { continue };
            let is_emptier = |taker: i64| giver - taker > slack && (giver - taker) / 2 >= *bytes;
            let keeps_spread = |id: i32| self.rack_mates(&others, id) <= self.rack_mates(&others, from);
            let takers =
                held.iter().filter(|&(id, &taker)| is_emptier(taker) && !replicas.contains(id) && keeps_spread(*id));
            if let Some((&to, &taker)) = takers.min_by_key(|(_, taker)| **taker) {
                held.extend([(from, giver - *bytes), (to, taker + *bytes)]);
                replicas[place] = to;
            }
        }
    }

    fn take(&mut self, others: &[i32], barred: Option<i32>) -> Option<i32> {
        let free = self.load.iter().filter(|(id, _)| !others.contains(id) && Some(**id) != barred);
        let (&id, _) = free.min_by_key(|&(&id, &load)| (self.rack_mates(others, id), load))?;
        self.shift(id, 1);
        Some(id)
    }

    fn shift(&mut self, broker: i32, by: i64) {
        self.load.entry(broker).and_modify(|count| *count += by);
    }

    fn rack_mates(&self, ids: &[i32], of: i32) -> usize {
        let rack = |id: i32| self.brokers.iter().find(|broker| broker.id == id)?.rack.as_ref();
        ids.iter().filter(|&&id| rack(id).is_some() && rack(id) == rack(of)).count()
    }
}

/// Moves one unit at a time from a fuller broker to an emptier one, until no move would bring two closer.
fn level(
    load: &mut BTreeMap<i32, i64>,
    partitions: &mut [&mut Placed],
    try_move: impl Fn(&mut Vec<i32>, i32, i32) -> bool,
) {
    // Each pair goes through the partitions once, which keeps a large cluster from taking quadratic time.
    let mut cursors = BTreeMap::<(i32, i32), usize>::new();
    loop {
        let pairs = load.iter().flat_map(|(&from, more)| load.iter().map(move |(&to, less)| (more - less, from, to)));
        let open = pairs.filter(|&(gap, from, to)| gap > 1 && cursors.get(&(from, to)) != Some(&partitions.len()));
        let Some((_, from, to)) = open.min_by_key(|&(gap, ..)| Reverse(gap)) else { return };
        let cursor = cursors.entry((from, to)).or_default();
        match partitions[*cursor..].iter_mut().position(|partition| try_move(&mut partition.replicas, from, to)) {
            Some(skipped) => {
                *cursor += skipped + 1;
                load.entry(from).and_modify(|count| *count -= 1);
                load.entry(to).and_modify(|count| *count += 1);
            }
            None => *cursor = partitions.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brokers(racks: &str) -> Vec<Broker> {
        (1..)
            .zip(racks.chars())
            .map(|(id, rack)| Broker { id, host: String::new(), port: 0, rack: Some(rack.into()) })
            .collect()
    }

    fn placed(replicas: &[i32], bytes: i64) -> Placed {
        Placed { replicas: replicas.into(), isr: replicas.into(), bytes }
    }

    #[test]
    fn a_new_replica_goes_to_another_rack_even_if_that_is_fuller() {
        let (brokers, mut partition) = (brokers("aab"), placed(&[1], 0));
        let mut placer = Placer::new(&brokers, [1, 3, 3, 3].into_iter());
        placer.resize(&mut partition, 2).unwrap();
        assert_eq!(partition.replicas, [1, 3]);
        assert_eq!(placer.resize(&mut partition, 4), None);
    }

    #[test]
    fn the_replica_that_is_out_of_sync_is_dropped_first() {
        let (brokers, mut partition) = (brokers("abc"), Placed { isr: vec![2, 3], ..placed(&[1, 2, 3], 0) });
        Placer::new(&brokers, [].into_iter()).resize(&mut partition, 2).unwrap();
        assert_eq!(partition.replicas, [2, 3]);
    }

    #[test]
    fn balancing_moves_the_fewest_and_smallest_replicas_and_keeps_racks_apart() {
        let brokers = brokers("abab");
        let mut all = Vec::from_iter((0..8).map(|size| placed(&[1, 2], size)));
        Placer::new(&brokers, all.iter().flat_map(|it| it.replicas.clone())).balance(&mut Vec::from_iter(&mut all));
        for id in 1..=4 {
            assert_eq!(all.iter().filter(|it| it.replicas.contains(&id)).count(), 4);
            assert_eq!(all.iter().filter(|it| it.replicas[0] == id).count(), 2);
        }
        assert!(all.iter().all(|it| it.replicas[0] % 2 != it.replicas[1] % 2));
        assert!(all[4..].iter().all(|it| it.replicas.iter().all(|&id| id <= 2)), "the large ones stay");
    }
}
