//! SWE-bench's leaderboards and its harness's reports, and SWE-bench Pro's results.

use std::collections::BTreeMap;
use std::path::Path;

use benchproof_rules::Fraction;
use benchproof_rules::records::{Contestant, ReportedTrial};
use serde_json::Value;

use super::{items, pass_or_fail};
use crate::reported::collection::{Collection, Offer, derived_id};
use crate::reported::error::CollectError;
use crate::reported::{bare_trial, dates, label, listed, numbers};

const VERSION: &str = "mini-swe-agent_version";
const DETAILS: &str = "per_instance_details";

/// The site's `data/leaderboards.json`.
pub(super) fn read_leaderboards(
    into: &mut Collection<'_>,
    path: &Path,
    json: &Value,
) -> Result<(), CollectError> {
    let boards = items(&json["leaderboards"]);
    let board = (boards.iter().find(|board| into.options.picks(name(board))))
        .or(boards.first().filter(|_| boards.len() == 1))
        .ok_or_else(|| CollectError::SeveralBoards(listed(boards.iter().map(name))))?;
    let has_details = |row: &&Value| row[DETAILS].as_object().is_some_and(|it| !it.is_empty());
    let (rows, bare): (Vec<_>, Vec<_>) = items(&board["results"]).iter().partition(has_details);
    if rows.is_empty() {
        return Err(CollectError::OnlyScores("no row of that board has `per_instance_details`"));
    } else if !bare.is_empty() {
        let names = listed(bare.into_iter().map(name));
        into.warn(path, format!("these rows give only a score, so they are left out: {names}"));
    }
    let mut trials = Vec::new();
    for row in &rows {
        // Rows that would share a model's name are told apart by all that the site shows.
        let is_alone = |key: fn(&Value) -> Option<&str>| {
            let same = rows.iter().filter(|it| key(it) == key(row) && effort(it) == effort(row));
            key(row).filter(|_| same.count() == 1)
        };
        let model =
            is_alone(model).or(is_alone(|it| it["name"].as_str())).or(row["folder"].as_str());
        let agent = if row[VERSION].is_string() { "mini-swe-agent" } else { name(row) };
        let contestant = into.options.contestant([Some(agent), model, effort(row)]);
        let contestant = contestant.map_err(CollectError::Name)?;
        let finished_at = row["date"].as_str().and_then(|date| dates::read(date).day_first);
        let agent_version = row[VERSION].as_str().and_then(|it| label(it).ok());
        let mut rewards = Vec::new();
        for (task, details) in row[DETAILS].as_object().into_iter().flatten() {
            let Some(trial) = trial(into, path, task, &contestant, details) else { continue };
            let id = derived_id((row["folder"].as_str().unwrap_or(name(row)), task));
            let mut trial =
                ReportedTrial { id, finished_at, agent_version: agent_version.clone(), ..trial };
            rewards.push(trial.reward.clone());
            trials.extend(into.admit(path, &mut trial).then_some(trial));
        }
        into.check_score(path, name(row), row["resolved"].as_f64().map(|it| it / 100.0), &rewards);
    }
    into.offer(path, Offer { trials, ..Offer::default() });
    Ok(())
}

fn name(row: &Value) -> &str {
    row["name"].as_str().unwrap_or_default()
}

/// Its one tag `Model: NAME`.
fn model(row: &Value) -> Option<&str> {
    let mut models =
        items(&row["tags"]).iter().filter_map(|tag| tag.as_str()?.strip_prefix("Model: "));
    models.next().filter(|_| models.next().is_none())
}

/// From a name such as `GPT-5 (medium reasoning)`.
fn effort(row: &Value) -> Option<&str> {
    Some(name(row).split_once(" reasoning)")?.0.rsplit_once('(')?.1)
}

/// `details` is whether it was resolved, or an object that says so.
fn trial(
    into: &mut Collection<'_>,
    path: &Path,
    task: &str,
    contestant: &Contestant,
    details: &Value,
) -> Option<ReportedTrial> {
    let name = label(task).map_err(|why| into.skip(path, "an instance's name", why)).ok()?;
    Some(ReportedTrial {
        reward: details.as_bool().or(details["resolved"].as_bool()).map(pass_or_fail),
        steps: details["api_calls"].as_u64(),
        cost_usd: details["cost"].as_f64().and_then(numbers::dollars),
        ..bare_trial(name, contestant.clone())
    })
}

/// These files name no model, but their tools name a file or a folder after it.
fn contestant_named(
    into: &mut Collection<'_>,
    path: &Path,
    name: Option<&Path>,
) -> Result<Contestant, CollectError> {
    let name = name.and_then(Path::file_name).map(|name| name.to_string_lossy());
    let name = name.filter(|_| into.options.model.is_none());
    if name.is_some() {
        into.warn(path, "it names no model, so its path gives the name; --model gives another");
    }
    into.options.contestant([None, name.as_deref(), None]).map_err(CollectError::Name)
}

/// The harness's `MODEL.RUN_ID.json`.
pub(super) fn read_summary(
    into: &mut Collection<'_>,
    path: &Path,
    json: &Value,
) -> Result<(), CollectError> {
    let contestant = contestant_named(into, path, Some(&into.shown(path).with_extension("")))?;
    let mut results: BTreeMap<&str, Option<bool>> = BTreeMap::new();
    // An edited report can list an instance twice. Its graded result then stands.
    for (list, resolved) in [
        ("error_ids", None),
        ("empty_patch_ids", Some(false)),
        ("unresolved_ids", Some(false)),
        ("resolved_ids", Some(true)),
    ] {
        for task in items(&json[list]).iter().filter_map(Value::as_str) {
            if results.insert(task, resolved).is_some_and(|earlier| earlier != resolved) {
                into.warn(
                    path,
                    format!("an instance of `{list}` is in another list too, which is not used"),
                );
            }
        }
    }
    let trial = |(task, resolved): (&str, Option<bool>)| {
        trial(into, path, task, &contestant, &resolved.into())
    };
    let trials: Vec<_> = results.into_iter().filter_map(trial).collect();
    let rewards: Vec<Option<Fraction>> = trials.iter().map(|it| it.reward.clone()).collect();
    let counts = json["resolved_instances"].as_f64().zip(json["submitted_instances"].as_f64());
    let stated = counts.filter(|(_, all)| *all > 0.0).map(|(resolved, all)| resolved / all);
    into.check_score(path, &contestant.to_string(), stated, &rewards);
    if let missing @ 1.. = items(&json["incomplete_ids"]).len() {
        into.warn(path, format!("{missing} instances were not run, so they are no trials"));
    }
    into.offer(path, Offer { source: Some(into.source_of(path)), trials, is_in_order: false });
    Ok(())
}

/// The harness's `MODEL/INSTANCE/report.json`, and SWE-bench Pro's `MODEL/eval_results.json`.
pub(super) fn read_instances(
    into: &mut Collection<'_>,
    path: &Path,
    json: &Value,
) -> Result<(), CollectError> {
    let shown = std::path::absolute(into.shown(path))?;
    let named = match shown.file_name().and_then(|name| name.to_str()) {
        Some("eval_results.json") => shown.parent().map(Path::to_owned),
        Some("report.json") => shown.ancestors().nth(2).map(Path::to_owned),
        _ => Some(shown.with_extension("")),
    };
    let contestant = contestant_named(into, path, named.as_deref())?;
    let results = json.as_object().into_iter().flatten();
    let mut trials: Vec<_> =
        results.filter_map(|(task, it)| trial(into, path, task, &contestant, it)).collect();
    // One result equals another run's by chance, so it is known by the folder of its run.
    if shown.ends_with("report.json") {
        let run = shown.ancestors().nth(3).and_then(Path::file_name);
        trials.retain_mut(|it| {
            it.id = derived_id((run, contestant.to_string(), &*it.task));
            into.admit(path, it)
        });
    }
    into.offer(path, Offer { source: Some(into.source_of(path)), trials, is_in_order: false });
    Ok(())
}
