//! Three ways to cheat, each caught.

use std::fs;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;

use crate::error::{Error, Result};
use crate::person::Person;

/// All that is tampered with is a copy, in this folder.
pub(crate) const SCRATCH: &str = "tampered";
const FORKED_STORE: &str = "tampered/store";

pub(crate) fn change_a_byte(auditor: &Person<'_>) -> Result {
    let mut copy = read(auditor, "public")?;
    let largest = copy.regular_files().max_by_key(|(_, bytes)| bytes.len());
    let (path, bytes) =
        largest.ok_or_else(|| Error::Unexpected("the public copy is empty".into()))?;
    let (path, mut bytes) = (path.to_string(), bytes.to_vec());
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    copy.add_file(&path, bytes)?;
    copy.write_folder(&auditor.path("tampered/mirror"))?;
    auditor.says(format!("\nA mirror changes one byte of {path:.24}..."));
    auditor.catches(&["verify", "tampered/mirror", "--trust", "trust.txt"])
}

pub(crate) fn edit_a_task(volunteer: &Person<'_>, task: &str) -> Result {
    let copy = format!("{SCRATCH}/{}", task.rsplit('/').next().unwrap_or(task));
    let mut files = read(volunteer, task)?;
    let instruction = files.file("instruction.md").cloned().unwrap_or_default();
    files.add_file("instruction.md", [&instruction[..], b"\nHere is a hint.\n"].concat())?;
    files.write_folder(&volunteer.path(&copy))?;
    volunteer.says("\nA volunteer adds a hint to a task, and runs that");
    // With the store in sight, `run` itself would refuse.
    let offline = Person { store: "volunteer/store", ..volunteer.clone() };
    offline.does(&["run", &copy, "--agent", "nop", "-o", "tampered/hinted.bundle"])?;
    volunteer.catches(&["push", "tampered/hinted.bundle"])?;
    volunteer.catches(&["task", "check", &copy])
}

/// Keeps the store as it is now, for [`drop_a_result`].
pub(crate) fn fork_the_store(operator: &Person<'_>) -> Result {
    Ok(read(operator, operator.store)?.write_folder(&operator.path(FORKED_STORE))?)
}

pub(crate) fn drop_a_result(operator: &Person<'_>, auditor: &Person<'_>) -> Result {
    operator.says(
        "\nThe operator, who holds the log's key, signs a log without the last failing result",
    );
    Person { store: FORKED_STORE, ..operator.clone() }.does(&["publish", "tampered/rewritten"])?;
    // It holds a copy of the log's key.
    fs::remove_dir_all(operator.path(FORKED_STORE))?;
    auditor.catches(&["verify", "tampered/rewritten", "--trust", "trust.txt"])
}

fn read(person: &Person<'_>, folder: &str) -> Result<Files> {
    Ok(Files::read_folder(&person.path(folder), FilesLimit::default())?)
}
