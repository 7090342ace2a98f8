//! Decides which failures are worth another attempt, and how long to wait before it.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::RETRY_AFTER;

use super::{Failure, FailureKind};
use crate::{model::Reporter, sys::interrupt};

const FIRST_DELAY: Duration = Duration::from_millis(200);
/// A refused connection or an unknown name seldom goes away, so it gets fewer retries than other failures.
const MAX_CONNECT_RETRIES: usize = 2;

/// How hard a request is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetryPolicy {
    Full,
    /// Gives up on a host that does not connect at once, because another source can be tried.
    QuickConnect,
    /// For a shared cache, which is only a shortcut. It gets one retry.
    Shortcut,
    /// For an answer that is optional, or that the caller asks for again itself.
    OneTry,
}

impl RetryPolicy {
    /// How long it may take to look up the name and connect.
    pub(super) fn connect_timeout(self) -> Duration {
        match self {
            Self::Full => Duration::MAX,
            Self::QuickConnect => Duration::from_millis(1500),
            // This is longer, so that a busy shared cache does not send a whole fleet upstream.
            Self::Shortcut | Self::OneTry => Duration::from_secs(5),
        }
    }

    fn max_retries(self) -> usize {
        match self {
            Self::Full | Self::QuickConnect => 4,
            Self::Shortcut => 1,
            Self::OneTry => 0,
        }
    }

    /// The longest wait that a server may ask for.
    fn max_delay(self) -> Duration {
        if self == Self::Shortcut { self.connect_timeout() } else { Duration::from_secs(60) }
    }
}

/// Repeats `attempt` for as long as its failure may be temporary and the policy allows.
pub fn retrying<T>(
    retry_policy: RetryPolicy,
    reporter: Reporter,
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut retry = Retry::new(retry_policy);
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(failure) => retry.wait_or_give_up(failure, reporter)?,
        }
    }
}

/// Counts consecutive failures, and waits between them.
pub struct Retry {
    policy: RetryPolicy,
    delays: ExponentialBackoff,
    failures: usize,
}

impl Retry {
    pub fn new(policy: RetryPolicy) -> Self {
        let delays =
            ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(policy.max_retries()).with_jitter();
        Self { policy, delays: delays.build(), failures: 0 }
    }

    /// Sleeps until the next attempt is due, or returns `failure` if there should be none.
    pub fn wait_or_give_up(&mut self, mut failure: Failure, reporter: Reporter) -> Result<(), Failure> {
        self.failures += 1;
        let backoff = match self.delays.next() {
            Some(backoff) if self.may_be_temporary(&failure.cause) => backoff,
            _ => return Err(failure),
        };

        let delay = requested_delay(&failure.cause).unwrap_or_default().max(backoff);
        if delay > self.policy.max_delay() {
            failure.error.message += &format!(
                ", and it asks for a wait of {} s; hatpin waits {} s at most",
                delay.as_secs(),
                self.policy.max_delay().as_secs()
            );
            return Err(failure);
        }
        reporter.note(format!("{}; trying again in {:.1} s", failure.error, delay.as_secs_f64()));
        Ok(interrupt::sleep(delay)?)
    }

    fn may_be_temporary(&self, cause: &FailureKind) -> bool {
        match cause {
            FailureKind::NoConnection => self.policy == RetryPolicy::Full && self.failures <= MAX_CONNECT_RETRIES,
            FailureKind::Cut => true,
            FailureKind::Status(status, _) => matches!(status.as_u16(), 408 | 429 | 500..),
            FailureKind::SlowConnection | FailureKind::LeftTls | FailureKind::Unusable => false,
        }
    }
}

/// The wait that the server's `Retry-After` header asks for. It holds either seconds or a date.
fn requested_delay(cause: &FailureKind) -> Option<Duration> {
    let FailureKind::Status(_, headers) = cause else {
        return None;
    };
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()
}
