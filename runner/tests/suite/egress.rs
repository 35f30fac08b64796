use std::io::Write;

use benchproof_rules::records::Ending;
use benchproof_runner::{Evidence, Job};
use serde_json::Value;

use crate::support::*;

fn attempts(evidence: &Evidence) -> Vec<String> {
    let line = |line: &str| {
        let attempt: Value = serde_json::from_str(line).unwrap();
        format!("{} {}", attempt["verdict"].as_str().unwrap(), attempt["target"].as_str().unwrap())
    };
    text(&evidence.files, "egress.jsonl").lines().map(line).collect()
}

/// Prints what `server` answers through a CONNECT tunnel, as HTTPS would use.
fn tunnel(server: &Server) -> String {
    format!(
        "python3 -c \"import http.client as h, os
c = h.HTTPConnection(os.environ['HTTPS_PROXY'][7:], timeout=60); c.set_tunnel('{}')
c.request('GET', '/'); print(c.getresponse().read().decode())\"",
        server.address
    )
}

#[test]
fn only_the_agents_hosts_are_reached_and_every_attempt_is_logged() {
    let (model, other) = (Server::saying("model"), Server::saying("other"));
    let around = format!("HTTP_PROXY= http_proxy= {}", other.get());
    let commands =
        [model.get(), tunnel(&model), other.get(), tunnel(&other), around, "true".into()];
    let agent = Volunteer::new().agent(&commands.join("\n"), &model.hosts());
    let evidence = run(&Job::new(&task(), &agent)).unwrap();

    assert_eq!(text(&evidence.files, "stdout.txt"), "model\nmodel\n");
    assert_says(&model.requests()[0], "GET /path HTTP/1.1");
    assert_eq!(other.requests().len(), 0);
    let (allowed, denied) =
        (format!("allowed {}", model.address), format!("denied {}", other.address));
    assert_eq!(attempts(&evidence), [&*allowed, &*allowed, &*denied, &*denied]);
}

#[test]
fn the_tasks_own_servers_on_loopback_bypass_the_proxy() {
    let command = "python3 -c \"import http.server as s, threading as t, urllib.request as u
server = s.HTTPServer(('localhost', 0), s.SimpleHTTPRequestHandler)
t.Thread(target=server.handle_request).start()
print(u.urlopen(f'http://localhost:{server.server_port}/kept').read())\"";
    let agent = Volunteer::new().agent(command, &Server::saying("model").hosts());
    assert_eq!(text(&run(&Job::new(&task(), &agent)).unwrap().files, "stdout.txt"), "b'one\\n'\n");
}

#[test]
fn the_volunteers_own_proxy_is_used_unless_exempt() {
    let (mut volunteer, model) = (Volunteer::new(), Server::saying("direct"));
    let proxy = Server::new(|_, mut stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        read_head(&stream);
        reply(stream, 200, b"proxied");
    });
    let printed = |volunteer: &Volunteer| {
        let agent =
            volunteer.agent(&format!("{}; env | grep -c p%40ss", model.get()), &model.hosts());
        text(&run(&Job::new(&task(), &agent)).unwrap().files, "stdout.txt")
    };
    volunteer.set("HTTPS_PROXY", &format!("http://me:p%40ss@{}", proxy.address));
    assert_eq!(printed(&volunteer), "proxied\n0\n");
    assert_says(&proxy.requests()[0], &format!("CONNECT {} HTTP/1.1", model.address));
    assert_says(&proxy.requests()[0], "Proxy-Authorization: Basic bWU6cEBzcw==");

    volunteer.set("NO_PROXY", "example.com, 127.0.0.1");
    assert_eq!(printed(&volunteer), "direct\n0\n");

    volunteer.set("HTTPS_PROXY", &format!("socks5://{}", proxy.address));
    let message = failure(run(&Job::new(&task(), &volunteer.agent("true", &model.hosts()))));
    assert_says(message, "HTTPS_PROXY cannot be used: only an http:// proxy");
}

#[test]
fn an_agent_that_never_reached_its_model_gives_no_sample() {
    let (mut volunteer, model) = (Volunteer::new(), Server::saying("model"));
    let broken = volunteer.agent("no-such-program", &model.hosts());
    assert_says(failure(run(&Job::new(&task(), &broken))), "no-such-program: command not found");

    let hung = volunteer.agent("sleep 1000", &model.hosts());
    assert_eq!(run(&Job::new(&task_with(1, &[]), &hung)).unwrap().ending, Ending::ProviderFailed);

    let refusing = Server::new(|_, stream| reply(stream, 407, b""));
    volunteer.set("HTTPS_PROXY", &refusing.address);
    let agent = volunteer.agent(&format!("{}; exit 0", model.get()), &model.hosts());
    let evidence = run(&Job::new(&task(), &agent)).unwrap();
    assert_eq!(evidence.ending, Ending::ProviderFailed);
    assert_eq!(attempts(&evidence), [format!("unreachable {}", model.address)]);
}

#[test]
fn a_server_that_hangs_up_without_ending_tls_ends_only_a_reply_with_no_length() {
    let mut volunteer = Volunteer::new();
    let heads =
        ["\r\n", "Content-Length: 4000000\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n3d0900\r\n"];
    let replies = heads.map(|head| format!("HTTP/1.1 200 OK\r\n{head}{}", "x".repeat(3_000_000)));
    let address = abrupt_tls_server(&mut volunteer, replies.into());
    let command = format!(
        "no_proxy= NO_PROXY= python3 - <<'END'
import http.client, ssl, urllib.request
for _ in range(3):
    try: print(len(urllib.request.urlopen('https://{address}/', timeout=60).read()))
    except (http.client.IncompleteRead, ssl.SSLError): print('cut')
END"
    );
    let agent = volunteer.agent(&command, &format!("hosts = ['{address}']"));
    let evidence = run(&Job::new(&task(), &agent)).unwrap();
    let said = text(&evidence.files, "stdout.txt") + &text(&evidence.files, "stderr.txt");
    assert_eq!(said, "3000000\ncut\ncut\n");
}
