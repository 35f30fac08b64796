//! The sessions of one run or grading: the agent's, and its sidecars'.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use benchproof_formats::layer::Process;
use benchproof_objects::{Entry, Files};
use benchproof_rules::records::{Health, MAIN_SERVICE, Service};

use super::Stack;
use super::mesh::{Mesh, address, can_reach};
use crate::inside::HELPER;
use crate::running::{ROOT, run_checked};
use crate::{Command, Error, Output, Result, Root, Sandbox, Session, Spec};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Group {
    /// First, so that it is dropped before the sessions.
    mesh: Option<Arc<Mesh>>,
    members: Vec<Member>,
    main: usize,
    job_limit: Duration,
}

struct Member {
    service: Service,
    root: Root,
    session: Session,
}

impl Group {
    /// Starts each session, and none of their programs. `spec` is for the agent's.
    pub fn create(
        sandbox: &dyn Sandbox,
        spec: &Spec,
        stack: Option<&Stack>,
        environment: &Files,
    ) -> Result<Self> {
        let mut own = spec.clone();
        stack.iter().for_each(|stack| stack.adjust(&mut own));
        let mut services = stack.map(|stack| stack.0.clone()).unwrap_or_default();
        if services.iter().all(|(_, root)| root.is_some()) {
            services.push((Service { name: MAIN_SERVICE.into(), ..Service::default() }, None));
        }
        let main = services.iter().position(|(_, root)| root.is_none()).unwrap_or_default();
        let start = |(service, root): (Service, Option<Root>)| {
            let spec = root.map_or(own.clone(), |root| sidecar_spec(&service, root, spec));
            let session = sandbox.start(&spec)?;
            upload(&session, &service, environment)?;
            Ok(Member { service, root: spec.root, session })
        };
        let members = thread::scope(|scope| {
            let starting = Vec::from_iter(services.into_iter().map(|it| scope.spawn(|| start(it))));
            let started = starting
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            started.collect::<Result<_>>()
        })?;
        let group = Self { mesh: None, members, main, job_limit: spec.start_timeout };
        group.name_hosts().map(|()| group)
    }

    /// The agent's session.
    pub fn main(&self) -> &Session {
        &self.members[self.main].session
    }

    /// Each with its service's name. The agent's is among them.
    pub fn sessions(&self) -> impl Iterator<Item = (&str, &Session)> {
        self.members.iter().map(|it| (&*it.service.name, &it.session))
    }

    pub fn root_of(&self, name: &str) -> Option<&Root> {
        self.members.iter().find(|it| it.service.name == name).map(|it| &it.root)
    }

    /// `None` is the agent's.
    pub fn session(&self, name: Option<&str>) -> Result<&Session> {
        let name = name.unwrap_or(MAIN_SERVICE);
        let missing = || Error::Service { name: name.to_owned(), reason: "there is none".into() };
        self.sessions().find(|it| it.0 == name).map(|it| it.1).ok_or_else(missing)
    }

    /// Puts the others' names into each /etc/hosts that lacks them.
    pub fn name_hosts(&self) -> Result<()> {
        for Member { service: own, session, .. } in
            self.members.iter().filter(|_| self.members.len() > 1)
        {
            let services = self.members.iter().map(|it| &it.service).enumerate();
            let lines = services.filter(|(_, it)| can_reach(own, it)).map(|(index, it)| {
                format!("{} {} {}", address(index), it.name, it.aliases.join(" ")).trim().to_owned()
            });
            let command = session.helper(["hosts".to_owned()].into_iter().chain(lines))?;
            run_checked(&*session.backend, command, "name the services")?;
        }
        Ok(())
    }

    /// Lets the sessions reach each other.
    pub fn connect(&mut self) -> Result<()> {
        let members = Vec::from_iter(self.members.iter().map(|it| (&it.service, &it.session)));
        self.mesh = (members.len() > 1).then(|| Mesh::start(&members)).transpose()?;
        Ok(())
    }

    /// Returns once every port that is open now can be reached from the other sessions.
    pub fn settle(&self) {
        self.mesh.iter().for_each(|mesh| mesh.settle());
    }

    /// Starts the services that `is_wanted` accepts, and waits until they are ready. `env` has more
    /// variables for each. One that is not ready holds up no other, and the first is the error.
    pub fn start(
        &self,
        is_wanted: impl Fn(&Service) -> bool,
        env: impl Fn(&str) -> BTreeMap<String, String>,
    ) -> Result<()> {
        let wanted = Vec::from_iter(self.members.iter().filter(|it| is_wanted(&it.service)));
        let (mut unchecked, mut unready) = (Vec::<&Member>::new(), None);
        let mut note = |result: Result<()>| match result {
            Err(error @ Error::Service { .. }) => {
                unready.get_or_insert(error);
                Ok(())
            }
            result => result,
        };
        for member in wanted {
            let Member { service, session, .. } = member;
            for earlier in unchecked.extract_if(.., |it| service.after.contains(&it.service.name)) {
                note(earlier.await_health())?;
            }
            self.settle();
            let own = service.env.iter().map(|it| (it.name.clone(), it.value.clone()));
            let env = BTreeMap::from_iter(env(&service.name).into_iter().chain(own));
            if service.is_job {
                let ran = member.run(&service.command, self.job_limit, env)?;
                note(if ran.success() {
                    Ok(())
                } else {
                    Err(member.failure("its command failed", &ran))
                })?;
            } else if !service.command.is_empty() {
                let repeat =
                    [HELPER, "repeat"].map(String::from).into_iter().filter(|_| service.restarts);
                session.start_processes(&[Process {
                    command: repeat.chain(service.command.clone()).collect(),
                    folder: service.workdir.clone(),
                    user: service.user.clone(),
                    env: env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
                }])?;
            }
            unchecked.extend((!service.is_job).then_some(member));
        }
        unchecked.into_iter().try_for_each(|member| note(member.await_health()))?;
        self.settle();
        unready.map_or(Ok(()), Err)
    }
}

impl Member {
    fn run(
        &self,
        words: &[String],
        limit: Duration,
        env: BTreeMap<String, String>,
    ) -> Result<Output> {
        let user = self.service.user.as_deref().unwrap_or(ROOT);
        self.session.exec(
            &Command::new(words).user(user).envs(env).aside().timeout(limit).output_limit(2000),
        )
    }

    fn await_health(&self) -> Result<()> {
        for Health { command, timeout_ms, within_ms } in &self.service.health {
            let (began, limit) = (Instant::now(), Duration::from_millis(*timeout_ms));
            loop {
                let tried = self.run(command, limit, BTreeMap::new())?;
                if tried.success() {
                    break;
                } else if began.elapsed() > Duration::from_millis(*within_ms) {
                    return Err(self.failure("its health check does not pass", &tried));
                }
                thread::sleep((began.elapsed() / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE));
            }
        }
        Ok(())
    }

    fn failure(&self, what: &str, output: &Output) -> Error {
        let said = [&output.stdout[..], &output.stderr].concat();
        let parts = [what, &String::from_utf8_lossy(&said), &self.session.started_log()];
        let reason =
            Vec::from_iter(parts.map(str::trim).into_iter().filter(|it| !it.is_empty())).join("\n");
        Error::Service { name: self.service.name.clone(), reason }
    }
}

fn sidecar_spec(service: &Service, root: Root, main: &Spec) -> Spec {
    Spec {
        root,
        limits: service.limits.into(),
        env: service.env.iter().map(|it| (it.name.clone(), it.value.clone())).collect(),
        workdir: service.workdir.clone(),
        user: Some(ROOT.into()),
        needs_shell: false,
        ..main.clone()
    }
}

fn upload(session: &Session, service: &Service, environment: &Files) -> Result<()> {
    for upload in &service.uploads {
        if upload.replaces && upload.to != "/" {
            session.remove(&upload.to)?;
        }
        let (mut files, action) = (Files::new(), format!("copy files to {}", upload.to));
        let to = upload.to.trim_matches('/');
        match upload.from.as_ref().map(|from| (from, environment.get(from.as_str()))) {
            None => files.add_folder(to, environment),
            Some((from, None | Some(Entry::Folder))) => {
                files.add_folder(to, &environment.folder(from.as_str()))
            }
            Some((_, Some(entry))) => {
                to.to_owned().try_into().and_then(|to| files.insert(to, entry.clone()))
            }
        }
        .map_err(Error::during(action))?;
        session.copy_in_for_root(&files)?;
    }
    Ok(())
}
