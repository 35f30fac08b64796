use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use benchproof_rules::records::Limits;
use benchproof_sandbox::{Resources, Sandbox};

use crate::Result;

/// For a task that states no limit.
const USUAL_TASK: Resources = Resources { milli_cpus: 1000, memory_mb: 2048 };
/// Left for the engine and the rest of the machine.
const RESERVED_MEMORY_MB: u64 = 1024;

/// How many runs go on at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    Auto,
    Exactly(NonZeroUsize),
}

impl FromStr for Workers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            _ => text.parse().map(Self::Exactly).map_err(|_| "it is `auto` or a number above 0"),
        }
    }
}

impl Workers {
    /// `Auto` is how many of the largest task fit in the engine, which need not be this machine.
    pub fn count(
        self,
        sandbox: &dyn Sandbox,
        tasks: impl IntoIterator<Item = Limits>,
    ) -> Result<usize> {
        match self {
            Self::Exactly(count) => Ok(count.get()),
            Self::Auto => Ok(fitting(sandbox.resources()?, tasks)),
        }
    }
}

fn fitting(engine: Resources, tasks: impl IntoIterator<Item = Limits>) -> usize {
    let fit = |task: Limits| {
        let by_cpu = engine.milli_cpus / task.millicpus.unwrap_or(USUAL_TASK.milli_cpus).max(1);
        let memory = task.memory_mb.unwrap_or(USUAL_TASK.memory_mb).max(1);
        by_cpu.min(engine.memory_mb.saturating_sub(RESERVED_MEMORY_MB) / memory)
    };
    let fewest = tasks.into_iter().map(fit).min().unwrap_or_else(|| fit(Limits::default()));
    usize::try_from(fewest).unwrap_or(1).max(1)
}

/// Does `work` for each item, at most `workers` at once. The results keep the items' order.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    workers: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..workers.min(items.len()) {
            scope.spawn(|| {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for (index, item) in indexes.map_while(|index| Some((index, items.get(index)?))) {
                    let result = work(item);
                    crate::machine::locked(&done).push((index, result));
                }
            });
        }
    });
    let mut done = done.into_inner().unwrap_or_else(|it| it.into_inner());
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcer_resource_and_the_largest_task_decide() {
        let task = |cpus: u64, memory_mb| Limits {
            millicpus: Some(cpus * 1000),
            memory_mb: Some(memory_mb),
            ..Limits::default()
        };
        let engine = Resources { milli_cpus: 16_000, memory_mb: 32_768 };
        assert_eq!(fitting(engine, [task(2, 1024)]), 8);
        assert_eq!(fitting(engine, [task(2, 1024), task(2, 8192)]), 3);
        assert_eq!(fitting(engine, [task(64, 1024)]), 1);
    }
}
