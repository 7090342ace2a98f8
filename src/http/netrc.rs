//! The logins of a netrc file, read as curl reads it: no word in it is an error.

use std::{iter, path::PathBuf, str::Chars};

use reqwest::header::HeaderValue;
use url::Url;

use super::{basic, settings_file};
use crate::model::{Env, Reporter};

pub struct Netrc(Vec<NetrcEntry>);

#[derive(Default)]
struct NetrcEntry {
    /// Empty for the `default` entry, which is never used, since it would go to every host.
    host: String,
    login: String,
    password: String,
}

impl Netrc {
    pub fn load(env: &Env, reporter: Reporter) -> Self {
        let path = env.var_os("NETRC").map(PathBuf::from).or_else(|| Some(env.home()?.join(".netrc")));
        Self::parse(&path.and_then(|path| settings_file::read_or_warn(&path, reporter)).unwrap_or_default())
    }

    fn parse(text: &str) -> Self {
        let (mut entries, mut lines) = (Vec::<NetrcEntry>::new(), text.lines());
        // The word before, while it waits for its value.
        let mut keyword = None::<String>;
        while let Some(line) = lines.next() {
            let mut rest = line.chars();
            while let Some(word) = next_word(&mut rest) {
                match (keyword.take().as_deref(), entries.last_mut()) {
                    (Some("machine"), _) => entries.push(NetrcEntry { host: word, ..NetrcEntry::default() }),
                    (Some("login" | "user"), Some(entry)) => entry.login = word,
                    (Some("password"), Some(entry)) => entry.password = word,
                    (Some(_), _) => {}
                    (None, _) => match word.to_lowercase().as_str() {
                        comment if comment.starts_with('#') => break,
                        "default" => entries.push(NetrcEntry::default()),
                        "macdef" => {
                            lines.find(|line| line.trim().is_empty());
                            break;
                        }
                        word @ ("machine" | "login" | "user" | "password" | "account") => keyword = Some(word.into()),
                        _ => {}
                    },
                }
            }
        }
        Self(entries)
    }

    /// The login for one `hop` of a request that began at `first`.
    pub fn credential(&self, first: &Url, hop: &Url) -> Option<HeaderValue> {
        // An entry names only a host, so a redirect must not lead it to an odd port or out of TLS.
        let is_plain_https = hop.scheme() == "https" && hop.port().is_none();
        let is_other_host = hop.host() != first.host() && (hop.scheme() == "https" || first.scheme() == "http");
        if !(hop.origin() == first.origin() || is_plain_https || is_other_host) {
            return None;
        }
        let host = hop.host_str()?.trim_matches(['[', ']']);
        let entry = self.0.iter().find(|entry| entry.host.trim_matches(['[', ']']).eq_ignore_ascii_case(host))?;
        basic(&entry.login, &entry.password)
    }
}

/// A backslash escapes only within quotes, so that `DOMAIN\user` stays whole.
fn next_word(line: &mut Chars) -> Option<String> {
    let first = line.find(|c| !c.is_ascii_whitespace())?;
    if first != '"' {
        return Some(iter::once(first).chain(line.take_while(|c| !c.is_ascii_whitespace())).collect());
    }
    let quoted = iter::from_fn(|| match line.next()? {
        '"' => None,
        '\\' => line.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    });
    Some(quoted.collect())
}
