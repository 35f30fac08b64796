use std::fs;
use std::path::Path;

use benchproof_archive::Log;
use benchproof_objects::Id;
use benchproof_signer::merkle::{verify_consistency, verify_inclusion};
use benchproof_signer::{Leaf, Receipt, Tile};

use crate::{ORIGIN, history, leaves, told};

fn log_of(dir: &Path, size: u64) -> Log {
    let mut log = Log::create(dir, ORIGIN).unwrap();
    append(&mut log, &leaves(0..size)).unwrap();
    log
}

fn append(log: &mut Log, leaves: &[Leaf]) -> benchproof_signer::Result<()> {
    let lock = log.lock()?;
    log.append(&lock, leaves)
}

#[test]
fn every_proof_of_a_small_tree_holds_and_no_neighbour_does() {
    let (all, _) = history(&leaves(0..34));
    let head = |size| (size, all.tree().root_at(size).unwrap());
    for size in 1..=34 {
        for index in 0..size {
            let hash = all.all()[index as usize].hash();
            let proof = all.tree().inclusion(index, size).unwrap();
            verify_inclusion(hash, index, head(size), &proof).unwrap();
            assert!(verify_inclusion(hash, index + 1, head(size), &proof).is_err());

            let proof = all.tree().consistency(index, size).unwrap();
            verify_consistency(head(index), head(size), &proof).unwrap();
            assert!(verify_consistency((index, [7; 32]), head(size), &proof).is_err());
        }
    }
}

#[test]
fn tiles_are_those_of_the_specification() {
    let paths: Vec<_> = Tile::hash_tiles(70_000).map(|tile| tile.to_string()).collect();
    assert_eq!(
        paths[272..],
        ["tile/0/272", "tile/0/273.p/112", "tile/1/000", "tile/1/001.p/17", "tile/2/000.p/1"]
    );
    let far = Tile::entry_bundles(1_234_068 * 256).last().unwrap();
    assert_eq!(far.to_string(), "tile/entries/x001/x234/067");
    assert_eq!(far.to_string().parse::<Tile>().unwrap(), far);
    for path in ["tile/0/1", "tile/x/000", "tile/0/000.p/256", "tile/0/../000", "tile/9/000"] {
        assert!(path.parse::<Tile>().is_err(), "{path}");
    }

    let (all, _) = history(&leaves(0..300));
    let level_one = Tile::hash_tiles(300).last().unwrap();
    assert_eq!(level_one.bytes(&all).unwrap(), all.tree().root_at(256).unwrap());
}

#[test]
fn a_receipt_survives_being_written_out() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_of(dir.path(), 11);
    let text = Log::open(dir.path()).unwrap().receipt(6).unwrap().to_string();
    let mut receipt: Receipt = text.parse().unwrap();
    receipt.verify(log.verifier_key()).unwrap();
    assert_eq!((receipt.index, receipt.leaf), (6, log.leaves()[6]));

    receipt.leaf.time += 1;
    assert!(receipt.verify(log.verifier_key()).is_err());
    assert!(told(log.receipt(11)).contains("has 11 entries"));
}

#[test]
fn proofs_asked_for_during_appends_come_from_one_snapshot() {
    let dir = tempfile::tempdir().unwrap();
    let mut reader = log_of(dir.path(), 1);
    std::thread::scope(|scope| {
        for writer in 0..4_u8 {
            let mut log = Log::open(dir.path()).unwrap();
            scope.spawn(move || {
                for entry in 0..5 {
                    let attestation = Id::of(&[writer, entry]);
                    append(&mut log, &[Leaf { attestation, time: 9 }]).unwrap();
                }
            });
        }
        for _ in 0..200 {
            reader.refresh().unwrap();
            reader.receipt(reader.size() - 1).unwrap().verify(reader.verifier_key()).unwrap();
        }
    });
    assert_eq!(Log::open(dir.path()).unwrap().size(), 21);
}

#[test]
fn a_refused_or_failed_append_changes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let mut log = log_of(dir.path(), 5);
    let backwards = [leaves(5..8), leaves(2..3)].concat();
    assert!(told(append(&mut log, &backwards)).contains("before that of the entry before"));

    fs::rename(dir.path().join("leaves"), dir.path().join("aside")).unwrap();
    assert!(told(append(&mut log, &leaves(20..29))).contains("cannot append"));
    fs::rename(dir.path().join("aside"), dir.path().join("leaves")).unwrap();

    append(&mut log, &leaves(5..9)).unwrap();
    assert_eq!(log.root_at(9), history(&leaves(0..9)).0.tree().root());
    assert!(Log::open(dir.path()).unwrap().leaves().iter().eq(&leaves(0..9)));
}

#[test]
fn what_a_crash_left_past_the_checkpoint_never_counts() {
    let dir = tempfile::tempdir().unwrap();
    log_of(dir.path(), 3);
    let path = dir.path().join("leaves");
    fs::write(&path, [fs::read(&path).unwrap(), vec![0xff; 100]].concat()).unwrap();
    append(&mut Log::open(dir.path()).unwrap(), &leaves(3..4)).unwrap();
    assert!(Log::open(dir.path()).unwrap().leaves().iter().eq(&leaves(0..4)));
}

#[test]
fn damage_within_the_checkpoint_is_named() {
    let dir = tempfile::tempdir().unwrap();
    log_of(dir.path(), 3);
    let path = dir.path().join("leaves");
    let mut bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..100]).unwrap();
    assert!(told(Log::open(dir.path())).contains("leaves: the log has 2 entries"));
    bytes[20] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert!(told(Log::open(dir.path())).contains("leaves: the first 3 entries"));
}

#[test]
fn a_writer_that_missed_an_append_cannot_write_over_it() {
    let dir = tempfile::tempdir().unwrap();
    let mut log = log_of(dir.path(), 1);
    let mut behind = log.clone();
    let lock = log.lock().unwrap();
    log.append(&lock, &leaves(1..2)).unwrap();
    assert!(told(behind.append(&lock, &leaves(7..8))).contains("has changed"));
}

#[test]
fn a_copy_adopts_only_what_the_log_key_signed() {
    let dir = tempfile::tempdir().unwrap();
    let mut log = log_of(&dir.path().join("log"), 2);
    let place = dir.path().join("copy");
    let mut copy = Log::create_copy(
        &place,
        log.verifier_key(),
        &Vec::from_iter(log.leaves().iter().copied()),
        log.checkpoint(),
    )
    .unwrap();
    let older = log.checkpoint().clone();
    append(&mut log, &leaves(2..6)).unwrap();

    let lock = copy.lock().unwrap();
    assert!(told(copy.append(&lock, &leaves(2..3))).contains("is a copy"));
    assert!(copy.adopt(&lock, &leaves(3..7), log.checkpoint()).is_err());
    assert!(copy.adopt(&lock, &leaves(2..7), log.checkpoint()).is_err());
    assert!(
        told(copy.adopt(&lock, &leaves(2..6), &history(&leaves(0..6)).1)).contains("not signed")
    );
    copy.adopt(&lock, &leaves(2..6), log.checkpoint()).unwrap();
    assert!(copy.adopt(&lock, &[], &older).is_err());
    assert_eq!(Log::open(&place).unwrap().checkpoint(), log.checkpoint());
}

#[test]
fn a_log_is_never_started_over_another() {
    let dir = tempfile::tempdir().unwrap();
    log_of(dir.path(), 1);
    assert!(told(Log::create(dir.path(), ORIGIN)).contains("exists already"));
    assert!(told(Log::create(dir.path().join("new"), "two words")).contains("no space"));
    assert_eq!(Log::open(dir.path()).unwrap().size(), 1);
}
