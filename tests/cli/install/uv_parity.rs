//! A Python command sees what it would after `uv tool install`.

use crate::support::*;

/// Prints what it sees, with its environment's own place left out.
const REPORT: &str = r#"
import json, os, sys, __main__
def placed(path): return os.path.realpath(path).replace(os.path.realpath(sys.prefix), 'PREFIX')
flags = [name for name in dir(sys.flags) if isinstance(getattr(sys.flags, name), int) and name != 'no_site']
print(json.dumps({
    'name': [os.path.basename(sys.argv[0]), __name__, os.path.basename(__main__.__file__), __main__.__package__],
    'doc': __main__.__doc__,
    'arguments': sys.argv[1:],
    'flags': {name: getattr(sys.flags, name) for name in flags},
    'environment': {name: value for name, value in os.environ.items() if name not in ('_', 'PWD', 'SHLVL')},
    'path': list(map(placed, sys.path)),
    'base': os.path.realpath(sys.base_prefix),
    'input': sys.stdin.read(),
    'text': globals().get('TEXT'),
}))
sys.exit(3)
"#;

fn compare_on(python: &str) {
    let project = Project::new();
    let script = |start: &[u8]| [start, REPORT.as_bytes()].concat();
    let scripts = [
        ("documented", script(b"#!python\n\"\"\"Its own words.\"\"\"\nfrom __future__ import annotations\n")),
        ("latin", script(b"#!python\n# -*- coding: latin-1 -*-\nTEXT = 'caf\xe9'\n")),
        ("commented", script(b"#!python\n# It's a comment.\n\n\"Later words.\"\n")),
        ("windows", script(b"#!python\r\n\"\"\"Words.\"\"\"\r\n")),
    ];
    let scripts = scripts.each_ref().map(|(name, text)| (*name, &text[..]));
    // The higher build number wins, and is not the higher text.
    let build = |number: &str| Wheel {
        file: format!("helper-1.0-{number}-py3-none-any.whl"),
        ..Wheel::with_scripts("helper", "1.0", "py3-none-any", "", &[(&format!("build-{number}"), b"")])
    };
    let demo = Wheel::with_scripts("demo", "1.0", "py3-none-any", "Requires-Dist: helper\n", &scripts);
    serve_wheels(&project.server, &[demo, build("9"), build("10")]);
    let path = format!("{python}:{}:/usr/bin:/bin", real::packages_dir().join("uv/bin").display());

    project.with_index("add pypi:demo --target linux/amd64").env("PATH", &path).ok();
    project.with_index("install").env("PATH", &path).verbose().ok().says(python);
    let uv = project.call("uv").env("PATH", &path).env("UV_DEFAULT_INDEX", project.server.url("/simple"));
    uv.args(["tool", "install", "demo", "--no-python-downloads", "--python", &format!("{python}/python3")]).ok();
    assert!(project.path("home/.local/share/uv/tools/demo/bin/build-10").exists());
    assert!(project.installed("demo", "bin/build-10").exists());

    project.write("work/helper.py", "raise SystemExit('the working directory was searched')");
    let input = project.write("input", "typed\n");
    for command in ["demo"].into_iter().chain(scripts.map(|(name, _)| name)) {
        let [ours, theirs] = ["bin", "home/.local/bin"].map(|dir| {
            let mut call = project.call(project.path(dir).join(command)).env("PATH", &path).env("LANG", "C.UTF-8");
            call.0.stdin(std::fs::File::open(&input).unwrap());
            call.0
                .envs(["self", "series", "fits", "name", "dir", "PYTHONUNBUFFERED"].map(|name| (name, "the caller's")));
            let first = if command == "demo" {
                format!("exec({REPORT:?}, dict(__name__='__main__'))")
            } else {
                "-c".to_owned()
            };
            call.args([&first, "", "it's $HOME *", "-u"]).run().exits(3).json()
        });
        assert_eq!(ours, theirs, "{command}");
    }
    // Each of these Pythons has pip among its own packages.
    project.call(project.path("bin/demo")).env("PATH", &path).arg("import pip").fails(1, "No module named 'pip'");
}

fn from_conda(series: &str) -> String {
    real::packages_dir().join(format!("python{series}/bin")).display().to_string()
}

#[test]
#[ignore = "needs Python and uv"]
fn on_the_systems_python() {
    compare_on("/usr/bin");
}

#[test]
#[ignore = "needs Python 3.9 and uv"]
fn on_python_3_9() {
    compare_on(&from_conda("3.9"));
}

#[test]
#[ignore = "needs Python 3.14 and uv"]
fn on_python_3_14() {
    compare_on(&from_conda("3.14"));
}
