//! Caches on servers that a team already runs. They are asked by digest, and never trusted.

mod docker;
mod oci;

use std::{
    io::Read,
    str::FromStr,
    sync::atomic::{AtomicBool, Ordering},
};

pub use oci::Registry;
use url::Url;

use crate::{
    http::{Http, Integrity, Request, RetryPolicy, Transfer},
    model::{Digest, Reporter, Result, redacted},
};

const PLACEHOLDER: &str = "{sha256}";

pub struct SharedCache {
    place: SharedCacheKind,
    /// For messages, so without credentials.
    pub name: String,
    /// One outage is enough: later tools do not wait for it again.
    is_down: AtomicBool,
}

enum SharedCacheKind {
    Registry(Box<Registry>),
    Static(String),
}

/// A file's bytes, and how many there are if that is known.
pub type Body<'a> = (Box<dyn Read + Send + 'a>, Option<u64>);

impl SharedCache {
    /// The registry, if it is one. To be called before anything is pulled from it.
    pub fn for_pushing(&self) -> Option<&Registry> {
        let SharedCacheKind::Registry(registry) = &self.place else {
            return None;
        };
        registry.expect_push();
        Some(registry)
    }

    /// `None` if it does not have the file, or is not to be asked.
    pub fn open<'a>(&'a self, sha256: Digest, http: &'a Http<'a>, reporter: Reporter<'a>) -> Result<Option<Body<'a>>> {
        let is_local = self.name.starts_with("file:");
        if self.is_down.load(Ordering::Relaxed) || (http.offline && !is_local) {
            return Ok(None);
        }
        let opened = match &self.place {
            SharedCacheKind::Registry(registry) => registry.pull(sha256, http, reporter),
            SharedCacheKind::Static(template) => open_static(template, sha256, http, reporter),
        };
        let transfer = opened.inspect_err(|_| self.is_down.store(true, Ordering::Relaxed))?;
        Ok(transfer.map(|transfer| {
            let total = transfer.total;
            (Box::new(transfer) as _, total)
        }))
    }
}

fn open_static<'a>(
    template: &str,
    sha256: Digest,
    http: &'a Http<'a>,
    reporter: Reporter<'a>,
) -> Result<Option<Transfer<'a>>> {
    let Ok(url) = Url::parse(&template.replace(PLACEHOLDER, &sha256.to_string())) else {
        return Ok(None);
    };
    if url.scheme() == "file" && url.to_file_path().is_ok_and(|path| matches!(path.try_exists(), Ok(false))) {
        return Ok(None);
    }
    let request = Request { retry_policy: RetryPolicy::Shortcut, integrity: Integrity::Pinned, ..Request::new(url) };
    match Transfer::open(http, request, 0, reporter) {
        Ok(transfer) => Ok(Some(transfer)),
        Err(failure) if failure.status() == Some(404) => Ok(None),
        // A bucket that may not be listed says this of a missing file too, so it is no outage.
        Err(failure) if failure.status() == Some(403) => {
            reporter.warn(format!("the shared cache refused or lacks a file: {}", failure.error));
            Ok(None)
        }
        Err(failure) => Err(failure.error),
    }
}

impl FromStr for SharedCache {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || {
            format!("a shared cache is oci://HOST/REPOSITORY, or an https, http or file URL with {PLACEHOLDER} in it")
        };
        let url = Url::parse(&text.replace(PLACEHOLDER, "sha256-digest")).map_err(|_| usage())?;
        let place = match url.scheme() {
            "oci" | "oci+http" => SharedCacheKind::Registry(Box::new(Registry::at(&url)?)),
            "https" | "http" | "file" if text.contains(PLACEHOLDER) => SharedCacheKind::Static(text.to_owned()),
            _ => return Err(usage()),
        };
        Ok(Self { place, name: redacted(&url).replace("sha256-digest", PLACEHOLDER), is_down: AtomicBool::new(false) })
    }
}
