//! A CycloneDX document for the pins. It has no clock time or random serial, so equal pins give equal bytes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Context, Report};
use crate::{
    manifest::{Plan, Selection},
    model::{Digest, Download, Result, Source, redacted},
};

pub fn sbom(context: &Context, selection: &Selection, report: &mut Report) -> Result<Value> {
    let manifest = context.manifest(report)?;
    let mut components = Vec::new();
    for planned in context.plan(&manifest, &manifest.select(selection)?)? {
        components.push(component(&planned.plan?));
    }
    components.sort_by_key(|component| component["bom-ref"].to_string());
    let hatpin = json!({ "type": "application", "name": "hatpin", "version": env!("CARGO_PKG_VERSION") });
    Ok(json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "tools": { "components": [hatpin] } },
        "components": components,
    }))
}

/// The first alternative names the component, and each alternative is one of its distributions.
fn component(plan: &Plan) -> Value {
    let (name, tool) = (plan.pin.name, plan.pin.tool);
    let first = &plan.choices[0].download;
    let distributions = plan.choices.iter().map(|choice| {
        let url = match &choice.download.source {
            Source::Url(url) => redacted(url),
            Source::Npm { .. } => package_url(plan, &choice.download),
        };
        json!({ "type": "distribution", "url": url, "hashes": hashes(&choice.download) })
    });
    let homepage = tool.homepage.as_ref().and_then(|text| url::Url::parse(text).ok());
    let website = homepage.map(|url| json!({ "type": "website", "url": url.as_str() }));

    let mut properties = vec![
        json!({ "name": "hatpin:target", "value": plan.target }),
        json!({ "name": "hatpin:override", "value": plan.overridden.to_string() }),
    ];
    if plan.overridden {
        properties.push(json!({ "name": "hatpin:pinned-version", "value": tool.version }));
    }
    let mut component = json!({
        "type": "application",
        "bom-ref": format!("{name}@{}/{}", plan.version, plan.target),
        "name": name,
        "version": plan.version,
        "purl": package_url(plan, first),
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
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');
    let encoded = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    match &download.source {
        Source::Npm { package, version } => {
            let path: Vec<_> = package.as_str().split('/').map(encoded).collect();
            format!("pkg:npm/{}@{}", path.join("/"), encoded(version.as_str()))
        }
        Source::Url(url) => {
            format!(
                "pkg:generic/{}@{}?download_url={}",
                plan.pin.name,
                encoded(plan.version.as_str()),
                encoded(&redacted(url))
            )
        }
    }
}
