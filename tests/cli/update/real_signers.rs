//! Real attestations, verified against the built-in roots.

use std::fs;

use serde_json::{Value, json};

use crate::support::{provenance::attestation_list, *};

fn downloaded(file: &str) -> Vec<u8> {
    fs::read(real::packages_dir().join(file)).unwrap()
}

fn parsed(file: &str) -> Value {
    serde_json::from_slice(&downloaded(file)).unwrap()
}

/// Pins a package whose `file` stands in for a command.
fn pin(project: &Project, version: &str, source: &str, bytes: &[u8], file: &str) {
    let tool = tool("demo", version, &format!("bin = {{ demo = '{file}' }}\nprobes = []"));
    let artifact = format!("target = 'any'\n{source}\nsha256 = '{}'\n", sha256(bytes));
    project.write_manifest(format!("format = 2\n{tool}[[tools.demo.artifacts]]\n{artifact}"));
}

#[test]
#[ignore = "needs the npm package sigstore"]
fn npms_provenance_of_sigstore_verifies() {
    let (project, tarball) = (Project::new(), real::tarball("sigstore", "2.0.0"));
    project.server.put_package("sigstore", "2.0.0", tarball.clone());
    project
        .server
        .put("/-/npm/v1/attestations/sigstore@2.0.0", attestation_list(&[parsed("sigstore-2.0.0.bundle.json")]));
    pin(&project, "2.0.0", "npm = 'sigstore@{version}'", &tarball, "package/package.json");
    project.hatpin("update demo@2.0.0").ok();
    let signer = json!({ "repository": "sigstore/sigstore-js", "id": 495_574_555, "workflow": "release.yml" });
    assert_eq!(manifest_json(&project)["tools"]["demo"]["signer"], json!({ "npm": signer }));
    project.hatpin("check --remote").ok().says("sigstore/sigstore-js");

    project.server.put_package("sigstore", "2.0.0", npm_tarball("2.0.0"));
    assert_refused(&project, project.hatpin("update --refresh demo"), 4, "it is for other bytes");
}

/// From an index hatpin takes only wheels, so this source archive is served as a release's asset.
#[test]
#[ignore = "needs the Python package pypi-attestations"]
fn the_indexs_attestation_of_pypi_attestations_verifies() {
    const FILE: &str = "pypi_attestations-0.0.19.tar.gz";
    let (project, sdist) = (Project::new(), downloaded(FILE));
    serve_releases(&project, vec![github_release(&project, "v0.0.19", &[(FILE, &sdist)])]);
    let attestation = &parsed(&format!("{FILE}.provenance"))["attestation_bundles"][0]["attestations"][0];
    let (envelope, material) = (&attestation["envelope"], &attestation["verification_material"]);
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "certificate": { "rawBytes": material["certificate"] }, "tlogEntries": material["transparency_entries"] },
        "dsseEnvelope": { "payloadType": "application/vnd.in-toto+json", "payload": envelope["statement"], "signatures": [{ "sig": envelope["signature"] }] },
    });
    project
        .server
        .put(&format!("/repos/acme/demo/attestations/sha256:{}", sha256(&sdist)), attestation_list(&[bundle]));
    let url = project.server.url(&format!("/acme/demo/releases/download/v{{version}}/{FILE}"));
    pin(&project, "0.0.19", &format!("url = '{url}'"), &sdist, "pypi_attestations-0.0.19/PKG-INFO");
    on_github(&project, "update demo@0.0.19").ok().says("signed by release.yml of trailofbits/pypi-attestations");
}

/// The certificate is looked into only once the signature has verified.
#[test]
#[ignore = "needs the Python package pypi-attestations"]
fn an_indexs_answer_for_a_wheel_from_another_ci_verifies_and_names_no_signer() {
    const VERSION: &str = "0.0.1.dev137";
    let (project, file) = (Project::new(), format!("circleci_sign_publish_example-{VERSION}-py3-none-any.whl"));
    let bytes = downloaded(&file);
    let metadata = format!("circleci_sign_publish_example-{VERSION}.dist-info/METADATA");
    pin(&project, VERSION, &format!("pypi = '{file}'"), &bytes, &metadata);
    let signer = "signer.pypi = { repository = 'acme/demo', id = 42, workflow = 'release.yml' }\nprobes";
    project.write_manifest(project.manifest().replace("probes", signer));
    let path = format!("/integrity/circleci-sign-publish-example/{VERSION}/{file}/provenance");
    project.server.put(&path, downloaded(&format!("{file}.provenance")));
    serve_wheels(&project.server, &[Wheel { file, bytes }]);
    project.with_index("check --remote").fails(4, "its certificate names no workflow of GitHub Actions");
}
