//! The first release's store, moved to the newest rules through a running hub.

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;

use crate::hub::serve;
use crate::support::{User, assert_says, checkout, printed};

#[test]
fn it_keeps_every_row_takes_new_entries_and_audits() {
    let (server, operator) = (User::new(), User::new());
    let files =
        Files::read_folder(&checkout("cli/tests/version-1"), FilesLimit::default()).unwrap();
    files.write_folder(&server.path("")).unwrap();
    operator.write("home/key", files.file("operator.key").unwrap());
    let [trust, unsent] =
        ["trust.txt", "unsent.bundle"].map(|name| server.path(name).to_str().unwrap().to_owned());
    let rows = || {
        ["regraded", "reported"]
            .map(|tier| operator.json(&["board", "--tier", tier])["rows"].take())
    };
    let (_hub, url) = serve(&server, &["--store", "store", "--accept-clock"]);
    operator.ok(&["login", &url, "--trust", &trust]);
    let before = rows();
    assert!(before.iter().all(|rows| !rows.as_array().unwrap().is_empty()));

    let refused = operator.command(&["push", &unsent]).output().unwrap();
    assert!(!refused.status.success());
    assert_says(&printed(&refused), "benchproof upgrade");

    operator.ok(&["upgrade"]);
    assert_eq!(rows(), before);
    let bundle =
        benchproof_objects::Bundle::read(&files.file("unsent.bundle").unwrap()[..]).unwrap();
    let signer = benchproof_archive::Upload::from_bundle(bundle).unwrap().entry.record.signer;
    operator.ok(&["key", "grant", &signer.to_openssh(), "--role", "volunteer"]);
    assert_eq!(operator.json(&["push", &unsent])[0]["index"], 68);
    let report = User::new().json(&["verify", &url, "--trust", &trust, "--rescore"]);
    assert_eq!((&report["ok"], &report["log_size"]), (&true.into(), &69.into()));
}
