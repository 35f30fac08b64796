//! pack, gc, check, repair and remove.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::{fs, thread};

use benchproof_objects::{AnyLink, Error, Held, Id, Objects, Source};
use benchproof_store::Store;

use crate::support::*;

#[test]
fn pack_brings_similar_objects_together() {
    let (_folder, store) = new_store();
    // Relatives arrive 10 MB apart, which is more than a frame.
    let variant =
        |family, round| [noise(family, 500_000), noise((100 + family) * round, 999)].concat();
    let rounds = [1, 2].map(|round| blobs((0..20).map(|family| variant(family, round))));
    rounds.iter().for_each(|objects| store.put(objects).unwrap());
    store.pack(false).unwrap();

    let stats = store.stats().unwrap();
    assert!(stats.pack_bytes < stats.object_bytes * 6 / 10, "{stats:?}");
    assert!(rounds.iter().flat_map(Objects::iter).all(|(id, it)| store.get(id).unwrap() == it));
    let before = packs(store.root());
    store.pack(false).unwrap();
    assert_eq!(packs(store.root()), before);
}

#[test]
fn packing_into_the_very_same_pack_keeps_it() {
    let (_folder, store) = new_store();
    store.put(&blobs(["one", "two"])).unwrap();
    store.pack(true).unwrap();
    store.pack(true).unwrap();
    assert_eq!(store.get(Id::of(b"one")).unwrap(), "one");
}

#[test]
fn gc_keeps_roots_pins_and_withheld_content() {
    let (folder, store) = new_store();
    let mut objects = blobs(["garbage"]);
    let tree = objects.put_files(&files(&[("a/b", "logged")])).unwrap();
    store.put(&objects).unwrap();
    store.withheld().put(&blobs(["hidden"])).unwrap();
    fs::write(folder.path().join("file"), "pinned").unwrap();
    let pin = store.add_path(&folder.path().join("file")).unwrap();

    let dry = store.gc(|| Ok::<_, Error>(vec![tree.into()]), true).unwrap();
    assert_eq!((dry.objects, dry.bytes), (1, 7));
    assert!(store.contains(Id::of(b"garbage")).unwrap());
    assert_eq!(gc(&store, &[tree.into()]), 1);
    assert!(!store.contains(Id::of(b"garbage")).unwrap());
    assert!(store.check(vec![tree.into()]).unwrap().is_clean());
    assert_eq!(store.withheld().get(Id::of(b"hidden")).unwrap(), "hidden");

    store.unpin(&pin.id().short()).unwrap();
    assert_eq!(gc(&store, &[tree.into()]), 1);
    assert_refused(store.unpin(&pin.id().short()), "is not pinned");
}

#[test]
fn gc_deletes_nothing_if_a_node_cannot_be_read() {
    let (_folder, store) = new_store();
    store.put(&blobs(["perhaps linked"])).unwrap();
    let roots = || Ok(vec![AnyLink::Node(Id::of(b"absent"))]);
    assert_refused(store.gc(roots, false), "is missing");
    assert!(store.contains(Id::of(b"perhaps linked")).unwrap());
}

#[test]
fn gc_and_pack_beside_writers_lose_nothing() {
    let (_folder, store) = new_store();
    let log = Mutex::new(Vec::new());
    let write = |writer: u32| {
        let store = Store::open(store.root()).unwrap();
        for round in 0..20 {
            // Each tree shares a file with garbage, which `put` skips and `gc` must then spare.
            let own = format!("{writer} {round}");
            store.hold().and_then(|_hold| store.put(&blobs([own.clone()]))).unwrap();
            let _hold = store.hold().unwrap();
            let tree = put_files(&store, &files(&[("own", &own)]));
            assert_eq!(store.get(Id::of(own.as_bytes())).unwrap(), own);
            log.lock().unwrap().push(tree.into());
        }
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..4).map(|writer| scope.spawn(move || write(writer))).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            store.gc(|| Ok::<_, Error>(log.lock().unwrap().clone()), false).unwrap();
            store.pack(false).unwrap();
        }
    });
    let check = store.check(log.into_inner().unwrap()).unwrap();
    assert!(check.is_clean() && check.objects == 160, "{check:?}");
}

#[test]
fn check_finds_any_changed_byte() {
    let (_folder, store) = new_store();
    let tree = put_files(&store, &files(&[("a", "text")]));
    let path = &packs(store.root())[0];
    for at in (0..fs::metadata(path).unwrap().len() as usize).step_by(3) {
        edit(path, |bytes| bytes[at] ^= 1);
        assert_eq!(&store.check(vec![tree.into()]).unwrap().damaged[0].path, path, "byte {at}");
        edit(path, |bytes| bytes[at] ^= 1);
    }
    fs::remove_file(path).unwrap();
    assert_eq!(store.check(vec![tree.into()]).unwrap().missing, BTreeSet::from([tree.id()]));
}

#[test]
fn repair_saves_what_it_can_and_fetches_the_rest() {
    let (_folder, store) = new_store();
    let (mut all, mut mirror) = (files(&[("a/b", "small")]), Objects::new());
    let (harmed, spared) = (noise(1, 300_000), noise(2, 300_000));
    all.add_file("harmed", harmed.clone()).unwrap();
    all.add_file("spared", spared.clone()).unwrap();
    let tree = put_files(&store, &all);
    let mut private = Objects::new();
    let hidden = Held::withhold(&files(&[("key", "hidden")]), &mut private).unwrap();
    store.withheld().put(&private).unwrap();
    let roots = vec![tree.into(), AnyLink::Withheld(hidden.id())];
    damage(store.root(), Id::of(&harmed));
    damage(store.root(), tree.id());
    edit(&packs(&store.root().join("withheld"))[0], |bytes| bytes.truncate(20));
    mirror.put_files(&all).unwrap();
    mirror.retain(|id| id != Id::of(&spared) && id != Id::of(&harmed));

    let repair = store.repair(roots.clone(), &mirror, &private).unwrap();
    assert_eq!((repair.packs_set_aside, repair.lost), (2, BTreeSet::from([Id::of(&harmed)])));
    let repair = store.repair(roots.clone(), &blobs([harmed]), &Objects::new()).unwrap();
    assert_eq!((repair.restored, repair.lost.len()), (1, 0));
    assert!(store.check(roots).unwrap().is_clean());
    assert!(store.files(tree).unwrap() == all);
    assert_eq!(store.withheld().get(Id::of(b"hidden")).unwrap(), "hidden");
}

#[test]
fn a_removed_blob_leaves_the_disk_and_is_refused() {
    let (_folder, store) = new_store();
    let secret = noise("secret", 40);
    let (id, mut all) = (Id::of(&secret), files(&[("other", "kept")]));
    all.add_file("leak", secret.clone()).unwrap();
    let tree = put_files(&store, &all);
    store.withheld().put(&blobs([secret.clone()])).unwrap();
    let on_disk = || {
        let paths = walkdir::WalkDir::new(store.root()).into_iter().flatten();
        let contents = paths.flat_map(|entry| fs::read(entry.path()));
        contents.filter(|bytes| memchr::memmem::find(bytes, &secret[5..35]).is_some()).count()
    };
    assert!(on_disk() > 0);

    store.remove(&BTreeSet::from([id])).unwrap();
    assert_eq!(on_disk(), 0);
    assert!(matches!(store.get(id), Err(Error::Missing { .. })));
    assert!(!store.withheld().contains(id).unwrap());
    assert_refused(store.put(&blobs([secret.clone(), b"beside it".to_vec()])), "was removed");
    assert!(!store.contains(Id::of(b"beside it")).unwrap());
    assert!(store.check(vec![tree.into()]).unwrap().is_clean());
}
