//! Small wheels, and a fake Python index for them on the project's server.

use base64::prelude::*;
use serde_json::json;

use super::{Call, Project, Reply, Server, days_ago, real, sha256, zip};

/// `demo` has a command that prints its version, or else runs its argument as Python.
const DEMO: &str = "import sys, helper
def main():
    print('demo', VERSION) if sys.argv[1].startswith('--') else exec(sys.argv[1])
";

pub struct Wheel {
    pub file: String,
    pub bytes: Vec<u8>,
}

impl Wheel {
    /// `headers` are more lines of its metadata.
    pub fn new(name: &str, version: &str, tags: &str, headers: &str) -> Self {
        Self::with_scripts(name, version, tags, headers, &[])
    }

    pub fn with_scripts(name: &str, version: &str, tags: &str, headers: &str, scripts: &[(&str, &[u8])]) -> Self {
        let info = format!("{name}-{version}.dist-info");
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}");
        let wheel = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tags}\n");
        let mut files = vec![(format!("{info}/METADATA"), metadata), (format!("{info}/WHEEL"), wheel)];
        files
            .push((format!("{name}.py"), format!("VERSION = '{version}'\n{}", if name == "demo" { DEMO } else { "" })));
        if name == "demo" {
            files.push((format!("{info}/entry_points.txt"), "[console_scripts]\ndemo = demo:main\n".to_owned()));
            files.push((
                format!("demo-{version}.data/scripts/plain"),
                "#!python\nimport demo\nprint('plain')\n".to_owned(),
            ));
        }
        let mut files: Vec<_> = files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect();
        files.extend(
            scripts.iter().map(|(file, text)| (format!("{name}-{version}.data/scripts/{file}"), text.to_vec())),
        );
        let hashed = |text: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(const_hex::decode(sha256(text)).unwrap());
        let record: String =
            files.iter().map(|(path, text)| format!("{path},sha256={},{}\n", hashed(text), text.len())).collect();
        files.push((format!("{info}/RECORD"), format!("{record}{info}/RECORD,,\n").into()));
        let mode = |path: &str| if path.contains("/scripts/") { 0o755 } else { 0o644 };
        let members: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), mode(path), &text[..])).collect();
        Self { file: format!("{name}-{version}-{tags}.whl"), bytes: zip(&members) }
    }

    pub fn pure(name: &str, version: &str, headers: &str) -> Self {
        Self::new(name, version, "py3-none-any", headers)
    }

    pub fn demo(version: &str) -> Self {
        Self::pure("demo", version, "Requires-Python: >=3.9\nRequires-Dist: helper>=1\nSummary: A demo\n")
    }

    pub fn path(&self) -> String {
        format!("/files/{}", self.file)
    }

    fn name(&self) -> String {
        self.file.split('-').next().unwrap().to_lowercase().replace(['_', '.'], "-")
    }

    fn version(&self) -> &str {
        self.file.split('-').nth(1).unwrap()
    }
}

/// Serves the wheels, and a JSON index of them under `/simple`.
pub fn serve_wheels(server: &Server, wheels: &[Wheel]) {
    for wheel in wheels {
        server.put(&wheel.path(), &wheel.bytes[..]);
        let listed = |file: &Wheel| json!({ "filename": file.file, "url": file.path(), "hashes": { "sha256": sha256(&file.bytes) } });
        let files: Vec<_> = wheels.iter().filter(|other| other.name() == wheel.name()).map(listed).collect();
        let page = json!({ "meta": { "api-version": "1.0" }, "name": wheel.name(), "files": files }).to_string();
        let kind = vec![("content-type", "application/vnd.pypi.simple.v1+json".to_owned())];
        server.handle(&format!("/simple/{}/", wheel.name()), move |_| {
            Reply::With(200, kind.clone(), page.clone().into())
        });
    }
}

impl Project {
    /// Pins the first of `wheels` as `demo`, with a lock that holds them all, and serves them.
    pub fn pin_wheels(&self, python: &str, wheels: &[Wheel]) {
        let mut entries = String::new();
        for builds in wheels.chunk_by(|a, b| a.name() == b.name()) {
            entries += &format!(
                "[[pypi]]\nname = '{}'\nversion = '{}'\n[pypi.wheels]\n",
                builds[0].name(),
                builds[0].version()
            );
            entries.extend(builds.iter().map(|wheel| format!("'{}' = '{}'\n", wheel.file, sha256(&wheel.bytes))));
        }
        serve_wheels(&self.server, wheels);
        self.pin_locked(
            wheels[0].version(),
            &format!("python = '{python}'\nrequirements = ['demo=={{version}}']"),
            &entries,
        );
    }

    /// hatpin with this project's server as the Python index.
    pub fn with_index(&self, line: &str) -> Call {
        self.hatpin(line).env("PIP_INDEX_URL", self.server.url("/simple"))
    }

    /// The same, with uv on PATH.
    pub fn with_uv(&self, line: &str) -> Call {
        let path = format!("{}:/usr/bin:/bin", real::packages_dir().join("uv/bin").display());
        self.with_index(line).env("PATH", path)
    }
}

pub fn serve_dated_wheels(project: &Project, releases: Vec<(Wheel, u64)>) {
    let name = |wheel: &Wheel| wheel.file.split('-').next().unwrap().to_owned();
    for same in releases.chunk_by(|a, b| name(&a.0) == name(&b.0)) {
        let listed = |(wheel, age): &(Wheel, u64)| {
            project.server.put(&wheel.path(), &wheel.bytes[..]);
            let hashes = json!({ "sha256": sha256(&wheel.bytes) });
            json!({ "filename": wheel.file, "url": wheel.path(), "hashes": hashes, "upload-time": days_ago(*age), "size": wheel.bytes.len() })
        };
        let page = json!({ "meta": { "api-version": "1.1" }, "files": Vec::from_iter(same.iter().map(listed)) });
        let kind = vec![("content-type", "application/vnd.pypi.simple.v1+json".to_owned())];
        let reply = Reply::With(200, kind, page.to_string().into());
        project.server.handle(&format!("/simple/{}/", name(&same[0].0)), move |_| reply.clone());
    }
}

/// `helper` is compiled, for two Pythons on one kind of Linux and for one on another.
pub fn compiled_wheels() -> [Wheel; 4] {
    let helper = |tags| Wheel::new("helper", "1.0", tags, "");
    [
        Wheel::demo("1.0"),
        helper("cp311-cp311-manylinux_2_17_aarch64"),
        helper("cp312-cp312-manylinux_2_17_aarch64"),
        helper("cp312-cp312-musllinux_1_2_x86_64"),
    ]
}

pub fn project_with_compiled_wheels() -> Project {
    let project = Project::new();
    project.pin_wheels(">=3.11", &compiled_wheels());
    project
}

/// A Python that only says which it is, for tests that run no Python tool.
pub fn path_with_fake_python(project: &Project) -> String {
    format!("{}:/usr/bin:/bin", project.program("python/python3", "echo 3.12.0 $0").display())
}
