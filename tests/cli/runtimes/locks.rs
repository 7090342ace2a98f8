//! What holds for a locked tool before any runtime comes into it.

use serde_json::json;

use crate::support::*;

const FETCH: &str = "fetch --target linux/arm64";

#[test]
fn fetch_takes_the_wheels_for_every_python_of_that_target_only() {
    let project = project_with_compiled_wheels();
    project.with_index(FETCH).ok();

    let mut expected: Vec<_> = compiled_wheels()[..3].iter().map(|wheel| sha256(&wheel.bytes)).collect();
    expected.sort();
    assert_eq!(project.names_in("cache/sha256"), expected);
    project.hatpin(FETCH).arg("--offline").ok().says("cached demo");
}

#[test]
fn a_shared_cache_serves_wheels_with_no_index() {
    let project = project_with_compiled_wheels();
    project.with_index(FETCH).ok();
    let (shared, requests) =
        (format!("file://{}/{{sha256}}", project.path("cache/sha256").display()), project.server.paths());

    let call = project.with_index(FETCH).env("HATPIN_CACHE_DIR", project.path("other"));
    call.env("HATPIN_SHARED_CACHE", shared).ok();
    assert_eq!(project.names_in("other/sha256"), project.names_in("cache/sha256"));
    assert_eq!(project.server.paths(), requests);
}

#[test]
fn an_offline_miss_lists_every_absent_file() {
    let run = project_with_compiled_wheels().hatpin(FETCH).arg("--offline").fails(5, "hatpin fetch");
    for wheel in &compiled_wheels()[..3] {
        assert!(run.stderr.contains(&wheel.file), "{}", run.stderr);
    }
}

#[test]
fn an_html_index_with_a_login_serves_after_one_that_lacks_the_package() {
    let project = project_with_compiled_wheels();
    for (name, wheels) in [("demo", &compiled_wheels()[..1]), ("helper", &compiled_wheels()[1..])] {
        let links =
            wheels.iter().map(|wheel| format!("<a href='../..{}?a=1&amp;b=2#sha256=0'>x</a><br>", wheel.path()));
        project.server.put(&format!("/html/{name}/"), format!("\n{}", links.collect::<String>()));
    }
    let index = project.server.url("/html").replace("://", "://me:secret@");
    let call = project.hatpin(FETCH).arg("--verbose").env("UV_DEFAULT_INDEX", index);
    call.env("UV_INDEX", format!("empty={}", project.server.url("/empty"))).ok().never_says("secret");

    let requests = project.server.requests();
    let wheel = requests.iter().find(|request| request.path == compiled_wheels()[0].path() + "?a=1&b=2").unwrap();
    assert_eq!(wheel.header("authorization"), Some("Basic bWU6c2VjcmV0"));
}

#[test]
fn without_an_index_or_a_program_to_ask_it_says_what_to_set() {
    project_with_compiled_wheels().hatpin(FETCH).env("PATH", "/nonexistent").fails(2, "PIP_INDEX_URL");
}

#[test]
fn a_hand_edit_that_leaves_the_lock_behind_names_update() {
    let project = project_with_compiled_wheels();
    let (manifest, lock) = (project.manifest(), project.lock());
    for (from, to, cause) in
        [("1.0", "1.1", "it is for 1.0, not 1.1"), (">=3.11", ">=3.12", "other packages, targets or runtimes")]
    {
        project.write_manifest(manifest.replace(from, to));
        for command in ["install", "fetch", "verify", "sbom", "list", "cache key"] {
            project.with_index(command).fails(2, cause).says("hatpin update --refresh demo");
        }
    }
    project.write_manifest(manifest.replace("1.0", "1.1"));
    project.write("work/locks/demo.toml", lock.replace("version = '1.0'", "version = '1.1'"));
    let run = project.with_index("fetch --target linux/arm64 --json").fails(2, "not version 1.1");
    assert_eq!(run.json()["tools"][0]["error"]["code"], "bad-lock");
    assert!(project.server.paths().is_empty());
}

#[test]
fn a_lock_is_read_as_editors_save_it_and_refused_when_damaged() {
    let project = project_with_compiled_wheels();
    let (lock, key) = (project.lock(), || project.hatpin("cache key --target linux/arm64"));
    let clean = key().ok().stdout;
    project.write("work/locks/demo.toml", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    assert_eq!(key().ok().stdout, clean);

    project.write("work/locks/demo.toml", lock.replace(&sha256(&compiled_wheels()[1].bytes), &sha256("other")));
    assert_ne!(key().ok().stdout, clean);
    for (text, cause) in [
        (format!("<<<<<<< HEAD\n{lock}"), "locks/demo.toml:1"),
        (lock.replace("format = 1", "format = 3\nnew = 1"), "upgrade hatpin"),
        (lock.replace("'demo-1.0", "'../demo-1.0"), "not the name of a wheel"),
    ] {
        project.write("work/locks/demo.toml", text);
        key().fails(2, cause);
    }
    std::fs::remove_dir_all(project.path("work/locks")).unwrap();
    key().fails(2, "copy `locks` along with the manifest");
}

#[test]
fn half_written_tools_are_refused() {
    let project = Project::new();
    for (keys, cause) in [
        ("python = '>=3.11'", "both `python` and `requirements`"),
        ("package = 'demo'", "both `node` and `package`"),
        ("python = '3.11'\nrequirements = ['demo=={version}']", "not a range of Python versions"),
        ("python = '>=3.11'\nrequirements = ['demo']", "NAME=={version}"),
        ("python = '>=3.11'\nrequirements = ['demo=={version}', 'x @ http://127.0.0.1:1/x']", "no URL or path"),
        ("node = '>=20,<25'\npackage = 'demo'", "not a range of Node versions"),
        ("node = '>=20'\npackage = 'demo'\npython = '>=3.11'", "keep the keys of one kind"),
    ] {
        project.write_manifest(tool("demo", "1.0", keys));
        project.hatpin("install").fails(2, cause);
    }
}

#[test]
fn a_missing_python_is_found_before_any_request() {
    let project = Project::new();
    project.pin_wheels(">=3.11,<3.13", &[Wheel::demo("1.0")]);
    let old = project.program("old/python3", "echo 3.9.2 $0");

    let run = project
        .with_index("install --json")
        .env("PATH", old)
        .fails(7, "wheels for 3.11, 3.12; the Pythons on PATH: 3.9.2");
    assert_eq!(run.says("uv python install").json()["tools"][0]["error"]["code"], "no-runtime");
    assert!(project.server.paths().is_empty());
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
