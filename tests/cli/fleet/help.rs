//! `--help` and `completions`.

use crate::support::*;

/// Every command and subcommand below `parent`, as `--help` lists them.
fn commands(project: &Project, parent: &str) -> Vec<String> {
    let help = project.hatpin(&format!("{parent} --help")).ok().stdout;
    let section = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = section.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let children = names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{parent} {name}"));
    children.flat_map(|child| [commands(project, &child), vec![child.trim().to_owned()]].concat()).collect()
}

#[test]
fn every_command_has_an_example_of_itself() {
    let project = Project::new();
    let commands = commands(&project, "");
    assert!(commands.contains(&"install".to_owned()) && commands.contains(&"cache prune".to_owned()), "{commands:?}");
    for command in commands {
        let help = project.hatpin(&format!("{command} --help")).ok().stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("hatpin {command}")), "{help}");
    }
}

#[test]
fn help_shows_no_variables_value() {
    let project = Project::new();
    let call = project.hatpin("install --help").env("HATPIN_SHARED_CACHE", "https://me:hunter2@example.com/{sha256}");
    call.ok().says("HATPIN_SHARED_CACHE").never_says("hunter2");
}

#[test]
fn each_shell_gets_a_script_whatever_the_manifest_holds() {
    let project = Project::new();
    project.write_manifest("not a manifest");
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = project.hatpin("completions").arg(shell).ok().says("rollback").says("older-than");
        assert_eq!(run.stderr, "");
    }
    project.hatpin("completions tcsh").fails(2, "bash");
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::new();
    let script = project.write("completion", project.hatpin("completions bash").ok().stdout);
    let complete = r#"source "$0"; COMP_WORDS=(hatpin "$@"); COMP_CWORD=$#
        _hatpin hatpin "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [("roll", "rollback"), ("cache pr", "prune"), ("cache prune --old", "--older-than")] {
        let run = project.call("bash").args(["-c", complete]).arg(&script).args(typed.split(' ')).ok();
        assert_eq!(run.stdout.trim(), offered);
    }
}
