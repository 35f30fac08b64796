//! Linux namespaces, with no daemon and no root.

mod cgroup;
mod namespaces;
mod process;
mod root;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{env, fs, thread};

use cgroup::Groups;
use namespaces::Namespaces;

use crate::backend::{Backend, Launch, Process};
use crate::owner::{self, Life, Owner};
use crate::session::unless_root;
use crate::{Command, Error, Kind, Resources, Result, Root, Sandbox, Session, Spec};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) struct Builtin;

/// Fields are dropped in order: processes, then their groups, then their files.
struct Running {
    namespaces: Namespaces,
    groups: Groups,
    _root: root::Folder,
    _owner: Owner,
}

fn require_root(user: Option<&str>) -> Result<()> {
    match unless_root(user) {
        Some(user) => Err(Error::unsupported(Kind::Builtin, format!("run as the user {user}"))),
        None => Ok(()),
    }
}

impl Sandbox for Builtin {
    fn kind(&self) -> Kind {
        Kind::Builtin
    }

    fn start(&self, spec: &Spec) -> Result<Session> {
        let environment = match &spec.root {
            Root::Host(files) => files,
            Root::Image(image) => {
                let action = format!("run the image {}: use --sandbox docker", image.name);
                return Err(Error::unsupported(Kind::Builtin, action));
            }
        };
        require_root(spec.user.as_deref())?;
        let workdir = spec.workdir.as_deref().unwrap_or("/app");
        let owner = Owner::new(Kind::Builtin)?;
        let root = root::Folder::create(owner.path(), environment, workdir)?;
        let namespaces = Namespaces::create(root.path())?;
        let groups = Groups::create(owner.path(), spec.limits);
        let defaults = [("PATH", PATH), ("HOME", "/root"), ("LANG", "C.UTF-8")];
        let mut session = Session {
            kind: Kind::Builtin,
            network_closed: true,
            enforced: groups.enforced,
            backend: Arc::new(Running { namespaces, groups, _root: root, _owner: owner }),
            env: BTreeMap::from(defaults.map(|(name, value)| (name.into(), value.into()))),
            workdir: Some(workdir.to_owned()),
            user: None,
        };
        if environment.get("setup.sh").is_some() {
            set_up(&session, spec)?;
        }
        // Only now, as a Dockerfile's steps do not see these either.
        session.env.extend(spec.env.clone());
        Ok(session)
    }

    fn resources(&self) -> Result<Resources> {
        let cpus = thread::available_parallelism().map_err(Error::during("count the CPUs"))?;
        let system = rustix::system::sysinfo();
        let memory = system.totalram as u128 * u128::from(system.mem_unit);
        let memory = u64::try_from(memory).unwrap_or(u64::MAX).min(cgroup::own_memory_limit());
        Ok(Resources { milli_cpus: cpus.get() as u64 * 1000, memory_mb: memory >> 20 })
    }

    fn cleanup(&self) -> Result<Vec<String>> {
        let temp = env::temp_dir();
        let listing = fs::read_dir(&temp).map_err(Error::during(format!("list {temp:?}")))?;
        let (prefix, mut removed) = (owner::prefix(Kind::Builtin), Vec::new());
        for entry in listing.flatten() {
            let folder = entry.path();
            if entry.file_name().to_string_lossy().starts_with(&prefix)
                && root::is_ours(&folder)
                && owner::life(&folder) == Life::Dead
            {
                cgroup::remove(&folder);
                root::remove(&folder);
                owner::forget(&folder);
                removed.push(format!("folder {}", folder.display()));
            }
        }
        Ok(removed)
    }
}

fn set_up(session: &Session, spec: &Spec) -> Result<()> {
    let script = Command::bash("exec bash /environment/setup.sh 2>&1").cwd("/environment");
    let output = session.exec(&script.timeout(spec.start_timeout).output_limit(4096))?;
    if output.success() {
        return Ok(());
    }
    let log = format!("{:?}\n{}", output.ending, String::from_utf8_lossy(&output.stdout).trim());
    Err(Error::Setup { script: "environment/setup.sh", log })
}

impl Backend for Running {
    fn spawn(&self, launch: &Launch) -> Result<Process> {
        require_root(launch.user)?;
        let groups = if launch.housekeeping { &[] } else { self.groups.joining_files() };
        process::spawn(self.namespaces.entry(groups).args(&launch.argv))
            .map_err(Error::during("enter the sandbox"))
    }

    fn memory_kills(&self) -> Result<u64> {
        self.namespaces.check_alive()?;
        self.groups.memory_kills().map_err(Error::during("read the memory group's counters"))
    }
}
