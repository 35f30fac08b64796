use std::collections::{BTreeSet, HashSet};
use std::fs;

use benchproof_objects::pack::Effort;
use benchproof_objects::{AnyLink, Error, Id, Objects, Result, Source};

use super::filler::Filler;
use super::location::Location;
use super::{Area, Hold, Store, remove_if_present};
use crate::durable;

/// How much is read into memory before it is written.
const BATCH_BYTES: usize = 32 << 20;

/// What [`Store::repair`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Repair {
    /// Damaged packs, now in a folder named `damaged`.
    pub packs_set_aside: u64,
    pub restored: u64,
    /// What a root leads to, and no mirror had.
    pub lost: BTreeSet<Id>,
}

/// What can be saved from a damaged pack.
struct Salvage {
    readable: Vec<Location>,
    /// Whether each object that it held has a sound copy, there or in another pack.
    is_complete: bool,
}

impl Store {
    /// Saves what it can from damaged packs, sets them aside, and takes what is then missing from
    /// the mirrors: `public` and `withheld`, one for each area. See [`check`](Self::check) for `roots`.
    #[doc(hidden)]
    pub fn repair(
        &self,
        roots: Vec<AnyLink>,
        public: &dyn Source,
        withheld: &dyn Source,
    ) -> Result<Repair> {
        let _hold = self.hold()?;
        let mut repair = Repair::default();
        let sound = [
            self.public.set_damage_aside(&mut repair)?,
            self.withheld.set_damage_aside(&mut repair)?,
        ];
        let roots = [roots, self.pins()?].concat();
        let mut unavailable = [BTreeSet::new(), BTreeSet::new()];
        // A node that comes back may link to more that is missing.
        loop {
            let gaps = self.find_gaps(roots.clone(), &sound)?;
            let before = repair.restored;
            let areas = [(&self.public, public), (&self.withheld, withheld)];
            for (((area, mirror), missing), unavailable) in
                areas.into_iter().zip(&gaps.missing).zip(&mut unavailable)
            {
                unavailable.extend(area.restore(missing - unavailable, mirror, &mut repair)?);
            }
            if repair.restored == before {
                repair.lost = gaps.missing.into_iter().flatten().collect();
                return Ok(repair);
            }
        }
    }
}

impl Area {
    /// The objects that are known to be sound.
    fn set_damage_aside(&self, repair: &mut Repair) -> Result<HashSet<Id>> {
        let _alone = Hold::exclusive(&self.packs_lock())?;
        let scan = self.scan()?;
        for damage in &scan.damaged {
            let salvage = self.salvage(damage.name)?;
            durable::create_folder(&self.quarantine())?;
            // A link, as the rescued objects may make up a sound pack of the very same name.
            let aside = self.quarantine().join(benchproof_objects::pack::file_name(damage.name));
            remove_if_present(&aside)?;
            fs::hard_link(&damage.path, &aside)
                .or_else(|_| fs::copy(&damage.path, &aside).map(drop))
                .map_err(Error::io("set aside", &damage.path))?;
            self.replace_damaged(damage.name, &salvage.readable)?;
            repair.packs_set_aside += 1;
        }
        self.mend_index(&scan.sound)?;
        Ok(scan.ids())
    }

    /// Deletes a damaged pack if that loses nothing.
    pub(super) fn drop_if_made_up_for(&self, name: Id) -> Result<()> {
        if let Err(Error::BadPack { .. } | Error::Damaged { .. }) = self.scan_pack(name) {
            let salvage = self.salvage(name)?;
            if salvage.is_complete {
                self.replace_damaged(name, &salvage.readable)?;
            }
        }
        Ok(())
    }

    fn salvage(&self, name: Id) -> Result<Salvage> {
        let mut held: Vec<Location> = match self.open_pack(name) {
            Ok(opened) => opened.locations().collect(),
            Err(_) => self.index.fold(|held: &mut Vec<_>, at| {
                held.extend((at.pack == name).then_some(at));
            })?,
        };
        held.sort_unstable_by_key(Location::order);
        let path = self.path_of(name);
        let pack_size = fs::metadata(&path).map_err(Error::io("inspect", &path))?.len();
        // With its table and its rows in the index gone, nobody knows what it held.
        let mut salvage = Salvage { readable: Vec::new(), is_complete: !held.is_empty() };
        for at in held {
            // The frames before a cut are as good as ever.
            let at = Location { pack_size, ..at };
            let is_sound = |at: &Location| match self.verify(at) {
                Err(Error::BadPack { .. } | Error::Damaged { .. }) => Ok(false),
                Err(error) if error.is_not_found() => Ok(false),
                other => other.map(|()| true),
            };
            let mut elsewhere = false;
            for other in self.index.locate(at.id)?.iter().filter(|other| other.pack != name) {
                elsewhere = elsewhere || is_sound(other)?;
            }
            match elsewhere {
                true => {}
                false if is_sound(&at)? => salvage.readable.push(at),
                false => salvage.is_complete = false,
            }
        }
        Ok(salvage)
    }

    fn replace_damaged(&self, name: Id, readable: &[Location]) -> Result<()> {
        let (mut filler, path) = (Filler::new(self), self.path_of(name));
        for frame in readable.chunk_by(|a, b| a.frame == b.frame) {
            if let [at] = frame
                && at.frame.is_large()
            {
                filler
                    .pack()?
                    .add_stream(crate::pack::bytes_at(path.clone()).decoder(at.frame)?, &path)?;
            } else {
                let objects = frame.iter().map(|at| Ok((at.id, self.read(at)?)));
                filler.add(&objects.collect::<Result<Vec<_>>>()?, Effort::Fast)?;
            }
        }
        // This also makes durable the copies elsewhere that are relied on.
        durable::sync_folder(&self.packs)?;
        if !filler.finish()?.contains(&name) {
            remove_if_present(&path)?;
            durable::sync_folder(&self.packs)?;
        }
        self.index.refresh()
    }

    /// Returns those that the mirror could not give.
    fn restore(
        &self,
        wanted: BTreeSet<Id>,
        mirror: &dyn Source,
        repair: &mut Repair,
    ) -> Result<BTreeSet<Id>> {
        let (mut unavailable, mut batch, mut size) = (BTreeSet::new(), Objects::new(), 0);
        for id in wanted {
            match mirror.get(id) {
                Ok(bytes) if Id::of(&bytes) == id => {
                    size += bytes.len();
                    batch.put_blob(bytes);
                    repair.restored += 1;
                }
                Err(error @ (Error::Io { .. } | Error::Fetch { .. })) => return Err(error),
                _ => drop(unavailable.insert(id)),
            }
            if size > BATCH_BYTES {
                self.put(&std::mem::take(&mut batch))?;
                size = 0;
            }
        }
        self.put(&batch).map(|()| unavailable)
    }
}
