//! Where in the text a table or a value is written, with the comments that belong to it.

use std::ops::Range;

use toml_edit::{Item, Table};

/// The whole lines that an item is written on. Its tables need not be neighbours.
pub fn extents(text: &str, item: &Item) -> Vec<Range<usize>> {
    match item {
        Item::Table(table) => table_extents(text, table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(|table| table_extents(text, table)).collect(),
        _ => item.span().map(|span| whole_lines(text, span)).into_iter().collect(),
    }
}

pub fn table_extents(text: &str, table: &Table) -> Vec<Range<usize>> {
    let Some(header) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) else {
        return table.iter().flat_map(|(_, item)| extents(text, item)).collect();
    };
    let values = table.get_values();
    let end = values.iter().filter_map(|(_, value)| value.span()).fold(header.end, |end, span| end.max(span.end));
    let own = whole_lines(text, header.start..end);

    // Comments that touch the header belong to it, unless they open the file.
    let mut above = text[..own.start].split_inclusive('\n').rev().peekable();
    let comments: usize =
        std::iter::from_fn(|| above.next_if(|line| line.trim_start().starts_with('#'))).map(str::len).sum();
    let lead = match above.next() {
        Some(line) if line.trim().is_empty() => comments + line.len(),
        Some(line) if !line.starts_with('\u{feff}') => comments,
        _ => 0,
    };
    let has_header =
        |item: &&Item| item.is_array_of_tables() || item.as_table().is_some_and(|table| !table.is_dotted());
    let below = table.iter().map(|(_, item)| item).filter(has_header).flat_map(|item| extents(text, item));
    std::iter::once(own.start - lead..own.end).chain(below).collect()
}

/// An array's element with its comma, and with its lines if it has them to itself.
pub fn element_extent(text: &str, span: Range<usize>) -> Range<usize> {
    let rest = &text[span.end..];
    let end = text.len() - rest.trim_start().strip_prefix(',').unwrap_or(rest).len();
    let lines = whole_lines(text, span.start..end);
    let (before, after) = (text[lines.start..span.start].trim(), text[end..lines.end].trim());
    if before.is_empty() && (after.is_empty() || after.starts_with('#')) { lines } else { span.start..end }
}

fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[span.end..].find('\n').map_or(text.len(), |newline| span.end + newline + 1)
}
