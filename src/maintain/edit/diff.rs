//! Turns the difference between two drafts of a pin into splices, whichever way the pin is written in TOML.

use std::ops::Range;

use toml::{Table, Value};
use toml_edit::{Item, TableLike};

use super::{
    draft::{ArtifactDraft, PinDraft},
    extents::{element_extent, extents, table_extents, tool_item, uneditable},
    render::{self, ARTIFACT_KEY_ORDER, TOOL_KEY_ORDER, position_in},
    splice::{Splice, newline_of},
};
use crate::{manifest::Pin, model::Result};

/// The splices that turn `pin` into `new`. Artifacts and parts can be changed and dropped, but not added.
pub fn splices(pin: Pin, new: &PinDraft) -> Result<Vec<Splice>> {
    let old = PinDraft::of_pin(pin)?;
    let mut differ = Differ { text: &pin.manifest.text, splices: Vec::new() };
    differ.tool(tool_item(pin)?, &old, new).ok_or_else(|| uneditable(pin.manifest))?;
    Ok(differ.splices)
}

/// Its methods return `None` if the text does not have the shape that they expect.
struct Differ<'t> {
    text: &'t str,
    splices: Vec<Splice>,
}

/// A table as it is written.
#[derive(Clone, Copy)]
struct Written<'d> {
    table: &'d dyn TableLike,
    /// Whether its keys stand between braces, and not on lines of their own.
    is_inline: bool,
}

/// The position of a `key = value` pair.
struct Assignment {
    key_start: usize,
    value: Range<usize>,
}

impl Differ<'_> {
    fn tool(&mut self, tool: &Item, old: &PinDraft, new: &PinDraft) -> Option<()> {
        self.table(Written::of(tool)?, &old.keys, &new.keys, TOOL_KEY_ORDER)?;
        self.artifacts(tool.get("artifacts"), &old.artifacts, &new.artifacts)?;
        self.artifacts(tool.get("parts"), &old.parts, &new.parts)
    }

    fn artifacts(&mut self, list: Option<&Item>, old: &[ArtifactDraft], new: &[ArtifactDraft]) -> Option<()> {
        if new.iter().any(|artifact| artifact.old_index.is_none()) {
            return None;
        }
        for (index, old_artifact) in old.iter().enumerate() {
            let (written, ranges) = self.element(list?, index)?;
            match new.iter().find(|artifact| artifact.old_index == Some(index)) {
                Some(kept) => self.table(written, &old_artifact.keys, &kept.keys, ARTIFACT_KEY_ORDER)?,
                None => self.delete(ranges),
            }
        }
        Some(())
    }

    /// One table of a list, and the text that goes if it is dropped.
    fn element<'d>(&self, list: &'d Item, index: usize) -> Option<(Written<'d>, Vec<Range<usize>>)> {
        if let Some(tables) = list.as_array_of_tables() {
            let table = tables.get(index)?;
            return Some((Written { table, is_inline: false }, table_extents(self.text, table)));
        }
        let value = list.as_array()?.get(index)?;
        let written = Written { table: value.as_inline_table()?, is_inline: true };
        Some((written, vec![element_extent(self.text, value.span()?)]))
    }

    fn table(&mut self, written: Written, old: &Table, new: &Table, order: &[&str]) -> Option<()> {
        for key in old.keys() {
            if !new.contains_key(key) {
                self.remove(written, key)?;
            }
        }

        let mut entries: Vec<_> = new.iter().collect();
        entries.sort_by_key(|(key, _)| position_in(order, key));
        for (key, value) in entries {
            let Some(old_value) = old.get(key) else {
                self.insert(written, new, key, order)?;
                continue;
            };
            if old_value == value {
                continue;
            }
            if let (Value::Table(old_table), Value::Table(new_table)) = (old_value, value)
                && let Some(inner) = written.table.get(key).and_then(Written::of)
                && inner.can_become(new_table)
            {
                self.table(inner, old_table, new_table, &[])?;
            } else if let Some(assignment) = written.assignment(key) {
                self.splices.push(Splice::replace(assignment.value, value.to_string()));
            } else {
                self.remove(written, key)?;
                self.insert(written, new, key, order)?;
            }
        }
        Some(())
    }

    fn remove(&mut self, written: Written, key: &str) -> Option<()> {
        let item = written.table.get(key)?;
        if !written.is_inline {
            self.delete(extents(self.text, item));
            return Some(());
        }
        let Some(assignment) = written.assignment(key) else {
            // A dotted key is written as one assignment for each of its own keys.
            let inner = Written::of(item)?;
            return inner.table.iter().try_for_each(|(inner_key, _)| self.remove(inner, inner_key));
        };

        let start = assignment.key_start - self.inline_prefix(&assignment).len();
        let mut range = element_extent(self.text, start..assignment.value.end);
        if range.start == start {
            // On a shared line, the space before it goes too. So does the comma before it, if none follows.
            let before = self.text[..start].trim_end_matches([' ', '\t']);
            let is_last = range.end == assignment.value.end;
            range.start = if is_last { before.trim_end_matches(',').len() } else { before.len() };
        }
        self.splices.push(Splice::delete(range));
        Some(())
    }

    /// Writes `key` of `new` after the key that usually precedes it, and in the same style as that one.
    fn insert(&mut self, written: Written, new: &Table, key: &str, order: &[&str]) -> Option<()> {
        let value = new.get(key)?;
        let anchor = written.anchor_for(key, new, order)?;
        if written.is_inline {
            let text = format!(", {}{}", self.inline_prefix(&anchor), render::assignment(key, value));
            self.splices.push(Splice::insert(anchor.value.end, text));
            return Some(());
        }

        // The indentation and any dotted path before the anchor's key, such as `  demo.`.
        let prefix = self.text[..anchor.key_start].rsplit(['\n', '\u{feff}']).next()?;
        let rest_of_line = self.text[anchor.value.end..].split(['\r', '\n']).next()?;
        let newline = newline_of(self.text);
        for assignment in render::assignments(key, value) {
            let text = format!("\n{prefix}{assignment}").replace('\n', newline);
            self.splices.push(Splice::insert(anchor.value.end + rest_of_line.len(), text));
        }
        Some(())
    }

    /// The dotted path before a key in an inline table, such as the `env.` of `{ env.A = "1" }`.
    fn inline_prefix(&self, assignment: &Assignment) -> &str {
        self.text[..assignment.key_start].rsplit([',', '{', '\n']).next().unwrap_or_default().trim_start()
    }

    fn delete(&mut self, ranges: Vec<Range<usize>>) {
        self.splices.extend(ranges.into_iter().map(Splice::delete));
    }
}

impl<'d> Written<'d> {
    fn of(item: &'d Item) -> Option<Self> {
        Some(Self { table: item.as_table_like()?, is_inline: item.is_inline_table() })
    }

    /// Returns `None` for a key that is written as a table with a header, or as several dotted keys.
    fn assignment(self, key: &str) -> Option<Assignment> {
        let (name, item) = self.table.get_key_value(key)?;
        let value = item.as_value()?;
        if value.as_inline_table().is_some_and(toml_edit::InlineTable::is_dotted) {
            return None;
        }
        Some(Assignment { key_start: name.span()?.start, value: value.span()? })
    }

    /// Whether it can be changed key by key. That needs a key that stays, so that new ones can be put after it.
    fn can_become(self, new: &Table) -> bool {
        let needs_anchor = new.keys().any(|key| !self.table.contains_key(key));
        !new.is_empty() && (!needs_anchor || new.keys().any(|key| self.assignment(key).is_some()))
    }

    /// The assignment after which `key` is inserted: of those that stay, the closest one before it in `order`.
    fn anchor_for(self, key: &str, new: &Table, order: &[&str]) -> Option<Assignment> {
        let staying =
            self.table.iter().filter(|(other, _)| new.contains_key(*other) && self.assignment(other).is_some());
        let closeness = |other: &str| {
            let position = position_in(order, other);
            (position <= position_in(order, key), position)
        };
        let (anchor, _) = staying.max_by_key(|(other, _)| closeness(other))?;
        self.assignment(anchor)
    }
}
