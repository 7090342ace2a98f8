//! Gets the many files of one tool side by side, and reports them as one step.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{Acquired, Acquirer};
use crate::{
    model::{Code, Download, Error, Event, Reporter, Result},
    sys::{self, pipe::PipeReader},
};

/// Each of `files` is given as its alternatives. `consume` gets the index of the file, and that of the alternative.
pub fn acquire_all<T: Send>(
    acquirer: &Acquirer,
    files: &[Vec<&Download>],
    reporter: Reporter,
    consume: impl Fn(usize, usize, PipeReader) -> Result<T> + Sync,
) -> Result<Vec<Acquired<T>>> {
    if let [only] = files {
        return Ok(vec![acquirer.acquire(only, reporter, &mut |index, bytes| consume(0, index, bytes))?]);
    }
    if files.is_empty() {
        return Ok(Vec::new());
    }
    reporter.step(format!("getting {} files", files.len()));
    let listener = quietly(reporter);
    let (bytes, has_failed) = (AtomicU64::new(0), AtomicBool::new(false));
    let numbered: Vec<_> = files.iter().enumerate().collect();
    let outcomes = sys::parallel_map(&numbered, acquirer.jobs, |(number, alternatives)| {
        // A dead index would otherwise be waited for once for each file.
        if has_failed.load(Relaxed) {
            return None;
        }
        let outcome = acquirer
            .acquire(alternatives, Reporter::new(&listener), &mut |index, bytes| consume(*number, index, bytes));
        match &outcome {
            Ok(file) => {
                reporter.send(Event::Bytes { done: bytes.fetch_add(file.size, Relaxed) + file.size, total: None })
            }
            Err(error) => drop(has_failed.fetch_or(error.code != Code::NotCached, Relaxed)),
        }
        Some(outcome)
    });

    let (mut acquired, mut absent) = (Vec::new(), Vec::new());
    for outcome in outcomes.into_iter().flatten() {
        match outcome {
            Ok(file) => acquired.push(file),
            Err(error) if error.code == Code::NotCached => absent.push(error),
            Err(error) => return Err(error),
        }
    }
    absent.into_iter().reduce(with_missing_file).map_or(Ok(acquired), Err)
}

/// The digest and size of each download, on its first use.
pub fn hash_all(acquirer: &Acquirer, downloads: &[Download], reporter: Reporter) -> Result<Vec<Acquired<()>>> {
    let files: Vec<_> = downloads.iter().map(|download| vec![download]).collect();
    acquire_all(acquirer, &files, reporter, |_, _, _| Ok(()))
}

/// A listener that shows each file's own steps only with `--verbose`.
fn quietly(reporter: Reporter) -> impl Fn(&str, Event) + Sync {
    move |_, event| match event {
        Event::Step(text) => reporter.detail(text),
        Event::Bytes { .. } => {}
        other => reporter.send(other),
    }
}

/// The errors share their first line, and name their files below it.
fn with_missing_file(mut all: Error, next: Error) -> Error {
    all.message += next.message.find('\n').map_or("", |start| &next.message[start..]);
    all
}
