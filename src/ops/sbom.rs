//! A CycloneDX document for the pins. It has no clock time or random serial, so equal pins give equal bytes.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{
    manifest::Pin,
    model::{Digest, Download, PackageUrl, Result, Source, redacted},
    plan::{LockedPackage, PackagePlan, Plan, PlannedTool},
};

/// A CycloneDX document that is being put together.
#[derive(Default)]
pub(super) struct SbomBuilder {
    components: Vec<Value>,
    dependencies: Vec<Value>,
}

impl SbomBuilder {
    /// Adds a tool and what it depends on. Each dependency's `bom-ref` is made unique by that of the tool.
    pub fn add(&mut self, tool: Value, dependencies: Vec<Value>) {
        let reference_of = |component: &Value| component["bom-ref"].as_str().unwrap_or_default().to_owned();
        let mut references = Vec::new();
        for mut dependency in dependencies {
            dependency["bom-ref"] = json!(format!("{}/{}", reference_of(&tool), reference_of(&dependency)));
            references.push(reference_of(&dependency));
            self.components.push(dependency);
        }
        if !references.is_empty() {
            self.dependencies.push(json!({ "ref": reference_of(&tool), "dependsOn": references }));
        }
        self.components.push(tool);
    }

    pub fn finish(mut self) -> Value {
        self.components.sort_by_key(|component| component["bom-ref"].to_string());
        self.dependencies.sort_by_key(|dependency| dependency["ref"].to_string());
        let hatpin = json!({ "type": "application", "name": "hatpin", "version": env!("CARGO_PKG_VERSION") });
        let mut sbom = json!({
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": { "tools": { "components": [hatpin] } },
            "components": self.components,
        });
        if !self.dependencies.is_empty() {
            sbom["dependencies"] = json!(self.dependencies);
        }
        sbom.sort_all_objects();
        sbom
    }
}

pub fn sbom(planned: Vec<PlannedTool>) -> Result<Value> {
    let mut document = SbomBuilder::default();
    for PlannedTool { pin, plan } in planned {
        let plan = plan?;
        let mut dependencies = Vec::new();
        if let Some(packages) = plan.locked() {
            dependencies.extend(libraries(&plan, packages));
            dependencies.extend(runtimes(pin, packages));
        }
        document.add(component(pin, &plan), dependencies);
    }
    Ok(document.finish())
}

/// Each package that a lock adds, with the digests of all its builds for the target.
fn libraries(plan: &Plan, packages: &PackagePlan) -> Vec<Value> {
    let mut releases = BTreeMap::<_, Vec<_>>::new();
    for package in packages.packages().into_iter().filter(|package| !package.is_main) {
        releases.entry(package_url(plan, &package.download)).or_default().push(package);
    }

    let mut libraries = Vec::new();
    for (purl, builds) in releases {
        let hashes: Vec<_> = builds.iter().flat_map(|build| hashes(&build.download)).collect();
        let LockedPackage { name, version, license, .. } = builds[0];
        let mut library = json!({
            "type": "library",
            "bom-ref": purl,
            "name": name,
            "version": version,
            "purl": purl,
            "hashes": hashes,
        });
        if let Some(license) = license {
            library["licenses"] = json!([licence(license)]);
        }
        libraries.push(library);
    }
    libraries
}

/// The runtime that the tool needs, and the pinned one if the manifest has it.
fn runtimes(pin: Pin, packages: &PackagePlan) -> Vec<Value> {
    let (name, range) = packages.set.runtime();
    let mut runtimes = vec![runtime_on_path(name, &range.to_string())];
    if let Some(plan) = packages.runtime_to_fetch()
        && let Some(runtime_pin) = pin.manifest.find_with_included(&plan.tool)
    {
        let mut pinned = component(runtime_pin, plan);
        pinned["type"] = json!("platform");
        pinned["bom-ref"] = json!(format!("{name}@{}", plan.version));
        // Unless it is asked for, it is installed only where none on PATH fits.
        pinned["scope"] = json!(if packages.needs_pinned_runtime { "required" } else { "optional" });
        runtimes.push(pinned);
    }
    runtimes
}

/// A runtime of which only the range of acceptable versions is known.
pub(super) fn runtime_on_path(name: &str, range: &str) -> Value {
    json!({ "type": "platform", "bom-ref": name, "name": name, "properties": [property("hatpin:range", range)] })
}

pub(super) fn property(name: &str, value: impl ToString) -> Value {
    json!({ "name": name, "value": value.to_string() })
}

pub(super) fn hash(sha256: &Digest) -> Value {
    json!({ "alg": "SHA-256", "content": sha256 })
}

/// The first alternative names the component, and each alternative and part is one of its distributions.
fn component(Pin { name, tool, .. }: Pin, plan: &Plan) -> Value {
    let first = &plan.alternatives()[0].download;
    let distributions = plan.alternatives().iter().chain(plan.parts.iter().map(|part| &part.choice)).map(|choice| {
        let url = match &choice.download.source {
            Source::Url(url) => as_uri(&redacted(url)),
            _ => package_url(plan, &choice.download),
        };
        json!({ "type": "distribution", "url": url, "hashes": hashes(&choice.download) })
    });
    let homepage = tool.homepage.as_ref().and_then(|text| url::Url::parse(text).ok());
    let website = homepage.map(|url| json!({ "type": "website", "url": as_uri(url.as_str()) }));

    let mut properties = vec![property("hatpin:target", plan.target), property("hatpin:override", plan.overridden)];
    if plan.overridden {
        properties.push(property("hatpin:pinned-version", &tool.version));
    }
    // Nobody has checked who signed an override.
    if !plan.overridden {
        for (publisher, signer) in tool.signers() {
            properties.push(property(&format!("hatpin:signer:{publisher}"), signer));
        }
    }
    let mut component = json!({
        "type": "application",
        "bom-ref": format!("{name}@{}/{}", plan.version, plan.target),
        "name": name,
        "version": plan.version,
        "purl": plan.purl.as_ref().map_or_else(|| package_url(plan, first), PackageUrl::to_string),
        "hashes": hashes(first),
        "externalReferences": distributions.chain(website).collect::<Vec<_>>(),
        "properties": properties,
    });
    if let Some(description) = &tool.description {
        component["description"] = json!(description);
    }
    if let Some(license) = &tool.license {
        component["licenses"] = json!([licence(license)]);
    }
    component
}

/// Browsers allow characters after the host that RFC 3986, and so the schema, does not.
fn as_uri(url: &str) -> String {
    const STRAY: &AsciiSet =
        &CONTROLS.add(b' ').add(b'[').add(b']').add(b'|').add(b'^').add(b'{').add(b'}').add(b'`').add(b'\\');
    let (origin, rest) = url.split_at(url.match_indices('/').nth(2).map_or(0, |(path, _)| path));
    format!("{origin}{}", utf8_percent_encode(rest, STRAY))
}

fn licence(text: &str) -> Value {
    match spdx::Expression::parse(text) {
        Ok(_) => json!({ "expression": text }),
        Err(_) => json!({ "license": { "name": text } }),
    }
}

fn hashes(download: &Download) -> Vec<Value> {
    download.expected.digests().iter().map(hash).collect()
}

fn package_url(plan: &Plan, download: &Download) -> String {
    let generic = PackageUrl::generic(plan.tool.as_str(), &plan.version);
    match &download.source {
        Source::Url(url) => generic.with_download_url(url).to_string(),
        source => PackageUrl::of_package(source).unwrap_or(generic).to_string(),
    }
}
