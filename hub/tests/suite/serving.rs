use std::fs::File;
use std::time::{Duration, SystemTime};

use benchproof_archive::hub::wire::State;
use benchproof_archive::hub::{Client, HubError};
use benchproof_archive::mirror::Location;
use benchproof_archive::{Archive, Draft};
use benchproof_hub::{Error, Options, Server};
use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use benchproof_store::FilesIo;
use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use crate::bench::*;
use crate::support::*;

#[test]
fn a_second_hub_on_one_store_refuses_to_start() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let second = Server::open(options(bench.dir.path(), hub.home.path()));
    assert!(matches!(second, Err(Error::AlreadyServed { .. })));
}

#[test]
fn a_hub_restored_from_an_old_backup_refuses_to_start() {
    let (bench, scratch) = (Bench::new(), TempDir::new().unwrap());
    let [backup, home, public, new_home] =
        ["backup", "home", "public", "new"].map(|name| scratch.path().join(name));
    let files = Files::read_folder(bench.dir.path(), FilesLimit::default()).unwrap();
    files.write_folder(&backup).unwrap();
    let publish = vec![Location::Folder(public)];
    let hub = Hub::with(&bench, |it| (it.home, it.publish) = (home.clone(), publish.clone()));
    hub.push(VOLUNTEER, Bench::submission("t", "patch")).unwrap();
    drop(hub);

    let by_memory = Server::open(options(&backup, &home));
    assert!(matches!(by_memory, Err(Error::Behind { .. })));
    let by_public_copy = Server::open(Options { publish, ..options(&backup, &new_home) });
    assert!(matches!(by_public_copy, Err(Error::Behind { .. })));
    assert!(Server::open(options(bench.dir.path(), &home)).is_ok());
}

#[test]
fn a_clock_that_is_days_ahead_is_asked_about() {
    let scratch = TempDir::new().unwrap();
    let (store, home) = (scratch.path().join("store"), scratch.path().join("home"));
    let grants = vec![Grant { key: key(OPERATOR).public(), roles: Role::ALL.into() }];
    let charter = Charter {
        rules: RulesVersion::NEWEST.number(),
        grants,
        recovery_key: None,
        open_enrolment: true,
        predecessor: None,
    };
    Archive::create(&store, ORIGIN, &key(OPERATOR), charter, 1_000_000_000).unwrap();
    let open = |accept_clock| Server::open(Options { accept_clock, ..options(&store, &home) });
    assert!(matches!(open(false), Err(Error::ClockLeapt { .. })));
    assert!(open(true).is_ok());
    assert!(open(false).is_ok(), "an idle hub that was up a moment ago");

    let memory = home.join("published").read_dir().unwrap().next().unwrap().unwrap().path();
    let long_ago = SystemTime::now() - Duration::from_secs(8 * 86_400);
    File::options().append(true).open(&memory).unwrap().set_modified(long_ago).unwrap();
    assert!(open(false).is_ok() || !cfg!(target_os = "linux"), "the time since boot agrees");
    std::fs::remove_file(store.join("hub/clock")).unwrap();
    File::options().append(true).open(memory).unwrap().set_modified(long_ago).unwrap();
    assert!(matches!(open(false), Err(Error::ClockLeapt { seconds: 691_200.. })));
}

#[test]
fn a_client_believes_only_the_pinned_key() {
    let (bench, other) = (Bench::new(), Bench::new());
    let hub = Hub::over(&bench);
    let client = Client::new(&hub.url, other.archive.log().verifier_key().clone(), None).unwrap();
    assert!(matches!(client.about(), Err(HubError::Untrue(_))));
    assert!(matches!(client.push(&Bench::upload("t", "patch")), Err(HubError::Untrue(_))));
    assert!(matches!(client.replica(&hub.home.path().join("replica")), Err(HubError::Untrue(_))));
}

#[test]
fn the_table_favours_thin_cells_and_rolls_its_pass_rate() {
    let mut bench = Bench::new();
    bench.add_task("u", "u", "tests");
    for reward in ["1", "0", "0", "1"] {
        // A repeated patch would wait to be examined.
        let patch = format!("patch {}", bench.ledger().size());
        let id = bench.submit_changed("t", &patch, |run, _| run.duration_ms = Some(90_000));
        bench.grade(GRADER, id, scored(reward));
    }
    bench.open_cells(Terms { cooldown_seconds: 0, ..Terms::default() });
    let hub = Hub::over(&bench);
    let [t, u] = &hub.client().cells_for(None, None).unwrap().cells[..] else { panic!() };
    assert_eq!((t.state, t.samples, t.pass_rate), (State::Open, 4, Some(0.3333)));
    assert_eq!((u.samples, u.pass_rate, u.minutes), (0, None, Some(1.5)));
    assert!(u.priority > t.priority);
}

#[test]
fn the_table_follows_a_correction_of_prices() {
    let prices = |usd: u64, since| {
        let rates = json!({"input": usd.to_string(), "cache_read": "0", "cache_write": "0", "output": "0", "model": "model"});
        Prices { models: vec![serde_json::from_value(rates).unwrap()], since }
    };
    let mut bench = Bench::new();
    bench.say(OPERATOR, prices(100, None));
    let total = Tokens { input: 1_000_000, ..Tokens::default() };
    let usage = Some(Usage { total, complete: true, requests: None });
    let id = bench.submit_changed("t", "patch", |run, _| run.usage = usage);
    bench.grade(GRADER, id, scored("1"));
    bench.open_cells(Terms::default());
    let hub = Hub::over(&bench);
    let cost = || hub.client().cells_for(None, None).unwrap().cells[0].cost_usd;
    assert_eq!(cost(), Some(100.0));
    hub.push(OPERATOR, (prices(1, bench.ledger().position(id)), Draft::default())).unwrap();
    assert_eq!(cost(), Some(1.0));
}

#[test]
fn an_address_past_its_rate_is_told_to_wait() {
    let bench = Bench::new();
    let hub = Hub::with(&bench, |it| (it.rate, it.behind_proxy) = (1.try_into().unwrap(), true));
    let status =
        |path, from| answer(hub.request(Method::GET, path).header("x-forwarded-for", from)).0;
    assert!((0..100).any(|_| status("/v1/hub", "192.0.2.1") == 429));
    assert_eq!(
        [status("/v1/hub", "192.0.2.1, 192.0.2.2"), status("/healthz", "192.0.2.1")],
        [200; 2]
    );
}

#[test]
fn it_describes_and_measures_itself() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let description = answer(hub.request(Method::GET, "/openapi.json")).1;
    assert!(description["paths"]["/v1/push"]["post"]["responses"]["202"].is_object());
    assert!(description["components"]["schemas"]["Pushed"].is_object());

    hub.push(VOLUNTEER, Bench::submission("t", "patch")).unwrap();
    assert_eq!(answer(hub.request(Method::GET, "/metrics")).0, 404);
    let metrics = hub.metrics();
    for line in [
        "benchproof_appended_total 1",
        "benchproof_waiting_submissions 1",
        r#"benchproof_request_seconds_count{route="/v1/push",status="200"} 1"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
}
