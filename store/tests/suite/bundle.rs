use benchproof_objects::{Bundle, FilesLimit, Id};
use tar::EntryType::{Regular, Symlink};

use crate::files::raw_tar;
use crate::support::{assert_refused, blobs, files};

const MANIFEST: &[u8] = br#"{"kind":"bundle","roots":[],"version":1}"#;

fn sample() -> Bundle {
    Bundle {
        roots: vec![Id::of(b"one")],
        objects: blobs(["one", "two", ""]),
        withheld: blobs(["secret"]),
        attachments: files(&[("receipts/0", "proof"), (&"n".repeat(200), "long")]),
    }
}

fn read_tar(tar: &[u8]) -> benchproof_objects::Result<Bundle> {
    Bundle::read(&zstd::encode_all(tar, 1).unwrap()[..])
}

#[test]
fn a_bundle_reads_back_and_writes_the_same_bytes() {
    let bytes = sample().to_bytes().unwrap();
    let read = Bundle::read(&bytes[..]).unwrap();
    assert_eq!(read, sample());
    assert_eq!(read.to_bytes().unwrap(), bytes);
}

#[test]
fn no_cut_or_changed_byte_gives_other_content() {
    let bytes = sample().to_bytes().unwrap();
    for at in 0..bytes.len() {
        assert!(Bundle::read(&bytes[..at]).is_err(), "cut at {at}");
        let mut changed = bytes.clone();
        changed[at] ^= 4;
        assert!(Bundle::read(&changed[..]).ok().is_none_or(|read| read == sample()), "byte {at}");
    }
}

#[test]
fn strange_members_are_refused_by_name() {
    let object = format!("objects/{}", Id::of(b"right"));
    for (member, words) in [
        ((Regular, object.as_str(), &b"wrong"[..]), "do not hash to its name"),
        ((Regular, "notes.txt", b""), "\"notes.txt\""),
        ((Regular, "attachments/../../x", b""), "attachments/../../x"),
        ((Symlink, "attachments/x", b"/etc/passwd"), "not a plain file"),
        ((Regular, "bundle.json", MANIFEST), "appears twice"),
    ] {
        assert_refused(read_tar(&raw_tar(&[(Regular, "bundle.json", MANIFEST), member])), words);
    }
    assert_refused(read_tar(&raw_tar(&[])), "bundle.json");
}

#[test]
fn limits_hold_however_well_it_compresses() {
    let bomb =
        Bundle { objects: blobs([vec![0; 1 << 20]]), ..Bundle::default() }.to_bytes().unwrap();
    let within = |bytes, entries| Bundle::read_within(&bomb[..], FilesLimit { bytes, entries });
    assert_refused(within(1 << 19, 10), "524288 bytes");
    assert_refused(within(1 << 21, 2), "2 entries");
    let padded = [raw_tar(&[(Regular, "bundle.json", MANIFEST)]), vec![0; 2 << 20]].concat();
    assert_refused(read_tar(&padded), "past the limit");
}

#[test]
fn a_huge_window_is_refused() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(26).unwrap();
    std::io::Write::write_all(&mut encoder, &raw_tar(&[(Regular, "bundle.json", MANIFEST)]))
        .unwrap();
    assert_refused(Bundle::read(&encoder.finish().unwrap()[..]), "cannot read the bundle");
}
