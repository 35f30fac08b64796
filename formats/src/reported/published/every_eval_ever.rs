//! Every Eval Ever: a file of scores, `UUID.json`, with its samples in `UUID_samples.jsonl`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use benchproof_rules::records::{ReportedTrial, Usage};
use serde_json::Value;

use super::{inspect, items, name_in, read_json};
use crate::lenient::parse_json;
use crate::reported::collection::{Collection, Offer, derived_id};
use crate::reported::error::CollectError;
use crate::reported::options::Options;
use crate::reported::paths::read_whole;
use crate::reported::{bare_trial, dates, label, listed, numbers};
use crate::text::decode;

const SAMPLES_END: &str = "_samples.jsonl";

pub(super) fn is_sample(line: &Value) -> bool {
    line["evaluation"].is_object() && !line["sample_id"].is_null()
}

fn board(of: &Value) -> &str {
    of["evaluation_name"].as_str().unwrap_or_default()
}

pub(super) fn boards(scores: &Value) -> Vec<String> {
    items(&scores["evaluation_results"]).iter().map(|it| board(it).to_owned()).collect()
}

pub(super) fn read(
    into: &mut Collection<'_>,
    path: &Path,
    scores: &Value,
) -> Result<(), CollectError> {
    let stated = scores["detailed_evaluation_results"]["file_path"].as_str();
    let beside = stated.and_then(|it| Path::new(it).file_name()).map(|it| path.with_file_name(it));
    let samples = beside.filter(|file| file.is_file());
    let samples = samples.ok_or(CollectError::OnlyScores("no file of its samples is beside it"))?;
    read_both(into, &samples, &decode(&read_whole(File::open(&samples)?)?)?, scores)
}

pub(super) fn read_samples(
    into: &mut Collection<'_>,
    path: &Path,
    text: &str,
) -> Result<(), CollectError> {
    let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(SAMPLES_END));
    let beside = stem.map(|it| path.with_file_name(format!("{it}.json"))).filter(|it| it.is_file());
    let scores = beside.map(|file| read_json(&file)).transpose()?;
    read_both(into, path, text, &scores.unwrap_or_default())
}

fn read_both(
    into: &mut Collection<'_>,
    path: &Path,
    text: &str,
    scores: &Value,
) -> Result<(), CollectError> {
    let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let samples = || lines().map(|(at, line)| (at, parse_json(line.as_bytes())));
    let names = samples().filter_map(|(_, sample)| Some(board(&sample.ok()?).to_owned()));
    let names: BTreeSet<String> = names.collect();
    let name = (names.iter().find(|name| into.options.picks(name)))
        .or(names.first().filter(|_| names.len() == 1))
        .ok_or_else(|| CollectError::SeveralBoards(listed(&names)))?;

    // A sample has a line for each metric, and only one of them can be its reward.
    let mut metric: Option<Value> = None;
    let (mut trials, mut rewards, mut repeats) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (line, sample) in samples() {
        let sample = match sample {
            Ok(sample) if board(&sample) != name => continue,
            Ok(sample) => sample,
            Err(error) => {
                into.skip(path, format!("line {line}"), error.to_string());
                continue;
            }
        };
        let (own, first) = (&sample["evaluation_result_id"], &mut metric);
        let first = first.get_or_insert_with(|| own.clone());
        if own != first {
            into.warn(
                path,
                format!("the reward is the result {first}; its other results are left out"),
            );
            continue;
        }
        let repeat = repeats.entry(sample["sample_id"].to_string()).or_insert(0);
        *repeat += 1;
        match trial(into.options, scores, &sample, *repeat) {
            Ok(trial) => {
                rewards.push(trial.reward.clone());
                trials.push(trial);
            }
            Err(why) => into.skip(path, format!("line {line}"), why),
        }
    }
    let is_stated = |result: &&Value| match metric.as_ref().filter(|id| !id.is_null()) {
        Some(id) => result["evaluation_result_id"] == *id,
        None => board(result) == name,
    };
    let result =
        items(&scores["evaluation_results"]).iter().find(is_stated).unwrap_or(&Value::Null);
    let config = &result["metric_config"];
    if config["lower_is_better"] == true {
        return Err(CollectError::LowerIsBetter);
    }
    let is_percent =
        config["max_score"].as_f64() == Some(100.0) || config["metric_unit"] == "percent";
    let stated = result["score_details"]["score"].as_f64();
    let stated = stated.map(|score| if is_percent { score / 100.0 } else { score });
    let row = trials.first().map(|it: &ReportedTrial| it.contestant.to_string());
    into.check_score(path, &row.unwrap_or_default(), stated, &rewards);
    into.warn_of_window(path, repeats.into_values().max().unwrap_or(0));
    trials.retain_mut(|trial| into.admit(path, trial));
    into.offer(path, Offer { trials, ..Offer::default() });
    Ok(())
}

fn trial(
    options: &Options,
    scores: &Value,
    sample: &Value,
    repeat: u64,
) -> Result<ReportedTrial, String> {
    let task = name_in(&sample["sample_id"]).ok_or("it has no `sample_id`")?;
    let about = |key: &str| sample["metadata"][key].as_str();
    let model = scores["model_info"]["id"].as_str().or(sample["model_id"].as_str());
    let model = about("benchproof_model").or(model).filter(|model| !model.is_empty());
    let contestant = options.contestant([about("agent"), model, about("effort")])?;
    let score = sample["evaluation"]["score"].as_f64().and_then(numbers::exact_reward);
    let reward = match sample["error"].as_str() {
        None | Some("") => Some(score.ok_or("its `score` is not from 0 to 1")?),
        Some(_) => None,
    };
    let total = inspect::tokens(&sample["token_usage"]);
    let time = scores["evaluation_timestamp"].as_str();
    Ok(ReportedTrial {
        id: derived_id((sample["evaluation_id"].as_str(), board(sample), model, &task, repeat)),
        agent_version: about("agent_version").map(label).transpose()?,
        reward,
        finished_at: time.and_then(|time| dates::read(time).day_first),
        duration_ms: sample["performance"]["latency_ms"].as_f64().map(|it| it.round() as u64),
        steps: sample["evaluation"]["num_turns"].as_u64(),
        usage: total.map(|total| Usage { total, complete: true, requests: None }),
        ..bare_trial(label(&task)?, contestant)
    })
}
