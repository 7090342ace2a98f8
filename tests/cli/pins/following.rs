//! `add` and `update` with upstreams that do the unusual, or change their ways.

use serde_json::json;

use crate::support::*;

fn dated(project: &Project, version: &str, days: u64) -> serde_json::Value {
    let mut release = demo_release(project, version);
    release["published_at"] = json!(days_ago(days));
    release
}

#[test]
fn versions_made_of_a_date_and_a_commit_are_ordered_or_said_not_to_be() {
    for (old, new) in
        [("2026.03.05-090000-ffe8e7d", "2026.03.05-174501-9f8e7d6"), ("2026.03.05-ffe8e7d", "2026.03.05-1a2b3c4")]
    {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        project.write_manifest(project.manifest().replace("1.0.0", old));
        serve_releases(&project, vec![dated(&project, old, 9), dated(&project, new, 8)]);
        on_github(&project, "outdated").fails(1, new);
        on_github(&project, "update").ok();
        assert_eq!(pinned_version(&project), new);
        on_github(&project, "update").ok().says("current");
    }
    for (old, new, why) in
        [("1.0-ffe8e7d", "1.0-1a2b3c4", "nothing tells whether"), ("1.0-jdk", "2.0-jdk", "--prerelease")]
    {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        project.write_manifest(project.manifest().replace("1.0.0", old));
        serve_releases(&project, vec![dated(&project, new, 8)]);
        on_github(&project, "outdated").fails(2, why).never_says("current");
    }
}

#[test]
fn a_tag_may_lose_its_v_and_gain_it_again() {
    let project = Project::new();
    let publish = |tag: &str| {
        let (file, bytes) = (format!("demo-{tag}.tar.gz"), release("demo", tag));
        let sums = format!("{}  {file}\n", sha256(&bytes));
        serve_releases(&project, vec![github_release(&project, tag, &[(&file, &bytes), ("SUMS", sums.as_bytes())])]);
    };
    let sums = project.server.url("/acme/demo/releases/download/v{version}/SUMS");
    pin_github(&project, "v{version}", &format!("checksums = '{sums}'"));
    project.write_manifest(project.manifest().replace("demo.tar", "demo-v{version}.tar"));
    for (tag, ending) in
        [("1.1.0", "/{version}/demo-{version}.tar.gz"), ("v1.2.0", "/v{version}/demo-v{version}.tar.gz")]
    {
        publish(tag);
        on_github(&project, "update").ok().says("matches github-digest, checksum-file");
        assert!(artifact_values(&project, "demo", "url")[0].ends_with(ending));
        project.hatpin("install --no-cache").ok();
    }
}

#[test]
fn a_platform_package_is_added_by_its_own_name() {
    let project = Project::new();
    let name = format!("@acme/demo-binary-linux-{OTHER_ARCH}");
    let tarball = tar_gz(&[("package/package.json", 0o644, b"{}"), ("package/bin/demo", 0o755, &elf(OTHER_ARCH))]);
    serve_npm_versions(&project, &name, "1.0.0", &[npm_version(&project, &name, "1.0.0", &tarball, json!({}))]);
    project.hatpin(&format!("add npm:{name} --name demo")).ok();
    assert_eq!(artifact_values(&project, "demo", "target"), [format!("linux-{OTHER_ARCH}")]);
}

#[test]
fn a_deprecated_package_gives_its_reason() {
    let project = Project::new();
    let version =
        npm_version(&project, "demo", "1.0.0", &npm_tarball("1.0.0"), json!({ "deprecated": "use @acme/demo" }));
    serve_npm_versions(&project, "demo", "1.0.0", &[version]);
    project.hatpin("add npm:demo").fails(2, "deprecated: use @acme/demo");
}

#[test]
fn what_was_copied_from_a_package_follows_it_and_what_was_typed_stays() {
    let project = Project::new();
    let publish = |version, fields| npm_version(&project, "demo", version, &npm_tarball(version), fields);
    let old = publish("1.0.0", json!({ "license": "MIT", "description": "Old", "homepage": "https://old.example" }));
    serve_npm_versions(
        &project,
        "demo",
        "2.0.0",
        &[old, publish("2.0.0", json!({ "license": "BUSL-1.1", "description": "New" }))],
    );
    let pin = |keys| {
        project.write_manifest(tool("demo", "1.0.0", keys) + &artifact("demo", "any", "demo@{version}", b"", ""))
    };

    pin("license = 'MIT' # Checked.\ndescription = 'Ours'\nhomepage = 'https://old.example'");
    project.hatpin("update").ok().says("the licence of 2.0.0 is BUSL-1.1, in place of MIT");
    assert!(project.manifest().contains("license = \"BUSL-1.1\" # Checked.\ndescription = 'Ours'\n[[tools"));
    project.hatpin("sbom").ok().says("BUSL-1.1");

    pin("license = 'Approved'");
    project.hatpin("update").ok().says("BUSL-1.1, but the manifest still says Approved");
}

#[test]
fn the_catalogs_tools_pass_a_strict_check_together() {
    let project = Project::new();
    let catalog: serde_json::Value = toml::from_str(&std::fs::read_to_string(real::CATALOG).unwrap()).unwrap();
    project.hatpin("add").args(catalog["tools"].as_object().unwrap().keys()).ok().never_says("warning");
    project.hatpin("check --strict").ok();
}

#[test]
fn the_manifests_targets_are_all_that_is_added_asked_for_and_missed() {
    let project = Project::new();
    project.write_manifest("format = 2\ntargets = ['linux/arm64/v9', 'macos-aarch64']\n");
    project.hatpin("add goose").ok();
    assert_eq!(artifact_values(&project, "goose", "target"), ["linux-aarch64-gnu", "macos-aarch64"]);
    project.hatpin("check --strict").ok();
    project.write_manifest(project.manifest().replace("'macos-aarch64'", "'macos-x86_64'"));
    project.hatpin("check").fails(2, "no artifact for macos-x86_64");

    let tables = project.publish("demo", "1.0.0", b"", "", "");
    let gone = artifact("demo", "windows-x86_64", &project.server.url("/gone-{version}"), b"gone", "");
    project.write_manifest(format!("format = 2\ntargets = ['linux/amd64']\n{tables}{gone}"));
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.hatpin("update demo@2.0.0").ok().says("dropped");
}

#[test]
fn update_warns_of_what_check_would_now_find() {
    let project = Project::new();
    let build = |target, path: &str| {
        project.server.put(&format!("{path}-2.0.0"), release("demo", "2.0.0"));
        artifact("demo", target, &project.server.url(&format!("{path}-{{version}}")), path.as_bytes(), "")
    };
    project.write_manifest(
        tool("demo", "1.0.0", "") + &build("linux-x86_64", "/new") + &build("linux-x86_64-baseline", "/old"),
    );
    project.hatpin("update demo@2.0.0").ok().says("have one digest, but different sources").never_says("plain http");
}

#[test]
fn the_version_probe_names_the_one_command_that_prints_it() {
    let project = Project::new();
    project
        .server
        .put("/t-1.2.0", tar_gz(&[("server", 0o755, &script("server", "")), ("tsc", 0o755, &script("tsc", "1.2.0"))]));
    project.hatpin(&format!("add t@1.2.0 --bin server --bin tsc --url any={}", project.server.url("/t-1.2.0"))).ok();
    let probes = json!([{ "args": ["--help"] }, { "bin": "tsc", "args": ["--version"], "expect": "{version}" }]);
    assert_eq!(manifest_json(&project)["tools"]["t"]["probes"], probes);
}

#[test]
fn the_advice_for_a_catalog_tool_with_missing_artifacts_works() {
    let project = Project::new();
    let tarball = tar_gz(&[("package/bin/opencode", 0o755, &script("opencode", "9.0.0"))]);
    project.server.put_package("opencode-linux-arm64", "9.0.0", tarball);
    let mirror = format!("https://github.com/={}", project.server.url("/"));
    let error = project.hatpin("add opencode@9.0.0").env("HATPIN_MIRROR", &mirror).fails(2, "are missing").stderr;
    for step in error.split('`').filter_map(|quoted| quoted.strip_prefix("hatpin ")) {
        project.hatpin(step).env("HATPIN_MIRROR", &mirror).ok();
    }
    assert_eq!(manifest_json(&project)["tools"]["opencode"]["version"], "9.0.0");
}

#[test]
#[cfg(target_os = "linux")]
fn a_wheel_that_only_carries_programs_needs_neither_python_nor_uv() {
    let wheel = |version: &str, system: &str, headers: &str| {
        let metadata = format!("Name: demo\nVersion: {version}\n{headers}");
        let program = |name| format!("demo-{version}.data/scripts/{name}");
        let (info, program_bytes) = (format!("demo-{version}.dist-info/METADATA"), elf(OTHER_ARCH));
        let files = [
            (&*info, 0o644, metadata.as_bytes()),
            (&program("demo"), 0o755, &program_bytes),
            (&program("demox"), 0o755, &program_bytes),
        ];
        Wheel { file: format!("demo-{version}-py3-none-{system}_{OTHER_ARCH}.whl"), bytes: zip(&files) }
    };
    let project = Project::new();
    let hatpin = |line: &str| project.with_index(line).env("PATH", "/nonexistent");
    let wheels = [
        wheel("1.0", "manylinux_2_17", "License: MIT\n"),
        wheel("2.0", "manylinux_2_28", "License-Expression: 0BSD\n"),
        wheel("3.0a1", "manylinux_2_28", "Requires-Dist: helper\n"),
    ];
    serve_wheels(&project.server, &wheels);
    hatpin("add pypi:demo@3.0a1").fails(7, "needs uv");
    hatpin("add pypi:demo@1.0 --python >=3.12").fails(7, "needs uv");
    hatpin("add pypi:demo@1.0").ok().says("matches index-digest");

    project.server.script(&wheels[1].path(), [wheel("2.0", "", "").bytes, wheel("2.0", "", "").bytes].map(Reply::body));
    assert_refused(&project, hatpin("update"), 4, "its published index-digest is");
    hatpin("update").ok().says("0BSD, in place of MIT");
    assert_eq!(
        artifact_values(&project, "demo", "pypi"),
        [format!("demo-{{version}}-py3-none-manylinux_2_28_{OTHER_ARCH}.whl")]
    );
    hatpin(&format!("install --target linux-{OTHER_ARCH}-gnu")).ok();
    assert_eq!(std::fs::read(project.path("bin/demox")).unwrap(), elf(OTHER_ARCH));

    project.write_manifest(project.manifest().replace("format = 2", ""));
    hatpin("list").fails(2, "is a key of format 2");
}
