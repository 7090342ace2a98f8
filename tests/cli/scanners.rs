//! Real vulnerability scanners find the tools under the names that advisories use.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};

use crate::support::*;

fn advisory(id: &str, package: &str, fixed_in: &str) -> Value {
    let range = json!({ "type": "SEMVER", "events": [{ "introduced": "0" }, { "fixed": fixed_in }] });
    let affected = json!({ "package": { "ecosystem": "npm", "name": package }, "ranges": [range] });
    json!({ "id": id, "modified": "2026-01-01T00:00:00Z", "affected": [affected] })
}

#[test]
#[ignore = "needs osv-scanner"]
fn osv_scanner_finds_an_open_advisory_and_not_one_that_the_pinned_version_fixed() {
    let project = Project::new();
    let advisories = [
        advisory("OPEN-CLAUDE", "@anthropic-ai/claude-code", "2.1.281"),
        advisory("OPEN-CODEX", "@openai/codex", "0.155.0"),
        advisory("FIXED-CLAUDE", "@anthropic-ai/claude-code", "2.1.280"),
        advisory("FIXED-CODEX", "@openai/codex", "0.154.0"),
    ];
    let files = advisories.map(|advisory| (format!("{}.json", advisory["id"].as_str().unwrap()), advisory.to_string()));
    let members: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), 0o644, text.as_bytes())).collect();
    project.write("db/osv-scanner/npm/all.zip", zip(&members));

    project.hatpin("add claude codex").ok();
    project.write("work/sbom.cdx.json", project.hatpin("sbom --target linux/amd64").ok().stdout);
    let scanner = project.call(real::packages_dir().join("trust/bin/osv-scanner"));
    let scanner = scanner.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", project.path("db"));
    let run = scanner.args("scan source --offline --lockfile sbom.cdx.json".split(' ')).run();
    run.exits(1).says("OPEN-CLAUDE").says("OPEN-CODEX").never_says("FIXED-");
}

/// The package URLs in a CycloneDX document, without their qualifiers.
fn package_urls(document: &Value) -> BTreeSet<String> {
    let components = document["components"].as_array().unwrap();
    let urls = components.iter().filter_map(|component| component["purl"].as_str());
    urls.map(|url| url.split('?').next().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs Trivy, Syft, Python, Node and real packages"]
fn trivy_and_syft_find_every_agent_in_a_bin_directory_and_in_an_image() {
    let project = Project::new();
    real::serve_five_agents(&project);
    project.hatpin("add goose codex claude --source npm --target linux/amd64").ok();
    project.hatpin("add hermes gemini").ok();
    // The probes are slow, and other tests run them.
    let mut manifest: toml_edit::DocumentMut = project.manifest().parse().unwrap();
    for (_, tool) in manifest["tools"].as_table_mut().unwrap().iter_mut() {
        tool["probes"] = toml_edit::value(toml_edit::Array::new());
    }
    project.write_manifest(manifest.to_string());
    project.with_index("install").ok();
    project.with_index("image --to image").ok();

    let expected = [
        "pkg:npm/%40aaif/goose-binary-linux-x64@1.50.0",
        "pkg:npm/%40openai/codex@0.154.0",
        "pkg:npm/%40anthropic-ai/claude-code@2.1.280",
        "pkg:pypi/hermes-agent@0.19.0",
        "pkg:npm/%40google/gemini-cli@0.58.0",
    ];
    let scans = [
        "trivy rootfs --offline-scan --format cyclonedx ../bin",
        "trivy image --offline-scan --format cyclonedx --input image",
        "syft scan --select-catalogers +sbom-cataloger --output cyclonedx-json dir:../bin",
        "syft scan --select-catalogers +sbom-cataloger --output cyclonedx-json oci-dir:image",
    ];
    fs::create_dir(project.path("tmp")).unwrap();
    for scan in scans {
        let call = project.call("sh").args(["-c", scan]).env("SYFT_CHECK_FOR_APP_UPDATE", "false");
        let call = call.env("PATH", format!("{}:/bin", real::packages_dir().join("scanners/bin").display()));
        let found = package_urls(&call.env("TMPDIR", project.path("tmp")).ok().json());
        for purl in expected {
            assert!(found.contains(purl), "`{scan}` did not find {purl} among {found:#?}");
        }
        // Trivy knows no package URLs of this type.
        assert_eq!(found.contains("pkg:github/aaif-goose/goose@v1.50.0"), scan.starts_with("syft"), "{scan}");
    }
}
