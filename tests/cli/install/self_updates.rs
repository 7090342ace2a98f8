//! The catalog's variables keep a real agent from updating itself past its pin.

use std::{fs, process::Stdio};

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

/// An interactive session on a pseudo-terminal, which ends when this is dropped.
struct Session(std::process::Child);

impl Session {
    /// Returns once Qwen Code has drawn its banner, which is when it would look for an update.
    fn start(project: &Project, script: Call, transcript: &str) -> Self {
        let transcript = project.path(transcript);
        let mut script = script.args(["--quiet", "--flush", "--command", "stty cols 120 rows 40; exec qwen"]);
        script.0.arg(&transcript).stdin(Stdio::piped()).stdout(Stdio::null());
        let session = Self(script.env("TERM", "xterm").spawn());
        wait_until(|| fs::read_to_string(&transcript).is_ok_and(|text| text.contains("Qwen Code")));
        session
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The terminal closes with `script`, and that hangs up on Qwen Code.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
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

    // The second session lifts the catalog's variable. It starts later, so once it has updated, the first has had
    // longer to do the same.
    let _held = Session::start(&project, call_as("held", "script"), "held.log");
    let lifted = call_as("lifted", "script").env("QWEN_CODE_SKIP_UPDATE_CHECK_ONCE", "false");
    let _lifted = Session::start(&project, lifted, "lifted.log");
    wait_until(|| version_for("lifted") == "99.0.0\n");

    assert!(!project.path("held/.qwen/updates").exists());
    assert_eq!(version_for("held"), "0.24.4\n");
}
