//! Linux namespaces, with no daemon and no root.

mod cgroup;
mod filter;
mod images;
mod isolated;
mod launcher;
mod memory;
mod mounts;
mod namespaces;
mod process;
mod processes;
mod root;
mod storage;
mod unpacked;
mod users;
mod watch;

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};
use std::{env, fs, thread};

use benchproof_formats::task::Build;
use benchproof_images::ShelfWriter;
use benchproof_objects::{Files, FilesLimit};
use cgroup::Groups;
use launcher::Launcher;
use memory::Memory;
use mounts::Steps;
use namespaces::Namespaces;
use rustix::process::Resource;
use storage::Storage;
use unpacked::Unpacked;
pub(crate) use unpacked::remove_unused;
use users::Users;
use watch::Watch;

use crate::backend::{Backend, Launch, Process};
use crate::inside::{HELPER, transfer};
use crate::owner::{self, Life, Owner};
use crate::session::unless_root;
use crate::{
    Command, Depot, Error, FileSource, Image, Kind, Limits, Resources, Result, Root, Sandbox,
    Session, Spec, Startup,
};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// How many processes our own commands may start once the task has used up its own.
const SPARE_PROCESSES: u64 = 64;

pub(crate) struct Builtin {
    pub(crate) depot: Arc<Depot>,
    pub(crate) files: FileSource,
}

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
    start: Start,
}

/// What a session begins with.
struct Start {
    /// `None` is the host's programs.
    image: Option<Unpacked>,
    users: &'static Users,
    /// Who runs a command that names no one.
    user: String,
    workdir: String,
    variables: Vec<String>,
}

impl Start {
    fn require(&self, user: &str) -> Result<()> {
        match (unless_root(Some(user)).filter(|_| !self.users.are_many()), &self.image) {
            (None, _) => Ok(()),
            (Some(user), None) => {
                Err(Error::unsupported(Kind::Builtin, format!("run as the user {user}")))
            }
            (Some(user), Some(_)) => {
                Err(Error::NeedsUsers { why: format!("it runs as the user {user}") })
            }
        }
    }
}

impl Builtin {
    fn beginning(&self, spec: &Spec) -> Result<Start> {
        let usual = [format!("PATH={PATH}")].into_iter();
        let (image, users, variables) = match &spec.root {
            Root::Host(_) => {
                (None, Users::only_root(), usual.chain(["LANG=C.UTF-8".into()]).collect())
            }
            Root::Image(image) => {
                let unpacked = Unpacked::of(&self.depot, self.obtain(image)?)?;
                let own =
                    usual.chain(["HOSTNAME=sandbox".into()]).chain(unpacked.config.variables());
                let variables = own.filter(|it| it.contains('=') && !it.contains('\0')).collect();
                (Some(unpacked), Users::all(), variables)
            }
        };
        let setting = |name| image.as_ref().and_then(|it| it.config.setting(name));
        let user = spec.user.as_deref().or(setting("User")).unwrap_or("0").to_owned();
        let workdir = spec.workdir.as_deref().or(setting("WorkingDir"));
        let workdir = workdir.unwrap_or(if image.is_some() { "/" } else { "/app" }).to_owned();
        let start = Start { image, users, user, workdir, variables };
        start.require(&start.user).map(|()| start)
    }
}

impl Sandbox for Builtin {
    fn kind(&self) -> Kind {
        Kind::Builtin
    }

    fn files(&self) -> FileSource {
        self.files
    }

    fn start(&self, spec: &Spec) -> Result<Session> {
        let running = Arc::new(Running::start(self.beginning(spec)?, spec)?);
        let Start { image, users, user, workdir, .. } = &running.start;
        let mut session = Session {
            kind: Kind::Builtin,
            network_closed: true,
            is_on_host: image.is_none(),
            lacks_users: image.is_some() && !users.are_many(),
            enforced: Limits {
                milli_cpus: running.groups.enforced.milli_cpus,
                processes: running.groups.enforced.processes.or(running.most_processes),
                ..spec.limits
            },
            backend: running.clone(),
            env: Default::default(),
            workdir: Some(workdir.clone()),
            user: unless_root(Some(user)),
            has_helper: true.into(),
        };
        if matches!(&spec.root, Root::Host(environment) if environment.get("setup.sh").is_some()) {
            set_up(&session, spec)?;
        }
        if let Some(megabytes) = spec.limits.storage_mb {
            running.watch_storage(bytes(megabytes))?;
        }
        // Only now, as a Dockerfile's steps do not see these either.
        session.env.extend(spec.env.clone());
        Ok(session)
    }

    fn pin(&self, name: &str) -> Result<Image> {
        self.pin_image(name)
    }

    fn find(&self, name: &str) -> Result<Option<Image>> {
        self.depot.named(name)
    }

    fn fetch(&self, image: &Image) -> Result<()> {
        self.obtain(image).map(drop)
    }

    fn save(&self, images: &[Image], archive: &mut dyn Write) -> Result<()> {
        self.save_images(images, archive)
    }

    fn load(&self, archive: Box<dyn Read + Send>) -> Result<Vec<Image>> {
        self.depot.load(archive)
    }

    fn shelve(&self, image: &Image, writer: &mut ShelfWriter) -> Result<()> {
        let (shelf, config) = self.obtain(image)?;
        Ok(writer.add_image(&shelf, &config)?)
    }

    fn startup(&self, image: &Image) -> Result<Startup> {
        Startup::of(&self.obtain(image)?.1)
    }

    fn build(&self, name: &str, context: &Files, how: &Build) -> Result<Image> {
        self.build_image(name, context, how)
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
                root::remove(&folder.join(root::SESSION));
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
    fn start(start: Start, Spec { root, limits, .. }: &Spec) -> Result<Self> {
        let (owner, limits) = (Owner::new(Kind::Builtin)?, *limits);
        let (memory_bytes, layers) =
            (limits.memory_mb.map(bytes), start.image.iter().flat_map(Unpacked::top_first));
        let layers = Vec::from_iter(layers);
        let (root, steps, in_memory) = match root {
            Root::Host(environment) => (
                root::Folder::on_host(owner.path(), environment, &start.workdir)?,
                Steps::on_host(memory_bytes),
                &["dev", "etc"][..],
            ),
            Root::Image(_) => (
                root::Folder::over(owner.path(), &layers)?,
                Steps::over_layers(layers.len(), &start.workdir, memory_bytes),
                &["dev"][..],
            ),
        };
        let steps = steps.map_err(Error::during("list this machine's mounts"))?;
        let namespaces = Namespaces::create(&root.path(), start.users, &steps)?;
        let groups = Groups::create(owner.path(), limits);
        let memory = memory_bytes.filter(|_| groups.enforced.memory_mb.is_none());
        let memory =
            memory.map(|limit| Memory::new(namespaces.root(), in_memory, limit)).transpose();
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
            start,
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
        let user = launch.user.unwrap_or(&self.start.user);
        self.start.require(user)?;
        let (groups, spare) = match launch.housekeeping {
            true => (&[][..], SPARE_PROCESSES),
            false => (self.groups.joining_files(), 0),
        };
        let mut command = self.namespaces.entry(groups, self.most_processes.map(|it| it + spare));
        command.args([HELPER, "as", user]).args(&self.start.variables).arg("--").args(&launch.argv);
        process::spawn(&self.launcher, command).map_err(Error::during("enter the sandbox"))
    }

    fn has_shell(&self) -> bool {
        false
    }

    fn put(&self, files: &Files) -> Result<()> {
        transfer::put(self, files)
    }

    fn get(&self, folder: &str, name: &str, limit: FilesLimit) -> Result<Files> {
        transfer::get(self, folder, name, limit)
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
