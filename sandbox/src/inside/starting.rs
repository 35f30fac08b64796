//! Starting programs that go on by themselves, and watching which paths they touch.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use benchproof_formats::layer::Process;

use super::{converse, record};
use crate::forward::locked;
use crate::running::{ROOT, run_checked};
use crate::trace::Tracer;
use crate::{Calls, Cancel, Command, Error, Result, Session};

const LOG: &str = "/.benchproof/log";
const MOST_LINES: usize = 10;
/// A call names two paths at most, and has each twice.
const LONGEST_LINE: usize = 100_000;

impl Session {
    /// One that cannot start says so in [`Self::started_log`].
    pub fn start_processes(&self, processes: &[Process]) -> Result<()> {
        // They are the task's, so its limits and variables hold for them.
        let (env, cwd) = (self.env.clone(), self.workdir.clone());
        let command = Command { housekeeping: false, env, cwd, ..self.helper(["start"])? };
        converse(&*self.backend, &command, "start the processes", |_, mut input| {
            for Process { command, folder, user, env } in processes {
                let (folder, user) =
                    (folder.as_deref().unwrap_or(""), user.as_deref().unwrap_or(ROOT));
                let head = [folder.to_owned(), user.to_owned(), command.len().to_string()];
                record::write(&mut input, &[&head[..], command, env].concat())?;
            }
            record::end(&mut input)
        })
    }

    /// Waits for up to 30 seconds, and gives the ports that nothing listens on even then.
    pub fn await_ports(&self, ports: &[u16]) -> Result<Vec<u16>> {
        let words = ["await".to_owned()].into_iter().chain(ports.iter().map(u16::to_string));
        let said = run_checked(&*self.backend, self.helper(words)?, "wait for the processes")?;
        Ok(String::from_utf8_lossy(&said).lines().flat_map(str::parse).collect())
    }

    /// The end of what the started programs have printed.
    pub fn started_log(&self) -> String {
        let log = self.read_file(LOG, 16 << 20).ok().flatten().unwrap_or_default();
        String::from_utf8_lossy(&log[log.len().saturating_sub(2000)..]).trim().to_owned()
    }

    /// Does `work`, and traces all that [`Self::start_processes`] starts meanwhile. Also gives the
    /// first few calls that `is_noted` accepts. Every process is killed at the end.
    ///
    /// The tracer starts first, so nothing that `work` puts in the sandbox can stand in for it.
    pub fn tracing_starts<T>(
        &self,
        is_noted: fn(&str) -> bool,
        work: impl FnOnce() -> T,
    ) -> Result<(T, BTreeSet<String>)> {
        let (noted, stop) =
            (Arc::<Mutex<(Vec<u8>, BTreeSet<String>)>>::default(), Cancel::default());
        let (seen, (ready, readied)) = (Arc::clone(&noted), mpsc::channel());
        let on_trace = move |bytes: &[u8]| {
            let (unread, noted) = &mut *locked(&seen);
            unread.extend(bytes);
            let end = unread.iter().rposition(|byte| *byte == b'\n');
            let end = end.unwrap_or(if unread.len() > LONGEST_LINE { unread.len() } else { 0 });
            let lines = String::from_utf8_lossy(unread.drain(..end).as_slice()).into_owned();
            let room = MOST_LINES.saturating_sub(noted.len());
            let call = |line: &str| {
                format!("{:.300}", line.split_once(' ').map_or(line, |it| it.1.trim()))
            };
            noted.extend(lines.lines().filter(|line| is_noted(line)).map(call).take(room));
        };
        let starter = Command::new(self.helper(["starter"])?.argv).user(ROOT).cancel(&stop);
        let mut traced = Tracer::prepare(self, &starter, Calls::Paths)?.around(&starter);
        traced = traced.output_limit(4096).on_stdout(move |_| _ = ready.send(()));
        traced.on_stderr = Some(Arc::new(on_trace));
        let done = thread::scope(|scope| {
            let tracing = scope.spawn(move || self.exec(&traced));
            let done = readied.recv().map(|()| work());
            stop.store(true, Ordering::Relaxed);
            let traced = tracing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let failed = |said: &[u8]| {
                Error::during("trace the processes")(String::from_utf8_lossy(said).into_owned())
            };
            done.or_else(|_| Err(failed(&traced?.stderr)))
        })?;
        Ok((done, std::mem::take(&mut locked(&noted).1)))
    }
}
