//! Builds the example Dockerfiles with Docker, by the commands of the guide.

use std::fs;

use crate::support::{docker::Docker, *};

const PAGE: &str = "guides/dockerfile";

/// Makes the project a build context.
fn start_docker(project: &Project) -> Docker<'_> {
    for file in ["Dockerfile", "upgrade.Dockerfile"] {
        fs::copy(repository_path("examples").join(file), project.path("work").join(file)).unwrap();
    }
    fs::copy(HATPIN, project.path("work/hatpin")).unwrap();
    Docker::start(project)
}

/// Small stand-ins for the two tools that the Dockerfile names.
fn project_with_stand_ins() -> Project {
    let project = Project::new();
    project.write_manifest(publish_builds(&project, "goose", "") + &publish_builds(&project, "codex", ""));
    project
}

fn last_line(run: Run) -> String {
    run.stdout.lines().last().unwrap().trim().to_owned()
}

#[test]
#[ignore = "needs root, Docker, and the real Goose and Codex"]
fn the_agents_run_in_the_image_and_goose_is_upgraded_in_a_later_layer() {
    let project = real::project_with_goose(&["1.50.0", "1.52.0"]);
    real::serve(&project.server, "@openai/codex", "0.154.0-linux-x64");
    let docker = start_docker(&project);

    assert_eq!(last_line(docker.shell(&snippet(PAGE, "build")).ok()), "1.50.0");
    let inspect = "id -u; touch ~/file; codex --version; find / -xdev -name hatpin 2>/dev/null || true";
    let run = docker.shell(&format!("docker run --rm agent sh -ec '{inspect}'")).ok();
    assert_eq!(run.all(), "1000\ncodex-cli 0.154.0\n");

    let unverified = docker.shell("docker build --build-arg HR_GOOSE_VERSION=1.52.0 .").run();
    assert_ne!(unverified.says("HR_GOOSE_SHA256 is not set").code, 0);
    assert_eq!(project.server.paths().len(), 2);

    let script = format!("{}echo ---\n{}", snippet(PAGE, "override"), snippet(PAGE, "upgrade"));
    assert_eq!(last_line(docker.shell(&script).ok().says("1.52.0\n---\n")), "1.52.0");
    // One more download for `digest`, and one that both builds share through the cache mount.
    assert_eq!(project.server.paths().len(), 4);
}

#[test]
#[ignore = "needs root and Docker"]
fn a_rebuilt_layer_keeps_its_digest_and_a_moved_pin_changes_one() {
    let project = project_with_stand_ins();
    let docker = start_docker(&project);
    let build = |image: &str| {
        docker.shell(&format!("docker build --no-cache --tag {image} .")).ok().says("installed goose");
        docker.layers(image)
    };
    let first = build("first");
    assert_eq!(first.len(), 4);
    assert_eq!(build("second"), first);

    let next_goose = project.publish("goose", "2.0.0", &release("goose", "2.0.0"), "", "");
    project.write_manifest(next_goose + &publish_builds(&project, "codex", ""));
    assert_eq!(build("third").iter().filter(|layer| !first.contains(layer)).count(), 1);
}

#[test]
#[ignore = "needs root and Docker"]
fn a_stage_serves_another_platform_without_emulation() {
    let project = project_with_stand_ins();
    let build = format!("docker build --platform linux/{OTHER_ARCH} --target codex --tag staged .");
    let docker = start_docker(&project);
    docker.shell(&build).ok().says("not probed");
    let read = "cat /out/usr/local/bin/.hatpin/codex/current/tree/target";
    let run = docker.shell(&format!("docker run --rm --platform linux/{OTHER_ARCH} staged {read}")).ok();
    assert_eq!(run.stdout, format!("linux-{OTHER_ARCH}"));
}

#[test]
fn the_page_quotes_the_dockerfile_and_stages_for_arm() {
    let dockerfile = fs::read_to_string(repository_path("examples/Dockerfile")).unwrap();
    for name in ["stage", "copy"] {
        assert!(dockerfile.contains(&snippet(PAGE, name)), "{name}");
    }
    let project = project_with_two_tools();
    shell(&project, &snippet(PAGE, "other-architecture")).ok();
    assert_eq!(fs::read(project.path("work/out/.hatpin/beta/current/tree/target")).unwrap(), b"linux-aarch64");
}
