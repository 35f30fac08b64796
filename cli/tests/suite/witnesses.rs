use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use benchproof_archive::witness::origin_hash;

use crate::auditing::{copy_folder, grow};
use crate::support::{User, assert_says};

struct Server {
    process: Child,
    /// The first that it prints, which ends with its URL. A witness's is its line of a policy.
    line: String,
}

impl Server {
    fn start(user: &User, args: &[&str]) -> Self {
        let mut command = user.command(&[args, &["--listen", "127.0.0.1:0"]].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { process, line }
    }

    fn witness(user: &User, name: &str) -> Self {
        Self::start(user, &["witness", "--name", name, "--dir", name, "--log", "trust.txt"])
    }

    fn get(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(self.line.trim().rsplit('/').next().unwrap()).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

fn write_policy(user: &User, witnesses: &[&Server], quorum: &str) {
    let log = fs::read_to_string(user.path("trust.txt")).unwrap();
    let lines: String = witnesses.iter().map(|witness| witness.line.as_str()).collect();
    user.write("policy.txt", format!("log {log}\n{lines}{quorum}\n"));
}

const PUBLISH: [&str; 4] = ["publish", "public", "--witnesses", "policy.txt"];

#[test]
fn two_of_three_witnesses_make_a_quorum() {
    let user = User::operator();
    let [a, b, c] = ["a", "b", "c"].map(|name| Server::witness(&user, name));
    write_policy(&user, &[&a, &b, &c], "group most 2 a b c\nquorum most");
    let verify = ["verify", "public", "--trust", "policy.txt"];
    user.ok(&["publish", "public"]);
    assert_says(&user.fails(1, &verify), "too few witnesses");
    user.ok(&PUBLISH);
    assert_says(&user.ok(&verify), "Cosigned by a, b, c");

    drop(c);
    grow(&user, "home/store");
    user.ok(&PUBLISH);
    assert_says(&user.ok(&verify), "Cosigned by a, b\n");
    let origin = user.json(&["trust"])["origin"].as_str().unwrap().to_owned();
    assert_says(
        &a.get(&format!("/{}/checkpoint", origin_hash(&origin))),
        &format!("{origin}\n4\n"),
    );
    assert_says(&a.get("/unknown/checkpoint"), "404");

    // Without a quorum nothing is published, so the copy stays good.
    drop(b);
    grow(&user, "home/store");
    assert_says(&user.fails(3, &PUBLISH), "the witness b did not cosign");
    assert_eq!(user.json(&verify)["log_size"], 4);
}

#[test]
fn an_operator_with_two_histories_is_refused_and_exposed() {
    let user = User::operator();
    copy_folder(&user.path("home/store"), &user.path("second"));
    grow(&user, "home/store");
    grow(&user, "second");
    let witness = Server::witness(&user, "w");
    write_policy(&user, &[&witness], "quorum w");
    user.ok(&PUBLISH);
    user.ok(&["verify", "public", "--trust", "policy.txt"]);

    // The witness remembers across a restart.
    drop(witness);
    let witness = Server::witness(&user, "w");
    write_policy(&user, &[&witness], "quorum w");
    let second = ["--store", "second", "publish", "other"];
    assert_says(&user.fails(1, &[&second[..], &PUBLISH[2..]].concat()), "another history");

    user.ok(&second);
    let exposed = user.fails(1, &["verify", "other", "--trust", "policy.txt"]);
    assert_says(&exposed, "too few witnesses");
    assert_says(&exposed, "has signed two histories");

    let files = fs::read_dir(user.path("w")).unwrap().map(|entry| entry.unwrap().path());
    let proof = files.into_iter().find(|path| path.extension().is_some_and(|end| end == "json"));
    let (stranger, trust) = (User::new(), user.path("trust.txt"));
    let check =
        ["verify", proof.as_ref().unwrap().to_str().unwrap(), "--trust", trust.to_str().unwrap()];
    assert_says(&stranger.fails(1, &check), "has signed two histories");
}

#[test]
fn a_hub_collects_cosignatures() {
    let user = User::operator();
    let witness = Server::witness(&user, "w");
    write_policy(&user, &[&witness], "quorum w");
    let hub = Server::start(&user, &["serve", "--witnesses", "policy.txt"]);
    let url = hub.line.split_whitespace().last().unwrap();
    assert_says(&user.ok(&["verify", url, "--trust", "policy.txt"]), "Cosigned by w");
    benchproof_archive::install_tls();
    let http = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let page = http.get(format!("{url}/log.html")).send().unwrap().text().unwrap();
    assert_says(&page, ", at 1 entry</dd>");
}

#[test]
fn a_hub_asks_a_witness_again_although_the_log_has_not_grown() {
    let user = User::operator();
    let [steady, away] = ["a", "b"].map(|name| Server::witness(&user, name));
    write_policy(&user, &[&steady, &away], "quorum a");
    // A witness that cannot write its folder fails each request.
    fs::rename(user.path("b"), user.path("b.aside")).unwrap();
    user.write("b", "");
    let flags = ["--witnesses", "policy.txt", "--publish", "public", "--publish-every", "1s"];
    let _hub = Server::start(&user, &[&["serve"], &flags[..]].concat());
    let checkpoint = || fs::read_to_string(user.path("public/checkpoint")).unwrap_or_default();
    let wait_for = |signer: &str| {
        let found = (0..1200).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            checkpoint().contains(signer)
        });
        assert!(found, "{signer} is not in {}", checkpoint());
    };
    wait_for("— a ");
    assert!(!checkpoint().contains("— b "));
    fs::remove_file(user.path("b")).unwrap();
    fs::rename(user.path("b.aside"), user.path("b")).unwrap();
    wait_for("— b ");
}
