//! Hub, graders and volunteers, each a process of its own.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use benchproof_archive::hub::Client;
use benchproof_objects::{Id, Source};
use benchproof_store::Store;
use serde_json::{Value, json};

use crate::support::*;

#[allow(dead_code)]
#[path = "../../../rules/tests/suite/bench.rs"]
mod bench;
mod going;
mod grading;
mod probation;
mod resealing;
mod siege;

/// Killed when it is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn spawn(user: &User, args: &[&str], stdout: Stdio) -> Self {
        Self(user.command(args).stdout(stdout).stderr(Stdio::null()).spawn().unwrap())
    }

    pub(crate) fn terminate(mut self) -> Option<i32> {
        let pid = self.0.id().to_string();
        exits(0, std::process::Command::new("bash").args(["-c", "kill $0", &pid]));
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// With its address.
pub(crate) fn serve(operator: &User, flags: &[&str]) -> (Process, String) {
    let listen: &[&str] =
        if flags.contains(&"--listen") { &[] } else { &["--listen", "127.0.0.1:0"] };
    let args = [&["serve", "--rate", "10000"], listen, flags].concat();
    let mut hub = Process::spawn(operator, &args, Stdio::piped());
    let line = BufReader::new(hub.0.stdout.take().unwrap()).lines().next();
    (hub, line.expect("the hub did not start").unwrap().replace("Serving ", ""))
}

fn logged_in(url: &str, nickname: &str) -> User {
    let user = User::new();
    user.ok(&["login", url, "--nickname", nickname]);
    user
}

fn vouched(operator: &User, url: &str, nickname: &str) -> User {
    let user = logged_in(url, nickname);
    operator.ok(&["key", "grant", user.ok(&["key", "show"]).trim(), "--role", "volunteer"]);
    user
}

/// Its operator's key is on another machine than the hub's store.
struct Site {
    server: User,
    operator: User,
    hub: Process,
    url: String,
}

impl Site {
    fn new(tasks: &str, more: &str) -> Self {
        let (server, operator) = (User::operator(), User::new());
        std::fs::create_dir(operator.path("home")).unwrap();
        std::fs::rename(server.path("home/key"), operator.path("home/key")).unwrap();
        let (hub, url) = serve(&server, &[]);
        operator.ok(&["login", &url, "--trust", server.path("trust.txt").to_str().unwrap()]);
        let (tasks, agents) = (checkout(tasks), ["solve", "break", "skip"]);
        let agents = agents.map(|name| format!("[[agents]]\nname = '{name}'\n")).concat();
        operator.write("b.toml", format!("name = 'b'\ntasks = [{tasks:?}]\n{agents}{more}"));
        operator.ok(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
        Self { server, operator, hub, url }
    }

    fn volunteer(&self, nickname: &str) -> User {
        vouched(&self.operator, &self.url, nickname)
    }

    fn grader(&self, nickname: &str) -> User {
        let grader = logged_in(&self.url, nickname);
        self.operator.ok(&["key", "grant", grader.ok(&["key", "show"]).trim(), "--role", "grader"]);
        grader
    }

    fn wait_for_grades(&self) {
        eventually(|| list(&self.operator.json(&["cells", "--state", "queued"])).is_empty());
    }

    fn signers_of(&self, kind: &str) -> Vec<String> {
        let log = self.operator.json(&["log"]);
        let entries = list(&log).iter().filter(|entry| entry["kind"] == kind);
        entries.map(|entry| entry["signer"].to_string()).collect()
    }
}

fn list(json: &Value) -> &[Value] {
    json.as_array().unwrap()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(180), "it never came about");
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn go(volunteer: &User, agent: &str, flags: &[&str]) -> Value {
    let script = checkout(&format!("tasks/agents/{agent}.sh"));
    volunteer
        .json(&[&["go", "--agent", agent, "--script", script.to_str().unwrap()], flags].concat())
}

const ONE_TASK: &str = "tasks/programming/semver-precedence";

#[test]
fn a_new_grader_fetches_no_evidence_but_what_it_grades() {
    let site = Site::new(ONE_TASK, "");
    go(&site.volunteer("ann"), "solve", &["--auto", "1"]);
    site.grader("first").ok(&["grade"]);
    let script = std::fs::read(checkout("tasks/agents/solve.sh")).unwrap();
    let late = site.grader("late");
    let has_fetched = || {
        let hub = late.path("home/hubs").read_dir().unwrap().next().unwrap().unwrap().path();
        let mut stores = hub.read_dir().unwrap().flat_map(|it| Store::open(it.unwrap().path()));
        stores.next().unwrap().contains(Id::of(&script)).unwrap()
    };
    assert_eq!(late.json(&["grade"]), json!([]));
    assert!(!has_fetched());
    late.ok(&["grade", "--confirm"]);
    assert!(has_fetched(), "it examines what it signs a grade for");
}

#[test]
fn three_volunteers_fill_the_benchmark_and_a_fourth_derives_the_same_offline() {
    let site = Site::new("tasks/programming", "[incentives]\nfallback_usd = 0.5\ndaily = 5\n");
    let grader = site.grader("grader");
    let watching = Process::spawn(&grader, &["grade", "--watch", "--workers", "2"], Stdio::null());
    let volunteers = ["solve", "break", "skip"].map(|name| (name, site.volunteer(name)));
    let ways: [&[&str]; 3] =
        [&["--auto", "4", "--workers", "2"], &["--auto", "1", "--refill", "9"], &["--auto", "9"]];
    std::thread::scope(|scope| {
        for ((agent, volunteer), flags) in volunteers.iter().zip(ways) {
            scope.spawn(move || assert_eq!(list(&go(volunteer, agent, flags)).len(), 4));
        }
    });
    site.wait_for_grades();
    assert_eq!(watching.terminate(), Some(0));
    assert_eq!(list(&grader.json(&["cells", "--state", "cooldown"])).len(), 12);
    let status = volunteers[2].1.json(&["status"]);
    assert_eq!((&status["points"], &status["warnings"]), (&json!("7"), &json!([])));
    assert!(!list(&status["submissions"][0]["failing"]).is_empty());

    let (board, points) = (site.operator.json(&["board"]), site.operator.json(&["points"]));
    let iqs: Vec<_> =
        list(&board["rows"]).iter().map(|row| json!([row["agent"], row["iq"]])).collect();
    assert!(
        iqs.contains(&json!(["solve", "150"])) && iqs.contains(&json!(["skip", "0"])),
        "{iqs:?}"
    );
    assert_eq!(list(&points["rows"]).len(), 3);

    let (fourth, trust) = (User::new(), site.server.path("trust.txt"));
    let trust = trust.to_str().unwrap();
    fourth.ok(&["clone", &site.url, "--trust", trust]);
    assert_eq!(fourth.json(&["verify", &site.url, "--trust", trust])["board"], board["id"]);
    assert_eq!(site.hub.terminate(), Some(0));
    assert_eq!((fourth.json(&["board"]), fourth.json(&["points"])), (board, points));
    fourth.ok(&["verify", "home/store", "--trust", trust, "--rescore"]);
}

#[test]
fn two_graders_double_their_work_only_if_the_policy_asks() {
    let site = Site::new("tasks/programming", "");
    let (graders, volunteer) = ([site.grader("one"), site.grader("two")], site.volunteer("v"));
    go(&volunteer, "solve", &["--auto", "4", "--workers", "2"]);
    let watching =
        graders.each_ref().map(|it| Process::spawn(it, &["grade", "--watch"], Stdio::null()));
    site.wait_for_grades();
    assert_eq!(site.signers_of("grade").len(), 4);

    let file = std::fs::read_to_string(site.operator.path("b.toml")).unwrap();
    site.operator.write("b.toml", file + "[policy]\ngraders = 2\n");
    let applied = site.operator.json(&["benchmark", "apply", "b.toml", "--skip-self-check"]);
    assert_eq!(
        list(&applied["signed"]).iter().map(|it| &it["kind"]).collect::<Vec<_>>(),
        ["policy"]
    );
    site.wait_for_grades();
    assert_eq!(watching.map(Process::terminate), [Some(0); 2]);
    let signers = site.signers_of("grade");
    assert_eq!((signers.len(), BTreeSet::from_iter(&signers).len()), (8, 2));
    assert_eq!(site.operator.json(&["board"])["rows"][0]["samples"], 4);
}

#[test]
fn the_outbox_outlasts_the_hub_and_empties_once_a_mirror_has_it() {
    let Site { server, operator, hub, url } = Site::new(ONE_TASK, "");
    let (volunteer, task) = (vouched(&operator, &url, "v"), checkout(ONE_TASK));
    volunteer.ok(&["run", task.to_str().unwrap(), "--agent", "nop", "-o", "run.bundle"]);
    let mirror = operator.path("public");
    let status =
        || volunteer.json(&["status", "--patience", "1ms", "--mirror", mirror.to_str().unwrap()]);
    operator.ok(&["publish", "public"]);
    drop(hub);
    assert_says(&volunteer.fails(3, &["push", "run.bundle"]), "it is in your outbox");
    std::fs::remove_file(volunteer.path("run.bundle")).unwrap();

    let _hub = serve(&server, &["--listen", url.trim_start_matches("http://")]);
    let sent = status();
    assert_eq!((&sent["unsent"], &sent["kept"]), (&json!(0), &json!(1)));
    assert_eq!(sent["submissions"][0]["standing"], "not_comparable");
    assert_says(&sent["warnings"].to_string(), "lacks");
    operator.ok(&["publish", "public"]);
    assert_eq!(status()["kept"], 0);
}

#[test]
fn status_warns_of_a_long_wait_and_of_a_receipt_that_the_hub_has_dropped() {
    let Site { server, operator, hub, url } = Site::new(ONE_TASK, "");
    let (volunteer, forgetful) = (vouched(&operator, &url, "v"), User::new());
    exits(
        0,
        std::process::Command::new("cp")
            .arg("-r")
            .args([server.path("home/store"), forgetful.path("store")]),
    );
    go(&volunteer, "skip", &["--pick", "semver-precedence:skip"]);
    let warnings = || volunteer.json(&["status", "--patience", "1ms"])["warnings"].to_string();
    assert_says(&warnings(), "has waited for its grade");
    drop(hub);
    let _hub =
        serve(&forgetful, &["--store", "store", "--listen", url.trim_start_matches("http://")]);
    assert_says(&warnings(), "for which it gave a receipt");
}

#[test]
fn go_keeps_its_cell_when_it_is_cut_short_and_resumes_the_run() {
    let site = Site::new(ONE_TASK, "");
    let volunteer = site.volunteer("v");
    volunteer.write("slow.sh", "[ -e begun ] && exit; touch begun; sleep 600\n");
    let args = ["go", "--agent", "solve", "--script", "slow.sh", "--auto", "1"];
    assert_says(&volunteer.fails(1, &[&args[..], &["--max-time", "2s"]].concat()), "still yours");
    assert_eq!(volunteer.json(&["leases"])[0]["starts"], 1);
    assert_eq!(volunteer.json(&["release", "--all"]), json!([]));
    let done = volunteer.json(&["go", "--max-time", "10m"]);
    assert_eq!((&done[0]["resumed"], &done[0]["ending"]), (&json!(true), &json!("finished")));
    assert_eq!(volunteer.json(&["leases"]), json!([]));
}

#[test]
fn go_claims_nothing_that_it_cannot_run_and_login_keeps_its_pin() {
    let Site { server: _server, operator, hub, url } = Site::new(ONE_TASK, "");
    let volunteer = vouched(&operator, &url, "v");
    volunteer.fails(2, &["go", "--agent", "solve", "--auto", "1"]);
    assert_says(&volunteer.fails(2, &["go", "--pick", "no:such"]), "there is no cell");
    assert!(!operator.ok(&["log"]).contains("claim"));
    assert_says(&operator.fails(2, &["rename", "V"]), "is taken");
    drop(hub);
    let impostor = User::operator();
    let _hub = serve(&impostor, &["--listen", url.trim_start_matches("http://")]);
    assert_says(&volunteer.fails(1, &["login", &url]), "the hub's log key is");
    volunteer.fails(1, &["status"]);
}

#[test]
fn fifty_kills_under_load_lose_and_double_nothing() {
    let (mut bench, server) = (bench::Bench::new(), User::new());
    let (store, trust) =
        (bench.dir.path().to_str().unwrap(), bench.archive.log().verifier_key().clone());
    let (receipted, unanswered) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    for round in 0..50 {
        let (hub, url) = serve(&server, &["--store", store, "--accept-clock"]);
        let client = Client::new(&url, trust.clone(), None).unwrap();
        let before = receipted.lock().unwrap().len();
        let load = |worker| {
            for number in 0.. {
                let again = unanswered.lock().unwrap().pop();
                let fresh = || bench::Bench::upload("t", &format!("{round} {worker} {number}"));
                let upload = again.unwrap_or_else(fresh);
                match client.push(&upload) {
                    Ok(pushed) => receipted.lock().unwrap().push(pushed),
                    Err(error) if error.is_passing() => {
                        return unanswered.lock().unwrap().push(upload);
                    }
                    Err(error) => panic!("{error}"),
                }
            }
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..6).map(|worker| scope.spawn(move || load(worker))).collect();
            while receipted.lock().unwrap().len() == before && !workers[0].is_finished() {
                std::thread::sleep(Duration::from_millis(1));
            }
            std::thread::sleep(Duration::from_micros(round * 700));
            drop(hub);
        });
    }
    bench.archive.refresh().unwrap();
    let (log, receipted) = (bench.archive.log(), receipted.into_inner().unwrap());
    assert!(receipted.len() >= 50);
    for pushed in &receipted {
        assert_eq!(log.leaves()[pushed.index as usize], pushed.receipt.leaf);
        log.history().check(pushed.receipt.checkpoint.unverified()).unwrap();
    }
    let distinct: BTreeSet<_> = log.leaves().iter().map(|leaf| leaf.attestation).collect();
    assert_eq!(distinct.len() as u64, log.size());
    server.ok(&["store", "check", "--store", store]);
}
