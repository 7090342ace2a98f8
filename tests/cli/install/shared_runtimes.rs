//! The tools of one bin directory share one copy of a pinned runtime.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Stdio,
};

use crate::support::*;

fn runtimes(project: &Project) -> Vec<String> {
    project.names_in("bin/.hatpin/.runtimes")
}

fn only_runtime(project: &Project) -> PathBuf {
    let [name] = &runtimes(project)[..] else { panic!("{:?}", runtimes(project)) };
    project.path("bin/.hatpin/.runtimes").join(name)
}

#[test]
fn there_is_one_copy_until_its_last_user_goes() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install --all --runtime pinned").ok();
    let programs = directory_state(&project.path("bin")).into_keys().filter(|path| path.ends_with("share/data"));
    assert_eq!(programs.count(), 1);
    // Without the option too, the install is what the manifest asks for.
    project.hatpin("verify --all --probe").ok();
    project.hatpin("install --all").ok().says("current demo");

    fs::rename(project.path("bin"), project.path("moved")).unwrap();
    for command in ["demo", "other", "node"] {
        project.call(project.path("moved").join(command)).env("PATH", "").ok().says("pinned 24.0.0");
    }
    fs::rename(project.path("moved"), project.path("bin")).unwrap();

    project.hatpin("uninstall demo node").ok();
    assert_eq!(project.version_of("other"), "pinned 24.0.0");
    project.hatpin("uninstall other").ok();
    assert_eq!(project.names_in("bin"), [""; 0]);
}

#[test]
fn the_bytes_do_not_depend_on_the_order_of_the_installs() {
    let project = project_with_two_node_tools("24.0.0");
    let script = "
        export HATPIN_RUNTIME=pinned
        hatpin install --all --bin-dir together
        umask 077
        for tool in other node demo; do hatpin install $tool --bin-dir apart; done";
    shell(&project, script).ok();
    assert_eq!(directory_state(&project.path("work/together")), directory_state(&project.path("work/apart")));
}

#[test]
fn a_previous_version_keeps_its_runtime() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install --runtime pinned").ok();
    pin_two_node_tools(&project, "1.0.0", "25.0.0");
    project.hatpin("install --runtime pinned").ok();
    assert_eq!(runtimes(&project).len(), 2);

    project.hatpin("rollback demo").ok();
    assert_eq!([project.version_of("demo"), project.version_of("other")], ["pinned 24.0.0", "pinned 25.0.0"]);
    project.hatpin("install --runtime pinned --prune").ok();
    assert!(only_runtime(&project).to_str().unwrap().contains("node-25.0.0-"));
}

#[test]
fn damage_to_the_runtime_is_drift_of_each_user_and_one_repair_serves_all() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install --all --runtime pinned").ok();
    let runtime = only_runtime(&project);
    let intact = directory_state(&runtime);

    let damages: [&dyn Fn(); 6] = [
        &|| fs::write(runtime.join("bin/node"), script("edited", "24.0.0")).unwrap(),
        &|| fs::write(runtime.join("bin/added"), "").unwrap(),
        &|| fs::remove_dir_all(runtime.join("share")).unwrap(),
        &|| fs::set_permissions(runtime.join("share"), fs::Permissions::from_mode(0o700)).unwrap(),
        &|| {
            fs::rename(runtime.join("share"), project.path("elsewhere")).unwrap();
            symlink(project.path("elsewhere"), runtime.join("share")).unwrap();
        },
        &|| fs::remove_dir_all(&runtime).unwrap(),
    ];
    for damage in damages {
        damage();
        for tool in ["demo", "other", "node"] {
            project.hatpin("verify").arg(tool).fails(1, ".runtimes/node-24.0.0-");
        }
        project.hatpin("install demo --runtime pinned").ok().says("repaired demo");
        project.hatpin("verify --all").ok();
        assert_eq!(directory_state(&runtime), intact);
    }
    assert_eq!(project.names_in("elsewhere"), ["data"]);
}

#[test]
fn a_link_to_any_other_copy_is_drift() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install --runtime pinned").ok();
    project.call("cp").arg("-Rp").arg(only_runtime(&project)).arg(project.path("copy")).ok();
    let link = project.path("bin/.hatpin/demo/current/runtime");
    fs::remove_file(&link).unwrap();
    symlink(project.path("copy"), &link).unwrap();
    project.hatpin("verify demo").fails(1, "runtime");
}

#[test]
fn a_runtime_that_is_running_outlasts_its_last_user() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install node").ok();
    let mut call = project.call(only_runtime(&project).join("bin/node")).arg("wait");
    call.0.stdin(Stdio::piped());
    let mut running = call.spawn();
    BufReader::new(running.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();

    project.hatpin("uninstall node").ok().says("a later run removes it");
    assert_eq!(runtimes(&project).len(), 1);

    drop(running.stdin.take());
    running.wait().unwrap();
    project.pin_release("1.0.0");
    project.hatpin("install").ok();
    assert_eq!(project.names_in("bin/.hatpin"), ["demo"]);
}

#[test]
fn the_option_outranks_the_manifest_and_path() {
    let project = project_with_two_node_tools("24.0.0");
    let on_path = project.program("node/node", "case $1 in --version) echo v22.0.0 ;; *) echo v22.0.0 $0 ;; esac");
    let run = |options: &str| project.hatpin(&format!("run {options} demo")).env("PATH", &on_path);
    run("").ok().says("v22.0.0");
    run("--runtime pinned").ok().says("pinned 24.0.0");
    run("").env("HATPIN_RUNTIME", "pinned").ok().says("pinned 24.0.0");

    set_format_2(&project, "runtime = 'pinned'");
    project.hatpin("install demo --runtime path").env("PATH", &on_path).ok();
    project.call(project.path("bin/demo")).env("PATH", &on_path).ok().says("v22.0.0");

    project_with_node_tool().hatpin("install --runtime pinned").fails(7, "hatpin add node");
}

#[test]
fn a_tool_that_was_moved_beside_another_copy_of_its_runtime_has_drifted() {
    let project = project_with_two_node_tools("24.0.0");
    project.hatpin("install --runtime pinned").ok();
    let story = "cp -Rp ../bin/.hatpin copy; for node in copy/.runtimes/*/bin/node; do echo >>$node; done
                 rm -r ../bin/.hatpin/demo; ln -s $PWD/copy/demo ../bin/.hatpin/demo";
    shell(&project, story).ok();
    project.hatpin("verify demo").fails(1, "changed");
}
