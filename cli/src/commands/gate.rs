use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use benchproof_grader::gate::Size;
use benchproof_grader::workspaces::{GateOptions, Report, Summary, workspaces_in};
use benchproof_rules::gate::{Finding, Rule, SCRIPT};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::duration;
use crate::sandbox_choice::SandboxChoice;
use crate::table::{Table, or_dash};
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

pub(crate) fn run(context: &Context, args: Args) -> Result {
    let Args { workspaces, size, task, image, trace, timeout, summary, sandbox } = args;
    let folders = match workspaces.len() {
        _ if summary => workspaces_in(&workspaces)?,
        1 => workspaces,
        _ => return Err(Failure::input("name one workspace, or pass --summary")),
    };
    let options = GateOptions { size, task, image, trace, timeout };
    let progress = context.ui.progress("Gating", folders.len() as u64);
    let reports = options.judge_all(&folders, &sandbox, |report, log| {
        if !summary && report.verdict.violations.iter().any(|found| found.rule == Rule::Regen) {
            let log = String::from_utf8_lossy(log);
            for line in log.lines().skip(log.lines().count().saturating_sub(LOG_LINES_SHOWN)) {
                progress.suspend(|| context.ui.note(format!("{SCRIPT}: {line:.500}")));
            }
        }
        progress.inc(1);
    })?;
    drop(progress);

    match reports.as_slice() {
        [one] if !summary => {
            let result = or_dash(one.rerun_result()).replace('_', " ");
            let passed = one.pass.then(|| format!("Passed. The rerun's picture is {result}."));
            context.ui.result(one, || format!("{}{}", one.verdict, passed.unwrap_or_default()))?;
        }
        all => summarise(context, &Summary::of(all))?,
    }
    match reports.iter().filter(|report| !report.pass).count() {
        0 => Ok(()),
        failed => Err(Failure::check(format!("{} failed the gate", count(failed, "workspace")))),
    }
}

fn rules(findings: &[Finding]) -> String {
    let rules: BTreeSet<_> = findings.iter().map(|found| found.rule).collect();
    rules.iter().map(Rule::to_string).collect::<Vec<_>>().join(", ")
}

fn summarise(context: &Context, summary: &Summary<'_>) -> Result {
    let Summary { passed, total, by_rule, workspaces, .. } = summary;
    let mut table = Table::new(&["Workspace", "Gate", "Rerun", "Violations", "Warnings"]);
    for report @ Report { workspace, pass, verdict } in *workspaces {
        let (broken, warned) = (rules(&verdict.violations), rules(&verdict.warnings));
        let pass = if *pass { "pass" } else { "FAIL" };
        table.row([workspace.clone(), pass.into(), or_dash(report.rerun_result()), broken, warned]);
    }
    context.ui.result(summary, || {
        let tally = by_rule.iter().map(|(rule, broken)| format!("\n{broken:>5}  {rule}"));
        format!("{table}\n\n{passed} of {total} passed.{}", tally.collect::<String>())
    })
}
