use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Files;
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_runner::{
    Agent, AgentChoice, Event, Evidence, Job, Machine, Plan, Result, RunFolder, Runs,
};
use benchproof_sandbox::Kind;
use tempfile::TempDir;

const SETUP: &str = "mkdir -p /app/docs && cd /app && git init -q
echo one > kept; echo two > doomed; echo three > docs/guide; echo 'built/' > .gitignore
git add . && git -c user.name=t -c user.email=t@localhost commit -qm start && git tag base";
/// Like DeepSWE's, it hides git's failure.
const COLLECT: &str = "git diff --binary base HEAD > /logs/artifacts/model.patch || true";
pub(crate) const FIX: &str = "echo fixed > kept; git commit -qam fix";

/// A small repository, with `changes` over its usual files.
pub(crate) fn task_with(timeout_sec: u64, changes: &[(&str, &str)]) -> TaskFolder {
    let config = format!(
        "artifacts = ['/{PATCH_ARTIFACT}']\n[agent]\ntimeout_sec = {timeout_sec}\n\
         [environment]\nnetwork_mode = 'no-network'\n[verifier]\nenvironment_mode = 'separate'"
    );
    let usual = [
        ("task.toml", config.as_str()),
        ("instruction.md", "Fix it."),
        ("environment/setup.sh", SETUP),
        ("pre_artifacts.sh", COLLECT),
        ("tests/test.sh", "echo HIDDEN-TESTS"),
        ("solution/solve.sh", "echo HIDDEN-SOLUTION > kept; git commit -qam solved"),
    ];
    let mut files = Files::new();
    for (path, text) in usual.iter().chain(changes) {
        files.add_file(path, text.to_string()).unwrap();
    }
    TaskFolder::new("small", files).unwrap()
}

pub(crate) fn task() -> TaskFolder {
    task_with(120, &[])
}

pub(crate) fn script(text: &str) -> Agent {
    Agent::command("script".parse().unwrap(), text)
}

pub(crate) fn run(job: &Job) -> Result<Evidence> {
    benchproof_runner::run(&*benchproof_sandbox::connect(Kind::Builtin).unwrap(), job)
}

/// Cancels the run once the script has called the server whose `requests` these are.
pub(crate) fn run_until_called(job: &Job, server: &Server) -> Evidence {
    let (cancel, before) = (job.cancel.clone(), server.requests().len());
    let progress = |event| {
        if event == Event::Checkpointed && server.requests().len() > before {
            cancel.store(true, Ordering::Relaxed);
        }
    };
    let checkpoint_interval = std::time::Duration::from_millis(200);
    run(&Job { progress: Some(&progress), checkpoint_interval, ..job.clone() }).unwrap()
}

pub(crate) fn text(files: &Files, path: &str) -> String {
    String::from_utf8_lossy(files.file(path).map_or(&[], |bytes| &bytes[..])).into_owned()
}

pub(crate) fn patch(evidence: &Evidence) -> String {
    text(&evidence.artifacts, PATCH_ARTIFACT)
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, expected: &str) {
    assert!(text.to_string().contains(expected), "{expected:?} is not in:\n{}", text.to_string());
}

/// The message of an error and its causes.
#[track_caller]
pub(crate) fn failure<T>(result: Result<T>) -> String {
    let Err(error) = result else { panic!("it succeeded") };
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| (*it).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// A machine with an empty home, and none of this process's variables but `PATH`.
pub(crate) struct Volunteer {
    folder: TempDir,
    pub(crate) machine: Machine,
}

impl Volunteer {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let variables = [
            ("HOME", folder.path().display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        Self { machine: Machine { home: folder.path().join("home"), variables }, folder }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.machine.variables.insert(name.into(), value.into());
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// An agent from a file that holds `command`, then `settings`.
    pub(crate) fn agent(&self, command: &str, settings: &str) -> Agent {
        self.load(command, settings, AgentChoice::default()).unwrap()
    }

    pub(crate) fn load(&self, command: &str, settings: &str, choice: AgentChoice) -> Result<Agent> {
        self.write(
            "home/agents/mine.toml",
            format!("name = 'mine'\ncommand = '''{command}\n'''\n{settings}"),
        );
        Agent::load(&self.machine, &AgentChoice { agent: "mine".into(), ..choice })
    }

    pub(crate) fn runs(&self) -> Runs {
        Runs::of(&self.machine)
    }

    pub(crate) fn begin(&self) -> RunFolder {
        let plan = serde_json::json!({"task": "small", "agent": {"agent": "mine"}, "tracing": "if_gated", "destination": {"withhold": false}});
        self.runs().begin(serde_json::from_value::<Plan>(plan).unwrap()).unwrap()
    }
}

pub(crate) fn set_age(path: &Path, days: u64) {
    let time = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 24 * 60 * 60);
    fs::File::open(path).unwrap().set_modified(time).unwrap();
}

/// An HTTP server on loopback, which keeps the head of each request.
pub(crate) struct Server {
    pub(crate) address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub(crate) fn new(serve: impl Fn(&str, TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let head = read_head(&stream);
                requests.lock().unwrap().push(head.clone());
                serve(&head, stream);
            }
        });
        server
    }

    pub(crate) fn saying(body: &'static str) -> Self {
        Self::new(move |_, stream| reply(stream, 200, body.as_bytes()))
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// The agent file's line that allows it.
    pub(crate) fn hosts(&self) -> String {
        format!("hosts = ['{}']\n", self.address)
    }

    /// A command that prints what it answers, through the proxy that the variables name.
    pub(crate) fn get(&self) -> String {
        let fetch =
            format!("u.urlopen('http://{}/path', timeout=60).read().decode()", self.address);
        format!("python3 -c \"import urllib.request as u; print({fetch})\"")
    }
}

/// The address of a server that the volunteer trusts. It gives each connection the next reply, and
/// then hangs up without ending TLS.
pub(crate) fn abrupt_tls_server(volunteer: &mut Volunteer, replies: Vec<String>) -> String {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let trusted = volunteer.write("server.pem", made.cert.pem());
    volunteer.set("SSL_CERT_FILE", trusted.to_str().unwrap());
    let provider = Arc::new(benchproof_archive::tls_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (reply, socket) in replies.into_iter().zip(listener.incoming().flatten()) {
            let tls = rustls::ServerConnection::new(config.clone()).unwrap();
            let mut stream = rustls::StreamOwned::new(tls, socket);
            body_of(&read_head(&mut stream), &mut stream);
            stream.write_all(reply.as_bytes()).unwrap();
            stream.flush().unwrap();
        }
    });
    address
}

pub(crate) fn read_head(stream: impl Read) -> String {
    let lines = BufReader::with_capacity(1, stream).lines().map_while(std::io::Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

pub(crate) fn body_of(head: &str, mut stream: impl Read) -> String {
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body).unwrap();
    String::from_utf8(body).unwrap()
}

pub(crate) fn reply(mut stream: TcpStream, status: u16, body: &[u8]) {
    let head = format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    // The client may have hung up.
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}
