//! Linux namespaces, with no daemon and no root.

mod cgroup;
mod filter;
mod launcher;
mod memory;
mod namespaces;
mod process;
mod processes;
mod root;
mod storage;
mod watch;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::{env, fs, thread};

use benchproof_objects::Files;
use cgroup::Groups;
use launcher::Launcher;
use memory::Memory;
use namespaces::Namespaces;
use rustix::process::Resource;
use storage::Storage;
use watch::Watch;

use crate::backend::{Backend, Launch, Process};
use crate::owner::{self, Life, Owner};
use crate::session::unless_root;
use crate::{Command, Error, Kind, Limits, Resources, Result, Root, Sandbox, Session, Spec};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// How many processes our own commands may start once the task has used up its own.
const SPARE_PROCESSES: u64 = 64;

pub(crate) struct Builtin;

/// Fields are dropped in order: watches, processes, then their groups, then their files.
struct Running {
    /// `None` if a control group holds the limit, or there is none. Likewise `most_processes`.
    memory: Option<Watch>,
    storage: OnceLock<Watch>,
    most_processes: Option<u64>,
    launcher: Launcher,
    namespaces: Namespaces,
    groups: Groups,
    root: root::Folder,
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
        let running = Arc::new(Running::start(environment, workdir, spec.limits)?);
        let defaults = [("PATH", PATH), ("HOME", "/root"), ("LANG", "C.UTF-8")];
        let mut session = Session {
            kind: Kind::Builtin,
            network_closed: true,
            enforced: Limits {
                milli_cpus: running.groups.enforced.milli_cpus,
                processes: running.groups.enforced.processes.or(running.most_processes),
                ..spec.limits
            },
            backend: running.clone(),
            env: BTreeMap::from(defaults.map(|(name, value)| (name.into(), value.into()))),
            workdir: Some(workdir.to_owned()),
            user: None,
            has_helper: false.into(),
        };
        if environment.get("setup.sh").is_some() {
            set_up(&session, spec)?;
        }
        if let Some(megabytes) = spec.limits.storage_mb {
            running.watch_storage(bytes(megabytes))?;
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

fn bytes(megabytes: u64) -> u64 {
    crate::spec::scaled(megabytes, 1 << 20).unsigned_abs()
}

/// The value for `RLIMIT_NPROC`, where that bounds a session. The kernel exempts the host's root,
/// and before 5.14 it counts all the user's processes, and not those of one user namespace.
fn process_rlimit(wanted: u64) -> Option<u64> {
    let system = rustix::system::uname();
    let numbers = system.release().to_str().ok()?.split(|c: char| !c.is_ascii_digit());
    let version: Vec<u32> = numbers.take(2).map_while(|number| number.parse().ok()).collect();
    let allowed = rustix::process::getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX);
    let binds = version[..] >= [5, 14][..] && !rustix::process::getuid().is_root();
    binds.then_some(wanted.min(allowed.saturating_sub(SPARE_PROCESSES)))
}

impl Running {
    fn start(environment: &Files, workdir: &str, limits: Limits) -> Result<Self> {
        let owner = Owner::new(Kind::Builtin)?;
        let root = root::Folder::create(owner.path(), environment, workdir)?;
        let memory_bytes = limits.memory_mb.map(bytes);
        let namespaces = Namespaces::create(root.path(), memory_bytes)?;
        let groups = Groups::create(owner.path(), limits);
        let memory = memory_bytes.filter(|_| groups.enforced.memory_mb.is_none());
        let memory = memory.map(|limit| Memory::new(namespaces.root(), limit)).transpose();
        let processes = limits.processes.filter(|_| groups.enforced.processes.is_none());
        Ok(Self {
            memory: memory.map_err(Error::during("watch the sandbox's memory"))?.map(Watch::start),
            storage: OnceLock::new(),
            most_processes: processes.and_then(process_rlimit),
            launcher: Launcher::new(limits.storage_mb.map(bytes))?,
            namespaces,
            groups,
            root,
            _owner: owner,
        })
    }

    fn watch_storage(&self, limit: u64) -> Result<()> {
        let du = self.namespaces.du(&self.root.path());
        let storage = Storage::new(self.namespaces.root(), du, limit)
            .map_err(Error::during("measure the sandbox's files"))?;
        self.storage.get_or_init(|| Watch::start(storage));
        Ok(())
    }
}

impl Backend for Running {
    fn spawn(&self, launch: &Launch) -> Result<Process> {
        require_root(launch.user)?;
        let (groups, spare) = match launch.housekeeping {
            true => (&[][..], SPARE_PROCESSES),
            false => (self.groups.joining_files(), 0),
        };
        let mut command = self.namespaces.entry(groups, self.most_processes.map(|it| it + spare));
        command.args(&launch.argv);
        process::spawn(&self.launcher, command).map_err(Error::during("enter the sandbox"))
    }

    fn memory_kills(&self) -> Result<u64> {
        self.namespaces.check_alive()?;
        match &self.memory {
            Some(watch) => Ok(watch.kills()),
            None => (self.groups.memory_kills())
                .map_err(Error::during("read the memory group's counters")),
        }
    }

    fn storage_kills(&self) -> u64 {
        self.storage.get().map_or(0, Watch::kills)
    }

    fn restart(&self) -> Option<Result<()>> {
        processes::kill_all(&self.namespaces.root()).then_some(Ok(()))
    }
}
