//! The demo's people. Each has a home and a key, and runs this same program, as a user would.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};

const CHECK_FAILED: i32 = 1;

#[derive(Clone)]
pub(crate) struct Person<'a> {
    pub(crate) name: &'static str,
    /// Within `dir`, like every path that the demo passes.
    pub(crate) home: &'static str,
    pub(crate) store: &'static str,
    pub(crate) dir: &'a Path,
    pub(crate) sandbox: &'a str,
    pub(crate) say: &'a (dyn Fn(&str) + Sync),
}

impl Person<'_> {
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.dir.join(relative)
    }

    pub(crate) fn says(&self, line: impl AsRef<str>) {
        (self.say)(line.as_ref());
    }

    /// Shows the command, runs it, and shows what it printed.
    pub(crate) fn shows(&self, args: &[&str]) -> Result {
        self.announce(args);
        self.quote(&self.does(args)?);
        Ok(())
    }

    /// Standard output of a command that must succeed.
    pub(crate) fn does(&self, args: &[&str]) -> Result<String> {
        let output = self.run(args)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let (command, code) = (args.join(" "), output.status.code());
        Err(Error::Failed { command, code, printed: printed(&output) })
    }

    /// One text field of a command's JSON.
    pub(crate) fn asks(&self, args: &[&str], field: &str) -> Result<String> {
        let json: serde_json::Value =
            serde_json::from_str(&self.does(&[args, &["--json"]].concat())?)?;
        Ok(json[field].as_str().unwrap_or_default().to_owned())
    }

    /// Runs a check that must fail, and shows why it did.
    pub(crate) fn catches(&self, args: &[&str]) -> Result {
        self.announce(args);
        let output = self.run(args)?;
        self.quote(&printed(&output));
        if output.status.code() == Some(CHECK_FAILED) {
            return Ok(());
        }
        Err(Error::Unexpected(format!(
            "`benchproof {}` should have caught this, but ended with {}",
            args.join(" "),
            output.status
        )))
    }

    pub(crate) fn announce(&self, args: &[&str]) {
        self.says(format!("{}$ benchproof {}", self.name, args.join(" ")));
    }

    fn quote(&self, text: &str) {
        text.lines().for_each(|line| self.says(format!("    {line}").trim_end()));
    }

    fn run(&self, args: &[&str]) -> Result<Output> {
        Command::new(std::env::current_exe()?)
            .args(args)
            .current_dir(self.dir)
            .env("BENCHPROOF_HOME", self.home)
            .env("BENCHPROOF_STORE", self.store)
            .env("BENCHPROOF_SANDBOX", self.sandbox)
            .stdin(Stdio::null())
            .output()
            .map_err(Error::Start)
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim_end().to_owned()
}
