//! Finished trees: their receipts, how they have drifted, and who is using them.

mod drift;
mod generation;
mod packages;
mod process_snapshot;
mod receipt;
mod runtime_dir;
mod scanner_sbom;

pub use drift::{CheckDepth, Drift, DriftKind};
pub use generation::{Generation, RECEIPT};
pub use process_snapshot::ProcessSnapshot;
pub use receipt::Receipt;
pub use runtime_dir::{RuntimeDir, SHARED_RUNTIMES, SharedRuntime};
