//! Records that are logged all or not at all.

use benchproof_archive::hub::wire::Code;
use benchproof_archive::{Draft, Upload};
use benchproof_objects::{Bundle, Files, Id, Source};
use benchproof_rules::records::*;
use reqwest::Method;

use crate::bench::*;
use crate::large_entries::import_of;
use crate::proxy::{Proxy, Reply};
use crate::support::*;

fn benchmark(who: u8, name: &str) -> Upload {
    signed(who, (Benchmark::new(label(name)), Draft::default()))
}

fn retire(name: &str) -> Upload {
    signed(OPERATOR, (Retire { benchmark: label("b"), name: label(name) }, Draft::default()))
}

#[test]
fn a_replica_appends_all_or_none() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let mut replica = hub.client().replica(&hub.home.path().join("replica")).unwrap();
    let (size, good) = (hub.size(), vec![benchmark(OPERATOR, "c"), import_of(50, 3, 5000)]);
    let bad = good.iter().cloned().chain([retire("unknown")]).collect();
    let error = told(&replica.append_all(bad, 0).unwrap_err());
    assert!(error.contains("record 3 of 3"), "{error}");
    assert_eq!(hub.size(), size);

    for new in [true, false] {
        let logged = replica.append_all(good.clone(), 0).unwrap();
        let logged: Vec<_> = logged.iter().map(|it| (it.index, it.new)).collect();
        assert_eq!(
            (logged, replica.ledger().size()),
            (vec![(size, new), (size + 1, new)], size + 2)
        );
    }
    for (id, bytes) in good[1].objects.iter() {
        assert_eq!(bench.archive.store().get(id).unwrap(), bytes);
    }
}

#[test]
fn a_batch_that_is_cut_short_logs_nothing_and_outlives_a_restart() {
    let (bench, mut files) = (Bench::new(), Files::new());
    for byte in 0..4 {
        files.add_file(&byte.to_string(), vec![byte; 6 << 20]).unwrap();
    }
    let (mut task, mut draft) = Bench::task("large", "large", "hidden tests");
    task.files = draft.objects.put_files(&files).unwrap();
    let uploads = [benchmark(OPERATOR, "c"), signed(OPERATOR, (task, draft))];
    let (hub, mut posts) = (Hub::over(&bench), 0);
    let proxy = Proxy::before(&hub, move |request| {
        posts += usize::from(request.method == "POST");
        if posts > 1 { Reply::page(502).with("retry-after", "0") } else { request.forward() }
    });
    let size = hub.size();
    assert!(proxy.client_of(OPERATOR).push_all(&uploads).unwrap_err().is_passing());
    assert_eq!(hub.size(), size);
    assert!(!hub.client().contains(Id::of(&vec![0; 6 << 20])).unwrap(), "it is not logged yet");
    drop(hub);

    let hub = Hub::over(&bench);
    hub.client().push_all(&uploads).unwrap();
    let (store, hidden) = (bench.archive.store(), Id::of(b"hidden tests"));
    assert_eq!(hub.size(), size + 2);
    assert!(store.withheld().contains(hidden).unwrap() && !store.contains(hidden).unwrap());
}

#[test]
fn a_batch_gets_round_no_check() {
    let bench = Bench::new();
    let (hub, ours) = (Hub::over(&bench), benchmark(OPERATOR, "c"));
    hub.push(VOLUNTEER, Bench::submission("t", "regretted")).unwrap();
    hub.say(OPERATOR, Remove { blob: Id::of(b"regretted"), reason: label("a leak") }).unwrap();
    eventually(|| !bench.archive.store().contains(Id::of(b"regretted")).unwrap());
    let elsewhere = Draft::default().sign(&key(OPERATOR), "elsewhere", Benchmark::new(label("d")));
    let size = hub.size();
    for (uploads, expected) in [
        (vec![benchmark(9, "d")], Code::Forbidden),
        (vec![ours.clone(), benchmark(9, "d")], Code::Forbidden),
        (vec![elsewhere.unwrap()], Code::Inadmissible),
        (vec![Bench::upload("t", "patch")], Code::BadRequest),
        (vec![ours.clone(), Bench::upload("t", "patch")], Code::BadRequest),
        (vec![ours.clone(), ours], Code::BadRequest),
        (vec![signed(OPERATOR, Bench::task("u", "u", "regretted"))], Code::Inadmissible),
    ] {
        assert_eq!((code(hub.client().push_all(&uploads)), hub.size()), (expected, size));
    }
}

#[test]
fn a_logged_record_opens_no_batch_for_a_stranger() {
    let bench = Bench::new();
    let (hub, logged) = (Hub::over(&bench), benchmark(OPERATOR, "c"));
    hub.client().push(&logged).unwrap();
    let strangers = signed(9, Bench::task("u", "u", "tests"));
    let mut bundle = Bundle { objects: logged.objects, ..Bundle::default() };
    bundle.roots = vec![logged.entry.attestation, strangers.entry.attestation];
    let record = [strangers.entry.attestation, strangers.entry.id];
    bundle.objects.copy(&strangers.objects, record).unwrap();
    let send =
        |method, path: &str| answer(hub.request(method, path).body(bundle.to_bytes().unwrap()));
    assert_eq!(send(Method::POST, "/v1/batches").0, 403);
    assert_eq!(send(Method::PUT, &format!("/v1/batches/{}", Id::of(b"guess"))).0, 404);
}
