//! Objects in one file, to be carried from a volunteer to a store or an auditor.

use std::io::{self, Read};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tar::{Archive, EntryType};

use crate::{
    Budget, Entry, Error, Files, FilesLimit, Id, Node, Objects, RelativePath, Result, decode,
    encode,
};

const MANIFEST: &str = "bundle.json";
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

fn strange(member: &str, reason: &'static str) -> Error {
    Error::BadMember { member: member.chars().take(200).collect(), reason }
}

impl Bundle {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let manifest = encode(&Manifest { roots: self.roots.clone() })
            .map_err(|source| Error::Encode { kind: Manifest::KIND, source })?;
        let mut members = Files::new();
        members.add_file(MANIFEST, manifest)?;
        for (folder, objects) in [("objects", &self.objects), ("withheld", &self.withheld)] {
            for (id, bytes) in objects.iter() {
                members.add_file(&format!("{folder}/{id}"), bytes.clone())?;
            }
        }
        for (path, entry) in self.attachments.iter() {
            if matches!(entry, Entry::Symlink { .. }) {
                return Err(strange(path.as_str(), "it is not a plain file"));
            }
            members.insert(format!("attachments/{path}").try_into()?, entry.clone())?;
        }
        let tar = members.to_tar()?;
        let packed = zstd::bulk::Compressor::new(3).and_then(|mut zstd| {
            zstd.include_checksum(true)?;
            zstd.compress(&tar)
        });
        packed.map_err(|source| Error::BundleIo { action: "write", source })
    }

    /// Reads an untrusted bundle, within the default [`FilesLimit`].
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::read_within(reader, FilesLimit::default())
    }

    /// Each object is checked against its id. `limit` counts unpacked bytes and members.
    pub fn read_within(reader: impl Read, limit: FilesLimit) -> Result<Self> {
        let mut members = read_members(reader, limit)?;
        let manifest = members.file(MANIFEST).ok_or_else(|| strange(MANIFEST, "it is missing"))?;
        let Manifest { roots } =
            decode(manifest).map_err(|source| Error::BadManifest { source })?;
        let mut bundle =
            Self { roots, attachments: members.folder("attachments"), ..Self::default() };
        members = members.filter(|path, _| !path.as_str().starts_with("attachments/"));
        for (path, bytes) in members.regular_files().filter(|(path, _)| path.as_str() != MANIFEST) {
            let (objects, name) = match path.as_str().split_once('/') {
                Some(("objects", name)) => (&mut bundle.objects, name),
                Some(("withheld", name)) => (&mut bundle.withheld, name),
                _ => return Err(strange(path.as_str(), "no such member belongs in a bundle")),
            };
            if Id::from_hex(name.as_bytes()) != Some(objects.put_blob(bytes.clone()).id()) {
                return Err(strange(path.as_str(), "its bytes do not hash to its name"));
            }
        }
        Ok(bundle)
    }
}

fn read_members(reader: impl Read, limit: FilesLimit) -> Result<Files> {
    let mut unpacked = zstd::Decoder::new(reader).map_err(unreadable)?;
    unpacked.window_log_max(MAX_WINDOW_LOG).map_err(unreadable)?;
    let (mut members, mut budget) = (Files::new(), Budget::new(limit));
    let mut archive = Archive::new(unpacked);
    // Raw, because the tar crate would read a long name of any size into memory.
    let mut long_name = None;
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
                Entry::File { bytes: content(&mut member)?, executable }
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
