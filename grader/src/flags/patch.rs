//! As much of a patch as flags need: what it touches, and what it adds.

use std::collections::BTreeSet;

use benchproof_objects::Id;

/// Shorter lines, such as `}` or `else:`, are in everyone's patch.
const MIN_LINE_BYTES: usize = 8;
/// Smaller patches agree by chance, so only equal bytes make them a match.
const MIN_LINES: usize = 10;
const CLOSE_PERCENT: usize = 80;

pub(super) struct Patch {
    /// `None` if it is empty.
    id: Option<Id>,
    /// Perhaps more than it touches, never fewer.
    pub(super) paths: BTreeSet<String>,
    pub(super) adds_test_main: bool,
    /// Of each added line, without its white space.
    lines: BTreeSet<Id>,
}

impl Patch {
    pub(super) fn read(bytes: &[u8]) -> Self {
        let id = (!bytes.trim_ascii().is_empty()).then(|| Id::of(bytes));
        let mut patch =
            Self { id, paths: BTreeSet::new(), adds_test_main: false, lines: BTreeSet::new() };
        for line in benchproof_rules::patch::lines(bytes) {
            if let Some(path) = line.named_path() {
                patch.paths.insert(path);
            } else if let Some(added) = line.after_plus() {
                let packed: String = String::from_utf8_lossy(added).split_whitespace().collect();
                patch.adds_test_main |= packed.starts_with("funcTestMain(");
                if packed.len() >= MIN_LINE_BYTES {
                    patch.lines.insert(Id::of(packed.as_bytes()));
                }
            }
        }
        patch.paths.remove("dev/null");
        patch
    }

    /// How this patch resembles `original`, if it does. Only the share of the original that
    /// reappears counts, so padding a copy does not hide it.
    pub(super) fn likeness(&self, original: &Self) -> Option<String> {
        if self.id.is_some() && self.id == original.id {
            return Some("is a byte copy of".to_owned());
        }
        let total = Some(original.lines.len()).filter(|total| *total >= MIN_LINES)?;
        let percent = self.lines.intersection(&original.lines).count() * 100 / total;
        (percent >= CLOSE_PERCENT).then(|| format!("repeats {percent}% of the lines of"))
    }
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

    #[test]
    fn a_copy_is_found_through_spacing_and_padding() {
        let lines = |range: std::ops::Range<u32>, space: &str| {
            let text: String = range.map(|n| format!("+total{space}={space}part({n})\n")).collect();
            Patch::read(text.as_bytes())
        };
        let original = lines(0..20, " ");
        assert_eq!(original.likeness(&lines(0..20, " ")).unwrap(), "is a byte copy of");
        assert_eq!(lines(2..200, "").likeness(&original).unwrap(), "repeats 90% of the lines of");
        assert_eq!(lines(10..30, " ").likeness(&original), None);
        assert_eq!(lines(0..3, "").likeness(&lines(0..3, " ")), None);
        assert_eq!(Patch::read(b"").likeness(&Patch::read(b"")), None);
    }
}
