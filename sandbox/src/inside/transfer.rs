//! Copying files through the helper, which needs no `tar` in the image.

use std::io::{self, BufReader, BufWriter, Read, Write};

use benchproof_formats::layer::{Attributes, Change, Kind, LayerPath, RawText};
use benchproof_objects::{Budget, Entry, Files, FilesLimit, RelativePath};

use super::{command, converse, record};
use crate::backend::Backend;
use crate::layers::{read_change, send_change};
use crate::transfer::{leaves, now};
use crate::{Error, Result};

pub(crate) fn put(backend: &dyn Backend, files: &Files) -> Result<()> {
    let mtime = (now().cast_signed(), 0);
    converse(backend, &command(["apply"]), "copy files into the sandbox", |_, input| {
        let mut input = BufWriter::new(input);
        record::end(&mut input)?;
        for (path, entry) in leaves(files) {
            let (kind, mode, content): (_, _, &[u8]) = match entry {
                Entry::Folder => (Kind::Folder, 0o755, b""),
                Entry::Symlink { target } => {
                    (Kind::Symlink(RawText(target.clone().into())), 0, b"")
                }
                Entry::File { bytes, executable } => {
                    (Kind::File(bytes.len() as u64), if *executable { 0o755 } else { 0o644 }, bytes)
                }
            };
            let path = LayerPath::new(path.as_str()).map_err(io::Error::other)?;
            let attributes = Some(Attributes { mode, mtime, ..Attributes::default() });
            send_change(&Change { path, kind, attributes }, &mut input)?;
            input.write_all(content)?;
        }
        record::end(&mut input)
    })
}

pub(crate) fn get(
    backend: &dyn Backend,
    folder: &str,
    name: &str,
    limit: FilesLimit,
) -> Result<Files> {
    let above = format!("{}/", folder.trim_end_matches('/'));
    let (path, most) = (format!("{above}{name}"), limit.entries.saturating_add(1).to_string());
    let (words, action) = (["send", &path[1..], &most], format!("copy {path}"));
    let found = converse(backend, &command(words), &action, |said, _| {
        read(&mut BufReader::with_capacity(1 << 18, said), above.len() - 1, limit)
    });
    // Content that is refused is the task's fault, and a broken stream the environment's.
    found.map_err(|error| match error {
        Error::Environment { action, source } => {
            match source.downcast::<io::Error>().map(|it| it.downcast()) {
                Ok(Ok(source)) => Error::Content { path, source },
                Ok(Err(broken)) => Error::during(action)(broken),
                Err(source) => Error::Environment { action, source },
            }
        }
        error => error,
    })
}

/// Each path loses its first `skipped` bytes.
fn read(said: &mut dyn Read, skipped: usize, limit: FilesLimit) -> io::Result<Files> {
    let text = |bytes: &[u8]| {
        let path = RawText(bytes.to_vec()).to_string();
        let refused = benchproof_objects::Error::BadPath { path, reason: "it is not UTF-8" };
        String::from_utf8(bytes.to_vec()).map_err(|_| io::Error::other(refused))
    };
    let relative = |path: &[u8]| {
        RelativePath::new(&text(path.get(skipped..).unwrap_or_default())?).map_err(io::Error::other)
    };
    let (mut files, mut budget) = (Files::new(), Budget::new(limit));
    while let Some(mut named) = record::read(said)? {
        let named = named.field()?;
        let path = relative(&named)?;
        let change = read_change(LayerPath::new(named).map_err(io::Error::other)?, said)?;
        let mut spend = |bytes: u64| budget.spend(&path, bytes).map_err(io::Error::other);
        spend(change.size())?;
        let entry = match change.kind {
            Kind::Folder => Entry::Folder,
            Kind::Symlink(target) => Entry::Symlink { target: text(&target.0)? },
            Kind::HardLink(first) => match files.get(relative(first.as_bytes())?.as_str()) {
                Some(copy @ Entry::File { bytes, .. }) => {
                    spend(bytes.len() as u64).map(|()| copy.clone())?
                }
                _ => continue,
            },
            Kind::File(size) => {
                let mut bytes = vec![0; size as usize];
                said.read_exact(&mut bytes)?;
                let executable = change.attributes.is_some_and(|it| it.mode & 0o100 != 0);
                Entry::File { bytes: bytes.into(), executable }
            }
            Kind::Deleted | Kind::Fifo => continue,
        };
        files.insert(path, entry).map_err(io::Error::other)?;
    }
    Ok(files)
}
