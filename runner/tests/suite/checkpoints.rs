use std::fs;

use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::records::Ending;
use benchproof_runner::{Job, RunState};
use benchproof_signer::SecretKey;
use benchproof_store::FilesIo;
use serde_json::Value;

use crate::support::*;

const WORK: &str = r#"
echo fixed > kept; git commit -qam fix; mv docs manual; rm doomed; mkdir doomed empty built
echo draft > 'doomed/new file'; chmod +x kept; ln -s kept link; echo object > built/ignored
mkdir -p /opt/tool; echo installed > /opt/tool/version; rm -r /workspace
head -c 300000 /dev/urandom > large
mkdir /benchproof/home/state; printf '{"said": 1}\n{"half' > /benchproof/home/state/log.jsonl"#;
const SHOW: &str = "git log --format=%s; git status --short; ls -AF; ls -d /workspace; cat /opt/tool/version doomed/* manual/* /benchproof/home/state/*";

#[test]
fn a_resumed_run_has_its_files_conversation_and_time() {
    let (volunteer, model, task) = (Volunteer::new(), Server::saying(""), task());
    let command = format!(
        "if [ \"$BENCHPROOF_SESSION\" ]; then {0} >/dev/null; {SHOW}; head -c 20; else {WORK}\n{0}; sleep 1000; fi",
        model.get()
    );
    let agent = volunteer.agent(&command, &(model.hosts() + "state = ['state']"));
    let (folder, key) = (volunteer.begin(), SecretKey::from_seed(&[1; 32]));
    let first = run_until_called(&Job { folder: Some(&folder), ..Job::new(&task, &agent) }, &model);
    assert_eq!(first.ending, Ending::Cancelled);
    assert_says(patch(&first), "+fixed");
    folder.seal(&first, &key).unwrap();
    let id = folder.id.clone();
    assert_says(failure(volunteer.runs().open(&id)), "in use by another process");
    drop(folder);

    // The large file was in at least two checkpoints.
    let packs = Files::read_folder(
        &volunteer.path(&format!("home/runs/{id}/store/packs")),
        FilesLimit::default(),
    );
    assert_eq!(packs.unwrap().regular_files().filter(|(_, pack)| pack.len() >= 300_000).count(), 1);

    let folder = volunteer.runs().open(&id[..5]).unwrap();
    let task = folder.task(&folder.checkpoint().unwrap().unwrap()).unwrap();
    assert!(task.tests_files().is_empty() && task.solution_files().is_empty());
    let second = run(&Job { folder: Some(&folder), ..Job::new(&task, &agent) }).unwrap();
    assert_eq!(
        text(&second.files, "stdout.txt").replace('\n', "|"),
        "fix|start| D docs/guide| D doomed| M kept|?? large|?? link|?? manual/|\
         .git/|.gitignore|built/|doomed/|empty/|kept*|large|link@|manual/|installed|draft|three|{\"said\": 1}|You were interrupted"
    );
    assert_eq!((second.ending, second.started_at), (Ending::Finished, first.started_at));
    assert!(second.duration_ms > first.duration_ms);
    assert!(text(&second.files, "egress.jsonl").starts_with(&text(&first.files, "egress.jsonl")));
    folder.seal(&second, &key).unwrap();
    assert!(folder.checkpoint().unwrap().is_none());
}

#[test]
fn any_difference_refuses_to_resume_and_keeps_the_checkpoint() {
    let (volunteer, model, task) = (Volunteer::new(), Server::saying(""), task());
    volunteer.write("program", "");
    let agent = |provider: &str, version: &str| {
        let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        let build =
            format!("build = {{path = '~/program', version = '{version}', sha256 = '{empty}'}}");
        let settings = format!("{}provider = '{provider}'\n{build}", model.hosts());
        volunteer.agent(&format!("{}; sleep 1000", model.get()), &settings)
    };
    let (same, folder) = (agent("a", "1.0.0"), volunteer.begin());
    let job = Job { folder: Some(&folder), model: "m".parse().ok(), ..Job::new(&task, &same) };
    run_until_called(&job, &model);

    let edited = task_with(120, &[("instruction.md", "Do otherwise.")]);
    let (other_provider, other_version) = (agent("b", "1.0.0"), agent("a", "1.0.1"));
    for (job, difference) in [
        (Job { task: &edited, ..job.clone() }, "the task statement was"),
        (Job { model: "n".parse().ok(), ..job.clone() }, "the model was m, and is now n"),
        (Job { effort: "max".parse().ok(), ..job.clone() }, "the effort was none, and is now max"),
        (Job { agent: &other_provider, ..job.clone() }, "the provider was a, and is now b"),
        (Job { agent: &other_version, ..job.clone() }, "version was 1.0.0, and is now 1.0.1"),
    ] {
        assert_says(failure(run(&job)), difference);
    }
    assert_eq!(model.requests().len(), 1);
    assert!(folder.checkpoint().unwrap().is_some());
    assert_eq!(
        benchproof_runner::remove_builds(&volunteer.machine, Default::default()).unwrap().len(),
        1
    );
}

#[test]
fn a_checkpoint_lasts_seven_days_and_a_bundle_until_its_receipt() {
    let (volunteer, model, task) = (Volunteer::new(), Server::saying(""), task());
    let agent = volunteer.agent(&format!("{FIX}; {}; sleep 1000", model.get()), &model.hosts());
    let (folder, runs) = (volunteer.begin(), volunteer.runs());
    let evidence =
        run_until_called(&Job { folder: Some(&folder), ..Job::new(&task, &agent) }, &model);
    let sealed = folder.seal(&evidence, &SecretKey::from_seed(&[1; 32])).unwrap();
    let path = volunteer.path("home/runs").join(&folder.id);
    drop(folder);
    let after_expiry = || {
        runs.expire(None).unwrap();
        runs.list().unwrap().first().map(|run| run.state)
    };
    for (days, state) in [(6, RunState::Resumable), (2, RunState::Signed)] {
        let mut head: Value =
            serde_json::from_slice(&fs::read(path.join("checkpoint.json")).unwrap()).unwrap();
        head["saved_at"] = (head["saved_at"].as_u64().unwrap() - days * 24 * 60 * 60).into();
        fs::write(path.join("checkpoint.json"), head.to_string()).unwrap();
        assert_eq!(after_expiry(), Some(state));
    }

    runs.before_upload(&sealed.bundle).unwrap();
    fs::write(path.join("artifacts/logs/artifacts/model.patch"), "edited").unwrap();
    assert_says(failure(runs.before_upload(&sealed.bundle)), "both are kept");

    runs.after_receipt(sealed.id).unwrap();
    assert_eq!(after_expiry(), Some(RunState::Pushed));
    set_age(&path.join("receipt"), 8);
    assert_eq!(after_expiry(), None);
}
