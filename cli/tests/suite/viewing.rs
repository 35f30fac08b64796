//! `view`, and public copies in place of a store.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;
use reqwest::blocking::Client;

use crate::hub::{Process, serve};
use crate::jobs::with_job;
use crate::support::{User, assert_says};

fn evaluate(user: &User, name: &str) {
    let agent = ["--agent", "command", "--command", "true", "--name", name];
    user.ok(&[&["eval", "tasks", "-o", "out", "--skip-self-check"], &agent[..]].concat());
}

/// With the paths of its public copy and of the key to trust.
fn evaluated() -> (User, String, String) {
    let user = User::new();
    user.ok(&["task", "new", "tasks/one", "--form", "artifacts"]);
    evaluate(&user, "idler");
    let [copy, trust] =
        ["out/public", "out/trust.txt"].map(|it| user.path(it).display().to_string());
    (user, copy, trust)
}

fn files(folder: &str) -> Files {
    Files::read_folder(folder.as_ref(), FilesLimit::default()).unwrap()
}

fn client() -> Client {
    benchproof_archive::install_tls();
    Client::builder().no_proxy().build().unwrap()
}

fn view(user: &User, args: &[&str]) -> (Process, String) {
    let mut viewer = Process::spawn(user, &[&["view"], args].concat(), Stdio::piped());
    let line = BufReader::new(viewer.0.stdout.take().unwrap()).lines().next();
    let line = line.expect("it did not start").unwrap();
    (viewer, line.split(' ').find(|word| word.starts_with("http://127.0.0.1:")).unwrap().into())
}

fn page(url: &str) -> String {
    client().get(url).send().unwrap().error_for_status().unwrap().text().unwrap()
}

#[test]
fn a_command_that_reads_gives_the_same_from_a_copy_as_from_its_store() {
    let ((owner, copy, trust), reader) = (evaluated(), User::new());
    let (_hub, url) = serve(&owner, &["--store", "out/store"]);
    let before = files(&copy);
    let log = owner.json(&["log", "--store", "out/store"]);
    let run = log.as_array().unwrap().iter().find(|it| it["kind"] == "submission").unwrap();
    let run = run["id"].as_str().unwrap();
    for command in [
        &["board"][..],
        &["board", "tasks"],
        &["log"],
        &["show", run],
        &["why", run],
        &["task", "list"],
        &["key", "list"],
        &["search", "true"],
        &["review"],
    ] {
        let own = owner.json(&[command, &["--store", "out/store"]].concat());
        for place in [&copy, &url] {
            let read = reader.json(&[command, &["--store", place, "--trust", &trust]].concat());
            assert_eq!(read, own, "{command:?} of {place}");
        }
    }
    for command in
        [&["init"][..], &["store", "add", &trust], &["store", "gc"], &["pull"], &["image", "share"]]
    {
        let refusal = reader.fails(2, &[command, &["--store", &copy, "--trust", &trust]].concat());
        assert_says(&refusal, "is a public copy, which can only be read");
    }
    assert!(files(&copy) == before);
}

#[test]
fn a_copy_is_read_only_under_a_trusted_key_and_followed_only_forwards() {
    let ((owner, copy, trust), reader) = (evaluated(), User::operator());
    assert_says(&reader.fails(2, &["board", "--store", &copy]), "pass --trust");
    let own_key = reader.ok(&["trust"]);
    reader.fails(1, &["board", "--store", &copy, "--trust", own_key.trim()]);
    reader.ok(&["trust", "add", &trust]);
    let rows = || reader.json(&["board", "--store", &copy])["rows"].as_array().unwrap().len();
    assert_eq!(rows(), 1);

    let earlier = files(&copy);
    evaluate(&owner, "another");
    assert_eq!(rows(), 2);
    std::fs::remove_dir_all(&copy).unwrap();
    earlier.write_folder(copy.as_ref()).unwrap();
    assert_says(&reader.fails(1, &["board", "--store", &copy]), "has fewer entries than when");
}

#[test]
fn no_run_starts_if_the_copy_that_it_is_held_to_cannot_be_read() {
    let ((owner, copy, trust), reader) = (evaluated(), User::operator());
    let task = owner.path("tasks/one").display().to_string();
    let run = ["run", &task, "--agent", "nop", "-o", "run.bundle", "--store", &copy, "--trust"];
    reader.fails(1, &[&run[..], &[reader.ok(&["trust"]).trim()]].concat());
    assert!(!reader.path("run.bundle").exists());
    reader.ok(&[&run[..], &[&trust]].concat());

    std::fs::write(owner.path("tasks/one/instruction.md"), "Something else").unwrap();
    assert_says(&reader.fails(1, &[&run[..], &[&trust]].concat()), "--allow-task-drift");
}

#[test]
fn view_shows_a_store_a_copy_and_a_url_to_this_machine_alone() {
    let (owner, copy, trust) = evaluated();
    let (_hub, hub_url) = serve(&owner, &["--store", "out/store"]);
    for target in ["out", "out/store", &copy, &hub_url] {
        let (viewer, url) = view(&owner, &[target, "--trust", &trust]);
        assert_says(&page(&url), "idler");
        let status = |request: reqwest::blocking::RequestBuilder| request.send().unwrap().status();
        assert_eq!(status(client().get(&url).header("host", "elsewhere.test")), 403);
        assert_eq!(status(client().post(&url)), 405);
        assert_eq!(status(client().get(format!("{url}log/key"))), 404);
        assert_eq!(viewer.terminate(), Some(0));
    }
}

#[test]
fn view_shows_a_job_and_leaves_nothing_behind() {
    let user = with_job();
    let before = files(user.path("").to_str().unwrap());
    let (viewer, url) = view(&user, &["job"]);
    let board = page(&url);
    assert_says(&board, "terminus-2");
    assert_says(&board, ">112.5<");
    assert_eq!(viewer.terminate(), Some(0));
    assert!(files(user.path("").to_str().unwrap()) == before);
    assert_says(&user.fails(2, &["view", "nowhere"]), "nowhere");
}
