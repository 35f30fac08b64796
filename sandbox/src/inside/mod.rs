//! The helper: a static program of ours that runs in the sandbox.

mod census;
pub(crate) mod record;
mod starting;
#[cfg(target_os = "linux")]
pub(crate) mod transfer;

use std::env::consts::ARCH;
use std::io::{self, Read};
use std::sync::atomic::Ordering;

use benchproof_objects::Files;

pub use self::census::Census;
pub(crate) use self::census::take as take_census;
use crate::backend::Backend;
use crate::running::{Running, Stdin, as_housekeeping, kill_group};
use crate::{Command, Error, Result, Session};

/// Empty if the build had no way to compile for Linux.
pub(crate) const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/helper"));
pub(crate) const HELPER: &str = "/.benchproof/helper";
/// Its exit code if this sandbox cannot hold what was asked for, though another could.
const UNFIT: i32 = 3;

pub(crate) fn files() -> Result<Files> {
    if PROGRAM.is_empty() {
        return Err(Error::during("add the helper")(format!(
            "this benchproof was built without it. Install a released one, or build it again \
             after `rustup target add {ARCH}-unknown-linux-musl`"
        )));
    }
    let mut files = Files::new();
    files.add_executable(&HELPER[1..], PROGRAM).map_err(Error::during("add the helper"))?;
    Ok(files)
}

pub(crate) fn install<B: Backend + ?Sized>(backend: &B) -> Result<()> {
    backend.put(&files()?)
}

pub(crate) fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Command {
    let words = words.into_iter().map(Into::into);
    as_housekeeping(Command::new([HELPER.to_owned()].into_iter().chain(words)))
}

pub(crate) fn cannot_run(action: &str, said: &str) -> Error {
    Error::during(action)(format!(
        "it needs an engine that runs {ARCH} programs, and a benchproof built after \
         `rustup target add {ARCH}-unknown-linux-musl` or with a static C library. {said}"
    ))
}

/// Runs the helper, while `talk` writes its input and reads its output.
pub(crate) fn converse<B: Backend + ?Sized, T>(
    backend: &B,
    command: &Command,
    action: &str,
    talk: impl FnOnce(&mut Running, Stdin) -> io::Result<T>,
) -> Result<T> {
    let (mut running, stdin) = Running::start(backend, command, true)?;
    let result = talk(&mut running, stdin);
    let is_cut_short = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe)
    };
    if result.as_ref().err().is_none_or(is_cut_short) {
        io::copy(&mut (&mut running).take(1 << 20), &mut io::sink())
            .map_err(Error::during(action))?;
    }
    let (action, reason, exit) = (action.to_owned(), running.stderr.text(), running.exit);
    if exit.is_none() {
        let group = running.group;
        drop(running);
        // Or it would go on sending what has been refused. That refusal is the error to report.
        drop(kill_group(backend, group));
    }
    match (result, exit) {
        (Ok(answer), Some(0)) => Ok(answer),
        (_, Some(126 | 127)) => Err(cannot_run(&action, &reason)),
        (_, Some(UNFIT)) => Err(Error::Unfit { action, reason }),
        (_, Some(1)) => Err(Error::Refused { action, reason }),
        (Err(error), _) => Err(error.downcast().map_or_else(Error::during(action), Error::Layer)),
        (Ok(_), code) => Err(Error::during(action)(format!("it ended with {code:?}: {reason}"))),
    }
}

impl Session {
    /// A command that runs the helper, which is put in place the first time.
    pub(crate) fn helper(
        &self,
        words: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Command> {
        if !self.has_helper.load(Ordering::Relaxed) {
            install(&*self.backend)?;
            self.has_helper.store(true, Ordering::Relaxed);
        }
        Ok(command(words))
    }

    /// Like [`Self::copy_in`] to `/`, and puts the helper in place by the way, which saves a call.
    pub fn copy_in_with_helper(&self, files: &Files) -> Result<()> {
        if PROGRAM.is_empty()
            || self.user.is_some()
            || self.has_helper.swap(true, Ordering::Relaxed)
        {
            return self.copy_in("/", files);
        }
        let mut all = self::files()?;
        all.add_folder("", files).map_err(Error::during("add the helper"))?;
        self.copy_in("/", &all)
    }
}
