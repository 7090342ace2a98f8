//! Gets the many files of one tool in parallel, and reports them as one step.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::acquirer::{Acquired, Acquirer};
use crate::{
    model::{Code, Download, Error, Event, Reporter, Result},
    sys::{self, pipe::PipeReader},
};

/// Gets every one of `files`, each of which is a list of alternatives. `consume` is called with the index of the file,
/// the index of the alternative, and its bytes.
pub fn acquire_all<T: Send>(
    acquirer: &Acquirer,
    files: &[Vec<&Download>],
    reporter: Reporter,
    consume: impl Fn(usize, usize, PipeReader) -> Result<T> + Sync,
) -> Result<Vec<Acquired<T>>> {
    let acquire_file = |file_index: usize, reporter: Reporter| {
        acquirer.acquire(&files[file_index], reporter, &mut |index, bytes| consume(file_index, index, bytes))
    };
    match files.len() {
        0 => return Ok(Vec::new()),
        1 => return Ok(vec![acquire_file(0, reporter)?]),
        count => reporter.step(format!("getting {count} files")),
    }

    let listener = quiet_listener(reporter);
    let bytes_done = AtomicU64::new(0);
    let has_failed = AtomicBool::new(false);
    let file_indexes: Vec<_> = (0..files.len()).collect();
    let outcomes = sys::parallel_map(&file_indexes, acquirer.jobs, |file_index| {
        // Otherwise a server that is down would be waited for once for each file.
        if has_failed.load(Relaxed) {
            return None;
        }
        let outcome = acquire_file(*file_index, Reporter::new(&listener));
        match &outcome {
            Ok(file) => {
                let done = bytes_done.fetch_add(file.size, Relaxed) + file.size;
                reporter.send(Event::Bytes { done, total: None });
            }
            // Offline, the other files are still looked for, so that the error can list all that are missing.
            Err(error) if error.code == Code::NotCached => {}
            Err(_) => has_failed.store(true, Relaxed),
        }
        Some(outcome)
    });

    let mut acquired = Vec::new();
    let mut not_cached = Vec::new();
    for outcome in outcomes.into_iter().flatten() {
        match outcome {
            Ok(file) => acquired.push(file),
            Err(error) if error.code == Code::NotCached => not_cached.push(error),
            Err(error) => return Err(error),
        }
    }
    match not_cached.into_iter().reduce(merge_not_cached) {
        Some(error) => Err(error),
        None => Ok(acquired),
    }
}

/// Finds the digest and size of each download. None of them is pinned yet.
pub fn hash_all(acquirer: &Acquirer, downloads: &[Download], reporter: Reporter) -> Result<Vec<Acquired<()>>> {
    let files: Vec<_> = downloads.iter().map(|download| vec![download]).collect();
    acquire_all(acquirer, &files, reporter, |_, _, _| Ok(()))
}

/// A listener that shows the steps of a single file only with `--verbose`.
fn quiet_listener(reporter: Reporter) -> impl Fn(&str, Event) + Sync {
    move |_, event| match event {
        Event::Step(text) => reporter.detail(text),
        Event::Bytes { .. } => {}
        other => reporter.send(other),
    }
}

/// Such errors all have the same first line, and name their file below it.
fn merge_not_cached(mut merged: Error, next: Error) -> Error {
    if let Some((_, file)) = next.message.split_once('\n') {
        merged.message += &format!("\n{file}");
    }
    merged
}
