//! Finds out whether a version has been withdrawn: deprecated, yanked or deleted by its publisher, or denied by a manifest.

use std::{collections::BTreeSet, fmt};

use serde::Serialize;
use url::Url;

use super::{
    context::ToolContext,
    own_files,
    upstream::{self, Upstream, declared_upstream, github::Repo},
};
use crate::{
    http::{RetryPolicy, github::ReleaseAsset},
    manifest::Pin,
    model::{Code, PackageName, Result, Source, Version, WheelName, shortened},
    registry::npm::MetadataForm,
};

#[derive(Clone, Serialize)]
pub struct Withdrawal {
    pub kind: WithdrawalKind,
    /// The file or package that was withdrawn.
    pub source: String,
    /// The publisher's own words.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WithdrawalKind {
    Deprecated,
    Yanked,
    Gone,
    Denied,
}

/// Asks each kind of source that the pin has. A source that cannot be asked gets a warning, and never counts as gone.
pub fn of_pin(context: &ToolContext, pin: Pin) -> Result<Option<Withdrawal>> {
    if pin.denial(pin.name, &pin.tool.version).is_some() {
        let source = format!("{} {}", pin.name, pin.tool.version);
        return Ok(Some(Withdrawal { kind: WithdrawalKind::Denied, source, reason: None }));
    }

    let mut asked_kinds = BTreeSet::new();
    let mut answers = Vec::new();
    for file in own_files::of_pin(pin)? {
        // A publisher withdraws all the builds of a release together, so one of each kind stands for the rest.
        if context.upstreams.allows(&file.source) && asked_kinds.insert(file.source.kind()) {
            answers.push(of_source(context, &file.source));
        }
    }
    // A publisher may deprecate only the package that users name, and not the packages with its builds.
    for package in wrapper_packages(pin) {
        answers.push(deprecation_of(context, &package, &pin.tool.version));
    }

    let mut found = Vec::new();
    for answer in answers {
        match answer {
            Ok(withdrawal) => found.extend(withdrawal),
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) => {
                let version = &pin.tool.version;
                context.reporter.warn(format!("could not ask whether {version} has been withdrawn: {error}"));
            }
        }
    }
    // The one with a reason tells the user the most.
    Ok(found.into_iter().min_by_key(|withdrawal| withdrawal.reason.is_none()))
}

fn wrapper_packages(pin: Pin) -> BTreeSet<PackageName> {
    let mut packages = BTreeSet::new();
    if let Ok(Some(Upstream::Npm(package, _))) = declared_upstream(pin) {
        packages.insert(package);
    }
    packages
}

pub fn of_source(context: &ToolContext, source: &Source) -> Result<Option<Withdrawal>> {
    let is_present = match source {
        Source::Npm { package, version } => {
            let listing = context.upstreams.npm_listing(package, MetadataForm::Short, context.reporter)?;
            if listing.package(version).is_some() {
                return deprecation_of(context, package, version);
            }
            false
        }
        Source::Wheel(wheel) => return of_wheel(context, wheel),
        Source::Url(url) => is_url_present(context, source, url)?,
        Source::Sdist { .. } => true,
    };
    Ok(if is_present { None } else { Some(Withdrawal::gone(source)) })
}

fn deprecation_of(context: &ToolContext, package: &PackageName, version: &Version) -> Result<Option<Withdrawal>> {
    let listing = context.upstreams.npm_listing(package, MetadataForm::Short, context.reporter)?;
    let Some(reason) = listing.package(version).and_then(|listed| listed.deprecation()) else {
        return Ok(None);
    };
    let source = format!("npm:{package}@{version}");
    Ok(Some(Withdrawal { kind: WithdrawalKind::Deprecated, source, reason: Some(reason) }))
}

fn of_wheel(context: &ToolContext, wheel: &WheelName) -> Result<Option<Withdrawal>> {
    let page = context.upstreams.index.project_page(&wheel.project(), context.reporter)?;
    let Some(file) = page.file_named(wheel.as_str()).or_else(|| page.same_build_as(wheel.as_str())) else {
        return Ok(Some(Withdrawal::gone(&Source::Wheel(wheel.clone()))));
    };
    let Some(reason) = file.yank_reason() else {
        return Ok(None);
    };
    Ok(Some(Withdrawal {
        kind: WithdrawalKind::Yanked,
        source: format!("pypi:{}@{}", wheel.project(), wheel.version()),
        reason: if reason.is_empty() { None } else { Some(shortened(reason)) },
    }))
}

fn is_url_present(context: &ToolContext, source: &Source, url: &Url) -> Result<bool> {
    match context.upstreams.github_asset(url) {
        Some(asset) => is_asset_present(context, &asset),
        None => upstream::is_present(&context.acquirer(), source, RetryPolicy::OneTry, context.reporter),
    }
}

fn is_asset_present(context: &ToolContext, asset: &ReleaseAsset) -> Result<bool> {
    let (upstreams, repo) = (&context.upstreams, Repo::from(asset));
    // The user has been told of that outage already.
    if upstreams.is_github_down() {
        return Ok(true);
    }
    // GitHub answers 404 for a private repository too. Only one that can be listed can be said to lack a release.
    let listed = upstreams.github_releases(&repo, context.reporter)?;
    if let Some(release) = listed.iter().find(|release| release.tag_name == asset.tag) {
        return Ok(release.asset_named(&asset.name).is_some());
    }
    match upstreams.github_release(&repo, &asset.tag, RetryPolicy::Full, context.reporter) {
        Ok(release) => Ok(release.asset_named(&asset.name).is_some()),
        Err(failure) if failure.status() == Some(404) => Ok(false),
        Err(failure) => Err(failure.error),
    }
}

impl Withdrawal {
    fn gone(source: &Source) -> Self {
        Self { kind: WithdrawalKind::Gone, source: source.to_string(), reason: None }
    }
}

impl fmt::Display for WithdrawalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Deprecated => "deprecated",
            Self::Yanked => "yanked",
            Self::Gone => "gone",
            Self::Denied => "denied",
        })
    }
}

impl fmt::Display for Withdrawal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.source, self.kind)?;
        match &self.reason {
            // The quotes keep the publisher's words apart from hatpin's own advice, and on one line.
            Some(reason) => write!(f, ": {reason:?}"),
            None => Ok(()),
        }
    }
}
