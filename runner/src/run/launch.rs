//! The agent's command, and the variables that it is given.

use benchproof_sandbox::{Command, Forward};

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

/// Loopback bypasses the proxy, since the agent's own tests start servers there, unless the agent
/// file names it to mean the host's.
fn proxy_variables(outside: &Outside, forward: &Forward) -> Vec<(String, String)> {
    let address = format!("http://127.0.0.1:{}", forward.port());
    let mut local = vec!["localhost", "127.0.0.1", "::1"];
    local.retain(|name| outside.hosts.iter().all(|allowed| allowed.host != *name));
    let variables =
        [("https_proxy", &address), ("http_proxy", &address), ("no_proxy", &local.join(","))];
    let both_cases = |(name, value): (&str, &String)| {
        [(name.to_uppercase(), value.clone()), (name.to_owned(), value.clone())]
    };
    variables.into_iter().flat_map(both_cases).collect()
}

/// `resumed` is what the restored log says, if the run resumes.
pub(super) fn command(
    job: &Job,
    outside: &Outside,
    forward: Option<&Forward>,
    resumed: Option<&Transcript>,
) -> Command {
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
    Command::bash(&file.command)
        .stdin(prompt)
        .envs(GIT_ENV)
        .envs(forward.into_iter().flat_map(|forward| proxy_variables(outside, forward)))
        .envs(about_the_run.into_iter().filter_map(|(name, value)| Some((name, value?))))
        .envs(solution_env.chain(&file.env).chain(&outside.given.env))
}
