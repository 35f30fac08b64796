use benchproof_archive::Draft;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::Rules;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;

const WHAT_CHANGES: &str = "No row has changed. From now on, a volunteer without a grant is on \
    probation, and flags freeze runs until they are reviewed: see `benchproof review`.\n\
    Auditors, graders and volunteers need this release of benchproof, or a later one.";

/// Move the log to the newest rules
///
/// It signs one record, as an operator, on the store or through its hub. No row changes, and
/// earlier boards keep their ids. It cannot be undone, and older releases cannot read past it.
#[derive(clap::Args)]
pub(crate) struct Args;

#[derive(Serialize)]
struct Output {
    previous: u32,
    rules: u32,
    /// Of the new entry. `None` if the log had the newest rules already.
    index: Option<u64>,
}

pub(super) fn run(context: &Context) -> Result {
    let mut archive = context.archive()?;
    let (previous, rules) = (archive.ledger().rules().number(), RulesVersion::NEWEST.number());
    let signed =
        (previous < rules).then(|| context.sign(&mut archive, Draft::default(), Rules { rules }));
    let index = signed.transpose()?.map(|logged| logged.index);
    context.ui.result(&Output { previous, rules, index }, || match index {
        Some(index) => format!("Entry {index} moves the log to rules {rules}.\n{WHAT_CHANGES}"),
        None => format!("The log has rules {rules} already"),
    })
}
