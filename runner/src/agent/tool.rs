//! The user's own package tools, so that their registry, proxy and login settings apply.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::Machine;
use crate::error::{Cause, last_words};

const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub(super) struct Tool {
    program: &'static str,
    /// Ends "cannot start it, which …".
    source: &'static str,
}

pub(super) const NPM: Tool =
    Tool { program: if cfg!(windows) { "npm.cmd" } else { "npm" }, source: "comes with Node.js" };
pub(super) const UV: Tool = Tool { program: "uv", source: "`pip install uv` installs" };

impl Tool {
    /// Gives what it printed.
    pub(super) fn run(
        &self,
        machine: &Machine,
        folder: &Path,
        arguments: &[&str],
    ) -> Result<String, Cause> {
        let Self { program, source } = self;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).current_dir(folder).env_clear().envs(&machine.variables);
        command.env("PATH", search_path(machine)?).stdin(Stdio::null()).kill_on_drop(true);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let output = runtime
            .block_on(async { tokio::time::timeout(TIMEOUT, command.output()).await })
            .map_err(|_| format!("{program} did not finish in {} minutes", TIMEOUT.as_secs() / 60))?
            .map_err(|error| format!("cannot start {program}, which {source}: {error}"))?;
        if !output.status.success() {
            let (status, said) = (output.status, last_words(&output.stderr));
            return Err(format!("{program} failed ({status}): {said}").into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Our wheel puts uv beside this program, in a folder that may not be on the PATH.
fn search_path(machine: &Machine) -> Result<std::ffi::OsString, Cause> {
    let own = std::env::current_exe().ok().and_then(|it| Some(it.parent()?.to_owned()));
    let users = machine.variable("PATH").into_iter().flat_map(std::env::split_paths);
    Ok(std::env::join_paths(users.chain(own))?)
}
