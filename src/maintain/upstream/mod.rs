//! What publishers say: which versions there are, which file is for which target, and its digest.

pub mod acp;
pub mod assets;
pub mod checksums;
pub mod github;
pub mod mise;
pub mod npm;
mod policy;
pub mod provenance;
pub mod published;
pub mod pypi;
mod versions;

use std::{fmt, str::FromStr, time::SystemTime};

pub use policy::Policy;
use url::Url;
pub use versions::{Pattern, is_major_step, is_newer, templated};

use self::{
    acp::Acp,
    github::{Github, Repo},
};
use crate::{
    http::Http,
    model::{Code, PackageName, Reporter, Result, Version, redacted},
    registry::{
        npm::{MetadataForm, Npm},
        pypi::PythonIndex,
    },
};

/// Where a tool's versions are listed.
#[derive(Debug, Clone)]
pub enum Upstream {
    /// Without a pattern, the tags are taken to look like the pinned version's.
    Github(Repo, Option<Pattern>),
    Npm(PackageName, Pattern),
    Pypi(pep508_rs::PackageName),
    /// An agent of the ACP registry, which lists only its newest version.
    Acp(String),
    /// Answers with the newest version as plain text.
    Url(Url),
}

#[derive(Debug, Clone)]
pub struct Release {
    pub version: Version,
    pub prerelease: bool,
    pub published: Option<SystemTime>,
}

/// The clients that ask upstreams.
pub struct Upstreams<'a> {
    pub http: &'a Http<'a>,
    pub npm: &'a Npm<'a>,
    pub index: &'a PythonIndex<'a>,
    pub github: Github<'a>,
    pub acp: Acp<'a>,
}

impl<'a> Upstreams<'a> {
    pub fn new(http: &'a Http<'a>, npm: &'a Npm<'a>, index: &'a PythonIndex<'a>) -> Self {
        Self { http, npm, index, github: Github::new(http), acp: Acp::new(http) }
    }

    /// Enough of the releases to hold the best one for `policy`, in no order.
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
                let among = |listed: &[github::GithubRelease]| {
                    let tags = listed.iter().map(|release| &release.tag_name);
                    let fitting = tags.filter_map(|tag| Some((tag.len(), Pattern::around(pinned?, tag)?)));
                    let of_pinned = || fitting.min_by_key(|(length, _)| *length).map(|(_, pattern)| pattern);
                    github::matching(listed, &pattern.clone().or_else(of_pinned).unwrap_or_default())
                };
                let best = |listed: &[_]| policy.best(&among(listed)).map(|release| release.version.clone());
                Ok(among(&self.github.releases(repo, best, reporter)?))
            }
            Upstream::Npm(package, pattern) => {
                let listing: npm::NpmListing = self.npm.metadata(package, MetadataForm::Full, reporter)?;
                listing.releases(pattern, pinned)
            }
            Upstream::Pypi(project) => Ok(pypi::releases(&self.index.files(project.as_ref(), reporter)?)),
            Upstream::Acp(id) => Ok(vec![self.acp.agent(id, reporter)?.release()]),
            Upstream::Url(url) => Ok(vec![self.announced(url, reporter)?]),
        }
    }

    fn announced(&self, url: &Url, reporter: Reporter) -> Result<Release> {
        let page = self.http.page(&self.http.request(url)?, reporter)?;
        let text = String::from_utf8_lossy(&page.body);
        let version = Pattern::default().version_in(text.trim_start_matches('\u{feff}').trim()).ok_or_else(|| {
            let start: String = text.chars().take(40).collect();
            Code::NoRelease
                .because(format!("{} does not answer with a version, but with {start:?}", redacted(url)))
                .hint("point `upstream` at a URL whose whole answer is the version")
        })?;
        Ok(Release { prerelease: versions::is_prerelease(&version), version, published: None })
    }
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.split_once(':') {
            Some(("github", repo)) => Ok(Self::Github(repo.parse()?, None)),
            Some(("npm", package)) => Ok(Self::Npm(package.parse()?, Pattern::default())),
            Some(("pypi", project)) => {
                project.parse().map(Self::Pypi).map_err(|_| format!("{project:?} is not a Python package's name"))
            }
            Some(("acp", id)) if !id.is_empty() => Ok(Self::Acp(id.to_owned())),
            Some(("https" | "http" | "file", _)) => {
                Url::parse(text).map(Self::Url).map_err(|error| format!("this is not a URL: {error}"))
            }
            _ => {
                Err("an upstream is github:OWNER/REPO, npm:PACKAGE, pypi:NAME, acp:ID or a URL that returns a version"
                    .to_owned())
            }
        }
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Github(repo, _) => write!(f, "github:{repo}"),
            Self::Npm(package, _) => write!(f, "npm:{package}"),
            Self::Pypi(project) => write!(f, "pypi:{project}"),
            Self::Acp(id) => write!(f, "acp:{id}"),
            Self::Url(url) => f.write_str(&redacted(url)),
        }
    }
}
