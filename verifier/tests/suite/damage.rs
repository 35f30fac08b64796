//! Files that have changed, gone missing or been cut short.

use std::fs;

use benchproof_archive::Log;
use benchproof_verifier::{Audit, Error};

use crate::records::ORIGIN;
use crate::world::{World, assert_fails, files_in, passed};

fn published_twice() -> World {
    let mut world = World::new();
    world.trial("first", true);
    world.publish();
    world.trial("second", false);
    world.publish();
    world
}

#[test]
fn any_damage_to_any_file_of_a_copy_is_named() {
    let world = published_twice();
    let files = files_in(&world.path("public"));
    // The checkpoint, the manifest, and for each publication two tiles and two packs.
    assert_eq!(files.len(), 10, "{files:?}");
    for file in files {
        let path = world.path("public").join(&file);
        let sound = fs::read(&path).unwrap();
        let flipped = |at: usize| {
            let mut bytes = sound.clone();
            bytes[at] ^= 1;
            bytes
        };
        let places = (0..sound.len()).step_by(sound.len() / 8).chain([sound.len() - 1]);
        let resized = [0, sound.len() / 2, sound.len() - 1].map(|length| sound[..length].to_vec());
        for damaged in places.map(flipped).chain(resized).chain([[&sound[..], b"\n"].concat()]) {
            fs::write(&path, damaged).unwrap();
            assert_fails(&world.audit("public"), &format!("{file} fails"));
        }
        fs::remove_file(&path).unwrap();
        assert_fails(&world.audit("public"), &format!("{file} fails its check: it is missing"));
        fs::write(&path, sound).unwrap();
    }
    passed(world.audit("public"));
}

#[test]
fn every_damaged_pack_is_named_at_once() {
    let world = published_twice();
    let packs: Vec<_> = files_in(&world.path("public"))
        .into_iter()
        .filter(|file| file.ends_with(".pack"))
        .collect();
    packs.iter().for_each(|pack| fs::write(world.path("public").join(pack), "").unwrap());
    let report = world.audit("public");
    packs.iter().for_each(|pack| assert_fails(&report, pack));
}

#[test]
fn a_store_is_audited_without_its_index() {
    let world = published_twice();
    let board = passed(world.audit("public")).board;
    let index = world.path("store/index.sqlite");
    fs::write(&index, "not a database").unwrap();
    assert_eq!(passed(world.audit("store")).board, board);
    assert_eq!(fs::read(&index).unwrap(), b"not a database");
}

#[test]
fn damage_to_a_store_is_found() {
    let world = published_twice();
    let pack = format!("packs/{}", files_in(&world.path("store/packs"))[0]);
    let path = world.path("store").join(&pack);
    let mut bytes = fs::read(&path).unwrap();
    bytes[40] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_fails(&world.audit("store"), &pack);
    fs::remove_file(path).unwrap();
    assert_fails(&world.audit("store"), "is missing");
    fs::write(world.path("store/log/leaves"), "").unwrap();
    assert_fails(&world.audit("store"), "log/leaves");
}

#[test]
fn the_wrong_key_vouches_for_nothing() {
    let world = published_twice();
    for (origin, expected) in [(ORIGIN, "not signed by"), ("example.org/other", "no trusted key")] {
        let other = tempfile::tempdir().unwrap();
        let trust = Log::create(other.path(), origin).unwrap().verifier_key().clone().into();
        for target in ["public", "store"] {
            let report = Audit::new(&trust).run(world.path(target)).unwrap();
            assert_fails(&report, expected);
            assert_eq!((report.board, report.log_size), (None, None));
        }
    }
}

#[test]
fn what_is_no_copy_at_all_is_an_error_and_not_a_verdict() {
    let world = World::new();
    fs::create_dir(world.path("empty")).unwrap();
    for target in ["empty", "nowhere"] {
        assert!(matches!(world.auditor().run(world.path(target)), Err(Error::NotATarget { .. })));
    }
}
