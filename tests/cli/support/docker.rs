//! A real Docker Engine for the length of a test. It needs root, and shares the test's loopback network.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::{Child, Command, Stdio},
};

use super::{Call, HATPIN, Project, real, repository_path, wait_until};

/// The base image that `Docker::start` imports. It is Debian with neither Python nor Node.
pub const BASE_IMAGE: &str = "debian:bookworm-slim";

pub struct Docker<'p> {
    project: &'p Project,
    daemon: Child,
    cgroup: String,
}

impl<'p> Docker<'p> {
    pub fn start(project: &'p Project) -> Self {
        let root = real::packages_dir().join("docker-root");
        // This engine has no bridge network, and a build must reach the project's server.
        let client = format!(
            r#"[ "$1" != build ] || {{
                 shift
                 set -- build --network host --provenance=false --build-arg HATPIN_MIRROR --build-arg npm_config_registry "$@"
               }}
               [ "$1" != run ] || {{ shift; set -- run --network none "$@"; }}
               exec {}/usr/bin/docker "$@""#,
            root.display()
        );
        let dir = project.program("docker/docker", &client);
        fs::create_dir_all(project.path("home/.docker")).unwrap();
        symlink(root.join("usr/libexec/docker/cli-plugins"), project.path("home/.docker/cli-plugins")).unwrap();

        let cgroup = format!("hatpin-test{}", project.path("").file_name().unwrap().display());
        let daemon = Command::new("unshare")
            .args(["--mount", "--pid", "--fork", "--kill-child", "bash"])
            .args([&repository_path("tests/cli/support/dockerd.sh"), &root, &dir])
            .arg(&cgroup)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(fs::File::create(dir.join("log")).unwrap())
            .spawn()
            .unwrap();

        let mut docker = Self { project, daemon, cgroup };
        wait_until(|| {
            assert!(docker.daemon.try_wait().unwrap().is_none(), "{}", fs::read_to_string(dir.join("log")).unwrap());
            dir.join("socket").exists() && docker.shell("docker version").run().code == 0
        });
        let import =
            format!(r#"docker import --change 'ENV PATH=/usr/local/bin:/usr/bin:/bin' - {BASE_IMAGE} <"$BASE""#);
        docker.shell(&import).env("BASE", real::packages_dir().join("base.tar")).ok();
        docker
    }

    /// Runs a script in the project, with `docker` and `hatpin` on PATH.
    pub fn shell(&self, script: &str) -> Call {
        let dir = self.project.path("docker");
        let path = format!("{}:{}:/usr/bin:/bin", dir.display(), Path::new(HATPIN).parent().unwrap().display());
        let call = self.project.call("sh").args(["-ec", script]).env("PATH", path);
        call.env("DOCKER_HOST", format!("unix://{}/socket", dir.display()))
    }

    /// The digests of an image's uncompressed layers.
    pub fn layers(&self, image: &str) -> Vec<String> {
        let run = self.shell(&format!("docker image inspect --format '{{{{json .RootFS.Layers}}}}' {image}")).ok();
        serde_json::from_value(run.json()).unwrap()
    }
}

impl Drop for Docker<'_> {
    fn drop(&mut self) {
        let _ = self.daemon.kill();
        let _ = self.daemon.wait();
        // Docker leaves its empty control groups behind.
        let groups = format!("/sys/fs/cgroup/{0} /sys/fs/cgroup/*/{0}", self.cgroup);
        let _ = Command::new("sh").args(["-c", &format!("find {groups} -depth -type d -delete")]).output();
    }
}
