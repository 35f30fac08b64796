//! Removals and pages, beside pushes.

use std::fs;
use std::time::Duration;

use benchproof_archive::Archive;
use benchproof_archive::mirror::Location;
use benchproof_objects::{Files, Id, Source};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::{Enrolment, Remove, SubmissionId};
use benchproof_site::{Site, write_folder};
use reqwest::Method;
use tempfile::TempDir;

use crate::bench::*;
use crate::support::*;

const LEAK: &str = "+my-leaked-word\n";

fn submit(bench: &mut Bench, files: &Files) -> SubmissionId {
    bench.submit_changed("t", "", |run, draft| {
        run.artifacts = draft.objects.put_files(files).unwrap().into();
        run.evidence = run.artifacts;
    })
}

fn submit_file(bench: &mut Bench, name: &str, text: String) -> SubmissionId {
    let mut files = Files::new();
    files.add_file(name, text).unwrap();
    submit(bench, &files)
}

fn page(hub: &Hub, run: SubmissionId) -> String {
    let answer = hub.request(Method::GET, &format!("/runs/{run}-0.html")).send().unwrap();
    answer.error_for_status().unwrap().text().unwrap()
}

fn removal() -> Remove {
    Remove { blob: Id::of(LEAK.as_bytes()), reason: label("leak") }
}

#[test]
fn a_removal_that_has_to_wait_stops_no_push_and_is_on_no_page() {
    let mut bench = Bench::new();
    let run = submit_file(&mut bench, "model.patch", LEAK.into());
    let (hub, store) = (Hub::over(&bench), bench.archive.store());
    assert!(page(&hub, run).contains("my-leaked-word"));

    let reader = store.keep_packs().unwrap();
    hub.say(OPERATOR, removal()).unwrap();
    assert!(!page(&hub, run).contains("my-leaked-word"));
    eventually(|| store.is_removed(removal().blob));
    hub.push(VOLUNTEER, Bench::submission("t", "patch")).unwrap();
    assert!(store.contains(removal().blob).unwrap());
    drop(reader);
    eventually(|| store.is_erased(removal().blob).unwrap());
}

#[test]
fn a_hub_that_publishes_takes_removed_text_off_a_site_in_the_copy() {
    let (mut bench, public) = (Bench::new(), TempDir::new().unwrap());
    let run = submit_file(&mut bench, "model.patch", LEAK.into());
    write_folder(&Site::new(&bench.archive, bench.now), public.path(), |_| {}).unwrap();
    let file = public.path().join(format!("runs/{run}-0.html"));
    let shows = || fs::read_to_string(&file).unwrap().contains("my-leaked-word");
    let hub = Hub::with(&bench, |it| {
        it.publish = vec![Location::Folder(public.path().into())];
        it.publish_every = Duration::from_millis(50);
    });
    assert!(shows());
    hub.say(OPERATOR, removal()).unwrap();
    eventually(|| !shows());
}

#[test]
fn a_page_reads_no_file_that_it_only_lists() {
    let (mut bench, mut files) = (Bench::under(RulesVersion::V1, |_| {}), Files::new());
    let text = "word ".repeat(1000);
    (0..1000).for_each(|number| files.add_file(&format!("{number:04}"), text.clone()).unwrap());
    let mut alone = benchproof_objects::Objects::new();
    let blob = alone.put_blob(text).id();
    let packs = || benchproof_store::pack::list(&bench.dir.path().join("packs")).unwrap();
    let before = packs();
    bench.archive.store().put(&alone).unwrap();
    let name = packs().into_iter().find(|name| !before.contains(name)).unwrap();
    let run = submit(&mut bench, &files);

    // A page that read the blob would now fail to.
    let pack = bench.dir.path().join("packs").join(benchproof_objects::pack::file_name(name));
    fs::write(&pack, vec![0; fs::read(&pack).unwrap().len()]).unwrap();
    assert!(bench.archive.store().get(blob).is_err());
    let page = page(&Hub::over(&bench), run);
    assert!(page.contains("0099") && page.contains("5000") && page.contains(&blob.short()));
}

#[test]
fn a_page_leaves_out_what_would_swell_it() {
    let (mut bench, mut files) = (Bench::under(RulesVersion::V1, |_| {}), Files::new());
    (0..2500).for_each(|it| files.add_file(&format!("{}/{}", it / 50, it % 50), "").unwrap());
    let folders = submit(&mut bench, &files);
    let steps = format!(r#"{{"steps":[{}0]}}"#, "0,".repeat(600_000));
    let steps = submit_file(&mut bench, "trajectory.json", steps);
    let lines = submit_file(&mut bench, "model.patch", "+\n-\n".repeat(60_000));
    let hub = Hub::over(&bench);
    assert!(page(&hub, folders).contains("too many files"));
    assert!([steps, lines].iter().all(|run| page(&hub, *run).contains("too long to show")));
}

#[test]
fn a_hub_that_stops_leaves_a_cache_for_the_next_start() {
    let mut bench = Bench::new();
    let hub = Hub::over(&bench);
    hub.say(OPERATOR, Enrolment { open: false }).unwrap();
    let uploads = (0..600).map(|n| Bench::upload("t", &format!("patch {n}"))).collect();
    bench.archive.append_all(uploads, bench.now).unwrap();
    drop(hub);
    // With no record left to replay, only a cache can give the ledger.
    fs::remove_dir_all(bench.dir.path().join("packs")).unwrap();
    assert!(Archive::open(bench.dir.path()).unwrap().ledger() == bench.ledger());
}
