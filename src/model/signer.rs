//! The identity that signs the builds of a tool.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who signs a tool's builds, for each place that publishes them.
pub type Signers = BTreeMap<Publisher, Signer>;

/// A service that publishes attestations for its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Publisher {
    Github,
    Npm,
    Pypi,
}

/// A workflow of GitHub Actions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signer {
    /// As `OWNER/REPO`.
    pub repository: String,
    /// The repository's number, which stays when it is renamed, and which no namesake can have.
    pub id: u64,
    /// The file's name in `.github/workflows`.
    pub workflow: String,
}

impl Signer {
    /// Whether both are the same workflow of the same repository, even if that was renamed.
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.workflow == other.workflow
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} (id {})", self.workflow, self.repository, self.id)
    }
}

impl fmt::Display for Publisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Github => "github",
            Self::Npm => "npm",
            Self::Pypi => "pypi",
        })
    }
}
