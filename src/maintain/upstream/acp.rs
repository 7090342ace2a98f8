//! The Agent Client Protocol's registry: one document with the newest release of each agent.

use std::{collections::BTreeMap, sync::OnceLock};

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Release, templated, versions::is_prerelease};
use crate::{
    http::{Failure, FailureKind, Http},
    model::{
        Code, Digest, DigestOrigin, Error, InnerPath, PublishedDigest, Reporter, Result, Source, Target, Variables,
        Version, comma_list, shortened,
    },
};

const ADDRESS: &str = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json";

pub struct Acp<'a> {
    http: &'a Http<'a>,
    /// Each is read only when it is asked for, so one odd entry spoils no other.
    agents: OnceLock<Result<Vec<Value>>>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub version: Version,
    description: Option<String>,
    license: Option<String>,
    website: Option<String>,
    repository: Option<String>,
    pub distribution: AcpDistribution,
}

#[derive(Deserialize)]
pub struct AcpDistribution {
    #[serde(default)]
    binary: BTreeMap<String, Value>,
    pub npx: Option<AcpPackage>,
    pub uvx: Option<AcpPackage>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AcpLaunch {
    pub args: Vec<String>,
    pub env: Variables,
}

#[derive(Deserialize)]
pub struct AcpPackage {
    package: String,
    #[serde(flatten)]
    pub launch: AcpLaunch,
}

pub struct AcpBuild {
    pub target: Target,
    pub source: Source,
    /// The URL, with `{version}` where it holds the version.
    pub template: String,
    pub published_digest: Option<PublishedDigest>,
    pub command: InnerPath,
    pub launch: AcpLaunch,
}

impl<'a> Acp<'a> {
    pub fn new(http: &'a Http<'a>) -> Self {
        Self { http, agents: OnceLock::new() }
    }

    pub fn agent(&self, id: &str, reporter: Reporter) -> Result<Agent> {
        let agents = self.agents.get_or_init(|| self.read(reporter)).as_ref().map_err(Clone::clone)?;
        match agents.iter().find(|agent| agent["id"] == id) {
            Some(agent) => Agent::deserialize(agent).map_err(unusable),
            None => Err(unknown(id, agents.iter().filter_map(|agent| agent["id"].as_str()).collect())),
        }
    }

    fn read(&self, reporter: Reporter) -> Result<Vec<Value>> {
        #[derive(Deserialize)]
        struct AgentList {
            agents: Vec<Value>,
        }

        let url = Url::parse(ADDRESS).map_err(unusable)?;
        let page = self.http.page(&self.http.request(&url)?, reporter)?;
        let index = serde_json::from_slice::<AgentList>(page.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&page.body));
        Ok(index
            .map_err(|error| Failure::new(FailureKind::Unusable, &page.url, format!("not the ACP registry: {error}")))?
            .agents)
    }
}

impl Agent {
    /// Where there is only a package, its own version counts.
    pub fn release(&self) -> Release {
        let AcpDistribution { binary, npx, uvx } = &self.distribution;
        let package = npx.as_ref().or(uvx.as_ref()).filter(|_| binary.is_empty());
        let version = package.and_then(|package| package.split().1).unwrap_or_else(|| self.version.clone());
        Release { prerelease: is_prerelease(&version), version, published: None }
    }

    /// The manifest's keys that describe it.
    pub fn about(&self) -> impl Iterator<Item = (&'static str, String)> {
        let homepage = self.website.as_ref().or(self.repository.as_ref());
        let keys =
            [("description", self.description.as_ref()), ("license", self.license.as_ref()), ("homepage", homepage)];
        keys.into_iter().filter_map(|(key, text)| Some((key, shortened(text?))))
    }

    /// Those for machines that hatpin does not know are passed over.
    pub fn builds(&self) -> Result<Vec<AcpBuild>> {
        #[derive(Deserialize)]
        struct Binary {
            archive: String,
            sha256: Option<Digest>,
            cmd: String,
            #[serde(flatten)]
            launch: AcpLaunch,
        }

        let build = |(target, entry): (Target, &Value)| {
            let Binary { archive, sha256, cmd, launch } = Binary::deserialize(entry).map_err(unusable)?;
            let url = Url::parse(&archive).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
            let url = url.ok_or_else(|| unusable(format!("the archive for {target} is not on the web")))?;
            let template = format!(
                "{}{}",
                &url[..url::Position::BeforePath],
                templated(&url[url::Position::BeforePath..], &self.version)
            );
            let published_digest = sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::AcpRegistry, &[sha256]));
            let command = cmd.replace('\\', "/").parse().map_err(unusable)?;
            Ok(AcpBuild { target, source: Source::Url(url), template, published_digest, command, launch })
        };
        let known = self.distribution.binary.iter().filter_map(|(key, entry)| Some((key.parse().ok()?, entry)));
        BTreeMap::from_iter(known).into_iter().map(build).collect()
    }
}

impl AcpPackage {
    /// Its name, and its version if that is exact. uvx takes both `==` and `@`.
    pub fn split(&self) -> (&str, Option<Version>) {
        match self.package.split_once("==").or(self.package.rsplit_once('@')).filter(|(name, _)| !name.is_empty()) {
            Some((name, version)) => {
                (name, version.parse().ok().filter(|_| version.starts_with(|c: char| c.is_ascii_digit())))
            }
            None => (&self.package, None),
        }
    }
}

fn unknown(id: &str, known: Vec<&str>) -> Error {
    let typed = id.to_lowercase();
    let near = Vec::from_iter(known.iter().filter(|it| it.contains(&typed) || strsim::jaro_winkler(&typed, it) > 0.8));
    let hint = if near.is_empty() {
        format!("it has: {}", comma_list(&known))
    } else {
        format!("did you mean: {}?", comma_list(near))
    };
    Code::UnknownTool.because(format!("the ACP registry has no agent `{id}`")).hint(hint)
}

pub fn unusable(why: impl std::fmt::Display) -> Error {
    Code::NoRelease
        .because(format!("its entry in the ACP registry cannot be used: {why}"))
        .hint("tell its publisher, or add it as github:OWNER/REPO, npm:PACKAGE, pypi:NAME or with --url")
}
