//! What only graders may ask for: withheld content, and work from the shared queue.
//!
//! A hold on a derivation is soft. It is in no log and ends with the process: at worst, a grading
//! is done twice, and the rules count each grader's first.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use benchproof_archive::hub::wire::{Code, Ids, Problem, Wanted, Work};
use benchproof_archive::hub::{RequestSignature, SignedRequest};
use benchproof_archive::{Regrading, waiting_for};
use benchproof_objects::{Id, Source};
use benchproof_rules::records::{Derivation, Kind};
use benchproof_rules::{Ledger, Standing, SubmittedRun};
use benchproof_signer::PublicKey;

use crate::objects::{asked, bundled};
use crate::problem::{Refused, Reply};
use crate::routes::parse;
use crate::state::{Hub, Shared, locked, now};

const HELD_FOR: Duration = Duration::from_secs(120);
const SIGNATURE_LIFE_SECONDS: u64 = 300;

#[derive(Default)]
pub(crate) struct Graders {
    /// The nonces of the signatures that are still young enough to be tried again.
    seen: Mutex<BTreeMap<u64, HashSet<Id>>>,
    holds: Mutex<HashMap<Derivation, Vec<Hold>>>,
}

#[derive(Clone, Copy)]
struct Hold {
    grader: PublicKey,
    worker: Id,
    renewed: Instant,
}

/// Withheld objects, by id, for a grader
#[utoipa::path(post, path = "/v1/withheld", request_body = Ids,
    params(("Authorization" = String, Header, description = "A request signature")),
    responses(
        (status = 200, content_type = "application/zstd", description = "A bundle"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn withheld(hub: Shared, headers: HeaderMap, body: Bytes) -> Reply<Vec<u8>> {
    hub.blocking(move |hub| {
        grader(hub, "/v1/withheld", &headers, &body)?;
        let (ids, private) = (asked(&body)?, hub.store.withheld());
        for id in &ids {
            if !private.contains(*id)? && !hub.read().ledger().removed().contains(id) {
                return Err(Refused::not_found(format_args!("withheld object {id}")));
            }
        }
        bundled(hub, private, ids)
    })
    .await
}

/// Take derivations to grade, and keep those in hand
#[utoipa::path(post, path = "/v1/queue", request_body = Wanted,
    params(("Authorization" = String, Header, description = "A request signature")),
    responses(
        (status = 200, body = Work, description = "New work, held for two minutes"),
        (status = "4XX", body = Problem, description = "It is refused"),
    ))]
pub(crate) async fn queue(hub: Shared, headers: HeaderMap, body: Bytes) -> Reply<Json<Work>> {
    hub.blocking(move |hub| {
        let grader = grader(hub, "/v1/queue", &headers, &body)?;
        let derivations = hub.graders.hand_out(hub.read().ledger(), grader, &parse(&body)?);
        Ok(Json(Work { derivations }))
    })
    .await
}

fn grader(hub: &Hub, path: &str, headers: &HeaderMap, body: &[u8]) -> Reply<PublicKey> {
    let request = SignedRequest { origin: &hub.origin, instance: hub.instance, path, body };
    let now = now(hub.read().ledger());
    let signature = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let signature = signature.and_then(RequestSignature::parse).filter(|signature| {
        signature.time.abs_diff(now) <= SIGNATURE_LIFE_SECONDS && request.is_signed_by(signature)
    });
    let Some(RequestSignature { key, time, nonce, .. }) = signature else {
        return Err(Refused::new(Code::Unauthorized, "it needs a fresh signature by a grader"));
    };
    hub.read().ledger().check_signer(Kind::Grade, key)?;
    let mut seen = locked(&hub.graders.seen);
    *seen = seen.split_off(&now.saturating_sub(2 * SIGNATURE_LIFE_SECONDS));
    if seen.entry(time).or_default().insert(nonce) {
        Ok(key)
    } else {
        Err(Refused::new(Code::Replayed, "this request has been made before"))
    }
}

impl Graders {
    fn hand_out(&self, ledger: &Ledger, grader: PublicKey, wanted: &Wanted) -> Vec<Derivation> {
        let Wanted { worker, errors, scored_by_others, .. } = *wanted;
        let waiting = match wanted.more {
            0 => Vec::new(),
            _ => waiting_for(ledger, grader, Regrading { errors, scored_by_others }),
        };
        let own = Hold { grader, worker, renewed: Instant::now() };
        let mut holds = locked(&self.holds);
        holds.retain(|_, held| {
            held.retain(|it| (it.grader, it.worker) != (grader, worker));
            held.retain(|it| it.renewed.elapsed() < HELD_FOR);
            !held.is_empty()
        });
        for derivation in &wanted.holding {
            holds.entry(*derivation).or_default().push(own);
        }
        let is_free = |(derivation, run): &(Derivation, SubmittedRun<'_>)| {
            let held = holds.get(derivation).map_or(&[][..], Vec::as_slice);
            // A grader whose grade is in has no vote left to give, whatever it still holds.
            let has_graded =
                |hold: &&Hold| ledger.grades_on(run).any(|it| it.grader == hold.grader);
            let coming = held.iter().filter(|hold| !has_graded(hold)).count();
            held.iter().all(|hold| hold.grader != grader)
                && (scored_by_others || coming < votes_needed(ledger, run))
        };
        let free = waiting.into_iter().filter(is_free).take(wanted.more as usize);
        let taken: Vec<Derivation> = free.map(|(derivation, _)| derivation).collect();
        for derivation in &taken {
            holds.entry(*derivation).or_default().push(own);
        }
        taken
    }
}

/// A dispute needs one more.
fn votes_needed(ledger: &Ledger, run: &SubmittedRun<'_>) -> usize {
    let quorum = ledger.policy().graders;
    let scored = ledger.grades_on(run).filter(|grade| grade.outcome.score().is_some());
    let voters: HashSet<PublicKey> = scored.map(|grade| grade.grader).collect();
    match ledger.agreement(run, quorum) {
        Standing::Sample { .. } => 0,
        _ => (quorum as usize).saturating_sub(voters.len()).max(1),
    }
}
