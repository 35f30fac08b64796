//! The store's own commands, and copies of it.

#[cfg(target_os = "linux")]
mod backups;
#[cfg(target_os = "linux")]
mod clock;
mod commands;
mod copying;
mod over_http;
#[cfg(target_os = "linux")]
mod removing;
mod with_s3;
mod with_tools;

use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit, Id};
use benchproof_store::{FilesIo, pack};
use serde_json::Value;

use crate::support::{User, checkout};

/// An operator with one task, in the folder `task`.
fn operator() -> User {
    let user = User::operator();
    copy(&checkout("tasks/programming/build-order"), &user.path("task"));
    add_task(&user);
    user
}

fn add_task(user: &User) {
    user.ok(&[
        "task",
        "add",
        "task",
        "--benchmark",
        "b",
        "--skip-self-check",
        "--sandbox",
        "builtin",
    ]);
}

fn files_in(folder: &Path) -> Files {
    Files::read_folder(folder, FilesLimit::default()).unwrap()
}

fn copy(from: &Path, to: &Path) {
    files_in(from).write_folder(to).unwrap();
}

fn patch(name: &str) -> String {
    format!(
        "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+{name}\n"
    )
}

/// Writes the bundle `name`, and returns the id of its patch.
fn seal(user: &User, name: &str) -> String {
    let file = format!("{name}.diff");
    user.write(&file, patch(name));
    user.ok(&[
        "seal", "--patch", &file, "--task", "task", "--agent", "a", "--model", "m", "-o", name,
    ]);
    Id::of(patch(name).as_bytes()).to_string()
}

fn submit(user: &User, name: &str) -> String {
    let patch = seal(user, name);
    user.ok(&["push", name]);
    patch
}

fn in_clone<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &["--store", "clone"]].concat()
}

fn id_of(json: Value) -> String {
    json["id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_same_board(user: &User) {
    assert_eq!(id_of(user.json(&in_clone(&["board"]))), id_of(user.json(&["board"])));
}

fn packs_in(folder: &Path) -> Vec<PathBuf> {
    pack::list(folder)
        .unwrap()
        .into_iter()
        .map(|it| folder.join(benchproof_objects::pack::file_name(it)))
        .collect()
}

fn change_a_byte(file: &Path) {
    let mut bytes = std::fs::read(file).unwrap();
    bytes[30] ^= 1;
    std::fs::write(file, bytes).unwrap();
}
