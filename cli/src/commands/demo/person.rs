//! The demo's people. Each has a home and a key, and runs this same program, as a user would.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use benchproof_sandbox::Kind;

use crate::failure::{About, Exit, Failure, Result};
use crate::ui::Ui;

#[derive(Clone)]
pub(super) struct Person<'a> {
    pub(super) name: &'static str,
    /// Within `dir`, like every path that the demo passes.
    pub(super) home: &'static str,
    pub(super) store: &'static str,
    pub(super) dir: &'a Path,
    pub(super) sandbox: Kind,
    pub(super) ui: &'a Ui,
}

impl Person<'_> {
    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.dir.join(relative)
    }

    /// Shows the command, runs it, and shows what it printed.
    pub(super) fn shows(&self, args: &[&str]) -> Result {
        self.announce(args);
        self.quote(&self.does(args)?);
        Ok(())
    }

    /// Standard output of a command that must succeed.
    pub(super) fn does(&self, args: &[&str]) -> Result<String> {
        let output = self.run(args)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let exit = if output.status.code() == Some(Exit::Environment as i32) {
            Exit::Environment
        } else {
            Exit::CheckFailed
        };
        Err(Failure::new(
            exit,
            format!("`benchproof {}` failed:\n{}", args.join(" "), printed(&output)),
        ))
    }

    /// One text field of a command's JSON.
    pub(super) fn asks(&self, args: &[&str], field: &str) -> Result<String> {
        let json: serde_json::Value =
            serde_json::from_str(&self.does(&[args, &["--json"]].concat())?)?;
        Ok(json[field].as_str().unwrap_or_default().to_owned())
    }

    /// Runs a check that must fail, and shows why it did.
    pub(super) fn catches(&self, args: &[&str]) -> Result {
        self.announce(args);
        let output = self.run(args)?;
        self.quote(&printed(&output));
        if output.status.code() == Some(Exit::CheckFailed as i32) {
            return Ok(());
        }
        Err(Failure::check(format!(
            "`benchproof {}` should have caught this, but ended with {}",
            args.join(" "),
            output.status
        )))
    }

    pub(super) fn announce(&self, args: &[&str]) {
        self.ui.say(format!("{}$ benchproof {}", self.name, args.join(" ")));
    }

    fn quote(&self, text: &str) {
        text.lines().for_each(|line| self.ui.say(format!("    {line}").trim_end()));
    }

    fn run(&self, args: &[&str]) -> Result<Output> {
        Command::new(std::env::current_exe()?)
            .args(args)
            .current_dir(self.dir)
            .env("BENCHPROOF_HOME", self.home)
            .env("BENCHPROOF_STORE", self.store)
            .env("BENCHPROOF_SANDBOX", self.sandbox.to_string())
            .stdin(Stdio::null())
            .output()
            .about("cannot run this program again")
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim_end().to_owned()
}
