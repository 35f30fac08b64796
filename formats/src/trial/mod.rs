//! Reads the trial folders that Pier and Harbor write.

mod departures;
mod exceptions;

use std::path::{Path, PathBuf};
use std::{fs, io};

use benchproof_objects::Id;
use benchproof_rules::records::Tokens;
use jiff::Timestamp;
use serde_json::Value;

pub use self::departures::{Departures, Overrides};
pub use self::exceptions::Exception;
use crate::lenient::{Fields, parse_json};

pub const MAX_TRIAL_FILE_BYTES: u64 = 256 << 20;
const MAX_SEARCH_DEPTH: usize = 64;
const MODEL_SETTINGS: [&str; 3] =
    ["/config/agent/model_name", "/config/agent/kwargs/model_name", "/config/agent/kwargs/model"];
const RESULT: &str = "result.json";

#[derive(Debug, thiserror::Error)]
pub enum TrialError {
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is past the limit of {MAX_TRIAL_FILE_BYTES} bytes", path.display())]
    TooLarge { path: PathBuf },
    #[error("{} is refused: a link leads out of the trial's folder", path.display())]
    LeavesFolder { path: PathBuf },
    #[error("{} is not JSON", path.display())]
    Json { path: PathBuf, source: serde_json::Error },
    #[error("{} describes a whole job; name one of the trial folders beside it", path.display())]
    Job { path: PathBuf },
    #[error("{} is not a trial's result: it has no `{field}`", path.display())]
    Lacks { path: PathBuf, field: &'static str },
}

/// What one trial's result.json states. None of it has been checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub folder: PathBuf,
    /// result.json as it is on disk, not yet scrubbed.
    pub result_json: Vec<u8>,
    /// The trial's own UUID.
    pub id: Option<String>,
    /// `task_name`, with its organisation if it has one. A folder's name may be cut short.
    pub task: String,
    /// Where its task's folder was, if that was a local one.
    pub task_path: Option<PathBuf>,
    pub agent: String,
    pub agent_version: Option<String>,
    /// Without its provider.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Any finite number. A trial that timed out may have one, and one that crashed has none.
    pub reward: Option<f64>,
    pub exception: Option<Exception>,
    /// These results do not tell cache writes from other input.
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    /// How long the agent itself ran.
    pub agent_millis: Option<u64>,
    /// A digest of `config.agent`, which is the same for all trials of one agent in a job.
    pub agent_settings: Id,
    pub overrides: Overrides,
    pub departures: Departures,
    pub warnings: Vec<String>,
}

impl Trial {
    /// The trial folders at or under `path`, sorted. It may be a trial, a job, or a folder of jobs.
    /// A trial that never wrote its result.json is listed too, so that reading it says so.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>, TrialError> {
        let mut trials = Vec::new();
        let mut waiting = vec![(path.to_owned(), 0)];
        while let Some((folder, depth)) = waiting.pop() {
            if is_trial(&folder) {
                trials.push(folder);
            } else if depth < MAX_SEARCH_DEPTH {
                for entry in fs::read_dir(&folder).map_err(io_error(&folder))? {
                    let entry = entry.map_err(io_error(&folder))?;
                    if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                        waiting.push((entry.path(), depth + 1));
                    }
                }
            }
        }
        trials.sort();
        Ok(trials)
    }

    pub fn read(folder: &Path) -> Result<Self, TrialError> {
        let path = folder.join(RESULT);
        let result_json = read_inside(folder, RESULT)?;
        let result = parse_json(&result_json)
            .map_err(|source| TrialError::Json { path: path.clone(), source })?;
        if is_job(&result) {
            return Err(TrialError::Job { path });
        }
        let lacks = |field| TrialError::Lacks { path: path.clone(), field };
        let mut fields = Fields::default();
        let mut first =
            |pointers: &[&str]| pointers.iter().find_map(|pointer| fields.text(&result, pointer));
        let model = first(&["/agent_info/model_info/name"])
            .or_else(|| first(&MODEL_SETTINGS).map(|it| without_provider(&it).to_owned()));
        let agent = first(&["/agent_info/name", "/config/agent/name", "/config/agent/import_path"]);
        Ok(Self {
            id: first(&["/id"]),
            task: first(&["/task_name"]).ok_or_else(|| lacks("task_name"))?,
            task_path: first(&["/task_id/path"])
                .filter(|_| result["task_id"]["git_url"].is_null())
                .map(PathBuf::from),
            agent: agent.ok_or_else(|| lacks("agent_info.name"))?,
            agent_version: first(&["/agent_info/version"]).filter(|version| version != "unknown"),
            effort: first(&["/config/agent/kwargs/reasoning_effort"]),
            exception: Exception::read(&mut fields, &result),
            reward: reward(&mut fields, &result),
            tokens: tokens(&mut fields, &result),
            cost_usd: fields.number(&result, "/agent_result/cost_usd"),
            agent_settings: Id::of(result["config"]["agent"].to_string().as_bytes()),
            started: fields.time(&result, "/started_at"),
            finished: fields.time(&result, "/finished_at"),
            agent_millis: agent_millis(&mut fields, &result),
            overrides: Overrides::read(&mut fields, &result),
            departures: Departures::read(&result["config"]),
            warnings: fields.warnings,
            folder: folder.to_owned(),
            model,
            result_json,
        })
    }

    /// agent/trajectory.json, if there is one.
    pub fn trajectory(&self) -> Result<Option<Vec<u8>>, TrialError> {
        self.file("agent/trajectory.json")
    }

    /// Harbor's digest of the task as it was run, if the trial has a lock.json that states it.
    pub fn task_digest(&self) -> Option<String> {
        let lock = parse_json(&self.file("lock.json").ok()??).ok()?;
        Some(lock["task"]["digest"].as_str()?.trim_start_matches("sha256:").to_owned())
    }

    /// A folder within the trial's, if there is one at `relative`.
    pub fn subfolder(&self, relative: &str) -> Result<Option<PathBuf>, TrialError> {
        self.folder.join(relative).is_dir().then(|| inside(&self.folder, relative)).transpose()
    }

    /// Any file of the trial, if it exists.
    pub fn file(&self, relative: &str) -> Result<Option<Vec<u8>>, TrialError> {
        match read_inside(&self.folder, relative) {
            Err(TrialError::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => {
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}

fn is_job(result: &Value) -> bool {
    result.get("task_name").is_none() && result.get("n_total_trials").is_some()
}

fn is_trial(folder: &Path) -> bool {
    if folder.join("agent").is_dir() && folder.join("config.json").is_file() {
        return true;
    }
    let result = read_inside(folder, RESULT).ok().map(|bytes| parse_json(&bytes));
    match result {
        Some(Ok(result)) => !is_job(&result),
        // A damaged result is a trial's unless the folder has a job's log.
        Some(Err(_)) => !folder.join("job.log").exists(),
        None => false,
    }
}

fn io_error(path: &Path) -> impl FnOnce(io::Error) -> TrialError {
    move |source| TrialError::Io { path: path.to_owned(), source }
}

/// The agent could write into these folders, so a link in them must not lead to the user's files.
pub(crate) fn inside(folder: &Path, relative: &str) -> Result<PathBuf, TrialError> {
    let path = folder.join(relative);
    let real = path.canonicalize().map_err(io_error(&path))?;
    if !real.starts_with(folder.canonicalize().map_err(io_error(folder))?) {
        return Err(TrialError::LeavesFolder { path });
    }
    Ok(real)
}

fn read_inside(folder: &Path, relative: &str) -> Result<Vec<u8>, TrialError> {
    let (path, real) = (folder.join(relative), inside(folder, relative)?);
    let metadata = real.metadata().map_err(io_error(&path))?;
    if !metadata.is_file() {
        return Err(io_error(&path)(io::Error::other("it is not a regular file")));
    }
    if metadata.len() > MAX_TRIAL_FILE_BYTES {
        return Err(TrialError::TooLarge { path });
    }
    fs::read(&real).map_err(io_error(&path))
}

pub(crate) fn without_provider(model: &str) -> &str {
    model.split_once('/').map_or(model, |(_, model)| model)
}

/// The reward named `reward`, or the only one there is.
fn reward(fields: &mut Fields, result: &Value) -> Option<f64> {
    let rewards = result.pointer("/verifier_result/rewards")?.as_object()?;
    let name = match rewards.keys().next() {
        Some(only) if rewards.len() == 1 => only.replace('~', "~0").replace('/', "~1"),
        Some(_) if !rewards.contains_key("reward") => {
            fields.warn("there are several rewards, and none is named `reward`".into());
            return None;
        }
        _ => "reward".to_owned(),
    };
    fields.number(result, &format!("/verifier_result/rewards/{name}"))
}

fn tokens(fields: &mut Fields, result: &Value) -> Option<Tokens> {
    let [prompt, cached, output] = ["input", "cache", "output"]
        .map(|name| fields.count(result, &format!("/agent_result/n_{name}_tokens")));
    let tokens = Tokens::from_inclusive(prompt?, cached.unwrap_or(0), 0, output?);
    if tokens.is_none() {
        fields.warn("`n_cache_tokens` exceeds `n_input_tokens`, so usage is left out".into());
    }
    tokens
}

fn agent_millis(fields: &mut Fields, result: &Value) -> Option<u64> {
    let started = fields.time(result, "/agent_execution/started_at")?;
    let finished = fields.time(result, "/agent_execution/finished_at")?;
    finished.duration_since(started).as_millis().try_into().ok()
}
