//! Sends a large file to the disk while it is still being written, so that the sync before the switch has little left
//! to do.

use std::{
    io,
    panic::resume_unwind,
    sync::mpsc::{SyncSender, sync_channel},
    thread::{self, JoinHandle},
};

use fs_err as fs;

use crate::sys::os;

const BYTES_BETWEEN_SYNCS: u64 = 16 << 20;

#[derive(Default)]
pub struct Writeback {
    /// The size of the file when a sync was last requested.
    size_at_last_request: u64,
    /// Started at the first request, so that a small file costs no thread.
    worker: Option<Worker>,
}

/// A thread that syncs the file once for each request.
struct Worker {
    requests: SyncSender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Writeback {
    /// Notes that `file` has grown to `size`, and requests a sync if one is due.
    pub fn advance(&mut self, file: &fs::File, size: u64) -> io::Result<()> {
        if size - self.size_at_last_request < BYTES_BETWEEN_SYNCS {
            return Ok(());
        }
        self.size_at_last_request = size;

        if self.worker.is_none() {
            self.worker = Worker::start(file.try_clone()?);
        }
        if let Some(worker) = &self.worker {
            // If a request is already waiting, it covers these bytes too.
            let _ = worker.requests.try_send(());
        }
        Ok(())
    }

    /// Waits for the worker and returns its error. The kernel reports a failed write only once, so a later sync would
    /// not notice it.
    pub fn finish(self) -> io::Result<()> {
        let Some(Worker { requests, thread }) = self.worker else {
            return Ok(());
        };
        drop(requests);
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Worker {
    /// Returns `None` if no thread can be started. The sync before the switch then does all the work.
    fn start(file: fs::File) -> Option<Self> {
        let (requests, received) = sync_channel(1);
        let serve = move || received.iter().try_for_each(|()| os::write_back(&file));
        let thread = thread::Builder::new().spawn(serve).ok()?;
        Some(Self { requests, thread })
    }
}
