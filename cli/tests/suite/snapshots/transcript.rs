//! A snapshot's text: each command or request, its status, and what came back.

use std::process::Command;

use serde_json::Value;

use super::redaction::Redactor;
use super::sorting::with_sorted_keys;
use crate::support::User;

#[derive(Default)]
pub(super) struct Transcript {
    text: String,
    redactor: Redactor,
}

impl Transcript {
    /// For output whose ids, keys and times are the same in every run.
    pub(super) fn fixed() -> Self {
        let mut transcript = Self::default();
        transcript.redactor.is_fixed = true;
        transcript
    }

    /// From here on only the types of these fields are kept, in place of those named before.
    pub(super) fn vary(&mut self, fields: &'static str) {
        self.redactor.varying = fields.split_whitespace().collect();
    }

    pub(super) fn alias(&mut self, text: &str, name: &str) {
        if self.redactor.aliases.iter().all(|(known, _)| known != text) {
            self.redactor.aliases.push((text.to_owned(), format!("<{name}>")));
        }
    }

    /// Runs a command with `--json`, and returns its output, or null if that is not one value.
    pub(super) fn run(&mut self, user: &User, line: &str) -> Value {
        self.run_with(user, &format!("{line} --json"), |_| {})
    }

    /// Runs each line as a command.
    pub(super) fn run_all(&mut self, user: &User, lines: &str) {
        for line in lines.lines() {
            self.run(user, line);
        }
    }

    /// Adds no flag, and lets `adjust` change the environment.
    pub(super) fn run_with(
        &mut self,
        user: &User,
        line: &str,
        adjust: impl FnOnce(&mut Command),
    ) -> Value {
        self.alias(user.path("").canonicalize().unwrap().to_str().unwrap(), "dir");
        self.alias(user.path("").to_str().unwrap().trim_end_matches('/'), "dir");
        let mut command = user.command(&Vec::from_iter(line.split_whitespace()));
        adjust(&mut command);
        let output = command.output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        // The test's own output shows it on a failure, since the snapshot has no messages.
        eprint!("$ {line}\n{}", String::from_utf8_lossy(&output.stderr));
        let value: Value = serde_json::from_str(&stdout).unwrap_or_default();
        let runs = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        for run in runs.iter().filter_map(|it| it["run"].as_str()) {
            self.alias(run, "run");
        }
        let status = format!("exit {}", output.status.code().unwrap());
        self.add(&format!("$ benchproof {line}"), &status, &stdout);
        value
    }

    pub(super) fn add(&mut self, asked: &str, status: &str, output: &str) {
        let asked: Vec<_> = asked.split_whitespace().map(|it| self.redactor.word(it)).collect();
        let output = self.redactor.json(&with_sorted_keys(output));
        self.text += &format!("{}\n{status}\n{output}\n", asked.join(" "));
    }

    pub(super) fn check(self, name: &str) {
        check(name, &self.text);
    }
}

pub(super) fn check(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("expected");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}
