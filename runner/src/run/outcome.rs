//! A run's record and logs, and what the volunteer is told of its end.

use std::collections::BTreeSet;

use benchproof_formats::scrub::Scrubber;
use benchproof_rules::Label;
use benchproof_rules::records::{Ending, RUN_FILE};
use benchproof_sandbox::{
    Output, {self as sandbox},
};
use serde::Serialize;

use super::Job;
use crate::agent::{Build, Role};
use crate::egress::{Answer, BaseUrl, EGRESS_FILE, EgressLine, log_lines};
use crate::error::{how_it_ended, last_words};
use crate::json::sorted;
use crate::{Checkpoint, Evidence, Result};

const MOST_NAMED: usize = 5;

#[derive(Serialize)]
struct RunRecord<'a> {
    runner: &'static str,
    command: &'a str,
    provider: Option<&'a Label>,
    /// The proxy did not look inside TLS, and the agent held the login.
    sealed: bool,
    ending: Ending,
    exit_code: Option<i32>,
    out_of_memory: bool,
    output_truncated: bool,
    resumes: u64,
    warnings: &'a [String],
}

/// What an agent printed that never got as far as its provider, and where it tried to go.
pub(super) fn not_started(scrubber: &Scrubber, output: &Output, egress: &[EgressLine]) -> String {
    let denied = [Answer::Denied, Answer::PathDenied].map(|answer| named(egress, answer));
    let denied: String =
        denied.iter().flatten().map(|names| format!(" Denied: {names}.")).collect();
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    last_words(&scrubber.document(&[said, denied.as_bytes()].concat()).bytes)
}

pub(super) fn add_logs(
    evidence: &mut Evidence,
    job: &Job,
    build: &Build,
    output: &Output,
    egress: &[EgressLine],
    earlier: Option<&Checkpoint>,
) -> Result<()> {
    if let Some(hosts) = named(egress, Answer::Denied) {
        evidence.warnings.push(format!("attempts to reach other hosts were denied: {hosts}"));
    }
    // Agents ask for settings and send telemetry in every run, and do well without.
    if let Some(paths) =
        named(egress, Answer::PathDenied).filter(|_| evidence.ending != Ending::Finished)
    {
        evidence
            .warnings
            .push(format!("requests that are not among the agent's `paths` were denied: {paths}"));
    }
    if evidence.ending == Ending::LoginFailed && job.agent.file.server.is_some() {
        let variable = BaseUrl::KEY_VARIABLE;
        evidence.warnings.push(format!("a server at --base-url gets only the key in {variable}"));
    }
    if output.out_of_memory {
        evidence.warnings.push("a process was killed at the task's memory limit".into());
    }
    evidence.warnings = evidence.warnings.iter().map(|it| evidence.scrubbed_text(it)).collect();
    let record = sorted(&RunRecord {
        runner: concat!("benchproof ", env!("CARGO_PKG_VERSION")),
        command: &job.agent.file.command,
        provider: job.agent.file.provider.as_ref(),
        sealed: job.agent.file.sealed,
        ending: evidence.ending,
        exit_code: if let sandbox::Ending::Exited(code) = output.ending {
            Some(code)
        } else {
            None
        },
        out_of_memory: output.out_of_memory,
        output_truncated: output.truncated,
        resumes: earlier.map_or(0, |earlier| earlier.resumes + 1),
        warnings: &evidence.warnings,
    });
    let egress = log_lines(egress);
    // What the reference solution prints could give it away.
    let is_told = job.agent.role != Role::Oracle;
    let script = build.files.file("script").filter(|script| !script.contains(&0));
    for (name, bytes) in [
        (RUN_FILE, Some(format!("{record:#}\n").as_bytes())),
        (EGRESS_FILE, Some(egress.as_bytes())),
        ("stdout.txt", is_told.then_some(&output.stdout[..])),
        ("stderr.txt", is_told.then_some(&output.stderr[..])),
        ("script", script.map(|script| &script[..])),
    ] {
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            evidence.files.add_file(name, bytes.to_vec())?;
        }
    }
    let has_failed = matches!(output.ending, sandbox::Ending::Exited(1..));
    if evidence.ending == Ending::Crashed || has_failed && evidence.ending.is_invalid() {
        let said = last_words(&evidence.scrubber.document(&output.stderr).bytes);
        evidence
            .warnings
            .push(format!("the agent {}. {said}", how_it_ended(output.ending)).trim_end().into());
    }
    Ok(())
}

/// The first few targets that got this answer.
fn named(egress: &[EgressLine], answer: Answer) -> Option<String> {
    let targets = egress.iter().filter(|line| line.answer == answer).map(|line| &*line.target);
    some_of(targets.collect::<BTreeSet<_>>().into_iter().collect())
}

/// A list for a warning. `None` if it is empty.
pub(super) fn some_of(mut names: Vec<&str>) -> Option<String> {
    let more = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    (!names.is_empty()).then(|| format!("{}{more}", names.join(", ")))
}
