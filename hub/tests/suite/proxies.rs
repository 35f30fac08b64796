//! Clients behind what ordinary proxies and CDNs do.

use std::collections::{HashMap, HashSet};

use benchproof_archive::Upload;
use benchproof_archive::hub::{HubError, Outbox, Sent};
use benchproof_archive::mirror::{Location, MirroredObjects};
use benchproof_objects::{Error, Id, Source};
use benchproof_store::Store;
use tempfile::TempDir;

use crate::bench::*;
use crate::large_entries::{import_of, noise};
use crate::proxy::{Framing, Proxy, Reply, Request};
use crate::support::*;

fn large_run() -> Upload {
    Bench::upload("t", &noise("run", 200_000))
}

/// A push in several requests, a replica, a grader's signed request, and a batch.
fn everything_works_through(handle: impl FnMut(Request) -> Reply + Send + 'static) -> Proxy {
    let bench = Bench::new();
    let (hub, solution) = (Hub::over(&bench), bench.ledger().tasks().next().unwrap().task.solution);
    let (proxy, size) = (Proxy::before(&hub, handle), hub.size());
    let client = proxy.client_of(GRADER);
    client.push(&large_run()).unwrap();
    client.push_all(&[import_of(2, 1, 50_000)]).unwrap();
    let replica = client.replica(&hub.home.path().join("replica")).unwrap();
    replica.fetch(&[solution.unwrap()]).unwrap();
    assert_eq!(replica.files(solution.unwrap()).unwrap(), one_file("hidden solution"));
    assert_eq!((replica.ledger().size(), hub.size()), (size + 2, size + 2));
    proxy
}

/// Spoils the first request to each route.
fn once(spoil: fn(&Request) -> Reply) -> impl FnMut(Request) -> Reply {
    let mut routes = HashSet::new();
    move |request| match routes.insert(request.path.chars().take(12).collect::<String>()) {
        true => spoil(&request),
        false => request.forward(),
    }
}

/// The error of sending a run from an outbox, and whether it waits to be sent again.
fn sending(handle: impl FnMut(Request) -> Reply + Send + 'static) -> (HubError, bool) {
    let bench = Bench::new();
    let (hub, upload) = (Hub::over(&bench), large_run());
    let (proxy, outbox) = (Proxy::before(&hub, handle), Outbox::new(hub.home.path().join("out")));
    outbox.put(&upload).unwrap();
    let error = outbox.send(&proxy.client_of(VOLUNTEER), upload.entry.id).unwrap_err();
    let waits = matches!(outbox.list().unwrap()[0].sent, Sent::NotYet);
    assert!(outbox.send(hub.client(), upload.entry.id).unwrap().new, "the bundle is kept");
    (error, waits)
}

#[test]
fn replies_may_be_compressed_and_chunked() {
    everything_works_through(|request| request.forward().gzipped().framed(Framing::Chunks));
}

#[test]
fn a_request_is_sent_again_after_the_wait_that_is_asked_for() {
    everything_works_through(once(|_| Reply::page(429).with("retry-after", "0")));
    everything_works_through(once(|_| Reply::page(408)));
    everything_works_through(once(|_| {
        let date = "Sun, 06 Nov 2095 08:49:37 GMT";
        Reply::page(503).with("date", date).with("retry-after", date)
    }));
}

#[test]
fn a_reply_that_is_lost_after_the_hub_has_acted_logs_nothing_twice() {
    everything_works_through(once(|request| request.forward().framed(Framing::Dropped)));
    everything_works_through(once(|request| request.forward().framed(Framing::CutShort)));
}

#[test]
fn a_redirect_to_a_prefix_keeps_method_body_and_signature_and_is_remembered() {
    for status in [301, 308] {
        let proxy = everything_works_through(move |mut request| {
            let Some(path) = request.path.strip_prefix("/bench") else {
                return Reply::page(status).with("location", &format!("/bench{}", request.path));
            };
            request.path = path.into();
            request.forward()
        });
        assert_eq!(proxy.answered(status), 1);
    }
}

#[test]
fn a_redirect_to_https_is_followed_and_one_to_another_host_is_not() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let to = |base: String| {
        move |it: Request| Reply::page(301).with("location", &format!("{base}{}", it.path))
    };
    let (error, waits) = sending(to(format!("http://localhost:{port}")));
    assert!(matches!(error, HubError::Moved { .. }) && waits, "{error}");

    let first_byte = std::thread::spawn(move || {
        let mut byte = [0];
        std::io::Read::read_exact(&mut listener.accept().unwrap().0, &mut byte).unwrap();
        byte[0]
    });
    let (error, _) = sending(to(format!("https://127.0.0.1:{port}")));
    assert!(matches!(error, HubError::Unreachable { .. }), "{error}");
    assert_eq!(first_byte.join().unwrap(), 22, "a TLS handshake");
}

#[test]
fn a_page_that_refuses_one_request_is_final() {
    for status in [400, 403, 404, 413] {
        let (error, waits) =
            sending(move |it| if it.method == "PUT" { Reply::page(status) } else { it.forward() });
        assert!(!error.is_passing() && !waits, "{status}");
        assert!(error.to_string().contains(&format!("refuses the request ({status}")), "{error}");
    }
}

#[test]
fn work_waits_while_nothing_gets_through() {
    let replies = [
        Reply::page(200),
        Reply::page(302).with("location", "/login?next=/v1/push"),
        Reply::page(401),
        Reply::page(404),
        Reply::page(502).with("retry-after", "0"),
        Reply::page(503).with("retry-after", "3600"),
        Reply { body: br#"{"code":"no_upstream","detail":""}"#.into(), ..Reply::page(504) },
        Reply::page(200).framed(Framing::Dropped),
    ];
    for reply in replies {
        let (error, waits) = sending(move |_| reply.clone());
        assert!(error.is_passing() && waits, "{error}");
    }
    let (error, waits) =
        sending(|it| if it.method == "PUT" { Reply::page(200) } else { it.forward() });
    assert!(error.is_passing() && waits, "{error}");
}

#[test]
fn work_that_needs_an_upgrade_waits_for_it() {
    let body = br#"{"code":"needs_upgrade","detail":"run `benchproof upgrade`"}"#;
    let (error, waits) = sending(|_| Reply { body: body.into(), ..Reply::page(422) });
    assert!(error.awaits_upgrade() && !error.is_passing() && waits);
}

#[test]
fn what_is_too_large_for_a_proxy_goes_in_smaller_requests() {
    let bench = Bench::new();
    let (hub, import) = (Hub::over(&bench), import_of(400, 2, 500));
    let limit = |bytes| {
        Proxy::before(
            &hub,
            move |it| if it.body.len() > bytes { Reply::page(413) } else { it.forward() },
        )
    };
    let (wide, narrow) = (limit(40_000), limit(4_000));
    wide.client_of(OPERATOR).push_all(std::slice::from_ref(&import)).unwrap();
    let replica = narrow.client_of(GRADER).replica(&hub.home.path().join("replica")).unwrap();
    replica.fetch_all_nodes().unwrap();
    assert!(wide.answered(413) > 0 && narrow.answered(413) > 0);
    for (id, bytes) in import.objects.iter().filter(|(_, bytes)| bytes.starts_with(b"{")) {
        assert!(replica.store().contains(id).unwrap(), "{bytes:?}");
    }
}

#[test]
fn a_cache_that_keeps_all_it_may_gives_nothing_stale() {
    let bench = Bench::new();
    let (hub, mut kept) = (Hub::over(&bench), HashMap::new());
    let proxy = Proxy::before(&hub, move |request| {
        let reply = kept.get(&request.path).cloned().unwrap_or_else(|| request.forward());
        let forbids = |(name, it): &(String, String)| name == "cache-control" && it.contains("no-");
        if request.method == "GET" && !reply.headers.iter().any(forbids) {
            kept.insert(request.path, reply.clone());
        }
        reply
    });
    let (client, upload) = (proxy.client_of(GRADER), Bench::upload("t", "patch"));
    let mut replica = client.replica(&hub.home.path().join("replica")).unwrap();
    assert!(client.record(upload.entry.id).is_err());
    client.about().unwrap();
    client.push(&upload).unwrap();
    replica.refresh().unwrap();
    client.record(upload.entry.id).unwrap();
    assert_eq!(replica.ledger().size(), hub.size());
    assert_eq!(client.about().unwrap().checkpoint.unverified().size, hub.size());
}

/// Reads one blob out of the hub's public copy, which takes ranges of its packs.
fn mirrored(handle: impl FnMut(Request) -> Reply + Send + 'static) -> Result<Vec<u8>, Error> {
    let bench = Bench::new();
    let (hub, folder) = (Hub::over(&bench), TempDir::new().unwrap());
    let (proxy, cache) = (Proxy::before(&hub, handle), Store::create(folder.path()).unwrap());
    let location: Location = proxy.url.parse().unwrap();
    MirroredObjects::new(location, &cache).unwrap().get(Id::of(b"tests")).map(Vec::from)
}

/// Answers a range from the start that `moved` gives for the one that was asked for.
fn ranged(request: &Request, moved: fn(usize) -> usize) -> Reply {
    let whole = request.forward();
    let Some(range) = request.header("range") else { return whole };
    let start = moved(range["bytes=".len()..].split_once('-').unwrap().0.parse().unwrap());
    let range = format!("bytes {start}-{}/{}", whole.body.len() - 1, whole.body.len());
    Reply { status: 206, body: whole.body[start..].into(), ..whole }.with("content-range", &range)
}

#[test]
fn a_mirror_is_read_whatever_becomes_of_a_range() {
    let proxies: [fn(Request) -> Reply; 5] = [
        |it| it.forward().gzipped().framed(Framing::Chunks),
        |it| ranged(&it, |start| start),
        |it| ranged(&it, |start| start / 2),
        |it| ranged(&it, |start| start + 1),
        |it| ranged(&it, |start| start).gzipped(),
    ];
    for proxy in proxies {
        assert_eq!(mirrored(proxy).unwrap(), b"tests");
    }
    assert_eq!(mirrored(once(|_| Reply::page(408).with("retry-after", "0"))).unwrap(), b"tests");
}

#[test]
fn a_login_page_is_not_taken_for_a_mirrors_pack() {
    let login =
        |it: Request| if it.path.ends_with(".pack") { Reply::page(200) } else { it.forward() };
    let error = mirrored(login).unwrap_err();
    assert!(matches!(error, Error::Fetch { .. }) && told(&error).contains("a web page"), "{error}");
}
