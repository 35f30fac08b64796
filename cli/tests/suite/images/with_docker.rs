use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::hub::{Process, serve};
use crate::running::wait_for;
use crate::support::{User, assert_says, checkout, exits, host, printed};
use crate::tasks::edit;

const BASE: &str = "benchproof-base:bookworm";
/// The password `secret`, for the registry.
const ACCOUNT: &str = "me:$2b$04$c.9fEO/IiHPtssngN0HtVuiR1E7D2zdtgm9P9yYXKLl6WGL6v.QxO";
/// Gives `nobody` the subordinate ids in `$0`, for this command alone, and becomes that user.
const AS_NOBODY: &str = r#"mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid &&
exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@""#;

/// An ordinary user, on a machine where no engine answers.
struct Stranger(User);

impl Stranger {
    fn new(has_subordinate_ids: bool) -> Self {
        let user = User::new();
        user.write("ids", if has_subordinate_ids { "nobody:300000:65536\n" } else { "" });
        fs::create_dir(user.path("tmp")).unwrap();
        // The build folder may lie where only root can look.
        host("cp", &[env!("CARGO_BIN_EXE_benchproof"), &place(&user, "benchproof")]);
        host("chown", &["-R", "65534:65534", &place(&user, "")]);
        Self(user)
    }

    fn command(&self, args: &[&str]) -> Command {
        let (user, mut command) = (&self.0, Command::new("unshare"));
        command.args(["--mount", "sh", "-c", AS_NOBODY, "ids", "./benchproof"]).args(args);
        command
            .current_dir(user.path(""))
            .env_clear()
            .env("PATH", format!("{}:/usr/bin:/usr/sbin", place(user, "bin")));
        command
            .env("HOME", user.path(""))
            .env("BENCHPROOF_HOME", user.path("home"))
            .env("TMPDIR", user.path("tmp"));
        command
    }

    #[track_caller]
    fn says(&self, code: i32, args: &[&str]) -> String {
        printed(&exits(code, &mut self.command(args)))
    }
}

fn place(user: &User, path: &str) -> String {
    user.path(path).display().to_string()
}

/// The bundled task whose server must be left running, with more steps in its Dockerfile.
fn write_task(user: &User, steps: &str) {
    host(
        "cp",
        &["-r", checkout("tasks/containers/status-page").to_str().unwrap(), &place(user, "task")],
    );
    let dockerfile = fs::read_to_string(user.path("task/environment/Dockerfile")).unwrap();
    user.write("task/environment/Dockerfile", dockerfile + steps);
}

fn add_task(user: &User) -> String {
    printed(&exits(
        0,
        &mut user.command(&["task", "add", "task", "--benchmark", "b", "--sandbox", "docker"]),
    ))
}

fn listen(command: &mut Command, address: &str) -> Process {
    let server = Process(command.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_for("the server", || TcpStream::connect(address).is_ok());
    server
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
#[ignore = "needs Docker, root and uidmap"]
fn an_auditor_with_no_docker_replays_a_grade_in_the_image_of_a_public_copy() {
    let operator = User::operator();
    write_task(&operator, "RUN chown -R www-data /app\nUSER www-data\n");
    assert_says(&add_task(&operator), "benchproof image share");
    for agent in ["oracle", "nop"] {
        operator.ok(&["run", "task", "--agent", agent, "-o", agent]);
        operator.ok(&["push", agent]);
    }
    operator.ok(&["grade"]);
    operator.ok(&["publish", "public"]);
    let address = free_address();
    let mut server = Command::new("python3");
    server.args(["-m", "http.server", "--bind", "127.0.0.1", &address[10..]]).stdout(Stdio::null());
    let _server = listen(server.current_dir(operator.path("public")), &address);

    let (url, trust) =
        (format!("http://{address}"), fs::read_to_string(operator.path("trust.txt")).unwrap());
    let (auditor, replay) =
        (Stranger::new(true), ["verify", &url, "--trust", &trust, "--replay", "2"]);
    assert_says(&auditor.says(0, &replay[..4]), "Not seen: 1 image, pinned by digest");
    assert_says(&auditor.says(3, &replay), "Its operator can run `image share`");
    assert!(!operator.path("public/images").exists());

    operator.ok(&["image", "share"]);
    operator.ok(&["publish", "public"]);
    assert_eq!(operator.json(&["publish", "public"])["files_written"], 0);
    let said = auditor.says(0, &replay);
    assert_says(&said, "Replayed 2 grades");
    assert_says(&said, "(status-page): reward 1");
    assert_says(
        &Stranger::new(false).says(3, &replay),
        "this task needs several users, since it runs as the user www-data",
    );

    assert_says(&auditor.says(0, &["cleanup", "--images"]), "1 fetched image");
    assert_eq!(
        host("find", &[&place(&auditor.0, "home/images"), &place(&auditor.0, "tmp"), "-type", "f"]),
        ""
    );

    let stats = operator.json(&["store", "stats"]);
    assert_eq!([&stats["shared_images"]["images"], &stats["private_images"]["pack_bytes"]], [1, 0]);
    operator.ok(&["backup", "backup"]);
    operator.ok(&["image", "unshare"]);
    operator.ok(&["publish", "public"]);
    assert_eq!(host("ls", &[&place(&operator, "public/images")]), "listing");
    let restored = User::new();
    // The first store still has the log's key, so this one may only be read.
    restored.fails(1, &["restore", &place(&operator, "backup")]);
    assert_eq!(restored.json(&["store", "stats"])["shared_images"], stats["shared_images"]);
}

#[test]
#[ignore = "needs Docker, root and uidmap"]
fn a_hub_passes_an_image_on_to_volunteers_and_graders_with_or_without_docker() {
    let (server, operator) = (User::operator(), User::new());
    operator.write("home/key", fs::read(server.path("home/key")).unwrap());
    host("chmod", &["600", &place(&operator, "home/key")]);
    let (_hub, url) = serve(&server, &[]);
    operator.ok(&["login", &url, "--trust", &place(&server, "trust.txt")]);
    let token = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL5oR7");
    write_task(&operator, &format!("ARG MARK={url}\nRUN echo {token} >/opt/token && echo $MARK\n"));
    assert_says(
        &add_task(&operator),
        "/environment/Dockerfile, /opt/token, its variables or its history",
    );
    assert_says(&operator.fails(1, &["image", "share"]), "/opt/token");
    assert_eq!(server.json(&["store", "stats"])["shared_images"]["packs"], 0);
    let image = operator.json(&["image", "share", "--with-secrets"])[0].take();
    host("docker", &["rmi", "--no-prune", image["config"].as_str().unwrap()]);

    // One user is enough for this task.
    let (stranger, with_docker) = (Stranger::new(false), User::new());
    stranger.says(0, &["login", &url, "--nickname", "stranger"]);
    let key = String::from_utf8(exits(0, &mut stranger.command(&["key", "show"])).stdout).unwrap();
    operator.ok(&["key", "grant", key.trim(), "--role", "volunteer", "--role", "grader"]);
    assert_says(&stranger.says(2, &["image", "unshare"]), "operator");
    host("cp", &["-r", &place(&operator, "task"), &place(&stranger.0, "task")]);
    stranger.says(0, &["run", "task", "--agent", "oracle", "-o", "out"]);
    stranger.says(0, &["push", "out"]);
    assert_says(&stranger.says(0, &["grade"]), "reward 1");
    let row = operator.json(&["board"])["rows"][0].take();
    assert_eq!((&row["samples"], &row["iq"]), (&1.into(), &"150".into()), "{row}");

    let said =
        with_docker.ok(&["verify", &url, "--trust", &place(&server, "trust.txt"), "--replay", "1"]);
    assert_says(&said, "Replayed 1 grade");
    assert!(!with_docker.path("home/images/unpacked").exists());
    host("docker", &["rmi", "--no-prune", image["config"].as_str().unwrap()]);
    operator.ok(&["image", "unshare"]);
    assert_eq!(server.json(&["store", "stats"])["shared_images"]["packs"], 0);
}

#[test]
#[ignore = "needs Docker, root, uidmap and Debian's docker-registry"]
fn a_pull_needs_no_engine_and_goes_on_where_it_broke_off() {
    let (shop, address) = (User::new(), free_address());
    shop.write("accounts", ACCOUNT);
    let settings = "storage: {filesystem: {rootdirectory: data}}, auth: {htpasswd: {realm: a, path: accounts}}";
    shop.write(
        "registry.yml",
        format!("{{version: 0.1, {settings}, http: {{addr: '{address}'}}}}"),
    );
    let mut registry = Command::new("docker-registry");
    registry.args(["serve", "registry.yml"]).stdout(File::create(shop.path("requests")).unwrap());
    let _registry = listen(registry.current_dir(shop.path("")), &address);
    host("docker", &["save", "--output", &place(&shop, "base.tar"), BASE]);
    let script = checkout("cli/tests/suite/images/push.py");
    let pushed = host("python3", &[script.to_str().unwrap(), &place(&shop, "base.tar"), &address]);
    let (index, layer) = pushed.split_once('\n').unwrap();

    let stranger = Stranger::new(true);
    let (user, add) = (&stranger.0, ["task", "add", "task", "--benchmark", "b"]);
    stranger.says(0, &["init"]);
    stranger.says(0, &["task", "new", "task"]);
    fs::remove_file(user.path("task/environment/setup.sh")).unwrap();
    user.write(
        "task/environment/Dockerfile",
        format!("FROM {address}/base:foreign\nWORKDIR /app\nCOPY count.sh .\n"),
    );
    assert_says(&stranger.says(3, &add), "Not authorized");
    user.write(".docker/config.json", format!(r#"{{"credHelpers": {{"{address}": "own"}}}}"#));
    user.write(
        "bin/docker-credential-own",
        "#!/bin/sh\ncat >/dev/null; echo '{\"Username\": \"me\", \"Secret\": \"secret\"}'",
    );
    let half = fs::read(layer).unwrap()[..9_999_999].to_vec();
    user.write(&format!("home/images/downloads/{}", layer.rsplit('/').next().unwrap()), half);
    host("sh", &["-c", "chmod +x $0/bin/*; chown -R 65534 $0", &place(user, "")]);
    let said = stranger.says(3, &add);
    assert!(said.contains("is for linux/s390x") && said.contains("under emulation"), "{said}");

    edit(user, "task/environment/Dockerfile", ":foreign", ":1");
    assert_says(&stranger.says(0, &add), "self-check passed");
    assert_says(&fs::read_to_string(shop.path("requests")).unwrap(), "\" 206 ");

    user.write("task/environment/Dockerfile", format!("FROM {address}/base:1\nRUN true\n"));
    assert_says(&stranger.says(3, &add), "so it takes Docker or Podman, once");
    fs::remove_file(user.path("task/environment/Dockerfile")).unwrap();
    edit(
        user,
        "task/task.toml",
        "cpus = 1",
        &format!("docker_image = '{address}/base:1'\nworkdir = '/app'"),
    );
    assert_says(&stranger.says(0, &add), "updated, self-check passed");
    let shown = |id: &Value| {
        serde_json::from_str::<Value>(&stranger.says(0, &["store", "cat", id.as_str().unwrap()]))
            .unwrap()
    };
    let listed: Value =
        serde_json::from_str(&stranger.says(0, &["task", "list", "--json"])).unwrap();
    let image = shown(&shown(&listed[0]["id"])["body"]["image"]["$node"]);
    assert_eq!(image["source"]["pinned"]["registry_digest"], format!("{address}/base@{index}"));

    stranger.says(0, &["image", "save", "-o", "images.tar"]);
    let other = User::new();
    let loaded = other.json(&["image", "load", &place(user, "images.tar"), "--sandbox", "builtin"]);
    assert_eq!(loaded.as_array().unwrap().len(), 2);
    assert_says(
        &other.fails(2, &["image", "load", &place(&shop, "accounts"), "--sandbox", "builtin"]),
        "accounts",
    );
}
