use std::error::Error;

use benchproof_formats::task::{TaskFolder, TestsImage, drift, find_tasks, needs_buildkit};
use benchproof_objects::{Entry, Files, Held, Id, RelativePath};
use benchproof_rules::records::{Limits, Network, Scorer};
use benchproof_store::FilesIo;

const CONFIG: &str = r#"
artifacts = ["/logs/artifacts/model.patch"]
verifier.environment_mode = "separate"
environment.docker_image = "base:1"
"#;

/// A small task, with `changes` laid over its files and `settings` added to its task.toml.
fn files(settings: &str, changes: &[(&str, &str)]) -> Files {
    let config = format!("{CONFIG}{settings}\n");
    let usual = [
        ("task.toml", config.as_str()),
        ("instruction.md", "Fix it.\nThen commit.\n"),
        ("pre_artifacts.sh", "git diff abc1234 HEAD > /logs/artifacts/model.patch\n"),
        ("environment/Dockerfile", "FROM scratch\n"),
        ("tests/test.sh", "true\n"),
        ("solution/solve.sh", "true\n"),
    ];
    let mut files = Files::new();
    for (path, content) in usual.iter().chain(changes) {
        files.add_executable(path, (*content).to_owned()).unwrap();
    }
    files
}

pub(crate) fn task(settings: &str, changes: &[(&str, &str)]) -> TaskFolder {
    TaskFolder::new("fix-it", files(settings, changes)).unwrap()
}

fn fault(files: Files) -> String {
    let error = TaskFolder::new("fix-it", files).unwrap_err();
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(crate) fn refusal(task: &TaskFolder) -> String {
    task.check_replayable().unwrap_err().reason()
}

fn held() -> Held {
    Held::Public(Id::of(b""))
}

#[test]
fn an_unknown_key_or_bad_value_is_refused_by_name() {
    for (settings, named) in [
        ("sandbox = true", "`sandbox`"),
        ("agent.network = 'off'", "`network`"),
        ("environment.privileged = true", "`privileged`"),
        ("verifier.environment.seccomp = 'x'", "`seccomp`"),
        ("verifier.collect = [{command = 'true', shell = 'zsh'}]", "`shell`"),
        ("task.licence = 'MIT'", "`licence`"),
        ("agent.network_mode = 'vpn'", "network_mode"),
        ("agent.allowed_hosts = ['example.com']", "agent.allowed_hosts"),
        ("agent.timeout_sec = nan", "agent.timeout_sec"),
        ("verifier.timeout_sec = -1", "verifier.timeout_sec"),
        ("environment.memory_mb = 0", "environment.memory_mb"),
        ("environment.memory = 'plenty'", "environment.memory"),
        ("environment.memory = '1G'\nenvironment.memory_mb = 512", "environment.memory"),
        ("environment.workdir = 'app'", "environment.workdir"),
    ] {
        let fault = fault(files(settings, &[]));
        assert!(fault.contains(named) && fault.contains("task.toml"), "{settings}: {fault}");
    }
    for file in ["task.toml", "instruction.md", "pre_artifacts.sh"] {
        assert!(fault(files("", &[(file, "\n")])).contains(&format!("{file} is empty")));
    }
    let deep = format!("metadata.deep = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(fault(files(&deep, &[])).contains("task.toml"));
    assert!(fault(files(&"#".repeat(1 << 20), &[])).contains("past the limit"));
}

#[test]
fn what_cannot_be_honoured_is_hashed_but_refused_for_replay_by_name() {
    for (settings, named) in [
        ("environment.gpus = 1", "environment.gpus"),
        ("environment.os = 'windows'", "environment.os"),
        ("environment.mcp_servers = [{name = 'x'}]", "environment.mcp_servers"),
        ("verifier.env.KEY = '${OPENAI_API_KEY}'", "a model as judge"),
        ("verifier.environment.healthcheck.command = 'true'", "environment.healthcheck"),
        ("environment.env.SEARCH = '${PATH}'", "environment.env.SEARCH"),
        ("verifier.collect = [{command = 'true', service = 'db'}]", "no such service"),
        ("steps = [{name = 'one'}]", "make each step a task"),
    ] {
        let refusal = refusal(&task(settings, &[]));
        assert!(refusal.contains(named), "{settings}: {refusal}");
    }
    assert!(refusal(&task("", &[("tests/docker-compose.yaml", "")])).contains("no services"));
}

#[test]
fn each_phase_has_harbors_network() {
    let list = || Network::Allowlist(vec!["a.example".into()]);
    for (settings, agents, tests) in [
        ("", Network::Public, Network::Public),
        ("environment.allow_internet = false", Network::Closed, Network::Closed),
        (
            "agent = {network_mode = 'allowlist', allowed_hosts = ['A.example.']}",
            list(),
            Network::Public,
        ),
        (
            "environment.allow_internet = false\nverifier.network_mode = 'public'",
            Network::Closed,
            Network::Public,
        ),
    ] {
        let task = task(settings, &[]);
        assert_eq!((task.network(), task.tests(held()).network), (agents, tests), "{settings}");
    }
}

#[test]
fn only_the_canary_lines_at_the_top_are_kept_from_the_model() {
    let text = "<!-- harbor-canary GUID 1 -->\n# A CANARY string\n\nFix it.\n# canary\n";
    assert_eq!(task("", &[("instruction.md", text)]).prompt(), "Fix it.\n# canary\n");
}

#[test]
fn a_dockerfile_that_the_old_builder_would_misread_needs_buildkit() {
    for (step, needs) in [
        ("RUN cat >/a <<EOF\nx\nEOF", true),
        ("COPY <<-'A' /a\nx\nA", true),
        ("RUN true && \\\n  cat <<EOF >/a\nx\nEOF", true),
        ("RUN --mount=type=cache,target=/c true", true),
        ("COPY --chown=1 --chmod=755 a /a", true),
        ("RUN echo $((1<<4)) && cat <<<word", false),
        ("# RUN cat <<EOF\nCOPY --from=a b /c", false),
    ] {
        assert_eq!(
            needs_buildkit(format!("FROM a\n{step}\n").as_bytes()).is_some(),
            needs,
            "{step}"
        );
    }
}

#[test]
fn each_way_to_close_the_network_gives_one_statement() {
    for settings in [
        "environment.allow_internet = false",
        "environment.network_mode = 'no-network'\nenvironment.allow_internet = true",
        "agent.network_mode = 'no-network'\nverifier.network_mode = 'no-network'\n\
         environment.network_mode = 'public'",
        "verifier.environment.network_mode = 'no-network'",
    ] {
        task(settings, &[]).check_replayable().unwrap();
        assert_eq!(task(settings, &[]).statement(), task("", &[]).statement(), "{settings}");
    }
}

#[test]
fn a_task_that_collects_nothing_is_refused() {
    let without_script = |settings, changes| {
        let files = files(settings, changes).filter(|path, _| path.as_str() != "pre_artifacts.sh");
        TaskFolder::new("fix-it", files).unwrap()
    };
    assert!(refusal(&without_script("", &[])).contains("collects nothing"));
    without_script("verifier.collect = [{command = 'true'}]", &[]).check_replayable().unwrap();
    without_script("", &[("instruction.md", "Write /logs/artifacts/model.patch")])
        .check_replayable()
        .unwrap();
    let undeclared = task("", &[("task.toml", "verifier.environment_mode = 'separate'")]);
    assert!(refusal(&undeclared).contains("declares no `artifacts`"));
}

#[test]
fn settings_reach_the_agent_and_the_tests() {
    let task = task(
        "agent = {timeout_sec = 1.5, user = 1000}
        environment.cpus = 0.5
        environment.memory = '2g'
        environment.env = {SEARCH = '${PATH:-/opt}', PLAIN = '$HOME'}
        verifier.env.PLAIN = 'tests'",
        &[],
    );
    let limits = Limits { millicpus: Some(500), memory_mb: Some(2048), ..Limits::default() };
    assert_eq!(task.agent().limits, Limits { timeout_ms: Some(1500), ..limits });
    assert_eq!(task.agent().user.as_deref(), Some("1000"));
    assert!(task.agent().env.values().eq(["$HOME", "/opt"]));
    let tests = task.tests(held());
    assert_eq!(tests.limits, Limits { timeout_ms: Some(600_000), ..limits });
    assert!(tests.env.iter().map(|variable| &variable.value).eq(["tests", "/opt"]));
}

#[test]
fn a_windows_checkout_has_the_same_statement() {
    let original = files("verifier.collect = [{command = '''a\nb'''}]", &[]);
    let mut windows = Files::new();
    for (path, bytes) in original.regular_files() {
        windows
            .add_file(path.as_str(), str::from_utf8(bytes).unwrap().replace('\n', "\r\n"))
            .unwrap();
    }
    let [original, windows] = [original, windows].map(|it| TaskFolder::new("t", it).unwrap());
    assert_eq!(windows.statement(), original.statement());
    assert_eq!(windows.collect, original.collect);
    let binary = |content| task("", &[("environment/data", content)]).statement();
    assert_ne!(binary("\0\r\n"), binary("\0\n"));
}

#[test]
fn the_statement_covers_what_the_agent_faces_and_no_more() {
    let known = task("", &[("environment/a", "bc")]);
    let unseen = [("environment/a", "bc"), ("tests/x", ""), ("solution/x", ""), ("README.md", "")];
    let same = task("metadata.any = {thing = 1.5}\nverifier.timeout_sec = 9", &unseen);
    assert_eq!(same.statement(), known.statement());
    assert_eq!(TaskFolder::new("t", same.agent_files()).unwrap().statement(), known.statement());

    let changes = [("environment/ab", "c"), ("pre_artifacts.sh", "true")];
    let found = task("agent.timeout_sec = 9\nenvironment.env.A = 'b'", &changes);
    let drift = drift(&known.statement(), &found.statement());
    assert_eq!(
        drift.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "environment/a was removed",
            "environment/ab was added",
            "pre_artifacts.sh was changed",
            "task.toml (agent.timeout_sec) was added",
            "task.toml (environment.env.A) was added",
        ]
    );
}

#[test]
fn the_agent_gets_no_tests_or_solution_even_of_a_step() {
    let secrets = ["steps/one/tests/test.sh", "steps/one/solution/solve.sh", "trajectory.json"];
    let task = task("steps = [{name = 'one'}]", &secrets.map(|path| (path, "secret")));
    let agent_files = task.agent_files();
    let paths: Vec<_> = agent_files.regular_files().map(|(path, _)| path.as_str()).collect();
    assert_eq!(
        paths,
        ["environment/Dockerfile", "instruction.md", "pre_artifacts.sh", "task.toml"]
    );
    assert!(task.tests_files().file(secrets[0]).is_some());
    assert!(task.solution_files().file(secrets[1]).is_some());
}

#[test]
fn the_name_is_the_same_with_or_without_an_organisation() {
    let named = TaskFolder::new("other", files("task.name = 'datacurve/fix-it'", &[])).unwrap();
    assert_eq!(named.name, task("", &[]).name);
}

#[test]
fn a_path_that_leaves_its_folder_is_refused() {
    for target in ["../../key", "/etc/passwd"] {
        let mut files = files("", &[]);
        let link = Entry::Symlink { target: target.into() };
        files.insert(RelativePath::new("environment/link").unwrap(), link).unwrap();
        assert!(fault(files).contains("environment/link"));
    }
    for artifact in ["'/logs/../etc'", "'relative'", "{source = '/a', destination = '../b'}"] {
        let config = format!("artifacts = [{artifact}]");
        assert!(fault(files("", &[("task.toml", &config)])).contains("artifacts"));
    }
}

#[test]
fn a_dockerfile_that_only_copies_needs_no_build() {
    let with = |dockerfile| task("", &[("tests/Dockerfile", dockerfile), ("tests/data/run", "")]);
    let task = with(
        "# Tests\r\nFROM base:1\n\nCOPY test.sh /tests/test.sh\ncopy ./test.sh \\\n /tests\n\
         COPY data/ /opt/data\nRUN chmod +x /tests/test.sh /opt/data/run\nCMD [\"bash\"]\n",
    );
    assert_eq!(task.tests_image(), TestsImage::SameAsAgent);
    let placements = task.tests(held()).placements.into_iter();
    assert!(placements.map(|it| format!("{} {} {}", it.from.unwrap(), it.to, it.executable)).eq([
        "test.sh tests/test.sh false",
        "test.sh tests/test.sh true",
        "data opt/data false",
        "data/run opt/data/run true",
    ]));
    assert_eq!(with("FROM other\nCOPY . /tests").tests_image(), TestsImage::Named("other".into()));
    for more in [
        "FROM base:1\nRUN pip install pytest",
        "FROM base:1\nCOPY *.sh /tests/",
        "FROM base:1\nCOPY --chown=1 test.sh /tests/",
        "FROM base:1\nCOPY absent /tests/",
        "FROM base:1\nCOPY . /tests\nRUN chmod +x /tests/test.sh && rm /bin/git",
        "FROM base:1\nENV A=b",
        "FROM base:1\nFROM other",
    ] {
        assert_eq!(with(more).tests_image(), TestsImage::Built, "{more}");
    }
}

#[test]
fn the_tests_files_choose_the_scorer() {
    let scorer = |config| task("", &[("tests/config.json", config)]).scorer();
    assert_eq!(scorer(r#"{"f2p_node_ids": [], "grade": {"reports": ["r"]}}"#), Scorer::TestLists);
    assert_eq!(scorer("[1, 2]"), Scorer::RewardFile);
    let cut_short = files("", &[("tests/config.json", r#"{"f2p_node_ids": ["#)]);
    assert!(fault(cut_short).contains("tests/config.json"));
}

/// The expected digests come from Harbor 0.26.0 and dradar 0.5.92, run on these files.
#[test]
fn other_tools_digests_are_reproduced() {
    let extra = [
        ("README.md", "read\r\n"),
        ("environment/a.b/c", "1\r\n"),
        ("environment/a/c", "\0\r\n"),
        ("environment/__pycache__/x.pyc", "2"),
        ("tests/.harborignore", "*.log\n!keep.log\n"),
        ("tests/sub/drop.log", "3"),
        ("tests/keep.log", "4"),
    ];
    let mut files = files("", &extra);
    let link = Entry::Symlink { target: "a/c".into() };
    files.insert(RelativePath::new("environment/link").unwrap(), link).unwrap();
    let plain = TaskFolder::new("t", files.clone()).unwrap();
    files.add_file(".gitignore", "/environment/a/\n").unwrap();
    assert_eq!(
        plain.dradar_digest(),
        "e764b3eb6556fa43aaf77659ee1c6f2a563649b42b91c0c5a787afa6b591f5f7"
    );
    assert_eq!(
        plain.harbor_digest(),
        "b5c66f66ed6adfe512999f168916b83ad7efffb8a675027d119a0de4c0590801"
    );
    assert_eq!(
        TaskFolder::new("t", files).unwrap().harbor_digest(),
        "a6c8a0d7ff7053f366909d202c43c841b45f57d39ac992bbc9726d792306fea2"
    );
}

#[test]
fn a_dataset_is_a_folder_of_tasks() {
    let (top, mut dataset) = (tempfile::tempdir().unwrap(), Files::new());
    for folder in ["tasks/b", "tasks/a"] {
        dataset.add_folder(folder, &files("", &[])).unwrap();
    }
    dataset.add_file("tasks/docs/README.md", "").unwrap();
    dataset.write_folder(top.path()).unwrap();
    let expected = ["tasks/a", "tasks/b"].map(|folder| top.path().join(folder));
    assert_eq!(find_tasks(top.path()).unwrap(), expected);
    assert_eq!(find_tasks(&top.path().join("tasks")).unwrap(), expected);
    assert_eq!(find_tasks(&expected[0]).unwrap(), expected[..1]);
    assert!(find_tasks(&top.path().join("tasks/docs")).is_err());

    let nested = ["sets/x/1/task", "sets/y/task"].map(|folder| top.path().join(folder));
    nested.iter().for_each(|folder| files("", &[]).write_folder(folder).unwrap());
    files("", &[]).write_folder(&nested[1].join("tests/fixture")).unwrap();
    assert_eq!(find_tasks(&top.path().join("sets/x")).unwrap(), nested[..1]);
    assert_eq!(find_tasks(&top.path().join("sets")).unwrap(), nested);
}

mod with_tools {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs ../shared/data"]
    fn reads_every_form_of_deepswes_task_toml() {
        let read = |form: &str| {
            let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data/task-toml");
            let config = std::fs::read_to_string(format!("{data}/deepswe-{form}.toml")).unwrap();
            task("", &[("task.toml", &config)])
        };
        let forms = ["v1.0", "v1.1", "v1.1-network-mode", "v1.1-collect"].map(read);
        let [first, second, network_mode, collect] = &forms;
        assert!(forms.iter().all(|task| task.agent().limits == first.agent().limits));
        assert_eq!(first.agent().limits.timeout_ms, Some(5_400_000));
        assert!(first.shares_container() && !second.shares_container());
        assert!(forms.iter().all(|task| task.check_replayable().is_ok()));
        assert_eq!(second.statement(), network_mode.statement());
        assert!(forms[1..].iter().all(|task| task.tests(held()) == second.tests(held())));
        assert!(collect.collect[1].script.contains("git diff --binary"));
    }

    #[test]
    #[ignore = "needs nix-store"]
    fn the_nar_digest_is_nixs() {
        let mut files = files("", &[("a.b/c", "1"), ("a/c", ""), ("é", "2")]);
        files.add_file("plain", vec![7; 200_000]).unwrap();
        files.add_folder("empty", &Files::new()).unwrap();
        let link = Entry::Symlink { target: "a".into() };
        files.insert(RelativePath::new("link").unwrap(), link).unwrap();
        let folder = tempfile::tempdir().unwrap();
        files.write_folder(folder.path()).unwrap();
        let script = r#"set -o pipefail; nix-store --dump "$0" | sha256sum"#;
        let nix = Command::new("bash").args(["-c", script]).arg(folder.path()).output().unwrap();
        assert!(nix.status.success(), "{nix:?}");
        let ours = benchproof_formats::task::nar_digest(folder.path()).unwrap();
        assert_eq!(ours.as_bytes(), &nix.stdout[..64]);
    }
}

#[test]
fn a_small_task_cannot_cost_much_more_than_its_size() {
    let mut linked = files("", &[("environment/big", &"x".repeat(1 << 20))]);
    for number in 0..1024 {
        let path = RelativePath::new(&format!("environment/{number}")).unwrap();
        linked.insert(path, Entry::Symlink { target: "big".to_owned() }).unwrap();
    }
    assert!(fault(linked).contains("with its symlinks followed, it is past the limit"));
    let half = "*.a\n".repeat(140_000);
    let rules = files("", &[(".gitignore", &half), ("tests/.harborignore", &half)]);
    assert!(fault(rules).contains(".harborignore files is past the limit"));

    let copies = format!("FROM base:1\n{}", "COPY test.sh /tests/\n".repeat(700));
    assert_eq!(task("", &[("tests/Dockerfile", &copies)]).tests_image(), TestsImage::Built);
    let variables: String = (0..50).map(|n| format!("verifier.env.V{n} = '${{V}}'\n")).collect();
    assert_eq!(refusal(&task(&variables, &[])).matches("verifier.env").count(), 20);
}
