//! Applies additions, updates and removals of tools to a manifest's text.

use std::collections::BTreeMap;

use super::{
    diff,
    draft::PinDraft,
    extents::{extents, header_of, table_extents, text_of, tool_item, tools_item, uneditable},
    splice::{self, Splice, newline_of},
};
use crate::{
    manifest::{self, Manifest, Pin},
    model::{Code, Result, ToolName},
};

/// What happens to one tool.
pub enum Change {
    Add {
        /// The text of the tool's tables.
        tables: String,
    },
    Update {
        /// The pin as it was when the downloads began. The new digests are only good for its sources.
        old: Box<PinDraft>,
        new: Box<PinDraft>,
    },
    Remove,
}

/// The text of `manifest` after all the changes.
pub fn apply<'c>(manifest: &Manifest, changes: impl IntoIterator<Item = (&'c ToolName, &'c Change)>) -> Result<String> {
    if tools_item(manifest)?.is_some_and(|tools| !tools.is_table()) {
        return Err(uneditable(manifest));
    }

    let mut splices = Vec::new();
    let mut additions = Vec::new();
    for (tool, change) in changes {
        match change {
            Change::Add { tables } => {
                require_absent(manifest, tool)?;
                additions.push((tool, tables.as_str()));
            }
            Change::Update { old, new } => {
                let pin = manifest.pin(tool)?;
                if PinDraft::of_pin(pin)? != **old {
                    return Err(Code::Io
                        .because("its pin was edited during the downloads")
                        .hint("run the command again"));
                }
                splices.extend(diff::splices(pin, new)?);
            }
            Change::Remove => {
                let ranges = extents(&manifest.text, tool_item(manifest.pin(tool)?)?);
                splices.extend(ranges.into_iter().map(Splice::delete));
            }
        }
    }
    if !additions.is_empty() {
        splices.extend(insertions(manifest, additions)?);
    }
    Ok(splice::apply(&manifest.text, splices))
}

/// Puts each new tool before the one that follows it in the alphabet. Two branches that add different tools then
/// mostly change different lines, which git merges without a conflict.
fn insertions(manifest: &Manifest, mut additions: Vec<(&ToolName, &str)>) -> Result<Vec<Splice>> {
    let text = &manifest.text;
    let newline = newline_of(text);
    let mut starts = BTreeMap::new();
    for pin in manifest.pins() {
        if let Some(start) = blank_line_above(pin)? {
            starts.insert(pin.name.clone(), start);
        }
    }

    additions.sort();
    let mut splices = Vec::new();
    let mut is_last_line_open = !text.ends_with('\n');
    for (tool, tables) in additions {
        let next_tool = starts.range(tool.clone()..).next();
        let offset = next_tool.map_or(text.len(), |(_, start)| *start);
        if offset == text.len() && is_last_line_open {
            splices.push(Splice::insert(offset, newline.to_owned()));
            is_last_line_open = false;
        }
        let lines: Vec<_> = tables.trim().lines().collect();
        splices.push(Splice::insert(offset, format!("{newline}{}{newline}", lines.join(newline))));
    }
    Ok(splices)
}

/// The offset of the blank line that sets a tool's table and its comments off from what precedes them.
/// Only there can another table go in, and later come out again, without disturbing its neighbours.
fn blank_line_above(pin: Pin) -> Result<Option<usize>> {
    let text = &pin.manifest.text;
    let Some(table) = tool_item(pin)?.as_table().filter(|table| header_of(table).is_some()) else {
        return Ok(None);
    };
    let start = table_extents(text, table).first().map(|range| range.start);
    Ok(start.filter(|start| text[*start..].lines().next().is_some_and(|line| line.trim().is_empty())))
}

/// The tables of `original` with their comments, changed to match `draft`.
pub fn rewritten(original: Pin, draft: &PinDraft) -> Result<String> {
    let text = splice::apply(&original.manifest.text, diff::splices(original, draft)?);
    let manifest = manifest::parse(original.manifest.origin.clone(), text)?;
    text_of(manifest.pin(original.name)?)
}

pub fn require_absent(manifest: &Manifest, name: &ToolName) -> Result<()> {
    if manifest.find(name).is_none() {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!("`{name}` is already in {}", manifest.origin))
        .hint(format!("`hatpin update {name}` moves it, and `hatpin remove {name}` takes it out")))
}
