//! Everything that one grading needs, and where it goes in the sandbox.

use std::collections::BTreeSet;

use benchproof_formats::Bulk;
use benchproof_formats::layer::LayerPath;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Entry, Files, RelativePath, Source};
use benchproof_rules::ScorerVersion;
use benchproof_rules::records::{Derivation, Placement, Replay, Task, Tests};
use benchproof_runner::Machine;
use benchproof_sandbox::{Cancel, Kind, Root, Sandbox, Stack};

use crate::error::{Error, Result};

pub(crate) const REPORTS_PATH: &str = "logs/verifier";
const SETUP_FILE: &str = "environment/setup.sh";

#[derive(Clone)]
pub struct Inputs<'a> {
    pub scorer: ScorerVersion,
    pub tests: Tests,
    pub tests_files: Files,
    /// What the tests have downloaded before.
    pub recorded: Bulk<'static>,
    /// Where anything else is fetched from. With `None`, it is not.
    pub machine: Option<Machine>,
    /// As submitted. Only the declared ones reach the sandbox.
    pub artifacts: Files,
    pub layers: Bulk<'a>,
    /// What is left out of the agent's layer, with all below it.
    pub without: BTreeSet<LayerPath>,
    /// Where the tests are meant to run.
    pub root: Root,
    pub stack: Option<Stack>,
    /// All that the agent was given.
    pub task_files: Files,
    /// Stops the grading, which then has no outcome.
    pub cancel: Cancel,
}

impl<'a> Inputs<'a> {
    /// Its tests fetch nothing.
    pub fn load(
        task: &Task,
        derivation: &Derivation,
        public: &'a impl Source,
        private: &'a impl Source,
    ) -> Result<Self> {
        let image = match &task.replay {
            Replay::Possible { image } => public.node(*image)?,
            Replay::Refused { reason } => {
                return Err(Error::NotReplayable { reason: reason.clone() });
            }
        };
        let tests = public.node(task.tests)?;
        let services = tests.container.and_then(|it| it.services);
        Ok(Self {
            scorer: derivation.scorer().ok_or(Error::UnknownScorer(derivation.scorer_version))?,
            tests_files: tests.files.files(public, private)?,
            recorded: Bulk::of(tests.files, public, private)?.to_owned()?,
            machine: None,
            stack: services.map(|it| Stack::from_record(it, public)).transpose()?,
            tests,
            artifacts: derivation.artifacts.files(public, private)?,
            layers: Bulk::of(derivation.artifacts, public, private)?,
            without: BTreeSet::new(),
            root: Root::from_record(&image, public)?,
            task_files: public.files(task.files)?,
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

    pub(crate) fn root_in(&self, sandbox: &dyn Sandbox) -> Result<Root> {
        let can_set_up = self.task_files.file(SETUP_FILE).is_some();
        match &self.root {
            Root::Host(_) if sandbox.kind() != Kind::Builtin => Err(Error::NeedsHost),
            Root::Image(image) if Root::passes_over(sandbox, image, can_set_up) => {
                can_set_up.then(|| Root::Host(self.environment())).ok_or(Error::NeedsImage)
            }
            root => Ok(root.clone()),
        }
    }

    pub(crate) fn environment(&self) -> Files {
        self.task_files.folder("environment")
    }

    /// `root` is where the tests really run.
    pub(crate) fn stack_in(&self, sandbox: &dyn Sandbox, root: &Root) -> Result<Option<Stack>> {
        if self.stack.is_none() || root.image().is_some() == self.root.image().is_some() {
            return Ok(self.stack.clone());
        }
        let task = TaskFolder::new("task", self.task_files.clone())?;
        Ok(Stack::of_task(sandbox, &task, root)?)
    }

    /// The tests, the declared artifacts, and an empty folder for reports, from the root.
    pub(crate) fn layout(&self) -> Result<Files> {
        let mut files = self.artifacts.filter(|path, entry| self.is_declared(path.as_str(), entry));
        if self.tests.container.is_some() {
            files.insert(RelativePath::new("logs/agent")?, Entry::Folder)?;
        }
        files.insert(RelativePath::new(REPORTS_PATH)?, Entry::Folder)?;
        for placement in &self.tests.placements {
            self.place(placement, &mut files)?;
        }
        Ok(files)
    }

    pub(crate) fn is_declared(&self, path: &str, entry: &Entry) -> bool {
        let below = |folder: &str| depth_below(folder, path);
        let placed = self.tests.placements.iter().map(|placement| placement.to.as_str());
        let is_ours = placed.chain([REPORTS_PATH]).any(|ours| below(ours).is_some());
        if is_ours || self.tests.container.is_some() {
            return false;
        }
        let mut depths =
            self.tests.artifacts.iter().filter_map(|declared| below(declared.as_str()));
        depths.any(|depth| match entry {
            // A link out of the artifact could pass one of the tests' own files off as the answer.
            Entry::Symlink { target } => {
                let parts = || target.split('/');
                // After a name, which may be another link, `..` could lead anywhere.
                let mut later = parts().skip_while(|part| matches!(*part, ".." | "." | ""));
                !target.starts_with('/')
                    && parts().filter(|part| *part == "..").count() < depth
                    && !(self.scorer.replaces_folders() && later.any(|part| part == ".."))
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
