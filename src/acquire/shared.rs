//! Shared caches, on servers that a team already runs. A file is requested by its digest, and is verified like any
//! other download.

use std::{
    io::Read,
    str::FromStr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use fs_err as fs;
use serde_json::json;
use url::Url;

use crate::{
    http::{Failure, Http, Integrity, Request, RequestBody, RetryPolicy, Transfer, retrying},
    model::{Digest, Error, Reporter, Result, redacted},
    oci::{Descriptor, Registry, Repository, media_type},
};

const PLACEHOLDER: &str = "{sha256}";

pub struct SharedCache {
    kind: SharedCacheKind,
    /// The address without credentials, for messages.
    pub name: String,
    /// Set after the first outage, so that later downloads do not wait for it again.
    is_down: AtomicBool,
}

enum SharedCacheKind {
    Registry(Box<RegistryCache>),
    /// A URL in which the digest takes the place of `PLACEHOLDER`.
    Static(String),
}

/// A repository of an OCI registry that holds each file as a blob.
pub struct RegistryCache {
    registry: Registry,
    /// Pushes share the config blob, and a registry may refuse a manifest while one of its blobs is being uploaded.
    push_lock: Mutex<()>,
}

/// A file's bytes, and how many there are if that is known.
pub type Body<'a> = (Box<dyn Read + Send + 'a>, Option<u64>);

impl SharedCache {
    /// Prepares for `cache push`, and so must be called before any download. `None` if this is not a registry.
    pub fn for_pushing(&self) -> Option<&RegistryCache> {
        let SharedCacheKind::Registry(cache) = &self.kind else {
            return None;
        };
        cache.registry.expect_push(None);
        Some(cache)
    }

    /// Returns `None` if the cache lacks the file, is down, or would need the network under `--offline`.
    pub fn open<'a>(&'a self, sha256: Digest, http: &'a Http<'a>, reporter: Reporter<'a>) -> Result<Option<Body<'a>>> {
        let is_local = self.name.starts_with("file:");
        if self.is_down.load(Ordering::Relaxed) || (http.offline && !is_local) {
            return Ok(None);
        }
        let opened = match &self.kind {
            SharedCacheKind::Registry(cache) => cache.registry.open_blob(sha256, http, reporter),
            SharedCacheKind::Static(template) => open_static(template, sha256, http, reporter),
        };
        match opened {
            Ok(Some(transfer)) => {
                let total = transfer.total;
                Ok(Some((Box::new(transfer), total)))
            }
            Ok(None) => Ok(None),
            Err(error) => {
                self.is_down.store(true, Ordering::Relaxed);
                Err(error)
            }
        }
    }
}

impl RegistryCache {
    /// Uploads a file unless it is there, and returns whether it did. The file also gets a tag, because a registry's
    /// garbage collection keeps only what a tag leads to.
    pub fn push(&self, sha256: Digest, size: u64, file: fs::File, http: &Http, reporter: Reporter) -> Result<bool> {
        const EMPTY_CONFIG: &[u8] = b"{}";

        let blob = Descriptor::new(media_type::BYTES, sha256, size);
        let content = RequestBody::File(Arc::new(file.into()), size);
        let config = Descriptor::of_bytes(media_type::EMPTY_CONFIG, EMPTY_CONFIG);
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": media_type::MANIFEST,
            "artifactType": "application/vnd.hatpin.download.v1",
            "config": config,
            "layers": [blob],
        })
        .to_string();
        let tag = format!("sha256-{sha256}");

        let _guard = self.push_lock.lock();
        let mut uploaded = false;
        let pushed = retrying(RetryPolicy::Full, reporter, || {
            uploaded |= self.upload_if_missing(&blob, &content, http, reporter)?;
            self.upload_if_missing(&config, &RequestBody::Bytes(EMPTY_CONFIG.into()), http, reporter)?;
            self.registry.put_manifest(&tag, media_type::MANIFEST, manifest.as_bytes(), http, reporter)
        });
        if let Err(failure) = pushed {
            let error = self.registry.explain(failure);
            let message = format!("cannot push {sha256} to {}: {error}", self.registry.host());
            return Err(Error { message, ..error });
        }
        Ok(uploaded)
    }

    fn upload_if_missing(
        &self,
        blob: &Descriptor,
        content: &RequestBody,
        http: &Http,
        reporter: Reporter,
    ) -> Result<bool, Failure> {
        if self.registry.has_blob(blob, http, reporter)? {
            return Ok(false);
        }
        self.registry.upload(blob, content, http, reporter)?;
        Ok(true)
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
        // A bucket that may not be listed also answers 403 for a missing file, so this is not an outage.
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
        // The placeholder's braces would not survive parsing as a URL.
        const STAND_IN: &str = "sha256-digest";

        let usage = || {
            format!("a shared cache is oci://HOST/REPOSITORY, or an https, http or file URL with {PLACEHOLDER} in it")
        };
        let url = Url::parse(&text.replace(PLACEHOLDER, STAND_IN)).map_err(|_| usage())?;
        let kind = match url.scheme() {
            "oci" | "oci+http" => {
                let registry = Registry::new(Repository::from_url(&url)?, RetryPolicy::Shortcut);
                SharedCacheKind::Registry(Box::new(RegistryCache { registry, push_lock: Mutex::default() }))
            }
            "https" | "http" | "file" if text.contains(PLACEHOLDER) => SharedCacheKind::Static(text.to_owned()),
            _ => return Err(usage()),
        };
        Ok(Self { kind, name: redacted(&url).replace(STAND_IN, PLACEHOLDER), is_down: AtomicBool::new(false) })
    }
}
