//! `list --installed` and `sbom --installed`: what a bin directory holds, according to its receipts and no manifest.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Status, ToolReport, sbom};
use crate::{
    bindir::BinDir,
    manifest,
    model::{Code, Env, PackageUrl, Result, Runtime, ToolName, Version},
    store::Generation,
};

#[derive(Serialize)]
pub struct InstalledDetails {
    /// The version that `rollback` would return to.
    pub previous_version: Option<Version>,
    pub purl: PackageUrl,
}

/// Describes the named tools, or all that are installed.
pub fn list(bin: &BinDir, names: &[ToolName], env: &Env) -> Result<Vec<ToolReport<InstalledDetails>>> {
    let describe = |tool: &ToolName| -> Result<_> {
        let current = current_of(bin, tool)?;
        let details =
            InstalledDetails { previous_version: bin.slot(tool).previous_version()?, purl: purl_of(&current)? };
        let report = ToolReport::of_receipt(&current.receipt, Status::Installed);
        Ok(report.installed_in(bin, &current.receipt, env).with(details))
    };

    let mut reports = Vec::new();
    for tool in named_or_all(bin, names)? {
        reports.push(
            describe(&tool).unwrap_or_else(|error| ToolReport::new(&tool, None, Status::Failed).with_error(error)),
        );
    }
    Ok(reports)
}

/// A CycloneDX document of the current and the previous version of the named tools, or of all that are installed.
pub fn sbom(bin: &BinDir, names: &[ToolName]) -> Result<Value> {
    let mut document = sbom::SbomBuilder::default();
    for tool in named_or_all(bin, names)? {
        add_generation(&mut document, &current_of(bin, &tool)?, "current")?;
        if let Some(previous) = bin.slot(&tool).previous()? {
            add_generation(&mut document, &previous, "previous")?;
        }
    }
    Ok(document.finish())
}

fn named_or_all(bin: &BinDir, names: &[ToolName]) -> Result<Vec<ToolName>> {
    let mut tools = if names.is_empty() { bin.installed()? } else { names.to_vec() };
    tools.sort();
    tools.dedup();
    Ok(tools)
}

fn current_of(bin: &BinDir, tool: &ToolName) -> Result<Generation> {
    let slot = bin.slot(tool);
    if !slot.is_installed()? {
        return Err(Code::NotInstalled
            .because(format!("{tool} is not installed in {}", bin.path().display()))
            .hint("`hatpin list --installed` shows what is"));
    }
    slot.current()?.ok_or_else(|| {
        Code::Drift
            .because(format!("{tool} has a damaged receipt, so nothing tells what is installed"))
            .hint(format!("run `hatpin install {tool}` with its manifest, or `hatpin uninstall {tool}`"))
    })
}

fn add_generation(document: &mut sbom::SbomBuilder, generation: &Generation, state: &str) -> Result<()> {
    let receipt = &generation.receipt;
    let purl = purl_of(generation)?;
    let tool = json!({
        "type": "application",
        "bom-ref": format!("{}@{}/{state}", receipt.tool, receipt.version),
        "name": receipt.tool,
        "version": receipt.version,
        "purl": purl,
        "hashes": [sbom::hash(&receipt.sha256)],
        "properties": [
            sbom::property("hatpin:target", receipt.target),
            sbom::property("hatpin:override", receipt.overridden),
            sbom::property("hatpin:state", state),
        ],
    });

    let mut dependencies = Vec::new();
    for package in generation.packages()?.into_iter().filter(|package| *package != purl) {
        dependencies.push(json!({
            "type": "library",
            "bom-ref": package,
            "name": package.package_name(),
            "version": package.version(),
            "purl": package,
        }));
    }
    dependencies.extend(receipt.runtime.as_ref().map(runtime_component));
    document.add(tool, dependencies);
    Ok(())
}

fn runtime_component(runtime: &Runtime) -> Value {
    let name = runtime.name();
    match (runtime.pinned(), runtime) {
        (Some(pinned), _) => json!({
            "type": "platform",
            "bom-ref": name,
            "name": name,
            "version": pinned.version,
            "purl": PackageUrl::generic(name, &pinned.version),
            "hashes": [sbom::hash(&pinned.sha256)],
        }),
        (None, Runtime::Python { series, .. }) => sbom::runtime_on_path(name, &format!("=={series}.*")),
        (None, Runtime::Node { range, .. }) => sbom::runtime_on_path(name, range),
    }
}

/// Earlier releases of hatpin did not record the package URL. A tool that has a name from the catalog is then taken to
/// be the catalog's, because a false alarm costs less than a missed advisory.
fn purl_of(generation: &Generation) -> Result<PackageUrl> {
    if let Some(purl) = generation.purl()? {
        return Ok(purl);
    }
    let receipt = &generation.receipt;
    let catalog = manifest::catalog()?;
    let template = catalog.find(&receipt.tool).and_then(|pin| pin.tool.purl.as_ref());
    let from_catalog = template.and_then(|template| template.get_ref().fill(&receipt.version).ok());
    Ok(from_catalog.unwrap_or_else(|| PackageUrl::generic(receipt.tool.as_str(), &receipt.version)))
}
