//! Puts new tools in the manifest.

mod catalog;
mod draft;
mod executables;
mod github;
mod locked;
mod npm;
mod urls;

use std::str::FromStr;

pub use executables::WantedCommand;
pub use urls::UrlChoice;

use self::{
    draft::Draft,
    locked::{Described, Project},
};
use super::{Absent, PolicyFlags, editing, upstreams};
use crate::{
    lock::Requirement,
    manifest::{Manifest, edit::Editor},
    model::{Code, Event, PackageName, Reporter, Result, Target, ToolName, Version, listed},
    ops::{Context, Report, Status, ToolReport, context::TargetChoice},
    registry::{Policy, Registries, github::Repo},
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
    Pypi(Project),
}

pub struct Options {
    pub name: Option<ToolName>,
    pub urls: Vec<UrlChoice>,
    pub upstream: Option<String>,
    /// Only assets with this in their names.
    pub asset: Option<String>,
    pub commands: Vec<WantedCommand>,
    /// More requirements for a Python tool.
    pub with: Vec<Requirement>,
    pub no_probe: bool,
    pub policy: PolicyFlags,
    pub dry_run: bool,
}

/// What every way of adding has to hand.
struct Job<'a> {
    context: &'a Context<'a>,
    options: &'a Options,
    clients: &'a Registries<'a>,
    policy: Policy,
    reporter: Reporter<'a>,
}

/// What a place turned out to hold.
enum Found {
    Builds(Draft),
    Package(Described),
}

/// A tool that is ready to be written.
struct Addition {
    tables: String,
    lock: Option<String>,
    row: ToolReport,
}

pub fn add(context: &Context, specs: &[Spec], options: &Options, report: &mut Report) -> Result<()> {
    refuse_idle_flags(specs, options)?;
    editing(context, Absent::Create, options.dry_run, report, |editor, report| {
        let clients = upstreams(context);
        for spec in specs {
            let name = options.name.clone().map_or_else(|| spec.place.name(), Ok)?;
            let reporter = context.reporter.about(name.as_str());
            let policy = options.policy.policy(&editor.manifest, None);
            let outcome = Job { context, options, clients: &clients, policy, reporter }.add(spec, &name, editor);
            reporter.send(Event::Done);
            report.tools.push(match outcome {
                Ok(row) => row,
                Err(error) if error.code == Code::Interrupted => return Err(error),
                Err(error) => ToolReport::new(&name, None, Status::Failed).with_error(error),
            });
        }
        Ok(())
    })
}

impl Job<'_> {
    fn add(&self, spec: &Spec, name: &ToolName, editor: &mut Editor) -> Result<ToolReport> {
        let version = spec.version.as_deref().filter(|version| *version != "latest");
        let found = match &spec.place {
            Place::Named(_) if self.options.urls.is_empty() => None,
            Place::Named(_) => Some(Found::Builds(self.draft_from_urls(name, version)?)),
            Place::Github(repo) => Some(Found::Builds(self.draft_from_github(name, repo, version)?)),
            Place::Npm(package) => Some(self.look_on_npm(name, package, version)?),
            Place::Pypi(project) => Some(Found::Package(self.describe_project(name, project, version)?)),
        };
        let manifest = &editor.manifest;
        let Addition { tables, lock, row } = match found {
            Some(Found::Builds(draft)) => require_absent(manifest, &draft.name).and_then(|()| self.complete(draft))?,
            Some(Found::Package(described)) => self.complete_locked(described, manifest)?,
            None => require_absent(manifest, name).and_then(|()| self.copy_from_catalog(name, version))?,
        };
        editor.change_with_lock(self.reporter, lock.as_deref().map(|lock| (&row.name, lock)), |now| {
            require_absent(now, &row.name).map(|()| now.with_tables(&tables))
        })?;
        Ok(row)
    }

    /// Those of `offered` that `--target` chooses: all, if it is not given.
    fn chosen_targets(&self, offered: Vec<Target>) -> Result<Vec<Target>> {
        let mut chosen = Vec::new();
        for choice in &self.context.settings.targets {
            let TargetChoice::One(machine) = *choice else {
                return Ok(offered);
            };
            let best = offered.iter().filter_map(|target| Some((target.rank(machine)?, *target))).min();
            let (_, target) = best.ok_or_else(|| {
                Code::NoArtifact
                    .because(format!("there is no build for {machine}"))
                    .hint(format!("the targets are: {}", listed(&offered)))
            })?;
            chosen.push(target);
        }
        Ok(if chosen.is_empty() { offered } else { chosen })
    }
}

fn require_absent(manifest: &Manifest, name: &ToolName) -> Result<()> {
    if manifest.pin(name).is_err() {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!("`{name}` is already in {}", manifest.origin))
        .hint(format!("`hatpin update {name}` moves it, and `hatpin remove {name}` takes it out")))
}

/// A flag that would do nothing is a misunderstanding.
fn refuse_idle_flags(specs: &[Spec], options: &Options) -> Result<()> {
    let Options { name, urls, upstream, asset, commands, with, no_probe, policy, .. } = options;
    let any = |test: fn(&Place) -> bool| specs.iter().any(|spec| test(&spec.place));
    let is_for_one =
        name.is_some() || !urls.is_empty() || upstream.is_some() || asset.is_some() || !commands.is_empty();
    let has_policy = policy.range.is_some() || policy.min_age.is_some() || policy.prerelease;
    let (problem, hint) = if is_for_one && specs.len() > 1 {
        ("these flags describe one tool", "add the tools one at a time")
    } else if !urls.is_empty() && !any(|place| matches!(place, Place::Named(_))) {
        ("--url goes with a plain name", "write: hatpin add NAME@VERSION --url TEMPLATE")
    } else if asset.is_some() && !any(|place| matches!(place, Place::Github(_))) {
        ("--asset goes with github:OWNER/REPO", "leave it out")
    } else if !with.is_empty() && !matches!(specs, [Spec { place: Place::Pypi(_), .. }]) {
        ("--with goes with one pypi:NAME", "leave it out, or add the tools one at a time")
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
            Some("npm") => Place::Npm(place.parse()?),
            Some("pypi") => Place::Pypi(place.parse()?),
            _ => {
                return Err("write a catalog name, github:OWNER/REPO, npm:PACKAGE, pypi:NAME, or NAME --url TEMPLATE"
                    .to_owned());
            }
        };
        Ok(Self { place, version })
    }
}

fn exact(version: &str) -> Result<Version> {
    version.parse().map_err(|why| Code::Usage.because(why).hint("for a range, pass --range"))
}
