use std::path::{Path, PathBuf};

use benchproof_signer::Trust;

use crate::replay::Replay;
use crate::{ReplayJob, Replayed, Report, Result, local};

/// An audit's settings. See the [crate's example](crate).
#[must_use = "an audit does nothing until it is run"]
pub struct Audit<'a> {
    pub(crate) trust: &'a Trust,
    pub(crate) memory: Option<PathBuf>,
    pub(crate) incremental: bool,
    pub(crate) rescore: bool,
    pub(crate) replay: Option<Replay<'a>>,
}

impl<'a> Audit<'a> {
    /// `trust` must come from somewhere other than what is audited.
    pub fn new(trust: &'a Trust) -> Self {
        Self { trust, memory: None, incremental: false, rescore: false, replay: None }
    }

    /// Remembers each log in `folder`, so that a later audit notices if it was rewritten.
    pub fn remember_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { memory: Some(folder.into()), ..self }
    }

    /// Checks only the entries and packs that are new since the last remembered audit.
    pub fn incremental(self, incremental: bool) -> Self {
        Self { incremental, ..self }
    }

    /// Scores every grade's reports again.
    pub fn rescore(self, rescore: bool) -> Self {
        Self { rescore, ..self }
    }

    /// Has `run` grade `count` of the board's grades again. `seed` decides which, so the log's
    /// operator must not be able to guess it.
    #[doc(hidden)]
    pub fn replay(
        self,
        count: usize,
        seed: &[u8],
        run: &'a mut dyn FnMut(&ReplayJob<'_>) -> Replayed,
    ) -> Self {
        Self { replay: Some(Replay { count, seed: seed.to_vec(), run }), ..self }
    }

    /// Audits a store, a public copy, a bundle, a receipt, a checkpoint or a proof of conflict.
    ///
    /// A check that fails is in the report. An error means that no audit could be made.
    pub fn run(mut self, target: impl AsRef<Path>) -> Result<Report> {
        let mut report = Report::default();
        let audited = local::audit(&mut self, target.as_ref(), &mut report);
        report.note(audited)?;
        Ok(report)
    }
}
