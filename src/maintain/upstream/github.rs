//! GitHub's releases API.

use std::{
    fmt,
    str::FromStr,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use reqwest::StatusCode;
use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use super::{
    policy::Release,
    versions::{self, Pattern},
};
use crate::{
    http::{
        Failure, FailureKind, Http, Page, Request, RetryPolicy,
        github::{GithubHost, ReleaseAsset},
        retrying,
    },
    model::{Code, Digest, Reporter, Result, Version},
};

/// GitHub answers 422 past the first 1,000 releases.
const MAX_RELEASES: usize = 1000;
const LARGEST_PAGE: usize = 100;
/// GitHub runs out of time on a large page of releases with many assets. Each size divides the one before it.
const PAGE_SIZES: [usize; 3] = [LARGEST_PAGE, 25, 5];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repo {
    pub site: GithubHost,
    pub owner: String,
    pub name: String,
}

#[derive(Clone, Deserialize)]
pub struct GithubRelease {
    pub tag_name: String,
    draft: bool,
    pub prerelease: bool,
    published_at: Option<String>,
    assets: Vec<Asset>,
}

#[derive(Clone, Deserialize)]
pub struct Asset {
    pub name: String,
    pub browser_download_url: String,
    state: String,
    /// Null for assets from before June 2025.
    digest: Option<String>,
}

pub struct Github<'a> {
    http: &'a Http<'a>,
    token_refused: AtomicBool,
}

impl<'a> Github<'a> {
    pub fn new(http: &'a Http<'a>) -> Self {
        Self { http, token_refused: AtomicBool::new(false) }
    }

    /// The published releases, newest first. The newest need not be the highest, so reading stops only once another
    /// hundred releases have not changed the version that `best` chooses.
    pub fn releases(
        &self,
        repo: &Repo,
        best: impl Fn(&[GithubRelease]) -> Option<Version>,
        reporter: Reporter,
    ) -> Result<Vec<GithubRelease>> {
        let mut chosen = None;
        let is_enough = |releases: &[GithubRelease]| {
            let chosen_before = std::mem::replace(&mut chosen, best(releases));
            chosen_before.is_some() && chosen_before == chosen
        };
        let releases = self.read_releases(repo, is_enough, reporter)?;

        if let Some(renamed) = releases.iter().find_map(GithubRelease::repo)
            && !renamed.is(repo)
        {
            reporter.warn(format!(
                "{repo} is now {renamed}; use the new name, since the old one redirects only until someone takes it"
            ));
        }
        Ok(releases)
    }

    /// The newest hundred releases.
    pub fn first_releases(&self, repo: &Repo, reporter: Reporter) -> Result<Vec<GithubRelease>> {
        self.read_releases(repo, |_| true, reporter)
    }

    /// `is_enough` is asked after each hundred releases.
    fn read_releases(
        &self,
        repo: &Repo,
        mut is_enough: impl FnMut(&[GithubRelease]) -> bool,
        reporter: Reporter,
    ) -> Result<Vec<GithubRelease>> {
        let mut releases = Vec::new();
        let mut offset = 0;
        let mut page_sizes = &PAGE_SIZES[..];
        while let [size, smaller_sizes @ ..] = page_sizes
            && offset < MAX_RELEASES
        {
            let Some(page) = self.page_of_releases(repo, offset, *size, !smaller_sizes.is_empty(), reporter)? else {
                reporter.step(format!("GitHub cannot list {size} releases at once; asking for fewer"));
                page_sizes = smaller_sizes;
                continue;
            };
            releases.extend(parse::<Vec<GithubRelease>>(&page)?.into_iter().filter(|release| !release.draft));
            offset += size;
            if !has_next(&page) || (offset % LARGEST_PAGE == 0 && is_enough(&releases)) {
                break;
            }
        }
        Ok(releases)
    }

    /// Returns `None` if GitHub runs out of time and a smaller page can be asked for.
    fn page_of_releases(
        &self,
        repo: &Repo,
        offset: usize,
        size: usize,
        can_shrink: bool,
        reporter: Reporter,
    ) -> Result<Option<Page>> {
        let mut url = repo.site.api_url(self.http.env, &["repos", &repo.owner, &repo.name, "releases"])?;
        url.query_pairs_mut().append_pair("per_page", &size.to_string());
        if offset > 0 {
            url.query_pairs_mut().append_pair("page", &(offset / size + 1).to_string());
        }
        let send = |request: &Request| {
            retrying(request.retry_policy, reporter, || match self.http.page_once(request, reporter) {
                Err(failure) if can_shrink && matches!(failure.status(), Some(502 | 504)) => Ok(None),
                page => page.map(Some),
            })
        };
        self.ask(&url, reporter, send).map_err(|failure| match failure.status() {
            Some(404) => Code::NoRelease
                .because(format!("GitHub has no repository {repo}, or does not show it to you"))
                .hint("check the name; a private repository needs a GITHUB_TOKEN that may read its contents"),
            _ => failure.error,
        })
    }

    pub fn release(
        &self,
        repo: &Repo,
        tag: &str,
        retry_policy: RetryPolicy,
        reporter: Reporter,
    ) -> Result<GithubRelease, Failure> {
        let url = repo.site.api_url(self.http.env, &["repos", &repo.owner, &repo.name, "releases", "tags", tag])?;
        parse(&self.get(&url, retry_policy, reporter)?)
    }

    /// The attestations of this type that the repository keeps for a file. 404 means none.
    pub fn attestations(&self, repo: &Repo, sha256: Digest, kind: &str, reporter: Reporter) -> Result<Page, Failure> {
        let path = ["repos", &repo.owner, &repo.name, "attestations", &format!("sha256:{sha256}")];
        let mut url = repo.site.api_url(self.http.env, &path)?;
        url.query_pairs_mut().append_pair("per_page", "30").append_pair("predicate_type", kind);
        self.get(&url, RetryPolicy::Full, reporter).map_err(|failure| match failure.status() {
            // Without the token, a private repository seems to have no attestations.
            Some(404) if self.token_refused.load(Ordering::Relaxed) => {
                Failure::like(StatusCode::FORBIDDEN, Code::Unreachable.because("GitHub refused the token"))
            }
            _ => failure,
        })
    }

    fn get(&self, url: &Url, retry_policy: RetryPolicy, reporter: Reporter) -> Result<Page, Failure> {
        self.ask(url, reporter, |request| self.http.page(&Request { retry_policy, ..request.clone() }, reporter))
    }

    /// Calls `send` with a request for `url`. It carries the token unless GitHub has refused that before.
    fn ask<T>(
        &self,
        url: &Url,
        reporter: Reporter,
        send: impl Fn(&Request) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut request = self.http.github_request(url)?;
        let mut variable = self.http.github_token(url).map(|(variable, _)| variable);
        if variable.is_some() && self.token_refused.load(Ordering::Relaxed) {
            variable = None;
            request.credential = None;
        }
        let failure = match send(&request) {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        if let Some(reset) = rate_limit_reset(&failure) {
            let hint = match variable {
                Some(variable) => format!("the quota of {variable} is spent: wait until then"),
                None => "set GITHUB_TOKEN for a higher limit, or wait until then".to_owned(),
            };
            let reset = humantime::format_rfc3339_seconds(reset);
            return Err(Code::RateLimited
                .because(format!("GitHub's rate limit holds until {reset}"))
                .hint(hint)
                .into());
        }
        match (failure.status(), variable) {
            // A bad token fails even for a public repository.
            (Some(status @ (401 | 403)), Some(variable)) => {
                if !self.token_refused.swap(true, Ordering::Relaxed) {
                    reporter.warn(format!("GitHub refused {variable} (HTTP {status}); going on without it"));
                }
                self.ask(url, reporter, send)
            }
            _ => Err(failure),
        }
    }
}

/// The releases whose tags fit `pattern`.
pub fn matching(listed: &[GithubRelease], pattern: &Pattern) -> Vec<Release> {
    let convert = |release: &GithubRelease| {
        let version = pattern.version_in(&release.tag_name)?;
        let published = release.published_at.as_ref().and_then(|time| humantime::parse_rfc3339(time).ok());
        Some(Release { prerelease: release.prerelease || versions::is_prerelease(&version), version, published })
    };
    listed.iter().filter_map(convert).collect()
}

/// The pattern of the shortest tag that holds `version`.
pub fn pattern_of_tag_for(version: &Version, listed: &[GithubRelease]) -> Option<Pattern> {
    let tags = listed.iter().map(|release| &release.tag_name);
    let shortest = tags.filter(|tag| Pattern::around(version, tag).is_some()).min_by_key(|tag| tag.len())?;
    Pattern::around(version, shortest)
}

impl GithubRelease {
    pub fn asset_named(&self, name: &str) -> Option<&Asset> {
        self.assets().find(|asset| asset.name == name)
    }

    /// A failed upload leaves an empty asset in another state.
    pub fn assets(&self) -> impl Iterator<Item = &Asset> {
        self.assets.iter().filter(|asset| asset.state == "uploaded")
    }

    /// The repository under its present name.
    pub fn repo(&self) -> Option<Repo> {
        let asset = ReleaseAsset::from_url(&self.assets.first()?.browser_download_url.parse().ok()?)?;
        Some(Repo::from(&asset))
    }
}

impl Asset {
    pub fn sha256(&self) -> Option<Digest> {
        self.digest.as_ref()?.parse().ok()
    }
}

fn parse<T: DeserializeOwned>(page: &Page) -> Result<T, Failure> {
    serde_json::from_slice(&page.body).map_err(|error| {
        Failure::new(FailureKind::Unusable, &page.url, format!("not an answer of GitHub's API: {error}"))
            .hint("check GITHUB_API_URL, and any proxy in the way")
    })
}

fn has_next(page: &Page) -> bool {
    page.headers.get_all("link").iter().any(|links| links.to_str().is_ok_and(|links| links.contains("rel=\"next\"")))
}

fn rate_limit_reset(failure: &Failure) -> Option<SystemTime> {
    let (FailureKind::Status(_, headers), Some(status @ (403 | 429))) = (&failure.cause, failure.status()) else {
        return None;
    };
    let seconds = |name| Some(Duration::from_secs(headers.get(name)?.to_str().ok()?.parse::<u32>().ok()?.into()));
    let is_spent = seconds("x-ratelimit-remaining") == Some(Duration::ZERO);
    match (seconds("retry-after"), seconds("x-ratelimit-reset")) {
        (Some(wait), _) => Some(SystemTime::now() + wait),
        (None, Some(reset)) if is_spent => Some(SystemTime::UNIX_EPOCH + reset),
        _ if is_spent || status == 429 => Some(SystemTime::now() + Duration::from_secs(60)),
        _ => None,
    }
}

impl Repo {
    pub fn is(&self, other: &Self) -> bool {
        self.to_string().eq_ignore_ascii_case(&other.to_string())
    }
}

impl From<&ReleaseAsset> for Repo {
    fn from(asset: &ReleaseAsset) -> Self {
        Self { site: asset.site, owner: asset.owner.clone(), name: asset.repo.clone() }
    }
}

impl FromStr for Repo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => {
                Ok(Self { site: GithubHost::Configured, owner: owner.to_owned(), name: name.to_owned() })
            }
            _ => Err(format!("{text:?} is not a repository: write OWNER/REPO")),
        }
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}
