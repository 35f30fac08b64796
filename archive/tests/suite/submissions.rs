//! A run that is too large for a log is shortened until it is admitted.

use benchproof_archive::{Draft, FinishedRun, TokensUsed};
use benchproof_formats::RunFiles;
use benchproof_formats::settings::{self, PricesFile};
use benchproof_objects::{RelativePath, Source};
use benchproof_rules::cost_of_requests;
use benchproof_rules::records::*;

use crate::bench::*;

const PRICES: &str =
    "[[model]]\nname = 'model'\ninput = 3\ncache_read = 1\ncache_write = 4\noutput = 15
[model.peak]\nutc_offset = '+05:45'\nhours = ['09:15-12:00']\noff_peak = 0.5
days = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun']";

fn admitted(
    bench: &mut Bench,
    files: &RunFiles,
    hosts: usize,
    requests: &[Request],
) -> (SubmissionId, Submission) {
    let (plain, mut draft): (_, Draft) = Bench::submission("t", "patch");
    let allowed_hosts = Some(vec!["api.example.org:443".to_owned(); hosts]);
    let total = requests.iter().map(|it| it.tokens).sum();
    let run = FinishedRun {
        task: plain.task,
        statement: plain.statement,
        agent: Agent { allowed_hosts, ..draft.objects.node(plain.agent).unwrap() },
        ending: Ending::Finished,
        files,
        withhold: false,
        tokens: Some(TokensUsed { total, complete: true, requests: requests.to_vec() }),
    };
    let submission = Submission { model: Some(label("model")), ..draft.submission(run).unwrap() };
    let logged = bench.append(VOLUNTEER, (submission.clone(), draft)).unwrap();
    (SubmissionId::new(logged.id), submission)
}

fn requests(seconds_apart: u64) -> Vec<Request> {
    let request = |number| Request {
        time: Some(1_700_000_000 + number * seconds_apart),
        tokens: Tokens { input: number, cache_read: 9, cache_write: 1, output: number % 7 },
        ..Request::default()
    };
    (0..15_000).map(request).collect()
}

#[test]
fn many_requests_are_merged_and_cost_the_same() {
    let (mut bench, files) = (Bench::new(), RunFiles::default());
    let path = bench.dir.path().join("prices.toml");
    std::fs::write(&path, PRICES).unwrap();
    let prices = settings::read::<PricesFile>(&path).unwrap().0;
    let exact = cost_of_requests(&prices.models[0], &[], &requests(7), 0);
    bench.say(OPERATOR, prices);

    let (id, _) = admitted(&mut bench, &files, 1, &requests(7));
    let cost = bench.ledger().cost(bench.ledger().submission(id).unwrap()).unwrap();
    assert_eq!((cost.usd, cost.complete), (exact, true));

    let usage = admitted(&mut bench, &files, 1, &requests(900)).1.usage.unwrap();
    assert_eq!((usage.requests, usage.complete), (None, false), "no two can be merged");
}

#[test]
fn many_redactions_keep_their_sum_and_many_hosts_are_left_out() {
    let redaction = |number| Redaction {
        file: RelativePath::new(&format!("agent/{number}.log")).unwrap(),
        what: label("email"),
        count: 2,
    };
    let files = RunFiles { redactions: (0..5000).map(redaction).collect(), ..RunFiles::default() };
    let listed = admitted(&mut Bench::new(), &files, 5000, &[]).1.redactions;
    assert_eq!(listed.iter().map(|it| it.count).sum::<u64>(), 10_000);
    assert_eq!((&listed[0], listed.last().unwrap().file.as_str()), (&redaction(0), "other-files"));
}
