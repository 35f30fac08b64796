//! The requests are those that dradar 0.5.92 makes.

use std::io::Read;

use benchproof_archive::write_new_key;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, Id};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use reqwest::Method;
use reqwest::blocking::multipart::{Form, Part};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::bench::*;
use crate::support::*;

const GATEWAY: u8 = 7;
const PATCH: &str = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n";
const CELL: [(&str, &str); 3] = [("task_id", "t"), ("model", "gpt"), ("effort", "low")];

fn bench() -> (Bench, TaskFolder) {
    bench_under(RulesVersion::NEWEST)
}

fn bench_under(rules: RulesVersion) -> (Bench, TaskFolder) {
    let (mut bench, mut files) = (Bench::under(rules, |_| {}), Files::new());
    files.add_file("instruction.md", "Mend it.\n").unwrap();
    files.add_file("task.toml", "[environment]\ndocker_image = \"base\"\n").unwrap();
    let (mut task, mut draft) = Bench::task("t", "t", "tests");
    task.files = draft.objects.put_files(&files).unwrap();
    bench.append(OPERATOR, (task, draft)).unwrap();
    let codex =
        Contestant { agent: label("codex"), model: Some(label("gpt")), effort: Some(label("low")) };
    let lineup = [codex, contestant()].into();
    bench.say(OPERATOR, Benchmark { claims_required: true, lineup, ..Benchmark::new(label("b")) });
    write_new_key(&key(GATEWAY), benchproof_hub::gateway_key_path(bench.dir.path())).unwrap();
    bench.say(OPERATOR, Grant { key: key(GATEWAY).public(), roles: [Role::Gateway].into() });
    (bench, TaskFolder::new("t", files).unwrap())
}

struct Dradar<'a>(&'a Hub, String);

impl<'a> Dradar<'a> {
    fn register(hub: &'a Hub, nickname: &str) -> Self {
        let (_, registered) = Self(hub, String::new()).post("register", &[("nickname", nickname)]);
        Self(hub, registered["token"].as_str().unwrap().to_owned())
    }

    fn request(&self, method: Method, path: &str) -> reqwest::blocking::RequestBuilder {
        self.0.request(method, &format!("/api/v1/{path}?benchmark=b")).bearer_auth(&self.1)
    }

    fn get(&self, path: &str) -> Value {
        answer(self.request(Method::GET, path)).1
    }

    fn post(&self, path: &str, form: &[(&str, &str)]) -> (u16, Value) {
        answer(self.request(Method::POST, path).form(form))
    }

    fn vouched(self) -> Self {
        let account = Account(Id::of(format!("benchproof token {}", self.1).as_bytes()));
        let grant = Grant { key: account.volunteer(), roles: [Role::Volunteer].into() };
        self.0.say(OPERATOR, grant).unwrap();
        self
    }

    fn claim(&self) -> Value {
        self.post("assignment/claim", &CELL).1["assignment"].take()
    }

    fn submit(&self, assignment: &Value, outcome: &str, patch: &str) -> (u16, Value) {
        let times =
            json!({"started_at": "2026-01-01T10:00:00Z", "finished_at": "2026-01-01T10:00:30Z"});
        self.submit_with(assignment, outcome, patch, json!({"agent_execution": times}))
    }

    fn submit_with(
        &self,
        assignment: &Value,
        outcome: &str,
        patch: &str,
        result: Value,
    ) -> (u16, Value) {
        let meta = json!({
            "n_input_tokens": 100, "n_cache_tokens": 30, "n_output_tokens": 7, "duration_sec": 9000.5,
        });
        let form = Form::new()
            .text("assignment_id", id(assignment).to_owned())
            .text("nonce", assignment["nonce"].as_str().unwrap().to_owned())
            .text("outcome", outcome.to_owned())
            .text("client_meta", meta.to_string())
            .part("result", Part::text(result.to_string()).file_name("result.json"))
            .part("patch", Part::text(patch.to_owned()).file_name("model.patch"));
        answer(self.request(Method::POST, "submissions").multipart(form))
    }
}

fn id(assignment: &Value) -> &str {
    assignment["assignment_id"].as_str().unwrap()
}

#[test]
fn a_run_is_relayed_graded_and_reported_back() {
    let (mut bench, task) = bench();
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann").vouched();
    assert_eq!(
        ann.get("suggest")["cells"],
        json!([{"task_id": "t", "model": "gpt", "effort": "low"}])
    );
    let assignment = ann.claim();
    assert_eq!(assignment["task_content_hash"], task.dradar_digest());
    assert_eq!(id(&ann.post("assignment/checkout", &[]).1["assignment"]), id(&assignment));
    assert_eq!(ann.post("assignment/checkout", &[]).1["assignment"], Value::Null);
    assert_eq!(ann.get("table")["cells"]["t|gpt|low"]["st"], "running");

    assert_eq!(ann.submit(&assignment, "completed", PATCH).1["grade_status"], "pending");
    let (status, again) = ann.submit(&assignment, "completed", PATCH);
    assert!(status == 409 && again["detail"].as_str().unwrap().contains("already submitted"));

    bench.archive.refresh().unwrap();
    let submission = bench.ledger().submissions()[0].clone();
    assert!(bench.ledger().claim_of(&submission).unwrap().is_relayed());
    assert!(bench.ledger().submitted_runs().all(|trial| trial.comparable));
    assert_eq!(submission.duration_ms, Some(30_000));
    assert_eq!(
        submission.usage.unwrap().total,
        Tokens { input: 70, cache_read: 30, cache_write: 0, output: 7 }
    );
    hub.push(GRADER, bench.grade_of(submission.id, scored("1"), "log")).unwrap();
    let listed = ann.get("my-submissions")["submissions"][0].take();
    assert_eq!((&listed["grade_status"], &listed["reward"]), (&json!("graded"), &json!(1.0)));
}

#[test]
fn a_run_that_outlasts_the_tasks_time_limit_is_not_comparable() {
    let mut bench = bench().0;
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let assignment = ann.claim();
    ann.post("assignment/started", &[("assignment_id", id(&assignment))]);
    assert_eq!(ann.submit_with(&assignment, "completed", PATCH, json!({})).0, 200);
    bench.archive.refresh().unwrap();
    let trial = bench.ledger().submitted_runs().next().unwrap();
    assert_eq!((trial.submission.duration_ms, trial.comparable), (Some(9_000_500), false));
}

#[test]
fn an_account_is_its_token_and_reaches_only_its_own_assignments() {
    let bench = bench().0;
    let hub = Hub::over(&bench);
    let [ann, bo] = ["ann", "bo"].map(|name| Dradar::register(&hub, name));
    assert_eq!(bo.post("rename", &[("nickname", "Ann")]).0, 409);
    assert_eq!(Dradar(&hub, "guessed".into()).post("assignment/claim", &CELL).0, 401);
    let assignment = ann.claim();
    assert_eq!(bo.post("assignment/claim", &CELL).1["code"], "cell_unavailable");
    assert_eq!(bo.submit(&assignment, "completed", PATCH).0, 404);
    let token = ann.1;
    drop(hub);
    assert_eq!(Dradar(&Hub::over(&bench), token).get("whoami")["nickname"], "ann");
}

#[test]
fn release_spares_a_running_lease_and_an_interrupted_run_reopens_its_cell() {
    let bench = bench().0;
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let assignment = ann.claim();
    let (named, all) = ([("assignment_id", id(&assignment))], [("release_all", "true")]);
    ann.post("assignment/started", &named);
    assert_eq!(ann.post("assignments/release", &all).1["skipped"][0]["reason"], "running");
    ann.post("assignment/stopped", &[named[0], ("defer_seconds", "300")]);
    assert_eq!(ann.post("assignment/checkout", &[]).1["assignment"], Value::Null);
    assert_eq!(ann.post("assignments/release", &all).1["held"], 0);

    assert_eq!(ann.submit(&ann.claim(), "interrupted", "").1["grade_status"], "invalid");
    assert_eq!(ann.get("table")["cells"]["t|gpt|low"]["st"], "open");
}

#[test]
fn resuming_a_checkpoint_fences_the_runner_before() {
    let bench = bench().0;
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let assignment = ann.claim();
    let form = |session| {
        let named = ("assignment_id", id(&assignment));
        [
            named,
            ("checkpoint_id", "checkpoint"),
            ("resume_generation", "0"),
            ("session_id", session),
        ]
    };
    ann.post("assignment/started", &form("one"));
    let resume = |session| ann.post("assignment/checkpoint/resume", &form(session));
    assert_eq!(resume("two").1["code"], "checkpoint_runner_healthy");
    ann.post("assignment/checkpoint/pause", &form("one"));
    assert_eq!(resume("two").1["assignment"]["resume_generation"], 1);
    assert_eq!(ann.post("assignment/stopped", &form("one")).0, 409);
}

#[test]
fn the_task_pack_matches_its_digest_and_holds_no_tests() {
    let bench = bench().0;
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let offered = ann.get("benchmarks")["benchmarks"][0]["task_bundle"].take();
    let request = hub.request(Method::GET, offered["url"].as_str().unwrap()).bearer_auth(&ann.1);
    let (pack, mut tar) = (request.send().unwrap().bytes().unwrap(), Vec::new());
    assert_eq!(offered["sha256"], hex::encode(Sha256::digest(&pack)));
    flate2::read::GzDecoder::new(&pack[..]).read_to_end(&mut tar).unwrap();
    let tar = String::from_utf8_lossy(&tar);
    assert!(tar.contains("t/instruction.md") && !tar.contains("tests") && !tar.contains("hidden"));
}

#[test]
fn a_heartbeat_makes_up_for_a_lost_start_and_tells_of_probation() {
    let mut bench = bench().0;
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let assignment = ann.claim();
    let beat = |ann: &Dradar<'_>, phase| {
        let beat =
            json!({"active_assignment_id": id(&assignment), "phase": phase, "session_id": "s"});
        answer(ann.request(Method::POST, "runner/heartbeat").json(&beat)).1["notices"].take()
    };
    assert!(beat(&ann, "preparing")[0]["message"].as_str().unwrap().contains("probation"));
    assert_eq!(ann.get("table")["cells"]["t|gpt|low"]["st"], "leased");
    let ann = ann.vouched();
    assert_eq!([beat(&ann, "running"), beat(&ann, "running")], [json!([]), json!([])]);
    assert_eq!(ann.submit(&assignment, "completed", PATCH).0, 200);
    bench.archive.refresh().unwrap();
    assert_eq!(bench.ledger().claims()[0].starts.len(), 1);
    assert!(bench.ledger().submitted_runs().next().unwrap().comparable);
}

#[test]
fn closing_enrolment_closes_the_gateway_but_wastes_no_run() {
    let mut bench = bench().0;
    bench.vouch_for(GATEWAY);
    let hub = Hub::over(&bench);
    let ann = Dradar::register(&hub, "ann");
    let assignment = ann.claim();
    hub.say(OPERATOR, Enrolment { open: false }).unwrap();
    assert_eq!(ann.submit(&assignment, "interrupted", "").0, 200);
    let registering = Dradar(&hub, String::new()).post("register", &[("nickname", "bo")]);
    for (status, problem) in [registering, ann.post("assignment/claim", &CELL)] {
        assert_eq!(status, 403);
        assert!(problem["detail"].as_str().unwrap().contains("enrolment is closed"));
    }
    assert!(ann.vouched().claim().is_object());
}

#[test]
fn an_old_log_and_a_newer_client_are_each_told_what_to_do() {
    let bench = bench_under(RulesVersion::V1).0;
    let hub = Hub::over(&bench);
    let nobody = Dradar(&hub, String::new());
    let says = |problem: Value, text| problem["detail"].as_str().unwrap().contains(text);
    assert!(says(nobody.post("register", &[("nickname", "ann")]).1, "benchproof upgrade"));
    let (status, problem) = answer(nobody.request(Method::GET, "run-plans/capabilities"));
    assert!(status == 400 && says(problem, "dradar@72f638d"));
}
