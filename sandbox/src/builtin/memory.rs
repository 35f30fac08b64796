//! The memory limit, without a control group. It counts pages in use, and never address space.

use std::cmp::Reverse;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io, slice, thread};

use super::processes::{self, FileSizes, Process, bytes_in};
use super::watch::{Gauge, Reading};

const PRIVATE: [&str; 3] = ["RssAnon", "VmSwap", "VmPTE"];
/// A child that was started by `vfork` shows all its parent's memory as its own, for a moment.
const SECOND_LOOK: Duration = Duration::from_millis(50);

pub(super) struct Memory {
    root: PathBuf,
    /// The mount points of its file systems that lie in memory.
    in_memory: &'static [&'static str],
    limit: u64,
    disk: u64,
    devices_in_memory: Vec<u64>,
}

impl Memory {
    /// `root` is the session's, as the host reaches it.
    pub(super) fn new(root: PathBuf, in_memory: &'static [&str], limit: u64) -> io::Result<Self> {
        let device = |folder: &str| Ok(fs::metadata(root.join(folder))?.dev());
        let devices_in_memory = in_memory.iter().copied().map(device).collect::<io::Result<_>>()?;
        Ok(Self { disk: device("")?, devices_in_memory, root, in_memory, limit })
    }

    fn named_files(&self) -> u64 {
        let systems = self.in_memory.iter().flat_map(|it| rustix::fs::statvfs(self.root.join(it)));
        systems.map(|it| (it.f_blocks - it.f_bfree) * it.f_frsize).sum()
    }

    /// A page that several processes map is split among them. Files in memory are counted apart.
    fn share_of(&self, process: &Process, nameless: &FileSizes) -> u64 {
        let rollup = process.read("smaps_rollup");
        let mut shared = bytes_in(&rollup, &["Pss_Shmem"]);
        if shared > 0 {
            let mut is_counted = false;
            for line in process.read("smaps").lines() {
                if let Some(file) = mapped_file(line) {
                    is_counted =
                        self.devices_in_memory.contains(&file.0) || nameless.contains_key(&file);
                } else if is_counted {
                    shared = shared.saturating_sub(bytes_in(line, &["Pss"]));
                }
            }
        }
        shared + bytes_in(&rollup, &["Pss_Anon", "SwapPss"]) + process.bytes(&["VmPTE"])
    }
}

impl Gauge for Memory {
    const GROWTH: u64 = 8 << 20;
    const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
    const LONGEST_PAUSE: Duration = Duration::from_millis(250);

    fn check(&mut self) -> Reading {
        let all = processes::list(&self.root);
        let mut nameless = processes::nameless_files(&all);
        nameless.retain(|(on, _), _| *on != self.disk && !self.devices_in_memory.contains(on));
        let left = self.limit.saturating_sub(self.named_files() + nameless.values().sum::<u64>());

        // These counters cost little, but count a shared page once for each process.
        let at_most: u64 = all.iter().map(|it| it.bytes(&PRIVATE) + it.bytes(&["RssShmem"])).sum();
        if at_most <= left {
            return Reading::Within(left - at_most);
        }
        let held = |process: &Process| {
            let open = processes::nameless_files(slice::from_ref(process));
            open.keys().filter_map(|file| nameless.get(file)).sum::<u64>()
        };
        if all.iter().any(|process| process.bytes(&PRIVATE) > left) {
            // One process is too much by itself, so there is no doubt to wait for.
            let largest = all.iter().max_by_key(|it| it.bytes(&PRIVATE) + held(it));
            largest.into_iter().for_each(Process::kill);
            return Reading::Killed;
        }

        let mut shares: Vec<_> = all.iter().map(|it| (self.share_of(it, &nameless), it)).collect();
        let total = |shares: &[(u64, &Process)]| shares.iter().map(|it| it.0).sum::<u64>();
        if total(&shares) > left {
            thread::sleep(SECOND_LOOK);
            for (share, process) in &mut shares {
                *share = self.share_of(process, &nameless).min(*share);
            }
        }
        let mut used = total(&shares);
        if used <= left {
            return Reading::Within(left - used);
        }
        // As the kernel would: the largest first, until the others fit.
        shares.iter_mut().for_each(|(share, process)| *share += held(process));
        shares.sort_by_key(|(share, _)| Reverse(*share));
        for (share, process) in shares {
            if used > left {
                process.kill();
                used = used.saturating_sub(share);
            }
        }
        Reading::Killed
    }
}

/// The device and inode in a line such as `7f00-7f10 rw-s 00000000 00:01 1034 /memfd:a (deleted)`.
fn mapped_file(line: &str) -> Option<(u64, u64)> {
    let mut fields = line.split_ascii_whitespace().skip(3);
    let (major, minor) = fields.next()?.split_once(':')?;
    let [major, minor] = [major, minor].map(|number| u32::from_str_radix(number, 16).ok());
    Some((rustix::fs::makedev(major?, minor?), fields.next()?.parse().ok()?))
}
