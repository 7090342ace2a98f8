//! The interpreter that a Python or Node tool needs, as a receipt records it.

use serde::{Deserialize, Serialize};

use super::{Digest, PythonSeries, Version};

/// The interpreter that a tool's commands start. For one on PATH, only the Python series or the range of Node versions
/// is recorded, so that upgrading it does not invalidate the install.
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

/// A runtime that is installed along with the tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PinnedRuntime {
    pub version: Version,
    pub sha256: Digest,
}

impl Runtime {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Python { .. } => "python",
            Self::Node { .. } => "node",
        }
    }

    pub fn pinned(&self) -> Option<&PinnedRuntime> {
        let (Self::Python { pinned, .. } | Self::Node { pinned, .. }) = self;
        pinned.as_ref()
    }
}
