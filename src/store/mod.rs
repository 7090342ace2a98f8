//! Finished trees: their receipts, how they have drifted, and who is using them.

mod drift;
mod generation;
mod receipt;
mod users;

pub use drift::{Change, Depth, Drift};
pub use generation::{Generation, RECEIPT};
pub use receipt::Receipt;
pub use users::Users;
