//! Tools that come in several downloads (`parts`), and trees with no command.

use std::fs;

use crate::support::*;

/// Serves `bytes` at `/FILE`, whose name may hold `{version}`, and returns the table of a part of `demo`.
fn part(project: &Project, target: &str, (file, version): (&str, &str), bytes: &[u8], keys: &str) -> String {
    project.server.put(&format!("/{}", file.replace("{version}", version)), bytes);
    artifact("demo", target, &project.server.url(&format!("/{file}")), bytes, keys).replace(".artifacts]", ".parts]")
}

fn helper(version: &str) -> Vec<u8> {
    tar_gz(&[("top/helper", 0o755, &script("helper", version))])
}

/// `demo` works only with its helper.
fn publish(project: &Project, version: &str) -> String {
    let demo = format!("#!/bin/sh\n# {version}\nexec \"$(dirname \"$(readlink -f \"$0\")\")/libexec/helper\"\n");
    let probe = "probes = [{ args = ['--version'], expect = '{version}' }]";
    [
        "format = 2\n".to_owned(),
        project.publish(
            "demo",
            version,
            &tar_gz(&[("demo", 0o755, demo.as_bytes()), ("libexec/own", 0o644, b"")]),
            probe,
            "",
        ),
        part(
            project,
            &host_target(),
            ("helper-{version}", version),
            &helper(version),
            "root = 'top'\ninto = 'libexec'\nbin = { aide = 'helper' }",
        ),
        part(
            project,
            "windows-x86_64",
            ("windows-{version}", version),
            &helper("windows"),
            "root = 'top'\ninto = 'libexec'",
        ),
        part(project, "any", ("words.txt.gz", ""), &gzip(b"words"), "into = 'share/dict'"),
    ]
    .concat()
}

#[test]
fn the_parts_that_fit_are_laid_in_fetched_and_verified() {
    let project = Project::new();
    project.write_manifest(publish(&project, "1.0.0"));
    project.hatpin("fetch").ok();
    assert_eq!(project.server.paths().len(), 3);
    project.hatpin("install --offline").ok();
    assert_eq!([project.version_of("demo"), project.version_of("aide")], ["helper 1.0.0"; 2]);
    assert_eq!(fs::read(project.installed("demo", "share/dict/words.txt")).unwrap(), b"words");
    project.hatpin("sbom").ok().says(&sha256(helper("1.0.0")));
    project.hatpin("verify").ok();
    fs::write(project.installed("demo", "share/dict/words.txt"), "WORDS").unwrap();
    project.hatpin("verify").fails(1, "words.txt");

    project.write_manifest(project.manifest().replace("share/dict", "share"));
    project.hatpin("install").ok().says("installed demo");
    assert!(project.installed("demo", "share/words.txt").is_file());
    project.server.put("/helper-1.0.0", helper("6.6.6"));
    project.hatpin("install --force --no-cache").fails(4, "helper-1.0.0");
    project.hatpin("update demo@1.0.0").fails(4, "helper-1.0.0");
    assert_eq!(project.version_of("demo"), "helper 1.0.0");
}

#[test]
fn an_override_needs_each_parts_digest_and_an_update_moves_them_all() {
    let project = Project::new();
    project.write_manifest(publish(&project, "1.0.0"));
    publish(&project, "2.0.0");
    let found = project.hatpin("digest demo@2.0.0 --json").ok().json();
    let digests = found["tools"][0]["variables"]["HR_DEMO_SHA256"].as_str().unwrap();
    let install =
        |digests: &str| project.hatpin("install").env("HR_DEMO_VERSION", "2.0.0").env("HR_DEMO_SHA256", digests);
    install(digests.split(',').next().unwrap()).fails(4, "helper-2.0.0");
    install(digests).ok();
    assert_eq!(project.version_of("demo"), "helper 2.0.0");

    let before = project.manifest();
    project.server.put("/helper-2.0.0", helper("1.0.0"));
    project.hatpin("update demo@2.0.0").fails(6, "did not print");
    assert_eq!(project.manifest(), before);
    project.server.put("/helper-2.0.0", helper("2.0.0"));
    project.hatpin("update demo@2.0.0").ok().never_says("not probed");
    project.hatpin("check --remote").ok();
    project.hatpin("install").ok().says("installed demo 2.0.0 at");
    project.hatpin("verify").ok();
    project.hatpin("remove demo").ok();
    assert!(!project.manifest().contains("parts"));
}

#[test]
fn a_part_never_replaces_a_file_or_goes_through_a_link() {
    let project = Project::new();
    let link = raw_header(tar::EntryType::Symlink, "link", ".", 0);
    let main = format!("format = 2\n{}", project.publish("demo", "1.0.0", &demo_after(&[link]), "", ""));
    for (file, keys, cause) in [
        ("demo", "", "already has `demo`"),
        ("x", "into = 'demo'", "`demo`, as a file or a link"),
        ("x", "into = 'link/below'", "`link`, as a file or a link"),
        ("x", "into = 'sub'\nbin = { demo = 'x' }", "the command `demo`"),
        ("x", "into = '../out'", "does not stay inside"),
    ] {
        project.write_manifest(
            main.clone() + &part(&project, "any", ("part", ""), &tar(&[(file, 0o755, b"#!/bin/sh")]), keys),
        );
        project.hatpin("install").fails(2, cause);
        assert!(!project.path("bin/demo").exists());
    }
    project.write_manifest(publish(&project, "1.0.0").replace("format = 2", "format = 1"));
    project.hatpin("install").fails(2, "`parts` is a key of format 2");
}

#[test]
fn the_catalogs_source_tree_has_a_path_and_no_command() {
    let project = Project::new();
    project.hatpin("add agentzero").ok();
    let stand_in = tar_gz(&[("agent-zero-2.13/agent.py", 0o644, b"pass\n")]);
    project.server.put("/agent0ai/agent-zero/archive/refs/tags/v2.13.tar.gz", &stand_in[..]);
    let install =
        || project.hatpin("install").env("HATPIN_MIRROR", format!("https://github.com/={}", project.server.url("/")));
    install().fails(4, "expected SHA-256");

    let published = "ac9e1b319cb75ae52c4309123d893e1925ad83464cf1c0d5ad9e1db0e2f25e9e";
    project.write_manifest(project.manifest().replace(published, &sha256(&stand_in)));
    install().ok().says("current/tree");
    let path = list_entry(&project, "agentzero")["path"].as_str().unwrap().to_owned();
    assert_eq!(fs::read(format!("{path}/agent.py")).unwrap(), b"pass\n");
    assert_eq!(project.names_in("bin"), [".hatpin"]);
    project.hatpin("verify").ok();
    project.hatpin("uninstall agentzero").ok();
    assert!(fs::metadata(path).is_err());
}

#[test]
fn projects_whose_parts_differ_do_not_share_a_tree() {
    let project = Project::new();
    let with_parts = publish(&project, "1");
    for manifest in [with_parts.clone(), with_parts.replace("share/dict", "share/words")] {
        project.write_manifest(manifest);
        project.hatpin("run demo").ok().says("helper 1");
    }
    assert_eq!(project.cache_entries("demo").len(), 2);
}

#[test]
fn a_link_may_not_leave_the_tree_by_way_of_another_archive() {
    let link = |name, target| raw_header(tar::EntryType::Symlink, name, target, 0);
    let up = link("a/b/up", "../..");
    let out = link("out", "a/b/up/../..");
    for (in_artifact, in_part) in [(&up, &out), (&out, &up)] {
        let project = Project::new();
        let artifact = project.publish("demo", "1.0.0", &demo_after(std::slice::from_ref(in_artifact)), "", "");
        let bytes = [in_part.clone(), vec![0; 1024]].concat();
        project
            .write_manifest(format!("format = 2\n{artifact}{}", part(&project, "any", ("part.tar", ""), &bytes, "")));
        project.hatpin("install").fails(4, "leads out of the tree");
        assert_eq!(project.names_in("bin"), [""; 0]);
    }
}
