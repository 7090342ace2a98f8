//! The `deny` key: versions that must not be installed or run.

use std::str::FromStr;

use serde::Deserialize;

use super::Manifest;
use crate::model::{Code, Error, ToolName, Version, closest_match};

/// One entry of `deny`, written as `TOOL@VERSION`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct DeniedVersion {
    tool: ToolName,
    version: Version,
}

impl TryFrom<String> for DeniedVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((tool, version)) = text.trim().rsplit_once('@') else {
            return Err("an entry of `deny` is a tool and an exact version, such as \"goose@1.50.0\"".to_owned());
        };
        Ok(Self { tool: ToolName::from_str(tool.trim())?, version: version.parse()? })
    }
}

impl Manifest {
    /// Every version of `tool` that this manifest, or any that it refers to, denies.
    pub fn denied_versions(&self, tool: &ToolName) -> Vec<Version> {
        let entries = self.document.deny.iter().flat_map(|entries| entries.get_ref()).map(|entry| entry.get_ref());
        let mut versions: Vec<_> =
            entries.filter(|entry| entry.tool == *tool).map(|entry| entry.version.clone()).collect();
        for other in self.includes.files.iter().chain(self.shared_manifest.as_deref()) {
            versions.extend(other.denied_versions(tool));
        }
        versions
    }

    /// A warning for each of this file's `deny` entries that names no tool, but nearly does. Other entries may well be
    /// about a tool that has been removed, or that other projects have.
    pub fn misspelled_denials(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for entry in self.document.deny.iter().flat_map(|entries| entries.get_ref()) {
            let DeniedVersion { tool, version } = entry.get_ref();
            let names = self.pins_with_included().map(|pin| pin.name.as_str());
            if self.find_with_included(tool).is_none()
                && let Some(likely) = closest_match(tool.as_str(), names)
            {
                warnings
                    .push(format!("`deny` has {tool}@{version}, but no tool has that name; did you mean `{likely}`?"));
            }
        }
        warnings
    }

    /// The refusal of this version, if this manifest or any that it refers to denies it. The error shows that line.
    pub fn denial(&self, tool: &ToolName, version: &Version) -> Option<Error> {
        for entry in self.document.deny.iter().flat_map(|entries| entries.get_ref()) {
            if entry.get_ref().tool == *tool && entry.get_ref().version == *version {
                let error = self
                    .fault(entry.span(), format!("{tool} {version} is denied"))
                    .hint(format!("pin another version with `hatpin update {tool}@VERSION`"));
                return Some(Error { code: Code::Denied, ..error });
            }
        }
        let mut others = self.includes.files.iter().chain(self.shared_manifest.as_deref());
        others.find_map(|other| other.denial(tool, version))
    }
}
