//! Doubts about a submission, for a person to review. They never change a reward.

mod claim;
mod copies;
mod edits;
mod patch;
mod run;

use std::collections::BTreeMap;

use benchproof_archive::{Archive, ArchiveError, Draft};
use benchproof_objects::{Files, Result};
use benchproof_rules::records::{Flag, FlagCode, Submission, Versioned};
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_rules::{Ledger, LoggedSubmission, SubmittedRun};

use self::copies::Originals;
use self::patch::Patch;

/// What was seen, for each flag that it raises.
pub type Doubts = BTreeMap<FlagCode, String>;

#[derive(Default)]
pub struct Examination {
    pub doubts: Doubts,
    /// The artifacts have been removed or lost, so the patch was not seen.
    pub lacks_artifacts: bool,
    /// Likewise the task's solution, so the patch was not compared with it.
    pub lacks_solution: bool,
}

/// Examines submissions, and keeps the patches that it compares them with.
#[derive(Default)]
pub struct Inspector {
    originals: Originals,
}

impl Inspector {
    /// It fails if something cannot be read just now, since a copy could then pass for clean.
    /// Evidence that has been removed or lost counts as absent.
    pub fn examine(
        &mut self,
        archive: &Archive,
        run: &SubmittedRun<'_>,
        submission: &Submission,
    ) -> std::result::Result<Examination, ArchiveError> {
        let evidence = archive.files_unless_lost(submission.evidence)?.unwrap_or_default();
        let mut doubts = run::doubts(submission, &evidence);
        // A log under the first rules has no such code.
        doubts.retain(|code, _| {
            !code.needs_version_2() || archive.ledger().rules().node_version() > 1
        });
        doubts.extend(found_in_grading(archive.ledger(), run.submission));
        doubts.extend(claim::doubts(archive.ledger(), run.submission));
        let mut found = Examination { doubts, ..Examination::default() };
        // Where the answer is data, every right answer looks like every other.
        if !run.task.scorer.runs_tests() {
            return Ok(found);
        }
        let Some(artifacts) = archive.files_unless_lost(submission.artifacts)? else {
            found.doubts.extend(inherited_doubts(archive.ledger(), run.submission));
            return Ok(Examination { lacks_artifacts: true, ..found });
        };
        if let Some(patch) = artifacts.file(PATCH_ARTIFACT).map(|bytes| Patch::read(bytes)) {
            let compared = self.originals.compare(archive, run, &patch)?;
            found.doubts.extend(edits::doubts(&patch, compared.reference.as_deref()));
            found.doubts.extend(compared.doubts);
            found.lacks_solution = compared.lacks_solution;
        }
        Ok(found)
    }
}

/// A run that repeats a layer shares its grade, so it gets what that grading raised.
fn found_in_grading(ledger: &Ledger, submission: &LoggedSubmission) -> Doubts {
    let all = ledger.submissions().iter();
    let earlier = all.take_while(|it| submission.repeats && it.index < submission.index);
    let same = earlier.filter(|it| it.artifacts == submission.artifacts);
    let raised = same.flat_map(|same| ledger.flags(same).map(move |(_, code)| (code, same.id)));
    let of_layer =
        raised.filter(|(code, _)| matches!(code, FlagCode::ShadowsTools | FlagCode::TouchesTests));
    of_layer.map(|(code, id)| (code, format!("its layer is that of submission {id}"))).collect()
}

/// A patch that is gone may still share a grade, so it gets the doubts of the runs that it repeats.
fn inherited_doubts(ledger: &Ledger, submission: &LoggedSubmission) -> Doubts {
    use FlagCode::*;
    let earlier = ledger.submissions().iter().take_while(|it| it.index < submission.index);
    let mut doubts = Doubts::new();
    for same in earlier.filter(|it| it.artifacts == submission.artifacts) {
        let of_patch = ledger.flags(same).map(|(_, code)| code).filter(|code| {
            matches!(
                code,
                DependencyManifest
                    | VendoredCode
                    | TestHooks
                    | MatchesReference
                    | MatchesOtherVolunteer
            )
        });
        let is_anothers = same.volunteer != submission.volunteer && ledger.is_vouched(same);
        for code in of_patch.chain(is_anothers.then_some(MatchesOtherVolunteer)) {
            let seen = || format!("the patch is gone, and was that of submission {}", same.id);
            doubts.entry(code).or_insert_with(seen);
        }
    }
    doubts
}

/// The flag to sign, with the objects that it links.
pub fn flag(
    ledger: &Ledger,
    submission: &LoggedSubmission,
    doubts: &Doubts,
) -> Result<(Flag, Draft)> {
    let mut details = Files::new();
    for (code, seen) in doubts {
        details.add_file(&format!("{code}.txt"), format!("{seen}\n"))?;
    }
    let mut draft = Draft::default();
    let details = draft.hold(&details, ledger.hides_details(submission))?;
    Ok((
        Flag { submission: submission.id, codes: doubts.keys().copied().collect(), details },
        draft,
    ))
}
