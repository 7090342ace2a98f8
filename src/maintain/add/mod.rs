//! Puts new tools in the manifest.

mod acp;
mod catalog;
mod draft;
mod executables;
mod github;
mod import;
mod locked;
mod npm;
mod package_url;
mod pypi;
mod urls;

use std::{collections::BTreeMap, str::FromStr};

pub use executables::WantedCommand;
pub use import::import;
use toml_edit::Value;
pub use urls::UrlChoice;

use self::{draft::Draft, locked::PackageDraft, pypi::PypiSpec};
use super::{
    AllowFlags, EditOutcome, PinDetails, PinSettings, PolicyFlags,
    edit::{Change, Edit, Editor, require_absent},
    finish_checked,
    upstream::{Policy, github::Repo},
};
use crate::{
    lock::{ExtraPackage, PythonRange, Requirement, SourceBuild},
    maintain::MaintainContext,
    manifest::Manifest,
    model::{
        Code, Digest, Event, InnerPath, PackageName, Platform, PublishedDigest, Reporter, Result, Source, Target,
        ToolName, Version, comma_list,
    },
    ops::{Status, ToolReport},
    sys::interrupt,
};

/// What the user asked for, as `PLACE[@VERSION]`.
#[derive(Clone)]
pub struct Spec {
    place: Place,
    /// As typed, since it may be a tag.
    version: Option<String>,
}

#[derive(Clone)]
enum Place {
    /// In the catalog, or at the addresses of `--url`.
    Named(ToolName),
    Github(Repo),
    Npm(PackageName),
    Pypi(PypiSpec),
    Acp(String),
}

#[derive(Clone, Default)]
pub struct AddOptions {
    pub name: Option<ToolName>,
    pub urls: Vec<UrlChoice>,
    /// What the one file of `urls` must hash to.
    pub sha256: Option<Digest>,
    pub upstream: Option<String>,
    /// Only assets with this in their names.
    pub asset: Option<String>,
    pub commands: Vec<WantedCommand>,
    /// More requirements for a Python tool, or more packages for a Node tool.
    pub with: Vec<String>,
    pub build: Vec<SourceBuild>,
    pub python: Option<PythonRange>,
    pub no_probe: bool,
    pub policy: PolicyFlags,
}

/// What every way of adding has to hand.
struct Adding<'a> {
    context: &'a MaintainContext<'a>,
    options: &'a AddOptions,
    manifest: &'a Manifest,
    policy: Policy,
    reporter: Reporter<'a>,
    told: RegistryHints,
}

/// What the ACP registry or an imported lock says of a tool, beyond where it is.
#[derive(Default)]
struct RegistryHints {
    published_digests: Vec<(Source, PublishedDigest)>,
    /// For the tool's table, unless its package says otherwise.
    keys: Vec<(&'static str, Value)>,
    /// Each build's command, and its `acp` where that is not the tool's.
    builds: BTreeMap<Target, (InnerPath, Option<Vec<String>>)>,
}

/// What a place turned out to hold.
enum Found {
    Builds(Draft),
    Package(PackageDraft),
    /// The builds, unless they hold only libraries that the package loads.
    Either(Draft, PackageDraft),
}

/// A tool that is ready to be written.
struct Addition {
    tables: String,
    lock: Option<String>,
    report: ToolReport<PinDetails>,
}

pub fn add(context: &MaintainContext, mut editor: Editor, specs: &[Spec], options: &AddOptions) -> Result<EditOutcome> {
    refuse_idle_flags(specs, options)?;
    match specs {
        [Spec { place: Place::Pypi(_), .. }] => drop(options.with::<Requirement>()?),
        [Spec { place: Place::Npm(_), .. }] => drop(options.with::<ExtraPackage>()?),
        _ => {}
    }
    let names = specs.iter().map(|spec| options.name.clone().map_or_else(|| spec.place.name(), Ok));
    let mut reports = Vec::new();
    for (spec, name) in specs.iter().zip(names.collect::<Result<Vec<_>>>()?) {
        let (manifest, reporter) = (&editor.manifest, context.reporter.about(name.as_str()));
        let adding = Adding {
            context,
            options,
            manifest,
            policy: options.policy.policy(manifest, None),
            reporter,
            told: RegistryHints::default(),
        };
        let added = adding.prepare(spec, &name).and_then(|Addition { tables, lock, report }| {
            editor.push(Edit { tool: report.name.clone(), change: Change::Add(tables), lock }).map(|()| report)
        });
        reports.push(added.unwrap_or_else(|error| ToolReport::new(&name, None, Status::Failed).with_error(error)));
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(finish_checked(editor, None, reports, context.reporter))
}

impl AddOptions {
    /// The values of `--with`, if each is a `T`.
    fn with<T: FromStr<Err = String> + ToString>(&self) -> Result<Vec<String>> {
        let check = |text: &String| text.parse().map(|it: T| it.to_string());
        self.with
            .iter()
            .map(check)
            .collect::<Result<_, _>>()
            .map_err(|why| Code::Usage.because(format!("--with: {why}")))
    }
}

impl Adding<'_> {
    fn terms(&self) -> PinSettings<'_> {
        PinSettings::new(self.manifest, self.policy.min_age, AllowFlags::default())
    }

    fn prepare(&self, spec: &Spec, name: &ToolName) -> Result<Addition> {
        let version = spec.version.as_deref().filter(|version| *version != "latest");
        let found = match &spec.place {
            Place::Named(_) if self.options.urls.is_empty() => {
                return require_absent(self.manifest, name)
                    .and_then(|()| catalog::copy_from_catalog(self, name, version));
            }
            Place::Named(_) => Found::Builds(urls::draft_from_urls(self, name, version)?),
            Place::Acp(id) => return acp::add_agent(self, name, id, version),
            Place::Npm(package) if !self.options.urls.is_empty() => package_url::tarball(self, name, package, version)?,
            Place::Pypi(project) if !self.options.urls.is_empty() => package_url::wheel(self, name, project, version)?,
            Place::Github(repo) => Found::Builds(github::draft_from_github(self, name, repo, version)?),
            Place::Npm(package) => npm::look_on_npm(self, name, package, version)?,
            Place::Pypi(project) => pypi::look_on_pypi(self, name, project, version)?,
        };
        self.complete(found)
    }

    fn complete(&self, found: Found) -> Result<Addition> {
        let of_builds =
            |draft: Draft| require_absent(self.manifest, &draft.name).and_then(|()| draft::complete(self, draft));
        match found {
            Found::Builds(draft) => of_builds(draft),
            Found::Package(described) => locked::complete_locked(self, described),
            Found::Either(draft, described) => match of_builds(draft) {
                Err(error) if error.code == Code::NotInArchive => locked::complete_locked(self, described),
                added => added,
            },
        }
    }

    /// Those of `offered` that `--target` chooses, else the manifest's `targets`, else all.
    fn chosen_targets(&self, offered: Vec<Target>) -> Result<Vec<Target>> {
        let machines: Vec<Platform> = match self.context.target_filter.named() {
            Some(named) if named.is_empty() => self.manifest.served().to_vec(),
            named => named.unwrap_or_default(),
        };
        let choose = |machine| {
            let best = offered.iter().filter_map(|target| Some((target.rank(machine)?, *target))).min();
            best.map(|(_, target)| target).ok_or_else(|| {
                Code::NoArtifact
                    .because(format!("there is no build for {machine}"))
                    .hint(format!("choose with --target among: {}", comma_list(&offered)))
            })
        };
        if machines.is_empty() { Ok(offered) } else { machines.into_iter().map(choose).collect() }
    }
}

/// A flag that would do nothing is a misunderstanding.
fn refuse_idle_flags(specs: &[Spec], options: &AddOptions) -> Result<()> {
    let AddOptions { name, urls, upstream, asset, commands, with, build, sha256, python, no_probe, policy, .. } =
        options;
    let any = |test: fn(&Place) -> bool| specs.iter().any(|spec| test(&spec.place));
    let is_for_one =
        name.is_some() || !urls.is_empty() || upstream.is_some() || asset.is_some() || !commands.is_empty();
    let has_policy = policy.range.is_some() || policy.min_age.is_some() || policy.prerelease;
    let (problem, hint) = if is_for_one && specs.len() > 1 {
        ("these flags describe one tool", "add the tools one at a time")
    } else if !urls.is_empty() && any(|place| matches!(place, Place::Github(_) | Place::Acp(_))) {
        ("--url goes with a plain name, or with a package's", "write: hatpin add NAME@VERSION --url TEMPLATE")
    } else if sha256.is_some() && !matches!(&urls[..], [url] if url.is_one_file()) {
        ("--sha256 goes with one --url, of one file", "leave it out, or name that file")
    } else if asset.is_some() && !any(|place| matches!(place, Place::Github(_))) {
        ("--asset goes with github:OWNER/REPO", "leave it out")
    } else if !with.is_empty() && !matches!(specs, [Spec { place: Place::Pypi(_) | Place::Npm(_) | Place::Acp(_), .. }])
    {
        ("--with goes with one pypi:NAME, npm:PACKAGE or acp:ID", "leave it out, or add the tools one at a time")
    } else if (!build.is_empty() || python.is_some())
        && !matches!(specs, [Spec { place: Place::Pypi(_) | Place::Acp(_), .. }])
    {
        ("--build and --python go with one pypi:NAME or acp:ID", "leave them out, or add the tools one at a time")
    } else if urls.is_empty()
        && any(|place| matches!(place, Place::Named(_)))
        && (is_for_one || has_policy || *no_probe)
    {
        ("a tool of the catalog is copied as it is", "add it without these flags, and then edit or update it")
    } else {
        return Ok(());
    };
    Err(Code::Usage.because(problem).hint(hint))
}

impl Place {
    fn name(&self) -> Result<ToolName> {
        let name = match self {
            Self::Named(name) => name.as_str(),
            Self::Acp(id) => id,
            Self::Github(repo) => &repo.name,
            Self::Npm(package) => package.unscoped(),
            Self::Pypi(project) => project.name.as_ref(),
        };
        let name = name.to_lowercase().replace(['_', '.'], "-");
        name.parse().map_err(|why| Code::Usage.because(why).hint("choose one with --name"))
    }
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, rest) = text.split_once(':').map_or((None, text), |(kind, rest)| (Some(kind), rest));
        // An `@` at the very start opens a scope.
        let at = rest.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
        let (place, version) = at.map_or((rest, None), |at| (&rest[..at], Some(rest[at + 1..].to_owned())));
        let place = match kind {
            None if !place.contains('/') => Place::Named(place.parse()?),
            Some("github") => Place::Github(place.parse()?),
            Some("acp") => Place::Acp(place.to_owned()),
            Some("npm") => Place::Npm(place.parse()?),
            Some("pypi") => Place::Pypi(place.parse()?),
            _ => {
                return Err(
                    "write a catalog name, github:OWNER/REPO, npm:PACKAGE, pypi:NAME, acp:ID, or NAME --url TEMPLATE"
                        .to_owned(),
                );
            }
        };
        Ok(Self { place, version })
    }
}

fn exact(version: &str) -> Result<Version> {
    version.parse().map_err(|why| Code::Usage.because(why).hint("for a range, pass --range"))
}
