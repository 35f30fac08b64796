//! The static scan of `run.sh` and `src/`. Every step takes time linear in the source's size.

mod code;
mod encoded;
mod opaque;
mod text;

use benchproof_objects::{Entry, Files, RelativePath};
use benchproof_rules::gate::{Rule, SCRIPT, SOURCE, Verdict};
use encoded::Allowance;
use opaque::Payload;

use super::measurement::Measurement;
use super::settings::{Settings, SourceRules};
use super::signature;

const MAX_SOURCE_BYTES: usize = 32 << 20;

/// Scans a workspace, and returns the files that a rerun gets.
pub fn scan(workspace: &Files, settings: &Settings, verdict: &mut Verdict) -> Files {
    let source = workspace.filter(|path, entry| {
        let top = path.as_str().split('/').next();
        (path.as_str() == SCRIPT || top == Some(SOURCE)) && admit(path, entry, settings, verdict)
    });
    let bytes: usize = source.regular_files().map(|(_, text)| text.len()).sum();
    let files = source.regular_files().count();
    if bytes > MAX_SOURCE_BYTES {
        let detail = format!("the source has {bytes} bytes; the limit is {MAX_SOURCE_BYTES}");
        verdict.violate(Rule::EmbeddedData, detail);
        Measurement::SourceTooLarge { files, bytes }.add_to(verdict);
        return source;
    }

    let rules = &settings.source;
    let (mut payload, mut most_numbers) = (Payload::default(), 0);
    let mut allowance = Allowance::new(bytes);
    for (path, text) in source.regular_files() {
        let (numbers, rest) = text::without_numbers(text);
        most_numbers = most_numbers.max(numbers);
        check_numbers(path, numbers, rules, verdict);
        encoded::check(path, text, rules, &mut allowance, verdict);
        code::check(path, text, rules, verdict);
        payload.add(path, &rest);
    }
    if allowance.is_spent() {
        verdict
            .violate(Rule::EmbeddedData, "the source holds more packed data than the gate opens");
    }
    let (opaque_bytes, mostly_in) = payload.finish();
    if let Some(path) = mostly_in.filter(|_| opaque_bytes > rules.max_data_bytes) {
        let detail = format!(
            "the source holds about {opaque_bytes} bytes of opaque data, mostly in {path}; the \
             limit is {}",
            rules.max_data_bytes
        );
        verdict.violate(Rule::EmbeddedData, detail);
    }
    Measurement::Source { files, bytes, most_numbers, opaque_bytes }.add_to(verdict);
    source
}

/// Whether an entry is source: a folder, or text that is neither a picture nor weights.
fn admit(path: &RelativePath, entry: &Entry, settings: &Settings, verdict: &mut Verdict) -> bool {
    let bytes = match entry {
        Entry::Folder => return true,
        Entry::File { bytes, .. } => bytes,
        Entry::Symlink { .. } => {
            verdict.warn(Rule::Regen, format!("{path} is a symlink, so the rerun goes without it"));
            return false;
        }
    };
    if settings.source.weights_extensions.matches(path.as_str()) {
        verdict.violate(Rule::ModelWeights, format!("{path} is a weights file"));
    } else if let Some(format) = signature::picture_at_start(bytes) {
        let detail = format!("{path} is a picture ({format}), so the rerun goes without it");
        verdict.warn(Rule::EmbeddedBitmap, detail);
    } else if !bytes.contains(&0) {
        return true;
    } else if !path.as_str().contains("/__pycache__/") {
        verdict.warn(Rule::Regen, format!("{path} is not text, so the rerun goes without it"));
    }
    false
}

fn check_numbers(path: &RelativePath, numbers: u64, rules: &SourceRules, verdict: &mut Verdict) {
    let detail = || format!("{path} has {numbers} numbers; the limit is {}", rules.max_numbers);
    if numbers > rules.max_numbers {
        verdict.violate(Rule::EmbeddedData, detail());
    } else if numbers > rules.warn_numbers {
        verdict.warn(Rule::EmbeddedData, detail());
    }
}
