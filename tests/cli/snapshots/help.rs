//! The long and the short help of hatpin and of every command.

use crate::support::*;

#[test]
fn top_level() {
    let project = Project::new();
    let mut transcript = Transcript::default();
    transcript.run(&project, "--help");
    transcript.run(&project, "-h");
    transcript.assert_snapshot("help/hatpin");
}

#[test]
fn every_command() {
    let project = Project::new();
    let commands = subcommands(&project, "");
    assert!(commands.contains(&"cache prune".to_owned()), "{commands:?}");

    for command in commands {
        let mut transcript = Transcript::default();
        transcript.run(&project, &format!("{command} --help"));
        transcript.run(&project, &format!("{command} -h"));
        transcript.assert_snapshot(&format!("help/{}", command.replace(' ', "-")));
    }
}
