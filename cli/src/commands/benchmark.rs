use std::path::{Path, PathBuf};

use benchproof_archive::{Archive, Draft};
use benchproof_formats::settings::{self, BenchmarkFile};
use benchproof_rules::records::{Kind, RecordBody};
use serde_json::{Value, json};

use super::task::{Folders, add};
use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Describe a benchmark: its tasks, the agents in play, and what running them earns
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sign what a benchmark's file says, where the log says otherwise
    ///
    /// Its tasks are added as by `task add`. Tasks that it no longer lists stay until `task retire`.
    Apply {
        /// A TOML file, as in examples/deep-swe.toml
        file: PathBuf,
        /// Skip the tasks' self-check. Each task's record says so
        #[arg(long)]
        skip_self_check: bool,
        #[command(flatten)]
        sandbox: SandboxChoice,
    },
}

struct Applying<'a> {
    context: &'a Context,
    archive: Archive,
    file: &'a BenchmarkFile,
    signed: Vec<Value>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Command::Apply { file: path, skip_self_check, sandbox } = args.command;
    let file: BenchmarkFile = settings::read(&path)?;
    let planned = file.benchmark(None);
    if planned.claims_required && planned.lineup.is_empty() {
        let message = "claims are required, but no [[agents]] are listed, so nothing could count";
        return Err(Failure::input(message).about(path.display()));
    }
    let archive = context.archive()?;
    archive.ledger().check_signer(Kind::Benchmark, context.key()?.public())?;
    let mut applying = Applying { context, archive, file: &file, signed: Vec::new() };

    // Where the file leaves these open, the first task decides them.
    if file.allow_host_image.is_some() || file.measure.is_some() {
        applying.settings().about(path.display())?;
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    let tasks = add::Args {
        folders: Folders { folders: file.tasks.iter().map(|task| folder.join(task)).collect() },
        benchmark: file.name.clone(),
        withhold: file.withhold,
        skip_self_check,
        allow_host_image: false,
        sandbox,
    };
    let (added, ending) = add::add_all(context, &mut applying.archive, &tasks)?;
    if applying.archive.ledger().benchmark(&file.name).is_some() || ending.is_ok() {
        applying.settings().and_then(|()| applying.rules()).about(path.display())?;
    }

    let ledger = applying.archive.ledger();
    let cells = ledger.benchmark(&file.name).map_or(0, |found| ledger.cells(found).count());
    let json =
        json!({"benchmark": file.name, "cells": cells, "tasks": added, "signed": applying.signed});
    context.ui.result(&json, || format!("{} has {}", file.name, count(cells, "cell")))?;
    ending
}

impl Applying<'_> {
    fn settings(&mut self) -> Result {
        let known = self.archive.ledger().benchmark(&self.file.name);
        let wanted = self.file.benchmark(known);
        if known == Some(&wanted) { Ok(()) } else { self.sign(wanted) }
    }

    /// These hold for the whole log.
    fn rules(&mut self) -> Result {
        let (file, ledger) = (self.file, self.archive.ledger());
        let policy = file.policy.as_ref().map(|it| &it.0).filter(|it| **it != ledger.policy());
        let incentives = file.incentives.as_ref().map(|it| &it.0);
        let incentives = incentives.filter(|it| Some(*it) != ledger.incentives());
        let prices = file.prices.as_ref().map(|it| &it.0).filter(|prices| {
            !prices.models.iter().all(|price| ledger.prices().any(|(_, known)| known == price))
        });
        policy.map_or(Ok(()), |policy| self.sign(policy.clone()))?;
        prices.map_or(Ok(()), |prices| self.sign(prices.clone()))?;
        incentives.map_or(Ok(()), |incentives| self.sign(incentives.clone()))
    }

    fn sign<B: RecordBody>(&mut self, body: B) -> Result {
        let logged = self.context.sign(&mut self.archive, Draft::default(), body)?;
        self.context.ui.say(format!("Signed the {} (entry {})", B::KIND, logged.index));
        self.signed.push(json!({"kind": B::KIND, "id": logged.id, "index": logged.index}));
        Ok(())
    }
}
