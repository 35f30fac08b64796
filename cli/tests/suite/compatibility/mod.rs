//! What a release wrote, every later one reads. Never change the files or the ids here: add
//! another folder beside `version-1` for a new format.

mod version_1;
#[cfg(target_os = "linux")]
mod version_2;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;
use serde_json::Value;

use crate::support::{User, checkout};

/// A user with a copy of the files.
fn heir_of(version: u32) -> User {
    let (user, kept) = (User::new(), checkout(&format!("cli/tests/version-{version}")));
    let files = Files::read_folder(&kept, FilesLimit::default()).unwrap();
    files.write_folder(&user.path("")).unwrap();
    user
}

fn audit(user: &User, target: &str, flags: &[&str]) -> Value {
    let report = user.json(&[&["verify", target, "--trust", "trust.txt"], flags].concat());
    assert_eq!(report["ok"], true, "{report}");
    report
}
