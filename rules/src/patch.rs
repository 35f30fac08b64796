//! The one reader of patches, in git's unified format. It never fails: a patch that git would
//! refuse is still scanned, flagged and shown.

use std::ops::Range;

/// What a line is, going by the line counts in each hunk's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `diff ...`, which begins a file.
    FileStart,
    /// `@@ -1,2 +3,4 @@`
    HunkStart,
    Added,
    Removed,
    /// A line of a binary file's packed content.
    Base85,
    /// Context, other headers, and anything else.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub role: Role,
    /// With its line end.
    pub text: &'a [u8],
    start: usize,
}

/// Follows each hunk's line counts, so that a `+++` header is never taken for an added line.
pub fn lines(patch: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let (mut old, mut new, mut in_binary, mut start) = (0_u64, 0_u64, false, 0);
    patch.split_inclusive(|byte| *byte == b'\n').map(move |text| {
        let mut role = Role::Other;
        match text.first() {
            Some(b'+') if new > 0 => (new, role) = (new - 1, Role::Added),
            Some(b'-') if old > 0 => (old, role) = (old - 1, Role::Removed),
            Some(b' ' | b'\n' | b'\r') if old > 0 && new > 0 => (old, new) = (old - 1, new - 1),
            Some(b'\\') => {}
            _ if in_binary && !text.trim_ascii().is_empty() && !text.contains(&b' ') => {
                role = Role::Base85;
            }
            _ => {
                in_binary = text.starts_with(b"literal ") || text.starts_with(b"delta ");
                (old, new) = hunk_lengths(text).unwrap_or_default();
                if text.starts_with(b"@@") {
                    role = Role::HunkStart;
                } else if text.starts_with(b"diff ") {
                    role = Role::FileStart;
                }
            }
        }
        start += text.len();
        Line { role, text, start: start - text.len() }
    })
}

impl<'a> Line<'a> {
    /// Where it lies in the patch.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// What follows a leading `+`, whatever the hunk's counts say. A task may apply its patch with
    /// a tool that mends wrong counts.
    pub fn after_plus(&self) -> Option<&'a [u8]> {
        self.text.strip_prefix(b"+")
    }

    /// The path that it would name as a header, whatever the hunk's counts say.
    pub fn named_path(&self) -> Option<String> {
        let text = String::from_utf8_lossy(self.text);
        let line = text.lines().next()?;
        let after =
            |starts: [&str; 2]| starts.into_iter().find_map(|start| line.strip_prefix(start));
        if let Some(path) = after(["rename to ", "copy to "]) {
            return Some(unquoted(path));
        }
        // A binary or empty file has no `+++` line.
        let pair = line.strip_prefix("diff --git ");
        let second =
            pair.and_then(|pair| pair.get(pair.rfind(" \"b/").or(pair.rfind(" b/"))? + 1..));
        let prefixed = unquoted(after(["+++ ", "--- "]).or(second)?.split('\t').next()?);
        // `git apply` drops the first folder, whatever its name.
        Some(prefixed.split_once('/').map_or(&*prefixed, |(_, path)| path).to_owned())
    }
}

/// The content of the text file that a patch creates at `path`. Scores depend on this, so what it
/// gives for any patch must never change.
pub(crate) fn created_file(patch: &[u8], path: &str) -> Option<Vec<u8>> {
    let header = format!("+++ b/{path}");
    let lines: Vec<Line<'_>> = lines(patch).collect();
    // In a hunk that only adds, every line starts with `+`, so content cannot pass for a header.
    let start = lines.windows(3).position(|lines| {
        matches!(lines, [old, new, hunk] if old.text.trim_ascii_end() == b"--- /dev/null"
            && new.text.trim_ascii_end() == header.as_bytes()
            && hunk.text.starts_with(b"@@ -0,0 "))
    })?;
    Some(lines.iter().skip(start + 3).map_while(Line::after_plus).flatten().copied().collect())
}

/// The two lengths in `@@ -1,2 +3,4 @@`.
fn hunk_lengths(line: &[u8]) -> Option<(u64, u64)> {
    let mut ranges = line.strip_prefix(b"@@ -")?.split(|byte| *byte == b' ').map(|range| {
        let range = str::from_utf8(range).ok()?;
        range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok())
    });
    Some((ranges.next()??, ranges.next()??))
}

/// Git may quote a path as C does, and any letter can be spelled in octal.
fn unquoted(path: &str) -> String {
    let Some(quoted) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return path.to_owned();
    };
    let mut parts = quoted.split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let octal = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal);
        bytes.extend(part.bytes().skip(if octal.is_some() { 3 } else { 0 }));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::{Role, created_file, lines};

    #[test]
    fn content_that_looks_like_a_header_keeps_its_role() {
        use Role::*;
        let patch = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n--- a\n+++ b\n--- a/y\n\
                     literal 3\nKcmZQz\n";
        let roles: Vec<_> = lines(patch.as_bytes()).map(|line| line.role).collect();
        assert_eq!(
            roles,
            [FileStart, Other, Other, HunkStart, Other, Removed, Added, Other, Other, Base85]
        );
    }

    #[test]
    fn a_created_file_is_read_whatever_its_hunk_counts() {
        let patch = b"--- /dev/null\r\n+++ b/a\r\n@@ -0,0 +1 @@\n+one\n+two\n\\ No newline\n+three";
        assert_eq!(created_file(patch, "a").unwrap(), b"one\ntwo\n");
        assert_eq!(created_file(patch, "b"), None);
    }
}
