//! A login that stays outside.

use std::io::Write;

use benchproof_runner::Job;
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "Dummy/of.no.known.shape";
/// Defines `ask(method, path, body, **headers)`, which gives a status and a text.
const ASK: &str = r#"python3 - <<'END'
import http.client, json, os
def ask(method, path, body=None, **headers):
    proxy = http.client.HTTPConnection(os.environ["HTTP_PROXY"][7:], timeout=60)
    proxy.request(method, f"http://{os.environ['PROVIDER']}{path}", body, headers)
    reply = proxy.getresponse()
    return reply.status, reply.read().decode() + reply.getheader("echo", "")
"#;

fn printed(volunteer: &Volunteer, provider: &Server, python: &str, login: &str) -> String {
    let settings = format!("{}env.PROVIDER = '{}'\n{login}", provider.hosts(), provider.address);
    let evidence =
        run(&Job::new(&task(), &volunteer.agent(&format!("{ASK}{python}\nEND"), &settings)))
            .unwrap();
    text(&evidence.files, "stdout.txt") + &text(&evidence.files, "stderr.txt")
}

#[test]
fn the_key_goes_only_where_it_belongs_and_never_comes_back() {
    let provider = Server::new(|head, mut stream| {
        let sent = format!("{head}\n{}", body_of(head, &stream));
        let echo = format!("{sent} {} end", json!(sent).to_string().replace('/', r"\/"));
        let encoding = if head.contains("packed") { "gzip" } else { "identity" };
        stream.set_nodelay(true).unwrap();
        write!(stream, "HTTP/1.1 200 OK\r\nEcho: {SECRET}\r\nContent-Encoding: {encoding}\r\nConnection: close\r\n\r\n").unwrap();
        echo.as_bytes().chunks(5).for_each(|part| drop(stream.write_all(part)));
    });
    let mut volunteer = Volunteer::new();
    volunteer.set("KEY", SECRET);
    let python = r#"
key = os.environ["KEY"]
print(len(key), ask("POST", "/v1/messages", key, Authorization=f"Bearer {key}", Other=key, Host="elsewhere.invalid"))
print(ask("GET", f"/v1/models?key={key}"))
print(ask("POST", "/v1/messages", "", Authorization=f"Bearer x{key}"))
print([ask(*it, Authorization=f"Bearer {key}")[0] for it in [("POST", "/v1/keys"), ("DELETE", "/v1/messages"), ("POST", "/token"), ("GET", "/v1/models?packed")]])"#;
    let said = printed(&volunteer, &provider, python, "login = [{variable = 'KEY'}]");
    assert!(
        said.starts_with(&format!("{} (200", SECRET.len())) && !said.contains("of.no"),
        "{said}"
    );
    assert_says(&said, "[403, 403, 403, 502]");

    let seen = provider.requests();
    assert_eq!(
        Vec::from_iter(seen.iter().map(|it| it.matches("of.no.known").count())),
        [1, 1, 0, 1]
    );
    assert_says(&seen[0], &format!("Authorization: Bearer {SECRET}"));
    assert!(!seen[0].contains("elsewhere"));
}

#[test]
fn a_refresh_reaches_the_volunteers_file_and_not_the_agent() {
    let volunteer = Volunteer::new();
    let login = |access: &str, refresh: &str| json!({"key": access, "refresh_token": refresh, "expires_at": "2020-01-01T00:00:00Z", "account_id": "mine"});
    let path =
        volunteer.write("auth.json", login("access-secret-0", "refresh-secret-0").to_string());
    let on_host = path.clone();
    let provider = Server::new(move |head, stream| {
        let body = body_of(head, &stream);
        let answer = match body.split_once("refresh_token=refresh-secret-") {
            Some((_, "1")) => {
                json!({"access_token": "access-secret-2", "refresh_token": "refresh-secret-2", "expires_in": 60, "api_key": "minted-secret"})
            }
            // Another program refreshes the login meanwhile.
            _ if body == "first" => json!(
                std::fs::write(&on_host, login("access-secret-1", "refresh-secret-1").to_string())
                    .is_ok()
            ),
            _ => json!({}),
        };
        reply(stream, 200, answer.to_string().as_bytes());
    });
    let python = r#"
old = json.load(open("/benchproof/home/auth.json"))
ask("POST", "/v1/messages", "first", Authorization="Bearer " + old["key"])
trade = ask("POST", "/token", "grant_type=exchange&refresh_token=" + old["refresh_token"])[0]
new = json.loads(ask("POST", "/token", "grant_type=refresh_token&refresh_token=" + old["refresh_token"])[1])
for key in old["key"], new["access_token"]:
    ask("POST", "/v1/messages", "", Authorization="Bearer " + key)
open("/benchproof/home/auth.json", "w").write('{"key": "forged", "refresh_token": "forged"}')
print(trade, old, new)"#;
    let settings = "login = [{file = ['~/auth.json'], to = 'auth.json', refreshed = ['key', 'refresh_token', 'expires_at']}]";
    let said = printed(&volunteer, &provider, python, settings);
    assert!(
        said.starts_with("403") && said.contains("'mine'") && !said.contains("-secret"),
        "{said}"
    );

    let used = |head: &String| Some(head.split_once("Bearer ")?.1.lines().next()?.to_owned());
    let used: Vec<_> = provider.requests().iter().filter_map(used).collect();
    assert_eq!(used, ["access-secret-0", "access-secret-2", "access-secret-2"]);
    let kept: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!([&kept["key"], &kept["refresh_token"]], ["access-secret-2", "refresh-secret-2"]);
    assert!(kept["expires_at"].as_str() > Some("2026") && kept.get("api_key").is_none());
}

#[test]
fn a_refresh_is_kept_though_its_server_hangs_up_without_ending_tls() {
    let mut volunteer = Volunteer::new();
    let login = json!({"key": "access-secret-0", "refresh_token": "refresh-secret-0"});
    let path = volunteer.write("auth.json", login.to_string());
    let issued = json!({"access_token": "access-secret-1", "refresh_token": "refresh-secret-1"});
    let address =
        abrupt_tls_server(&mut volunteer, vec![format!("HTTP/1.1 200 OK\r\n\r\n{issued}")]);
    let command = format!(
        r#"no_proxy= NO_PROXY= python3 - <<'END'
import json, urllib.request
grant = "grant_type=refresh_token&refresh_token=" + json.load(open("/benchproof/home/auth.json"))["refresh_token"]
urllib.request.urlopen("https://{address}/token", grant.encode(), timeout=60)
END"#
    );
    let login = "login = [{file = ['~/auth.json'], to = 'auth.json', refreshed = ['key', 'refresh_token']}]";
    let agent = volunteer.agent(&command, &format!("hosts = ['{address}']\n{login}"));
    run(&Job::new(&task(), &agent)).unwrap();
    let kept: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!([&kept["key"], &kept["refresh_token"]], ["access-secret-1", "refresh-secret-1"]);
}
