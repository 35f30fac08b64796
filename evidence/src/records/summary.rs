use super::Body;
use crate::count;

impl Body {
    /// What it says, in a few words. For display only.
    pub fn summary(&self) -> String {
        match self {
            Self::Charter(charter) => format!("rules version {}", charter.rules),
            Self::Grant(grant) => format!("{} to {}", count(grant.roles.len(), "role"), grant.key),
            Self::Revoke(revoke) => {
                format!("{} from {}", count(revoke.roles.len(), "role"), revoke.key)
            }
            Self::Benchmark(benchmark) => benchmark.name.to_string(),
            Self::Task(task) => format!("{} in {}", task.name, task.benchmark),
            Self::Retire(retire) => format!("{} in {}", retire.name, retire.benchmark),
            Self::Quarantine(it) => {
                let lifted = if it.lifted { ", lifted" } else { "" };
                let reason = it.reason.as_ref().map(|reason| format!(": {reason}"));
                format!("{} in {}{lifted}{}", it.name, it.benchmark, reason.unwrap_or_default())
            }
            Self::Policy(policy) => policy.name.to_string(),
            Self::Prices(prices) => count(prices.models.len(), "model"),
            Self::Import(import) => {
                format!("{} in {}", count(import.trials.len(), "trial"), import.benchmark)
            }
            Self::Submission(run) => {
                let model = run.model.as_ref().map(|model| format!(", model {model}"));
                format!("{}{}, {}", run.task, model.unwrap_or_default(), run.ending)
            }
            Self::Profile(profile) => profile.nickname.as_deref().unwrap_or_default().to_owned(),
            Self::Claim(claim) => {
                let relayed = if claim.relayed_for.is_some() { ", relayed" } else { "" };
                format!("{} for {}{relayed}", claim.task, claim.contestant.agent)
            }
            Self::Start(start) => format!("claim {}", start.claim.short()),
            Self::Release(release) => format!("claim {}", release.claim.short()),
            Self::Grade(grade) => grade.outcome.to_string(),
            Self::Flag(flag) => {
                let codes: Vec<String> = flag.codes.iter().map(ToString::to_string).collect();
                format!("{} on {}", codes.join(", "), flag.submission.short())
            }
            Self::Review(review) => format!("{} {}", review.decision, review.target.short()),
            Self::Reveal(reveal) => count(reveal.openings.len(), "commitment"),
            Self::Remove(remove) => format!("{}: {}", remove.blob.short(), remove.reason),
            Self::Board(board) => board.leaderboard.id().short(),
            Self::Rules(rules) => format!("version {}", rules.rules),
            Self::Incentives(_) => "what earns points".to_owned(),
        }
    }
}
