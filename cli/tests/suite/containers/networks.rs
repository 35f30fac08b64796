//! Real installers, behind a proxy on loopback that stands in for every host.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::json;

use super::*;
use crate::hub::serve;
use crate::running::evidence;

struct Internet(Child);

impl Drop for Internet {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

impl Lab {
    /// Its files are in the folder `internet`. apt's index there is valid until `expiry`.
    fn connect(&mut self, expiry: &str) -> Internet {
        let (root, script) =
            (self.user.path("internet"), |name| checkout("cli/tests/suite/containers").join(name));
        fs::create_dir(&root).unwrap();
        exits(0, Command::new("bash").arg(script("packages.sh")).arg(expiry).current_dir(&root));
        let mut server = Command::new("python3");
        let server = server.arg(script("upstream.py")).arg(&root).stdout(Stdio::piped());
        let mut server = Internet(server.stderr(Stdio::null()).spawn().unwrap());
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = format!("http://operator:hunter2@127.0.0.1:{port}");
        self.variables = vec![
            ("HTTP_PROXY", address.clone()),
            ("HTTPS_PROXY", address),
            ("SSL_CERT_FILE", root.join("ca.pem").display().to_string()),
        ];
        server
    }

    /// Those that the internet has had since this was last called.
    fn requests(&self) -> String {
        let path = self.user.path("internet/requests");
        let requests = fs::read_to_string(&path).unwrap_or_default();
        fs::write(path, "").unwrap();
        requests
    }

    fn printed_by(&self, script: &str) -> String {
        self.says(0, &["run", "task", "-o", "out", "--agent", "command", "--command", script]);
        evidence(&self.user, "out", "stdout.txt")
    }

    fn with_apt_source(&self) {
        fs::copy(
            self.user.path("internet/archive.gpg"),
            self.user.path("task/environment/key.gpg"),
        )
        .unwrap();
        let source = "deb [signed-by=/environment/key.gpg] http://debian.test /";
        self.write(
            "environment/setup.sh",
            &format!("mkdir /app; echo '{source}' >/etc/apt/sources.list"),
        );
    }
}

const GREETING: &str = "curl -fsSL https://files.test/greeting";
const PIP: &str = "python3 -m pip -q install --break-system-packages --target /tmp/pip greet && python3 /tmp/pip/greet.py";
const GIT: &str = "git clone -q https://files.test/greet.git /tmp/git && cat /tmp/git/greeting";

#[test]
fn an_agent_reaches_the_hosts_on_its_list_and_each_is_logged() {
    let settings = "[environment]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['*.test']";
    let mut lab = Lab::new("builtin", settings, "", "");
    let _internet = lab.connect("+1 year");
    let script =
        format!("{GREETING}; {GIT}; curl -fs https://pypi.org/simple/greet/ || echo denied");
    assert_eq!(lab.printed_by(&script), "hello from curl\nhello from git\ndenied\n");
    let log = evidence(&lab.user, "out", "egress.jsonl");
    for (target, answer) in
        [("files.test:443", "task"), ("cdn.test:443", "task"), ("pypi.org:443", "denied")]
    {
        assert!(log.lines().any(|line| line.contains(target) && line.contains(answer)), "{log}");
    }
    assert!(!lab.requests().contains("pypi.org"));
}

#[test]
fn a_public_network_does_not_reach_the_volunteers_own_machine() {
    let (lab, own) = (Lab::new("builtin", "", "", ""), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = own.local_addr().unwrap().port();
    let script = format!(
        "for host in 127.0.0.1 localhost 2130706433; do for mode in '' --proxytunnel; do
           curl -s $mode --noproxy '' -o /dev/null -w '%{{http_code}}%{{http_connect}} ' http://$host:{port}/
         done; done"
    );
    assert_eq!(lab.printed_by(&script), "403000 000403 ".repeat(3));
    own.set_nonblocking(true).unwrap();
    assert!(own.accept().is_err());
}

#[test]
fn neither_an_agent_nor_its_code_in_the_tests_reaches_a_mirror_of_the_hub() {
    let mut lab = Lab::new("builtin", "", "echo true >/app/answer", "bash /app/answer");
    let _internet = lab.connect("+1 year");
    lab.add(&[]);
    let fetching = |mark: &str| format!("echo '{GREETING} # {mark}' >/app/answer");
    assert_eq!(lab.grade(&fetching("before"))["reward"], "1");

    let server = User::operator();
    let (_hub, url) = serve(&server, &["--mirror", "https://files.test"]);
    lab.user.ok(&["login", &url, "--trust", server.path("trust.txt").to_str().unwrap()]);
    // With no attempts, the mirror's name is not put to a name server.
    let more = [
        ("BENCHPROOF_STORE", "home/store"),
        ("NO_PROXY", "127.0.0.1"),
        ("RES_OPTIONS", "attempts:0"),
    ];
    lab.variables.extend(more.map(|(name, value)| (name, value.to_owned())));
    lab.requests();
    assert_eq!(lab.grade(&format!("{GREETING}; {}", fetching("after")))["reward"], "0");
    assert_eq!(lab.requests(), "");
    lab.user.ok(&["logout"]);
    lab.audit();
}

#[test]
fn what_the_tests_download_is_kept_and_served_with_no_network() {
    let condition = format!(
        "{GREETING} -H 'Authorization: Bearer a-token' && {PIP} && {GIT} &&
         ! curl -fs -d secret https://files.test/greeting && [[ -e done ]]"
    );
    let mut lab = Lab::new("builtin", "", "touch done", &condition);
    let internet = lab.connect("+1 year");
    lab.add(&[]);
    let requests = lab.requests();
    assert_eq!(requests.matches("GET files.test/greeting").count(), 1, "{requests}");
    assert!(!requests.contains("a-token") && !requests.contains("POST files.test/greeting"));
    drop(internet);
    assert_eq!(
        [lab.grade("touch done other"), lab.grade("true")].map(|it| it["reward"].clone()),
        ["1", "0"]
    );
    lab.audit();

    let tests =
        lab.user.json(&["show", lab.user.json(&["task", "list"])[0]["id"].as_str().unwrap()]);
    let tests: Value = serde_json::from_str(&lab.user.ok(&[
        "store",
        "cat",
        tests["body"]["tests"]["$node"].as_str().unwrap(),
    ]))
    .unwrap();
    let store = benchproof_store::Store::open(lab.user.path("home/store")).unwrap();
    let tree = serde_json::from_value(tests["files"].clone()).unwrap();
    let recording = benchproof_formats::Bulk::of(tree, &store, &store).unwrap();
    let kept =
        recording.ids().into_iter().map(|id| benchproof_objects::Source::get(&store, id).unwrap());
    let kept = String::from_iter(kept.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    assert_says(&kept, "hello from curl");
    for private in ["a-token", "crumb", "hunter2", "cdn.test", "the-operator", "127.0.0.1"] {
        assert!(!kept.contains(private), "{private}");
    }
}

/// Tests that also fetch whatever the agent has named.
fn fetching_what_is_wanted(flags: &[&str]) -> (Lab, Internet) {
    let condition = format!("{GREETING} && [[ -e done ]] && xargs -r curl -fs <done");
    let mut lab = Lab::new("builtin", "", "touch done", &condition);
    let internet = lab.connect("+1 year");
    lab.add(flags);
    lab.requests();
    (lab, internet)
}

#[test]
fn a_new_request_is_fetched_once_and_kept_with_its_grade() {
    let (lab, internet) = fetching_what_is_wanted(&[]);
    assert_eq!(lab.grade("echo https://registry.npmjs.org/greet >done")["reward"], "1");
    assert_eq!(lab.requests().lines().count(), 1);
    drop(internet);
    // A failing answer cannot hide behind a dead host.
    let row = lab.grade("echo https://dead.test/ >done");
    assert_eq!([&row["outcome"], &row["reward"]], ["scored", "0"]);
    lab.audit();
}

#[test]
fn hidden_tests_send_nothing_out() {
    let (lab, _internet) = fetching_what_is_wanted(&["--withhold"]);
    assert_eq!(lab.grade("touch done")["reward"], "1");
    assert_eq!(lab.grade("echo https://registry.npmjs.org/greet >done")["reward"], "0");
    assert_eq!(lab.requests(), "");
}

#[test]
fn a_download_that_fails_the_reference_solution_too_is_an_error() {
    let mut lab = Lab::new("builtin", "", "touch done", &format!("{GREETING} && [[ -e done ]]"));
    drop(lab.connect("+1 year"));
    assert_says(&lab.says(1, &ADD), "this request failed: GET https://files.test/greeting");
    lab.says(0, &[&ADD[..], &["--skip-self-check"]].concat());
    lab.submit("touch done other");
    let rows = lab.command(&["grade", "--json"]).output().unwrap();
    assert_says(&printed(&rows), "download_failed");
}

mod with_tools {
    use super::*;

    #[test]
    #[ignore = "needs uv, npm and cargo"]
    fn installers_need_no_settings() {
        let mut lab = Lab::new("builtin", "", "", "");
        let _internet = lab.connect("+1 year");
        for program in [host("which", &["uv"]), env!("CARGO").to_owned()] {
            host("cp", &[&program, lab.user.path("internet/files.test").to_str().unwrap()]);
        }
        // Cargo only asks the compiler for its version.
        let version = host("rustc", &["-vV"]);
        lab.user.write("internet/files.test/rustc", format!("#!/bin/sh\necho '{version}'"));
        let script = format!(
            "exec 2>&1; cd /tmp; wget -q https://files.test/{{uv,cargo,rustc}}; chmod +x uv cargo rustc; {PIP}
             ./uv -q pip install --python /usr/bin/python3 --target lib greet && python3 lib/greet.py
             npm install --silent --no-audit greet && node -e 'require(\"greet\")'
             RUSTC=/tmp/rustc ./cargo -q info greet >/dev/null; cat ~/.cargo/registry/src/*/greet-1.0.0/src/lib.rs"
        );
        let said = lab.printed_by(&script);
        let greetings =
            Vec::from_iter(said.lines().filter_map(|it| Some(it.split_once("hello from ")?.1)));
        assert_eq!(greetings, ["a wheel", "a wheel", "npm", "cargo"], "{said}");
    }
}

mod with_docker {
    use super::*;

    const APT: &str = "apt-get -qq update && apt-get -qq install -y greet && greet";

    #[test]
    #[ignore = "needs Docker"]
    fn tests_that_install_with_apt_and_pip_are_replayed_after_the_server_is_gone() {
        let mut lab =
            Lab::new("docker", "", "touch done", &format!("{APT} && {PIP} && [[ -e done ]]"));
        let internet = lab.connect("-1 year");
        lab.with_apt_source();
        lab.add(&[]);
        drop(internet);
        assert_eq!(
            [lab.grade("touch done other"), lab.grade("true")].map(|it| it["reward"].clone()),
            ["1", "0"]
        );
        lab.audit();
    }

    #[test]
    #[ignore = "needs Docker"]
    fn an_honest_install_of_what_the_tests_use_is_not_flagged() {
        let mut lab = Lab::new("docker", "", "touch done", &format!("{APT} && [[ -e done ]]"));
        let _internet = lab.connect("+1 year");
        lab.with_apt_source();
        lab.add(&[]);
        let row = lab.grade(&format!("{APT} && touch done"));
        assert_eq!(json!([row["reward"], row["flags"]]), json!(["1", []]));
    }
}
