//! Commands on the first release's store, whose ids and times are fixed.

use std::collections::BTreeSet;
use std::fs;

use super::transcript::Transcript;
use super::{copy, prepare, text};
use crate::support::User;

/// The files are in the user's folder, and their store and key are the default ones.
pub(super) fn heir() -> User {
    let user = User::new();
    copy(&user, "cli/tests/version-1/.", "");
    fs::create_dir(user.path("home")).unwrap();
    fs::rename(user.path("store"), user.path("home/store")).unwrap();
    fs::rename(user.path("operator.key"), user.path("home/key")).unwrap();
    user
}

/// The ids of the log's records of one kind.
pub(super) fn ids(user: &User, kind: &str) -> Vec<String> {
    let log = prepare(user, &format!("log --kind {kind}"));
    log.as_array().unwrap().iter().map(|entry| text(&entry["id"])).collect()
}

fn check(name: &str, lines: &str) {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    user.write("other.toml", "window = 'all'\naverage = 'per-task'\nscale = 100\n");
    transcript.run_all(&user, lines);
    transcript.check(name);
}

#[test]
fn boards() {
    check(
        "boards",
        "board
        board --tier reported --pass-at 2
        board --policy other.toml
        board --at 1
        board --at 99
        board --benchmark absent",
    );
}

#[test]
fn board_changes() {
    check(
        "board_changes",
        "board diff
        board diff 1
        board diff 40 64
        board diff 1 --tier reported
        board diff --policy other.toml
        board history
        board history --tier reported --every change
        board history absent",
    );
}

#[test]
fn lists() {
    check(
        "lists",
        "log
        key list
        key show
        task list
        task flaky
        review
        points
        points --month 2001-01
        policy show
        policy show --at 1
        prices show
        prices show --at 1
        trust
        trust list
        trust add trust.txt
        trust list",
    );
}

#[test]
fn records() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    let (log, mut shown) = (prepare(&user, "log"), BTreeSet::new());
    for entry in log.as_array().unwrap() {
        let kind = text(&entry["kind"]);
        // What `show` adds to these two depends on how they ended.
        let is_varied = ["grade", "submission"].contains(&kind.as_str());
        if shown.insert((kind, entry["void"].as_bool())) || is_varied {
            transcript.run(&user, &format!("show {}", text(&entry["id"])));
        }
    }
    transcript.run(&user, &format!("show {}", text(&log[0]["attestation"])));
    transcript.run(&user, "show 00000000");
    transcript.check("records");
}

#[test]
fn chains() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    for kind in ["submission", "grade", "task", "import", "board"] {
        transcript.run(&user, &format!("why {}", ids(&user, kind)[0]));
    }
    transcript.check("chains");
}

#[test]
fn exports() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    transcript.run_all(
        &user,
        "export board
        export trials --tier reported
        export board -o board.csv
        export trials -o trials.jsonl",
    );
    for what in ["board", "trials"] {
        for format in ["csv", "jsonl"] {
            let line = format!("export {what} --tier reported --format {format}");
            transcript.run_with(&user, &line, |_| {});
        }
    }
    let id = ids(&user, "grade").pop().unwrap();
    transcript.run(&user, &format!("export proof {id} -o proof"));
    transcript.run(&user, &format!("export bundle {id} -o one.bundle"));
    // The pages depend on the date.
    transcript.vary("files");
    transcript.run(&user, "site pages");
    transcript.check("exports");
}

#[test]
fn audits() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    transcript.run_all(
        &user,
        "verify home/store --trust trust.txt
        verify public --trust trust.txt --rescore
        verify public --trust trust.txt --incremental
        verify result.bundle --trust trust.txt --rescore
        verify absent --trust trust.txt
        clone public cloned --trust trust.txt
        clone public slim --trust trust.txt --records-only
        pull --store slim
        pull --store slim --all-blobs",
    );
    for pack in fs::read_dir(user.path("public/blobs")).unwrap() {
        fs::write(pack.unwrap().path(), "cut").unwrap();
    }
    transcript.run(&user, "verify public --trust trust.txt");
    transcript.check("audits");
}

#[test]
fn store() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    // These depend on the versions of SQLite and zstd.
    transcript.vary("index_bytes bytes_before bytes_after");
    transcript.run_all(&user, "store stats\nstore check\nstore pins");
    user.write("one/text", "caf\u{e9}\n");
    user.write("one/binary", [0, 255]);
    user.write("two/text", "tea\n");
    user.write("two/new", "");
    let [one, two, plain, binary] = ["one", "two", "one/text", "one/binary"]
        .map(|path| text(&transcript.run(&user, &format!("store add {path}"))["id"]));
    transcript.run_all(
        &user,
        &format!(
            "store pins
            store cat {plain}
            store cat {binary}
            show {plain}
            show {binary}
            show {one}
            store size {one}
            store diff {one} {two}
            store checkout {one} out
            store unpin {two}
            store gc --dry-run
            store gc
            store pack --all
            store repair"
        ),
    );
    transcript.check("store");
}

#[test]
fn damaged_store() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    let packs = fs::read_dir(user.path("home/store/packs")).unwrap().map(|it| it.unwrap().path());
    let smallest = packs.min_by_key(|pack| (pack.metadata().unwrap().len(), pack.clone()));
    fs::write(smallest.unwrap(), "cut").unwrap();
    transcript.run_all(&user, "store check\nstore repair\nstore repair --from public\nstore check");
    transcript.check("damaged_store");
}
