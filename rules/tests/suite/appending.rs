use benchproof_archive::{Archive, Scanned};
use benchproof_objects::{Id, Link, Source, Tree, TreeEntry, TreeItem};
use benchproof_rules::records::{Body, Policy, SubmissionId};

use crate::bench::*;

#[test]
fn a_push_sent_again_is_the_same_entry() {
    let mut bench = Bench::new();
    let upload = Bench::upload("t", "patch");
    let logged = bench.archive.append_all(vec![upload.clone(), upload.clone()], bench.now).unwrap();
    let again = Archive::open(bench.dir.path()).unwrap().append(upload, bench.now + 9).unwrap();
    assert_eq!([logged[1].index, again.index], [logged[0].index; 2]);
    assert_eq!([logged[0].new, logged[1].new, again.new], [true, false, false]);
    assert_eq!(bench.ledger().submissions().len(), 1);
}

#[test]
fn one_bad_upload_stops_all_or_only_itself_as_asked() {
    let mut bench = Bench::new();
    let (size, uploads) =
        (bench.ledger().size(), vec![Bench::upload("t", "good"), Bench::upload("drifted", "bad")]);
    bench.archive.append_all(uploads.clone(), bench.now).unwrap_err();
    assert_eq!((bench.ledger().size(), bench.archive.log().size()), (size, size));
    assert!(!bench.archive.store().contains(Id::of(b"good")).unwrap());

    let scanned = uploads.into_iter().map(|it| Scanned::new(it, bench.archive.store()).unwrap());
    let scanned = scanned.collect();
    let results = bench.archive.append_each(scanned, bench.now).unwrap();
    assert_eq!([results[0].is_ok(), results[1].is_ok()], [true, false]);
    assert!(!bench.archive.store().contains(Id::of(b"bad")).unwrap());
}

#[test]
fn only_a_whole_closure_is_stored_and_nothing_beside_it() {
    let mut bench = Bench::new();
    let mut upload = Bench::upload("t", "patch");
    let stowaway = upload.objects.put_blob("stowaway").id();
    let mut partial = upload.clone();
    partial.objects.retain(|id| id != Id::of(b"patch"));
    assert!(told(&bench.archive.append(partial, bench.now).unwrap_err()).contains("is missing"));
    bench.archive.append(upload, bench.now).unwrap();
    assert!(!bench.archive.store().contains(stowaway).unwrap());
}

#[test]
fn artifacts_that_no_grader_could_read_are_refused() {
    let mut bench = Bench::new();
    let (mut run, mut draft) = Bench::submission("t", "patch");
    // A few nodes that describe 2^40 folders.
    let mut tree = Link::<Tree>::new(run.artifacts.id());
    for _ in 0..40 {
        let entry = |name: &str| TreeEntry {
            name: name.to_owned().try_into().unwrap(),
            item: TreeItem::Folder(tree),
        };
        tree = draft.objects.put_node(&[entry("a"), entry("b")].into_iter().collect()).unwrap();
    }
    run.artifacts = tree.into();
    bench.refuses(VOLUNTEER, (run.clone(), draft.clone()), "past the limit");
    run.artifacts = Link::new(run.agent.id()).into();
    bench.refuses(VOLUNTEER, (run, draft), "\"tree\" belongs");
}

#[test]
fn two_writers_share_one_log_and_its_time_never_goes_back() {
    let mut bench = Bench::new();
    let mut other = Archive::open(bench.dir.path()).unwrap();
    let first = other.append(Bench::upload("t", "a"), bench.now + 100).unwrap();
    let second = bench.submit("t", "b");
    let second = bench.ledger().submission(second).unwrap();
    assert_eq!((second.index, second.time), (first.index + 1, bench.now + 100));
    assert!(matches!(bench.archive.entry(first.index).unwrap().record.body, Body::Submission(_)));
}

#[test]
fn a_snapshot_and_a_replay_give_the_same_ledger() {
    let mut bench = Bench::new();
    let uploads = (0..520).map(|n| Bench::upload("t", &format!("patch {n}"))).collect();
    let logged = bench.archive.append_all(uploads, bench.now).unwrap();
    bench.grade(GRADER, SubmissionId::new(logged[7].id), scored("2/3"));
    // The first opening saves a snapshot, and the second starts from it.
    Archive::open(bench.dir.path()).unwrap();
    bench.archive = Archive::open(bench.dir.path()).unwrap();
    bench.grade(GRADER, SubmissionId::new(logged[8].id), scored("1/3"));

    let (policy, log) = (Policy::default(), bench.archive.log());
    let replayed = bench.archive.ledger_at(log.size()).unwrap();
    assert_eq!(
        bench.archive.leaderboard(&policy),
        replayed.leaderboard(&policy, &|size| log.root_at(size))
    );
    assert_eq!(bench.iq(), "75");
}
