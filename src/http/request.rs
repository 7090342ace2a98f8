use std::str::FromStr;

use percent_encoding::percent_decode_str;
use reqwest::header::HeaderValue;
use url::Url;

use super::credentials;
use crate::model::{Code, Result, redacted};

#[derive(Clone)]
pub struct Request {
    /// Holds no user or password.
    pub url: Url,
    pub accept: &'static str,
    pub patience: Patience,
    /// Sent to the origin of `url` only.
    pub credential: Option<HeaderValue>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Full,
    /// Another source is waiting, so a host that does not connect at once is left.
    QuickConnect,
    /// For what is only a shortcut.
    OneTry,
}

impl Request {
    /// A request that no mirror applies to.
    pub fn new(mut url: Url) -> Self {
        let decoded = |text: &str| percent_decode_str(text).collect::<Vec<_>>();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let credential = has_login
            .then(|| credentials::basic(decoded(url.username()), decoded(url.password().unwrap_or_default())))
            .flatten();
        // These fail only for URLs that cannot hold a login.
        let _ = (url.set_username(""), url.set_password(None));
        Self { url, accept: "*/*", patience: Patience::Full, credential }
    }

    pub(super) fn credential_for(&self, hop: &Url) -> Option<HeaderValue> {
        self.credential.clone().filter(|_| hop.origin() == self.url.origin())
    }
}

/// A rewrite of URLs that start with a prefix.
#[derive(Debug, Clone)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_url = |text: &str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "https" | "http" | "file"));
        match text.split_once('=') {
            // A final slash on only one side would glue or double a separator.
            Some((from, to)) if is_url(from) && is_url(to) => {
                Ok(match (from.strip_suffix('/'), to.strip_suffix('/')) {
                    (Some(_), None) => Self { from: from.to_owned(), to: format!("{to}/") },
                    (None, Some(to)) => Self { from: from.to_owned(), to: to.to_owned() },
                    _ => Self { from: from.to_owned(), to: to.to_owned() },
                })
            }
            _ => {
                Err("a mirror is FROM=TO, both URLs, as in https://github.com/=https://mirror.example/github/"
                    .to_owned())
            }
        }
    }
}

/// Applies the mirror with the longest matching prefix.
pub fn mirrored(url: &Url, mirrors: &[Mirror]) -> Result<Url> {
    let rests = mirrors.iter().filter_map(|mirror| {
        let rest = url.as_str().strip_prefix(&mirror.from)?;
        // A prefix that ends in the host must not match a longer host.
        (mirror.from.len() >= url[..url::Position::BeforePath].len()).then_some((mirror, rest))
    });
    let Some((mirror, rest)) = rests.min_by_key(|(_, rest)| rest.len()) else {
        return Ok(url.clone());
    };
    Url::parse(&format!("{}{rest}", mirror.to)).map_err(|error| {
        Code::BadSettings
            .because(format!("the mirror for {} gives no URL: {error}", redacted(url)))
            .hint("correct --mirror")
    })
}
