//! The Agent Client Protocol's registry: one document with the newest release of each agent.

use std::{collections::BTreeMap, sync::OnceLock};

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{
    policy::Release,
    versions::{is_prerelease, templated_url},
};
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
    /// An entry is parsed only when it is asked for, so that a malformed one affects no other.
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
        let without_bom = page.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&page.body);
        match serde_json::from_slice::<AgentList>(without_bom) {
            Ok(list) => Ok(list.agents),
            Err(error) => {
                Err(Failure::new(FailureKind::Unusable, &page.url, format!("not the ACP registry: {error}")).error)
            }
        }
    }
}

impl Agent {
    /// If the agent comes only as a package, the package's own version counts.
    pub fn release(&self) -> Release {
        let AcpDistribution { binary, npx, uvx } = &self.distribution;
        let mut version = self.version.clone();
        if binary.is_empty()
            && let Some(package) = npx.as_ref().or(uvx.as_ref())
        {
            version = package.version().unwrap_or(version);
        }
        Release { prerelease: is_prerelease(&version), version, published: None }
    }

    /// The manifest's keys that describe it.
    pub fn about(&self) -> impl Iterator<Item = (&'static str, String)> {
        let homepage = self.website.as_ref().or(self.repository.as_ref());
        let keys =
            [("description", self.description.as_ref()), ("license", self.license.as_ref()), ("homepage", homepage)];
        keys.into_iter().filter_map(|(key, text)| Some((key, shortened(text?))))
    }

    /// Its native builds, sorted by target. Those for machines that hatpin does not know are passed over.
    pub fn builds(&self) -> Result<Vec<AcpBuild>> {
        let mut builds = Vec::new();
        for (target, entry) in &self.distribution.binary {
            if let Ok(target) = target.parse() {
                builds.push(self.build(target, entry)?);
            }
        }
        builds.sort_by_key(|build| build.target);
        builds.dedup_by_key(|build| build.target);
        Ok(builds)
    }

    fn build(&self, target: Target, entry: &Value) -> Result<AcpBuild> {
        #[derive(Deserialize)]
        struct Binary {
            archive: String,
            sha256: Option<Digest>,
            cmd: String,
            #[serde(flatten)]
            launch: AcpLaunch,
        }

        let Binary { archive, sha256, cmd, launch } = Binary::deserialize(entry).map_err(unusable)?;
        let Some(url) = Url::parse(&archive).ok().filter(|url| matches!(url.scheme(), "https" | "http")) else {
            return Err(unusable(format!("the archive for {target} is not on the web")));
        };
        Ok(AcpBuild {
            target,
            template: templated_url(&url, &self.version),
            source: Source::Url(url),
            published_digest: sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::AcpRegistry, &[sha256])),
            command: cmd.replace('\\', "/").parse().map_err(unusable)?,
            launch,
        })
    }
}

impl AcpPackage {
    pub fn name(&self) -> &str {
        self.name_and_version().map_or(&self.package, |(name, _)| name)
    }

    /// Its version, if that is an exact one and not a tag.
    fn version(&self) -> Option<Version> {
        let (_, version) = self.name_and_version()?;
        if version.starts_with(|c: char| c.is_ascii_digit()) { version.parse().ok() } else { None }
    }

    /// uvx takes both `==` and `@`. An `@` at the very start belongs to the scope of an npm package.
    fn name_and_version(&self) -> Option<(&str, &str)> {
        self.package.split_once("==").or(self.package.rsplit_once('@')).filter(|(name, _)| !name.is_empty())
    }
}

fn unknown(id: &str, known: Vec<&str>) -> Error {
    const MIN_SIMILARITY: f64 = 0.8;

    let typed = id.to_lowercase();
    let is_similar = |other: &&&str| other.contains(&typed) || strsim::jaro_winkler(&typed, other) > MIN_SIMILARITY;
    let similar: Vec<_> = known.iter().filter(is_similar).collect();
    let hint = if similar.is_empty() {
        format!("it has: {}", comma_list(&known))
    } else {
        format!("did you mean: {}?", comma_list(similar))
    };
    Code::UnknownTool.because(format!("the ACP registry has no agent `{id}`")).hint(hint)
}

pub fn unusable(why: impl std::fmt::Display) -> Error {
    Code::NoRelease
        .because(format!("its entry in the ACP registry cannot be used: {why}"))
        .hint("tell its publisher, or add it as github:OWNER/REPO, npm:PACKAGE, pypi:NAME or with --url")
}
