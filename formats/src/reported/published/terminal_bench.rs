//! A run of Terminal-Bench 1: its `results.json`, with the files beside it.

use std::collections::BTreeMap;
use std::path::Path;

use benchproof_objects::{Files, FilesLimit, Objects};
use benchproof_rules::records::{Contestant, ReportedTrial, Tokens, Usage};
use benchproof_store::FilesIo;
use serde_json::Value;

use super::{items, pass_or_fail, read_json};
use crate::lenient::Fields;
use crate::reported::collection::{Collection, Offer, derived_id};
use crate::reported::dates::seconds;
use crate::reported::error::{CollectError, Skipped};
use crate::reported::folder::{FolderError, attach};
use crate::reported::{bare_trial, label};
use crate::trial::{inside, without_provider};

/// The model's own failures, after which the harness runs no tests.
const MODELS_FAILURES: [&str; 3] =
    ["context_length_exceeded", "output_length_exceeded", "fatal_llm_parse_error"];
/// The failure modes that leave a result standing.
const GRADED: [&str; 3] = ["unset", "none", "agent_timeout"];
/// Settings of `tb.lock`, each with its value where the task's own limit holds.
const LIMITS: [(&str, Option<f64>); 3] = [
    ("global_timeout_multiplier", Some(1.0)),
    ("global_agent_timeout_sec", None),
    ("global_test_timeout_sec", None),
];

pub(super) fn read(
    into: &mut Collection<'_>,
    path: &Path,
    json: &Value,
) -> Result<(), CollectError> {
    let run = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let beside = |name: &str| match run.join(name) {
        file if file.is_file() => read_json(&file)
            .map_err(|source| CollectError::Within { path: name.into(), source: source.into() }),
        _ => Ok(Value::Null),
    };
    let (metadata, lock) = (beside("run_metadata.json")?, beside("tb.lock")?);
    let contestant = contestant(into, path, &metadata, &lock)?;
    let departs = |(key, usual): &(&str, Option<f64>)| {
        lock["run_config"][key].as_f64().is_some_and(|set| Some(set) != *usual)
    };
    let departure = LIMITS.into_iter().find(departs);
    if let Some((key, _)) = departure {
        into.warn(path, format!("it is not comparable, since its tb.lock sets {key}"));
    }
    let (mut trials, mut rewards, mut attempts) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (at, result) in (1..).zip(items(&json["results"])) {
        let mut fields = Fields::default();
        let mut trial = match trial(&mut fields, result, &contestant) {
            Ok(trial) => ReportedTrial { comparable: departure.is_none(), ..trial },
            Err(why) => {
                into.skip(path, format!("result {at}"), why);
                continue;
            }
        };
        rewards.push(trial.reward.clone());
        *attempts.entry(trial.task.clone()).or_insert(0) += 1;
        if into.admit(path, &mut trial) {
            let mut objects = Objects::new();
            let attached = files(&run, result).and_then(|files| match files {
                Some(files) => attach(into, &mut trial, &files, &mut objects, &mut fields.warnings),
                None => Ok(()),
            });
            match attached {
                Ok(()) => trials.push(trial),
                Err(source) => {
                    into.collected
                        .skipped
                        .push(Skipped::Evidence { folder: into.shown(path), source });
                }
            }
            into.evidence.add(objects)?;
            fields.warnings.into_iter().for_each(|warning| into.warn(path, warning));
        }
    }
    into.check_score(path, &contestant.to_string(), json["accuracy"].as_f64(), &rewards);
    into.warn_of_window(path, attempts.into_values().max().unwrap_or(0));
    into.offer(path, Offer { trials, ..Offer::default() });
    Ok(())
}

/// From the run's files, or the flags, or else the leaderboard's folder `DATE_AGENT_MODEL`.
fn contestant(
    into: &mut Collection<'_>,
    path: &Path,
    metadata: &Value,
    lock: &Value,
) -> Result<Contestant, CollectError> {
    let shown = std::path::absolute(into.shown(path))?;
    let submission = shown.ancestors().skip(1).find_map(|folder| {
        let (date, names) = folder.file_name()?.to_str()?.split_once('_')?;
        names.split_once('_').filter(|_| date.len() == 8 && date.parse::<u32>().is_ok())
    });
    let (options, kwargs) = (into.options, &metadata["agent_kwargs"]);
    let agent = (metadata["agent_name"].as_str().or(lock["agent"]["name"].as_str()))
        .or(options.agent.as_deref())
        .or(submission.map(|(agent, _)| agent));
    let stated = [&metadata["model_name"], &lock["agent"]["model_name"], &kwargs["model_name"]];
    let stated = stated.into_iter().find_map(Value::as_str).map(without_provider);
    let model = match (stated.or(options.model.as_deref()), submission) {
        (Some(model), _) => Some(model),
        (None, Some((_, model))) => {
            into.warn(path, "it names no model, so its submission's folder gives the name");
            Some(model)
        }
        (None, None) => {
            into.warn(path, "it names no model; if it used one, import it with --model");
            None
        }
    };
    options
        .contestant([agent, model, kwargs["reasoning_effort"].as_str()])
        .map_err(CollectError::Name)
}

fn trial(
    fields: &mut Fields,
    result: &Value,
    contestant: &Contestant,
) -> Result<ReportedTrial, String> {
    let task = label(result["task_id"].as_str().ok_or("it has no `task_id`")?)?;
    let reward = match result["failure_mode"].as_str().unwrap_or("unset") {
        mode if GRADED.contains(&mode) => result["is_resolved"].as_bool(),
        mode if MODELS_FAILURES.contains(&mode) => Some(result["is_resolved"] == true),
        mode => {
            let mode: String = mode.chars().take(40).collect();
            fields.warn(format!(
                "{mode:?} is not known to be the agent's doing, so it counts as an error"
            ));
            None
        }
    };
    let [input, output] =
        ["input", "output"].map(|it| fields.count(result, &format!("/total_{it}_tokens")));
    let total =
        input.zip(output).map(|(input, output)| Tokens { input, output, ..Tokens::default() });
    let agent = ["/agent_started_at", "/agent_ended_at"].map(|key| fields.time(result, key));
    let own_id = result["id"].as_str().and_then(|id| label(id).ok());
    Ok(ReportedTrial {
        id: own_id.or_else(|| derived_id((contestant.to_string(), result.to_string()))),
        reward: reward.map(pass_or_fail),
        finished_at: fields.time(result, "/trial_ended_at").and_then(seconds),
        duration_ms: (agent[0].zip(agent[1]))
            .and_then(|(start, end)| end.duration_since(start).as_millis().try_into().ok()),
        usage: total.map(|total| Usage { total, complete: true, requests: None }),
        ..bare_trial(task, contestant.clone())
    })
}

/// The folder `TASK/TRIAL`, if it was published.
fn files(run: &Path, result: &Value) -> Result<Option<Files>, FolderError> {
    let names = result["task_id"].as_str().zip(result["trial_name"].as_str());
    let is_plain = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/');
    let names = names.filter(|(task, trial)| is_plain(task) && is_plain(trial));
    let relative = names.map(|(task, trial)| format!("{task}/{trial}"));
    let Some(relative) = relative.filter(|it| run.join(it).is_dir()) else { return Ok(None) };
    Ok(Some(Files::read_folder(&inside(run, &relative)?, FilesLimit::default())?))
}
