//! The audit of one file: a bundle, a receipt, a checkpoint or a proof of conflict.

use std::io::Read;
use std::path::Path;

use benchproof_objects::{Bundle, Id};
use benchproof_signer::{Conflict, Receipt, SignedCheckpoint, VerifierKey};

use crate::memory::Memory;
use crate::spill::Spill;
use crate::{Audit, Error, Failure, Report, Result, Warning, bundle};

const MAX_TEXT_BYTES: u64 = 1 << 20;

pub(crate) fn audit(
    audit: &mut Audit<'_>,
    path: &Path,
    mut file: impl Read,
    report: &mut Report,
) -> Result<()> {
    let (name, mut start) = (path.display().to_string(), Vec::new());
    (&mut file).take(MAX_TEXT_BYTES).read_to_end(&mut start).map_err(Error::io("read", &name))?;

    // A bundle is never text: zstd's first bytes are not UTF-8.
    let Ok(text) = str::from_utf8(&start) else {
        let spill = Spill::default();
        let bundle = Bundle::read_keeping(start.chain(file), Bundle::LARGEST, &mut |all, bytes| {
            let (id, size) = (Id::of(&bytes), bytes.len());
            let kept = spill.put(bytes.into())?;
            all.put_deferred(id, size as u64, move || kept.read(0, size));
            Ok(id)
        });
        let bundle = bundle.map_err(Error::bad(&name))?;
        return bundle::audit(audit, &name, &bundle, report);
    };
    // Signed text has no CR and ends in one LF, whatever an editor or a shell made of it.
    let text = format!("{}\n", text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"));
    if text.starts_with('{') {
        audit_conflict(audit, path, &text, report)
    } else if text.starts_with("c2sp.org/") {
        let receipt: Receipt = text.parse().map_err(Error::bad(&name))?;
        let key = audit_checkpoint(audit, &name, &receipt.checkpoint, report)?;
        receipt.verify(&key).map_err(Error::bad(&name))
    } else {
        let checkpoint = text.parse().map_err(Error::bad(&name))?;
        audit_checkpoint(audit, &name, &checkpoint, report).map(drop)
    }
}

/// Checks a checkpoint that comes without its leaves, and returns the key that signed it.
pub(crate) fn audit_checkpoint(
    audit: &Audit<'_>,
    file: &str,
    checkpoint: &SignedCheckpoint,
    report: &mut Report,
) -> Result<VerifierKey> {
    let key = audit.trust.signer_of(checkpoint).map_err(Error::bad(file))?;
    report.vouch(audit.trust, key, checkpoint, file)?;
    let size = checkpoint.unverified().size;
    let memory = audit.memory.as_ref().map(|folder| Memory::of(folder, key));
    match memory.as_ref().zip(memory.as_ref().map(Memory::log).transpose()?.flatten()) {
        Some((memory, log)) if log.size() >= size => {
            memory.compare(checkpoint, log.checkpoint(), log.history(), report)?;
        }
        known => {
            let seen = known.map_or(0, |(_, log)| log.size());
            report.warnings.push(Warning::Ahead { size, seen });
        }
    }
    Ok(key.clone())
}

/// A proof that holds is a failure of the log. One that does not is only a bad argument.
fn audit_conflict(audit: &Audit<'_>, path: &Path, json: &str, report: &mut Report) -> Result<()> {
    let proven = Conflict::parse(json.as_bytes()).and_then(|conflict| {
        conflict.verify(audit.trust.signer_of(&conflict.longer)?)?;
        Ok(conflict.shorter.unverified().clone())
    });
    let shorter = proven.map_err(|source| Error::NoProof { path: path.to_owned(), source })?;
    report.origin = Some(shorter.origin);
    report.failures.push(Failure::Fork { size: shorter.size, proof: path.to_owned() });
    Ok(())
}
