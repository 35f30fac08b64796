//! As much of a patch as flags need: what it touches, and what it adds.

use std::collections::BTreeSet;

use benchproof_objects::Id;

/// Shorter lines, such as `}` or `else:`, are in everyone's patch.
const MIN_LINE_BYTES: usize = 8;
const CLOSE_PERCENT: usize = 80;
/// The endings of files that hold data or a tool's output, which have one right form.
const DATA_FILES: &[&str] = &[
    "-lock.yaml",
    ".csv",
    ".golden",
    ".json",
    ".jsonl",
    ".lock",
    ".out",
    ".snap",
    ".sum",
    ".tsv",
    ".txt",
];

/// The hash of each line that is long enough to tell patches apart, without its white space.
pub(super) type Lines = BTreeSet<Id>;

#[derive(Default)]
pub(super) struct Patch {
    /// Perhaps more than it touches, never fewer.
    pub(super) paths: BTreeSet<String>,
    pub(super) adds_test_main: bool,
    added: Lines,
    /// Those that its author made up: neither data, nor only moved or indented.
    written: Lines,
}

impl Patch {
    pub(super) fn read(bytes: &[u8]) -> Self {
        let (mut patch, mut removed, mut is_data) = (Self::default(), Lines::new(), false);
        for line in benchproof_rules::patch::lines(bytes) {
            if let Some(path) = line.named_path() {
                is_data = DATA_FILES.iter().any(|ending| path.ends_with(ending));
                patch.paths.insert(path);
            } else if let Some(added) = line.after_plus().map(packed) {
                patch.adds_test_main |= added.starts_with("funcTestMain(");
                patch.added.extend(hashed(&added));
                patch.written.extend(hashed(&added).filter(|_| !is_data));
            } else if let Some(old) = line.text.strip_prefix(b"-") {
                removed.extend(hashed(&packed(old)));
            }
        }
        patch.paths.remove("dev/null");
        patch.written.retain(|line| !removed.contains(line));
        patch
    }

    /// Whether it adds most of what the author of `original` wrote, and at least `fewest` lines of
    /// it. Only the share of the original that reappears counts, so padding does not hide a copy.
    pub(super) fn repeats(&self, original: &Self, dictated: &Lines, fewest: usize) -> bool {
        let written = || original.written.difference(dictated);
        let shared = written().filter(|line| self.added.contains(line)).count();
        shared >= fewest && shared * 100 >= written().count() * CLOSE_PERCENT
    }

    /// In lines.
    pub(super) fn size(&self) -> usize {
        self.added.len() + self.paths.len()
    }
}

pub(super) fn lines_of(text: &[u8]) -> Lines {
    text.split(|byte| *byte == b'\n').filter_map(|line| hashed(&packed(line))).collect()
}

fn packed(line: &[u8]) -> String {
    String::from_utf8_lossy(line).split_whitespace().collect()
}

fn hashed(packed: &str) -> Option<Id> {
    (packed.len() >= MIN_LINE_BYTES).then(|| Id::of(packed.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::Patch;

    #[test]
    fn finds_a_path_however_git_would_accept_it() {
        for header in [
            "diff --git a/t/conftest.py b/t/conftest.py\nnew file mode 100644",
            "--- /dev/null\n+++ any/t/conftest.py\t2026-01-01",
            "+++ \"b/t/c\\157nftest.py\"",
            "rename to t/conftest.py\r",
        ] {
            let paths = Patch::read(format!("{header}\n").as_bytes()).paths;
            assert_eq!(Vec::from_iter(paths), ["t/conftest.py"], "{header}");
        }
    }
}
