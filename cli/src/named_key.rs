//! From what a user typed to a public key.

use std::path::Path;

use benchproof_analysis::{Named, key_with_fingerprint};
use benchproof_archive::Archive;
use benchproof_signer::{PublicKey, SecretKey};

use crate::failure::{About, Failure, Result};
use crate::ui::Ui;

/// Strangers choose nicknames, so what looks like a fingerprint or a path is never taken for one.
pub(crate) fn find(ui: &Ui, archive: &Archive, text: &str) -> Result<Named> {
    let ledger = archive.ledger();
    let is_path = text.contains('/') || text.ends_with(".pub");
    let key = match (ledger.volunteer_called(text), Path::new(text).is_file()) {
        _ if text.starts_with("SHA256:") => key_with_fingerprint(archive, text)?,
        _ if is_path || is_key_line(text) => public_key(text)?,
        (None, true) => public_key(text)?,
        (None, false) => {
            return Err(Failure::input(format!("{text:?} is neither a file nor a nickname"))
                .hint("`benchproof review` and `key list` show nicknames and fingerprints"));
        }
        (Some(key), true) => {
            return Err(Failure::input(format!("{text:?} is both a file and a nickname"))
                .hint(format!("write ./{text} for the file, or {key} for the volunteer")));
        }
        (Some(key), false) => {
            ui.note(format!("{text} is {key}"));
            if ledger.is_on_probation(key) {
                ui.note("A nickname taken on probation can change hands: check the fingerprint");
            }
            key
        }
    };
    Ok(Named::of(ledger, key))
}

fn is_key_line(text: &str) -> bool {
    text.starts_with("ssh-") && text.contains(' ')
}

/// From an `ssh-ed25519` line, or the path of a public or private key.
pub(crate) fn public_key(text: &str) -> Result<PublicKey> {
    if is_key_line(text) {
        return Ok(PublicKey::from_openssh(text)?);
    }
    let content = crate::small_file::read(text).about(text)?;
    if content.starts_with("-----BEGIN") {
        Ok(SecretKey::read(text)?.public())
    } else {
        PublicKey::from_openssh(content.trim()).about(text)
    }
}
