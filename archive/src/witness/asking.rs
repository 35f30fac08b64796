//! Asking witnesses to cosign a log's checkpoint (c2sp.org/tlog-witness).

use std::io::Read;
use std::thread;
use std::time::Duration;

use benchproof_signer::{KnownWitness, Trust};
use reqwest::StatusCode;
use reqwest::blocking::Client;

use super::Request;
use crate::Log;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 256 << 10;
/// The first answer tells which size the witness last saw; another sender may then move it on.
const TRIES: usize = 3;

/// A witness that did not cosign.
#[derive(Debug, thiserror::Error)]
#[error("the witness {name} did not cosign")]
pub struct NotCosigned {
    pub name: String,
    pub source: Reason,
}

#[derive(Debug, thiserror::Error)]
pub enum Reason {
    #[error("the policy gives no URL for it")]
    NoUrl,
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error("its answer cannot be read")]
    Answer(#[from] std::io::Error),
    #[error("it answered {status}: {text}")]
    Refused { status: StatusCode, text: String },
    #[error("it has cosigned {size} entries of this log, which is more than there are here")]
    Ahead { size: u64 },
    #[error("it has cosigned another history of this log")]
    OtherHistory,
    #[error(transparent)]
    Signer(#[from] benchproof_signer::Error),
}

impl NotCosigned {
    /// Whether the witness has seen a checkpoint that this log does not extend.
    pub fn is_conflict(&self) -> bool {
        matches!(self.source, Reason::Ahead { .. } | Reason::OtherHistory)
    }
}

/// Asks all of `policy`'s witnesses at once, and adds their cosignatures to the log's checkpoint.
/// It blocks, and takes the log's lock for a moment. `Trust::check_quorum` says if they suffice.
pub fn collect(log: &mut Log, policy: &Trust) -> Vec<NotCosigned> {
    let wanted =
        policy.witnesses().filter(|known| log.checkpoint().note().verify(&known.key).is_err());
    let answers: Vec<_> = thread::scope(|scope| {
        let log = &*log;
        let asking: Vec<_> =
            wanted.map(|known| scope.spawn(move || (known, ask(known, log)))).collect();
        asking.into_iter().filter_map(|asking| asking.join().ok()).collect()
    });
    let add = |(known, answer): (&KnownWitness, Result<String, Reason>)| {
        let added = answer.and_then(|lines| Ok(log.add_cosignature(&known.key, &lines)?));
        added.err().map(|source| NotCosigned { name: known.key.name().to_owned(), source })
    };
    answers.into_iter().filter_map(add).collect()
}

fn ask(witness: &KnownWitness, log: &Log) -> Result<String, Reason> {
    let prefix = witness.url.as_deref().ok_or(Reason::NoUrl)?;
    let url = format!("{}/add-checkpoint", prefix.trim_end_matches('/'));
    crate::install_tls();
    let client =
        Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let (mut old, mut tries) = (0, 1..TRIES);
    loop {
        let request = Request::new(old, log.checkpoint(), log.history().tree())?;
        let answer = client.post(&url).body(request.to_string()).send()?;
        let (status, mut text) = (answer.status(), String::new());
        answer.take(MAX_ANSWER_BYTES).read_to_string(&mut text)?;
        match (status, text.trim_end().parse::<u64>()) {
            (StatusCode::OK, _) => return Ok(text),
            (StatusCode::CONFLICT, Ok(size)) if size > log.size() => {
                return Err(Reason::Ahead { size });
            }
            (StatusCode::CONFLICT, Ok(size)) if tries.next().is_some() => old = size,
            (StatusCode::UNPROCESSABLE_ENTITY, _) => return Err(Reason::OtherHistory),
            _ => {
                return Err(Reason::Refused {
                    status,
                    text: text.trim().chars().take(200).collect(),
                });
            }
        }
    }
}
