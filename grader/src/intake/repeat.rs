//! Grades the same two answers again and again, to see whether the tests always say the same.

use std::collections::BTreeMap;
use std::fmt;

use crate::Replayed;

const TESTS_SHOWN: usize = 20;

/// What the gradings of one answer gave.
#[derive(Debug, Default)]
pub struct Gradings {
    count: u32,
    by_result: BTreeMap<String, u32>,
    /// How often each listed test did not pass.
    failures: BTreeMap<String, u32>,
}

impl Gradings {
    pub(super) fn add(&mut self, replayed: &Replayed) {
        let outcome = &replayed.scoring.outcome;
        let result = outcome.reward().map_or(outcome.to_string(), |it| it.decimal());
        self.count += 1;
        *self.by_result.entry(result).or_default() += 1;
        for test in &replayed.scoring.failing {
            *self.failures.entry(format!("[{}] {}", test.list, test.id)).or_default() += 1;
        }
    }

    pub(super) fn differ(&self) -> bool {
        self.by_result.len() > 1
    }
}

impl fmt::Display for Gradings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.count;
        let results =
            self.by_result.iter().map(|(result, n)| format!("{result} in {n} of {count}"));
        f.write_str(&results.collect::<Vec<_>>().join(", and "))?;
        let flaky = self.failures.iter().filter(|(_, failures)| **failures < count);
        flaky.take(TESTS_SHOWN).try_for_each(|(test, n)| write!(f, "\n    {test} failed in {n}"))
    }
}
