//! Finds the file of an artifact at a new version, even if its publisher now spells the name differently.

use crate::{
    http::RetryPolicy,
    maintain::{
        context::ToolContext,
        upstream::{self, pypi::native_wheel, templated},
    },
    manifest::Artifact,
    model::{Result, Source, Target, Version, WheelName},
};

const RELEASE_PATH: &str = "/releases/download/";

pub struct FoundSource {
    pub source: Source,
    /// The template that leads to `source`, if the manifest's does not.
    pub new_template: Option<String>,
}

/// Returns `None` if the publisher has no such file.
pub fn find_artifact(context: &ToolContext, artifact: &Artifact, version: &Version) -> Result<Option<FoundSource>> {
    let source = artifact.source(version)?;
    if let Source::Wheel(wheel) = &source {
        return find_wheel(context, wheel, artifact.target, version);
    }
    if is_present(context, &source)? {
        return Ok(Some(FoundSource { source, new_template: None }));
    }

    let Some(template) = &artifact.url else {
        return Ok(None);
    };
    let found = find_respelled_url(context, template.as_str(), version)?;
    if let Some(found) = &found {
        context.reporter.step(format!("{source} is published as {}", found.source));
    }
    Ok(found)
}

/// A wheel's name holds the oldest system that it runs on, which rises over time.
fn find_wheel(
    context: &ToolContext,
    named: &WheelName,
    target: Target,
    version: &Version,
) -> Result<Option<FoundSource>> {
    let wheels = context.upstreams.wheels_of(&named.project(), version, context.reporter)?;
    if wheels.contains(named) {
        return Ok(Some(FoundSource { source: Source::Wheel(named.clone()), new_template: None }));
    }
    let Target::Only(machine) = target else {
        return Ok(None);
    };
    Ok(native_wheel(&wheels, machine).map(|wheel| FoundSource {
        source: Source::Wheel(wheel.clone()),
        new_template: Some(templated(wheel.as_str(), version)),
    }))
}

pub fn find_respelled_url(context: &ToolContext, template: &str, version: &Version) -> Result<Option<FoundSource>> {
    for other in other_spellings(template) {
        let Ok(url) = version.fill(&other).parse() else {
            continue;
        };
        let source = Source::Url(url);
        if is_present(context, &source)? {
            return Ok(Some(FoundSource { source, new_template: Some(other) }));
        }
    }
    Ok(None)
}

/// Projects add or drop the `v` of their tags, and some repeat the tag in the names of their files.
fn other_spellings(template: &str) -> Vec<String> {
    let Some((repository, tag_and_file)) = template.split_once(RELEASE_PATH) else {
        return Vec::new();
    };
    let (bare, with_v) = (Version::PLACEHOLDER, format!("v{}", Version::PLACEHOLDER));
    let has_v = tag_and_file.split(bare).next().is_some_and(|before| before.ends_with('v'));
    let (from, to) = if has_v { (with_v.as_str(), bare) } else { (bare, with_v.as_str()) };

    let mut spellings = Vec::new();
    for changed in [tag_and_file.replacen(from, to, 1), tag_and_file.replace(from, to)] {
        let spelling = format!("{repository}{RELEASE_PATH}{changed}");
        if spelling != template && !spellings.contains(&spelling) {
            spellings.push(spelling);
        }
    }
    spellings
}

fn is_present(context: &ToolContext, source: &Source) -> Result<bool> {
    upstream::is_present(&context.acquirer(), source, RetryPolicy::Full, context.reporter)
}
