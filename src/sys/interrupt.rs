//! Cooperative cancellation. A signal only sets a flag. Long loops call `check`, whose error returns through the
//! callers, so that their destructors clean up.

use std::{
    io,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use crate::model::{Code, Result};

static STOP_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Set once signals are meant for a child, and no longer for hatpin.
static IS_HANDED_OVER: AtomicBool = AtomicBool::new(false);

/// Installs the signal handlers.
pub fn listen() {
    // If this fails, a signal ends the process at once. That is safe too, because the next run cleans up.
    let _ = set_flag_on_signal(STOP_REQUESTED.clone());
}

/// Catches the signals that ask hatpin to stop, except those that its caller ignores, as `nohup` does.
#[cfg(unix)]
fn set_flag_on_signal(flag: Arc<AtomicBool>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let ignored_mask = ignored_signal_mask();
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        let should_catch = match ignored_mask {
            Some(mask) => mask & (1 << (signal - 1)) == 0,
            // Without `/proc` there is no telling, so SIGHUP keeps the disposition that it inherited.
            None => signal != SIGHUP,
        };
        if should_catch {
            signal_hook::flag::register(signal, flag.clone())?;
        }
    }
    Ok(())
}

/// The signals that this process ignores, with one bit for each. Only Linux reports them.
#[cfg(unix)]
fn ignored_signal_mask() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

#[cfg(windows)]
fn set_flag_on_signal(flag: Arc<AtomicBool>) -> io::Result<()> {
    ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed)).map_err(io::Error::other)
}

/// Makes hatpin survive and ignore Ctrl-C from now on, so that its child decides what to do.
#[cfg(windows)]
pub(super) fn hand_over() {
    listen();
    IS_HANDED_OVER.store(true, Ordering::Relaxed);
}

/// Fails with `Code::Interrupted` if a signal has asked hatpin to stop.
pub fn check() -> Result<()> {
    if STOP_REQUESTED.load(Ordering::Relaxed) && !IS_HANDED_OVER.load(Ordering::Relaxed) {
        return Err(Code::Interrupted.because("interrupted").hint("run the command again to finish"));
    }
    Ok(())
}

/// Sleeps, but fails early if a signal arrives.
pub fn sleep(duration: Duration) -> Result<()> {
    let deadline = Instant::now() + duration;
    while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
        check()?;
        std::thread::sleep(remaining.min(Duration::from_millis(20)));
    }
    Ok(())
}
