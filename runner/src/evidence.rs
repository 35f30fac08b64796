//! What came of a run, and how it becomes a signed bundle.

use std::borrow::Cow;

use benchproof_archive::{Draft, FinishedRun, TokensUsed};
pub(crate) use benchproof_formats::is_patch;
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::{RunFiles, ScrubError};
use benchproof_objects::{Bundle, Entry, Files};
use benchproof_rules::records::{
    self, ClaimId, Ending, Limits, Observed, Request, SandboxUsed, Statement, Submission,
    SubmissionId, Tokens,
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
        let evidence = self.files.regular_files().map(|(path, bytes)| (path.as_str(), &bytes[..]));
        let files = RunFiles::scrub(&self.scrubber, &self.artifacts, evidence)?;
        let mut draft = Draft::default();
        let submission = self.submission(&files, destination, &mut draft)?;
        let Draft { mut objects, withheld } = draft;
        let origin = destination.origin.as_deref();
        let signed = Verified::sign(key, origin, submission.clone(), &mut objects)?;
        let roots = vec![signed.attestation];
        let bundle = Bundle { roots, objects, withheld, ..Bundle::default() };
        let id = SubmissionId::new(signed.id);
        Ok(Sealed { id, submission, bundle, artifacts: files.artifacts })
    }

    fn submission(
        &self,
        files: &RunFiles,
        destination: &Destination,
        draft: &mut Draft,
    ) -> Result<Submission> {
        let run = FinishedRun {
            task: self.task.clone(),
            statement: draft.objects.put_node(&self.statement)?,
            agent: self.agent.clone(),
            ending: self.ending,
            files,
            withhold: destination.withhold,
            tokens: self.tokens.map(|total| TokensUsed {
                total,
                complete: self.usage_complete,
                requests: self.requests.clone(),
            }),
        };
        let image =
            self.root.as_ref().map(|root| root.to_record(&mut draft.objects)).transpose()?;
        Ok(Submission {
            claim: destination.claim,
            image: image.map(|image| draft.objects.put_node(&image)).transpose()?,
            model: self.model.clone(),
            effort: self.effort.clone(),
            observed: self.scrubbed_observed(),
            limits: self.limits,
            sandbox: self.sandbox.clone(),
            drifted: self.drifted,
            redteam: self.redteam,
            started_at: self.started_at,
            duration_ms: self.duration_ms,
            steps: self.steps,
            ..draft.submission(run)?
        })
    }

    pub(crate) fn scrubbed_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.scrubber.document(text.as_bytes()).bytes).into_owned()
    }

    /// The agent wrote these names, and a node cannot be redacted afterwards.
    fn scrubbed_observed(&self) -> Observed {
        let is_clean = |name: &Label| self.scrubber.credential_in(name.as_bytes()).is_none();
        let Observed { agent_version, model, effort } = self.observed.clone();
        Observed {
            agent_version: agent_version.filter(is_clean),
            model: model.filter(is_clean),
            effort: effort.filter(is_clean),
        }
    }
}

impl From<ScrubError> for Error {
    fn from(error: ScrubError) -> Self {
        match error {
            ScrubError::SecretInPatch { file, source } => Self::SecretInPatch { file, source },
            ScrubError::SecretInName => Self::SecretInName,
            ScrubError::Label(error) => error.into(),
            ScrubError::Files(error) => error.into(),
        }
    }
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
