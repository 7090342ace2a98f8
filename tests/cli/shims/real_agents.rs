//! A monorepo with two versions of the real Goose, as a developer who has only the shims on PATH meets it.

use std::fs;

use crate::support::*;

#[test]
#[ignore = "needs real packages, git and root"]
fn a_user_clones_trusts_and_gets_each_directorys_goose_from_a_shell_and_from_a_git_hook() {
    let project = Project::new();
    for version in ["1.50.0", "1.52.0"] {
        real::serve(&project.server, real::GOOSE, version);
    }
    fs::create_dir_all(project.path("origin/services/api")).unwrap();
    project.write("origin/services/api/pins.toml", "format = 2\ninclude = [\"../../pins.toml\"]\n");
    let publish = "
        hatpin init; hatpin add goose@1.50.0 --source npm
        (cd services/api; hatpin add goose@1.52.0 --source npm)
        git init -q; git add .; git -c user.name=dev -c user.email=dev@example.com commit -qm Pins
        rm -r ../cache ../home/.local";
    shell(&project, publish).in_dir(project.path("origin")).ok();

    project.program("hook", "goose --version; cd services/api; goose --version");
    let story = r#"
        echo "export PATH=\"\$($0 shims):\$PATH\"" >~/.bashrc
        git clone -q ../origin repo; cd repo; cp ../../hook .git/hooks/pre-commit
        "$0" trust -q; (cd services/api; "$0" trust -q)
        bash -ic '
            goose --version; (cd services/api; goose --version)
            git -c user.name=dev -c user.email=dev@example.com commit -q --allow-empty -m Hook 2>&1
        '"#;
    let run = as_user(&project, story).env("HATPIN_SOURCE", "npm").env("HATPIN_QUIET", "1").ok();
    assert_eq!(run.stdout.split_whitespace().collect::<Vec<_>>(), ["1.50.0", "1.52.0", "1.50.0", "1.52.0"]);
}
