//! Gathers the digests that upstreams publish.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Upstreams, checksums, github::Repo, npm::NpmListing};
use crate::{
    http::{Failure, FailureKind, RetryPolicy, github::ReleaseAsset},
    model::{Code, DigestOrigin, Error, PublishedDigest, Reporter, Result, Source, redacted},
    registry::npm::MetadataForm,
};

/// The claims for each source. `format` is that of the manifest which is to hold the pins.
pub fn published<'s>(
    upstreams: &Upstreams,
    sources: impl Iterator<Item = &'s Source>,
    checksums: Option<&Url>,
    format: u64,
    reporter: Reporter,
) -> Result<BTreeMap<Source, Vec<PublishedDigest>>> {
    let Upstreams { http, npm, index, github, .. } = upstreams;
    let gaps = Gaps { are_fatal: format > 1, reporter };
    let list = checksums.map(|url| Ok((url, checksums::text_of(&http.page(&http.request(url)?, reporter)?.body))));
    let list = list.map(|list| gaps.or_without(list, "the checksum file")).transpose()?.flatten();
    let (mut releases, mut listings, mut published) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    let mut projects = BTreeMap::new();
    for source in sources.collect::<BTreeSet<_>>() {
        let published_digests = published.entry(source.clone()).or_default();
        let url = match source {
            Source::Url(url) => url,
            Source::Sdist { .. } => continue,
            Source::Wheel(wheel) => {
                let files = match projects.entry(wheel.project()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(index.files(&wheel.project(), reporter)?),
                };
                let sha256 = files.iter().find(|file| file.filename == wheel.as_str()).and_then(|file| file.sha256());
                published_digests
                    .extend(sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::IndexDigest, &[sha256])));
                continue;
            }
            Source::Npm { package, version } => {
                if !listings.contains_key(package) {
                    let listing = npm.metadata::<NpmListing>(package, MetadataForm::Short, reporter);
                    listings.insert(package, gaps.if_listed(listing, "npm's integrity")?);
                }
                let integrity = listings[package].as_ref().and_then(|listing| listing.package(version)?.integrity());
                published_digests.extend(integrity.map(PublishedDigest::of_npm));
                continue;
            }
        };
        if let Some(wanted) = ReleaseAsset::from_url(url).filter(|_| http.is_on_github(url)) {
            let key = (Repo::from(&wanted), wanted.tag);
            if !releases.contains_key(&key) {
                let retry_policy = if gaps.are_fatal { RetryPolicy::Full } else { RetryPolicy::OneTry };
                let release = github.release(&key.0, &key.1, retry_policy, reporter);
                releases.insert(key.clone(), gaps.if_listed(release, "GitHub's digests")?);
            }
            let mut assets = releases[&key].iter().flat_map(|release| release.assets());
            let sha256 = assets.find(|it| it.name == wanted.name).and_then(|it| it.sha256());
            published_digests
                .extend(sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::GithubDigest, &[sha256])));
        }
        if let Some((list_url, text)) = &list {
            match &checksums::digests_for(&file_name(url), &file_name(list_url), text)[..] {
                [] => gaps.note(
                    Code::DigestMismatch
                        .because(format!("{} has no SHA-256 for {}", redacted(list_url), file_name(url)))
                        .hint("wait for the publisher, or correct or remove `checksums`"),
                )?,
                digests => published_digests.push(PublishedDigest::sha256(DigestOrigin::ChecksumFile, digests)),
            }
        }
    }
    Ok(published)
}

/// What becomes of a comparison that cannot be made. Format 1 does without it.
struct Gaps<'a> {
    are_fatal: bool,
    reporter: Reporter<'a>,
}

impl Gaps<'_> {
    /// A registry that does not list the file has answered: it publishes no digest.
    fn if_listed<T>(&self, answer: Result<T, Failure>, what: &str) -> Result<Option<T>> {
        let is_unlisted = answer.as_ref().is_err_and(|failure| failure.status() == Some(404));
        Self { are_fatal: self.are_fatal && !is_unlisted, ..*self }.or_without(answer, what)
    }

    fn or_without<T>(&self, answer: Result<T, Failure>, what: &str) -> Result<Option<T>> {
        let Failure { cause, error } = match answer {
            Ok(answer) => return Ok(Some(answer)),
            Err(failure) => failure,
        };
        let is_outage = matches!(error.code, Code::Unreachable | Code::RateLimited | Code::NotCached);
        if !is_outage || matches!(cause, FailureKind::LeftTls) {
            return Err(error);
        }
        let error = match error.code {
            Code::RateLimited => error.hint("set GITHUB_TOKEN for a higher limit, or wait"),
            _ => error,
        };
        self.note(Error { message: format!("not compared with {what}: {error}"), ..error }).map(|()| None)
    }

    fn note(&self, gap: Error) -> Result<()> {
        if self.are_fatal {
            return Err(gap);
        }
        self.reporter.warn(gap.message);
        Ok(())
    }
}

fn file_name(url: &Url) -> String {
    percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned()
}
