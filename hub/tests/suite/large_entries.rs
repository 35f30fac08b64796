//! Whatever a log holds reaches a replica, and what the hub has lost stops nothing else.

use benchproof_archive::{Draft, Upload};
use benchproof_objects::{Error, Files, Held, Id, Source};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;

use crate::bench::*;
use crate::proxy::{Proxy, Reply};
use crate::support::*;

/// Text that compresses to no less than half.
pub(crate) fn noise(seed: &str, bytes: usize) -> String {
    let words = (0..).map(|at| Id::of(format!("{seed} {at}").as_bytes()).to_string() + " ");
    words.take(bytes.div_ceil(65)).collect()
}

/// Each trial's evidence is one file of `bytes`, in folders that are `depth` deep.
pub(crate) fn import_of(trials: usize, depth: usize, bytes: usize) -> Upload {
    let mut draft = Draft::default();
    let trial = |number| {
        let (id, mut files) = (format!("{trials}-{number}"), Files::new());
        files.add_file(&format!("{}log", "e/".repeat(depth)), noise(&id, bytes)).unwrap();
        ReportedTrial {
            id: Some(label(&id)),
            task: label("t"),
            contestant: contestant(),
            agent_version: None,
            reward: None,
            comparable: true,
            finished_at: None,
            duration_ms: None,
            steps: None,
            usage: None,
            cost_usd: None,
            evidence: Some(draft.objects.put_files(&files).unwrap()),
            redactions: Vec::new(),
        }
    };
    let trials = (0..trials).map(trial).collect();
    signed(OPERATOR, (Import { benchmark: label("b"), source: None, trials }, draft))
}

#[test]
fn a_replica_fetches_an_imports_evidence_only_when_it_is_read() {
    let (mut bench, import) = (Bench::new(), import_of(100, 50, 10));
    let Body::Import(record) = import.entry.record.body.clone() else { panic!() };
    bench.archive.append(import, bench.now).unwrap();
    let hub = Hub::over(&bench);
    let proxy = Proxy::before(&hub, |request| request.forward());
    let replica = proxy.client_of(GRADER).replica(&hub.home.path().join("replica")).unwrap();
    assert_eq!(replica.ledger().size(), hub.size());
    let seen = proxy.seen();
    assert!(seen.iter().all(|it| it.path.starts_with("/v1/entries")), "{seen:?}");
    assert!(seen.iter().map(|it| it.reply_bytes).sum::<usize>() < 50_000, "{seen:?}");

    let evidence = Held::from(record.trials[99].evidence.unwrap());
    assert_eq!(replica.files(evidence).unwrap(), bench.archive.files(evidence).unwrap());
    let before = proxy.seen().len();
    replica.check_removable(&Remove { blob: Id::of(b"tests"), reason: label("a leak") }).unwrap();
    assert!(proxy.seen().len() - before < 60, "at most a request for each level");
}

#[test]
fn a_huge_node_and_a_huge_blob_of_a_first_rules_log_reach_a_replica() {
    let mut bench = Bench::under(RulesVersion::V1, |_| {});
    let (mut submission, mut draft) = Bench::submission("t", "patch");
    let mut agent = draft.objects.node(submission.agent).unwrap();
    agent.command = Some(vec!["run ".repeat(100_000)]);
    submission.agent = draft.objects.put_node(&agent).unwrap();
    bench.append(VOLUNTEER, (submission, draft)).unwrap();
    let (mut task, mut draft) = Bench::task("large", "large", "tests");
    let mut files = one_file("small");
    files.add_file("data", noise("data", 700_000).repeat(25)).unwrap();
    files.add_file("more", vec![7; (9 << 20) + 1]).unwrap();
    task.files = draft.objects.put_files(&files).unwrap();
    let tree = Held::from(task.files);
    let id = bench.append(OPERATOR, (task, draft)).unwrap().id;

    let hub = Hub::over(&bench);
    let replica = hub.client().replica(&hub.home.path().join("replica")).unwrap();
    assert_eq!(replica.ledger().submissions().len(), 1);
    replica.fetch(&[tree]).unwrap();
    assert!(replica.files(tree).unwrap() == files);
    assert!(hub.client().tree(tree, &hub.client().record(id).unwrap().1).unwrap() == files);
}

#[test]
fn what_the_hub_has_lost_is_missing_and_the_rest_is_fetched() {
    let mut bench = Bench::new();
    for patch in ["lost", "kept"] {
        bench.submit("t", patch);
    }
    let [lost, kept] = [0, 1].map(|at| bench.ledger().submissions()[at].artifacts);
    let solution = bench.ledger().tasks().next().unwrap().task.solution.unwrap();
    bench.archive.store().remove(&[Id::of(b"lost"), solution.id()].into()).unwrap();
    let hub = Hub::over(&bench);
    let replica = hub.client_of(GRADER).replica(&hub.home.path().join("replica")).unwrap();
    replica.fetch(&[lost, solution, kept]).unwrap();
    assert!(replica.store().contains(Id::of(b"kept")).unwrap());
    for (tree, absent) in [(lost, Id::of(b"lost")), (solution, solution.id())] {
        assert!(matches!(replica.files(tree), Err(Error::Missing { id }) if id == absent));
    }
}

#[test]
fn a_lost_tree_hides_no_later_entry() {
    let mut bench = Bench::new();
    for patch in ["lost", "kept"] {
        bench.submit("t", patch);
    }
    let lost = bench.ledger().submissions()[0].artifacts;
    bench.archive.store().remove(&[lost.id()].into()).unwrap();
    let hub = Hub::over(&bench);
    let replica = hub.client().replica(&hub.home.path().join("replica")).unwrap();
    assert_eq!(replica.store().get(Id::of(b"kept")).unwrap(), "kept");
    assert!(matches!(replica.files(lost), Err(Error::Missing { .. })));
}

#[test]
fn only_the_hubs_own_word_makes_an_object_missing() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let proxy =
        Proxy::before(&hub, |it| if it.method == "POST" { Reply::page(404) } else { it.forward() });
    assert!(matches!(proxy.client_of(GRADER).get(Id::of(b"tests")), Err(Error::Fetch { .. })));
}
