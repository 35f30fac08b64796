use std::fmt::Display;
use std::str::FromStr;

use benchproof_archive::witness::Request;
use benchproof_signer::{
    Attestation, Conflict, KeyUse, Leaf, Note, Receipt, SecretKey, SignedCheckpoint, Tile, Trust,
    VerifierKey, split_entry_bundle,
};

/// Signed text prints exactly as it was read.
fn exactly<T: FromStr + Display>(text: &str) -> Option<T> {
    text.parse().ok().inspect(|read: &T| assert_eq!(read.to_string(), text))
}

/// Signed notes, all that holds one, and trust policies. None passes for a stranger's.
pub fn note(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let signed = |checkpoint: &SignedCheckpoint| {
        let key = SecretKey::from_seed(&[9; 32]).public();
        let stranger = VerifierKey::new(&checkpoint.unverified().origin, KeyUse::Log, key);
        assert!(stranger.and_then(|key| checkpoint.verify(&key).map(drop)).is_err());
    };
    let accepted = [
        exactly::<Note>(text).is_some(),
        exactly(text).inspect(signed).is_some(),
        exactly(text).inspect(|it: &Receipt| signed(&it.checkpoint)).is_some(),
        exactly(text).inspect(|it: &Request| signed(&it.checkpoint)).is_some(),
        Conflict::parse(input).inspect(|it| signed(&it.longer)).is_ok(),
        text.parse::<Trust>().is_ok(),
    ];
    accepted.contains(&true)
}

/// The input is a tile's path, or a bundle of entries.
pub fn tile(input: &[u8]) -> bool {
    if let Some(tile) = str::from_utf8(input).ok().and_then(exactly::<Tile>) {
        assert!(!tile.span().is_empty() && !tile.is_full_at(0));
        return true;
    }
    let Ok(entries) = split_entry_bundle(input) else { return false };
    assert_eq!(entries.iter().map(|entry| entry.len() + 2).sum::<usize>(), input.len());
    let decodes = |entry| Leaf::decode(entry).inspect(|it| assert_eq!(it.encode(), entry)).is_ok();
    entries.into_iter().all(decodes)
}

pub fn attestation(input: &[u8]) -> bool {
    let Ok(attestation) = Attestation::parse(input) else { return false };
    assert!(Attestation::resembles(input));
    let stranger = SecretKey::from_seed(&[9; 32]).public();
    assert!(attestation.verify(&stranger, attestation.kind(), b"").is_err());
    true
}
