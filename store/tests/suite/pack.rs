use benchproof_objects::pack::{Effort, Pack};
use benchproof_objects::{Id, Result};
use benchproof_store::pack::{self};
use bytes::Bytes;

use crate::support::{assert_refused, noise};

fn with_ids(all: Vec<Vec<u8>>) -> Vec<(Id, Bytes)> {
    all.into_iter().map(|bytes| (Id::of(&bytes), bytes.into())).collect()
}

fn read_all(bytes: Vec<u8>) -> Result<Vec<(Id, Bytes)>> {
    let pack = Pack::from_bytes("test.pack", bytes.into())?;
    let frames = pack.frames().iter().map(|frame| pack.read_frame(frame));
    Ok(frames.collect::<Result<Vec<_>>>()?.concat())
}

/// A pack of one frame, written from the description in docs/format.md.
fn by_hand(content: &[u8], objects: &[(Id, u64)]) -> Vec<u8> {
    let frame = zstd::bulk::compress(content, 3).unwrap();
    let mut table = (frame.len() as u64).to_le_bytes().to_vec();
    table.push(0);
    table.extend((objects.len() as u32).to_le_bytes());
    for (id, size) in objects {
        table.extend([&id.as_bytes()[..], &size.to_le_bytes()].concat());
    }
    let (length, hash) = ((table.len() as u64).to_le_bytes(), Id::of(&table));
    [&b"benchproof pack 1\n"[..], &frame, &table, &length, hash.as_bytes()].concat()
}

#[test]
fn objects_come_back_in_order_at_either_effort() {
    let objects = with_ids(vec![vec![], noise(1, 200_000), noise(2, 300_000), b"tail".to_vec()]);
    for (effort, frames) in [(Effort::Fast, 3), (Effort::Small, 1)] {
        let (name, bytes) = pack::encode(&objects, effort).unwrap();
        assert_eq!(name, Id::of(&bytes));
        assert_eq!(Pack::from_bytes("p", bytes.clone().into()).unwrap().frames().len(), frames);
        assert_eq!(read_all(bytes).unwrap(), objects);
    }
}

#[test]
fn objects_that_share_content_become_neighbours() {
    let variant =
        |family: u8, own: u8| [vec![family], noise(family, 30_000), noise(own, 9000)].concat();
    let mut objects =
        with_ids((0..9).map(|own| variant(10 + own % 3, own)).chain([vec![0]]).collect());
    pack::sort_by_likeness(&mut objects);
    let families: Vec<u8> = objects.iter().map(|(_, bytes)| bytes[0]).collect();
    assert_eq!(families, [0, 10, 10, 10, 11, 11, 11, 12, 12, 12]);
}

#[test]
fn the_documented_layout_is_read() {
    let bytes = by_hand(b"onetwo", &[(Id::of(b"one"), 3), (Id::of(b"two"), 3)]);
    assert_eq!(read_all(bytes).unwrap(), with_ids(vec![b"one".to_vec(), b"two".to_vec()]));
}

#[test]
fn no_cut_or_changed_byte_gives_other_objects() {
    let objects = with_ids(vec![b"text ".repeat(40), noise(1, 50)]);
    let (_, bytes) = pack::encode(&objects, Effort::Fast).unwrap();
    for at in 0..bytes.len() {
        assert_refused(read_all(bytes[..at].to_vec()), "test.pack");
        let mut changed = bytes.clone();
        changed[at] ^= 0x81;
        assert!(read_all(changed).ok().is_none_or(|read| read == objects), "byte {at}");
    }
}

#[test]
fn a_table_that_lies_is_refused() {
    let id = Id::of(b"abc");
    assert_refused(read_all(by_hand(b"abd", &[(id, 3)])), "is damaged");
    assert_refused(read_all(by_hand(b"abc", &[(id, 4)])), "frame is damaged");
    assert_refused(read_all(by_hand(&[0; 100_000], &[(id, 3)])), "frame is damaged");
    assert_refused(read_all(by_hand(b"abc", &[(id, 900 << 20)])), "frame is damaged");
    assert_refused(read_all(by_hand(b"abc", &[(id, 2 << 30)])), "past the limit");
    assert_refused(read_all(by_hand(b"abc", &[(id, u64::MAX)])), "64 GiB");
    assert_refused(read_all(by_hand(b"abc", &[(id, u64::MAX), (id, 4)])), "16 MiB");
    assert_refused(read_all(by_hand(b"", &[])), "no object");
}
