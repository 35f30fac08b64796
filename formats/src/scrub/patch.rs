//! A patch is graded, so only credentials are replaced, and only where that cannot stop it from
//! applying: inside the lines that it adds.

use std::collections::BTreeSet;
use std::io::Read;

use benchproof_objects::Id;
use benchproof_rules::patch::{Line, Role, lines};
use flate2::read::ZlibDecoder;

use super::graded::keys;
use super::{Finding, Scrubbed, Scrubber, Sensitive};

/// How much of a patch's binary files is unpacked to be scanned.
const MAX_BINARY_BYTES: u64 = 256 << 20;
const MAX_LINES: usize = 10_000_000;

/// Why a patch may not leave this machine.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchRefused {
    #[error("line {line} holds a {kind} outside the added lines, where it cannot be replaced")]
    OutsideAddedLines { line: usize, kind: Sensitive },
    #[error("the binary file at line {line} holds a {kind}")]
    InBinaryFile { line: usize, kind: Sensitive },
    #[error("its binary files unpack to more than {MAX_BINARY_BYTES} bytes")]
    TooLarge,
    #[error("it is past the limit of {MAX_LINES} lines")]
    TooManyLines,
    #[error("after its secrets were replaced, it changed shape or failed a second scan")]
    SecondScan,
}

/// One side of a binary file's change.
pub(super) struct BinaryFile {
    line: usize,
    pub(super) content: Vec<u8>,
    /// Git writes the new content, and then the old.
    is_old: bool,
}

impl Scrubber {
    /// Replaces credentials in a unified diff's added lines. A key that was there before the
    /// change is the task's own, and stays wherever it is. Any other refuses the patch.
    pub fn patch<'a>(&self, patch: &'a [u8]) -> Result<Scrubbed<'a>, PatchRefused> {
        let binary = binary_files(patch)?;
        let before: Vec<_> = lines(patch).collect();
        let is_old = |key: &Finding| {
            line_at(&before, key).1.is_some_and(|line| {
                matches!(line.role, Role::Removed | Role::HunkStart) || line.text.starts_with(b" ")
            })
        };
        let old = keys(patch).into_iter().filter(is_old);
        let mut held: BTreeSet<Id> = old.map(|key| Id::of(&patch[key.span])).collect();
        for BinaryFile { content, .. } in binary.iter().filter(|file| file.is_old) {
            held.extend(keys(content).into_iter().map(|key| Id::of(&content[key.span])));
        }
        for BinaryFile { line, content, .. } in &binary {
            if let Some(&Finding { kind, .. }) = self.secrets(content, &held).first() {
                return Err(PatchRefused::InBinaryFile { line: *line, kind });
            }
        }
        let scrubbed = Scrubbed::new(patch, &self.find_in_added_lines(patch, &before, &held)?);
        if !scrubbed.redacted.is_empty() {
            let after: Vec<_> = lines(&scrubbed.bytes).collect();
            let same_shape = after.iter().map(|it| it.role).eq(before.iter().map(|it| it.role));
            if !same_shape || !self.find_in_added_lines(&scrubbed.bytes, &after, &held)?.is_empty()
            {
                return Err(PatchRefused::SecondScan);
            }
        }
        Ok(scrubbed)
    }

    fn find_in_added_lines(
        &self,
        patch: &[u8],
        lines: &[Line],
        held: &BTreeSet<Id>,
    ) -> Result<Vec<Finding>, PatchRefused> {
        let mut findings = Vec::new();
        for finding in self.secrets(patch, held) {
            match line_at(lines, &finding) {
                (_, Some(Line { role: Role::Base85, .. }))
                    if finding.kind != Sensitive::RunCredential => {}
                (_, Some(line @ Line { role: Role::Added, .. })) => {
                    let start = finding.span.start.max(line.span().start + 1);
                    findings.push(Finding { span: start..finding.span.end, ..finding });
                }
                (line, _) => {
                    return Err(PatchRefused::OutsideAddedLines { line, kind: finding.kind });
                }
            }
        }
        Ok(findings)
    }
}

/// With its number.
fn line_at<'a>(lines: &[Line<'a>], finding: &Finding) -> (usize, Option<Line<'a>>) {
    let index = lines.partition_point(|line| line.span().end <= finding.span.start);
    (index + 1, lines.get(index).copied())
}

pub(super) fn binary_files(patch: &[u8]) -> Result<Vec<BinaryFile>, PatchRefused> {
    if memchr::memchr_iter(b'\n', patch).count() > MAX_LINES {
        return Err(PatchRefused::TooManyLines);
    }
    let (mut files, mut allowance, mut line, mut is_old) = (Vec::new(), MAX_BINARY_BYTES, 1, false);
    for run in lines(patch).collect::<Vec<_>>().chunk_by(|a, b| a.role == b.role) {
        match run.first().map(|first| first.role) {
            Some(Role::FileStart) => is_old = false,
            Some(Role::Base85) => {
                let packed: Vec<u8> = run.iter().flat_map(|line| base85(line.text)).collect();
                let mut content = Vec::new();
                // A damaged file fails to apply later. What can be read of it is still scanned.
                let _ = ZlibDecoder::new(&packed[..]).take(allowance + 1).read_to_end(&mut content);
                allowance =
                    allowance.checked_sub(content.len() as u64).ok_or(PatchRefused::TooLarge)?;
                files.push(BinaryFile { line, content, is_old });
                is_old = true;
            }
            _ => {}
        }
        line += run.len();
    }
    Ok(files)
}

/// One line of git's binary format: a letter that gives the length, then groups of five digits.
fn base85(line: &[u8]) -> impl Iterator<Item = u8> {
    const SIGNS: &[u8] = b"!#$%&()*+-;<=>?@^_`{|}~";
    let (length, digits) = match line.trim_ascii_end() {
        [letter @ b'A'..=b'Z', digits @ ..] => (letter - b'A' + 1, digits),
        [letter @ b'a'..=b'z', digits @ ..] => (letter - b'a' + 27, digits),
        _ => (0, &[][..]),
    };
    let value = |digit: u8| match digit {
        b'0'..=b'9' => u32::from(digit - b'0'),
        b'A'..=b'Z' => u32::from(digit - b'A') + 10,
        b'a'..=b'z' => u32::from(digit - b'a') + 36,
        _ => SIGNS.iter().position(|sign| *sign == digit).map_or(0, |at| at as u32 + 62),
    };
    let group = move |digits: &[u8]| {
        digits.iter().fold(0_u32, |sum, digit| sum.wrapping_mul(85).wrapping_add(value(*digit)))
    };
    digits.chunks(5).map(group).flat_map(u32::to_be_bytes).take(length.into())
}
