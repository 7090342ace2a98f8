//! Small wheels and npm packages, the registries that serve them, and locks for them.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::support::*;

const TARGETS: &str = r#"["linux-x86_64-gnu", "linux-x86_64-musl", "linux-aarch64-gnu", "linux-aarch64-musl", "macos-x86_64", "macos-aarch64"]"#;

pub struct Wheel {
    pub file: String,
    pub bytes: Vec<u8>,
}

/// `demo` has a command that prints its version, or else runs its argument as Python.
const DEMO: &str = "import sys, helper
def main():
    print('demo', VERSION) if sys.argv[1].startswith('--') else exec(sys.argv[1])
";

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
        let hashed = |text: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(hex::decode(sha256(text)).unwrap());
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

pub struct Tarball {
    pub description: Value,
    pub bytes: Vec<u8>,
}

impl Tarball {
    /// `more` is added to its package.json.
    pub fn new(name: &str, version: &str, more: Value) -> Self {
        let mut description = more;
        (description["name"], description["version"]) = (json!(name), json!(version));
        let script = format!(
            "const asked = process.argv[2];\nif (require.main === module) console.log(asked.startsWith('--') ? '{name} {version}' : eval(asked));\nexports.version = '{version}';\n"
        );
        let text = description.to_string();
        let bytes =
            tar_gz(&[("package/package.json", 0o644, text.as_bytes()), ("package/index.js", 0o644, script.as_bytes())]);
        Self { description, bytes }
    }

    pub fn demo(version: &str, dependencies: Value) -> Self {
        let scripts = json!({ "postinstall": "touch $HOME/script-ran" });
        let more = json!({ "bin": "index.js", "engines": { "node": ">=18" }, "dependencies": dependencies, "scripts": scripts });
        Self::new("demo", version, more)
    }

    /// A real one, whose metadata is its own `package.json`, as on a registry.
    pub fn of(bytes: Vec<u8>) -> Self {
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&bytes[..]));
        let mut entries = archive.entries().unwrap().map(Result::unwrap);
        let entry = entries.find(|entry| *entry.path_bytes() == *b"package/package.json").unwrap();
        let description = serde_json::from_reader(entry).unwrap();
        Self { description, bytes }
    }

    pub fn name(&self) -> &str {
        self.description["name"].as_str().unwrap()
    }

    pub fn version(&self) -> &str {
        self.description["version"].as_str().unwrap()
    }
}

/// Serves the tarballs, and their metadata for npm. The last version of each is the latest.
pub fn serve_tarballs(server: &Server, tarballs: &[Tarball]) {
    for tarball in tarballs {
        let name = tarball.name();
        server.put_package(name, tarball.version(), &tarball.bytes[..]);
        let mut page = json!({ "name": name, "dist-tags": { "latest": tarball.version() }, "versions": {} });
        for release in tarballs.iter().filter(|other| other.name() == name) {
            let listed = &mut page["versions"][release.version()];
            *listed = release.description.clone();
            listed["dist"] = json!({
                "tarball": server.url(&format!("/{name}/-/{}-{}.tgz", name.rsplit('/').next().unwrap(), release.version())),
                "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&release.bytes))),
            });
        }
        server.put(&format!("/{}", name.replace('/', "%2f")), page.to_string());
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

    /// The same for npm packages, each with its path under `node_modules`.
    pub fn pin_tarballs(&self, node: &str, tarballs: &[(&str, Tarball)]) {
        let mut entries = String::new();
        for (path, tarball) in tarballs {
            let (name, version, sha256) = (tarball.name(), tarball.version(), sha256(&tarball.bytes));
            entries += &format!(
                "[[npm]]\npath = 'node_modules/{path}'\nname = '{name}'\nversion = '{version}'\nsha256 = '{sha256}'\n"
            );
            self.server.put_package(name, version, &tarball.bytes[..]);
        }
        self.pin_locked(tarballs[0].1.version(), &format!("node = '{node}'\npackage = 'demo'"), &entries);
    }

    fn pin_locked(&self, version: &str, keys: &str, entries: &str) {
        self.write_manifest(tool("demo", version, keys));
        let head = format!("format = 1\ntargets = {TARGETS}\n[made_from]\nversion = '{version}'\n{keys}\n");
        self.write("work/locks/demo.toml", head + entries);
    }

    pub fn lock(&self) -> String {
        fs::read_to_string(self.path("work/locks/demo.toml")).unwrap()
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

    /// Writes a shell script, and returns its directory.
    pub fn program(&self, relative: &str, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path.parent().unwrap().to_owned()
    }
}
