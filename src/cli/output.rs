//! Prints a command's result: as text or JSON on stdout, with the errors on stderr.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    process::ExitCode,
};

use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    diagnostics, events,
    progress::ProgressFormat,
    terminal::{self, DONE, json_text, printable},
};
use crate::{
    model::{Code, Error, Result},
    ops::ToolReport,
    sys::interrupt,
};

/// Collects what a command has to say. Nothing is printed before `finish`.
#[derive(Default)]
pub struct Output {
    pub report: Report,
    json: bool,
    quiet: bool,
    progress_format: ProgressFormat,
    text: String,
    /// Output for a shell to read, which is therefore not escaped. `--json` replaces it.
    script: Option<Vec<u8>>,
    /// What follows the script if the command fails.
    script_on_failure: &'static str,
    /// A whole document, such as an SBOM, which is the same with and without `--json`.
    document: Option<String>,
    /// The text for stderr.
    diagnostics: String,
    /// The code of the first tool that failed.
    first_failure: Option<Code>,
}

/// The `--json` document, to which fields are only ever added.
#[derive(Default, Serialize)]
pub struct Report {
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bin_dir: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl Output {
    pub fn new(json: bool, quiet: bool, progress_format: ProgressFormat) -> Self {
        Self { json, quiet, progress_format, ..Self::default() }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Adds the fields of a result to the top of the JSON.
    pub fn fields(&mut self, result: &impl Serialize) {
        if let Ok(Value::Object(fields)) = serde_json::to_value(result) {
            self.report.rest.extend(fields);
        }
    }

    /// Adds the tools' reports to the JSON, and their warnings and errors to stderr.
    pub fn tools<Detail: Serialize>(&mut self, tools: &[ToolReport<Detail>]) {
        for tool in tools {
            if self.json {
                self.report.tools.push(serde_json::json!(tool));
            }
            if self.progress_format == ProgressFormat::Text {
                self.diagnostics += &diagnostics::of_tool(tool);
            } else if let Some(error) = &tool.error {
                self.diagnostics += &events::error_line(tool.name.as_str(), error);
            }
            if let Some(error) = &tool.error {
                self.first_failure.get_or_insert(error.code);
            }
        }
    }

    /// A line of what the user asked to see.
    pub fn line(&mut self, text: &str) {
        self.text += &printable(text);
        self.text.push('\n');
    }

    /// A line that says what was done. `--quiet` drops it.
    pub fn done(&mut self, verb: &str, text: &str) {
        if !self.quiet {
            self.text += &format!("{DONE}{verb}{DONE:#} {}\n", printable(text));
        }
    }

    /// Like `tools`, and also prints a `done` line for each tool that succeeded. `describe` gives its verb and text.
    pub fn each_done<Detail: Serialize>(
        &mut self,
        tools: &[ToolReport<Detail>],
        describe: impl Fn(&ToolReport<Detail>) -> (&'static str, String),
    ) {
        self.tools(tools);
        for tool in tools.iter().filter(|tool| tool.error.is_none()) {
            let (verb, text) = describe(tool);
            self.done(verb, &text);
        }
    }

    pub fn table(&mut self, rows: &[Vec<String>]) {
        for line in terminal::table_lines(rows) {
            self.line(&line);
        }
    }

    pub fn script(&mut self, script: Vec<u8>) {
        self.script = Some(script);
    }

    pub fn script_on_failure(&mut self, statement: &'static str) {
        self.script.get_or_insert_default();
        self.script_on_failure = statement;
    }

    /// A path as the whole output, byte for byte, for a script to use.
    pub fn path(&mut self, path: &Path) {
        if io::stdout().is_terminal() {
            self.line(&path.display().to_string());
        } else {
            self.script([path.as_os_str().as_encoded_bytes(), b"\n"].concat());
        }
    }

    pub fn document(&mut self, text: String) {
        self.document = Some(text);
    }

    /// Prints everything, and returns the exit status.
    pub fn finish(mut self, outcome: Result<()>) -> ExitCode {
        // An interruption is reported once, however many tools it stopped.
        self.report.error = interrupt::check().and(outcome).err();
        let write_error = match self.write_stdout() {
            // A reader that has gone, such as `head`, is no failure of ours.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Some(Error::from(error)),
            _ => None,
        };

        for error in self.report.error.iter().chain(&write_error) {
            self.diagnostics += &match self.progress_format {
                ProgressFormat::Text => diagnostics::of_error(error),
                ProgressFormat::Json => events::error_line("", error),
            };
        }
        let _ = write(anstream::stderr(), self.diagnostics.as_bytes());

        let failure = self.failure().or(write_error.map(|error| error.code));
        ExitCode::from(failure.map_or(0, Code::exit_status))
    }

    /// The command's own error comes before those of its tools.
    fn failure(&self) -> Option<Code> {
        self.report.error.as_ref().map(|error| error.code).or(self.first_failure)
    }

    fn write_stdout(&self) -> io::Result<()> {
        if let Some(document) = &self.document {
            write(io::stdout(), document.as_bytes())
        } else if self.json {
            write(io::stdout(), json_text(&serde_json::json!(self.report)).as_bytes())
        } else if let Some(script) = &self.script {
            let ending = if self.failure().is_some() { self.script_on_failure } else { "" };
            write(io::stdout(), &[script, ending.as_bytes()].concat())
        } else {
            write(anstream::stdout(), self.text.as_bytes())
        }
    }
}

fn write(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes)?;
    stream.flush()
}

/// `goose 1.50.0`, marked if it is an override.
pub fn named<Detail>(tool: &ToolReport<Detail>) -> String {
    let version = tool.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    format!("{}{version}{}", tool.name, if tool.overridden { " (override)" } else { "" })
}
