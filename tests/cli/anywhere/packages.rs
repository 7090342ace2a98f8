//! Python and Node tools with companions, from a URL, or with a dependency that is built from source.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs Node, npm and the real prettier"]
fn prettier_is_locked_with_a_plugin() {
    let project = Project::new();
    let real = |(name, version)| {
        let bytes = real::tarball(name, version);
        let file = project.write("home/package.tgz", &bytes);
        Tarball {
            description: project.call("tar").arg("-xzOf").arg(file).arg("package/package.json").ok().json(),
            bytes,
        }
    };
    serve_tarballs(&project.server, &[("prettier", "3.6.2"), ("prettier-plugin-ini", "1.3.0")].map(real));
    project.hatpin("add npm:prettier --with plugin@file:../x").fails(2, "is not an npm package");
    project.hatpin("add npm:prettier --with prettier-plugin-ini@^1").ok().says("2 packages");
    project.hatpin("install --offline").ok();

    let plugin = format!(
        "{}/node_modules/prettier-plugin-ini/src/plugin.js",
        list_entry(&project, "prettier")["path"].as_str().unwrap()
    );
    project.write("work/a.ini", "[a]\nb   =   c\n");
    assert_eq!(project.call("prettier").args(["--plugin", &plugin, "a.ini"]).ok().stdout, "[a]\nb=c\n");
    project.write_manifest(project.manifest().replace("@^1", "@1.3"));
    project.hatpin("install").fails(2, "does not match the manifest");
}

#[test]
#[ignore = "needs Node and npm"]
fn a_tarball_at_a_url_gets_locked_dependencies_and_its_binding_as_a_part() {
    let project = Project::new();
    let demo = |version| Tarball::demo(version, json!({ "helper": "1" })).bytes;
    serve_tarballs(&project.server, &[Tarball::new("helper", "1.0.0", json!({ "bin": "index.js" }))]);
    project.server.put("/v1.0.0/code.tar.gz", demo("1.0.0"));
    let add = |digest: String| {
        project.hatpin(&format!(
            "add npm:demo@1.0.0 --url {} --sha256 {digest}",
            project.server.url("/v1.0.0/code.tar.gz")
        ))
    };
    add(sha256("other")).fails(4, "--sha256 says");
    add(sha256(demo("1.0.0"))).ok().never_says("not probed");

    let binding = tar_gz(&[("build/Release/binding.json", 0o644, b"42")]);
    project.server.put("/binding", &binding[..]);
    let part =
        artifact("demo", &host_target(), &project.server.url("/binding"), &binding, "into = 'node_modules/helper'");
    project.write_manifest(project.manifest() + &part.replace(".artifacts]", ".parts]"));
    project.server.put("/v2.0.0/code.tar.gz", demo("1.0.0"));
    project.hatpin("update demo@2.0.0").fails(2, "holds demo 1.0.0, not demo 2.0.0");
    project.server.put("/v2.0.0/code.tar.gz", demo("2.0.0"));
    project.hatpin("update demo@2.0.0").ok();
    project.hatpin("install").ok();
    assert_eq!(project.call("demo").arg("require('helper/build/Release/binding.json')").ok().stdout, "42\n");

    project.hatpin("outdated").ok().says("skipped");
    assert!(project.server.paths().iter().all(|path| !path.starts_with("/demo")), "its namesake on npm was asked for");
    project.server.put("/v2.0.0/code.tar.gz", demo("6.6.6"));
    project.hatpin("install --force --no-cache").fails(4, "expected SHA-256");
}

#[test]
#[ignore = "needs Python and uv"]
fn a_library_at_a_url_is_installed_with_its_python_as_the_command() {
    let project = Project::new();
    let wheel = Wheel::pure("library", "0.4.0", "Requires-Dist: helper\n");
    serve_wheels(&project.server, &[Wheel::pure("helper", "1.0", "")]);
    project.server.put(&wheel.path(), &wheel.bytes[..]);
    let url = project.server.url(&wheel.path());
    let add = |digest: String| {
        project.with_uv(&format!("add pypi:library@0.4.0 --url {url} --sha256 {digest} --bin library=python"))
    };
    add(sha256("other")).fails(4, "--sha256 says");
    add(sha256(&wheel.bytes)).ok().says("2 packages");
    project.with_index("install --no-cache").ok();
    project.call("library").args(["-c", "import library, helper; print(library.VERSION)"]).ok().says("0.4.0");
    assert!(!project.server.paths().contains(&"/simple/library/".to_owned()));
}

#[test]
#[ignore = "needs Python, uv and a real source archive"]
fn a_named_source_archive_is_built_from_locked_tools_and_the_same_each_time() {
    let project = Project::new();
    let real = |file: &str| Wheel {
        file: file.to_owned(),
        bytes: fs::read(real::packages_dir().join("sdist").join(file)).unwrap(),
    };
    let sdist = real("func_timeout-4.3.5.tar.gz");
    let files = [
        Wheel::demo("1.0"),
        Wheel::pure("helper", "1.0", "Requires-Dist: func-timeout>=4\n"),
        real("setuptools-80.9.0-py3-none-any.whl"),
    ];
    serve_wheels(&project.server, &files);
    serve_wheels(&project.server, std::slice::from_ref(&sdist));

    project.with_uv("add pypi:demo").fails(7, "unless `build` names it");
    assert!(!project.server.paths().contains(&sdist.path()));
    project.with_uv("add pypi:demo --build func-timeout").fails(2, "names one release");
    let too_new = Wheel::pure("future", "1.0", "Requires-Python: >=3.40\n");
    serve_wheels(&project.server, &[too_new]);
    for (with, cause) in [("absent", "absent"), ("future", ">=3.40")] {
        project.with_uv(&format!("add pypi:demo --build func-timeout==4.3.5 --with {with}")).fails(7, cause);
    }
    project.with_uv("add pypi:demo --build func-timeout==4.3.5").ok();
    assert!(project.lock().contains(&sha256(&sdist.bytes)) && project.lock().contains(&sha256(&files[2].bytes)));

    fs::remove_dir_all(project.path("cache")).unwrap();
    project.with_index("fetch").ok();
    project.hatpin("install --offline").ok();
    project.call("demo").arg("import func_timeout; print(func_timeout.__version__)").ok().says("4.3.5");
    project.call("demo").arg("import setuptools").fails(1, "No module named");
    project.call("sh").args(["-c", "umask 077; exec \"$0\" install --offline --bin-dir ../one", HATPIN]).ok();
    project.hatpin("install --offline --bin-dir ../two").ok();
    assert!(directory_state(&project.path("one")) == directory_state(&project.path("two")));
}

#[test]
#[ignore = "needs Python and uv"]
fn a_build_that_wants_the_network_or_another_program_fails() {
    let project = Project::new();
    serve_wheels(&project.server, &[Wheel::demo("1.0")]);
    let fetch = format!("import urllib.request; urllib.request.urlopen('{}')", project.server.url("/unlocked"));
    for (backend, cause) in [
        (fetch.as_str(), "allows a build no socket"),
        ("import subprocess; subprocess.run(['true'])", "allows a build no subprocess"),
        (
            "def build_wheel(out): open(out + '/helper-1.0-cp311-cp311-linux_x86_64.whl', 'w')",
            "not build to a pure wheel",
        ),
    ] {
        let settings = b"[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n";
        let files = [
            ("h/PKG-INFO", 0o644, &b""[..]),
            ("h/pyproject.toml", 0o644, settings),
            ("h/own.py", 0o644, backend.as_bytes()),
        ];
        serve_wheels(&project.server, &[Wheel { file: "helper-1.0.tar.gz".to_owned(), bytes: tar_gz(&files) }]);
        project.with_uv("add pypi:demo --build helper==1.0").fails(7, cause);
    }
    assert!(!project.server.paths().contains(&"/unlocked".to_owned()) && project.names_in("work").is_empty());
}
