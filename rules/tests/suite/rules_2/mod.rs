//! What the second version of the rules changes.

mod freezing;
mod hiding;
mod nicknames;
mod pricing;
mod probation;
mod upgrading;

use benchproof_archive::Draft;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;

use crate::bench::*;

const STRANGER: u8 = 20;
const REVIEWER: u8 = 21;

fn bench() -> Bench {
    Bench::under(RulesVersion::V2, |_| {})
}

/// With one cell for each of the tasks `t`, `t1`, `t2` and so on.
fn with_cells(count: usize) -> Bench {
    let mut bench = bench();
    bench.open_cells(Terms::default());
    for name in (1..count).map(|n| format!("t{n}")) {
        bench.add_task(&name, &name, "tests");
    }
    bench
}

fn bare<B>(body: B) -> (B, Draft) {
    (body, Draft::default())
}

fn revoke(who: u8, role: Role, since: Option<u64>) -> Revoke {
    Revoke { key: key(who).public(), roles: [role].into(), since, reason: None }
}

fn grant(who: u8, role: Role) -> Grant {
    Grant { key: key(who).public(), roles: [role].into() }
}

/// An unclaimed run of `t` with a patch of its own, graded.
fn graded(
    bench: &mut Bench,
    who: u8,
    reward: &str,
    change: impl FnOnce(&mut Submission, &mut Draft),
) -> SubmissionId {
    let (mut run, mut draft) = Bench::submission("t", &format!("patch {}", bench.ledger().size()));
    change(&mut run, &mut draft);
    let id = SubmissionId::new(bench.append(who, (run, draft)).unwrap().id);
    bench.grade(GRADER, id, scored(reward));
    id
}

fn graded_claim(bench: &mut Bench, who: u8, task: &str, reward: &str) -> SubmissionId {
    let id = bench.claimed_run(who, task, |_| {});
    bench.grade(GRADER, id, scored(reward));
    id
}

fn rows(bench: &Bench, volunteers: Volunteers) -> Vec<Row> {
    bench.archive.leaderboard(&Policy { volunteers, ..Policy::default() }).rows
}
