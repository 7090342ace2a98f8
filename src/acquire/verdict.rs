//! Whether bytes are the expected ones, and what a miss means for the other sources.

use std::{fmt::Display, io};

use super::stream::StreamSummary;
use crate::{
    http::Failure,
    lock::Lock,
    model::{
        Code, Digest, DigestOrigin, Error, Expected, PublishedDigest, Reporter, Result, Source, Target, Tree,
        TreeDigest, comma_list, limits,
    },
    plan::Plan,
};

pub enum SourceFailure {
    Unreachable(Failure),
    WrongBytes(Error),
    /// No other source would do better.
    Fatal(Error),
}

pub const HTML_HINT: &str = "a proxy or a login page may be in the way, or the URL may be a page about the file";

pub fn matches(expected: &Expected, seen: &StreamSummary) -> bool {
    !seen.overflowed && expected.digests().contains(&seen.sha256)
}

pub fn mismatch(source: &Source, expected: &Expected, seen: &StreamSummary) -> Error {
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

/// Each claim must hold.
pub fn confirm(source: &Source, published_digests: &[PublishedDigest], seen: &StreamSummary) -> Result<()> {
    let Some((published_digest, ours)) = published_digests
        .iter()
        .zip(&seen.for_claims)
        .find(|(published_digest, ours)| !published_digest.digests.contains(ours))
    else {
        return Ok(());
    };
    let (ours, theirs) = (hex::encode(ours), comma_list(published_digest.digests.iter().map(hex::encode)));
    Err(match published_digest.origin {
        DigestOrigin::Pin => changed(source, theirs, ours),
        DigestOrigin::MiseLock | DigestOrigin::Given => Code::DigestMismatch
            .because(format!(
                "{source} has {ours}, but {} says {theirs}",
                if published_digest.origin == DigestOrigin::Given { "--sha256" } else { "mise's lock" }
            ))
            .hint("the file is not the one that was reviewed, so do not trust it"),
        origin => Code::DigestMismatch
            .because(format!("{source} has {ours}, but its published {} is {theirs}", origin.name()))
            .hint("the download is not what its publisher describes: check any mirror or proxy, or tell them"),
    })
}

/// A file that is read twice on its way into a lock must be the same both times.
pub fn require_locked(source: &Source, read: Digest, lock: &Lock) -> Result<()> {
    match lock.files().values().any(|locked| *locked == read) {
        true => Ok(()),
        false => Err(Code::DigestMismatch
            .because(format!("{source} changed while it was being locked"))
            .hint("do not trust it")),
    }
}

/// A published file must never change. Where the user has waived that, it is a warning.
pub fn accept_change(source: &Source, pinned: Digest, now: Digest, is_waived: bool, reporter: Reporter) -> Result<()> {
    match (pinned == now, is_waived) {
        (true, _) => {}
        (false, true) => reporter.warn(changed(source, pinned, now).message),
        (false, false) => return Err(changed(source, pinned, now)),
    }
    Ok(())
}

fn changed(source: &Source, pinned: impl Display, now: impl Display) -> Error {
    Code::DigestMismatch.because(format!("{source} is pinned as {pinned}, but now has {now}"))
}

/// Alternatives for one target vouch for each other. Each is given with the hashes of its commands.
pub fn require_same_programs<P: PartialEq>(builds: &[(Target, &Source, P)]) -> Result<()> {
    for (target, source, programs) in builds {
        if let Some((_, other, _)) = builds.iter().find(|(theirs, _, others)| theirs == target && others != programs) {
            return Err(Code::DigestMismatch
                .because(format!(
                    "the alternatives for {target} do not hold the same executables:\n  {source}\n  {other}"
                ))
                .hint("ask the publisher why, or keep only the source that you trust"));
        }
    }
    Ok(())
}

/// The download has matched its digest by now, so the cause is in the manifest or in the unpacking.
pub fn require_tree(
    Plan { tool, version, .. }: &Plan,
    source: &Source,
    pinned: TreeDigest,
    files: &Tree,
) -> Result<()> {
    match TreeDigest::of(files) {
        found if found == pinned => Ok(()),
        found => Err(Code::DigestMismatch
            .because(format!("{source} unpacks to {found}, but its `tree` is {pinned}"))
            .hint(format!("if `sha256`, `root`, `bin` or `format` was edited, run `hatpin update {tool}@{version}`"))),
    }
}

pub fn too_large() -> Error {
    Code::TooLarge
        .because(format!("the download is past hatpin's limit of {} GiB", limits::DOWNLOAD_BYTES / limits::GIB))
        .hint("check that the pin names the right file")
}

impl From<Failure> for SourceFailure {
    fn from(failure: Failure) -> Self {
        match failure.error.code {
            Code::Unreachable | Code::NotCached => Self::Unreachable(failure),
            _ => Self::Fatal(failure.error),
        }
    }
}

impl From<Error> for SourceFailure {
    fn from(error: Error) -> Self {
        Failure::from(error).into()
    }
}

impl From<io::Error> for SourceFailure {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<SourceFailure> for Error {
    fn from(miss: SourceFailure) -> Self {
        match miss {
            SourceFailure::Unreachable(failure) => failure.error,
            SourceFailure::WrongBytes(error) | SourceFailure::Fatal(error) => error,
        }
    }
}
