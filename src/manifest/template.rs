//! Values that may hold `{version}`. Each is tried with a sample version when it is read.

use serde::Deserialize;
use url::Url;

use crate::model::{InnerPath, PackageName, PackageUrl, Source, Version, WheelName};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct UrlTemplate(String);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PathTemplate(String);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct NpmTemplate {
    pub package: PackageName,
    pub version: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct WheelTemplate(String);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PurlTemplate(String);

/// A version to try `template` with, once it is known to hold no other placeholder.
fn sample_for(template: &str) -> Result<Version, String> {
    let sample: Version = "1".parse()?;
    if sample.fill(template).contains(['{', '}']) {
        return Err("`{version}` is the only placeholder".to_owned());
    }
    Ok(sample)
}

impl TryFrom<String> for UrlTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Self(text.trim().to_owned());
        template.fill(&sample_for(&text)?)?;
        Ok(template)
    }
}

impl UrlTemplate {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn fill(&self, version: &Version) -> Result<Url, String> {
        match Url::parse(&version.fill(&self.0)) {
            Ok(url) if matches!(url.scheme(), "https" | "http" | "file") => Ok(url),
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                Err("a URL starts with https://, http:// or file://".to_owned())
            }
            Err(error) => Err(format!("this is not a URL: {error}")),
        }
    }
}

impl TryFrom<String> for PathTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Self(text.trim().to_owned());
        template.fill(&sample_for(&text)?)?;
        Ok(template)
    }
}

impl PathTemplate {
    pub fn fill(&self, version: &Version) -> Result<InnerPath, String> {
        version.fill(&self.0).parse()
    }
}

impl TryFrom<String> for NpmTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (package, version) = match text.trim().rsplit_once('@') {
            Some((package, version)) if !package.is_empty() => (package, version),
            _ => (text.trim(), Version::PLACEHOLDER),
        };
        let template = Self { package: package.parse()?, version: version.to_owned() };
        template.fill(&sample_for(version)?)?;
        Ok(template)
    }
}

impl NpmTemplate {
    pub fn fill(&self, version: &Version) -> Result<Source, String> {
        Ok(Source::Npm { package: self.package.clone(), version: version.fill(&self.version).parse()? })
    }
}

impl TryFrom<String> for WheelTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Self(text.trim().to_owned());
        template.fill(&sample_for(&text)?)?;
        Ok(template)
    }
}

impl WheelTemplate {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn fill(&self, version: &Version) -> Result<WheelName, String> {
        version.fill(&self.0).parse()
    }
}

impl TryFrom<String> for PurlTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Self(text.trim().to_owned());
        template.fill(&sample_for(&text)?)?;
        // A fixed version would go stale at the next update, and hide that version's advisories.
        if !text.contains(Version::PLACEHOLDER) {
            return Err("a `purl` holds `{version}`, as in pkg:npm/NAME@{version}".to_owned());
        }
        Ok(template)
    }
}

impl PurlTemplate {
    pub fn fill(&self, version: &Version) -> Result<PackageUrl, String> {
        version.fill(&self.0).parse()
    }
}
