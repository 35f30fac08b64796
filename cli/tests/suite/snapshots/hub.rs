//! The hub's own API: its replies, its refusals, its metrics and its description.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fixture::{heir, ids};
use super::server::Server;
use super::transcript::{Transcript, check};
use crate::support::User;

fn serve(user: &User) -> Server {
    Server::start(&mut Transcript::default(), user, "serve --accept-clock --metrics 127.0.0.1:0")
}

#[test]
fn replies_and_refusals() {
    let (user, mut transcript) = (heir(), Transcript::fixed());
    transcript.vary("instance time version");
    let (record, absent) = (&ids(&user, "submission")[0], "0".repeat(64));
    let hub = serve(&user);
    for (request, body) in [
        ("GET /healthz", ""),
        ("GET /v1/hub", ""),
        ("GET /v1/proofs/1?size=66", ""),
        ("GET /v1/proofs/99?size=66", ""),
        ("GET /v1/cells?benchmark=absent", ""),
        ("GET /v1/volunteers/nobody", ""),
        (&format!("GET /v1/records/{absent}"), ""),
        (&format!("PUT /v1/uploads/{record}/{absent}"), "other bytes"),
        ("POST /v1/push", "no bundle"),
        ("POST /v1/objects", "no JSON"),
        ("POST /v1/withheld", r#"{"ids": []}"#),
        ("POST /v1/queue", "{}"),
        ("GET /absent", ""),
        ("GET /api/v1/whoami", ""),
    ] {
        hub.send(request, "", body).note(&mut transcript, request);
    }
    transcript.check("hub_replies");
}

#[test]
fn too_many_requests() {
    let (user, mut transcript) = (User::operator(), Transcript::default());
    let hub = Server::start(&mut transcript, &user, "serve --rate 1");
    let mut replies = (0..1000).map(|_| hub.send("GET /v1/hub", "", ""));
    let refused = replies.find(|reply| !reply.status.starts_with("200"));
    refused.unwrap().note(&mut transcript, "GET /v1/hub");
    transcript.check("too_many_requests");
}

/// Each type and each series, sorted, without its value or its help.
#[test]
fn metrics() {
    let user = User::operator();
    let hub = serve(&user);
    for request in ["GET /v1/hub", "GET /v1/records/bad", "GET /absent"] {
        hub.send(request, "", "");
    }
    let reply = hub.metrics();
    let (comments, series): (Vec<_>, Vec<_>) =
        reply.body.lines().partition(|it| it.starts_with('#'));
    let types = comments.into_iter().filter(|line| line.starts_with("# TYPE"));
    let names = series.into_iter().filter_map(|line| Some(line.rsplit_once(' ')?.0));
    let lines = Vec::from_iter(types.chain(names).collect::<BTreeSet<_>>());
    check("metrics", &format!("{}\n{}", reply.status, lines.join("\n")));
}

fn drop_prose(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, it| {
                !(it.is_string() && ["description", "summary"].contains(&&**key))
            });
            members.values_mut().for_each(drop_prose);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_prose),
        _ => {}
    }
}

#[test]
fn openapi() {
    let user = User::operator();
    let body = serve(&user).send("GET /openapi.json", "", "").body;
    let mut document: Value = serde_json::from_str(&body).unwrap();
    drop_prose(&mut document);
    document.sort_all_objects();
    check("openapi_paths", &format!("{:#}", document["paths"]));
    check("openapi_schemas", &format!("{:#}", document["components"]));
}
