//! Ctrl-C sets a flag, and the work unwinds so that its guards clean up.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::model::{Code, Result};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

pub fn listen() {
    // If this fails, the signal ends the process at once, which is safe too: the next run sweeps up.
    let _ = super::os::raise_on_stop(REQUESTED.clone());
}

/// From now on a signal is another process's to act on.
#[cfg(windows)]
pub(super) fn hand_over() {
    listen();
    IS_HANDED_OVER.store(true, Ordering::Relaxed);
}

pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) && !IS_HANDED_OVER.load(Ordering::Relaxed) {
        return Err(Code::Interrupted.because("interrupted").hint("run the command again to finish"));
    }
    Ok(())
}

pub fn sleep(duration: Duration) -> Result<()> {
    let end = Instant::now() + duration;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(left.min(Duration::from_millis(20)));
    }
    Ok(())
}
