//! The ways in which a request fails, each with its message and its advice.

use std::{error::Error as StdError, io, time::Duration};

use reqwest::{StatusCode, blocking::Response, header::HeaderMap};
use url::Url;

use super::roots;
use crate::model::{Code, Env, Error, redacted};

/// A request that gave no usable answer, with enough detail to choose what to try next.
#[derive(Debug)]
pub struct Failure {
    pub cause: FailureKind,
    pub error: Error,
}

#[derive(Debug)]
pub enum FailureKind {
    /// The name did not resolve, or the connection was refused.
    NoConnection,
    /// No connection came about in the time allowed.
    SlowConnection,
    /// The connection broke or fell silent.
    Cut,
    /// The server answered with a status that is no success.
    Status(StatusCode, Box<HeaderMap>),
    /// An https source led to plain http.
    LeftTls,
    /// Asking again would not help.
    Unusable,
}

impl Failure {
    pub fn new(cause: FailureKind, url: &Url, why: impl std::fmt::Display) -> Self {
        let hint = "check the network and the proxy variables, or use --mirror";
        Self { cause, error: Code::Unreachable.because(format!("{}: {why}", redacted(url))).hint(hint) }
    }

    /// A failure that callers should treat like this status, although no server sent it.
    pub fn like(status: StatusCode, error: Error) -> Self {
        Self { cause: FailureKind::Status(status, Box::default()), error }
    }

    pub fn status(&self) -> Option<u16> {
        match &self.cause {
            FailureKind::Status(status, _) => Some(status.as_u16()),
            _ => None,
        }
    }

    pub fn hint(self, next_step: impl Into<String>) -> Self {
        Self { error: self.error.hint(next_step), ..self }
    }

    pub(super) fn of_status(url: &Url, response: &Response) -> Self {
        let status = response.status();
        let failure =
            Self::new(FailureKind::Status(status, Box::new(response.headers().clone())), url, format!("HTTP {status}"));
        match status.as_u16() {
            401 | 403 => failure.hint("check this host's credentials in ~/.netrc or .npmrc, and any proxy's rules"),
            404 | 410 => failure.hint("check that this version exists; a private GitHub release needs GITHUB_TOKEN"),
            429 | 500.. => failure.hint("try again later, or use --mirror"),
            _ => failure,
        }
    }

    pub(super) fn of_send(url: &Url, error: &reqwest::Error, env: &Env, stall_timeout: Duration) -> Self {
        let why = root_cause(error);
        if !error.is_connect() {
            if error.is_timeout() {
                return Self::silence(url, stall_timeout);
            }
            return Self::new(FailureKind::Cut, url, why);
        }

        if why.contains("certificate") {
            Self::new(FailureKind::Unusable, url, format!("{why} (trusting {})", roots::describe(env)))
                .hint(format!("for a private CA or a proxy that inspects TLS, {}", roots::how_to_add()))
        } else if error.is_timeout() {
            Self::new(FailureKind::SlowConnection, url, "no connection in time")
        } else {
            Self::new(FailureKind::NoConnection, url, format!("cannot connect: {why}"))
        }
    }

    pub(super) fn of_read(url: &Url, error: &io::Error, stall_timeout: Duration) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>()) {
            Some(inner) if inner.is_timeout() => Self::silence(url, stall_timeout),
            _ => Self::new(FailureKind::Cut, url, format!("the transfer broke off: {}", root_cause(error))),
        }
    }

    fn silence(url: &Url, stall_timeout: Duration) -> Self {
        Self::new(FailureKind::Cut, url, format!("silent for {} s", stall_timeout.as_secs_f64()))
            .hint("check the network, or raise --stall-timeout")
    }
}

/// The message of the innermost error. The outer ones are vague, and they quote the URL with its query, which may be
/// secret.
pub fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }
    innermost.to_string()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { cause: FailureKind::Unusable, error }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}
