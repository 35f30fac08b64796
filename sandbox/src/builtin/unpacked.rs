//! Layers as folders, for an overlay to lie on. Each is locked while it is in use.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use benchproof_formats::layer::{Attributes, Change, Kind};
use benchproof_images::{Config, Digest, Member, Shelf};

use super::isolated::Isolated;
use super::root;
use super::users::Users;
use crate::inside::record;
use crate::layers::send_change;
use crate::{Depot, Error, Result};

const FOLDER: &str = "unpacked";

pub(super) struct Unpacked {
    pub(super) config: Config,
    layers: Vec<(PathBuf, File)>,
}

/// `None` if it is not there, or has been removed meanwhile.
fn locked(path: &Path) -> Option<File> {
    let folder = File::open(path).ok()?;
    folder.lock_shared().ok()?;
    // The time says when it was last used.
    let _ = folder.set_modified(SystemTime::now());
    path.exists().then_some(folder)
}

impl Unpacked {
    pub(super) fn of(depot: &Depot, (shelf, config): (Shelf, Config)) -> Result<Self> {
        let (folder, users) = (depot.home()?.join(FOLDER), Users::all());
        // No one else may reach the set-user programs in it.
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.map_err(Error::during(format!("make {}", folder.display())))?;
        let mut layers: Vec<(PathBuf, File)> = Vec::new();
        for layer in config.layers.iter().rev() {
            let path = folder.join(format!("{layer}-{}", users.mark()));
            // An overlay takes a folder once, and the higher place covers the lower.
            if layers.iter().any(|(known, _)| *known == path) {
                continue;
            }
            let unpack = || {
                let _turn = depot.turn();
                locked(&path).map_or_else(|| unpack(&shelf, *layer, users, &path), Ok)
            };
            let lock = locked(&path).map_or_else(unpack, Ok)?;
            layers.push((path, lock));
        }
        Ok(Self { config, layers })
    }

    pub(super) fn top_first(&self) -> impl Iterator<Item = &Path> {
        self.layers.iter().map(|(path, _)| &**path)
    }
}

/// The folder gets its name only once the layer has proved to have its digest.
fn unpack(shelf: &Shelf, layer: Digest, users: &Users, path: &Path) -> Result<File> {
    let action = || format!("unpack the layer {layer:.12}");
    let draft = tempfile::tempdir_in(path.parent().unwrap_or(path))
        .map_err(Error::during(action()))?
        .keep();
    let fill = || {
        let lock =
            locked(&draft).ok_or_else(|| Error::during(action())("its folder was removed"))?;
        let mut unpacker = Isolated::start(users, &draft, &["unpack"])?;
        let mut input = BufWriter::with_capacity(1 << 18, &mut unpacker);
        let sent = shelf.unpack(layer, |member, content| send(member, content, users, &mut input));
        // If this fails, the unpacker says why.
        let _ = sent.is_ok().then(|| record::end(&mut input));
        drop(input);
        match (sent, unpacker.finish()) {
            (Ok(()) | Err(benchproof_images::Error::Io { .. }), Err(said)) => {
                Err(Error::during(action())(said))
            }
            (sent, _) => Ok(sent.map(|()| lock)?),
        }
    };
    // After a power cut, a folder with its name and half its files would be graded in for good.
    let synced = |lock| rustix::fs::syncfs(&lock).map(|()| lock).map_err(Error::during(action()));
    let named = fill().and_then(synced).and_then(|lock| match fs::rename(&draft, path) {
        Ok(()) => Ok(lock),
        // Another process was quicker.
        Err(error) => locked(path).ok_or_else(|| Error::during(action())(error)),
    });
    root::remove(&draft);
    named
}

fn send(
    member: Member,
    content: &mut dyn Read,
    users: &Users,
    input: &mut dyn Write,
) -> io::Result<()> {
    let mut change = match member {
        Member::Opaque(path) => return record::write(input, &[path.as_bytes(), b"opaque"]),
        Member::Change(Change { path, kind: Kind::Deleted, .. }) => {
            return record::write(input, &[path.as_bytes(), b"whiteout", b""]);
        }
        Member::Change(change) => change,
    };
    if !users.are_many() {
        change.attributes =
            change.attributes.map(|it| Attributes { uid: 0, gid: 0, xattrs: Vec::new(), ..it });
    }
    send_change(&change, input)?;
    io::copy(&mut content.take(change.size()), input).map(drop)
}

/// Removes the layers that no sandbox has used for so long, and counts them.
pub(crate) fn remove_unused(home: &Path, unused_for: Duration) -> u64 {
    let is_removed = |path: &PathBuf| {
        let Some(folder) = File::open(path).ok().filter(|it| it.try_lock().is_ok()) else {
            return false;
        };
        let age = folder
            .metadata()
            .and_then(|it| it.modified())
            .map(|it| it.elapsed().unwrap_or_default());
        let is_draft = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        // Under another name, so that half a layer is never taken for a whole one.
        let going =
            path.with_file_name(format!(".{}", path.file_name().unwrap_or_default().display()));
        let goes = (is_draft || age.is_ok_and(|age| age >= unused_for))
            && fs::rename(path, &going).is_ok();
        goes.then(|| root::remove(&going)).is_some()
    };
    let listing = fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten();
    Vec::from_iter(listing.map(|entry| entry.path())).into_iter().filter(is_removed).count() as u64
}
