//! Which cell comes next, and holding no more than will be run.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use benchproof_archive::hub::wire::{Cell, CellName, Code, HeldClaim, State};
use benchproof_archive::hub::{Client, HubError};
use benchproof_objects::Id;
use benchproof_rules::records::{Claim, ClaimId, Release};
use serde_json::Value;

use super::work::Workshop;
use crate::context::now;
use crate::failure::{About, Failure, Result};

/// A waiting claim is given back when this part of its time is left, so it never counts as
/// abandoned. It is made again when its turn comes.
const LAST_PART: u64 = 10;

pub(super) struct Turn {
    pub(super) lease: HeldClaim,
    /// The run on this machine to resume.
    pub(super) run: Option<String>,
    /// False once it has been given back.
    is_held: bool,
}

pub(super) struct Agenda<'a> {
    workshop: &'a Workshop<'a>,
    hub: &'a Client,
    waiting: VecDeque<Turn>,
    running: usize,
    /// All that has been put on the agenda.
    planned: usize,
    /// So that one `go` never runs a cell twice.
    tried: BTreeSet<CellName>,
    runs_at_once: usize,
    /// The hub's clock, less ours.
    skew: i64,
    is_stopping: bool,
    pub(super) failures: Vec<Failure>,
}

impl<'a> Agenda<'a> {
    /// Starts with the cells that are held already, those with a checkpoint first.
    pub(super) fn new(workshop: &'a Workshop<'a>) -> Result<Self> {
        let hub = &workshop.session.hub;
        let volunteer = hub.volunteer(workshop.key.public())?;
        let (mut waiting, mut tried) = (VecDeque::new(), BTreeSet::new());
        for lease in volunteer.leases.into_iter().filter(|it| workshop.args.filter.admits(&it.cell))
        {
            tried.insert(lease.cell.clone());
            match (workshop.resumable(lease.claim)?, lease.starts) {
                (None, 1..) => workshop.context.ui.note(format!(
                    "{} has started elsewhere, or left no checkpoint; \
                     `benchproof release {} --force` gives it back",
                    lease.cell,
                    lease.claim.short()
                )),
                (None, 0) => waiting.push_back(Turn { lease, run: None, is_held: true }),
                (run, _) => waiting.push_front(Turn { lease, run, is_held: true }),
            }
        }
        Ok(Self {
            workshop,
            hub,
            planned: waiting.len(),
            waiting,
            running: 0,
            tried,
            runs_at_once: volunteer.runs_at_once as usize,
            skew: volunteer.time.cast_signed() - now().cast_signed(),
            is_stopping: false,
            failures: Vec::new(),
        })
    }

    pub(super) fn begin(&mut self) -> Result {
        let args = self.workshop.args;
        if !args.picks.is_empty() {
            let cells = self.cells()?;
            let picked = args.picks.iter().map(|pick| picked(&cells, pick));
            for cell in picked.collect::<Result<Vec<_>>>()? {
                self.workshop.check_can_run(&cell)?;
                if self.tried.insert(cell.clone()) {
                    match self.claim(&cell) {
                        Ok(turn) => self.plan(turn),
                        Err(error) => self.failures.push(Failure::from(error).about(&cell)),
                    }
                }
            }
        }
        self.top_up()
    }

    pub(super) fn workers(&self) -> Result<usize> {
        let fitting = self.workshop.workers(self.waiting.iter().map(|turn| &turn.lease))?;
        Ok(fitting.min(self.runs_at_once).min(self.waiting.len()))
    }

    pub(super) fn next(&mut self) -> Option<Turn> {
        while !self.is_stopping && !self.workshop.runner.is_cancelled() {
            let turn = self.waiting.pop_front()?;
            let cell = turn.lease.cell.clone();
            match if turn.is_held { Ok(turn) } else { self.claim(&cell) } {
                Ok(turn) => {
                    self.running += 1;
                    return Some(turn);
                }
                Err(error) if error.code() == Some(Code::CellUnavailable) => {
                    self.workshop.context.ui.note(format!("{cell} has been taken meanwhile"));
                }
                Err(error) => self.fail(Failure::from(error).about(&cell)),
            }
        }
        None
    }

    pub(super) fn finish(&mut self, turn: Turn, outcome: Result<Option<Value>>) -> Option<Value> {
        self.running -= 1;
        let done = outcome.about(&turn.lease.cell).map_err(|failure| self.fail(failure));
        if done.is_err() {
            // Whether it had started is the hub's to say.
            self.waiting.push_back(turn);
        } else if self.workshop.args.refill.is_some()
            && let Err(failure) = self.top_up()
        {
            self.fail(failure);
        }
        done.ok().flatten()
    }

    pub(super) fn give_back_before_lapse(&mut self) {
        let now = now().saturating_add_signed(self.skew);
        let is_due = |HeldClaim { claimed, expires, starts, .. }: &HeldClaim| {
            *starts == 0 && now + expires.saturating_sub(*claimed).div_ceil(LAST_PART) >= *expires
        };
        for turn in self.waiting.iter_mut().filter(|turn| turn.is_held && is_due(&turn.lease)) {
            release(self.workshop, turn.lease.claim);
            turn.is_held = false;
        }
    }

    /// All that is on the agenda and has not started.
    pub(super) fn give_back(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let held = self.hub.volunteer(self.workshop.key.public()).map(|it| it.leases);
        for lease in held.iter().flatten().filter(|lease| lease.starts == 0) {
            if self.waiting.iter().any(|turn| turn.lease.claim == lease.claim) {
                release(self.workshop, lease.claim);
            }
        }
    }

    fn fail(&mut self, failure: Failure) {
        self.is_stopping = true;
        self.failures.push(failure);
    }

    fn plan(&mut self, turn: Turn) {
        self.workshop.context.ui.say(format!("Claimed {}", turn.lease.cell));
        self.planned += 1;
        self.waiting.push_back(turn);
    }

    fn room(&self) -> bool {
        let args = self.workshop.args;
        args.auto.is_some_and(|target| self.waiting.len() + self.running < target.get())
            && args.refill.is_none_or(|cap| self.planned < cap.get())
            && !self.is_stopping
            && !self.workshop.runner.is_cancelled()
    }

    fn top_up(&mut self) -> Result {
        if !self.room() {
            return Ok(());
        }
        let mut open = self.cells()?;
        if open.is_empty() {
            return Err(Failure::input("the hub has no such cell, open or not")
                .hint("`benchproof cells` lists its agents, models and efforts"));
        }
        open.retain(|cell| cell.state == State::Open && !self.tried.contains(&cell.name()));
        // Volunteers go through equal cells in different orders, and so seldom collide.
        let own = |cell: &Cell| {
            Id::of(format!("{}{}", self.workshop.key.public(), cell.name()).as_bytes())
        };
        open.sort_by_cached_key(|cell| (Reverse(cell.priority), own(cell)));
        for cell in open.iter().map(Cell::name) {
            if !self.room() {
                break;
            }
            self.workshop.check_can_run(&cell)?;
            match self.claim(&cell) {
                Ok(turn) => self.plan(turn),
                Err(error) => match error.code() {
                    Some(Code::CellUnavailable | Code::InvalidCell) => continue,
                    Some(Code::ClaimLimitReached) if self.planned > 0 => break,
                    _ => return Err(Failure::from(error).about(&cell)),
                },
            }
            self.tried.insert(cell);
        }
        Ok(())
    }

    fn cells(&self) -> Result<Vec<Cell>> {
        let filter = &self.workshop.args.filter;
        let mut cells = self.hub.cells(filter.benchmark.as_ref())?.cells;
        cells.retain(|cell| filter.admits(&cell.name()));
        Ok(cells)
    }

    fn claim(&self, cell: &CellName) -> std::result::Result<Turn, HubError> {
        let (key, CellName { benchmark, task, .. }) = (&self.workshop.key, cell.clone());
        let claim = Claim { benchmark, task, contestant: cell.contestant(), relayed_for: None };
        let id = ClaimId::new(self.hub.say(key, claim)?.id);
        let lease = self.hub.volunteer(key.public())?.leases.into_iter().find(|it| it.claim == id);
        let lease = lease.filter(|lease| lease.cell == *cell);
        let lease =
            lease.ok_or(HubError::WrongAnswer("it does not list the claim that it took"))?;
        Ok(Turn { lease, run: None, is_held: true })
    }
}

/// If this fails, the claim lapses by itself.
fn release(workshop: &Workshop<'_>, claim: ClaimId) {
    drop(workshop.session.hub.say(&workshop.key, Release { claim }));
}

fn picked(cells: &[Cell], pick: &str) -> Result<CellName> {
    let named: Vec<_> = cells.iter().map(Cell::name).filter(|it| it.to_string() == pick).collect();
    match <[CellName; 1]>::try_from(named) {
        Ok([cell]) => Ok(cell),
        Err(named) if named.is_empty() => Err(Failure::input(format!("there is no cell {pick}"))
            .hint("`benchproof cells` lists them")),
        Err(_) => Err(Failure::input(format!("several benchmarks have the cell {pick}"))
            .hint("pass --benchmark")),
    }
}
