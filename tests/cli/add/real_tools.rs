//! Everyday tools: each is added at an older version, installed, used, updated and used again.

use crate::support::*;

/// `usage` is a shell script that must print `expected`, and the manifest must hold `kind`.
fn prove(word: &str, spec: &str, kind: &str, usage: &str, expected: &str) -> Project {
    let project = Project::new();
    if spec.starts_with("pypi:") {
        real::serve_wheels_in(&project, "everyday/pypi", word);
    } else {
        real::serve_tarballs_in(&project, "everyday/npm", word);
    }
    let hatpin = |line: &str| project.with_uv(line).env("HATPIN_PROBE_TIMEOUT", "120");
    for edit in [&format!("add {spec} --target linux-x86_64-gnu"), "update"] {
        hatpin(edit).ok().never_says("not probed").never_says("current");
        assert!(project.manifest().contains(kind), "{}", project.manifest());
        hatpin("check --strict").ok();
        hatpin("install --offline").ok();
        project.call("sh").args(["-ec", usage]).env("SERVER", project.server.url("")).ok().says(expected);
    }
    hatpin("verify").ok();
    project
}

#[test]
#[ignore = "needs real packages"]
fn ruff() {
    prove("ruff", "pypi:ruff@0.17.0", "pypi = ", "echo 'x=1' | ruff format -", "x = 1");
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn httpie() {
    let usage = r#"http --ignore-stdin --body "$SERVER/simple/httpie/""#;
    prove("", "pypi:httpie@3.2.3 --python ==3.11.*", "requirements = ", usage, "httpie-3.2.4");
}

#[test]
#[ignore = "needs real packages"]
fn esbuild() {
    prove("esbuild", "npm:esbuild@0.25.0", "npm = ", "echo 'let x: number = 1' | esbuild --loader=ts", "let x = 1;");
}

#[test]
#[ignore = "needs real packages, Node and npm"]
fn oxlint() {
    prove("oxlint", "npm:oxlint@1.98.0", "package = ", "echo 'debugger;' >a.js; oxlint a.js", "no-debugger");
}

#[test]
#[ignore = "needs real packages, Node and npm"]
fn pnpm() {
    let usage =
        r#"echo '{"scripts":{"find":"command -v node-gyp"}}' >package.json; pnpx --help >/dev/null; pnpm run find"#;
    let project = prove("pnpm", "npm:pnpm@10.18.0", "package = ", usage, "node-gyp-bin/node-gyp");
    project.hatpin("remove pnpm").ok();
    project.hatpin("add npm:pnpm --target linux-x86_64-gnu").ok();
    project.hatpin("install --offline").ok();
    assert_eq!(project.version_of("pn"), "12.30.1");
}

#[test]
#[ignore = "needs real packages, Node and npm"]
fn n() {
    prove("n-", "npm:n@9.2.3", "package = ", "mkdir -p n/versions/node/1.2.3; N_PREFIX=$PWD n ls", "node/1.2.3");
}
