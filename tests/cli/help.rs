//! `--help` and `-h`.

use crate::support::*;

#[test]
fn every_command_has_an_example_of_itself() {
    let project = Project::new();
    let commands = subcommands(&project, "");
    assert!(commands.contains(&"install".to_owned()) && commands.contains(&"cache prune".to_owned()), "{commands:?}");
    for command in commands {
        let help = project.hatpin(&format!("{command} --help")).ok().stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("hatpin {command}")), "{help}");
    }
}

#[test]
fn every_commands_help_is_under_fifty_lines() {
    let project = Project::new();
    for command in subcommands(&project, "") {
        let help = project.hatpin(&format!("{command} --help")).ok().stdout;
        assert!(help.lines().count() < 50, "{help}");
        assert_eq!(project.hatpin(&format!("help {command}")).ok().stdout, help);
    }
}

#[test]
fn help_shows_no_variables_value() {
    let project = Project::new();
    let call = project.hatpin("--help").env("HATPIN_SHARED_CACHE", "https://me:hunter2@example.com/{sha256}");
    call.ok().says("HATPIN_SHARED_CACHE").never_says("hunter2");
}

#[test]
fn listings_and_short_help_fit_the_screen() {
    let project = Project::new();
    for line in ["list", "list claude"] {
        let listing = project.hatpin(line).ok().says("Proprietary").stdout;
        assert!(listing.lines().all(|line| line.chars().count() <= 80), "{listing}");
    }
    assert!(project.hatpin("install -h").ok().never_says("--mirror").stdout.lines().count() < 30);
    project.hatpin("install --help").ok().says("--mirror");
    project.hatpin("rollback --help").ok().says("--bin-dir").never_says("--mirror").never_says("--manifest");

    project.pin("1.0.0", &script("demo", "1.0.0"), "license = 'Proprietary'");
    project.hatpin("install").ok().says("it is proprietary");
    project.hatpin("install").ok().never_says("proprietary");
}
