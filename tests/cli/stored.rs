//! What released hatpins wrote to disk: format 1 from 89e7d82, and format 2 from 8858f97. Users keep such files, so
//! every release must open them.
//!
//! `tests/data/stored_data.py` and `tests/data/make_format_2.py` say what the archives hold.

// The stored Python and Node tools were installed for this target, and no other machine takes them as current.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const FORMATS: [u8; 2] = [1, 2];

const TOOLS: [&str; 3] = ["native", "py-tool", "node-tool"];

/// Stand-ins that, in place of running a tool, print the greeting in the tree that they were started on.
const PYTHON: &str = r#"#!/bin/sh
case $2 in */start.py) grep -rho --include py_tool.py 'py-tool [0-9.]*' "${2%/*}" ;; *) echo "3.11.9 $0" ;; esac"#;
const NODE: &str = r#"#!/bin/sh
case $1 in --version) echo v22.0.0 ;; -p) echo "v22.0.0 $0" ;; *) grep -o 'node-tool [0-9.]*' "$1" ;; esac"#;

struct Stored {
    project: Project,
    format: u8,
    path: String,
}

impl Stored {
    /// 2.0.0 is pinned and installed, and the server has nothing.
    fn open(format: u8) -> Self {
        let project = Project::new();
        let archive = repository_path(&format!("tests/data/format-{format}/stored.tar.gz"));
        project.call("tar").args(["-C", "..", "-xpzf"]).arg(archive).ok();
        for (name, script) in [("runtimes/python3", PYTHON), ("runtimes/python3.11", PYTHON), ("runtimes/node", NODE)] {
            fs::set_permissions(project.write(name, script), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = format!("{}:{}:/usr/bin:/bin", project.path("bin").display(), project.path("runtimes").display());
        let stored = Self { project, format, path };
        stored.pin("2.0.0");
        stored
    }

    fn pin(&self, version: &str) {
        self.project.call("cp").args(["-R", &format!("../pins/{version}/."), "."]).ok();
    }

    fn hatpin(&self, line: &str) -> Call {
        let server = &self.project.server;
        let call = self.project.hatpin(line).env("PATH", &self.path).env("PIP_INDEX_URL", server.url("/simple"));
        call.env("HATPIN_MIRROR", format!("https://example.com/={}", server.url("/")))
    }

    #[track_caller]
    fn reports(&self, line: &str, status: &str) {
        let report = self.hatpin(line).arg("--json").ok().json();
        let found: Vec<_> = report["tools"].as_array().unwrap().iter().map(|tool| &tool["status"]).collect();
        assert_eq!(found, [status; 3], "{report}");
    }

    #[track_caller]
    fn runs(&self, version: &str) {
        for tool in TOOLS {
            let run = self.project.call(self.project.path("bin").join(tool)).env("PATH", &self.path).ok();
            assert_eq!(run.stdout, format!("{tool} {version}\n"));
        }
        if self.format == 2 {
            // The greeting comes from the tool's `env`.
            assert_eq!(self.project.version_of("native-part"), format!("native-part {version} hello"));
        }
    }

    #[track_caller]
    fn rolls_back_to(&self, version: &str) {
        for tool in TOOLS {
            self.hatpin("rollback").arg(tool).ok();
        }
        self.runs(version);
        self.pin(version);
        self.hatpin("verify --probe").ok();
    }

    #[track_caller]
    fn uninstalls(&self) {
        self.hatpin("uninstall").args(TOOLS).ok();
        assert_eq!(self.project.names_in("bin"), ["native"]);
        assert_eq!(self.project.version_of("native"), "someone else");
        assert_eq!(self.project.path("bin/native").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    }

    /// Leaves the trees as the cache's only source of the tools.
    fn delete_cached_downloads(&self) {
        for dir in ["cache/sha256", "cache/sources"] {
            fs::remove_dir_all(self.project.path(dir)).unwrap();
        }
    }

    #[track_caller]
    fn runs_from_the_cache(&self, version: &str) {
        for tool in TOOLS {
            assert_eq!(self.hatpin("--offline run").arg(tool).ok().stdout, format!("{tool} {version}\n"));
        }
    }

    fn upgrades(&self) {
        let files = directory_state(&self.project.path("upstream"));
        for path in files.keys().filter_map(|path| path.to_str()) {
            if let Ok(bytes) = fs::read(self.project.path("upstream").join(path)) {
                self.project.server.put(&format!("/{}", path.trim_end_matches("index.html")), bytes);
            }
        }
        self.pin("3.0.0");
        self.reports("install", "installed");
        self.runs("3.0.0");
        self.hatpin("verify").ok();
    }
}

#[test]
fn the_tools_verify_and_are_current() {
    for format in FORMATS {
        let stored = Stored::open(format);
        let before = directory_state(&stored.project.path("bin"));
        stored.reports("verify --probe", "current");
        stored.reports("install --no-cache", "current");
        stored.runs("2.0.0");
        assert_eq!(directory_state(&stored.project.path("bin")), before);
        assert!(stored.project.server.paths().is_empty());
    }
}

#[test]
fn the_receipts_alone_tell_what_is_installed() {
    for format in FORMATS {
        let stored = Stored::open(format);
        fs::remove_file(stored.project.path("work/pins.toml")).unwrap();
        let report = stored.hatpin("list --installed --json").ok().json();
        let tools = report["tools"].as_array().unwrap();
        assert_eq!(tools.len(), TOOLS.len());
        for tool in tools {
            assert_eq!([&tool["version"], &tool["previous_version"]], ["2.0.0", "1.0.0"]);
        }
        let sbom = stored.hatpin("sbom --installed").ok();
        sbom.says("pkg:generic/native@1.0.0").says("pkg:pypi/py-tool@2.0.0").says("node-tool@2.0.0").says("helper");
    }
}

#[test]
fn they_roll_back_without_the_cache() {
    for format in FORMATS {
        let stored = Stored::open(format);
        fs::remove_dir_all(stored.project.path("cache")).unwrap();
        stored.rolls_back_to("1.0.0");
    }
}

#[test]
fn they_upgrade_and_return_to_the_stored_version() {
    for format in FORMATS {
        let stored = Stored::open(format);
        stored.upgrades();
        // The dependencies come from the stored cache.
        assert!(!stored.project.server.paths().iter().any(|path| path.contains("helper")));
        stored.rolls_back_to("2.0.0");
        stored.uninstalls();
    }
}

#[test]
fn they_uninstall_and_come_back_from_the_cache() {
    for format in FORMATS {
        let stored = Stored::open(format);
        let native = || {
            let receipt = fs::read_to_string(stored.project.installed("native", "../receipt.json")).unwrap();
            (receipt, directory_state(&stored.project.installed("native", "")))
        };
        let before = native();
        stored.uninstalls();
        for version in ["1.0.0", "2.0.0"] {
            stored.pin(version);
            stored.reports("install --offline --force", "installed");
            stored.runs(version);
        }
        assert_eq!(native(), before);
    }
}

#[test]
fn the_cache_keys_are_the_same() {
    for format in FORMATS {
        let stored = Stored::open(format);
        let keys: BTreeMap<String, String> =
            serde_json::from_slice(&fs::read(stored.project.path("keys.json")).unwrap()).unwrap();
        assert_eq!(keys.len(), 20);
        for (arguments, key) in keys {
            assert_eq!(stored.hatpin(&format!("cache key {arguments}")).ok().stdout.trim(), key, "{arguments}");
        }
    }
}

#[test]
fn the_manifests_and_locks_pass_the_check() {
    for format in FORMATS {
        let stored = Stored::open(format);
        for version in ["1.0.0", "2.0.0", "3.0.0"] {
            stored.pin(version);
            stored.hatpin("check").ok().says(&format!("checked node-tool {version}"));
        }
    }
}

#[test]
fn an_edited_file_of_a_part_is_found_and_repaired() {
    let stored = Stored::open(2);
    fs::write(stored.project.installed("native", "libexec/part"), "edited").unwrap();
    stored.hatpin("verify").fails(1, "libexec/part");
    stored.hatpin("install --offline").ok().says("repaired native");
    stored.runs("2.0.0");
}

#[test]
fn run_and_env_serve_the_cached_trees_without_the_downloads() {
    let stored = Stored::open(2);
    stored.delete_cached_downloads();
    fs::remove_dir_all(stored.project.path("bin")).unwrap();

    for version in ["2.0.0", "1.0.0"] {
        stored.pin(version);
        stored.runs_from_the_cache(version);

        let exports = stored.hatpin("env --offline").args(TOOLS).ok().stdout;
        let run = stored.project.call("sh").args(["-ec", &format!("{exports}native; native-part")]).ok();
        assert_eq!(run.stdout, format!("native {version}\nnative-part {version} hello\n"));
    }
}

#[test]
fn a_tree_from_fetch_is_probed_on_its_first_run_only() {
    let stored = Stored::open(2);
    stored.delete_cached_downloads();
    stored.pin("1.0.0");
    for tool in TOOLS {
        stored.hatpin("--offline run").arg(tool).verbose().ok().says("probing");
        stored.hatpin("--offline run").arg(tool).verbose().ok().never_says("probing");
    }
}

#[test]
fn a_tree_from_run_is_not_probed_again() {
    let stored = Stored::open(2);
    stored.delete_cached_downloads();
    for tool in TOOLS {
        stored.hatpin("--offline run").arg(tool).verbose().ok().never_says("probing");
    }
}

#[test]
fn pruning_keeps_the_pinned_downloads_and_no_others() {
    for format in FORMATS {
        let stored = Stored::open(format);
        stored.hatpin("cache prune --unpinned").ok();
        stored.hatpin("fetch --offline").ok();

        stored.pin("1.0.0");
        for tool in TOOLS {
            stored.hatpin("fetch --offline").arg(tool).fails(5, "offline");
        }
    }
}

#[test]
fn pruning_keeps_the_pinned_trees_and_no_others() {
    let stored = Stored::open(2);
    stored.delete_cached_downloads();
    stored.hatpin("cache prune --unpinned").ok();
    stored.runs_from_the_cache("2.0.0");

    stored.pin("1.0.0");
    for tool in TOOLS {
        stored.hatpin("--offline run").arg(tool).fails(5, "offline");
    }
}

#[test]
#[ignore = "needs Python 3.11 and Node"]
fn they_run_on_the_real_runtimes() {
    for format in FORMATS {
        let stored = Stored::open(format);
        fs::remove_dir_all(stored.project.path("runtimes")).unwrap();
        stored.runs("2.0.0");
        stored.upgrades();
        stored.rolls_back_to("2.0.0");
    }
}
