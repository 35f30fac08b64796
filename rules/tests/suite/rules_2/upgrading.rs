use benchproof_objects::{Source, decode, encode, outline};
use benchproof_rules::{Fraction, ScorerVersion};

use super::*;

fn old() -> Bench {
    Bench::under(RulesVersion::V1, |_| {})
}

fn upgrade(bench: &mut Bench) {
    bench.say(OPERATOR, Rules { rules: 2 });
}

fn scorer(bench: &Bench, id: SubmissionId) -> ScorerVersion {
    bench.ledger().runs_of(bench.ledger().submission(id).unwrap()).next().unwrap().scorer()
}

#[test]
fn upgrading_changes_no_row() {
    let mut bench = old();
    let flagged = graded(&mut bench, STRANGER, "1", |_, _| {});
    bench.flag(flagged, &[FlagCode::TestHooks]);
    let void = graded(&mut bench, VOLUNTEER, "1", |run, _| run.model = Some(label("other")));
    let kept = bench.sample("t", "0");
    let withheld = bench.submit("t", "hidden patch");
    bench.submit("t", "twice");
    let repeat = bench.submit("t", "twice");
    bench.grade(GRADER, repeat, scored("1"));
    bench.review(void, Decision::Cheating);

    let before = rows(&bench, Volunteers::Vouched);
    upgrade(&mut bench);
    assert_eq!((before.len(), &before), (2, &rows(&bench, Volunteers::Vouched)));
    bench.flag(flagged, &[FlagCode::MatchesReference]);
    bench.grade(GRADER, withheld, scored("1"));
    assert_eq!(
        [flagged, kept, withheld, repeat].map(|id| bench.standing(id)),
        ["1", "0", "1", "1"]
    );
    let new = graded(&mut bench, STRANGER, "1", |_, _| {});
    assert_eq!(bench.standing(new), "probation");
}

#[test]
fn a_claim_that_is_held_counts_as_vouched() {
    let mut bench = old();
    bench.open_cells(Terms::default());
    let held = bench.claim(STRANGER, "t");
    upgrade(&mut bench);
    bench.vouch_for(VOLUNTEER);
    bench.refuses(VOLUNTEER, bare(claim("t")), "its state is leased");
    let id = SubmissionId::new(bench.append(STRANGER, Bench::answer(held, "t")).unwrap().id);
    bench.grade(GRADER, id, scored("1"));
    assert_eq!(bench.standing(id), "1");
}

#[test]
fn a_runs_scorer_is_that_of_the_later_of_its_submission_and_its_tests() {
    let mut bench = old();
    let early = bench.submit("t", "early");
    let with_scorer = |bench: &Bench, id, scorer_version| {
        let (mut grade, mut draft) = bench.grade_of(id, scored("1"), "log");
        let derivation =
            Derivation { scorer_version, ..draft.objects.node(grade.derivation).unwrap() };
        grade.derivation = draft.objects.put_node(&derivation).unwrap();
        (grade, draft)
    };
    bench.refuses(GRADER, with_scorer(&bench, early, 2), "its scorer is not the one in force");
    upgrade(&mut bench);
    bench.add_task("t", "t", "tests");
    let late = bench.submit("t", "late");
    assert_eq!([early, late].map(|id| scorer(&bench, id)), [ScorerVersion::V1, ScorerVersion::V2]);
    bench.refuses(GRADER, with_scorer(&bench, early, 2), "is not the derivation");
    bench.refuses(GRADER, with_scorer(&bench, late, 1), "is not the derivation");
    bench.grade(GRADER, early, scored("1"));
    assert_eq!(bench.standing(early), "1");

    bench.add_task("t", "t", "mended tests");
    assert_eq!((scorer(&bench, early), &*bench.standing(early)), (ScorerVersion::V2, "waiting"));
}

#[test]
fn what_only_version_2_can_say_waits_for_the_upgrade() {
    let mut bench = old();
    let id = bench.submit("t", "patch");
    let reason = Some(label("spam"));
    bench.refuses(OPERATOR, bare(Enrolment { open: false }), "benchproof upgrade");
    bench.refuses(
        OPERATOR,
        bare(Policy { volunteers: Volunteers::Anyone, ..Policy::default() }),
        "benchproof upgrade",
    );
    bench.refuses(
        OPERATOR,
        bare(Benchmark { never_freeze: true, ..Benchmark::new(label("b")) }),
        "benchproof upgrade",
    );
    bench.refuses(
        OPERATOR,
        bare(Revoke { reason, ..revoke(STRANGER, Role::Volunteer, None) }),
        "benchproof upgrade",
    );
    bench.refuses(OPERATOR, bare(Prices { since: Some(1), ..prices(1) }), "benchproof upgrade");
    bench.refuses(
        GRADER,
        bench.grade_of(id, Outcome::Error(Fault::MissingInput), "log"),
        "benchproof upgrade",
    );
}

#[test]
fn a_node_has_the_oldest_version_that_can_say_it() {
    let signer = key(OPERATOR).public();
    for (volunteers, version) in [(Volunteers::Vouched, 1), (Volunteers::Anyone, 2)] {
        let body = Policy { volunteers, ..Policy::default() };
        let record = Record { signer, nonce: [0; 16], origin: None, body };
        let text = String::from_utf8(encode(&record).unwrap()).unwrap();
        assert_eq!(
            (outline(text.as_bytes()).unwrap().version, text.contains("volunteers")),
            (version, version == 2)
        );
        assert_eq!(decode::<Record<Policy>>(text.as_bytes()).unwrap(), record);
        let other = text
            .replace(&format!("\"version\":{version}"), &format!("\"version\":{}", 3 - version));
        for wrong in [other, text.replace("\"window\"", "\"volunteers\":\"vouched\",\"window\"")] {
            assert!(decode::<Record<Policy>>(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}

fn prices(usd: u64) -> Prices {
    let [input, cache_read, cache_write, output] = [(); 4].map(|()| Fraction::from(usd));
    let price = Price {
        model: label("model"),
        input,
        cache_read,
        cache_write,
        output,
        peak: None,
        cache_write_1h: None,
        long_context: None,
    };
    Prices { models: vec![price], since: None }
}

#[test]
fn only_a_correction_changes_what_past_runs_cost() {
    let mut bench = bench();
    bench.say(OPERATOR, prices(100));
    let total = Tokens { input: 1_000_000, ..Tokens::default() };
    let usage = Some(Usage { total, complete: true, requests: None });
    let ids = [(); 2].map(|()| graded(&mut bench, VOLUNTEER, "1", |run, _| run.usage = usage));
    let costs = |bench: &Bench| {
        ids.map(|id| bench.ledger().cost(bench.ledger().submission(id).unwrap()).unwrap().usd)
    };
    bench.say(OPERATOR, prices(5));
    assert_eq!(costs(&bench), [100.into(), 100.into()]);
    bench.say(OPERATOR, Prices { since: bench.ledger().position(ids[1]), ..prices(1) });
    assert_eq!(costs(&bench), [100.into(), 1.into()]);
    bench.refuses(OPERATOR, bare(Prices { since: Some(999), ..prices(1) }), "an earlier position");
}
