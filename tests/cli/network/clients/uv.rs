//! uv's files and variables, compared with uv.

use crate::support::*;

type Pairs = &'static [(&'static str, &'static str)];

const CORP: &str = "[[index]]\nname = 'my-corp'\nurl = '<URL>'\ndefault = true\n";

const IN_PYPROJECT: &str = "[[tool.uv.index]]\nname = 'my-corp'\nurl = '<URL>'\ndefault = true\n";

const MEMBER: &str = "[project]\nname = 'member'\nversion = '1'\n[tool.uv]\nindex-url = '<DEAD>'\n";

/// The files and the variables of each case. `<URL>` is the guarded index.
const CASES: &[(Pairs, Pairs)] = &[
    (&[], &[("UV_DEFAULT_INDEX", "my-corp=<URL>")]),
    (&[], &[("UV_INDEX", "my-corp=<URL>"), ("UV_DEFAULT_INDEX", "<DEAD>")]),
    (&[("work/uv.toml", CORP)], &[]),
    (&[("pyproject.toml", IN_PYPROJECT), ("work/pyproject.toml", "[tool.ruff]")], &[]),
    (&[("home/.config/uv/uv.toml", CORP)], &[]),
    (&[("work/uv.toml", CORP), ("home/.config/uv/uv.toml", "[[index]]\nname = 'my-corp'\nurl = '<DEAD>'")], &[]),
    (
        &[
            ("work/uv.toml", "[[index]]\nname = 'x'\nurl = '<DEAD>'\nexplicit = true"),
            ("home/.config/uv/uv.toml", CORP),
        ],
        &[],
    ),
    (&[("work/uv.toml", "[pip]\nindex-url = '<DEAD>'\n[[index]]\nname = 'my-corp'\nurl = '<URL>'")], &[]),
    (&[("work/uv.toml", "index-url = '<DEAD>'"), ("ours.toml", CORP)], &[("UV_CONFIG_FILE", "../ours.toml")]),
    (
        &[
            ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['w*']"),
            ("uv.toml", CORP),
            ("work/pyproject.toml", MEMBER),
        ],
        &[],
    ),
];

fn wheels() -> [Wheel; 2] {
    [Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]
}

fn with_uv(project: &Project, line: &str) -> Call {
    project.with_uv(line).without("PIP_INDEX_URL")
}

fn uv(project: &Project) -> Call {
    project.write("work/wanted.txt", "demo");
    project.call(real::packages_dir().join("uv/bin/uv")).args(["pip", "compile", "wanted.txt"])
}

fn gets_in(client: impl Fn(&Project) -> Call) {
    for (files, variables) in CASES {
        let project = Project::new();
        project.pin_wheels(">=3.9", &wheels());
        project.server.require(basic_auth("me@corp:p%41 /:w"));
        let fill = |text: &str| text.replace("<URL>", &project.server.url("/simple")).replace("<DEAD>", DEAD);
        for (path, text) in *files {
            project.write(path, fill(text));
        }
        println!("{files:?} {variables:?}");
        let call = variables.iter().fold(client(&project), |call, (name, value)| call.env(name, fill(value)));
        call.env("UV_INDEX_MY_CORP_USERNAME", "me@corp").env("UV_INDEX_MY_CORP_PASSWORD", "p%41 /:w").ok();
        assert!(project.server.paths().contains(&wheels()[1].path()));
    }
}

#[test]
fn hatpin_gets_in() {
    gets_in(|project| project.hatpin("fetch --target all"));
}

#[test]
#[ignore = "needs Python and uv"]
fn uv_gets_in_by_itself_and_when_hatpin_runs_it() {
    gets_in(uv);
    gets_in(|project| with_uv(project, "update --refresh demo"));
}

#[test]
#[ignore = "needs root, Python and uv"]
fn the_systems_certificates_and_a_proxy_are_taken_from_uvs_file() {
    for switch in ["system-certs", "native-tls"] {
        let project = project_with_private_ca();
        serve_wheels(&project.server, &wheels());
        // Only the proxy knows the way to this port.
        let (proxy, _) = project.server.proxy();
        let settings =
            format!("{switch} = true\nhttps-proxy = 'http://{proxy}'\nindex-url = 'https://127.0.0.1:1/simple'");
        project.write("work/uv.toml", settings);
        for Call(client) in [uv(&project), with_uv(&project, "add pypi:demo --bin demo")] {
            let story = "mount --bind ../ca.pem /etc/ssl/certs/ca-certificates.crt && exec \"$@\"";
            let mut call = project.call("unshare").args(["--mount", "sh", "-c", story, "sh"]);
            call.0.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
            call.arg(client.get_program()).args(client.get_args()).ok().says("demo");
        }
        assert!(project.lock().contains("helper"));
    }
}

#[test]
fn a_first_index_that_does_not_answer_is_not_passed_over_for_versions() {
    let (project, first) = (Project::new(), Server::start());
    project.pin_wheels(">=3.9", &wheels());
    serve_wheels(&project.server, &[Wheel::demo("1.0"), Wheel::demo("99.0")]);
    first.require(basic_auth("me:pw"));
    for (index, cause) in [(first.url("/simple"), "401"), (DEAD.to_owned(), "cannot connect")] {
        for line in ["outdated", "update"] {
            project.with_index(line).env("UV_INDEX", &index).fails(5, cause).never_says("99.0");
        }
    }
    assert_eq!(project.server.paths(), [""; 0]);
    // A locked file has its digest, so any index will do.
    project.with_index("fetch --target all").env("UV_INDEX", first.url("/simple")).ok();
}

#[test]
fn a_broken_file_is_an_error_unless_the_variables_choose_the_index() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &wheels());
    project.write("work/uv.toml", "\nindex-url = http://me:hunter2@127.0.0.1:1");
    project.hatpin("outdated").env("PATH", "/nonexistent").fails(2, "uv.toml:2").never_says("hunter2");
    project.with_index("outdated").ok().says("uv.toml:2");
}

#[test]
#[ignore = "needs root, Python and uv"]
fn a_strangers_settings_above_the_working_directory_are_ignored() {
    for (name, table) in [("uv.toml", "index"), ("pyproject.toml", "tool.uv.index")] {
        let (project, theirs) = (Project::new(), Server::start());
        serve_wheels(&project.server, &wheels());
        serve_wheels(&theirs, &[Wheel::demo("6.6")]);
        project.write("home/.config/uv/uv.toml", format!("index-url = '{}'", project.server.url("/simple")));
        write_as_nobody(&project, name, &format!("[[{table}]]\nurl = '{}'", theirs.url("/simple")));
        project.write(".venv/pyvenv.cfg", "");
        project.program(".venv/bin/python3", &format!("touch '{}'; exit 1", project.path("ran").display()));
        project.call("chown").args(["-R", &NOBODY.to_string(), "../.venv"]).ok();

        with_uv(&project, "add pypi:demo --bin demo").ok().says(&format!("{name}: it belongs to another user"));
        assert_eq!(theirs.paths(), [""; 0]);
        assert!(!project.path("ran").exists());
    }
}
