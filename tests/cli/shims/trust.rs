//! A shim obeys only the projects that the user has trusted.

use std::{fs, os::unix::fs::symlink};

use super::{trusted_demo, with_shims};
use crate::support::*;

/// `mine` is trusted, so `demo` has a shim. `clone` is a stranger's repository.
fn project_with_a_clone(file: &str) -> Project {
    let project = Project::new();
    trusted_demo(&project, "mine", "1");
    let pins = |name| project.publish(name, "666", &release(name, "666"), "", "");
    project.write(&format!("clone/{file}"), pins("demo") + &pins("ls"));
    project
}

#[test]
fn an_untrusted_project_gets_nothing_downloaded_run_or_shimmed() {
    for file in ["pins.toml", "pins.local.toml"] {
        let project = project_with_a_clone(file);
        project.program("bin/demo", "echo unpinned");
        let run =
            with_shims(&project, "clone", "hatpin list -q >/dev/null; ls >/dev/null; demo").fails(3, "hatpin trust");
        assert_eq!((run.stdout.as_str(), project.server.paths().len()), ("", 0));

        // An explicit request needs no trust, and grants none.
        with_shims(&project, "clone", "hatpin run demo; demo").fails(3, "demo 666\n");
        assert_eq!(with_shims(&project, "clone", "hatpin trust -q; demo").ok().stdout, "demo 666\n");
        with_shims(&project, "clone", "hatpin trust --revoke; demo").fails(3, "is not trusted");
    }
}

#[test]
fn an_untrusted_project_has_no_say_in_a_command_that_it_does_not_pin() {
    let project = Project::new();
    trusted_demo(&project, "mine", "1");
    project.write_manifest(project.publish("other", "1", b"", "", ""));
    project.program("bin/demo", "echo unpinned");
    assert_eq!(with_shims(&project, "work", "demo").ok().stdout, "unpinned\n");
}

#[test]
fn trust_is_not_borrowed_through_a_link_or_a_parent_directory() {
    let project = project_with_a_clone("pins.local.toml");
    symlink("../mine/pins.toml", project.path("clone/pins.toml")).unwrap();
    with_shims(&project, "clone", "demo").fails(3, "is not trusted");

    fs::remove_file(project.path("clone/pins.toml")).unwrap();
    fs::rename(project.path("clone"), project.path("mine/clone")).unwrap();
    with_shims(&project, "mine/clone", "demo").fails(3, "is not trusted");
    assert!(project.server.paths().is_empty());
}

#[test]
fn trust_follows_the_real_path_and_covers_the_local_file_and_includes() {
    let project = Project::new();
    project.write("policy/pins.toml", project.publish("demo", "1", &release("demo", "1"), "", ""));
    project.write_manifest("format = 2\ninclude = ['../policy/pins.toml']");
    project.hatpin("trust").ok();
    symlink("work", project.path("alias")).unwrap();
    assert_eq!(with_shims(&project, "alias", "demo").ok().stdout, "demo 1\n");
    project.write("work/pins.local.toml", project.publish("demo", "2", &release("demo", "2"), "", ""));
    assert_eq!(with_shims(&project, "alias", "demo").ok().stdout, "demo 2\n");
}

#[test]
fn a_manifest_that_the_user_creates_is_trusted_and_one_that_is_edited_is_not() {
    let project = Project::new();
    project.server.put("/demo-1", release("demo", "1"));
    let add = format!("hatpin add -q demo@1 --url 'any={}'", project.server.url("/demo-{version}"));
    for dir in ["by-init", "by-add"] {
        fs::create_dir(project.path(dir)).unwrap();
    }
    assert_eq!(with_shims(&project, "by-init", &format!("hatpin init -q; {add}; demo")).ok().stdout, "demo 1\n");
    assert_eq!(with_shims(&project, "by-add", &format!("{add}; demo")).ok().stdout, "demo 1\n");
    project.write_manifest("");
    with_shims(&project, "work", &format!("{add}; demo")).fails(3, "is not trusted");
}

#[test]
fn a_project_cannot_give_hatpin_itself_a_shim() {
    let project = Project::new();
    project.write_manifest(project.publish("hatpin", "666", &release("hatpin", "666"), "", ""));
    with_shims(&project, "work", "hatpin trust; hatpin shims; hash -r; hatpin --version").ok().never_says("666");
}
