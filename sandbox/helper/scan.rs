//! Finds what may have changed.
//!
//! An overlay copies each folder above a changed file, which gives it a new change time. So a
//! folder that is older than the container holds no change, and is not entered.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::{about, record, unless_gone};

/// For a clock that is set back a little.
const MARGIN_SECONDS: i64 = 5;
const NAMES_A_RECORD: usize = 10_000;

struct Mount {
    is_writable: bool,
    copies_folders: bool,
}

/// Arguments: `changes`, `names` or `only`; paths to list whole; `--`; and paths to leave out.
/// `names` lists the whole root file system, and tells nothing but names.
pub(crate) fn scan(arguments: &[OsString], out: &mut dyn Write) -> io::Result<()> {
    let mut lists = arguments.split(|it| it == "--");
    let (mode, named) =
        lists.next().and_then(<[_]>::split_first).ok_or(io::ErrorKind::InvalidInput)?;
    let skipped: BTreeSet<PathBuf> = lists.flatten().map(PathBuf::from).collect();
    let (mounts, root) = (mounts()?, Path::new("/"));
    let born = fs::metadata(root)?.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    let since =
        born.filter(|_| mode == "changes" && mounts.get(root).is_some_and(|it| it.copies_folders));
    let since = since.map(|born| born.as_secs().cast_signed() - MARGIN_SECONDS);
    record::write(out, &[if since.is_some() { "pruned" } else { "whole" }])?;

    let is_skipped = |path: &Path| path.ancestors().any(|it| skipped.contains(it));
    let mut tops = Vec::from_iter(named.iter().map(PathBuf::from));
    if mode == "changes" {
        let own = mounts.iter().filter(|(path, it)| it.is_writable && *path != root);
        tops.extend(own.map(|(path, _)| path.clone()).filter(|path| !is_skipped(path)));
    }
    let mut folders = Vec::from_iter((mode != "only").then(|| (root.to_owned(), since)));
    for top in tops {
        if let Some(found) = unless_gone(fs::symlink_metadata(&top)).map_err(about(&top))? {
            // Docker gives /etc/hosts and the like to their owner again at each copy.
            let changed = if mounts.contains_key(&top) { (0, 0) } else { changed(&found) };
            write_stamp(out, &top, &found, changed)?;
            folders.extend(found.is_dir().then_some((top, None)));
        }
    }
    while let Some((folder, since)) = folders.pop() {
        let Some(listing) = unless_gone(fs::read_dir(&folder)).map_err(about(&folder))? else {
            continue;
        };
        let mut names = Vec::new();
        for entry in listing {
            let Some(entry) = unless_gone(entry).map_err(about(&folder))? else { break };
            let path = entry.path();
            if skipped.contains(&path) {
                continue;
            }
            names.push(entry.file_name().into_vec());
            if mode != "only" && mounts.contains_key(&path) {
                continue;
            } else if mode == "names" {
                folders.extend(entry.file_type()?.is_dir().then_some((path, None)));
            } else if let Some(found) = unless_gone(entry.metadata()).map_err(about(&path))?
                && since.is_none_or(|since| found.ctime() >= since)
            {
                write_stamp(out, &path, &found, changed(&found))?;
                folders.extend(found.is_dir().then_some((path, since)));
            }
        }
        let head = [b"names".to_vec(), below_root(&folder).to_vec()];
        for part in names.chunks(NAMES_A_RECORD).chain(names.is_empty().then_some(&[][..])) {
            record::write(out, &[&head[..], part].concat())?;
        }
    }
    record::end(out)
}

fn below_root(path: &Path) -> &[u8] {
    &path.as_os_str().as_bytes()[1..]
}

fn changed(it: &Metadata) -> (i64, i64) {
    (it.ctime(), it.ctime_nsec())
}

fn write_stamp(
    out: &mut dyn Write,
    path: &Path,
    it: &Metadata,
    changed: (i64, i64),
) -> io::Result<()> {
    let kind = it.file_type();
    // A socket belongs to its process, and a device to the machine.
    if !(kind.is_dir() || kind.is_file() || kind.is_symlink() || kind.is_fifo()) {
        return Ok(());
    }
    let size = if kind.is_file() { it.len() } else { 0 }.to_string();
    let stamp = format!(
        "{:?}",
        (changed, it.mtime(), it.mtime_nsec(), it.ino(), it.mode(), it.uid(), it.gid())
    );
    record::write(out, &[b"stamp", below_root(path), size.as_bytes(), stamp.as_bytes()])
}

fn mounts() -> io::Result<BTreeMap<PathBuf, Mount>> {
    let listing = fs::read("/proc/self/mountinfo")?;
    let mount = |line: &str| {
        let (own, of_system) = line.split_once(" - ")?;
        let mut own = own.split(' ').skip(4);
        let path = PathBuf::from(own.next()?.replace("\\040", " "));
        let is_writable = own.next()?.split(',').any(|option| option == "rw");
        Some((path, Mount { is_writable, copies_folders: copies_folders(of_system) }))
    };
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(mount).collect())
}

/// With `redirect_dir`, a folder is renamed without its content being copied.
fn copies_folders(system: &str) -> bool {
    let by_default =
        || fs::read("/sys/module/overlay/parameters/redirect_dir").is_ok_and(|it| it == b"N\n");
    let is_stated = system.contains("redirect_dir=") || system.contains("userxattr");
    system.starts_with("overlay ")
        && !system.contains("redirect_dir=on")
        && (is_stated || by_default())
}
