use std::io::{self, Read, Write};

use super::{
    Attributes, Change, FOLDER, Kind, LayerError, MAX_CHANGES, MAX_CHANGES_BYTES, MAX_LAYER_BYTES,
    MAX_PROCESSES, MAX_RUNNING_BYTES, Result, Running, fault_in, within,
};
use crate::scrub::Scrubber;
use crate::{Bulk, StreamWriter};

pub struct LayerWriter<'w> {
    folder: String,
    scrubber: &'w Scrubber,
    content: StreamWriter<'w>,
    changes: Vec<Change>,
    bytes: u64,
}

impl<'w> LayerWriter<'w> {
    pub fn new(bulk: &'w mut Bulk<'static>, name: &str, scrubber: &'w Scrubber) -> Self {
        let folder = format!("{FOLDER}/{name}");
        let content = StreamWriter::new(bulk, format!("{folder}/content"), scrubber);
        Self { folder, scrubber, content, changes: Vec::new(), bytes: 0 }
    }

    /// Changes come in order. One whose name or link holds a credential is left out, and so is one
    /// that does not fit those before it, as may happen while the agent works.
    pub fn push(&mut self, change: Change, content: impl Read) -> Result<()> {
        let missing = std::iter::successors(change.path.parent(), |path| path.parent());
        let missing = missing.take_while(|path| super::find(&self.changes, path).is_none());
        for path in missing.collect::<Vec<_>>().into_iter().rev() {
            let attributes = Some(Attributes { mode: 0o755, ..Attributes::default() });
            self.push_one(Change { path, kind: Kind::Folder, attributes }, &mut io::empty())?;
        }
        let mut content = content.take(change.size());
        self.push_one(change, &mut content)
    }

    fn push_one(&mut self, change: Change, content: &mut dyn Read) -> Result<()> {
        let is_clean = self.scrubber.mask(&mut serde_json::to_vec(&change)?) == 0;
        if !is_clean || fault_in(&change, &self.changes).is_some() {
            return Ok(io::copy(content, &mut io::sink()).map(drop)?);
        }
        self.bytes = self.bytes.saturating_add(change.size());
        within(self.bytes, MAX_LAYER_BYTES, "bytes")?;
        if io::copy(content, &mut self.content)? != change.size() {
            return Err(LayerError::Invalid(format!("{} is cut short", change.path)));
        }
        self.changes.push(change);
        within(self.changes.len() as u64, MAX_CHANGES as u64, "changes")
    }

    /// Processes past the limits are left out, the newest first.
    pub fn finish(self, mut running: Running) -> Result<()> {
        let bulk = self.content.finish()?;
        let mut lines = StreamWriter::new(bulk, format!("{}/changes", self.folder), self.scrubber);
        let mut length = 0;
        for change in &self.changes {
            let line = serde_json::to_string(change)? + "\n";
            length += line.len() as u64;
            lines.write_all(line.as_bytes())?;
        }
        within(length, MAX_CHANGES_BYTES, "bytes of paths")?;
        let bulk = lines.finish()?;
        running.processes.truncate(MAX_PROCESSES);
        let mut json = serde_json::to_vec(&running)?;
        while json.len() > MAX_RUNNING_BYTES && running.processes.pop().is_some() {
            json = serde_json::to_vec(&running)?;
        }
        bulk.masked += self.scrubber.mask(&mut json);
        Ok(bulk.add(format!("{}/running", self.folder), json.into())?)
    }
}
