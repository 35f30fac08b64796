//! Pins, which keep objects, and the list of ids that are refused.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use benchproof_objects::{AnyLink, Error, Id, MAX_NODE_BYTES, Result, Source, outline};

use super::{Store, list_ids, remove_if_present};
use crate::durable;

const PINS: &str = "pins";
/// What a refused id's file holds until the blob is erased.
const UNFINISHED: &[u8] = b"erasing\n";

impl Store {
    fn pin_files(&self, id: Id) -> [PathBuf; 2] {
        ["blob", "node"].map(|kind| self.root().join(PINS).join(format!("{id}.{kind}")))
    }

    /// Makes `link` a root for `gc`. The caller has had a hold since it stored the objects.
    pub(super) fn pin(&self, link: AnyLink) -> Result<()> {
        let [blob, node] = self.pin_files(link.id());
        durable::create_folder(&self.root().join(PINS))?;
        durable::write(if matches!(link, AnyLink::Node(_)) { &node } else { &blob }, b"")
    }

    /// Takes out the one pin whose id starts with `prefix`. Its object need not be readable.
    #[doc(hidden)]
    pub fn unpin(&self, prefix: &str) -> Result<Id> {
        let (digits, prefix) = (prefix.to_ascii_lowercase(), prefix.to_owned());
        let pinned: BTreeSet<Id> = self.pins()?.into_iter().map(AnyLink::id).collect();
        let named = |id: &Id| !digits.is_empty() && id.to_string().starts_with(&digits);
        let id = match pinned.into_iter().filter(named).take(5).collect::<Vec<_>>()[..] {
            [id] => id,
            [] => return Err(Error::NotPinned { prefix }),
            ref several => {
                return Err(Error::AmbiguousPrefix { prefix, candidates: several.to_vec() });
            }
        };
        self.pin_files(id).iter().try_for_each(|file| remove_if_present(file))?;
        durable::sync_folder(&self.root().join(PINS)).map(|()| id)
    }

    #[doc(hidden)]
    pub fn pins(&self) -> Result<Vec<AnyLink>> {
        let folder = self.root().join(PINS);
        let blobs = list_ids(&folder, ".blob")?.into_iter().map(AnyLink::Blob);
        Ok(blobs.chain(list_ids(&folder, ".node")?.into_iter().map(AnyLink::Node)).collect())
    }

    /// An id that a user gave, as a link: a node if it reads as one, and else a blob.
    #[doc(hidden)]
    pub fn link_to(&self, id: Id) -> Result<AnyLink> {
        let too_large = self.public.size_of(id).is_ok_and(|size| size > MAX_NODE_BYTES as u64);
        let is_node = !too_large && outline(&self.get(id)?).is_ok();
        Ok(if is_node { AnyLink::Node(id) } else { AnyLink::Blob(id) })
    }

    #[doc(hidden)]
    pub fn is_removed(&self, id: Id) -> bool {
        self.public.removed.join(id.to_string()).exists()
    }

    /// Whether [`remove`](Self::remove) has finished with this id, and it has not come back.
    #[doc(hidden)]
    pub fn is_erased(&self, id: Id) -> Result<bool> {
        let listed = fs::metadata(self.public.removed.join(id.to_string()));
        Ok(listed.is_ok_and(|file| file.len() == 0)
            && !self.public.contains(id)?
            && !self.withheld.contains(id)?)
    }

    /// Erases blobs from both areas, and refuses their ids from then on. It waits for writers, so
    /// the caller must have no hold. After a crash, calling it again finishes the work.
    #[doc(hidden)]
    pub fn remove(&self, ids: &BTreeSet<Id>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let list = |state: &[u8]| {
            let file = |id: &Id| self.public.removed.join(id.to_string());
            ids.iter().try_for_each(|id| durable::write(&file(id), state))
        };
        durable::create_folder(&self.public.removed)?;
        list(UNFINISHED)?;
        let (_packs, writers) = self.alone()?;
        // What such files hold is not known, so they may hold a copy.
        self.public.delete_leftovers()?;
        self.withheld.delete_leftovers()?;
        // Every writer from now on refuses the ids, so none need wait for the rest.
        drop(writers);
        for area in [&self.public, &self.withheld] {
            let mut old = area.open_packs()?;
            old.retain(|old| old.pack.objects().any(|(id, _)| ids.contains(&id)));
            area.rewrite(&old, |id| !ids.contains(&id))?;
            let quarantine = area.quarantine();
            if quarantine.exists() {
                fs::remove_dir_all(&quarantine).map_err(Error::io("delete", &quarantine))?;
            }
        }
        list(b"")
    }
}
