//! A Python or Node tool whose own package is at a URL, and in no registry.

use fs_err as fs;

use super::{
    Adding, Found, exact,
    locked::Described,
    pypi::{self, Project},
    urls::{address, newest_version},
};
use crate::{
    manifest::edit::Address,
    model::{Claim, Code, Commands, Download, Layout, PackageName, Result, Target, ToolName, Version, Witness},
    ops::pins::{
        facts::read_metadata,
        trial::{Trial, first_use},
    },
    plan::Plan,
};

pub fn wheel(adding: &Adding, name: &ToolName, project: &Project, wanted: Option<&str>) -> Result<Found> {
    let (version, address, claims) = locate(adding, wanted)?;
    let wheel = read_metadata(adding.context, &Download::first_use(address.source.clone(), claims), adding.reporter)?;
    let described = pypi::describe(adding, name, project, version, &wheel.value)?;
    Ok(Found::Package(Described { at_url: Some(Box::new((address, wheel.sha256))), ..described }))
}

pub fn tarball(adding: &Adding, name: &ToolName, package: &PackageName, wanted: Option<&str>) -> Result<Found> {
    let (version, address, claims) = locate(adding, wanted)?;
    let whole = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let plan = Plan::bare(name, &version, Target::Any, first_use(&address.source, &claims, whole));
    let trial = Trial::build(adding.context, adding.terms(), plan, true, adding.reporter)?;
    let unusable = |why: String| {
        Code::BadArchive.because(format!("{} is not an npm package: {why}", address.source)).hint("check --url")
    };
    let mut paths = trial.built.files.keys();
    let path = paths.find(|path| path.file_name() == "package.json" && path.as_str().matches('/').count() == 1);
    let text =
        fs::read_to_string(trial.built.tree().join(path.ok_or_else(|| unusable("it has no package.json".into()))?))?;
    let own = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unusable(error.to_string()))?;
    let described = Described::of_npm(name, package, version, &own);
    Ok(Found::Package(Described { at_url: Some(Box::new((address, trial.built.sha256))), ..described }))
}

fn locate(adding: &Adding, wanted: Option<&str>) -> Result<(Version, Address, Vec<Claim>)> {
    let [url] = &adding.options.urls[..] else {
        return Err(Code::Usage.because("a package is one file").hint("pass one --url"));
    };
    let version = wanted.map_or_else(|| newest_version(adding), exact)?;
    let (_, address) = address(url.template.clone(), &version)?;
    let claims = Vec::from_iter(adding.options.sha256.map(|sha256| Claim::sha256(Witness::Given, &[sha256])));
    Ok((version, address, claims))
}
