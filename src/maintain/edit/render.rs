//! Writes keys and tables as text, in the order and the style of the catalog.

use toml::{Table, Value};

/// The order in which a tool's keys are written. Any other key comes last.
pub const TOOL_KEY_ORDER: &[&str] = &[
    "version",
    "signer",
    "description",
    "license",
    "homepage",
    "purl",
    "optional",
    "checksums",
    "python",
    "requirements",
    "node",
    "package",
    "url",
    "with",
    "build",
    "targets",
    "acp",
    "env",
    "upstream",
    "range",
    "min_age",
    "prerelease",
    "bin",
    "probes",
];

pub const ARTIFACT_KEY_ORDER: &[&str] =
    &["target", "url", "npm", "pypi", "root", "into", "format", "bin", "acp", "sha256", "size", "tree"];

pub fn position_in(order: &[&str], key: &str) -> usize {
    order.iter().position(|known| *known == key).unwrap_or(order.len())
}

/// A table's header, followed by its keys.
pub fn table(header: &str, keys: &Table, order: &[&str]) -> String {
    let mut entries: Vec<_> = keys.iter().collect();
    entries.sort_by_key(|(key, _)| position_in(order, key));

    let mut text = format!("{header}\n");
    for (key, value) in entries {
        for assignment in assignments(key, value) {
            text += &assignment;
            text.push('\n');
        }
    }
    text
}

/// The assignments that set `key` in a table that has a header. Long values are split, so that diffs stay readable.
pub fn assignments(key: &str, value: &Value) -> Vec<String> {
    match (key, value) {
        ("signer", Value::Table(signers)) if !signers.is_empty() => {
            signers.iter().map(|(publisher, signer)| format!("signer.{}", assignment(publisher, signer))).collect()
        }
        ("probes", Value::Array(probes)) if !probes.is_empty() => {
            let lines: String = probes.iter().map(|probe| format!("  {probe},\n")).collect();
            vec![format!("probes = [\n{lines}]")]
        }
        _ => vec![assignment(key, value)],
    }
}

pub fn assignment(key: &str, value: &Value) -> String {
    format!("{} = {value}", toml_edit::Key::new(key))
}
