//! Finding a hub's cells, and claiming, starting and releasing them.

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::{Cell, CellName, HeldClaim};
use benchproof_rules::Label;
use benchproof_rules::records::{Claim, ClaimId, Release, Start};
use benchproof_signer::SecretKey;

use super::error::{Error, Result};
use super::session::Session;

/// The shortest start of a claim's id that names it.
const MIN_PREFIX: usize = 4;

/// A field that is `None` admits every cell.
#[derive(Clone, Debug, Default)]
pub struct CellFilter {
    pub benchmark: Option<Label>,
    /// A part of the task's name.
    pub task: Option<String>,
    pub agent: Option<Label>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
}

pub struct Released {
    pub released: Vec<HeldClaim>,
    /// Kept, because their runs have started.
    pub spared: Vec<HeldClaim>,
}

impl CellFilter {
    pub(super) fn admits(&self, cell: &CellName) -> bool {
        let is = |wanted: &Option<Label>, found: Option<&Label>| {
            wanted.as_ref().is_none_or(|wanted| Some(wanted) == found)
        };
        is(&self.benchmark, Some(&cell.benchmark))
            && self.task.as_ref().is_none_or(|text| cell.task.contains(text))
            && is(&self.agent, Some(&cell.agent))
            && is(&self.model, cell.model.as_ref())
            && is(&self.effort, cell.effort.as_ref())
    }
}

impl Session {
    /// In the states that this volunteer finds them in.
    pub fn cells(&self, filter: &CellFilter) -> Result<Vec<Cell>> {
        let volunteer = self.key.as_ref().map(SecretKey::public);
        let mut cells = self.hub.cells_for(filter.benchmark.as_ref(), volunteer)?.cells;
        cells.retain(|cell| filter.admits(&cell.name()));
        Ok(cells)
    }

    pub fn held_claims(&self, key: &SecretKey) -> Result<Vec<HeldClaim>, HubError> {
        Ok(self.hub.volunteer(key.public())?.leases)
    }

    /// Gives back the claims that `names` names, or all if it is empty. A name is the start of a
    /// claim's id, a task or a cell. A claim whose run has started goes only with `force`.
    pub fn release_named(
        &self,
        key: &SecretKey,
        names: &[String],
        force: bool,
    ) -> Result<Released> {
        let mut held = self.held_claims(key)?;
        if let Some(name) = names.iter().find(|name| !held.iter().any(|it| is_named(it, name))) {
            return Err(Error::NotHeld { name: name.clone() });
        }
        held.retain(|it| names.is_empty() || names.iter().any(|name| is_named(it, name)));
        let (released, spared): (Vec<_>, _) =
            held.into_iter().partition(|it| it.starts == 0 || force);
        released.iter().try_for_each(|it| self.release(key, it.claim))?;
        Ok(Released { released, spared })
    }

    pub(super) fn claim(&self, key: &SecretKey, cell: &CellName) -> Result<HeldClaim, HubError> {
        let CellName { benchmark, task, .. } = cell.clone();
        let claim = Claim { benchmark, task, contestant: cell.contestant(), relayed_for: None };
        let id = ClaimId::new(self.hub.say(key, claim)?.id);
        let held = self.held_claims(key)?.into_iter().find(|it| it.claim == id);
        held.filter(|held| held.cell == *cell)
            .ok_or(HubError::WrongAnswer("it does not list the claim that it took"))
    }

    pub(super) fn start_run(&self, key: &SecretKey, held: &HeldClaim) -> Result<(), HubError> {
        self.hub.say(key, Start { claim: held.claim, earlier_starts: held.starts }).map(drop)
    }

    pub(super) fn release(&self, key: &SecretKey, claim: ClaimId) -> Result<(), HubError> {
        self.hub.say(key, Release { claim }).map(drop)
    }
}

fn is_named(held: &HeldClaim, name: &str) -> bool {
    let is_prefix = name.len() >= MIN_PREFIX && held.claim.to_string().starts_with(name);
    is_prefix || *held.cell.task == *name || held.cell.to_string() == name
}
