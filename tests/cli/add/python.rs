//! Adding a tool from a Python index.

use std::fs;

use crate::support::*;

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
    hatpin(&format!("install --bin-dir ../bin --target linux-{OTHER_ARCH}-gnu")).ok();
    assert_eq!(std::fs::read(project.path("bin/demox")).unwrap(), elf(OTHER_ARCH));

    project.write_manifest(project.manifest().replace("format = 2", ""));
    hatpin("list").fails(2, "is a key of format 2");
}

#[test]
#[ignore = "needs Python and uv"]
fn a_python_tool_is_added_installed_and_moved() {
    let project = Project::new();
    let mut wheels = vec![Wheel::demo("1.0"), Wheel::pure("helper", "1.0", ""), Wheel::pure("more", "1.0", "")];
    serve_wheels(&project.server, &wheels);
    project.with_uv("add pypi:Demo --bin demo --with more<2").ok().says("locks/demo.toml: 3 packages");
    assert!(project.manifest().contains("python = \">=3.9\"\nrequirements = [\"Demo=={version}\", \"more<2\"]"));
    assert!(project.manifest().contains("expect = \"{version}\"") && !project.lock().contains("127.0.0.1"));
    project.with_uv("install --offline").ok();

    wheels.push(Wheel::pure("helper", "1.1", ""));
    serve_wheels(&project.server, &wheels);
    let lock = project.lock();
    project.with_uv("update").ok().says("current demo");
    assert_eq!(project.lock(), lock);
    project.with_uv("update --refresh demo").ok().says("updated demo");
    assert!(project.lock().contains("helper-1.1"));

    wheels.extend([
        Wheel::demo("2.0"),
        Wheel::pure("demo", "1.5", ""),
        Wheel::pure("demo", "1.6", "Requires-Dist: absent\n"),
    ]);
    serve_wheels(&project.server, &wheels);
    let before = (project.manifest(), project.lock());
    project.with_uv("update demo@1.5").fails(6, "No module named 'helper'");
    project.with_uv("update demo@1.6").fails(7, "absent");
    project.with_uv("update --dry-run").ok().says("+\"demo-2.0-py3-none-any.whl\"");
    assert_eq!((project.manifest(), project.lock()), before);

    project.write_manifest(project.manifest().replace("1.0", "2.0"));
    project.with_uv("update").ok();
    project.with_uv("install").ok();
    assert_eq!(project.version_of("demo"), "demo 2.0");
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

#[test]
#[ignore = "needs Python and uv"]
fn a_pinned_uv_makes_the_lock_where_path_has_none() {
    let project = Project::new();
    serve_wheels(&project.server, &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    project.with_index("add pypi:demo").fails(7, "neither on PATH nor pinned");

    let uv = std::fs::read(real::packages_dir().join("uv/bin/uv")).unwrap();
    project.write_manifest(project.publish("uv", "0.13.15", &uv, "optional = true", ""));
    project.with_index("add pypi:demo").ok().says("added demo 1.0");
}

#[test]
#[ignore = "needs Python and uv"]
fn a_source_archive_that_has_changed_is_refused_before_it_is_built() {
    let project = Project::new();
    let helper = Wheel::pure("helper", "1.0", "");
    let serve_archive = |first_line: &str| {
        let name = &helper.file;
        let backend =
            format!("{first_line}\nimport shutil\ndef build_wheel(out): shutil.copy('{name}', out); return '{name}'");
        let files = [
            ("h/PKG-INFO", 0o644, &b""[..]),
            (
                "h/pyproject.toml",
                0o644,
                b"[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n",
            ),
            ("h/own.py", 0o644, backend.as_bytes()),
            (&format!("h/{name}"), 0o644, &helper.bytes),
        ];
        serve_wheels(&project.server, &[Wheel { file: "helper-1.0.tar.gz".to_owned(), bytes: tar_gz(&files) }]);
    };
    serve_wheels(&project.server, &[Wheel::demo("1.0")]);
    serve_archive("");
    project.with_uv("add pypi:demo --build helper==1.0").ok();

    serve_archive(&format!("open('{}', 'w')", project.path("ran").display()));
    project.with_uv("update --dependencies demo").fails(4, "has changed since it was locked");
    assert!(!project.path("ran").exists());
    project.with_uv("update --refresh demo").ok();
    assert!(project.path("ran").exists());
}
