//! The manifest as it is written. The doc comments here become the JSON Schema's descriptions.

use std::{collections::BTreeMap, path::PathBuf, sync::OnceLock, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{
    deny::DeniedVersion,
    template::{NpmTemplate, PathTemplate, PurlTemplate, UrlTemplate, WheelTemplate},
};
use crate::{
    lock::{Ecosystem, ExtraPackage, Lock, LockInputs, NodeRange, PythonRange, Requirement, SourceBuild},
    model::{
        Code, CommandName, Digest, Format, InnerPath, Layout, PackageName, Platform, Result, Signer, Signers, Source,
        SourceKind, Target, ToolName, TreeDigest, Variables, Version, shortened,
    },
    probe::Probe,
};

pub const FORMAT: u64 = 2;
/// A tool's keys that came with format 2.
pub const TOOL_KEYS_OF_FORMAT_2: [&str; 5] = ["acp", "env", "purl", "runtime", "signer"];

/// Pinned tools for hatpin.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "pins.toml")]
pub struct Document {
    /// The version of this file's format. 1 when absent.
    #[schemars(with = "Option<u64>", range(min = 1, max = FORMAT))]
    pub format: Option<Spanned<u64>>,
    /// The prefix of the override variables. `HR_` when absent.
    #[schemars(with = "Option<String>", regex(pattern = "^[A-Za-z_][A-Za-z0-9_]*$"))]
    pub env_prefix: Option<Spanned<String>>,
    /// How old a release must be before `update` takes it, such as `3d`.
    #[schemars(with = "Option<String>")]
    pub min_age: Option<Age>,
    /// The machines that the project serves: the default for `add` and `update`, and all that `check` asks for.
    #[schemars(with = "Option<Vec<String>>")]
    pub targets: Option<Spanned<Vec<Platform>>>,
    /// The default for each tool's `runtime`.
    #[schemars(with = "Option<RuntimeChoice>")]
    pub runtime: Option<Spanned<RuntimeChoice>>,
    /// Other manifests whose tools apply here too, by paths relative to this file.
    #[schemars(with = "Option<Vec<String>>")]
    pub include: Option<Spanned<Vec<Spanned<PathBuf>>>>,
    /// Versions that must not be installed or run, each as `TOOL@VERSION`.
    #[schemars(with = "Option<Vec<String>>")]
    pub deny: Option<Spanned<Vec<Spanned<DeniedVersion>>>>,
    /// The tools by name: lower-case letters, digits and `-`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Tool>")]
    pub tools: IndexMap<ToolName, Spanned<Tool>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The exact version.
    #[schemars(with = "String")]
    pub version: Version,
    /// Shown in listings and the SBOM.
    pub description: Option<String>,
    /// An SPDX expression or a licence's name, for listings and the SBOM.
    pub license: Option<String>,
    /// Shown in listings and the SBOM.
    pub homepage: Option<String>,
    /// The package URL under which advisories know the tool, such as `pkg:npm/opencode-ai@{version}`.
    #[schemars(with = "Option<String>")]
    pub purl: Option<Spanned<PurlTemplate>>,
    /// Leaves the tool out unless it is named or `--all` is given.
    #[serde(default)]
    pub optional: bool,
    /// Each command, and its path under `root`. When absent, the one file named as the tool.
    /// For a Python or Node tool, the value is the name that its package gives the command. `{}` is a tree with none.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub bin: Option<Bin>,
    /// Variables that its commands get, however they are started, unless the caller has set them.
    #[schemars(with = "Option<Variables>")]
    pub env: Option<Spanned<Variables>>,
    /// The arguments that start its Agent Client Protocol server. They are reported, and never run.
    #[schemars(with = "Option<Vec<String>>")]
    pub acp: Option<Spanned<Vec<String>>>,
    /// What must pass before a version is switched in. `--help` when absent.
    #[serde(default = "help_probe")]
    #[schemars(with = "Vec<Probe>", !default)]
    pub probes: Vec<Spanned<Probe>>,
    /// Where `update` finds versions: `github:OWNER/REPO`, `npm:PACKAGE`, `pypi:NAME`, `acp:ID` or a URL that returns one.
    #[schemars(with = "Option<String>")]
    pub upstream: Option<Spanned<String>>,
    /// The URL of a checksum file that `update` compares its own digests with.
    #[schemars(with = "Option<String>")]
    pub checksums: Option<UrlTemplate>,
    /// The semver range that `update` stays within, such as `^1.50`.
    #[schemars(with = "Option<String>")]
    pub range: Option<semver::VersionReq>,
    /// How old a release of this tool must be before `update` takes it.
    #[schemars(with = "Option<String>")]
    pub min_age: Option<Age>,
    /// Lets `update` take prereleases.
    #[serde(default)]
    pub prerelease: bool,
    /// For each of `github`, `npm` and `pypi`, who signs its builds. `update` refuses a release from anyone else.
    #[schemars(with = "Option<BTreeMap<String, Signer>>")]
    pub signer: Option<Signers>,
    /// The builds. Several with one target are alternatives, tried in order.
    #[serde(default)]
    #[schemars(with = "Vec<Artifact>")]
    pub artifacts: Vec<Spanned<Artifact>>,
    /// Further downloads. Each that fits the machine is laid into the tool's tree.
    #[serde(default)]
    #[schemars(with = "Vec<Artifact>", !default)]
    pub parts: Vec<Spanned<Artifact>>,
    /// For a Python tool, the versions of Python that it runs on, such as `>=3.11,<3.14`.
    #[schemars(with = "Option<String>")]
    pub python: Option<PythonRange>,
    /// For a Python tool, what to install. The first is the tool itself, as `NAME=={version}`.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub requirements: Vec<Requirement>,
    /// For a Node tool, the versions of Node that it runs on, such as `>=20`.
    #[schemars(with = "Option<String>")]
    pub node: Option<NodeRange>,
    /// For a Node tool, its name on npm.
    #[schemars(with = "Option<String>")]
    pub package: Option<PackageName>,
    /// For a Node tool, more npm packages to install beside it, as `NAME` or `NAME@RANGE`.
    #[schemars(with = "Option<Vec<String>>")]
    pub with: Option<Spanned<Vec<ExtraPackage>>>,
    /// For a Python tool, the dependencies that may be built from source, as `NAME==VERSION`.
    #[schemars(with = "Option<Vec<String>>")]
    pub build: Option<Spanned<Vec<SourceBuild>>>,
    /// For a Python or Node tool that is in no registry, the URL of its own wheel or tarball.
    #[schemars(with = "Option<String>")]
    pub url: Option<Spanned<UrlTemplate>>,
    /// For a Python or Node tool, the targets that its lock must serve. When absent, all that it can.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub targets: Vec<Platform>,
    /// Where a Python or Node tool gets its runtime.
    #[schemars(with = "Option<RuntimeChoice>")]
    pub runtime: Option<Spanned<RuntimeChoice>>,
    /// Read when first needed, since most commands are about few of the tools.
    #[serde(skip)]
    pub lock: OnceLock<Result<Lock>>,
}

impl Tool {
    pub fn signers(&self) -> Signers {
        self.signer.clone().unwrap_or_default()
    }

    /// `None` for a tool that is made of artifacts.
    pub fn lock_inputs(&self) -> Option<LockInputs> {
        let ecosystem = match (&self.python, &self.node, &self.package) {
            (Some(python), ..) => Ecosystem::Python { python: python.clone(), requirements: self.requirements.clone() },
            (_, Some(node), Some(package)) => Ecosystem::Node { node: node.clone(), package: package.clone() },
            _ => return None,
        };
        Some(LockInputs {
            version: self.version.clone(),
            ecosystem,
            targets: self.targets.clone(),
            url: self.url.as_ref().map(|url| url.get_ref().as_str().to_owned()),
            with: self.with.iter().flat_map(Spanned::get_ref).cloned().collect(),
            build: self.build.iter().flat_map(Spanned::get_ref).cloned().collect(),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum RuntimeChoice {
    /// One on PATH, and the manifest's `python` or `node` pin only if none fits.
    Path,
    /// The manifest's `python` or `node` pin, whatever PATH holds.
    Pinned,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    /// Such as `linux-x86_64-gnu`, `macos-aarch64` or `any`.
    #[schemars(with = "String")]
    pub target: Target,
    /// An https, http or file URL. `{version}` stands for the version.
    #[schemars(with = "Option<String>")]
    pub url: Option<UrlTemplate>,
    /// An npm package, as `name@{version}`.
    #[schemars(with = "Option<String>")]
    pub npm: Option<NpmTemplate>,
    /// A wheel that holds a native program, by its file name in the Python index.
    #[schemars(with = "Option<String>")]
    pub pypi: Option<Spanned<WheelTemplate>>,
    /// The SHA-256 of the download.
    #[schemars(with = "String", regex(pattern = r"^\s*([sS][hH][aA]256:)?[0-9a-fA-F]{64}\s*$"))]
    pub sha256: Digest,
    /// The download's size in bytes. A longer one is stopped.
    pub size: Option<u64>,
    /// A digest of the unpacked files. `install` refuses any others, and `verify` goes by it.
    #[schemars(with = "Option<String>", regex(pattern = r"^\s*[bB][lL][aA][kK][eE]3:[0-9a-fA-F]{64}\s*$"))]
    pub tree: Option<Spanned<TreeDigest>>,
    /// The directory of the archive to keep, whole.
    #[schemars(with = "Option<String>")]
    pub root: Option<PathTemplate>,
    /// Replaces the tool's `bin` for this artifact. For a part, the commands that it adds.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub bin: Option<Bin>,
    /// Replaces the tool's `acp` for this artifact.
    #[schemars(with = "Option<Vec<String>>")]
    pub acp: Option<Spanned<Vec<String>>>,
    /// For a part, the directory of the tool's tree that takes it. The top when absent.
    #[schemars(with = "Option<String>")]
    pub into: Option<PathTemplate>,
    /// When absent, the content tells.
    pub format: Option<Format>,
}

impl Artifact {
    pub fn kind(&self) -> SourceKind {
        match (&self.npm, &self.pypi) {
            (Some(_), _) => SourceKind::Npm,
            (_, Some(_)) => SourceKind::Pypi,
            _ => SourceKind::Url,
        }
    }

    /// Whether another version has another source.
    pub fn follows_version(&self) -> bool {
        let url = self.url.as_ref().map(|url| url.as_str());
        let npm = self.npm.as_ref().map(|npm| npm.version.as_str());
        let pypi = self.pypi.as_ref().map(|wheel| wheel.get_ref().as_str());
        url.or(npm).or(pypi).is_some_and(|text| text.contains(Version::PLACEHOLDER))
    }

    pub fn tree(&self) -> Option<TreeDigest> {
        self.tree.as_ref().map(|tree| *tree.get_ref())
    }

    pub fn source(&self, version: &Version) -> Result<Source> {
        match (&self.url, &self.npm, &self.pypi) {
            (Some(url), ..) => url.fill(version).map(Source::Url),
            (_, Some(npm), _) => npm.fill(version),
            (.., Some(wheel)) => wheel.get_ref().fill(version).map(Source::Wheel),
            _ => Err("an artifact has no source".to_owned()),
        }
        .map_err(|why| Code::BadManifest.because(why))
    }

    pub fn layout(&self, tool: &Tool, version: &Version) -> Result<Layout> {
        self.layout_with(tool.bin.as_ref(), version)
    }

    /// A part has no command but those that it names.
    pub fn layout_as_part(&self, version: &Version) -> Result<Layout> {
        self.layout_with(Some(&Bin::new()), version)
    }

    fn layout_with(&self, default_bin: Option<&Bin>, version: &Version) -> Result<Layout> {
        let fill = |path: &PathTemplate| path.fill(version).map_err(|why| Code::BadManifest.because(why));

        let mut layout = Layout { root: InnerPath::default(), bin: None, format: self.format };
        if let Some(root) = &self.root {
            layout.root = fill(root)?;
        }
        if let Some(bin) = self.bin.as_ref().or(default_bin) {
            let mut commands = BTreeMap::new();
            for (command, path) in bin {
                commands.insert(command.clone(), fill(path)?);
            }
            layout.bin = Some(commands);
        }
        Ok(layout)
    }
}

pub type Bin = BTreeMap<CommandName, PathTemplate>;

fn help_probe() -> Vec<Spanned<Probe>> {
    vec![Spanned::new(0..0, Probe { args: vec!["--help".to_owned()], ..Probe::default() })]
}

/// A span of time with its unit, such as `3d` or `12h`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Age(pub Duration);

impl TryFrom<String> for Age {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Age {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The parser can overflow and panic near the limit of 64 bits. Numbers of this size, in years, stay below it.
        const MAX_DIGITS: usize = 10;
        const MAX_BYTES: usize = 64;

        let is_bounded = text.len() <= MAX_BYTES
            && text
                .split(|c: char| !c.is_ascii_digit() && !c.is_whitespace())
                .all(|number| number.chars().filter(char::is_ascii_digit).count() <= MAX_DIGITS);
        if is_bounded && let Ok(age) = humantime::parse_duration(text.trim()) {
            return Ok(Self(age));
        }
        Err(format!("{:?} is not an age: write a number and a unit, such as 3d or 12h", shortened(text)))
    }
}
