//! Parses a manifest's text, with errors that say how to correct the line.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::{Document, Manifest, Origin, document::FORMAT, save, text_file::read_manifest_text, validate::validate};
use crate::model::{Code, Error, Result, closest_match, conflict_marker, shortened};

/// Reads a manifest without the files that it refers to.
pub(super) fn read_one_file(path: &Path) -> Result<Manifest> {
    save::finish_if_cut_short(path)?;
    parse_one_file(Origin::File(path.to_owned()), read_manifest_text(path)?)
}

/// Parses and validates one manifest, without the files that it refers to.
pub(super) fn parse_one_file(origin: Origin, text: String) -> Result<Manifest> {
    let document = match toml::from_str::<Document>(&text) {
        Ok(document) => document,
        Err(error) => {
            // If the format is too new, that explains an unknown key better than the key does.
            if let Ok(JustFormat { format }) = toml::from_str(&text) {
                check_format(format.as_ref(), &origin, &text)?;
            }
            return Err(explain(&error, &origin, &text));
        }
    };
    check_format(document.format.as_ref(), &origin, &text)?;

    let manifest = Manifest {
        origin,
        text,
        document,
        includes: Default::default(),
        shared_manifest: None,
        newlines: Default::default(),
        syntax: Default::default(),
    };
    validate(&manifest)?;
    Ok(manifest)
}

#[derive(Deserialize)]
struct JustFormat {
    format: Option<Spanned<u64>>,
}

fn check_format(format: Option<&Spanned<u64>>, origin: &Origin, text: &str) -> Result<()> {
    let Some(format) = format.filter(|format| !(1..=FORMAT).contains(format.get_ref())) else {
        return Ok(());
    };
    let number = format.get_ref();
    Err(Code::BadManifest
        .because(format!("this manifest has format {number}, and this hatpin reads formats 1 and {FORMAT}"))
        .hint(if *number > FORMAT { "upgrade hatpin" } else { "write `format = 2`" })
        .at(origin, text, format.span()))
}

fn explain(cause: &toml::de::Error, origin: &Origin, text: &str) -> Error {
    const TOP_LEVEL_KEYS: [&str; 6] = ["format", "env_prefix", "min_age", "targets", "include", "deny"];

    if let Some(marker) = conflict_marker(text) {
        return Code::BadManifest.because("this file has a merge conflict").at(origin, text, marker).hint(
            "keep one side whole for each tool, since its version and its digests belong together; \
             then remove the markers and run `hatpin check`",
        );
    }
    let mut error =
        Code::BadManifest.because(shortened(cause.message())).at(origin, text, cause.span().unwrap_or(0..0));
    let line = error.excerpt.as_ref().map(|excerpt| excerpt.text.clone()).unwrap_or_default();
    // Serde quotes the unknown key first, then every known one.
    let mut quoted = cause.message().split('`').skip(1).step_by(2);

    if cause.message().starts_with("unknown field") {
        let key = quoted.next().unwrap_or_default();
        let known: Vec<_> = quoted.collect();
        error.message = format!("unknown key `{}`", shortened(key));
        error.hint = Some(match closest_match(key, known.iter().copied()) {
            _ if TOP_LEVEL_KEYS.contains(&key) => "it is a top-level key, so move it above the first table".to_owned(),
            Some(likely) => format!("did you mean `{likely}`? If not, a newer hatpin may know this key"),
            None => format!("a newer hatpin may know it; the keys here are {}", known.join(", ")),
        });
    } else if cause.message().starts_with("missing field") {
        let key = quoted.next().unwrap_or_default();
        error.message = format!("the key `{key}` is missing");
        error.hint = Some(format!("add `{key} = …` to this table"));
    } else if line.contains(['“', '”', '‘', '’']) {
        error.hint = Some("replace the typographic quotes with plain ones: \"".to_owned());
    } else if let Some((key, value)) = unquoted_text(&line) {
        error.message = format!("`{key}` must be a string");
        error.hint = Some(format!("quote it: {key} = \"{}\"", shortened(value)));
    } else if let Some(odd) = line.chars().find(|c| !c.is_ascii() && (c.is_whitespace() || *c == '\u{200b}')) {
        error.hint = Some(format!("this line holds the invisible character U+{:04X}: retype it", u32::from(odd)));
    }
    error
}

/// The key and value of a line such as `version = 1.50`, which TOML would read as 1.5.
fn unquoted_text(line: &str) -> Option<(&str, &str)> {
    const TEXT_KEYS: [&str; 12] = [
        "version", "sha256", "target", "url", "npm", "root", "license", "range", "min_age", "python", "node", "package",
    ];
    let (key, value) = line.split_once('=')?;
    let (key, value) = (key.trim_ascii(), value.split('#').next()?.trim());
    let is_bare = !value.is_empty() && !value.starts_with(['"', '\'', '[', '{']);
    (is_bare && TEXT_KEYS.contains(&key)).then_some((key, value))
}
