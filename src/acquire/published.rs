//! Gathers the digests that upstreams publish.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use url::Url;

use crate::{
    http::{Failure, Patience, github::ReleaseAsset},
    model::{Claim, Code, Reporter, Result, Source, Witness, redacted},
    registry::{
        Registries, checksums,
        github::Repo,
        npm::{Detail, Listing},
    },
};

/// The claims for each source. What cannot be had is done without, so that a named version needs no API.
pub fn published<'s>(
    registries: &Registries,
    sources: impl Iterator<Item = &'s Source>,
    checksums: Option<&Url>,
    reporter: Reporter,
) -> Result<BTreeMap<Source, Vec<Claim>>> {
    let Registries { http, npm, github, .. } = registries;
    let list = checksums.map(|url| Ok((url, http.page(&http.request(url)?, reporter)?)));
    let list = list.map(|list| or_without(list, "the checksum file", reporter)).transpose()?.flatten();
    let (mut releases, mut listings, mut published) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for source in sources.collect::<BTreeSet<_>>() {
        let claims = published.entry(source.clone()).or_default();
        let url = match source {
            Source::Url(url) => url,
            Source::Wheel(_) => continue,
            Source::Npm { package, version } => {
                if !listings.contains_key(package) {
                    let listing = npm.metadata::<Listing>(package, Detail::Short, reporter);
                    listings.insert(package, or_without(listing, "npm's integrity", reporter)?);
                }
                let integrity = listings[package].as_ref().and_then(|listing| listing.package(version)?.integrity());
                claims.extend(integrity.map(Claim::of_npm));
                continue;
            }
        };
        if let Some(wanted) = ReleaseAsset::from_url(url).filter(|_| http.is_on_github(url)) {
            let key = (Repo::from(&wanted), wanted.tag);
            if !releases.contains_key(&key) {
                let release = github.release(&key.0, &key.1, Patience::OneTry, reporter);
                releases.insert(key.clone(), or_without(release, "GitHub's digests", reporter)?);
            }
            let mut assets = releases[&key].iter().flat_map(|release| release.assets());
            let sha256 = assets.find(|it| it.name == wanted.name).and_then(|it| it.sha256());
            claims.extend(sha256.map(|sha256| Claim::sha256(Witness::GithubDigest, &[sha256])));
        }
        if let Some((list_url, page)) = &list {
            let text = String::from_utf8_lossy(&page.body);
            match &checksums::digests_for(&file_name(url), &file_name(list_url), &text)[..] {
                [] => reporter.warn(format!("{} has no SHA-256 for {}", redacted(list_url), file_name(url))),
                digests => claims.push(Claim::sha256(Witness::ChecksumFile, digests)),
            }
        }
    }
    Ok(published)
}

fn or_without<T>(answer: Result<T, Failure>, what: &str, reporter: Reporter) -> Result<Option<T>> {
    match answer {
        Ok(answer) => Ok(Some(answer)),
        Err(failure) if failure.error.code == Code::Interrupted => Err(failure.error),
        Err(failure) => {
            reporter.warn(format!("not compared with {what}: {}", failure.error));
            Ok(None)
        }
    }
}

fn file_name(url: &Url) -> String {
    percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned()
}
