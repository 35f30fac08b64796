//! Tasks, submissions and grades that hold together, made without running anything.
//! The audit benchmark builds its logs from these too.

use benchproof_archive::Draft;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, Held, Link};
use benchproof_rules::records::*;
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_rules::{RulesVersion, scorers};
use benchproof_signer::SecretKey;

pub(crate) const ORIGIN: &str = "example.org/bench";

const TASK_TOML: &str = r#"
artifacts = ["/logs/artifacts/model.patch"]
[environment]
network_mode = "no-network"
[verifier]
environment_mode = "separate"
"#;

const LISTS: &str = r#"{
  "f2p_node_ids": ["suite.fixed"], "p2p_node_ids": ["suite.kept"],
  "grade": {"format": "junit", "reports": ["/logs/verifier/junit.xml"]}
}"#;

pub(crate) fn operator() -> SecretKey {
    SecretKey::from_seed(&[1; 32])
}

pub(crate) fn grader() -> SecretKey {
    SecretKey::from_seed(&[2; 32])
}

pub(crate) fn charter() -> Charter {
    let grant = Grant { key: operator().public(), roles: [Role::Operator, Role::Reviewer].into() };
    Charter {
        rules: RulesVersion::NEWEST.number(),
        grants: vec![grant],
        recovery_key: None,
        open_enrolment: true,
        predecessor: None,
    }
}

pub(crate) fn grading_role(key: &SecretKey) -> Grant {
    Grant { key: key.public(), roles: [Role::Grader].into() }
}

pub(crate) fn benchmark() -> Benchmark {
    Benchmark::new("bench".parse().unwrap())
}

pub(crate) fn files(content: &[(&str, &str)]) -> Files {
    let mut files = Files::new();
    content.iter().for_each(|(path, text)| files.add_file(path, (*text).to_owned()).unwrap());
    files
}

fn hold(files: &Files, withheld: bool, draft: &mut Draft) -> Held {
    match withheld {
        true => Held::withhold(files, &mut draft.withheld).unwrap(),
        false => draft.objects.put_files(files).unwrap().into(),
    }
}

pub(crate) struct Made {
    pub(crate) task: Task,
    pub(crate) draft: Draft,
    folder: TaskFolder,
    tests: Tests,
}

pub(crate) fn task(name: &str, withheld: bool) -> Made {
    let content = files(&[
        ("task.toml", TASK_TOML),
        ("instruction.md", &format!("Mend {name}.\n")),
        ("pre_artifacts.sh", "git diff > /logs/artifacts/model.patch\n"),
        ("tests/config.json", LISTS),
        ("tests/test.sh", &format!("# The tests of {name}\n")),
        ("solution/solve.sh", &format!("# The solution of {name}\n")),
    ]);
    let (folder, mut draft) = (TaskFolder::new(name, content).unwrap(), Draft::default());
    let tests = folder.tests(hold(folder.tests_files(), withheld, &mut draft));
    let digest = format!("sha256:{}", "0".repeat(64));
    let source = ImageSource::Pinned(PinnedImage {
        name: "example/image".into(),
        platform: "linux/amd64".into(),
        config: digest.clone(),
        layers: vec![digest],
        registry_digest: None,
    });
    let image = draft.objects.put_node(&Image { source }).unwrap();
    let task = Task {
        benchmark: benchmark().name,
        name: name.parse().unwrap(),
        files: draft.objects.put_files(&folder.agent_files()).unwrap(),
        statement: draft.objects.put_node(&folder.statement()).unwrap(),
        tests: draft.objects.put_node(&tests).unwrap(),
        solution: Some(hold(folder.solution_files(), true, &mut draft)),
        image: Some(image),
        replay: Replay::Possible { image },
        self_check: SelfCheck::Skipped,
        scored: true,
        network: Default::default(),
        services: None,
    };
    Made { task, draft, folder, tests }
}

impl Made {
    pub(crate) fn submission(
        &self,
        model: &str,
        patch: &str,
        trajectory: &str,
    ) -> (Submission, Draft) {
        let (withheld, mut draft) = (self.tests.files.is_withheld(), Draft::default());
        let name = "scripted".parse().unwrap();
        let agent =
            Agent { name, version: None, package: None, command: None, allowed_hosts: None };
        let total = Tokens {
            input: 9_000,
            cache_read: 400_000,
            cache_write: 0,
            output: patch.len() as u64,
        };
        let submission = Submission {
            task: self.task.name.clone(),
            statement: self.task.statement,
            claim: None,
            image: self.task.image,
            agent: draft.objects.put_node(&agent).unwrap(),
            model: Some(model.parse().unwrap()),
            effort: Some("high".parse().unwrap()),
            observed: Observed::default(),
            limits: Some(self.folder.statement().limits),
            sandbox: None,
            drifted: false,
            redteam: false,
            ending: Ending::Finished,
            artifacts: hold(&files(&[(PATCH_ARTIFACT, patch)]), withheld, &mut draft),
            evidence: hold(&files(&[(TRAJECTORY_FILE, trajectory)]), withheld, &mut draft),
            redactions: Vec::new(),
            usage: Some(Usage { total, complete: true, requests: None }),
            started_at: Some(1_800_000_000),
            duration_ms: Some(600_000),
            steps: Some(40),
            network: Default::default(),
        };
        (submission, draft)
    }

    /// An honest grade of reports in which the listed failure is mended, or not.
    pub(crate) fn grade(&self, artifacts: Held, passes: bool) -> (Grade, Draft) {
        self.grade_under(RulesVersion::NEWEST, artifacts, passes)
    }

    pub(crate) fn grade_under(
        &self,
        rules: RulesVersion,
        artifacts: Held,
        passes: bool,
    ) -> (Grade, Draft) {
        let run = artifacts.id().short();
        let failure = if passes { "" } else { "<failure message=\"not mended\"/>" };
        let junit = format!(
            "<testsuite name=\"{run}\"><testcase classname=\"suite\" name=\"fixed\">{failure}</testcase>\
             <testcase classname=\"suite\" name=\"kept\"/></testsuite>"
        );
        let reports =
            files(&[("junit.xml", &junit), ("reward.txt", if passes { "1" } else { "0" })]);
        let scoring = scorers::score(
            rules.scorer(),
            &self.tests,
            self.folder.tests_files(),
            &Files::new(),
            &reports,
        );
        let mut output = files(&[(TESTS_LOG_FILE, &format!("Run {run}: 2 tests\n"))]);
        output.add_folder(REPORTS_FOLDER, &reports).unwrap();

        let mut draft = Draft::default();
        let (tests, image): (_, Link<Image>) = (self.task.tests, self.task.image.unwrap());
        let derivation =
            Derivation { tests, image, artifacts, scorer_version: rules.scorer().number() };
        let grade = Grade {
            derivation: draft.objects.put_node(&derivation).unwrap(),
            sandbox: None,
            outcome: scoring.outcome,
            output: hold(&output, artifacts.is_withheld(), &mut draft),
        };
        (grade, draft)
    }
}
