//! What came of a run, and how it becomes a signed bundle.

use std::borrow::Cow;
use std::collections::BTreeSet;

use benchproof_archive::hub::wire::UploadLimit;
use benchproof_archive::{Draft, FinishedRun, TokensUsed, Upload, unfolded_bytes};
pub(crate) use benchproof_formats::is_patch;
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::{Bulk, RunFiles, ScrubError, layer};
use benchproof_objects::{AnyLink, Bundle, Entry, Files, FilesLimit, Source, closure};
use benchproof_rules::records::{
    self, ClaimId, Ending, Limits, Network, Observed, Request, SandboxUsed, Statement, Submission,
    SubmissionId, Tokens,
};
use benchproof_rules::{Label, Verified};
use benchproof_sandbox::Root;
use benchproof_signer::SecretKey;
use serde::{Deserialize, Serialize};

use crate::fitting::{LEFT_OUT_FILE, expendable, surplus};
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
    /// Its layers, with credentials masked.
    pub bulk: Bulk<'static>,
    pub network: Network,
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
    /// Makes signing it twice give one record, and so one sample.
    pub(crate) nonce: Option<[u8; 16]>,
}

/// Where a submission is meant to go. By default, to any log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    pub claim: Option<ClaimId>,
    pub origin: Option<String>,
    /// The task's tests are hidden, so the evidence is only committed to in public.
    pub withhold: bool,
    /// A hub then takes less.
    #[serde(default)]
    pub on_probation: bool,
}

/// A signed submission.
#[derive(Clone, Debug)]
pub struct Sealed {
    pub id: SubmissionId,
    pub submission: Submission,
    pub bundle: Bundle,
    /// The artifacts as they are in the bundle.
    pub artifacts: Files,
    pub layer_bytes: u64,
    /// The logs that there was no room for.
    pub left_out: Vec<String>,
}

impl Sealed {
    /// As a push would reseal it. Random salts would make another record each time.
    fn withheld(self, key: &SecretKey) -> Result<Self> {
        let Bundle { roots, objects, withheld, .. } = self.bundle;
        let entry = Verified::read(&objects, roots[0])?;
        let Upload { entry, mut objects, withheld } =
            Upload { entry, objects, withheld }.withholding(key)?;
        let public = BTreeSet::from_iter(closure(&objects, [AnyLink::Node(entry.id)])?.ids());
        objects.retain(|id| id == entry.attestation || public.contains(&id));
        let id = SubmissionId::new(entry.id);
        let submission = objects.node(id.link())?.body;
        let bundle =
            Bundle { roots: vec![entry.attestation], objects, withheld, ..Bundle::default() };
        Ok(Self { id, submission, bundle, ..self })
    }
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
            bulk: Bulk::default(),
            network: Network::Closed,
            files: Files::new(),
            tokens: None,
            usage_complete: false,
            requests: Vec::new(),
            started_at: None,
            duration_ms: None,
            steps: None,
            warnings: Vec::new(),
            scrubber: Scrubber::default(),
            nonce: None,
        }
    }

    /// Checks the layers as a log will, and notes the keys in them, which a hub would refuse.
    pub(crate) fn note_keys_in_layers(&mut self) -> Result<()> {
        layer::check_all(&self.bulk)?;
        for id in self.bulk.ids() {
            self.scrubber.note_all_public(&self.bulk.get(id)?);
        }
        Ok(())
    }

    /// Scrubs and signs. A secret that cannot be taken out of an artifact refuses it.
    pub fn sign(&self, key: &SecretKey, destination: &Destination) -> Result<Sealed> {
        if self.nonce.is_some() && destination.withhold {
            return self
                .sign(key, &Destination { withhold: false, ..destination.clone() })?
                .withheld(key);
        }
        let layers = self.bulk.bytes()?;
        // If its layers alone are too much for probation, it waits for a vouch with all its logs.
        let limit = UploadLimit::of_hub(destination.on_probation, None);
        let limit = if layers > limit.layers { UploadLimit::of_hub(false, None) } else { limit };
        let bytes = limit.files.bytes.min(limit.in_all.saturating_sub(layers));
        let logs = expendable(&self.files);
        let mut count = surplus(&self.artifacts, &logs, FilesLimit { bytes, ..limit.files });
        let (files, draft, submission) = loop {
            let (files, mut draft) = (self.scrubbed_without(&logs[..count])?, Draft::default());
            let submission = self.submission(&files, destination, &mut draft)?;
            // Repeated files, and the number of them, have limits too.
            let fits = unfolded_bytes(&submission, &draft.objects, &draft.withheld, limit).is_ok();
            if fits || count == logs.len() {
                break (files, draft, submission);
            }
            count += (logs.len() - count).div_ceil(2);
        };
        let left_out = logs[..count].iter().map(|(path, _)| self.scrubbed_text(path)).collect();
        let Draft { mut objects, withheld } = draft;
        let origin = destination.origin.as_deref();
        let body = submission.clone();
        let signed = match self.nonce {
            Some(nonce) => Verified::sign_with_nonce(key, origin, body, nonce, &mut objects)?,
            None => Verified::sign(key, origin, body, &mut objects)?,
        };
        let roots = vec![signed.attestation];
        let bundle = Bundle { roots, objects, withheld, ..Bundle::default() };
        let id = SubmissionId::new(signed.id);
        Ok(Sealed {
            id,
            submission,
            bundle,
            artifacts: files.artifacts,
            layer_bytes: layers,
            left_out,
        })
    }

    fn scrubbed_without(&self, left_out: &[(&str, u64)]) -> Result<RunFiles> {
        let list: String = left_out.iter().map(|(path, size)| format!("{size} {path}\n")).collect();
        let left_out: BTreeSet<&str> = left_out.iter().map(|(path, _)| *path).collect();
        let logs = self.files.regular_files().map(|(path, bytes)| (path.as_str(), &bytes[..]));
        let logs = logs.filter(|(path, _)| !left_out.contains(path));
        let list = (!list.is_empty()).then_some((LEFT_OUT_FILE, list.as_bytes()));
        Ok(RunFiles::scrub(&self.scrubber, &self.artifacts, logs.chain(list))?
            .with_bulk(&self.bulk)?)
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
            network: self.network.clone(),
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
