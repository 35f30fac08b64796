//! How the provider has been doing, which decides whether a run is the model's own result.

use std::time::{Duration, Instant};

use benchproof_formats::calls::Outcome;
use benchproof_rules::records::Ending;
use serde_json::Value;

use super::{Exchange, failure};

/// An agent is stopped after so many failures in a row, spread over so long.
const BURST: (u32, Duration) = (20, Duration::from_secs(5));
const FROM_THE_START: (u32, Duration) = (3, Duration::from_secs(60));
const MIDWAY: (u32, Duration) = (3, Duration::from_secs(10 * 60));
/// A model may think for this long without a word.
const LONGEST_SILENCE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug)]
pub(crate) struct Trouble {
    pub(crate) ending: Ending,
    pub(crate) why: String,
}

#[derive(Default)]
pub(super) struct Health {
    has_answered: bool,
    /// The latest, unless the provider has done well since.
    trouble: Option<Trouble>,
    /// How many there have been in a row, and since when.
    streak: Option<(u32, Instant)>,
    /// The last request that was no call succeeded.
    is_serving: bool,
}

pub(crate) struct Report {
    /// Of the last call in the main conversation.
    pub(crate) last: Option<Outcome>,
    /// That reply asked for tools, so the agent was not done.
    pub(crate) awaits_tools: bool,
    /// Some call in the main conversation got as far as the model.
    pub(crate) was_heard: bool,
    /// The last failure in the main conversation.
    pub(crate) failure: Option<Ending>,
    /// The time that the main conversation spent on failed and stalled calls.
    pub(crate) lost: Duration,
    pub(crate) trouble: Option<Trouble>,
    pub(crate) is_serving: bool,
}

impl Health {
    pub(super) fn note_call(&mut self, outcome: Outcome, status: Option<u16>) {
        match (outcome.failure(), status) {
            (None, _) => (self.has_answered, self.trouble, self.streak) = (true, None, None),
            (Some(ending), Some(300..)) => {
                self.note_trouble(Trouble { ending, why: answered(status) })
            }
            (Some(ending), Some(_)) => {
                self.note_trouble(Trouble { ending, why: "the provider failed".into() })
            }
            // The connection's own failure has been noted.
            (Some(_), None) => {}
        }
    }

    pub(super) fn add_words(&mut self, complaint: &str) {
        if let Some(trouble) = self.trouble.as_mut().filter(|it| !it.why.contains(complaint)) {
            trouble.why = format!("{:.300}: {complaint}", trouble.why);
        }
    }

    pub(super) fn note_connection(&mut self) {
        (self.trouble, self.streak) = (None, None);
    }

    /// Once a model has answered, a failed look-up, such as of a list of models, says nothing.
    pub(super) fn note_status(&mut self, status: u16, is_lookup: bool) {
        let is_failure = matches!(status, 401..=403 | 429 | 500..);
        let ending = failure::of(Some(status.into()), &Value::Null).failure();
        match ending.filter(|_| is_failure) {
            Some(_) if is_lookup && self.has_answered => {}
            Some(ending) => self.note_trouble(Trouble { ending, why: answered(Some(status)) }),
            None if (200..300).contains(&status) && !self.has_answered => {
                self.is_serving = true;
                self.trouble = None;
                self.streak.take_if(|_| !is_lookup);
            }
            None => {}
        }
    }

    pub(super) fn note_trouble(&mut self, trouble: Trouble) {
        self.streak.get_or_insert_with(|| (0, Instant::now())).0 += 1;
        (self.trouble, self.is_serving) = (Some(trouble), false);
    }

    pub(super) fn hopeless(&self) -> Option<Ending> {
        let ((count, since), trouble) = (self.streak?, self.trouble.as_ref()?);
        let limits = [BURST, if self.has_answered { MIDWAY } else { FROM_THE_START }];
        limits
            .iter()
            .any(|limit| count >= limit.0 && since.elapsed() >= limit.1)
            .then_some(trouble.ending)
    }

    pub(super) fn report(&self, main: &[&Exchange]) -> Report {
        let ends = main.iter().skip(1).map(|it| it.began).chain([Some(Instant::now())]);
        let lost = main.iter().zip(ends).map(|(it, next)| match it.call.outcome {
            Outcome::Unfinished if it.silence >= LONGEST_SILENCE => it.silence,
            outcome if outcome.failure().is_some() => {
                next.zip(it.began).map_or(Duration::ZERO, |(next, began)| next - began)
            }
            _ => Duration::ZERO,
        });
        let is_heard = |it: &&Exchange| {
            it.call.outcome.is_the_models()
                || it.call.outcome == Outcome::Unfinished && it.reply_id.is_some()
        };
        Report {
            last: main.last().map(|it| it.call.outcome),
            awaits_tools: main.last().is_some_and(|it| !it.call.called.is_empty()),
            was_heard: main.iter().any(is_heard),
            failure: main.iter().rev().find_map(|it| it.call.outcome.failure()),
            lost: lost.sum(),
            trouble: self.trouble.clone(),
            is_serving: self.is_serving,
        }
    }
}

fn answered(status: Option<u16>) -> String {
    format!("the provider answered {}", status.unwrap_or_default())
}
