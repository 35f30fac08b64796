//! Signs what a benchmark's file says, where the log says otherwise.

use std::path::{Path, PathBuf};

use benchproof_archive::{Archive, Draft};
use benchproof_formats::settings::{self, BenchmarkFile};
use benchproof_rules::Label;
use benchproof_rules::records::{Kind, RecordBody};
use benchproof_signer::SecretKey;
use serde::Serialize;

use super::add::Intake;
use super::error::{IntakeError, Result};
use super::event::{Added, Event, Signed, Tell};
use crate::Sandboxes;
use crate::signing::sign;

/// A benchmark's file, read and found sound.
pub struct BenchmarkPlan {
    path: PathBuf,
    file: BenchmarkFile,
}

#[derive(Serialize)]
pub struct Applied {
    pub benchmark: Label,
    pub cells: usize,
    pub tasks: Vec<Added>,
    /// The records besides the tasks.
    pub signed: Vec<Signed>,
}

impl BenchmarkPlan {
    pub fn read(path: &Path) -> Result<Self> {
        let file: BenchmarkFile = settings::read(path)?;
        let planned = file.benchmark(None);
        if planned.claims_required && planned.lineup.is_empty() {
            return Err(IntakeError::NoLineup.at(path));
        }
        Ok(Self { path: path.to_owned(), file })
    }

    /// Tasks that the file no longer lists are left as they are.
    pub fn apply(
        &self,
        archive: &mut Archive,
        key: &SecretKey,
        sandboxes: &dyn Sandboxes,
        skip_self_check: bool,
        tell: Tell<'_>,
    ) -> Result<Applied> {
        let Self { path, file } = self;
        archive.ledger().check_signer(Kind::Benchmark, key.public())?;
        let mut applying = Applying { archive, key, file, tell, signed: Vec::new() };

        // If the file leaves both of these open, the first task decides them.
        if file.allow_host_image.is_some() || file.measure.is_some() {
            applying.settings().map_err(|error| error.at(path))?;
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let paths: Vec<_> = file.tasks.iter().map(|task| folder.join(task)).collect();
        let intake = Intake {
            key,
            sandboxes,
            benchmark: file.name.clone(),
            withhold: file.withhold,
            skip_self_check,
            repeat: None,
            allow_host_image: false,
            claims_required: file.benchmark(None).claims_required,
        };
        let tasks = intake.add_all(applying.archive, &paths, applying.tell)?;
        if applying.archive.ledger().benchmark(&file.name).is_some() || tasks.failed == 0 {
            let signed = applying.settings().and_then(|()| applying.log_wide_settings());
            signed.map_err(|error| error.at(path))?;
        }

        let ledger = applying.archive.ledger();
        Ok(Applied {
            benchmark: file.name.clone(),
            cells: ledger.benchmark(&file.name).map_or(0, |found| ledger.cells(found).count()),
            tasks: tasks.done,
            signed: applying.signed,
        })
    }
}

struct Applying<'a> {
    archive: &'a mut Archive,
    key: &'a SecretKey,
    file: &'a BenchmarkFile,
    tell: Tell<'a>,
    signed: Vec<Signed>,
}

impl Applying<'_> {
    fn settings(&mut self) -> Result<()> {
        let known = self.archive.ledger().benchmark(&self.file.name);
        let mut wanted = self.file.benchmark(known);
        // Under the first rules, an empty `freeze_on` says so by itself.
        wanted.never_freeze &= self.archive.ledger().rules().freezes_by_default();
        if known == Some(&wanted) { Ok(()) } else { self.sign(wanted) }
    }

    fn log_wide_settings(&mut self) -> Result<()> {
        let (file, ledger) = (self.file, self.archive.ledger());
        let policy = file.policy.as_ref().map(|it| &it.0).filter(|it| **it != ledger.policy());
        let incentives = file.incentives.as_ref().map(|it| &it.0);
        let incentives = incentives.filter(|it| Some(*it) != ledger.incentives());
        let prices = file.prices.as_ref().map(|it| &it.0).filter(|prices| {
            !prices.models.iter().all(|price| ledger.prices().any(|(_, known)| known == price))
        });
        policy.map_or(Ok(()), |policy| self.sign(policy.clone()))?;
        prices.map_or(Ok(()), |prices| self.sign(prices.clone()))?;
        incentives.map_or(Ok(()), |incentives| self.sign(incentives.clone()))
    }

    fn sign<B: RecordBody>(&mut self, body: B) -> Result<()> {
        let logged = sign(self.archive, self.key, Draft::default(), body)?;
        let signed = Signed { kind: B::KIND, id: logged.id, index: logged.index };
        (self.tell)(Event::Signed(&signed));
        self.signed.push(signed);
        Ok(())
    }
}
