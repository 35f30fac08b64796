//! The names in each folder of an image. An overlay hides what was deleted, so these tell.
//!
//! Listing them is the one step that takes longer for a larger image, so it is done once for each
//! image, and kept.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use benchproof_store::durable;

use crate::inside::{converse, record};
use crate::{Error, Result, Session};

/// By their folders' paths. The root's is empty.
pub(super) type Names = BTreeMap<Vec<u8>, BTreeSet<Vec<u8>>>;

/// An open file, so that `cleanup` may remove it meanwhile.
pub(super) struct ImageNames(File);

const ACTION: &str = "list the image's files";

impl ImageNames {
    pub(super) fn of(session: &Session, skipped: &[String], kept: Option<&Path>) -> Result<Self> {
        if let Some(file) = kept.and_then(|path| File::open(path).ok()) {
            return Ok(Self(file));
        }
        let folder = kept.and_then(Path::parent).filter(|it| durable::create_folder(it).is_ok());
        let staged = folder.and_then(|folder| durable::stage(folder).ok());
        let file = staged.as_ref().map_or_else(tempfile::tempfile, |it| it.as_file().try_clone());
        let file = file.map_err(Error::during(ACTION))?;
        let words = ["scan", "names", "--"].map(String::from).into_iter().chain(skipped.to_vec());
        converse(&*session.backend, &session.helper(words)?, ACTION, |said, _| {
            let mut out = BufWriter::new(&file);
            io::copy(said, &mut out).and_then(|_| out.flush())
        })?;
        // If it cannot be kept, the next run lists the image again.
        drop(staged.zip(kept).map(|(staged, path)| durable::commit(staged, path)));
        Ok(Self(file))
    }

    pub(super) fn within(&self, folders: &BTreeSet<&[u8]>) -> Result<Names> {
        let read = |from: &mut dyn Read| -> io::Result<Names> {
            let mut names = Names::new();
            while let Some(mut listed) = record::read(from)? {
                if let Some(folder) = listed.nth(1).filter(|it| folders.contains(&it[..])) {
                    names.entry(folder).or_default().extend(listed);
                }
            }
            Ok(names)
        };
        let mut file = &self.0;
        file.rewind().and_then(|()| read(&mut BufReader::new(file))).map_err(Error::during(ACTION))
    }
}
