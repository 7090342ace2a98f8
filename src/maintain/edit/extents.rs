//! Where a tool, a table or a value is written in a manifest's text, with the comments that belong to it.

use std::ops::Range;

use toml_edit::{Document, Item, Table};

use crate::{
    manifest::{Manifest, Pin},
    model::{Code, Error, Result},
};

/// The manifest's `tools` table, with the position of everything in it.
pub fn tools_item(manifest: &Manifest) -> Result<Option<&Item>> {
    let parse = || Document::parse(manifest.text.clone()).map_err(|error| Code::BadManifest.because(error.to_string()));
    match manifest.syntax.get_or_init(parse) {
        Ok(document) => Ok(document.get("tools")),
        Err(error) => Err(error.clone()),
    }
}

pub fn tool_item(pin: Pin<'_>) -> Result<&Item> {
    let tools = tools_item(pin.manifest)?;
    tools.and_then(|tools| tools.get(pin.name.as_str())).ok_or_else(|| uneditable(pin.manifest))
}

pub fn uneditable(manifest: &Manifest) -> Error {
    Code::BadManifest
        .because(format!("{} keeps its tools in one inline table, which hatpin does not edit", manifest.origin))
        .hint("give each tool a [tools.NAME] table")
}

/// A tool's tables, with their comments.
pub fn text_of(pin: Pin) -> Result<String> {
    let text = &pin.manifest.text;
    let mut ranges = extents(text, tool_item(pin)?);
    ranges.sort_by_key(|range| range.start);
    Ok(ranges.into_iter().map(|range| &text[range]).collect())
}

/// The whole lines that an item is written on. There may be several ranges, since its tables need not be adjacent.
pub fn extents(text: &str, item: &Item) -> Vec<Range<usize>> {
    match item {
        Item::Table(table) => table_extents(text, table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(|table| table_extents(text, table)).collect(),
        _ => item.span().map(|span| whole_lines(text, span)).into_iter().collect(),
    }
}

pub fn table_extents(text: &str, table: &Table) -> Vec<Range<usize>> {
    let Some(header) = header_of(table) else {
        return table.iter().flat_map(|(_, item)| extents(text, item)).collect();
    };

    let mut end = header.end;
    for (_, value) in table.get_values() {
        if let Some(span) = value.span() {
            end = end.max(span.end);
        }
    }
    let lines = whole_lines(text, header.start..end);

    let mut ranges = Vec::new();
    ranges.push(start_with_comments(text, lines.start)..lines.end);
    for (_, item) in table.iter() {
        let is_subtable = item.as_table().is_some_and(|table| !table.is_dotted());
        if is_subtable || item.is_array_of_tables() {
            ranges.extend(extents(text, item));
        }
    }
    ranges
}

/// The position of a table's `[header]`. Implicit and dotted tables have none.
pub fn header_of(table: &Table) -> Option<Range<usize>> {
    if table.is_implicit() || table.is_dotted() { None } else { table.span() }
}

/// The comments directly above a header belong to its table, and so does one blank line above them.
/// Comments that open the file belong to the file.
fn start_with_comments(text: &str, header_line: usize) -> usize {
    let mut start = header_line;
    for line in text[..header_line].split_inclusive('\n').rev() {
        if line.trim().is_empty() {
            return start - line.len();
        }
        if line.starts_with('\u{feff}') {
            break;
        }
        if !line.trim_start().starts_with('#') {
            return start;
        }
        start -= line.len();
    }
    header_line
}

/// An element of an array or an inline table, with the comma after it, and with its lines if it has them to itself.
pub fn element_extent(text: &str, span: Range<usize>) -> Range<usize> {
    let end = match text[span.end..].trim_start().strip_prefix(',') {
        Some(after_comma) => text.len() - after_comma.len(),
        None => span.end,
    };
    let lines = whole_lines(text, span.start..end);
    let before = text[lines.start..span.start].trim();
    let after = text[end..lines.end].trim();
    if before.is_empty() && (after.is_empty() || after.starts_with('#')) { lines } else { span.start..end }
}

fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[span.end..].find('\n').map_or(text.len(), |newline| span.end + newline + 1);
    start..end
}
