//! `add` records who signed a release.

use serde_json::json;

use crate::support::{
    provenance::{Publisher::Github, SignedTool},
    sigstore::RELEASE_WORKFLOW,
    *,
};

#[test]
fn add_records_the_signer_of_a_bundle_that_github_keeps_elsewhere() {
    let (fixture, store) = (SignedTool::new(Github), Server::start());
    let packed =
        snap::raw::Encoder::new().compress_vec(fixture.bundle("2.0.0", RELEASE_WORKFLOW).to_string().as_bytes());
    let answer = json!({ "attestations": [{ "bundle": null, "bundle_url": store.url("/bundle") }] });
    fixture.project.server.put(&fixture.path("2.0.0"), answer.to_string());
    fixture.project.write_manifest("format = 2\n");
    let url = fixture.project.server.url("/acme/demo/releases/download/v{version}/demo.tar.gz");
    let add = || fixture.hatpin(&format!("add demo@2.0.0 --url any={url}")).env("GITHUB_TOKEN", "secret");

    add().fails(5, "could not ask");
    store.put("/bundle", [0xff, 0xff, 0xff, 0x7f]);
    add().fails(5, "past the limit");
    store.put("/bundle", packed.unwrap());
    add().without("HATPIN_TRUSTED_ROOT").fails(4, "has a bad signature").never_says("probing");
    add().env("HATPIN_TRUSTED_ROOT", "pins.toml").fails(2, "HATPIN_TRUSTED_ROOT cannot be used");
    add().ok().says("for the first time");
    assert_eq!(fixture.signer()["workflow"], "release.yml");
    assert!(store.requests().iter().all(|request| request.header("authorization").is_none()));
}
