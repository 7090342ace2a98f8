//! One transcript for each error code, named after the code.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{demo_project, github_project, installed_project, pin_demo, plain_release};
use crate::support::{
    provenance::{Publisher, SignedTool},
    sigstore::{RELEASE_WORKFLOW, Workflow},
    *,
};

/// The variants of the enum of error codes, spelled as in `--json`.
fn error_codes() -> Vec<String> {
    let source = fs::read_to_string(repository_path("src/model/error.rs")).unwrap();
    let (_, after_name) = source.split_once("Code {\n").unwrap();
    let (body, _) = after_name.split_once("\n}").unwrap();

    let mut codes = Vec::new();
    for line in body.lines().map(str::trim) {
        if !line.starts_with(char::is_uppercase) {
            continue;
        }
        let mut code = String::new();
        for letter in line.trim_end_matches(',').chars() {
            if letter.is_uppercase() && !code.is_empty() {
                code.push('-');
            }
            code.push(letter.to_ascii_lowercase());
        }
        codes.push(code);
    }
    codes
}

/// `run` leaves stdout to its command, so it gives its error code as an event on stderr.
fn snapshot_failed_run(project: &Project, name: &str, command: &str) {
    project.hatpin("run demo").ok();

    let mut text = Transcript::default();
    text.run(project, &format!("run {command}"));
    text.assert_snapshot(name);

    let mut json = Transcript::default();
    json.run(project, &format!("--progress json run {command}"));
    json.assert_snapshot(&format!("{name}-json"));
}

#[test]
fn every_code_has_a_transcript() {
    let codes = error_codes();
    assert!(codes.contains(&"digest-mismatch".to_owned()), "{codes:?}");

    for code in codes {
        let snapshot = snapshot_dir().join(format!("errors/{code}-json.snap"));
        let transcript = fs::read_to_string(snapshot).unwrap_or_default().replace(' ', "");
        assert!(transcript.contains(&format!(r#""code":"{code}""#)), "no test in this file provokes `{code}`");
    }
}

#[test]
fn drift() {
    snapshot_text_and_json("errors/drift", |transcript| {
        let project = installed_project();
        fs::write(project.installed("demo", "share/notes"), "edited").unwrap();
        transcript.run(&project, "verify");
    });
}

#[test]
fn outdated() {
    snapshot_text_and_json("errors/outdated", |transcript| {
        let project = github_project();
        transcript.record(&project, on_github(&project, "outdated"));
    });
}

#[test]
fn usage() {
    snapshot_text_and_json("errors/usage", |transcript| {
        let project = Project::new();
        transcript.run(&project, "install --frobnicate");
        transcript.run(&project, "install");
    });
}

#[test]
fn bad_manifest() {
    snapshot_text_and_json("errors/bad-manifest", |transcript| {
        let project = Project::new();
        project.write_manifest(tool("demo", "1.0.0", "licence = 'MIT'"));
        transcript.run(&project, "install");
    });
}

#[test]
fn bad_lock() {
    snapshot_text_and_json("errors/bad-lock", |transcript| {
        let project = project_with_node_tool();
        project.write_manifest(project.manifest().replace("1.0.0", "1.1.0"));
        transcript.run(&project, "install");
    });
}

#[test]
fn bad_settings() {
    snapshot_text_and_json("errors/bad-settings", |transcript| {
        let project = Project::new();
        transcript.record(&project, project.hatpin("add github:acme/demo").env("GITHUB_API_URL", "not a URL"));
    });
}

#[test]
fn ambiguous() {
    snapshot_text_and_json("errors/ambiguous", |transcript| {
        let project = Project::new();
        let archive = tar(&[("one", 0o755, &script("one", "1.0.0")), ("two", 0o755, &script("two", "1.0.0"))]);
        project.server.put("/demo-1.0.0.tar", archive);
        let url = format!("any={}", project.server.url("/demo-{version}.tar"));
        transcript.record(&project, project.hatpin("add demo@1.0.0 --url").arg(url));
    });
}

#[test]
fn no_release() {
    snapshot_text_and_json("errors/no-release", |transcript| {
        let project = github_project();
        transcript.record(&project, on_github(&project, "update demo@9.0.0"));
    });
}

#[test]
fn unknown_tool() {
    snapshot_text_and_json("errors/unknown-tool", |transcript| {
        let project = demo_project();
        transcript.run(&project, "install dmeo");
    });
}

#[test]
fn no_artifact() {
    snapshot_text_and_json("errors/no-artifact", |transcript| {
        let project = demo_project();
        project.write_manifest(project.manifest().replace(r#""any""#, r#""linux-x86_64""#));
        transcript.run(&project, "fetch --target macos-aarch64");
    });
}

#[test]
fn not_in_archive() {
    snapshot_text_and_json("errors/not-in-archive", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &plain_release("other", "1.0.0"), "");
        transcript.run(&project, "install");
    });
}

#[test]
fn unpinned_base() {
    snapshot_text_and_json("errors/unpinned-base", |transcript| {
        let project = demo_project();
        project.server.put("/v2/base/manifests/13", "{}");
        transcript.run(&project, &format!("image --to out --from oci://{}/base:13", project.server.host()));
    });
}

#[test]
fn override_refused() {
    snapshot_text_and_json("errors/override-refused", |transcript| {
        let project = demo_project();
        transcript.record(&project, project.hatpin("install").env("HR_DEMO_VERSION", "2.0.0"));
    });
}

#[test]
fn digest_mismatch() {
    snapshot_text_and_json("errors/digest-mismatch", |transcript| {
        let project = demo_project();
        project.server.put("/demo-1.0.0", plain_release("demo", "6.6.6"));
        transcript.run(&project, "install");
    });
}

#[test]
fn wrong_signer() {
    snapshot_text_and_json("errors/wrong-signer", |transcript| {
        let signed = SignedTool::recorded(Publisher::Github);
        signed.sign("2.0.0", Workflow { id: 43, ..RELEASE_WORKFLOW });
        transcript.record(&signed.project, signed.hatpin("update demo@2.0.0"));
    });
}

#[test]
fn unsafe_archive() {
    snapshot_text_and_json("errors/unsafe-archive", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &demo_after(&[raw_member(tar::EntryType::Regular, "../outside", b"")]), "");
        transcript.run(&project, "install");
    });
}

#[test]
fn bad_archive() {
    snapshot_text_and_json("errors/bad-archive", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &plain_release("demo", "1.0.0")[..520], "");
        transcript.run(&project, "install");
    });
}

#[test]
fn too_large() {
    snapshot_text_and_json("errors/too-large", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &raw_header(tar::EntryType::Regular, "huge", "", 9 << 30), "");
        transcript.run(&project, "install");
    });
}

#[test]
fn unreachable() {
    snapshot_text_and_json("errors/unreachable", |transcript| {
        let project = demo_project();
        // A 404 is not retried.
        project.server.handle("/demo-1.0.0", |_| Reply::status(404));
        transcript.run(&project, "install");
    });
}

#[test]
fn not_cached() {
    snapshot_text_and_json("errors/not-cached", |transcript| {
        let project = demo_project();
        transcript.run(&project, "install --offline");
    });
}

#[test]
fn rate_limited() {
    snapshot_text_and_json("errors/rate-limited", |transcript| {
        let project = github_project();
        let headers = vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", "1800000000".into())];
        project.server.handle(RELEASES_PATH, move |_| Reply::With(403, headers.clone(), Vec::new()));
        transcript.record(&project, on_github(&project, "outdated"));
    });
}

#[test]
fn probe_failed() {
    snapshot_text_and_json("errors/probe-failed", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", b"#!/bin/sh\necho something is missing >&2\nexit 3\n", "");
        transcript.run(&project, "install");
    });
}

#[test]
fn wrong_machine() {
    snapshot_text_and_json("errors/wrong-machine", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &elf("x86_64"), "");
        project.write_manifest(project.manifest().replace(r#""any""#, r#""linux-aarch64""#));
        transcript.run(&project, "install --target linux-aarch64 --bin-dir out");
    });
}

#[test]
fn no_runtime() {
    snapshot_text_and_json("errors/no-runtime", |transcript| {
        let project = project_with_node_tool();
        transcript.redact(&format!("{}(-gnu|-musl)?(-baseline)?", host_target()), "[HOST]");
        transcript.record(&project, project.hatpin("install").env("PATH", project.path("bin")));
    });
}

#[test]
fn package_manager_failed() {
    snapshot_text_and_json("errors/package-manager-failed", |transcript| {
        let project = Project::new();
        serve_wheels(&project.server, &[Wheel::demo("1.0")]);
        let path = project.program("programs/uv", "echo no version of helper fits >&2; exit 1");
        transcript.record(&project, project.with_index("add pypi:demo").env("PATH", path));
    });
}

#[test]
fn no_bin_dir() {
    snapshot_text_and_json("errors/no-bin-dir", |transcript| {
        let project = demo_project();
        let call = project.hatpin("install").env("PATH", project.path("absent")).without("HATPIN_BIN_DIR");
        transcript.record(&project, call);
    });
}

#[test]
fn in_the_way() {
    snapshot_text_and_json("errors/in-the-way", |transcript| {
        let project = demo_project();
        project.program("bin/demo", "echo someone else");
        transcript.run(&project, "install");
    });
}

#[test]
fn not_installed() {
    snapshot_text_and_json("errors/not-installed", |transcript| {
        let project = demo_project();
        transcript.run(&project, "uninstall demo");
    });
}

#[test]
fn no_previous() {
    snapshot_text_and_json("errors/no-previous", |transcript| {
        let project = installed_project();
        transcript.run(&project, "rollback demo");
    });
}

#[test]
fn newer_format() {
    snapshot_text_and_json("errors/newer-format", |transcript| {
        let project = installed_project();
        fs::write(project.installed("demo", "../receipt.json"), r#"{ "format": 99 }"#).unwrap();
        pin_demo(&project, "2.0.0");
        transcript.run(&project, "install");
    });
}

#[test]
fn disk_full() {
    snapshot_text_and_json("errors/disk-full", |transcript| {
        let project = Project::new();
        project.pin("1.0.0", &tar(&[("demo", 0o755, &[b'#'; 100_000])]), "");
        // A limit on the size of files is reported as a full disk is, and needs no root.
        let limited = project.call("sh").args(["-c", r#"trap "" XFSZ; ulimit -f 8; exec "$0" "$@""#, HATPIN]);
        transcript.record(&project, limited.args(["install", "--no-cache"]));
    });
}

#[test]
fn io() {
    snapshot_text_and_json("errors/io", |transcript| {
        let project = demo_project();
        project.write("work/file", "");
        transcript.run(&project, "install --bin-dir file/bin");
    });
}

#[test]
fn cannot_run() {
    let project = installed_project();
    project.write("work/notes.txt", "");
    snapshot_failed_run(&project, "errors/cannot-run", "./notes.txt");
}

#[test]
fn no_command() {
    snapshot_failed_run(&installed_project(), "errors/no-command", "./absent");
}

#[test]
fn interrupted() {
    snapshot_text_and_json("errors/interrupted", |transcript| {
        let project = Project::new();
        let started = project.path("started");
        let probe = format!("#!/bin/sh\ntouch '{}'\nexec sleep 600\n", started.display());
        project.pin("1.0.0", probe.as_bytes(), "");
        transcript.redact(&sha256(&probe), "[SHA256]");
        transcript.record_while(&project, project.hatpin("install"), |child| {
            wait_until(|| started.exists());
            kill_process(Pid::from_child(child), Signal::TERM).unwrap();
        });
    });
}

#[test]
fn denied() {
    snapshot_text_and_json("errors/denied", |transcript| {
        let project = demo_project();
        set_format_2(&project, "deny = [\"demo@1.0.0\"]");
        transcript.run(&project, "install");
    });
}

#[test]
fn untrusted() {
    let project = demo_project();
    for line in ["trust", "shims", "trust --revoke"] {
        project.hatpin(line).ok();
    }
    let shim = project.hatpin("shims").ok().stdout.trim().to_owned() + "/demo";
    for (name, progress) in [("errors/untrusted", "text"), ("errors/untrusted-json", "json")] {
        let mut transcript = Transcript::default();
        transcript.record(&project, project.call(&shim).env("HATPIN_PROGRESS", progress));
        transcript.assert_snapshot(name);
    }
}
