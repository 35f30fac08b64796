//! From dradar's upload to a submission. What dradar does not send stays unknown.

use std::collections::HashMap;

use axum::Json;
use axum::extract::Multipart;
use axum::http::HeaderMap;
use benchproof_archive::{Draft, FinishedRun, TokensUsed};
use benchproof_formats::lenient::parse_json;
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::{RunFiles, ScrubError};
use benchproof_objects::Files;
use benchproof_rules::LoggedClaim;
use benchproof_rules::records::{
    Agent, Ending, Kind, Limits, RUN_FILE, Request, Submission, SubmissionId, Tokens,
};
use benchproof_rules::task::PATCH_ARTIFACT;
use serde_json::Value;

use super::assignments::task_of;
use super::call::{Call, Shared, with_call};
use super::failure::{Answer, Failed};
use super::intent::{self, PARTS, Parts};
use super::runners::current_claim;
use super::wire::{Accepted, GradeStatus};
use crate::problem::Refused;

const VERSION_FIELDS: [&str; 5] = [
    "codex_cli_version",
    "grok_cli_version",
    "kimi_cli_version",
    "zcode_cli_version",
    "dsh_version",
];
/// Stopping an agent at its limit takes a moment.
const TIME_SLACK_MS: u64 = 60_000;

pub(super) async fn submit(
    context: Shared,
    headers: HeaderMap,
    mut form: Multipart,
) -> Answer<Json<Accepted>> {
    let (mut fields, mut parts) = (HashMap::new(), Parts::new());
    while let Some(field) = form.next_field().await.map_err(Refused::bad_request)? {
        let name = field.name().unwrap_or_default().to_owned();
        if PARTS.iter().any(|(part, _)| *part == name) {
            parts.insert(name, field.bytes().await.map_err(Refused::bad_request)?);
        } else {
            fields.insert(name, field.text().await.map_err(Refused::bad_request)?);
        }
    }
    with_call(context, headers, fields, move |call| relay(call, &parts).map(Json)).await
}

fn relay(call: &Call<'_>, parts: &Parts) -> Answer<Accepted> {
    let claim = current_claim(call)?;
    if call.field("nonce") != Some(&claim.id.to_string()) {
        return Err(Failed::new(409, "wrong_nonce", "the nonce is not this assignment's"));
    }
    let meta: Value = call.optional("client_meta")?.unwrap_or_default();
    intent::check(call, &call.gateway.run(&claim), parts)?;
    let (submission, draft) = submission(call, &claim, parts, &meta)?;
    let is_invalid = submission.ending.is_invalid();
    let pushed = call.append_with(draft, submission)?;
    Ok(Accepted {
        submission_id: SubmissionId::new(pushed.id),
        grade_status: if is_invalid { GradeStatus::Invalid } else { GradeStatus::Pending },
        receipt: pushed.receipt,
    })
}

fn submission(
    call: &Call<'_>,
    claim: &LoggedClaim,
    parts: &Parts,
    meta: &Value,
) -> Answer<(Submission, Draft)> {
    let (task, who) = (task_of(call, claim)?, claim.contestant.clone());
    let is_vouched = call.hub.read().ledger().is_vouched_claim(claim);
    let turn = if is_vouched { None } else { call.hub.intake.probation.turn(Kind::Submission)? };
    let files = scrubbed(parts, meta)?;
    drop(turn);
    let withhold = call.hub.read().ledger().is_hidden(task.tests_files);
    let version = VERSION_FIELDS.iter().find_map(|field| meta[field].as_str()?.parse().ok());
    let run = FinishedRun {
        task: claim.task.clone(),
        statement: task.task.statement,
        agent: Agent {
            name: who.agent,
            version,
            package: None,
            command: None,
            allowed_hosts: None,
        },
        ending: ending(call, meta)?,
        files: &files,
        withhold,
        tokens: tokens_used(meta),
    };
    let (mut draft, duration_ms) = (Draft::default(), agent_millis(parts, meta));
    let submission = Submission {
        claim: Some(claim.id),
        model: who.model,
        effort: who.effort,
        limits: duration_ms.and_then(|taken| stretched(task.limits, taken)),
        drifted: meta["task_content_hash_match"] == false,
        duration_ms,
        steps: count(&meta["n_agent_steps"]),
        ..draft.submission(run)?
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
fn scrubbed(parts: &Parts, meta: &Value) -> Answer<RunFiles> {
    let patch = parts.get("patch").ok_or_else(|| Failed::invalid("patch", "it is missing"))?;
    let mut artifacts = Files::new();
    artifacts.add_file(PATCH_ARTIFACT, patch.clone())?;
    let run_record = format!("{meta:#}\n");
    let sent =
        PARTS.iter().skip(1).filter_map(|(part, file)| Some((*file, &parts.get(*part)?[..])));
    let evidence = [(RUN_FILE, run_record.as_bytes())].into_iter().chain(sent);
    RunFiles::scrub(&Scrubber::default(), &artifacts, evidence).map_err(|error| match error {
        ScrubError::SecretInPatch { .. } | ScrubError::SecretInName => {
            Failed::new(422, "patch_secret_detected", "patch appears to contain secrets")
        }
        ScrubError::Files(error) => error.into(),
        ScrubError::Label(error) => Refused::fault(error).into(),
    })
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

fn tokens_used(meta: &Value) -> Option<TokensUsed> {
    let (total, adds_up) = tokens(meta)?;
    let request = |event: &Value| {
        let time = time(&event["occurred_at"]).and_then(|it| it.as_second().try_into().ok());
        Some(Request { time, tokens: tokens(event)?.0, ..Request::default() })
    };
    let events = meta["token_usage_events"].as_array().into_iter().flatten();
    let complete = adds_up && meta["usage_aggregation_complete"] != false;
    Some(TokensUsed { total, complete, requests: events.filter_map(request).collect() })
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
