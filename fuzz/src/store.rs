//! Checksums are mended first, since no fuzzer would get past them.

use benchproof_objects::pack::Pack;
use benchproof_objects::{Bundle, Files, FilesLimit, Id, Tree, canonical_json, encode, outline};
use benchproof_rules::records::Record;
use benchproof_store::FilesIo;

const LIMIT: FilesLimit = FilesLimit { bytes: 1 << 20, entries: 1000 };

/// A node has one spelling.
pub fn node(input: &[u8]) -> bool {
    let Ok(node) = outline(input) else { return false };
    let value: serde_json::Value = serde_json::from_slice(input).unwrap();
    assert_eq!(canonical_json(&value).unwrap(), input);
    if let Ok(tree) = node.decode::<Tree>() {
        assert_eq!(encode(&tree).unwrap(), input);
        return true;
    }
    Record::decode(&node).is_ok()
}

/// The input is a bundle's tar. What is read can be written, and reads back the same.
pub fn bundle(input: &[u8]) -> bool {
    let mut tar = input.to_vec();
    for block in tar.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    if let Ok(files) = Files::from_tar(&tar[..], LIMIT) {
        assert!(files.iter().count() as u64 <= LIMIT.entries);
    }
    let packed = zstd::bulk::compress(&tar, 1).unwrap();
    let Ok(bundle) = Bundle::read_within(&packed[..], LIMIT) else { return false };
    assert_eq!(Bundle::read(&bundle.to_bytes().unwrap()[..]).unwrap(), bundle);
    true
}

/// A pack gives an object only if that hashes to its id, and both ways of reading agree.
pub fn pack(input: &[u8]) -> bool {
    let mut bytes = input.to_vec();
    if let Some((rest, hash)) = bytes.split_last_chunk_mut()
        && let Some((rest, length)) = rest.split_last_chunk()
        && let Some(start) = rest.len().checked_sub(u64::from_le_bytes(*length) as usize)
    {
        *hash = *Id::of(&rest[start..]).as_bytes();
    }
    let Ok(pack) = Pack::from_bytes("fuzzed.pack", bytes.into()) else { return false };
    pack.frames().iter().all(|frame| {
        let objects = pack.read_frame(frame);
        assert_eq!(objects.is_ok(), pack.check_frame(frame).is_ok());
        for (id, object) in objects.iter().flatten() {
            assert_eq!(Id::of(object), *id);
        }
        objects.is_ok()
    })
}
