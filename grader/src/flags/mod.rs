//! Doubts about a submission, for a person to review. They never change a reward.

mod claim;
mod edits;
mod patch;
mod run;

use std::collections::{BTreeMap, HashMap};

use benchproof_archive::{Archive, ArchiveError, Draft};
use benchproof_objects::{Files, Held, Result, Source};
use benchproof_rules::records::{Flag, FlagCode, Submission, SubmissionId, TRAJECTORY_FILE};
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_rules::{Ledger, Slot, SubmittedRun};

use self::patch::Patch;

const REFERENCE_PATCH: &str = "solution.patch";
/// How many of a task's earlier submissions by other volunteers a patch is compared with.
const COMPARED: usize = 500;

/// What was seen, for each flag that it raises.
pub type Doubts = BTreeMap<FlagCode, String>;

/// Examines submissions, reading each patch once.
pub struct Inspector<'a> {
    archive: &'a Archive,
    by_task: HashMap<Slot, Vec<SubmittedRun<'a>>>,
    patches: HashMap<Held, Option<Patch>>,
}

impl<'a> Inspector<'a> {
    pub fn new(archive: &'a Archive) -> Self {
        let mut by_task: HashMap<Slot, Vec<SubmittedRun<'a>>> = HashMap::new();
        for run in archive.ledger().submitted_runs() {
            by_task.entry(run.task.slot).or_default().push(run);
        }
        Self { archive, by_task, patches: HashMap::new() }
    }

    /// It fails only if a hub does. Evidence that has been removed counts as absent.
    pub fn examine(
        &mut self,
        run: &SubmittedRun<'_>,
        submission: &Submission,
    ) -> std::result::Result<Doubts, ArchiveError> {
        self.archive.fetch(&[submission.evidence, submission.artifacts])?;
        let evidence = self.archive.files(submission.evidence).unwrap_or_default();
        let mut doubts =
            run::doubts(submission, evidence.file(TRAJECTORY_FILE).map(|file| &file[..]));
        doubts.extend(claim::doubts(self.archive.ledger(), run.submission));
        // Where the answer is data, every right answer looks like every other.
        if self.archive.store().node(run.task.task.tests)?.scorer.runs_tests() {
            doubts.extend(self.patch_doubts(run));
        }
        Ok(doubts)
    }

    fn patch_doubts(&mut self, run: &SubmittedRun<'_>) -> Doubts {
        let submission = run.submission;
        let earlier = self.by_task.get(&run.task.slot).into_iter().flatten().rev();
        let others: Vec<(SubmissionId, Held)> = (earlier.map(|other| other.submission))
            .filter(|other| {
                other.index < submission.index && other.volunteer != submission.volunteer
            })
            .take(COMPARED)
            .map(|other| (other.id, other.artifacts))
            .collect();
        let solution = run.task.task.solution;
        solution.into_iter().for_each(|solution| self.load(solution, REFERENCE_PATCH));
        others.iter().for_each(|(_, artifacts)| self.load(*artifacts, PATCH_ARTIFACT));
        self.load(submission.artifacts, PATCH_ARTIFACT);

        let loaded = |tree: Held| self.patches.get(&tree)?.as_ref();
        let Some(patch) = loaded(submission.artifacts) else { return Doubts::new() };
        let reference = solution.and_then(loaded);
        let mut doubts = edits::doubts(patch, reference);
        if let Some(how) = reference.and_then(|reference| patch.likeness(reference)) {
            doubts.insert(
                FlagCode::MatchesReference,
                format!("the patch {how} the reference solution"),
            );
        }
        let mut copies =
            others.iter().filter_map(|(id, tree)| Some((id, patch.likeness(loaded(*tree)?)?)));
        if let Some((id, how)) = copies.next_back() {
            doubts.insert(
                FlagCode::MatchesOtherVolunteer,
                format!("the patch {how} that of submission {id}"),
            );
        }
        doubts
    }

    /// A patch that has been removed, or a solution that this store lacks, matches nothing.
    fn load(&mut self, tree: Held, path: &str) {
        self.patches.entry(tree).or_insert_with(|| {
            self.archive.fetch(&[tree]).ok()?;
            let files = self.archive.files(tree).ok()?;
            files.file(path).map(|bytes| Patch::read(bytes))
        });
    }
}

/// The flag to sign, with the objects that it links.
pub fn flag(ledger: &Ledger, run: &SubmittedRun<'_>, doubts: &Doubts) -> Result<(Flag, Draft)> {
    let mut details = Files::new();
    for (code, seen) in doubts {
        details.add_file(&format!("{code}.txt"), format!("{seen}\n"))?;
    }
    let mut draft = Draft::default();
    let details = draft.hold(&details, ledger.is_hidden(run.submission.artifacts))?;
    Ok((
        Flag { submission: run.submission.id, codes: doubts.keys().copied().collect(), details },
        draft,
    ))
}
