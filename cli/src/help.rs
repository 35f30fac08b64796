//! The top of `--help`, which lists the commands by who uses them. Clap has only one list.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 8] = [
    (
        "Start here",
        &["demo", "eval", "view", "init", "task", "run", "push", "grade", "board", "verify"],
    ),
    (
        "Volunteers",
        &[
            "login", "doctor", "cells", "go", "status", "leases", "release", "points", "rename",
            "logout",
        ],
    ),
    ("Runs on this machine", &["resume", "checkpoints", "seal", "cleanup"]),
    ("Auditors", &["trust", "why", "show", "log", "witness"]),
    ("Researchers", &["clone", "pull", "import", "compare", "search", "export"]),
    (
        "Operators",
        &[
            "benchmark",
            "key",
            "policy",
            "prices",
            "serve",
            "review",
            "publish",
            "site",
            "reveal",
            "remove",
            "store",
            "backup",
            "restore",
            "upgrade",
        ],
    ),
    ("Task authors", &["score", "gate", "image"]),
    ("Help", &["completions", "man", "help"]),
];

pub(crate) fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (title, names) in GROUPS {
        writeln!(list, "{heading}{title}:{heading:#}").ok();
        for name in names {
            // Clap adds `help` only once it parses.
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about =
                about.map_or("Print this, or one command's help".into(), ToString::to_string);
            writeln!(list, "  {literal}{name:12}{literal:#} {about}").ok();
        }
        list.push('\n');
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{options}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use crate::Cli;

    #[test]
    fn every_command_is_listed_once_on_a_line_that_fits() {
        let mut command = super::grouped(Cli::command());
        let help = command.render_help().to_string();
        for name in command.get_subcommands().map(clap::Command::get_name) {
            let lines = help.lines().filter(|line| line.starts_with(&format!("  {name:12} ")));
            let lines = Vec::from_iter(lines);
            assert!(matches!(lines[..], [line] if line.len() <= 100), "{name}: {lines:?}");
        }
        let listed: usize = super::GROUPS.iter().map(|(_, names)| names.len()).sum();
        assert_eq!(listed, command.get_subcommands().count());
    }
}
