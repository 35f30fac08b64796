//! The agent's command, and the variables that it is given.

use std::collections::BTreeMap;

use benchproof_sandbox::Command;

use super::outside::Outside;
use super::{INSTRUCTION, Job};
use crate::agent::Role;
use crate::logs::Transcript;

const RESUME_PROMPT: &str = "You were interrupted. Your files have been restored, but no process \
    that you started is still running. Look at the state of your work, and finish the task.";

/// Lets any user commit, in a repository that another one owns.
pub(super) const GIT_ENV: [(&str, &str); 5] = [
    ("GIT_AUTHOR_NAME", "agent"),
    ("GIT_AUTHOR_EMAIL", "agent@localhost"),
    ("GIT_COMMITTER_NAME", "agent"),
    ("GIT_COMMITTER_EMAIL", "agent@localhost"),
    // Not `GIT_CONFIG_KEY_0`: agents drop names that look secret, and git then refuses to work.
    ("GIT_CONFIG_PARAMETERS", "'safe.directory=*'"),
];

/// Also names the variables that are ours, and not the task's.
///
/// `resumed` is what the restored log says, if the run resumes.
pub(super) fn command(
    job: &Job,
    outside: &Outside,
    network: BTreeMap<String, String>,
    resumed: Option<&Transcript>,
) -> (Command, Vec<String>) {
    let file = &job.agent.file;
    let session = resumed.and_then(|transcript| transcript.session.as_deref());
    let prompt = session.map_or_else(|| job.instruction(), |_| RESUME_PROMPT.to_owned());
    let instruction = format!("/{INSTRUCTION}");
    let about_the_run = [
        ("BENCHPROOF_INSTRUCTION", Some(instruction.as_str())),
        ("BENCHPROOF_TASK", Some(&*job.task.name)),
        ("BENCHPROOF_MODEL", job.model.as_deref()),
        ("BENCHPROOF_EFFORT", job.effort.as_deref()),
        ("BENCHPROOF_RESUMED", resumed.map(|_| "1")),
        ("BENCHPROOF_SESSION", session),
    ];
    let solution_env = job.task.solution_env().iter().filter(|_| job.agent.role == Role::Oracle);
    let about_the_run = about_the_run.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let mut ours = network;
    ours.extend(
        GIT_ENV.into_iter().chain(about_the_run).map(|(name, value)| (name.into(), value.into())),
    );
    ours.extend(file.env.clone().into_iter().chain(outside.given.env.clone()));
    let names = ours.keys().cloned().collect();
    (Command::bash(&file.command).stdin(prompt).envs(solution_env).envs(ours), names)
}
