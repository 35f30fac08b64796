//! clone and pull, between folders.

use std::fs;

use benchproof_archive::publish::{LockedFolder, Publication};
use benchproof_archive::{Archive, Draft, Log};
use benchproof_signer::{Leaf, SecretKey};
use benchproof_store::Store;

use super::*;
use crate::support::assert_says;

const CLONE: [&str; 5] = ["clone", "public", "clone", "--trust", "trust.txt"];

/// An operator who has published one submission, and the id of its patch.
fn published() -> (User, String) {
    let user = operator();
    let patch = submit(&user, "one");
    user.ok(&["publish", "public"]);
    (user, patch)
}

fn clones_log(user: &User) -> Value {
    user.json(&in_clone(&["log"]))
}

#[test]
fn a_clone_follows_its_source_and_can_be_published_again() {
    let (user, _) = published();
    let whole = user.json(&CLONE)["bytes_fetched"].as_u64().unwrap();
    assert_same_board(&user);
    assert_eq!(user.json(&in_clone(&["store", "stats"]))["withheld"]["objects"], 0);
    assert_says(&user.fails(2, &in_clone(&["push", "one"])), "a copy");
    // As after a kill between the log's arrival and the command's end.
    user.write("clone/downloads/part", "");
    assert_eq!(user.json(&CLONE)["new_entries"], 0);
    assert!(!user.path("clone/downloads").exists());
    assert_says(&user.fails(2, &[&CLONE[..], &["--records-only"]].concat()), "pull");

    submit(&user, "two");
    user.ok(&["publish", "public"]);
    let pulled = user.json(&in_clone(&["pull"]));
    assert_eq!(pulled["new_entries"], 2);
    assert!(pulled["bytes_fetched"].as_u64().unwrap() < whole / 2, "{pulled}");
    assert_same_board(&user);
    assert_eq!(user.json(&in_clone(&["pull"]))["bytes_fetched"], 0);
    user.ok(&in_clone(&["publish", "mirror"]));
    user.ok(&["verify", "mirror", "--trust", "trust.txt"]);
}

#[test]
fn a_wrong_key_or_place_leaves_no_store() {
    let (user, _) = published();
    user.write("other.txt", fs::read(User::operator().path("trust.txt")).unwrap());
    user.fails(1, &["clone", "public", "clone", "--trust", "other.txt"]);
    assert_says(&user.fails(2, &CLONE[..3]), "no key is trusted");
    for (source, words) in
        [("absent", "no public copy"), ("home/store", "is a store"), ("ftp://x", "s3://")]
    {
        assert_says(&user.fails(2, &["clone", source, "clone", "--trust", "trust.txt"]), words);
    }
    assert!(!user.path("clone").exists());
    user.ok(&["trust", "add", "trust.txt"]);
    user.ok(&CLONE[..3]);
}

#[test]
fn records_only_gives_the_board_and_fetches_the_rest_on_demand() {
    let (user, first) = published();
    let verify = ["verify", "clone", "--trust", "trust.txt"];
    fs::rename(user.path("public/blobs"), user.path("aside")).unwrap();
    user.ok(&[&CLONE[..], &["--records-only"]].concat());
    assert_same_board(&user);
    assert_ne!(user.json(&verify)["unseen"]["entries_without_blobs"], 0);
    assert_ne!(user.json(&in_clone(&["store", "check"]))["left_behind"], 0);

    fs::rename(user.path("aside"), user.path("public/blobs")).unwrap();
    assert_eq!(user.ok(&in_clone(&["store", "cat", &first])), patch("one"));
    user.ok(&in_clone(&["pull", "--all-blobs"]));
    assert_eq!(user.json(&verify)["unseen"]["entries_without_blobs"], 0);
    assert_eq!(user.json(&in_clone(&["store", "check"]))["left_behind"], 0);
}

#[test]
fn a_fork_is_refused_and_an_older_copy_is_not() {
    let (user, _) = published();
    copy(&user.path("home/store"), &user.path("twin"));
    copy(&user.path("public"), &user.path("older"));
    submit(&user, "two");
    user.ok(&["publish", "public"]);
    user.ok(&CLONE);
    let log = clones_log(&user);
    assert_eq!(user.json(&in_clone(&["pull", "older"]))["behind"], true);

    // First as long as the clone's log, then longer.
    for name in ["other", "more"] {
        seal(&user, name);
        user.ok(&["push", name, "--store", "twin"]);
        user.ok(&["publish", "forked", "--store", "twin"]);
        assert_says(&user.fails(1, &in_clone(&["pull", "forked"])), "fork");
    }
    assert_eq!(clones_log(&user), log);
}

#[test]
fn a_store_restored_from_a_backup_catches_up_with_what_it_published() {
    let (user, _) = published();
    copy(&user.path("home/store"), &user.path("clone"));
    submit(&user, "two");
    user.ok(&["publish", "public"]);
    user.fails(1, &in_clone(&["publish", "public"]));
    user.ok(&in_clone(&["pull", "public"]));
    user.ok(&in_clone(&["publish", "public"]));
}

#[test]
fn a_damaged_copy_is_named_and_a_clone_goes_on_once_it_is_mended() {
    let (user, _) = published();
    let pack = &packs_in(&user.path("public/blobs"))[0];
    change_a_byte(pack);
    assert_says(&user.fails(1, &CLONE), pack.file_name().unwrap().to_str().unwrap());
    assert!(!user.path("clone/log").exists());
    change_a_byte(pack);
    assert_eq!(user.json(&CLONE)["bytes_fetched"], fs::metadata(pack).unwrap().len());
    assert_same_board(&user);
}

#[test]
fn an_entry_against_the_rules_is_refused_although_the_log_signed_it() {
    let (user, _) = published();
    user.ok(&CLONE);
    let before = clones_log(&user);

    let store = Store::open(user.path("home/store")).unwrap();
    let mut log = Log::open(user.path("home/store/log")).unwrap();
    let record =
        benchproof_rules::records::Remove { blob: Id::of(b""), reason: "x".parse().unwrap() };
    let upload =
        Draft::default().sign(&SecretKey::from_seed(&[9; 32]), log.origin(), record).unwrap();
    store.put(&upload.objects).unwrap();
    let (lock, time) = (log.lock().unwrap(), log.leaves().last().unwrap().time);
    log.append(&lock, &[Leaf { attestation: upload.entry.attestation, time }]).unwrap();
    let public = LockedFolder::create(user.path("public")).unwrap();
    Publication::new(&log, &store, &Default::default()).write_to(&public).unwrap();

    assert_says(&user.fails(1, &in_clone(&["pull"])), "does not hold");
    assert_eq!(clones_log(&user), before);
}

#[test]
fn a_copy_that_leaves_a_blob_out_is_refused() {
    let (user, patch) = published();
    let archive = Archive::open(&user.path("home/store")).unwrap();
    let (left_out, thin) =
        ([patch.parse().unwrap()].into(), LockedFolder::create(user.path("thin")).unwrap());
    Publication::new(archive.log(), archive.store(), &left_out).write_to(&thin).unwrap();
    assert_says(&user.fails(1, &["clone", "thin", "clone", "--trust", "trust.txt"]), &patch);
}

#[test]
fn a_removed_blob_leaves_the_store_its_copy_and_its_clones() {
    let (user, patch) = published();
    user.ok(&CLONE);
    let rows = user.json(&["board"])["rows"].clone();
    user.ok(&["remove", &patch[..10], "--reason", "a leaked token"]);
    assert_says(&user.ok(&["remove", &patch]), "already");
    user.ok(&["publish", "public"]);
    user.ok(&in_clone(&["pull"]));

    for folder in ["home/store/packs", "public/blobs", "clone/packs"] {
        for pack in packs_in(&user.path(folder)).into_iter().map(pack::open) {
            assert!(pack.unwrap().objects().all(|(id, _)| id.to_string() != patch), "{folder}");
        }
    }
    assert_says(&user.fails(2, &in_clone(&["store", "add", "one.diff"])), "was removed");
    seal(&user, "one");
    assert_says(&user.fails(2, &["push", "one"]), "removed");
    assert_eq!(user.json(&["board"])["rows"], rows);
    user.ok(&in_clone(&["store", "check"]));
    let report = user.json(&["verify", "clone", "--trust", "trust.txt"]);
    assert_eq!(report["unseen"]["removed"].as_array().unwrap().len(), 1);
}
