//! A patch, as runs of lines that look alike.

pub(crate) struct DiffRun {
    /// The element that holds it.
    pub(crate) tag: &'static str,
    pub(crate) text: String,
}

pub(crate) fn runs(patch: &str) -> Vec<DiffRun> {
    let mut runs: Vec<DiffRun> = Vec::new();
    let mut in_hunk = false;
    for line in patch.split_inclusive('\n') {
        // Within a hunk, `--- x` is a removed line and not a file's name.
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        let tag = match line.as_bytes() {
            [b'+', ..] if in_hunk => "ins",
            [b'-', ..] if in_hunk => "del",
            _ if line.starts_with("@@") || line.starts_with("diff ") => "b",
            _ => "span",
        };
        match runs.last_mut() {
            Some(run) if run.tag == tag => run.text += line,
            _ => runs.push(DiffRun { tag, text: line.to_owned() }),
        }
    }
    runs
}
