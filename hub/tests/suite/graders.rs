use benchproof_archive::hub::wire::{About, Code, Wanted};
use benchproof_archive::hub::{Client, SignedRequest};
use benchproof_objects::Id;
use benchproof_rules::records::*;
use reqwest::Method;
use serde_json::json;

use crate::bench::*;
use crate::support::*;

fn wanted(worker: &str, more: u32, holding: &[Derivation]) -> Wanted {
    let (worker, holding) = (Id::of(worker.as_bytes()), holding.to_vec());
    Wanted { worker, more, holding, errors: false, scored_by_others: false }
}

fn take(grader: &Client, worker: &str, more: u32) -> Vec<Derivation> {
    grader.take_work(&wanted(worker, more, &[])).unwrap()
}

#[test]
fn graders_share_the_queue_without_doubling_work() {
    let mut bench = Bench::new();
    ["a", "b", "c", "c"].into_iter().for_each(|patch| _ = bench.submit("t", patch));
    let hub = Hub::over(&bench);
    let [first, second] = [GRADER, SECOND_GRADER].map(|who| hub.client_of(who));
    let held = take(&first, "one", 2);
    let rest = take(&second, "one", 9);
    assert_eq!((held.len(), rest.len(), held.contains(&rest[0])), (2, 1, false));
    assert_eq!(take(&first, "two", 9), [], "another process with the same key");

    first.take_work(&wanted("one", 0, &held[..1])).unwrap();
    assert_eq!(take(&second, "two", 9), held[1..], "what was let go");
}

#[test]
fn a_policy_of_two_graders_hands_each_derivation_to_two_keys() {
    let mut bench = Bench::new();
    bench.say(OPERATOR, Policy { graders: 2, ..Policy::default() });
    bench.say(OPERATOR, Grant { key: key(9).public(), roles: [Role::Grader].into() });
    let id = bench.submit("t", "patch");
    let hub = Hub::over(&bench);
    let graders = [GRADER, SECOND_GRADER, 9].map(|who| hub.client_of(who));
    assert_eq!(graders.each_ref().map(|grader| take(grader, "one", 9).len()), [1, 1, 0]);

    hub.push(GRADER, bench.grade_of(id, scored("1"), "log")).unwrap();
    assert_eq!(take(&graders[2], "one", 9).len(), 0);
    hub.push(SECOND_GRADER, bench.grade_of(id, scored("0"), "log")).unwrap();
    assert_eq!(take(&graders[2], "one", 9).len(), 1, "a dispute needs a third");
}

#[test]
fn withheld_content_goes_only_to_a_grader() {
    let bench = Bench::new();
    let (hub, solution) = (Hub::over(&bench), bench.ledger().tasks().next().unwrap().task.solution);
    let read_by = |who: u8| {
        let replica = hub.client_of(who).replica(&hub.home.path().join(who.to_string())).unwrap();
        replica.fetch(&[solution.unwrap()]).map_err(|error| told(&error))?;
        Ok::<_, String>(replica.files(solution.unwrap()).unwrap())
    };
    assert_eq!(read_by(GRADER), Ok(one_file("hidden solution")));
    assert!(read_by(VOLUNTEER).unwrap_err().contains("needs the role grader"));
    assert_eq!(code(hub.client_of(VOLUNTEER).take_work(&wanted("one", 1, &[]))), Code::Forbidden);
    let unsigned = json!({"ids": [solution.unwrap().id()]});
    assert_eq!(answer(hub.request(Method::POST, "/v1/withheld").json(&unsigned)).0, 401);
}

#[test]
fn a_graders_request_cannot_be_replayed_altered_or_kept_for_later() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    let (About { instance, time, .. }, body) = (hub.client().about().unwrap(), r#"{"ids":[]}"#);
    let request =
        SignedRequest { origin: ORIGIN, instance, path: "/v1/withheld", body: body.as_bytes() };
    let sign = |time, nonce: &[u8]| request.sign(&key(GRADER), time, Id::of(nonce)).to_string();
    let send = |hub: &Hub, signature: &str, body: &'static str| {
        let request = hub.request(Method::POST, "/v1/withheld").header("authorization", signature);
        let (status, problem) = answer(request.body(body));
        (status, problem["code"].as_str().unwrap_or_default().to_owned())
    };
    let signature = sign(time, b"one");
    assert_eq!(send(&hub, &signature, body).0, 200);
    assert_eq!(send(&hub, &signature, body), (401, "replayed".into()));
    assert_eq!(send(&hub, &sign(time, b"two"), r#"{"ids": []}"#).1, "unauthorized");
    assert_eq!(send(&hub, &sign(time - 3600, b"three"), body).1, "unauthorized");
    drop(hub);
    assert_eq!(send(&Hub::over(&bench), &signature, body).1, "unauthorized");
}

#[test]
fn a_replica_signs_through_the_hub_and_derives_its_board() {
    let mut bench = Bench::new();
    bench.sample("t", "1");
    let hub = Hub::over(&bench);
    let mut replica = hub.client().replica(&hub.home.path().join("replica")).unwrap();
    hub.push(VOLUNTEER, Bench::submission("t", "meanwhile")).unwrap();
    let board = replica.sign_board(&key(OPERATOR), 0).unwrap();

    bench.archive.refresh().unwrap();
    assert_eq!(bench.archive.sign_board(&key(OPERATOR), bench.now).unwrap(), board);
    assert_eq!(replica.log().checkpoint(), bench.archive.log().checkpoint());
    assert_eq!(
        replica.files(replica.ledger().submissions()[1].artifacts).unwrap(),
        one_file("meanwhile")
    );
}
