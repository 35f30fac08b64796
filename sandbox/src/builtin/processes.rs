//! A session's processes, seen and killed from outside, through the session's own /proc.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::process::{Signal, pidfd_send_signal};

const KILL_ROUNDS: usize = 100;

/// Bytes in use, by device and inode.
pub(super) type FileSizes = BTreeMap<(u64, u64), u64>;

pub(super) struct Process {
    folder: PathBuf,
    /// That of a thread which is alive, as the first one may end before the others.
    thread: PathBuf,
    status: String,
}

/// All that are alive, but for the first, which is ours. `root` is the session's, from the host.
pub(super) fn list(root: &Path) -> Vec<Process> {
    let is_task = |folder: &PathBuf| {
        let id = folder.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok());
        id.is_some_and(|id| id != 1)
    };
    entries(&root.join("proc")).filter(is_task).filter_map(Process::at).collect()
}

/// Whether none is left.
pub(super) fn kill_all(root: &Path) -> bool {
    (0..KILL_ROUNDS).any(|_| {
        let left = list(root);
        left.iter().for_each(Process::kill);
        thread::sleep(Duration::from_millis(if left.is_empty() { 0 } else { 20 }));
        left.is_empty()
    })
}

/// The files that are open but have no name: deleted ones, and those made by `memfd_create`.
pub(super) fn nameless_files(processes: &[Process]) -> FileSizes {
    let open = processes.iter().flat_map(|process| entries(&process.thread.join("fd")));
    let files = open.filter_map(|descriptor| fs::metadata(descriptor).ok());
    let nameless = files.filter(|file| file.is_file() && file.nlink() == 0);
    nameless.map(|file| ((file.dev(), file.ino()), file.blocks() * 512)).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The sum of these fields, in a file whose lines are like `RssAnon:  12 kB`.
pub(super) fn bytes_in(text: &str, fields: &[&str]) -> u64 {
    let kilobytes = text.lines().filter_map(|line| {
        let (_, value) = line.split_once(':').filter(|(name, _)| fields.contains(name))?;
        value.trim().strip_suffix(" kB")?.parse::<u64>().ok()
    });
    kilobytes.sum::<u64>() << 10
}

/// Empty if the process has ended. Its name, and those of its files, need not be UTF-8.
fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

impl Process {
    fn at(folder: PathBuf) -> Option<Self> {
        let alive = |thread: PathBuf| {
            let status = text(&thread.join("status"));
            status.contains("\nVmSize:").then(|| Self { folder: folder.clone(), thread, status })
        };
        alive(folder.clone()).or_else(|| entries(&folder.join("task")).find_map(alive))
    }

    /// From its `status`, as it was when the process was listed.
    pub(super) fn bytes(&self, fields: &[&str]) -> u64 {
        bytes_in(&self.status, fields)
    }

    pub(super) fn read(&self, file: &str) -> String {
        text(&self.thread.join(file))
    }

    pub(super) fn kill(&self) {
        // It may have ended by itself.
        let _ = File::open(&self.folder).map(|process| pidfd_send_signal(process, Signal::KILL));
    }
}
