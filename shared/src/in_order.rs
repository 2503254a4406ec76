//! Looking up many keys that mostly come in a map's own order, as the partitions of a topic do.
//!
//! A search among 10,000 partitions compares some thirty topic names, and WebAssembly compares them a byte at a time.

use std::collections::{BTreeMap, btree_map::Range};

/// Tries the last entry found and the one after it, before it searches.
pub struct InOrder<'a, K, V> {
    map: &'a BTreeMap<K, V>,
    last: Option<(&'a K, &'a V)>,
    rest: Range<'a, K, V>,
}

impl<'a, K: Ord, V> InOrder<'a, K, V> {
    pub fn new(map: &'a BTreeMap<K, V>) -> Self {
        Self { map, last: None, rest: Range::default() }
    }

    /// Gives what the map would, whatever the order of the keys.
    pub fn get(&mut self, key: &K) -> Option<&'a V> {
        let is_wanted = |entry: &(&K, &V)| entry.0 == key;
        self.last = self.last.filter(is_wanted).or_else(|| self.rest.next().filter(is_wanted));
        if self.last.is_none() {
            self.rest = self.map.range(key..);
            self.last = self.rest.next().filter(is_wanted);
        }
        self.last.map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection, prelude::*};

    use super::*;

    proptest! {
        #[test]
        fn it_finds_what_the_map_does(
            map in collection::btree_map(0..12u8, any::<u8>(), 0..12),
            keys in collection::vec(0..14u8, 0..40),
        ) {
            let mut entries = InOrder::new(&map);
            for key in keys {
                prop_assert_eq!(entries.get(&key), map.get(&key));
            }
        }
    }
}
