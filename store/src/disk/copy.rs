//! Copying one store's objects into another.

use benchproof_objects::{Error, Objects, Result, Source};

use super::{Area, Store};
use crate::{durable, pack};

impl Store {
    /// Takes all that `other` can read and this store lacks, in both areas, with its pins. No
    /// object is dropped here, so what `other` has lost is kept. The caller
    /// [keeps its packs](Self::keep_packs) in place.
    #[doc(hidden)]
    pub fn copy_from(&self, other: &Self) -> Result<()> {
        // Before the packs are listed, so that those hold all that is pinned.
        let pins = other.pins()?;
        let _hold = self.hold()?;
        // With this folder, `check` misses withheld content even if all of it is lost.
        durable::create_folder(&self.withheld.packs)?;
        self.public.copy_from(&other.public)?;
        self.withheld.copy_from(&other.withheld)?;
        let known = self.pins()?;
        pins.into_iter().filter(|pin| !known.contains(pin)).try_for_each(|pin| self.pin(pin))
    }
}

impl Area {
    fn copy_from(&self, other: &Self) -> Result<()> {
        for name in pack::list(&other.packs)? {
            let Some(opened) = unless_damaged(other.open_pack(name))? else { continue };
            if unless_damaged(self.put_pack(&opened.pack))?.is_some() {
                continue;
            }
            // Damage stays within a frame, so the pack's other frames are saved.
            for frame in opened.pack.frames() {
                let mut sound = Objects::new();
                for (id, _) in &frame.objects {
                    if !self.removed.join(id.to_string()).exists()
                        && let Some(bytes) = unless_damaged(other.get(*id))?
                    {
                        sound.put_blob(bytes);
                    }
                }
                self.put(&sound)?;
            }
        }
        Ok(())
    }
}

fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::BadPack { .. } | Error::Damaged { .. } | Error::Missing { .. }) => Ok(None),
        other => other.map(Some),
    }
}
