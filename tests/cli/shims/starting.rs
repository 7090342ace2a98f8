//! What a shim starts, and what that program sees.

use std::{fs, os::unix::process::ExitStatusExt, path::PathBuf};

use super::{trusted_demo, with_shims};
use crate::support::*;

fn shim(project: &Project, command: &str) -> PathBuf {
    PathBuf::from(project.hatpin("shims").ok().stdout.trim()).join(command)
}

#[test]
fn a_shim_runs_what_the_working_directory_pins_at_that_moment() {
    let project = Project::new();
    trusted_demo(&project, "one", "1");
    trusted_demo(&project, "two", "2");
    project.program("bin/demo", "echo unpinned");
    fs::create_dir(project.path("one/deep")).unwrap();

    let story =
        "cd deep; demo; cd ../../two; demo; rm -r ../cache; demo; cp ../one/pins.toml .; demo; cd ../work; demo";
    assert_eq!(with_shims(&project, "one", story).ok().stdout, "demo 1\ndemo 2\ndemo 2\ndemo 1\nunpinned\n");

    fs::remove_file(project.path("bin/demo")).unwrap();
    with_shims(&project, "work", "demo").fails(127, "no other `demo` on PATH");
}

#[test]
fn a_shim_that_cannot_get_its_tool_fails_and_starts_no_other() {
    let project = Project::new();
    trusted_demo(&project, "work", "1");
    project.program("bin/demo", "echo unpinned");
    assert_eq!(with_shims(&project, "work", "demo").env("HATPIN_OFFLINE", "1").run().exits(5).stdout, "");
    assert_eq!(with_shims(&project, "work", "demo").env("HR_DEMO_VERSION", "2").run().exits(3).stdout, "");
    with_shims(&project, "work", "demo").env("HR_OTHER_VERSION", "2").ok().never_says("HR_OTHER");
}

#[test]
fn a_shim_passes_on_the_arguments_streams_signals_and_exit_status() {
    let project = Project::new();
    let demo =
        b"#!/bin/sh\n[ $1 = kill ] && kill -TERM $$\nprintf '[%s]' $$ \"$@\" \"$(cat)\"; echo err >&2; exit 42\n";
    project.pin("1.0.0", demo, "probes = []");
    project.hatpin("trust").ok();
    let shim = shim(&project, "demo");
    assert_eq!(project.call(&shim).arg("kill").spawn().wait().unwrap().signal(), Some(15));

    let mut call = project.call(&shim).args(["--help", "--json", "", "a b"]).env("HATPIN_JSON", "1");
    call.0.stdin(fs::File::open(project.write("input", "typed")).unwrap());
    let child = call.spawn();
    let expected = format!("[{}][--help][--json][][a b][typed]", child.id());
    let run = Run::of(child).exits(42);
    assert_eq!((run.stdout, run.stderr), (expected, "err\n".to_owned()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_shim_passes_on_the_name_and_the_environment_exactly() {
    use std::os::unix::process::CommandExt;

    let project = Project::new();
    let publish = |name: &str, program, keys| project.publish(name, "1", &fs::read(program).unwrap(), keys, "");
    project.write_manifest(
        publish("show", "/usr/bin/env", "") + &publish("demo", "/bin/sh", "probes = []\nenv = { A = '1' }"),
    );
    set_format_2(&project, "");
    project.hatpin("trust").ok();

    let variables = |program: PathBuf| project.call(program).env("INPUT_DRY-RUN", "yes").ok().stdout;
    assert_eq!(variables(shim(&project, "show")), variables("/usr/bin/env".into()));

    let mut call = project.call(shim(&project, "demo")).args(["-c", "echo $0 $A"]);
    call.0.arg0("ugrep");
    assert_eq!(call.ok().stdout, "ugrep 1\n");
}

#[test]
fn a_command_that_a_teammate_added_gets_its_shim_from_any_shim_or_command() {
    let project = Project::new();
    trusted_demo(&project, "work", "1");
    let shims = shim(&project, "");
    for (name, noticed_by) in [("first", project.call(shims.join("demo"))), ("second", project.hatpin("list"))] {
        project.write_manifest(project.manifest() + &project.publish(name, "1", &release(name, "1"), "", ""));
        noticed_by.ok();
        assert_eq!(project.call(shims.join(name)).ok().stdout, format!("{name} 1\n"));
    }
}

#[test]
fn an_optional_tool_is_passed_over_until_it_is_named() {
    let project = project_with_three_tools();
    project.program("bin/extra", "echo unpinned");
    let story = "hatpin trust -q; extra; hatpin shims extra >/dev/null; hash -r; extra";
    assert_eq!(with_shims(&project, "work", story).ok().stdout, "unpinned\nextra 1.0.0\n");
}

#[test]
fn shims_outlive_an_upgrade_or_a_removal_of_hatpin() {
    let project = Project::new();
    trusted_demo(&project, "work", "1");
    let story = r#"
        cp "$0" ../installed
        shims=$(../installed shims)
        { cat "$0"; echo upgraded; } >../new; chmod +x ../new; mv ../new ../installed
        "$shims/demo"
        cmp ../installed "$shims/demo"
        rm ../installed
        "$shims/demo""#;
    assert_eq!(project.call("sh").args(["-ec", story, HATPIN]).ok().stdout, "demo 1\ndemo 1\n");
}

#[test]
fn two_sets_of_shims_never_start_each_other_for_ever() {
    let project = Project::new();
    trusted_demo(&project, "one", "1");
    // Like hatpin's, this manager's shim falls back on PATH without itself.
    let other = project.program("other/shims/demo", r#"exec "$(hatpin shims)/demo""#);
    with_shims(&project, "work", &format!("PATH=$PATH:{}; demo", other.display()))
        .fails(126, "keep starting each other");
}

#[test]
fn a_failure_never_puts_the_working_directory_on_path() {
    let project = Project::new();
    assert_eq!(project.hatpin("shims").without("HOME").fails(7, "home directory").stdout, "/dev/null\n");
    assert!(project.hatpin("shims").env("HATPIN_JSON", "1").ok().stdout.ends_with("/shims\n"));
}
