//! Decides whether bytes are the expected ones, and what a failure at one source means for the others.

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

/// Why one source did not give the file.
pub enum SourceFailure {
    /// The next source may be tried.
    Unreachable(Failure),
    /// The download does not have the expected digest.
    WrongBytes(Error),
    /// No other source would do better.
    Fatal(Error),
}

pub const HTML_HINT: &str = "a proxy or a login page may be in the way, or the URL may be a page about the file";

pub fn matches(expected: &Expected, summary: &StreamSummary) -> bool {
    !summary.overflowed && expected.digests().contains(&summary.sha256)
}

/// The error for a download that `matches` has refused.
pub fn mismatch(source: &Source, expected: &Expected, summary: &StreamSummary) -> Error {
    let wanted = expected.digests().iter().map(Digest::to_string).collect::<Vec<_>>().join(" or ");
    let actual = match expected.size() {
        Some(size) if summary.overflowed => format!("is longer than the pinned {size} bytes"),
        _ => format!("has {}", summary.sha256),
    };
    let difference = format!("expected SHA-256 {wanted}, but the download {actual}");
    if summary.is_html {
        return Code::DigestMismatch.because(format!("{source}: got an HTML page; {difference}")).hint(HTML_HINT);
    }
    Code::DigestMismatch.because(format!("{source}: {difference}"))
}

/// Requires a download to match every digest that was published for it.
pub fn confirm_published(
    source: &Source,
    published_digests: &[PublishedDigest],
    summary: &StreamSummary,
) -> Result<()> {
    for (published, actual) in published_digests.iter().zip(&summary.hashes) {
        if !published.digests.contains(actual) {
            return Err(differs_from_published(source, published, &const_hex::encode(actual)));
        }
    }
    Ok(())
}

fn differs_from_published(source: &Source, published: &PublishedDigest, actual: &str) -> Error {
    let expected = comma_list(published.digests.iter().map(const_hex::encode));
    let not_as_reviewed = |reviewed_in: &str| {
        Code::DigestMismatch
            .because(format!("{source} has {actual}, but {reviewed_in} says {expected}"))
            .hint("the file is not the one that was reviewed, so do not trust it")
    };
    match published.origin {
        DigestOrigin::Pin => changed(source, &expected, actual),
        DigestOrigin::Given => not_as_reviewed("--sha256"),
        DigestOrigin::MiseLock => not_as_reviewed("mise's lock"),
        origin => Code::DigestMismatch
            .because(format!("{source} has {actual}, but its published {} is {expected}", origin.name()))
            .hint("the download is not what its publisher describes: check any mirror or proxy, or tell them"),
    }
}

/// Requires that `lock` holds the digest `read`. A file that is read twice on its way into a lock must be the same
/// both times.
pub fn require_locked(source: &Source, read: Digest, lock: &Lock) -> Result<()> {
    if lock.files().values().any(|locked| *locked == read) {
        return Ok(());
    }
    Err(Code::DigestMismatch.because(format!("{source} changed while it was being locked")).hint("do not trust it"))
}

/// Fails if a published file has changed since it was pinned. If the user has allowed that, it only warns.
pub fn accept_change(source: &Source, pinned: Digest, now: Digest, is_allowed: bool, reporter: Reporter) -> Result<()> {
    if pinned == now {
        return Ok(());
    }
    let error = changed(source, pinned, now);
    if !is_allowed {
        return Err(error);
    }
    reporter.warn(error.message);
    Ok(())
}

fn changed(source: &Source, pinned: impl Display, now: impl Display) -> Error {
    Code::DigestMismatch.because(format!("{source} is pinned as {pinned}, but now has {now}"))
}

/// Requires the alternatives for each target to hold the same programs. Each build comes with the hashes of its commands.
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

/// Requires the unpacked `files` to match the pinned `tree`. The download has matched its own digest by now, so the
/// cause of a difference is in the manifest or in the unpacking.
pub fn require_tree(plan: &Plan, source: &Source, pinned: TreeDigest, files: &Tree) -> Result<()> {
    if pinned.describes(files) {
        return Ok(());
    }
    let Plan { tool, version, .. } = plan;
    Err(Code::DigestMismatch
        .because(format!("{source} unpacks to {}, but its `tree` is {pinned}", TreeDigest::of(files)))
        .hint(format!("if `sha256`, `root`, `bin` or `format` was edited, run `hatpin update {tool}@{version}`")))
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
    fn from(failure: SourceFailure) -> Self {
        match failure {
            SourceFailure::Unreachable(failure) => failure.error,
            SourceFailure::WrongBytes(error) | SourceFailure::Fatal(error) => error,
        }
    }
}
