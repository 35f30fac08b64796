//! A busy hub's log, made without running anything: 100 tasks and 32 contestants, so 3,200 cells.
//! The site's benchmark and its browser tests share it.

#[path = "../../../verifier/tests/suite/records.rs"]
mod records;

use std::ops::Range;
use std::path::Path;

use benchproof_archive::{Archive, Draft, Upload};
use benchproof_objects::Id;
use benchproof_rules::Fraction;
use benchproof_rules::records::*;
use benchproof_signer::SecretKey;
use serde_json::json;

pub(crate) use self::records::operator;
use self::records::{Made, ORIGIN, grader};

const TASKS: usize = 100;
const CONTESTANTS: usize = 32;
/// So that nobody has more runs going than it may, this many are logged at a time.
const BATCH: usize = 200;
const VOLUNTEERS: usize = 200;
/// The last two are not built into `go`.
const AGENTS: [&str; 4] = ["codex", "claude-code", "dsh-minimal", "homemade"];
const START: u64 = 1_780_000_000;
const SECONDS_PER_TRIAL: u64 = 60;

pub(crate) struct Crowd {
    pub(crate) archive: Archive,
    tasks: Vec<Made>,
}

fn sign(key: &SecretKey, (body, draft): (impl RecordBody, Draft)) -> Upload {
    draft.sign(key, ORIGIN, body).unwrap()
}

fn say(key: &SecretKey, body: impl RecordBody) -> Upload {
    sign(key, (body, Draft::default()))
}

fn draw(seed: &str, number: usize) -> Id {
    Id::of(format!("{seed} {number}").as_bytes())
}

fn volunteer(number: usize) -> SecretKey {
    SecretKey::from_seed(draw("volunteer", number % VOLUNTEERS).as_bytes())
}

fn model(number: usize) -> String {
    format!("model-{number}-2026-05")
}

fn contestant(number: usize) -> Contestant {
    Contestant {
        agent: AGENTS[number % 4].parse().unwrap(),
        model: Some(model(number / 4).parse().unwrap()),
        effort: Some("high".parse().unwrap()),
    }
}

/// The task and the contestant of a trial. Each 3,200 trials visit every cell once.
fn cell(trial: usize) -> (usize, usize) {
    (trial / CONTESTANTS % TASKS, trial % CONTESTANTS)
}

fn trajectory(trial: usize) -> String {
    let step = |number| {
        let command = format!("cd /app\npytest -k {}", draw("step", trial * 8 + number).short());
        let arguments = json!({"command": command}).to_string();
        json!({
            "source": "agent", "message": "Run the tests again.",
            "tool_calls": [{"function_name": "bash", "arguments": arguments}],
            "observation": {"results": [{"content": "1 failed, 41 passed\n".repeat(10)}]},
        })
    };
    json!({"steps": Vec::from_iter((0..8).map(step))}).to_string()
}

impl Crowd {
    pub(crate) fn over(archive: Archive) -> Self {
        let name = |number| format!("repo-{}-task-{number}", draw("task", number).short());
        let tasks = (0..TASKS).map(|number| records::task(&name(number), false));
        Self { archive, tasks: tasks.collect() }
    }

    pub(crate) fn create(store: &Path) -> Self {
        let archive = Archive::create(store, ORIGIN, &operator(), records::charter(), START);
        let (mut crowd, operator) = (Self::over(archive.unwrap()), operator());
        let price = |number: usize| Price {
            model: model(number).parse().unwrap(),
            input: Fraction::new((number * number) as u64, 4).unwrap(),
            cache_read: Fraction::new((number * number) as u64, 40).unwrap(),
            cache_write: "0".parse().unwrap(),
            output: number.to_string().parse().unwrap(),
            cache_write_1h: None,
            long_context: None,
            peak: None,
        };
        let rising = |agent: &str, from: u64| Multiplier {
            benchmark: None,
            agent: Some(agent.parse().unwrap()),
            model_prefix: None,
            samples_below: None,
            from: from.into(),
            per_hour: "1/10".parse().unwrap(),
            up_to: (from * 2).into(),
        };
        let multipliers = vec![rising("codex", 1), rising("claude-code", 5)];
        let benchmark = Benchmark {
            lineup: (0..CONTESTANTS).map(contestant).collect(),
            terms: Terms { cooldown_seconds: 3600, ..Terms::default() },
            ..records::benchmark()
        };
        let mut setup = vec![
            say(&operator, records::grading_role(&grader())),
            say(&operator, benchmark),
            say(
                &operator,
                Prices { models: (0..CONTESTANTS / 4).map(price).collect(), since: None },
            ),
            say(&operator, Incentives { multipliers, daily: 5.into(), ..Incentives::default() }),
        ];
        setup.extend(
            crowd.tasks.iter().map(|it| sign(&operator, (it.task.clone(), it.draft.clone()))),
        );
        for number in 0..VOLUNTEERS {
            let (key, nickname) = (volunteer(number), format!("volunteer-{number}").parse().ok());
            setup
                .push(say(&operator, Grant { key: key.public(), roles: [Role::Volunteer].into() }));
            setup.push(say(&key, Profile { nickname, github: None, relayed_for: None }));
        }
        crowd.archive.append_all(setup, START).unwrap();
        crowd
    }

    /// Logs these trials, each with its grade. One in five is claimed, and so earns points.
    pub(crate) fn run(&mut self, trials: Range<usize>) {
        for first in trials.clone().step_by(BATCH) {
            let now = START + first as u64 * SECONDS_PER_TRIAL;
            let mut uploads = Vec::new();
            for trial in first..trials.end.min(first + BATCH) {
                self.add_trial(trial, &mut uploads);
            }
            self.archive.append_all(uploads, now).unwrap();
        }
    }

    fn add_trial(&self, trial: usize, uploads: &mut Vec<Upload>) {
        let ((task, who), key) = (cell(trial), volunteer(trial + trial / BATCH));
        let (made, contestant) = (&self.tasks[task], contestant(who));
        let patch = format!("+{}\n", draw("patch", trial)).repeat(10 + who);
        let (mut submission, mut draft) =
            made.submission(&model(who / 4), &patch, &trajectory(trial));
        let name = contestant.agent.clone();
        let agent =
            Agent { name, version: None, package: None, command: None, allowed_hosts: None };
        submission.agent = draft.objects.put_node(&agent).unwrap();
        if trial.is_multiple_of(5) {
            let (benchmark, task) = (made.task.benchmark.clone(), made.task.name.clone());
            let claimed = say(&key, Claim { benchmark, task, contestant, relayed_for: None });
            let claim = ClaimId::new(claimed.entry.id);
            uploads.extend([claimed, say(&key, Start { claim, earlier_starts: 0 })]);
            submission.claim = Some(claim);
        }
        // Later models are better, and later tasks harder. Nobody solves the last few.
        let passes = usize::from(draw("luck", trial).as_bytes()[0]) / 4 + who > task;
        let grade = made.grade(submission.artifacts, passes);
        uploads.extend([sign(&key, (submission, draft)), sign(&grader(), grade)]);
    }
}
