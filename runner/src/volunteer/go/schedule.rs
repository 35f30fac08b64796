//! Chooses the next cell, and holds no more claims than will be run.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::{Cell, CellName, Code, HeldClaim, State};
use benchproof_objects::Id;

use super::cell::{CellRunner, PlannedRun, SubmittedRun};
use crate::Workers;
use crate::machine::unix_now;
use crate::volunteer::error::{Error, Result};
use crate::volunteer::known_task::KnownTask;
use crate::volunteer::notice::Notice;
use crate::volunteer::probation::Probation;

/// A waiting claim is given back when this part of its time is left, so it never counts as
/// abandoned. It is made again when its turn comes.
const LAST_PART: u64 = 10;

pub(super) struct Schedule<'a> {
    cells: &'a CellRunner<'a>,
    waiting: VecDeque<PlannedRun>,
    /// Picked, and not yet claimed.
    picked: VecDeque<CellName>,
    running: usize,
    /// How many runs have been scheduled, finished ones included.
    planned: usize,
    /// So that one `go` never runs a cell twice.
    tried: BTreeSet<CellName>,
    runs_at_once: usize,
    /// The hub's clock, less ours.
    skew: i64,
    is_on_probation: bool,
    /// The bounds on probation refused the last claim, so it is tried again when a run ends.
    pub(super) is_hand_full: bool,
    has_failed: bool,
    pub(super) failures: Vec<Error>,
}

impl<'a> Schedule<'a> {
    /// Starts with the cells that are held already, those with a checkpoint first.
    pub(super) fn new(cells: &'a CellRunner<'a>) -> Result<Self> {
        let key = cells.runner.key.public();
        let volunteer = cells.session.hub.volunteer(key)?;
        let probation = Probation::on_hub(&volunteer, key);
        probation.into_iter().for_each(|it| cells.runner.host.notify(Notice::OnProbation(it)));
        let (mut waiting, mut tried) = (VecDeque::new(), BTreeSet::new());
        for held in volunteer.leases.into_iter().filter(|it| cells.request.filter.admits(&it.cell))
        {
            tried.insert(held.cell.clone());
            let run =
                PlannedRun { resumes: cells.resumable(held.claim)?, held, is_released: false };
            match (&run.resumes, run.held.starts) {
                (None, 1..) => cells.runner.host.notify(Notice::NotResumable(&run.held)),
                (None, 0) => waiting.push_back(run),
                (Some(_), _) => waiting.push_front(run),
            }
        }
        Ok(Self {
            cells,
            planned: waiting.len(),
            waiting,
            picked: VecDeque::new(),
            running: 0,
            tried,
            runs_at_once: volunteer.runs_at_once as usize,
            skew: volunteer.time.cast_signed() - unix_now().cast_signed(),
            is_on_probation: probation.is_some(),
            is_hand_full: false,
            has_failed: false,
            failures: Vec::new(),
        })
    }

    /// Claims the cells that were picked, then tops up.
    pub(super) fn claim_first(&mut self) -> Result<()> {
        let CellRunner { session, request, .. } = self.cells;
        if !request.picks.is_empty() {
            let all = session.cells(&request.filter)?;
            let picked = request.picks.iter().map(|name| named(&all, name));
            for cell in picked.collect::<Result<Vec<_>>>()? {
                self.cells.check_can_run(&cell)?;
                if self.tried.insert(cell.clone()) {
                    self.picked.push_back(cell);
                }
            }
        }
        self.claim_more()
    }

    pub(super) fn workers(&self) -> Result<usize> {
        let CellRunner { runner, session, request, .. } = self.cells;
        let wanted = match request.workers {
            Workers::Exactly(count) => count.get(),
            auto => {
                let tasks =
                    self.waiting.iter().map(|it| KnownTask::of_claim(&session.hub, &it.held));
                let tasks = tasks.collect::<Result<Vec<_>>>()?;
                let Some(first) = tasks.first() else { return Ok(0) };
                let limits = tasks.iter().map(|known| known.task.agent().limits);
                auto.count(runner.host.sandbox(first.usual_sandbox())?, limits)?
            }
        };
        Ok(wanted.min(self.runs_at_once).min(self.waiting.len()))
    }

    pub(super) fn next(&mut self) -> Option<PlannedRun> {
        while !self.is_stopping() {
            let run = self.waiting.pop_front()?;
            let cell = run.held.cell.clone();
            match if run.is_released { self.claim(&cell) } else { Ok(run) } {
                Ok(run) => {
                    self.running += 1;
                    return Some(run);
                }
                Err(error) if error.code() == Some(Code::CellUnavailable) => {
                    self.cells.runner.host.notify(Notice::Taken(&cell));
                }
                Err(error) if self.meets_probation(&error) => {
                    self.picked.push_back(cell);
                    self.planned -= 1;
                    self.note_full_hand(&error);
                }
                Err(error) => self.fail(Error::in_cell(&cell)(error)),
            }
        }
        None
    }

    pub(super) fn finish(
        &mut self,
        run: PlannedRun,
        outcome: Result<Option<SubmittedRun>>,
    ) -> Option<SubmittedRun> {
        self.running -= 1;
        match outcome {
            Ok(submitted) => {
                if self.cells.request.refill.is_some() || self.is_hand_full {
                    self.claim_more().unwrap_or_else(|error| self.fail(error));
                }
                submitted
            }
            Err(error) => {
                self.fail(Error::in_cell(&run.held.cell)(error));
                // So that `give_back` releases it, if the hub says that it never started.
                self.waiting.push_back(run);
                None
            }
        }
    }

    pub(super) fn give_back_before_lapse(&mut self) {
        let now = unix_now().saturating_add_signed(self.skew);
        let is_due = |HeldClaim { claimed, expires, starts, .. }: &HeldClaim| {
            *starts == 0 && now + expires.saturating_sub(*claimed).div_ceil(LAST_PART) >= *expires
        };
        for run in self.waiting.iter_mut().filter(|run| !run.is_released && is_due(&run.held)) {
            self.cells.release(run.held.claim);
            run.is_released = true;
        }
    }

    /// Releases every waiting claim that has not started.
    pub(super) fn give_back(&self) {
        if self.waiting.is_empty() {
            return;
        }
        let claims = self.cells.session.held_claims(&self.cells.runner.key);
        for held in claims.iter().flatten().filter(|held| held.starts == 0) {
            if self.waiting.iter().any(|run| run.held.claim == held.claim) {
                self.cells.release(held.claim);
            }
        }
    }

    fn is_stopping(&self) -> bool {
        self.has_failed || self.cells.runner.is_cancelled()
    }

    fn fail(&mut self, error: Error) {
        self.has_failed = true;
        self.failures.push(error);
    }

    fn plan(&mut self, run: PlannedRun) {
        self.cells.runner.host.notify(Notice::Claimed(&run.held.cell));
        self.planned += 1;
        self.waiting.push_back(run);
    }

    fn has_room(&self) -> bool {
        let request = self.cells.request;
        request.auto.is_some_and(|target| self.waiting.len() + self.running < target.get())
            && request.refill.or(request.auto).is_none_or(|cap| self.planned < cap.get())
            && !self.is_stopping()
    }

    fn meets_probation(&self, error: &HubError) -> bool {
        self.is_on_probation && error.code() == Some(Code::ClaimLimitReached)
    }

    fn note_full_hand(&mut self, error: &HubError) {
        self.is_hand_full = true;
        // Otherwise a run will end, and make room.
        if self.waiting.is_empty() && self.running == 0 {
            self.cells.runner.host.notify(Notice::HandFull(error));
        }
    }

    fn claim_more(&mut self) -> Result<()> {
        self.is_hand_full = false;
        while !self.is_stopping()
            && let Some(cell) = self.picked.pop_front()
        {
            match self.claim(&cell) {
                Ok(run) => self.plan(run),
                Err(error) if self.meets_probation(&error) => {
                    self.picked.push_front(cell);
                    self.note_full_hand(&error);
                    return Ok(());
                }
                Err(error) => self.failures.push(Error::in_cell(&cell)(error)),
            }
        }
        self.top_up()
    }

    fn top_up(&mut self) -> Result<()> {
        if !self.has_room() {
            return Ok(());
        }
        let CellRunner { runner, session, request, .. } = self.cells;
        let mut open = session.cells(&request.filter)?;
        if open.is_empty() {
            return Err(Error::NoCellMatches);
        }
        open.retain(|cell| cell.state == State::Open && !self.tried.contains(&cell.name()));
        // Volunteers go through equal cells in different orders, and so seldom collide.
        let own =
            |cell: &Cell| Id::of(format!("{}{}", runner.key.public(), cell.name()).as_bytes());
        open.sort_by_cached_key(|cell| (Reverse(cell.priority), own(cell)));
        for cell in open.iter().map(Cell::name) {
            if !self.has_room() {
                break;
            }
            self.cells.check_can_run(&cell)?;
            match self.claim(&cell) {
                Ok(run) => self.plan(run),
                Err(error) if self.meets_probation(&error) => {
                    self.note_full_hand(&error);
                    break;
                }
                Err(error) => match error.code() {
                    Some(Code::CellUnavailable | Code::InvalidCell) => continue,
                    Some(Code::ClaimLimitReached) if self.planned > 0 => break,
                    _ => return Err(Error::in_cell(&cell)(error)),
                },
            }
            self.tried.insert(cell);
        }
        Ok(())
    }

    fn claim(&self, cell: &CellName) -> Result<PlannedRun, HubError> {
        let held = self.cells.session.claim(&self.cells.runner.key, cell)?;
        Ok(PlannedRun { held, resumes: None, is_released: false })
    }
}

fn named(cells: &[Cell], name: &str) -> Result<CellName> {
    let mut found = cells.iter().map(Cell::name).filter(|cell| cell.to_string() == name);
    match (found.next(), found.next()) {
        (Some(cell), None) => Ok(cell),
        (None, _) => Err(Error::NoSuchCell { name: name.to_owned() }),
        _ => Err(Error::AmbiguousCell { name: name.to_owned() }),
    }
}
