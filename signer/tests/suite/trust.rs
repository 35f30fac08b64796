use benchproof_signer::{KeyUse, SignedCheckpoint, Trust, VerifierKey};

use crate::{ORIGIN, history, key, leaves, told};

pub(crate) fn log_key() -> VerifierKey {
    VerifierKey::new(ORIGIN, KeyUse::Log, key(0).public()).unwrap()
}

fn witness(number: u8) -> VerifierKey {
    VerifierKey::new(&format!("w{number}.example"), KeyUse::Witness, key(number).public()).unwrap()
}

fn cosigned_by(numbers: &[u8]) -> SignedCheckpoint {
    let (_, mut checkpoint) = history(&leaves(0..3));
    for &number in numbers {
        let line = checkpoint.cosignature(witness(number).name(), &key(number), 1000).unwrap();
        checkpoint.add_cosignature(&witness(number), &line).unwrap();
    }
    checkpoint
}

fn policy(rest: &str) -> String {
    let witnesses = (1..=4).map(|number| format!("witness W{number} {}\n", witness(number)));
    format!("# Ours\nlog {}\n{}{rest}", log_key(), witnesses.collect::<String>())
}

#[test]
fn nested_groups_decide_the_quorum() {
    let text = policy("group X 2 W1 W2 W3\ngroup both all X W4\nquorum both\n");
    let trust: Trust = text.parse().unwrap();
    assert_eq!(trust.check(&cosigned_by(&[1, 3, 4])).unwrap(), [1, 3, 4].map(witness));
    assert!(told(trust.check(&cosigned_by(&[1, 2, 3]))).ends_with("have not: w4.example"));

    let doubled = cosigned_by(&[4, 1]).to_string();
    let doubled = format!("{doubled}{}\n", doubled.lines().last().unwrap());
    assert!(told(trust.check(&doubled.parse().unwrap())).contains("too few witnesses"));
}

#[test]
fn a_cosignature_of_another_checkpoint_is_refused() {
    let line = history(&leaves(0..4)).1.cosignature("w1.example", &key(1), 1000).unwrap();
    assert!(cosigned_by(&[]).add_cosignature(&witness(1), &line).is_err());
    let trust: Trust = policy("quorum none").parse().unwrap();
    let pasted = format!("{}{line}", cosigned_by(&[])).parse().unwrap();
    assert!(told(trust.check(&pasted)).contains("not a valid one by w1.example"));
}

#[test]
fn a_bare_key_is_a_policy_however_it_was_saved() {
    let saved = format!("\u{feff}\r\n# Ours\r  {}\t\r\n\r\n", log_key());
    assert_eq!(saved.parse::<Trust>().unwrap(), log_key().into());
}

#[test]
fn a_policy_that_would_count_less_than_it_seems_to_is_refused() {
    let renamed = VerifierKey::new("other", KeyUse::Witness, key(1).public()).unwrap();
    for (rest, cause) in [
        ("", "a `quorum` line"),
        ("group X 2 W1 W1", "line 7: not a valid trust policy: expected each name"),
        ("group X 0 W1", "a count"),
        ("group X 3 W1 W2", "a count"),
        ("group W1 any W2", "not taken"),
        ("quorum X", "earlier lines"),
        ("quorum W1\nquorum none", "one `quorum`"),
        (&format!("witness W5 {renamed}"), "each key once"),
        (&format!("witness W5 {}", log_key()), "a witness's"),
    ] {
        let message = told(policy(rest).parse::<Trust>());
        assert!(message.contains(cause), "{message}");
    }
}
