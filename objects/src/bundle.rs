//! Objects in one file, to be carried from a volunteer to a store or an auditor.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType};

use crate::tarball::append;
use crate::{
    Budget, Entry, Error, Files, FilesLimit, Id, Node, Objects, RelativePath, Result, Source,
    decode, encode,
};

const MANIFEST: &str = "bundle.json";
const LEVEL: i32 = 3;
const MAX_IN_MEMORY: u64 = 1 << 30;
const MAX_WINDOW_LOG: u32 = 24;

const MAX_NAME_BYTES: u64 = 4096;
const MAX_PADDING: u64 = 1 << 20;

/// A deterministic tar + zstd archive. It does not promise that the roots' closure is complete.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    pub roots: Vec<Id>,
    pub objects: Objects,
    /// Objects that belong in a store's withheld area.
    pub withheld: Objects,
    /// Files that are not objects, such as receipts. Symlinks are refused.
    pub attachments: Files,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    roots: Vec<Id>,
}

impl Node for Manifest {
    const KIND: &'static str = "bundle";
}

fn unreadable(source: io::Error) -> Error {
    Error::BundleIo { action: "read", source }
}

fn unwritable(source: io::Error) -> Error {
    Error::BundleIo { action: "write", source }
}

fn strange(member: &str, reason: &'static str) -> Error {
    Error::BadMember { member: member.chars().take(200).collect(), reason }
}

/// Puts a blob that has been read into the objects, or defers it.
type Keep<'a> = &'a mut dyn FnMut(&mut Objects, Bytes) -> Result<Id>;

impl Bundle {
    /// For a reader that does not keep it all in memory. It leaves room for the largest layers.
    #[doc(hidden)]
    pub const LARGEST: FilesLimit = FilesLimit { bytes: 10 << 30, entries: 200_000 };

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let tar = self.write_tar(Vec::new())?;
        let packed = zstd::bulk::Compressor::new(LEVEL).and_then(|mut zstd| {
            zstd.include_checksum(true)?;
            zstd.compress(&tar)
        });
        packed.map_err(unwritable)
    }

    /// Holds one deferred object in memory at a time.
    #[doc(hidden)]
    pub fn write(&self, mut out: impl Write) -> Result<()> {
        if self.objects.deferred().chain(self.withheld.deferred()).next().is_none() {
            return out.write_all(&self.to_bytes()?).map_err(unwritable);
        }
        let mut zstd = zstd::Encoder::new(out, LEVEL).map_err(unwritable)?;
        zstd.include_checksum(true).map_err(unwritable)?;
        self.write_tar(zstd)?.finish().map(drop).map_err(unwritable)
    }

    fn write_tar<W: Write>(&self, out: W) -> Result<W> {
        let manifest = encode(&Manifest { roots: self.roots.clone() })
            .map_err(|source| Error::Encode { kind: Manifest::KIND, source })?;
        let (mut members, mut archive) = (Files::new(), Builder::new(out));
        members.add_file(MANIFEST, manifest)?;
        for (path, entry) in self.attachments.iter() {
            if matches!(entry, Entry::Symlink { .. }) {
                return Err(strange(path.as_str(), "it is not a plain file"));
            }
            members.insert(format!("attachments/{path}").try_into()?, entry.clone())?;
        }
        members.iter().try_for_each(|(path, entry)| append(&mut archive, path.as_str(), entry))?;
        for (folder, objects) in [("objects", &self.objects), ("withheld", &self.withheld)] {
            if !objects.is_empty() {
                append(&mut archive, folder, &Entry::Folder)?;
            }
            for id in objects.sizes().map(|(id, _)| id).collect::<BTreeSet<_>>() {
                let file = Entry::File { bytes: objects.get(id)?, executable: false };
                append(&mut archive, &format!("{folder}/{id}"), &file)?;
            }
        }
        archive.into_inner().map_err(unwritable)
    }

    /// Reads an untrusted bundle, within the default [`FilesLimit`].
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::read_within(reader, FilesLimit::default())
    }

    /// Each object is checked against its id. `limit` counts unpacked bytes and members.
    pub fn read_within(reader: impl Read, limit: FilesLimit) -> Result<Self> {
        Self::read_keeping(reader, limit, &mut |objects, bytes| Ok(objects.put_blob(bytes).id()))
    }

    #[doc(hidden)]
    pub fn read_keeping(reader: impl Read, limit: FilesLimit, keep: Keep<'_>) -> Result<Self> {
        let mut bundle = Self::default();
        let members = read_members(reader, limit, |path, bytes| {
            let (objects, name) = match path.split_once('/') {
                Some(("objects", name)) => (&mut bundle.objects, name),
                Some(("withheld", name)) => (&mut bundle.withheld, name),
                Some(("attachments", _)) => return Ok(bytes),
                None if path == MANIFEST => return Ok(bytes),
                _ => return Err(strange(path, "no such member belongs in a bundle")),
            };
            match Id::from_hex(name.as_bytes()) == Some(keep(objects, bytes)?) {
                true => Ok(Bytes::new()),
                false => Err(strange(path, "its bytes do not hash to its name")),
            }
        })?;
        let manifest = members.file(MANIFEST).ok_or_else(|| strange(MANIFEST, "it is missing"))?;
        let Manifest { roots } =
            decode(manifest).map_err(|source| Error::BadManifest { source })?;
        Ok(Self { roots, attachments: members.folder("attachments"), ..bundle })
    }
}

/// `take` is given each file, and returns what is to stay of it.
fn read_members(
    reader: impl Read,
    limit: FilesLimit,
    mut take: impl FnMut(&str, Bytes) -> Result<Bytes>,
) -> Result<Files> {
    let mut unpacked = zstd::Decoder::new(reader).map_err(unreadable)?;
    unpacked.window_log_max(MAX_WINDOW_LOG).map_err(unreadable)?;
    let (mut members, mut budget) = (Files::new(), Budget::new(limit));
    let mut archive = Archive::new(unpacked);
    // Raw, because the tar crate would read a long name of any size into memory.
    let (mut long_name, mut in_memory) = (None, 0);
    for member in archive.entries().map_err(unreadable)?.raw(true) {
        let mut member = member.map_err(unreadable)?;
        let (kind, size) = (member.header().entry_type(), member.size());
        if kind.is_gnu_longname() && size <= MAX_NAME_BYTES && long_name.is_none() {
            long_name = Some(content(&mut member)?);
            continue;
        }
        let name = long_name.take().unwrap_or_else(|| member.path_bytes().into_owned().into());
        let name = str::from_utf8(&name)
            .map_err(|_| strange(&String::from_utf8_lossy(&name), "its name is not UTF-8"))?;
        let path = RelativePath::new(name.trim_end_matches(['\0', '/']))?;
        budget.spend_with_parents(&members, &path, size)?;
        let entry = match kind {
            _ if members.file(path.as_str()).is_some() => {
                return Err(strange(path.as_str(), "it appears twice"));
            }
            EntryType::Directory => Entry::Folder,
            EntryType::Regular => {
                let executable = member.header().mode().map_err(unreadable)? & 0o100 != 0;
                if in_memory + size > MAX_IN_MEMORY {
                    let what = format!("with {:?}, what is held in memory", format!("{path:.200}"));
                    return Err(Error::PastLimit { what, limit: MAX_IN_MEMORY, unit: "bytes" });
                }
                let bytes = take(path.as_str(), content(&mut member)?)?;
                in_memory += bytes.len() as u64;
                Entry::File { bytes, executable }
            }
            _ => return Err(strange(path.as_str(), "it is not a plain file")),
        };
        members.insert(path, entry)?;
    }
    // zstd's checksum comes last, and shows a bundle that was changed or cut short.
    let padding = io::copy(&mut archive.into_inner().take(MAX_PADDING), &mut io::sink());
    if padding.map_err(unreadable)? == MAX_PADDING {
        let what = "what follows the bundle's last member".to_owned();
        return Err(Error::PastLimit { what, limit: MAX_PADDING, unit: "bytes" });
    }
    Ok(members)
}

fn content(member: &mut tar::Entry<impl Read>) -> Result<Bytes> {
    let mut bytes = Vec::new();
    if member.read_to_end(&mut bytes).map_err(unreadable)? as u64 != member.size() {
        return Err(unreadable(io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(bytes.into())
}
