//! Examines submissions and signs their flags: always before their grade, and else in spare time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use benchproof_archive::{Archive, Turn};
use benchproof_objects::Held;
use benchproof_rules::records::{Body, Derivation, FlagCode};
use benchproof_rules::{Label, Ledger, LoggedSubmission, SubmittedRun};
use benchproof_signer::{PublicKey, SecretKey};

use super::error::Result;
use super::observer::{Event, Observer};
use super::unexamined::Unexamined;
use crate::flags::{self, Inspector};
use crate::signing::sign;

/// How long examining may keep a grader from its workers and the queue.
const SLICE: Duration = Duration::from_millis(200);
/// How long a watching grader leaves alone a submission that it could not examine.
const REST: Duration = Duration::from_secs(10);

pub(super) struct Examiner<'a> {
    key: &'a SecretKey,
    is_watching: bool,
    inspector: Inspector,
    unexamined: Unexamined,
    /// Could not be examined in full. Each with the time when it is tried again, if ever.
    resting: HashMap<u64, Option<Instant>>,
    /// The tasks whose solution has been reported lost.
    lacking: HashSet<Label>,
    /// What gradings have shown of these artifacts.
    graded: HashMap<Held, flags::Doubts>,
    /// The positions of the submissions that it has examined.
    pub(super) examined: BTreeSet<u64>,
}

/// Whose earlier flag makes it needless to raise the same one.
#[derive(Clone, Copy)]
enum Relying {
    OnAnyone,
    /// A grade must not rest on another key's flag, which a revocation can annul.
    OnItself,
}

impl<'a> Examiner<'a> {
    pub(super) fn new(archive: &Archive, key: &'a SecretKey, is_watching: bool) -> Result<Self> {
        Ok(Self {
            key,
            is_watching,
            inspector: Inspector::default(),
            unexamined: Unexamined::load(archive.store(), archive.ledger(), key.public())?,
            resting: HashMap::new(),
            lacking: HashSet::new(),
            graded: HashMap::new(),
            examined: BTreeSet::new(),
        })
    }

    /// Has every submission of the derivation's artifacts examined again, with these doubts.
    pub(super) fn note_doubts(
        &mut self,
        ledger: &Ledger,
        derivation: &Derivation,
        doubts: &flags::Doubts,
    ) {
        if !doubts.is_empty() {
            self.unexamined.catch_up(ledger);
            let sharing =
                ledger.submissions().iter().filter(|it| it.artifacts == derivation.artifacts);
            self.unexamined.positions.extend(sharing.map(|it| it.index));
            self.graded.insert(derivation.artifacts, doubts.clone());
        }
    }

    /// Examines each submission that a grade of this derivation could make count, now or after a
    /// review. Only a stranger's repeat is left for later: the rules hold it back until then.
    pub(super) fn before_grading(
        &mut self,
        archive: &mut Archive,
        derivation: &Derivation,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let (ledger, own) = (archive.ledger(), self.key.public());
        self.unexamined.catch_up(ledger);
        let is_due = |run: &SubmittedRun<'_>| {
            let submission = run.submission;
            let is_borrowed = |code| !is_raised(ledger, submission, code, Some(own));
            // What was left to an earlier grader is examined now, by the one who signs.
            let is_new = self.unexamined.positions.contains(&submission.index)
                || !self.examined.contains(&submission.index) && !submission.ending.is_invalid();
            (is_new || ledger.open_flags(submission).any(is_borrowed))
                && (ledger.is_vouched(submission) || !ledger.awaits_examination(run))
        };
        let sharing = ledger.submissions().iter().filter(|it| it.artifacts == derivation.artifacts);
        let due = sharing.filter(|it| ledger.runs_of(it).any(|run| is_due(&run)));
        for index in Vec::from_iter(due.map(|submission| submission.index)) {
            self.examine(archive, index, Relying::OnItself, observer)?;
        }
        Ok(())
    }

    /// Examines others for a moment, in the queue's order. Returns whether any are left.
    pub(super) fn in_spare_time<O: Observer>(
        &mut self,
        archive: &mut Archive,
        observer: &mut O,
    ) -> bool {
        let (ledger, policy, now) = (archive.ledger(), archive.ledger().policy(), Instant::now());
        self.unexamined.catch_up(ledger);
        self.resting.retain(|_, until| until.is_none_or(|until| now < until));
        let due = self.unexamined.positions.iter().filter(|it| !self.resting.contains_key(it));
        let due = due.filter(|index| !ledger.is_void(**index)).filter_map(|index| {
            let runs = ledger.runs_of(ledger.submission_at(*index)?);
            let places = runs.map(|run| {
                let turn = Turn::of(ledger, &policy, &run);
                (turn, !ledger.awaits_examination(&run), *index, run.submission.id)
            });
            places.min()
        });
        let mut due = BTreeSet::from_iter(due);

        let began = Instant::now();
        while let Some((_, _, index, id)) = due.pop_first() {
            if let Err(error) = self.examine(archive, index, Relying::OnAnyone, observer) {
                self.resting.insert(index, self.is_watching.then(|| Instant::now() + REST));
                observer.observe(Event::NotExamined(id, error.into()));
            }
            if began.elapsed() > SLICE {
                break;
            }
        }
        // What cannot be saved is examined again.
        self.unexamined.save(archive.store()).ok();
        !due.is_empty()
    }

    fn examine(
        &mut self,
        archive: &mut Archive,
        index: u64,
        relying: Relying,
        observer: &mut impl Observer,
    ) -> Result<()> {
        let ledger = archive.ledger();
        let (Some(logged), Body::Submission(submission)) =
            (ledger.submission_at(index), archive.entry(index)?.record.body)
        else {
            return Ok(());
        };
        let (mut doubts, mut is_whole, mut awaits) = (flags::Doubts::new(), true, false);
        // Benchmarks that share a task may each have a solution of their own.
        for run in ledger.runs_of(logged) {
            let found = self.inspector.examine(archive, &run, &submission)?;
            if found.lacks_solution && self.lacking.insert(run.task.task.name.clone()) {
                observer.observe(Event::SolutionLost(&run.task.task.name));
            }
            doubts.extend(found.doubts);
            is_whole &= !found.lacks_artifacts;
            awaits |= ledger.awaits_examination(&run);
        }
        doubts.extend(self.graded.get(&logged.artifacts).cloned().unwrap_or_default());
        let by = matches!(relying, Relying::OnItself).then(|| self.key.public());
        doubts.retain(|code, _| !is_raised(ledger, logged, *code, by));

        if awaits || !doubts.is_empty() {
            let submission = logged.id;
            let (flag, draft) = flags::flag(ledger, logged, &doubts)?;
            sign(archive, self.key, draft, flag)?;
            for (&code, seen) in &doubts {
                observer.observe(Event::Flagged { submission, code, seen });
            }
            self.examined.insert(index);
        }
        if is_whole {
            self.unexamined.positions.remove(&index);
            self.examined.insert(index);
        } else {
            // If its artifacts are put back, it is examined before it is graded.
            self.resting.insert(index, None);
        }
        Ok(())
    }
}

/// Whether the submission has this flag, by that key if one is given, or has been reviewed for it.
fn is_raised(
    ledger: &Ledger,
    submission: &LoggedSubmission,
    code: FlagCode,
    by: Option<PublicKey>,
) -> bool {
    let reviewed = ledger.decision(submission.index).map(|(position, _)| position);
    ledger.flags(submission).filter(|(_, raised)| *raised == code).any(|(at, _)| {
        Some(at) < reviewed
            || by.is_none_or(|by| ledger.entry(at).is_some_and(|it| it.signer == by))
    })
}
