//! `env`, as real shells read it.

use std::fs;

use crate::support::*;

const ODD: &str = "it's \"a\" $HOME `x` \\ ‘cache’";

/// `one` pins demo 1 and another tool, and `two` pins demo 2. Their cache has an awkward name.
fn two_projects() -> Project {
    let project = Project::new();
    let publish = |name, version| project.publish(name, version, &release(name, version), "", "");
    project.write("one/pins.toml", publish("demo", "1") + &publish("only-here", "1"));
    project.write("two/pins.toml", publish("demo", "2"));
    project
}

fn walks(program: &str, enter: &str) {
    let project = two_projects();
    let story = format!(
        "{enter}; demo; {enter}; printenv PATH; hatpin run printenv PATH; hatpin env --json >../json; cd ../two; {enter}; demo; printenv PATH"
    );
    // Without a locale, fish garbles the variables that it inherits.
    let call = shell_in(&project, program, "one", &story).env("LANG", "C.UTF-8");
    let run = call.env("HATPIN_CACHE_DIR", project.path(ODD)).ok();
    let [first, path, under_run, second, later] = Vec::from_iter(run.stdout.lines())[..] else {
        panic!("{}", run.all())
    };
    assert_eq!((first, second, under_run), ("demo 1", "demo 2", path));
    assert_eq!((path.matches(ODD).count(), later.matches(ODD).count()), (2, 1), "{path}\n{later}");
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
        .env("HATPIN_CACHE_DIR", project.path(&ODD.replace('\\', "")));
    let call = call
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .env("DOTNET_ROOT", powershell.with_file_name("../lib/dotnet"));
    call.env("LANG", "C.UTF-8").ok().says("demo 1\n").says(&ODD.replace('\\', ""));
}

#[test]
fn a_cache_that_path_cannot_hold_is_named() {
    Project::with_demo().hatpin("env --cache-dir a:b").fails(2, "cannot be on PATH");
}
