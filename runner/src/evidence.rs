//! What came of a run, and how it becomes a signed bundle.

use std::borrow::Cow;

use benchproof_formats::scrub::{Scrubbed, Scrubber};
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Bundle, Entry, Files, Held, Objects, RelativePath};
use benchproof_rules::records::{
    self, ClaimId, Ending, Limits, Observed, Redaction, Request, Requests, SandboxUsed, Statement,
    Submission, SubmissionId, Tokens, Usage,
};
use benchproof_rules::{Label, Verified};
use benchproof_sandbox::Root;
use benchproof_signer::SecretKey;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A run's result, not yet scrubbed or signed. What was not observed is `None`.
#[derive(Clone)]
pub struct Evidence {
    pub task: Label,
    pub statement: Statement,
    pub root: Option<Root>,
    pub agent: records::Agent,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub observed: Observed,
    pub limits: Option<Limits>,
    pub sandbox: Option<SandboxUsed>,
    pub drifted: bool,
    pub redteam: bool,
    pub ending: Ending,
    /// The declared artifacts, by their paths from the sandbox's root.
    pub artifacts: Files,
    /// The trajectory, the run record and the logs.
    pub files: Files,
    pub tokens: Option<Tokens>,
    pub usage_complete: bool,
    pub requests: Vec<Request>,
    pub started_at: Option<u64>,
    pub duration_ms: Option<u64>,
    pub steps: Option<u64>,
    /// What the volunteer should be told.
    pub warnings: Vec<String>,
    pub(crate) scrubber: Scrubber,
}

/// Where a submission is meant to go. By default, to any log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    pub claim: Option<ClaimId>,
    pub origin: Option<String>,
    /// The task's tests are hidden, so the evidence is only committed to in public.
    pub withhold: bool,
}

/// A signed submission.
#[derive(Clone, Debug)]
pub struct Sealed {
    pub id: SubmissionId,
    pub submission: Submission,
    pub bundle: Bundle,
    /// The artifacts as they are in the bundle.
    pub artifacts: Files,
}

impl Evidence {
    pub(crate) fn new(task: &TaskFolder, agent: records::Agent, ending: Ending) -> Self {
        Self {
            task: task.name.clone(),
            statement: task.statement(),
            root: None,
            agent,
            model: None,
            effort: None,
            observed: Observed::default(),
            limits: None,
            sandbox: None,
            drifted: false,
            redteam: false,
            ending,
            artifacts: Files::new(),
            files: Files::new(),
            tokens: None,
            usage_complete: false,
            requests: Vec::new(),
            started_at: None,
            duration_ms: None,
            steps: None,
            warnings: Vec::new(),
            scrubber: Scrubber::default(),
        }
    }

    /// Scrubs and signs. A secret that cannot be taken out of an artifact refuses it.
    pub fn sign(&self, key: &SecretKey, destination: &Destination) -> Result<Sealed> {
        let mut redactions = Vec::new();
        let artifacts = self.scrubbed_artifacts(&mut redactions)?;
        let files = self.scrubbed_files(&mut redactions)?;
        let (mut objects, mut withheld) = (Objects::new(), Objects::new());
        let mut hold = |files| match destination.withhold {
            true => Held::withhold(files, &mut withheld),
            false => objects.put_files(files).map(Held::from),
        };
        let (held_artifacts, evidence) = (hold(&artifacts)?, hold(&files)?);
        let image = self.root.as_ref().map(|root| root.to_record(&mut objects)).transpose()?;
        let requests = Requests { requests: self.requests.clone() };
        let requests =
            (!self.requests.is_empty()).then(|| objects.put_node(&requests)).transpose()?;
        // The agent wrote these names, and a node cannot be redacted afterwards.
        let clean = |label: &Option<Label>| label.clone().filter(|it| !self.has_credential(it));
        let submission = Submission {
            task: self.task.clone(),
            statement: objects.put_node(&self.statement)?,
            claim: destination.claim,
            image: image.map(|image| objects.put_node(&image)).transpose()?,
            agent: objects.put_node(&self.scrubbed_agent())?,
            model: self.model.clone(),
            effort: self.effort.clone(),
            observed: Observed {
                agent_version: clean(&self.observed.agent_version),
                model: clean(&self.observed.model),
                effort: clean(&self.observed.effort),
            },
            limits: self.limits,
            sandbox: self.sandbox.clone(),
            drifted: self.drifted,
            redteam: self.redteam,
            ending: self.ending,
            artifacts: held_artifacts,
            evidence,
            redactions,
            usage: self.tokens.map(|total| Usage {
                total,
                complete: self.usage_complete,
                requests,
            }),
            started_at: self.started_at,
            duration_ms: self.duration_ms,
            steps: self.steps,
        };
        let origin = destination.origin.as_deref();
        let signed = Verified::sign(key, origin, submission.clone(), &mut objects)?;
        let roots = vec![signed.attestation];
        let bundle = Bundle { roots, objects, withheld, ..Bundle::default() };
        Ok(Sealed { id: SubmissionId::new(signed.id), submission, bundle, artifacts })
    }

    fn has_credential(&self, text: &str) -> bool {
        self.scrubber.credential_in(text.as_bytes()).is_some()
    }

    pub(crate) fn scrubbed_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.scrubber.document(text.as_bytes()).bytes).into_owned()
    }

    fn scrubbed_agent(&self) -> records::Agent {
        let scrub = |words: &Vec<String>| words.iter().map(|it| self.scrubbed_text(it)).collect();
        records::Agent { command: self.agent.command.as_ref().map(scrub), ..self.agent.clone() }
    }

    fn scrubbed_artifacts(&self, redactions: &mut Vec<Redaction>) -> Result<Files> {
        let mut clean = Files::new();
        for (path, entry) in self.artifacts.iter() {
            let name = path.as_str();
            let entry = match entry {
                _ if self.has_credential(name) => return Err(Error::SecretInName),
                Entry::Symlink { target } if self.has_credential(target) => {
                    return Err(Error::SecretInName);
                }
                Entry::File { bytes, executable } => {
                    let refused = |source| Error::SecretInPatch { file: name.to_owned(), source };
                    let scrubbed = match is_patch(name) {
                        true => self.scrubber.patch(bytes).map_err(refused)?,
                        false => self.scrubber.artifact(bytes),
                    };
                    let bytes = noted(path, scrubbed, redactions)?.into();
                    Entry::File { bytes, executable: *executable }
                }
                other => other.clone(),
            };
            clean.insert(path.clone(), entry)?;
        }
        Ok(clean)
    }

    fn scrubbed_files(&self, redactions: &mut Vec<Redaction>) -> Result<Files> {
        let mut clean = Files::new();
        for (path, bytes) in self.files.regular_files() {
            let Ok(path) = RelativePath::new(&self.scrubbed_text(path.as_str())) else { continue };
            let bytes = noted(&path, self.scrubber.document(bytes), redactions)?;
            clean.add_file(path.as_str(), bytes)?;
        }
        Ok(clean)
    }
}

pub(crate) fn is_patch(path: &str) -> bool {
    path.ends_with(".patch") || path.ends_with(".diff")
}

fn noted(
    file: &RelativePath,
    scrubbed: Scrubbed,
    redactions: &mut Vec<Redaction>,
) -> Result<Vec<u8>> {
    for (kind, count) in scrubbed.redacted {
        redactions.push(Redaction { file: file.clone(), what: kind.name().parse()?, count });
    }
    Ok(Cow::into_owned(scrubbed.bytes))
}

/// For this machine's own disk: all as it was, but for the run's own credentials. An entry whose
/// name or link holds one is left out.
pub(crate) fn without_credentials(files: &Files, scrubber: &Scrubber) -> Result<Files> {
    let is_clean = |text: &str| scrubber.local_file(text.as_bytes()).redacted.is_empty();
    let mut clean = Files::new();
    for (path, entry) in files.iter().filter(|(path, _)| is_clean(path.as_str())) {
        let entry = match entry {
            Entry::Symlink { target } if !is_clean(target) => continue,
            Entry::File { bytes, executable } => match scrubber.local_file(bytes).bytes {
                Cow::Owned(bytes) => Entry::File { bytes: bytes.into(), executable: *executable },
                Cow::Borrowed(_) => entry.clone(),
            },
            other => other.clone(),
        };
        clean.insert(path.clone(), entry)?;
    }
    Ok(clean)
}
