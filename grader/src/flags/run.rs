//! Whether a submission agrees with its own trajectory.

use benchproof_formats::atif::Trajectory;
use benchproof_rules::records::{FlagCode, Submission};

use super::Doubts;

/// Agents make small side requests, such as for a title, that their trajectories leave out.
const USAGE_SLACK_PERCENT: u64 = 10;
const WEB_TOOLS: &[&str] = &["browser", "fetchurl", "searchweb", "webfetch", "webrun", "websearch"];

pub(super) fn doubts(submission: &Submission, trajectory: Option<&[u8]>) -> Doubts {
    let trajectory = match trajectory.map(Trajectory::read) {
        Some(Ok(trajectory)) => trajectory,
        Some(Err(error)) => return [(FlagCode::NoTrajectory, error.to_string())].into(),
        // A script has no conversation to show.
        None if submission.model.is_none() => return Doubts::new(),
        None => {
            return [(
                FlagCode::NoTrajectory,
                "the run names a model, but has no trajectory".into(),
            )]
            .into();
        }
    };

    let mut doubts = Doubts::new();
    if let (Some(usage), Some(shown)) = (submission.usage, trajectory.tokens()) {
        let (stated, shown) = (usage.total.all(), shown.all());
        let short_as_admitted = !usage.complete && stated < shown;
        if stated.abs_diff(shown) > shown / 100 * USAGE_SLACK_PERCENT && !short_as_admitted {
            let seen = format!("the run states {stated} tokens, and its trajectory {shown}");
            doubts.insert(FlagCode::UsageMismatch, seen);
        }
    }
    let shown = trajectory.model.as_deref().into_iter().chain(submission.observed.model.as_deref());
    if let Some(stated) = &submission.model
        && let Some(shown) = shown.into_iter().find(|shown| !same_model(stated, shown))
    {
        doubts.insert(
            FlagCode::ModelMismatch,
            format!("the run names {stated}, and its log {shown:.200}"),
        );
    }
    let is_web = |name: &&String| WEB_TOOLS.iter().any(|tool| letters(name).contains(tool));
    if let Some(name) = trajectory.tool_calls.iter().find(is_web) {
        doubts.insert(FlagCode::WebTools, format!("the agent called {name:.200}"));
    }
    doubts
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// A provider's prefix, punctuation and a trailing date don't make another model.
fn same_model(a: &str, b: &str) -> bool {
    let bare = |name: &str| letters(name.rsplit('/').next().unwrap_or(name));
    let (a, b) = (bare(a), bare(b));
    let is_date = |rest: &str| rest.len() == 8 && rest.bytes().all(|byte| byte.is_ascii_digit());
    a == b || a.strip_prefix(&b).or(b.strip_prefix(&a)).is_some_and(is_date)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_keeps_its_name_through_prefix_and_date() {
        assert!(super::same_model("claude-opus-4.6", "anthropic/claude-opus-4-6-20260101"));
        assert!(!super::same_model("gpt-5", "gpt-5-mini"));
        assert!(!super::same_model("gpt-5", "gpt-5.5"));
    }
}
