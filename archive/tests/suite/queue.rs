use std::collections::HashSet;
use std::time::{Duration, Instant};

use benchproof_archive::hub::wire::Wanted;
use benchproof_archive::{Queue, QueueClient, Regrading, waiting_for};
use benchproof_objects::Id;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::{Derivation, Submission};

use crate::bench::*;

/// With a submission for each patch. Gives their derivations, in log order.
fn bench_with(patches: &[&str]) -> (Bench, Vec<Derivation>) {
    let mut bench = Bench::new();
    patches.iter().for_each(|patch| _ = bench.submit("t", patch));
    let derivations = bench.ledger().submitted_runs().filter_map(|run| run.derivation()).collect();
    (bench, derivations)
}

fn local_client() -> QueueClient {
    QueueClient::new(None, key(GRADER).public(), Regrading::default()).unwrap()
}

fn take(client: &mut QueueClient, bench: &mut Bench, free: usize, now: Instant) -> Vec<Derivation> {
    let taken = client.take(&mut bench.archive, free, &HashSet::new(), now).unwrap();
    taken.iter().map(|grading| grading.derivation).collect()
}

#[test]
fn a_hold_ends_two_minutes_after_it_was_last_renewed() {
    let ((bench, all), queue, start) = (bench_with(&["a", "b"]), Queue::default(), Instant::now());
    let ask = |who, more, holding: &[Derivation], seconds| {
        let (worker, holding) = (Id::of(b"worker"), holding.to_vec());
        let wanted = Wanted { worker, more, holding, errors: false, scored_by_others: false };
        let now = start + Duration::from_secs(seconds);
        let given = queue.hand_out(bench.ledger(), key(who).public(), &wanted, now);
        given.into_iter().map(|(derivation, _)| derivation).collect::<Vec<_>>()
    };
    assert_eq!(ask(GRADER, 1, &[], 0), all[..1]);
    assert_eq!(ask(GRADER, 0, &all[..1], 100), []);
    assert_eq!(ask(SECOND_GRADER, 9, &[], 219), all[1..]);
    assert_eq!(ask(SECOND_GRADER, 9, &[], 220), all);
}

const STRANGER: u8 = 9;

fn submit_as(who: u8, bench: &mut Bench, patch: &str, redteam: bool) -> Derivation {
    let (submission, draft) = Bench::submission("t", patch);
    bench.append(who, (Submission { redteam, ..submission }, draft)).unwrap();
    bench.ledger().submitted_runs().next_back().unwrap().derivation().unwrap()
}

fn waiting(bench: &Bench) -> Vec<Derivation> {
    let waiting = waiting_for(bench.ledger(), key(GRADER).public(), Regrading::default());
    waiting.into_iter().map(|(derivation, _)| derivation).collect()
}

#[test]
fn vouched_runs_go_first_and_a_shared_derivation_goes_with_its_foremost_run() {
    let mut bench = Bench::under(RulesVersion::V2, |_| {});
    let never = submit_as(VOLUNTEER, &mut bench, "never", true);
    let [stranger, shared] = ["a", "b"].map(|patch| submit_as(STRANGER, &mut bench, patch, false));
    let vouched = submit_as(VOLUNTEER, &mut bench, "c", false);
    submit_as(VOLUNTEER, &mut bench, "b", false);
    assert_eq!(waiting(&bench), [vouched, shared, stranger, never]);
}

#[test]
fn hidden_tests_run_only_for_a_vouched_run_that_can_count() {
    let mut bench = Bench::under(RulesVersion::V2, |_| {});
    bench.add_task("t", "t", "hidden tests");
    submit_as(VOLUNTEER, &mut bench, "hidden, never", true);
    let stranger = submit_as(STRANGER, &mut bench, "hidden, a stranger's", false);
    assert_eq!(waiting(&bench), []);
    bench.vouch_for(STRANGER);
    assert_eq!(waiting(&bench), [stranger]);
}

#[test]
fn a_new_vouched_run_displaces_the_last_in_hand_unless_it_shares_that() {
    let (mut bench, mut client) = (Bench::under(RulesVersion::V2, |_| {}), local_client());
    let [a, b, _] = ["a", "b", "c"].map(|patch| submit_as(STRANGER, &mut bench, patch, false));
    assert_eq!(take(&mut client, &mut bench, 2, Instant::now()), [a, b]);
    assert_eq!(client.backlog(), 1);
    let mut displaced = |bench: &mut Bench| {
        let taken = client.take(&mut bench.archive, 0, &[a, b].into(), Instant::now()).unwrap();
        Vec::from_iter(taken.iter().map(|it| (it.derivation, it.displaces)))
    };
    submit_as(VOLUNTEER, &mut bench, "a", false);
    assert_eq!(displaced(&mut bench), []);
    let [new, _] = ["d", "e"].map(|patch| submit_as(VOLUNTEER, &mut bench, patch, false));
    assert_eq!(displaced(&mut bench), [(new, Some(b))]);
}

#[test]
fn what_is_set_aside_comes_back_after_its_rest_if_it_has_one() {
    let ((mut bench, all), mut client) = (bench_with(&["a", "b", "c"]), local_client());
    let (now, rest) = (Instant::now(), Duration::from_secs(300));
    client.set_aside(all[0], Some(rest), now);
    client.set_aside(all[1], None, now);
    assert_eq!(take(&mut client, &mut bench, 9, now), [all[2]]);
    assert_eq!(take(&mut client, &mut bench, 9, now + rest), [all[0], all[2]]);
}
