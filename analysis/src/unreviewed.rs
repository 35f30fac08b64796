//! The flagged and late runs that no review has answered.

use benchproof_rules::records::SubmissionId;
use benchproof_rules::{Label, Ledger, SubmittedRun};
use serde::Serialize;

#[derive(Serialize)]
pub struct Unreviewed<'a> {
    pub submission: SubmissionId,
    pub task: &'a Label,
    #[serde(skip)]
    pub model: Option<&'a Label>,
    pub standing: &'static str,
    /// The codes of its open flags, then `late` if it is.
    pub flags: Vec<String>,
}

/// In log order.
pub fn unreviewed<'a>(ledger: &'a Ledger) -> Vec<Unreviewed<'a>> {
    let policy = ledger.policy();
    let listed = |run: SubmittedRun<'a>| {
        let late = ledger.is_unexcused(run.submission).then(|| "late".to_owned());
        let flags = ledger.open_flags(run.submission).map(|code| code.to_string());
        let flags: Vec<String> = flags.chain(late).collect();
        (!flags.is_empty()).then(|| Unreviewed {
            submission: run.submission.id,
            task: &run.task.task.name,
            model: run.submission.contestant.model.as_ref(),
            standing: ledger.standing(&run, &policy).name(),
            flags,
        })
    };
    let runs = ledger.submitted_runs().filter(|run| !ledger.is_void(run.submission.index));
    runs.filter_map(listed).collect()
}
