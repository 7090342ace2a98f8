//! A model-based test. It plays random sequences of commands, edits and damage over several projects, and after each step
//! requires that every pinned command starts its own project's version, or fails with a message.
//!
//! `HATPIN_TEST_SEEDS` and `HATPIN_TEST_STEPS` make it run longer.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Child};

use fastrand::Rng;

use crate::support::*;

const PROJECTS: [&str; 3] = ["root", "root/service", "other"];
const TOOLS: [&str; 2] = ["alpha", "beta"];
const VERSIONS: [&str; 3] = ["1", "2", "3"];

/// What one manifest says.
#[derive(Default, Clone)]
struct Pins {
    versions: BTreeMap<&'static str, &'static str>,
    denied: Option<(&'static str, &'static str)>,
}

/// The ways in which a user starts a command.
#[derive(Debug, Clone, Copy)]
enum Way {
    Run,
    RunThroughShell,
    /// From a shell that evaluated `env` in the project at some earlier step.
    EarlierEnv,
    Shim,
}

struct World {
    machine: Project,
    rng: Rng,
    shared: BTreeMap<&'static str, Pins>,
    local: BTreeMap<&'static str, Pins>,
    is_trusted: BTreeMap<&'static str, bool>,
    /// The PATH of a shell that has evaluated `env`, for each project where one has.
    shells: BTreeMap<&'static str, String>,
    user_shims: String,
    /// Tools that are still running, each with what it must print when it ends.
    running: Vec<(Child, String)>,
    history: Vec<String>,
}

/// Prints its version, which it reads from a second file. With `wait` it does so after its input has ended.
fn build(tool: &str, version: &str) -> Vec<u8> {
    let script = r#"#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
[ "$1" != wait ] || { echo started; cat >/dev/null; }
cat "$here/version"
"#;
    tar(&[(tool, 0o755, script.as_bytes()), ("version", 0o644, format!("{tool} {version}\n").as_bytes())])
}

impl World {
    fn new(seed: u64) -> Self {
        let mut world = Self {
            machine: Project::new(),
            rng: Rng::with_seed(seed),
            shared: BTreeMap::new(),
            local: BTreeMap::new(),
            is_trusted: BTreeMap::new(),
            shells: BTreeMap::new(),
            user_shims: String::new(),
            running: Vec::new(),
            history: vec![format!("seed {seed}")],
        };
        for tool in TOOLS {
            world.machine.program(&format!("unpinned/{tool}"), "echo unpinned");
        }
        for project in PROJECTS {
            world.edit_manifest(project);
            world.hatpin(project, "trust").ok();
            world.is_trusted.insert(project, true);
        }
        world.user_shims = world.hatpin("root", "shims").ok().stdout.trim().to_owned();
        world
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn plain_path(&self) -> String {
        format!("{}:{}:/usr/bin:/bin", self.machine.path("bin").display(), self.machine.path("unpinned").display())
    }

    /// Half of the commands run in a shell that has evaluated `env` in some project.
    fn hatpin(&mut self, project: &str, line: &str) -> Call {
        let entered = self.pick(&PROJECTS);
        let path = self.shells.get(entered).filter(|_| self.rng.bool()).cloned();
        self.history.push(format!("{project}: hatpin {line} (in the env of: {:?})", path.as_ref().map(|_| entered)));
        fs::create_dir_all(self.machine.path("bin")).unwrap();
        // `bin` comes before every system directory, so hatpin chooses it by itself.
        let call = self.machine.hatpin(line).without("HATPIN_BIN_DIR").in_dir(self.machine.path(project));
        call.env("PATH", path.unwrap_or_else(|| self.plain_path()))
    }

    fn random_pins(&mut self, chance_of_each_tool: f64) -> Pins {
        let mut pins = Pins::default();
        for tool in TOOLS {
            if self.rng.f64() < chance_of_each_tool {
                pins.versions.insert(tool, self.pick(&VERSIONS));
            }
        }
        if self.rng.u8(..6) == 0 {
            pins.denied = Some((self.pick(&TOOLS), self.pick(&VERSIONS)));
        }
        pins
    }

    fn write(&mut self, file: String, keys: &str, pins: &Pins) {
        let mut text = format!("format = 2\n{keys}\n");
        if let Some((tool, version)) = pins.denied {
            text += &format!("deny = ['{tool}@{version}']\n");
        }
        for (tool, version) in &pins.versions {
            let env = if self.rng.u8(..4) == 0 { "env = { MODE = 'x' }" } else { "" };
            text += &self.machine.publish(tool, version, &build(tool, version), env, "");
        }
        self.history.push(format!("{file} pins {:?} and denies {:?}", pins.versions, pins.denied));
        self.machine.write(&file, text);
    }

    fn edit_manifest(&mut self, project: &'static str) {
        let is_service = project == "root/service";
        let pins = self.random_pins(if is_service { 0.5 } else { 1.0 });
        self.write(format!("{project}/pins.toml"), if is_service { "include = ['../pins.toml']" } else { "" }, &pins);
        self.shared.insert(project, pins);
    }

    /// The manifests that apply in a project, the strongest first.
    fn layers(&self, project: &str) -> Vec<&Pins> {
        let included = if project == "root/service" { self.shared.get("root") } else { None };
        [self.local.get(project), self.shared.get(project), included].into_iter().flatten().collect()
    }

    /// The version that the tool must have in the project, or `None` if that version is denied.
    fn expected_version(&self, project: &str, tool: &'static str) -> Option<&'static str> {
        let layers = self.layers(project);
        let version = layers.iter().find_map(|pins| pins.versions.get(tool)).unwrap();
        if layers.iter().any(|pins| pins.denied == Some((tool, version))) { None } else { Some(version) }
    }

    fn start(&mut self, project: &'static str, tool: &str, way: Way, argument: &str) -> Call {
        let in_shell = |world: &mut Self, path: String| {
            world.history.push(format!("{project}: {tool} {argument} ({way:?})"));
            let call = world.machine.call("sh").args(["-c", &format!("exec {tool} {argument}")]);
            call.without("HATPIN_BIN_DIR").env("PATH", path).in_dir(world.machine.path(project))
        };
        match way {
            Way::RunThroughShell => self.hatpin(project, "run sh -c").arg(format!("exec {tool} {argument}")),
            Way::Shim => in_shell(self, format!("{}:{}", self.user_shims, self.plain_path())),
            Way::EarlierEnv if self.shells.contains_key(project) => in_shell(self, self.shells[project].clone()),
            Way::Run | Way::EarlierEnv => self.hatpin(project, &format!("run {tool} {argument}")),
        }
    }

    /// Whether policy refuses the start.
    fn is_refused(&self, project: &str, tool: &'static str, way: Way) -> bool {
        match way {
            Way::RunThroughShell => TOOLS.iter().any(|tool| self.expected_version(project, tool).is_none()),
            Way::Shim if !self.is_trusted[project] => true,
            _ => self.expected_version(project, tool).is_none(),
        }
    }

    fn check_every_command(&mut self) {
        for project in PROJECTS {
            for tool in TOOLS {
                let way = self.pick(&[Way::Run, Way::RunThroughShell, Way::EarlierEnv, Way::Shim]);
                let run = self.start(project, tool, way, "").run();
                let expected = match self.expected_version(project, tool) {
                    Some(version) if !self.is_refused(project, tool, way) => (0, format!("{tool} {version}\n")),
                    _ => (3, String::new()),
                };
                assert_eq!((run.code, run.stdout.clone()), expected, "{}\n{}", self.history.join("\n"), run.stderr);
                assert!(run.code == 0 || run.stderr.contains("help:"), "{}", run.stderr);
                self.history.pop();
            }
        }
    }

    fn step(&mut self) {
        let (project, tool) = (self.pick(&PROJECTS), self.pick(&TOOLS));
        match self.rng.u8(..14) {
            0 | 1 => self.edit_manifest(project),
            2 => {
                let pins = self.random_pins(0.3);
                self.write(format!("{project}/pins.local.toml"), "", &pins);
                self.local.insert(project, pins);
            }
            3 => {
                let is_trusted = self.rng.u8(..3) > 0;
                self.hatpin(project, if is_trusted { "trust" } else { "trust --revoke" }).ok();
                self.is_trusted.insert(project, is_trusted);
            }
            4 => {
                let run = self.hatpin(project, "env --json").run();
                if run.code == 0 {
                    self.shells.insert(project, run.json()["env"]["PATH"].as_str().unwrap().to_owned());
                }
            }
            5 => self.leave_running(project, tool),
            6 => self.end_a_running_tool(),
            7 | 8 => self.damage_a_file(tool),
            _ => {
                let line = self.pick(&[
                    "install",
                    "install",
                    "install --prune",
                    "uninstall TOOL",
                    "rollback TOOL",
                    "fetch --unpack",
                    "cache prune --max-size 0",
                    "cache prune --unused",
                    "cache prune --unpinned",
                    "verify --cached",
                    "which TOOL",
                    "shims",
                    "list --installed",
                    "sbom --installed",
                    if cfg!(target_os = "linux") { "image --to ../image" } else { "list" },
                ]);
                let run = self.hatpin(project, &line.replace("TOOL", tool)).run();
                let is_clear_failure = [1, 3, 7].contains(&run.code) && run.stderr.contains("help:");
                assert!(run.code == 0 || is_clear_failure, "{}\n{}", self.history.join("\n"), run.all());
            }
        }
    }

    fn leave_running(&mut self, project: &'static str, tool: &'static str) {
        let way = self.pick(&[Way::Run, Way::RunThroughShell, Way::EarlierEnv, Way::Shim]);
        if !self.is_refused(project, tool, way) {
            let expected = format!("{tool} {}\n", self.expected_version(project, tool).unwrap());
            let child = self.start(project, tool, way, "wait").spawn_until_first_line();
            self.running.push((child, expected));
        }
    }

    /// Whatever has happened since it started, a tool still has its own files.
    fn end_a_running_tool(&mut self) {
        if !self.running.is_empty() {
            let (child, expected) = self.running.remove(0);
            // Its stderr may tell of a repair that came before the start.
            let run = Run::of(child);
            assert_eq!((run.code, run.stdout), (0, expected), "{}\n{}", self.history.join("\n"), run.stderr);
        }
    }

    /// A running tool is promised only that hatpin leaves its files alone, so the file that it reads is spared.
    fn damage_a_file(&mut self, tool: &str) {
        let mut generations: Vec<PathBuf> = self.machine.cache_entries(tool);
        generations.extend(self.machine.path(&format!("bin/.hatpin/{tool}/current")).canonicalize());
        if generations.is_empty() {
            return;
        }
        let generation = generations.swap_remove(self.rng.usize(..generations.len()));
        let file = match self.rng.u8(..4) {
            0 => "receipt.json".to_owned(),
            1 => format!("tree/{tool}"),
            2 if self.running.is_empty() => "tree/version".to_owned(),
            _ => "tree/log".to_owned(),
        };
        self.history.push(format!("damage {file} in {}", generation.display()));
        let path = generation.join(&file);
        if file.ends_with(tool) {
            // A shell reads its script as it goes, so the file is replaced and not rewritten.
            let _ = fs::remove_file(&path);
            self.machine.program(path.to_str().unwrap(), "echo damaged");
        } else {
            fs::write(path, "damaged").unwrap();
        }
    }
}

#[test]
fn every_pinned_command_starts_its_projects_version_after_any_sequence() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    for seed in 0..setting("HATPIN_TEST_SEEDS", 2) {
        let mut world = World::new(seed);
        for _ in 0..setting("HATPIN_TEST_STEPS", 40) {
            world.step();
            world.check_every_command();
        }
        while !world.running.is_empty() {
            world.end_a_running_tool();
        }
    }
}
