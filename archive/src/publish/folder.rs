use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use benchproof_objects::Id;
use benchproof_store::durable;
use benchproof_verifier::copy::{CHECKPOINT, FOLDERS, PackFile};
use benchproof_verifier::{Error, Folder, ReadFiles, Result};
use walkdir::WalkDir;

use super::WriteFiles;

/// A public copy in a local folder, which no other publisher can write to meanwhile.
#[derive(Debug)]
pub struct LockedFolder {
    root: PathBuf,
    _lock: Option<File>,
}

impl LockedFolder {
    /// Makes the folder if it is new, and waits for any other publisher.
    pub fn create(root: impl Into<PathBuf>) -> Result<Self> {
        let root = root.into();
        durable::create_folder(&root)?;
        // The lock is on the folder itself, which leaves no file in the copy. Windows cannot.
        let lock = cfg!(unix).then(|| File::open(&root).and_then(|dir| dir.lock().map(|()| dir)));
        let _lock = lock.transpose().map_err(Error::io("lock", root.display()))?;
        Ok(Self { root, _lock })
    }
}

impl ReadFiles for LockedFolder {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        Folder::open(&self.root).read(path, limit)
    }
}

impl WriteFiles for LockedFolder {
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
        Ok(pack.open(&Folder::open(&self.root))?.objects().map(|(id, _)| id).collect())
    }
}
