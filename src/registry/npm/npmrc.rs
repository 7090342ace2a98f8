//! Parses an `.npmrc` as npm does. No line in it is an error.

use std::{collections::BTreeMap, ffi::OsStr};

use crate::model::Env;

/// What stands between the items of a list, here and in npm's own variables.
pub const LIST_SEPARATOR: &str = "\n\n";

pub fn parse(text: &str, env: &Env) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, String>::new();
    for line in text.split(['\r', '\n']) {
        // What follows a section's heading belongs to that section, and is no setting of npm.
        if line.starts_with('[') && line.trim_end().ends_with(']') {
            break;
        }
        if line.trim_start().starts_with([';', '#']) {
            continue;
        }
        let Some((key, value)) = line.split_once('=') else {
            continue;
        };

        let key = expand(&unquote(key), env);
        let value = expand(unquote(value).trim(), env);
        if let Some(list) = key.strip_suffix("[]") {
            *values.entry(list.to_owned()).or_default() += &format!("{value}{LIST_SEPARATOR}");
        } else {
            values.insert(key, value);
        }
    }
    values
}

fn unquote(text: &str) -> String {
    let text = text.trim();
    let between = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    let quoted = match (between('\''), between('"')) {
        (Some(inner), _) => inner,
        (None, Some(_)) => text,
        (None, None) => return without_comment(text),
    };
    // npm reads quoted text as JSON if it can.
    serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned())
}

/// A `;` or `#` starts a comment, unless a backslash escapes it.
fn without_comment(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ';' | '#' => break,
            '\\' => plain.push(chars.next_if(|next| "\\;#".contains(*next)).unwrap_or('\\')),
            _ => plain.push(c),
        }
    }
    plain.trim_end().to_owned()
}

/// Fills in variables. An unset `${NAME}` stays as it is, and an unset `${NAME?}` becomes empty.
pub fn expand(text: &str, env: &Env) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // Each pair of backslashes before it stands for one, and an odd one escapes the `${`.
        let backslashes = expanded.len() - expanded.trim_end_matches('\\').len();
        expanded.truncate(expanded.len() - backslashes.div_ceil(2));

        if backslashes.is_multiple_of(2)
            && let Some((name, rest)) = piece.split_once('}')
            && let Some(value) = variable(name, env)
        {
            expanded += value;
            expanded += rest;
        } else {
            expanded += "${";
            expanded += piece;
        }
    }
    expanded
}

fn variable<'e>(name: &str, env: &'e Env) -> Option<&'e str> {
    let lookup = |name: &str| env.vars.get(OsStr::new(name))?.to_str();
    match name.strip_suffix('?') {
        Some(name) => Some(lookup(name).unwrap_or_default()),
        None => lookup(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_read_as_npm_reads_it() {
        let env = Env { vars: [("SET".into(), "value".into())].into(), ..Env::default() };
        let cases = [
            ("key=plain", Some("plain")),
            ("  key = spaced  \r\n", Some("spaced")),
            ("key=first\nkey=last", Some("last")),
            ("key=a=b", Some("a=b")),
            ("key=text ; comment", Some("text")),
            ("key=text#comment", Some("text")),
            (r"key=a\;b\c", Some(r"a;b\c")),
            ("key='a;b'", Some("a;b")),
            (r#""key"="a\tb#c""#, Some("a\tb#c")),
            ("key[]=a\nkey[]=b", Some("a\n\nb\n\n")),
            ("key=${SET}/${UNSET}/${UNSET?}/${SET?}", Some("value/${UNSET}//value")),
            (r"key=\${SET}", Some("${SET}")),
            ("key=${SET", Some("${SET")),
            ("; key=commented", None),
            ("[section]\nkey=inside", None),
            ("key", None),
        ];
        for (text, expected) in cases {
            assert_eq!(parse(text, &env).get("key").map(String::as_str), expected, "{text:?}");
        }
    }
}
