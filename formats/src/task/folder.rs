use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use benchproof_objects::{Files, FilesLimit, Held, RelativePath};
use benchproof_rules::gate;
use benchproof_rules::records::{
    Container, MAIN_SERVICE, Network, Placement, Processes, Rerun, Scorer, Tests,
};
use benchproof_rules::task::{
    CONFIG_FILE, EXAMPLE_KEY, ParsedTask, Phase, Problem, TaskError, from_root, variables,
};
use benchproof_store::FilesIo;

use super::{Build, Declared, ImageOrigin, Reason, compose, digests, dockerfile};

/// A task, with all that it takes to add, run and grade it.
#[derive(Clone, Debug)]
pub struct TaskFolder(ParsedTask);

impl Deref for TaskFolder {
    type Target = ParsedTask;

    fn deref(&self) -> &ParsedTask {
        &self.0
    }
}

/// The image that a task's tests run in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestsImage {
    SameAsAgent,
    Named(String),
    /// tests/Dockerfile does more than copy files, so it has to be built.
    Built,
}

impl TaskFolder {
    pub fn read(folder: &Path) -> Result<Self, TaskError> {
        let read = || {
            let whole = folder.canonicalize().map_err(Problem::Listing)?;
            // Fail before a wrong folder, such as a home, is read into memory.
            if !whole.join(CONFIG_FILE).exists() {
                return Err(Problem::Missing { file: CONFIG_FILE });
            }
            let name = whole.file_name().unwrap_or_default().to_string_lossy();
            ParsedTask::parse(&name, Files::read_folder(folder, FilesLimit::default())?)
        };
        read().map(Self).map_err(|problem| TaskError::at(folder, problem))
    }

    /// `folder_name` names the task unless task.toml does.
    pub fn new(folder_name: &str, files: Files) -> Result<Self, TaskError> {
        ParsedTask::new(folder_name, files).map(Self)
    }

    pub fn agent(&self) -> &Phase {
        &self.settings.agent
    }

    /// The only files or folders that pass from the agent to the tests, from the sandbox's root.
    pub fn artifacts(&self) -> Vec<RelativePath> {
        self.settings.artifacts.keys().cloned().collect()
    }

    /// Where task.toml tells Harbor to keep an artifact, within a trial's `artifacts/`.
    pub fn trial_destination(&self, artifact: &RelativePath) -> Option<&str> {
        self.settings.artifacts.get(artifact)?.destination.as_deref()
    }

    pub fn environment(&self) -> Files {
        self.files.folder("environment")
    }

    pub fn has_setup_script(&self) -> bool {
        self.files.get("environment/setup.sh").is_some()
    }

    /// The instruction as the agent gets it. As in Harbor, the canary lines at its top are left
    /// out, so that they reach no model.
    pub fn prompt(&self) -> &str {
        let is_canary = |line: &&str| {
            let line = line.trim().to_lowercase();
            let is_comment =
                line.starts_with('#') || line.starts_with("<!--") && line.ends_with("-->");
            is_comment && line.contains("canary")
        };
        let lines = self.instruction.split_inclusive('\n');
        let kept = lines.skip_while(is_canary).skip_while(|line| line.trim().is_empty());
        &self.instruction[self.instruction.len() - kept.map(str::len).sum::<usize>()..]
    }

    /// The agent's, which is Harbor's where task.toml is silent. A log may say otherwise.
    pub fn network(&self) -> Network {
        self.agent().network.clone().unwrap_or(Network::Public)
    }

    /// Whether it is graded on the state of the agent's container.
    pub fn shares_container(&self) -> bool {
        self.settings.shares_container && !self.is_gated() && self.scorer != Scorer::Edges
    }

    pub fn has_compose(&self) -> bool {
        self.files.get(&format!("environment/{}", compose::FILE)).is_some()
    }

    /// In an order in which they can start. The main one is among them, compose file or not.
    pub fn services(&self) -> Result<Vec<Declared>, Reason> {
        compose::read(&self.environment())
    }

    /// Where the agent's image comes from.
    pub fn image_origin(&self) -> ImageOrigin {
        let main = self.services().into_iter().flatten().find(|it| it.service.name == MAIN_SERVICE);
        let named = self.agent().image.clone().map(ImageOrigin::Named);
        named.or(main.and_then(|it| it.image)).unwrap_or(ImageOrigin::Built(Build::default()))
    }

    /// As in Harbor, `environment/` goes into the working folder if it is no recipe for an image.
    pub fn uploads_environment(&self) -> bool {
        let environment = self.environment();
        let recipes = ["Dockerfile", "setup.sh", compose::FILE];
        self.agent().image.is_some()
            && !environment.is_empty()
            && recipes.iter().all(|recipe| environment.get(recipe).is_none())
    }

    /// Whether it names no image, and needs none built.
    pub fn runs_on_host(&self) -> bool {
        let environment = self.environment();
        let needs_image = |it: &Declared| match &it.image {
            Some(ImageOrigin::Built(build)) => build.files(&environment).get("setup.sh").is_none(),
            image => image.is_some(),
        };
        self.agent().image.is_none()
            && !self.services().iter().flatten().any(needs_image)
            && self.tests_image() != TestsImage::Built
            && (self.has_setup_script() || self.files.get("environment/Dockerfile").is_none())
    }

    pub fn tests_files(&self) -> &Files {
        &self.tests_files
    }

    /// It goes to /solution, where `solve.sh` runs with [`Self::solution_env`].
    pub fn solution_files(&self) -> &Files {
        &self.solution_files
    }

    pub fn solution_env(&self) -> &BTreeMap<String, String> {
        &self.settings.solution_env
    }

    pub fn is_public_example(&self) -> bool {
        self.metadata.get(EXAMPLE_KEY).and_then(toml::Value::as_bool) == Some(true)
    }

    pub fn scorer(&self) -> Scorer {
        self.scorer
    }

    /// The node for these tests, once [`Self::tests_files`] are stored as `files`. It lacks what
    /// only adding the task shows: its services, and whether its processes are needed.
    pub fn tests(&self, files: Held) -> Tests {
        let phase = &self.settings.tests;
        Tests {
            files,
            scorer: self.scorer,
            placements: self.tests_layout().1,
            artifacts: self.artifacts(),
            limits: phase.limits,
            env: variables(&phase.env),
            user: phase.user.clone(),
            workdir: phase.workdir.clone(),
            gate: self.is_gated().then(|| self.rerun()),
            network: match self.scorer.runs_tests() {
                true => phase.network.clone().unwrap_or(Network::Public),
                false => Network::Closed,
            },
            container: self
                .shares_container()
                .then_some(Container { processes: Processes::Watched, services: None }),
        }
    }

    pub(super) fn is_gated(&self) -> bool {
        self.tests_files.get(gate::SETTINGS_FILE).is_some()
    }

    pub fn rerun(&self) -> Rerun {
        let Phase { limits, env, user, .. } = self.agent();
        Rerun { limits: *limits, env: variables(env), user: user.clone() }
    }

    pub fn tests_image(&self) -> TestsImage {
        self.tests_layout().0
    }

    fn tests_layout(&self) -> (TestsImage, Vec<Placement>) {
        let named = |name: String| match self.agent().image.as_ref() == Some(&name) {
            true => TestsImage::SameAsAgent,
            false => TestsImage::Named(name),
        };
        let whole = from_root("/tests").map(|to| Placement { from: None, to, executable: false });
        let whole = Vec::from_iter(whole);
        if self.shares_container() {
            return (TestsImage::SameAsAgent, whole);
        }
        if let Some(name) = &self.settings.tests.image {
            return (named(name.clone()), whole);
        }
        match dockerfile::copies_only(&self.tests_files) {
            Some((name, placements)) => (named(name), placements),
            None if self.tests_files.get("Dockerfile").is_some() => (TestsImage::Built, Vec::new()),
            None => (TestsImage::SameAsAgent, whole),
        }
    }

    /// The digest that Harbor's dataset.toml holds for this task.
    pub fn harbor_digest(&self) -> String {
        digests::harbor(&self.files)
    }

    /// dradar's `task_content_hash`.
    pub fn dradar_digest(&self) -> String {
        digests::dradar(&self.files)
    }
}
