//! A witness (c2sp.org/tlog-witness), less the HTTP: it cosigns a checkpoint only if that extends
//! the last one that it cosigned for the same log.

use std::path::{Path, PathBuf};
use std::{fs, io};

use benchproof_signer::merkle::{self, Tree};
use benchproof_signer::{
    Conflict, Error, KeyUse, Result, SecretKey, SignedCheckpoint, Trust, VerifierKey,
};
use benchproof_store::durable;
use sha2::{Digest, Sha256};

use super::Request;
use crate::log;

/// Why a witness did not cosign.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    BadRequest(Error),
    #[error(transparent)]
    BadSignature(Error),
    #[error(transparent)]
    UnknownLog(Error),
    #[error("the last checkpoint cosigned has {size} entries")]
    OtherSize { size: u64 },
    #[error("the checkpoint does not extend the last one cosigned")]
    Inconsistent { evidence: Option<PathBuf> },
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Refusal {
    /// The HTTP status that the protocol gives it.
    pub fn status(&self) -> u16 {
        match self {
            Self::BadRequest(_) => 400,
            Self::BadSignature(_) => 403,
            Self::UnknownLog(_) => 404,
            Self::OtherSize { .. } => 409,
            Self::Inconsistent { .. } => 422,
            Self::Failed(_) => 500,
        }
    }
}

/// Its folder holds `ORIGIN_HASH.checkpoint` for each log, and any proofs of conflict.
#[derive(Debug)]
pub struct Witness {
    dir: PathBuf,
    key: SecretKey,
    verifier_key: VerifierKey,
    logs: Trust,
}

impl Witness {
    pub fn open(dir: &Path, name: &str, key: SecretKey, logs: Trust) -> Result<Self> {
        let verifier_key = VerifierKey::new(name, KeyUse::Witness, key.public())?;
        durable::create_folder(dir)?;
        Ok(Self { dir: dir.to_owned(), key, verifier_key, logs })
    }

    pub fn verifier_key(&self) -> &VerifierKey {
        &self.verifier_key
    }

    /// Returns the cosignature's line, once the checkpoint is durably on record.
    pub fn add_checkpoint(&self, body: &str, now: u64) -> Result<String, Refusal> {
        let Request { old, proof, checkpoint } = body.parse().map_err(Refusal::BadRequest)?;
        let log_key = self.logs.signer_of(&checkpoint).map_err(|error| match error {
            Error::UnknownLog { .. } => Refusal::UnknownLog(error),
            _ => Refusal::BadSignature(error),
        })?;
        // Only verified signatures are kept, since the checkpoint is served again.
        let mut checkpoint = checkpoint.signed_only_by(log_key);
        let new = checkpoint.unverified().head();
        if old > new.0 {
            return Err(Refusal::BadRequest(Error::TooShort { size: new.0, wanted: old }));
        }

        // Held from the comparison to the write, or a slow request could roll the record back.
        let _lock = log::lock(&self.dir)?;
        let origin = origin_hash(log_key.name());
        let last = self.last_cosigned(&origin)?;
        let head = last.as_ref().map_or((0, Tree::default().root()), |c| c.unverified().head());
        if old != head.0 {
            return Err(Refusal::OtherSize { size: head.0 });
        }
        if merkle::verify_consistency(head, new, &proof).is_err() {
            let conflict = last.and_then(|last| Conflict::at_one_size(&last, &checkpoint));
            let evidence = conflict
                .map(|conflict| crate::log::save_conflict(&conflict, &self.dir))
                .transpose()?;
            return Err(Refusal::Inconsistent { evidence });
        }

        let line = checkpoint.cosignature(self.verifier_key.name(), &self.key, now)?;
        checkpoint.add_cosignature(&self.verifier_key, &line)?;
        durable::write(&self.path(&origin), checkpoint.to_string().as_bytes())
            .map_err(Error::from)?;
        Ok(line)
    }

    /// The answer to `GET /ORIGIN_HASH/checkpoint`.
    pub fn last_cosigned(&self, origin_hash: &str) -> Result<Option<SignedCheckpoint>> {
        if !self.logs.logs().iter().any(|log| self::origin_hash(log.name()) == origin_hash) {
            return Ok(None);
        }
        let path = self.path(origin_hash);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("read", &path)(error)),
            Ok(bytes) => SignedCheckpoint::parse(&bytes).map(Some).map_err(Error::file(&path)),
        }
    }

    fn path(&self, origin_hash: &str) -> PathBuf {
        self.dir.join(format!("{origin_hash}.checkpoint"))
    }
}

/// How the protocol names a log in a URL.
pub fn origin_hash(origin: &str) -> String {
    hex::encode(Sha256::digest(origin))
}
