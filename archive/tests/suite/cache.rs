//! A long log opens from its cache, and gives the same whatever has become of that.

use std::fs;
use std::path::PathBuf;

use benchproof_archive::Archive;
use benchproof_rules::records::SubmissionId;

use crate::bench::*;
use crate::told;

/// More than a page of submissions, and a cache of them.
fn cached() -> (Bench, Vec<SubmissionId>) {
    let mut bench = Bench::new();
    let uploads = (0..1100).map(|n| Bench::upload("t", &format!("patch {n}"))).collect();
    let logged = bench.archive.append_all(uploads, bench.now).unwrap();
    let ids = Vec::from_iter(logged.iter().map(|it| SubmissionId::new(it.id)));
    bench.grade(GRADER, ids[7], scored("1"));
    bench.archive.write_cache();
    (bench, ids)
}

fn cache_of(bench: &Bench) -> PathBuf {
    bench.dir.path().join("index.ledger")
}

fn open(bench: &Bench) -> Archive {
    Archive::open(bench.dir.path()).unwrap()
}

#[track_caller]
fn assert_same(opened: &Archive, kept: &Archive) {
    assert!(opened.ledger() == kept.ledger());
    assert!(opened.log().leaves() == kept.log().leaves());
    for index in (0..kept.log().size()).step_by(50) {
        assert_eq!(opened.log().receipt(index).unwrap(), kept.log().receipt(index).unwrap());
    }
}

#[test]
fn only_the_entries_since_the_cache_are_replayed() {
    let (mut bench, ids) = cached();
    let packs = Vec::from_iter(fs::read_dir(bench.dir.path().join("packs")).unwrap());
    bench.say(OPERATOR, benchproof_rules::records::Enrolment { open: false });
    packs.into_iter().for_each(|pack| fs::remove_file(pack.unwrap().path()).unwrap());
    let opened = open(&bench);
    assert_same(&opened, &bench.archive);
    assert_eq!(opened.ledger().submission(ids[1099]).unwrap().id, ids[1099]);
}

#[test]
fn damage_anywhere_in_the_cache_changes_nothing() {
    let (bench, _) = cached();
    let sound = fs::read(cache_of(&bench)).unwrap();
    for at in [1, sound.len() / 10, sound.len() / 2, sound.len() - 1] {
        let mut damaged = sound.clone();
        damaged[at] ^= 1;
        fs::write(cache_of(&bench), &damaged).unwrap();
        assert_same(&open(&bench), &bench.archive);
        assert!(fs::read(cache_of(&bench)).ok() != Some(damaged), "at {at}");
    }
}

#[test]
fn a_reader_keeps_its_pages_while_the_cache_moves_on_and_is_replaced() {
    let (mut bench, ids) = cached();
    let (reader, before) = (open(&bench), bench.archive.detached().unwrap());
    let mut sizes = Vec::new();
    for id in &ids[100..130] {
        bench.grade(GRADER, *id, scored("1/2"));
        bench.archive.write_cache();
        sizes.push(fs::metadata(cache_of(&bench)).unwrap().len());
    }
    assert!(!sizes.is_sorted(), "it was never written afresh: {sizes:?}");
    // Nothing can be derived again without the log, so each page must come from the old file.
    let whole = open(&bench);
    fs::remove_dir_all(bench.dir.path().join("log")).unwrap();
    assert_same(&reader, &before);
    assert_same(&whole, &bench.archive);
}

#[test]
fn a_cache_of_another_history_or_a_longer_one_is_not_used() {
    let (mut bench, ids) = cached();
    let log = bench.dir.path().join("log");
    let backup = ["checkpoint", "leaves"].map(|name| (name, fs::read(log.join(name)).unwrap()));
    let before = bench.archive.detached().unwrap();
    bench.grade(GRADER, ids[8], scored("1"));
    bench.archive.write_cache();
    let longer = fs::read(cache_of(&bench)).unwrap();

    backup.iter().for_each(|(name, bytes)| fs::write(log.join(name), bytes).unwrap());
    bench.archive = open(&bench);
    assert_same(&bench.archive, &before);
    bench.grade(GRADER, ids[8], scored("0"));
    fs::write(cache_of(&bench), longer).unwrap();
    bench.archive = open(&bench);
    assert_eq!(bench.standing(ids[8]), "0");
}

#[test]
fn the_cache_does_not_hide_a_log_that_is_cut_short() {
    let (bench, _) = cached();
    fs::write(bench.dir.path().join("log/leaves"), "").unwrap();
    let opened = Archive::open(bench.dir.path()).map(|it| it.log().size());
    assert!(told(opened).contains("the log has 0 entries"));
}
