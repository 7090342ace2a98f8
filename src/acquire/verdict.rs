//! Whether bytes are the expected ones, and what a miss means for the other sources.

use std::io;

use super::stream::Seen;
use crate::{
    http::Failure,
    model::{Code, Error, Expected, Source, limits},
};

pub enum Miss {
    Unreachable(Failure),
    WrongBytes(Error),
    /// No other source would do better.
    Fatal(Error),
}

pub const HTML_HINT: &str = "a proxy or a login page may be in the way, or the URL may be a page about the file";

pub fn matches(expected: &Expected, seen: &Seen) -> bool {
    !seen.overflowed && expected.digests().contains(&seen.sha256)
}

pub fn mismatch(source: &Source, expected: &Expected, seen: &Seen) -> Error {
    let wanted: Vec<_> = expected.digests().iter().map(ToString::to_string).collect();
    let page = if seen.is_html { "got an HTML page; " } else { "" };
    let actual = match expected.size() {
        Some(size) if seen.overflowed => format!("is longer than the pinned {size} bytes"),
        _ => format!("has {}", seen.sha256),
    };
    let error = Code::DigestMismatch
        .because(format!("{source}: {page}expected SHA-256 {}, but the download {actual}", wanted.join(" or ")));
    if seen.is_html { error.hint(HTML_HINT) } else { error }
}

pub fn too_large() -> Error {
    Code::TooLarge
        .because(format!("the download is past hatpin's limit of {} GiB", limits::DOWNLOAD_BYTES / limits::GIB))
        .hint("check that the pin names the right file")
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        match failure.error.code {
            Code::Unreachable | Code::NotCached => Self::Unreachable(failure),
            _ => Self::Fatal(failure.error),
        }
    }
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Failure::from(error).into()
    }
}

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<Miss> for Error {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Unreachable(failure) => failure.error,
            Miss::WrongBytes(error) | Miss::Fatal(error) => error,
        }
    }
}
