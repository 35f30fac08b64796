use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use benchproof_archive::{Archive, Draft, EqualRows, Logged, Offer, Upload, imports_of};
use benchproof_formats::reported::{Table, gather, trial_id};
use benchproof_formats::trial::Trial;
use benchproof_objects::{Id, Objects};
use benchproof_rules::records::{Benchmark, Import, Kind, Tier};
use benchproof_rules::{Label, Verified};
use benchproof_signer::SecretKey;
use rayon::prelude::*;
use serde_json::json;

use crate::context::{Context, now};
use crate::failure::{About, Failure, Result};
use crate::ui::count;

/// One import is held in memory, so that it is stored whole or not at all.
const MAX_EVIDENCE_BYTES: u64 = 4 << 30;
const SKIPPED_SHOWN: usize = 50;

/// Add results that others report: Harbor and Pier job folders, or tables of trials
///
/// A table is CSV or JSON Lines, with the columns `task`, `model` and `reward`; `passed` with
/// `attempted` may stand in for `reward`. Importing something again adds only what is new. No
/// grader checks these results, so they show only under `board --tier reported`.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Tables, or folders with trials at any depth
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// It is made if it is new
    #[arg(long, value_name = "NAME")]
    benchmark: Label,
    /// Where a trial has a trajectory, leave out the agent's raw logs and recordings
    #[arg(long)]
    no_agent_logs: bool,
    /// Take each table row that equals one in the benchmark to be that trial
    #[arg(long, conflicts_with = "all_new")]
    only_new: bool,
    /// Take every table row to be a new trial
    #[arg(long)]
    all_new: bool,
    /// Say what would be added, and add nothing
    #[arg(long)]
    dry_run: bool,
}

/// All that was read.
#[derive(Default)]
struct Haul {
    /// One for each path.
    offers: Vec<Offer>,
    objects: Objects,
    evidence_bytes: AtomicU64,
    /// The trial folders that the benchmark has, or that came under an earlier path.
    ids: BTreeSet<Label>,
    known_folders: usize,
    skipped: Vec<String>,
    /// Each with the first place that gave it, and how many did.
    warnings: BTreeMap<String, (String, usize)>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (mut archive, key) = (context.archive()?, context.key()?);
    let (ledger, benchmark) = (archive.ledger(), &args.benchmark);
    ledger.check_signer(Kind::Import, key.public())?;
    let ids = ledger.reported(benchmark).filter_map(|trial| trial.id.clone()).collect();
    let mut haul = Haul { ids, ..Haul::default() };
    for path in &args.paths {
        let offer = match path.is_dir() {
            true => haul.read_folders(context, path, !args.no_agent_logs),
            false => haul.read_table(path, benchmark, ledger.policy().window),
        };
        haul.offers.push(offer.about(path.display())?);
    }
    haul.tell(context);
    let offered: usize = haul.offers.iter().map(|offer| offer.trials.len()).sum();
    if offered + haul.known_folders == 0 {
        let paths: Vec<_> = args.paths.iter().map(|path| path.to_string_lossy()).collect();
        return Err(Failure::input("there is no trial that can be read").about(paths.join(", ")));
    }

    let equal_rows = match (args.only_new, args.all_new) {
        (true, _) => EqualRows::Known,
        (_, true) => EqualRows::New,
        _ => EqualRows::Decide,
    };
    let imports = imports_of(ledger, benchmark, &haul.offers, equal_rows).map_err(|edited| {
        let path = args.paths[edited.offer].display();
        Failure::from(edited).about(path).hint(
            "--only-new adds the rows that the benchmark lacks, and --all-new every row; to \
             replace the earlier import, first void it with `review ID --void`",
        )
    })?;
    let trials = || imports.iter().flat_map(|import| &import.trials);
    let (added, errors) = (trials().count(), trials().filter(|it| it.reward.is_none()).count());
    let redactions: u64 = trials().flat_map(|it| &it.redactions).map(|it| it.count).sum();
    let known = offered + haul.known_folders - added;
    let mut logged = Vec::new();
    if !args.dry_run && added > 0 {
        let storing = context.ui.progress("Storing", added as u64);
        storing.tick();
        logged = append(&mut archive, &key, benchmark, imports, haul.objects)?;
    }

    let verb = if args.dry_run { "Would add" } else { "Added" };
    let mut text = format!("{verb} {} to {benchmark}", count(added, "reported trial"));
    for (number, what) in [
        (errors, "with no reward, counted as errors"),
        (known, "imported before"),
        (haul.skipped.len(), "unreadable, and skipped"),
        (redactions as usize, "secrets, addresses or home paths redacted"),
    ] {
        text.extend((number > 0).then(|| format!("\n  {number} {what}")));
    }
    text.extend(logged.iter().map(|it| format!("\nEntry {} is {}", it.index, it.id)));
    if !args.dry_run && archive.ledger().policy().tier != Tier::Reported {
        text += "\nSee them with `benchproof board --tier reported`";
    }
    let entries: Vec<_> = logged.iter().map(|it| json!({"id": it.id, "index": it.index})).collect();
    let json = json!({
        "benchmark": benchmark, "added": added, "errors": errors, "known": known,
        "skipped": haul.skipped, "redactions": redactions, "entries": entries,
    });
    context.ui.result(&json, || text)
}

/// Returns the imports' entries.
fn append(
    archive: &mut Archive,
    key: &SecretKey,
    benchmark: &Label,
    imports: Vec<Import>,
    evidence: Objects,
) -> Result<Vec<Logged>> {
    let (ledger, mut uploads) = (archive.ledger(), Vec::new());
    if ledger.benchmark(benchmark).is_none() {
        let record = Benchmark::new(benchmark.clone());
        uploads.push(Draft::default().sign(key, ledger.origin(), record)?);
    }
    let made = uploads.len();
    // The nonce is the import's number, so the same import run twice at once gives one record.
    let earlier = ledger.entries().iter().filter(|entry| entry.kind == Kind::Import).count();
    for (number, import) in (earlier as u128..).zip(imports) {
        let (mut objects, origin) = (evidence.clone(), Some(ledger.origin()));
        let entry =
            Verified::sign_with_nonce(key, origin, import, number.to_be_bytes(), &mut objects)?;
        uploads.push(Upload { entry, objects, withheld: Objects::new() });
    }
    Ok(archive.append_all(uploads, now())?.split_off(made))
}

impl Haul {
    fn read_table(&mut self, path: &Path, benchmark: &Label, window: Option<u32>) -> Result<Offer> {
        let (table, file) = (Table::read(path, benchmark)?, path.display());
        let skipped = table.skipped.iter().map(|(line, why)| format!("{file}, line {line}: {why}"));
        self.skipped.extend(skipped);
        self.warn(&file, table.warnings);
        if let Some(window) = window.filter(|window| u64::from(*window) < table.most_attempted) {
            let warning = format!(
                "the policy in force counts {window} trials of a task, and a row has {}; a policy \
                 with window = \"all\" counts every one",
                table.most_attempted
            );
            self.warn(&file, [warning]);
        }
        let source = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(Offer {
            source: Some(Id::of(source.as_os_str().as_encoded_bytes())),
            trials: table.trials,
        })
    }

    fn read_folders(&mut self, context: &Context, path: &Path, agent_logs: bool) -> Result<Offer> {
        let folders = Trial::find(path)?;
        if folders.is_empty() {
            return Err(Failure::input("no folder in it is a Harbor or Pier trial")
                .hint("to import tables, name the files themselves"));
        }
        let mut new = Vec::new();
        for read in folders.par_iter().map(|folder| Trial::read(folder)).collect::<Vec<_>>() {
            match read {
                Ok(trial) if self.ids.insert(trial_id(&trial)?) => new.push(trial),
                Ok(_) => self.known_folders += 1,
                Err(error) => self.skipped.push(Failure::from(error).message),
            }
        }

        let progress = context.ui.progress("Reading", new.len() as u64);
        let gather = |trial| {
            let gathered = gather(trial, agent_logs);
            let objects = gathered.iter().flat_map(|it| it.objects.iter());
            let size = objects.map(|(_, bytes)| bytes.len() as u64).sum();
            progress.inc(1);
            let before = self.evidence_bytes.fetch_add(size, Ordering::Relaxed);
            (before + size <= MAX_EVIDENCE_BYTES).then_some(gathered)
        };
        let all = new.par_iter().map(gather).collect::<Option<Vec<_>>>().ok_or_else(|| {
            Failure::input(format!("it is past the limit of {MAX_EVIDENCE_BYTES} bytes an import"))
                .hint("import the jobs a few at a time, oldest first, or pass --no-agent-logs")
        })?;

        let mut trials = Vec::new();
        for (trial, gathered) in new.iter().zip(all) {
            match gathered.about(trial.folder.display()) {
                Ok(gathered) => {
                    self.warn(trial.folder.display(), gathered.warnings);
                    self.objects.merge(gathered.objects);
                    trials.push(gathered.trial);
                }
                Err(failure) => self.skipped.push(failure.message),
            }
        }
        Ok(Offer { source: None, trials })
    }

    fn warn(&mut self, place: impl Display, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.warnings.entry(warning).or_insert_with(|| (place.to_string(), 0)).1 += 1;
        }
    }

    fn tell(&self, context: &Context) {
        for (warning, (place, times)) in &self.warnings {
            let others = (*times > 1).then(|| format!(" and {} more", times - 1));
            context.ui.warn(format!("{place}{}: {warning}", others.unwrap_or_default()));
        }
        for why in self.skipped.iter().take(SKIPPED_SHOWN) {
            context.ui.warn(format!("skipped {why}"));
        }
        if let Some(more @ 1..) = self.skipped.len().checked_sub(SKIPPED_SHOWN) {
            context.ui.warn(format!("skipped {more} more, which --json lists"));
        }
    }
}
