//! Holds a limit that the kernel will not hold for this user, by measuring again and again.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(super) trait Gauge: Send + 'static {
    /// About as fast as a session can take more, in bytes a millisecond.
    const GROWTH: u64;
    const SHORTEST_PAUSE: Duration;
    const LONGEST_PAUSE: Duration;

    fn check(&mut self) -> Reading;
}

pub(super) enum Reading {
    /// So many bytes are left.
    Within(u64),
    Killed,
}

pub(super) struct Watch {
    /// Locked during a check, so that a command's end is never seen before the kill that caused it.
    kills: Arc<Mutex<u64>>,
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watch {
    pub(super) fn start<G: Gauge>(mut gauge: G) -> Self {
        let (kills, (stop, stopped)) = (Arc::new(Mutex::new(0)), channel::<()>());
        let counted = Arc::clone(&kills);
        let thread = thread::spawn(move || {
            let mut pause = G::SHORTEST_PAUSE;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let mut kills = counted.lock().unwrap_or_else(PoisonError::into_inner);
                let began = Instant::now();
                pause = match gauge.check() {
                    // Measuring takes at most a third of one CPU.
                    Reading::Within(left) => Duration::from_millis(left / G::GROWTH)
                        .clamp(G::SHORTEST_PAUSE, G::LONGEST_PAUSE)
                        .max(began.elapsed() * 2),
                    Reading::Killed => {
                        *kills += 1;
                        G::SHORTEST_PAUSE
                    }
                };
            }
        });
        Self { kills, thread: Some((stop, thread)) }
    }

    pub(super) fn kills(&self) -> u64 {
        *self.kills.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
