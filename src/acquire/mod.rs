//! Gets the bytes of a source, and decides whether they match their digests.

mod acquirer;
mod attempt;
mod batch;
mod fallback;
mod open;
mod shared;
mod stream;
mod verdict;

pub use acquirer::{Acquired, Acquirer, CacheMode};
pub use batch::{acquire_all, hash_all};
pub use shared::SharedCache;
pub use verdict::{accept_change, require_locked, require_same_programs, require_tree};
