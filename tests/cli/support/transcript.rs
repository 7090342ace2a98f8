//! Records commands with their exit codes and output, and compares the record with an insta snapshot.
//!
//! The snapshots are in `tests/cli/snapshots/expected`. After a deliberate change, run
//! `INSTA_UPDATE=always cargo test --test cli snapshots` and read the diff.

use std::{ffi::OsStr, fs, path::PathBuf, process::Child};

use super::{Call, HATPIN, Project, Run, repository_path};

/// Patterns for what varies between runs or machines, each with the text that replaces it.
const FILTERS: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "[TIME]"),
    (r#""age_seconds": \d+"#, r#""age_seconds": [SECONDS]"#),
    (r"\.staging-\d+", ".staging-[PID]"),
    (r"projects/[0-9a-f]{16}/shims", "projects/[KEY]/shims"),
    ("Library/Application Support", ".local/share"),
    // How far probes can be confined depends on the kernel.
    (r"the probes ran (confined to their files, .*|confined|unconfined)", "the probes ran [CONFINEMENT]"),
    (r#""confined": "\w+""#, r#""confined": [CONFINEMENT]"#),
];

/// The commands of one test, in the order in which they ran.
#[derive(Default)]
pub struct Transcript {
    text: String,
    /// Whether every recorded command gets `--json`.
    json: bool,
    filters: Vec<(String, String)>,
}

impl Transcript {
    /// Runs hatpin with `line`, which is split at spaces, and records it.
    pub fn run(&mut self, project: &Project, line: &str) {
        self.record(project, project.hatpin(line));
    }

    /// Runs and records any call.
    pub fn record(&mut self, project: &Project, call: Call) {
        self.record_while(project, call, |_| {});
    }

    /// Like `record`, but calls `meanwhile` after the process has started.
    pub fn record_while(&mut self, project: &Project, mut call: Call, meanwhile: impl FnOnce(&Child)) {
        if self.json {
            call = call.arg("--json");
        }
        let line = command_line(project, &call);

        // With more jobs, the progress lines of different tools would come in any order.
        let child = call.env("HATPIN_JOBS", "1").spawn();
        meanwhile(&child);
        let Run { code, stdout, stderr } = Run::of(child);

        self.push(project, &format!("$ {line}\nexit code: {code}\n--- stdout\n{stdout}--- stderr\n{stderr}\n"));
    }

    /// Records the content of a file in the working directory. The JSON transcript would only repeat it.
    pub fn show_file(&mut self, project: &Project, name: &str) {
        if !self.json {
            let content = fs::read_to_string(project.path("work").join(name)).unwrap();
            self.push(project, &format!("$ cat {name}\n{content}\n"));
        }
    }

    /// Replaces the matches of a regular expression, for something that varies in this test alone.
    pub fn redact(&mut self, pattern: &str, replacement: &str) {
        self.filters.push((pattern.to_owned(), replacement.to_owned()));
    }

    /// Compares the transcript with the snapshot `name`, which is written as `GROUP/TEST`.
    pub fn assert_snapshot(&self, name: &str) {
        let (group, test) = name.split_once('/').unwrap();
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(snapshot_dir().join(group));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        for (pattern, replacement) in &self.filters {
            settings.add_filter(pattern, replacement);
        }
        for (pattern, replacement) in FILTERS {
            settings.add_filter(pattern, *replacement);
        }
        settings.bind(|| insta::assert_snapshot!(test, self.text));
    }

    fn push(&mut self, project: &Project, text: &str) {
        let root: PathBuf = project.path("").components().collect();
        // On macOS the temporary directory is behind a link, so it has two spellings.
        let real_root = root.canonicalize().unwrap();
        self.text += &text
            .replace(real_root.to_str().unwrap(), "[ROOT]")
            .replace(root.to_str().unwrap(), "[ROOT]")
            .replace(project.server.host(), "[SERVER]")
            .replace(HATPIN, "hatpin");
    }
}

pub fn snapshot_dir() -> PathBuf {
    repository_path("tests/cli/snapshots/expected")
}

/// Plays `scenario` twice: as it is for the snapshot `name`, and with `--json` for the snapshot `name-json`.
pub fn snapshot_text_and_json(name: &str, scenario: impl Fn(&mut Transcript)) {
    let mut text = Transcript::default();
    scenario(&mut text);
    text.assert_snapshot(name);

    let mut json = Transcript { json: true, ..Transcript::default() };
    scenario(&mut json);
    json.assert_snapshot(&format!("{name}-json"));
}

/// Every command below `parent`, at any depth, as `--help` lists them. The top level is `""`.
pub fn subcommands(project: &Project, parent: &str) -> Vec<String> {
    let help = project.hatpin(&format!("{parent} --help")).ok().stdout;
    // The top level groups its commands under several headings.
    let sections = help.split("\n\n").filter(|section| match parent {
        "" => !section.starts_with("Common options") && !section.starts_with("Examples"),
        _ => section.starts_with("Commands:"),
    });
    let section = sections.flat_map(|section| section.lines().skip(1));

    let mut commands = Vec::new();
    for line in section {
        // A description that wraps continues on a line that is indented further.
        let continues_description = line.starts_with("   ");
        let name = line.split_whitespace().next().unwrap();
        if continues_description || name == "help" {
            continue;
        }
        let command = format!("{parent} {name}").trim().to_owned();
        commands.extend(subcommands(project, &command));
        commands.push(command);
    }
    commands
}

/// The call as one would type it, with the variables that the test has set.
fn command_line(project: &Project, call: &Call) -> String {
    let usual = project.call(call.0.get_program());
    let mut words = Vec::new();
    for variable in call.0.get_envs() {
        if let (name, Some(value)) = variable
            && !usual.0.get_envs().any(|other| other == variable)
        {
            words.push(format!("{}={}", name.display(), quoted(value)));
        }
    }
    words.push(call.0.get_program().display().to_string());
    words.extend(call.0.get_args().map(quoted));
    words.join(" ")
}

fn quoted(word: &OsStr) -> String {
    let word = word.to_str().unwrap();
    if word != HATPIN && word.contains(' ') { format!("'{word}'") } else { word.to_owned() }
}
