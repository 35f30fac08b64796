//! Objects in a copy that no entry leads to.

use std::fs;

use benchproof_objects::pack::Effort;
use benchproof_objects::{Id, Objects, Source};
use benchproof_store::pack;
use benchproof_verifier::copy::{Manifest, PackFile, PackKind, Snapshot};
use benchproof_verifier::{Folder, Warning};

use crate::records::files;
use crate::world::{World, passed};

/// The number of strays that an audit finds once the copy also has `more`, and its example.
fn strays_with(world: &World, more: &Objects) -> Option<(u64, Id)> {
    let log_size = world.archive.log().size();
    let objects = Vec::from_iter(more.iter().map(|(id, bytes)| (id, bytes.clone())));
    let (name, bytes) = pack::encode(&objects, Effort::Fast).unwrap();
    let pack = PackFile { holds: PackKind::Blobs, name, size: bytes.len() as u64, log_size };
    fs::write(world.path("public").join(pack.path()), bytes).unwrap();
    let path = world.path("public").join(Manifest::path(log_size));
    let checkpoint = world.archive.log().checkpoint().clone();
    let snapshot = Snapshot::read(&Folder::open(world.path("public")), checkpoint).unwrap();
    let mut manifest = snapshot.manifest().clone();
    manifest.packs.push(pack);
    fs::write(path, manifest.to_bytes().unwrap()).unwrap();
    passed(world.audit("public")).warnings.into_iter().find_map(|warning| match warning {
        Warning::Strays { count, example, .. } => Some((count, example)),
        _ => None,
    })
}

#[test]
fn a_second_copy_of_an_object_is_no_stray() {
    let (mut world, mut again) = (World::new(), Objects::new());
    let record = world.trial("patch", true).submission;
    world.publish();
    again.copy(world.archive.store(), [Id::of(b"patch"), record]).unwrap();
    assert_eq!(strays_with(&world, &again), None);
}

#[test]
fn a_stray_counts_with_all_that_only_it_links_to() {
    let (mut world, mut more) = (World::new(), Objects::new());
    world.trial("patch", true);
    world.publish();
    more.put_files(&files(&[("logged", "patch"), ("other", "unlogged")])).unwrap();
    assert_eq!(strays_with(&world, &more).unwrap().0, 2);
}

#[test]
fn a_file_that_reads_as_a_node_leads_nowhere() {
    let (mut world, mut more) = (World::new(), Objects::new());
    let tree = more.put_files(&files(&[("file", "smuggled")])).unwrap();
    world.trial(str::from_utf8(&more.get(tree.id()).unwrap()).unwrap(), true);
    world.publish();
    assert_eq!(strays_with(&world, &more), Some((1, Id::of(b"smuggled"))));
}
