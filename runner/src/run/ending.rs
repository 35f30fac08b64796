//! How a run ended. Only what the model or its agent did makes a sample.

use std::time::Duration;

use benchproof_formats::calls::Outcome;
use benchproof_rules::records::Ending;

use crate::calls::Report;

/// A run that lost more than one part in this many to its provider did not have its time.
const MOST_TIME_LOST: u32 = 10;

/// All that is known of the end of a run's last part.
pub(super) struct End {
    /// Why we stopped the agent, if we did.
    pub(super) stopped: Option<Ending>,
    pub(super) exited_with_0: bool,
    pub(super) out_of_memory: bool,
    pub(super) elapsed: Duration,
    /// What the agent's own events say.
    pub(super) logged: Option<Ending>,
    /// It is of a kind that always has such events.
    pub(super) has_events: bool,
    /// Its own log has a reply of the model.
    pub(super) has_steps: bool,
    pub(super) has_hosts: bool,
    pub(super) has_connected: bool,
    pub(super) provider: Report,
}

impl End {
    /// `None` if the agent failed before it tried to reach its provider.
    pub(super) fn ending(&self) -> Option<Ending> {
        match (self.stopped, self.provider.last) {
            (Some(ending), _) if ending.is_invalid() => Some(ending),
            (stopped, _) if !self.has_hosts => Some(stopped.unwrap_or(self.by_the_agent())),
            (Some(_), Some(_)) => Some(self.at_the_time_limit()),
            (None, Some(last)) => Some(self.after(last)),
            (_, None) => self.without_calls(),
        }
    }

    fn trouble(&self) -> Option<Ending> {
        self.provider.trouble.as_ref().map(|trouble| trouble.ending)
    }

    fn by_the_agent(&self) -> Ending {
        let is_finished = self.exited_with_0 && !self.has_events;
        self.logged.unwrap_or(if is_finished { Ending::Finished } else { Ending::Crashed })
    }

    fn at_the_time_limit(&self) -> Ending {
        match self.provider.was_heard && self.provider.lost * MOST_TIME_LOST <= self.elapsed {
            true => Ending::TimeLimit,
            false => self.provider.failure.or(self.trouble()).unwrap_or(Ending::ProviderFailed),
        }
    }

    /// `last` is how the last call of the main conversation ended.
    fn after(&self, last: Outcome) -> Ending {
        let own = self.by_the_agent();
        match last {
            Outcome::Refused => Ending::Finished,
            Outcome::TooLong => Ending::Crashed,
            Outcome::Answered if own == Ending::Finished && !self.provider.awaits_tools => own,
            Outcome::Answered => self.trouble().unwrap_or(own),
            Outcome::Unfinished if self.out_of_memory => Ending::Crashed,
            // It gave up waiting.
            Outcome::Unfinished if self.logged != Some(Ending::Finished) => Ending::ProviderFailed,
            _ => last.failure().unwrap_or(own),
        }
    }

    /// A failure that neither the agent's log nor its connections explain is no sample.
    fn without_calls(&self) -> Option<Ending> {
        let is_working = self.has_connected && (self.has_steps || self.provider.is_serving);
        Some(match (self.stopped, self.logged, self.trouble()) {
            (None, Some(logged), trouble) if logged.is_invalid() => trouble.unwrap_or(logged),
            (None, Some(logged), _) if self.has_connected => logged,
            (_, _, Some(trouble)) => trouble,
            (Some(limit), ..) if is_working => limit,
            (None, ..) if !self.has_connected && !self.exited_with_0 => return None,
            (None, ..) if self.has_connected && self.by_the_agent() == Ending::Finished => {
                Ending::Finished
            }
            (None, ..) if is_working && self.out_of_memory => Ending::Crashed,
            _ => Ending::ProviderFailed,
        })
    }
}
