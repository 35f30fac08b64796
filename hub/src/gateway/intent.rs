//! dradar announces the hash of an upload before it sends it.

use std::collections::{BTreeMap, HashMap};

use axum::body::Bytes;
use benchproof_rules::records::TRAJECTORY_FILE;
use serde::Serialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::call::Call;
use super::failure::{Answer, Failed};
use super::state::Run;
use super::wire::Done;

const VERSION: &str = "dradar-submission-upload-v2";

/// Each file of an upload: its part's name, and its own.
pub(super) const PARTS: [(&str, &str); 4] = [
    ("patch", "model.patch"),
    ("trajectory", TRAJECTORY_FILE),
    ("result", "result.json"),
    ("trajectory_bundle", "trajectory_bundle.json"),
];

/// An upload's files, by their parts' names.
pub(super) type Parts = HashMap<String, Bytes>;

/// What an intent's id is the hash of.
#[derive(Serialize)]
struct Intent<'a> {
    #[serde(flatten)]
    head: Head<'a>,
    version: &'static str,
    components: BTreeMap<&'static str, Component>,
}

#[derive(Serialize)]
struct Head<'a> {
    assignment_id: Option<&'a str>,
    session_id: &'a str,
    resume_generation: u64,
    outcome: Option<&'a str>,
}

#[derive(Serialize)]
struct Component {
    present: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<usize>,
}

/// Takes an intent even if its claim has ended. If this failed, dradar would keep the upload for
/// ever, whereas it drops one that is itself refused.
pub(super) fn register(call: &Call<'_>) -> Answer<Done> {
    if call.field("intent_version") != Some(VERSION) {
        return Err(Failed::new(404, "not_found", "this hub knows no such version of intents"));
    }
    let intent = (call.parsed("upload_intent_id")?, call.parsed("session_id")?);
    call.gateway.change_run(&call.claim()?, |run| run.intent = Some(intent));
    Ok(Done {})
}

/// An upload passes if the hub has forgotten its intent, as after a restart.
pub(super) fn check(call: &Call<'_>, run: &Run, parts: &Parts) -> Answer<()> {
    let sent = call.field("upload_intent_id");
    let Some((id, session)) = run.intent.as_ref().filter(|(id, _)| Some(&**id) == sent) else {
        return Ok(());
    };
    let head = Head {
        assignment_id: call.field("assignment_id"),
        session_id: session,
        resume_generation: call.optional("resume_generation")?.unwrap_or(0),
        outcome: call.field("outcome"),
    };
    let meta = call.field("client_meta").unwrap_or("{}");
    let found = intent_id(head, meta, parts).map_err(|it| Failed::invalid("client_meta", it))?;
    if found == **id {
        return Ok(());
    }
    Err(Failed::new(409, "upload_intent_mismatch", "the upload is not the one that was announced"))
}

fn intent_id(head: Head<'_>, meta: &str, parts: &Parts) -> serde_json::Result<String> {
    let component = |bytes: Option<&[u8]>| Component {
        present: bytes.is_some(),
        sha256: bytes.map(sha256),
        size: bytes.map(<[u8]>::len),
    };
    let files = PARTS.map(|(part, file)| (file, component(parts.get(part).map(|it| &it[..]))));
    let mut components = BTreeMap::from(files);
    components.insert("client_meta", component(Some(canonical(meta)?.as_bytes())));
    let intent = serde_json::to_string(&Intent { head, version: VERSION, components })?;
    Ok(sha256(canonical(&intent)?.as_bytes()))
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// As Python writes it with sorted keys, so numbers stay as they were spelled. The caller has
/// parsed `json` once, which limits its depth.
fn canonical(json: &str) -> serde_json::Result<String> {
    let nested = |value: &RawValue| canonical(value.get());
    Ok(match json.trim().as_bytes().first() {
        Some(b'{') => {
            let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(json)?.into_iter();
            let members = members
                .map(|(key, it)| Ok(format!("{}:{}", serde_json::to_string(&key)?, nested(it)?)));
            format!("{{{}}}", members.collect::<serde_json::Result<Vec<_>>>()?.join(","))
        }
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json)?.into_iter().map(nested);
            format!("[{}]", items.collect::<serde_json::Result<Vec<_>>>()?.join(","))
        }
        Some(b'"') => serde_json::to_string(&serde_json::from_str::<String>(json)?)?,
        _ => json.trim().to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_id_that_dradar_does() {
        let head = Head {
            assignment_id: Some("a1"),
            session_id: "session-1234",
            resume_generation: 2,
            outcome: Some("completed"),
        };
        let parts = [("patch".to_owned(), "diff --git a/x b/x\n".into())].into();
        assert_eq!(
            intent_id(head, r#"{"z": 1, "a": "\u503c"}"#, &parts).unwrap(),
            "cac8117a75aba37bdae5ab37199842e1bb5896c5850879b8525fabb5ea8145b8"
        );
    }

    #[test]
    fn numbers_keep_their_spelling() {
        assert_eq!(
            canonical(r#"{"b": [1.0, 1e-05], "a": null}"#).unwrap(),
            r#"{"a":null,"b":[1.0,1e-05]}"#
        );
    }
}
