//! The logs' keys that an auditor has pinned, in one file for each log.

use std::path::{Path, PathBuf};
use std::{fs, io};

use benchproof_signer::{Trust, VerifierKey};
use benchproof_store::durable;

use crate::witness::origin_hash;

const EXTENSION: &str = "policy";

type Result<T> = std::result::Result<T, PinError>;

#[derive(Debug, thiserror::Error)]
pub enum PinError {
    #[error("another key is pinned for {origin}")]
    OtherKey { origin: String },
    #[error("no key is pinned for {origin}")]
    NotPinned { origin: String },
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Read(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Write(#[from] benchproof_objects::Error),
}

fn failed(action: &'static str, path: &Path) -> impl Fn(io::Error) -> PinError {
    move |source| PinError::Io { action, path: path.to_owned(), source }
}

pub struct Pins {
    folder: PathBuf,
}

impl Pins {
    pub fn in_home(home: &Path) -> Self {
        Self { folder: home.join("trust") }
    }

    /// `text` is the key, or a trust policy for it. A log's key never changes, so only the rest
    /// of a pin can be replaced.
    pub fn add(&self, key: &VerifierKey, text: &str) -> Result<()> {
        let path = self.path(key.name());
        if path.exists() && Trust::read(&path)?.logs() != std::slice::from_ref(key) {
            return Err(PinError::OtherKey { origin: key.name().to_owned() });
        }
        durable::create_folder(&self.folder)?;
        Ok(durable::write(&path, text.as_bytes())?)
    }

    pub fn remove(&self, origin: &str) -> Result<()> {
        let path = self.path(origin);
        if !path.exists() {
            return Err(PinError::NotPinned { origin: origin.to_owned() });
        }
        fs::remove_file(&path).map_err(failed("delete", &path))
    }

    /// In the order of their logs' keys.
    pub fn all(&self) -> Result<Vec<Trust>> {
        let pins = self.files()?.into_iter().map(Trust::read);
        let mut pins = pins.collect::<benchproof_signer::Result<Vec<_>>>()?;
        pins.sort_by(|one, other| one.logs().cmp(other.logs()));
        Ok(pins)
    }

    /// Each pin as it was written.
    pub fn texts(&self) -> Result<Vec<String>> {
        let read = |path: &PathBuf| fs::read_to_string(path).map_err(failed("read", path));
        self.files()?.iter().map(read).collect()
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed("list", &self.folder))?,
        };
        let paths: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
        let mut paths = paths.map_err(failed("list", &self.folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        Ok(paths)
    }

    fn path(&self, origin: &str) -> PathBuf {
        self.folder.join(format!("{}.{EXTENSION}", origin_hash(origin)))
    }
}

#[cfg(test)]
mod tests {
    use benchproof_signer::{KeyUse, SecretKey};

    use super::{PinError, Pins, VerifierKey};

    #[test]
    fn a_pin_gives_way_only_once_it_is_removed() -> Result<(), Box<dyn std::error::Error>> {
        let home = tempfile::tempdir()?;
        let pins = Pins::in_home(home.path());
        let key = || VerifierKey::new("a.example", KeyUse::Log, SecretKey::generate()?.public());
        let add = |key: &VerifierKey| pins.add(key, &format!("{key}\n"));
        let (first, second) = (key()?, key()?);
        add(&first)?;
        add(&first)?;
        assert!(matches!(add(&second), Err(PinError::OtherKey { .. })));
        pins.remove("a.example")?;
        assert!(matches!(pins.remove("a.example"), Err(PinError::NotPinned { .. })));
        add(&second)?;
        assert_eq!(pins.texts()?, [format!("{second}\n")]);
        Ok(())
    }
}
