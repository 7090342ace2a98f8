//! A Python or Node tool whose own package is at a URL, and in no registry.

use fs_err as fs;

use super::{
    Adding, Found, exact,
    locked::PackageDraft,
    pypi::{self, PypiSpec},
    urls::{address, newest_version},
};
use crate::{
    maintain::{
        edit::Address,
        facts::read_metadata,
        trial::{ScratchBuild, first_use},
    },
    model::{
        Code, Commands, DigestOrigin, Download, Layout, PackageName, PublishedDigest, Result, Target, ToolName, Version,
    },
    plan::Plan,
};

pub fn wheel(adding: &Adding, name: &ToolName, project: &PypiSpec, wanted: Option<&str>) -> Result<Found> {
    let (version, address, published_digests) = locate(adding, wanted)?;
    let wheel = read_metadata(
        adding.context,
        &Download::first_use(address.source.clone(), published_digests),
        adding.reporter,
    )?;
    let described = pypi::describe(adding, name, project, version, &wheel.value)?;
    Ok(Found::Package(PackageDraft { at_url: Some(Box::new((address, wheel.sha256))), ..described }))
}

pub fn tarball(adding: &Adding, name: &ToolName, package: &PackageName, wanted: Option<&str>) -> Result<Found> {
    let (version, address, published_digests) = locate(adding, wanted)?;
    let whole = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let plan = Plan::bare(name, &version, Target::Any, first_use(&address.source, &published_digests, whole));
    let trial = ScratchBuild::build(adding.context, adding.terms(), plan, true, adding.reporter)?;
    let unusable = |why: String| {
        Code::BadArchive.because(format!("{} is not an npm package: {why}", address.source)).hint("check --url")
    };
    let mut paths = trial.built.files.keys();
    let path = paths.find(|path| path.file_name() == "package.json" && path.as_str().matches('/').count() == 1);
    let text =
        fs::read_to_string(trial.built.tree().join(path.ok_or_else(|| unusable("it has no package.json".into()))?))?;
    let own = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unusable(error.to_string()))?;
    let described = PackageDraft::of_npm(name, package, version, &own);
    Ok(Found::Package(PackageDraft { at_url: Some(Box::new((address, trial.built.sha256))), ..described }))
}

fn locate(adding: &Adding, wanted: Option<&str>) -> Result<(Version, Address, Vec<PublishedDigest>)> {
    let [url] = &adding.options.urls[..] else {
        return Err(Code::Usage.because("a package is one file").hint("pass one --url"));
    };
    let version = wanted.map_or_else(|| newest_version(adding), exact)?;
    let (_, address) = address(url.template.clone(), &version)?;
    let published_digests =
        Vec::from_iter(adding.options.sha256.map(|sha256| PublishedDigest::sha256(DigestOrigin::Given, &[sha256])));
    Ok((version, address, published_digests))
}
