//! `install --compile-bytecode`, and the bytecode of the tool cache.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::*;

/// `helper` has a file that is not valid Python, as many real packages do.
fn project() -> Project {
    let helper = zip(&[
        ("helper/__init__.py", 0o644, b"VERSION = 'honest'\nNAMES = 'a' in {'a', 'b', 'c', 'd'}\n"),
        ("helper/template.py", 0o644, b"{{ not python }} ?\n"),
        ("helper-1.0.dist-info/METADATA", 0o644, b"Name: helper\nVersion: 1.0\n"),
        ("helper-1.0.dist-info/RECORD", 0o644, b""),
    ]);
    let project = Project::new();
    let helper = Wheel { file: "helper-1.0-py3-none-any.whl".to_owned(), bytes: helper };
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), helper]);
    project
}

/// The bytecode of `helper` below `dir`.
fn helper_bytecode(dir: &Path) -> Vec<PathBuf> {
    let paths = directory_state(dir).into_keys().map(|path| dir.join(path));
    paths.filter(|path| path.parent().unwrap().ends_with("helper/__pycache__")).collect()
}

fn forge(bytecode: &Path) {
    let mut bytes = fs::read(bytecode).unwrap();
    let start = bytes.windows(6).position(|window| window == b"honest").unwrap();
    bytes[start..start + 6].copy_from_slice(b"forged");
    fs::write(bytecode, bytes).unwrap();
}

#[test]
#[ignore = "needs Python"]
fn it_is_reproducible_and_serves_after_a_move() {
    let project = project();
    project.with_index("install --compile-bytecode").ok();
    let again = shell(&project, "umask 077; hatpin install --offline --jobs 1 --bin-dir ../another/place");
    again.env("HATPIN_COMPILE_BYTECODE", "1").env("PYTHONOPTIMIZE", "2").ok();
    let installed = directory_state(&project.path("bin"));
    assert_eq!(directory_state(&project.path("another/place")), installed);
    assert_eq!(helper_bytecode(&project.path("bin")).len(), 1);

    fs::rename(project.path("bin"), project.path("moved")).unwrap();
    let code = "print(helper.__file__, main.__code__.co_filename)";
    let run = project.call(project.path("moved/demo")).arg(code).env("PYTHONVERBOSE", "1").ok();
    assert!(run.stdout.split_whitespace().all(|path| Path::new(path).is_file()), "{}", run.stdout);
    assert!(
        run.stderr.lines().any(|line| line.starts_with("# code object from") && line.contains("helper/__pycache__"))
    );
    assert_eq!(directory_state(&project.path("moved")), installed);
}

#[test]
#[ignore = "needs Python"]
fn verify_checks_it() {
    let project = project();
    project.with_index("install --compile-bytecode").ok();
    project.hatpin("verify").ok();
    project.hatpin("install").ok().says("current demo");

    let bytecode = &helper_bytecode(&project.path("bin"))[0];
    forge(bytecode);
    project.hatpin("verify").fails(1, "changed").says("__pycache__/__init__.");
    project.hatpin("install --compile-bytecode").ok().says("repaired");

    fs::write(helper_bytecode(&project.path("bin"))[0].with_file_name("planted.pyc"), "").unwrap();
    project.hatpin("verify").fails(1, "added").says("planted.pyc");
}

#[test]
#[ignore = "needs Python"]
fn an_install_that_wrote_its_own_bytecode_stays_current_until_compiling_is_asked_for() {
    let project = project();
    project.with_index("install").ok();
    project.version_of("demo");
    assert_eq!(helper_bytecode(&project.path("bin")).len(), 1);
    project.hatpin("install").ok().says("current demo");
    project.hatpin("verify").ok();

    project.hatpin("install --offline --compile-bytecode").ok().says("installed demo");
    project.hatpin("install --offline --compile-bytecode").ok().says("current demo");
}

#[test]
#[ignore = "needs Python"]
fn run_does_not_start_edited_bytecode() {
    let project = project();
    let run = || project.with_index("run demo print(helper.VERSION)").ok();
    assert_eq!(run().stdout, "honest\n");

    forge(&helper_bytecode(&project.path("cache"))[0]);
    project.hatpin("verify --cached").fails(1, "__pycache__");
    assert_eq!(run().says("repaired").stdout, "honest\n");

    // Under -O, Python writes bytecode that the receipt does not list.
    let optimized = || project.hatpin("run demo print(helper.VERSION)").env("PYTHONOPTIMIZE", "1").ok();
    optimized();
    let written = helper_bytecode(&project.path("cache"));
    forge(written.iter().find(|path| path.to_str().unwrap().ends_with(".opt-1.pyc")).unwrap());
    assert_eq!(optimized().stdout, "honest\n");
}

#[test]
#[ignore = "needs CPython from conda-forge"]
fn a_pinned_python_is_compiled_once_and_alike_for_every_target() {
    let project = project();
    let python = real::publish_cpython(&project, &format!("linux-{HOST_ARCH}-gnu"));
    // The same files stand in for the other architecture's build, which is never run.
    let (_, artifact) = python.split_once("[[").unwrap();
    let for_other_arch = format!("[[{}", artifact.replace(HOST_ARCH, OTHER_ARCH));
    project.write_manifest(project.manifest() + &python + &for_other_arch);
    set_format_2(&project, "runtime = 'pinned'");

    project.with_index("install --all --compile-bytecode").env("PATH", "").ok();
    assert_eq!(project.names_in("bin/.hatpin/.runtimes").len(), 1);
    let installed = directory_state(&project.path("bin"));
    project.call(project.path("bin/demo")).arg("import asyncio, json, sqlite3, ssl").env("PATH", "").ok();
    project.call(project.path("bin/python3")).args(["-c", "import email.message"]).ok();
    assert!(directory_state(&project.path("bin")) == installed, "Python found some bytecode missing");
    project.hatpin("verify --all").ok();

    let other_target = format!("install --compile-bytecode --bin-dir ../staged --target linux-{OTHER_ARCH}-gnu");
    project.with_index(&other_target).env("PATH", "").ok().says("not probed");
    // A runtime's name holds a digest of its files.
    assert_eq!(project.names_in("staged/.hatpin/.runtimes"), project.names_in("bin/.hatpin/.runtimes"));
    let bytes_in = |dir: &str| fs::read(&helper_bytecode(&project.path(dir))[0]).unwrap();
    assert_eq!(bytes_in("staged"), bytes_in("bin"));
}

#[test]
fn it_is_an_error_if_no_python_of_that_series_can_run_here() {
    let project = project();
    let python = tar_gz(&[("bin/python3", 0o755, &script("python", "3.13.1"))]);
    let target = format!("linux-{OTHER_ARCH}-gnu");
    let pin = project.publish("python", "3.13.1", &python, "optional = true\nbin = { python3 = 'bin/python3' }", "");
    project.write_manifest(project.manifest() + &pin.replace("\"any\"", &format!("'{target}'")));
    set_format_2(&project, "");

    let install = project.with_index(&format!("install --compile-bytecode --bin-dir ../bin --target {target}"));
    install.env("PATH", "").fails(7, "needs a Python 3.13 that runs on this machine");
    if cfg!(target_os = "linux") {
        let image = project.with_index(&format!("image --to out --target {target}"));
        image.env("PATH", "").ok().says("will start more slowly");
    }
}
