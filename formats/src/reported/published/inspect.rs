//! Inspect's logs: `.eval`, which is a zip file with a member for each sample, and JSON.

use std::fs::File;
use std::path::Path;

use benchproof_objects::{Files, Id, Objects};
use benchproof_rules::Fraction;
use benchproof_rules::records::{Contestant, ReportedTrial, Tokens, Usage};
use serde_json::Value;
use zip::ZipArchive;

use super::inspect_trajectory::as_atif;
use super::{items, name_in};
use crate::lenient::{Fields, parse_json};
use crate::reported::collection::{Collection, Offer, derived_id};
use crate::reported::dates::seconds;
use crate::reported::error::{CollectError, Skipped};
use crate::reported::folder::{TRAJECTORY_PLACES, attach};
use crate::reported::paths::read_whole;
use crate::reported::{bare_trial, label, listed, numbers};
use crate::trial::without_provider;

/// A log that is still being written has only the second.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];

pub(in crate::reported) fn is_log(zip: &ZipArchive<File>) -> bool {
    HEADERS.iter().any(|name| zip.index_for_name(name).is_some())
}

pub(super) fn header(zip: &mut ZipArchive<File>) -> Result<Value, CollectError> {
    let index = HEADERS.iter().find_map(|name| zip.index_for_name(name));
    let index = index.ok_or(zip::result::ZipError::FileNotFound)?;
    Ok(parse_json(&read_whole(zip.by_index(index)?)?)?)
}

/// Without its package.
pub(super) fn task(header: &Value) -> &str {
    header["eval"]["task"].as_str().and_then(|it| it.rsplit('/').next()).unwrap_or_default()
}

pub(in crate::reported) fn read_zip(
    into: &mut Collection<'_>,
    path: &Path,
    zip: &mut ZipArchive<File>,
) -> Result<(), CollectError> {
    let header = header(zip)?;
    let mut log = Log::new(into, path, &header)?;
    for index in 0..zip.len() {
        let member = zip.by_index(index)?;
        let name = member.name()?.into_owned();
        if name.starts_with("samples/") && name.ends_with(".json") {
            match parse_json(&read_whole(member)?) {
                Ok(sample) => log.add(into, &sample)?,
                Err(error) => into.skip(path, name, error.to_string()),
            }
        }
    }
    log.finish(into)
}

pub(super) fn read_json(
    into: &mut Collection<'_>,
    path: &Path,
    json: &Value,
) -> Result<(), CollectError> {
    let mut log = Log::new(into, path, json)?;
    items(&json["samples"]).iter().try_for_each(|sample| log.add(into, sample))?;
    log.finish(into)
}

struct Log<'a> {
    path: &'a Path,
    header: &'a Value,
    contestant: Contestant,
    /// Samples are often numbered, so their ids alone would be the same in every log.
    task_prefix: String,
    scorer: Option<String>,
    trials: Vec<ReportedTrial>,
    rewards: Vec<Option<Fraction>>,
}

impl<'a> Log<'a> {
    fn new(
        into: &mut Collection<'_>,
        path: &'a Path,
        header: &'a Value,
    ) -> Result<Self, CollectError> {
        let eval = &header["eval"];
        let agent = eval["solver"].as_str().or(into.options.agent.as_deref()).unwrap_or("inspect");
        let settings = [&header["plan"]["config"], &eval["model_generate_config"]];
        let effort = settings.into_iter().find_map(|it| it["reasoning_effort"].as_str());
        let model = eval["model"].as_str().map(without_provider);
        let contestant = into.options.contestant([Some(agent), model, effort]);
        let mut task_prefix = task(header).to_owned();
        if let Some(arguments) = eval["task_args_passed"].as_object().filter(|it| !it.is_empty()) {
            let digest = Id::of(Value::from(arguments.clone()).to_string().as_bytes());
            task_prefix = format!("{task_prefix}@{:.6}", digest.short());
            into.warn(
                path,
                format!("its task was given arguments, so it is named {task_prefix:?}"),
            );
        }
        let scorer = header["results"]["scores"][0]["scorer"].as_str();
        Ok(Self {
            scorer: scorer.or(eval["scorers"][0]["name"].as_str()).map(str::to_owned),
            contestant: contestant.map_err(CollectError::Name)?,
            trials: Vec::new(),
            rewards: Vec::new(),
            path,
            header,
            task_prefix,
        })
    }

    fn add(&mut self, into: &mut Collection<'_>, sample: &Value) -> Result<(), CollectError> {
        let mut fields = Fields::default();
        let mut trial = match self.trial(&mut fields, sample) {
            Ok(trial) => trial,
            Err(why) => {
                into.skip(self.path, "a sample", why);
                return Ok(());
            }
        };
        self.rewards.push(trial.reward.clone());
        if !into.admit(self.path, &mut trial) {
            return Ok(());
        }
        let (mut files, mut objects) = (Files::new(), Objects::new());
        files
            .add_file(TRAJECTORY_PLACES[0], format!("{:#}\n", as_atif(&self.contestant, sample)))?;
        if into.options.agent_logs {
            files.add_file("sample.json", format!("{sample}\n"))?;
        }
        match attach(into, &mut trial, &files, &mut objects, &mut fields.warnings) {
            Ok(()) => self.trials.push(trial),
            Err(source) => {
                into.collected
                    .skipped
                    .push(Skipped::Evidence { folder: into.shown(self.path), source });
            }
        }
        fields.warnings.into_iter().for_each(|warning| into.warn(self.path, warning));
        into.evidence.add(objects)
    }

    fn trial(&mut self, fields: &mut Fields, sample: &Value) -> Result<ReportedTrial, String> {
        let (eval, name) = (&self.header["eval"], name_in(&sample["id"]).ok_or("it has no `id`")?);
        let task = label(&format!("{}/{name}", self.task_prefix))?;
        let place =
            (eval["run_id"].as_str(), eval["task_id"].as_str(), &name, sample["epoch"].as_u64());
        let used = &sample["model_usage"][eval["model"].as_str().unwrap_or_default()];
        let models = sample["model_usage"].as_object().into_iter().flat_map(|it| it.values());
        let costs: Option<Vec<f64>> = models.map(|it| it["total_cost"].as_f64()).collect();
        let replies = items(&sample["messages"]).iter().filter(|it| it["role"] == "assistant");
        let ended = fields.time(sample, "/completed_at");
        Ok(ReportedTrial {
            id: sample["uuid"].as_str().and_then(|id| label(id).ok()).or_else(|| derived_id(place)),
            reward: self.reward(fields, sample),
            finished_at: ended
                .or_else(|| fields.time(self.header, "/stats/completed_at"))
                .and_then(seconds),
            duration_ms: fields
                .number(sample, "/total_time")
                .map(|it| (it * 1000.0).round() as u64),
            steps: Some(replies.count() as u64).filter(|steps| *steps > 0),
            usage: tokens(used).map(|total| Usage { total, complete: true, requests: None }),
            cost_usd: costs.and_then(|costs| numbers::dollars(costs.iter().sum())),
            ..bare_trial(task, self.contestant.clone())
        })
    }

    /// As Inspect's `value_to_float` has it, except that what it cannot read is no 0.
    fn reward(&mut self, fields: &mut Fields, sample: &Value) -> Option<Fraction> {
        let scores = sample["scores"].as_object().filter(|_| sample["error"].is_null())?;
        let scorer = self.scorer.get_or_insert(scores.keys().next()?.clone());
        if scores.len() > 1 {
            let others = listed(scores.keys().filter(|name| *name != scorer));
            fields.warn(format!("the reward is that of the scorer {scorer:?}, not of {others}"));
        }
        let reward = match &scores.get(scorer)?["value"] {
            Value::String(letter) if letter == "C" => Some(Fraction::one()),
            Value::String(letter) if letter == "P" => Fraction::new(1, 2),
            Value::String(letter) if letter == "I" || letter == "N" => Some(Fraction::zero()),
            Value::String(text) => numbers::reward(text).flatten(),
            Value::Bool(passed) => Some(super::pass_or_fail(*passed)),
            other => other.as_f64().and_then(numbers::exact_reward),
        };
        if reward.is_none() {
            fields.warn("a score that is not one value from 0 to 1 counts as an error".into());
        }
        reward
    }

    fn finish(self, into: &mut Collection<'_>) -> Result<(), CollectError> {
        let (path, results) = (self.path, &self.header["results"]);
        if self.rewards.is_empty() {
            return Err(CollectError::OnlyScores("the log holds no samples"));
        }
        if self.header["status"] != "success" {
            into.warn(path, "its evaluation did not finish");
        }
        let held = self.rewards.len() as u64;
        if let Some(all) = results["total_samples"].as_u64().filter(|all| *all > held) {
            into.warn(path, format!("the log holds {held} of its {all} samples"));
        }
        let metrics = &results["scores"][0]["metrics"];
        let stated = ["accuracy", "mean"].into_iter().find_map(|it| metrics[it]["value"].as_f64());
        into.check_score(path, &self.contestant.to_string(), stated, &self.rewards);
        into.warn_of_window(path, self.header["eval"]["config"]["epochs"].as_u64().unwrap_or(1));
        into.offer(path, Offer { trials: self.trials, ..Offer::default() });
        Ok(())
    }
}

/// Every Eval Ever counts as Inspect does. Only the total tells whether `input_tokens` includes
/// the cached ones, as it did for some providers in older logs.
pub(super) fn tokens(usage: &Value) -> Option<Tokens> {
    let count = |key: &str| usage[key].as_u64().filter(|count| *count < 1 << 50);
    let (input, output) = (count("input_tokens")?, count("output_tokens")?);
    let cache_read = count("input_tokens_cache_read").unwrap_or(0);
    let cache_write = count("input_tokens_cache_write").unwrap_or(0);
    let inclusive = Tokens::from_inclusive(input, cache_read, cache_write, output);
    let inclusive = inclusive.filter(|_| count("total_tokens") == Some(input + output));
    inclusive.or(Some(Tokens { input, cache_read, cache_write, output }))
}
