//! Signed statements of who built a file, from GitHub, an npm registry or a Python index.

mod verify;

use std::sync::OnceLock;

use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;
pub use verify::{Attestation, ROOTS_VARIABLE};

use self::verify::{Roots, SLSA, Subject};
use super::{
    clients::Upstreams,
    github::{Github, Repo},
};
use crate::{
    http::{Failure, FailureKind, Page, Request},
    model::{Digest, PackageName, Reporter, Result, Source, Version, WheelName, limits},
};

pub struct Provenance<'a> {
    upstreams: &'a Upstreams<'a>,
    /// A client of its own, because a token that may read releases may still be refused attestations.
    github: Github<'a>,
    roots: OnceLock<Result<Roots>>,
    reporter: Reporter<'a>,
}

/// The answer of GitHub, and of npm.
#[derive(Deserialize)]
struct AttestationList {
    attestations: Vec<ListedAttestation>,
}

#[derive(Deserialize)]
struct ListedAttestation {
    #[serde(default)]
    bundle: Value,
    bundle_url: Option<String>,
}

/// The answer of a Python index (PEP 740).
#[derive(Deserialize)]
struct IndexProvenance {
    attestation_bundles: Vec<PublisherAttestations>,
}

#[derive(Deserialize)]
struct PublisherAttestations {
    attestations: Vec<Value>,
}

impl<'a> Provenance<'a> {
    pub fn new(upstreams: &'a Upstreams<'a>, reporter: Reporter<'a>) -> Self {
        Self { upstreams, github: Github::new(upstreams.http), roots: OnceLock::new(), reporter }
    }

    /// Fetches and verifies all the attestations of a file. An error means that there was no answer.
    pub fn attestations(&self, source: &Source, sha256: Digest) -> Result<Vec<Attestation>, Failure> {
        let (subject, answer) = match source {
            Source::Sdist { .. } => return Ok(Vec::new()),
            Source::Url(url) => {
                let Some(asset) = self.upstreams.github_asset(url) else {
                    return Ok(Vec::new());
                };
                (Subject::File(asset.name.clone()), self.ask_github(&Repo::from(&asset), sha256))
            }
            Source::Npm { package, version } => {
                (Subject::Package(format!("pkg:npm/{package}@{version}")), self.ask_npm(package, version))
            }
            Source::Wheel(wheel) => (Subject::File(wheel.to_string()), self.ask_index(wheel)),
        };
        let bundles = match answer {
            Err(failure) if failure.status() == Some(404) => Vec::new(),
            answer => answer?,
        };

        let mut attestations = Vec::new();
        for bundle in &bundles {
            attestations.push(self.roots()?.verify(bundle, &subject));
        }
        Ok(attestations)
    }

    fn roots(&self) -> Result<&Roots> {
        self.roots.get_or_init(|| Roots::load(self.upstreams.http.env, self.reporter)).as_ref().map_err(Clone::clone)
    }

    fn ask_github(&self, repo: &Repo, sha256: Digest) -> Result<Vec<Value>, Failure> {
        let page = self.github.attestations(repo, sha256, SLSA, self.reporter)?;
        let mut bundles = Vec::new();
        for ListedAttestation { bundle, bundle_url } in parse::<AttestationList>(&page)?.attestations {
            bundles.push(if bundle.is_null() { self.download_bundle(&page.url, bundle_url)? } else { bundle });
        }
        Ok(bundles)
    }

    /// GitHub may keep a bundle at another address, compressed. That address must not get the token.
    fn download_bundle(&self, listed_at: &Url, address: Option<String>) -> Result<Value, Failure> {
        let http = self.upstreams.http;
        let url = address.and_then(|address| Url::parse(&address).ok()).filter(|url| url.scheme() != "file");
        let url = url.ok_or_else(|| unusable(listed_at, "one has no bundle"))?;
        // The status is dropped, because a 404 for a listed bundle is an outage and does not mean "unsigned".
        let packed = http.page(&http.follow(listed_at, &url)?, self.reporter).map_err(|failure| failure.error)?;

        if snap::raw::decompress_len(&packed.body).is_ok_and(|size| size as u64 > limits::BUNDLE_BYTES) {
            return Err(unusable(&url, format!("it is past the limit of {} MiB", limits::BUNDLE_BYTES / limits::MIB)));
        }
        let body = snap::raw::Decoder::new().decompress_vec(&packed.body).map_err(|why| unusable(&url, why))?;
        serde_json::from_slice(&body).map_err(|why| unusable(&url, why))
    }

    fn ask_npm(&self, package: &PackageName, version: &Version) -> Result<Vec<Value>, Failure> {
        let list: AttestationList = parse(&self.get(self.upstreams.npm.attestations(package, version)?)?)?;
        Ok(list.attestations.into_iter().map(|listed| listed.bundle).collect())
    }

    fn ask_index(&self, wheel: &WheelName) -> Result<Vec<Value>, Failure> {
        let provenance: IndexProvenance = parse(&self.get(self.upstreams.index.provenance(wheel, self.reporter)?)?)?;
        let attestations = provenance.attestation_bundles.iter().flat_map(|publisher| &publisher.attestations);
        Ok(attestations.map(as_bundle).collect())
    }

    fn get(&self, request: Request) -> Result<Page, Failure> {
        self.upstreams.http.page(&Request { accept: "application/json", ..request }, self.reporter)
    }
}

/// An index's attestation holds the parts of a Sigstore bundle, under other names.
fn as_bundle(attestation: &Value) -> Value {
    let (envelope, material) = (&attestation["envelope"], &attestation["verification_material"]);
    json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {
            "certificate": { "rawBytes": material["certificate"] },
            "tlogEntries": material["transparency_entries"],
        },
        "dsseEnvelope": {
            "payloadType": "application/vnd.in-toto+json",
            "payload": envelope["statement"],
            "signatures": [{ "sig": envelope["signature"] }],
        },
    })
}

/// A mirror that does not know the address may answer with a page of its own, which counts as "not implemented".
fn parse<T: DeserializeOwned>(page: &Page) -> Result<T, Failure> {
    let unknown = |why| Failure::like(StatusCode::NOT_IMPLEMENTED, unusable(&page.url, why).error);
    serde_json::from_slice(&page.body).map_err(unknown)
}

fn unusable(url: &Url, why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Unusable, url, format!("no usable attestations: {why}"))
}
