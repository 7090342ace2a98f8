//! The digests that upstreams publish. They check hatpin's own, and are never pinned in their place.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use url::Url;

use crate::{
    http::{Failure, Patience, github::ReleaseAsset},
    model::{Code, Digest, Reporter, Result, Source, listed, redacted},
    registry::npm::Detail,
    registry::{Registries, checksums, github::Repo, npm::Listing},
};

#[derive(Default)]
pub struct Published(BTreeMap<Source, Vec<Claim>>);

enum Claim {
    Github(Digest),
    NpmSha512(Vec<u8>),
    /// Several, if the list has the file's name in several directories.
    Checksums(Vec<Digest>),
}

impl Published {
    /// What cannot be had is done without, so that a named version needs no API.
    pub fn gather<'s>(
        clients: &Registries,
        sources: impl Iterator<Item = &'s Source>,
        checksums: Option<&Url>,
        reporter: Reporter,
    ) -> Result<Self> {
        let list = checksums.map(|url| Ok((url, clients.http.page(&clients.http.request(url)?, reporter)?)));
        let list = list.map(|list| or_without(list, "the checksum file", reporter)).transpose()?.flatten();
        let (mut releases, mut listings, mut published) = (BTreeMap::new(), BTreeMap::new(), Self::default());
        for source in sources.collect::<BTreeSet<_>>() {
            let claims = published.0.entry(source.clone()).or_default();
            let url = match source {
                Source::Url(url) => url,
                Source::Wheel(_) => continue,
                Source::Npm { package, version } => {
                    if !listings.contains_key(package) {
                        let listing = clients.npm.metadata::<Listing>(package, Detail::Short, reporter);
                        listings.insert(package, or_without(listing, "npm's integrity", reporter)?);
                    }
                    let sha512 = listings[package].as_ref().and_then(|listing| listing.package(version)?.sha512());
                    claims.extend(sha512.map(Claim::NpmSha512));
                    continue;
                }
            };
            if let Some(wanted) = ReleaseAsset::from_url(url).filter(|_| clients.http.is_on_github(url)) {
                let key = (Repo::from(&wanted), wanted.tag);
                if !releases.contains_key(&key) {
                    let release = clients.github.release(&key.0, &key.1, Patience::OneTry, reporter);
                    releases.insert(key.clone(), or_without(release, "GitHub's digests", reporter)?);
                }
                let mut assets = releases[&key].iter().flat_map(|release| release.assets());
                claims.extend(assets.find(|it| it.name == wanted.name).and_then(|it| it.sha256()).map(Claim::Github));
            }
            if let Some((list_url, page)) = &list {
                let text = String::from_utf8_lossy(&page.body);
                match checksums::digests_for(&file_name(url), &file_name(list_url), &text) {
                    none if none.is_empty() => {
                        reporter.warn(format!("{} has no SHA-256 for {}", redacted(list_url), file_name(url)));
                    }
                    digests => claims.push(Claim::Checksums(digests)),
                }
            }
        }
        Ok(published)
    }

    pub fn needs_sha512(&self, source: &Source) -> bool {
        self.claims(source).any(|claim| matches!(claim, Claim::NpmSha512(_)))
    }

    /// Returns who agrees, by their names in the output.
    pub fn confirm(&self, source: &Source, sha256: Digest, sha512: &[u8]) -> Result<Vec<&'static str>> {
        let judge = |claim: &Claim| {
            let (witness, theirs, ours) = match claim {
                Claim::Github(digest) => ("github-digest", vec![digest.to_string()], sha256.to_string()),
                Claim::NpmSha512(digest) => ("npm-integrity", vec![hex::encode(digest)], hex::encode(sha512)),
                Claim::Checksums(digests) => {
                    ("checksum-file", digests.iter().map(Digest::to_string).collect(), sha256.to_string())
                }
            };
            theirs.contains(&ours).then_some(witness).ok_or_else(|| {
                Code::DigestMismatch
                    .because(format!("{source} has {ours}, but its published {witness} is {}", listed(theirs)))
                    .hint("the download is not what its publisher describes: check any mirror or proxy, or tell them")
            })
        };
        self.claims(source).map(judge).collect()
    }

    fn claims(&self, source: &Source) -> impl Iterator<Item = &Claim> {
        self.0.get(source).into_iter().flatten()
    }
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
