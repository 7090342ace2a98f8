//! The variables that a tool's `env` key sets.

use std::{collections::BTreeSet, fs};

use crate::support::*;

const SHOWS: &[u8] = b"#!/bin/sh\necho \"${0##*/} [$A] [${B-unset}] $self\"\n";

fn pin(project: &Project, env: &str) {
    project.pin("1.0.0", &tar(&[("real", 0o755, SHOWS)]), &format!("bin = {{ demo = 'real' }}\n{env}"));
    set_format_2(project, "");
}

#[test]
fn they_are_set_however_it_is_started_unless_the_caller_has() {
    let project = Project::new();
    pin(&project, "env = { A = \"it's $HOME `x`\\n\\\\\", B = '2' }\nprobes = [{ args = [], expect = '[2]' }]");
    project.hatpin("install").ok();
    for call in [
        project.call(project.path("bin/demo")).env("PATH", ""),
        project.hatpin("run demo"),
        project.hatpin("run sh -c demo"),
    ] {
        assert_eq!(call.env("self", "mine").ok().stdout, "demo [it's $HOME `x`\n\\] [2] mine\n");
    }
    assert_eq!(project.call(project.path("bin/demo")).env("A", "1").env("B", "").ok().stdout, "demo [1] [] \n");

    fs::write(project.path("bin/demo"), "#!/bin/sh\n").unwrap();
    project.hatpin("verify").fails(1, "bin/demo");
}

#[test]
fn changing_them_needs_no_download() {
    let project = Project::new();
    for (env, shown) in [
        ("", "[] [unset]"),
        ("env = { A = '1' }", "[1] [unset]"),
        ("env = { B = '2' }", "[] [2]"),
        ("env = {}", "[] [unset]"),
    ] {
        pin(&project, env);
        project.hatpin("install").ok().says("installed demo");
        assert_eq!(project.version_of("demo"), format!("demo {shown}"));
        project.hatpin("run demo").ok().says(shown);
        project.hatpin("verify --probe").ok();
        assert_eq!(project.server.paths().len(), 1);
        let _ = fs::remove_dir_all(project.path("cache/sha256"));
    }
    assert!(project.path("bin/.hatpin/demo/current/bin/demo").is_symlink());
}

#[test]
fn a_name_that_no_shell_can_set_is_refused() {
    let project = Project::new();
    for env in ["'A B' = '1'", "'$(x)' = '1'", "A = \"\\u0000\""] {
        pin(&project, &format!("env = {{ {env} }}"));
        project.hatpin("install").fails(2, "`env` cannot set");
    }
}

/// `/bin/sh` is bash on many systems, and dash on others. Each gives some variables a value of its own.
#[test]
fn a_variable_that_the_shell_knows_is_set_or_refused() {
    let project = Project::new();
    let shells: Vec<_> = ["/bin/bash", "/bin/dash"].into_iter().filter(|shell| fs::exists(shell).unwrap()).collect();
    let mut names = BTreeSet::from(["RANDOM", "SECONDS", "LINENO"].map(str::to_owned));
    for shell in &shells {
        let listing = project.call("env").args(["-i", shell, "-c", "set"]).ok().stdout;
        names.extend(listing.lines().filter_map(|line| Some(line.split_once('=')?.0.to_owned())));
    }

    let mut accepted = Vec::new();
    for name in &names {
        pin(&project, &format!("env = {{ {name} = 'pinned' }}"));
        let run = project.hatpin("list").run();
        if run.code == 0 {
            accepted.push(name.as_str());
        } else {
            run.exits(2).says("the shell that starts");
        }
    }
    assert!(["HOSTNAME", "SHELL", "TERM"].iter().all(|name| accepted.contains(name)), "{accepted:?}");

    let variables: Vec<_> = accepted.iter().map(|name| format!("{name} = 'pinned'")).collect();
    let keys = format!("probes = []\nenv = {{ {} }}", variables.join(", "));
    project.pin("1.0.0", &tar(&[("demo", 0o755, b"#!/usr/bin/awk -f\nBEGIN { print ENVIRON[ARGV[1]] }\n")]), &keys);
    set_format_2(&project, "");
    project.hatpin("install").ok();
    for shell in shells {
        let start = |name: &str, from_caller: &[String]| {
            let call = project.call("env").arg("-i").args(from_caller).arg(shell);
            call.arg(project.path("bin/.hatpin/demo/current/bin/demo")).arg(name).ok().stdout
        };
        for name in &accepted {
            assert_eq!(start(name, &[]), "pinned\n", "{name} under {shell}");
            assert_eq!(start(name, &[format!("{name}=mine")]), "mine\n", "{name} under {shell}");
        }
    }
}
