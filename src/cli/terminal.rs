//! Makes text safe for a terminal, and lays it out.

use anstyle::{AnsiColor, Style};
use serde_json::Value;

pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub const HELP: Style = AnsiColor::BrightCyan.on_default().bold();
pub const DONE: Style = AnsiColor::Green.on_default().bold();

const SCREEN_WIDTH: usize = 80;
const COLUMN_GAP: usize = 2;
/// A column that would have to be narrower than this is left out.
const MIN_SHORTENED_WIDTH: usize = 16;

/// Text from files, servers and probes must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    escaped(text, |c| c.escape_default().to_string())
}

/// Indented JSON. It escapes more control characters than JSON requires, for the same reason as `printable`.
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

/// One line for each row, with the cells in columns.
pub fn table_lines(rows: &[Vec<String>]) -> Vec<String> {
    let widths = column_widths(rows);
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += &format!("{:1$}", cell.replace('\n', " "), width + COLUMN_GAP);
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// Shortens or empties cells until the table fits the screen. The first `uncut_columns` always stay whole.
pub fn fit_to_screen(rows: &mut [Vec<String>], uncut_columns: usize) {
    let mut room = SCREEN_WIDTH;
    for (column, width) in column_widths(rows).into_iter().enumerate() {
        if column >= uncut_columns && width > room {
            for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
                shorten(cell, room);
            }
        }
        room = room.saturating_sub(width + COLUMN_GAP);
    }
}

fn shorten(cell: &mut String, width: usize) {
    if width < MIN_SHORTENED_WIDTH {
        cell.clear();
    } else if cell.chars().count() > width {
        *cell = cell.chars().take(width - 1).chain(['…']).collect();
    }
}

fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    widths
}
