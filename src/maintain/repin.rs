//! Downloads every artifact of a tool at one version. An artifact is checked or dropped, never carried over.

use serde::Serialize;

use super::{
    AllowFlags, PinDetails, PinSettings,
    edit::{ArtifactEdit, Repin},
    facts::{native_wheel, wheels_of},
    follow::Stated,
    signers::{changed_signers, vouch},
    trial::{ScratchBuild, best_for_here, each_build, first_use, labelled},
    upstream::{published::published, templated},
};
use crate::{
    acquire::{accept_change, require_same_programs},
    http::{Integrity, RetryPolicy},
    maintain::MaintainContext,
    manifest::{Artifact, Pin},
    model::{Code, Error, Reporter, Result, Source, Target, Version},
    ops::{Status, ToolReport},
    plan::{Plan, advise_refresh},
    sys,
};

#[derive(Serialize)]
pub struct Dropped {
    pub target: Target,
    pub source: Source,
}

struct Item<'m> {
    index: usize,
    artifact: &'m Artifact,
    source: Source,
    /// The template that leads to `source`, if the manifest's does not.
    respelled: Option<String>,
}

pub fn repin(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    stated: &Stated,
    terms: PinSettings,
    reporter: Reporter,
) -> Result<(Repin, ToolReport<PinDetails>)> {
    let PinSettings { waivers, format, .. } = terms;
    let is_move = *version != pin.tool.version;
    let (items, dropped) = sort_out(context, pin, version, stated, waivers, reporter)?;
    let mut repin = Repin::new(version, vec![ArtifactEdit::Drop; pin.tool.artifacts.len()]);
    repin.sources.extend(items.iter().filter_map(|item| Some((item.index, item.respelled.clone()?))));
    let mut checksums = pin.tool.checksums.as_ref().and_then(|template| template.fill(version).ok());
    if let Some(template) = pin.tool.checksums.as_ref().filter(|_| !repin.sources.is_empty())
        && let Some((template, Source::Url(url))) =
            first_present(context, respellings(template.as_str(), version), reporter)?
    {
        repin.keys.push(("checksums", Some(template)));
        checksums = Some(url);
    }
    let sources = items.iter().map(|item| &item.source);
    let mut published_digests = published(&context.upstreams, sources, checksums.as_ref(), format, reporter)?;
    published_digests
        .iter_mut()
        .for_each(|(source, published_digests)| published_digests.extend(stated.get(source).cloned().flatten()));
    let here = best_for_here(items.iter().map(Item::target));

    let inspected =
        each_build(context, pin.name, &items, Item::target, |item @ Item { artifact, source, .. }, reporter| {
            let content = first_use(source, &published_digests[source], artifact.layout(pin.tool, version)?);
            let plan = Plan::with(pin, version, item.target(), content);
            let trial = ScratchBuild::build(context, terms, plan, here == Some(item.target()), reporter)?;
            if !is_move {
                accept_change(source, artifact.sha256, trial.built.sha256, waivers.refresh, reporter)
                    .map_err(|error| advise_refresh(pin.name, error))?;
            } else if trial.built.sha256 == artifact.sha256 {
                reporter.warn(format!("{source} has the very bytes of {}", pin.tool.version));
            }
            let hash =
                |(command, path): (&_, _)| Ok((Clone::clone(command), sys::hash_file(&trial.built.tree().join(path))?));
            let programs = trial.built.commands.iter().map(hash).collect::<Result<Vec<_>>>()?;
            trial.check_headers(&trial.plan.probes)?;
            Ok((trial.checked(), programs, trial.hashed(), trial.is_for_here.then_some(trial)))
        })?;
    require_same_programs(&Vec::from_iter(
        inspected.iter().map(|(it, programs, ..)| (it.target, &it.source, programs)),
    ))?;

    let files = Vec::from_iter(inspected.iter().map(|(_, _, file, _)| file.clone()));
    let signers = vouch(context, terms, pin.name, Some(pin), &files, reporter)?;
    repin.signers = changed_signers(pin.tool.signers(), &signers);
    let mut confined = None;
    for trial in inspected.iter().filter_map(|(.., trial)| trial.as_ref()).filter(|_| pin.tool.parts.is_empty()) {
        if trial.check(&trial.plan.probes).map_err(|error| labelled(trial.plan.target, error))? {
            confined = Some(terms.confinement(&trial.plan.probes));
        }
    }

    let (fates, mut artifacts) = (&mut repin.artifacts, Vec::new());
    for (Item { index, artifact, .. }, (mut found, ..)) in items.iter().zip(inspected) {
        let tree = (format > 1).then_some(found.tree);
        let is_same = (found.sha256, tree) == (artifact.sha256, artifact.tree())
            && artifact.size.is_none_or(|size| size == found.size);
        fates[*index] = if is_same {
            ArtifactEdit::Keep
        } else {
            ArtifactEdit::Pin { sha256: found.sha256, size: found.size, tree }
        };
        (found.previous_sha256, found.previous_size) = (Some(artifact.sha256), artifact.size);
        artifacts.push(found);
    }
    let is_changed = is_move
        || repin.signers.is_some()
        || !repin.sources.is_empty()
        || fates.iter().any(|fate| !matches!(fate, ArtifactEdit::Keep));
    let report = ToolReport {
        probed: confined.is_some(),
        ..ToolReport::new(pin.name, Some(version), if is_changed { Status::Updated } else { Status::Current })
    };
    let pinned = PinDetails {
        previous_version: Some(pin.tool.version.clone()),
        artifacts: Some(artifacts),
        dropped: Some(dropped.into_iter().map(|item| Dropped { target: item.target(), source: item.source }).collect()),
        signers,
        confined,
        ..PinDetails::default()
    };
    Ok((repin, report.with(pinned)))
}

/// The artifacts to download, and those to drop. Every source is asked before any is downloaded.
fn sort_out<'m>(
    context: &MaintainContext,
    pin: Pin<'m>,
    version: &Version,
    stated: &Stated,
    waivers: AllowFlags,
    reporter: Reporter,
) -> Result<(Vec<Item<'m>>, Vec<Item<'m>>)> {
    let (mut present, mut missing, mut reasons) = (Vec::new(), Vec::new(), String::new());
    for (index, artifact) in pin.tool.artifacts.iter().enumerate() {
        let mut item =
            Item { index, artifact: artifact.get_ref(), source: artifact.get_ref().source(version)?, respelled: None };
        if *version != pin.tool.version && !item.artifact.follows_version() && !stated.contains_key(&item.source) {
            return Err(Code::BadManifest
                .because(format!("{} has no `{{version}}` in it, so it cannot serve {version}", item.source))
                .hint(format!("edit the source and `version`, then run `hatpin update --refresh {}`", pin.name)));
        }
        let absence = if context.target_filter.source.is_some_and(|kind| kind != item.artifact.kind()) {
            Some("is ruled out by --source")
        } else {
            (!item.find(context, version, reporter).map_err(|error| item.unreachable(pin, error))?)
                .then_some("does not exist")
        };
        match absence {
            None => present.push(item),
            Some(why) => {
                reasons += &format!("\n  {}: {} {why}", item.target(), item.source);
                missing.push(item);
            }
        }
    }
    if present.is_empty() {
        return Err(Code::NoRelease
            .because(format!("no artifact of {version} is to be had{reasons}"))
            .hint("check the version; a private GitHub release needs GITHUB_TOKEN"));
    }
    if missing.iter().any(|item| pin.manifest.serves(item.target())) && !waivers.drop_missing {
        return Err(Code::NoArtifact
            .because(format!("some artifacts of {version} are missing, so nothing was changed{reasons}"))
            .hint("correct their sources or wait for the upload; --drop-missing takes them out of the manifest"));
    }
    Ok((present, missing))
}

/// Projects take up and give up the `v` of their tags, and some repeat the tag in their files' names.
fn respellings(template: &str, version: &Version) -> Vec<(String, Source)> {
    let Some((repository, rest)) = template.split_once("/releases/download/") else {
        return Vec::new();
    };
    let (bare, with_v) = (Version::PLACEHOLDER, format!("v{}", Version::PLACEHOLDER));
    let has_v = rest.split(bare).next().is_some_and(|before| before.ends_with('v'));
    let (from, to) = if has_v { (with_v.as_str(), bare) } else { (bare, with_v.as_str()) };
    let templates = [rest.replacen(from, to, 1), rest.replace(from, to)]
        .map(|rest| format!("{repository}/releases/download/{rest}"));
    let with_source = |template: String| Some((template.clone(), Source::Url(version.fill(&template).parse().ok()?)));
    let mut others = Vec::from_iter(templates.into_iter().filter(|other| other != template).filter_map(with_source));
    others.dedup();
    others
}

fn first_present(
    context: &MaintainContext,
    spellings: Vec<(String, Source)>,
    reporter: Reporter,
) -> Result<Option<(String, Source)>> {
    for (template, source) in spellings {
        if is_present(context, &source, reporter)? {
            return Ok(Some((template, source)));
        }
    }
    Ok(None)
}

fn is_present(context: &MaintainContext, source: &Source, reporter: Reporter) -> Result<bool> {
    match context.acquirer.open(source, 0, RetryPolicy::Full, Integrity::FirstUse, reporter) {
        Ok(_) => Ok(true),
        Err(failure) if matches!(failure.status(), Some(404 | 410)) => Ok(false),
        Err(failure) => Err(failure.error),
    }
}

impl Item<'_> {
    fn target(&self) -> Target {
        self.artifact.target
    }

    /// Whether its file exists, if only under another spelling.
    fn find(&mut self, context: &MaintainContext, version: &Version, reporter: Reporter) -> Result<bool> {
        // A wheel's name holds the oldest system that it runs on, which rises with time.
        if let Source::Wheel(named) = &self.source {
            let project =
                named.project().parse().map_err(|_| Code::BadManifest.because(format!("{named} names no package")))?;
            let wheels = wheels_of(context, &project, version, reporter)?;
            let wheel = match self.target() {
                _ if wheels.contains(named) => return Ok(true),
                Target::Only(machine) => native_wheel(&wheels, machine),
                Target::Any => None,
            };
            if let Some(wheel) = wheel {
                (self.respelled, self.source) =
                    (Some(templated(wheel.as_str(), version)), Source::Wheel(wheel.clone()));
            }
            return Ok(wheel.is_some());
        }
        if is_present(context, &self.source, reporter)? {
            return Ok(true);
        }
        let others = self.artifact.url.iter().flat_map(|template| respellings(template.as_str(), version)).collect();
        let Some((template, source)) = first_present(context, others, reporter)? else {
            return Ok(false);
        };
        reporter.step(format!("{} is published as {source}", self.source));
        (self.respelled, self.source) = (Some(template), source);
        Ok(true)
    }

    /// An outage says nothing about the release, so it is never a reason to drop an artifact.
    fn unreachable(&self, pin: Pin, error: Error) -> Error {
        let other = pin.tool.artifacts.iter().map(|other| other.get_ref()).find(|it| it.kind() != self.artifact.kind());
        match other.and_then(|other| other.source(&pin.tool.version).ok()).filter(|_| error.code == Code::Unreachable) {
            Some(other) => error.hint(format!(
                "every source must be read, so nothing was changed; use --mirror, or keep only the {0} artifacts \
                 with --source {0} --drop-missing",
                other.kind()
            )),
            None => error,
        }
    }
}
