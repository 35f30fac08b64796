//! A patch is graded, so only credentials are replaced, and only where that cannot stop it from
//! applying: inside the lines that it adds.

use std::io::Read;

use benchproof_rules::patch::{Line, Role, lines};
use flate2::read::ZlibDecoder;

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

impl Scrubber {
    /// Replaces credentials in a unified diff's added lines, and refuses one anywhere else.
    pub fn patch<'a>(&self, patch: &'a [u8]) -> Result<Scrubbed<'a>, PatchRefused> {
        if memchr::memchr_iter(b'\n', patch).count() > MAX_LINES {
            return Err(PatchRefused::TooManyLines);
        }
        let before: Vec<_> = lines(patch).collect();
        self.scan_binary_files(&before)?;
        let scrubbed = Scrubbed::new(patch, &self.find_in_added_lines(patch, &before)?);
        if !scrubbed.redacted.is_empty() {
            let after: Vec<_> = lines(&scrubbed.bytes).collect();
            let same_shape = after.iter().map(|it| it.role).eq(before.iter().map(|it| it.role));
            if !same_shape || !self.find_in_added_lines(&scrubbed.bytes, &after)?.is_empty() {
                return Err(PatchRefused::SecondScan);
            }
        }
        Ok(scrubbed)
    }

    fn credentials(&self, text: &[u8]) -> impl Iterator<Item = Finding> + use<> {
        self.find(text).into_iter().filter(|finding| finding.kind.is_credential())
    }

    fn find_in_added_lines(
        &self,
        patch: &[u8],
        lines: &[Line],
    ) -> Result<Vec<Finding>, PatchRefused> {
        let mut findings = Vec::new();
        for finding in self.credentials(patch) {
            let index = lines.partition_point(|line| line.span().end <= finding.span.start);
            match lines.get(index) {
                Some(Line { role: Role::Base85, .. })
                    if finding.kind != Sensitive::RunCredential => {}
                Some(line @ Line { role: Role::Added, .. }) => {
                    let start = finding.span.start.max(line.span().start + 1);
                    findings.push(Finding { span: start..finding.span.end, ..finding });
                }
                _ => {
                    let (line, kind) = (index + 1, finding.kind);
                    return Err(PatchRefused::OutsideAddedLines { line, kind });
                }
            }
        }
        Ok(findings)
    }

    fn scan_binary_files(&self, lines: &[Line]) -> Result<(), PatchRefused> {
        let (mut allowance, mut line) = (MAX_BINARY_BYTES, 1);
        for run in lines.chunk_by(|a, b| a.role == b.role) {
            if run.first().is_some_and(|first| first.role == Role::Base85) {
                let packed: Vec<u8> = run.iter().flat_map(|line| base85(line.text)).collect();
                let mut content = Vec::new();
                // A damaged file fails to apply later. What can be read of it is still scanned.
                let _ = ZlibDecoder::new(&packed[..]).take(allowance + 1).read_to_end(&mut content);
                allowance =
                    allowance.checked_sub(content.len() as u64).ok_or(PatchRefused::TooLarge)?;
                if let Some(Finding { kind, .. }) = self.credentials(&content).next() {
                    return Err(PatchRefused::InBinaryFile { line, kind });
                }
            }
            line += run.len();
        }
        Ok(())
    }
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
