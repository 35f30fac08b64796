//! In Docker and Kubernetes, files cross the sandbox's wall as tar, packed and unpacked on its
//! inside, so that no path or symlink is ever resolved on the host.

use std::io::{self, Read};
use std::time::SystemTime;

use benchproof_objects::{Entry, Files, FilesLimit, RelativePath};
use benchproof_store::FilesIo;
use tar::{Builder, EntryType, Header};

use crate::backend::Backend;
use crate::running::{Running, housekeeping, kill_group, run_checked};
use crate::{Error, Result};

const PACK: &str = r#"cd -- "$1" 2>/dev/null && [[ -e ./$2 || -L ./$2 ]] || exit 0
exec tar -cf - "./$2""#;

/// An absolute path without its first `/`, or `None` for `/` itself.
pub(crate) fn below_root(path: &str) -> Result<Option<RelativePath>> {
    let refuse = |reason| Error::BadRequest { what: "the path", value: path.to_owned(), reason };
    match path.strip_prefix('/').map(|rest| rest.trim_end_matches('/')) {
        None => Err(refuse("it is not absolute")),
        Some("") => Ok(None),
        Some(rest) => RelativePath::new(rest)
            .map(Some)
            .map_err(|_| refuse("it has a part that is empty, `.`, `..` or too long")),
    }
}

/// Folders with content are left for the unpacker to make, so that one which exists keeps its mode.
pub(crate) fn leaves(files: &Files) -> impl Iterator<Item = (&RelativePath, &Entry)> {
    let parents: std::collections::BTreeSet<_> =
        files.iter().filter_map(|(path, _)| path.parent()).collect();
    files.iter().filter(move |(path, _)| !parents.contains(*path))
}

/// Files are dated now, so that build tools see them as new.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

/// An archive to unpack at `/`.
pub(crate) fn pack(files: &Files) -> Result<Vec<u8>> {
    to_tar(files).map_err(Error::during("copy files into the sandbox"))
}

fn to_tar(files: &Files) -> io::Result<Vec<u8>> {
    let (mut archive, now) = (Builder::new(Vec::new()), now());
    for (path, entry) in leaves(files) {
        let mut header = Header::new_gnu();
        header.set_mtime(now);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(0);
        header.set_mode(0o755);
        match entry {
            Entry::Folder => {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, path.as_str(), io::empty())?;
            }
            Entry::Symlink { target } => {
                header.set_entry_type(EntryType::Symlink);
                archive.append_link(&mut header, path.as_str(), target)?;
            }
            Entry::File { bytes, executable } => {
                header.set_mode(if *executable { 0o755 } else { 0o644 });
                header.set_size(bytes.len() as u64);
                archive.append_data(&mut header, path.as_str(), &bytes[..])?;
            }
        }
    }
    archive.into_inner()
}

/// Tells a broken stream, which is the environment's fault, from content that is refused.
pub(crate) fn unpack(tar: impl Read, folder: &str, name: &str, limit: FilesLimit) -> Result<Files> {
    let path = format!("{}/{name}", folder.trim_end_matches('/'));
    Files::from_tar(tar, limit).map_err(|source| match source {
        benchproof_objects::Error::Tar { source } => Error::during(format!("copy {path}"))(source),
        source => Error::Content { path, source },
    })
}

pub(crate) fn put_through_exec<B: Backend + ?Sized>(backend: &B, files: &Files) -> Result<()> {
    let command = housekeeping("umask 022; exec tar -xmof -", &[]).stdin(pack(files)?);
    run_checked(backend, command, "copy files into the sandbox").map(drop)
}

pub(crate) fn get_through_exec<B: Backend + ?Sized>(
    backend: &B,
    folder: &str,
    name: &str,
    limit: FilesLimit,
) -> Result<Files> {
    let (mut tar, _stdin) = Running::start(backend, &housekeeping(PACK, &[folder, name]), false)?;
    let files = match unpack(&mut tar, folder, name, limit) {
        Ok(files) => files,
        Err(error) => {
            let group = tar.group;
            drop(tar);
            kill_group(backend, group)?;
            return Err(error);
        }
    };
    let action = format!("copy {name} out of {folder}");
    io::copy(&mut (&mut tar).take(1 << 20), &mut io::sink()).map_err(Error::during(&action))?;
    match tar.exit {
        // 1 says that a file changed as it was read, as one may beside a running command.
        Some(0 | 1) => Ok(files),
        _ => Err(Error::during(action)(tar.stderr.text())),
    }
}
