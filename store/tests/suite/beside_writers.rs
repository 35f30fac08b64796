//! Upkeep and copying, while others use the store.

use std::thread;

use benchproof_objects::{AnyLink, Error, Id, Source};

use crate::support::*;

#[test]
fn a_removal_that_waits_refuses_the_blob_and_lets_writers_pass() {
    let (_folder, store) = new_store();
    store.put(&blobs(["leak", "kept"])).unwrap();
    let leak = Id::of(b"leak");
    thread::scope(|scope| {
        let (reader, slow_writer) = (store.keep_packs().unwrap(), store.hold().unwrap());
        let removing = scope.spawn(|| store.remove(&[leak].into()));
        while !store.is_removed(leak) && !removing.is_finished() {
            thread::yield_now();
        }
        let write = |text: &'static str| store.hold().and_then(|_hold| store.put(&blobs([text])));
        assert!(matches!(write("leak"), Err(Error::Removed { .. })));
        write("beside a reader").unwrap();
        drop(reader);
        write("beside a writer").unwrap();
        assert!(!store.is_erased(leak).unwrap());
        drop(slow_writer);
        removing.join().unwrap().unwrap();
    });
    assert!(store.is_erased(leak).unwrap());
    assert_eq!(store.stats().unwrap().objects, 3);
}

#[test]
fn gc_copies_before_it_stops_writers_and_keeps_what_they_link_to_meanwhile() {
    let (_folder, store) = new_store();
    store.put(&blobs(["live", "late", "dead"])).unwrap();
    let [live, late, dead] = ["live", "late", "dead"].map(|text| Id::of(text.as_bytes()));
    let mut packs_seen = Vec::new();
    let roots = || {
        packs_seen.push(packs(store.root()).len());
        Ok::<_, Error>([live, late].into_iter().take(packs_seen.len()).map(AnyLink::Blob).collect())
    };
    assert_eq!(store.gc(roots, false).unwrap().objects, 1);
    assert_eq!(packs_seen, [1, 2]);
    assert_eq!([live, late, dead].map(|id| store.get(id).is_ok()), [true, true, false]);
}

#[test]
fn a_copy_saves_the_sound_frames_of_a_damaged_pack() {
    let ((_from, from), (_to, to)) = (new_store(), new_store());
    let contents = [1, 2, 3].map(|seed| noise(seed, 300_000));
    from.put(&blobs(contents.clone())).unwrap();
    damage(from.root(), Id::of(&contents[1]));
    to.copy_from(&from).unwrap();
    assert_eq!(contents.map(|it| to.get(Id::of(&it)).is_ok()), [true, false, true]);
}
