use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use benchproof_objects::Id;
use serde_json::json;

use super::*;
use crate::support::assert_says;

#[test]
fn a_folder_goes_in_is_packed_and_comes_out() {
    let user = operator();
    let id = id_of(user.json(&["store", "add", "task"]));
    user.ok(&["store", "pack"]);
    user.ok(&["store", "gc"]);
    assert_eq!(user.json(&["store", "stats"])["packs"], 1);
    assert_eq!(user.json(&["store", "size", &id])["absent"], 0);
    user.ok(&["store", "checkout", &id[..8], "out"]);
    assert_eq!(files_in(&user.path("out")), files_in(&user.path("task")));
    assert_says(&user.fails(2, &["store", "checkout", &id, "out"]), "is not empty");
}

#[test]
fn a_pin_keeps_a_file_until_it_is_taken_out() {
    let user = User::operator();
    user.write("file", "text\x1b");
    let id = user.ok(&["store", "add", "file"]).trim().to_owned();
    assert_eq!(id, Id::of(b"text\x1b").to_string());
    assert_eq!(user.json(&["store", "pins"]), json!([{"id": id, "kind": "blob"}]));
    assert_eq!(user.json(&["store", "gc"])["objects"], 0);
    user.ok(&["store", "unpin", &id]);
    assert_eq!(user.json(&["store", "gc", "--dry-run"])["objects"], 1);
    assert_eq!(user.ok(&["store", "cat", &id]), "text\x1b");
    assert_eq!(user.json(&["store", "gc"])["objects"], 1);
    assert_says(&user.fails(2, &["store", "cat", &id]), &id);
}

#[test]
fn a_diff_of_two_task_versions_names_the_file() {
    let user = operator();
    user.write("task/instruction.md", "Something else.\n");
    add_task(&user);
    let log = user.json(&["log"]);
    let tasks = log.as_array().unwrap().iter().filter(|entry| entry["kind"] == "task");
    let ids: Vec<_> = tasks.cloned().map(id_of).collect();
    let diff = user.ok(&["store", "diff", &ids[0], &ids[1]]);
    assert_says(&diff, "/instruction.md: ");
    assert!(!diff.contains("test.sh") && !diff.contains("nonce"), "{diff}");
}

#[test]
fn a_store_that_lost_everything_public_is_repaired_from_its_copy() {
    let user = operator();
    submit(&user, "one");
    user.ok(&["publish", "public"]);
    let (board, store) = (user.json(&["board"]), user.path("home/store"));
    let packs = packs_in(&store.join("packs"));
    fs::remove_file(&packs[0]).unwrap();
    fs::write(&packs[1], "cut").unwrap();
    packs[2..].iter().for_each(|pack| change_a_byte(pack));
    assert_says(&user.fails(1, &["store", "check"]), packs[1].to_str().unwrap());
    user.fails(1, &["store", "gc"]);
    assert_says(&user.fails(1, &["store", "repair"]), "lost: ");

    change_a_byte(&store.join("log/leaves"));
    assert_says(&user.fails(1, &["store", "check"]), "leaves");
    user.ok(&["store", "repair", "--from", "public"]);
    user.ok(&["store", "check"]);
    assert_eq!(user.json(&["board"]), board);
}

#[test]
fn withheld_content_is_repaired_only_from_a_backup() {
    let user = operator();
    user.ok(&["publish", "public"]);
    copy(&user.path("home/store"), &user.path("backup"));
    let whole = user.json(&["store", "stats"])["withheld"]["objects"].clone();
    change_a_byte(&packs_in(&user.path("home/store/withheld/packs"))[0]);
    assert_says(&user.fails(1, &["store", "repair", "--from", "public"]), "lost: ");
    assert_says(&user.fails(1, &["store", "check"]), "missing: ");

    user.ok(&["store", "repair", "--from", "backup"]);
    user.ok(&["store", "check"]);
    assert_eq!(user.json(&["store", "stats"])["withheld"]["objects"], whole);
}

#[test]
fn only_a_blob_can_be_removed() {
    let user = operator();
    let record = id_of(user.json(&["log"])[1].clone());
    assert_says(&user.fails(2, &["remove", &record]), "only blobs can be removed");
}

#[test]
fn eight_writing_processes_and_a_gc_lose_nothing() {
    let (user, done) = (operator(), AtomicBool::new(false));
    let write = |writer: usize| {
        let mut kept = Vec::new();
        for round in 0..3 {
            let name = format!("{writer}-{round}");
            // The patch is garbage just before it is pushed, so that `gc` may want it.
            kept.push(seal(&user, &name));
            let patch = id_of(user.json(&["store", "add", &format!("{name}.diff")]));
            user.ok(&["store", "unpin", &patch]);
            user.ok(&["push", &name]);
            kept.push(id_of(user.json(&["store", "add", &name])));
        }
        kept
    };
    let kept: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                user.ok(&["store", "gc"]);
                user.ok(&["store", "pack"]);
            }
        });
        let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || write(writer))).collect();
        let kept = writers.into_iter().map(|writer| writer.join()).collect();
        done.store(true, Ordering::Relaxed);
        kept
    });
    user.ok(&["store", "gc"]);
    user.ok(&["store", "check"]);
    user.ok(&["verify", "home/store", "--trust", "trust.txt"]);
    let store = benchproof_store::Store::open(user.path("home/store")).unwrap();
    for id in kept.into_iter().flat_map(Result::unwrap) {
        store.copy_to(id.parse().unwrap(), &mut std::io::sink()).unwrap();
    }
}
