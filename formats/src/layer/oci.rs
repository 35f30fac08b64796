//! A layer as the tar that OCI images are made of.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use benchproof_objects::Error;
use tar::{Builder, EntryType, Header};

use super::{Kind, Layer};
use crate::Bulk;

/// Before a name: the file of that name is deleted.
const WHITEOUT: &[u8] = b".wh.";

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Writes each layer as `NAME.tar`. It makes `folder` only if there are any.
pub fn write_tars(bulk: &Bulk<'_>, folder: &Path) -> benchproof_objects::Result<()> {
    for name in Layer::names(bulk) {
        let (Some(layer), path) = (Layer::read(bulk, name)?, folder.join(format!("{name}.tar")))
        else {
            continue;
        };
        let file = fs::create_dir_all(folder).and_then(|()| File::create_new(&path));
        file.and_then(|file| layer.write_tar(BufWriter::new(file)))
            .map_err(Error::io("write", &path))?;
    }
    Ok(())
}

impl Layer<'_> {
    /// Without extended attributes, or fractions of seconds.
    fn write_tar(&self, out: impl Write) -> io::Result<()> {
        let (mut archive, mut content) = (Builder::new(out), self.content(0));
        for change in &self.changes {
            let (mut header, mut path) = (Header::new_gnu(), change.path.as_bytes().to_vec());
            let attributes = change.attributes.clone().unwrap_or_default();
            header.set_mode(attributes.mode);
            header.set_uid(attributes.uid.into());
            header.set_gid(attributes.gid.into());
            header.set_mtime(attributes.mtime.0.try_into().unwrap_or(0));
            header.set_size(change.size());
            let (kind, target) = match &change.kind {
                Kind::Folder => (EntryType::Directory, None),
                Kind::Fifo => (EntryType::Fifo, None),
                Kind::Symlink(target) => (EntryType::Symlink, Some(&target.0[..])),
                Kind::HardLink(first) => (EntryType::Link, Some(first.as_bytes())),
                Kind::File(_) | Kind::Deleted => (EntryType::Regular, None),
            };
            if change.kind == Kind::Deleted {
                let name = path.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
                path.splice(name..name, WHITEOUT.iter().copied());
            }
            header.set_entry_type(kind);
            match target {
                Some(target) => {
                    archive.append_link(&mut header, path_of(&path), path_of(target))?
                }
                None => archive.append_data(
                    &mut header,
                    path_of(&path),
                    (&mut content).take(change.size()),
                )?,
            }
        }
        archive.into_inner()?.flush()
    }
}
