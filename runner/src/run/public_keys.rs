//! Tells the keys in an artifact that are no secret, so that graded content keeps them.

use std::time::Duration;

use benchproof_formats::scrub::Sensitive;
use benchproof_objects::Files;
use benchproof_sandbox::{Command, Sandbox};
use memchr::memmem;

use super::Job;
use super::place::Place;
use crate::agent::Build;
use crate::error::with_causes;
use crate::{Evidence, Result};

/// Prints each line of standard input that is in the working folder or under an argument.
const SEARCH: &str = r#"grep -rahoF -f - -- . "$@" 2>/dev/null | sort -u"#;
const TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// A key is public if the task or its image holds it. So is a private key that the volunteer did
/// not bring in: it was made in the sandbox, as for a test. If the image cannot be searched, the
/// rest count as secrets.
pub(super) fn note(
    sandbox: &dyn Sandbox,
    place: &Place,
    job: &Job,
    build: &Build,
    evidence: &mut Evidence,
) {
    let mut keys = evidence.scrubber.keys_in(&evidence.artifacts);
    if keys.is_empty() {
        return;
    }
    let (brought, task) = (brought(job, build), job.task.agent_files());
    keys.retain(|(kind, key)| {
        let is_made_here = *kind == Sensitive::PrivateKey
            && brought.iter().all(|it| memmem::find(it, key).is_none());
        let is_public = is_made_here || holds(&task, key) || holds(job.task.solution_files(), key);
        is_public.then(|| evidence.scrubber.note_public(key)).is_none()
    });
    let wanted: Vec<u8> = keys.iter().flat_map(|(_, key)| [key, &b"\n"[..]].concat()).collect();
    match (!wanted.is_empty()).then(|| in_the_image(sandbox, place, job, wanted)) {
        Some(Ok(found)) => found
            .split(|it| *it == b'\n')
            .filter(|it| !it.is_empty())
            .for_each(|key| evidence.scrubber.note_public(key)),
        Some(Err(error)) => evidence
            .warnings
            .push(format!("cannot tell which keys the image holds: {}", with_causes(&error))),
        None => {}
    }
}

/// All that the volunteer has put into the sandbox, but for the login.
pub(super) fn brought<'a>(job: &'a Job, build: &'a Build) -> Vec<&'a [u8]> {
    let file = &job.agent.file;
    let texts = file.env.values().chain(file.files.values()).chain([&file.command]);
    texts.map(String::as_bytes).chain(build.files.file("script").map(|it| &it[..])).collect()
}

fn holds(files: &Files, key: &[u8]) -> bool {
    files.regular_files().any(|(_, bytes)| memmem::find(bytes, key).is_some())
}

fn in_the_image(
    sandbox: &dyn Sandbox,
    place: &Place,
    job: &Job,
    wanted: Vec<u8>,
) -> Result<Vec<u8>> {
    let artifacts = job.task.artifacts().into_iter().map(|path| format!("/{path}"));
    let argv = ["bash", "-c", SEARCH, "search"].map(String::from).into_iter().chain(artifacts);
    let fresh = sandbox.start(&place.spec(job.task))?;
    Ok(fresh.exec(&Command::new(argv).stdin(wanted).timeout(TIMEOUT))?.stdout)
}
