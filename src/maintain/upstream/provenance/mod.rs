//! Signed statements of who built a file, from GitHub, an npm registry or a Python index.

mod verify;

use std::sync::OnceLock;

use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;
pub use verify::{Attestation, ROOTS_VARIABLE};

use self::verify::{Roots, Subject};
use super::{
    Upstreams,
    github::{Github, Repo},
};
use crate::{
    http::{Failure, FailureKind, Page, Request, github::ReleaseAsset},
    model::{Digest, Publisher, Reporter, Result, Source, limits},
};

const SLSA: &str = "https://slsa.dev/provenance/v1";

pub struct Provenance<'a> {
    upstreams: &'a Upstreams<'a>,
    /// Its own, because a token that may read releases need not be allowed attestations.
    github: Github<'a>,
    roots: OnceLock<Result<Roots>>,
    reporter: Reporter<'a>,
}

/// GitHub's answer, and npm's.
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

/// PEP 740.
#[derive(Deserialize)]
struct OfIndex {
    attestation_bundles: Vec<OfPublisher>,
}

#[derive(Deserialize)]
struct OfPublisher {
    attestations: Vec<Value>,
}

impl<'a> Provenance<'a> {
    pub fn new(upstreams: &'a Upstreams<'a>, reporter: Reporter<'a>) -> Self {
        Self { upstreams, github: Github::new(upstreams.http), roots: OnceLock::new(), reporter }
    }

    /// `None` for a file whose server keeps no attestations.
    pub fn publisher(&self, source: &Source) -> Option<Publisher> {
        match source {
            Source::Url(url) => self.asset(url).map(|_| Publisher::Github),
            Source::Npm { .. } => Some(Publisher::Npm),
            Source::Wheel(_) => Some(Publisher::Pypi),
            Source::Sdist { .. } => None,
        }
    }

    /// All that is published about the file, each verified. An error means that there was no answer.
    pub fn attestations(&self, source: &Source, sha256: Digest) -> Result<Vec<Attestation>, Failure> {
        let (subject, bundles) = match source {
            Source::Sdist { .. } => return Ok(Vec::new()),
            Source::Url(url) => {
                let Some(asset) = self.asset(url) else {
                    return Ok(Vec::new());
                };
                let page = self.github.attestations(&Repo::from(&asset), sha256, SLSA, self.reporter);
                (Subject::File(asset.name), self.of_github(page))
            }
            Source::Npm { package, version } => {
                let page = self.get(self.upstreams.npm.attestations(package, version)?);
                let listed = page.and_then(|page| parse::<AttestationList>(&page));
                let bundles = listed.map(|listed| listed.attestations.into_iter().map(|entry| entry.bundle).collect());
                (Subject::Package(format!("pkg:npm/{package}@{version}")), bundles)
            }
            Source::Wheel(wheel) => {
                let page = self.get(self.upstreams.index.provenance(wheel, self.reporter)?);
                let repacked = |listed: OfIndex| {
                    listed.attestation_bundles.iter().flat_map(|it| &it.attestations).map(as_bundle).collect()
                };
                (Subject::File(wheel.to_string()), page.and_then(|page| parse(&page)).map(repacked))
            }
        };
        let bundles: Vec<_> = match bundles {
            Err(failure) if failure.status() == Some(404) => Vec::new(),
            bundles => bundles?,
        };
        let roots = || self.roots.get_or_init(|| Roots::load(self.upstreams.http.env, self.reporter)).as_ref();
        bundles.iter().map(|bundle| Ok(roots().map_err(Clone::clone)?.verify(bundle, &subject))).collect()
    }

    fn asset(&self, url: &Url) -> Option<ReleaseAsset> {
        ReleaseAsset::from_url(url).filter(|_| self.upstreams.http.is_on_github(url))
    }

    fn get(&self, request: Request) -> Result<Page, Failure> {
        self.upstreams.http.page(&Request { accept: "application/json", ..request }, self.reporter)
    }

    /// A bundle is in the answer, or at an address of its own that must not get the token.
    fn of_github(&self, page: Result<Page, Failure>) -> Result<Vec<Value>, Failure> {
        let page = page?;
        let bundle = |entry: ListedAttestation| {
            if !entry.bundle.is_null() {
                return Ok(entry.bundle);
            }
            let url = entry.bundle_url.and_then(|url| Url::parse(&url).ok()).filter(|url| url.scheme() != "file");
            let url = url.ok_or_else(|| unusable(&page.url, "one has no bundle"))?;
            let request = self.upstreams.http.follow(&page.url, &url)?;
            // A listed bundle that is not there is an outage, whatever its status.
            let packed = self.upstreams.http.page(&request, self.reporter).map_err(|failure| failure.error)?;
            if snap::raw::decompress_len(&packed.body).is_ok_and(|size| size as u64 > limits::BUNDLE_BYTES) {
                return Err(unusable(
                    &url,
                    format!("it is past the limit of {} MiB", limits::BUNDLE_BYTES / limits::MIB),
                ));
            }
            let body = snap::raw::Decoder::new().decompress_vec(&packed.body).map_err(|why| unusable(&url, why))?;
            serde_json::from_slice(&body).map_err(|why| unusable(&url, why))
        };
        parse::<AttestationList>(&page)?.attestations.into_iter().map(bundle).collect()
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

/// A mirror that knows no such address may answer with a page of its own.
fn parse<T: DeserializeOwned>(page: &Page) -> Result<T, Failure> {
    let unknown = |why| Failure::like(StatusCode::NOT_IMPLEMENTED, unusable(&page.url, why).error);
    serde_json::from_slice(&page.body).map_err(unknown)
}

fn unusable(url: &Url, why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Unusable, url, format!("no usable attestations: {why}"))
}
