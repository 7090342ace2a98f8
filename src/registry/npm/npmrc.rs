//! The text of an `.npmrc`, read as npm reads it: no line in it is an error.

use std::collections::BTreeMap;

use crate::model::Env;

/// The items of a list are joined by a blank line, as in npm's variables.
pub fn parse(text: &str, env: &Env) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    let lines = text.split(['\r', '\n']).filter(|line| !line.trim_start().starts_with([';', '#']));
    // What follows a section's heading belongs to the section.
    let lines = lines.take_while(|line| !(line.starts_with('[') && line.trim_end().ends_with(']')));
    for (key, value) in lines.filter_map(|line| line.split_once('=')) {
        let (key, value) = (expand(&unquote(key), env), expand(unquote(value).trim(), env));
        match key.strip_suffix("[]") {
            Some(list) => values.entry(list.to_owned()).or_default().push_str(&format!("{value}\n\n")),
            None => drop(values.insert(key, value)),
        }
    }
    values
}

fn unquote(text: &str) -> String {
    let text = text.trim();
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(quoted) = within('\'').or(within('"').and(Some(text))) {
        return serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned());
    }
    let mut chars = text.chars().peekable();
    let before_comment = std::iter::from_fn(|| match chars.next()? {
        ';' | '#' => None,
        '\\' => chars.next_if(|next| "\\;#".contains(*next)).or(Some('\\')),
        plain => Some(plain),
    });
    before_comment.collect::<String>().trim_end().to_owned()
}

/// Fills in `${NAME}`, which stays if it is unset, and `${NAME?}`, which does not. A backslash escapes them.
pub fn expand(text: &str, env: &Env) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let backslashes = expanded.len() - expanded.trim_end_matches('\\').len();
        expanded.truncate(expanded.len() - backslashes.div_ceil(2));
        let filled = piece.split_once('}').filter(|_| backslashes.is_multiple_of(2)).and_then(|(name, rest)| {
            let (name, fallback) = name.strip_suffix('?').map_or((name, None), |name| (name, Some("")));
            let value = env.vars.get(std::ffi::OsStr::new(name)).and_then(|value| value.to_str());
            Some(format!("{}{rest}", value.or(fallback)?))
        });
        expanded += &filled.unwrap_or_else(|| format!("${{{piece}"));
    }
    expanded
}
