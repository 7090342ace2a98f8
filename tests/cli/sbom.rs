//! `sbom`, checked against the CycloneDX standard and a real scanner.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Both kinds of source, licences that SPDX knows and does not, and text that needs escaping.
fn awkward_pins() -> Project {
    let project = Project::new();
    let about =
        "license = \"MIT OR Apache-2.0\"\ndescription = \"Says \\\"é\\\"\"\nhomepage = \"https://example.com/a b\"";
    project.write_manifest(
        tool("web", "1.0.0+build", about)
            + &artifact("web", "any", "https://me:hunter2@example.com/{version}/web[1].tgz", b"web", "")
            + &tool("packaged", "2.0.0", "license = \"Proprietary\"")
            + &artifact("packaged", "any", "@acme/packaged@{version}", b"packaged", "")
            + &artifact("packaged", "any", "https://example.com/{version}/packaged", b"alternative", ""),
    );
    project
}

fn overridden(call: Call) -> Call {
    call.env("HR_PACKAGED_VERSION", "3.0.0").env("HR_PACKAGED_SHA256", sha256("next"))
}

fn documents(project: &Project) -> [String; 3] {
    let catalog = project.hatpin("sbom --all --target all --manifest").arg(real::CATALOG);
    [project.hatpin("sbom"), overridden(project.hatpin("sbom")), catalog].map(|call| call.ok().stdout)
}

fn property<'a>(component: &'a Value, name: &str) -> &'a Value {
    &component["properties"].as_array().unwrap().iter().find(|property| property["name"] == name).unwrap()["value"]
}

#[test]
fn each_tool_has_its_version_licence_digest_and_package_url() {
    let sbom = awkward_pins().hatpin("sbom").ok().never_says("hunter2").json();
    let [packaged, web] = &sbom["components"].as_array().unwrap()[..] else { panic!("{sbom}") };

    assert_eq!((&packaged["name"], &packaged["version"]), (&json!("packaged"), &json!("2.0.0")));
    assert_eq!(packaged["purl"], "pkg:npm/%40acme/packaged@2.0.0");
    assert_eq!(packaged["licenses"], json!([{ "license": { "name": "Proprietary" } }]));
    assert_eq!(packaged["hashes"], json!([{ "alg": "SHA-256", "content": sha256("packaged") }]));
    assert_eq!(packaged["externalReferences"][1]["hashes"][0]["content"], sha256("alternative"));
    assert_eq!(property(packaged, "hatpin:override"), "false");

    assert_eq!(web["licenses"], json!([{ "expression": "MIT OR Apache-2.0" }]));
    assert_eq!(web["description"], "Says \"é\"");
    assert!(web["purl"].as_str().unwrap().starts_with("pkg:generic/web@1.0.0%2Bbuild?download_url="), "{web}");
}

#[test]
fn an_override_is_marked_and_needs_its_digest() {
    let project = awkward_pins();
    let run = overridden(project.hatpin("sbom packaged")).ok().never_says(&sha256("packaged"));
    let component = &run.json()["components"][0];
    assert_eq!(component["purl"], "pkg:npm/%40acme/packaged@3.0.0");
    assert_eq!(component["hashes"][0]["content"], sha256("next"));
    assert_eq!(property(component, "hatpin:override"), "true");
    assert_eq!(property(component, "hatpin:pinned-version"), "2.0.0");

    assert_eq!(project.hatpin("sbom").env("HR_PACKAGED_VERSION", "3.0.0").fails(3, "HR_PACKAGED_SHA256").stdout, "");
}

#[test]
fn the_same_pins_give_the_same_bytes_without_a_request() {
    let project = project_with_two_tools();
    let first = project.hatpin("sbom --target all").ok();
    assert_eq!(first.json()["components"].as_array().unwrap().len(), 6);

    let peer = Project::new();
    peer.write_manifest(publish_builds(&project, "beta", "# A comment") + &publish_builds(&project, "alpha", ""));
    let second = peer.hatpin("sbom --json --target darwin/arm64,linux/arm64,linux/amd64").ok();
    assert_eq!(second.stdout, first.stdout);
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
#[ignore = "needs the Python package cyclonedx-python-lib"]
fn the_standards_schema_and_library_accept_it() {
    // One process for all, because the validator takes seconds to load.
    const VERDICTS: &str = "
import json, sys
from cyclonedx.model.bom import Bom
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
def verdict(text):
    try:
        error = JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)
        if error:
            return error
        bom = Bom.from_json(json.loads(text))
        return bom.validate() and len(bom.components) >= 2
    except Exception as error:
        return error
print(json.dumps([str(verdict(text)) for text in json.load(open(sys.argv[1], encoding='utf-8'))]))";
    let project = awkward_pins();
    let mut documents = documents(&project).to_vec();
    documents.push(Project::new().hatpin("sbom hermes qwen --target linux/amd64").ok().stdout);
    documents.extend([documents[0].replace("SHA-256", "SHA-257"), documents[0].replace("pkg:npm/", "npm/")]);

    let call = project.call("python3").args(["-c", VERDICTS]).arg(project.write("all", json!(documents).to_string()));
    // The same Python that installed the package.
    let call = call.env("PATH", std::env::var_os("PATH").unwrap());
    let run = call.env("PYTHONPATH", real::packages_dir().join("cyclonedx")).ok();
    let verdicts: [String; 6] = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(verdicts[..4], ["True"; 4]);
    assert!(verdicts[4].contains("SHA-257") && verdicts[5].contains("PURL"), "{verdicts:?}");
}

#[test]
fn the_sbom_holds_every_dependency_and_the_runtime() {
    let run = project_with_compiled_wheels().hatpin("sbom --target linux/arm64").ok();
    let sbom = run.json();
    let components = sbom["components"].as_array().unwrap();
    let named = |name: &str| components.iter().find(|component| component["name"] == name).unwrap();

    assert_eq!(
        (&named("demo")["purl"], &named("helper")["purl"]),
        (&json!("pkg:pypi/demo@1.0"), &json!("pkg:pypi/helper@1.0"))
    );
    assert_eq!(named("helper")["hashes"].as_array().unwrap().len(), 2);
    assert_eq!(named("python")["properties"][0]["value"], ">=3.11");
    assert_eq!(sbom["dependencies"][0]["dependsOn"], json!([named("helper")["bom-ref"], named("python")["bom-ref"]]));
}

#[test]
fn every_built_in_lock_matches_the_catalog_on_each_of_its_targets() {
    let project = Project::new();
    let built_in = project.hatpin("sbom --all --target all").ok().stdout;
    for package in ["pypi/hermes-agent@0.19.0", "pypi/agent-client-protocol", "npm/%40google/gemini-cli@0.58.0"] {
        assert!(built_in.contains(&format!("pkg:{package}")), "{package}");
    }
    assert_eq!(project.hatpin("sbom --all --target all --manifest").arg(real::CATALOG).ok().stdout, built_in);
}

#[test]
#[ignore = "needs Python, uv and osv-scanner"]
fn the_sbom_has_a_python_dependencys_licence_and_lets_osv_scanner_find_its_advisory() {
    let project = Project::new();
    let classifier = "License: Copyright 2026\nClassifier: License :: OSI Approved :: BSD License\n";
    let helpers = [Wheel::pure("helper", "1.0", classifier), Wheel::pure("helper", "1.1", "License-Expression: MIT\n")];
    serve_dated_wheels(&project, [Wheel::demo("1.0")].into_iter().chain(helpers).zip([30, 30, 1]).collect());
    let advisory = json!({
        "id": "TEST-0001",
        "modified": "2026-01-01T00:00:00Z",
        "affected": [{ "package": { "ecosystem": "PyPI", "name": "helper" }, "versions": ["1.0"] }],
    });
    project.write("db/osv-scanner/PyPI/all.zip", zip(&[("TEST-0001.json", 0o644, advisory.to_string().as_bytes())]));
    let scan = |licenses: Value| {
        let sbom = project.hatpin("sbom").ok();
        let components = sbom.json()["components"].as_array().unwrap().clone();
        assert_eq!(components.iter().find(|it| it["name"] == "helper").unwrap()["licenses"], licenses);
        project.write("work/sbom.cdx.json", sbom.stdout);
        let scanner = project.call(real::packages_dir().join("trust/bin/osv-scanner"));
        let scanner = scanner.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", project.path("db"));
        scanner.args("scan source --offline --lockfile sbom.cdx.json".split(' '))
    };
    project.with_uv("add pypi:demo --min-age 7d").ok();
    scan(json!([{ "license": { "name": "BSD License" } }])).fails(1, "TEST-0001");
    project.with_uv("update --dependencies demo --min-age 0s").ok();
    scan(json!([{ "expression": "MIT" }])).ok();

    project.write_manifest(project.manifest().replace("format = 2", ""));
    project.with_uv("update --dependencies demo --min-age 0s").ok();
    assert!(project.lock().contains("format = 1\n") && !project.lock().contains("license"));
}

#[test]
fn the_catalogs_licences_reach_the_sbom_and_stay_out_of_a_format_1_lock() {
    let project = Project::new();
    let components = project.hatpin("sbom hermes --target linux/amd64").ok().json()["components"].clone();
    let libraries = Vec::from_iter(components.as_array().unwrap().iter().filter(|it| it["type"] == "library"));
    assert_eq!(libraries.iter().find(|it| it["name"] == "boto3").unwrap()["licenses"][0]["expression"], "Apache-2.0");

    project.write_manifest("format = 1\n");
    project.hatpin("add hermes goose").ok();
    let lock = fs::read_to_string(project.path("work/locks/hermes.toml")).unwrap();
    assert!(lock.contains("format = 1\n") && !lock.contains("license") && !project.manifest().contains("tree"));
    project.hatpin("check").ok();
}
