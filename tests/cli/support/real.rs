//! Real packages, which `scripts/test-real` downloads before the tests lose the network.

use std::{fs, path::PathBuf};

use super::{Project, Server, Tarball, Wheel, serve_tarballs, serve_wheels};

pub const CATALOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pins.toml");

pub const GOOSE: &str = "@aaif/goose-binary-linux-x64";

pub const CLAUDE: &str = "@anthropic-ai/claude-code-linux-x64";

pub fn packages_dir() -> PathBuf {
    std::env::var_os("HATPIN_TEST_PACKAGES").expect("run this test through scripts/test-real").into()
}

/// The file that `npm pack NAME@VERSION` wrote.
pub fn tarball(name: &str, version: &str) -> Vec<u8> {
    let file = format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));
    fs::read(packages_dir().join(&file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

pub fn serve(server: &Server, name: &str, version: &str) {
    server.put_package(name, version, tarball(name, version));
}

pub fn project_with_goose(versions: &[&str]) -> Project {
    let project = Project::new();
    project.write_manifest(std::fs::read(CATALOG).unwrap());
    versions.iter().for_each(|version| serve(&project.server, GOOSE, version));
    project
}

/// Serves a real CPython in the layout of the catalog's, and returns the tables that pin it for `target`.
pub fn publish_cpython(project: &Project, target: &str) -> String {
    let archive = fs::read(packages_dir().join("cpython.tar.gz")).unwrap();
    let version = fs::read_to_string(packages_dir().join("cpython.version")).unwrap();
    let keys = "optional = true\nbin = { python3 = 'bin/python3' }";
    project
        .publish("python", version.trim(), &archive, keys, "root = 'python'")
        .replace("\"any\"", &format!("'{target}'"))
}

/// The files in a directory of the downloaded packages, by name.
fn files_in(dir: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    let entries = fs::read_dir(packages_dir().join(dir)).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap()))
}

/// Serves an index of the wheels in `dir` whose file names contain `word`, and returns them.
pub fn serve_wheels_in(project: &Project, dir: &str, word: &str) -> Vec<Wheel> {
    let files = files_in(dir).filter(|(file, _)| file.contains(word));
    let wheels: Vec<_> = files.map(|(file, bytes)| Wheel { file, bytes }).collect();
    serve_wheels(&project.server, &wheels);
    wheels
}

/// Serves a registry of the tarballs in `dir` whose file names contain `word`.
pub fn serve_tarballs_in(project: &Project, dir: &str, word: &str) {
    let files = files_in(dir).filter(|(file, _)| file.contains(word));
    let mut tarballs: Vec<_> = files.map(|(_, bytes)| Tarball::of(bytes)).collect();
    tarballs.sort_by_key(|tarball| semver::Version::parse(tarball.version()).unwrap());
    serve_tarballs(&project.server, &tarballs);
}

pub fn serve_hermes(project: &Project) -> Vec<Wheel> {
    serve_wheels_in(project, "wheels/hermes", "")
}

/// Serves the packages of the catalog's lock for a Node tool.
pub fn serve_node_tool(project: &Project, tool: &str) {
    let sbom = project.hatpin("sbom --catalog").arg(tool).ok().json();
    for package in sbom["components"].as_array().unwrap().iter().filter(|component| component["type"] != "platform") {
        let purl = package["purl"].as_str().unwrap().trim_start_matches("pkg:npm/").replace("%40", "@");
        let (name, version) = purl.rsplit_once('@').unwrap();
        serve(&project.server, name, version);
    }
}

/// Serves the catalog's Goose, Claude Code, Codex, Hermes and Gemini CLI.
pub fn serve_five_agents(project: &Project) {
    serve(&project.server, GOOSE, "1.50.0");
    serve(&project.server, CLAUDE, "2.1.280");
    serve(&project.server, "@openai/codex", "0.154.0-linux-x64");
    serve_hermes(project);
    serve_node_tool(project, "gemini");
}
