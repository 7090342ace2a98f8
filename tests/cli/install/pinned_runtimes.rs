//! A Python or Node that comes from the manifest.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn a_pinned_node_is_taken_whatever_path_holds() {
    let project = Project::new();
    project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({})))]);
    let (plain, fitting) = (
        project.manifest(),
        project.program("node/node", "case $1 in --version) echo v22.0.0 ;; *) echo v22.0.0 $0 ;; esac"),
    );
    project.hatpin("install").env("PATH", &fitting).ok();

    project.write_manifest(format!("format = 2\n{plain}runtime = 'pinned'\n"));
    project.hatpin("install").env("PATH", &fitting).fails(7, "hatpin add node");
    let node = tar_gz(&[("bin/node", 0o755, &script("pinned", "24.0.0"))]);
    project.write_manifest(project.manifest() + &project.publish("node", "24.0.0", &node, "optional = true", ""));
    project.hatpin("install").env("PATH", &fitting).ok().says("installed demo");
    for path in [fitting.as_os_str(), "".as_ref()] {
        project.call(project.path("bin/demo")).env("PATH", path).ok().says("pinned 24.0.0");
        project.hatpin("run demo").env("PATH", path).ok().says("pinned 24.0.0");
    }
}

/// Pins a Python tool, and as `python` an archive in the layout of the catalog's.
fn with_python(archive: &[u8], version: &str, top: &str) -> Project {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    let python = project.publish(
        "python",
        version,
        archive,
        "optional = true\nbin = { python3 = 'bin/python3' }",
        "root = 'python'",
    );
    project.write_manifest(project.manifest() + "bin = { demo = 'demo', own = 'python' }\n" + &python);
    set_format_2(&project, top);
    project
}

#[test]
fn a_pinned_python_lets_a_tool_be_staged_for_another_target() {
    let project = with_python(&tar_gz(&[("python/bin/python3", 0o755, &script("python", "3.13.1"))]), "3.13.1", "");
    project
        .with_index("install --bin-dir ../bin --target")
        .arg(format!("linux-{OTHER_ARCH}-gnu"))
        .ok()
        .says("not probed");
    assert!(project.installed("demo", "lib/python3.13/site-packages/helper.py").is_file());
    assert_eq!(project.version_of("demo"), "python 3.13.1");
}

#[test]
#[ignore = "needs CPython from conda-forge"]
fn a_real_python_serves_when_asked_for_or_when_none_fits() {
    let packages = crate::support::real::packages_dir();
    let (archive, version) = (
        fs::read(packages.join("cpython.tar.gz")).unwrap(),
        fs::read_to_string(packages.join("cpython.version")).unwrap(),
    );
    for (top, path) in [("runtime = 'pinned'", "/usr/bin:/bin"), ("", "")] {
        let project = with_python(&archive, version.trim(), top);
        project.with_index("install").env("PATH", path).verbose().ok().says("using the pinned Python");
        fs::remove_dir_all(project.path("cache")).unwrap();
        fs::rename(project.path("bin"), project.path("moved")).unwrap();
        let code = "import helper, json, sqlite3, ssl, sys; print(sys.version.split()[0], helper.VERSION)";
        for call in [project.call(project.path("moved/demo")), project.call(project.path("moved/own")).arg("-c")] {
            assert_eq!(call.arg(code).env("PATH", "").ok().stdout, format!("{} 1.0\n", version.trim()));
        }
        project.hatpin("verify --bin-dir ../moved").env("PATH", "").ok();
    }
}
