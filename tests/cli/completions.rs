//! `completions` prints a script for each shell.

use crate::support::*;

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
