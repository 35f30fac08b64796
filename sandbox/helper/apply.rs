//! Makes the changes of a layer. A folder of the layer takes the place of any link that is there,
//! so nothing below it is written through one.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use crate::record::{self, Record};
use crate::{about, from_root, system, unless_gone};

/// Takes a series of paths to look at first, each with the most bytes to tell; then the changes.
pub(crate) fn apply(input: &mut dyn Read, out: &mut dyn Write) -> io::Result<()> {
    while let Some(mut asked) = record::read(input)? {
        let (name, most) = (asked.field()?, asked.parsed()?);
        let path = from_root(&name);
        if let Ok(found) = fs::metadata(&path) {
            let content = (found.is_file() && found.len() <= most).then(|| fs::read(path).ok());
            record::write(out, &Vec::from_iter([name].into_iter().chain(content.flatten())))?;
        }
    }
    record::end(out).and_then(|()| change_all(input))
}

/// Makes a layer of an overlay in the current folder, which no path or link can then leave.
pub(crate) fn unpack(input: &mut dyn Read) -> io::Result<()> {
    std::os::unix::fs::chroot(".")?;
    // After a power cut, a layer that has its name must have its files.
    change_all(input).and_then(|()| system::sync_disk_of("/".as_ref()))
}

fn change_all(input: &mut dyn Read) -> io::Result<()> {
    let mut folders = Vec::new();
    while let Some(mut change) = record::read(input)? {
        let path = from_root(&change.field()?);
        change_one(&path, change, input, &mut folders).map_err(about(&path))?;
    }
    // Last, since writing in a folder changes its time, and passes its access list on.
    for (path, attributes) in folders.into_iter().filter(|(path, _)| is_folder(path)) {
        set_attributes(&path, attributes).map_err(about(&path))?;
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

fn change_one(
    path: &Path,
    mut change: Record,
    input: &mut dyn Read,
    folders: &mut Vec<(PathBuf, Record)>,
) -> io::Result<()> {
    let kind = change.field()?;
    if kind == b"opaque" {
        return fs::create_dir_all(path)
            .and_then(|()| system::set_xattr(path, b"user.overlay.opaque", b"y"));
    }
    if kind != b"folder" || !is_folder(path) {
        remove(path)?;
    }
    if kind == b"deleted" {
        return Ok(());
    }
    path.parent().filter(|parent| !parent.exists()).map(fs::create_dir_all).transpose()?;
    let detail = change.field()?;
    match &kind[..] {
        b"folder" => {
            folders.push((path.to_owned(), change));
            return fs::create_dir_all(path);
        }
        b"link" => return fs::hard_link(from_root(&detail), path),
        b"symlink" => symlink(OsString::from_vec(detail), path)?,
        b"whiteout" => return system::make_whiteout(path),
        b"fifo" => system::make_fifo(path)?,
        _ => {
            let size = String::from_utf8_lossy(&detail).parse().map_err(io::Error::other)?;
            if io::copy(&mut input.take(size), &mut File::create(path)?)? != size {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
    }
    set_attributes(path, change)
}

/// A mount point, such as /etc/hosts, stays and is written over.
fn remove(path: &Path) -> io::Result<()> {
    let Some(found) = unless_gone(fs::symlink_metadata(path))? else { return Ok(()) };
    match if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(()),
        removed => removed,
    }
}

fn set_attributes(path: &Path, mut given: Record) -> io::Result<()> {
    let (mode, uid, gid) = (given.parsed()?, given.parsed()?, given.parsed()?);
    let (seconds, nanos, found) = (given.parsed()?, given.parsed()?, fs::symlink_metadata(path)?);
    // First, since it clears the set-user bit and capabilities.
    if (found.uid(), found.gid()) != (uid, gid) {
        lchown(path, Some(uid), Some(gid)).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => {
                io::Error::new(ErrorKind::Unsupported, format!("it has no user {uid}:{gid}"))
            }
            _ => error,
        })?;
    }
    if !found.is_symlink() {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    while let (Some(name), Some(value)) = (given.next(), given.next()) {
        system::is_kept(&name).then(|| system::set_xattr(path, &name, &value)).transpose()?;
    }
    system::set_time(path, seconds, nanos)
}

/// Adds the lines that /etc/hosts lacks.
pub(crate) fn add_hosts(lines: &[OsString]) -> io::Result<()> {
    let known = unless_gone(fs::read("/etc/hosts"))?.unwrap_or_default();
    let known = String::from_utf8_lossy(&known);
    let mut hosts = File::options().append(true).create(true).open("/etc/hosts")?;
    let mut new = lines.iter().filter(|line| known.lines().all(|it| **line != *it));
    new.try_for_each(|line| write!(hosts, "\n{}\n", line.display()))
}
