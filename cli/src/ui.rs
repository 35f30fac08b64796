//! All output goes through here. Results go to standard output, all else to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use benchproof_analysis::words::timestamp;
pub(crate) use benchproof_formats::count;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::{Failure, Result};

pub(crate) struct Ui {
    json: bool,
    aside: bool,
    quiet: bool,
    has_result: AtomicBool,
}

#[derive(Serialize)]
struct Failed<'a> {
    ok: bool,
    error: &'a str,
    hint: Option<&'a str>,
}

impl Ui {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, aside: false, quiet: false, has_result: AtomicBool::new(false) }
    }

    /// For a command that runs within another: its result is only a note.
    pub(crate) fn aside() -> Self {
        Self { aside: true, ..Self::new(false) }
    }

    /// It prints no result, report or progress.
    pub(crate) fn quiet() -> Self {
        Self { quiet: true, ..Self::new(false) }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// A command's one result: `json` with `--json`, otherwise what `text` gives.
    pub(crate) fn result<T: Display>(
        &self,
        json: &impl Serialize,
        text: impl FnOnce() -> T,
    ) -> Result {
        if self.quiet {
            return Ok(());
        }
        if self.aside {
            self.note(text());
            return Ok(());
        }
        let output = if self.json {
            serde_json::to_string_pretty(json)?
        } else {
            printable(text().to_string().trim_end()).into_owned()
        };
        if output.is_empty() { Ok(()) } else { self.bytes(format!("{output}\n").as_bytes()) }
    }

    /// A line of a long command's report as it goes. With `--json` it goes to standard error.
    pub(crate) fn say(&self, line: impl Display) {
        if self.json || self.aside {
            self.note(line);
        } else if !self.quiet {
            drop(writeln!(io::stdout(), "{}", printable(&line.to_string())));
        }
    }

    /// Exact bytes, for output that is data.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> Result {
        self.has_result.store(true, Ordering::Relaxed);
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::environment(error).about("cannot write the output"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn note(&self, line: impl Display) {
        drop(writeln!(io::stderr(), "{}", printable(&line.to_string())));
    }

    pub(crate) fn warn(&self, line: impl Display) {
        self.note(format_args!("warning: {line}"));
    }

    /// Shown only on a terminal, and cleared when dropped.
    pub(crate) fn progress(&self, what: &'static str, total: u64) -> ProgressBar {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}");
        if self.quiet {
            return ProgressBar::hidden();
        }
        ProgressBar::new(total)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_prefix(what)
            .with_finish(ProgressFinish::AndClear)
    }

    /// Likewise for bytes. It is told how many are done, and how many there are.
    pub(crate) fn transfer(&self, what: &'static str) -> impl Fn(u64, u64) + Sync + use<> {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {bytes}/{total_bytes} {eta}");
        let bar = self.progress(what, 0);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    /// For a failure that the command goes on from.
    pub(crate) fn report(&self, failure: &Failure) {
        self.note(format_args!("error: {}", failure.message));
        if let Some(hint) = &failure.hint {
            self.note(format_args!("hint: {hint}"));
        }
    }

    /// Reports all but the last, which is left for the command to end with.
    pub(crate) fn end_with(&self, mut failures: Vec<Failure>) -> Result {
        let last = failures.pop();
        failures.iter().for_each(|failure| self.report(failure));
        last.map_or(Ok(()), Err)
    }

    pub(crate) fn fail(&self, failure: &Failure) {
        self.report(failure);
        if self.json && !self.has_result.load(Ordering::Relaxed) {
            let json = Failed { ok: false, error: &failure.message, hint: failure.hint.as_deref() };
            drop(self.result(&json, String::new));
        }
    }
}

/// Strangers' text must not drive the terminal.
fn printable(text: &str) -> Cow<'_, str> {
    let drives = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(drives) {
        return text.into();
    }
    let shown = |c: char| if drives(c) { c.escape_default().to_string() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}
