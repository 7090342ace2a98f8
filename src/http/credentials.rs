use std::path::PathBuf;

use base64::prelude::*;
use reqwest::header::HeaderValue;
use url::Url;

use crate::model::{Env, Reporter};

/// `None` if the token holds what no header can.
pub fn bearer(token: &str) -> Option<HeaderValue> {
    secret(format!("Bearer {}", token.trim()))
}

pub fn basic(user: impl AsRef<[u8]>, password: impl AsRef<[u8]>) -> Option<HeaderValue> {
    secret(format!("Basic {}", BASE64_STANDARD.encode([user.as_ref(), b":", password.as_ref()].concat())))
}

fn secret(text: String) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[derive(Default)]
pub struct Netrc(netrc::Netrc);

impl Netrc {
    pub fn load(env: &Env, reporter: Reporter) -> Self {
        let path = env.var_os("NETRC").map(PathBuf::from).or_else(|| Some(env.home()?.join(".netrc")));
        let Some(path) = path.filter(|path| path.exists()) else {
            return Self::default();
        };
        // The parser's message is left out because it quotes the file.
        Self(netrc::Netrc::from_file(&path).unwrap_or_else(|_| {
            reporter.warn(format!("ignoring {}: it cannot be read as a netrc file", path.display()));
            netrc::Netrc::default()
        }))
    }

    /// The login for one `hop` of a request that began at `first`. A `default` entry is never
    /// used, since it would go to every host.
    pub fn credential(&self, first: &Url, hop: &Url) -> Option<HeaderValue> {
        // An entry names only a host, so a redirect must not lead it to an odd port or out of TLS.
        let is_plain_https = hop.scheme() == "https" && hop.port().is_none();
        let is_other_host = hop.host() != first.host() && (hop.scheme() == "https" || first.scheme() == "http");
        if !(hop.origin() == first.origin() || is_plain_https || is_other_host) {
            return None;
        }
        let entry = self.0.hosts.get(hop.host_str().filter(|host| *host != "default")?)?;
        basic(&entry.login, &entry.password)
    }
}
