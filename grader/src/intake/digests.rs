//! A task folder's ids, as benchproof and other tools compute them.

use std::path::PathBuf;

use benchproof_formats::task::nar_digest;
use benchproof_objects::{Id, Objects};
use benchproof_rules::Label;
use serde::Serialize;

use super::error::Result;
use super::event::Tell;
use super::folders::{Batch, each_task};

#[derive(Serialize)]
pub struct Digests {
    pub name: Label,
    pub statement: Id,
    pub tests: Id,
    pub nar: String,
    pub harbor: String,
    pub dradar: String,
    /// Why it can be neither run nor graded, if so.
    pub refusal: Option<String>,
}

pub fn digests(paths: &[PathBuf], tell: Tell<'_>) -> Result<Batch<Digests>> {
    each_task(paths, tell, |folder, task, _| {
        let mut objects = Objects::new();
        let tests = task.tests(objects.put_files(task.tests_files())?.into());
        Ok(Digests {
            statement: objects.put_node(&task.statement())?.id(),
            tests: objects.put_node(&tests)?.id(),
            nar: nar_digest(folder)?,
            harbor: task.harbor_digest(),
            dradar: task.dradar_digest(),
            refusal: task.check_replayable().err().map(|refusal| refusal.reason),
            name: task.name.clone(),
        })
    })
}
