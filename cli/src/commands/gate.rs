use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use benchproof_formats::task::TaskFolder;
use benchproof_grader::gate::{Gate, Settings, Size};
use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::gate::{Finding, Rule, SCRIPT, SETTINGS_FILE, SOURCE, Verdict};
use benchproof_rules::records::Rerun;
use benchproof_sandbox::{Kind, MAX_TRACE_BYTES, Root};
use benchproof_store::FilesIo;
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::running::duration;
use crate::sandbox_choice::SandboxChoice;
use crate::table::Table;
use crate::ui::count;

/// Check that a picture was really drawn by the code that comes with it
///
/// The source is scanned, then run again in a sandbox under strace. Exits with 1 if any rule is
/// broken. Needs no store.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A workspace, which holds run.sh, src/ and out/final.png
    #[arg(required = true, value_name = "DIR")]
    workspaces: Vec<PathBuf>,
    /// The size that the picture must have, with the default rules
    #[arg(long, value_name = "WxH", required_unless_present = "task")]
    size: Option<Size>,
    /// The task whose rules, image and limits apply
    #[arg(long, value_name = "DIR")]
    task: Option<PathBuf>,
    /// The image to run in [default: the task's, or this machine's programs]
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// strace's output for the agent's whole run
    #[arg(long, value_name = "FILE", conflicts_with = "summary")]
    trace: Option<PathBuf>,
    /// How long run.sh may take [default: the task's limit for the agent, or 30m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Gate many workspaces, or folders of them, and print one table
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

/// Of the rerun's output, when it failed.
const LOG_LINES_SHOWN: usize = 10;

#[derive(Serialize)]
struct Report {
    workspace: String,
    pass: bool,
    #[serde(flatten)]
    verdict: Verdict,
}

pub(crate) fn run(context: &Context, args: Args) -> Result {
    let task = args.task.as_deref().map(TaskFolder::read).transpose()?;
    let settings = settings(&args, task.as_ref())?;
    let folders = match args.workspaces.as_slice() {
        given if args.summary => workspaces_in(given)?,
        [one] => vec![one.clone()],
        _ => return Err(Failure::input("name one workspace, or pass --summary")),
    };
    let trace =
        args.trace.as_deref().map(|path| read_trace(path).about(path.display())).transpose()?;

    let named_image =
        args.image.as_ref().or(task.as_ref().and_then(|task| task.agent().image.as_ref()));
    let sandbox = args.sandbox.open(named_image.map_or(Kind::Builtin, |_| Kind::Docker))?;
    let root = match (&args.image, &task) {
        (Some(name), _) => Root::Image(sandbox.pin(name)?),
        (None, Some(task)) => Root::of_task(sandbox, task)?,
        (None, None) if sandbox.kind() == Kind::Builtin => Root::Host(Files::new()),
        (None, None) => return Err(Failure::input("this sandbox needs --image or --task")),
    };
    let mut rerun = task.as_ref().map_or_else(Rerun::default, TaskFolder::rerun);
    let timeout_ms = args.timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
    rerun.limits.timeout_ms = timeout_ms.or(rerun.limits.timeout_ms);
    let gate = Gate::new(&settings, sandbox, root, &rerun);

    let progress = context.ui.progress("Gating", folders.len() as u64);
    let mut reports = Vec::new();
    for folder in &folders {
        let workspace = Files::read_folder(folder, FilesLimit::default())?;
        let judgement = gate.judge(&workspace, trace.as_deref()).about(folder.display())?;
        let verdict = judgement.verdict;
        if !args.summary && verdict.violations.iter().any(|found| found.rule == Rule::Regen) {
            let log = String::from_utf8_lossy(&judgement.log);
            let lines = log.lines().skip(log.lines().count().saturating_sub(LOG_LINES_SHOWN));
            progress.suspend(|| {
                lines.for_each(|line| context.ui.note(format!("{SCRIPT}: {line:.500}")))
            });
        }
        let workspace = folder.display().to_string();
        reports.push(Report { workspace, pass: verdict.passes(), verdict });
        progress.inc(1);
    }
    drop(progress);

    match reports.as_slice() {
        [one] if !args.summary => {
            let regen = one.regen().replace('_', " ");
            let passed = one.pass.then(|| format!("Passed. The rerun's picture is {regen}."));
            context.ui.result(one, || format!("{}{}", one.verdict, passed.unwrap_or_default()))?;
        }
        all => summarise(context, all)?,
    }
    match reports.iter().filter(|report| !report.pass).count() {
        0 => Ok(()),
        failed => Err(Failure::check(format!("{} failed the gate", count(failed, "workspace")))),
    }
}

fn settings(args: &Args, task: Option<&TaskFolder>) -> Result<Settings> {
    let file = args.task.clone().unwrap_or_default().join("tests").join(SETTINGS_FILE);
    let of_task = task.map(|task| Settings::of_tests(task.tests_files())).transpose();
    match (of_task.about(file.display())?.flatten(), args.size) {
        (Some(settings), Some(size)) if size != settings.size => {
            let own = settings.size;
            Err(Failure::input(format!("its size is {own}, not {size}")).about(file.display()))
        }
        (Some(settings), _) => Ok(settings),
        (None, Some(size)) => Ok(Settings::new(size)),
        (None, None) => Err(Failure::input(format!("there is no {}", file.display()))
            .hint("pass --size to use the default rules")),
    }
}

fn read_trace(path: &Path) -> Result<Vec<u8>> {
    // The runner's own traces end with a line that says that they were cut.
    let (limit, mut trace) = (MAX_TRACE_BYTES + 1024, Vec::new());
    File::open(path)?.take(limit as u64).read_to_end(&mut trace)?;
    match trace.len() < limit {
        true => Ok(trace),
        false => Err(Failure::input(format!("it is past the limit of {MAX_TRACE_BYTES} bytes"))),
    }
}

/// A folder that holds workspaces, and is none itself, stands for them.
fn workspaces_in(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_workspace =
        |folder: &Path| [SCRIPT, SOURCE, "out"].iter().any(|it| folder.join(it).exists());
    let mut found = Vec::new();
    for folder in given {
        let listing =
            folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = listing.about(folder.display())?;
        inside.retain(|path| {
            path.is_dir()
                && !path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        });
        inside.sort();
        let holds_many = !is_workspace(folder) && inside.iter().any(|path| is_workspace(path));
        found.extend(if holds_many { inside } else { vec![folder.clone()] });
    }
    Ok(found)
}

impl Report {
    fn regen(&self) -> &str {
        let regen = self.verdict.checks.get("regen");
        regen.and_then(|details| details.get("result")?.as_str()).unwrap_or("-")
    }
}

fn rules(findings: &[Finding]) -> Vec<String> {
    let rules: std::collections::BTreeSet<_> = findings.iter().map(|found| found.rule).collect();
    rules.iter().map(Rule::to_string).collect()
}

fn summarise(context: &Context, reports: &[Report]) -> Result {
    let mut table = Table::new(&["Workspace", "Gate", "Rerun", "Violations", "Warnings"]);
    let mut by_rule = BTreeMap::<String, usize>::new();
    for report in reports {
        let (broken, warned) = (rules(&report.verdict.violations), rules(&report.verdict.warnings));
        let pass = if report.pass { "pass" } else { "FAIL" };
        let (name, regen) = (report.workspace.clone(), report.regen().to_owned());
        table.row([name, pass.to_owned(), regen, broken.join(", "), warned.join(", ")]);
        broken.into_iter().for_each(|rule| *by_rule.entry(rule).or_default() += 1);
    }
    let (passed, total) = (reports.iter().filter(|report| report.pass).count(), reports.len());
    let json = json!({
        "pass": passed == total, "passed": passed, "total": total, "by_rule": by_rule, "workspaces": reports,
    });
    context.ui.result(&json, || {
        let tally = by_rule.iter().map(|(rule, broken)| format!("\n{broken:>5}  {rule}"));
        format!("{table}\n\n{passed} of {total} passed.{}", tally.collect::<String>())
    })
}
