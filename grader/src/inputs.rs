//! Everything that one grading needs, in memory, and where it goes in the sandbox.

use benchproof_objects::{Entry, Files, RelativePath, Source};
use benchproof_rules::ScorerVersion;
use benchproof_rules::records::{Derivation, Placement, Replay, Task, Tests};
use benchproof_sandbox::{Cancel, Kind, Root};

use crate::error::{Error, Result};

pub(crate) const REPORTS_PATH: &str = "logs/verifier";
const SETUP_FILE: &str = "setup.sh";

#[derive(Clone, Debug)]
pub struct Inputs {
    pub scorer: ScorerVersion,
    pub tests: Tests,
    pub tests_files: Files,
    /// As submitted. Only the declared ones reach the sandbox.
    pub artifacts: Files,
    /// Where the tests are meant to run.
    pub root: Root,
    /// The task's `environment/`, for running on the host in place of an image.
    pub environment: Files,
    /// Stops the grading, which then has no outcome.
    pub cancel: Cancel,
}

impl Inputs {
    pub fn load(
        task: &Task,
        derivation: &Derivation,
        public: &impl Source,
        private: &impl Source,
    ) -> Result<Self> {
        let image = match &task.replay {
            Replay::Possible { image } => public.node(*image)?,
            Replay::Refused { reason } => {
                return Err(Error::NotReplayable { reason: reason.clone() });
            }
        };
        let tests = public.node(task.tests)?;
        Ok(Self {
            scorer: derivation.scorer().ok_or(Error::UnknownScorer(derivation.scorer_version))?,
            tests_files: tests.files.files(public, private)?,
            tests,
            artifacts: derivation.artifacts.files(public, private)?,
            root: Root::from_record(&image, public)?,
            environment: public.files(task.files)?.folder("environment"),
            cancel: Cancel::default(),
        })
    }

    /// The sandbox that the task was added for.
    pub fn usual_sandbox(&self) -> Kind {
        match self.root {
            Root::Host(_) => Kind::Builtin,
            Root::Image(_) => Kind::Docker,
        }
    }

    pub(crate) fn root_in(&self, kind: Kind) -> Result<Root> {
        match (&self.root, kind == Kind::Builtin) {
            (Root::Host(_), true) | (Root::Image(_), false) => Ok(self.root.clone()),
            (Root::Host(_), false) => Err(Error::NeedsHost),
            (Root::Image(_), true) if self.environment.file(SETUP_FILE).is_some() => {
                Ok(Root::Host(self.environment.clone()))
            }
            (Root::Image(_), true) => Err(Error::NeedsImage),
        }
    }

    /// The tests, the declared artifacts, and an empty folder for reports, from the root.
    pub(crate) fn layout(&self) -> Result<Files> {
        let mut files = self.artifacts.filter(|path, entry| self.is_declared(path, entry));
        files.insert(RelativePath::new(REPORTS_PATH)?, Entry::Folder)?;
        for placement in &self.tests.placements {
            self.place(placement, &mut files)?;
        }
        Ok(files)
    }

    pub(crate) fn is_declared(&self, path: &RelativePath, entry: &Entry) -> bool {
        let below = |folder: &str| depth_below(folder, path.as_str());
        let placed = self.tests.placements.iter().map(|placement| placement.to.as_str());
        if placed.chain([REPORTS_PATH]).any(|ours| below(ours).is_some()) {
            return false;
        }
        let mut depths =
            self.tests.artifacts.iter().filter_map(|declared| below(declared.as_str()));
        depths.any(|depth| match entry {
            // A link out of the artifact could pass one of the tests' own files off as the answer.
            Entry::Symlink { target } => {
                !target.starts_with('/')
                    && target.split('/').filter(|part| *part == "..").count() < depth
            }
            _ => true,
        })
    }

    fn place(&self, placement: &Placement, files: &mut Files) -> Result<()> {
        let Placement { from, to, executable } = placement;
        let mode = |entry: &Entry| match entry.clone() {
            Entry::File { bytes, .. } if *executable => Entry::File { bytes, executable: true },
            entry => entry,
        };
        let content = match from.as_ref().map(|from| (from, self.tests_files.get(from.as_str()))) {
            None => self.tests_files.clone(),
            Some((from, Some(Entry::Folder))) => self.tests_files.folder(from.as_str()),
            Some((_, Some(entry))) => return Ok(files.insert(to.clone(), mode(entry))?),
            Some((from, None)) => return Err(Error::NothingToPlace(from.to_string())),
        };
        for (path, entry) in content.iter() {
            files.insert(format!("{to}/{path}").try_into()?, mode(entry))?;
        }
        Ok(())
    }
}

/// How many names `path` has beyond `folder`: 0 if they are equal, `None` if it lies elsewhere.
fn depth_below(folder: &str, path: &str) -> Option<usize> {
    let rest = path.strip_prefix(folder)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.matches('/').count())
}
