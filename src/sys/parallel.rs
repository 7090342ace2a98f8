//! Threads, from one budget for the whole run, so that nested work stays within the process's limits.

use std::{
    io,
    panic::resume_unwind,
    sync::{
        Condvar, LazyLock, Mutex, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Builder},
};

/// How many more workers may start. Each may open a dozen files, and start a few threads and a probe.
static SPARE: LazyLock<AtomicU64> = LazyLock::new(|| {
    let [files, threads] = super::os::limits().map(|limit| limit.unwrap_or(u64::MAX));
    AtomicU64::new((files.saturating_sub(48) / 12).min(threads.saturating_sub(12) / 6))
});

/// Counting them reads several cgroup files, a good part of a run that has nothing to do.
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

struct Permit;

impl Permit {
    fn take() -> Option<Self> {
        SPARE.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).ok().map(|_| Self)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        SPARE.fetch_add(1, Relaxed);
    }
}

/// Runs `background` on a thread of its own while `foreground` runs on this one.
pub fn both<A: Send, B>(background: impl FnOnce() -> A + Send, foreground: impl FnOnce() -> B) -> io::Result<(A, B)> {
    thread::scope(|scope| {
        let worker = Builder::new().spawn_scoped(scope, background).map_err(no_thread)?;
        let second = foreground();
        Ok((worker.join().unwrap_or_else(|panic| resume_unwind(panic)), second))
    })
}

pub(super) fn no_thread(error: io::Error) -> io::Error {
    let error = crate::model::Code::Io.because(format!("cannot start a thread: {error}"));
    error.hint("raise the limit on processes (ulimit -u), or pass --jobs 1").into()
}

/// `parallel_map` for work that keeps a core busy.
pub fn map_on_cores<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    parallel_map(items, if items.len() > 1 { *CORES } else { 1 }, work)
}

/// One of the machine's cores, held by a child that has a time limit, so that many cannot starve each other.
pub struct Core(());

static CORES_HELD: Mutex<usize> = Mutex::new(0);
static CORE_FREED: Condvar = Condvar::new();

impl Core {
    pub fn wait() -> Self {
        let held = CORES_HELD.lock().and_then(|held| CORE_FREED.wait_while(held, |held| *held >= *CORES));
        *held.unwrap_or_else(PoisonError::into_inner) += 1;
        Self(())
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        *CORES_HELD.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        CORE_FREED.notify_one();
    }
}

/// Maps `items` on up to `threads` threads, keeping their order.
pub fn parallel_map<'a, T: Sync, R: Send>(items: &'a [T], threads: usize, work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turn = || {
        let index = next.fetch_add(1, Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let mut results = thread::scope(|scope| {
        let (mut workers, mut results) = (Vec::new(), Vec::new());
        while next.load(Relaxed) < items.len() {
            // Asked anew at each turn, since other work gives its permits back.
            while workers.len() + 1 < threads.min(items.len())
                && let Some(permit) = Permit::take()
                && let Ok(worker) = Builder::new().spawn_scoped(scope, move || {
                    let _permit = permit;
                    std::iter::from_fn(take_turn).collect::<Vec<_>>()
                })
            {
                workers.push(worker);
            }
            results.extend(take_turn());
        }
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
