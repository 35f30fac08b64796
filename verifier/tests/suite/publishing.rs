use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use benchproof_archive::publish::{LockedFolder, Publication, PublishError, Published, WriteFiles};
use benchproof_archive::{Draft, Log};
use benchproof_objects::pack::Pack;
use benchproof_objects::{AnyLink, Id, closure};
use benchproof_rules::records::Policy;
use benchproof_store::pack;
use benchproof_verifier::ReadFiles;

use crate::records::{self, ORIGIN, operator};
use crate::world::{World, copy_folder, files_in, passed};

/// Every object in the copy's packs, each as often as it is there.
pub(crate) fn published_objects(world: &World) -> Vec<Id> {
    let packs = files_in(&world.path("public")).into_iter().filter(|file| file.ends_with(".pack"));
    let packs: Vec<_> =
        packs.map(|file| pack::open(world.path("public").join(file)).unwrap()).collect();
    let mut ids: Vec<_> = packs.iter().flat_map(Pack::objects).map(|(id, _)| id).collect();
    ids.sort();
    ids
}

fn closure_less_removed(world: &World) -> Vec<Id> {
    let (log, ledger) = (world.archive.log(), world.archive.ledger());
    let records = ledger.entries().iter().map(|entry| AnyLink::Node(entry.id));
    let envelopes = log.leaves().iter().map(|leaf| AnyLink::Blob(leaf.attestation));
    let all: BTreeSet<_> =
        closure(world.archive.store(), records.chain(envelopes)).unwrap().ids().collect();
    all.difference(ledger.removed()).copied().collect()
}

fn publish_to(world: &World, target: &impl WriteFiles) -> Result<Published, PublishError> {
    let archive = &world.archive;
    Publication::new(archive.log(), archive.store(), archive.ledger().removed()).write_to(target)
}

#[test]
fn a_copy_holds_the_closure_once_and_nothing_else() {
    let mut world = World::new();
    world.archive.store().put(&records::task("never logged", false).draft.objects).unwrap();
    for patch in ["one", "two", "one"] {
        world.trial(patch, true);
        world.publish();
    }
    assert_eq!(published_objects(&world), closure_less_removed(&world));
    assert!(!published_objects(&world).contains(&Id::of(b"# The solution of parser\n")));
    assert_eq!(world.publish(), Published::default());
    assert!(passed(world.audit("public")).board_signed);
}

#[test]
fn a_mirror_republishes_without_the_log_key() {
    let mut world = World::new();
    world.trial("patch", true);
    world.publish();
    let (log, board) = (world.archive.log(), world.audit("public").board);
    let mirror = Log::create_copy(
        world.path("mirror"),
        log.verifier_key(),
        &Vec::from_iter(log.leaves().iter().copied()),
        log.checkpoint(),
    );
    fs::remove_dir_all(world.path("public")).unwrap();
    world.write_copy(&mirror.unwrap());
    assert_eq!(passed(world.audit("public")).board, board);
}

#[test]
fn partial_tiles_stay_until_their_tile_is_full() {
    let mut world = World::new();
    let tiles = |world: &World| files_in(&world.path("public/tile"));
    world.publish();
    let policies =
        (0..260).map(|_| Draft::default().sign(&operator(), ORIGIN, Policy::default()).unwrap());
    world.archive.append_all(policies.collect(), 1).unwrap();
    assert_eq!(tiles(&world), ["0/000.p/5", "entries/000.p/5"]);
    world.publish();
    assert_eq!(
        tiles(&world),
        ["0/000", "0/001.p/10", "1/000.p/1", "entries/000", "entries/001.p/10"]
    );
    passed(world.audit("public"));
}

#[test]
fn frequent_publishing_does_not_pile_up_packs() {
    let mut world = World::new();
    for _ in 0..67 {
        world.log(&operator(), Policy::default());
        world.write_copy(world.archive.log());
    }
    assert_eq!(files_in(&world.path("public/records")).len(), 3);
    assert_eq!(published_objects(&world), closure_less_removed(&world));
    passed(world.audit("public"));
}

#[test]
fn a_copy_of_another_log_or_a_later_one_is_left_alone() {
    let mut world = World::new();
    let backup = world.fork();
    world.trial("patch", true);
    world.publish();
    let before = files_in(&world.path("public"));
    for other in [backup, World::new()] {
        let refused = publish_to(&other, &LockedFolder::create(world.path("public")).unwrap());
        assert!(matches!(refused, Err(PublishError::NotExtended { .. })), "{refused:?}");
    }
    assert_eq!(files_in(&world.path("public")), before);
}

#[test]
fn publishing_again_restores_lost_files_and_spares_strangers() {
    let mut world = World::new();
    world.publish();
    fs::write(world.path("public/index.html"), "ours").unwrap();
    fs::write(world.path("public/records/notes.txt"), "ours").unwrap();
    let before = files_in(&world.path("public"));
    fs::remove_dir_all(world.path("public/blobs")).unwrap();
    world.publish();
    assert_eq!(files_in(&world.path("public")), before);
    passed(world.audit("public"));
}

/// A folder at which one change fails: either it is lost, or it is kept and reported as failed.
struct Failing {
    folder: LockedFolder,
    left: AtomicUsize,
    kept: bool,
}

impl Failing {
    fn change<T>(&self, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        if self.left.fetch_sub(1, Ordering::Relaxed) > 0 {
            return change();
        }
        self.kept.then(change).transpose()?;
        Err(io::Error::other("injected"))
    }
}

impl ReadFiles for Failing {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.folder.read(path, limit)
    }
}

impl WriteFiles for Failing {
    fn list(&self) -> io::Result<Vec<String>> {
        self.folder.list()
    }

    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.change(|| self.folder.write(path, bytes))
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        self.change(|| self.folder.delete(path))
    }

    fn swap_checkpoint(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool> {
        self.change(|| self.folder.swap_checkpoint(old, new))
    }
}

#[test]
fn a_copy_passes_its_audit_wherever_publishing_stops() {
    let mut world = World::new();
    world.trial("leaked", true);
    world.publish();
    copy_folder(&world.path("public"), &world.path("before"));
    world.trial("new", false);
    world.remove("leaked");

    // Three packs, two tiles, the manifest, the checkpoint, and two deletions.
    for (step, kept) in (0..9).flat_map(|step| [(step, false), (step, true)]) {
        fs::remove_dir_all(world.path("public")).unwrap();
        copy_folder(&world.path("before"), &world.path("public"));
        let folder = LockedFolder::create(world.path("public")).unwrap();
        publish_to(&world, &Failing { folder, left: step.into(), kept }).unwrap_err();
        passed(world.audit("public"));

        world.write_copy(world.archive.log());
        assert_eq!(passed(world.audit("public")).log_size, Some(10));
        assert_eq!(published_objects(&world), closure_less_removed(&world), "step {step}");
    }
}
