//! The storage limit. No user but root can set a quota, so the session's files are measured.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::processes;
use super::watch::{Gauge, Reading};

/// What may still be written after a kill, so that the work can be collected.
const ROOM_TO_COLLECT: u64 = 32 << 20;
const MEASURE_AT_LEAST_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Storage {
    root: PathBuf,
    disk: u64,
    du: Command,
    /// On top of what the session started with, as an image is no part of its limit either.
    limit: u64,
    /// Above `limit` from a kill until the files fit again.
    ceiling: u64,
    used: u64,
    /// On the whole disk, when `used` was measured.
    free: u64,
    next_measure: Instant,
}

impl Storage {
    /// `root` is the session's, as the host reaches it. `du` prints the bytes that its files take.
    pub(super) fn new(root: PathBuf, du: Command, limit: u64) -> io::Result<Self> {
        let (disk, next_measure) = (fs::metadata(&root)?.dev(), Instant::now());
        let mut storage =
            Self { root, disk, du, limit, ceiling: limit, used: 0, free: 0, next_measure };
        storage.measure()?;
        storage.limit = limit.saturating_add(storage.used);
        storage.ceiling = storage.limit;
        Ok(storage)
    }

    fn free_now(&self) -> u64 {
        rustix::fs::statvfs(&self.root).map_or(0, |disk| disk.f_bfree * disk.f_frsize)
    }

    fn measure(&mut self) -> io::Result<()> {
        let (began, free) = (Instant::now(), self.free_now());
        // It also fails if a file goes while it looks, and still prints the sum.
        let output = self.du.output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let named = printed.split('\t').next().and_then(|bytes| bytes.parse::<u64>().ok());
        let named = named.ok_or_else(|| io::Error::other(format!("du: {}", output.status)))?;
        let nameless = processes::nameless_files(&processes::list(&self.root));
        let on_disk = nameless.iter().filter(|((device, _), _)| *device == self.disk);
        (self.used, self.free) = (named + on_disk.map(|(_, bytes)| bytes).sum::<u64>(), free);
        self.next_measure = Instant::now() + MEASURE_AT_LEAST_EVERY.max(began.elapsed() * 20);
        Ok(())
    }
}

impl Gauge for Storage {
    const GROWTH: u64 = 4 << 20;
    const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
    const LONGEST_PAUSE: Duration = Duration::from_millis(250);

    fn check(&mut self) -> Reading {
        // Walking the files is slow, so between walks all that the disk has lost is taken as ours.
        let at_most = self.used + self.free.saturating_sub(self.free_now());
        if at_most <= self.ceiling && Instant::now() < self.next_measure {
            return Reading::Within(self.ceiling - at_most);
        }
        // A walk that cannot start is tried again at once, and is no reason to kill.
        if self.measure().is_err() {
            return Reading::Within(0);
        }
        if self.used <= self.limit {
            self.ceiling = self.limit;
        }
        if self.used <= self.ceiling {
            return Reading::Within(self.ceiling - self.used);
        }
        processes::kill_all(&self.root);
        let _ = self.measure();
        self.ceiling = self.limit.max(self.used + ROOM_TO_COLLECT);
        Reading::Killed
    }
}
