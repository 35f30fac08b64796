//! The two halves of `bench/hub.sh`.
//!
//! `generate RULES` fills a store with 100,000 entries and signs 20,000 more submissions; it prints
//! the store's folder. `push PORT STORE READERS` sends those to a hub on loopback, from 64
//! connections, while so many readers ask for one page after another.
#![allow(clippy::unwrap_used, clippy::panic)]

#[allow(dead_code)]
#[path = "../../rules/tests/suite/bench.rs"]
mod bench;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use benchproof_archive::hub::wire::{Cells, Pushed};
use benchproof_archive::{Draft, Log, Upload};
use benchproof_formats::settings::PricesFile;
use benchproof_objects::{Bundle, Files, Id};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use benchproof_rules::task::PATCH_ARTIFACT;
use serde_json::json;

use self::bench::*;

const BENCH_RULES: RulesVersion = RulesVersion::NEWEST;
const TASKS: usize = 200;
const MODELS: usize = 100;
const CLIENTS: usize = 64;
const PAGES: [&str; 2] = ["index.html", "log.html"];
const READERS_PAUSE: Duration = Duration::from_millis(100);

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["generate", rules] => generate(RulesVersion::from_number(rules.parse().unwrap()).unwrap()),
        ["push", port, store, readers] => {
            push(port.parse().unwrap(), Path::new(store), readers.parse().unwrap())
        }
        _ => panic!("usage: hub_load generate RULES | push PORT STORE READERS"),
    }
}

fn volunteer(cell: usize) -> benchproof_signer::SecretKey {
    key(100 + (cell % CLIENTS) as u8)
}

fn contestant(cell: usize) -> Contestant {
    let model = Some(label(&format!("model-{}", cell % MODELS)));
    Contestant { agent: label("agent"), model, effort: None }
}

fn task(cell: usize) -> String {
    format!("task-{}", cell / MODELS)
}

/// A patch and a trajectory of about 2 KB each, and a run record; all differ from every other's.
fn submission(cell: usize, claim: ClaimId) -> Upload {
    let (submission, mut draft) = Bench::submission(&task(cell), "");
    let line = |number| format!("+    total_{number} = compute(items[{number}], {claim:.8}) + 1\n");
    let lines: String = (0..40).map(line).collect();
    let patch =
        format!("diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1,40 @@\n{lines}");
    let trajectory = json!({"steps": [{"source": "agent", "message": lines}]});
    let (mut artifacts, mut evidence) = (Files::new(), Files::new());
    artifacts.add_file(PATCH_ARTIFACT, patch).unwrap();
    evidence.add_file(TRAJECTORY_FILE, trajectory.to_string()).unwrap();
    evidence.add_file(RUN_FILE, json!({"claim": claim}).to_string()).unwrap();
    let total = Tokens { input: 90_000 + cell as u64, output: 7_000, ..Tokens::default() };
    let submission = Submission {
        claim: Some(claim),
        model: contestant(cell).model,
        artifacts: draft.objects.put_files(&artifacts).unwrap().into(),
        evidence: draft.objects.put_files(&evidence).unwrap().into(),
        usage: Some(Usage { total, complete: true, requests: None }),
        duration_ms: Some(50_000),
        ..submission
    };
    draft.sign(&volunteer(cell), ORIGIN, submission).unwrap()
}

fn set_up(bench: &mut Bench) {
    let terms = Terms {
        start_within_seconds: 86_400,
        cooldown_seconds: 0,
        claim_limit: 1000,
        ..Terms::default()
    };
    let lineup = (0..MODELS).map(contestant).collect();
    let plain = Benchmark::new(label("b"));
    bench.say(OPERATOR, Benchmark { claims_required: true, lineup, terms, ..plain });
    bench.say(OPERATOR, Retire { benchmark: label("b"), name: label("t") });
    bench.say(OPERATOR, Incentives { runs_at_once: 1000, ..Incentives::default() });
    (100..100 + CLIENTS as u8).for_each(|who| _ = bench.vouch_for(who));
    let price = |model| json!({"name": contestant(model).model, "input": 1.25, "output": 10});
    let prices = json!({"model": (0..MODELS).map(price).collect::<Vec<_>>()});
    bench.say(OPERATOR, serde_json::from_value::<PricesFile>(prices).unwrap().0);
    for name in (0..TASKS).map(|number| task(number * MODELS)) {
        bench.add_task(&name, &name, "tests");
    }
}

/// Each cell gets a claim, a start, a submission and a grade, and then a second claim.
fn generate(rules: RulesVersion) {
    let mut bench = Bench::under(rules, |_| {});
    bench.now = bench.now.max(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs());
    set_up(&mut bench);
    let waiting = bench.dir.path().join("waiting");
    fs::create_dir(&waiting).unwrap();
    for cells in (0..TASKS * MODELS).collect::<Vec<_>>().chunks(500) {
        let mut append = |sign: &dyn Fn(&Bench, usize) -> Upload| -> Vec<Id> {
            let uploads = (0..cells.len()).map(|at| sign(&bench, at)).collect();
            bench.archive.append_all(uploads, bench.now).unwrap().iter().map(|it| it.id).collect()
        };
        let claim = |_: &Bench, at: usize| {
            let (task, contestant) = (label(&task(cells[at])), contestant(cells[at]));
            let claim = Claim { benchmark: label("b"), task, contestant, relayed_for: None };
            Draft::default().sign(&volunteer(cells[at]), ORIGIN, claim).unwrap()
        };
        let claims = append(&claim);
        append(&|_, at| {
            let start = Start { claim: ClaimId::new(claims[at]), earlier_starts: 0 };
            Draft::default().sign(&volunteer(cells[at]), ORIGIN, start).unwrap()
        });
        let submissions = append(&|_, at| submission(cells[at], ClaimId::new(claims[at])));
        append(&|bench, at| {
            let (grade, draft) = bench.grade_of(
                SubmissionId::new(submissions[at]),
                scored(["0", "1"][at % 2]),
                "log",
            );
            draft.sign(&key(GRADER), ORIGIN, grade).unwrap()
        });
        for (cell, claim) in cells.iter().zip(append(&claim)) {
            let Upload { entry, objects, .. } = submission(*cell, ClaimId::new(claim));
            let bundle = Bundle { roots: vec![entry.attestation], objects, ..Bundle::default() };
            fs::write(waiting.join(entry.attestation.to_string()), bundle.to_bytes().unwrap())
                .unwrap();
        }
    }
    bench.dir.disable_cleanup(true);
    println!("{}", bench.dir.path().display());
}

/// Bare HTTP, since the clients share the hub's cores.
struct Connection(BufReader<TcpStream>);

impl Connection {
    fn new(port: u16) -> Self {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    fn ask(&mut self, request: &str, body: &[u8]) -> Vec<u8> {
        let head =
            format!("{request} HTTP/1.1\r\nhost: hub\r\ncontent-length: {}\r\n\r\n", body.len());
        self.0.get_mut().write_all(&[head.as_bytes(), body].concat()).unwrap();
        let lines = (&mut self.0).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut answer = vec![0; length.unwrap().parse().unwrap()];
        self.0.read_exact(&mut answer).unwrap();
        assert!(head[0].contains("200"), "{}: {}", head[0], String::from_utf8_lossy(&answer));
        answer
    }
}

/// Returns how many pages it was given.
fn read_pages(port: u16, is_done: &AtomicBool) -> usize {
    let (mut hub, pages) = (Connection::new(port), PAGES.iter().cycle());
    let wanted = pages.take_while(|_| !is_done.load(Relaxed));
    wanted.map(|page| (hub.ask(&format!("GET /{page}"), b""), sleep(READERS_PAUSE))).count()
}

fn push(port: u16, store: &Path, readers: usize) {
    let log = Log::open(store.join("log")).unwrap();
    let read = |entry: fs::DirEntry| (entry.file_name(), fs::read(entry.path()).unwrap());
    let bundles: Vec<_> =
        fs::read_dir(store.join("waiting")).unwrap().flatten().map(read).collect();
    time_table(port, log.size());

    let (began, is_done) = (Instant::now(), &AtomicBool::new(false));
    let (answers, seconds, pages) = std::thread::scope(|scope| {
        let readers =
            Vec::from_iter((0..readers).map(|_| scope.spawn(|| read_pages(port, is_done))));
        let client = |share: &[(_, Vec<u8>)]| -> Vec<_> {
            let mut hub = Connection::new(port);
            share.iter().map(|(_, bundle)| hub.ask("POST /v1/push", bundle)).collect()
        };
        let shares = bundles.chunks(bundles.len().div_ceil(CLIENTS));
        let clients: Vec<_> = shares.map(|share| scope.spawn(move || client(share))).collect();
        let answers = Vec::from_iter(clients.into_iter().flat_map(|it| it.join().unwrap()));
        let seconds = began.elapsed().as_secs_f64();
        is_done.store(true, Relaxed);
        (answers, seconds, readers.into_iter().map(|it| it.join().unwrap()).sum::<usize>())
    });
    for ((attestation, _), answer) in bundles.iter().zip(&answers) {
        let Pushed { new, receipt, .. } = serde_json::from_slice(answer).unwrap();
        receipt.verify(log.verifier_key()).unwrap();
        assert!(new && *attestation == *receipt.leaf.attestation.to_string());
    }
    let rate = answers.len() as f64 / seconds;
    println!("{} submissions in {seconds:.1} s: {rate:.0} a second, all receipted", answers.len());
    println!("{pages} pages were read meanwhile");
    time_table(port, log.size() + answers.len() as u64);
}

fn time_table(port: u16, log_size: u64) {
    let (mut hub, mut table) = (Connection::new(port), Vec::new());
    let mut times = [(); 9].map(|()| {
        let began = Instant::now();
        table = hub.ask("GET /v1/cells", b"");
        began.elapsed().as_millis()
    });
    let (first, cells) = (times[0], serde_json::from_slice::<Cells>(&table).unwrap().cells.len());
    times.sort_unstable();
    println!("{cells} cells at {log_size} entries: first {first} ms, median {} ms", times[4]);
}
