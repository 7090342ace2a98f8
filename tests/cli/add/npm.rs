//! Adding a native program that is published on npm.

use serde_json::json;

use crate::support::*;

#[test]
fn follows_a_wrappers_packages_and_aliases() {
    let project = Project::new();
    let (own, other) = (for_host("1.2.0-HOST"), format!("@acme/demo-linux-{OTHER_ARCH}"));
    let wrapper = json!({
        "description": "Says \"hi\"\n[tools.injected]",
        "bin": { "demo": "cli.js" },
        "optionalDependencies": {
            for_host("@acme/demo-HOST"): format!("npm:@acme/demo-cli@{own}"),
            &other: "1.2.0",
            "@img/sharp-win32-x64": "^0.33.5",
        },
    });
    let versions = [("1.2.0", wrapper), (&own, json!({}))]
        .map(|(version, fields)| npm_version(&project, "@acme/demo-cli", version, &npm_tarball("1.2.0"), fields));
    serve_npm_versions(&project, "@acme/demo-cli", "1.2.0", &versions);
    project.hatpin("add npm:@acme/demo-cli").fails(5, &format!("linux-{OTHER_ARCH}")).says("--target");

    project.server.put_package(&other, "1.2.0", tar_gz(&[("package/demo", 0o644, &elf(OTHER_ARCH))]));
    project.hatpin("add npm:@acme/demo-cli").ok().says("matches npm-integrity");
    let mut packages = artifact_values(&project, "demo", "npm");
    packages.sort();
    assert_eq!(packages, [for_host("@acme/demo-cli@{version}-HOST"), format!("{other}@{{version}}")]);
    assert_eq!(manifest_json(&project)["tools"]["demo"]["description"], versions[0]["description"]);
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 1.2.0");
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
fn a_huge_description_gives_a_manifest_that_can_be_read() {
    let (project, name) =
        (Project::new(), format!("demo-linux-{}", if HOST_ARCH == "x86_64" { "x64" } else { "arm64" }));
    let description = json!({ "name": name, "version": "1.0.0", "description": "é".repeat(3 << 20) });
    serve_tarballs(
        &project.server,
        &[Tarball { description, bytes: tar_gz(&[("package/demo", 0o755, &script("demo", "1.0.0"))]) }],
    );
    project.hatpin(&format!("add npm:{name} --name demo")).ok();
    project.hatpin("list demo").ok().says("é…");
}
