use std::collections::BTreeSet;
use std::fs;

use super::{audit, heir_of};

const BOARD: &str = "d77eab2d9cf4ac91512377ffd665084776d9de823da5ebb708264f3964dac0e3";
const REPORTED_BOARD: &str = "df2092df85c8097cd67e4a2e6ee68e90f1c802e8a8ded0834662f268a76f07dc";
const LOG_SIZE: u64 = 66;

#[test]
fn the_store_the_copy_and_the_bundle_verify() {
    for flags in [&[][..], &["--rescore"]] {
        let user = heir_of(1);
        for target in ["store", "public"] {
            let report = audit(&user, target, flags);
            assert_eq!((&report["board"], &report["log_size"]), (&BOARD.into(), &LOG_SIZE.into()));
        }
        audit(&user, "result.bundle", flags);
    }
}

#[test]
fn they_give_the_same_boards_with_the_index_without_it_and_in_a_clone() {
    let user = heir_of(1);
    let boards = |store| {
        assert_eq!(user.json(&["board", "--store", store])["id"], BOARD);
        let reported = user.json(&["board", "--store", store, "--tier", "reported"]);
        assert_eq!(reported["id"], REPORTED_BOARD);
    };
    boards("store");
    user.ok(&["store", "check", "--store", "store"]);
    fs::remove_file(user.path("store/index.sqlite")).unwrap();
    boards("store");
    user.ok(&["clone", "public", "--store", "cloned", "--trust", "trust.txt"]);
    boards("cloned");
}

#[test]
fn the_log_holds_every_kind_of_record_that_the_first_release_wrote() {
    let log = heir_of(1).json(&["log", "--store", "store"]);
    let kinds = log.as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap());
    let written = "benchmark board charter claim flag grade grant import incentives policy prices \
        profile quarantine release remove retire reveal review revoke start submission task";
    assert_eq!(BTreeSet::from_iter(kinds), written.split(' ').collect());
}

#[test]
fn the_store_takes_new_entries_and_extends_its_copy() {
    let user = heir_of(1);
    let operator =
        |args: &[&str]| user.json(&[args, &["--store", "store", "--key", "operator.key"]].concat());
    audit(&user, "public", &[]);
    assert_eq!(operator(&["push", "unsent.bundle"])[0]["index"], LOG_SIZE);
    operator(&["publish", "public"]);
    assert_eq!(audit(&user, "public", &["--rescore"])["log_size"], LOG_SIZE + 2);
    assert_eq!(operator(&["board", "--at", &LOG_SIZE.to_string()])["id"], BOARD);
}

#[test]
fn an_auditors_memory_still_holds_the_log_and_its_snapshot_is_not_misread() {
    let user = heir_of(1);
    fs::create_dir_all(user.path("home")).unwrap();
    fs::rename(user.path("audits"), user.path("home/audits")).unwrap();
    // Without the memory, a bundle's checkpoint would be said to be ahead of all that was seen.
    assert_eq!(audit(&user, "result.bundle", &[])["warnings"].as_array().unwrap().len(), 1);
    let report = audit(&user, "public", &["--incremental"]);
    assert_eq!(
        (&report["board"], &report["checked"]["entries"]),
        (&BOARD.into(), &LOG_SIZE.into())
    );
    assert_eq!(audit(&user, "public", &["--incremental"])["checked"]["entries"], 0);
}
