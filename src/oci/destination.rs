//! Where an image goes: to a directory, an archive or a registry.

use std::{
    ffi::OsStr,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use fs_err as fs;

use super::{
    Image, Reference, Registry, Repository,
    image::{Blob, BlobOrigin},
    layout,
};
use crate::{
    http::{Failure, Http, RequestBody, RetryPolicy, retrying},
    model::{Code, Error, Event, Reporter, Result},
    sys,
};

pub enum Destination {
    /// An OCI image layout.
    Directory(PathBuf),
    /// The same in a tar file, with what `docker load` needs besides.
    Archive(PathBuf),
    Registry(Box<Reference>),
}

impl Destination {
    /// Parses the value of `--to`.
    pub fn parse(value: &OsStr, cwd: &Path) -> Result<Self, String> {
        if let Some(text) = value.to_str()
            && text.contains("://")
        {
            let reference: Reference = text.parse()?;
            if reference.digest.is_some() {
                return Err("an image is pushed to a tag, since its digest follows from its content".to_owned());
            }
            return Ok(Self::Registry(Box::new(reference)));
        }
        if value.is_empty() {
            return Err("name a directory, a FILE.tar or oci://HOST/REPOSITORY:TAG".to_owned());
        }
        let path = cwd.join(value);
        // As the name of a directory, either of these would pass for a push or an archive that never happened.
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if name.contains(&b':') {
            return Err("to push to a registry, write oci://HOST/REPOSITORY:TAG".to_owned());
        }
        if [".tar.gz", ".tgz", ".tar.zst"].iter().any(|ending| name.ends_with(ending.as_bytes())) {
            return Err("name a FILE.tar, since the layers inside it are compressed already".to_owned());
        }
        if path.extension() == Some(OsStr::new("tar")) { Ok(Self::Archive(path)) } else { Ok(Self::Directory(path)) }
    }

    /// Finds, before anything is built, the reasons for which `deliver` would certainly fail.
    pub fn check(&self, http: &Http) -> Result<()> {
        match self {
            Self::Directory(dir) => layout::check_directory(dir),
            Self::Archive(path) => layout::check_archive(path),
            Self::Registry(_) if http.offline => Err(Code::Usage
                .because("--offline forbids a push")
                .hint("leave it out, or give --to a directory or a FILE.tar")),
            Self::Registry(_) => Ok(()),
        }
    }

    /// Writes the image. Its last step is the one that makes the image visible, so a failure leaves the old one.
    pub fn deliver(&self, image: &Image, jobs: usize, http: &Http, reporter: Reporter) -> Result<()> {
        match self {
            Self::Directory(dir) => layout::write_directory(image, dir),
            Self::Archive(path) => layout::write_archive(image, path),
            Self::Registry(reference) => push(image, reference, jobs, http, reporter),
        }
    }
}

fn push(image: &Image, reference: &Reference, jobs: usize, http: &Http, reporter: Reporter) -> Result<()> {
    let registry = Registry::new(reference.repository.clone(), RetryPolicy::Full);
    registry.expect_push(image.blobs.iter().find_map(|blob| mount_source(blob, &registry)));
    let explain = |failure: Failure| {
        let error = registry.explain(failure);
        Error { message: format!("cannot push to {reference}: {error}"), ..error }
    };

    let outcomes = sys::parallel_map(&image.blobs, jobs, |blob| {
        let subject = blob.descriptor.digest.short();
        let reporter = reporter.about(&subject);
        let outcome = retrying(RetryPolicy::Full, reporter, || push_blob(blob, &registry, http, reporter));
        reporter.send(Event::Done);
        outcome
    });
    for outcome in outcomes {
        outcome.map_err(explain)?;
    }

    let top = image.digest();
    for document in image.documents() {
        let digest = document.descriptor().digest;
        let name = if digest == top { reference.tag().to_owned() } else { format!("sha256:{digest}") };
        let put = || registry.put_manifest(&name, document.media_type, &document.bytes(), http, reporter);
        retrying(RetryPolicy::Full, reporter, put).map_err(explain)?;
    }
    Ok(())
}

fn push_blob(blob: &Blob, registry: &Registry, http: &Http, reporter: Reporter) -> Result<(), Failure> {
    let descriptor = &blob.descriptor;
    if registry.has_blob(descriptor, http, reporter)? {
        return Ok(());
    }
    if let Some(source) = mount_source(blob, registry)
        && registry.mount(descriptor, source, http, reporter)?
    {
        return Ok(());
    }
    let file = fs::File::open(blob.file()?).map_err(Error::from)?;
    reporter.step(format!("uploading {}", bytesize::ByteSize(descriptor.size).display().si()));
    registry.upload(descriptor, &RequestBody::File(Arc::new(file.into()), descriptor.size), http, reporter)
}

/// The repository of the same registry that already has this blob.
fn mount_source<'a>(blob: &Blob<'a>, registry: &Registry) -> Option<&'a Repository> {
    match blob.origin {
        BlobOrigin::Base(base) if base.repository().api == registry.repository.api => Some(base.repository()),
        _ => None,
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(path) | Self::Archive(path) => path.display().fmt(f),
            Self::Registry(reference) => write!(f, "{}:{}", reference.repository, reference.tag()),
        }
    }
}
