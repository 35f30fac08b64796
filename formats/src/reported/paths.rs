//! Tells what a path holds, by its content, and hands it to its reader.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use benchproof_objects::Id;
use flate2::read::MultiGzDecoder;
use tempfile::TempDir;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::collection::{Collection, Offer};
use super::error::CollectError;
use super::packed::{Unpacker, is_tar};
use super::table::Table;
use super::table_error::{MAX_BYTES, TableError};
use super::{published, spreadsheet};
use crate::text::decode;
use crate::trial::Trial;

const STANDARD_INPUT: &str = "-";
/// A pipe, then gzip, then an archive, then a gzipped file.
const MAX_NESTING: usize = 4;
const UNSUPPORTED: [(&[u8], &str); 6] = [
    (b"PAR1", "a Parquet file"),
    (b"ARROW1", "an Arrow file"),
    (b"\xd0\xcf\x11\xe0", "an .xls or a password-protected workbook"),
    (b"SQLite format 3", "an SQLite database"),
    (b"%PDF", "a PDF"),
    (b"version https://git-lfs", "a Git LFS pointer, and not the file itself"),
];

/// Up to the limit of a table or a log.
pub(super) fn read_whole(from: impl Read) -> Result<Vec<u8>, CollectError> {
    let mut bytes = Vec::new();
    from.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES { Err(TableError::TooLarge.into()) } else { Ok(bytes) }
}

fn head(from: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    from.take(512).read_to_end(&mut head)?;
    Ok(head)
}

impl Collection<'_> {
    /// Reads a file or a folder, or standard input for `-`.
    pub fn read(&mut self, path: &Path) -> Result<(), CollectError> {
        if path == Path::new(STANDARD_INPUT) {
            self.read_stream(path, io::stdin().lock())
        } else if path.metadata().map(|it| it.is_dir() || it.is_file())? {
            self.read_path(path)
        } else {
            self.read_stream(path, File::open(path)?)
        }
    }

    /// What comes through a pipe has no path by which to know it again, so it never looks edited.
    fn read_stream(&mut self, path: &Path, from: impl Read) -> Result<(), CollectError> {
        let first = self.collected.offers.len();
        self.read_unpacked(path, |mut to| to.file(Path::new("input"), 0, from))?;
        let number = self.ledger.size() as usize;
        for (at, offer) in self.collected.offers.iter_mut().enumerate().skip(first) {
            offer.source = offer.source.map(|_| Id::of(format!("{number}:{at}").as_bytes()));
        }
        Ok(())
    }

    fn read_path(&mut self, path: &Path) -> Result<(), CollectError> {
        if path.is_dir() {
            return self.read_folder(path);
        }
        let start = head(File::open(path)?)?;
        if let Some((_, what)) = UNSUPPORTED.iter().find(|(mark, _)| start.starts_with(mark)) {
            Err(CollectError::Unsupported(what))
        } else if start.starts_with(b"PK\x03\x04") {
            self.read_zip(path)
        } else if start.starts_with(b"\x1f\x8b") {
            let content = || File::open(path).map(MultiGzDecoder::new);
            let (holds_tar, content) = (is_tar(&head(content()?)?), content()?);
            self.read_unpacked(path, |mut to| match holds_tar {
                true => to.tar(content),
                false => to.file(Path::new("input"), 0, content.take(MAX_BYTES + 1)),
            })
        } else if is_tar(&start) {
            self.read_unpacked(path, |to| to.tar(File::open(path)?))
        } else {
            let bytes = read_whole(File::open(path)?)?;
            let text = decode(&bytes)?;
            match published::read_text(self, path, &text)? {
                true => Ok(()),
                false => self.read_table(path, &text),
            }
        }
    }

    fn read_folder(&mut self, path: &Path) -> Result<(), CollectError> {
        let folders = Trial::find(path)?;
        let has_trial = folders.iter().any(|folder| Trial::read(folder).is_ok());
        if !has_trial && published::read_folder(self, path)? {
            Ok(())
        } else if folders.is_empty() {
            Err(CollectError::NoTrials)
        } else {
            self.read_jobs(path, &folders)
        }
    }

    fn read_zip(&mut self, path: &Path) -> Result<(), CollectError> {
        let mut zip = ZipArchive::new(File::open(path)?)?;
        let has = |name| zip.index_for_name(name).is_some();
        if has("xl/workbook.xml") {
            let (text, warning) = spreadsheet::as_csv(path, &mut zip, self.options)?;
            warning.into_iter().for_each(|warning| self.warn(path, warning));
            self.read_table(path, &text)
        } else if has("mimetype") && has("content.xml") {
            Err(CollectError::Unsupported("an OpenDocument file"))
        } else if published::inspect::is_log(&zip) {
            published::inspect::read_zip(self, path, &mut zip)
        } else {
            self.read_unpacked(path, |to| to.zip(&mut zip))
        }
    }

    /// Reads what `unpack` writes: its one file, or else the folder.
    fn read_unpacked(
        &mut self,
        path: &Path,
        unpack: impl FnOnce(Unpacker<'_>) -> Result<(), CollectError>,
    ) -> Result<(), CollectError> {
        if self.copies.len() >= MAX_NESTING {
            return Err(CollectError::Nested);
        }
        let folder = TempDir::with_prefix("benchproof-import-")?;
        unpack(Unpacker::new(folder.path()))?;
        let files = WalkDir::new(folder.path()).into_iter().flatten();
        let files: Vec<_> = files.filter(|it| it.file_type().is_file()).take(2).collect();
        let copy = match &files[..] {
            [only] if only.file_name() != "result.json" => only.path(),
            _ => folder.path(),
        };
        self.copies.push((copy.to_owned(), path.to_owned()));
        let read = self.read_path(copy);
        self.copies.pop();
        read
    }

    fn read_table(&mut self, path: &Path, text: &str) -> Result<(), CollectError> {
        let mut table = Table::parse_with(text, self.options, &self.ledger.policy())?;
        let unit = if table.is_list { "item" } else { "line" };
        for (line, why) in table.skipped {
            self.skip(path, format!("{unit} {line}"), why);
        }
        table.warnings.into_iter().for_each(|warning| self.warn(path, warning));
        self.warn_of_window(path, table.most_attempted);

        // An exported trial's id starts with that of the import that holds it.
        let own = self.ledger.imports().filter(|it| it.benchmark == self.options.benchmark);
        let own: Vec<String> = own.map(|import| format!("{}:", import.id)).collect();
        let is_own = |id: &str| own.iter().any(|import| id.starts_with(import));
        let all = table.trials.len();
        table.trials.retain(|trial| !trial.id.as_deref().is_some_and(is_own));
        self.count_known(all - table.trials.len());
        let source = Some(self.source_of(path));
        self.offer(path, Offer { source, trials: table.trials, is_in_order: table.is_export });
        Ok(())
    }
}
