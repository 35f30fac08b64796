//! A store's images. They lie beside the log, whose tasks pin them, and are private until shared.

use std::path::Path;

use benchproof_images::{Digest, Result, Shelf};

use crate::{Archive, ArchiveError};

/// Moves an image from one shelf to the other, if it is there.
fn transfer(image: Digest, from: &Shelf, to: &Shelf) -> Result<()> {
    let Some(config) = from.config(image)? else { return Ok(()) };
    to.writer(true)?.add_image(from, &config)?;
    from.remove(&[image], false)
}

/// The shared shelf, and the private one.
pub fn shelves_in(store: &Path) -> [Shelf; 2] {
    [Shelf::shared_in(store), Shelf::private_in(store)]
}

pub fn unshare_in(store: &Path, image: Digest) -> Result<()> {
    let [shared, private] = shelves_in(store);
    transfer(image, &shared, &private)
}

impl Archive {
    pub fn shelves(&self) -> [Shelf; 2] {
        shelves_in(self.store.root())
    }

    /// From now on it is served and published. It must be on one of the shelves.
    pub fn share_image(&self, image: Digest) -> crate::Result<()> {
        let [shared, private] = self.shelves();
        transfer(image, &private, &shared)?;
        let sent = self.upstream.as_ref().map(|hub| hub.send_image(&shared, image));
        sent.transpose().map(drop).map_err(ArchiveError::Upstream)
    }

    pub fn unshare_image(&self, image: Digest) -> crate::Result<()> {
        let withdrawn = self.upstream.as_ref().map(|hub| hub.withdraw_image(image));
        withdrawn.transpose().map_err(ArchiveError::Upstream)?;
        Ok(unshare_in(self.store.root(), image)?)
    }
}
