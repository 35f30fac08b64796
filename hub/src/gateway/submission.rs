//! From dradar's upload to a submission. What dradar does not send stays unknown.

use std::collections::HashMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Multipart;
use axum::http::HeaderMap;
use benchproof_archive::Draft;
use benchproof_formats::lenient::parse_json;
use benchproof_formats::scrub::{Scrubbed, Scrubber};
use benchproof_objects::{Files, Objects, RelativePath};
use benchproof_rules::LoggedClaim;
use benchproof_rules::records::{
    Agent, Ending, Limits, Observed, RUN_FILE, Redaction, Request, Requests, Submission,
    TRAJECTORY_FILE, Tokens, Usage,
};
use benchproof_rules::task::PATCH_ARTIFACT;
use serde_json::{Value, json};

use super::assignments::task_of;
use super::call::{Answer, Call, Failed, with_call};
use super::intent;
use super::runners::{Run, fenced};
use crate::problem::Refused;
use crate::state::Shared;

/// Each file of an upload: its part's name, and its own.
pub(super) const PARTS: [(&str, &str); 4] = [
    ("patch", "model.patch"),
    ("trajectory", TRAJECTORY_FILE),
    ("result", "result.json"),
    ("trajectory_bundle", "trajectory_bundle.json"),
];
const VERSION_FIELDS: [&str; 5] = [
    "codex_cli_version",
    "grok_cli_version",
    "kimi_cli_version",
    "zcode_cli_version",
    "dsh_version",
];
/// Stopping an agent at its limit takes a moment.
const TIME_SLACK_MS: u64 = 60_000;

pub(super) type Parts = HashMap<String, Bytes>;

pub(super) async fn submit(
    hub: Shared,
    headers: HeaderMap,
    mut form: Multipart,
) -> Answer<Json<Value>> {
    let (mut fields, mut parts) = (HashMap::new(), Parts::new());
    while let Some(field) = form.next_field().await.map_err(Refused::bad_request)? {
        let name = field.name().unwrap_or_default().to_owned();
        if PARTS.iter().any(|(part, _)| *part == name) {
            parts.insert(name, field.bytes().await.map_err(Refused::bad_request)?);
        } else {
            fields.insert(name, field.text().await.map_err(Refused::bad_request)?);
        }
    }
    with_call(hub, headers, fields, move |call| relay(call, &parts).map(Json)).await
}

fn relay(call: &Call<'_>, parts: &Parts) -> Answer {
    let claim = fenced(call)?;
    if call.field("nonce") != Some(&claim.id.to_string()) {
        return Err(Failed::new(409, "wrong_nonce", "the nonce is not this assignment's"));
    }
    let meta: Value = call.optional("client_meta")?.unwrap_or_default();
    intent::check(call, &Run::of(call, &claim), parts)?;
    let (submission, draft) = submission(call, &claim, parts, &meta)?;
    let status = if submission.ending.is_invalid() { "invalid" } else { "pending" };
    let pushed = call.commit(call.sign(draft, submission)?)?;
    Ok(json!({"submission_id": pushed.id, "grade_status": status, "receipt": pushed.receipt}))
}

fn submission(
    call: &Call<'_>,
    logged: &LoggedClaim,
    parts: &Parts,
    meta: &Value,
) -> Answer<(Submission, Draft)> {
    let (task, mut redactions) = (task_of(call, logged)?, Vec::new());
    let (artifacts, evidence) = scrubbed(parts, meta, &mut redactions)?;
    let withhold = call.hub.read().ledger().is_hidden(task.tests_files);
    let mut draft = Draft::default();
    let artifacts = draft.hold(&artifacts, withhold)?;
    let evidence = draft.hold(&evidence, withhold)?;
    let who = logged.contestant.clone();
    let version = VERSION_FIELDS.iter().find_map(|field| meta[field].as_str()?.parse().ok());
    let agent =
        Agent { name: who.agent, version, package: None, command: None, allowed_hosts: None };
    let duration_ms = agent_millis(parts, meta);
    let submission = Submission {
        task: logged.task.clone(),
        statement: task.task.statement,
        claim: Some(logged.id),
        image: None,
        agent: draft.objects.put_node(&agent)?,
        model: who.model,
        effort: who.effort,
        observed: Observed::default(),
        limits: duration_ms.and_then(|taken| stretched(task.limits, taken)),
        sandbox: None,
        drifted: meta["task_content_hash_match"] == false,
        redteam: false,
        ending: ending(call, meta)?,
        artifacts,
        evidence,
        redactions,
        usage: usage(meta, &mut draft.objects)?,
        started_at: None,
        duration_ms,
        steps: count(&meta["n_agent_steps"]),
    };
    Ok((submission, draft))
}

/// By Pier's record, or else by dradar's, which includes building the image.
fn agent_millis(parts: &Parts, meta: &Value) -> Option<u64> {
    let by_pier = || {
        let result = parse_json(parts.get("result")?).ok()?;
        let at = |field| Some(time(&result["agent_execution"][field])?.as_millisecond());
        (at("finished_at")? - at("started_at")?).try_into().ok()
    };
    by_pier().or_else(|| Some((meta["duration_sec"].as_f64()? * 1000.0) as u64)).and_then(sane)
}

/// dradar lengthens a task's time limit. A run that made use of that is not comparable.
fn stretched(limits: Limits, taken_ms: u64) -> Option<Limits> {
    let is_over = taken_ms > limits.timeout_ms?.saturating_add(TIME_SLACK_MS);
    is_over.then_some(Limits { timeout_ms: Some(taken_ms), ..limits })
}

fn time(value: &Value) -> Option<jiff::Timestamp> {
    value.as_str()?.parse().ok()
}

/// dradar scrubs too, but by other patterns.
fn scrubbed(
    parts: &Parts,
    meta: &Value,
    redactions: &mut Vec<Redaction>,
) -> Answer<(Files, Files)> {
    let (scrubber, mut artifacts, mut evidence) = (Scrubber::default(), Files::new(), Files::new());
    let mut add = |files: &mut Files, path: &str, scrubbed: Scrubbed<'_>| -> Answer<()> {
        for (kind, count) in scrubbed.redacted {
            let what = kind.name().parse().map_err(Refused::fault)?;
            redactions.push(Redaction { file: RelativePath::new(path)?, what, count });
        }
        Ok(files.add_file(path, scrubbed.bytes.into_owned())?)
    };
    let patch = parts.get("patch").ok_or_else(|| Failed::invalid("patch", "it is missing"))?;
    let secret = |_| Failed::new(422, "patch_secret_detected", "patch appears to contain secrets");
    add(&mut artifacts, PATCH_ARTIFACT, scrubber.patch(patch).map_err(secret)?)?;
    add(&mut evidence, RUN_FILE, scrubber.document(format!("{meta:#}\n").as_bytes()))?;
    for (part, file) in PARTS.iter().skip(1) {
        if let Some(bytes) = parts.get(*part) {
            add(&mut evidence, file, scrubber.document(bytes))?;
        }
    }
    Ok((artifacts, evidence))
}

fn ending(call: &Call<'_>, meta: &Value) -> Answer<Ending> {
    Ok(match (call.field("outcome"), meta["failure_kind"].as_str()) {
        (Some("completed"), Some("agent-deadline")) => Ending::TimeLimit,
        (Some("completed"), _) => Ending::Finished,
        (Some("interrupted"), Some("auth")) => Ending::LoginFailed,
        (Some("interrupted"), Some("quota-limit" | "rate-limit" | "insufficient-balance")) => {
            Ending::QuotaSpent
        }
        (Some("interrupted"), _) => Ending::Cancelled,
        _ => return Err(Failed::invalid("outcome", "it is `completed` or `interrupted`")),
    })
}

fn usage(meta: &Value, objects: &mut Objects) -> Answer<Option<Usage>> {
    let Some((total, adds_up)) = tokens(meta) else { return Ok(None) };
    let request = |event: &Value| {
        let time = time(&event["occurred_at"]).and_then(|it| it.as_second().try_into().ok());
        Some(Request { time, tokens: tokens(event)?.0 })
    };
    let events = meta["token_usage_events"].as_array().into_iter().flatten();
    let requests = Requests { requests: events.filter_map(request).collect() };
    let requests = (!requests.requests.is_empty()).then(|| objects.put_node(&requests));
    let complete = adds_up && meta["usage_aggregation_complete"] != false;
    Ok(Some(Usage { total, complete, requests: requests.transpose()? }))
}

/// dradar counts cached tokens inside its input. False if they are more than the input.
fn tokens(counters: &Value) -> Option<(Tokens, bool)> {
    let (input, output) =
        (count(&counters["n_input_tokens"])?, count(&counters["n_output_tokens"])?);
    let cache_read = count(&counters["n_cache_tokens"]).unwrap_or(0);
    let written = ["cache_creation_tokens", "cache_write_tokens"];
    let cache_write = written.iter().find_map(|field| count(&counters[field])).unwrap_or(0);
    let fresh = input.checked_sub(cache_read + cache_write);
    Some((Tokens { input: fresh.unwrap_or(0), cache_read, cache_write, output }, fresh.is_some()))
}

fn count(value: &Value) -> Option<u64> {
    value.as_u64().and_then(sane)
}

/// A doubtful figure is dropped, so that it never blocks a grade.
fn sane(number: u64) -> Option<u64> {
    (number < 1 << 48).then_some(number)
}
