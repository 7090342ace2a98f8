//! A Node command sees what it would after `npm install -g`.

use serde_json::json;

use crate::support::*;

const REPORT: &str = "
const { _, PWD, SHLVL, ...environment } = process.env;
console.log(JSON.stringify({
  name: require('path').basename(process.argv[1]),
  arguments: process.argv.slice(2),
  flags: process.execArgv,
  environment: Object.entries(environment).sort(),
  isMain: require.main === module,
  path: module.paths.slice(0, 2).map((path) => path.split('/').slice(-3).join('/')),
  input: require('fs').readFileSync(0, 'utf8'),
}));
process.exitCode = 3;
";

const SHELL_REPORT: &str = r#"
echo "${0##*/} $-"; printf '[%s]' "$@"; cat; env | grep -v '^_=\|^SHLVL=' | sort; exit 3
"#;

#[test]
#[ignore = "needs Node and npm"]
fn whatever_its_first_line_says() {
    let project = Project::new();
    let scripts = [
        ("plain", "#!/usr/bin/env node", REPORT),
        ("flagged", "#!/usr/bin/env -S node --expose-gc  --stack-size=900", REPORT),
        ("variable", "#!/usr/bin/env -S MODE=fast node --no-warnings", REPORT),
        ("direct", "#! /usr/bin/node --expose-gc", REPORT),
        ("windows", "#!/usr/bin/env node\r", REPORT),
        ("shell", "#!/bin/sh -e", SHELL_REPORT),
        ("bash", "#!/usr/bin/env -S bash -u", SHELL_REPORT),
        ("windows-shell", "#!/bin/sh\r", SHELL_REPORT),
        ("nameless", "# No interpreter.", SHELL_REPORT),
    ];
    let files = scripts.map(|(name, first, rest)| (format!("package/bin/{name}"), format!("{first}{rest}")));
    let bin: serde_json::Value =
        scripts.iter().map(|(name, ..)| (format!("x-{name}"), format!("bin/{name}"))).collect();
    let description = json!({ "name": "demo", "version": "1.0.0", "bin": bin }).to_string();
    let mut members = Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), 0o644, text.as_bytes())));
    members.push(("package/package.json", 0o644, description.as_bytes()));
    serve_tarballs(&project.server, &[Tarball::of(tar_gz(&members))]);

    project.hatpin("add npm:demo --no-probe").ok();
    project.hatpin("install").ok();
    project.call("npm").args(["install", "--global", "--no-audit", "demo", "--prefix"]).arg(project.path("npm")).ok();
    let input = project.write("input", "typed\n");
    for (name, ..) in scripts {
        let [ours, theirs] = ["bin", "npm/bin"].map(|dir| {
            let mut call =
                project.call("sh").args(["-c", r#"exec "$@""#, "-"]).arg(project.path(&format!("{dir}/x-{name}")));
            call.0.stdin(std::fs::File::open(&input).unwrap());
            call.0.envs(["self", "fits", "dir", "_number"].map(|name| (name, "the caller's")));
            call.args(["", "it's $HOME *", "--version"]).run().exits(3).stdout
        });
        assert_eq!(ours, theirs, "{name}");
    }
}
