//! Tells a tool's own files from those of its dependencies. Only its own files have their signer checked.

use crate::{
    lock::{Ecosystem, Lock},
    manifest::Pin,
    model::{Digest, PublishedDigest, Result, Source},
};

/// One of a tool's own files.
#[derive(Clone)]
pub struct HashedFile {
    pub source: Source,
    pub sha256: Digest,
    /// The published digests that its bytes were found to match.
    pub published_digests: Vec<PublishedDigest>,
}

impl HashedFile {
    pub fn new(source: Source, sha256: Digest) -> Self {
        Self { source, sha256, published_digests: Vec::new() }
    }
}

/// The artifacts of a pin, or the files of its own package. A pin whose lock cannot be read has none.
pub fn of_pin(pin: Pin) -> Result<Vec<HashedFile>> {
    if let Some(lock) = pin.lock() {
        return Ok(lock.map(of_lock).unwrap_or_default());
    }
    let mut files = Vec::new();
    for artifact in pin.artifacts(None) {
        files.push(HashedFile::new(artifact.source(&pin.tool.version)?, artifact.sha256));
    }
    Ok(files)
}

/// The files of the package that a lock was made for.
pub fn of_lock(lock: &Lock) -> Vec<HashedFile> {
    let own_url = lock.made_from.own_url(&lock.made_from.version).ok().flatten();
    let mut files = Vec::new();
    for (source, sha256) in lock.files() {
        if !is_own(lock, &source) {
            continue;
        }
        // A package from a URL must not be confused with a registry's package of the same name.
        let source = match &own_url {
            Some(url) => Source::Url(url.clone()),
            None => source,
        };
        files.push(HashedFile::new(source, sha256));
    }
    files
}

fn is_own(lock: &Lock, source: &Source) -> bool {
    let tool_version = &lock.made_from.version;
    match (&lock.made_from.ecosystem, source) {
        (Ecosystem::Python { requirements, .. }, Source::Wheel(wheel)) => {
            let own = requirements.first().and_then(|requirement| requirement.fill(tool_version).ok());
            own.is_some_and(|own| own.name.as_ref() == wheel.project())
        }
        (Ecosystem::Node { package: own, .. }, Source::Npm { package, version }) => {
            package == own && version == tool_version
        }
        _ => false,
    }
}
