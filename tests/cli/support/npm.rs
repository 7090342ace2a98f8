//! Small npm packages, and a fake registry for them on the project's server.

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::{Project, Server, days_ago, script, sha256, tar_gz};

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
    /// Pins the first of `tarballs` as `demo`, with a lock that holds them all, and serves them.
    /// Each comes with its path under `node_modules`.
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
}

/// Each with its age in days.
pub fn serve_dated_tarballs(project: &Project, releases: Vec<(Tarball, u64)>) {
    for same in releases.chunk_by(|a, b| a.0.name() == b.0.name()) {
        let mut page = json!({ "name": same[0].0.name(), "dist-tags": { "latest": same[same.len() - 1].0.version() } });
        for (tarball, age) in same {
            let (name, version) = (tarball.name(), tarball.version());
            page["versions"][version] =
                npm_version(project, name, version, &tarball.bytes, tarball.description.clone());
            page["time"][version] = json!(days_ago(*age));
        }
        project.server.put(&format!("/{}", same[0].0.name()), page.to_string());
    }
}

/// Serves a tarball, and returns the version's metadata: `fields` and what a registry adds.
pub fn npm_version(project: &Project, name: &str, version: &str, tarball: &[u8], mut fields: Value) -> Value {
    project.server.put_package(name, version, tarball);
    fields["version"] = json!(version);
    fields["dist"] = json!({
        "tarball": project.server.url(&format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap())),
        "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(tarball))),
    });
    fields
}

pub fn serve_npm_versions(project: &Project, name: &str, latest: &str, versions: &[Value]) {
    let by_version = |value: &dyn Fn(&Value) -> Value| -> Value {
        versions.iter().map(|fields| (fields["version"].as_str().unwrap(), value(fields))).collect()
    };
    let listing = json!({
        "name": name,
        "dist-tags": { "latest": latest },
        "versions": by_version(&Value::clone),
        "time": by_version(&|_| json!(days_ago(30).replace('Z', ".123Z"))),
    });
    project.server.put(&format!("/{}", name.replace('/', "%2f")), listing.to_string());
}

pub fn npm_tarball(version: &str) -> Vec<u8> {
    tar_gz(&[("package/package.json", 0o644, b"{}"), ("package/bin/demo", 0o755, &script("demo", version))])
}

pub fn project_with_node_tool() -> Project {
    let project = Project::new();
    project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({})))]);
    project
}

/// Pins the Node tools `demo`, at this version, and `other`. The optional pin `node` is a script that prints
/// `pinned VERSION`, and that then waits for the end of its input if it is told to `wait`.
pub fn pin_two_node_tools(project: &Project, demo_version: &str, node_version: &str) {
    project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({})))]);
    let other = project.manifest().replace("tools.demo", "tools.other") + "bin = { other = 'demo' }\n";
    project.write("work/locks/other.toml", project.lock());
    project.pin_tarballs(">=18", &[("demo", Tarball::demo(demo_version, json!({})))]);

    let node = format!("#!/bin/sh\necho pinned {node_version}\n[ \"$1\" != wait ] || read -r _\n");
    let archive = tar_gz(&[("bin/node", 0o755, node.as_bytes()), ("share/data", 0o644, b"data")]);
    let node = project.publish("node", node_version, &archive, "optional = true", "");
    project.write_manifest(project.manifest() + &other + &node);
}

pub fn project_with_two_node_tools(node_version: &str) -> Project {
    let project = Project::new();
    pin_two_node_tools(&project, "1.0.0", node_version);
    project
}
