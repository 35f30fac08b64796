//! Whether a submission agrees with its own evidence: the proxy's calls, and the trajectory.

use benchproof_formats::atif::Trajectory;
use benchproof_formats::calls::{self, CALLS_FILE, Call};
use benchproof_formats::names::{is_web_tool, same_effort, same_model};
use benchproof_objects::Files;
use benchproof_rules::records::{FlagCode, Submission, TRAJECTORY_FILE, Tokens};

use super::Doubts;

/// Agents make small side requests, such as for a title, that their trajectories leave out.
const USAGE_SLACK_PERCENT: u64 = 10;

pub(super) fn doubts(submission: &Submission, evidence: &Files) -> Doubts {
    let (trajectory, lacking) = match evidence.file(TRAJECTORY_FILE).map(|it| Trajectory::read(it))
    {
        Some(Ok(trajectory)) => (trajectory, None),
        Some(Err(error)) => (Trajectory::default(), Some(error.to_string())),
        // A script has no conversation to show.
        None if submission.model.is_none() => Default::default(),
        None => {
            (Trajectory::default(), Some("the run names a model, but has no trajectory".into()))
        }
    };
    let mut calls = evidence.file(CALLS_FILE).map(|it| calls::read(it)).unwrap_or_default();
    calls.retain(|call| call.outcome.is_the_models());
    // An agent's log may state what it asked for. The provider's replies state what it got.
    let replies = if calls.is_empty() { &trajectory.replies } else { &calls };
    let counted = calls.iter().filter_map(|call| call.tokens).reduce(|sum, it| sum + it);
    let logged_model = trajectory.model.as_deref().filter(|_| calls.is_empty());
    let mut called = calls.iter().chain(&trajectory.replies).flat_map(|reply| &reply.called);
    let web_tool = called.find(|name| is_web_tool(name));
    let seen = [
        (FlagCode::NoTrajectory, lacking),
        (FlagCode::UsageMismatch, other_usage(submission, counted.or(trajectory.tokens()))),
        (FlagCode::ModelMismatch, other_model(submission, replies, logged_model)),
        (FlagCode::EffortMismatch, other_effort(submission, replies)),
        (FlagCode::WebTools, web_tool.map(|name| format!("the agent called {name:.200}"))),
    ];
    seen.into_iter().filter_map(|(code, seen)| Some((code, seen?))).collect()
}

fn other_usage(submission: &Submission, shown: Option<Tokens>) -> Option<String> {
    let (usage, shown) = (submission.usage?, shown?.all());
    let stated = usage.total.all();
    let short_as_admitted = !usage.complete && stated < shown;
    (stated.abs_diff(shown) > shown / 100 * USAGE_SLACK_PERCENT && !short_as_admitted)
        .then(|| format!("the run states {stated} tokens, and its evidence {shown}"))
}

/// A subagent may be another model, so long as that does not do most of the work.
fn other_model(submission: &Submission, replies: &[Call], logged: Option<&str>) -> Option<String> {
    let stated = submission.model.as_ref()?;
    let is_other = |shown: &&str| !same_model(stated, shown);
    let of_main = replies.iter().filter(|it| it.main).filter_map(|it| it.model.as_deref());
    if let Some(shown) =
        of_main.chain(logged).chain(submission.observed.model.as_deref()).find(is_other)
    {
        return Some(format!("the run names {stated}, and its log {shown:.200}"));
    }
    let output = |call: &Call| call.tokens.map_or(0, |tokens| u128::from(tokens.output));
    let others = replies.iter().filter(|it| it.model.as_deref().as_ref().is_some_and(is_other));
    let (theirs, all): (u128, u128) = (others.map(output).sum(), replies.iter().map(output).sum());
    (theirs * 2 > all).then(|| {
        format!(
            "the run names {stated}, but other models wrote {theirs} of its {all} output tokens"
        )
    })
}

fn other_effort(submission: &Submission, replies: &[Call]) -> Option<String> {
    let stated = submission.effort.as_ref()?;
    let of_main = replies.iter().filter(|it| it.main).filter_map(|it| it.effort.as_deref());
    let shown =
        of_main.chain(submission.observed.effort.as_deref()).find(|it| !same_effort(stated, it))?;
    Some(format!("the run names the effort {stated}, and its log {shown:.200}"))
}
