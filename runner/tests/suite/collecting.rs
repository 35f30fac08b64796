//! What is taken from a run, whatever its agent did to git, and however much it left.

use benchproof_objects::Files;
use benchproof_runner::{Destination, Job, RunState};
use benchproof_signer::SecretKey;

use crate::support::*;

fn key() -> SecretKey {
    SecretKey::from_seed(&[1; 32])
}

#[test]
fn nothing_that_the_agent_configures_changes_the_patch() {
    let plain = patch(&run(&Job::new(&task(), &script(FIX))).unwrap());
    for meddling in [
        "git config --global color.ui always; git config diff.noprefix true; git config --system diff.context 0",
        "mkdir -p ~/.config/git; printf '[diff]\\nexternal = true\\n' > ~/.config/git/config",
        "git config diff.x.textconv rev; mkdir -p .git/info; echo '* diff=x' > .git/info/attributes",
        "git tag -f base HEAD",
        "git tag -d base",
        "git replace $(git rev-parse base) HEAD",
    ] {
        let evidence =
            run(&Job::new(&task(), &script(&format!("{FIX}; {meddling}; true")))).unwrap();
        assert_eq!(patch(&evidence), plain, "{meddling}");
    }
    let all = [("pre_artifacts.sh", "git add -A; git diff base > /logs/artifacts/model.patch")];
    let hiding = script(
        "echo work > new; mkdir -p .git/info; echo new > .git/info/exclude; touch .git/index.lock",
    );
    assert_says(patch(&run(&Job::new(&task_with(120, &all), &hiding)).unwrap()), "+work");
}

#[test]
fn work_that_git_keeps_elsewhere_is_named() {
    for (work, place) in [
        (format!("git checkout -qb fix; {FIX}; git checkout -q -"), "the branch fix"),
        ("echo fixed > kept; git stash -q".into(), "the stash"),
        (format!("git checkout -q --detach; {FIX}; git checkout -q -"), "which is on no branch"),
        (
            format!("git worktree add -q --detach /tmp/tree; cd /tmp/tree; {FIX}"),
            "the work tree /tmp/tree",
        ),
        (
            "git init -q lib; git -C lib commit -qm x --allow-empty; git add lib; git commit -qm x"
                .into(),
            "the nested repository lib",
        ),
    ] {
        assert_says(run(&Job::new(&task(), &script(&work))).unwrap().warnings.join("\n"), place);
    }
    let tidy = format!(
        "git checkout -qb fix; {FIX} ; echo more >> kept; git commit -qam fix --amend; git checkout -q -; git merge -q fix"
    );
    assert_eq!(run(&Job::new(&task(), &script(&tidy))).unwrap().warnings, [""; 0]);
}

#[test]
fn a_key_from_the_image_or_made_for_a_test_stays_and_any_other_goes() {
    let [held, brought] = ["Zx81kQw7Lm20pRt5Vb93nHs4", "Qa72jWe8Kn31oTy6Cm04bGd5"]
        .map(|it| format!("sk-ant-{}-{it}", "api03"));
    let setup = format!(
        "cd /app; git init -q; rev <<< {} > fixture; git add .; git -c user.name=t -c user.email=t@t commit -qm a; git tag base",
        held.chars().rev().collect::<String>()
    );
    let pem = "echo '-----BEGIN PRIVATE'' KEY-----'; head -c 96 /dev/urandom | base64 -w 64";
    let agent = script(&format!(
        "{{ cat fixture; echo {brought}; {pem}; }} > new; git add .; git commit -qm new"
    ));
    let evidence =
        run(&Job::new(&task_with(120, &[("environment/setup.sh", &setup)]), &agent)).unwrap();
    let sealed = evidence.sign(&key(), &Default::default()).unwrap();
    let signed = text(&sealed.artifacts, benchproof_rules::task::PATCH_ARTIFACT);
    assert_eq!(signed, patch(&evidence).replace(&brought, "[REDACTED:token]"));
    assert_says(&signed, &held);

    let folder = tempfile::tempdir().unwrap();
    let upload = benchproof_archive::Upload::from_bundle(sealed.bundle).unwrap();
    benchproof_archive::Scanned::new(
        upload,
        &benchproof_store::Store::create(folder.path()).unwrap(),
    )
    .unwrap();
}

#[test]
fn a_run_that_is_too_large_for_its_hub_goes_without_its_largest_logs() {
    let mut evidence = run(&Job::new(&task(), &script(&format!("{FIX}; echo said")))).unwrap();
    let on_probation = Destination { on_probation: true, ..Destination::default() };
    let small = evidence.clone();
    evidence.files.add_file("agent/huge", vec![b' '; 60 << 20]).unwrap();
    let sealed = evidence.sign(&key(), &on_probation).unwrap();
    assert_eq!(sealed.left_out, ["agent/huge"]);
    let kept: Files =
        sealed.submission.evidence.files(&sealed.bundle.objects, &sealed.bundle.withheld).unwrap();
    assert_eq!(
        [text(&kept, "stdout.txt"), text(&kept, "left-out.txt")],
        ["said\n", "62914560 agent/huge\n"]
    );

    // A hub also refuses many copies of one file.
    let mut repeats = small;
    (0..24).for_each(|it| {
        repeats.files.add_file(&format!("agent/{it}"), vec![b' '; 1 << 20]).unwrap()
    });
    assert!(!repeats.sign(&key(), &on_probation).unwrap().left_out.is_empty());
}

#[test]
fn a_run_counts_as_signed_once_its_bundle_is_on_disk() {
    let (volunteer, task, agent) = (Volunteer::new(), task(), script(FIX));
    let folder = volunteer.begin();
    let evidence = run(&Job { folder: Some(&folder), ..Job::new(&task, &agent) }).unwrap();
    let id = folder.seal(&evidence, &key()).unwrap().id;
    std::fs::remove_file(volunteer.path(&format!("home/runs/{}/submission", folder.id))).unwrap();
    drop(folder);
    let listed = &volunteer.runs().list().unwrap()[0];
    assert_eq!((listed.state, listed.submission), (RunState::Signed, Some(id)));
}

#[test]
fn an_agent_that_hides_secret_looking_variables_from_its_commands_can_still_commit() {
    let hide = "unset $(compgen -e | grep -iE 'key|password|secret|token')";
    let trusts_any_owner = "[ \"$(git config safe.directory)\" = '*' ] || exit";
    let agent = script(&format!("{hide}; {trusts_any_owner}; {FIX}"));
    assert_says(patch(&run(&Job::new(&task(), &agent)).unwrap()), "+fixed");
}
