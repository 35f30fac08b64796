//! CPU, memory and process limits, wherever this user may make control groups.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Limits;
use crate::spec::CPU_PERIOD_MICROS;

const CONTROLLERS: [&str; 3] = ["cpu", "memory", "pids"];

/// This process's own group for one controller.
struct Own {
    folder: PathBuf,
    unified: bool,
}

impl Own {
    fn find(controller: &str) -> Option<Self> {
        let listing = fs::read_to_string("/proc/self/cgroup").ok()?;
        let path_of = |wanted: &str| {
            listing.lines().find_map(|line| {
                let (names, path) = line.split_once(':')?.1.split_once(':')?;
                names.split(',').any(|name| name == wanted).then_some(path)
            })
        };
        let (folder, unified) = match path_of(controller) {
            Some(path) => (format!("/sys/fs/cgroup/{controller}{path}"), false),
            None => (format!("/sys/fs/cgroup{}", path_of("")?), true),
        };
        Some(Self { folder: folder.into(), unified })
    }

    /// Version 2 gives no controllers to the children of a group that has processes, so there a
    /// session's group lies beside ours.
    fn group_of(&self, owner: &Path) -> Option<PathBuf> {
        let parent = if self.unified { self.folder.parent()? } else { &self.folder };
        let group = parent.join(owner.file_name()?);
        parent.join("cgroup.procs").exists().then_some(group)
    }
}

pub(super) struct Groups {
    owner: PathBuf,
    pub(super) enforced: Limits,
    joining_files: Vec<PathBuf>,
    memory_events: Option<PathBuf>,
}

impl Groups {
    /// A limit that cannot be set is left out of `enforced`.
    pub(super) fn create(owner: &Path, limits: Limits) -> Self {
        let mut groups = Self {
            owner: owner.to_owned(),
            enforced: Limits::default(),
            joining_files: Vec::new(),
            memory_events: None,
        };
        groups.enforced = Limits {
            milli_cpus: limits.milli_cpus.filter(|_| groups.limit_cpu(limits).is_some()),
            memory_mb: limits.memory_mb.filter(|_| groups.limit_memory(limits).is_some()),
            processes: limits.processes.filter(|it| {
                groups
                    .limit("pids", [("pids.max", it.to_string()), ("pids.max", it.to_string())])
                    .is_some()
            }),
            storage_mb: None,
        };
        groups
    }

    fn limit_cpu(&mut self, limits: Limits) -> Option<PathBuf> {
        let quota = limits.cpu_quota_micros()?;
        let unified = format!("{quota} {CPU_PERIOD_MICROS}");
        self.limit("cpu", [("cpu.cfs_quota_us", quota.to_string()), ("cpu.max", unified)])
    }

    fn limit_memory(&mut self, limits: Limits) -> Option<()> {
        let bytes = limits.memory_bytes()?.to_string();
        let settings = [("memory.limit_in_bytes", bytes.clone()), ("memory.max", bytes.clone())];
        let group = self.limit("memory", settings)?;
        // At most one of these exists, and neither does on a kernel that does not count swap.
        let _ = set(&group.join("memory.memsw.limit_in_bytes"), &bytes);
        let _ = set(&group.join("memory.swap.max"), "0");
        let counters = ["memory.oom_control", "memory.events"].map(|name| group.join(name));
        self.memory_events = counters.into_iter().find(|file| file.exists());
        Some(())
    }

    /// `settings` are a file and its value in version 1, then in version 2.
    fn limit(&mut self, controller: &str, settings: [(&str, String); 2]) -> Option<PathBuf> {
        let own = Own::find(controller)?;
        let group = own.group_of(&self.owner)?;
        let (file, value) = &settings[usize::from(own.unified)];
        fs::create_dir_all(&group).and_then(|()| set(&group.join(file), value)).ok()?;
        // Moving one thread spares a wait of several milliseconds for a machine-wide lock.
        let joining = group.join(if own.unified { "cgroup.procs" } else { "tasks" });
        if !self.joining_files.contains(&joining) {
            self.joining_files.push(joining);
        }
        Some(group)
    }

    /// A process joins the groups by writing 0 to each.
    pub(super) fn joining_files(&self) -> &[PathBuf] {
        &self.joining_files
    }

    pub(super) fn memory_kills(&self) -> io::Result<u64> {
        let Some(file) = &self.memory_events else { return Ok(0) };
        Ok(crate::backend::count_of_memory_kills(&fs::read_to_string(file)?))
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        remove(&self.owner);
    }
}

fn set(file: &Path, value: &str) -> io::Result<()> {
    io::Write::write_all(&mut fs::OpenOptions::new().write(true).open(file)?, value.as_bytes())
}

pub(super) fn remove(owner: &Path) {
    for group in CONTROLLERS.iter().filter_map(|name| Own::find(name)?.group_of(owner)) {
        // The process that entered the sandbox for a command outlives it by a moment.
        for _ in 0..200 {
            match fs::remove_dir(&group) {
                Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
                _ => break,
            }
        }
    }
}

/// In bytes: the tightest limit on this process.
pub(super) fn own_memory_limit() -> u64 {
    let Some(own) = Own::find("memory") else { return u64::MAX };
    let name = if own.unified { "memory.max" } else { "memory.limit_in_bytes" };
    let limit_of = |group: &Path| fs::read_to_string(group.join(name)).ok()?.trim().parse().ok();
    own.folder.ancestors().filter_map(limit_of).min().unwrap_or(u64::MAX)
}
