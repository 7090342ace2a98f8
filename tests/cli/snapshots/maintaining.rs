//! The commands that edit or check the manifest.

use super::{github_project, plain_release, three_tool_project};
use crate::support::*;

#[test]
fn init() {
    snapshot_text_and_json("maintaining/init", |transcript| {
        let project = Project::new();
        transcript.run(&project, "init");
        transcript.show_file(&project, "pins.toml");
    });
}

#[test]
fn add_url() {
    snapshot_text_and_json("maintaining/add-url", |transcript| {
        let project = Project::new();
        project.server.put("/demo-1.0.0.tar", plain_release("demo", "1.0.0"));
        let url = format!("any={}", project.server.url("/demo-{version}.tar"));
        transcript.record(&project, project.hatpin("add demo@1.0.0 --url").arg(url));
        transcript.show_file(&project, "pins.toml");
    });
}

#[test]
fn add_github() {
    snapshot_text_and_json("maintaining/add-github", |transcript| {
        let project = Project::new();
        let build = tar(&[("demo", 0o755, &elf("x86_64"))]);
        let release = github_release(&project, "v1.0.0", &[("demo-linux-x86_64.tar.gz", &build)]);
        serve_releases(&project, vec![release]);
        // Only some machines could run this build.
        transcript.record(&project, on_github(&project, "add github:acme/demo --no-probe --dry-run"));
        transcript.record(&project, on_github(&project, "add github:acme/demo --no-probe"));
    });
}

#[test]
fn import() {
    snapshot_text_and_json("maintaining/import", |transcript| {
        let project = Project::new();
        let build = tar(&[("demo", 0o755, &elf("x86_64"))]);
        project.server.put("/demo-1.0.0.tar", &build[..]);
        let lock = [
            "[[tools.demo]]".to_owned(),
            "version = '1.0.0'".to_owned(),
            "backend = 'http:demo'".to_owned(),
            "[tools.demo.'platforms.linux-x64']".to_owned(),
            format!("url = '{}'", project.server.url("/demo-1.0.0.tar")),
            format!("checksum = 'sha256:{}'", sha256(&build)),
        ];
        project.write("work/mise.lock", lock.join("\n"));
        transcript.run(&project, "import mise.lock --no-probe");
        transcript.show_file(&project, "pins.toml");
    });
}

#[test]
fn remove() {
    snapshot_text_and_json("maintaining/remove", |transcript| {
        let project = three_tool_project();
        transcript.run(&project, "remove beta --dry-run");
        transcript.run(&project, "remove beta");
    });
}

#[test]
fn update() {
    snapshot_text_and_json("maintaining/update", |transcript| {
        let project = github_project();
        transcript.record(&project, on_github(&project, "update --dry-run"));
        transcript.record(&project, on_github(&project, "update"));
        transcript.record(&project, on_github(&project, "update"));
    });
}

#[test]
fn update_summary() {
    snapshot_text_and_json("maintaining/update-summary", |transcript| {
        let project = github_project();
        transcript.record(&project, on_github(&project, "update --summary summary.md"));
        transcript.show_file(&project, "summary.md");
    });
}

#[test]
fn outdated() {
    snapshot_text_and_json("maintaining/outdated", |transcript| {
        let project = github_project();
        on_github(&project, "update").ok();
        transcript.record(&project, on_github(&project, "outdated"));
    });
}

#[test]
fn check() {
    snapshot_text_and_json("maintaining/check", |transcript| {
        let project = github_project();
        transcript.record(&project, on_github(&project, "check"));
        transcript.record(&project, on_github(&project, "check --remote"));
    });
}
