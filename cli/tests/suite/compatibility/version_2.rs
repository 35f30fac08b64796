//! `version-2` has version 1's log, upgraded and then given each kind of entry again, and a folder
//! of `eval`, whose log began under rules 2.

use std::collections::BTreeSet;
use std::fs;

use benchproof_archive::Archive;
use benchproof_objects::{Source, closure, outline};
use serde_json::json;

use super::{audit, heir_of};
use crate::support::assert_says;

const BOARD: &str = "b6a05dd3e4fb272100aaba37c2dc912629a617862e857fe675521db9f2f6e0a6";
const REPORTED_BOARD: &str = "a4e5141fe83c4a375be9574514717071ce146d7b417bb337e1d279a20c33a2a5";
const EVALUATION_BOARD: &str = "59f27b9df9f6117602122209a86f151bc98bc9ef5174f71e1f139f054b8d25f4";
const UPGRADED_AT: usize = 66;
const LOG_SIZE: u64 = 116;

#[test]
fn the_store_the_copy_and_the_bundle_verify_and_an_auditors_memory_holds() {
    let user = heir_of(2);
    fs::create_dir_all(user.path("home")).unwrap();
    fs::rename(user.path("audits"), user.path("home/audits")).unwrap();
    assert_eq!(audit(&user, "public", &["--incremental"])["board"], BOARD);
    for target in ["store", "public"] {
        let report = audit(&user, target, &["--rescore"]);
        assert_eq!((&report["board"], &report["log_size"]), (&BOARD.into(), &LOG_SIZE.into()));
    }
    audit(&user, "result.bundle", &["--rescore"]);
}

#[test]
fn they_give_the_same_boards_with_the_index_without_it_and_from_the_copy() {
    let user = heir_of(2);
    let boards = |store| {
        let id = |tier| {
            user.json(&["board", "--store", store, "--trust", "trust.txt", "--tier", tier])["id"]
                .clone()
        };
        assert_eq!([id("regraded"), id("reported")], [BOARD, REPORTED_BOARD]);
    };
    boards("store");
    user.ok(&["store", "check", "--store", "store"]);
    fs::remove_file(user.path("store/index.sqlite")).unwrap();
    boards("store");
    boards("public");
}

#[test]
fn it_holds_every_kind_of_record_and_node() {
    let user = heir_of(2);
    let mut archive = Archive::open(&user.path("store")).unwrap();
    let new = archive.ledger().entries().since(UPGRADED_AT).map(|it| it.kind.to_string());
    let written = "benchmark board claim enrolment flag grade grant import incentives policy prices \
        profile quarantine release remove retire reveal review revoke rules start submission task";
    assert_eq!(BTreeSet::from_iter(new), written.split(' ').map(str::to_owned).collect());

    let (roots, store) = (archive.roots().unwrap(), archive.store());
    let kind = |id| outline(&store.get(id).unwrap()).unwrap().kind.to_owned();
    let kinds = BTreeSet::from_iter(closure(store, roots).unwrap().nodes.into_iter().map(kind));
    let nodes = "agent derivation image leaderboard opening requests services statement tests tree";
    assert!(nodes.split(' ').all(|it| kinds.contains(it)), "{kinds:?}");
}

#[test]
fn a_layer_replays_from_its_recorded_download_and_an_image_joins() {
    let user = heir_of(2);
    let report = audit(&user, "result.bundle", &["--replay", "1", "--sandbox", "builtin"]);
    assert_eq!(report["checked"]["replayed"], 1, "{report}");
    user.ok(&["image", "save", "-o", "image.tar", "--store", "store"]);
    let saved = fs::read(user.path("image.tar")).unwrap();
    assert_says(&String::from_utf8_lossy(&saved), "An image with one file.");
}

#[test]
fn the_store_takes_new_entries_and_the_evaluation_goes_on() {
    let user = heir_of(2);
    let operator = |args: &[&str]| user.json(&[args, &["--key", "operator.key"]].concat());
    assert_eq!(operator(&["push", "unsent.bundle", "--store", "store"])[0]["index"], LOG_SIZE);
    operator(&["publish", "public", "--store", "store"]);
    assert_eq!(audit(&user, "public", &[])["log_size"], LOG_SIZE + 2);

    assert_eq!(user.json(&["board", "--store", "evaluation/store"])["id"], EVALUATION_BOARD);
    fs::rename(user.path("task"), user.path("patch")).unwrap();
    let again = "eval patch --agent command --script fix.sh --name s --model m -o evaluation -k 2 \
        --skip-self-check --key operator.key --total-tokens";
    let again = Vec::from_iter(again.split(' '));
    assert_says(&user.fails(1, &[&again[..], &["97"]].concat()), "the budget is spent");
    assert_eq!(user.json(&[&again[..], &["1000"]].concat())["rows"][0]["samples"], json!(2));
}
