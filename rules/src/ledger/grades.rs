//! Grades, by derivation.

use benchproof_objects::{AnyPage, Held, Id, Lookup, Paged, Source};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::refusal::require;
use crate::records::{Derivation, Grade, GradeId, Outcome};
use crate::{Ledger, Refusal, ScorerVersion, TaskVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grades {
    /// In log order.
    all: Paged<(Graded, LoggedGrade)>,
    places: Lookup,
    /// The position and output of each grade that was withheld although its tests were public.
    withheld_in_public: Vec<(u64, Held)>,
}

/// A derivation, in half the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Graded {
    /// The position of the first task to have its tests and image.
    task: u64,
    artifacts: Held,
    scorer_version: u32,
}

impl Graded {
    fn of(&Derivation { artifacts, scorer_version, .. }: &Derivation, first: &TaskVersion) -> Self {
        Self { task: first.index, artifacts, scorer_version }
    }

    /// Mixes the task in, since an empty patch is graded on every task.
    fn key(self) -> Id {
        let mut key = *self.artifacts.id().as_bytes();
        key.iter_mut().zip(self.task.to_be_bytes()).for_each(|(byte, other)| *byte ^= other);
        Id::from_bytes(key)
    }
}

impl Grades {
    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.all.pages().chain(self.places.pages())
    }
}

/// What the rules keep of a grade.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedGrade {
    pub index: u64,
    pub id: GradeId,
    pub grader: PublicKey,
    pub outcome: Outcome,
    pub host_image: bool,
}

pub(crate) struct CheckedGrade {
    derivation: Derivation,
    graded: Graded,
    output: Held,
    logged: LoggedGrade,
}

impl Ledger {
    /// Every grade of a derivation that is neither void nor annulled, in log order.
    pub fn grades(&self, derivation: &Derivation) -> impl Iterator<Item = &LoggedGrade> + use<'_> {
        let wanted = self.task_graded_by(derivation).map(|first| Graded::of(derivation, first));
        let Grades { all, places, .. } = &self.grades;
        let found =
            wanted.into_iter().flat_map(|it| places.candidates(it.key())).map(|at| &all[at]);
        let same = found.filter(move |(graded, _)| Some(*graded) == wanted).map(|(_, grade)| grade);
        same.filter(|grade| !self.is_void(grade.index))
    }

    /// The positions of the grades that count, and hide their output although their tests are
    /// public. Only the first rules admit such a grade. In log order.
    pub fn grades_hidden_in_public(&self) -> impl Iterator<Item = u64> {
        let all = self.grades.withheld_in_public.iter();
        all.filter(|(index, output)| self.is_hidden(*output) && !self.is_void(*index))
            .map(|it| it.0)
    }

    pub(crate) fn check_grade(
        &self,
        at: NewEntry,
        grade: &Grade,
        nodes: &impl Source,
    ) -> Result<CheckedGrade, Refusal> {
        let derivation = nodes.node(grade.derivation)?;
        let scorer = derivation.scorer().filter(|scorer| *scorer <= self.rules().scorer());
        let scorer = scorer.ok_or(Refusal::WrongScorer)?;
        let version = self.task_graded_by(&derivation).filter(|task| {
            ScorerVersion::ALL.into_iter().any(|at_submission| {
                task.scorer_for(at_submission) == scorer
                    && self.submissions.has_artifacts(derivation.artifacts, at_submission)
            })
        });
        let version = version.ok_or(Refusal::UnknownDerivation(grade.derivation))?;
        let score = grade.outcome.score();
        require(score.is_none_or(|score| score.reward.is_reward()), Refusal::RewardOutOfRange)?;
        self.check_grade_hiding(grade, version, scorer)?;
        self.disclosure.check_fresh([grade.output])?;
        let logged = LoggedGrade {
            index: at.index,
            id: GradeId::new(at.id),
            grader: at.signer,
            outcome: grade.outcome.clone(),
            host_image: grade.sandbox.as_ref().is_some_and(|sandbox| sandbox.host_image),
        };
        let graded = Graded::of(&derivation, version);
        Ok(CheckedGrade { derivation, graded, output: grade.output, logged })
    }

    pub(crate) fn apply_grade(
        &mut self,
        CheckedGrade { derivation, graded, output, logged }: CheckedGrade,
    ) {
        self.disclosure.commit([output]);
        if output.is_withheld() && !self.hides_output(&derivation) {
            self.grades.withheld_in_public.push((logged.index, output));
        }
        self.grades.places.insert(graded.key(), self.grades.all.len());
        self.grades.all.push((graded, logged));
    }
}
