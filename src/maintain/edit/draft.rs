//! A pin as plain data, which a command can change freely before it is saved.

use std::collections::BTreeSet;

use toml::{Table, Value};
use toml_edit::Item;

use super::{
    extents::{tool_item, uneditable},
    render::{self, ARTIFACT_KEY_ORDER, TOOL_KEY_ORDER},
};
use crate::{
    maintain::report::KeyChange,
    manifest::{
        self, Manifest, Pin,
        document::{FORMAT, TOOL_KEYS_OF_FORMAT_2},
    },
    model::{Result, Source, Target, ToolName, Variables, Version},
};

/// The keys that a review shows in other ways, or that only describe the tool.
const UNREVIEWED_KEYS: [&str; 9] =
    ["version", "signer", "description", "license", "homepage", "purl", "sha256", "size", "tree"];

#[derive(Debug, Clone, PartialEq)]
pub struct PinDraft {
    pub name: ToolName,
    /// The tool's own keys, without `artifacts` and `parts`.
    pub keys: Table,
    pub artifacts: Vec<ArtifactDraft>,
    pub parts: Vec<ArtifactDraft>,
}

/// An artifact or a part.
#[derive(Debug, Clone, PartialEq)]
pub struct ArtifactDraft {
    pub keys: Table,
    /// Its position in the pin that the draft was made from. It is `None` for a new one.
    pub(super) old_index: Option<usize>,
}

/// A draft that has been validated.
pub struct ParsedDraft {
    name: ToolName,
    /// A manifest that holds only this tool.
    alone: Manifest,
}

impl PinDraft {
    pub fn new(name: &ToolName, version: &Version) -> Self {
        let mut draft = Self { name: name.clone(), keys: Table::new(), artifacts: Vec::new(), parts: Vec::new() };
        draft.set("version", version.as_str());
        draft
    }

    pub fn of_pin(pin: Pin) -> Result<Self> {
        let Some(Value::Table(mut keys)) = plain_item(tool_item(pin)?) else {
            return Err(uneditable(pin.manifest));
        };
        let artifacts = ArtifactDraft::take_from(&mut keys, "artifacts");
        let parts = ArtifactDraft::take_from(&mut keys, "parts");
        Ok(Self { name: pin.name.clone(), keys, artifacts, parts })
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    pub fn set_if_absent(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.entry(key).or_insert(value.into());
    }

    /// Adds variables to `env`. One that is set already stays, since its value may be the user's choice.
    pub fn add_variables(&mut self, variables: &Variables) {
        for (name, value) in variables {
            if let Value::Table(env) = self.keys.entry("env").or_insert(Table::new().into()) {
                env.entry(name).or_insert(value.as_str().into());
            }
        }
    }

    pub fn variables(&self) -> Variables {
        self.keys.get("env").and_then(|env| env.clone().try_into().ok()).unwrap_or_default()
    }

    /// Removes the keys that format 1 lacks and that a tool works without, and returns their names.
    pub(super) fn remove_format_2_keys(&mut self) -> BTreeSet<&'static str> {
        let mut removed = BTreeSet::new();
        let of_artifacts = self.artifacts.iter_mut().map(|artifact| &mut artifact.keys);
        for keys in of_artifacts.chain([&mut self.keys]) {
            for key in TOOL_KEYS_OF_FORMAT_2.into_iter().chain(["tree"]) {
                if keys.remove(key).is_some() {
                    removed.insert(key);
                }
            }
        }
        removed
    }

    /// The tool's tables, as they are written for a new tool.
    pub(super) fn to_text(&self) -> String {
        let name = &self.name;
        let mut tables = vec![render::table(&format!("[tools.{name}]"), &self.keys, TOOL_KEY_ORDER)];
        for (key, list) in [("artifacts", &self.artifacts), ("parts", &self.parts)] {
            for artifact in list {
                tables.push(render::table(&format!("[[tools.{name}.{key}]]"), &artifact.keys, ARTIFACT_KEY_ORDER));
            }
        }
        tables.join("\n")
    }

    /// Validates the draft. Errors name the file of `manifest`.
    pub fn parse(&self, manifest: &Manifest) -> Result<ParsedDraft> {
        let text = format!("format = {FORMAT}\n{}", self.to_text());
        Ok(ParsedDraft { name: self.name.clone(), alone: manifest::parse(manifest.origin.clone(), text)? })
    }

    /// The changes since `old` that affect where the tool comes from or how it starts.
    pub fn changes_to_review(&self, old: &Self) -> Vec<KeyChange> {
        let mut changes = changed_keys(&old.keys, &self.keys, None);
        for (list, old_list) in [(&self.artifacts, &old.artifacts), (&self.parts, &old.parts)] {
            for artifact in list {
                if let Some(old_artifact) = artifact.old_index.and_then(|index| old_list.get(index)) {
                    let target = artifact.keys.get("target").and_then(Value::as_str);
                    changes.extend(changed_keys(&old_artifact.keys, &artifact.keys, target));
                }
            }
        }
        changes
    }
}

impl ParsedDraft {
    /// The draft as a pin of `manifest`, which supplies its runtime and its defaults.
    pub fn pin_in<'m>(&'m self, manifest: &'m Manifest) -> Result<Pin<'m>> {
        Ok(Pin { manifest, ..self.alone.pin(&self.name)? })
    }
}

impl ArtifactDraft {
    /// A new artifact. `template` is the text for `source`, with `{version}` in place of the version.
    pub fn new(target: Target, source: &Source, template: &str) -> Self {
        let mut artifact = Self { keys: Table::new(), old_index: None };
        artifact.set("target", target.to_string());
        artifact.set(source.kind(), template);
        artifact
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.to_owned(), value.into());
    }

    fn take_from(keys: &mut Table, key: &str) -> Vec<Self> {
        let Some(Value::Array(tables)) = keys.remove(key) else {
            return Vec::new();
        };
        let mut artifacts = Vec::new();
        for (index, table) in tables.into_iter().enumerate() {
            if let Value::Table(keys) = table {
                artifacts.push(Self { keys, old_index: Some(index) });
            }
        }
        artifacts
    }
}

fn changed_keys(old: &Table, new: &Table, target: Option<&str>) -> Vec<KeyChange> {
    let (old, new) = (reviewed_values(old), reviewed_values(new));
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();

    let mut changes = Vec::new();
    for key in keys {
        if old.get(key) != new.get(key) {
            changes.push(KeyChange {
                key: key.clone(),
                target: target.map(str::to_owned),
                before: old.get(key).map(|value| shown_value(key, value)),
                after: new.get(key).map(|value| shown_value(key, value)),
            });
        }
    }
    changes
}

/// The keys that a review compares. Each variable counts as a key of its own, such as `env.NODE_OPTIONS`.
fn reviewed_values(keys: &Table) -> Table {
    let mut values = Table::new();
    for (key, value) in keys {
        if let ("env", Value::Table(variables)) = (key.as_str(), value) {
            values.extend(variables.iter().map(|(name, value)| (format!("env.{name}"), value.clone())));
        } else if !UNREVIEWED_KEYS.contains(&key.as_str()) {
            values.insert(key.clone(), value.clone());
        }
    }
    values
}

/// A URL is shown without its login and query, which may be secret.
fn shown_value(key: &str, value: &Value) -> String {
    if matches!(key, "url" | "checksums")
        && let Some(Ok(url)) = value.as_str().map(url::Url::parse)
    {
        let shown = crate::model::redacted(&url).replace("%7Bversion%7D", Version::PLACEHOLDER);
        return Value::from(shown).to_string();
    }
    value.to_string()
}

/// The data of an item, without its formatting.
fn plain_item(item: &Item) -> Option<Value> {
    match item {
        Item::None => None,
        Item::Value(value) => plain_value(value),
        Item::Table(table) => plain_table(table),
        Item::ArrayOfTables(tables) => {
            tables.iter().map(|table| plain_table(table)).collect::<Option<_>>().map(Value::Array)
        }
    }
}

fn plain_table(table: &dyn toml_edit::TableLike) -> Option<Value> {
    let mut plain = Table::new();
    for (key, item) in table.iter() {
        plain.insert(key.to_owned(), plain_item(item)?);
    }
    Some(Value::Table(plain))
}

fn plain_value(value: &toml_edit::Value) -> Option<Value> {
    use toml_edit::Value as Written;
    match value {
        Written::String(text) => Some(Value::String(text.value().clone())),
        Written::Integer(number) => Some(Value::Integer(*number.value())),
        Written::Float(number) => Some(Value::Float(*number.value())),
        Written::Boolean(flag) => Some(Value::Boolean(*flag.value())),
        Written::Datetime(time) => Some(Value::Datetime(*time.value())),
        Written::Array(values) => values.iter().map(plain_value).collect::<Option<_>>().map(Value::Array),
        Written::InlineTable(table) => plain_table(table),
    }
}
