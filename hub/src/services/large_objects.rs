//! Objects that are too large to hold in memory for everyone who asks. Each is packed into a file
//! with no name, which all who are reading it share, and which goes with the last of them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use benchproof_objects::{Bundle, Error, Id};
use benchproof_store::Area;

use crate::state::locked;

const TAR_BLOCK_BYTES: usize = 512;
const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct LargeObjects(Mutex<HashMap<Id, Weak<BundleFile>>>);

/// A bundle of one object.
pub(crate) struct BundleFile(Mutex<File>);

impl LargeObjects {
    /// One is packed at a time.
    pub(crate) fn bundle(
        &self,
        area: &Area,
        id: Id,
        folder: &Path,
    ) -> Result<Arc<BundleFile>, Error> {
        let mut open = locked(&self.0);
        open.retain(|_, file| file.strong_count() > 0);
        if let Some(file) = open.get(&id).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let file = tempfile::tempfile_in(folder).map_err(Error::io("write in", folder))?;
        let file = Arc::new(BundleFile(pack(area, id, file)?.into()));
        open.insert(id, Arc::downgrade(&file));
        Ok(file)
    }
}

/// The object's tar member in one zstd frame, then an empty bundle, which ends the archive.
fn pack(area: &Area, id: Id, file: File) -> Result<File, Error> {
    let (size, failed) = (area.size_of(id)?, |source| Error::Output { id, source });
    let mut header = tar::Header::new_gnu();
    header.set_path(format!("objects/{id}")).map_err(failed)?;
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    let mut frame = zstd::Encoder::new(file, 1).map_err(failed)?;
    frame.write_all(header.as_bytes()).map_err(failed)?;
    area.copy_to(id, &mut frame)?;
    let padding = size.next_multiple_of(TAR_BLOCK_BYTES as u64) - size;
    frame.write_all(&[0; TAR_BLOCK_BYTES][..padding as usize]).map_err(failed)?;
    let mut file = frame.finish().map_err(failed)?;
    file.write_all(&Bundle::default().to_bytes()?).map_err(failed)?;
    Ok(file)
}

impl BundleFile {
    /// Empty at the end.
    pub(crate) fn chunk_at(&self, offset: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut chunk) = (locked(&self.0), Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        Read::take(&mut *file, CHUNK_BYTES).read_to_end(&mut chunk)?;
        Ok(chunk)
    }
}
