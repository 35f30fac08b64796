//! The replies that dradar's client reads.

use benchproof_objects::Id;
use benchproof_rules::records::Account;
use serde_json::Value;

use super::server::Server;
use super::transcript::Transcript;
use super::{TASK, prepare, text, with_task};
use crate::support::{User, host};

const BENCHMARK: &str = "name = 'b'\ntasks = ['task']
[[agents]]\nname = 'codex'\nversion = '1.2.3'\nmodels = ['gpt']\nefforts = ['low']
[[agents]]\nname = 'claude-code'\nmodels = ['opus']\nefforts = ['high']
[incentives]\nfallback_usd = 0.5\n";
const PATCH: &str =
    "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+a\n";
const INTENT_VERSION: &str = "dradar-submission-upload-v2";

struct Dradar {
    hub: Server,
    operator: User,
    token: String,
    transcript: Transcript,
}

impl Dradar {
    fn new() -> Self {
        let (operator, mut transcript) = (with_task(), Transcript::default());
        operator.write("b.toml", BENCHMARK);
        prepare(&operator, "benchmark apply b.toml --skip-self-check");
        prepare(&operator, "key new home/store/hub/gateway");
        prepare(&operator, "key grant home/store/hub/gateway.pub --role gateway,volunteer");
        let hub = Server::start(&mut transcript, &operator, "serve --rate 10000");
        let mut dradar = Self { hub, operator, token: String::new(), transcript };
        dradar.token = text(&dradar.post("register", "nickname=ann")["token"]);
        dradar
    }

    /// The transcript shows `form` in place of the body.
    fn send(&mut self, method: &str, path: &str, form: &str, kind: &str, body: &str) -> Value {
        let request = format!("{method} /api/v1/{path}?benchmark=b");
        let headers = format!("authorization: Bearer {}\r\ncontent-type: {kind}\r\n", self.token);
        let asked = format!("{request} {}", form.replace('=', " ").replace('&', " & "));
        self.hub.send(&request, &headers, body).note(&mut self.transcript, &asked)
    }

    fn get(&mut self, path: &str) -> Value {
        self.send("GET", path, "", "text/plain", "")
    }

    fn post(&mut self, path: &str, form: &str) -> Value {
        self.send("POST", path, form, "application/x-www-form-urlencoded", form)
    }

    /// Returns the assignment's id and its nonce.
    fn claim(&mut self, model: &str, effort: &str) -> [String; 2] {
        let form = format!("task_id={TASK}&model={model}&effort={effort}");
        let assignment = &self.post("assignment/claim", &form)["assignment"];
        ["assignment_id", "nonce"].map(|field| text(&assignment[field]))
    }

    fn submit(&mut self, form: &str) {
        let fields = form.split('&').map(|field| field.split_once('=').unwrap());
        let part = |(name, value)| {
            format!("--cut\r\ncontent-disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        let body = fields.chain([("patch", PATCH)]).map(part).collect::<String>() + "--cut--\r\n";
        self.send("POST", "submissions", form, "multipart/form-data; boundary=cut", &body);
    }

    fn sha256(&self, content: &str) -> String {
        self.operator.write("hashed", content);
        host("sha256sum", &[self.operator.path("hashed").to_str().unwrap()])[..64].to_owned()
    }

    /// As dradar works it out, for a completed run in session `one` that sends only its patch.
    fn intent_id(&self, assignment: &str) -> String {
        let present = |content: &str| {
            let (sha256, size) = (self.sha256(content), content.len());
            format!(r#"{{"present":true,"sha256":"{sha256}","size":{size}}}"#)
        };
        let (meta, patch, absent) = (present("{}"), present(PATCH), r#"{"present":false}"#);
        let intent = format!(
            r#"{{"assignment_id": "{assignment}", "components": {{"client_meta": {meta},
            "model.patch": {patch}, "result.json": {absent}, "trajectory.json": {absent},
            "trajectory_bundle.json": {absent}}}, "outcome": "completed", "resume_generation": 0,
            "session_id": "one", "version": "{INTENT_VERSION}"}}"#
        );
        self.sha256(&intent.replace([' ', '\n'], ""))
    }
}

#[test]
fn accounts_and_catalogue() {
    let mut dradar = Dradar::new();
    // The size of the pack depends on the version of its compressor.
    dradar.transcript.vary("bytes");
    dradar.post("register", "nickname=Ann");
    dradar.post("register", "");
    dradar.post("rename", "nickname=bo");
    for path in [
        "whoami",
        "my-submissions",
        "benchmarks",
        "table",
        "suggest",
        "github/config",
        "run-plans/capabilities",
    ] {
        dradar.get(path);
    }
    dradar.token = "unknown".to_owned();
    dradar.get("whoami");
    dradar.transcript.check("gateway_accounts");
}

#[test]
fn assignments() {
    let mut dradar = Dradar::new();
    dradar.get("assignment");
    dradar.post("assignment/claim", &format!("task_id={TASK}&model=absent&effort=low"));
    let [id, _] = dradar.claim("gpt", "low");
    dradar.post("assignment/claim", &format!("task_id={TASK}&model=gpt&effort=low"));
    let run = format!("assignment_id={id}&checkpoint_id=saved&resume_generation=0&session_id");
    dradar.post("assignment/checkout", "session_id=one");
    dradar.post("assignment/checkout", "session_id=two");
    dradar.post("assignment/started", &format!("{run}=one"));
    dradar.post("runner/heartbeat", &format!("active_assignment_id={id}&session_id=one"));
    dradar.post("assignments/release", "release_all=true");
    dradar.post("assignment/checkpoint/resume", &format!("{run}=two"));
    dradar.post("assignment/checkpoint/pause", &format!("{run}=one"));
    dradar.get("assignment");
    dradar.post("assignment/checkpoint/resume", &format!("{run}=two"));
    dradar.post("assignment/stopped", &format!("{run}=one"));
    dradar.post("runner/close", "session_id=two");
    dradar.get("assignment");
    dradar.post("assignment/stopped", &format!("assignment_id={id}&defer_seconds=300"));
    dradar.get("assignment");
    for _ in 0..2 {
        dradar.post("assignments/release", &format!("assignment_ids={id}"));
    }
    dradar.post("assignment/started", &format!("assignment_id={id}"));
    let [id, _] = dradar.claim("opus", "high");
    dradar.post("assignment/checkpoint/discard", &format!("assignment_id={id}"));
    dradar.transcript.check("gateway_assignments");
}

#[test]
fn submissions() {
    let mut dradar = Dradar::new();
    let [id, nonce] = dradar.claim("gpt", "low");
    dradar.post("assignment/started", &format!("assignment_id={id}"));
    let intent = format!("assignment_id={id}&upload_intent_id={}", dradar.intent_id(&id));
    dradar.post("submission-upload-intents", &intent);
    let announced = format!("{intent}&session_id=one&intent_version={INTENT_VERSION}");
    dradar.post("submission-upload-intents", &announced);
    dradar.submit(&format!("{intent}&nonce=wrong&outcome=completed"));
    for outcome in ["interrupted", "completed", "completed"] {
        dradar.submit(&format!("{intent}&nonce={nonce}&outcome={outcome}"));
    }
    let [id, nonce] = dradar.claim("opus", "high");
    dradar.submit(&format!("assignment_id={id}&nonce={nonce}&outcome=interrupted"));
    dradar.get("my-submissions");

    prepare(&dradar.operator, &format!("login {}", dradar.hub.url));
    let account = Account(Id::of(format!("benchproof token {}", dradar.token).as_bytes()));
    dradar.operator.ok(&["key", "grant", &account.volunteer().to_openssh(), "--role", "volunteer"]);
    prepare(&dradar.operator, "grade");
    for path in ["my-submissions", "table"] {
        dradar.get(path);
    }
    dradar.transcript.run(&dradar.operator, "points");
    dradar.transcript.check("gateway_submissions");
}
