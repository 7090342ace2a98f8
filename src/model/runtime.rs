use serde::{Deserialize, Serialize};

use super::{Digest, PythonSeries, Version};

/// What a tool's commands start. One on PATH is named only as closely as they depend on it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub enum Runtime {
    Python {
        series: PythonSeries,
        #[serde(skip_serializing_if = "Option::is_none")]
        pinned: Option<PinnedRuntime>,
    },
    Node {
        /// Plain text, so that no receipt depends on a parser of ranges.
        range: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pinned: Option<PinnedRuntime>,
    },
}

/// A runtime that lies in the tool's own tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PinnedRuntime {
    pub version: Version,
    pub sha256: Digest,
}

impl Runtime {
    pub fn pinned(&self) -> Option<&PinnedRuntime> {
        let (Self::Python { pinned, .. } | Self::Node { pinned, .. }) = self;
        pinned.as_ref()
    }
}
