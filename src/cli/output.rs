//! Prints a command's result: as text or JSON on stdout, with the errors on stderr.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use crate::{
    model::{Error, listed},
    ops::{Report, Status, ToolReport},
};

pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const HELP: Style = AnsiColor::BrightCyan.on_default().bold();
const DONE: Style = AnsiColor::Green.on_default().bold();

pub struct Output {
    pub report: Report,
    json: bool,
    quiet: bool,
    text: String,
    /// A file's worth of output that is the same with and without `--json`.
    document: Option<Vec<u8>>,
}

impl Output {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self { report: Report::default(), json, quiet, text: String::new(), document: None }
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

    /// A `done` line for each tool that has no error.
    pub fn each_done(&mut self, describe: impl Fn(&ToolReport) -> (&'static str, String)) {
        let lines: Vec<_> = self.report.tools.iter().filter(|tool| tool.error.is_none()).map(describe).collect();
        for (verb, text) in lines {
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

    pub fn document(&mut self, bytes: impl Into<Vec<u8>>) {
        self.document = Some(bytes.into());
    }

    pub fn print(self) -> ExitCode {
        let written = match &self.document {
            Some(document) => write(io::stdout(), document),
            None if self.json => serde_json::to_string_pretty(&self.report)
                .map_err(io::Error::from)
                .and_then(|json| write(io::stdout(), (json + "\n").as_bytes())),
            None => write(anstream::stdout(), self.text.as_bytes()),
        };
        // A reader that has gone, such as `head`, is no failure of ours.
        let unwritten = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe).map(Error::from);

        let mut problems: String = self.report.tools.iter().map(problems_of).collect();
        problems.extend(self.report.error.iter().chain(&unwritten).map(|error| render("", error, "")));
        let _ = write(anstream::stderr(), problems.as_bytes());
        ExitCode::from(self.report.first_error().or(unwritten.as_ref()).map_or(0, |error| error.code.exit_status()))
    }
}

fn write(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).and_then(|()| to.flush())
}

fn problems_of(tool: &ToolReport) -> String {
    let mut text = String::new();
    if tool.shadowed {
        let copies = printable(&listed(&tool.shadowed_by));
        text += &format!(
            "{WARNING}warning{WARNING:#}: {} is shadowed: a shell finds {copies} first; remove that copy, or reorder PATH\n",
            tool.name
        );
    }
    if let Some(error) = &tool.error {
        let drift = tool.drift.iter().filter(|_| tool.status != Status::Failed);
        let details: String = drift.map(|drift| format!("\n  {}", drift.to_string().replace('\n', "\\n"))).collect();
        text += &render(&format!("{}: ", tool.name), error, &details);
    }
    text
}

fn render(subject: &str, error: &Error, details: &str) -> String {
    let message = printable(&format!("{subject}{}{details}", error.message));
    let mut text = match &error.excerpt {
        Some(excerpt) => {
            let snippet = Snippet::source(&excerpt.text)
                .path(printable(&excerpt.file))
                .line_start(excerpt.line)
                .annotation(AnnotationKind::Primary.span(excerpt.span.clone()));
            Renderer::styled().render(&[Level::ERROR.primary_title(message).element(snippet)]) + "\n"
        }
        None => format!("{ERROR}error{ERROR:#}: {message}\n"),
    };
    if let Some(hint) = &error.hint {
        text += &format!("{HELP}help{HELP:#}: {}\n", printable(hint));
    }
    text
}

/// Text from files, servers and probes must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(c.escape_default()),
            _ if c.is_control() => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe
}

/// `goose 1.50.0`, marked if it is an override.
pub fn named(tool: &ToolReport) -> String {
    let version = tool.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    format!("{}{version}{}", tool.name, if tool.overridden { " (override)" } else { "" })
}
