//! Gets a base image by its digest. Every part of it is verified, and is kept for the next build.

use std::path::PathBuf;

use fs_err as fs;
use serde::Deserialize;
use serde_json::Value;

use super::{BlobStore, Descriptor, Reference, Registry, Repository, media_type};
use crate::{
    http::{Http, RetryPolicy},
    model::{Arch, Code, Digest, Error, Reporter, Result, comma_list, limits},
};

/// Where a base comes from: one image, or an index with an image for each platform.
pub struct BaseSource<'a> {
    reference: &'a Reference,
    digest: Digest,
    registry: Registry,
    store: &'a BlobStore,
    http: &'a Http<'a>,
    reporter: Reporter<'a>,
}

/// The base's image for one platform.
pub struct BaseImage<'a> {
    pub(super) source: &'a BaseSource<'a>,
    /// The digest of its manifest.
    pub(super) digest: Digest,
    pub(super) config: Value,
    pub(super) layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ManifestOrIndex {
    Manifest { config: Descriptor, layers: Vec<Descriptor> },
    Index { manifests: Vec<IndexEntry> },
}

#[derive(Deserialize)]
struct IndexEntry {
    digest: Digest,
    #[serde(default)]
    platform: Value,
}

impl<'a> BaseSource<'a> {
    /// Refuses a reference that has no digest.
    pub fn new(
        reference: &'a Reference,
        store: &'a BlobStore,
        http: &'a Http<'a>,
        reporter: Reporter<'a>,
    ) -> Result<Self> {
        let registry = Registry::new(reference.repository.clone(), RetryPolicy::Full);
        match reference.digest {
            Some(digest) => Ok(Self { reference, digest, registry, store, http, reporter }),
            None => Err(refuse_tag(reference, &registry, http, reporter)),
        }
    }

    pub(super) fn repository(&self) -> &Repository {
        &self.reference.repository
    }

    /// Gets the manifest and the configuration for Linux on `arch`. The layers are downloaded when they are needed.
    pub fn image_for(&'a self, arch: Arch) -> Result<BaseImage<'a>> {
        let mut digest = self.digest;
        // An index may hold another index. A cycle is impossible, since each names the next by its digest.
        let (config, mut layers) = loop {
            match self.manifest(digest)? {
                ManifestOrIndex::Manifest { config, layers } => break (config, layers),
                ManifestOrIndex::Index { manifests } => digest = self.choose(&manifests, arch)?,
            }
        };

        for layer in &mut layers {
            let oci_name = media_type::of_layer(&layer.media_type)
                .ok_or_else(|| self.unusable(&format!("it has a layer of the type {:?}", layer.media_type)))?;
            layer.media_type = oci_name.to_owned();
        }

        if config.size > limits::MANIFEST_BYTES {
            return Err(self.unusable("its configuration is too large"));
        }
        let config: Value = serde_json::from_slice(&fs::read(self.blob(&config)?)?).unwrap_or_default();
        let has_each_layer = config["rootfs"]["diff_ids"].as_array().map(Vec::len) == Some(layers.len());
        if !has_each_layer || !(config["config"].is_object() || config["config"].is_null()) {
            return Err(self.unusable("its configuration is malformed"));
        }
        if !is_linux_on(&config, arch) {
            return Err(self.lacks(arch, [&config]));
        }
        Ok(BaseImage { source: self, digest, config, layers })
    }

    /// Of the entries for `arch`, the one for the oldest CPU is taken. Attestations have the platform `unknown`.
    fn choose(&self, entries: &[IndexEntry], arch: Arch) -> Result<Digest> {
        let for_arch = entries.iter().filter(|entry| is_linux_on(&entry.platform, arch));
        if let Some(entry) = for_arch.min_by_key(|entry| entry.platform["variant"].as_str()) {
            return Ok(entry.digest);
        }
        match entries {
            [only] if only.platform.is_null() => Ok(only.digest),
            _ => Err(self.lacks(arch, entries.iter().map(|entry| &entry.platform))),
        }
    }

    fn manifest(&self, digest: Digest) -> Result<ManifestOrIndex> {
        if !self.store.has(digest) {
            let bytes = self.registry.get_manifest(&format!("sha256:{digest}"), self.http, self.reporter)?;
            let bytes = bytes.ok_or_else(|| self.missing(digest))?;
            self.store.receive(&Descriptor::new(media_type::MANIFEST, digest, bytes.len() as u64), &bytes[..])?;
        }
        serde_json::from_slice(&fs::read(self.store.path(digest))?)
            .map_err(|_| self.unusable("its manifest is neither an image's nor an index"))
    }

    /// The path of a verified copy of the blob, which is downloaded if need be.
    pub(super) fn blob(&self, blob: &Descriptor) -> Result<PathBuf> {
        if !self.store.has(blob.digest) {
            self.reporter.step(format!("downloading {} of the base", blob.digest.short()));
            let download = self.registry.open_blob(blob.digest, self.http, self.reporter)?;
            self.store.receive(blob, download.ok_or_else(|| self.missing(blob.digest))?)?;
        }
        Ok(self.store.path(blob.digest))
    }

    pub(super) fn store(&self) -> &BlobStore {
        self.store
    }

    fn missing(&self, digest: Digest) -> Error {
        Code::Unreachable
            .because(format!("{} has no sha256:{digest}", self.repository()))
            .hint("check the base's repository and digest")
    }

    pub(super) fn unusable(&self, why: &str) -> Error {
        Code::BadArchive.because(format!("{} cannot be a base: {why}", self.reference)).hint("choose another --from")
    }

    fn lacks<'v>(&self, arch: Arch, offered: impl IntoIterator<Item = &'v Value>) -> Error {
        let mut names = Vec::new();
        for platform in offered {
            if let (Some(os), Some(architecture)) = (platform["os"].as_str(), platform["architecture"].as_str())
                && os != "unknown"
            {
                names.push(format!("{os}/{architecture}"));
            }
        }
        Code::NoArtifact
            .because(format!("the base has no image for linux/{}, only for: {}", arch_name(arch), comma_list(names)))
            .hint("give --from the digest of an index that has it, or choose another --target")
    }
}

/// A tag can move, so it pins nothing. The error tells which digest the tag has now.
fn refuse_tag(reference: &Reference, registry: &Registry, http: &Http, reporter: Reporter) -> Error {
    let hint = match registry.get_manifest(reference.tag(), http, reporter) {
        Ok(Some(manifest)) => {
            format!("to pin what the tag is now, pass --from {reference}@sha256:{}", Digest::of(manifest))
        }
        Ok(None) => format!("add @sha256:DIGEST; the registry has no tag `{}` there", reference.tag()),
        Err(error) => format!("add @sha256:DIGEST, which could not be looked up: {error}"),
    };
    Code::UnpinnedBase.because(format!("the base {reference} has no digest, and a tag can move")).hint(hint)
}

/// Takes a configuration, or the platform of an index entry.
fn is_linux_on(platform: &Value, arch: Arch) -> bool {
    platform["os"] == "linux" && platform["architecture"] == arch_name(arch)
}

pub(super) fn arch_name(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "amd64",
        Arch::Aarch64 => "arm64",
    }
}
