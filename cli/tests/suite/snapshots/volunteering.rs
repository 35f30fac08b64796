//! A volunteer's commands against a hub.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::server::Server;
use super::transcript::Transcript;
use super::{TASK, copy, prepare, text, with_task};
use crate::support::User;

const BENCHMARK: &str = "name = 'b'\ntasks = ['task']
[[agents]]\nname = 'skip'\n[[agents]]\nname = 'slow'\nmodels = ['m']\nefforts = ['low']
[incentives]\nfallback_usd = 0.5\n";

/// Stands in for GitHub, and answers one request with this public key. Returns its address.
fn publish_once(key: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let keys = serde_json::json!([{"key": key}]).to_string();
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{keys}", keys.len()).unwrap();
    });
    address
}

fn vouch_for(operator: &User, user: &User) {
    operator.ok(&["key", "grant", user.ok(&["key", "show"]).trim(), "--role", "volunteer"]);
}

#[test]
fn volunteering() {
    let (operator, user, mut transcript) = (with_task(), User::new(), Transcript::default());
    transcript.vary("claimed expires minutes month time until");
    operator.write("b.toml", BENCHMARK);
    prepare(&operator, "benchmark apply b.toml --skip-self-check");
    copy(&user, "tasks/agents/skip.sh", "skip.sh");
    user.write("slow.sh", "[ -n \"$BENCHPROOF_RESUMED\" ] || sleep 600\n");
    let github = publish_once(text(&prepare(&user, "key new")["public_key"]));
    vouch_for(&operator, &user);
    transcript.alias(&format!("http://{github}"), "github");
    let serve = format!("serve --rate 10000 --github http://{github}");
    let hub = Server::start(&mut transcript, &operator, &serve);
    let url = &hub.url;
    transcript.run_all(
        &user,
        &format!(
            "status
            login {url}
            status
            rename ann --github ann
            login {url}
            cells
            go --pick absent:skip
            go --pick {TASK}:skip --agent skip --script skip.sh
            status --patience 1ms"
        ),
    );
    prepare(&operator, "grade");
    let slow = "go --auto 1 --agent slow --script slow.sh --max-time 2s";
    transcript.run_all(
        &user,
        &format!(
            "{slow}
            leases
            release --all
            status
            go --max-time 10m
            cells
            points
            rename --no-github
            logout
            logout"
        ),
    );
    transcript.check("volunteering");
}

#[test]
fn giving_up_a_cell() {
    let (operator, user, mut transcript) = (with_task(), User::new(), Transcript::default());
    transcript.vary("claimed expires");
    operator.write("b.toml", BENCHMARK);
    prepare(&operator, "benchmark apply b.toml --skip-self-check");
    prepare(&user, "key new");
    vouch_for(&operator, &user);
    let hub = Server::start(&mut transcript, &operator, "serve --rate 10000");
    user.write("slow.sh", "[ -n \"$BENCHPROOF_RESUMED\" ] || sleep 600\n");
    copy(&user, &format!("tasks/programming/{TASK}"), "task");
    transcript.run_all(
        &user,
        &format!(
            "login {} --nickname bo
            go --pick {TASK}:skip --agent skip --script slow.sh --max-time 2s
            release --all --force
            resume --max-time 10m
            review
            run task --agent nop -o unclaimed
            push unclaimed",
            hub.url
        ),
    );
    transcript.check("giving_up_a_cell");
}
