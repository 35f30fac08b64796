//! Objects on their way somewhere, of which there may be more than fit in memory.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use benchproof_objects::{Bundle, Error, Id, Objects, Result, Source};
use bytes::Bytes;

use crate::durable;

const IN_MEMORY_BYTES: usize = 16 << 20;

/// Keeps the first blobs in memory, and the rest in a nameless temporary file. That lasts as long
/// as any [`Objects`] that has one of them.
#[derive(Clone, Debug, Default)]
pub struct Spool {
    in_memory: usize,
    /// `None` is the system's temporary folder.
    folder: Option<PathBuf>,
    file: Option<Arc<Mutex<File>>>,
}

impl Spool {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), ..Self::default() }
    }

    pub fn keep(&mut self, objects: &mut Objects, bytes: Bytes) -> Result<Id> {
        if self.in_memory + bytes.len() <= IN_MEMORY_BYTES {
            self.in_memory += bytes.len();
            return Ok(objects.put_blob(bytes).id());
        }
        let (id, size) = (Id::of(&bytes), bytes.len());
        if objects.contains(id)? {
            return Ok(id);
        }
        let folder = self.folder.clone().unwrap_or_else(std::env::temp_dir);
        let failed = |folder: &Path, error| Error::io("use a temporary file in", folder)(error);
        let shared = match self.file.clone() {
            Some(file) => file,
            None => {
                let file = tempfile::tempfile_in(&folder).map_err(|it| failed(&folder, it))?;
                self.file.insert(Arc::new(file.into())).clone()
            }
        };
        let mut file = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let written =
            file.seek(SeekFrom::End(0)).and_then(|at| file.write_all(&bytes).map(|()| at));
        let start = written.map_err(|error| failed(&folder, error))?;
        drop(file);
        objects.put_deferred(id, size as u64, move || {
            let mut file = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let mut bytes = vec![0; size];
            let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes));
            read.map(|()| bytes.into()).map_err(|error| failed(&folder, error))
        });
        Ok(id)
    }

    pub fn copy(
        &mut self,
        objects: &mut Objects,
        source: &impl Source,
        ids: impl IntoIterator<Item = Id>,
    ) -> Result<()> {
        ids.into_iter().try_for_each(|id| self.keep(objects, source.get(id)?).map(drop))
    }
}

/// Reads an untrusted bundle of any size that a log takes.
pub fn read_bundle(file: File) -> Result<Bundle> {
    let mut spool = Spool::default();
    let mut keep = |objects: &mut Objects, bytes| spool.keep(objects, bytes);
    Bundle::read_keeping(BufReader::new(file), Bundle::LARGEST, &mut keep)
}

/// Creates or replaces `path`, durably.
pub fn write_bundle(path: &Path, bundle: &Bundle) -> Result<()> {
    durable::write_with(path, |file| {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        bundle.write(&mut out).map_err(|error| match error {
            Error::BundleIo { source, .. } | Error::Tar { source } => {
                Error::io("write", path)(source)
            }
            error => error,
        })?;
        out.flush().map_err(Error::io("write", path))
    })
}
