//! The package URL, or purl: the name under which advisories and scanners know one release of a package.

use std::{fmt, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::{Source, Version, redacted};

/// The characters that the specification wants percent-encoded in each component.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

/// A package URL with a version, in its canonical form, such as `pkg:npm/%40openai/codex@0.154.0`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageUrl {
    /// The ecosystem, which the specification calls the type.
    kind: String,
    /// The name, after any namespace and a slash. It is not encoded.
    path: String,
    version: String,
    /// The qualifiers and the subpath, still encoded, from the `?` or the `#` on.
    suffix: String,
}

super::stored_as_text!(PackageUrl);

impl PackageUrl {
    fn new(kind: &str, path: &str, version: &str) -> Self {
        Self { kind: kind.to_owned(), path: path.to_owned(), version: version.to_owned(), suffix: String::new() }
    }

    pub fn npm(package: &str, version: &str) -> Self {
        Self::new("npm", package, version)
    }

    /// Names a Python project. Its name is normalised as the index does it.
    pub fn pypi(project: &str, version: &str) -> Self {
        let words: Vec<_> = project.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
        Self::new("pypi", &words.join("-").to_lowercase(), version)
    }

    /// Names something that belongs to no ecosystem.
    pub fn generic(name: &str, version: &Version) -> Self {
        Self::new("generic", name, version.as_str())
    }

    /// Adds the address of the file, without any credentials.
    pub fn with_download_url(self, url: &Url) -> Self {
        Self { suffix: format!("?download_url={}", encoded(&redacted(url))), ..self }
    }

    /// Names exactly the package that `source` downloads. Returns `None` for a URL, which is in no registry.
    pub fn of_package(source: &Source) -> Option<Self> {
        match source {
            Source::Npm { package, version } => Some(Self::npm(package.as_str(), version.as_str())),
            Source::Wheel(wheel) => Some(Self::pypi(wheel.project().as_ref(), wheel.version())),
            Source::Sdist { project, version, .. } => Some(Self::pypi(project, version)),
            Source::Url(_) => None,
        }
    }

    /// Names the release that has this asset, if the URL is one of GitHub's.
    pub fn of_github_asset(url: &Url) -> Option<Self> {
        let segments: Vec<_> = url.path_segments()?.collect();
        match (url.host_str()?, &segments[..]) {
            ("github.com", [owner, repository, "releases", "download", tag @ .., _asset]) if !tag.is_empty() => {
                let path = format!("{owner}/{repository}").to_lowercase();
                Some(Self::new("github", &path, &percent_decode_str(&tag.join("/")).decode_utf8().ok()?))
            }
            _ => None,
        }
    }

    /// For an npm package that holds the build for one platform, names the package that users install and that
    /// advisories are about. Publishers append the platform either to its name or to its version.
    pub fn without_platform(mut self) -> Self {
        if self.kind == "npm" {
            remove_platform(&mut self.version);
            // Outside a scope, the shorter name may belong to someone else.
            if self.path.starts_with('@') {
                remove_platform(&mut self.path);
            }
        }
        self
    }

    /// The name of the package in its ecosystem, such as `@openai/codex`.
    pub fn package_name(&self) -> &str {
        &self.path
    }

    /// Whether it names a package of npm or of a Python index.
    pub fn is_in_a_registry(&self) -> bool {
        ["npm", "pypi"].contains(&self.kind.as_str())
    }

    pub fn version(&self) -> &str {
        &self.version
    }
}

/// Cuts off an ending such as `-linux-x64` or `-darwin-arm64-baseline`.
fn remove_platform(text: &mut String) {
    for os in ["linux", "linuxmusl", "darwin", "macos", "win32", "windows"] {
        for arch in ["x64", "arm64", "amd64", "x86_64", "aarch64"] {
            if let Some(start) = text.find(&format!("-{os}-{arch}")) {
                text.truncate(start);
            }
        }
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

impl FromStr for PackageUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let explain = |why: &str| format!("a package URL is pkg:TYPE/NAME@VERSION, but {why}");
        let parsed: packageurl::PackageUrl = text.trim().parse().map_err(|error| explain(&format!("{error}")))?;
        let Some(version) = parsed.version().filter(|version| !version.is_empty()) else {
            return Err(explain("this has no version"));
        };
        let path = match parsed.namespace() {
            Some(namespace) => format!("{namespace}/{}", parsed.name()),
            None => parsed.name().to_owned(),
        };

        let canonical = parsed.to_string();
        let suffix = canonical.find(['?', '#']).map_or("", |start| &canonical[start..]);
        Ok(Self { suffix: suffix.to_owned(), ..Self::new(parsed.ty(), &path, version) })
    }
}

impl fmt::Display for PackageUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let segments: Vec<_> = self.path.split('/').map(encoded).collect();
        write!(f, "pkg:{}/{}@{}{}", self.kind, segments.join("/"), encoded(&self.version), self.suffix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_spelling_is_read_and_the_canonical_one_is_written() {
        for (text, canonical) in [
            ("pkg:npm/@openai/codex@0.154.0", "pkg:npm/%40openai/codex@0.154.0"),
            ("pkg:npm/%40openai/codex@0.154.0", "pkg:npm/%40openai/codex@0.154.0"),
            (" pkg:PyPI/Hermes_Agent@1.0 ", "pkg:pypi/hermes-agent@1.0"),
            ("pkg:golang/github.com/k3s-io/k3s@v1.30.2+k3s1", "pkg:golang/github.com/k3s-io/k3s@v1.30.2%2Bk3s1"),
            ("pkg:generic/demo@1?arch=x86#bin", "pkg:generic/demo@1?arch=x86#bin"),
        ] {
            assert_eq!(text.parse::<PackageUrl>().unwrap().to_string(), canonical);
        }
        for text in ["", "pkg:", "npm/demo@1", "pkg:npm/demo", "pkg:npm/demo@", "pkg:npm/@1", "https://a.example/b@1"] {
            assert!(text.parse::<PackageUrl>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_platform_is_removed_only_where_the_publisher_stays_the_same() {
        for (package, version, expected) in [
            ("@anthropic-ai/claude-code-linux-x64-musl", "2.1.280", "pkg:npm/%40anthropic-ai/claude-code@2.1.280"),
            ("@openai/codex", "0.154.0-alpha.1-win32-arm64", "pkg:npm/%40openai/codex@0.154.0-alpha.1"),
            ("opencode-linux-x64", "1.0.0", "pkg:npm/opencode-linux-x64@1.0.0"),
            ("@esbuild/linux-x64", "1.0.0", "pkg:npm/%40esbuild/linux-x64@1.0.0"),
        ] {
            assert_eq!(PackageUrl::npm(package, version).without_platform().to_string(), expected);
        }
    }

    #[test]
    fn a_github_asset_names_its_release() {
        let purl = |url: &str| PackageUrl::of_github_asset(&url.parse().unwrap()).map(|purl| purl.to_string());
        assert_eq!(purl("https://github.com/A/b/releases/download/v1.0/b.zip").unwrap(), "pkg:github/a/b@v1.0");
        assert_eq!(purl("https://github.com/a/b/releases/download/cli%2Fv1/b").unwrap(), "pkg:github/a/b@cli%2Fv1");
        assert_eq!(purl("https://example.com/a/b/releases/download/v1.0/b.zip"), None);
    }
}
