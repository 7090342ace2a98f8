//! Looks up the digests that publishers state for their files.

use std::collections::BTreeSet;

use url::Url;

use super::{checksums, clients::Upstreams, github::Repo};
use crate::{
    http::{Failure, FailureKind, RetryPolicy, github::ReleaseAsset},
    maintain::hints::with_message,
    model::{
        Code, DigestOrigin, Error, PackageName, PublishedDigest, Reporter, Result, Source, Version, WheelName, redacted,
    },
    registry::{npm::MetadataForm, pypi::file_name},
};

pub struct DigestLookup<'a> {
    upstreams: &'a Upstreams<'a>,
    checksum_file: Option<ChecksumFile>,
    /// Whether it is an error if a digest that should exist cannot be had. Under format 1 it is only a warning.
    is_strict: bool,
    /// The packages and releases that gave no answer. They are not asked again for their next file.
    unanswered: BTreeSet<String>,
    reporter: Reporter<'a>,
}

struct ChecksumFile {
    url: Url,
    text: String,
}

impl<'a> DigestLookup<'a> {
    /// Downloads the publisher's checksum file, if there is one.
    pub fn new(
        upstreams: &'a Upstreams<'a>,
        checksums: Option<&Url>,
        is_strict: bool,
        reporter: Reporter<'a>,
    ) -> Result<Self> {
        let mut lookup = Self { upstreams, checksum_file: None, is_strict, unanswered: BTreeSet::new(), reporter };
        if let Some(url) = checksums {
            match upstreams.http.page(&upstreams.http.request(url)?, reporter) {
                Ok(page) => {
                    lookup.checksum_file =
                        Some(ChecksumFile { url: url.clone(), text: checksums::text_of(&page.body) });
                }
                Err(failure) => lookup.report_gap(outage(failure, "the checksum file")?)?,
            }
        }
        Ok(lookup)
    }

    pub fn digests_of(&mut self, source: &Source) -> Result<Vec<PublishedDigest>> {
        let mut digests = Vec::new();
        match source {
            Source::Wheel(wheel) => digests.extend(self.ask_index(wheel)?),
            Source::Npm { package, version } => digests.extend(self.ask_npm(package, version)?),
            Source::Url(url) => {
                if let Some(asset) = self.upstreams.github_asset(url) {
                    digests.extend(self.ask_github(&asset)?);
                }
                digests.extend(self.find_in_checksum_file(url)?);
            }
            Source::Sdist { .. } => {}
        }
        Ok(digests)
    }

    fn ask_index(&self, wheel: &WheelName) -> Result<Option<PublishedDigest>> {
        let page = self.upstreams.index.project_page(&wheel.project(), self.reporter)?;
        let sha256 = page.file_named(wheel.as_str()).and_then(|file| file.sha256());
        Ok(sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::IndexDigest, &[sha256])))
    }

    fn ask_npm(&mut self, package: &PackageName, version: &Version) -> Result<Option<PublishedDigest>> {
        let (upstreams, reporter) = (self.upstreams, self.reporter);
        let request = || upstreams.npm_listing(package, MetadataForm::Short, reporter);
        let Some(listing) = self.ask_once(format!("npm:{package}"), "npm's integrity", request)? else {
            return Ok(None);
        };
        Ok(listing.package(version).and_then(|listed| listed.integrity()).map(PublishedDigest::of_npm))
    }

    fn ask_github(&mut self, asset: &ReleaseAsset) -> Result<Option<PublishedDigest>> {
        let (upstreams, reporter, repo) = (self.upstreams, self.reporter, Repo::from(asset));
        let retry_policy = if self.is_strict { RetryPolicy::Full } else { RetryPolicy::OneTry };
        let request = || upstreams.github_release(&repo, &asset.tag, retry_policy, reporter);
        let Some(release) = self.ask_once(format!("github:{repo}@{}", asset.tag), "GitHub's digests", request)? else {
            return Ok(None);
        };
        let sha256 = release.asset_named(&asset.name).and_then(|asset| asset.sha256());
        Ok(sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::GithubDigest, &[sha256])))
    }

    fn find_in_checksum_file(&self, url: &Url) -> Result<Option<PublishedDigest>> {
        let Some(list) = &self.checksum_file else {
            return Ok(None);
        };
        let name = file_name(url.as_str());
        let digests = checksums::digests_for(&name, &file_name(list.url.as_str()), &list.text);
        if digests.is_empty() {
            let gap = Code::DigestMismatch
                .because(format!("{} has no SHA-256 for {name}", redacted(&list.url)))
                .hint("wait for the publisher, or correct or remove `checksums`");
            self.report_gap(gap)?;
            return Ok(None);
        }
        Ok(Some(PublishedDigest::sha256(DigestOrigin::ChecksumFile, &digests)))
    }

    /// Returns `None` if the lookup goes on without an answer about `subject`. `what` names the digests in messages.
    fn ask_once<T>(
        &mut self,
        subject: String,
        what: &str,
        request: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>> {
        if self.unanswered.contains(&subject) {
            return Ok(None);
        }
        match request() {
            Ok(answer) => return Ok(Some(answer)),
            // A registry that does not list the file has answered: it publishes no digest for it.
            Err(failure) if failure.status() == Some(404) => self.reporter.warn(outage(failure, what)?.message),
            Err(failure) => self.report_gap(outage(failure, what)?)?,
        }
        self.unanswered.insert(subject);
        Ok(None)
    }

    fn report_gap(&self, gap: Error) -> Result<()> {
        if self.is_strict {
            return Err(gap);
        }
        self.reporter.warn(gap.message);
        Ok(())
    }
}

/// Describes the comparison that an outage prevents. Any other failure is passed on, since it is never tolerated.
fn outage(failure: Failure, what: &str) -> Result<Error> {
    let Failure { cause, error } = failure;
    let is_outage = matches!(error.code, Code::Unreachable | Code::RateLimited | Code::NotCached);
    if !is_outage || matches!(cause, FailureKind::LeftTls) {
        return Err(error);
    }
    let message = format!("not compared with {what}: {error}");
    Ok(with_message(error, message))
}
