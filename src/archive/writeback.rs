//! Sends a large file to the disk while it is still being written, so that the sync before the
//! switch finds little left to do.

use std::{
    io,
    panic::resume_unwind,
    sync::mpsc::{SyncSender, sync_channel},
    thread::{self, JoinHandle},
};

use fs_err as fs;

const STRIDE: u64 = 16 << 20;

#[derive(Default)]
pub struct Writeback {
    asked_at: u64,
    /// Started at the first stride, so small files cost no thread.
    worker: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

impl Writeback {
    pub fn advance(&mut self, file: &fs::File, written: u64) -> io::Result<()> {
        if written - self.asked_at < STRIDE {
            return Ok(());
        }
        self.asked_at = written;
        if self.worker.is_none() {
            let (file, (ask, asked)) = (file.try_clone()?, sync_channel(1));
            let worker = thread::Builder::new().spawn(move || asked.iter().try_for_each(|()| file.sync_data()));
            // Without a thread, the sync before the switch does it all.
            self.worker = worker.ok().map(|worker| (ask, worker));
        }
        // If one is waiting already, it covers these bytes too.
        let _ = self.worker.as_ref().map(|(ask, _)| ask.try_send(()));
        Ok(())
    }

    /// A failed sync is reported only once, so the later one would not notice it.
    pub fn finish(self) -> io::Result<()> {
        let Some((ask, worker)) = self.worker else {
            return Ok(());
        };
        drop(ask);
        worker.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}
