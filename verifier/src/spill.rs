//! Scratch space for tables and unpacked nodes: memory at first, then a temporary file.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "it has a scratch file")]

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use benchproof_objects::{Error, Result};
use bytes::Bytes;

const MEMORY_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Spill(Mutex<State>);

#[derive(Default)]
struct State {
    in_memory: usize,
    file: Option<Arc<File>>,
}

pub(crate) enum Spilled {
    Memory(Bytes),
    File { file: Arc<File>, start: u64 },
}

impl Spill {
    pub(crate) fn put(&self, bytes: Vec<u8>) -> Result<Spilled> {
        self.write(bytes).map_err(scratch_failed)
    }

    fn write(&self, bytes: Vec<u8>) -> io::Result<Spilled> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.in_memory + bytes.len() <= MEMORY_BYTES {
            state.in_memory += bytes.len();
            return Ok(Spilled::Memory(bytes.into_boxed_slice().into()));
        }
        let file = match &state.file {
            Some(file) => file.clone(),
            None => {
                let append =
                    |path: &_| File::options().read(true).append(true).create_new(true).open(path);
                state
                    .file
                    .insert(Arc::new(tempfile::Builder::new().make(append)?.into_file()))
                    .clone()
            }
        };
        let start = file.metadata()?.len();
        (&*file).write_all(&bytes)?;
        Ok(Spilled::File { file, start })
    }
}

impl Spilled {
    pub(crate) fn read(&self, offset: usize, length: usize) -> Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.slice(offset..offset + length)),
            Self::File { file, start } => {
                let mut bytes = vec![0; length];
                read_at(file, &mut bytes, start + offset as u64).map_err(scratch_failed)?;
                Ok(bytes.into())
            }
        }
    }
}

fn scratch_failed(source: io::Error) -> Error {
    Error::Io { action: "use a temporary file in", path: std::env::temp_dir(), source }
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let count = std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?;
    if count == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_in_memory_reads_back_from_the_file() {
        let spill = Spill::default();
        let first = spill.put(vec![7; MEMORY_BYTES]).unwrap();
        let spilled = [b"one two", b"six ten"].map(|text| spill.put(text.to_vec()).unwrap());
        assert!(matches!((&first, &spilled[0]), (Spilled::Memory(_), Spilled::File { .. })));
        assert_eq!(first.read(MEMORY_BYTES - 2, 2).unwrap(), [7, 7][..]);
        assert_eq!(spilled.map(|spilled| spilled.read(4, 3).unwrap()), ["two", "ten"]);
    }
}
