use benchproof_formats::count;
use benchproof_rules::records::{Body, Role};

/// What a record says, in a few words.
pub fn summary(body: &Body) -> String {
    match body {
        Body::Charter(charter) => format!("rules version {}", charter.rules),
        Body::Grant(grant) if grant.roles == [Role::Volunteer].into() => {
            format!("vouches for {}", grant.key)
        }
        Body::Grant(grant) => format!("{} to {}", count(grant.roles.len(), "role"), grant.key),
        Body::Revoke(revoke) => {
            let reason = revoke.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            format!("{} from {}{reason}", count(revoke.roles.len(), "role"), revoke.key)
        }
        Body::Benchmark(benchmark) => benchmark.name.to_string(),
        Body::Task(task) => format!("{} in {}", task.name, task.benchmark),
        Body::Retire(retire) => format!("{} in {}", retire.name, retire.benchmark),
        Body::Quarantine(it) => {
            let lifted = if it.lifted { ", lifted" } else { "" };
            let reason = it.reason.as_ref().map(|reason| format!(": {reason}"));
            format!("{} in {}{lifted}{}", it.name, it.benchmark, reason.unwrap_or_default())
        }
        Body::Policy(policy) => policy.name.to_string(),
        Body::Prices(prices) => {
            let since = prices.since.map(|since| format!(", a correction from entry {since} on"));
            count(prices.models.len(), "model") + &since.unwrap_or_default()
        }
        Body::Import(import) => {
            format!("{} in {}", count(import.trials.len(), "trial"), import.benchmark)
        }
        Body::Submission(run) => {
            let model = run.model.as_ref().map(|model| format!(", model {model}"));
            format!("{}{}, {}", run.task, model.unwrap_or_default(), run.ending)
        }
        Body::Profile(profile) => profile.nickname.as_deref().unwrap_or_default().to_owned(),
        Body::Claim(claim) => {
            let relayed = if claim.relayed_for.is_some() { ", relayed" } else { "" };
            format!("{} for {}{relayed}", claim.task, claim.contestant.agent)
        }
        Body::Start(start) => format!("claim {}", start.claim.short()),
        Body::Release(release) => format!("claim {}", release.claim.short()),
        Body::Grade(grade) => grade.outcome.to_string(),
        Body::Flag(flag) if flag.codes.is_empty() => {
            format!("examined {}, and raised no flag", flag.submission.short())
        }
        Body::Flag(flag) => {
            let codes: Vec<String> = flag.codes.iter().map(ToString::to_string).collect();
            format!("{} on {}", codes.join(", "), flag.submission.short())
        }
        Body::Review(review) => format!("{} {}", review.decision, review.target.short()),
        Body::Reveal(reveal) => count(reveal.openings.len(), "commitment"),
        Body::Remove(remove) => format!("{}: {}", remove.blob.short(), remove.reason),
        Body::Board(board) => board.leaderboard.id().short(),
        Body::Rules(rules) => format!("version {}", rules.rules),
        Body::Enrolment(it) => if it.open { "open" } else { "closed" }.to_owned(),
        Body::Incentives(_) => "what earns points".to_owned(),
    }
}
