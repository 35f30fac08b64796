use std::io;
use std::path::{Path, PathBuf};

use benchproof_objects::Id;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot use {}", path.display())]
    File { path: PathBuf, source: Box<Error> },
    #[error("in line {number}")]
    Line { number: usize, source: Box<Error> },
    #[error("{} exists already, and is left as it is", path.display())]
    Exists { path: PathBuf },
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),

    #[error("it is not an OpenSSH key of type ssh-ed25519")]
    NotOpenSsh(#[from] ssh_key::Error),
    #[error("it is a public key; the private one has the same name without `.pub`")]
    NotPrivate,
    #[error("the key has a passphrase; use a copy without one (`ssh-keygen -p -f COPY`)")]
    Encrypted,
    #[error("it is an {algorithm} key, and only ssh-ed25519 is supported")]
    NotEd25519 { algorithm: String },

    #[error("not a valid {what}: expected {expected}")]
    Malformed { what: &'static str, expected: &'static str },
    #[error("this {what} is of a version unknown to this release; upgrade benchproof")]
    UnknownVersion { what: &'static str },
    #[error("the signature is not a valid one by {key}")]
    BadSignature { key: String },
    #[error("the attestation is of {attested}, and does not match the record's {differs}")]
    WrongSubject { attested: Id, differs: &'static str },
    #[error("it is not signed by {key}")]
    NotSigned { key: String },
    #[error("the checkpoint is of the log {found:?}, where {expected:?} belongs")]
    WrongOrigin { expected: String, found: String },
    #[error("no trusted key is for the log {origin:?}")]
    UnknownLog { origin: String },
    #[error("too few witnesses have cosigned it; these have not: {}", absent.join(", "))]
    NoQuorum { absent: Vec<String> },
    #[error("not a valid proof of conflict")]
    NotConflict(#[source] serde_json::Error),
    #[error("the two checkpoints agree")]
    NoConflict,
    #[error("the {what} proof does not lead to the checkpoint's root hash")]
    BadProof { what: &'static str },

    #[error("the log has {size} entries, and {wanted} are needed")]
    TooShort { size: u64, wanted: u64 },
    #[error("the first {size} entries do not have the root hash that the checkpoint states")]
    WrongRoot { size: u64 },
    #[error("the time of entry {index}, {time}, is before that of the entry before it, {previous}")]
    TimeWentBack { index: u64, time: u64, previous: u64 },
    #[error("the log in {} is a copy: only its operator, who has the log key, can add to it", dir.display())]
    NoLogKey { dir: PathBuf },
    #[error("the log in {} has changed since it was read; try again", dir.display())]
    Stale { dir: PathBuf },

    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl Error {
    /// For `map_err`: names the operation and the file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// For `map_err`: names the file whose content is at fault.
    pub fn file(path: &Path) -> impl FnOnce(Self) -> Self {
        move |source| Self::File { path: path.to_owned(), source: Box::new(source) }
    }
}
