//! Group commit: one thread appends all that arrived while it was syncing the batch before.

use std::sync::mpsc;

use benchproof_archive::hub::wire::{Code, Pushed};
use benchproof_archive::{Archive, Logged, Scanned};
use tokio::sync::oneshot;

use super::metrics::Metrics;
use super::probation::Room;
use crate::error::Error;
use crate::problem::{Refused, Reply};
use crate::state::SharedArchive;

const MAX_BATCH: usize = 512;
const MAX_WAITING: usize = 4096;

pub(crate) struct Committer(mpsc::SyncSender<Option<Job>>);

/// An upload that the hub's own policy lets through.
pub(crate) struct Checked {
    pub(crate) scanned: Scanned,
    /// It is from a vouched key, so it goes ahead of the others in its batch.
    pub(crate) is_first: bool,
    pub(crate) room: Option<Room>,
}

pub(crate) enum Job {
    Push(Box<Checked>, oneshot::Sender<Reply<Pushed>>),
    Alone(Work),
}

type Work = Box<dyn FnOnce(&mut Archive, u64) + Send>;

/// `None` asks the thread to end.
pub(crate) type Jobs = mpsc::Receiver<Option<Job>>;

impl Committer {
    pub(crate) fn new() -> (Self, Jobs) {
        let (sender, jobs) = mpsc::sync_channel(MAX_WAITING);
        (Self(sender), jobs)
    }

    /// Answers once the entry is durable.
    pub(crate) async fn commit(&self, upload: Checked) -> Reply<Pushed> {
        self.enqueue(upload)?.await.map_err(busy)?
    }

    pub(crate) fn commit_blocking(&self, upload: Checked) -> Reply<Pushed> {
        self.enqueue(upload)?.blocking_recv().map_err(busy)?
    }

    fn enqueue(&self, upload: Checked) -> Reply<oneshot::Receiver<Reply<Pushed>>> {
        let (reply, answer) = oneshot::channel();
        self.0.try_send(Some(Job::Push(upload.into(), reply))).map_err(busy)?;
        Ok(answer)
    }

    /// Runs `work` on the archive between commits, with a time that has passed the clock's guard.
    pub(crate) async fn alone<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Archive, u64) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let (reply, answer) = oneshot::channel();
        let work: Work = Box::new(|archive, now| drop(reply.send(work(archive, now))));
        self.0.try_send(Some(Job::Alone(work))).map_err(busy)?;
        answer.await.map_err(busy)?
    }

    /// The uploads that are waiting are committed first.
    pub(crate) fn stop(&self) {
        drop(self.0.send(None));
    }
}

fn busy<E>(_: E) -> Refused {
    Refused::new(Code::Unavailable, "the hub is too busy, or is stopping")
}

pub(crate) fn run(shared: &SharedArchive, metrics: &Metrics, jobs: &Jobs) -> Result<(), Error> {
    while let Ok(Some(first)) = jobs.recv() {
        let stopping = shared.commit(|archive| {
            let (mut batch, mut stopping) = (vec![first], false);
            for job in jobs.try_iter().take(MAX_BATCH - 1) {
                stopping |= job.is_none();
                batch.extend(job);
            }
            commit(archive, metrics, batch, crate::clock::time_to_sign()?);
            Ok::<_, Error>(stopping)
        })?;
        if stopping {
            break;
        }
    }
    Ok(())
}

fn commit(archive: &mut Archive, metrics: &Metrics, batch: Vec<Job>, now: u64) {
    let (size, mut pushes) = (archive.log().size(), Vec::new());
    for job in batch {
        match job {
            Job::Push(upload, reply) => pushes.push((*upload, reply)),
            Job::Alone(work) => work(archive, now),
        }
    }
    pushes.sort_by_key(|(upload, _)| !upload.is_first);
    let parts = pushes.into_iter().map(|(it, reply)| (it.scanned, it.room, reply));
    let (uploads, rooms, replies): (Vec<_>, Vec<_>, Vec<_>) = parts.collect();
    let answers: Vec<_> = match archive.append_each(uploads, now) {
        Ok(outcomes) => outcomes.into_iter().map(|logged| receipted(archive, logged?)).collect(),
        Err(error) => vec![Err(Refused::fault(error)); replies.len()],
    };
    // From here on, the log accounts for what they took.
    drop(rooms);
    metrics.committed(archive.log().size().saturating_sub(size));
    for (reply, answer) in replies.into_iter().zip(answers) {
        // A client that has gone gets the same entry when it pushes again.
        drop(reply.send(answer));
    }
}

pub(crate) fn receipted(archive: &Archive, Logged { id, index, new }: Logged) -> Reply<Pushed> {
    Ok(Pushed { id, index, new, receipt: archive.log().receipt(index).map_err(Refused::fault)? })
}
