//! `env`, as real shells read it.

use std::{fs, path::PathBuf};

use crate::support::*;

const ODD: &str = "it's \"a\" $HOME `x` \\ ‘cache’";

/// `one` pins demo 1 and another tool, and `two` pins demo 2. Their shims are in a directory with an awkward name.
fn two_projects() -> Project {
    let project = Project::new();
    let publish = |name, version| project.publish(name, version, &release(name, version), "", "");
    project.write("one/pins.toml", publish("demo", "1") + &publish("only-here", "1"));
    project.write("two/pins.toml", publish("demo", "2"));
    project
}

fn odd_home(project: &Project, name: &str) -> PathBuf {
    fs::create_dir(project.path(name)).unwrap();
    project.path(name)
}

fn walks(program: &str, enter: &str) {
    let project = two_projects();
    let story = format!(
        "{enter}; demo; {enter}; printenv PATH; hatpin run printenv PATH; hatpin env --json >../json; cd ../two; {enter}; demo; printenv PATH"
    );
    // Without a locale, fish garbles the variables that it inherits.
    let call = shell_in(&project, program, "one", &story).env("LANG", "C.UTF-8");
    let run = call.env("HOME", odd_home(&project, ODD)).ok();
    let [first, path, under_run, second, later] = Vec::from_iter(run.stdout.lines())[..] else {
        panic!("{}", run.all())
    };
    assert_eq!((first, second, under_run), ("demo 1", "demo 2", path));
    assert_eq!((path.matches(ODD).count(), later.matches(ODD).count()), (1, 1), "{path}\n{later}");
    let json: serde_json::Value = serde_json::from_slice(&fs::read(project.path("json")).unwrap()).unwrap();
    assert_eq!(json["env"]["PATH"], path);
}

#[test]
fn sh_gets_this_projects_path_and_nothing_stale() {
    walks("sh", r#"eval "$(hatpin env)""#);
}

#[test]
#[ignore = "needs fish"]
fn fish_gets_the_same() {
    walks("fish", "hatpin env --shell fish | source");
}

#[test]
#[ignore = "needs PowerShell"]
fn powershell_gets_the_same() {
    let (project, powershell) = (two_projects(), crate::support::real::packages_dir().join("powershell/bin/pwsh"));
    let story = "hatpin env --shell powershell | Out-String | Invoke-Expression; demo; $env:PATH";
    let call = shell_in(&project, powershell.to_str().unwrap(), "one", story)
        .env("HOME", odd_home(&project, &ODD.replace('\\', "")));
    let call = call
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .env("DOTNET_ROOT", powershell.with_file_name("../lib/dotnet"));
    call.env("LANG", "C.UTF-8").ok().says("demo 1\n").says(&ODD.replace('\\', ""));
}

#[test]
fn a_directory_that_path_cannot_hold_is_named() {
    let project = Project::with_demo();
    project.hatpin("env --cache-dir a:b").without("HOME").fails(2, "cannot be on PATH");
}

const ENTER: &str = r#"eval "$(hatpin env)""#;

#[test]
fn an_install_inside_it_goes_to_the_usual_bin_directory() {
    let project = two_projects();
    fs::create_dir(project.path("bin")).unwrap();
    let story = format!("cd ../one; {ENTER}; hatpin install -q; cd ../two; hatpin install -q; demo; hatpin run demo");
    let run = shell(&project, &story).without("HATPIN_BIN_DIR").ok().never_says("shadowed");
    assert_eq!(run.stdout, "demo 1\ndemo 2\n");
    assert_eq!(project.names_in("bin"), [".hatpin", "demo", "only-here"]);
}

#[test]
fn after_a_failure_its_text_fails_too_and_the_earlier_project_is_gone() {
    let project = two_projects();
    project.server.script("/demo-2", [Reply::status(404), Reply::status(404), Reply::status(404)]);
    project.write("broken/pins.toml", "[tools");
    for (dir, enter) in [("two", ENTER), ("broken", ENTER), ("one", r#"eval "$(hatpin env --no-such-flag)""#)] {
        let run = shell(&project, &format!("cd ../one; {ENTER}; cd ../{dir}; {enter}; echo went on")).run();
        assert_eq!((run.code, run.stdout.as_str()), (1, ""), "{dir}");
    }
    for dir in ["two", "broken"] {
        shell(&project, &format!("cd ../one; {ENTER}; cd ../{dir}; {ENTER} || demo")).run().never_says("demo 1\n");
    }
}

#[test]
fn a_path_that_is_not_unicode_is_never_printed_with_replacement_characters() {
    let project = Project::with_demo();
    for options in ["--json", "--shell powershell"] {
        let script = format!(r#"PATH=$PATH:$(printf '/caf\351') hatpin env {options}"#);
        shell(&project, &script).fails(2, "not Unicode");
    }
}

#[test]
fn the_json_variable_never_makes_a_shell_evaluate_json() {
    let project = Project::with_demo();
    assert_eq!(shell(&project, &format!("{ENTER}; demo")).env("HATPIN_JSON", "1").ok().stdout, "demo 1.0.0\n");
    assert_eq!(project.hatpin("env --bad").env("HATPIN_JSON", "yes").fails(2, "--bad").stdout, "false\n");
}

#[test]
fn a_tool_that_this_machine_cannot_have_disables_only_itself() {
    let project = Project::with_demo();
    let elsewhere = tool("rare", "1", "") + &artifact("rare", "windows-aarch64", &project.server.url("/rare"), b"", "");
    project.write_manifest(project.manifest() + &elsewhere);
    project.program("bin/rare", "echo unpinned");

    let run = shell(&project, &format!("{ENTER}; demo; rare")).fails(2, "warning: rare: not available here");
    assert_eq!(run.says("error: rare 1 has no artifact").stdout, "demo 1.0.0\n");
    project.hatpin("run sh -c demo").ok().says("demo 1.0.0");
    project.hatpin("env rare").fails(2, "no artifact");
}

#[test]
fn many_tools_need_one_entry_on_path_and_few_open_files() {
    let project = Project::new();
    let publish = |number| project.publish(&format!("t{number}"), "1", &script("t", "1"), "probes = []", "");
    project.write_manifest((0..150).map(publish).collect::<String>());
    let run = shell(&project, &format!("ulimit -n 96; {ENTER}; t149; hatpin run sh -c t0; echo $PATH")).ok();
    assert_eq!(run.stdout.matches("t 1\n").count(), 2);
    assert_eq!(run.stdout.matches("/shims").count(), 1);
}

#[test]
fn it_follows_the_manifest_and_survives_a_deleted_cache() {
    let project = two_projects();
    project.program("bin/demo", "echo unpinned");
    let story = format!("cd ../one; {ENTER}; rm -r ../cache; demo; cp ../two/pins.toml .; cd /; demo");
    assert_eq!(shell(&project, &story).ok().stdout, "demo 1\ndemo 2\n");
}
