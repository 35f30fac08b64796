//! A real archive in a temporary folder, with short ways to fill its log. The crate that uses it
//! says in `BENCH_RULES` which rules a new log has.

use benchproof_archive::{Archive, ArchiveError, Draft, Logged, Rejection, Upload};
use benchproof_objects::{Files, Held, Id};
use benchproof_rules::records::*;
use benchproof_rules::{Fraction, Label, Ledger, RulesVersion};
use benchproof_signer::SecretKey;
use tempfile::TempDir;

#[path = "vector_writer.rs"]
mod vector_writer;

pub(crate) const ORIGIN: &str = "example.org/bench";
pub(crate) const OPERATOR: u8 = 1;
pub(crate) const GRADER: u8 = 2;
pub(crate) const SECOND_GRADER: u8 = 3;
pub(crate) const RECOVERY: u8 = 4;
pub(crate) const VOLUNTEER: u8 = 5;
pub(crate) const LIMITS: Limits =
    Limits { millicpus: None, memory_mb: None, storage_mb: None, timeout_ms: Some(60_000) };

pub(crate) fn key(who: u8) -> SecretKey {
    SecretKey::from_seed(&[who; 32])
}

pub(crate) fn label(text: &str) -> Label {
    text.parse().unwrap()
}

pub(crate) fn one_file(text: &str) -> Files {
    let mut files = Files::new();
    files.add_file("file", text.to_owned()).unwrap();
    files
}

pub(crate) fn scored(reward: &str) -> Outcome {
    Outcome::Scored(Score { reward: reward.parse().unwrap(), cause: None, counts: None })
}

pub(crate) fn image(config: &str) -> Image {
    let (name, platform, config) = ("base".into(), "linux/amd64".into(), config.into());
    let pinned = PinnedImage { name, platform, config, layers: Vec::new(), registry_digest: None };
    Image { source: ImageSource::Pinned(pinned) }
}

fn statement(instruction: &str) -> Statement {
    let settings = vec![Variable { name: "instruction".into(), value: instruction.into() }];
    Statement { files: Vec::new(), limits: LIMITS, settings }
}

/// The one in the line-up of [`Bench::open_cells`].
pub(crate) fn contestant() -> Contestant {
    Contestant { agent: label("agent"), model: Some(label("model")), effort: None }
}

pub(crate) fn claim(task: &str) -> Claim {
    Claim { benchmark: label("b"), task: label(task), contestant: contestant(), relayed_for: None }
}

/// An error with all its causes.
pub(crate) fn told(error: &dyn std::error::Error) -> String {
    error.source().map_or(error.to_string(), |cause| format!("{error}: {}", told(cause)))
}

pub(crate) struct Bench {
    pub(crate) dir: TempDir,
    pub(crate) archive: Archive,
    pub(crate) now: u64,
    /// With the log's size and the time, for the test vectors.
    refused: Vec<(u64, u64, Upload)>,
}

impl Drop for Bench {
    fn drop(&mut self) {
        if let Some(folder) = std::env::var_os("WRITE_VECTORS") {
            vector_writer::write(folder.as_ref(), &self.archive, &self.refused);
        }
    }
}

impl Bench {
    /// With the benchmark `b`, and its task `t`.
    pub(crate) fn new() -> Self {
        Self::chartered(|_| {})
    }

    pub(crate) fn chartered(change: impl FnOnce(&mut Charter)) -> Self {
        Self::under(crate::BENCH_RULES, change)
    }

    /// Where there is probation, `VOLUNTEER` is vouched for, and no other key.
    pub(crate) fn under(rules: RulesVersion, change: impl FnOnce(&mut Charter)) -> Self {
        let grant = |who, roles: &[Role]| Grant {
            key: key(who).public(),
            roles: roles.iter().copied().collect(),
        };
        let mut charter = Charter {
            rules: rules.number(),
            grants: vec![
                grant(OPERATOR, &[Role::Operator, Role::Reviewer]),
                grant(GRADER, &[Role::Grader]),
                grant(SECOND_GRADER, &[Role::Grader]),
            ],
            recovery_key: Some(key(RECOVERY).public()),
            open_enrolment: true,
            predecessor: None,
        };
        charter.grants.extend(rules.has_probation().then(|| grant(VOLUNTEER, &[Role::Volunteer])));
        change(&mut charter);
        let (dir, now) = (TempDir::new().unwrap(), 1_800_000_000);
        let archive = Archive::create(dir.path(), ORIGIN, &key(OPERATOR), charter, now).unwrap();
        let mut bench = Self { dir, archive, now, refused: Vec::new() };
        bench.say(OPERATOR, Benchmark::new(label("b")));
        bench.add_task("t", "t", "tests");
        bench
    }

    pub(crate) fn with_cells(terms: Terms) -> Self {
        let mut bench = Self::new();
        bench.open_cells(terms);
        bench
    }

    pub(crate) fn open_cells(&mut self, terms: Terms) {
        let (lineup, plain) = ([contestant()].into(), Benchmark::new(label("b")));
        self.say(OPERATOR, Benchmark { claims_required: true, lineup, terms, ..plain });
    }

    /// A submission for a claim, with a patch of its own.
    pub(crate) fn answer(claim: ClaimId, task: &str) -> (Submission, Draft) {
        let (submission, draft) = Self::submission(task, &claim.short());
        (Submission { claim: Some(claim), ..submission }, draft)
    }

    #[track_caller]
    pub(crate) fn claim(&mut self, who: u8, task: &str) -> ClaimId {
        ClaimId::new(self.say(who, claim(task)).id)
    }

    /// Under the first rules it is not started, since they do not ask for that.
    #[track_caller]
    pub(crate) fn started_claim(&mut self, who: u8, task: &str) -> ClaimId {
        let claim = self.claim(who, task);
        if self.ledger().rules() > RulesVersion::V1 {
            self.say(who, Start { claim, earlier_starts: 0 });
        }
        claim
    }

    pub(crate) fn vouch_for(&mut self, who: u8) -> Logged {
        self.say(OPERATOR, Grant { key: key(who).public(), roles: [Role::Volunteer].into() })
    }

    /// With no code, it says only that the submission has been examined.
    #[track_caller]
    pub(crate) fn flag(&mut self, submission: SubmissionId, codes: &[FlagCode]) -> Logged {
        let mut draft = Draft::default();
        let hidden = self.ledger().hides_details(self.ledger().submission(submission).unwrap());
        let details = draft.hold(&one_file("seen"), hidden).unwrap();
        let flag = Flag { submission, codes: codes.iter().copied().collect(), details };
        self.append(GRADER, (flag, draft)).unwrap()
    }

    pub(crate) fn claimed_run(
        &mut self,
        who: u8,
        task: &str,
        change: impl FnOnce(&mut Submission),
    ) -> SubmissionId {
        let (mut submission, draft) = Self::answer(self.started_claim(who, task), task);
        change(&mut submission);
        SubmissionId::new(self.append(who, (submission, draft)).unwrap().id)
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        self.archive.ledger()
    }

    pub(crate) fn append(
        &mut self,
        who: u8,
        (body, draft): (impl RecordBody, Draft),
    ) -> Result<Logged, ArchiveError> {
        let upload = draft.sign(&key(who), ORIGIN, body).unwrap();
        let logged = self.archive.append(upload.clone(), self.now);
        if let Err(ArchiveError::Rejected { source: Rejection::Refused(_), .. }) = &logged {
            self.refused.push((self.ledger().size(), self.now, upload));
        }
        logged
    }

    #[track_caller]
    pub(crate) fn say(&mut self, who: u8, body: impl RecordBody) -> Logged {
        self.append(who, (body, Draft::default())).unwrap()
    }

    /// Asserts that the record is refused for this reason, and leaves no trace.
    #[track_caller]
    pub(crate) fn refuses(&mut self, who: u8, record: (impl RecordBody, Draft), reason: &str) {
        let size = self.ledger().size();
        let said = told(&self.append(who, record).unwrap_err());
        assert!(said.contains(reason), "{reason:?} is not in {said:?}");
        assert_eq!((self.ledger().size(), self.archive.log().size()), (size, size));
    }

    /// Tests whose text starts with `hidden` are withheld.
    pub(crate) fn task(name: &str, instruction: &str, tests: &str) -> (Task, Draft) {
        let mut draft = Draft::default();
        let tests = Tests {
            files: held(tests, &mut draft),
            scorer: Scorer::RewardFile,
            placements: Vec::new(),
            artifacts: Vec::new(),
            limits: LIMITS,
            env: Vec::new(),
            user: None,
            workdir: None,
            gate: None,
            network: Default::default(),
            container: None,
        };
        let image = draft.objects.put_node(&image("pinned")).unwrap();
        let task = Task {
            benchmark: label("b"),
            name: label(name),
            files: draft.objects.put_files(&one_file(instruction)).unwrap(),
            statement: draft.objects.put_node(&statement(instruction)).unwrap(),
            tests: draft.objects.put_node(&tests).unwrap(),
            solution: Some(held("hidden solution", &mut draft)),
            image: Some(image),
            replay: Replay::Possible { image },
            self_check: SelfCheck::Skipped,
            scored: true,
            network: Default::default(),
            services: None,
        };
        (task, draft)
    }

    pub(crate) fn add_task(&mut self, name: &str, instruction: &str, tests: &str) -> Logged {
        self.append(OPERATOR, Self::task(name, instruction, tests)).unwrap()
    }

    /// A run of the task whose instruction is its name. A patch that starts with `hidden` is withheld.
    pub(crate) fn submission(task: &str, patch: &str) -> (Submission, Draft) {
        let mut draft = Draft::default();
        let agent = Agent {
            name: label("agent"),
            version: None,
            package: None,
            command: None,
            allowed_hosts: None,
        };
        let submission = Submission {
            task: label(task),
            statement: draft.objects.put_node(&statement(task)).unwrap(),
            claim: None,
            image: Some(draft.objects.put_node(&image("pinned")).unwrap()),
            agent: draft.objects.put_node(&agent).unwrap(),
            model: Some(label("model")),
            effort: None,
            observed: Observed::default(),
            limits: Some(LIMITS),
            sandbox: None,
            drifted: false,
            redteam: false,
            ending: Ending::Finished,
            artifacts: held(patch, &mut draft),
            evidence: held(patch, &mut draft),
            redactions: Vec::new(),
            usage: None,
            started_at: None,
            duration_ms: None,
            steps: None,
            network: Default::default(),
        };
        (submission, draft)
    }

    pub(crate) fn upload(task: &str, patch: &str) -> Upload {
        let (submission, draft) = Self::submission(task, patch);
        draft.sign(&key(VOLUNTEER), ORIGIN, submission).unwrap()
    }

    pub(crate) fn submit(&mut self, task: &str, patch: &str) -> SubmissionId {
        self.submit_changed(task, patch, |_, _| {})
    }

    pub(crate) fn submit_changed(
        &mut self,
        task: &str,
        patch: &str,
        change: impl FnOnce(&mut Submission, &mut Draft),
    ) -> SubmissionId {
        let (mut submission, mut draft) = Self::submission(task, patch);
        change(&mut submission, &mut draft);
        SubmissionId::new(self.append(VOLUNTEER, (submission, draft)).unwrap().id)
    }

    pub(crate) fn grade_of(
        &self,
        submission: SubmissionId,
        outcome: Outcome,
        output: &str,
    ) -> (Grade, Draft) {
        let run =
            self.ledger().runs_of(self.ledger().submission(submission).unwrap()).next().unwrap();
        let mut draft = Draft::default();
        let derivation = draft.objects.put_node(&run.derivation().unwrap()).unwrap();
        (Grade { derivation, sandbox: None, outcome, output: held(output, &mut draft) }, draft)
    }

    pub(crate) fn grade(&mut self, who: u8, submission: SubmissionId, outcome: Outcome) -> Logged {
        self.append(who, self.grade_of(submission, outcome, "log")).unwrap()
    }

    /// A new submission, graded.
    pub(crate) fn sample(&mut self, task: &str, reward: &str) -> SubmissionId {
        let id = self.submit(task, &format!("patch {}", self.ledger().size()));
        self.grade(GRADER, id, scored(reward));
        id
    }

    pub(crate) fn review(&mut self, target: impl Into<Id>, decision: Decision) -> Logged {
        let target = ReviewedId::new(target.into());
        let mut draft = Draft::default();
        let reason = draft.objects.put_blob("because");
        self.append(OPERATOR, (Review { target, decision, reason }, draft)).unwrap()
    }

    /// Its reward if it is a sample, `retired` if its task is, and else why not.
    pub(crate) fn standing(&self, submission: SubmissionId) -> String {
        let ledger = self.ledger();
        let run = ledger.runs_of(ledger.submission(submission).unwrap()).next();
        match run.map(|run| ledger.standing(&run, &ledger.policy())) {
            Some(benchproof_rules::Standing::Sample { reward, .. }) => reward.to_string(),
            other => other.map_or("retired", |standing| standing.name()).to_owned(),
        }
    }

    pub(crate) fn row(&self) -> Row {
        let rows = self.archive.leaderboard(&self.ledger().policy()).rows;
        assert_eq!(rows.len(), 1, "{rows:?}");
        rows[0].clone()
    }

    pub(crate) fn iq(&self) -> String {
        self.row().iq.as_ref().map_or("none".into(), Fraction::decimal)
    }
}

fn held(text: &str, draft: &mut Draft) -> Held {
    if text.starts_with("hidden") {
        Held::withhold(&one_file(text), &mut draft.withheld).unwrap()
    } else {
        draft.objects.put_files(&one_file(text)).unwrap().into()
    }
}
