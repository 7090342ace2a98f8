//! Mirrors, which replace the start of a URL.

use std::str::FromStr;

use url::Url;

use crate::model::{Code, Result, redacted};

/// Sends the URLs that start with `from` to `to`.
#[derive(Debug, Clone)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_url = |text: &str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "https" | "http" | "file"));
        let Some((from, to)) = text.split_once('=').filter(|(from, to)| is_url(from) && is_url(to)) else {
            let example = "https://github.com/=https://mirror.example/github/";
            return Err(format!("a mirror is FROM=TO, both URLs, as in {example}"));
        };

        // With a final slash on only one side, the rewritten URL would lack a separator or have two.
        let mut to = to.strip_suffix('/').unwrap_or(to).to_owned();
        if from.ends_with('/') {
            to.push('/');
        }
        Ok(Self { from: from.to_owned(), to })
    }
}

impl Mirror {
    fn applies_to(&self, url: &Url) -> bool {
        // `https://example.com` must not match `https://example.com.evil.example`.
        let covers_whole_host = self.from.len() >= url[..url::Position::BeforePath].len();
        covers_whole_host && url.as_str().starts_with(&self.from)
    }
}

/// Applies the mirror with the longest matching prefix, if there is one. Of equal prefixes, the first wins.
pub fn mirrored(url: &Url, mirrors: &[Mirror]) -> Result<Url> {
    let matching = mirrors.iter().filter(|mirror| mirror.applies_to(url));
    let Some(mirror) = matching.rev().max_by_key(|mirror| mirror.from.len()) else {
        return Ok(url.clone());
    };
    let rest = &url.as_str()[mirror.from.len()..];
    Url::parse(&format!("{}{rest}", mirror.to)).map_err(|error| {
        Code::BadSettings
            .because(format!("the mirror for {} gives no URL: {error}", redacted(url)))
            .hint("correct --mirror")
    })
}
