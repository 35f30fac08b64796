use std::fs;

use benchproof_objects::{AnyLink, Files, FilesLimit, Id, Link, Objects, Source};
use benchproof_store::{FilesIo, Side, diff};

use crate::files::every_kind;
use crate::support::{assert_refused, damage, files, new_store, noise, put_files};

#[test]
fn a_folder_is_added_and_checked_out_again() {
    let (folder, store) = new_store();
    let mut all = every_kind();
    all.add_file("large", noise(1, 1000).repeat(17_000)).unwrap();
    let (from, to) = (folder.path().join("from"), folder.path().join("to"));
    all.write_folder(&from).unwrap();

    let link = store.add_path(&from).unwrap();
    assert_eq!(link, Objects::new().put_files(&all).unwrap().into());
    assert_eq!(store.pins().unwrap(), [link]);
    store.pack(false).unwrap();
    store.checkout(Link::new(link.id()), &to).unwrap();
    assert!(Files::read_folder(&to, FilesLimit::default()).unwrap() == all);
    assert_refused(store.checkout(Link::new(link.id()), &to), "is not empty");
}

#[test]
fn a_file_is_added_under_the_hash_of_its_bytes() {
    let (folder, store) = new_store();
    fs::write(folder.path().join("file"), "text").unwrap();
    assert_eq!(
        store.add_path(&folder.path().join("file")).unwrap(),
        AnyLink::Blob(Id::of(b"text"))
    );
    assert_eq!(store.get(Id::of(b"text")).unwrap(), "text");
    assert_refused(store.add_path(folder.path()), "the store itself lies inside it");
    assert_refused(store.add_path(&folder.path().join("absent")), "absent");
}

#[test]
fn a_checkout_that_fails_leaves_nothing() {
    let (folder, store) = new_store();
    let (mut all, bulk) = (files(&[("a/small", "text")]), noise(1, 300_000));
    all.add_file("bulk", bulk.clone()).unwrap();
    let tree = put_files(&store, &all);
    damage(store.root(), Id::of(&bulk));
    assert_refused(store.checkout(tree, &folder.path().join("to")), "is damaged");
    assert_eq!(fs::read_dir(folder.path().join("to")).unwrap().count(), 0);
}

#[test]
fn a_diff_names_each_file_that_differs() {
    let (_folder, store) = new_store();
    let before = files(&[("same/a", "1"), ("gone/b", "2"), ("edited", "3"), ("mode", "4")]);
    let mut after = files(&[("same/a", "1"), ("new/c", "5"), ("edited", "6")]);
    after.add_executable("mode", "4").unwrap();
    let [before, after] = [before, after].map(|files| put_files(&store, &files).into());

    let changes = diff(&store, before, after).unwrap();
    let listed: Vec<_> = changes.into_iter().map(|it| (it.path, it.before, it.after)).collect();
    let file = |text: &str| Some(Side::File(Id::of(text.as_bytes())));
    assert_eq!(
        listed,
        [
            ("edited".to_owned(), file("3"), file("6")),
            ("gone/b".to_owned(), file("2"), None),
            ("mode".to_owned(), file("4"), Some(Side::Executable(Id::of(b"4")))),
            ("new/c".to_owned(), None, file("5")),
        ]
    );
    assert_eq!(diff(&store, before, before).unwrap(), []);
}

#[test]
fn a_closure_counts_each_object_once() {
    let (_folder, store) = new_store();
    let tree = put_files(&store, &files(&[("a", "12345"), ("b", "12345")]));
    let size = store.closure_size(tree.into()).unwrap();
    assert_eq!(
        (size.nodes, size.blobs, size.bytes),
        (1, 1, 5 + store.get(tree.id()).unwrap().len() as u64)
    );
}
