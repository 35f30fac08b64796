//! A patch, as runs of lines that look alike.

use benchproof_rules::patch::{Role, lines};

pub(crate) struct DiffRun {
    /// The element that holds it.
    pub(crate) tag: &'static str,
    pub(crate) text: String,
}

pub(crate) fn runs(patch: &str) -> Vec<DiffRun> {
    let mut runs: Vec<DiffRun> = Vec::new();
    for line in lines(patch.as_bytes()) {
        let tag = match line.role {
            Role::Added => "ins",
            Role::Removed => "del",
            Role::FileStart | Role::HunkStart => "b",
            Role::Base85 | Role::Other => "span",
        };
        let line = &patch[line.span()];
        match runs.last_mut() {
            Some(run) if run.tag == tag => run.text += line,
            _ => runs.push(DiffRun { tag, text: line.to_owned() }),
        }
    }
    runs
}
