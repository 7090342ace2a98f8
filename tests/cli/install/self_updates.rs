//! The catalog's variables keep a real agent from updating itself past its pin.

use std::{fs, path::Path, process::Stdio};

use serde_json::json;

use crate::support::*;

const QWEN: &str = "@qwen-code/qwen-code";

/// A later release of Qwen Code, with only the files that its updater looks for.
fn newer_qwen() -> Tarball {
    let description = json!({ "name": QWEN, "version": "99.0.0" }).to_string();
    Tarball::of(tar_gz(&[
        ("package/package.json", 0o644, description.as_bytes()),
        ("package/cli-entry.js", 0o644, b""),
        ("package/cli.js", 0o644, b""),
    ]))
}

/// Starts Qwen Code on a pseudo-terminal from script(1), and waits for its banner, which is when it would look for an
/// update. Killing `script` closes the terminal, and that ends Qwen Code too.
fn start_session(script: Call, transcript: &Path) -> KillOnDrop {
    let mut script = script.args(["--quiet", "--flush", "--command", "stty cols 120 rows 40; exec qwen"]);
    script.0.arg(transcript).stdin(Stdio::piped()).stdout(Stdio::null());
    let session = KillOnDrop(script.env("TERM", "xterm").spawn());
    wait_until(|| fs::read_to_string(transcript).is_ok_and(|text| text.contains("Qwen Code")));
    session
}

/// Left alone, Qwen Code installs a later release into the home directory, and its pinned launcher then starts that.
#[test]
#[ignore = "needs real packages and Node 22"]
fn qwen_stays_at_its_pin_when_a_later_release_is_out() {
    let project = Project::new();
    real::serve_node_tool(&project, "qwen");
    serve_tarballs(&project.server, &[newer_qwen()]);

    let node_dir = real::packages_dir().join("node22/bin");
    let path = format!("{}:{}:/usr/bin:/bin", project.path("bin").display(), node_dir.display());
    project.hatpin("install qwen --probe-timeout 180").env("PATH", &path).ok();
    let call_as = |user: &str, program: &str| {
        fs::create_dir_all(project.path(user)).unwrap();
        project.call(program).env("PATH", &path).env("HOME", project.path(user))
    };
    let version_for = |user: &str| call_as(user, "qwen").arg("--version").ok().stdout;

    // The control session overrides the catalog's variable, and so updates itself. The pinned session starts first,
    // so by then it would have updated too.
    let _pinned = start_session(call_as("pinned", "script"), &project.path("pinned.log"));
    let control = call_as("control", "script").env("QWEN_CODE_SKIP_UPDATE_CHECK_ONCE", "false");
    let _control = start_session(control, &project.path("control.log"));
    wait_until(|| version_for("control") == "99.0.0\n");

    assert!(!project.path("pinned/.qwen/updates").exists());
    assert_eq!(version_for("pinned"), "0.24.4\n");
}
