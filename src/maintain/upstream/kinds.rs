//! The places where a tool's versions can be listed, as the key `upstream` names them.

use std::{fmt, str::FromStr};

use url::Url;

use super::{github::Repo, versions::Pattern};
use crate::model::{PackageName, Source, redacted};

#[derive(Debug, Clone)]
pub enum Upstream {
    /// Without a pattern, the tags are taken to look like that of the pinned version.
    Github(Repo, Option<Pattern>),
    Npm(PackageName, Pattern),
    Pypi(pep508_rs::PackageName),
    /// An agent of the ACP registry, which lists only its newest version.
    Acp(String),
    /// A URL that answers with the newest version, as plain text.
    Url(Url),
}

impl Upstream {
    /// The package that a file of npm or of a Python index belongs to.
    pub fn of_registry_source(source: &Source) -> Option<Self> {
        match source {
            Source::Npm { package, .. } => Some(Self::Npm(package.clone(), Pattern::default())),
            Source::Wheel(wheel) => wheel.project().parse().ok().map(Self::Pypi),
            Source::Url(_) | Source::Sdist { .. } => None,
        }
    }
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str =
            "an upstream is github:OWNER/REPO, npm:PACKAGE, pypi:NAME, acp:ID or a URL that returns a version";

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
            _ => Err(FORMS.to_owned()),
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
