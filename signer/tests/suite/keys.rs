use std::fs;

use benchproof_archive::write_new_key;
use benchproof_signer::{PublicKey, SecretKey};

use crate::{key, told};

#[test]
fn a_written_key_reads_back_and_is_never_replaced() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("keys/my.key");
    write_new_key(&key(1), &path).unwrap();
    assert!(told(write_new_key(&key(2), &path)).contains("exists already"));

    assert_eq!(SecretKey::read(&path).unwrap().public(), key(1).public());
    let public = fs::read_to_string(dir.path().join("keys/my.key.pub")).unwrap();
    assert_eq!(PublicKey::from_openssh(&public).unwrap(), key(1).public());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
}

#[test]
fn a_key_saved_on_windows_is_the_same_key() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("key");
    write_new_key(&key(1), &path).unwrap();
    let saved = format!("\u{feff}{}\r\n", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"));
    fs::write(&path, saved).unwrap();
    assert_eq!(SecretKey::read(&path).unwrap().public(), key(1).public());
}

#[test]
fn a_file_that_is_no_private_key_is_named_with_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    write_new_key(&key(1), dir.path().join("key")).unwrap();
    fs::write(dir.path().join("notes"), "hello").unwrap();
    for (name, cause) in
        [("key.pub", "a public key"), ("notes", "not an OpenSSH key"), ("gone", "cannot read")]
    {
        let message = told(SecretKey::read(dir.path().join(name)));
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_key_of_small_order_signs_nothing() {
    // With the neutral point as both key and R, and s = 0, the lax equation holds for any message.
    let (mut neutral, mut signature) = ([0; 32], [0; 64]);
    (neutral[0], signature[0]) = (1, 1);
    assert!(PublicKey::from_bytes(neutral).verify(b"anything", &signature).is_err());
}
