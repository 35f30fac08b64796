use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::num::Wrapping;
use std::path::PathBuf;

use benchproof_objects::{AnyLink, Error, Id, Result, Source, outline};
use rayon::prelude::*;

use super::location::{Location, Opened};
use super::{Area, Hold, Store};
use crate::pack;

/// What [`Store::check`] found, in both areas.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Check {
    pub packs: u64,
    pub objects: u64,
    pub damaged: Vec<Damage>,
    /// Objects that a root leads to, and that cannot be read.
    pub missing: BTreeSet<Id>,
    /// Blobs that were left with the [promisor](Store::promisor). They are no fault.
    pub left_behind: u64,
}

impl Check {
    pub fn is_clean(&self) -> bool {
        self.damaged.is_empty() && self.missing.is_empty()
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Damage {
    pub path: PathBuf,
    /// The first fault found in the pack.
    pub error: Error,
    pub(super) name: Id,
}

/// The packs of one area, after every byte of them was read.
pub(super) struct Scan {
    pub(super) sound: Vec<Opened>,
    pub(super) damaged: Vec<Damage>,
}

impl Scan {
    pub(super) fn ids(&self) -> HashSet<Id> {
        self.sound.iter().flat_map(|opened| opened.pack.objects()).map(|(id, _)| id).collect()
    }
}

/// What the roots lead to and the store cannot read.
#[derive(Default)]
pub(super) struct Gaps {
    /// In the public area, and in the withheld one.
    pub(super) missing: [BTreeSet<Id>; 2],
    left_behind: u64,
}

impl Store {
    /// Reads every pack whole, and follows every link from `roots` and the pins. An index that
    /// disagrees with the packs is rebuilt.
    ///
    /// Commitments are followed into the withheld area, if anything was ever put there.
    #[doc(hidden)]
    pub fn check(&self, roots: Vec<AnyLink>) -> Result<Check> {
        // Before the scan, so that it covers all that they link to.
        let roots = [roots, self.pins()?].concat();
        let mut check = Check::default();
        let mut scan = |area: &Area| {
            let _in_place = Hold::shared(&area.packs_lock())?;
            let scan = area.scan()?;
            area.mend_index(&scan.sound)?;
            let ids = scan.ids();
            check.packs += (scan.sound.len() + scan.damaged.len()) as u64;
            check.objects += ids.len() as u64;
            check.damaged.extend(scan.damaged);
            Ok::<_, Error>(ids)
        };
        let sound = [scan(&self.public)?, scan(&self.withheld)?];
        let Gaps { missing, left_behind } = self.find_gaps(roots, &sound)?;
        Ok(Check { missing: missing.into_iter().flatten().collect(), left_behind, ..check })
    }

    /// Blobs that are known to be `sound` in their area are not read again.
    pub(super) fn find_gaps(&self, roots: Vec<AnyLink>, sound: &[HashSet<Id>; 2]) -> Result<Gaps> {
        const PUBLIC: usize = 0;
        const WITHHELD: usize = 1;
        // A clone has the commitments, and rightly nothing behind them.
        let (is_partial, keeps_secrets) =
            (self.promisor()?.is_some(), self.withheld.packs.exists());
        let (mut gaps, mut seen) = (Gaps::default(), HashSet::new());
        let mut waiting: Vec<_> = roots.into_iter().map(|link| (PUBLIC, link)).collect();
        while let Some((side, link)) = waiting.pop() {
            let (id, area) = (link.id(), [&self.public, &self.withheld][side]);
            let read = match link {
                _ if !seen.insert((side, link)) => continue,
                AnyLink::Withheld(_) => {
                    let is_hidden = keeps_secrets && !self.public.contains(id)?;
                    waiting.extend(is_hidden.then_some((WITHHELD, AnyLink::Node(id))));
                    continue;
                }
                AnyLink::Blob(_) if sound[side].contains(&id) || self.is_removed(id) => continue,
                AnyLink::Blob(_) => area.first_copy(id, |at| area.verify(at)),
                AnyLink::Node(_) => area.get(id).and_then(|bytes| {
                    let node = outline(&bytes).map_err(|source| Error::BadNode { id, source })?;
                    waiting.extend(node.links.into_iter().map(|link| (side, link)));
                    Ok(())
                }),
            };
            match read {
                Err(Error::Missing { .. })
                    if is_partial && (side, link) == (PUBLIC, AnyLink::Blob(id)) =>
                {
                    gaps.left_behind += 1;
                }
                Err(Error::Missing { .. } | Error::Damaged { .. }) => {
                    gaps.missing[side].extend([id])
                }
                other => other?,
            }
        }
        Ok(gaps)
    }
}

impl Area {
    /// The caller keeps the packs in place.
    pub(super) fn scan(&self) -> Result<Scan> {
        let scanned: Vec<_> = pack::list(&self.packs)?
            .into_par_iter()
            .map(|name| (name, self.scan_pack(name)))
            .collect();
        let mut scan = Scan { sound: Vec::new(), damaged: Vec::new() };
        for (name, outcome) in scanned {
            match outcome {
                Ok(opened) => scan.sound.push(opened),
                Err(error @ (Error::BadPack { .. } | Error::Damaged { .. })) => {
                    scan.damaged.push(Damage { path: self.path_of(name), error, name });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(scan)
    }

    pub(super) fn scan_pack(&self, name: Id) -> Result<Opened> {
        let opened = self.open_pack(name)?;
        let pack = &opened.pack;
        let (frames, whole) = rayon::join(
            || pack.frames().par_iter().try_for_each(|frame| pack.check_frame(frame)),
            || pack.check_name(name),
        );
        frames.and(whole).map(|()| opened)
    }

    /// SQLite has no checksums, so its rows are compared with the tables, by a sum of hashes.
    pub(super) fn mend_index(&self, packs: &[Opened]) -> Result<()> {
        if packs.is_empty() {
            return Ok(());
        }
        self.index.refresh()?;
        let hasher = RandomState::new();
        let hash = |at: Location| Wrapping(hasher.hash_one(at));
        let names: HashSet<Id> = packs.iter().map(|opened| opened.name).collect();
        let indexed = self.index.fold(|sum: &mut Wrapping<u64>, at| {
            if names.contains(&at.pack) {
                *sum += hash(at);
            }
        })?;
        if indexed == packs.iter().flat_map(Opened::locations).map(hash).sum() {
            Ok(())
        } else {
            self.index.rebuild()
        }
    }
}
