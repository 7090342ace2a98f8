//! Sets any key of one tool, for the edits that move more than a version and its digests.

use toml_edit::{DocumentMut, Item, Value};

use super::uneditable;
use crate::{
    manifest::{self, Manifest, Pin},
    model::Result,
};

/// A table of a tool. Artifacts and parts count in the manifest's order.
#[derive(Clone, Copy)]
pub enum Place {
    Tool,
    Env,
    Artifact(usize),
    Part(usize),
}

/// `None` removes the key.
pub type Setting = (Place, String, Option<Value>);

/// The manifest with these values. Each keeps the comments around the one that it replaces.
pub fn with_values(pin: Pin, settings: Vec<Setting>) -> Result<Manifest> {
    let mut document: DocumentMut = pin.manifest.text.parse().map_err(|_| uneditable(pin.manifest))?;
    for (place, key, value) in settings {
        let tool = &mut document["tools"][pin.name.as_str()];
        let table = match place {
            Place::Tool => tool,
            Place::Env => tool["env"].or_insert(Item::Value(Value::InlineTable(Default::default()))),
            Place::Artifact(index) => &mut tool["artifacts"][index],
            Place::Part(index) => &mut tool["parts"][index],
        };
        let table = table.as_table_like_mut().ok_or_else(|| uneditable(pin.manifest))?;
        match (table.get_mut(&key).and_then(Item::as_value_mut), value) {
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(table.insert(&key, Item::Value(new))),
            (_, None) => drop(table.remove(&key)),
        }
    }
    manifest::parse(pin.manifest.origin.clone(), document.to_string())
}
