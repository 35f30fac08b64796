//! dradar announces the hash of an upload before it sends it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::call::{Answer, Call, Failed};
use super::runners::Run;
use super::submission::{PARTS, Parts};

const VERSION: &str = "dradar-submission-upload-v2";

/// Any is taken: a client keeps its upload for good if this fails, but gives up on a refused one.
pub(super) fn register(call: &Call<'_>) -> Answer {
    if call.field("intent_version") != Some(VERSION) {
        return Err(Failed::new(404, "not_found", "this hub knows no such version of intents"));
    }
    let intent = (call.parsed("upload_intent_id")?, call.parsed("session_id")?);
    Run::change(call, &call.claim()?, |run| run.intent = Some(intent));
    Ok(json!({}))
}

/// An intent that the hub has forgotten, as after a restart, stands in nobody's way.
pub(super) fn check(call: &Call<'_>, run: &Run, parts: &Parts) -> Answer<()> {
    let sent = call.field("upload_intent_id");
    let Some((id, session)) = run.intent.as_ref().filter(|(id, _)| Some(&**id) == sent) else {
        return Ok(());
    };
    let head = json!({
        "assignment_id": call.field("assignment_id"),
        "session_id": session,
        "resume_generation": call.optional::<u64>("resume_generation")?.unwrap_or(0),
        "outcome": call.field("outcome"),
    });
    let meta = call.field("client_meta").unwrap_or("{}");
    let found = intent_id(head, meta, parts).map_err(|it| Failed::invalid("client_meta", it))?;
    if found == **id {
        return Ok(());
    }
    Err(Failed::new(409, "upload_intent_mismatch", "the upload is not the one that was announced"))
}

fn intent_id(mut intent: Value, meta: &str, parts: &Parts) -> serde_json::Result<String> {
    let fact = |bytes: Option<&[u8]>| match bytes {
        Some(bytes) => json!({"present": true, "sha256": sha256(bytes), "size": bytes.len()}),
        None => json!({"present": false}),
    };
    intent["version"] = VERSION.into();
    intent["components"]["client_meta"] = fact(Some(canonical(meta)?.as_bytes()));
    for (part, file) in PARTS {
        intent["components"][file] = fact(parts.get(part).map(|bytes| &bytes[..]));
    }
    Ok(sha256(canonical(&intent.to_string())?.as_bytes()))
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
            let members = members.map(|(key, it)| Ok(format!("{}:{}", json!(key), nested(it)?)));
            format!("{{{}}}", members.collect::<serde_json::Result<Vec<_>>>()?.join(","))
        }
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(json)?.into_iter().map(nested);
            format!("[{}]", items.collect::<serde_json::Result<Vec<_>>>()?.join(","))
        }
        Some(b'"') => json!(serde_json::from_str::<String>(json)?).to_string(),
        _ => json.trim().to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_id_that_dradar_does() {
        let head = json!({
            "assignment_id": "a1", "session_id": "session-1234", "resume_generation": 2,
            "outcome": "completed",
        });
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
