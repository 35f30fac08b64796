//! dradar's `/api/v1`, for volunteers who have a token and no key.
//!
//! The gateway's key signs ordinary records for them, which pass the ordinary admission. An
//! account is the hash of its token, so the hub keeps no token and has none to lose.

mod assignments;
mod call;
mod catalogue;
mod harness;
mod intent;
mod runners;
mod submission;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::routing::{get, post};
use benchproof_archive::hub::wire::Submitted;
use benchproof_objects::Id;
use benchproof_rules::Ledger;
use benchproof_rules::records::{Account, ClaimId, Profile, Role};
use benchproof_signer::SecretKey;
use serde_json::{Value, json};

use self::call::{Answer, Call, Failed, answering, iso};
use crate::state::{Hub, now, random_id};
use crate::{Error, volunteers};

pub(crate) const SUBMISSIONS: &str = "/api/v1/submissions";
/// dradar keeps its bodies under 95 MB.
pub(crate) const MAX_SUBMISSION_BYTES: u64 = 100 << 20;

pub(crate) struct Gateway {
    key: SecretKey,
    /// By claim.
    runs: Mutex<HashMap<ClaimId, runners::Run>>,
    /// Held while a run changes hands, so that two workers never get one.
    turn: Mutex<()>,
    packs: Mutex<catalogue::Packs>,
}

impl Gateway {
    pub(crate) fn open(path: &Path, ledger: &Ledger) -> Result<Option<Self>, Error> {
        if !path.exists() {
            return Ok(None);
        }
        let key = SecretKey::read(path)?;
        if ![Role::Gateway, Role::Volunteer].iter().all(|role| ledger.holds(key.public(), *role)) {
            return Err(Error::GatewayUngranted { path: path.to_owned() });
        }
        let (runs, turn, packs) = Default::default();
        Ok(Some(Self { key, runs, turn, packs }))
    }
}

pub(crate) fn routes() -> Router<Arc<Hub>> {
    let reading = |handler| get(answering(handler));
    let writing = |handler| post(answering(handler));
    let routes = [
        ("register", writing(register)),
        ("rename", writing(rename)),
        ("whoami", reading(whoami)),
        ("my-submissions", reading(my_submissions)),
        ("benchmarks", reading(catalogue::benchmarks)),
        ("task-pack", get(catalogue::task_pack)),
        ("table", reading(catalogue::table)),
        ("suggest", reading(catalogue::suggest)),
        ("assignment", reading(assignments::list)),
        ("assignment/claim", writing(assignments::claim)),
        ("assignments/release", writing(assignments::release)),
        ("assignment/checkout", writing(runners::checkout)),
        ("assignment/started", writing(runners::started)),
        ("assignment/stopped", writing(runners::stopped)),
        ("assignment/checkpoint/pause", writing(runners::pause)),
        ("assignment/checkpoint/resume", writing(runners::resume)),
        ("assignment/checkpoint/discard", writing(runners::discard)),
        ("runner/heartbeat", writing(runners::heartbeat)),
        ("runner/close", writing(runners::close)),
        ("submission-upload-intents", writing(intent::register)),
        ("submissions", post(submission::submit)),
        ("github/config", reading(no_github)),
        ("github/link", writing(no_github)),
        ("github/whoami", writing(no_github)),
    ];
    let add = |router: Router<_>, (path, route)| router.route(&format!("/api/v1/{path}"), route);
    routes.into_iter().fold(Router::new(), add)
}

fn account_of(token: &str) -> Account {
    Account(Id::of(format!("benchproof token {token}").as_bytes()))
}

fn register(call: &Call<'_>) -> Answer {
    let token = format!("bp_{}", random_id()?);
    let nickname = name(call, account_of(&token))?;
    Ok(json!({"nickname": nickname, "token": token}))
}

fn rename(call: &Call<'_>) -> Answer {
    Ok(json!({"nickname": name(call, call.account()?)?}))
}

fn name(call: &Call<'_>, account: Account) -> Answer {
    let nickname = Some(call.parsed("nickname")?);
    call.say(Profile { nickname: nickname.clone(), github: None, relayed_for: Some(account) })?;
    Ok(json!(nickname))
}

fn nickname(call: &Call<'_>) -> Answer {
    let volunteer = call.volunteer()?;
    Ok(json!(call.hub.read().ledger().profile(volunteer).map(|profile| &profile.nickname)))
}

fn whoami(call: &Call<'_>) -> Answer {
    let (volunteer, nickname) = (call.volunteer()?, nickname(call)?);
    let archive = call.hub.read();
    let (ledger, now) = (archive.ledger(), now(archive.ledger()));
    let limits = ledger.benchmarks().map(|it| ledger.claim_limit(volunteer, &it.name, now));
    Ok(json!({
        "nickname": nickname,
        "volunteer_id": volunteer.fingerprint(),
        "claim_limit": limits.min().unwrap_or(0),
        "concurrent_limit": ledger.run_limit(volunteer, now),
    }))
}

fn my_submissions(call: &Call<'_>) -> Answer {
    let results = volunteers::results_of(call.hub, call.volunteer()?, usize::MAX);
    Ok(json!({
        "nickname": nickname(call)?,
        "points": results.points.parse::<f64>().ok(),
        "submissions": results.submissions.iter().map(submitted).collect::<Vec<_>>(),
    }))
}

fn submitted(it: &Submitted) -> Value {
    let status = match (it.standing.as_str(), &it.reward) {
        ("error", _) => "error",
        ("abandoned" | "void" | "retired", _) => "invalid",
        (_, Some(_)) => "graded",
        (_, None) => "pending",
    };
    let mut flags: Vec<String> = it.flags.iter().map(ToString::to_string).collect();
    flags.extend(it.late.then(|| "late".to_owned()));
    json!({
        "submission_id": it.id,
        "task_id": it.cell.task,
        "model": it.cell.model,
        "effort": it.cell.effort.as_ref().map(|effort| harness::effort(&it.cell.agent, effort)),
        "submitted_at": iso(it.time),
        "grade_status": status,
        "reward": it.reward.as_ref().and_then(|reward| reward.parse::<f64>().ok()),
        "flags": flags,
    })
}

fn no_github(_: &Call<'_>) -> Answer {
    let detail = "this hub links a GitHub name by its SSH keys, which needs `benchproof login`";
    Err(Failed::new(404, "not_found", detail))
}
