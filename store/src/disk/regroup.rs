//! `store pack`: puts objects that resemble each other into the same frames.

use std::collections::HashSet;

use benchproof_objects::pack::Effort;
use benchproof_objects::{Id, Result, Source};
use bytes::Bytes;
use rayon::prelude::*;

use super::filler::{Filler, SMALL_OBJECT_BYTES};
use super::location::{Location, Opened};
use super::store::SERVER_LOCK;
use super::{Area, Hold, Store};
use crate::pack::{runs, similar};

/// Small objects keep their order of arrival, which is the order in which the log is read.
const SMALL_OBJECTS_PER_FRAME: usize = 512;
/// These two bound the memory.
const OBJECTS_COMPARED_AT_ONCE: usize = 100_000;
const MOST_FRAMES_AT_ONCE: usize = 16;

impl Store {
    /// Packs tightly what was written in haste, or `everything`. No id changes, and readers and
    /// writers carry on meanwhile.
    #[doc(hidden)]
    pub fn pack(&self, everything: bool) -> Result<()> {
        for area in [&self.public, &self.withheld] {
            if area.regroup(everything)?
                && let Some(_no_server) = Hold::try_exclusive(&self.root().join(SERVER_LOCK))?
            {
                area.index.shrink()?;
            }
        }
        Ok(())
    }
}

impl Area {
    /// False if there was nothing to do.
    fn regroup(&self, everything: bool) -> Result<bool> {
        let _alone = Hold::exclusive(&self.packs_lock())?;
        let mut old = self.open_packs()?;
        old.retain(|old| {
            everything || old.pack.frames().iter().any(|frame| frame.effort == Effort::Fast)
        });
        if old.is_empty() {
            return Ok(false);
        }
        let (mut filler, mut seen) = (Filler::new(self), HashSet::new());
        let distinct = old.iter().flat_map(Opened::locations).filter(|at| seen.insert(at.id));
        let (small, rest): (Vec<_>, Vec<_>) =
            distinct.partition(|at| at.size <= SMALL_OBJECT_BYTES);
        for frame in small.chunks(SMALL_OBJECTS_PER_FRAME) {
            filler.add(&self.read_all(frame)?, Effort::Small)?;
        }
        let (large, medium): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|at| at.frame.is_large());
        for some in medium.chunks(OBJECTS_COMPARED_AT_ONCE) {
            self.add_by_likeness(some, &mut filler)?;
        }
        for at in large {
            // Another copy may be the sound one.
            let at = self.first_copy(at.id, |at| self.verify(at).map(|()| *at))?;
            let Opened { pack, .. } = self.open_pack(at.pack)?;
            for frame in pack.frames().iter().filter(|frame| frame.span == at.frame) {
                filler.copy_frame(&pack, frame, None)?;
            }
        }
        self.replace(&old, filler).map(|()| true)
    }

    fn add_by_likeness(&self, objects: &[Location], filler: &mut Filler) -> Result<()> {
        let sketch = |at: &Location| Ok(similar::sketch(&self.read_any(at)?));
        let sketches = objects.par_iter().map(sketch).collect::<Result<Vec<_>>>()?;
        let ordered: Vec<Location> =
            similar::order(&sketches).into_iter().map(|index| objects[index]).collect();
        let frames: Vec<_> =
            runs(&ordered, crate::pack::frame_bytes(Effort::Small), |at| at.size).collect();
        let at_once = (2 * rayon::current_num_threads()).min(MOST_FRAMES_AT_ONCE);
        for frames in frames.chunks(at_once) {
            filler.add(&self.read_all(&frames.concat())?, Effort::Small)?;
        }
        Ok(())
    }

    /// Reads in the order on disk, and answers in the order asked.
    fn read_all(&self, objects: &[Location]) -> Result<Vec<(Id, Bytes)>> {
        let mut on_disk: Vec<_> = objects.iter().enumerate().collect();
        on_disk.sort_unstable_by_key(|(_, at)| at.order());
        let read = |(index, at): (usize, &Location)| Ok((index, (at.id, self.read_any(at)?)));
        let mut read = on_disk.into_par_iter().map(read).collect::<Result<Vec<_>>>()?;
        read.sort_unstable_by_key(|(index, _)| *index);
        Ok(read.into_iter().map(|(_, object)| object).collect())
    }

    fn read_any(&self, at: &Location) -> Result<Bytes> {
        self.read(at).or_else(|_| self.get(at.id))
    }
}
