//! Sends files out, each with all its attributes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use crate::{about, from_root, record, system, unless_gone};

/// Deeper than the host accepts, so that it is the host that refuses.
const DEEPEST: usize = 300;

/// Takes a series of paths. For each it writes one record, and after a file's its bytes.
pub(crate) fn read(input: &mut dyn Read, out: &mut dyn Write) -> io::Result<()> {
    let mut paths = Vec::new();
    while let Some(mut asked) = record::read(input)? {
        paths.push(asked.field()?);
    }
    let mut first_names = HashMap::new();
    for name in &paths {
        send(name, &mut first_names, out).map_err(about(&from_root(name)))?;
    }
    record::end(out)
}

/// Sends what is at `top` and below it, each after its path, and stops at so many.
pub(crate) fn send_all(top: &str, most: Option<&OsString>, out: &mut dyn Write) -> io::Result<()> {
    let most = most.and_then(|it| it.to_str()?.parse().ok()).unwrap_or(0);
    let (mut waiting, mut paths) = (vec![from_root(top.as_bytes())], Vec::new());
    // A folder on the way may be a loop of links.
    waiting.retain(|top| fs::symlink_metadata(top).is_ok());
    while let Some(path) = waiting.pop().filter(|_| paths.len() < most) {
        let is_folder = fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir());
        if is_folder && path.components().count() < DEEPEST {
            let listing = unless_gone(fs::read_dir(&path)).map_err(about(&path))?;
            waiting.extend(listing.into_iter().flatten().flatten().take(most).map(|it| it.path()));
        }
        paths.push(path.into_os_string().into_vec().split_off(1));
    }
    let mut first_names = HashMap::new();
    for name in &paths {
        record::write(out, &[name])?;
        send(name, &mut first_names, out).map_err(about(&from_root(name)))?;
    }
    record::end(out)
}

fn send<'a>(
    name: &'a [u8],
    first_names: &mut HashMap<(u64, u64), &'a [u8]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let path = from_root(name);
    let Some(mut found) = unless_gone(fs::symlink_metadata(&path))? else {
        return record::write(out, &["gone"]);
    };
    let (kind, mut file) = (found.file_type(), None);
    let (kind, detail) = if kind.is_dir() {
        ("folder", Vec::new())
    } else if kind.is_fifo() {
        ("fifo", Vec::new())
    } else if kind.is_symlink()
        && let Some(target) = unless_gone(fs::read_link(&path))?
    {
        ("symlink", target.into_os_string().into_vec())
    } else if let Some(first) = first_names.get(&(found.dev(), found.ino())) {
        return record::write(out, &[b"link", *first]);
    } else if kind.is_file()
        && let Some(opened) = unless_gone(File::open(&path))?
    {
        found = file.insert(opened).metadata()?;
        first_names.extend((found.nlink() > 1).then_some(((found.dev(), found.ino()), name)));
        ("file", found.len().to_string().into_bytes())
    } else {
        return record::write(out, &["gone"]);
    };
    let owners = [found.mode() & 0o7777, found.uid(), found.gid()].map(i64::from);
    let numbers = owners.into_iter().chain([found.mtime(), found.mtime_nsec()]);
    let mut fields = vec![kind.into(), detail];
    fields.extend(numbers.map(|number| number.to_string().into_bytes()));
    fields.extend(system::xattrs(&path)?);
    record::write(out, &fields)?;
    // One that shrinks meanwhile is filled up, and the next scan finds it changed.
    let send = |file: File| io::copy(&mut file.chain(io::repeat(0)).take(found.len()), out);
    file.map(send).transpose().map(drop)
}
