//! A scratch machine to run hatpin on: a home, a bin directory on PATH, a project and a server.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Call, DEAD, NOBODY, Server, artifact, release, tool};

pub const HATPIN: &str = env!("CARGO_BIN_EXE_hatpin");

pub struct Project {
    root: TempDir,
    /// Also the npm registry.
    pub server: Server,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { root: tempfile::tempdir().unwrap(), server: Server::start() };
        for dir in ["home", "work"] {
            fs::create_dir(project.path(dir)).unwrap();
        }
        project
    }

    /// A project that pins `demo` 1.0.0.
    pub fn with_demo() -> Self {
        let project = Self::new();
        project.pin_release("1.0.0");
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_manifest(&self, text: impl AsRef<[u8]>) {
        self.write("work/pins.toml", text);
    }

    pub fn manifest(&self) -> String {
        fs::read_to_string(self.path("work/pins.toml")).unwrap()
    }

    /// Serves `bytes` at `/NAME-VERSION`, and returns the tables that pin them.
    pub fn publish(&self, name: &str, version: &str, bytes: &[u8], tool_keys: &str, artifact_keys: &str) -> String {
        self.server.put(&format!("/{name}-{version}"), bytes);
        let url = self.server.url(&format!("/{name}-{{version}}"));
        tool(name, version, tool_keys) + &artifact(name, "any", &url, bytes, artifact_keys)
    }

    /// Publishes and pins `bytes` as `demo` at this version.
    pub fn pin(&self, version: &str, bytes: &[u8], tool_keys: &str) {
        self.write_manifest(self.publish("demo", version, bytes, tool_keys, ""));
    }

    pub fn pin_release(&self, version: &str) {
        self.pin(version, &release("demo", version), "");
    }

    /// `line` is split at spaces.
    pub fn hatpin(&self, line: &str) -> Call {
        self.call(HATPIN).args(line.split_whitespace())
    }

    /// Any program, in hatpin's surroundings. Every default address leads to loopback.
    ///
    /// `HATPIN_BIN_DIR` is only a safeguard, which most calls drop when they start: see `default_bin_dir`.
    pub fn call(&self, program: impl AsRef<OsStr>) -> Call {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("work")).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Call(command)
            .env("HOME", self.path("home"))
            .env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()))
            .env("HATPIN_BIN_DIR", self.path("bin"))
            .env("HATPIN_CACHE_DIR", self.path("cache"))
            .env("HATPIN_MIRROR", format!("https://github.com/={DEAD}/"))
            .env("GITHUB_API_URL", DEAD)
            .env("npm_config_registry", self.server.url("/"))
    }

    /// What an installed command prints for `--version`.
    pub fn version_of(&self, command: &str) -> String {
        self.call(self.path("bin").join(command)).arg("--version").ok().stdout.trim().to_owned()
    }

    /// A path in a tool's current tree.
    pub fn installed(&self, tool: &str, path: &str) -> PathBuf {
        self.path(&format!("bin/.hatpin/{tool}/current/tree/{path}"))
    }

    pub fn names_in(&self, relative: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(relative)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The directories of a tool's entries in the tool cache.
    pub fn cache_entries(&self, tool: &str) -> Vec<PathBuf> {
        let dir = format!("cache/tools/{tool}");
        let paths = self.names_in(&dir).into_iter().map(|name| self.path(&dir).join(name));
        paths.filter(|path| path.is_dir()).collect()
    }

    /// A path in the only entry that the tool cache has for a tool.
    #[track_caller]
    pub fn cached(&self, tool: &str, path: &str) -> PathBuf {
        let [entry] = &self.cache_entries(tool)[..] else { panic!("{:?}", self.cache_entries(tool)) };
        entry.join(path)
    }

    /// Writes a shell script, and returns its directory.
    pub fn program(&self, relative: &str, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path.parent().unwrap().to_owned()
    }
}

/// Runs `script` with the hatpin under test on PATH.
pub fn shell(project: &Project, script: &str) -> Call {
    let hatpin_dir = Path::new(HATPIN).parent().unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", project.path("bin").display(), hatpin_dir.display());
    project.call("sh").args(["-ec", script]).env("PATH", path)
}

/// Runs a script in `dir`, with the hatpin under test on PATH.
pub fn shell_in(project: &Project, program: &str, dir: &str, script: &str) -> Call {
    let hatpin_dir = std::path::Path::new(HATPIN).parent().unwrap();
    let mut call =
        project.call(program).args(["-c", script]).env("PATH", format!("{}:/usr/bin:/bin", hatpin_dir.display()));
    call.0.current_dir(project.path(dir));
    call
}

pub fn list_entry(project: &Project, tool: &str) -> Value {
    project.hatpin("list --json").arg(tool).ok().json()["tools"][0].take()
}

pub fn installed_versions(project: &Project, tool: &str) -> Vec<String> {
    let names = project.names_in(&format!("bin/.hatpin/{tool}"));
    names.iter().filter_map(|name| Some(name.split_once('-')?.0.to_owned())).collect()
}

pub fn with_override(project: &Project, line: &str, version: &str, digests: &str) -> Call {
    project.hatpin(line).env("HR_DEMO_VERSION", version).env("HR_DEMO_SHA256", digests)
}

/// Runs a shell line, in which `$0` is hatpin, as someone other than root.
pub fn as_user(project: &Project, line: &str) -> Call {
    if !rustix::process::geteuid().is_root() {
        return project.call("sh").args(["-ec", line, HATPIN]);
    }
    // The build directory may be closed to other users.
    fs::copy(HATPIN, project.path("hatpin")).unwrap();
    project.call("chown").args(["-R", &NOBODY.to_string()]).arg(project.path("")).ok();
    let mut call = project
        .call("sh")
        .args(["-ec", &format!("until \"$0\" -V >/dev/null; do sleep 0.1; done; {line}")])
        .arg(project.path("hatpin"));
    call.0.uid(NOBODY).gid(NOBODY);
    call
}
