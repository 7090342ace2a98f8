//! A CycloneDX document for the pins. It has no clock time or random serial, so equal pins give equal bytes.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{
    manifest::Pin,
    model::{Digest, Download, PackageUrl, Result, Source, redacted},
    plan::{LockedPackage, PackagePlan, Plan, PlannedTool},
};

pub fn sbom(planned: Vec<PlannedTool>) -> Result<Value> {
    let (mut components, mut dependencies) = (Vec::new(), Vec::new());
    for PlannedTool { pin, plan } in planned {
        let plan = plan?;
        components.push(component(pin, &plan));
        if let Some(locked) = plan.locked() {
            let parts = parts(pin, &plan, locked);
            let references: Vec<_> = parts.iter().map(|part| &part["bom-ref"]).collect();
            dependencies.push(json!({ "ref": reference(&plan), "dependsOn": references }));
            components.extend(parts);
        }
    }
    components.sort_by_key(|component| component["bom-ref"].to_string());
    dependencies.sort_by_key(|dependency| dependency["ref"].to_string());
    let hatpin = json!({ "type": "application", "name": "hatpin", "version": env!("CARGO_PKG_VERSION") });
    let mut sbom = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "tools": { "components": [hatpin] } },
        "components": components,
    });
    if !dependencies.is_empty() {
        sbom["dependencies"] = json!(dependencies);
    }
    sbom.sort_all_objects();
    Ok(sbom)
}

fn reference(plan: &Plan) -> String {
    format!("{}@{}/{}", plan.tool, plan.version, plan.target)
}

/// Each package that a lock adds, with the digests of all its builds for the target, and the runtime.
fn parts(pin: Pin, plan: &Plan, locked: &PackagePlan) -> Vec<Value> {
    let mut releases = BTreeMap::<_, Vec<_>>::new();
    for package in locked.packages().into_iter().filter(|package| !package.is_main) {
        releases.entry(package_url(plan, &package.download)).or_default().push(package);
    }
    let libraries = releases.into_iter().map(|(purl, builds)| {
        let hashes: Vec<_> = builds.iter().flat_map(|build| hashes(&build.download)).collect();
        let LockedPackage { name, version, license, .. } = builds[0];
        let mut library =
            json!({ "type": "library", "name": name, "version": version, "purl": purl, "hashes": hashes });
        if let Some(license) = license {
            library["licenses"] = json!([licence(license)]);
        }
        (purl, library)
    });
    let (name, range) = locked.set.runtime();
    let runtime =
        json!({ "type": "platform", "name": name, "properties": [{ "name": "hatpin:range", "value": range }] });
    let pinned = locked.runtime_to_fetch().and_then(|runtime| {
        let mut pinned = component(pin.manifest.find(&runtime.tool)?, runtime);
        // Unless it is asked for, it is installed only where none on PATH fits.
        let scope = if locked.needs_pinned_runtime { "required" } else { "optional" };
        (pinned["type"], pinned["scope"]) = (json!("platform"), json!(scope));
        Some((format!("{name}@{}", runtime.version), pinned))
    });
    let referenced = |(key, mut part): (String, Value)| {
        part["bom-ref"] = json!(format!("{}/{key}", reference(plan)));
        part
    };
    libraries.chain([(name.to_owned(), runtime)]).chain(pinned).map(referenced).collect()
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

    let mut properties = vec![
        json!({ "name": "hatpin:target", "value": plan.target }),
        json!({ "name": "hatpin:override", "value": plan.overridden.to_string() }),
    ];
    if plan.overridden {
        properties.push(json!({ "name": "hatpin:pinned-version", "value": tool.version }));
    }
    // Nobody has checked who signed an override.
    for (publisher, signer) in tool.signers().into_iter().filter(|_| !plan.overridden) {
        properties.push(json!({ "name": format!("hatpin:signer:{publisher}"), "value": signer.to_string() }));
    }
    let mut component = json!({
        "type": "application",
        "bom-ref": reference(plan),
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
    let hash = |sha256: &Digest| json!({ "alg": "SHA-256", "content": sha256 });
    download.expected.digests().iter().map(hash).collect()
}

fn package_url(plan: &Plan, download: &Download) -> String {
    let generic = PackageUrl::generic(plan.tool.as_str(), &plan.version);
    match &download.source {
        Source::Url(url) => generic.with_download_url(url).to_string(),
        source => PackageUrl::of_package(source).unwrap_or(generic).to_string(),
    }
}
