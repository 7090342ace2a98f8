//! A small CycloneDX document beside each tree, which tells a vulnerability scanner what the tool is.
//!
//! Scanners know packages by their metadata, and a native program often comes with none. Trivy and Syft both read
//! such a document wherever they find it. It lists no dependencies, because those bring their own metadata.
//!
//! The document only describes the tool, so the receipt does not cover it. That way a pin that gains a `purl` keeps
//! its receipt, and an install from before there were such documents is still intact.

use std::{io, path::Path};

use fs_err as fs;
use serde_json::{Value, json};

use super::Receipt;
use crate::{
    model::{PackageUrl, TreeEntry},
    plan::Plan,
    sys::files,
};

/// Scanners recognise the document by this ending.
pub const FILE_NAME: &str = "sbom.cdx.json";

/// Writes the document into `dir`. Its first component is the tool.
pub fn write(dir: &Path, receipt: &Receipt, plan: &Plan) -> io::Result<()> {
    let purl = plan.purl.clone().unwrap_or_else(|| PackageUrl::generic(receipt.tool.as_str(), &receipt.version));
    let mut components = vec![component(&purl, receipt)];
    // Trivy drops a `pkg:github` or a `pkg:generic`. It can still find such a tool by the package that it came in.
    if !purl.is_in_a_registry()
        && let Some(package) = downloaded_package(receipt, plan)
    {
        components.push(component(&package, receipt));
    }

    let document = json!({ "bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1, "components": components });
    files::write(&dir.join(FILE_NAME), format!("{document:#}\n"), TreeEntry::mode(false))
}

fn downloaded_package(receipt: &Receipt, plan: &Plan) -> Option<PackageUrl> {
    let mut downloads = plan.alternatives().iter().map(|alternative| &alternative.download);
    // An override's digests do not tell which source served the file.
    let used =
        downloads.find(|download| download.expected.is_pin() && download.expected.digests() == [receipt.sha256])?;
    PackageUrl::of_package(&used.source)
}

fn component(purl: &PackageUrl, receipt: &Receipt) -> Value {
    json!({
        "type": "application",
        "bom-ref": purl,
        // Some scanners match advisories against these two, and not against the package URL.
        "name": purl.package_name(),
        "version": purl.version(),
        "purl": purl,
        "hashes": [{ "alg": "SHA-256", "content": receipt.sha256 }],
    })
}

/// The package URL in the document in `dir`, or `None` if the document is missing or damaged.
pub fn read_purl(dir: &Path) -> io::Result<Option<PackageUrl>> {
    let path = dir.join(FILE_NAME);
    if !files::is_file(&path)? {
        return Ok(None);
    }
    let document: Value = serde_json::from_slice(&fs::read(path)?).unwrap_or_default();
    Ok(document["components"][0]["purl"].as_str().and_then(|purl| purl.parse().ok()))
}
