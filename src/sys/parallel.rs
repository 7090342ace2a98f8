//! Runs work on threads. All workers of a run come from one budget, so that nested parallel work stays within the
//! process's resource limits.

use std::{
    io,
    panic::resume_unwind,
    sync::{
        Condvar, LazyLock, Mutex, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Builder, ScopedJoinHandle},
};

use super::os;
use crate::model::Code;

/// How many more workers may start.
static SPARE_WORKERS: LazyLock<AtomicU64> = LazyLock::new(|| {
    const RESERVED_FILES: u64 = 48;
    const FILES_PER_WORKER: u64 = 12;
    const RESERVED_THREADS: u64 = 12;
    // A worker starts the threads of the download pipeline, and a probe.
    const THREADS_PER_WORKER: u64 = 6;

    let files = os::max_open_files().unwrap_or(u64::MAX).saturating_sub(RESERVED_FILES);
    let threads = os::max_threads().unwrap_or(u64::MAX).saturating_sub(RESERVED_THREADS);
    AtomicU64::new((files / FILES_PER_WORKER).min(threads / THREADS_PER_WORKER))
});

/// The number of cores. Counting them reads several cgroup files, so it is put off until it is needed.
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The right to run one worker. It returns to the budget when dropped.
struct WorkerPermit;

impl WorkerPermit {
    fn try_acquire() -> Option<Self> {
        SPARE_WORKERS.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).ok()?;
        Some(Self)
    }
}

impl Drop for WorkerPermit {
    fn drop(&mut self) {
        SPARE_WORKERS.fetch_add(1, Relaxed);
    }
}

/// Runs `background` on a new thread while `foreground` runs on this one, and returns both results.
pub fn both<A: Send, B>(background: impl FnOnce() -> A + Send, foreground: impl FnOnce() -> B) -> io::Result<(A, B)> {
    thread::scope(|scope| {
        let worker = Builder::new().spawn_scoped(scope, background).map_err(thread_limit_error)?;
        let foreground_result = foreground();
        Ok((join(worker), foreground_result))
    })
}

/// Waits for a thread. If it panicked, the panic continues on this one.
fn join<T>(worker: ScopedJoinHandle<T>) -> T {
    worker.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Explains a failure to start a thread or a process.
pub(super) fn thread_limit_error(error: io::Error) -> io::Error {
    Code::Io
        .because(format!("cannot start a thread: {error}"))
        .hint("raise the limit on processes (ulimit -u), or pass --jobs 1")
        .into()
}

/// `parallel_map` for work that keeps a core busy.
pub fn map_on_cores<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let threads = if items.len() > 1 { *CORES } else { 1 };
    parallel_map(items, threads, work)
}

/// A permit from a semaphore that has one for each core. A child with a time limit runs under one, so that many such
/// children do not make each other time out.
pub struct Core(());

static CORES_HELD: Mutex<usize> = Mutex::new(0);
static CORE_FREED: Condvar = Condvar::new();

impl Core {
    /// Blocks until a core is free.
    pub fn wait() -> Self {
        let mut held = CORES_HELD.lock().unwrap_or_else(PoisonError::into_inner);
        while *held >= *CORES {
            held = CORE_FREED.wait(held).unwrap_or_else(PoisonError::into_inner);
        }
        *held += 1;
        Self(())
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        *CORES_HELD.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        CORE_FREED.notify_one();
    }
}

/// Maps `items` on up to `threads` threads, including this one. The results are in the order of the items.
pub fn parallel_map<'a, T: Sync, R: Send>(items: &'a [T], threads: usize, work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let max_workers = threads.min(items.len()).saturating_sub(1);
    let next_index = AtomicUsize::new(0);
    let map_next_item = || {
        let index = next_index.fetch_add(1, Relaxed);
        let item = items.get(index)?;
        Some((index, work(item)))
    };

    let mut results = Vec::new();
    thread::scope(|scope| {
        let mut workers = Vec::new();
        while next_index.load(Relaxed) < items.len() {
            // The budget is asked again before each item, because other work may have returned its permits.
            while workers.len() < max_workers {
                let Some(permit) = WorkerPermit::try_acquire() else {
                    break;
                };
                let map_remaining_items = move || {
                    let _permit = permit;
                    std::iter::from_fn(map_next_item).collect::<Vec<_>>()
                };
                match Builder::new().spawn_scoped(scope, map_remaining_items) {
                    Ok(worker) => workers.push(worker),
                    Err(_) => break,
                }
            }
            results.extend(map_next_item());
        }
        for worker in workers {
            results.extend(join(worker));
        }
    });

    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
