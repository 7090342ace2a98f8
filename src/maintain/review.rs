//! Gathers what a reviewer needs to know about an update.
//!
//! Apart from the changes to the pin, all of it is the publishers' own word. No check depends on it, so a question
//! that gets no answer is noted and does not fail the update.

use std::collections::{BTreeMap, BTreeSet};

use url::Url;

use super::{
    context::ToolContext,
    edit::PinDraft,
    metadata, own_files,
    pipeline::Outcome,
    report::{DependencyChange, Review, VersionFacts},
    upstream::is_major_step,
};
use crate::{
    http::github::ReleaseAsset,
    lock::Lock,
    manifest::Pin,
    model::{Result, Source, Version, redacted, shortened},
    registry::npm::MetadataForm,
    sys,
};

/// A dependency in a lock.
struct LockedDependency {
    name: String,
    version: String,
    license: Option<String>,
    /// Any one of its files.
    source: Option<Source>,
}

/// `pin` and `old_draft` are the pin as it was before the update.
pub fn review(context: &ToolContext, pin: Pin, old_draft: &PinDraft, outcome: &Outcome) -> Review {
    context.reporter.step("asking what has changed");
    let mut unanswered = BTreeSet::new();
    let version = &outcome.version;

    let old_files = or_note(own_files::of_pin(pin), &mut unanswered);
    let old_sources: Vec<_> = old_files.into_iter().map(|file| file.source).collect();
    let before = facts_of_tool(context, &pin.tool.version, &old_sources, &mut unanswered);
    let after = facts_of_tool(context, version, &outcome.own_sources, &mut unanswered);

    let old_lock = pin.lock().and_then(Result::ok);
    let dependencies = match &outcome.lock {
        Some(new_lock) => dependency_changes(context, old_lock, new_lock, &mut unanswered),
        None => Vec::new(),
    };

    let published = or_note(context.upstreams.published_at(pin, version, context.reporter), &mut unanswered);
    Review {
        major: is_major_step(&pin.tool.version, version),
        published: published.map(|time| humantime::format_rfc3339_seconds(time).to_string()),
        link: link(pin, &outcome.own_sources),
        before,
        after,
        changes: outcome.draft.changes_to_review(old_draft),
        dependencies,
        unanswered,
    }
}

fn facts_of_tool(
    context: &ToolContext,
    version: &Version,
    sources: &[Source],
    unanswered: &mut BTreeSet<String>,
) -> VersionFacts {
    let mut facts = match sources.iter().find(|source| !matches!(source, Source::Url(_))) {
        Some(package) => or_note(ask_registry(context, package, MetadataForm::Full), unanswered),
        None => VersionFacts::default(),
    };
    facts.version = version.to_string();
    facts
}

fn dependency_changes(
    context: &ToolContext,
    old_lock: Option<&Lock>,
    new_lock: &Lock,
    unanswered: &mut BTreeSet<String>,
) -> Vec<DependencyChange> {
    let old = old_lock.map(dependencies_of).unwrap_or_default();
    let new = dependencies_of(new_lock);

    let mut changes = BTreeMap::new();
    for (name, facts) in ask_about_missing(context, &old, &new, unanswered) {
        change_for(&mut changes, name).before.push(facts);
    }
    for (name, facts) in ask_about_missing(context, &new, &old, unanswered) {
        change_for(&mut changes, name).after.push(facts);
    }
    changes.into_values().collect()
}

fn change_for(changes: &mut BTreeMap<String, DependencyChange>, name: String) -> &mut DependencyChange {
    changes.entry(name.clone()).or_insert(DependencyChange { name, before: Vec::new(), after: Vec::new() })
}

/// The name and the facts of each of `dependencies` that `others` lacks.
fn ask_about_missing(
    context: &ToolContext,
    dependencies: &[LockedDependency],
    others: &[LockedDependency],
    unanswered: &mut BTreeSet<String>,
) -> Vec<(String, VersionFacts)> {
    // npm may put one release at several places, so `seen` also keeps out repeats.
    let mut seen: BTreeSet<_> = others.iter().map(|other| (&other.name, &other.version)).collect();
    let missing: Vec<_> = dependencies.iter().filter(|one| seen.insert((&one.name, &one.version))).collect();
    let answers = sys::parallel_map(&missing, context.run.acquirer.jobs, |dependency| match &dependency.source {
        Some(source) => ask_registry(context, source, MetadataForm::Short),
        None => Ok(VersionFacts::default()),
    });

    let mut found = Vec::new();
    for (dependency, answer) in missing.iter().zip(answers) {
        let mut facts = or_note(answer, unanswered);
        facts.version = dependency.version.clone();
        facts.license = dependency.license.clone();
        found.push((dependency.name.clone(), facts));
    }
    found
}

/// All the packages of a lock but the tool's own.
fn dependencies_of(lock: &Lock) -> Vec<LockedDependency> {
    let mut dependencies = Vec::new();
    for distribution in &lock.pypi {
        dependencies.push(LockedDependency {
            name: distribution.name.to_string(),
            version: distribution.version.to_string(),
            license: distribution.license.clone(),
            source: distribution.wheels.keys().next().cloned().map(Source::Wheel),
        });
    }
    for module in &lock.npm {
        dependencies.push(LockedDependency {
            name: module.name.to_string(),
            version: module.version.to_string(),
            license: module.license.clone(),
            source: Some(module.source()),
        });
    }

    let own = own_files::of_lock(lock);
    dependencies.retain(|dependency| own.iter().all(|file| Some(&file.source) != dependency.source.as_ref()));
    dependencies
}

/// The licence comes only with the full form, which costs more.
fn ask_registry(context: &ToolContext, source: &Source, form: MetadataForm) -> Result<VersionFacts> {
    let mut facts = VersionFacts::default();
    match source {
        Source::Npm { package, version } => {
            let listing = context.upstreams.npm_listing(package, form, context.reporter)?;
            if let Some(listed) = listing.package(version) {
                facts.license = listed.about().remove("license");
                facts.size = listed.unpacked_size();
                facts.install_script = listed.has_install_script();
                facts.deprecated = listed.deprecation();
            }
        }
        Source::Wheel(wheel) => {
            let page = context.upstreams.index.project_page(&wheel.project(), context.reporter)?;
            if let Some(file) = page.file_named(wheel.as_str()) {
                facts.size = file.size.as_u64();
                facts.deprecated = file.yank_reason().map(shortened);
            }
            if form == MetadataForm::Full {
                facts.license = metadata::of_indexed_wheel(context, wheel)?.license();
            }
        }
        Source::Url(_) | Source::Sdist { .. } => {}
    }
    Ok(facts)
}

fn or_note<T: Default>(answer: Result<T>, unanswered: &mut BTreeSet<String>) -> T {
    answer.unwrap_or_else(|error| {
        unanswered.insert(shortened(&error.message));
        T::default()
    })
}

/// The release's page on GitHub, or else the tool's homepage.
fn link(pin: Pin, sources: &[Source]) -> Option<String> {
    let page = sources.iter().find_map(release_page).or_else(|| pin.tool.homepage.clone())?;
    let url = Url::parse(&page).ok()?;
    if matches!(url.scheme(), "https" | "http") { Some(redacted(&url)) } else { None }
}

fn release_page(source: &Source) -> Option<String> {
    let Source::Url(url) = source else {
        return None;
    };
    ReleaseAsset::from_url(url)?;
    let address = redacted(url);
    let (directory, _file) = address.rsplit_once('/')?;
    Some(directory.replacen("/releases/download/", "/releases/tag/", 1))
}
