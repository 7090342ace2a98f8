//! `check` finds mistakes in a manifest, and `check --remote` compares it with its sources.

use crate::support::{
    provenance::{PUBLISHERS, Publisher, SignedTool},
    sigstore::{RELEASE_WORKFLOW, Workflow},
    *,
};

const PROBE: &str = r#"probes = [{ args = ["--version"], expect = "{version}" }]"#;

fn build(target: &str, file: &str, bytes: &[u8]) -> String {
    artifact("demo", target, &format!("https://example.com/{file}"), bytes, "")
}

#[test]
fn each_rule_finds_its_mistake() {
    let project = Project::new();
    let sound = tool("demo", "1.0.0", PROBE) + &build("linux-x86_64", "a-{version}", b"a");
    let with_key = |key: &str| sound.replace("probes", &format!("{key}\nprobes"));
    project.write_manifest(&sound);
    project.hatpin("check --strict --offline --target linux/amd64").ok().never_says("warning");
    project.hatpin("check --target linux/arm64").fails(2, "no artifact for linux-aarch64-gnu");

    let other = tool("other", "1", PROBE) + &artifact("other", "macos-aarch64", "other", b"o", "");
    for (rule, code, manifest) in [
        ("duplicate", 2, sound.clone() + &build("linux-x86_64", "a-{version}", b"a")),
        ("shared-digest", 2, sound.clone() + &build("linux-aarch64", "b-{version}", b"a")),
        ("shared-digest", 0, sound.clone() + &build("linux-x86_64-baseline", "b-{version}", b"a")),
        ("missing-target", 0, sound.clone() + &other),
        ("plain-http", 0, sound.replace("https:", "http:")),
        ("fixed-source", 0, sound.replace("a-{version}", "a")),
        ("no-version-probe", 0, sound.replace(PROBE, "")),
        ("outside-range", 0, with_key("range = '^2'")),
        ("bad-upstream", 2, with_key("upstream = 'acme/demo'")),
    ] {
        project.write_manifest(manifest);
        let report = project.hatpin("check demo --json").run().exits(code).says("pins.toml:").json();
        let findings = report["tools"][0]["findings"].as_array().unwrap();
        assert_eq!(findings.iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(), [rule]);
        project.hatpin("check demo --strict").run().exits(2);
    }
}

#[test]
fn the_catalog_passes() {
    Project::new().hatpin("check --manifest").arg(real::CATALOG).ok().says("checked goose");
}

#[test]
fn remote_asks_every_source_and_never_the_cache() {
    let project = Project::with_demo();
    project.server.put_package("demo", "1.0.0", "tarball");
    project.write_manifest(project.manifest() + &artifact("demo", "any", "demo", b"tarball", ""));
    project.hatpin("fetch").ok();
    project.hatpin("check --remote").ok().says("pinned bytes: 2");

    project.server.handle("/demo-1.0.0", |_| Reply::status(404));
    project.hatpin("check --remote").fails(5, "1 of 2 sources");
    project.hatpin("check --remote --source npm").ok();
    project.server.put_package("demo", "1.0.0", "replaced");
    project.hatpin("check --remote").fails(4, "2 of 2 sources").says(&sha256("tarball")).says(&sha256("replaced"));
}

#[test]
fn the_catalogs_tools_pass_a_strict_check_together() {
    let project = Project::new();
    let catalog: serde_json::Value = toml::from_str(&std::fs::read_to_string(real::CATALOG).unwrap()).unwrap();
    project.hatpin("add").args(catalog["tools"].as_object().unwrap().keys()).ok().never_says("warning");
    project.hatpin("check --strict").ok();
}

#[test]
fn a_remote_check_reads_every_file_of_the_lock() {
    let project = Project::new();
    let wheels = [Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")];
    project.pin_wheels(">=3.9", &wheels);
    project.with_index("check --remote").ok().says("pinned bytes: 2");
    project.server.put(&wheels[1].path(), "other");
    project.with_index("check --remote").fails(4, &wheels[1].file);
}

#[test]
fn a_remote_check_verifies_the_recorded_signer() {
    for fixture in PUBLISHERS.map(SignedTool::recorded) {
        fixture.hatpin("check --remote").ok().says("signed by release.yml");
        fixture.sign("1.0.0", Workflow { id: 43, ..RELEASE_WORKFLOW });
        let report = fixture.hatpin("check --remote --json").fails(4, "(id 43)").json();
        assert_eq!(report["tools"][0]["error"]["code"], "wrong-signer");
        fixture.project.server.handle(&fixture.path("1.0.0"), |_| Reply::status(403));
        fixture.hatpin("check --remote").fails(5, "could not ask");
        fixture.hatpin("check").ok();
    }
}

#[test]
fn a_remote_check_refuses_a_signed_tool_that_was_moved_to_a_plain_server() {
    let fixture = SignedTool::recorded(Publisher::Github);
    let project = &fixture.project;
    project.server.put("/plain/v1.0.0/demo.tar.gz", fixture.bytes("1.0.0"));
    project.write_manifest(project.manifest().replace("/acme/demo/releases/download/", "/plain/"));
    let report = fixture.hatpin("check --remote --json").run().exits(4).json();
    assert_eq!(report["tools"][0]["error"]["code"], "wrong-signer");
}
