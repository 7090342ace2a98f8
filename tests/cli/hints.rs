//! Errors whose first explanation would be the wrong one name the true cause, and a next step that works.

use serde_json::json;

use crate::support::*;

#[test]
fn a_command_that_nothing_pins_can_be_pinned_globally() {
    let project = Project::new();
    project.hatpin("run demo").run().says("there is no pins.toml here or above").says("hatpin add --global");

    project.server.put("/demo-1.0.0", release("demo", "1.0.0"));
    project.hatpin("add --global demo@1.0.0 --url").arg(format!("any={}", project.server.url("/demo-{version}"))).ok();
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 1.0.0\n");
}

#[test]
fn the_catalog_runs_only_its_own_commands() {
    let project = Project::with_demo();
    project.hatpin("run --catalog ls").run().says("leave --catalog out");
    assert_eq!(project.hatpin("run ls").ok().stdout, "pins.toml\n");
}

#[test]
fn mises_configuration_is_not_taken_for_its_lock() {
    let project = Project::new();
    project.write("work/mise.toml", "[tools]\njq = '1'\n");
    project.hatpin("import mise.toml").fails(2, "is mise's configuration").says("mise lock");
}

#[test]
fn a_file_in_the_place_of_a_directory_is_named() {
    let project = Project::with_demo();
    project.write("work/taken", "mine");
    for line in ["install --bin-dir taken", "install --bin-dir taken/bin", "run --cache-dir taken/cache demo"] {
        project.hatpin(line).fails(7, "taken is a file, not a directory").says("choose another directory");
    }
}

#[test]
#[ignore = "needs Node and npm"]
fn a_probe_that_fails_without_an_install_script_names_the_script() {
    let project = Project::new();
    let description = json!({ "bin": "index.js", "scripts": { "postinstall": "node build.js" } });
    let mut demo = Tarball::new("demo", "1.0.0", description);
    let package_json = demo.description.to_string();
    demo.bytes = tar_gz(&[
        ("package/package.json", 0o644, package_json.as_bytes()),
        ("package/index.js", 0o644, b"require('./built-by-the-script');"),
    ]);
    serve_tarballs(&project.server, &[demo]);
    project.hatpin("add npm:demo").fails(6, "it probably needs the install script of demo");
}
