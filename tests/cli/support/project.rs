//! A scratch machine to run hatpin on: a home, a bin directory on PATH, a project and a server.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{DEAD, Server, artifact, release, sha256, tool};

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
}

pub struct Call(pub Command);

impl Call {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    pub fn spawn(mut self) -> Child {
        self.0.spawn().unwrap()
    }

    pub fn run(self) -> Run {
        Run::of(self.spawn())
    }

    #[track_caller]
    pub fn ok(self) -> Run {
        self.run().exits(0)
    }

    #[track_caller]
    pub fn fails(self, code: i32, text: &str) -> Run {
        self.run().exits(code).says(text)
    }
}

pub struct Run {
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code().unwrap_or(-1), stdout: text(stdout), stderr: text(stderr) }
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "output:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "{text:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.all()))
    }
}

/// All that an image layer would record of `dir` and everything below it.
pub fn snapshot(dir: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![dir.to_owned()];
    while let Some(path) = pending.pop() {
        let meta = path.symlink_metadata().unwrap();
        let content = if meta.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            String::new()
        } else if meta.is_symlink() {
            path.read_link().unwrap().display().to_string()
        } else {
            sha256(fs::read(&path).unwrap())
        };
        let facts = format!("{:o} {}.{} {content}", meta.mode(), meta.mtime(), meta.mtime_nsec());
        found.insert(path.strip_prefix(dir).unwrap().to_owned(), facts);
    }
    found
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..12_000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    panic!("it never happened");
}
