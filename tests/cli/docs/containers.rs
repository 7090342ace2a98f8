//! Builds the example Dockerfiles with Buildah, by the commands of `docs/containers.md`.

use std::fs;

use crate::support::*;

/// Stands in for the two Docker commands that the page uses.
const DOCKER: &str = r#"
buildah() { command buildah --root "$STORAGE/root" --runroot "$STORAGE/run" --storage-driver vfs "$@"; }
docker() {
  case $1 in
    build)
      shift
      buildah build --pull-never --isolation chroot \
        --build-arg HATPIN_MIRROR --build-arg npm_config_registry "$@" ;;
    run)
      container=$(buildah from --pull-never "$3")
      shift 3
      buildah run --isolation chroot "$container" -- "$@"
      buildah rm "$container" >/dev/null ;;
  esac
}
"#;

/// A build context, and an image store that holds only the base.
struct Builder(Project);

impl Builder {
    fn new(project: Project) -> Self {
        for file in ["Dockerfile", "upgrade.Dockerfile"] {
            fs::copy(repository_path("examples").join(file), project.path("work").join(file)).unwrap();
        }
        fs::copy(HATPIN, project.path("work/hatpin")).unwrap();
        fs::create_dir(project.path("tmp")).unwrap();
        let builder = Self(project);
        let import = r#"
            container=$(buildah from scratch)
            buildah add "$container" "$BASE"
            buildah config --env PATH=/usr/local/bin:/usr/bin:/bin "$container"
            buildah commit --rm "$container" debian:bookworm-slim"#;
        builder.run(import).env("BASE", real::packages_dir().join("base.tar")).ok();
        builder
    }

    fn run(&self, script: &str) -> Call {
        // Buildah keeps cache mounts under TMPDIR.
        let call = shell(&self.0, &format!("{DOCKER}{script}")).env("TMPDIR", self.0.path("tmp"));
        call.env("STORAGE", self.0.path("storage"))
    }

    fn output_in(&self, image: &str, script: &str) -> String {
        self.run(&format!(r#"docker run --rm {image} sh -ec "$SCRIPT""#)).env("SCRIPT", script).ok().stdout
    }
}

fn last_line(run: Run) -> String {
    run.stdout.lines().last().unwrap().trim().to_owned()
}

#[test]
#[ignore = "needs root, buildah, a base image and the real Goose"]
fn goose_runs_in_the_image_and_is_upgraded_in_a_later_layer() {
    let [build, overridden, upgrade, _] = code_blocks("containers", "sh");
    let project = Project::new();
    project.write_manifest(fs::read(real::CATALOG).unwrap());
    for version in ["1.50.0", "1.52.0"] {
        real::serve(&project.server, real::GOOSE, version);
    }
    let builder = Builder::new(project);

    assert_eq!(last_line(builder.run(&build).ok()), "1.50.0");
    let look = "id -u; goose acp --help | grep -c -m 1 ACP; find / -xdev -name hatpin 2>/dev/null || true";
    assert_eq!(builder.output_in("agent", look), "1000\n1\n");

    let unverified = builder.run("docker build --build-arg HR_GOOSE_VERSION=1.52.0 .").run();
    assert_ne!(unverified.says("HR_GOOSE_SHA256 is not set").code, 0);
    assert_eq!(builder.0.server.paths().len(), 1);

    // The same as `--layers`, under which a change is lost unless a size or a time shows it.
    let run =
        builder.run(&format!("{overridden}echo ---\nexport BUILDAH_LAYERS=true\n{upgrade}")).ok().says("1.52.0\n---\n");
    assert_eq!(last_line(run), "1.52.0");
    assert_eq!(builder.output_in("agent:next", look), "1000\n1\n");
    // One download for `digest`, and one that both builds share through the cache mount.
    assert_eq!(builder.0.server.paths().len(), 3);
}

#[test]
#[ignore = "needs root, buildah and a base image"]
fn a_rebuilt_layer_keeps_its_digest() {
    let builder = Builder::new(project_with_two_tools());
    let layers = |image: &str| {
        builder.run(&format!("docker build --layers --no-cache -t {image} .")).ok().says("installed alpha");
        let facts = builder.run(&format!("buildah inspect --type image {image}")).ok().json();
        facts["OCIv1"]["rootfs"]["diff_ids"].as_array().unwrap().clone()
    };
    let first = layers("first");
    assert_eq!(first.len(), 2);
    assert_eq!(layers("second"), first);
}

#[test]
#[ignore = "needs root, buildah and a base image"]
fn the_first_stage_serves_another_platform_without_emulation() {
    let builder = Builder::new(project_with_two_tools());
    builder
        .run(&format!("docker build --build-arg TARGETPLATFORM=linux/{OTHER_ARCH} --target tools -t staged ."))
        .ok()
        .says("not probed");
    assert_eq!(
        builder.output_in("staged", "cat /out/bin/.hatpin/beta/current/tree/target"),
        format!("linux-{OTHER_ARCH}")
    );
    // Unlike Buildah, BuildKit copies the time of /out into the next stage.
    assert_eq!(builder.output_in("staged", "stat -c %y /out /out/bin | uniq | wc -l"), "1\n");
}

#[test]
fn the_page_quotes_the_dockerfile_and_stages_for_arm() {
    let dockerfile = fs::read_to_string(repository_path("examples/Dockerfile")).unwrap();
    for quoted in code_blocks::<2>("containers", "dockerfile") {
        assert!(dockerfile.contains(&quoted), "{quoted}");
    }
    let [_, _, _, stage] = code_blocks("containers", "sh");
    let project = project_with_two_tools();
    shell(&project, &stage).ok();
    assert_eq!(fs::read(project.path("work/out/.hatpin/beta/current/tree/target")).unwrap(), b"linux-aarch64");
}
