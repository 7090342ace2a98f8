//! The arguments of `add` that name a tool or a file.

use std::str::FromStr;

use crate::{
    lock::Requirement,
    maintain::upstream::github::Repo,
    model::{Code, PackageName, Result, Target, ToolName, Version},
};

/// What the user asked for, as `ORIGIN[@VERSION]`.
#[derive(Clone)]
pub struct Spec {
    pub(super) origin: ToolOrigin,
    /// The text after the `@`, which may also be a tag.
    pub(super) version: Option<String>,
}

#[derive(Clone)]
pub(super) enum ToolOrigin {
    /// A tool of the catalog, or the name for the files of `--url`.
    Named(ToolName),
    Github(Repo),
    Npm(PackageName),
    Pypi(PypiSpec),
    Acp(String),
}

/// `NAME` or `NAME[EXTRA]`.
#[derive(Clone)]
pub(super) struct PypiSpec {
    pub name: pep508_rs::PackageName,
    /// The same, followed by `=={version}`.
    pub requirement: Requirement,
}

/// The value of `--url`, which is `[TARGET=]TEMPLATE`.
#[derive(Clone)]
pub struct UrlChoice {
    pub(super) target: Option<Target>,
    pub(super) template: String,
}

impl Spec {
    /// The version or tag, or `None` for the newest release.
    pub(super) fn wanted(&self) -> Option<&str> {
        self.version.as_deref().filter(|version| *version != "latest")
    }

    pub fn exact_version(&self) -> Result<Option<Version>> {
        self.wanted().map(exact_version).transpose()
    }

    /// The tool's name in the manifest, unless `--name` or the package's one command gives another.
    pub(super) fn default_name(&self) -> Result<ToolName> {
        let name = match &self.origin {
            ToolOrigin::Named(name) => name.as_str(),
            ToolOrigin::Acp(id) => id,
            ToolOrigin::Github(repo) => &repo.name,
            ToolOrigin::Npm(package) => package.unscoped(),
            ToolOrigin::Pypi(project) => project.name.as_ref(),
        };
        let name = name.to_lowercase().replace(['_', '.'], "-");
        name.parse().map_err(|why| Code::Usage.because(why).hint("choose one with --name"))
    }
}

pub(super) fn exact_version(text: &str) -> Result<Version> {
    text.parse().map_err(|why| Code::Usage.because(why).hint("for a range, pass --range"))
}

impl UrlChoice {
    pub(super) fn is_one_file(&self) -> bool {
        !self.template.contains("{os}") && !self.template.contains("{arch}")
    }
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str =
            "write a catalog name, github:OWNER/REPO, npm:PACKAGE, pypi:NAME, acp:ID, or NAME --url TEMPLATE";

        let (kind, rest) = match text.split_once(':') {
            Some((kind, rest)) => (Some(kind), rest),
            None => (None, text),
        };
        // An `@` at the very start belongs to the scope of an npm package.
        let (name, version) = match rest.match_indices('@').find(|(offset, _)| *offset > 0) {
            Some((offset, _)) => (&rest[..offset], Some(rest[offset + 1..].to_owned())),
            None => (rest, None),
        };
        let origin = match kind {
            None if !name.contains('/') => ToolOrigin::Named(name.parse()?),
            Some("github") => ToolOrigin::Github(name.parse()?),
            Some("acp") => ToolOrigin::Acp(name.to_owned()),
            Some("npm") => ToolOrigin::Npm(name.parse()?),
            Some("pypi") => ToolOrigin::Pypi(name.parse()?),
            _ => return Err(FORMS.to_owned()),
        };
        Ok(Self { origin, version })
    }
}

impl FromStr for PypiSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.split('[').next().unwrap_or_default().parse();
        let requirement = format!("{text}=={}", Version::PLACEHOLDER).parse();
        match (name, requirement) {
            (Ok(name), Ok(requirement)) => Ok(Self { name, requirement }),
            _ => Err("write pypi:NAME or pypi:NAME[EXTRA], then any @VERSION; \
                      for several extras, add --with 'NAME[A,B]'"
                .to_owned()),
        }
    }
}

impl FromStr for UrlChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // An `=` after the scheme's colon is part of the URL.
        if let Some((target, template)) = text.split_once('=')
            && !target.contains(':')
        {
            return Ok(Self { target: Some(target.parse()?), template: template.to_owned() });
        }
        Ok(Self { target: None, template: text.to_owned() })
    }
}
