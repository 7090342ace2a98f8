//! Asks the publishers of one tool, and remembers their answers.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use pep508_rs::pep440_rs;
use url::Url;

use super::{
    acp::Acp,
    github::{self, Github, GithubRelease, Repo},
    kinds::Upstream,
    npm::NpmListing,
    policy::{Policy, Release},
    pypi,
    versions::{Pattern, is_prerelease},
};
use crate::{
    acquire::Acquirer,
    http::{Failure, Http, Integrity, RetryPolicy, github::ReleaseAsset},
    model::{Code, PackageName, Publisher, Reporter, Result, Source, SourceKind, Version, WheelName, redacted},
    registry::{
        Memo,
        npm::{MetadataForm, Npm},
        pypi::PythonIndex,
    },
};

pub struct Upstreams<'a> {
    pub http: &'a Http<'a>,
    pub npm: &'a Npm<'a>,
    pub index: PythonIndex<'a>,
    pub github: &'a Github<'a>,
    pub acp: &'a Acp<'a>,
    /// The value of `--source`.
    pub(super) source_kind: Option<SourceKind>,
    /// The releases of a pinned tool, by the names of the upstreams that were asked.
    pub(super) listings: Memo<Vec<String>, Listing>,
    npm_listings: Memo<(PackageName, MetadataForm), NpmListing>,
    github_lists: Memo<Repo, Vec<GithubRelease>>,
    github_tags: Memo<(Repo, String), GithubRelease>,
    is_github_down: AtomicBool,
}

/// The releases of a tool, with the upstream that listed them.
pub struct Listing {
    pub upstream: Upstream,
    pub releases: Vec<Release>,
}

impl<'a> Upstreams<'a> {
    pub fn new(acquirer: &Acquirer<'a>, github: &'a Github, acp: &'a Acp, source_kind: Option<SourceKind>) -> Self {
        Self {
            http: acquirer.http,
            npm: acquirer.npm,
            index: acquirer.index.remembering_pages(),
            github,
            acp,
            source_kind,
            listings: Memo::default(),
            npm_listings: Memo::default(),
            github_lists: Memo::default(),
            github_tags: Memo::default(),
            is_github_down: AtomicBool::new(false),
        }
    }

    /// Enough of the releases to hold the best one for `policy`, in no particular order.
    pub fn releases(
        &self,
        upstream: &Upstream,
        pinned: Option<&Version>,
        policy: &Policy,
        reporter: Reporter,
    ) -> Result<Vec<Release>> {
        reporter.step(format!("asking {upstream}"));
        match upstream {
            Upstream::Github(repo, pattern) => {
                let releases_of_tool = |listed: &[GithubRelease]| {
                    let pattern = pattern.clone().or_else(|| github::pattern_of_tag_for(pinned?, listed));
                    github::matching(listed, &pattern.unwrap_or_default())
                };
                let best = |listed: &[GithubRelease]| Some(policy.best(&releases_of_tool(listed))?.version.clone());
                Ok(releases_of_tool(&self.list_github(repo, best, reporter)?))
            }
            Upstream::Npm(package, pattern) => {
                self.npm_listing(package, MetadataForm::Full, reporter)?.releases(pattern, pinned)
            }
            Upstream::Pypi(project) => Ok(pypi::releases(&self.index.project_page(project.as_ref(), reporter)?.files)),
            Upstream::Acp(id) => Ok(vec![self.acp.agent(id, reporter)?.release()]),
            Upstream::Url(url) => Ok(vec![self.announced_release(url, reporter)?]),
        }
    }

    /// The full form holds all that the short one does, so it is used for both if it has been read.
    pub fn npm_listing(
        &self,
        package: &PackageName,
        form: MetadataForm,
        reporter: Reporter,
    ) -> Result<Arc<NpmListing>, Failure> {
        if let Some(full) = self.npm_listings.get(&(package.clone(), MetadataForm::Full)) {
            return Ok(full);
        }
        self.npm_listings.get_or_try((package.clone(), form), || self.npm.metadata(package, form, reporter))
    }

    /// The wheels of one release. There is at least one. Those for Windows come last, since the names of their
    /// programs end in `.exe`.
    pub fn wheels_of(&self, project: &str, version: &Version, reporter: Reporter) -> Result<Vec<WheelName>> {
        let normalized = |text: &str| text.parse::<pep440_rs::Version>().ok();
        let page = self.index.project_page(project, reporter)?;
        let mut wheels: Vec<WheelName> = page.files.iter().filter_map(|file| file.filename.parse().ok()).collect();
        wheels.retain(|wheel| normalized(wheel.version()) == normalized(version.as_str()));
        wheels.sort_by_key(|wheel| wheel.as_str().contains("-win"));
        if wheels.is_empty() {
            return Err(Code::NoRelease
                .because(format!("the index has no wheel of {project} {version}"))
                .hint("check the version; hatpin builds nothing from source"));
        }
        Ok(wheels)
    }

    /// The newest releases of a repository.
    pub fn github_releases(&self, repo: &Repo, reporter: Reporter) -> Result<Arc<Vec<GithubRelease>>> {
        self.github_lists.get_or_try(repo.clone(), || self.github.first_releases(repo, reporter))
    }

    pub fn github_release(
        &self,
        repo: &Repo,
        tag: &str,
        retry_policy: RetryPolicy,
        reporter: Reporter,
    ) -> Result<Arc<GithubRelease>, Failure> {
        let key = (repo.clone(), tag.to_owned());
        self.github_tags.get_or_try(key, || self.github.release(repo, tag, retry_policy, reporter))
    }

    /// Whether GitHub could not be asked for this tool's releases.
    pub fn is_github_down(&self) -> bool {
        self.is_github_down.load(Relaxed)
    }

    /// The release and the asset that a URL names, if it is on GitHub.
    pub fn github_asset(&self, url: &Url) -> Option<ReleaseAsset> {
        if self.http.is_on_github(url) { ReleaseAsset::from_url(url) } else { None }
    }

    /// The service that keeps attestations for a file. A plain server keeps none.
    pub fn publisher_of(&self, source: &Source) -> Option<Publisher> {
        match source {
            Source::Url(url) if self.github_asset(url).is_some() => Some(Publisher::Github),
            Source::Npm { .. } => Some(Publisher::Npm),
            Source::Wheel(_) => Some(Publisher::Pypi),
            Source::Url(_) | Source::Sdist { .. } => None,
        }
    }

    /// Whether `--source` allows this source.
    pub fn allows(&self, source: &Source) -> bool {
        matches!(
            (self.source_kind, source),
            (None, _)
                | (Some(SourceKind::Url), Source::Url(_))
                | (Some(SourceKind::Npm), Source::Npm { .. })
                | (Some(SourceKind::Pypi), Source::Wheel(_) | Source::Sdist { .. })
        )
    }

    fn list_github(
        &self,
        repo: &Repo,
        best: impl Fn(&[GithubRelease]) -> Option<Version>,
        reporter: Reporter,
    ) -> Result<Arc<Vec<GithubRelease>>> {
        let listed =
            self.github.releases(repo, best, reporter).inspect_err(|_| self.is_github_down.store(true, Relaxed))?;
        Ok(self.github_lists.insert(repo.clone(), listed))
    }

    fn announced_release(&self, url: &Url, reporter: Reporter) -> Result<Release> {
        let page = self.http.page(&self.http.request(url)?, reporter)?;
        let text = String::from_utf8_lossy(&page.body);
        let Some(version) = Pattern::default().version_in(text.trim_start_matches('\u{feff}').trim()) else {
            let start: String = text.chars().take(40).collect();
            return Err(Code::NoRelease
                .because(format!("{} does not answer with a version, but with {start:?}", redacted(url)))
                .hint("point `upstream` at a URL whose whole answer is the version"));
        };
        Ok(Release { prerelease: is_prerelease(&version), version, published: None })
    }
}

/// Whether a source has its file. The download is broken off after the headers.
pub fn is_present(acquirer: &Acquirer, source: &Source, retry_policy: RetryPolicy, reporter: Reporter) -> Result<bool> {
    match acquirer.open(source, 0, retry_policy, Integrity::FirstUse, reporter) {
        Ok(_) => Ok(true),
        Err(failure) if matches!(failure.status(), Some(404 | 410)) => Ok(false),
        Err(failure) => Err(failure.error),
    }
}
