use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::{HeaderMap, RETRY_AFTER};

use super::{Failure, FailureKind, RetryPolicy, header_text};
use crate::{model::Reporter, sys::interrupt};

const MAX_RETRIES: usize = 4;
/// Connecting fails fast and mostly for good, so it gets fewer.
const MAX_CONNECT_RETRIES: usize = 2;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// Repeats `attempt` while it fails in a way that may pass.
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

/// Counts the failures in a row, and waits between them.
pub struct Retry {
    retry_policy: RetryPolicy,
    delays: ExponentialBackoff,
    failures: usize,
}

impl Retry {
    pub fn new(retry_policy: RetryPolicy) -> Self {
        let retries = match retry_policy {
            RetryPolicy::Full | RetryPolicy::QuickConnect => MAX_RETRIES,
            RetryPolicy::Shortcut => 1,
            RetryPolicy::OneTry => 0,
        };
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(200))
            .with_max_times(retries)
            .with_jitter()
            .build();
        Self { retry_policy, delays, failures: 0 }
    }

    pub fn wait_or_give_up(&mut self, mut failure: Failure, reporter: Reporter) -> Result<(), Failure> {
        self.failures += 1;
        let (may_pass, asked) = match &failure.cause {
            FailureKind::NoConnection => {
                (self.retry_policy == RetryPolicy::Full && self.failures <= MAX_CONNECT_RETRIES, None)
            }
            FailureKind::Cut => (true, None),
            FailureKind::Status(status, headers) => {
                (matches!(status.as_u16(), 408 | 429 | 500..), retry_after(headers))
            }
            FailureKind::SlowConnection | FailureKind::LeftTls | FailureKind::Unusable => (false, None),
        };
        let Some(backoff) = self.delays.next().filter(|_| may_pass) else {
            return Err(failure);
        };
        let delay = asked.unwrap_or_default().max(backoff);
        let most =
            if self.retry_policy == RetryPolicy::Shortcut { self.retry_policy.to_connect() } else { MAX_RETRY_AFTER };
        if delay > most {
            let (asked, most) = (delay.as_secs(), most.as_secs());
            failure.error.message += &format!(", and it asks for a wait of {asked} s; hatpin waits {most} s at most");
            return Err(failure);
        }
        reporter.step(format!("{}; trying again in {:.1} s", failure.error, delay.as_secs_f64()));
        Ok(interrupt::sleep(delay)?)
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = header_text(headers, RETRY_AFTER)?.trim();
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}
