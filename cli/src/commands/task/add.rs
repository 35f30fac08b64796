use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use benchproof_archive::{Archive, Draft};
use benchproof_formats::task::TaskFolder;
use benchproof_grader::{Candidate, Roots};
use benchproof_rules::Label;
use benchproof_rules::records::{Benchmark, Kind as Record, Measure, Scorer, SelfCheck, TaskId};
use benchproof_sandbox::Kind;

use super::Folders;
use super::self_check::self_check;
use crate::context::{Context, now};
use crate::failure::{Failure, Result};
use crate::sandbox_choice::SandboxChoice;

/// Store and sign tasks, pin their images, and self-check them
///
/// The self-check wants 1 from the reference solution, and 0 from an empty answer. Good tasks
/// are kept when others fail, and a task that has not changed is left as it is.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) folders: Folders,
    /// The benchmark to add them to, which is made if it is new
    #[arg(long, value_name = "NAME")]
    pub(crate) benchmark: Label,
    /// Publish only a commitment to the tests, until `reveal`. Answer keys are always withheld
    #[arg(long)]
    pub(crate) withhold: bool,
    /// Skip the self-check. Each task's record says so
    #[arg(long)]
    pub(crate) skip_self_check: bool,
    /// Let the benchmark count work from the built-in sandbox, where the host's programs stand
    /// in for an image [default: if the benchmark's first task is added there]
    #[arg(long)]
    pub(crate) allow_host_image: bool,
    #[command(flatten)]
    pub(crate) sandbox: SandboxChoice,
}

#[derive(serde::Serialize)]
pub(crate) struct Added {
    name: Label,
    id: TaskId,
    index: u64,
    /// `added`, `updated` or `unchanged`.
    status: &'static str,
    self_check: SelfCheck,
    changes: Vec<String>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let (added, ending) = add_all(context, &mut context.archive()?, args)?;
    context.ui.result(&added, String::new)?;
    ending
}

/// What was added, and the failure to end the command with.
pub(crate) fn add_all(
    context: &Context,
    archive: &mut Archive,
    args: &Args,
) -> Result<(Vec<Added>, Result)> {
    archive.ledger().check_signer(Record::Task, context.key()?.public())?;
    let mut seen: BTreeMap<Label, PathBuf> = BTreeMap::new();
    args.folders.each(context, |path: &Path, folder| {
        let first = seen.entry(folder.name.clone()).or_insert(path.canonicalize()?);
        if *first != path.canonicalize()? {
            let clash = format!("{} is called {} too", first.display(), folder.name);
            return Err(Failure::input(clash));
        }
        let added = add(context, archive, args, &folder)?;
        let Added { name, id, status, self_check, changes, .. } = &added;
        let changes: String = changes.iter().map(|change| format!("\n  {change}")).collect();
        if !context.ui.is_json() {
            let id = id.short();
            context.ui.say(format!("{id}  {name}: {status}, self-check {self_check}{changes}"));
        }
        Ok(added)
    })
}

fn add(
    context: &Context,
    archive: &mut Archive,
    args: &Args,
    folder: &TaskFolder,
) -> Result<Added> {
    let name = folder.name.clone();
    let known = archive.ledger().task(&args.benchmark, &name).cloned();
    let was_pinned = known.as_ref().and_then(|known| known.image.as_ref()?.pinned()).is_some();
    let usual = if folder.runs_on_host() && !was_pinned { Kind::Builtin } else { Kind::Docker };
    let refusal = folder.check_replayable().err();
    let on_host = refusal.is_none() && args.sandbox.kind(usual) == Kind::Builtin;
    let benchmark = benchmark_to_sign(archive, args, folder, on_host)?;
    let roots = match &refusal {
        Some(refusal) if refusal.is_by_design => {
            context.ui.warn(refusal);
            Err(refusal.reason.as_str())
        }
        Some(refusal) => return Err(Failure::input(&refusal.reason)),
        None if folder.scorer().runs_tests() && folder.tests_files().get("test.sh").is_none() => {
            return Err(Failure::input("tests/test.sh is missing"));
        }
        None => Ok(Roots::pin(args.sandbox.open(usual)?, folder)?),
    };
    let roots = roots.as_ref().map_err(|reason| *reason);
    let mut candidate = Candidate::new(archive, &args.benchmark, folder, roots, args.withhold)?;

    let changes = known.as_ref().map(|known| candidate.changes(archive, &known.task));
    let changes = changes.transpose()?.unwrap_or_default();
    if let Some(known) = &known {
        if changes.is_empty() {
            candidate.task.self_check = known.task.self_check;
        }
        if args.withhold && !archive.ledger().is_hidden(known.tests_files) {
            context.ui.warn(format!("{name}: its earlier tests are public, and will stay so"));
        }
    }
    if let Ok(roots) = roots
        && !args.skip_self_check
        && candidate.task.self_check == SelfCheck::Skipped
    {
        self_check(
            context,
            args.sandbox.open(usual)?,
            folder,
            roots,
            archive.ledger().rules().scorer(),
        )?;
        candidate.task.self_check = SelfCheck::Passed;
    }

    let (key, origin) = (context.key()?, archive.log().origin().to_owned());
    let benchmark = benchmark.map(|benchmark| Draft::default().sign(&key, &origin, benchmark));
    let mut uploads = Vec::from_iter(benchmark.transpose()?);
    let self_check = candidate.task.self_check;
    let (id, status) = match known {
        Some(known) if known.task == candidate.task => (known.id, "unchanged"),
        known => {
            let upload = candidate.draft.sign(&key, &origin, candidate.task)?;
            let id = TaskId::new(upload.entry.id);
            uploads.push(upload);
            (id, if known.is_some() { "updated" } else { "added" })
        }
    };
    archive.append_all(uploads, now())?;
    let index = archive.ledger().position(id).unwrap_or_default();
    Ok(Added { name, id, index, status, self_check, changes })
}

/// The benchmark's record, if it is new or has to change.
fn benchmark_to_sign(
    archive: &Archive,
    args: &Args,
    folder: &TaskFolder,
    on_host: bool,
) -> Result<Option<Benchmark>> {
    let Some(known) = archive.ledger().benchmark(&args.benchmark) else {
        return Ok(Some(Benchmark {
            measure: if folder.scorer() == Scorer::Gate { Measure::PassRate } else { Measure::Iq },
            allow_host_image: on_host || args.allow_host_image,
            claims_required: archive.is_replica(),
            ..Benchmark::new(args.benchmark.clone())
        }));
    };
    match (known.allow_host_image, args.allow_host_image) {
        (false, true) => Ok(Some(Benchmark { allow_host_image: true, ..known.clone() })),
        (false, false) if on_host => {
            let refused = format!("the benchmark {} does not allow the host's image", known.name);
            Err(Failure::input(refused).hint("pass --sandbox docker, or --allow-host-image"))
        }
        _ => Ok(None),
    }
}
