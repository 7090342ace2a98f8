//! The addresses of repositories and images: `oci://HOST/REPOSITORY[:TAG][@sha256:DIGEST]`.

use std::{fmt, net::IpAddr, str::FromStr};

use url::Url;

use super::login;
use crate::model::Digest;

/// A repository in a registry.
#[derive(Debug, Clone)]
pub struct Repository {
    /// `oci`, or `oci+http` for a registry without TLS.
    scheme: String,
    /// The host as the user wrote it.
    pub(super) host: String,
    /// `SCHEME://HOST/v2/`.
    pub(super) api: Url,
    pub(super) name: String,
}

/// An image in a repository.
#[derive(Debug, Clone)]
pub struct Reference {
    pub repository: Repository,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl Repository {
    /// Parses an address that must have neither a tag nor a digest.
    pub fn from_url(url: &Url) -> Result<Self, String> {
        Self::new(url, url.path(), "write oci://HOST/REPOSITORY, in lower case and with no tag")
    }

    fn new(url: &Url, path: &str, usage: &str) -> Result<Self, String> {
        if !url.username().is_empty() || url.password().is_some() {
            return Err("an oci:// address holds no login: use `docker login`".to_owned());
        }
        let host = url.authority();
        let name = path.trim_matches('/');
        let is_name_character = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/".contains(c);
        if host.is_empty() || name.is_empty() || !name.chars().all(is_name_character) || url.query().is_some() {
            return Err(usage.to_owned());
        }

        let api_scheme = if is_loopback(url) || url.scheme() == "oci+http" { "http" } else { "https" };
        let api_host = login::canonical_host(host);
        let api = format!("{api_scheme}://{api_host}/v2/").parse().map_err(|_| usage.to_owned())?;

        // Docker Hub keeps its official images, such as `debian`, under `library`.
        let is_official_image = api_host == login::HUB_HOST && !name.contains('/');
        let name = if is_official_image { format!("library/{name}") } else { name.to_owned() };
        Ok(Self { scheme: url.scheme().to_owned(), host: host.to_owned(), api, name })
    }
}

/// Like Docker, hatpin expects a registry on this machine to speak plain HTTP.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Reference {
    /// The tag, which is `latest` unless another was given.
    pub fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or("latest")
    }
}

/// The error never quotes the text, which may hold a password.
impl FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const USAGE: &str = "write oci://HOST/REPOSITORY, in lower case, followed by :TAG or @sha256:DIGEST";

        let url = Url::parse(text).map_err(|_| USAGE)?;
        if !matches!(url.scheme(), "oci" | "oci+http") || url.fragment().is_some() {
            return Err(USAGE.to_owned());
        }
        let (path, digest) = match url.path().split_once('@') {
            Some((path, digest)) => (path, Some(digest.parse()?)),
            None => (url.path(), None),
        };
        let (path, tag) = match path.split_once(':') {
            Some((path, tag)) if is_tag(tag) => (path, Some(tag.to_owned())),
            Some(_) => return Err("a tag has up to 128 letters, digits, `_`, `.` and `-`".to_owned()),
            None => (path, None),
        };
        Ok(Self { repository: Repository::new(&url, path, USAGE)?, tag, digest })
    }
}

fn is_tag(text: &str) -> bool {
    let is_tag_character = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=128).contains(&text.len()) && text.chars().all(is_tag_character) && !text.starts_with(['.', '-'])
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}/{}", self.scheme, self.host, self.name)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@sha256:{digest}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_the_api_the_repository_and_the_tag() {
        let hub = format!("oci://{}", login::HUB_NAME);
        let hub_api = format!("https://{}/v2/", login::HUB_HOST);
        for (text, api, name, tag) in [
            (format!("{hub}/debian:13-slim").as_str(), hub_api.as_str(), "library/debian", "13-slim"),
            (format!("{hub}/team/agents").as_str(), hub_api.as_str(), "team/agents", "latest"),
            ("oci://localhost:5000/agents:V1.0", "http://localhost:5000/v2/", "agents", "V1.0"),
            ("oci://[::1]:5000/a/b/c:_", "http://[::1]:5000/v2/", "a/b/c", "_"),
            ("oci+http://images.example/agents:1", "http://images.example/v2/", "agents", "1"),
        ] {
            let reference: Reference = text.parse().unwrap();
            assert_eq!(reference.repository.api.as_str(), api);
            assert_eq!((reference.repository.name.as_str(), reference.tag()), (name, tag));
        }
    }

    #[test]
    fn a_malformed_address_is_refused_without_being_quoted() {
        for text in [
            "debian:13",
            "https://images.example/agents",
            "oci://images.example",
            "oci://images.example/Agents",
            "oci://images.example/agents:",
            "oci://images.example/agents:-x",
            "oci://images.example/agents:a/b",
            "oci://images.example/agents@sha256:abc",
            "oci://images.example/agents?x=secret",
            "oci://me:secret@images.example/agents",
        ] {
            assert!(!text.parse::<Reference>().unwrap_err().contains("secret"), "{text}");
        }
    }
}
