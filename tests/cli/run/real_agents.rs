//! Two projects with two versions of the real Goose.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::support::*;

fn two_gooses() -> Project {
    let project = Project::new();
    for (dir, version) in [("old", "1.50.0"), ("new", "1.52.0")] {
        real::serve(&project.server, real::GOOSE, version);
        fs::create_dir(project.path(dir)).unwrap();
        shell_in(&project, "sh", dir, &format!("hatpin add goose@{version} --source npm")).ok();
    }
    project
}

#[test]
#[ignore = "needs real packages and direnv"]
fn side_by_side_through_run_and_through_direnv() {
    let project = two_gooses();
    let envrc = snippet("guides/shims", "envrc");
    for (dir, version) in [("old", "1.50.0"), ("new", "1.52.0")] {
        assert_eq!(shell_in(&project, "sh", dir, "hatpin run goose --version").ok().stdout.trim(), version);
        project.write(&format!("{dir}/.envrc"), &envrc);
        shell_in(&project, "sh", dir, "direnv allow").ok();
    }
    let walk = r#"for dir in old new old .; do cd "$HOME/../$dir"; eval "$(direnv export bash)"; goose --version || echo none; done"#;
    let versions = shell_in(&project, "bash", "work", walk).ok().stdout;
    assert_eq!(Vec::from_iter(versions.split_whitespace()), ["1.50.0", "1.52.0", "1.50.0", "none"]);

    let mut call = shell_in(&project, "sh", "old", "exec hatpin run goose acp");
    call.0.stdin(Stdio::piped());
    let mut agent = call.spawn();
    let request =
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}"#;
    writeln!(agent.stdin.as_ref().unwrap(), "{request}").unwrap();
    let answer = BufReader::new(agent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    agent.kill().and_then(|()| agent.wait()).unwrap();
    let answer: serde_json::Value = serde_json::from_str(&answer).unwrap();
    assert_eq!((&answer["id"], &answer["result"]["protocolVersion"]), (&1.into(), &1.into()), "{answer}");
}
