//! Runs the Action's shell steps as GitHub's runner would, with a directory for `actions/cache`.

use std::{collections::HashMap, fs, path::Path};

use serde_json::{Value, json};

use crate::support::*;

fn parse_yaml(project: &Project, file: &Path) -> Value {
    let to_json = "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)";
    project.call("/usr/bin/python3").args(["-c", to_json]).arg(file).ok().json()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

struct Job<'a> {
    machine: &'a Project,
    store: &'a Path,
    /// The values of `${{ … }}`.
    context: HashMap<String, String>,
    path: String,
}

impl<'a> Job<'a> {
    fn new(machine: &'a Project, store: &'a Path) -> Self {
        let context = HashMap::from([("runner.temp".to_owned(), machine.path("runner temp").display().to_string())]);
        Self { machine, store, context, path: "/usr/bin:/bin".to_owned() }
    }

    fn expand(&self, text: &Value) -> String {
        let mut pieces = text.as_str().unwrap().split("${{ ");
        let first = pieces.next().unwrap().to_owned();
        pieces
            .map(|piece| piece.split_once(" }}").unwrap())
            .fold(first, |all, (name, rest)| all + &self.context[name] + rest)
    }

    /// Returns the Action's outputs, or the step that failed.
    fn use_action(&mut self, with: &Value) -> Result<HashMap<String, String>, Run> {
        let action = parse_yaml(self.machine, &repository_path("action.yml"));
        for (name, input) in entries(&action["inputs"]) {
            self.context.insert(format!("inputs.{name}"), self.expand(with.get(name).unwrap_or(&input["default"])));
        }
        let mut to_save = None;
        for step in action["runs"]["steps"].as_array().unwrap() {
            if step["run"].is_string() {
                Some(self.run(step)).filter(|run| run.code != 0).map_or(Ok(()), Err)?;
                continue;
            }
            assert!(step["uses"].as_str().unwrap().starts_with("actions/cache@"));
            let (dir, entry) = (self.expand(&step["with"]["path"]), self.store.join(self.expand(&step["with"]["key"])));
            self.set_output(step, "cache-hit", &entry.exists().to_string());
            if entry.exists() {
                fs::create_dir_all(&dir).unwrap();
                self.machine.call("tar").args(["-C", &dir, "-xf"]).arg(entry).ok();
            } else {
                to_save = Some(self.machine.call("tar").args(["-C", &dir, "-cf"]).arg(entry).arg("."));
            }
        }
        to_save.map(Call::ok);
        Ok(entries(&action["outputs"]).map(|(name, output)| (name.clone(), self.expand(&output["value"]))).collect())
    }

    fn run(&mut self, step: &Value) -> Run {
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"), "an expression is spliced into:\n{script}");
        let (outputs, paths) = (self.machine.write("outputs", ""), self.machine.write("paths", ""));
        let call = self.machine.call("bash").args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]);
        let call = call.without("HATPIN_BIN_DIR").without("HATPIN_CACHE_DIR").env("PATH", &self.path);
        let call = call.env("GITHUB_OUTPUT", &outputs).env("GITHUB_PATH", &paths).env("RUNNER_OS", "Linux");
        let call = call.env("GITHUB_ACTION_PATH", repository_path("")).env("RUNNER_TEMP", &self.context["runner.temp"]);
        let run = entries(&step["env"]).fold(call, |call, (name, value)| call.env(name, self.expand(value))).run();

        for (name, value) in fs::read_to_string(outputs).unwrap().lines().map(|line| line.split_once('=').unwrap()) {
            self.set_output(step, name, value);
        }
        for dir in fs::read_to_string(paths).unwrap().lines() {
            self.path = format!("{dir}:{}", self.path);
        }
        run
    }

    fn set_output(&mut self, step: &Value, name: &str, value: &str) {
        self.context.insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value.to_owned());
    }
}

#[track_caller]
fn succeeded<T>(outcome: Result<T, Run>) -> T {
    outcome.unwrap_or_else(|run| panic!("{}", run.all()))
}

#[test]
#[ignore = "needs python3-yaml and the real Goose"]
fn the_documented_workflow_downloads_goose_once() {
    let (upstream, store) = (Project::new(), tempfile::tempdir().unwrap());
    let workflow = snippet("guides/ci", "workflow");
    let steps = &parse_yaml(&upstream, &upstream.write("workflow.yml", workflow))["jobs"]["agent"]["steps"];
    let (url, digest) = publish_hatpin(&upstream);

    for is_hit in [false, true] {
        let machine = Project::new();
        if !is_hit {
            real::serve(&machine.server, real::GOOSE, "1.50.0");
        }
        let mut job = Job::new(&machine, store.path());
        job.context.extend([("vars.HATPIN_URL".into(), url.clone()), ("vars.HATPIN_SHA256".into(), digest.clone())]);
        let outputs = succeeded(job.use_action(&steps[1]["with"]));

        assert_eq!(outputs["cache-hit"], is_hit.to_string());
        assert_eq!(outputs["cache-key"], machine.hatpin("cache key goose").ok().stdout.trim());
        assert!(Path::new(&outputs["bin-dir"]).join("goose").exists());
        job.run(&steps[2]).exits(0).says("1.50.0");
        job.run(&json!({ "run": "hatpin verify goose" })).exits(0);
    }
}

#[test]
#[ignore = "needs python3-yaml"]
fn inputs_choose_the_tools_and_stay_text() {
    let (machine, store) = (project_with_two_tools(), tempfile::tempdir().unwrap());
    let manifest = "-my $(touch ran) pins.toml";
    fs::rename(machine.path("work/pins.toml"), machine.path("work").join(manifest)).unwrap();
    let mut job = Job::new(&machine, store.path());
    job.use_action(&json!({})).unwrap_err().exits(2).says("hatpin-url");

    job.path += &format!(":{}", Path::new(HATPIN).parent().unwrap().display());
    for tools in ["$(touch ran)", "alpha; touch ran", "*", "--all"] {
        job.use_action(&json!({ "manifest": manifest, "tools": tools })).unwrap_err().exits(2);
    }
    for (tools, commands) in
        [("beta", &["beta"][..]), ("alpha,\n beta\n", &["alpha", "beta"]), ("", &["alpha", "beta"])]
    {
        succeeded(job.use_action(&json!({ "manifest": manifest, "tools": tools })));
        assert_eq!(machine.names_in("runner temp/hatpin/bin")[1..], *commands);
        fs::remove_dir_all(machine.path("runner temp")).unwrap();
    }
    assert_eq!(machine.names_in("work"), [manifest]);
}

#[test]
#[ignore = "needs python3-yaml and shellcheck"]
fn the_scripts_pass_shellcheck() {
    let project = Project::new();
    let action = parse_yaml(&project, &repository_path("action.yml"));
    for script in action["runs"]["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str()) {
        project.call("shellcheck").arg("--shell=bash").arg(project.write("step", script)).ok();
    }
}
