//! An ordered map whose keys and values lie side by side in memory.
//!
//! Every search goes through all of it. In a B-tree with boxed keys, that is two cache misses an entry.

const SHELF_SIZE: usize = 512;

pub(super) struct Ordered<V> {
    /// In order, and none empty.
    shelves: Vec<Shelf<V>>,
}

struct Shelf<V> {
    keys: Vec<u8>,
    /// Where each key starts and ends.
    spans: Vec<(u32, u32)>,
    values: Vec<V>,
}

pub(super) struct Stretch<'a, I> {
    /// Those of the entries and perhaps others, end to end, to be searched in one go.
    pub keys: &'a [u8],
    pub entries: I,
    /// The key that follows.
    pub next: Option<&'a [u8]>,
}

impl<V> Default for Ordered<V> {
    fn default() -> Self {
        Self { shelves: Vec::new() }
    }
}

impl<V> Shelf<V> {
    fn new() -> Self {
        Self { keys: Vec::new(), spans: Vec::new(), values: Vec::new() }
    }

    fn key(&self, (start, end): (u32, u32)) -> &[u8] {
        &self.keys[start as usize..end as usize]
    }

    fn from(&self, index: usize) -> impl Iterator<Item = (&[u8], &V)> {
        self.spans[index..].iter().map(|span| self.key(*span)).zip(&self.values[index..])
    }

    /// A new key's bytes go at the end, wherever it belongs in the order.
    fn insert(&mut self, index: usize, key: &[u8], value: V) {
        self.spans.insert(index, (self.keys.len() as u32, (self.keys.len() + key.len()) as u32));
        self.keys.extend_from_slice(key);
        self.values.insert(index, value);
    }

    fn remove(&mut self, index: usize) -> V {
        let (start, end) = self.spans.remove(index);
        self.keys.drain(start as usize..end as usize);
        for span in self.spans.iter_mut().filter(|span| span.0 >= end) {
            *span = (span.0 - (end - start), span.1 - (end - start));
        }
        self.values.remove(index)
    }

    fn halves(mut self) -> [Self; 2] {
        let mut halves = [Self::new(), Self::new()];
        for (index, value) in std::mem::take(&mut self.values).into_iter().enumerate() {
            let half = &mut halves[usize::from(index >= SHELF_SIZE / 2)];
            half.insert(half.values.len(), self.key(self.spans[index]), value);
        }
        halves
    }
}

impl<V> Ordered<V> {
    /// The shelf for a key, and where on it the key is or belongs.
    fn find(&self, key: &[u8]) -> (usize, Result<usize, usize>) {
        let number = self.shelves.partition_point(|shelf| shelf.key(shelf.spans[0]) <= key).saturating_sub(1);
        let place = |shelf: &Shelf<V>| shelf.spans.binary_search_by(|span| shelf.key(*span).cmp(key));
        (number, self.shelves.get(number).map_or(Err(0), place))
    }

    pub fn get(&self, key: &[u8]) -> Option<&V> {
        let (shelf, place) = self.find(key);
        place.ok().map(|index| &self.shelves[shelf].values[index])
    }

    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut V> {
        let (shelf, place) = self.find(key);
        place.ok().map(|index| &mut self.shelves[shelf].values[index])
    }

    pub fn insert(&mut self, key: &[u8], value: V) -> Option<V> {
        let (number, place) = self.find(key);
        if self.shelves.is_empty() {
            self.shelves.push(Shelf::new());
        }
        match place {
            Ok(index) => return Some(std::mem::replace(&mut self.shelves[number].values[index], value)),
            Err(index) => self.shelves[number].insert(index, key, value),
        }
        if self.shelves[number].values.len() == SHELF_SIZE {
            let halves = self.shelves.remove(number).halves();
            self.shelves.splice(number..number, halves);
        }
        None
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<V> {
        let (number, place) = self.find(key);
        let value = place.ok().map(|index| self.shelves[number].remove(index))?;
        if self.shelves[number].values.is_empty() {
            self.shelves.remove(number);
        }
        Some(value)
    }

    /// From `first` on, or from where it would be.
    pub fn from<'a>(&'a self, first: &[u8]) -> impl Iterator<Item = (&'a [u8], &'a V)> + use<'a, V> {
        let (number, Ok(index) | Err(index)) = self.find(first);
        let shelves = self.shelves[number..].iter().enumerate();
        shelves.flat_map(move |(later, shelf)| shelf.from(if later == 0 { index } else { 0 }))
    }

    /// The same as [`Self::from`], but only to the end of one shelf.
    pub fn stretch<'a>(
        &'a self,
        first: &[u8],
    ) -> Option<Stretch<'a, impl Iterator<Item = (&'a [u8], &'a V)> + use<'a, V>>> {
        let (number, Ok(index) | Err(index)) = self.find(first);
        let shelf = self.shelves.get(number)?;
        Some(Stretch {
            keys: &shelf.keys,
            entries: shelf.from(index),
            next: self.shelves.get(number + 1).map(|next| next.key(next.spans[0])),
        })
    }

    pub fn for_each_owned(self, mut take: impl FnMut(&[u8], V)) {
        for mut shelf in self.shelves {
            std::mem::take(&mut shelf.values)
                .into_iter()
                .zip(&shelf.spans)
                .for_each(|(value, span)| take(shelf.key(*span), value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_b_tree() {
        let (mut random, mut ours, mut oracle) =
            (fastrand::Rng::with_seed(1), Ordered::default(), std::collections::BTreeMap::new());
        for round in 0..30_000 {
            let key = random.u16(..3000).to_string().into_bytes();
            match random.usize(..20_000) > round {
                true => assert_eq!(ours.insert(&key, round), oracle.insert(key.clone(), round)),
                false => assert_eq!(ours.remove(&key), oracle.remove(&key)),
            }
            assert!(
                ours.from(&key)
                    .take(3)
                    .eq(oracle.range(key.clone()..).map(|(key, value)| (&key[..], value)).take(3))
            );
        }
    }
}
