//! What a reviewer asks of a new version. All of it is the publishers' own word.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use url::Url;

use super::{
    facts::{published_at, read_metadata},
    signers::{own_files, pinned_files},
    trial::ArtifactReport,
    upstream::{is_major_step, npm::NpmListing},
};
use crate::{
    http::github::ReleaseAsset,
    lock::Lock,
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, Download, Reporter, Result, Source, Version, redacted, shortened},
    registry::npm::MetadataForm,
    sys,
};

#[derive(Serialize)]
pub struct Review {
    pub major: bool,
    pub published: Option<String>,
    pub link: Option<String>,
    pub before: Stated,
    pub after: Stated,
    pub dependencies: Vec<Dependency>,
    /// Why something may be missing here.
    pub unanswered: BTreeSet<String>,
}

/// What is said of one version of a package.
#[derive(Default, Clone, Serialize)]
pub struct Stated {
    pub version: String,
    pub license: Option<String>,
    /// As the registry counts it.
    pub size: Option<u64>,
    pub install_script: bool,
    /// The reason, which may be empty. A yanked wheel counts.
    pub deprecated: Option<String>,
}

/// The versions of it that have left the lock, and those that have come.
#[derive(Serialize)]
pub struct Dependency {
    pub name: String,
    pub before: Vec<Stated>,
    pub after: Vec<Stated>,
}

/// `pin` is as it was. The new version has either `artifacts` or a `lock`.
pub fn review(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    (artifacts, lock): (&[ArtifactReport], Option<&Lock>),
    reporter: Reporter,
) -> Result<Review> {
    reporter.step("asking what has changed");
    let mut unanswered = BTreeSet::new();
    let old_sources = Vec::from_iter(pinned_files(pin)?.into_iter().map(|file| file.source));
    let own = lock.into_iter().flat_map(own_files).map(|file| file.source);
    let new_sources = Vec::from_iter(artifacts.iter().map(|artifact| artifact.source.clone()).chain(own));
    let mut of_tool = |version: &Version, sources: &[Source]| {
        let package = sources.iter().find(|source| !matches!(source, Source::Url(_)));
        let stated = package.map(|source| ask(context, source, MetadataForm::Full, reporter)).transpose();
        let stated = or_note(stated, &mut unanswered)?.unwrap_or_default();
        Result::<_>::Ok(Stated { version: version.to_string(), ..stated })
    };
    let (before, after) = (of_tool(&pin.tool.version, &old_sources)?, of_tool(version, &new_sources)?);

    let old = pin.lock().and_then(Result::ok).map(packages).unwrap_or_default();
    let new = lock.map(packages).unwrap_or_default();
    let only_in = |these: &Packages, those: &Packages, is_new| {
        Vec::from_iter(
            these.iter().filter(|(key, _)| !those.contains_key(key)).map(|(key, it)| (key.clone(), it.clone(), is_new)),
        )
    };
    let changed = [only_in(&old, &new, false), only_in(&new, &old, true)].concat();
    let answers = sys::parallel_map(&changed, context.acquirer.jobs, |(_, (source, _), _)| {
        source.as_ref().map(|source| ask(context, source, MetadataForm::Short, reporter)).transpose()
    });
    let mut dependencies = BTreeMap::new();
    for (((name, version), (_, license), is_new), answer) in changed.into_iter().zip(answers) {
        let stated = Stated { version, license, ..or_note(answer, &mut unanswered)?.unwrap_or_default() };
        let none_yet = Dependency { name: name.clone(), before: Vec::new(), after: Vec::new() };
        let dependency = dependencies.entry(name).or_insert(none_yet);
        if is_new { &mut dependency.after } else { &mut dependency.before }.push(stated);
    }

    let published = or_note(published_at(context, pin, version, reporter), &mut unanswered)?;
    Ok(Review {
        major: is_major_step(&pin.tool.version, version),
        published: published.map(|time| humantime::format_rfc3339_seconds(time).to_string()),
        link: link(pin, &new_sources),
        before,
        after,
        dependencies: dependencies.into_values().collect(),
        unanswered,
    })
}

/// By name and version: one of its files, and its licence.
type Packages = BTreeMap<(String, String), (Option<Source>, Option<String>)>;

/// All but the tool's own.
fn packages(lock: &Lock) -> Packages {
    let wheels = lock.pypi.iter().map(|it| {
        let source = it.wheels.keys().next().cloned().map(Source::Wheel);
        ((it.name.to_string(), it.version.to_string()), (source, it.license.clone()))
    });
    let modules = lock.npm.iter().map(|it| {
        let source = Source::Npm { package: it.name.clone(), version: it.version.clone() };
        ((it.name.to_string(), it.version.to_string()), (Some(source), it.license.clone()))
    });
    let own = own_files(lock);
    wheels
        .chain(modules)
        .filter(|(_, (source, _))| own.iter().all(|own| Some(&own.source) != source.as_ref()))
        .collect()
}

/// The licence comes only with the full detail, which costs more.
fn ask(context: &MaintainContext, source: &Source, detail: MetadataForm, reporter: Reporter) -> Result<Stated> {
    let mut stated = Stated::default();
    match source {
        Source::Npm { package, version } => {
            if let Some(package) =
                context.upstreams.npm.metadata::<NpmListing>(package, detail, reporter)?.package(version)
            {
                stated.license = package.about().find(|(key, _)| *key == "license").map(|(_, text)| text);
                (stated.size, stated.install_script) = (package.unpacked_size(), package.has_install_script());
                stated.deprecated = package.deprecation();
            }
        }
        Source::Wheel(wheel) => {
            let files = context.upstreams.index.files(&wheel.project(), reporter)?;
            if let Some(file) = files.iter().find(|file| file.filename == wheel.as_str()) {
                (stated.size, stated.deprecated) = (file.size.as_u64(), file.yanking().map(shortened));
            }
            if matches!(detail, MetadataForm::Full) {
                stated.license =
                    read_metadata(context, &Download::first_use(source.clone(), []), reporter)?.value.license();
            }
        }
        Source::Url(_) | Source::Sdist { .. } => {}
    }
    Ok(stated)
}

/// None of this vouches for the pin, so the pin does not wait for it.
fn or_note<T>(answer: Result<Option<T>>, unanswered: &mut BTreeSet<String>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.code != Code::Interrupted => {
            unanswered.insert(shortened(&error.message));
            Ok(None)
        }
        answer => answer,
    }
}

/// The release's page on GitHub, or else the tool's homepage.
fn link(pin: Pin, sources: &[Source]) -> Option<String> {
    let page = sources.iter().find_map(|source| match source {
        Source::Url(url) if ReleaseAsset::from_url(url).is_some() => {
            Some(redacted(url).rsplit_once('/')?.0.replacen("/releases/download/", "/releases/tag/", 1))
        }
        _ => None,
    });
    let url = Url::parse(page.as_ref().or(pin.tool.homepage.as_ref())?).ok()?;
    matches!(url.scheme(), "https" | "http").then(|| redacted(&url))
}
