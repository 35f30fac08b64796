//! The hub's time. A log's time never goes back, so one entry from a clock that has leapt ahead
//! would end every claim. The system's clock is therefore held against the time since boot.
//!
//! Like the clock that it guards, this is one for the whole process.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use benchproof_store::durable;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::layout;

/// The system's clock is followed through a step ahead of up to this many seconds.
const LARGEST_STEP: u64 = 60;
const HOUR: u64 = 60 * 60;
/// With the system's clock this far ahead, the hub stops.
const LARGEST_LEAP: u64 = 24 * HOUR;
/// Across a reboot nothing tells a leap from downtime, so up to this much counts as downtime.
const LONGEST_GAP: u64 = 7 * 24 * HOUR;

static KEEPER: LazyLock<Mutex<Keeper>> = LazyLock::new(|| Mutex::new(Keeper::new()));

struct Keeper {
    last: Reading,
    at: Instant,
}

/// The hub's time at one moment. All are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Reading {
    uptime: u64,
    time: u64,
    /// The latest that `time` has been.
    latest: u64,
    /// By how much the system's clock has leapt past `time`.
    ahead: u64,
}

#[derive(Serialize, Deserialize)]
struct Note {
    boot: Option<String>,
    #[serde(flatten)]
    reading: Reading,
}

impl Reading {
    fn believing(system: u64, uptime: u64) -> Self {
        Self { uptime, time: system, latest: system, ahead: 0 }
    }

    /// A later reading within the same boot.
    fn then(self, system: u64, uptime: u64) -> Self {
        // A clock that was set back may return to where it has been.
        let due = self.time.saturating_add(uptime.saturating_sub(self.uptime)).max(self.latest);
        let time = if system.saturating_sub(due) <= LARGEST_STEP { system } else { due };
        Self { uptime, time, latest: self.latest.max(time), ahead: system - time }
    }

    /// The first reading of another boot. `alive` is the last sign of life besides this reading.
    fn after_reboot(self, system: u64, uptime: u64, alive: u64) -> Result<Self, Error> {
        let latest = self.latest.max(alive);
        let gap = system.saturating_sub(latest);
        // A clock that had leapt, and has not gone back since, may well be wrong still.
        let has_leapt = self.ahead > 0 && system >= self.time.saturating_add(self.ahead);
        if has_leapt || gap >= LONGEST_GAP {
            return Err(Error::ClockLeapt { seconds: gap });
        }
        Ok(Self { latest: latest.max(system), ..Self::believing(system, uptime) })
    }

    fn checked(self) -> Result<Self, Error> {
        match self.ahead {
            seconds @ LARGEST_LEAP.. => Err(Error::ClockLeapt { seconds }),
            _ => Ok(self),
        }
    }
}

impl Keeper {
    fn new() -> Self {
        Self { last: Reading::believing(system(), uptime().unwrap_or(0)), at: Instant::now() }
    }

    fn read(&mut self) -> Reading {
        let passed = std::time::Duration::from_secs(self.at.elapsed().as_secs());
        // Whole seconds only, so that frequent readings lose none of the fractions.
        self.at += passed;
        let uptime = uptime().unwrap_or(self.last.uptime + passed.as_secs());
        self.last = self.last.then(system(), uptime);
        self.last
    }
}

fn keeper() -> MutexGuard<'static, Keeper> {
    KEEPER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The system's clock, unguarded, in Unix seconds.
pub(crate) fn system() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Unlike an `Instant`, it outlasts the process, and counts the time that the machine slept.
fn uptime() -> Option<u64> {
    fs::read_to_string("/proc/uptime").ok()?.split('.').next()?.parse().ok()
}

fn boot() -> Option<String> {
    let id = uptime().and(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok())?;
    Some(id.trim().to_owned())
}

/// The hub's time, in Unix seconds.
pub(crate) fn time() -> u64 {
    keeper().read().time
}

/// The time for new entries. It fails if the hub must stop.
pub(crate) fn time_to_sign() -> Result<u64, Error> {
    Ok(keeper().read().checked()?.time)
}

/// Goes on from the time of the last hub over `store`. `alive` is the log's last sign of life.
pub(crate) fn resume(store: &Path, alive: Option<u64>, accept_clock: bool) -> Result<(), Error> {
    let path = layout::clock_file(store);
    let (system, uptime) = (system(), keeper().read().uptime);
    let first = if accept_clock {
        Reading::believing(system, uptime)
    } else {
        let alive = alive.unwrap_or(system);
        match read_note(&path)? {
            Some(note) if note.boot.is_some() && note.boot == boot() => {
                note.reading.then(system, uptime).checked()?
            }
            Some(note) => note.reading.after_reboot(system, uptime, alive)?,
            None => Reading::believing(alive, 0).after_reboot(system, uptime, alive)?,
        }
    };
    write_note(&path, first)?;
    keeper().last = first;
    Ok(())
}

fn read_note(path: &Path) -> Result<Option<Note>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => serde_json::from_slice(&bytes.map_err(Error::io("read", path))?)
            .map_err(|source| Error::ClockNote { path: path.to_owned(), source }),
    }
}

fn write_note(path: &Path, reading: Reading) -> Result<(), Error> {
    let bytes = serde_json::to_vec(&Note { boot: boot(), reading })
        .map_err(|source| Error::ClockNote { path: path.to_owned(), source })?;
    Ok(durable::write(path, &bytes)?)
}

/// Keeps the note that the next hub resumes from up to date.
pub(crate) struct NoteTaker {
    path: PathBuf,
    noted: Option<Reading>,
}

impl NoteTaker {
    pub(crate) fn new(store: &Path) -> Self {
        Self { path: layout::clock_file(store), noted: None }
    }

    /// Writes it each hour, and when the system's clock has leapt.
    pub(crate) fn tick(&mut self) -> Result<(), Error> {
        let now = keeper().read();
        let is_current = |noted: Reading| {
            let passed = now.uptime.saturating_sub(noted.uptime);
            passed < HOUR
                && now.ahead.abs_diff(noted.ahead) < LARGEST_STEP
                && now.time.abs_diff(noted.time + passed) < LARGEST_STEP / 2
        };
        if self.noted.is_some_and(is_current) {
            return Ok(());
        }
        if now.ahead > 0 {
            tracing::warn!(
                seconds = now.ahead,
                "the system's clock has leapt ahead, and the hub keeps its own time; \
                 if the clock is right, restart the hub with --accept-clock"
            );
        }
        write_note(&self.path, now)?;
        self.noted = Some(now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: u64 = 1_800_000_000;
    const START: Reading = Reading { uptime: 100, time: NOON, latest: NOON, ahead: 0 };

    #[test]
    fn a_small_step_is_followed_and_a_leap_of_hours_is_not() {
        assert_eq!(START.then(NOON + 70, 110).time, NOON + 70);
        let leapt = START.then(NOON + 10 + 3 * HOUR, 110);
        assert_eq!((leapt.time, leapt.ahead), (NOON + 10, 3 * HOUR));
        assert_eq!(leapt.then(NOON + 500 + 3 * HOUR, 600).time, NOON + 500);
        assert_eq!(leapt.then(NOON + 500, 600), Reading::believing(NOON + 500, 600));
        assert!(leapt.checked().is_ok());
        assert!(START.then(NOON + LARGEST_LEAP, 100).checked().is_err());
    }

    #[test]
    fn a_clock_that_goes_back_and_returns_makes_no_leap() {
        let back = START.then(NOON - 3 * HOUR, 110);
        assert_eq!(back.then(NOON + 20, 120), Reading::believing(NOON + 20, 120));
        // The log's time has stood at noon meanwhile, and goes on from there.
        assert_eq!(back.then(NOON + HOUR, 100 + HOUR).time, NOON);
    }

    #[test]
    fn a_month_of_downtime_within_one_boot_is_no_leap() {
        let month = 30 * 24 * HOUR;
        assert_eq!(START.then(NOON + month, 100 + month).ahead, 0);
    }

    #[test]
    fn after_a_reboot_a_week_or_a_known_leap_is_asked_about() {
        let starts = |last: Reading, system| last.after_reboot(system, 5, 0).is_ok();
        assert!(starts(START, NOON + LONGEST_GAP - 1) && !starts(START, NOON + LONGEST_GAP));
        let leapt = START.then(NOON + 3 * HOUR, 100);
        assert!(starts(leapt, NOON + 300) && !starts(leapt, NOON + 3 * HOUR + 300));
    }
}
