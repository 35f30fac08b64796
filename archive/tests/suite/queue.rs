use std::collections::HashSet;
use std::time::{Duration, Instant};

use benchproof_archive::hub::wire::Wanted;
use benchproof_archive::{Queue, QueueClient, Regrading};
use benchproof_objects::Id;
use benchproof_rules::records::Derivation;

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

#[test]
fn a_local_log_is_searched_again_only_once_the_backlog_is_empty() {
    let ((mut bench, all), mut client) = (bench_with(&["a", "b", "c"]), local_client());
    let now = Instant::now();
    assert_eq!(take(&mut client, &mut bench, 1, now), all[..1]);
    bench.submit("t", "d");
    assert_eq!(client.backlog(), 2);
    assert_eq!(take(&mut client, &mut bench, 9, now), all[1..]);
    assert_eq!(take(&mut client, &mut bench, 9, now).len(), 4, "none has been graded");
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
