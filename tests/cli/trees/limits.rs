//! Tight limits, children that hang, and input that is meant to be awkward.

use serde_json::json;

use crate::support::*;

fn limited(project: &Project, limit: &str, line: &str) -> Call {
    project.call("bash").args(["-ec", &format!("ulimit {limit}; exec \"$0\" {line}"), HATPIN])
}

#[test]
fn eight_python_tools_share_one_budget_of_open_files() {
    let project = Project::new();
    let mut wheels = vec![Wheel::demo("1.0")];
    wheels.extend((0..24).map(|number| Wheel::pure(&format!("helper{number}"), "1.0", "")));
    project.pin_wheels(">=3.9", &wheels);
    for wheel in &wheels {
        project.server.handle(&wheel.path(), |_| Reply::Trickle(2, std::time::Duration::from_millis(20)));
    }
    let tool = |number| {
        project.write(&format!("work/locks/t{number}.toml"), project.lock());
        project.manifest().replace("tools.demo", &format!("tools.t{number}"))
            + &format!("probes = []\nbin = {{ t{number} = 'demo' }}\n")
    };
    project.write_manifest((0..8).map(tool).collect::<String>());
    let call = limited(&project, "-n 100", "install --no-cache").env("PATH", path_with_fake_python(&project));
    call.env("PIP_INDEX_URL", project.server.url("/simple")).ok().says("installed t7");
}

#[test]
fn a_deep_tree_comes_and_goes_with_few_open_files() {
    let project = Project::new();
    project.pin(
        "1.0.0",
        &tar(&[("demo", 0o755, &script("demo", "1")), (&("d/".repeat(300) + "file"), 0o644, b"")]),
        "",
    );
    limited(&project, "-n 256", "install").ok();
    limited(&project, "-n 256", "uninstall demo").ok().never_says("warning");
    assert!(project.names_in("bin").is_empty());
}

#[test]
#[ignore = "needs root"]
fn too_few_threads_are_never_a_panic() {
    let project = Project::new();
    let publish = |number| project.publish(&format!("t{number}"), "1", &release(&format!("t{number}"), "1"), "", "");
    project.write_manifest((0..8).map(publish).collect::<String>());
    project.call("sh").args(["-ec", r#"cp "$0" ../hatpin; chmod 777 .."#, HATPIN]).ok();
    for limit in 1..=14 {
        // A user of its own, since the limit counts all that a user runs.
        let user =
            ["--reuid=4003", "--regid=4003", "--clear-groups", "prlimit", &format!("--nproc={limit}"), "../hatpin"];
        let run = project.call("setpriv").args(user).args(["install", "--force"]).run().never_says("panic");
        assert!(run.code == 0 || (run.code == 7 && limit < 12), "with {limit}: {}", run.all());
    }
}

#[test]
fn what_the_parser_of_requirements_cannot_take_is_refused_at_its_line() {
    let project = Project::new();
    let deep = format!("{}os_name == 'a'{}", "(".repeat(50_000), ")".repeat(50_000));
    for requirement in ["foo_>=1", "a[b-]", "a[b, c.]>1", "foo- ; os_name == 'a'", &format!("a ; {deep}")] {
        project.write_manifest(tool(
            "demo",
            "1",
            &format!("python = '>=3.9'\nrequirements = ['demo=={{version}}', \"{requirement}\"]"),
        ));
        project.hatpin("list").fails(2, "pins.toml:4");
    }
    Project::new().hatpin("add pypi:demo --with").arg("foo_>=1").fails(2, "a name ends with");
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    project.write(
        "work/locks/demo.toml",
        project.lock().replace("[pypi.wheels]", &format!("marker = \"{deep}\"\n[pypi.wheels]")),
    );
    project.hatpin("install").fails(2, "parentheses").says("demo.toml:");
}

#[test]
fn a_huge_description_gives_a_manifest_that_can_be_read() {
    let (project, name) =
        (Project::new(), format!("demo-linux-{}", if HOST_ARCH == "x86_64" { "x64" } else { "arm64" }));
    let description = json!({ "name": name, "version": "1.0.0", "description": "é".repeat(3 << 20) });
    serve_tarballs(
        &project.server,
        &[Tarball { description, bytes: tar_gz(&[("package/demo", 0o755, &script("demo", "1.0.0"))]) }],
    );
    project.hatpin(&format!("add npm:{name} --name demo")).ok();
    project.hatpin("list demo").ok().says("é…");
}

#[test]
fn a_node_that_hangs_is_passed_over() {
    let project = Project::new();
    project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({})))]);
    let dirs = [
        project.program("slow/node", "exec /bin/sleep 600"),
        project.program("good/node", "case $1 in --version) echo v22.0.0 ;; *) echo v22.0.0 $0 ;; esac"),
    ];
    project.hatpin("install").env("PATH", std::env::join_paths(dirs).unwrap()).ok().says("good/node");
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let project = Project::new();
    project.pin("1.0.0", "#!/bin/sh\necho '\u{9b}2J\u{202e}'; exit 1\n".as_bytes(), "");
    let probed = project.hatpin("install --json").run().exits(6);
    assert!(probed.json()["tools"][0]["error"]["message"].as_str().unwrap().contains("\u{9b}2J"));
    let wrong = ["--\u{1b}[2J\u{9b}", "\u{1b}]0;x\u{7}"]
        .map(|argument| project.hatpin("install").arg(argument).env("CLICOLOR_FORCE", "1").run().exits(2));
    project.write_manifest("x\u{9b}2J = 1");
    for run in wrong.iter().chain([&probed, &project.hatpin("list").run().exits(2)]) {
        assert!(
            ["\u{9b}", "\u{202e}", "\u{1b}[2J", "\u{1b}]"].iter().all(|code| !run.all().contains(code)),
            "{:?}",
            run.all()
        );
    }
}
