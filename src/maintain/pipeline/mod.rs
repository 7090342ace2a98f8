//! The checks that every file passes before it is pinned.
//!
//! ```text
//! Proposal --download--> Downloaded --check_signer--> SignerChecked --probe--> Probed
//! ```
//!
//! Each of the last two types can be made only by the step before it, and only `SignerChecked::probe` runs a tool.
//! So no code path can run a build before its signer has been checked.

mod builds;
mod download;
mod evidence;
mod executables;
mod find_probes;
mod hashing;
mod packages;
mod probe;
mod proposal;
mod signer;

pub use download::Downloaded;
pub use executables::WantedCommand;
pub use hashing::{TargetDownload, hash_sources};
pub use probe::{Outcome, Probed};
pub use proposal::{Candidate, CandidateLayout, Content, PackageRequest, PartCandidate, PinnedFile, Proposal};

use super::context::ToolContext;
use crate::model::Result;

pub fn run(context: &ToolContext, proposal: Proposal) -> Result<Probed> {
    context.refuse_if_denied(&proposal.draft.name, &proposal.version)?;
    proposal.download(context)?.check_signer(context)?.probe(context)
}
