use std::fs;

use benchproof_objects::{Error, Id, Source};
use benchproof_store::Store;

use crate::support::{assert_refused, blobs, damage, edit, new_store, noise, packs};

#[test]
fn only_a_store_of_a_known_format_opens() {
    let (folder, store) = new_store();
    assert_refused(Store::open(folder.path()), "is not a benchproof store");
    assert_refused(Store::create(folder.path()), "is not empty");
    assert_refused(Store::create(store.root()), "is a store already");
    fs::write(store.root().join("format"), "benchproof store 2\n").unwrap();
    assert_refused(Store::open(store.root()), "upgrade benchproof");
}

#[test]
fn an_open_store_sees_what_another_writes() {
    let (_folder, store) = new_store();
    let (other, id) = (Store::open(store.root()).unwrap(), Id::of(b"one"));
    assert!(matches!(other.get(id), Err(Error::Missing { .. })));
    store.put(&blobs(["one"])).unwrap();
    assert_eq!(other.get(id).unwrap(), "one");
    store.pack(false).unwrap();
    assert_eq!(other.get(id).unwrap(), "one");
}

#[test]
fn what_is_there_is_not_written_again() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one", "two"])).unwrap();
    store.put(&blobs(["two"])).unwrap();
    assert_eq!(packs(store.root()).len(), 1);
}

#[test]
fn the_two_areas_do_not_see_each_other() {
    let (_folder, store) = new_store();
    store.withheld().put(&blobs(["hidden"])).unwrap();
    store.put(&blobs(["open"])).unwrap();
    assert_eq!(store.withheld().get(Id::of(b"hidden")).unwrap(), "hidden");
    assert!(!store.contains(Id::of(b"hidden")).unwrap());
    assert!(store.resolve(&Id::of(b"hidden").short()).is_err());
    assert!(!store.withheld().contains(Id::of(b"open")).unwrap());
}

#[test]
fn a_prefix_must_be_unique() {
    let (_folder, store) = new_store();
    store.put(&blobs((0..200).map(|n| n.to_string()))).unwrap();
    let id = Id::of(b"7");
    assert_eq!(store.resolve(&id.short().to_uppercase()).unwrap(), id);
    assert_refused(store.resolve("a"), "a is ambiguous");
    assert_refused(store.resolve("000000000000"), "no object's id");
    for prefix in ["", "xyz", "é", &"a".repeat(65)] {
        assert_refused(store.resolve(prefix), "not the start of an id");
    }
}

#[test]
fn damage_is_found_on_read_and_adding_again_heals_it() {
    let (first, second) = (noise(1, 300_000), noise(2, 300_000));
    let cut: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() - 1000);
    let changed: fn(&mut Vec<u8>) = |bytes| bytes[1000] ^= 1;
    for harm in [cut, changed] {
        let (_folder, store) = new_store();
        let objects = blobs([first.clone(), second.clone()]);
        store.put(&objects).unwrap();
        edit(&packs(store.root())[0], harm);
        let (id, _) = objects.iter().next().unwrap();
        assert_refused(store.get(id), "is damaged in");

        store.put(&objects).unwrap();
        assert!(objects.iter().all(|(id, bytes)| store.get(id).unwrap() == bytes));
        assert!(store.check(vec![]).unwrap().is_clean());
    }
}

#[test]
fn a_copy_that_only_the_index_knows_of_does_not_count() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one", "two"])).unwrap();
    edit(&packs(store.root())[0], |bytes| *bytes.last_mut().unwrap() ^= 1);
    store.put(&blobs(["one"])).unwrap();
    fs::remove_file(store.root().join("index.sqlite")).unwrap();
    assert_eq!(store.get(Id::of(b"one")).unwrap(), "one");
}

#[test]
fn a_large_damaged_blob_gives_no_byte() {
    let (_folder, store) = new_store();
    let large = noise(1, 17 << 20);
    store.put(&blobs([large.clone()])).unwrap();
    damage(store.root(), Id::of(&large));
    let mut out = Vec::new();
    assert_refused(store.copy_to(Id::of(&large), &mut out), "is damaged in");
    assert!(out.is_empty());
}

#[test]
fn the_index_can_be_deleted_or_ruined() {
    let harms: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.fill(7), |bytes| bytes[4096..].fill(0xff)];
    for harm in harms {
        let (_folder, store) = new_store();
        let root = store.root().to_owned();
        store.put(&blobs(["one"])).unwrap();
        store.cache("key", b"value").unwrap();
        assert_eq!(store.cached("key").unwrap().unwrap(), b"value");
        drop(store);
        edit(&root.join("index.sqlite"), harm);

        let store = Store::open(&root).unwrap();
        assert_eq!(store.get(Id::of(b"one")).unwrap(), "one");
        assert_eq!(store.cached("key").unwrap(), None);
        fs::remove_file(root.join("index.sqlite")).unwrap();
        Store::open(&root).unwrap().put(&blobs(["two"])).unwrap();
        assert_eq!(store.get(Id::of(b"two")).unwrap(), "two");
    }
}

#[test]
fn check_rebuilds_an_index_that_is_valid_but_wrong() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one"])).unwrap();
    let index = rusqlite::Connection::open(store.root().join("index.sqlite")).unwrap();
    index.execute("DELETE FROM unsorted", []).unwrap();
    assert!(store.check(vec![]).unwrap().is_clean());
    assert_eq!(store.get(Id::of(b"one")).unwrap(), "one");
}

#[test]
fn a_pack_that_a_broken_off_merge_left_without_frames_is_entered_again() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one"])).unwrap();
    let index = rusqlite::Connection::open(store.root().join("index.sqlite")).unwrap();
    index.execute_batch("DELETE FROM unsorted; DELETE FROM frames").unwrap();
    store.put(&blobs(["one"])).unwrap();
    assert_eq!(packs(store.root()).len(), 1);
    assert_eq!(store.get(Id::of(b"one")).unwrap(), "one");
}

#[test]
fn objects_are_found_before_and_after_another_process_sorts_their_rows() {
    let (_folder, store) = new_store();
    let (other, one) = (Store::open(store.root()).unwrap(), Id::of(b"one"));
    let index = rusqlite::Connection::open(store.root().join("index.sqlite")).unwrap();
    let sorted = || index.query_row("SELECT count(*) FROM objects", [], |row| row.get(0));
    let finds = |id: Id| {
        assert_eq!(Id::of(&store.get(id).unwrap()), id);
        assert_eq!(store.resolve(&id.short()).unwrap(), id);
    };
    other.put(&blobs(["one"])).unwrap();
    finds(one);
    assert_eq!(sorted(), Ok(0));

    other.put(&blobs((0..33_000).map(|n| n.to_string()))).unwrap();
    other.put(&blobs(["two"])).unwrap();
    assert_eq!(sorted(), Ok(33_001));
    [one, Id::of(b"32999"), Id::of(b"two")].into_iter().for_each(finds);
    assert!(store.check(vec![]).unwrap().is_clean());
    assert_eq!(sorted(), Ok(33_001));

    other.remove(&[one, Id::of(b"two")].into()).unwrap();
    assert!(!store.contains(one).unwrap() && !store.contains(Id::of(b"two")).unwrap());
    finds(Id::of(b"32999"));
}

#[test]
fn a_store_whose_index_cannot_be_made_is_still_read() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one"])).unwrap();
    fs::remove_file(store.root().join("index.sqlite")).unwrap();
    fs::create_dir(store.root().join("index.sqlite")).unwrap();
    assert_eq!(Store::open(store.root()).unwrap().get(Id::of(b"one")).unwrap(), "one");
}

#[test]
fn a_check_needs_to_make_no_file() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one"])).unwrap();
    let count = || walkdir::WalkDir::new(store.root()).into_iter().count();
    let before = count();
    assert!(store.check(vec![]).unwrap().is_clean());
    assert_eq!(count(), before);
}

#[test]
fn tiny_packs_are_merged_as_they_come() {
    let (_folder, store) = new_store();
    for n in 0..140 {
        store.put(&blobs([n.to_string()])).unwrap();
    }
    assert!(packs(store.root()).len() < 64);
    assert!((0..140).all(|n: u32| store.get(Id::of(n.to_string().as_bytes())).is_ok()));
}

#[test]
fn what_is_fetched_on_demand_is_kept() {
    let (_folder, store) = new_store();
    store.fetch_missing_from(Box::new(blobs(["far"])));
    assert_eq!(store.get(Id::of(b"far")).unwrap(), "far");
    assert!(Store::open(store.root()).unwrap().contains(Id::of(b"far")).unwrap());
}
