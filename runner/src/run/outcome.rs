//! How a run ended, and its run record.

use benchproof_rules::Label;
use benchproof_rules::records::{Ending, RUN_FILE};
use benchproof_sandbox::{
    Output, {self as sandbox},
};
use serde::Serialize;

use super::Job;
use crate::agent::{Build, Role};
use crate::egress::{Answer, EgressLine};
use crate::error::{how_it_ended, last_words};
use crate::json::sorted;
use crate::logs::Transcript;
use crate::{Checkpoint, Evidence, Result};

#[derive(Serialize)]
struct RunRecord<'a> {
    runner: &'static str,
    command: &'a str,
    provider: Option<&'a Label>,
    ending: Ending,
    exit_code: Option<i32>,
    out_of_memory: bool,
    output_truncated: bool,
    resumes: u64,
    warnings: &'a [String],
}

/// From the agent's own events and the proxy's log. The exit code decides only for an agent that
/// has no events. An error holds what an agent printed that never got as far as its model.
pub(super) fn ending<'a>(
    job: &Job,
    output: &'a Output,
    stopped: Option<Ending>,
    transcript: Option<&Transcript>,
    egress: &[EgressLine],
    logged_before: usize,
) -> Result<Ending, &'a [u8]> {
    let file = &job.agent.file;
    let any = |answer| egress.iter().skip(logged_before).any(|it| it.answer == answer);
    let never_connected = !file.hosts.is_empty() && !any(Answer::Allowed);
    let last_try = egress.iter().rfind(|line| line.answer != Answer::Denied);
    let is_cut_off = last_try.map_or(never_connected, |it| it.answer == Answer::Unreachable);
    Ok(match stopped {
        Some(ending) if ending.is_invalid() => ending,
        _ if never_connected && any(Answer::Unreachable) => Ending::ProviderFailed,
        // It spent its time waiting for a provider that it could not reach.
        Some(_) if is_cut_off => Ending::ProviderFailed,
        Some(ending) => ending,
        None => match file.log.ending(&output.stdout, transcript) {
            Some(ending) => ending,
            None if never_connected && !output.success() => return Err(&output.stderr),
            None if output.success() && !file.log.is_native() => Ending::Finished,
            None => Ending::Crashed,
        },
    })
}

pub(super) fn add_logs(
    evidence: &mut Evidence,
    job: &Job,
    build: &Build,
    output: &Output,
    egress: &[EgressLine],
    earlier: Option<&Checkpoint>,
) -> Result<()> {
    let denied = egress.iter().filter(|line| line.answer == Answer::Denied).count();
    if denied > 0 {
        evidence.warnings.push(format!("{denied} attempts to reach other hosts were denied"));
    }
    if output.out_of_memory {
        evidence.warnings.push("a process was killed at the task's memory limit".into());
    }
    evidence.warnings = evidence.warnings.iter().map(|it| evidence.scrubbed_text(it)).collect();
    let record = sorted(&RunRecord {
        runner: concat!("benchproof ", env!("CARGO_PKG_VERSION")),
        command: &job.agent.file.command,
        provider: job.agent.file.provider.as_ref(),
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
    let egress: String = egress.iter().map(|line| format!("{}\n", sorted(line))).collect();
    // What the reference solution prints could give it away.
    let is_told = job.agent.role != Role::Oracle;
    let script = build.files.file("script").filter(|script| !script.contains(&0));
    for (name, bytes) in [
        (RUN_FILE, Some(format!("{record:#}\n").as_bytes())),
        ("egress.jsonl", Some(egress.as_bytes())),
        ("stdout.txt", is_told.then_some(&output.stdout[..])),
        ("stderr.txt", is_told.then_some(&output.stderr[..])),
        ("script", script.map(|script| &script[..])),
    ] {
        if let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) {
            evidence.files.add_file(name, bytes.to_vec())?;
        }
    }
    if evidence.ending == Ending::Crashed {
        let said = last_words(&evidence.scrubber.document(&output.stderr).bytes);
        evidence
            .warnings
            .push(format!("the agent {}. {said}", how_it_ended(output.ending)).trim_end().into());
    }
    Ok(())
}
