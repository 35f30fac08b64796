use std::fs;
use std::path::Path;

use benchproof_archive::witness::Request;
use benchproof_archive::witness::{Refusal, Witness, origin_hash};
use benchproof_signer::{Checkpoint, Conflict, KeyUse, Leaf, VerifierKey};

use crate::{ORIGIN, history, key, leaves, told};

fn log_key() -> VerifierKey {
    VerifierKey::new(ORIGIN, KeyUse::Log, key(0).public()).unwrap()
}

fn open(dir: &Path) -> Witness {
    Witness::open(dir, "witness.example", key(9), log_key().into()).unwrap()
}

fn offer(witness: &Witness, old: u64, leaves: &[Leaf]) -> Result<String, Refusal> {
    let (all, checkpoint) = history(leaves);
    witness.add_checkpoint(&Request::new(old, &checkpoint, all.tree()).unwrap().to_string(), 77)
}

#[test]
fn a_growing_log_is_cosigned_across_restarts() {
    let dir = tempfile::tempdir().unwrap();
    offer(&open(dir.path()), 0, &leaves(0..3)).unwrap();
    let witness = open(dir.path());
    assert!(matches!(offer(&witness, 0, &leaves(0..9)), Err(Refusal::OtherSize { size: 3 })));
    let line = offer(&witness, 3, &leaves(0..9)).unwrap();

    let (_, mut expected) = history(&leaves(0..9));
    expected.add_cosignature(witness.verifier_key(), &line).unwrap();
    assert_eq!(witness.last_cosigned(&origin_hash(ORIGIN)).unwrap(), Some(expected));
    assert_eq!(witness.last_cosigned("../lock").unwrap(), None);
}

#[test]
fn a_second_history_is_refused_and_kept_as_proof() {
    let dir = tempfile::tempdir().unwrap();
    let witness = open(dir.path());
    offer(&witness, 0, &leaves(0..5)).unwrap();
    assert_eq!(offer(&witness, 5, &leaves(1..9)).unwrap_err().status(), 422);
    assert_eq!(offer(&witness, 0, &leaves(0..2)).unwrap_err().status(), 409);

    let Err(Refusal::Inconsistent { evidence: Some(path) }) = offer(&witness, 5, &leaves(1..6))
    else {
        panic!("no proof was kept");
    };
    Conflict::parse(&fs::read(path).unwrap()).unwrap().verify(&log_key()).unwrap();
    offer(&witness, 5, &leaves(0..6)).unwrap();
}

#[test]
fn each_bad_request_gets_the_status_of_the_protocol() {
    let dir = tempfile::tempdir().unwrap();
    let signed = |origin: &str, size, signer| {
        Checkpoint { origin: origin.into(), size, root: [1; 32] }.sign(&key(signer)).unwrap()
    };
    let hash = format!("{}=", "A".repeat(43));
    for (body, status) in [
        (format!("old 00\n\n{}", signed(ORIGIN, 1, 0)), 400),
        (format!("old 2\n\n{}", signed(ORIGIN, 1, 0)), 400),
        (format!("old 0\n\n{}", signed(ORIGIN, 1, 5)), 403),
        (format!("old 0\n\n{}", signed("example.org/other", 1, 0)), 404),
        (format!("old 0\n\n{}", signed(ORIGIN, 0, 0)), 422),
        (format!("old 0\n{hash}\n\n{}", signed(ORIGIN, 1, 0)), 422),
    ] {
        assert_eq!(
            open(dir.path()).add_checkpoint(&body, 1).unwrap_err().status(),
            status,
            "{body}"
        );
    }
}

#[test]
fn an_honest_log_cannot_be_framed() {
    let (honest, longer) = history(&leaves(0..9));
    let (early, forked) = (history(&leaves(0..5)).1, history(&leaves(1..6)).1);
    assert_eq!(Conflict::find(&early, &longer, honest.tree()).unwrap(), None);

    let mut conflict = Conflict::find(&forked, &longer, honest.tree()).unwrap().unwrap();
    conflict.verify(&log_key()).unwrap();
    conflict.shorter = early.clone();
    assert!(told(conflict.verify(&log_key())).contains("agree"));

    let invented = Conflict::find(&early, &longer, history(&leaves(1..10)).0.tree()).unwrap();
    assert!(told(invented.unwrap().verify(&log_key())).contains("consistency proof"));
}
