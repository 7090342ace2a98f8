//! Fetching a Python tool's wheels, from an index or a shared cache.

use std::fs;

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
#[ignore = "needs Python, pip and uv"]
fn the_index_comes_from_pips_or_uvs_own_files() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    let index = project.server.url("/simple");
    let fetch = |call: Call| {
        let _ = fs::remove_dir_all(project.path("cache"));
        call.without("PIP_INDEX_URL").ok().says("fetched demo");
    };
    project.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {index}\n"));
    fetch(project.hatpin("fetch"));
    fetch(project.with_uv("fetch"));

    project.write("home/.config/pip/pip.conf", format!("[global]\nindex-url = {DEAD}\n"));
    project.write(
        "work/uv.toml",
        format!("[[index]]\nurl = '{}'\ndefault = true\n", index.replace("://", "://me:secret@")),
    );
    fetch(project.with_uv("fetch"));
    assert_eq!(project.server.requests().pop().unwrap().header("authorization"), Some("Basic bWU6c2VjcmV0"));
}
