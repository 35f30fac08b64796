use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Barrier;

use benchproof_archive::Upload;
use benchproof_archive::hub::wire::{Code, MAX_MANIFEST_BYTES};
use benchproof_objects::{Bundle, Files, Id, Objects, Source};
use benchproof_rules::records::*;
use reqwest::Method;
use serde_json::{Value, json};

use crate::bench::*;
use crate::support::*;

/// With two large files as its evidence.
pub(crate) fn large(texts: [&str; 2]) -> (Upload, [Vec<u8>; 2]) {
    let (blobs, mut files) = (texts.map(|text| text.repeat(20_000).into_bytes()), Files::new());
    files.add_file("a.log", blobs[0].clone()).unwrap();
    files.add_file("b.log", blobs[1].clone()).unwrap();
    let (mut submission, mut draft) = Bench::submission("t", "patch");
    submission.evidence = draft.objects.put_files(&files).unwrap().into();
    (signed(VOLUNTEER, (submission, draft)), blobs)
}

pub(crate) fn push_without(hub: &Hub, upload: &Upload, blobs: &[Vec<u8>]) -> (u16, Value) {
    let mut objects = upload.objects.clone();
    objects.retain(|id| blobs.iter().all(|blob| Id::of(blob) != id));
    let bundle = Bundle { roots: vec![upload.entry.attestation], objects, ..Bundle::default() };
    answer(hub.request(Method::POST, "/v1/push").body(bundle.to_bytes().unwrap()))
}

pub(crate) fn put(hub: &Hub, upload: &Upload, id: Id, bytes: &[u8]) -> (u16, Value) {
    let path = format!("/v1/uploads/{}/{id}", upload.entry.id);
    answer(hub.request(Method::PUT, &path).body(bytes.to_vec()))
}

#[test]
fn of_64_claims_at_once_on_one_cell_one_wins() {
    let bench = Bench::with_cells(Terms::default());
    let (hub, barrier) = (Hub::over(&bench), Barrier::new(64));
    let size = hub.size();
    let refusals: Vec<Code> = std::thread::scope(|scope| {
        let contend = |who| {
            let upload = signed(who, (claim("t"), Default::default()));
            barrier.wait();
            hub.client().push(&upload).err().map(|error| error.code().unwrap())
        };
        let threads: Vec<_> = (100..164).map(|who| scope.spawn(move || contend(who))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!((refusals, hub.size()), (vec![Code::CellUnavailable; 63], size + 1));
}

#[test]
fn claims_are_refused_with_409_and_a_code() {
    let mut bench = Bench::with_cells(Terms { claim_limit: 2, ..Terms::default() });
    bench.say(OPERATOR, Incentives { runs_at_once: 1, ..Incentives::default() });
    ["u", "v"].into_iter().for_each(|task| _ = bench.add_task(task, task, "tests"));
    let hub = Hub::over(&bench);
    let [t, u] = ["t", "u"].map(|task| ClaimId::new(hub.say(VOLUNTEER, claim(task)).unwrap().id));
    hub.say(VOLUNTEER, Start { claim: t, earlier_starts: 0 }).unwrap();
    let claiming = |who, task| signed(who, (claim(task), Default::default()));
    let starting = signed(VOLUNTEER, (Start { claim: u, earlier_starts: 0 }, Default::default()));
    for (upload, expected) in [
        (claiming(9, "t"), "cell_unavailable"),
        (claiming(9, "w"), "invalid_cell"),
        (claiming(VOLUNTEER, "v"), "claim_limit_reached"),
        (starting, "run_limit_reached"),
    ] {
        let (status, problem) = push_without(&hub, &upload, &[]);
        assert_eq!((status, &problem["code"]), (409, &json!(expected)));
    }
}

#[test]
fn another_keys_claim_and_a_banned_key_are_refused() {
    let bench = Bench::with_cells(Terms::default());
    let hub = Hub::over(&bench);
    let held = ClaimId::new(hub.say(VOLUNTEER, claim("t")).unwrap().id);
    assert_eq!(code(hub.push(9, Bench::answer(held, "t"))), Code::Forbidden);
    let ban = Revoke {
        key: key(VOLUNTEER).public(),
        roles: [Role::Volunteer].into(),
        since: None,
        reason: None,
    };
    hub.say(OPERATOR, ban).unwrap();
    assert_eq!(code(hub.push(VOLUNTEER, Bench::answer(held, "t"))), Code::Banned);
    assert_eq!(code(hub.client().push(&large(["one ", "two "]).0)), Code::Banned);
    hub.say(9, claim("t")).unwrap();
}

#[test]
fn a_replayed_claim_gives_its_old_entry_and_no_new_lease() {
    let bench = Bench::with_cells(Terms::default());
    let (hub, upload) = (Hub::over(&bench), signed(VOLUNTEER, (claim("t"), Default::default())));
    let first = hub.client().push(&upload).unwrap();
    hub.say(VOLUNTEER, Release { claim: ClaimId::new(first.id) }).unwrap();
    let again = hub.client().push(&upload).unwrap();
    assert_eq!((again.index, again.new), (first.index, false));
    assert!(hub.client().volunteer(key(VOLUNTEER).public()).unwrap().leases.is_empty());
}

#[test]
fn an_upload_resumes_after_a_restart_and_sends_only_what_the_hub_lacks() {
    let (bench, (upload, blobs)) = (Bench::new(), large(["one ", "two "]));
    let [one, two] = [0, 1].map(|at| Id::of(&blobs[at]));
    let hub = Hub::over(&bench);
    assert_eq!(push_without(&hub, &upload, &blobs).1["ids"].as_array().unwrap().len(), 2);
    assert_eq!(put(&hub, &upload, one, &blobs[0]).0, 204);
    assert!(!hub.client().contains(one).unwrap(), "it is not logged yet");
    drop(hub);

    let hub = Hub::over(&bench);
    assert_eq!(push_without(&hub, &upload, &blobs), (202, json!({"ids": [two]})));
    assert!(hub.client().push(&upload).unwrap().new);
    assert_eq!(hub.client().get(one).unwrap(), blobs[0]);

    let (next, blobs) = large(["one ", "six "]);
    assert_eq!(push_without(&hub, &next, &blobs).1, json!({"ids": [Id::of(&blobs[1])]}));
}

#[test]
fn an_object_that_does_not_match_its_id_or_was_not_asked_for_is_refused() {
    let (bench, (upload, blobs)) = (Bench::new(), large(["one ", "two "]));
    let hub = Hub::over(&bench);
    push_without(&hub, &upload, &blobs);
    let (status, problem) = put(&hub, &upload, Id::of(&blobs[0]), b"another");
    assert_eq!((status, &problem["code"]), (422, &json!("wrong_object")));
    assert_eq!(put(&hub, &upload, Id::of(b"another"), b"another").0, 404);
    assert_eq!(answer(hub.request(Method::POST, "/v1/push").body("no bundle")).0, 400);
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_is_read_or_unpacked() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let mut stream = TcpStream::connect(hub.url.trim_start_matches("http://")).unwrap();
    let length = MAX_MANIFEST_BYTES + 1;
    write!(stream, "POST /v1/push HTTP/1.1\r\nhost: hub\r\ncontent-length: {length}\r\n\r\n")
        .unwrap();
    assert!(BufReader::new(stream).lines().next().unwrap().unwrap().contains("413"));

    let mut upload = Bench::upload("t", "patch");
    upload.objects.put_blob(vec![0; length as usize]);
    assert_eq!(push_without(&hub, &upload, &[]).1["code"], "too_large");
}

#[test]
fn a_credential_is_refused_even_if_it_is_withheld() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let (size, token) = (hub.size(), format!("ghp_{}", "aB3dE6gH9".repeat(4)));
    for text in [format!("export TOKEN={token}"), format!("hidden {token}")] {
        let error = hub.push(VOLUNTEER, Bench::submission("t", &text)).unwrap_err();
        assert_eq!(error.code(), Some(Code::SecretDetected));
        assert!(!error.to_string().contains(&token));
    }
    assert_eq!(hub.size(), size);
}

#[test]
fn only_what_the_log_links_in_public_is_served() {
    let (bench, mut stray) = (Bench::new(), Objects::new());
    let unlogged = stray.put_blob("put here by hand").id();
    bench.archive.store().put(&stray).unwrap();
    let solution = bench.ledger().tasks().next().unwrap().task.solution.unwrap().id();
    let hub = Hub::over(&bench);
    assert_eq!(hub.client().get(Id::of(b"tests")).unwrap(), "tests");
    for id in [unlogged, solution, Id::of(b"hidden solution")] {
        let request = hub.request(Method::POST, "/v1/objects").json(&json!({"ids": [id]}));
        assert_eq!(answer(request).0, 404);
        assert_eq!(code(hub.client().record(id)), Code::NotFound);
    }
    assert_eq!(answer(hub.request(Method::GET, "/checkpoint")).0, 200);
    for path in ["/log/key", "/withheld/index.sqlite", "/tile/..%2f..%2f..%2flog%2fkey", "/blobs"] {
        assert_eq!(answer(hub.request(Method::GET, path)).0, 404, "{path}");
    }
}

#[test]
fn a_removed_blob_is_erased_and_no_longer_served() {
    let bench = Bench::new();
    let (hub, blob) = (Hub::over(&bench), Id::of(b"regretted"));
    hub.push(VOLUNTEER, Bench::submission("t", "regretted")).unwrap();
    assert!(hub.client().contains(blob).unwrap());
    hub.say(OPERATOR, Remove { blob, reason: label("a leak") }).unwrap();
    assert!(!hub.client().contains(blob).unwrap());
    eventually(|| !bench.archive.store().contains(blob).unwrap());
}

#[test]
fn a_github_name_is_linked_only_if_the_key_is_among_the_accounts_signing_keys() {
    let github = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", github.local_addr().unwrap());
    let mock = std::thread::spawn(move || {
        let listed = |key: &str| json!({"id": 2, "key": key, "title": "laptop"});
        for mut stream in github.incoming().flatten().take(5) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let page = head[0].strip_prefix("GET /users/ann/ssh_signing_keys?per_page=100&page=");
            let (status, body) = match page {
                _ if !head.iter().any(|line| line.starts_with("user-agent:")) => (403, json!({})),
                Some("1 HTTP/1.1") => (200, json!(vec![listed("ssh-rsa AAAA"); 100])),
                Some(_) => (200, json!([listed(&key(VOLUNTEER).public().to_openssh())])),
                None => (404, json!({"message": "Not Found"})),
            };
            write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    let bench = Bench::new();
    let hub = Hub::with(&bench, |options| options.github = url);
    let linking = |name| Profile { github: Some(label(name)), ..Profile::default() };
    assert_eq!(code(hub.say(9, linking("ann"))), Code::GithubNotLinked);
    assert_eq!(code(hub.say(VOLUNTEER, linking("nobody"))), Code::GithubNotLinked);
    hub.say(VOLUNTEER, linking("ann")).unwrap();
    mock.join().unwrap();
    hub.say(VOLUNTEER, Profile { nickname: Some(label("Ann")), ..linking("ann") }).unwrap();
}
