//! What stands behind a pin besides its download's digest.

mod tree;
