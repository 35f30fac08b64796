//! A store and a hub refuse the same pushes, and keep nothing of them.

use benchproof_archive::hub::wire::Code;
use benchproof_archive::{ArchiveError, Draft, Rejection, Upload};
use benchproof_objects::{Files, Id, Source};
use benchproof_rules::records::*;

use crate::bench::*;
use crate::support::*;

fn with_command(task: &str, word: String) -> (Submission, Draft) {
    let (mut submission, mut draft) = Bench::submission(task, "patch");
    let agent =
        Agent { command: Some(vec![word]), ..draft.objects.node(submission.agent).unwrap() };
    submission.agent = draft.objects.put_node(&agent).unwrap();
    (submission, draft)
}

fn with_artifact(path: &str, text: &str) -> (Submission, Draft) {
    let ((mut submission, mut draft), mut files) = (Bench::submission("t", "patch"), Files::new());
    files.add_file(path, text.to_owned()).unwrap();
    submission.artifacts = draft.hold(&files, false).unwrap();
    (submission, draft)
}

#[test]
fn a_store_refuses_a_credential_as_a_hub_does() {
    let (mut local, served) = (Bench::new(), Bench::new());
    let (hub, size) = (Hub::over(&served), local.ledger().size());
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let patch = format!("--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+{token}\n");
    for (record, place) in [
        (Bench::submission("t", &token), "file"),
        (Bench::submission("t", &format!("hidden {token}")), "file"),
        (with_artifact("model.patch", &patch), "model.patch"),
        (with_artifact(&format!("folder/{token}"), "text"), "a file's name"),
        (with_command("t", token.clone()), "the record"),
    ] {
        let upload = signed(VOLUNTEER, record);
        let by_hub = hub.client().push(&upload).unwrap_err();
        let by_store = local.archive.append(upload, local.now).unwrap_err();
        assert_eq!(by_hub.code(), Some(Code::SecretDetected));
        assert!(matches!(by_store, ArchiveError::Rejected { source: Rejection::Secret(_), .. }));
        for said in [told(&by_hub), told(&by_store)] {
            assert!(said.contains(&format!("{place} appears to contain secrets")), "{said}");
            assert!(!said.contains(&token));
        }
    }
    assert_eq!((local.ledger().size(), hub.size()), (size, size));

    // A task may hold a made-up key.
    local.add_task("u", "u", &token);
}

/// Each has a large agent node of its own, and answers a statement that the log does not know.
fn drifted_uploads() -> impl Iterator<Item = (Id, Upload)> {
    (0..8).map(|number| {
        let (mut submission, draft) = with_command("edited", format!("{number} ").repeat(20_000));
        submission.task = label("t");
        (submission.agent.id(), signed(VOLUNTEER, (submission, draft)))
    })
}

#[test]
fn an_archive_keeps_nothing_of_refused_pushes() {
    let mut bench = Bench::new();
    let before = bench.ledger().clone();
    for (agent, upload) in drifted_uploads() {
        let node = upload.objects.get(agent).unwrap();
        assert!(told(&bench.archive.append(upload, bench.now).unwrap_err()).contains("drift"));
        assert!(node.is_unique(), "its bytes are still held");
        assert!(!bench.archive.store().contains(agent).unwrap());
    }
    assert!(*bench.ledger() == before);
}

#[test]
fn a_hub_keeps_nothing_of_refused_pushes() {
    let bench = Bench::new();
    let hub = Hub::over(&bench);
    for (agent, mut upload) in drifted_uploads() {
        assert_eq!(code(hub.client().push(&upload)), Code::Drift);
        assert!(!bench.archive.store().contains(agent).unwrap());
        // The hub cannot supply the node that it was just sent.
        upload.objects.retain(|id| id != agent);
        assert_eq!(code(hub.client().push(&upload)), Code::WrongObject);
    }
    assert!(!bench.dir.path().join("hub/uploads").exists());
}
