//! An audit's report, in words or as JSON.

use benchproof_objects::Id;
use benchproof_verifier::{Checked, ProvenResult, Report, Unseen};

use crate::context::Context;
use crate::failure::{Result, with_causes};
use crate::ui::count;

/// Of a long list; `--json` has them all.
const SHOWN: usize = 20;

#[derive(serde::Serialize)]
struct Audited<'a> {
    ok: bool,
    board: Option<Id>,
    log_size: Option<u64>,
    origin: Option<&'a str>,
    board_signed: bool,
    witnesses: &'a [String],
    result: Option<&'a ProvenResult>,
    checked: &'a Checked,
    unseen: &'a Unseen,
    seed: Option<&'a str>,
    warnings: Vec<String>,
    failures: Vec<String>,
}

pub(super) fn print(context: &Context, report: &Report, seed: Option<&str>) -> Result {
    let failures: Vec<_> = report.failures.iter().map(|failure| with_causes(failure)).collect();
    let warnings: Vec<_> = report.warnings.iter().map(ToString::to_string).collect();
    warnings.iter().for_each(|warning| context.ui.warn(warning));
    abridged(&failures).for_each(|failure| context.ui.note(format!("failed: {failure}")));

    let json = Audited {
        ok: report.ok(),
        board: report.board.filter(|_| report.ok()),
        log_size: report.log_size,
        origin: report.origin.as_deref(),
        board_signed: report.board_signed,
        witnesses: &report.witnesses,
        result: report.result.as_ref(),
        checked: &report.checked,
        unseen: &report.unseen,
        seed,
        warnings,
        failures,
    };
    context.ui.result(&json, || {
        if report.ok() { summary(report, seed).join("\n") } else { String::new() }
    })
}

fn abridged(lines: &[String]) -> impl Iterator<Item = String> {
    let rest = lines.len().checked_sub(SHOWN).filter(|rest| *rest > 0);
    lines.iter().take(SHOWN).cloned().chain(rest.map(|rest| format!("and {rest} more")))
}

fn summary(report: &Report, seed: Option<&str>) -> Vec<String> {
    let (origin, size) =
        (report.origin.as_deref().unwrap_or_default(), report.log_size.unwrap_or(0));
    let Checked { entries, objects, bytes, tasks, rescored, replayed, .. } = report.checked;
    let mut lines = vec![format!("OK: the log {origin}, at {}", count(size, "entry"))];
    if objects > 0 {
        lines.push(format!(
            "Checked {}, {} ({}) and {}",
            count(entries, "signed entry"),
            count(objects, "object"),
            indicatif::DecimalBytes(bytes),
            count(tasks, "task statement"),
        ));
    }
    if rescored > 0 {
        lines.push(format!("Rescored {} from the reports", count(rescored, "grade")));
    }
    lines.extend(seed.map(|seed| format!("Replayed {} (seed {seed})", count(replayed, "grade"))));
    if !report.witnesses.is_empty() {
        lines.push(format!("Cosigned by {}", report.witnesses.join(", ")));
    }
    if let Some(result) = &report.result {
        let model = result.model.as_ref().map(|model| format!(" by {model}")).unwrap_or_default();
        lines.push(format!("Submission {}{model}, for {}", result.submission, result.task));
        lines.extend(
            result.grades.iter().map(|grade| format!("Grade {}: {}", grade.id, grade.outcome)),
        );
    }
    let signed = if report.board_signed { "as the operator signed it" } else { "not signed yet" };
    lines.extend(report.board.map(|board| format!("Board {board}, {signed}")));
    lines.extend(unseen(&report.unseen).map(|line| format!("Not seen: {line}")));
    lines
}

fn unseen(unseen: &Unseen) -> impl Iterator<Item = String> {
    let counted = [
        (unseen.earlier_entries, "entry", "", ", checked by an earlier audit"),
        (unseen.entries_without_blobs, "entry", "blobs of ", ", which were not copied"),
        (unseen.tasks, "task", "the files of ", ""),
        (unseen.images, "image", "", ", pinned by digest, which only a replay fetches"),
        (
            unseen.withheld,
            "submission",
            "the withheld evidence of ",
            "; those rewards are the grader's word",
        ),
        (unseen.not_rescored, "grade", "reports to rescore for ", ""),
    ];
    let counted = counted.into_iter().filter(|(number, ..)| *number > 0);
    let counted = counted
        .map(|(number, noun, before, after)| format!("{before}{}{after}", count(number, noun)));
    let removed =
        unseen.removed.iter().map(|id| format!("removed evidence of the submission {id}"));
    let missed = unseen
        .not_replayed
        .iter()
        .map(|missed| format!("a replay of grade {}: {}", missed.grade.short(), missed.reason));
    let removed: Vec<_> = abridged(&removed.collect::<Vec<_>>()).collect();
    counted.chain(removed).chain(missed)
}
