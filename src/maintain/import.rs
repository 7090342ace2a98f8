//! Pins the tools of a `mise.lock`, each as `add` would. The lock's checksums verify the downloads.

use std::{collections::BTreeMap, path::Path};

use super::{
    add::add_first_usable,
    check::lint,
    context::MaintainContext,
    discover::{
        AddOptions, AddRequest, mise,
        mise_lock::{self, MiseTool},
    },
    edit::Editor,
    flags::PolicyFlags,
    helpers,
    report::{EditOutcome, PinDetails},
};
use crate::{
    model::{Code, Event, Reporter, Result, ToolName},
    ops::{Status, ToolReport},
    sys::interrupt,
};

/// An entry of the lock, with the name that it gets in the manifest.
struct NamedEntry {
    name: ToolName,
    tool: MiseTool,
    /// Whether an earlier entry is for the same tool.
    is_repeat: bool,
}

pub fn import(context: &MaintainContext, mut editor: Editor, file: &Path, no_probe: bool) -> Result<EditOutcome> {
    let mut entries = name_entries(mise_lock::read(file)?)?;
    entries.sort_by_key(|entry| !helpers::is_helper(&entry.name));

    let mut reports = Vec::new();
    for entry in &entries {
        let reporter = context.reporter.about(entry.name.as_str());
        let report = import_entry(context, &mut editor, entry, no_probe, reporter).unwrap_or_else(|error| {
            let version = entry.tool.version.parse().ok();
            ToolReport::new(&entry.name, version.as_ref(), Status::Failed).with_error(error)
        });
        reports.push(report);
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(lint::save_and_lint(editor, None, reports, context.reporter))
}

fn import_entry(
    context: &MaintainContext,
    editor: &mut Editor,
    entry: &NamedEntry,
    no_probe: bool,
    reporter: Reporter,
) -> Result<ToolReport<PinDetails>> {
    let NamedEntry { name, tool, is_repeat } = entry;
    if *is_repeat {
        return Err(Code::Usage
            .because(format!("{tool} is a second version or variant of it, and a manifest holds one"))
            .hint("add it under another name, with `hatpin add --name`"));
    }

    let manifest = editor.manifest();
    // This lets a second run take up only what the first one left.
    if let Some(pin) = manifest.find(name)
        && pin.tool.version.as_str() == tool.version
    {
        mise::require_same_tool(pin, tool)?;
        return Ok(ToolReport::of_pin(pin, Status::Current));
    }

    // The lock has chosen the versions already, so the manifest's `min_age` does not apply.
    let mut policy = PolicyFlags::default().policy(&manifest, name);
    policy.min_age = Default::default();
    let mut tool_context = context.for_tool(&manifest, policy, reporter);
    tool_context.allow.no_probe = no_probe;

    let options = AddOptions { name: Some(name.clone()), no_probe, ..AddOptions::default() };
    let proposals = mise::propose(&AddRequest::new(&tool_context, &options, name), tool)?;
    add_first_usable(&tool_context, editor, proposals).map_err(|error| mise::advise(name, tool, error))
}

/// A tool is named after the last word of its key, so `github:one/cli` is `cli`. If another tool has that name
/// already, the whole path is used, so `github:two/cli` is `two-cli`.
fn name_entries(tools: Vec<MiseTool>) -> Result<Vec<NamedEntry>> {
    let mut owners: BTreeMap<ToolName, String> = BTreeMap::new();
    let mut entries = Vec::new();
    for tool in tools {
        let key = tool.key.split('[').next().unwrap_or_default().to_owned();
        let last_word = key.rsplit([':', '/']).next().unwrap_or_default();
        let path = key.rsplit(':').next().unwrap_or_default();

        let mut name = tool_name(last_word)?;
        for longer in [path, &key] {
            if owners.get(&name).is_some_and(|owner| *owner != key) {
                name = tool_name(longer)?;
            }
        }
        let is_repeat = owners.insert(name.clone(), key).is_some();
        entries.push(NamedEntry { name, tool, is_repeat });
    }
    Ok(entries)
}

fn tool_name(text: &str) -> Result<ToolName> {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").parse().map_err(|why| Code::Usage.because(why).hint("take that tool out of a copy of the lock"))
}
