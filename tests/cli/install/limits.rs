//! Tight limits on open files and threads.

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
