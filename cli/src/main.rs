//! The `benchproof` command. It parses, calls the other crates and prints; it has no rules.

mod commands;
mod context;
mod depot;
mod failure;
mod help;
mod known_task;
mod named_key;
mod notices;
mod results;
mod running;
mod sandbox_choice;
mod small_file;
mod table;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::context::{Context, Globals};

/// AI leaderboards that a stranger can check.
///
/// Start with `benchproof demo`. Exit codes: 0 done, 1 a check failed, 2 bad usage or input,
/// 3 the environment failed.
#[derive(Parser)]
#[command(name = "benchproof", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let Cli { mut globals, command } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
    if let Command::Eval(args) = &command {
        globals.store = Some(args.store());
    }
    let context = Context::new(globals);
    depot::look_from(context.aside());
    match command.run(&context) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            context.ui.fail(&failure);
            ExitCode::from(failure.exit as u8)
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_argument_has_help() {
        let (mut commands, mut bare) = (vec![super::Cli::command()], Vec::new());
        while let Some(command) = commands.pop() {
            let arguments = command.get_arguments().filter(|it| it.get_help().is_none());
            bare.extend(arguments.map(|it| format!("{} {}", command.get_name(), it.get_id())));
            commands.extend(command.get_subcommands().cloned());
        }
        assert!(bare.is_empty(), "{bare:?}");
    }

    #[test]
    fn the_reference_is_current() -> std::io::Result<()> {
        let options = clap_markdown::MarkdownOptions::new()
            .title("Command reference".to_owned())
            .show_footer(false);
        let reference = clap_markdown::help_markdown_custom::<super::Cli>(&options);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &reference)?;
        }
        let current = std::fs::read_to_string(path)? == reference;
        assert!(current, "docs/cli.md is stale: run this test with UPDATE_DOCS=1");
        Ok(())
    }
}
