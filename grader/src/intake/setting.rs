//! Where a task's agent and tests run, and what they can reach.

use benchproof_archive::Archive;
use benchproof_formats::task::{Build, TaskFolder, TestsImage};
use benchproof_formats::{Bulk, Contents};
use benchproof_objects::{Held, Objects, Source};
use benchproof_rules::records::{Container, Network, Replay, Tests};
use benchproof_rules::task::Settings;
use benchproof_rules::{Label, ScorerVersion};
use benchproof_runner::{Agent, Evidence, Expected, Job, Machine};
use benchproof_sandbox::{Cancel, Image, Root, Sandbox, Session, Spec, Stack};

use super::earlier;
use super::error::Result;
use crate::{Error, Inputs};

pub(super) struct Setting {
    pub(super) agent: Root,
    pub(super) tests: Root,
    pub(super) stack: Option<Stack>,
    /// The agent's.
    pub(super) network: Network,
    tests_network: Network,
    pub(super) machine: Machine,
}

impl Setting {
    /// Pulls or builds what is missing.
    pub(super) fn pin(
        sandbox: &dyn Sandbox,
        machine: Machine,
        archive: &Archive,
        benchmark: &Label,
        folder: &TaskFolder,
    ) -> Result<Self> {
        let on_host = sandbox.files().puts_on_host(folder);
        if on_host && !folder.has_setup_script() && folder.agent().image.is_some() {
            return Err(Error::NeedsImage.into());
        }
        let agent = Root::of_task(sandbox, folder)?;
        let tests = match folder.tests_image() {
            TestsImage::Named(name) if !on_host => Root::Image(sandbox.pin(&name)?),
            TestsImage::Built => {
                let statement = Objects::new().put_node(&folder.statement())?;
                let name = format!("localhost/benchproof-tests:{}", statement.id().short());
                Root::Image(sandbox.build(&name, folder.tests_files(), &Build::default())?)
            }
            TestsImage::Named(_) | TestsImage::SameAsAgent => agent.clone(),
        };
        let stack = Stack::of_task(sandbox, folder, &agent)?;
        let [network, tests_network] = networks(archive, benchmark, folder)?;
        Ok(Self { agent, tests, stack, network, tests_network, machine })
    }

    /// Those that are in no registry, so that no one else could have them.
    pub(super) fn own_images(&self) -> impl Iterator<Item = &Image> {
        let roots = [&self.agent, &self.tests].into_iter().filter_map(Root::image);
        roots
            .chain(self.stack.iter().flat_map(Stack::images))
            .filter(|it| it.registry_digest.is_none())
    }

    /// The agent's sandbox as the agent finds it, for looking at.
    pub(super) fn start_agents(
        &self,
        sandbox: &dyn Sandbox,
        folder: &TaskFolder,
    ) -> Result<Session> {
        let phase = folder.agent();
        Ok(sandbox.start(&Spec {
            env: phase.env.clone(),
            workdir: phase.workdir.clone(),
            user: phase.user.clone(),
            start_timeout: phase.build_timeout,
            ..Spec::new(self.agent.clone())
        })?)
    }

    pub(super) fn run(
        &self,
        sandbox: &dyn Sandbox,
        folder: &TaskFolder,
        agent: Agent,
    ) -> benchproof_runner::Result<Evidence> {
        let expected = Expected {
            statement: folder.statement(),
            image: Some(self.agent.to_record(&mut Objects::new())?),
            network: self.network.clone(),
            stack: self.stack.clone(),
        };
        let agent = agent.on(self.machine.clone());
        benchproof_runner::run(
            sandbox,
            &Job { expected: Some(expected), ..Job::new(folder, &agent) },
        )
    }

    /// The services go into `objects`.
    pub(super) fn tests(
        &self,
        folder: &TaskFolder,
        files: Held,
        objects: &mut Objects,
    ) -> Result<Tests> {
        let tests = folder.tests(files);
        let services = self.stack.as_ref().map(|it| it.to_record(objects)).transpose()?;
        Ok(Tests {
            network: if tests.scorer.runs_tests() {
                self.tests_network.clone()
            } else {
                Network::Closed
            },
            container: tests.container.map(|it| Container { services, ..it }),
            ..tests
        })
    }

    /// For grading an answer before the task is in any store. The tests may fetch.
    pub(super) fn inputs(
        &self,
        folder: &TaskFolder,
        scorer: ScorerVersion,
    ) -> Result<Inputs<'static>> {
        let (mut objects, Contents { files: artifacts, bulk: layers }) =
            (Objects::new(), Contents::default());
        let files = objects.put_files(folder.tests_files())?.into();
        Ok(Inputs {
            scorer,
            tests: self.tests(folder, files, &mut objects)?,
            tests_files: folder.tests_files().clone(),
            recorded: Bulk::default(),
            machine: Some(self.machine.clone()),
            artifacts,
            layers,
            without: Default::default(),
            root: self.tests.clone(),
            stack: self.stack.clone().filter(|_| folder.shares_container()),
            task_files: folder.agent_files(),
            cancel: Cancel::default(),
        })
    }
}

/// The agent's and the tests'. Where task.toml is silent they are Harbor's, which is public. But
/// format 1 read that silence as closed, and a task that it logged stays so, or its samples would
/// be mixed with those of runs that had more.
fn networks(archive: &Archive, benchmark: &Label, folder: &TaskFolder) -> Result<[Network; 2]> {
    let stated = |it: &Settings| [it.agent.network.clone(), it.tests.network.clone()];
    let mut stays_closed = [archive.ledger().rules().node_version() == 1; 2];
    let earlier = earlier::versions(archive, benchmark, &folder.name).into_iter();
    let mut earlier =
        earlier.map(|it| &it.task).filter(|it| matches!(it.replay, Replay::Possible { .. }));
    if let Some(task) = earlier.next().filter(|_| stated(&folder.settings).contains(&None)) {
        let logged = [task.network.clone(), archive.store().node(task.tests)?.network];
        let files = archive.files_unless_lost(task.files.into())?;
        let was = files.and_then(|files| TaskFolder::new(&task.name, files).ok());
        let was = was.map(|it| stated(&it.settings)).unwrap_or_default();
        stays_closed = [0, 1].map(|at| logged[at] == Network::Closed && was[at].is_none());
    }
    let stated = stated(&folder.settings);
    let unstated = |at: usize| if stays_closed[at] { Network::Closed } else { Network::Public };
    Ok([0, 1].map(|at| stated[at].clone().unwrap_or(unstated(at))))
}
