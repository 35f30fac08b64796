//! Appends records at the time of this machine's clock.

use std::time::{SystemTime, UNIX_EPOCH};

use benchproof_archive::{Archive, ArchiveError, Draft, Logged};
use benchproof_rules::records::RecordBody;
use benchproof_signer::SecretKey;

pub(crate) fn sign(
    archive: &mut Archive,
    key: &SecretKey,
    draft: Draft,
    body: impl RecordBody,
) -> Result<Logged, ArchiveError> {
    let upload = draft.sign(key, archive.log().origin(), body)?;
    archive.append(upload, now())
}

/// Unix seconds.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
