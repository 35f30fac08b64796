//! A short cut past the walk through every entry's closure, for the usual case that nothing is
//! missing and nothing is astray. If it cannot show that, the walk finds out what is wrong.
//!
//! Links are hashes, so they form no cycle. If only nodes that are linked as nodes have links,
//! and something links to every object, then every object is below an entry.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use benchproof_objects::AnyLink;
use rayon::prelude::*;

use crate::places::Places;

const IS_NODE: u8 = 1;
const HAS_LINKS: u8 = 2;
const LINKED_AS_NODE: u8 = 4;
const LINKED_AS_BLOB: u8 = 8;

pub(crate) struct Marks {
    by_place: Vec<AtomicU8>,
    has_gap: AtomicBool,
}

impl Marks {
    pub(crate) fn new(places: usize) -> Self {
        Self { by_place: (0..places).map(|_| 0.into()).collect(), has_gap: false.into() }
    }

    pub(crate) fn places(&self) -> usize {
        self.by_place.len()
    }

    pub(crate) fn note_node(&self, place: usize, links: &[AnyLink], places: &Places) {
        let leads_on = links.iter().any(|link| !matches!(link, AnyLink::Withheld(_)));
        self.by_place[place].fetch_or(IS_NODE | if leads_on { HAS_LINKS } else { 0 }, Relaxed);
        links.iter().for_each(|link| self.note_link(*link, places));
    }

    pub(crate) fn note_link(&self, link: AnyLink, places: &Places) {
        let mark = match link {
            AnyLink::Withheld(_) => return,
            AnyLink::Node(_) => LINKED_AS_NODE,
            AnyLink::Blob(_) => LINKED_AS_BLOB,
        };
        match places.of(link.id()) {
            Some(place) => drop(self.by_place[place].fetch_or(mark, Relaxed)),
            None => self.has_gap.store(true, Relaxed),
        }
    }

    /// Ask once each entry's own links are noted. A node that was never read counts against it.
    pub(crate) fn show_whole(&self, places: &Places, allow_strays: bool) -> bool {
        let is_sound = |place: usize| match self.by_place[place].load(Relaxed) {
            mark if mark & LINKED_AS_NODE != 0 => mark & IS_NODE != 0,
            mark => allow_strays || mark & (LINKED_AS_BLOB | HAS_LINKS) == LINKED_AS_BLOB,
        };
        !self.has_gap.load(Relaxed) && places.all().all(is_sound)
    }
}
