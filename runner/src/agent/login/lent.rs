//! A login that the agent holds itself, kept in step when either side refreshes it.

use std::collections::BTreeSet;

use benchproof_formats::lenient::parse_json;
use benchproof_sandbox::Session;
use serde_json::Value;

use super::file::{MAX_FILE_BYTES, take_refresh};
use super::{Keeping, add_private};
use crate::Result;

pub(crate) struct Lent {
    kept_in: Keeping,
    /// What both sides held when they were last in step.
    agreed: Value,
    /// Every value that the sandbox has held during this run.
    pub(super) private: BTreeSet<String>,
}

impl Lent {
    pub(super) fn new(kept_in: Keeping, agreed: Value) -> Self {
        let mut private = BTreeSet::new();
        add_private(&agreed, &mut private);
        Self { kept_in, agreed, private }
    }

    /// A refresh token often works only once, so a refresh in the sandbox goes to the host, and
    /// one on the host, by the user or another run, goes to the sandbox.
    pub(super) fn keep_in_step(&mut self, session: &Session) -> Result<()> {
        let Keeping::File(file) = &mut self.kept_in else { return Ok(()) };
        let inside = session.read_file(&format!("/{}", file.in_sandbox), MAX_FILE_BYTES)?;
        // A file that does not parse is most likely being written.
        let inside = inside.and_then(|bytes| parse_json(&bytes).ok());
        let mut merged = self.agreed.clone();
        let is_same_account =
            inside.is_some_and(|it| take_refresh(&mut merged, &it, &file.refreshed));
        add_private(&merged, &mut self.private);

        let _lock = file.lock()?;
        let on_host = file.read()?;
        if on_host != self.agreed {
            add_private(&on_host, &mut self.private);
            self.agreed = on_host;
            session.copy_in("/", &self.kept_in.give(&self.agreed)?.files)?;
        } else if is_same_account && merged != self.agreed {
            file.write_refresh(&merged)?;
            self.agreed = merged;
        }
        Ok(())
    }
}
