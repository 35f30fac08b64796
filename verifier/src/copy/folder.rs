use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use benchproof_store::pack::Pack;
use benchproof_store::{Id, durable};
use walkdir::WalkDir;

use super::{CHECKPOINT, FOLDERS, PackFile, ReadFiles, WriteFiles};
use crate::{Error, Flaw, Result};

/// A public copy in a local folder.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    _lock: Option<File>,
}

impl Folder {
    /// For reading.
    pub fn open(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), _lock: None }
    }

    /// For publishing: makes the folder if it is new, and waits for any other publisher.
    pub fn create(root: impl Into<PathBuf>) -> Result<Self> {
        let root = root.into();
        durable::create_folder(&root)?;
        // The lock is on the folder itself, which leaves no file in the copy. Windows cannot.
        let lock = cfg!(unix).then(|| File::open(&root).and_then(|dir| dir.lock().map(|()| dir)));
        let _lock = lock.transpose().map_err(Error::io("lock", root.display()))?;
        Ok(Self { root, _lock })
    }

    /// Checks a pack's size and table. Its frames are not read yet.
    pub(crate) fn open_pack(&self, pack: &PackFile) -> Result<Pack> {
        let (name, path) = (pack.path(), self.root.join(pack.path()));
        match size_of_file(&path).map_err(Error::io("read", &name))? {
            None => Err(Error::bad(name)(Flaw::Missing)),
            Some(found) if found != pack.size => {
                Err(Error::bad(name)(Flaw::WrongSize { expected: pack.size, found }))
            }
            Some(_) => Pack::open(path).map_err(Error::bad(name)),
        }
    }
}

/// Only a regular file counts: a stranger's copy could hold a pipe, on which a read never ends.
fn size_of_file(path: &Path) -> io::Result<Option<u64>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        found => found.map(|found| found.is_file().then_some(found.len())),
    }
}

impl ReadFiles for Folder {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let (path, mut bytes) = (self.root.join(path), Vec::new());
        if size_of_file(&path)?.is_none() {
            return Ok(None);
        }
        File::open(path)?.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }
}

impl WriteFiles for Folder {
    fn list(&self) -> io::Result<Vec<String>> {
        let in_copy = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() != 1 || entry.file_type().is_file() || FOLDERS.contains(&&*name)
        };
        let mut paths = Vec::new();
        for entry in WalkDir::new(&self.root).into_iter().filter_entry(in_copy) {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.root).ok().and_then(Path::to_str);
            let path = path.filter(|_| entry.file_type().is_file());
            paths.extend(path.map(|path| path.replace(std::path::MAIN_SEPARATOR, "/")));
        }
        Ok(paths)
    }

    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.root.join(path);
        durable::create_folder(path.parent().unwrap_or(&self.root))
            .and_then(|()| durable::write(&path, bytes))
            .map_err(io::Error::other)
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        let file = self.root.join(path);
        match fs::remove_file(&file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        // The folder of a partial tile goes with its last file. Until then this fails, harmlessly.
        if let Some(folder) = file.parent().filter(|_| path.contains(".p/")) {
            fs::remove_dir(folder).ok();
        }
        Ok(())
    }

    fn swap_checkpoint(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool> {
        let unchanged = self.read(CHECKPOINT, old.map_or(0, <[u8]>::len) as u64)?.as_deref() == old;
        if unchanged { self.write(CHECKPOINT, new).map(|()| true) } else { Ok(false) }
    }

    fn objects_in(&self, pack: &PackFile) -> Result<Vec<Id>> {
        Ok(self.open_pack(pack)?.objects().map(|(id, _)| id).collect())
    }
}
