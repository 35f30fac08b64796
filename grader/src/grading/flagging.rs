//! Examines the submissions that a grader has not seen yet, and signs its flags.

use std::collections::BTreeSet;

use benchproof_archive::{Archive, gradable};
use benchproof_rules::records::Body;
use benchproof_signer::SecretKey;

use super::error::Result;
use super::observer::{Event, Observer};
use crate::flags::{self, Inspector};
use crate::signing::sign;

/// Returns the positions of the submissions that it examined.
///
/// A clean submission leaves nothing in the log, so the store's index remembers how far this key
/// has come. Losing that costs only time: no flag is raised twice.
pub(super) fn flag_new(
    archive: &mut Archive,
    key: &SecretKey,
    observer: &mut impl Observer,
) -> Result<BTreeSet<u64>> {
    let bookmark = format!("examined-by-{}", key.public());
    let saved = archive.store().cached(&bookmark)?.and_then(|bytes| bytes.try_into().ok());
    let (from, to) = (saved.map_or(0, u64::from_be_bytes), archive.ledger().size());

    let ledger = archive.ledger();
    if ledger.submissions().last().is_none_or(|last| last.index < from) {
        return Ok(BTreeSet::new());
    }
    let mut inspector = Inspector::new(archive);
    let (mut examined, mut raised) = (BTreeSet::new(), Vec::new());
    for run in gradable(ledger).filter(|run| run.submission.index >= from) {
        let logged = run.submission;
        let Body::Submission(submission) = archive.entry(logged.index)?.record.body else {
            continue;
        };
        if !examined.insert(logged.index) {
            continue;
        }
        let mut doubts = inspector.examine(&run, &submission)?;
        doubts.retain(|code, _| ledger.flags(logged).all(|(_, earlier)| earlier != *code));
        if !doubts.is_empty() {
            raised.push((flags::flag(ledger, &run, &doubts)?, doubts));
        }
    }
    for ((flag, draft), doubts) in raised {
        let submission = flag.submission;
        sign(archive, key, draft, flag)?;
        for (&code, seen) in &doubts {
            observer.observe(Event::Flagged { submission, code, seen });
        }
    }
    archive.store().cache(&bookmark, &to.to_be_bytes())?;
    Ok(examined)
}
