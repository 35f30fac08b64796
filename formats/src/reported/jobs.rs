//! Harbor's and Pier's job folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::ReportedTrial;
use rayon::prelude::*;

use super::collection::{Collection, Offer};
use super::error::{CollectError, Skipped};
use super::folder::{Gathered, gather, stated};
use crate::trial::Trial;

/// So many trials are in memory at once.
const AT_ONCE: usize = 16;

/// A job's folder, and the settings of one of its agents.
type Setup = (Option<PathBuf>, Id);

impl Collection<'_> {
    /// Reads these trials' folders, which lie under `path`.
    pub fn read_jobs(&mut self, path: &Path, folders: &[PathBuf]) -> Result<(), CollectError> {
        let (mut trials, mut models) = (Vec::new(), BTreeMap::<Setup, BTreeSet<Label>>::new());
        let total = folders.len() as u64;
        for folders in folders.chunks(AT_ONCE) {
            let read = |folder: &PathBuf| {
                let read = self.read_trial(folder);
                (self.one_done)(total);
                read
            };
            let all: Vec<_> = folders.par_iter().map(read).collect();
            for (folder, read) in folders.iter().zip(all) {
                match read {
                    Err(skipped) => self.collected.skipped.push(*skipped),
                    Ok((setup, Read::Known(model))) => {
                        models.entry(setup).or_default().extend(model);
                        self.count_known(1);
                    }
                    Ok((setup, Read::New(gathered))) => {
                        let Gathered { mut trial, objects, warnings } = *gathered;
                        let model = trial.contestant.model.clone();
                        models.entry(setup.clone()).or_default().extend(model);
                        if self.admit(folder, &mut trial) {
                            warnings.into_iter().for_each(|warning| self.warn(folder, warning));
                            self.evidence.add(objects)?;
                            trials.push((folder, setup, trial));
                        }
                    }
                }
            }
        }
        let with_model = |(folder, setup, mut trial): (&PathBuf, Setup, ReportedTrial)| {
            if trial.contestant.model.is_none() {
                trial.contestant.model = self.missing_model(folder, models.get(&setup));
            }
            trial
        };
        let trials = trials.into_iter().map(with_model).collect();
        self.offer(path, Offer { trials, ..Offer::default() });
        Ok(())
    }

    fn read_trial(&self, folder: &Path) -> Result<(Setup, Read), Box<Skipped>> {
        let trial = Trial::read(folder).map_err(Skipped::Result)?;
        let setup = (folder.parent().map(Path::to_owned), trial.agent_settings);
        let unreadable = |source| Skipped::Evidence { folder: self.shown(folder), source };
        let (stated, warnings) = stated(&trial).map_err(unreadable)?;
        let model = stated.contestant.model.clone();
        let result = (stated.task.clone(), model.clone(), stated.reward.clone());
        // Without a model, only its files can tell whether it is the trial that has its id.
        if model.is_some() && stated.id.as_ref().is_some_and(|id| self.has(id, &result)) {
            return Ok((setup, Read::Known(model)));
        }
        let gathered = gather(&trial, stated, warnings, self).map_err(unreadable)?;
        Ok((setup, Read::New(Box::new(gathered))))
    }

    /// A trial that was cut short often leaves no trajectory, though its job ran one model.
    fn missing_model(&mut self, folder: &Path, others: Option<&BTreeSet<Label>>) -> Option<Label> {
        if let Some(only) = others.filter(|models| models.len() == 1) {
            self.warn(
                folder,
                "it names no model, so it takes the one that the rest of its job ran",
            );
            return only.first().cloned();
        }
        if self.options.model.is_none() {
            self.warn(folder, "it names no model; if it used one, import its job with --model");
        }
        self.options.model.clone()
    }
}

enum Read {
    /// With its model.
    Known(Option<Label>),
    New(Box<Gathered>),
}
