//! What goes on beside the agent: checkpoints, the budget, and watching its provider.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use benchproof_formats::scrub::Scrubber;
use benchproof_objects::{Files, Objects};
use benchproof_rules::records::Ending;
use benchproof_sandbox::{
    Calls, Cancel, Command, Group, Output, Session, {self as sandbox},
};

use super::layers::Layers;
use super::outside::{Outside, billed};
use super::place::Place;
use super::public_keys::brought;
use super::{Event, Job, time_limit};
use crate::agent::{AGENT_HOME, Build};
use crate::checkpoint::MAX_BYTES;
use crate::error::with_causes;
use crate::evidence::without_credentials;
use crate::logs::Transcript;
use crate::machine::unix_now;
use crate::{Checkpoint, Error, Evidence, Result};

const TICK: Duration = Duration::from_millis(50);
/// How often the agent's own log is read, with and without a budget. Calls count as they end.
const BUDGET_POLL: Duration = Duration::from_secs(2);
const USUAL_POLL: Duration = Duration::from_secs(10);

pub(super) struct Watch<'a> {
    job: &'a Job<'a>,
    session: &'a Session,
    build: &'a Build,
    pub(super) outside: Outside,
    identity: BTreeMap<String, String>,
    place: &'a Place,
    earlier: Option<&'a Checkpoint>,
    /// `None` if the run leaves neither checkpoints nor a layer.
    pub(super) layers: Option<Layers<'a>>,
    /// The latest checkpoint.
    saved: Option<Checkpoint>,
    started_at: u64,
    /// The agent's time before `working_since`.
    elapsed: Duration,
    working_since: Option<Instant>,
    tokens: Option<u64>,
    /// Nothing here stops a run: a failure becomes a warning, once.
    warnings: BTreeSet<String>,
}

impl<'a> Watch<'a> {
    /// Notes how the files stand, then restores `earlier` over them.
    pub(super) fn begin(
        job: &'a Job<'a>,
        group: &'a Group,
        build: &'a Build,
        outside: Outside,
        identity: BTreeMap<String, String>,
        place: &'a Place,
        earlier: Option<&'a Checkpoint>,
    ) -> Result<Self> {
        let mut watch = Self {
            job,
            session: group.main(),
            build,
            outside,
            identity,
            place,
            earlier,
            layers: None,
            saved: earlier.cloned(),
            started_at: earlier.map_or_else(unix_now, |earlier| earlier.started_at),
            elapsed: Duration::from_millis(earlier.map_or(0, |earlier| earlier.elapsed_ms)),
            working_since: None,
            tokens: earlier.and_then(|earlier| earlier.tokens),
            warnings: BTreeSet::new(),
        };
        watch.layers = match (job.task.shares_container(), job.folder) {
            (true, _) => Some(Layers::follow(group, job)?),
            (false, Some(_)) => watch.or_warn(Layers::follow(group, job)),
            (false, None) => None,
        };
        if let Some((earlier, folder)) = earlier.zip(job.folder) {
            earlier.restore(&folder.path, group)?;
            watch.layers.iter_mut().try_for_each(Layers::catch_up)?;
            let is_time_spent = job.budget.time.is_some_and(|limit| watch.elapsed >= limit);
            if is_time_spent || job.budget.counts_tokens() && watch.is_budget_spent() {
                return Err(Error::BudgetSpent);
            }
            let overtaken = Checkpoint { covers_all_requests: false, ..earlier.clone() };
            overtaken.write(&folder.path, &Objects::new(), &watch.outside.login.scrubber())?;
        }
        Ok(watch)
    }

    pub(super) fn transcript(&self) -> Result<Transcript> {
        let file = &self.job.agent.file;
        let state: Vec<_> = file.state.iter().map(|it| format!("/{AGENT_HOME}/{it}")).collect();
        Transcript::read(self.session, file.log, &state)
    }

    /// Runs the agent to its end. Gives its trace if it has one, and says why if it was stopped.
    pub(super) fn over(
        &mut self,
        command: Command,
    ) -> Result<(Output, Option<Vec<u8>>, Option<Ending>)> {
        let limits = [
            time_limit(self.job.task).map(|limit| (limit, Ending::TimeLimit)),
            self.job.budget.time.map(|limit| (limit, Ending::BudgetSpent)),
        ];
        let limit = limits.into_iter().flatten().min_by_key(|(limit, _)| *limit);
        let stop = Cancel::default();
        let mut command = command.cancel(&stop);
        if let Some((limit, _)) = limit {
            command = command.timeout(limit.saturating_sub(self.elapsed));
        }

        let (session, (working, ended)) = (self.session, mpsc::channel());
        let is_traced = self.job.is_traced();
        self.working_since = Some(Instant::now());
        let (output, reason) = std::thread::scope(|scope| {
            let agent = scope.spawn(move || {
                let _working = working;
                match is_traced {
                    true => session
                        .exec_traced(&command, Calls::Files)
                        .map(|(output, trace)| (output, Some(trace))),
                    false => session.exec(&command).map(|output| (output, None)),
                }
            });
            let reason = self.until(&ended);
            stop.store(true, Ordering::Relaxed);
            (agent.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), reason)
        });
        let (output, trace) = output?;
        (self.elapsed, self.working_since) = (self.elapsed + output.elapsed, None);
        let stopped = match output.ending {
            sandbox::Ending::Exited(_) => None,
            sandbox::Ending::TimedOut => limit.map(|(_, ending)| ending),
            sandbox::Ending::Cancelled => reason,
        };
        Ok((output, trace, stopped))
    }

    /// Returns when the agent has ended, or with a reason to end it.
    fn until(&mut self, ended: &Receiver<()>) -> Option<Ending> {
        let poll = if self.job.budget.counts_tokens() { BUDGET_POLL } else { USUAL_POLL };
        let (mut polled, mut saved, mut counted) = (Instant::now(), Instant::now(), 0);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if self.job.cancel.load(Ordering::Relaxed) {
                return Some(Ending::Cancelled);
            }
            if let Some(ending) = self.outside.calls.hopeless() {
                return Some(ending);
            }
            let is_due = polled.elapsed() >= poll;
            if is_due {
                self.keep_login_in_step();
            }
            let revision = self.outside.calls.revision();
            let has_news = std::mem::replace(&mut counted, revision) != revision;
            if (has_news || is_due) && self.is_budget_spent() {
                return Some(Ending::BudgetSpent);
            }
            if is_due {
                polled = Instant::now();
            }
            if saved.elapsed() >= self.job.checkpoint_interval {
                saved = Instant::now();
                self.save_checkpoint();
            }
        }
        None
    }

    fn is_budget_spent(&mut self) -> bool {
        let (calls, model) = (self.outside.calls.calls(), self.job.model.as_deref());
        let mut requests = billed(&calls, model);
        let mut steps = requests.len() as u64;
        if requests.is_empty()
            && let Some(transcript) = self.or_warn(self.transcript())
        {
            (requests, steps) = (transcript.requests(model), transcript.steps());
        }
        if !requests.is_empty() {
            let tokens = requests.iter().map(|it| it.tokens.all()).fold(0, u64::saturating_add);
            self.tokens = Some(tokens);
            self.job.report(Event::Used { tokens, steps });
        }
        self.job.budget.is_spent(&requests)
    }

    pub(super) fn keep_login_in_step(&mut self) {
        let kept = self.outside.login.keep_in_step(self.session);
        self.or_warn(kept);
    }

    pub(super) fn save_checkpoint(&mut self) {
        let saved = self.checkpoint();
        self.or_warn(saved);
    }

    fn checkpoint(&mut self) -> Result<()> {
        // First, so that a token which the agent has refreshed is known.
        self.keep_login_in_step();
        let scrubber = self.scrubber_for_layers();
        let (Some(folder), Some(layers)) = (self.job.folder, &mut self.layers) else {
            return Ok(());
        };
        let increment = layers.increment(&scrubber)?;
        let mut objects = Objects::new();
        let mut trees = self.saved.as_ref().map(|it| it.layers.clone()).unwrap_or_default();
        let bytes = self.saved.as_ref().map_or(0, |it| it.layers_bytes) + increment.bulk.bytes()?;
        if bytes > MAX_BYTES {
            let reason = format!("its layers are past the limit of {MAX_BYTES} bytes");
            return Err(Error::Checkpoint { action: "save", reason });
        } else if !increment.bulk.is_empty() {
            trees.push(increment.bulk.put_with(&Files::new(), &mut objects)?);
        }
        let elapsed = self.elapsed + self.working_since.map_or(Duration::ZERO, |it| it.elapsed());
        let checkpoint = Checkpoint {
            saved_at: unix_now(),
            elapsed_ms: millis(elapsed),
            tokens: self.tokens,
            identity: self.identity.clone(),
            image: self.place.image(),
            task: objects.put_files(&self.job.task.agent_files())?,
            network: self.job.network(self.earlier),
            services: self.place.stack.as_ref().map(|it| it.to_record(&mut objects)).transpose()?,
            layers: trees,
            layers_bytes: bytes,
            changed: self.earlier.and_then(|earlier| earlier.changed),
            deleted: self.earlier.map(|earlier| earlier.deleted.clone()).unwrap_or_default(),
            started_at: self.started_at,
            resumes: self.earlier.map_or(0, |earlier| earlier.resumes + 1),
            drifted: self.place.drifted,
            covers_all_requests: self.working_since.is_none() && self.missed_no_request(),
            egress: self.outside.egress(),
            calls: Some(
                objects
                    .put_files(&without_credentials(&self.outside.calls.to_files()?, &scrubber)?)?,
            ),
        };
        checkpoint.write(&folder.path, &objects, &scrubber)?;
        self.layers.iter_mut().zip([increment]).for_each(|(layers, it)| layers.mark_saved(it));
        self.saved = Some(checkpoint);
        self.job.report(Event::Checkpointed);
        Ok(())
    }

    pub(super) fn scrubber_for_layers(&self) -> Scrubber {
        self.outside.login.scrubber().with_keys_in(&brought(self.job, self.build))
    }

    fn missed_no_request(&self) -> bool {
        self.earlier.is_none_or(|earlier| earlier.covers_all_requests && earlier.calls.is_some())
    }

    pub(super) fn own_transcript(&mut self) -> Option<Transcript> {
        // With no provider to blame, a trajectory is needed only once it has been collected.
        let is_needed = self.job.agent.file.log.is_native() || !self.outside.hosts.is_empty();
        self.or_warn(is_needed.then(|| self.transcript())?)
    }

    /// Adds the trajectory, the usage and the times.
    pub(super) fn finish(
        mut self,
        native: Option<Transcript>,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let transcript = native.or_else(|| Transcript::among(&mut evidence.files));
        let transcript = transcript.filter(Transcript::has_trajectory).unwrap_or_else(|| {
            let version = evidence.agent.version.as_deref();
            Transcript::of_calls(self.outside.calls.conversations(&evidence.agent.name, version))
        });
        transcript.fill(evidence)?;
        self.outside.fill(evidence)?;
        if self.job.budget.counts_tokens() && evidence.tokens.is_none() {
            self.warnings.insert("no usage was seen, so no budget was applied".into());
        }
        evidence.usage_complete &= self.missed_no_request();
        evidence.started_at = Some(self.started_at);
        evidence.duration_ms = Some(millis(self.elapsed));
        evidence.warnings.extend(self.warnings);
        Ok(())
    }

    fn or_warn<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.warnings.insert(with_causes(&error))).ok()
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
