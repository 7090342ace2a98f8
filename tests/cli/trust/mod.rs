//! What stands behind a pin besides its download's digest.

mod confined;
mod real;
mod review;
mod signers;
mod tree;
