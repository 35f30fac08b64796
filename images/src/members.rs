//! What a layer's tar says, as OCI defines it.

use std::io::Read;

use benchproof_formats::layer::{Attributes, Change, Kind, LayerPath, RawText};
use tar::{Entry, EntryType};

use crate::{Error, Result};

pub const MAX_LAYER_BYTES: u64 = 32 << 30;
const MAX_MEMBERS: u64 = 2_000_000;
const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";

pub enum Member {
    /// A deletion hides the path in the layers below.
    Change(Change),
    /// The layers below add nothing to this folder.
    Opaque(LayerPath),
}

/// Holds one layer to the limits.
#[derive(Default)]
pub(crate) struct Members {
    count: u64,
    bytes: u64,
}

pub(crate) fn invalid(reason: impl ToString) -> Error {
    Error::invalid("a layer", reason)
}

pub(crate) fn past_the_limit() -> Error {
    invalid(format!("it unpacks past the limit of 32 GiB or {MAX_MEMBERS} files"))
}

impl Members {
    /// `None` for the root itself, and for a device, which no sandbox gets from its image.
    pub(crate) fn read(&mut self, entry: &mut Entry<'_, impl Read>) -> Result<Option<Member>> {
        (self.count, self.bytes) = (self.count + 1, self.bytes.saturating_add(entry.size()));
        if self.count > MAX_MEMBERS || self.bytes > MAX_LAYER_BYTES {
            return Err(past_the_limit());
        }
        let Some(path) = below_root(&entry.path_bytes())? else { return Ok(None) };
        let name = path.names().next_back().unwrap_or_default();
        if name == OPAQUE {
            return Ok(path.parent().map(Member::Opaque));
        } else if let Some(hidden) = name.strip_prefix(WHITEOUT) {
            let folder = &path.as_bytes()[..path.as_bytes().len() - name.len()];
            let path = LayerPath::new([folder, hidden].concat()).map_err(invalid)?;
            return Ok(Some(Member::Change(Change {
                path,
                kind: Kind::Deleted,
                attributes: None,
            })));
        }
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let kind = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Kind::File(entry.size())
            }
            EntryType::Directory => Kind::Folder,
            EntryType::Symlink => Kind::Symlink(RawText(target)),
            EntryType::Fifo => Kind::Fifo,
            EntryType::Link => {
                let first = below_root(&target)?.ok_or_else(|| invalid("it links to its root"))?;
                let change = Change { path, kind: Kind::HardLink(first), attributes: None };
                return Ok(Some(Member::Change(change)));
            }
            _ => return Ok(None),
        };
        let attributes = Some(attributes(entry).map_err(invalid)?);
        Ok(Some(Member::Change(Change { path, kind, attributes })))
    }
}

fn below_root(path: &[u8]) -> Result<Option<LayerPath>> {
    let names =
        Vec::from_iter(path.split(|it| *it == b'/').filter(|it| !matches!(*it, b"" | b".")));
    if names.contains(&&b".."[..]) {
        return Err(invalid(format!("{} leads out of its root", RawText(path.to_vec()))));
    }
    (!names.is_empty()).then(|| LayerPath::new(names.join(&b'/'))).transpose().map_err(invalid)
}

fn attributes(entry: &mut Entry<'_, impl Read>) -> std::io::Result<Attributes> {
    let header = entry.header();
    // Some builders leave these blank.
    let [uid, gid] = [header.uid(), header.gid()].map(|id| id.map_or(0, |id| id as u32));
    let (mode, mtime) = (header.mode()? & 0o7777, (header.mtime().unwrap_or(0).cast_signed(), 0));
    let mut attributes = Attributes { mode, uid, gid, mtime, xattrs: Vec::new() };
    for extension in entry.pax_extensions()?.into_iter().flatten().flatten() {
        let (key, value) = (extension.key_bytes(), extension.value_bytes());
        if let Some(name) = key.strip_prefix(b"SCHILY.xattr.") {
            attributes.xattrs.push((RawText(name.to_vec()), RawText(value.to_vec())));
        } else if let (b"mtime", Ok(time)) = (key, extension.value()) {
            let (seconds, fraction) = time.split_once('.').unwrap_or((time, ""));
            let nanos = format!("{fraction:0<9.9}").parse().ok();
            attributes.mtime = seconds.parse().ok().zip(nanos).unwrap_or(attributes.mtime);
        }
    }
    Ok(attributes)
}
