//! What a program that `run` starts can see: its PATH, its variables and its name.

use std::fs;

use crate::support::*;

/// A tool that runs its arguments as a command.
const AGENT: &[u8] = b"#!/bin/sh\n[ \"$1\" = --help ] || exec \"$@\"\n";

#[test]
fn the_projects_other_commands_are_fetched_when_first_called() {
    let project = project_with_three_tools();
    project.write_manifest(project.manifest() + &project.publish("agent", "1", AGENT, "", ""));
    project.program("bin/alpha", "echo unpinned");

    project.hatpin("run agent true").ok();
    assert_eq!(project.server.paths(), ["/agent-1"]);
    let elsewhere = "cd /; unset HATPIN_CACHE_DIR; HOME=/nowhere HATPIN_CATALOG=1 alpha";
    assert_eq!(project.hatpin("run agent sh -c").arg(elsewhere).ok().stdout, "alpha 1.0.0\n");
    assert_eq!(project.server.paths(), ["/agent-1", "/alpha-1.0.0"]);

    // The options of `run` hold for the commands that it starts.
    project.hatpin("run --offline agent beta").run().exits(5).never_says("beta 1.0.0\n");
}

#[test]
fn a_command_of_an_optional_tools_part_is_the_pinned_one() {
    let project = Project::new();
    project.pin("1.0.0", &release("demo", "1.0.0"), "optional = true");
    let helper = release("helper", "pinned");
    project.server.put("/helper", helper.clone());
    let part =
        artifact("demo", "any", &project.server.url("/helper"), &helper, "into = 'part'\nbin = { helper = 'helper' }");
    project.write_manifest(format!("format = 2\n{}{}", project.manifest(), part.replace("artifacts", "parts")));
    project.program("bin/helper", "echo unpinned");
    assert_eq!(project.hatpin("run helper").ok().stdout, "helper pinned\n");
}

#[test]
#[cfg(target_os = "linux")]
fn no_shell_stands_between_run_and_a_tool_with_variables() {
    let project = Project::new();
    project.pin("1.0.0", &fs::read("/usr/bin/env").unwrap(), "env = { PINNED = '1' }");
    set_format_2(&project, "");
    project.hatpin("run demo").env("INPUT_DRY-RUN", "yes").ok().says("INPUT_DRY-RUN=yes\n").says("\nPINNED=1\n");
}

#[test]
fn a_nested_run_gives_the_inner_projects_value_of_a_variable() {
    let project = Project::new();
    for name in ["outer", "inner"] {
        let tables = project.publish("agent", "1", AGENT, &format!("env = {{ MODE = '{name}' }}"), "");
        project.write(&format!("{name}/pins.toml"), format!("format = 2\n{tables}"));
    }
    let nested = |setting: &str| {
        let inner = format!("printenv MODE; cd ../inner; {setting} hatpin run agent printenv MODE");
        shell_in(&project, "sh", "outer", &format!("hatpin run agent sh -c '{inner}'")).ok().stdout
    };
    assert_eq!(nested(""), "outer\ninner\n");
    assert_eq!(nested("MODE=mine"), "outer\nmine\n");
}

#[test]
fn a_wrapper_that_only_calls_run_again_is_an_error() {
    let project = Project::with_demo();
    project.program("bin/other", r#"exec hatpin run other "$@""#);
    shell(&project, "other").fails(126, "keep starting each other");
}

#[test]
fn without_a_path_the_program_gets_the_default_one() {
    let project = Project::new();
    project.pin("1", AGENT, "");
    assert_eq!(project.hatpin("run demo uname").without("PATH").ok().stdout, project.call("uname").ok().stdout);
}

#[test]
fn an_unknown_command_gets_advice_that_fits_its_cause_and_downloads_nothing() {
    let project = Project::new();
    project.pin("1", &release("rg", "1"), "bin = { rg = 'rg' }");
    project.hatpin("run demo").fails(127, "its commands are: rg");
    project.hatpin("run goose@1.50.0").fails(127, "pin it with `hatpin add goose`");
    project.hatpin("run rg@2").fails(3, "`rg@2` overrides the pinned 1");
    project.hatpin("run --catalog ls").fails(2, "leave --catalog out");
    project.hatpin("run mcp-server-git").in_dir(project.path("home")).fails(2, "hatpin add --global");
    assert!(project.server.paths().is_empty());
}

#[test]
#[ignore = "needs Python and Node"]
fn python_and_node_tools_start_without_a_shell_and_ask_their_runtime_once() {
    let python = Project::new();
    python.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    // A version manager's shim may choose another runtime each time, so its answer is never remembered.
    for (project, path) in [(python, "/usr/bin".to_owned()), (project_with_node_tool(), std::env::var("PATH").unwrap())]
    {
        let expected = project.with_index("run demo --version").env("PATH", &path).ok().stdout;
        // The first start had no cache yet to keep the answer in.
        project.hatpin("run demo --version").env("PATH", &path).ok();
        let trace = project.path("trace");
        let traced = project.call("strace").args(["-f", "-e", "trace=execve", "-o"]).arg(&trace);
        assert_eq!(traced.args([HATPIN, "run", "demo", "--version"]).env("PATH", &path).ok().stdout, expected);

        let trace = fs::read_to_string(trace).unwrap();
        assert_eq!(trace.matches("execve(").count(), 2, "{trace}");
    }
}
