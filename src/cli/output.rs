//! Prints a command's result: as text or JSON on stdout, with the errors on stderr.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    process::ExitCode,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use serde::Serialize;
use serde_json::{Map, Value};

use super::{events, progress::ProgressFormat};
use crate::{
    model::{Code, Error, Result, comma_list},
    ops::{Status, ToolReport},
    sys::interrupt,
};

pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const HELP: Style = AnsiColor::BrightCyan.on_default().bold();
const DONE: Style = AnsiColor::Green.on_default().bold();

#[derive(Default)]
pub struct Output {
    pub report: Report,
    json: bool,
    quiet: bool,
    form: ProgressFormat,
    text: String,
    /// For a shell to read, so never escaped. `--json` takes its place.
    script: Option<Vec<u8>>,
    /// What follows the script if the command fails.
    script_on_failure: &'static str,
    /// A file's worth of output that is the same with and without `--json`.
    document: Option<String>,
    /// The warnings and errors of the tools, and the first error's code.
    problems: String,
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
    pub fn new(json: bool, quiet: bool, form: ProgressFormat) -> Self {
        Self { json, quiet, form, ..Self::default() }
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

    /// Adds the rows to the JSON, and their problems to stderr.
    pub fn tools<Detail: Serialize>(&mut self, rows: &[ToolReport<Detail>]) {
        self.report.tools.extend(rows.iter().filter(|_| self.json).map(|row| serde_json::json!(row)));
        self.problems.extend(rows.iter().map(if self.form == ProgressFormat::Json { events_of } else { problems_of }));
        self.first_failure = self.first_failure.or(rows.iter().find_map(|row| Some(row.error.as_ref()?.code)));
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

    /// `tools`, and a `done` line for each that has no error.
    pub fn each_done<Detail: Serialize>(
        &mut self,
        rows: &[ToolReport<Detail>],
        describe: impl Fn(&ToolReport<Detail>) -> (&'static str, String),
    ) {
        self.tools(rows);
        for (verb, text) in rows.iter().filter(|row| row.error.is_none()).map(describe) {
            self.done(verb, &text);
        }
    }

    /// Lines with their cells in columns.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let width =
            |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in rows {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}  ", cell.replace('\n', " ")));
            self.line(cells.collect::<String>().trim_end());
        }
    }

    /// A table within 80 columns. All cells but the first `whole` are cut short, or left out, to make it fit.
    pub fn fitted_table(&mut self, rows: &[Vec<String>], whole: usize) {
        let (mut rows, mut room) = (rows.to_vec(), 80);
        for column in 0..rows.first().map_or(0, Vec::len) {
            let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            for cell in rows.iter_mut().map(|row| &mut row[column]).filter(|_| column >= whole && width > room) {
                match room {
                    ..16 => cell.clear(),
                    _ if cell.chars().count() > room => *cell = cell.chars().take(room - 1).chain(['…']).collect(),
                    _ => {}
                }
            }
            room = room.saturating_sub(width + 2);
        }
        self.table(&rows);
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
        if let Some(script) = &mut self.script
            && (self.report.error.is_some() || self.first_failure.is_some())
        {
            script.extend(self.script_on_failure.bytes());
        }
        let written = match (&self.document, &self.script) {
            (Some(document), _) => write(io::stdout(), document.as_bytes()),
            _ if self.json => write(io::stdout(), json_text(&serde_json::json!(self.report)).as_bytes()),
            (_, Some(script)) => write(io::stdout(), script),
            _ => write(anstream::stdout(), self.text.as_bytes()),
        };
        // A reader that has gone, such as `head`, is no failure of ours.
        let unwritten = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map(Error::from);

        let show = |error| {
            if self.form == ProgressFormat::Json { events::error_line("", error) } else { render("", error, "") }
        };
        self.problems.extend(self.report.error.iter().chain(&unwritten).map(show));
        let _ = write(anstream::stderr(), self.problems.as_bytes());
        let code =
            self.report.error.map(|error| error.code).or(self.first_failure).or(unwritten.map(|error| error.code));
        ExitCode::from(code.map_or(0, Code::exit_status))
    }
}

fn write(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).and_then(|()| to.flush())
}

fn events_of<Detail>(tool: &ToolReport<Detail>) -> String {
    tool.error.iter().map(|error| events::error_line(tool.name.as_str(), error)).collect()
}

fn problems_of<Detail>(tool: &ToolReport<Detail>) -> String {
    let mut text = String::new();
    if tool.shadowed {
        let copies = printable(&comma_list(&tool.shadowed_by));
        text += &format!(
            "{WARNING}warning{WARNING:#}: {} is shadowed: a shell finds {copies} first; remove that copy, or reorder PATH\n",
            tool.name
        );
    }
    if let Some(error) = tool.error.as_ref().filter(|error| error.code != Code::Interrupted) {
        let drift = tool.drift.iter().filter(|_| tool.status != Status::Failed);
        let details: String = drift.map(|drift| format!("\n  {}", drift.to_string().replace('\n', "\\n"))).collect();
        let names_the_tool = error.message.starts_with(&format!("{} ", tool.name));
        let subject = if names_the_tool { String::new() } else { format!("{}: ", tool.name) };
        text += &render(&subject, error, &details);
    }
    text
}

fn render(subject: &str, error: &Error, details: &str) -> String {
    let message = printable(&format!("{subject}{}{details}", error.message));
    let mut text = match &error.excerpt {
        Some(excerpt) => {
            let shown = |end: usize| printable(&excerpt.text[..end]);
            let snippet = Snippet::source(shown(excerpt.text.len()))
                .path(printable(&excerpt.file))
                .line_start(excerpt.line)
                .annotation(
                    AnnotationKind::Primary.span(shown(excerpt.span.start).len()..shown(excerpt.span.end).len()),
                );
            Renderer::styled().render(&[Level::ERROR.primary_title(message).element(snippet)]) + "\n"
        }
        // Finding an update is what `outdated` is for, although it exits 1 for the sake of scripts.
        None if error.code == Code::Outdated => format!("{message}\n"),
        None => format!("{ERROR}error{ERROR:#}: {message}\n"),
    };
    if let Some(hint) = &error.hint {
        text += &format!("{HELP}help{HELP:#}: {}\n", printable(hint));
    }
    text
}

/// Text from files, servers and probes must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    escaped(text, |c| c.escape_default().to_string())
}

/// JSON itself asks only for the lowest control characters to be escaped.
pub fn json_text(value: &Value) -> String {
    escaped(&format!("{value:#}\n"), json_escape)
}

pub fn json_line(value: &Value) -> String {
    escaped(&format!("{value}\n"), json_escape)
}

fn json_escape(c: char) -> String {
    format!("\\u{:04x}", u32::from(c))
}

fn escaped(text: &str, escape: fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            _ if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => safe += &escape(c),
            _ => safe.push(c),
        }
    }
    safe
}

/// `goose 1.50.0`, marked if it is an override.
pub fn named<Detail>(tool: &ToolReport<Detail>) -> String {
    let version = tool.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    format!("{}{version}{}", tool.name, if tool.overridden { " (override)" } else { "" })
}
