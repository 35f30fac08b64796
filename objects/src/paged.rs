//! A list that grows with the log, and a way to find its items, both in [`Page`]s.

use std::ops::{Index, IndexMut, Range};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{AnyPage, Id, Page};

const PAGE_ITEMS: usize = 1024;
const SHARD_BITS: u32 = 11;

/// What a [`Paged`] can hold.
pub trait Item: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Item for T {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Paged<T: Item> {
    pages: Vec<Page<Vec<T>>>,
    len: usize,
}

impl<T: Item> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<T: Item> Paged<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, at: usize) -> Option<&T> {
        self.pages.get(at / PAGE_ITEMS)?.get(at % PAGE_ITEMS)
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len.checked_sub(1)?)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        self.since(0)
    }

    /// Unlike `skip`, it does not read those before `first`.
    pub fn since(
        &self,
        first: usize,
    ) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (first..self.len).map(|at| &self[at])
    }

    /// Each page's places, for sharing work among threads.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let starts = (0..self.len).step_by(PAGE_ITEMS);
        starts.map(|start| start..self.len.min(start + PAGE_ITEMS)).collect()
    }

    pub fn push(&mut self, item: T) {
        match self.pages.get_mut(self.len / PAGE_ITEMS) {
            Some(page) => page.push(item),
            None => self.pages.push(Page::new(vec![item])),
        }
        self.len += 1;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.pages.truncate(self.len.div_ceil(PAGE_ITEMS));
        if let Some(last) = self.pages.get_mut(self.len / PAGE_ITEMS) {
            last.truncate(self.len % PAGE_ITEMS);
        }
    }

    pub fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.pages.iter().map(|page| page as _)
    }
}

impl<T: Item> Index<usize> for Paged<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        &self.pages[at / PAGE_ITEMS][at % PAGE_ITEMS]
    }
}

impl<T: Item> IndexMut<usize> for Paged<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self.pages[at / PAGE_ITEMS][at % PAGE_ITEMS]
    }
}

/// From ids to places in a list. It keeps only the start of each id, so the caller compares the
/// item at each place that it is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup(Vec<Page<Vec<(u32, u32)>>>);

impl Default for Lookup {
    fn default() -> Self {
        Self(vec![Page::default(); 1 << SHARD_BITS])
    }
}

impl Lookup {
    /// Places must come in rising order.
    pub fn insert(&mut self, id: Id, place: usize) {
        let (shard, tag) = shard_and_tag(id);
        let rows = &mut *self.0[shard];
        rows.insert(rows.partition_point(|row| row.0 <= tag), (tag, place as u32));
    }

    /// In rising order.
    pub fn candidates(&self, id: Id) -> impl Iterator<Item = usize> {
        let (shard, tag) = shard_and_tag(id);
        let rows = &self.0[shard];
        let from_first = rows[rows.partition_point(|row| row.0 < tag)..].iter();
        from_first.take_while(move |row| row.0 == tag).map(|row| row.1 as usize)
    }

    pub fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.0.iter().map(|page| page as _)
    }
}

fn shard_and_tag(id: Id) -> (usize, u32) {
    let start = u64::from_be_bytes(id.as_bytes().first_chunk().copied().unwrap_or_default());
    ((start >> (u64::BITS - SHARD_BITS)) as usize, start as u32)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::PageSource;

    fn numbers(len: usize) -> Paged<usize> {
        let mut list = Paged::default();
        (0..len).for_each(|number| list.push(number));
        list
    }

    #[test]
    fn a_list_that_is_cut_and_grows_again_is_as_if_never_cut() {
        for cut in [0, 1, PAGE_ITEMS - 1, PAGE_ITEMS, PAGE_ITEMS + 1, 3000] {
            let mut list = numbers(3000);
            list.truncate(cut);
            assert_eq!(list, numbers(cut));
            (cut..3000).for_each(|number| list.push(number));
            assert!(list.iter().copied().eq(0..3000));
            assert!(list.spans().into_iter().flatten().eq(0..3000));
        }
    }

    #[test]
    fn only_the_pages_that_are_used_are_read_and_a_change_spares_clones() {
        let list = numbers(3000);
        let stored: HashMap<_, _> = list.pages().map(|page| page.encode().unwrap()).collect();
        let reads = Arc::new(Mutex::new(0));
        let counted = reads.clone();
        let source: PageSource = Arc::new(move |name| {
            *counted.lock().unwrap() += 1;
            stored[&name].clone()
        });
        let names = postcard::to_allocvec(&list).unwrap();
        let mut lazy: Paged<usize> = postcard::from_bytes(&names).unwrap();
        lazy.pages().for_each(|page| page.attach(&source));

        let before = lazy.clone();
        lazy[2999] = 7;
        assert_eq!((lazy.last(), before.last()), (Some(&7), Some(&2999)));
        assert_eq!(*reads.lock().unwrap(), 1);
        assert!(lazy.pages().map(|page| page.name().is_some()).eq([true, true, false]));
        assert_eq!(before, list);
    }

    #[test]
    fn a_lookup_gives_every_place_of_ids_that_start_alike() {
        let id = |last| Id::from_bytes(std::array::from_fn(|at| if at == 31 { last } else { 9 }));
        let mut lookup = Lookup::default();
        for (place, id) in [id(1), Id::of(b"other"), id(2), id(1)].into_iter().enumerate() {
            lookup.insert(id, place);
        }
        assert!(lookup.candidates(id(1)).eq([0, 2, 3]));
        assert_eq!(lookup.candidates(Id::of(b"absent")).next(), None);
    }
}
