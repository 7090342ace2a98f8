//! The logins in a netrc file. Like curl, this skips the words that it does not know, so no file is malformed.

use std::{iter, path::PathBuf, str::Chars};

use reqwest::header::HeaderValue;
use url::Url;

use super::{basic, settings_file};
use crate::model::{Env, Reporter};

pub struct Netrc(Vec<NetrcEntry>);

#[derive(Default)]
struct NetrcEntry {
    /// `None` for the `default` entry. That one is never used, because it would go to every host.
    host: Option<String>,
    login: String,
    password: String,
}

/// A keyword that is followed by a value.
#[derive(Clone, Copy)]
enum Keyword {
    Machine,
    Login,
    Password,
    Account,
}

impl Netrc {
    pub fn load(env: &Env, reporter: Reporter) -> Self {
        let path = match env.var_os("NETRC") {
            Some(path) => Some(PathBuf::from(path)),
            None => env.home().map(|home| home.join(".netrc")),
        };
        let text = path.and_then(|path| settings_file::read_or_warn(&path, reporter));
        Self::parse(&text.unwrap_or_default())
    }

    fn parse(text: &str) -> Self {
        let mut netrc = Self(Vec::new());
        // The value may be on a later line than its keyword.
        let mut awaiting_value = None;

        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let mut rest = line.chars();
            while let Some(word) = next_word(&mut rest) {
                if let Some(keyword) = awaiting_value.take() {
                    netrc.set(keyword, word);
                    continue;
                }
                match word.to_lowercase().as_str() {
                    "machine" => awaiting_value = Some(Keyword::Machine),
                    "login" | "user" => awaiting_value = Some(Keyword::Login),
                    "password" => awaiting_value = Some(Keyword::Password),
                    "account" => awaiting_value = Some(Keyword::Account),
                    "default" => netrc.0.push(NetrcEntry::default()),
                    "macdef" => {
                        // A macro goes on until an empty line.
                        lines.find(|line| line.trim().is_empty());
                        break;
                    }
                    comment if comment.starts_with('#') => break,
                    _ => {}
                }
            }
        }
        netrc
    }

    fn set(&mut self, keyword: Keyword, value: String) {
        match (keyword, self.0.last_mut()) {
            (Keyword::Machine, _) => self.0.push(NetrcEntry { host: Some(value), ..NetrcEntry::default() }),
            (Keyword::Login, Some(entry)) => entry.login = value,
            (Keyword::Password, Some(entry)) => entry.password = value,
            (Keyword::Account, _) | (_, None) => {}
        }
    }

    /// The login for one `hop` of a request that started at `first`.
    pub fn credential(&self, first: &Url, hop: &Url) -> Option<HeaderValue> {
        if !may_send_login(first, hop) {
            return None;
        }
        let host = without_brackets(hop.host_str()?);
        let is_for_host = |entry: &&NetrcEntry| {
            entry.host.as_ref().is_some_and(|its| without_brackets(its).eq_ignore_ascii_case(host))
        };
        let entry = self.0.iter().find(is_for_host)?;
        basic(&entry.login, &entry.password)
    }
}

/// An entry names only a host. So a redirect must not carry its login to another port of that host, or out of TLS.
fn may_send_login(first: &Url, hop: &Url) -> bool {
    let is_standard_https = hop.scheme() == "https" && hop.port().is_none();
    if hop.origin() == first.origin() || is_standard_https {
        return true;
    }
    let leaves_tls = first.scheme() != "http" && hop.scheme() != "https";
    hop.host() != first.host() && !leaves_tls
}

/// An IPv6 address may be written with or without its brackets.
fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

/// Reads the next word of a line. A backslash escapes only within quotes, so that `DOMAIN\user` stays whole.
fn next_word(line: &mut Chars) -> Option<String> {
    let first = line.find(|c| !c.is_ascii_whitespace())?;
    if first != '"' {
        return Some(iter::once(first).chain(line.take_while(|c| !c.is_ascii_whitespace())).collect());
    }

    let mut word = String::new();
    while let Some(character) = line.next() {
        match character {
            '"' => break,
            '\\' => match line.next() {
                Some('n') => word.push('\n'),
                Some('r') => word.push('\r'),
                Some('t') => word.push('\t'),
                other => word.extend(other),
            },
            plain => word.push(plain),
        }
    }
    Some(word)
}
