//! `sbom`, checked against the standard.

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
