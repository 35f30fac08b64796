use benchproof_archive::Draft;
use benchproof_objects::{AnyLink, Held, Id, Link, Opening, Source, closure};
use benchproof_rules::records::*;

use crate::bench::*;

fn with_hidden_tests() -> (Bench, Held) {
    let mut bench = Bench::new();
    bench.add_task("t", "t", "hidden tests");
    let tests = bench.ledger().tasks().next().unwrap().tests_files;
    (bench, tests)
}

#[test]
fn evidence_about_hidden_tests_is_hidden_too() {
    let (mut bench, _) = with_hidden_tests();
    bench.refuses(VOLUNTEER, Bench::submission("t", "patch"), "must be withheld");
    let id = bench.submit("t", "hidden patch");
    bench.refuses(GRADER, bench.grade_of(id, scored("1"), "log"), "must be withheld");
    let counts = Some(Counts::Edges { tp: 1, fp: 0, r#fn: 0 });
    let counted = Outcome::Scored(Score { reward: 1.into(), cause: None, counts });
    bench.refuses(GRADER, bench.grade_of(id, counted, "hidden log"), "must be withheld");
    bench.append(GRADER, bench.grade_of(id, scored("1"), "hidden log")).unwrap();

    assert_eq!(bench.iq(), "150");
    for text in ["hidden tests", "hidden solution", "hidden patch", "hidden log"] {
        let id = Id::of(text.as_bytes());
        assert!(!bench.archive.store().contains(id).unwrap(), "{text}");
        assert!(bench.archive.store().withheld().contains(id).unwrap(), "{text}");
    }
}

#[test]
fn withholding_a_public_bundle_twice_gives_one_entry_and_leaks_nothing() {
    let (mut bench, _) = with_hidden_tests();
    let public = Bench::upload("t", "the answer");
    let mut push =
        || bench.archive.append(public.clone().withholding(&key(VOLUNTEER)).unwrap(), 0).unwrap();
    let (first, again) = (push(), push());
    assert_eq!((first.id, first.new, again.new), (again.id, true, false));
    assert!(!bench.archive.store().contains(Id::of(b"the answer")).unwrap());
    let artifacts = bench.ledger().submission(SubmissionId::new(first.id)).unwrap().artifacts;
    assert_eq!(bench.archive.files(artifacts).unwrap(), one_file("the answer"));
}

#[test]
fn hidden_content_cannot_be_submitted_by_its_name() {
    let (mut bench, tests) = with_hidden_tests();
    let (mut run, draft) = Bench::submission("t", "hidden patch");
    run.artifacts = tests;
    bench.refuses(VOLUNTEER, (run.clone(), draft.clone()), "commitment of an earlier entry");

    // A fresh opening around a guess at the tree's id.
    let content = tests.tree(bench.archive.store().withheld()).unwrap();
    let mut draft = draft;
    let guess = draft.withheld.put_node(&Opening { salt: Id::of(b"salt"), content }).unwrap();
    run.artifacts = Held::Withheld(guess.id());
    bench.refuses(VOLUNTEER, (run.clone(), draft.clone()), "is missing");
    run.artifacts = content.into();
    bench.refuses(VOLUNTEER, (run, draft), "is missing");
}

#[test]
fn after_a_reveal_evidence_may_be_public() {
    let (mut bench, tests) = with_hidden_tests();
    let reveal = Reveal { openings: vec![Link::new(tests.id())] };
    bench.refuses(OPERATOR, (reveal.clone(), Draft::default()), "is missing");

    let (mut draft, private) = (Draft::default(), bench.archive.store().withheld());
    let content = closure(private, [AnyLink::Node(tests.id())]).unwrap();
    draft.objects.copy(private, content.ids()).unwrap();
    bench.append(OPERATOR, (reveal, draft)).unwrap();
    bench.sample("t", "1");
    assert_eq!(bench.iq(), "150");
}

#[test]
fn a_removed_blob_leaves_the_board_alone_and_is_refused_afterwards() {
    let mut bench = Bench::new();
    let id = bench.submit("t", "a leaked secret");
    bench.grade(GRADER, id, scored("1"));
    bench.refuses(
        OPERATOR,
        (Remove { blob: id.into(), reason: label("no") }, Draft::default()),
        "a record cannot",
    );
    bench.say(OPERATOR, Remove { blob: Id::of(b"a leaked secret"), reason: label("a secret") });
    assert_eq!(bench.iq(), "150");
    bench.refuses(VOLUNTEER, Bench::submission("t", "a leaked secret"), "has been removed");
}
