//! Agents' own logs. Each becomes ATIF, and all else is then read from that.

mod atif;
mod claude;
mod codex;
mod conversation;
#[cfg(test)]
mod tests;

use benchproof_formats::atif::{self as read_atif, Trajectory};
use benchproof_formats::calls::Call as ModelCall;
use benchproof_formats::lenient::parse_json;
use benchproof_formats::names::{same_effort, same_model};
use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::Label;
use benchproof_rules::records::{Ending, Request, TRAJECTORY_FILE};
use benchproof_sandbox::Session;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::conversation::{Call, Conversation, Step, string, text_of};
use crate::{Evidence, Result};

/// In a submission's evidence: what the agent wrote to /logs/agent.
pub(crate) const AGENT_LOGS: &str = "agent";
const LIMIT: FilesLimit = FilesLimit { bytes: 256 << 20, entries: 20_000 };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LogFormat {
    Codex,
    ClaudeCode,
    /// The agent writes /logs/agent/trajectory.json itself.
    #[default]
    Atif,
    /// Its standard output is kept, and all else comes from the proxy.
    None,
}

impl LogFormat {
    /// Whether we convert it, from the agent's `state`.
    pub(crate) fn is_native(self) -> bool {
        matches!(self, Self::Codex | Self::ClaudeCode)
    }

    /// How the run ended, by the events on the agent's standard output.
    pub(crate) fn ending(self, stdout: &[u8], transcript: Option<&Transcript>) -> Option<Ending> {
        match self {
            Self::Codex => {
                codex::ending(&Log::parse(stdout).events, transcript.and_then(|it| it.failure))
            }
            Self::ClaudeCode => claude::ending(&Log::parse(stdout).events),
            Self::Atif | Self::None => None,
        }
    }
}

/// One JSON Lines file.
struct Log {
    events: Vec<Value>,
    /// A line could not be read, so a request may be missing.
    is_damaged: bool,
}

impl Log {
    fn parse(bytes: &[u8]) -> Self {
        let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let parsed: Vec<Option<Value>> = lines.map(|line| parse_json(line).ok()).collect();
        Self { is_damaged: parsed.contains(&None), events: parsed.into_iter().flatten().collect() }
    }
}

/// What an agent's log says so far.
#[derive(Default)]
pub(crate) struct Transcript {
    /// The conversation to resume: its id, or `last` if the agent's `state` is not understood.
    pub(crate) session: Option<String>,
    /// Why its last turn failed, if the log says.
    failure: Option<Ending>,
    atif: Option<Vec<u8>>,
    trajectory: Trajectory,
}

impl Transcript {
    pub(crate) fn of_atif(atif: Vec<u8>) -> Self {
        let unread = |error| Trajectory {
            warnings: vec![format!("it is stored, but not understood: {error}")],
            ..Trajectory::default()
        };
        let trajectory = Trajectory::read(&atif).unwrap_or_else(unread);
        Self { trajectory, atif: Some(atif), ..Self::default() }
    }

    /// Takes the trajectory that an agent wrote itself out of its other logs.
    pub(crate) fn among(files: &mut Files) -> Option<Self> {
        let path = format!("{AGENT_LOGS}/{TRAJECTORY_FILE}");
        let atif = files.file(&path)?.to_vec();
        *files = files.filter(|other, _| other.as_str() != path);
        Some(Self::of_atif(atif))
    }

    /// `state_folders` are where the agent keeps its conversations, in the sandbox.
    pub(crate) fn read(
        session: &Session,
        format: LogFormat,
        state_folders: &[String],
    ) -> Result<Self> {
        let (mut logs, mut has_state) = (Vec::new(), false);
        for folder in state_folders {
            let state = session.copy_out(folder, LIMIT)?;
            for (path, bytes) in state.unwrap_or_default().regular_files() {
                has_state = true;
                if format.is_native() && path.as_str().ends_with(".jsonl") {
                    logs.push(Log::parse(bytes));
                }
            }
        }
        let transcript = match format {
            LogFormat::Codex => Self::of_conversations(codex::conversations(&logs), &logs),
            LogFormat::ClaudeCode => Self::of_conversations(claude::conversations(&logs), &logs),
            LogFormat::Atif => {
                let atif =
                    session.read_file(&format!("/logs/agent/{TRAJECTORY_FILE}"), LIMIT.bytes)?;
                atif.map(|atif| Self::of_atif(atif.to_vec())).unwrap_or_default()
            }
            LogFormat::None => Self::default(),
        };
        if has_state && !format.is_native() {
            return Ok(Self { session: Some("last".into()), ..transcript });
        }
        Ok(transcript)
    }

    /// For an agent that writes no trajectory.
    pub(crate) fn of_calls(conversations: Vec<Conversation>) -> Self {
        Self::of_conversations(conversations, &[])
    }

    /// The main conversation comes first.
    fn of_conversations(mut conversations: Vec<Conversation>, logs: &[Log]) -> Self {
        conversations.retain(|conversation| !conversation.steps.is_empty());
        let Some((main, subagents)) = conversations.split_first() else { return Self::default() };
        let mut transcript = Self::of_atif(atif::write(main, subagents));
        (transcript.session, transcript.failure) = (Some(main.id.clone()), main.failure);
        if logs.iter().any(|log| log.is_damaged) || conversations.iter().any(|it| it.is_doubtful) {
            transcript.trajectory.calls_complete = false;
        }
        transcript
    }

    pub(crate) fn has_trajectory(&self) -> bool {
        self.atif.is_some()
    }

    pub(crate) fn steps(&self) -> u64 {
        self.trajectory.agent_steps
    }

    /// For a budget: each request, or the stated total as one if they are not all listed.
    pub(crate) fn requests(&self, model: Option<&str>) -> Vec<Request> {
        let listed = read_atif::requests(&self.trajectory.replies, model);
        let total = self.trajectory.tokens();
        match total {
            Some(tokens) if tokens != listed.iter().map(|it| it.tokens).sum() => {
                vec![Request { tokens, context: Some(0), ..Request::default() }]
            }
            _ => listed,
        }
    }

    pub(crate) fn fill(self, evidence: &mut Evidence) -> Result<()> {
        let listed = read_atif::requests(&self.trajectory.replies, evidence.model.as_deref());
        let Self { trajectory, atif: Some(atif), .. } = self else { return Ok(()) };
        let label = |text: &Option<String>| text.as_deref()?.parse().ok();
        evidence.observed.agent_version = label(&trajectory.agent_version);
        (evidence.observed.model, evidence.observed.effort) =
            (label(&trajectory.model), label(&trajectory.effort));
        observe(evidence, &trajectory.replies);
        evidence.steps = Some(trajectory.agent_steps).filter(|steps| *steps > 0);
        // A node holds no number past 2^53, and absurd counts must not cost the run its grade.
        evidence.tokens = trajectory.tokens().filter(|tokens| tokens.all() < 1 << 53);
        evidence.usage_complete = trajectory.calls_complete;
        if evidence.tokens == Some(listed.iter().map(|request| request.tokens).sum()) {
            evidence.requests = listed;
        }
        let warnings = trajectory.warnings.iter();
        evidence.warnings.extend(warnings.map(|warning| format!("{TRAJECTORY_FILE}: {warning}")));
        Ok(evidence.files.add_file(TRAJECTORY_FILE, atif)?)
    }
}

/// Notes the main conversation's model and effort: the first that was not asked for, if there is one.
pub(crate) fn observe(evidence: &mut Evidence, replies: &[ModelCall]) {
    let main = || replies.iter().filter(|it| it.main && it.outcome.is_the_models());
    let choose = |seen: Vec<&str>, asked: Option<&Label>, same: fn(&str, &str) -> bool| {
        let other = seen.iter().find(|it| asked.is_some_and(|asked| !same(asked, it)));
        other.or(seen.first())?.parse::<Label>().ok()
    };
    let model = choose(
        main().flat_map(|it| it.model.as_deref()).collect(),
        evidence.model.as_ref(),
        same_model,
    );
    let effort = choose(
        main().flat_map(|it| it.effort.as_deref()).collect(),
        evidence.effort.as_ref(),
        same_effort,
    );
    let observed = &mut evidence.observed;
    (observed.model, observed.effort) =
        (model.or(observed.model.take()), effort.or(observed.effort.take()));
}

/// What an HTTP status from a provider says of the run.
fn ending_for_status(status: u64) -> Ending {
    match status {
        401 | 403 => Ending::LoginFailed,
        402 | 429 => Ending::QuotaSpent,
        _ => Ending::ProviderFailed,
    }
}
